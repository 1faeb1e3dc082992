// The shape of a function's control flow: block order, predecessors, dominators and natural loops.
// It lives in the scratch arena, and holds until a block or an edge changes.
#ifndef INGOT_IR_FLOW_H
#define INGOT_IR_FLOW_H

#include "ir/function.h"

typedef ARRAY(Block *) Blocks;

typedef struct Predecessor {
    Block *block;
    Edge *edge;
} Predecessor;

typedef struct FlowLoop FlowLoop;
struct FlowLoop {
    Block *header;
    FlowLoop *parent;
    int depth; // 1 for an outermost loop
    bool innermost;
};

typedef struct FlowBlock {
    bool reachable;
    size_t position;                    // in `order`
    ARRAY(Predecessor) predecessors;    // the reachable ones
    Block *dominator;                   // the immediate one; null for the entry
    size_t subtree_start, subtree_size; // the blocks that it dominates, in a preorder of the dominator tree
    FlowLoop *loop;                     // the innermost one around the block, or null
} FlowBlock;

typedef struct Flow {
    Blocks order;      // the reachable blocks in reverse postorder
    FlowBlock *blocks; // by block id
} Flow;

Flow flow_analyze(const Function *function);

// A block dominates itself.
static inline bool flow_dominates(const Flow *flow, const Block *above, const Block *below) {
    const FlowBlock *top = &flow->blocks[above->id];
    return flow->blocks[below->id].subtree_start - top->subtree_start < top->subtree_size;
}

static inline int flow_loop_depth(const Flow *flow, const Block *block) {
    const FlowLoop *loop = flow->blocks[block->id].loop;
    return loop ? loop->depth : 0;
}

bool flow_loop_contains(const Flow *flow, const FlowLoop *loop, const Block *block);

// The one value other than itself that a block's parameter `index` is given, or null.
Value *flow_only_argument(const FlowBlock *node, const Value *parameter, size_t index);

#endif
