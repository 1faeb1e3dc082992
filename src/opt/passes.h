// The passes that improve generic code. Each leaves alone a function that has no body.
#ifndef INGOT_OPT_PASSES_H
#define INGOT_OPT_PASSES_H

#include "ir/function.h"

// `expand-prelude`: replaces `exp` and its kin by their definitions, in scalar and vector code.
void expand_prelude(Function *function);

// `simplify`: applies `generic.rules`, folds constants and constant branches, and drops block parameters that always
// get the same value.
void simplify(Function *function);

// `number-values`: merges equal values, at any stage before allocation. It makes no value live across a loop.
void number_values(Function *function);

// `dead-code`: removes unreachable blocks, and the values and block parameters that no effect depends on. Any stage
// before allocation.
void remove_dead_code(Function *function);

// `dead-symbols`: removes the local functions, data and external declarations that no exported function reaches.
void remove_dead_symbols(Module *module);

// Replaces structs by their scalars and vectors, except where a function takes or gives one.
void split_aggregates(Function *function);

#endif
