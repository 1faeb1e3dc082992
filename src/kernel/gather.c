#include "kernel/gather.h"

#include "kernel/status.h"
#include "kernel/weights.h"

Gather gather_describe(Kernel *kernel, Axis *domain) {
    const Value *value = kernel->group->members.items[0].value;
    const Type *table_type = operand(value, 0)->type, *index_type = operand(value, 1)->type;
    const View *table = &kernel->group->sources[0], *indices = &kernel->group->sources[1];
    int picked = (int)value->attributes[GATHER_AXIS].integer, index_rank = type_rank(index_type);
    Gather gather = {.value = value, .axis = axis_create(kernel, type_dimension(table_type, picked))};
    gather.table = kernel_add_stream(kernel, table, table_type->element);
    gather.indices = kernel_add_stream(kernel, indices, index_type->element);

    for (int axis = 0; axis < type_rank(table_type); axis++) {
        Axis walker = axis < picked ? domain[axis] : axis == picked ? gather.axis : domain[axis + index_rank - 1];
        axis_set_stride(kernel, walker, gather.table, table->strides[axis]);
    }
    for (int axis = 0; axis < index_rank; axis++)
        axis_set_stride(kernel, domain[picked + axis], gather.indices, indices->strides[axis]);
    keep_stream_layout(kernel, gather.table);
    return gather;
}

static void check_range(Kernel *kernel, Value *index, int64_t size) {
    Builder *builder = &kernel->builder;
    if (!kernel->out_of_range) kernel->out_of_range = block_create(kernel->function);
    Element element = index->type->element == ELEMENT_I64 ? ELEMENT_U64 : ELEMENT_U32;
    index = build_convert(builder, index, element);
    write_guard(builder, build_binary(builder, OP_LT, index, kernel_integer(kernel, element, size)),
                kernel->out_of_range);
}

Value *load_index(Kernel *kernel, size_t stream, Pointer pointer, int64_t size) {
    Builder *builder = &kernel->builder;
    const Type *type = type_scalar(kernel->module, kernel->streams[stream].element);
    Element element = type->element == ELEMENT_I64 ? ELEMENT_I64 : index_element(kernel);
    Value *index = build_convert(builder, build_load(builder, type, pointer_address(kernel, pointer)), element);
    Value *sign = build_binary(builder, OP_SHR, index, kernel_integer(kernel, element, element_bits(element) - 1));
    index = build_binary(builder, OP_ADD, index,
                         build_binary(builder, OP_AND, sign, kernel_integer(kernel, element, size)));
    check_range(kernel, index, size);
    return build_convert(builder, index, ELEMENT_PTR);
}

// Where the table's element for one lane is.
static Pointer locate(Kernel *kernel, const Gather *gather, Cursor cursor, int lane) {
    Pointer pointer = cursor[gather->indices];
    pointer.offset += lane * kernel->lane_strides[gather->indices];
    Value *index = load_index(kernel, gather->indices, pointer, gather->axis.size);
    pointer = cursor_advance_by(kernel, cursor, gather->axis, index)[gather->table];
    pointer.offset += lane * kernel->lane_strides[gather->table];
    return pointer;
}

Value *gather_compute(Kernel *kernel, const Gather *gather, Piece piece) {
    kernel->builder.origin = gather->value->origin;
    if (!kernel->lane_strides[gather->indices])
        return load_lanes(kernel, gather->table, locate(kernel, gather, piece.cursor, 0), piece.count);
    Value *scalars[MAX_LANES];
    const Type *type = type_scalar(kernel->module, gather->value->type->element);
    for (int lane = 0; lane < piece.count; lane++)
        scalars[lane] =
            build_load(&kernel->builder, type, pointer_address(kernel, locate(kernel, gather, piece.cursor, lane)));
    return assemble_lanes(kernel, scalars, piece.count);
}
