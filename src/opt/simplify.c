// Rules simplify values, which may decide branches, which may leave a parameter with one possible value, which the
// rules may use in turn. The rounds are limited, so that a long chain of such steps cannot take quadratic time.
#include "opt/passes.h"

#include "generic_rules.h"
#include "opt/blocks.h"
#include "rewrite/rewrite.h"

enum { MOST_ROUNDS = 8 };

static bool fold_branch(Block *block) {
    const Value *terminator = block->last;
    if (!block->edge_count || !terminator->operand_count || !value_is(operand(terminator, 0), OP_CONST)) return false;
    keep_only_edge(block, edge_taken(terminator, operand(terminator, 0)->attributes[CONST_VALUE].bits));
    return true;
}

static bool drop_trivial_parameters(Block *block, const Flow *flow) {
    bool changed = false;
    for (size_t i = 0; i < block->parameters.count; i++) {
        Value *parameter = block->parameters.items[i];
        Value *only = flow_only_argument(&flow->blocks[block->id], parameter, i);
        if (!only) continue;
        value_replace(parameter, only);
        parameter->block = NULL;
        changed = true;
    }
    if (changed) drop_cleared_parameters(block, flow);
    return changed;
}

static bool simplify_flow(Function *function) {
    bool changed = false;
    EACH_BLOCK (block, function) changed |= fold_branch(block);
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    // Forward, a value passes down a chain of blocks; backward, out through a nest of loops.
    for (size_t i = 1; i < flow.order.count; i++) changed |= drop_trivial_parameters(flow.order.items[i], &flow);
    for (size_t i = flow.order.count; --i;) changed |= drop_trivial_parameters(flow.order.items[i], &flow);
    if (changed) update_all_known(&flow);
    return changed;
}

void simplify(Function *function) {
    if (!function->first || function->stage != STAGE_SCALAR) return;
    rewrite_function(function, &generic_rules);
    for (int round = 0; round < MOST_ROUNDS && simplify_flow(function); round++)
        rewrite_function(function, &generic_rules);
}
