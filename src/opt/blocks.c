#include "opt/blocks.h"

void remove_unreachable_blocks(Function *function, const Flow *flow) {
    EACH_BLOCK (block, function)
        if (!flow->blocks[block->id].reachable) block_remove(block);
}

static void drop_arguments(Edge *edge) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < edge->argument_count; i++) {
        if (!edge->target->parameters.items[i]->block) continue;
        if (kept != i) use_set(&edge->arguments[kept], edge->arguments[i].value);
        kept++;
    }
    while (edge->argument_count > kept) edge_remove_argument(edge, edge->argument_count - 1);
}

void drop_cleared_parameters(Block *block, const Flow *flow) {
    const FlowBlock *node = &flow->blocks[block->id];
    for (size_t i = 0; i < node->predecessors.count; i++) drop_arguments(node->predecessors.items[i].edge);
    Values *parameters = &block->parameters;
    size_t kept = 0;
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->items[i]->block) parameters->items[kept++] = parameters->items[i];
    parameters->count = kept;
}
