#include "kernel/members.h"

#include "ir/scalar.h"

Value *member_input(Kernel *kernel, const Member *member, size_t index, Piece piece, Value *const *values) {
    Input input = member->inputs[index];
    if (input.kind == INPUT_MEMBER) return values[input.index];
    Scalar number = {operand(member->value, index)->type->element, input.index};
    const Type *type = kernel_vector_type(kernel, number.element);
    if (input.kind == INPUT_ACCESS) // which is narrower if a `convert` was absorbed
        return build_convert(&kernel->builder,
                             load_lanes(kernel, (size_t)input.index, piece.cursor[input.index], piece.count),
                             type->element);
    return build_bits(&kernel->builder, type,
                      type->element == number.element ? number.bits : scalar_convert(type->element, number).bits);
}

static bool is_narrow(const Kernel *kernel, const Type *type) {
    return kernel_vector_type(kernel, type->element)->element != type->element;
}

// These give the same on widened numbers, and stay within the range of their operands.
static bool keeps_range(const Value *value) {
    static const Opcode codes[] = {OP_SELECT, OP_MIN, OP_MAX, OP_AND, OP_OR, OP_XOR, OP_EQ, OP_NE, OP_LT, OP_LE};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (value_is(value, (int)codes[i])) return true;
    return false;
}

// The i32 that a narrow integer would wrap to.
static Value *wrap(Builder *builder, Value *x, Element element) {
    if (!element_is_signed(element))
        return build_binary(builder, OP_AND, x, build_integer(builder, x->type, (1 << element_bits(element)) - 1));
    Value *spare = build_integer(builder, x->type, 32 - element_bits(element));
    return build_binary(builder, OP_SHR, build_binary(builder, OP_SHL, x, spare), spare);
}

// The i32 that a float would saturate to in a narrow integer. A NaN passes the bounds, and then gives 0.
static Value *saturate(Builder *builder, Value *x, Element element) {
    int count = 1 << element_bits(element), lowest = element_is_signed(element) ? -count / 2 : 0;
    x = build_binary(builder, OP_MAX, x, build_integer(builder, x->type, lowest));
    return build_convert(builder, build_binary(builder, OP_MIN, x, build_integer(builder, x->type, lowest + count - 1)),
                         ELEMENT_I32);
}

static bool holds_all_of(Element wide, Element narrow) {
    return narrow == ELEMENT_BOOL ||
           (element_bits(narrow) < element_bits(wide) && (element_is_signed(wide) || !element_is_signed(narrow)));
}

static Value *convert_widened(Kernel *kernel, Value *x, Element from, const Type *to) {
    Builder *builder = &kernel->builder;
    const Type *held = kernel_vector_type(kernel, to->element);
    if (!is_narrow(kernel, to)) return x->type == held ? x : build(builder, OP_CONVERT, held, &x, 1, NULL);
    if (element_is_float(to->element))
        return build_convert(
            builder,
            build_convert(builder, from == ELEMENT_BOOL ? build_convert(builder, x, ELEMENT_F32) : x, to->element),
            ELEMENT_F32);
    if (element_is_float(from)) return saturate(builder, x, to->element);
    x = build_convert(builder, x, ELEMENT_I32);
    return holds_all_of(to->element, from) ? x : wrap(builder, x, to->element);
}

// An op on narrow numbers that are held in wider lanes.
static Value *compute_widened(Kernel *kernel, const Value *value, Value **operands) {
    Builder *builder = &kernel->builder;
    const Type *held = kernel_vector_type(kernel, value->type->element);
    bool wraps =
        value_is(value, OP_ADD) || value_is(value, OP_SUB) || value_is(value, OP_MUL) || value_is(value, OP_NEG);
    if (wraps && held->element == ELEMENT_I32)
        return wrap(builder, build(builder, value->op->code, held, operands, value->operand_count, NULL),
                    value->type->element);
    for (size_t i = 0; i < value->operand_count; i++)
        operands[i] = build_convert(builder, operands[i], operand(value, i)->type->element);
    const Type *own = type_vector(kernel->module, value->type->element, kernel->lanes);
    return build_convert(builder,
                         build(builder, value->op->code, own, operands, value->operand_count, value->attributes),
                         held->element);
}

static Value *compute(Kernel *kernel, const Value *value, Value **operands) {
    if (value_is(value, OP_COPY)) return operands[0];
    if (value_is(value, OP_CONVERT))
        return convert_widened(kernel, operands[0], operand(value, 0)->type->element, value->type);
    if (is_narrow(kernel, value->type) && !keeps_range(value)) return compute_widened(kernel, value, operands);
    return build(&kernel->builder, value->op->code, kernel_vector_type(kernel, value->type->element), operands,
                 value->operand_count, value->attributes);
}

void member_compute(Kernel *kernel, size_t index, const Strand *strands, int count) {
    const Member *member = &kernel->group->members.items[index];
    const Value *value = member->value;
    Value *operands[MAX_STRANDS][MAX_MEMBER_INPUTS] = {0};
    kernel->builder.origin = value->origin;
    for (int k = 0; k < count; k++) {
        size_t i = 0;
        do operands[k][i] = member_input(kernel, member, i, strands[k].piece, strands[k].values);
        while (++i < value->operand_count);
    }
    for (int k = 0; k < count; k++) strands[k].values[index] = compute(kernel, value, operands[k]);
}

bool group_has_long_chain(const Group *group) {
    for (size_t i = 0; i < group->members.count; i++)
        if (value_has(group->members.items[i].value, OP_FLAG_PRELUDE)) return true;
    return false;
}

void member_store(Kernel *kernel, const Member *member, Piece piece, Value *vector) {
    for (size_t i = 0; i < member->stores.count; i++) {
        size_t stream = member->stores.items[i];
        store_lanes(kernel, stream, piece.cursor[stream], piece.count, vector);
    }
}

int member_cost(const Member *member) {
    const Value *value = member->value;
    if (value_has(value, OP_FLAG_PRELUDE)) return 20;
    return value_is(value, OP_DIV) || value_is(value, OP_REM) || value_is(value, OP_SQRT) || value_is(value, OP_GATHER)
               ? 8
               : 1;
}
