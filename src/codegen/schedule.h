// Orders machine ops for a core that runs them in order, or that takes loads best side by side.
#ifndef INGOT_CODEGEN_SCHEDULE_H
#define INGOT_CODEGEN_SCHEDULE_H

#include "ir/function.h"

// Starts loads of floats and vectors, and the steps of pointers, early. Does nothing unless the traits ask for
// `loads_ahead` or `batches_loads`.
void schedule_in_order(Function *function);

#endif
