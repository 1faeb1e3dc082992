// Edges skip the blocks that only jump, and then a block takes in a successor that has no other predecessor.
#include "opt/passes.h"

#include "opt/blocks.h"

// A wider one would have its arguments repeated on too many edges.
enum { MOST_FORWARDED_ARGUMENTS = 16 };

// The block before a loop stays: it keeps loops apart, and has room for what is hoisted.
static bool only_forwards(const Flow *flow, const Block *block) {
    if (!value_is(block->first, OP_JUMP) || is_loop_header(flow, block->edges->target)) return false;
    for (size_t i = 0; i < block->parameters.count; i++)
        EACH_USE (use, block->parameters.items[i])
            if (use->user != block->last) return false;
    return block->edges->argument_count <= MOST_FORWARDED_ARGUMENTS;
}

static void bypass(Block *source, Edge *edge) {
    const Block *skipped = edge->target;
    const Edge *onward = skipped->edges;
    Value *arguments[MOST_FORWARDED_ARGUMENTS];
    for (uint32_t i = 0; i < skipped->parameters.count; i++) skipped->parameters.items[i]->mark = i;
    for (size_t i = 0; i < onward->argument_count; i++) {
        Value *argument = onward->arguments[i].value;
        arguments[i] = argument->block == skipped ? edge->arguments[argument->mark].value : argument;
    }
    while (edge->argument_count) edge_remove_argument(edge, edge->argument_count - 1);
    edge->target = onward->target;
    for (size_t i = 0; i < onward->argument_count; i++) edge_add_argument(source, edge, arguments[i]);
}

// In postorder, so that each edge skips a whole chain in one step.
static bool bypass_empty_blocks(const Flow *flow) {
    bool changed = false;
    for (size_t i = flow->order.count; --i;) {
        const Block *block = flow->order.items[i];
        const FlowBlock *node = &flow->blocks[block->id];
        if (!only_forwards(flow, block) || flow->blocks[block->edges->target->id].position <= i) continue;
        for (size_t k = 0; k < node->predecessors.count; k++)
            bypass(node->predecessors.items[k].block, node->predecessors.items[k].edge);
        changed = true;
    }
    return changed;
}

void fuse_blocks(Function *function) {
    if (function->first == function->last) return;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    if (bypass_empty_blocks(&flow)) {
        flow = flow_analyze(function);
        remove_unreachable_blocks(function, &flow);
    }
    for (size_t i = 0; i < flow.order.count; i++) {
        Block *block = flow.order.items[i];
        while (block->last && value_is(block->last, OP_JUMP) &&
               flow.blocks[block->edges->target->id].predecessors.count == 1)
            absorb_successor(block);
    }
}
