// Keeps carries in the machine's flag where it can, and copies them through a register where it cannot.
#ifndef INGOT_CODEGEN_CARRIES_H
#define INGOT_CODEGEN_CARRIES_H

#include "ir/function.h"

// Afterwards the operand of each `carry_in` is the result of a `carry_out` in the same block, which has no other kind
// of use, and all ops between the two keep the flag.
void place_carries(Function *function);

#endif
