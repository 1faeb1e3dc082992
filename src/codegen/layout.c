// Brings control flow into the shape that the register allocator expects. Only a `jump` passes arguments or leads to a
// block with several predecessors, so every edge that may need moves has a place for them. A block comes after its
// dominators, and the blocks of a loop come together, the header first. Emission skips the blocks that stay empty.
#include "codegen/allocator.h"
#include "ir/builder.h"

static void drop_needless_parameters(Block *block, const FlowBlock *node) {
    Values *parameters = &block->parameters;
    for (size_t index = parameters->count; index--;) {
        Value *parameter = parameters->items[index], *only = flow_only_argument(node, parameter, index);
        if (only) value_replace(parameter, only);
        if (parameter->uses) continue;
        for (size_t i = 0; i < node->predecessors.count; i++)
            edge_remove_argument(node->predecessors.items[i].edge, index);
        parameters->count--;
        for (size_t i = index; i < parameters->count; i++) parameters->items[i] = parameters->items[i + 1];
        parameter->block = NULL;
    }
}

static void split_edge(Block *source, Edge *edge) {
    Builder builder = builder_at_end(block_create(source->function));
    builder.origin = source->last->origin;
    build_jump(&builder, edge->target, NULL, 0);
    Edge *onward = builder.block->edges;
    *onward = *edge;
    for (size_t i = 0; i < onward->argument_count; i++) onward->arguments[i].user = builder.block->last;
    *edge = (Edge){.target = builder.block};
}

// Keeps the reverse postorder, except that a loop takes room for all its blocks where its header stands.
static void order_blocks(Function *function) {
    Arena *arena = function->module->scratch;
    Flow flow = flow_analyze(function);
    size_t *sizes = NEW_ARRAY(arena, size_t, function->block_count); // of each loop, by its header's id
    for (size_t i = flow.order.count; i--;) {
        const Block *block = flow.order.items[i];
        const FlowLoop *loop = flow.blocks[block->id].loop;
        if (!loop) continue;
        sizes[loop->header->id]++;
        if (loop->header == block && loop->parent) sizes[loop->parent->header->id] += sizes[block->id];
    }
    size_t *next = NEW_ARRAY(arena, size_t, function->block_count); // the same, with the entry for no loop
    Block **order = NEW_ARRAY(arena, Block *, flow.order.count);
    for (size_t i = 0; i < flow.order.count; i++) {
        Block *block = flow.order.items[i];
        const FlowLoop *loop = flow.blocks[block->id].loop;
        if (loop && loop->header == block) {
            size_t *outer = &next[(loop->parent ? loop->parent->header : function->first)->id];
            next[block->id] = *outer;
            *outer += sizes[block->id];
        }
        order[next[(loop ? loop->header : function->first)->id]++] = block;
    }
    for (size_t i = 1; i < flow.order.count; i++) block_move_after(order[i], order[i - 1]);
}

void lay_out_blocks(Function *function) {
    Flow flow = flow_analyze(function);
    EACH_BLOCK (block, function)
        if (!flow.blocks[block->id].reachable) block_remove(block);
    for (size_t i = flow.order.count; --i;)
        drop_needless_parameters(flow.order.items[i], &flow.blocks[flow.order.items[i]->id]);
    for (size_t i = 0; i < flow.order.count; i++) {
        Block *block = flow.order.items[i];
        if (value_is(block->last, OP_JUMP)) continue;
        for (Edge *edge = block->edges; edge != block->edges + block->edge_count; edge++)
            if (flow.blocks[edge->target->id].predecessors.count > 1) split_edge(block, edge);
    }
    order_blocks(function);
}
