// A wide value becomes the `join` of two halves, and its users take those. The joins then go, but for those that an op
// across lanes needs.
#include "codegen/halves.h"

#include "codegen/machine.h"
#include "codegen/parts.h"

static const Type *half_type(Module *module, const Type *type) {
    return type->kind == TYPE_VECTOR ? type_with_lanes(module, type, type->lanes / 2) : type;
}

static bool is_wide(Module *module, const Type *type) {
    if (type->kind != TYPE_VECTOR || type->lanes == 2 || class_of_type(module, type) != CLASS_COUNT) return false;
    const Type *half = half_type(module, type);
    return class_of_type(module, half) != CLASS_COUNT || is_wide(module, half);
}

static const Type *half_if_wide(Module *module, const Type *type) {
    return is_wide(module, type) ? half_type(module, type) : NULL;
}

static const Parting into_halves = {half_if_wide, OP_JOIN, {OP_LOW_HALF, OP_HIGH_HALF}};

static bool can_be_halved(Module *module, const Value *value) {
    bool wide = is_wide(module, value->type);
    for (size_t i = 0; i < value->operand_count; i++) wide = wide || is_wide(module, operand(value, i)->type);
    if (!wide) return false;
    switch (value->op->code) {
    case OP_CONST:
    case OP_LITERAL:
    case OP_SPLAT:
    case OP_LOAD:
    case OP_STORE:
    case OP_REINTERPRET:
    case OP_MUL_EVEN:
    case OP_MUL_ODD:
    case OP_DOT_PAIRS:
    case OP_DOT_BYTES: return true;
    case OP_LOW_HALF:
    case OP_HIGH_HALF: return value_is(operand(value, 0), OP_JOIN);
    default: return value_has(value, OP_FLAG_ELEMENTWISE);
    }
}

static Value *half_of(Builder *builder, Value *value, size_t side) {
    if (value->type->kind != TYPE_VECTOR) return value;
    return build_part(builder, &into_halves, half_type(builder_module(builder), value->type), value, side);
}

static Value *build_half(Builder *builder, const Value *value, size_t side) {
    Module *module = builder_module(builder);
    const Type *type = half_type(module, value->type);
    Value *operands[MAX_MACHINE_OPERANDS] = {0};
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = half_of(builder, operand(value, i), side);
    if (side && (value_is(value, OP_LOAD) || value_is(value, OP_STORE))) {
        const Type *moved = operands[1] ? operands[1]->type : type;
        operands[0] = build_offset(builder, operands[0], (int64_t)type_bytes(moved));
    }
    if (!value_is(value, OP_LITERAL))
        return build(builder, value->op->code, type, operands, value->operand_count, value->attributes);
    Data *data = NEW(module->arena, Data);
    size_t size = type_bytes(type);
    *data = (Data){.bytes = value->attributes[LITERAL_ELEMENTS].data->bytes + side * size, .size = size};
    return build(builder, OP_LITERAL, type, NULL, 0, (Attribute[]){attribute_data(data)});
}

static void halve_op(Value *value) {
    Builder builder = builder_before(value);
    if (value_is(value, OP_LOW_HALF) || value_is(value, OP_HIGH_HALF)) {
        value_replace(value, half_of(&builder, operand(value, 0), value_is(value, OP_HIGH_HALF)));
    } else {
        Value *halves[2];
        for (size_t side = 0; side < 2; side++) halves[side] = build_half(&builder, value, side);
        if (value->uses) value_replace(value, build(&builder, OP_JOIN, value->type, halves, 2, NULL));
    }
    value_remove(value);
}

static bool halve_once(Function *function) {
    Module *module = function->module;
    bool parameters = false, ops = false;
    EACH_BLOCK (block, function) parameters |= part_parameters(&into_halves, block);
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!can_be_halved(module, value)) continue;
            halve_op(value);
            ops = true;
        }
        if (parameters) part_arguments(&into_halves, block);
    }
    return parameters || ops;
}

void split_into_halves(Function *function) {
    if (!halve_once(function)) return;
    while (halve_once(function)) continue;
    for (Block *block = function->last; block; block = block->previous)
        EACH_VALUE_BACKWARD (value, block)
            if (!value->uses && value_is_removable(value)) value_remove(value);
}
