#include "kernel/members.h"

Value *member_input(Kernel *kernel, const Member *member, size_t index, Piece piece, Value *const *values) {
    Input input = member->inputs[index];
    if (input.kind == INPUT_MEMBER) return values[input.index];
    if (input.kind == INPUT_ACCESS)
        return load_lanes(kernel, (size_t)input.index, piece.cursor[input.index], piece.count);
    return build_bits(&kernel->builder, kernel_vector_type(kernel, operand(member->value, index)->type->element),
                      input.index);
}

Value *member_compute(Kernel *kernel, const Member *member, Piece piece, Value *const *values) {
    const Value *value = member->value;
    Value *operands[MAX_MEMBER_INPUTS] = {0};
    kernel->builder.origin = value->origin;
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = member_input(kernel, member, i, piece, values);
    if (value_is(value, OP_COPY) || value_is(value, OP_OPAQUE)) return operands[0];
    return build(&kernel->builder, value->op->code, kernel_vector_type(kernel, value->type->element), operands,
                 value->operand_count, value->attributes);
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
