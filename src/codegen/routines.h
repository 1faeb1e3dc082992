// Calls the prelude for the ops that a machine lacks, and that are too long for a rule.
#ifndef INGOT_CODEGEN_ROUTINES_H
#define INGOT_CODEGEN_ROUTINES_H

#include "ir/function.h"

// What does one lane of an element-wise op: `@OP.TYPE`, or `@convert.FROM.TO`.
Function *routine_for(const Value *value);

// For 64-bit `div` and `rem` where pointers have 4 bytes, and `fma` where there is no instruction. It comes before
// calls are expanded.
void call_routines(Function *function);

#endif
