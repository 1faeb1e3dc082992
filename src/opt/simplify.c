// Rules simplify values, which may decide branches, which may leave a parameter with one possible value, which the
// rules may use in turn. The rounds are limited, so that a long chain of such steps cannot take quadratic time.
#include "opt/passes.h"

#include "generic_rules.h"
#include "opt/blocks.h"
#include "rewrite/rewrite.h"

enum { MOST_ROUNDS = 8 };

static bool fold_branch(Block *block) {
    Value *branch = block->last;
    if (!value_is(branch, OP_BRANCH) || !value_is(operand(branch, 0), OP_CONST)) return false;
    size_t taken = !operand(branch, 0)->attributes[0].bits;
    Edge *skipped = &block->edges[!taken];
    while (skipped->argument_count) edge_remove_argument(skipped, skipped->argument_count - 1);
    block->edges += taken;
    block->edge_count = 1;
    value_change(branch, &generic_ops[OP_JUMP], NULL, 0, NULL);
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
    for (size_t i = 0; changed && i < flow.order.count; i++)
        EACH_VALUE (value, flow.order.items[i]) value_update_known(value);
    return changed;
}

void simplify(Function *function) {
    if (!function->first || function->stage != STAGE_SCALAR) return;
    rewrite_function(function, &generic_rules);
    for (int round = 0; round < MOST_ROUNDS && simplify_flow(function); round++)
        rewrite_function(function, &generic_rules);
}
