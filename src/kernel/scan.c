// A scan combines each row with the result's row before it. Where a row is one element, that stays in a register.
#include "kernel/dense.h"
#include "kernel/generators.h"

enum { OPERAND, RESULT };

static Axis shared_axis(Kernel *kernel, int64_t size, int64_t stride) {
    Axis axis = axis_create(kernel, size);
    axis_set_stride(kernel, axis, OPERAND, stride);
    axis_set_stride(kernel, axis, RESULT, stride);
    return axis;
}

static void scan_elements(Kernel *kernel, Cursor cursor, Opcode combine, Axis rest) {
    Builder *builder = &kernel->builder;
    const Type *type = type_scalar(kernel->module, kernel->streams[RESULT].element);
    Value *total = build_load(builder, type, pointer_address(kernel, cursor[OPERAND]));
    Loop loop = {.carried = &total, .carried_count = 1};
    cursor = loop_open(kernel, &loop, cursor_advance(kernel, cursor, rest, 1), rest);
    total =
        build_binary(builder, (int)combine, total, build_load(builder, type, pointer_address(kernel, cursor[OPERAND])));
    build_store(builder, pointer_address(kernel, cursor[RESULT]), total);
    loop_close(kernel, &loop);
}

static void scan_rows(Kernel *kernel, Cursor cursor, Opcode combine, Axis rest, int64_t length) {
    Loop loop = {0};
    cursor = loop_open(kernel, &loop, cursor_advance(kernel, cursor, rest, 1), rest);
    Row before = {RESULT, -rest.strides[RESULT]};
    dense_combine_rows(kernel, cursor, combine, (Row){RESULT, 0}, before, (Row){OPERAND, 0}, length);
    loop_close(kernel, &loop);
}

void generate_scan_kernel(Kernel *kernel) {
    const Value *value = kernel->group->members.items[0].value;
    Opcode combine = (Opcode)value->attributes[SCAN_COMBINE].integer;
    int along = (int)value->attributes[SCAN_AXIS].integer;
    int64_t size = type_dimension(value->type, along), length = 1;
    for (int axis = along + 1; axis < type_rank(value->type); axis++) length *= type_dimension(value->type, axis);
    Axis outer = shared_axis(kernel, value->type->element_count / (size * length), size * length);
    Axis rest = shared_axis(kernel, size - 1, length);

    Loop loop = {0};
    Cursor cursor = loop_open(kernel, &loop, dense_bind(kernel), outer);
    dense_combine_rows(kernel, cursor, OP_COPY, (Row){RESULT, 0}, (Row){RESULT, 0}, (Row){OPERAND, 0}, length);
    if (rest.size && length == 1)
        scan_elements(kernel, cursor, combine, rest);
    else if (rest.size)
        scan_rows(kernel, cursor, combine, rest, length);
    loop_close(kernel, &loop);
}
