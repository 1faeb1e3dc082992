// A branch whose ways meet again after a few cheap ops becomes those ops and a `select` for each argument that differs.
// Inner branches come first, so that what is left of them counts toward the cost of the outer one.
#include "opt/passes.h"

#include "ir/builder.h"
#include "opt/blocks.h"

// About what a branch costs that goes the wrong way one time in four.
enum { SELECT_BUDGET = 6, MOST_ARM_OPS = 16 };

// One way from a branch: through a block of its own, or straight to where they meet.
typedef struct Arm {
    Block *block; // or null
    Edge *edge;   // into the meeting place
    int cost;
} Arm;

static Arm find_arm(const size_t *ways_in, Edge *edge) {
    Block *block = edge->target;
    Arm straight = {.edge = edge}, arm = {block, block->edges, 0};
    if (ways_in[block->id] != 1 || block->parameters.count || !value_is(block->last, OP_JUMP)) return straight;
    int count = 0;
    for (const Value *value = block->first; value != block->last; value = value->next) {
        if (!value_is_pure(value) || ++count > MOST_ARM_OPS) return straight;
        arm.cost += value_cost(value);
    }
    return arm;
}

static int select_cost(const Type *type) {
    if (type->kind != TYPE_SCALAR || type->element == ELEMENT_F16 || type->element == ELEMENT_BF16)
        return SELECT_BUDGET + 1;
    return element_is_float(type->element) ? 3 : 1;
}

static bool pays(const Arm *yes, const Arm *no) {
    if (yes->edge->target != no->edge->target) return false;
    int cost = yes->cost + no->cost;
    for (size_t i = 0; i < yes->edge->argument_count && cost <= SELECT_BUDGET; i++) {
        const Value *argument = yes->edge->arguments[i].value;
        if (argument != no->edge->arguments[i].value) cost += select_cost(argument->type);
    }
    return cost <= SELECT_BUDGET;
}

static void flatten(Block *block, const Arm arms[2]) {
    Value *branch = block->last;
    for (const Arm *arm = arms; arm != arms + 2; arm++) {
        while (arm->block && arm->block->first != arm->block->last) {
            Value *value = arm->block->first;
            value_detach(value);
            value_insert(value, block, branch);
        }
    }
    Builder builder = builder_before(branch);
    size_t count = arms[0].edge->argument_count;
    Value **arguments = NEW_ARRAY(builder_module(&builder)->scratch, Value *, count);
    for (size_t i = 0; i < count; i++) {
        Value *yes = arms[0].edge->arguments[i].value, *no = arms[1].edge->arguments[i].value;
        arguments[i] = yes == no ? yes : build_ternary(&builder, OP_SELECT, operand(branch, 0), yes, no);
    }
    Block *target = arms[0].edge->target;
    value_remove(branch);
    builder.before = NULL;
    build_jump(&builder, target, arguments, count);
    for (const Arm *arm = arms; arm != arms + 2; arm++)
        if (arm->block) block_remove(arm->block);
}

static bool is_short(const Block *block) {
    int count = 0;
    for (const Value *value = block->first; value && count <= MOST_ARM_OPS; value = value->next) count++;
    return count <= MOST_ARM_OPS;
}

void make_selects(Function *function) {
    if (function->first == function->last) return;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    size_t *ways_in = NEW_ARRAY(function->module->scratch, size_t, function->block_count);
    EACH_BLOCK (block, function) ways_in[block->id] = flow.blocks[block->id].predecessors.count;
    bool changed = false;
    for (size_t i = flow.order.count; i--;) {
        Block *block = flow.order.items[i];
        if (!value_is(block->last, OP_BRANCH)) continue;
        Arm arms[] = {find_arm(ways_in, &block->edges[0]), find_arm(ways_in, &block->edges[1])};
        if (!pays(&arms[0], &arms[1])) continue;
        flatten(block, arms);
        changed = true;
        // A long successor is no part of an arm, and to move it again and again would take quadratic time.
        const Block *target = block->edges->target;
        if (--ways_in[target->id] == 1 && is_short(target)) absorb_successor(block);
    }
    if (changed) fuse_blocks(function);
}
