// Changes to values and blocks that several passes make.
#ifndef INGOT_OPT_BLOCKS_H
#define INGOT_OPT_BLOCKS_H

#include "ir/flow.h"

// Has no operand and no effect, so the back end makes it where it is needed: a constant or an address.
static inline bool value_is_leaf(const Value *value) {
    return value_is(value, OP_CONST) || value_is(value, OP_LITERAL) || value_is(value, OP_ADDRESS) ||
           value_is(value, OP_SLOT);
}

static inline bool is_loop_header(const Flow *flow, const Block *block) {
    const FlowLoop *loop = flow->blocks[block->id].loop;
    return loop && loop->header == block;
}

bool function_has_op(const Function *function, Opcode code);

// Roughly the time that an op takes, where an integer addition takes 1.
int value_cost(const Value *value);

// `value_replace` that keeps `known` up to date.
void substitute(Value *value, Value *replacement);

// Brings `known` up to date in all reachable blocks.
void update_all_known(const Flow *flow);

// The reachable blocks, each followed by those that it dominates. There are `flow->order.count`.
Block **dominator_preorder(const Function *function, const Flow *flow);

// ---- These keep `flow` valid.

void remove_unreachable_blocks(Function *function, const Flow *flow);
// Takes out the parameters whose `block` the caller has cleared, with their arguments. No block may be unreachable.
void drop_cleared_parameters(Block *block, const Flow *flow);

// ---- These do not.

// Turns the block's terminator into a jump along one of its edges.
void keep_only_edge(Block *block, size_t index);
// Puts a new block, which only jumps, on the edge.
Block *split_edge(Block *source, Edge *edge);
// Moves `first` and all after it, with the edges, to the end of a block that has no terminator.
void move_tail(Value *first, Block *destination);
// Appends to a block that ends in a jump the target, which has no other predecessor.
void absorb_successor(Block *block);

#endif
