// Restates in scalars the vector ops that a target's rules leave.
#ifndef INGOT_CODEGEN_LANES_H
#define INGOT_CODEGEN_LANES_H

#include "ir/function.h"

// Does each generic vector op lane by lane, and an `extract` or `insert` through memory. A block takes the lanes of a
// vector that fits no register.
void split_into_lanes(Function *function);

#endif
