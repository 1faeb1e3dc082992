#include "opt/blocks.h"

#include "ir/builder.h"

bool function_has_op(const Function *function, Opcode code) {
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (value_is(value, (int)code)) return true;
    return false;
}

int value_cost(const Value *value) {
    if (value_is_leaf(value)) return 0;
    if (value_has(value, OP_FLAG_PRELUDE)) return 20;
    switch (value->op->code) {
    case OP_JUMP:
    case OP_RETURN:
    case OP_FIELD:
    case OP_BITCAST: return 0;
    case OP_DIV:
    case OP_REM:
    case OP_SQRT: return 12;
    case OP_MUL: return 2;
    case OP_CONVERT:
        return element_is_float(value->type->element) || element_is_float(operand(value, 0)->type->element) ? 4 : 1;
    default: return 1;
    }
}

void substitute(Value *value, Value *replacement) {
    Arena *scratch = replacement->block->function->module->scratch;
    Values stale = {0};
    if (value->known != replacement->known)
        EACH_USE (use, value) ARRAY_PUSH(scratch, &stale, use->user);
    value_replace(value, replacement);
    while (stale.count) {
        Value *user = ARRAY_POP(&stale);
        if (value_update_known(user))
            EACH_USE (use, user) ARRAY_PUSH(scratch, &stale, use->user);
    }
}

void update_all_known(const Flow *flow) {
    for (size_t i = 0; i < flow->order.count; i++)
        EACH_VALUE (value, flow->order.items[i]) value_update_known(value);
}

Block **dominator_preorder(const Function *function, const Flow *flow) {
    Block **preorder = NEW_ARRAY(function->module->scratch, Block *, flow->order.count);
    for (size_t i = 0; i < flow->order.count; i++)
        preorder[flow->blocks[flow->order.items[i]->id].subtree_start] = flow->order.items[i];
    return preorder;
}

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

void keep_only_edge(Block *block, size_t index) {
    for (size_t i = 0; i < block->edge_count; i++) {
        Edge *edge = &block->edges[i];
        while (i != index && edge->argument_count) edge_remove_argument(edge, edge->argument_count - 1);
    }
    block->edges += index;
    block->edge_count = 1;
    value_change(block->last, &generic_ops[OP_JUMP], NULL, 0, NULL);
}

Block *split_edge(Block *source, Edge *edge) {
    Builder builder = {block_create(source->function), .origin = source->last->origin};
    block_move_after(builder.block, source);
    build_jump(&builder, edge->target, NULL, 0);
    *builder.block->edges = *edge;
    for (size_t i = 0; i < edge->argument_count; i++) edge->arguments[i].user = builder.block->last;
    *edge = (Edge){.target = builder.block};
    return builder.block;
}

void move_tail(Value *first, Block *destination) {
    Block *source = first->block;
    destination->edges = source->edges;
    destination->edge_count = source->edge_count;
    source->edge_count = 0;
    for (Value *value = first, *next; value; value = next) {
        next = value->next;
        value_detach(value);
        value_insert(value, destination, NULL);
    }
}

void absorb_successor(Block *block) {
    const Edge *edge = block->edges;
    Block *successor = edge->target;
    for (size_t i = 0; i < edge->argument_count; i++)
        substitute(successor->parameters.items[i], edge->arguments[i].value);
    block_reset_edges(block, 0);
    value_remove(block->last);
    move_tail(successor->first, block);
    block_remove(successor);
}
