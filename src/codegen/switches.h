// Turns each `switch` into jump tables and comparisons.
#ifndef INGOT_CODEGEN_SWITCHES_H
#define INGOT_CODEGEN_SWITCHES_H

#include "ir/function.h"

void lower_switches(Function *function);

#endif
