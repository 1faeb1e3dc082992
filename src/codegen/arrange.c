#include "codegen/arrange.h"

#include "ir/builder.h"

static bool is_step_of(const Value *value, const Value *parameter) {
    return (value_is(value, OP_ADD) || value_is(value, OP_SUB)) && operand(value, 0) == parameter &&
           value_is(operand(value, 1), OP_CONST);
}

// The marks of the block's values must be their positions.
static bool is_used_between(const Value *value, const Value *start, const Value *end) {
    for (const Use *use = value->uses; use; use = use->next)
        if (use->user->block == start->block && use->user->mark > start->mark && use->user->mark < end->mark)
            return true;
    return false;
}

// A pointer that is advanced before its last access needs a second register and a move. Value numbering brings that
// about where a loop's step equals an offset. So the step is made again at the end of the block, just before the
// branch's condition, which leaves the early one to be folded into its address.
static void delay_steps(Block *block, const Edge *edge) {
    Value *end = block->last;
    if (value_is(end, OP_BRANCH) && operand(end, 0) == end->previous) end = end->previous;
    for (size_t i = 0; i < edge->argument_count; i++) {
        Value *early = edge->arguments[i].value, *parameter = edge->target->parameters.items[i];
        if (early->block != block || !is_step_of(early, parameter) || !is_used_between(parameter, early, end)) continue;
        Builder builder = builder_before(end);
        Value *late = build_binary(&builder, early->op->code, parameter, operand(early, 1));
        late->mark = end->mark;
        EACH_USE (use, early)
            if (use->user->block != block || use->user->mark >= end->mark) use_set(use, late);
    }
}

void delay_all_steps(Function *function) {
    EACH_BLOCK (block, function) {
        uint32_t position = 0;
        EACH_VALUE (value, block) value->mark = position++;
        for (size_t i = 0; i < block->edge_count; i++) delay_steps(block, &block->edges[i]);
    }
}

static bool is_constant_index(const Value *value) {
    return !value->operand_count && !value->op->flags && value->op->attribute_count == 1 &&
           value->op->attributes[0].kind == ATTRIBUTE_NUMBER && element_is_pointer(value->type->element) &&
           value->type->kind == TYPE_SCALAR && value_has_one_use(value) && value_has(value->uses->user, OP_FLAG_FORM);
}

// A rule makes a constant where it is used. Those in addresses are defined once, at the entry, so that the allocator
// loads them before a loop that has room for them.
void share_constant_indices(Function *function) {
    Table shared = {.arena = function->module->scratch};
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (block == function->first || !is_constant_index(value)) continue;
            Value *first = map_get(&shared, &value->attributes->bits, sizeof(uint64_t));
            if (!first) {
                Builder entry = builder_before(function->first->first);
                first = build(&entry, value->op->code, value->type, NULL, 0, value->attributes);
                map_set(&shared, &first->attributes->bits, sizeof(uint64_t), first);
            }
            value_replace(value, first);
            value_remove(value);
        }
    }
}

static bool is_extension(const Value *value) {
    const Type *to = value->type;
    return value_is(value, OP_CONVERT) && element_is_integer(to->element) &&
           to->lane_bits > operand(value, 0)->type->lane_bits;
}

// A rule can fold an extension only into a load that has no other use. So the widest one becomes its only use, and all
// others take the low bits of that.
static void extend_once(Value *load) {
    Value *widest = NULL;
    EACH_USE (use, load)
        if (is_extension(use->user) && (!widest || use->user->type->lane_bits > widest->type->lane_bits))
            widest = use->user;
    if (!widest) return;
    value_detach(widest);
    value_insert(widest, load->block, load->next);
    Value *narrow = NULL;
    EACH_USE (use, load) {
        Value *user = use->user;
        if (user == widest) continue;
        if (!is_extension(user)) {
            Builder builder = builder_before(widest->next);
            if (!narrow) narrow = build_convert(&builder, widest, load->type->element);
            use_set(use, narrow);
        } else if (user->type != widest->type) {
            use_set(use, widest);
        } else {
            value_replace(user, widest);
            value_remove(user);
        }
    }
}

void extend_loads(Function *function) {
    EACH_BLOCK (block, function)
        for (Value *value = block->first; value; value = value->next)
            if (value_is(value, OP_LOAD) && value->type->kind == TYPE_SCALAR &&
                element_is_integer(value->type->element) && !value_has_one_use(value))
                extend_once(value);
}
