// A scatter copies its operand, and then combines one row after the other into the copy.
#include "kernel/dense.h"
#include "kernel/gather.h"
#include "kernel/generators.h"

enum { OPERAND, INDICES, UPDATES, RESULT };

void generate_scatter_kernel(Kernel *kernel) {
    const Value *value = kernel->group->members.items[0].value;
    Cursor cursor = dense_bind(kernel);
    Row result = {RESULT, 0};
    dense_combine_rows(kernel, cursor, OP_COPY, result, result, (Row){OPERAND, 0}, value->type->element_count);

    Axis rows = axis_create(kernel, type_dimension(value->type, 0));
    Axis updates = axis_create(kernel, operand(value, INDICES)->type->element_count);
    if (!updates.size) return;
    int64_t length = value->type->element_count / rows.size;
    axis_set_stride(kernel, rows, RESULT, length);
    axis_set_stride(kernel, updates, INDICES, 1);
    axis_set_stride(kernel, updates, UPDATES, length);
    Loop loop = {0};
    cursor = loop_open(kernel, &loop, cursor, updates);
    cursor = cursor_advance_by(kernel, cursor, rows, load_index(kernel, INDICES, cursor[INDICES], rows.size));
    Opcode combine = (Opcode)value->attributes[SCATTER_COMBINE].integer;
    dense_combine_rows(kernel, cursor, combine, result, result, (Row){UPDATES, 0}, length);
    loop_close(kernel, &loop);
}
