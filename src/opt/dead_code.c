// Everything is dead until an effect is seen to need it, so values that only feed each other round a loop die too. A
// terminator needs its operands, but an edge's argument is needed only if the parameter that it fills is.
#include "opt/passes.h"

#include "opt/blocks.h"

typedef struct Search {
    Arena *scratch;
    bool *live; // by id
    Values pending;
} Search;

static void need(Search *search, Value *value) {
    if (search->live[value->id]) return;
    search->live[value->id] = true;
    ARRAY_PUSH(search->scratch, &search->pending, value);
}

static const bool *find_live_values(const Function *function, const Flow *flow) {
    Arena *scratch = function->module->scratch;
    Search search = {scratch, .live = NEW_ARRAY(scratch, bool, function->value_count)};
    EACH_BLOCK (block, function) {
        for (uint32_t i = 0; i < block->parameters.count; i++) block->parameters.items[i]->mark = i;
        EACH_VALUE (value, block)
            if (!value_is_removable(value)) need(&search, value);
    }
    for (size_t i = 0; i < function->first->parameters.count; i++) need(&search, function->first->parameters.items[i]);
    while (search.pending.count) {
        const Value *value = ARRAY_POP(&search.pending);
        for (size_t i = 0; i < value->operand_count; i++) need(&search, operand(value, i));
        if (!value_is(value, OP_PARAMETER)) continue;
        const FlowBlock *node = &flow->blocks[value->block->id];
        for (size_t i = 0; i < node->predecessors.count; i++)
            need(&search, node->predecessors.items[i].edge->arguments[value->mark].value);
    }
    return search.live;
}

void remove_dead_code(Function *function) {
    if (!function->first) return;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    const bool *live = find_live_values(function, &flow);
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++)
            if (!live[block->parameters.items[i]->id]) block->parameters.items[i]->block = NULL;
        drop_cleared_parameters(block, &flow);
        EACH_VALUE (value, block)
            if (!live[value->id]) value_remove(value);
    }
}
