// Structs give way to their leaves. The blocks are visited in reverse postorder, so an operand's leaves are known
// before its user is seen, and a block's parameters are split beforehand.
//
// Whole structs remain only where the ABI will have its say: one that a function is given, or that a call or an op with
// several results gives, is read by `field`, and one that is passed or returned is made by `aggregate` just before.
#include "opt/passes.h"

#include "ir/builder.h"
#include "opt/blocks.h"

#include <string.h>

typedef struct Splitter {
    Arena *scratch;
    Value ***leaves; // by the id of a struct that was there at the start; null while it is whole
    Values replaced;
} Splitter;

static bool is_struct(const Value *value) { return value->type->kind == TYPE_STRUCT; }

static Value **new_leaves(const Splitter *splitter, const Value *value) {
    return splitter->leaves[value->id] = NEW_ARRAY(splitter->scratch, Value *, type_leaf_count(value->type));
}

static Value **leaves_of(const Splitter *splitter, Use *use) {
    Value *value = use->value;
    if (!is_struct(value)) return &use->value;
    if (splitter->leaves[value->id]) return splitter->leaves[value->id];
    Builder builder = {value->block, value_is(value, OP_PARAMETER) ? value->block->first : value->next, value->origin};
    build_leaves(&builder, value, new_leaves(splitter, value));
    return splitter->leaves[value->id];
}

static void copy_leaves(const Splitter *splitter, Value **to, Use *use) {
    memcpy(to, leaves_of(splitter, use), type_leaf_count(use->value->type) * sizeof(Value *));
}

static void split_parameters(const Splitter *splitter, Block *block) {
    Values before = block->parameters;
    block->parameters = (Values){0};
    for (size_t i = 0; i < before.count; i++) {
        Value *parameter = before.items[i];
        if (!is_struct(parameter)) {
            ARRAY_PUSH(block->function->module->arena, &block->parameters, parameter);
            continue;
        }
        Value **leaves = new_leaves(splitter, parameter);
        for (size_t k = 0; k < type_leaf_count(parameter->type); k++) {
            leaves[k] = block_add_parameter(block, type_leaf(parameter->type, k).type);
            leaves[k]->origin = parameter->origin;
        }
        parameter->block = NULL;
    }
}

static void split_arguments(const Splitter *splitter, Block *block, Edge *edge) {
    Edge before = *edge;
    *edge = (Edge){.target = before.target};
    for (Use *use = before.arguments; use != before.arguments + before.argument_count; use++) {
        Value **leaves = leaves_of(splitter, use);
        for (size_t k = 0; k < type_leaf_count(use->value->type); k++) edge_add_argument(block, edge, leaves[k]);
        use_set(use, NULL);
    }
}

static bool split_field(const Splitter *splitter, Value *value) {
    const Value *whole = operand(value, 0);
    if (!splitter->leaves[whole->id]) return false;
    Value **leaves = splitter->leaves[whole->id] + whole->type->layout->first_leaves[value->attributes[0].integer];
    if (is_struct(value))
        splitter->leaves[value->id] = leaves;
    else
        value_replace(value, *leaves);
    return true;
}

static void split_select(const Splitter *splitter, Builder *builder, Value *value) {
    Value **yes = leaves_of(splitter, &value->operands[1]), **no = leaves_of(splitter, &value->operands[2]);
    Value **leaves = new_leaves(splitter, value);
    for (size_t i = 0; i < type_leaf_count(value->type); i++) {
        Value *condition = operand(value, 0);
        if (yes[i]->type->kind == TYPE_VECTOR)
            condition = build(builder, OP_SPLAT, type_mask(builder_module(builder), yes[i]->type), &condition, 1, NULL);
        leaves[i] = build_ternary(builder, OP_SELECT, condition, yes[i], no[i]);
    }
}

static void split_access(const Splitter *splitter, Builder *builder, Value *value) {
    bool loads = value_is(value, OP_LOAD);
    const Type *type = loads ? value->type : operand(value, 1)->type;
    Value **leaves = loads ? new_leaves(splitter, value) : leaves_of(splitter, &value->operands[1]);
    for (size_t i = 0; i < type_leaf_count(type); i++) {
        Value *address = build_offset(builder, operand(value, 0), (int64_t)type_leaf(type, i).offset);
        if (loads)
            leaves[i] = build_load(builder, type_leaf(type, i).type, address);
        else
            build_store(builder, address, leaves[i]);
    }
}

// Returns whether the instruction is needed no longer.
static bool split(const Splitter *splitter, Value *value) {
    Builder builder = builder_before(value);
    switch (value->op->code) {
    case OP_FIELD: return split_field(splitter, value);
    case OP_AGGREGATE: {
        Value **leaves = new_leaves(splitter, value);
        for (size_t i = 0; i < value->operand_count; i++)
            copy_leaves(splitter, leaves + value->type->layout->first_leaves[i], &value->operands[i]);
        return true;
    }
    case OP_WITH_FIELD: {
        Value **leaves = new_leaves(splitter, value);
        size_t first = value->type->layout->first_leaves[value->attributes[WITH_FIELD_INDEX].integer];
        copy_leaves(splitter, leaves, &value->operands[0]);
        copy_leaves(splitter, leaves + first, &value->operands[1]);
        return true;
    }
    case OP_SELECT: split_select(splitter, &builder, value); return true;
    case OP_LOAD:
    case OP_STORE: split_access(splitter, &builder, value); return true;
    default:
        for (Use *use = value->operands; use != value->operands + value->operand_count; use++)
            if (is_struct(use->value) && splitter->leaves[use->value->id])
                use_set(use, build_from_leaves(&builder, use->value->type, splitter->leaves[use->value->id]));
        return false;
    }
}

static bool touches_struct(const Value *value) {
    for (size_t i = 0; i < value->operand_count; i++)
        if (is_struct(operand(value, i))) return true;
    return is_struct(value);
}

static bool needs_splitting(const Function *function) {
    EACH_BLOCK (block, function) {
        for (size_t i = 0; block->previous && i < block->parameters.count; i++)
            if (is_struct(block->parameters.items[i])) return true;
        EACH_VALUE (value, block) {
            if (value_is(value, OP_STORE) && is_struct(operand(value, 1))) return true;
            if (is_struct(value) && (value_is(value, OP_AGGREGATE) || value_is(value, OP_WITH_FIELD) ||
                                     value_is(value, OP_SELECT) || value_is(value, OP_LOAD)))
                return true;
        }
    }
    return false;
}

void split_aggregates(Function *function) {
    if (!needs_splitting(function)) return;
    Arena *scratch = function->module->scratch;
    Splitter splitter = {scratch, .leaves = NEW_ARRAY(scratch, Value **, function->value_count)};
    Flow flow = flow_analyze(function);
    EACH_BLOCK (block, function) {
        if (!flow.blocks[block->id].reachable)
            block_remove(block);
        else if (block->previous)
            split_parameters(&splitter, block);
    }
    for (size_t i = 0; i < flow.order.count; i++) {
        Block *block = flow.order.items[i];
        EACH_VALUE (value, block)
            if (touches_struct(value) && split(&splitter, value)) ARRAY_PUSH(scratch, &splitter.replaced, value);
        for (size_t k = 0; k < block->edge_count; k++) split_arguments(&splitter, block, &block->edges[k]);
    }
    while (splitter.replaced.count) value_remove(ARRAY_POP(&splitter.replaced));
    update_all_known(&flow);
}
