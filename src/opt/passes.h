// The passes that improve generic code. docs/optimizer.md says how they work together.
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

// ---- These take a scalar function that has a body.

// `split-aggregates`: replaces structs by their scalars and vectors, except where a function takes or gives one.
void split_aggregates(Function *function);

// `promote-slots`: turns the parts of slots that are only loaded and stored into values and block parameters.
void promote_slots(Function *function);

// `propagate-constants`: replaces the block parameters that are constant on every path that can be taken.
void propagate_constants(Function *function);

// `fuse-blocks`: skips blocks that only jump, and joins those that always follow each other.
void fuse_blocks(Function *function);

// `thread-jumps`: leads an edge past a branch whose outcome is known along it.
void thread_jumps(Function *function);

// `forward-loads`: replaces a load by what was stored or loaded before, or by the constant in read-only data.
void forward_loads(Function *function);

// `dead-stores`: removes the stores that nothing can read.
void remove_dead_stores(Function *function);

// `make-selects`: replaces branches around a few cheap ops by `select`.
void make_selects(Function *function);

// `rotate-loops`: moves a loop's test from its top to its bottom, and repeats it before the loop.
void rotate_loops(Function *function);

// `hoist`: moves what does not change out of loops, as far as there are registers for it.
void hoist_invariants(Function *function);

// ---- These take the whole module.

// `inline`: replaces calls by their callees' bodies, within a budget.
void inline_calls(Module *module);

// `dead-symbols`: removes the local functions, data and external declarations that no exported function reaches.
void remove_dead_symbols(Module *module);

#endif
