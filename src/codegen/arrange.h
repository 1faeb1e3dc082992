// Puts a few kinds of op where the rules and the allocator do best with them. None of this is needed for correct code.
#ifndef INGOT_CODEGEN_ARRANGE_H
#define INGOT_CODEGEN_ARRANGE_H

#include "ir/function.h"

// Before the rules: steps a loop's counters and pointers after their last use.
void delay_all_steps(Function *function);

// Before the last set of rules: leaves each integer load that is extended with that one use.
void extend_loads(Function *function);

// After the rules: defines once, at the entry, each constant that is the index of an address.
void share_constant_indices(Function *function);

#endif
