#include "kernel/dense.h"

#include "kernel/weights.h"

Cursor dense_bind(Kernel *kernel) {
    for (size_t i = 0; i + 1 < kernel->stream_count; i++) keep_stream_layout(kernel, i);
    return kernel_bind(kernel);
}

// The most that one step can handle of `bytes`. A copy moves bits, whatever their type.
static const Type *step_type(const Kernel *kernel, Opcode combine, Element element, int64_t bytes) {
    const Traits *traits = &kernel->module->traits;
    if (combine == OP_COPY)
        element = bytes >= 8 ? ELEMENT_U64 : bytes >= 4 ? ELEMENT_U32 : bytes >= 2 ? ELEMENT_U16 : ELEMENT_U8;
    int size = (int)element_bytes(element), width = traits->vector_bytes;
    while (width > bytes) width /= 2;
    return type_vector(kernel->module, element,
                       size >= 4 && width && width >= traits->smallest_vector_bytes ? width / size : 1);
}

static Value *row_address(Kernel *kernel, Cursor cursor, Row row) {
    return pointer_address(kernel, (Pointer){cursor[row.stream].base, cursor[row.stream].offset + row.offset});
}

void dense_combine_rows(Kernel *kernel, Cursor cursor, Opcode combine, Row to, Row x, Row y, int64_t count) {
    Builder *builder = &kernel->builder;
    Element element = kernel->streams[to.stream].element;
    for (int64_t left = count * (int64_t)element_bytes(element); left;) {
        const Type *type = step_type(kernel, combine, element, left);
        int64_t step = (int64_t)type_bytes(type);
        Axis axis = axis_create(kernel, left / step);
        axis.strides[to.stream] = axis.strides[x.stream] = axis.strides[y.stream] = step;
        Loop loop = {0};
        Cursor inside = loop_open(kernel, &loop, cursor, axis);
        Value *result = build_load(builder, type, row_address(kernel, inside, y));
        if (combine != OP_COPY)
            result =
                build_binary(builder, (int)combine, build_load(builder, type, row_address(kernel, inside, x)), result);
        build_store(builder, row_address(kernel, inside, to), result);
        loop_close(kernel, &loop);
        cursor = cursor_advance(kernel, cursor, axis, axis.size);
        left %= step;
    }
}
