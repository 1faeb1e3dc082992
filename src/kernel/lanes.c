#include "kernel/lanes.h"

#include "base/integer.h"
#include "kernel/weights.h"

static bool splits_in_halves(const Kernel *kernel, const Type *type) {
    return (int)type_bytes(type) > kernel->module->traits.smallest_vector_bytes;
}

// A mask passes through integers of its lanes' width on the way to and from single bools.
static Element carrier_of(const Kernel *kernel, Element element) {
    if (element != ELEMENT_BOOL) return element;
    return kernel->group->lane_bits == 64 ? ELEMENT_I64 : ELEMENT_I32;
}

static Value *assemble(Kernel *kernel, const Type *type, Value *const *scalars, int count) {
    Builder *builder = &kernel->builder;
    if (splits_in_halves(kernel, type) && count > 1) {
        const Type *half = type_with_lanes(kernel->module, type, type->lanes / 2);
        Value *low = assemble(kernel, half, scalars, (int)smaller(count, half->lanes));
        Value *high = count > half->lanes ? assemble(kernel, half, scalars + half->lanes, count - half->lanes) : low;
        return build(builder, OP_JOIN, type, (Value *[]){low, high}, 2, NULL);
    }
    Value *vector =
        build(builder, OP_SPLAT, type, (Value *[]){build_convert(builder, scalars[0], type->element)}, 1, NULL);
    for (int lane = 1; lane < count; lane++)
        vector =
            build(builder, OP_INSERT, type, (Value *[]){vector, build_convert(builder, scalars[lane], type->element)},
                  2, &(Attribute){.integer = lane});
    return vector;
}

Value *assemble_lanes(Kernel *kernel, Value *const *scalars, int count) {
    if (kernel->lanes == 1) return scalars[0];
    Element element = scalars[0]->type->element;
    Value *vector = assemble(kernel, kernel_vector_type(kernel, carrier_of(kernel, element)), scalars, count);
    if (element != ELEMENT_BOOL) return vector;
    return build_binary(&kernel->builder, OP_NE, vector, build_integer(&kernel->builder, vector->type, 0));
}

Value *splat_lanes(Kernel *kernel, Value *scalar) { return assemble_lanes(kernel, &scalar, 1); }

Value *fill_other_lanes(Kernel *kernel, Value *vector, int count, uint64_t bits) {
    if (count == kernel->lanes) return vector;
    Builder *builder = &kernel->builder;
    const Type *integers = kernel_vector_type(kernel, carrier_of(kernel, ELEMENT_BOOL));
    size_t size = element_bytes(integers->element);
    uint8_t *flags = arena_allocate(kernel->module->arena, (size_t)kernel->lanes, size);
    for (int lane = 0; lane < count; lane++) flags[(size_t)lane * size] = 1;
    Value *unused = build_literal(builder, integers, flags);
    unused = build_binary(builder, OP_EQ, unused, build_integer(builder, integers, 0));
    return build_ternary(builder, OP_SELECT, unused, build_bits(builder, vector->type, bits), vector);
}

static Value *load(Kernel *kernel, size_t index, Pointer pointer, int count) {
    const Stream *stream = &kernel->streams[index];
    int64_t stride = kernel->lane_strides[index];
    // The context and the weights end in spare bytes, so a vector may run over the end of a tensor in them.
    bool may_overrun = !stream->storage || stream->storage->kind != STORAGE_ARGUMENT;
    if (stride == (int64_t)element_bytes(stream->element) && stream->element != ELEMENT_BOOL &&
        (count == kernel->lanes || may_overrun)) {
        if (count < kernel->lanes && stream->weight) weight_allow_overrun(stream->weight);
        return build_load(&kernel->builder, kernel_vector_type(kernel, stream->element),
                          pointer_address(kernel, pointer));
    }
    Value *scalars[MAX_LANES];
    int lane = 0;
    do {
        scalars[lane] = build_load(&kernel->builder, type_scalar(kernel->module, stream->element),
                                   pointer_address(kernel, pointer));
        pointer.offset += stride;
    } while (++lane < count && stride);
    return assemble_lanes(kernel, scalars, lane);
}

Value *load_lanes(Kernel *kernel, size_t stream, Pointer pointer, int count) {
    if (!kernel->lane_strides[stream]) count = 1;
    for (size_t i = kernel->loaded.count; i--;) {
        const Loaded *loaded = &kernel->loaded.items[i];
        if (loaded->pointer.offset == pointer.offset && loaded->pointer.base == pointer.base &&
            loaded->stream == stream && loaded->count == count)
            return loaded->value;
    }
    Value *value = load(kernel, stream, pointer, count);
    ARRAY_PUSH(kernel->arena, &kernel->loaded, (Loaded){stream, pointer, count, value});
    return value;
}

static void store(Kernel *kernel, Element element, Pointer pointer, int64_t stride, int count, Value *vector) {
    Builder *builder = &kernel->builder;
    const Type *type = vector->type;
    if (type->lanes == 1 ||
        (count == type->lanes && type->element == element && stride == (int64_t)element_bytes(element))) {
        build_store(builder, pointer_address(kernel, pointer), vector);
    } else if (splits_in_halves(kernel, type)) {
        int half = type->lanes / 2;
        store(kernel, element, pointer, stride, (int)smaller(count, half), build_unary(builder, OP_LOW_HALF, vector));
        pointer.offset += half * stride;
        if (count > half)
            store(kernel, element, pointer, stride, count - half, build_unary(builder, OP_HIGH_HALF, vector));
    } else {
        for (int lane = 0; lane < count; lane++, pointer.offset += stride) {
            Value *scalar = build_convert(
                builder, build(builder, OP_EXTRACT, NULL, &vector, 1, &(Attribute){.integer = lane}), element);
            build_store(builder, pointer_address(kernel, pointer), scalar);
        }
    }
}

void store_lanes(Kernel *kernel, size_t stream, Pointer pointer, int count, Value *vector) {
    Builder *builder = &kernel->builder;
    Element element = kernel->streams[stream].element;
    if (element == ELEMENT_BOOL && kernel->lanes > 1) {
        const Type *integers = kernel_vector_type(kernel, carrier_of(kernel, element));
        Value *one = build_integer(builder, integers, 1);
        vector = build_ternary(builder, OP_SELECT, vector, one, build_integer(builder, integers, 0));
    }
    if (!kernel->streams[stream].storage) kernel->loaded.count = 0;
    int64_t stride = kernel->lane_strides[stream];
    store(kernel, element, pointer, stride, stride ? count : 1, vector);
}
