// Orders machine ops for a core that runs them in order.
#ifndef INGOT_CODEGEN_SCHEDULE_H
#define INGOT_CODEGEN_SCHEDULE_H

#include "ir/function.h"

// Starts loads of floats and vectors before they are needed, at the price of the traits' `loads_ahead` registers.
void schedule_loads(Function *function);

#endif
