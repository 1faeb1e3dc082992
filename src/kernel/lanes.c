#include "kernel/lanes.h"

#include "base/integer.h"
#include "kernel/weights.h"

static bool splits_in_halves(const Kernel *kernel, const Type *type) {
    return (int)type_bytes(type) > kernel->module->traits.smallest_vector_bytes;
}

// The element in which one register moves that many.
static Element eight_bytes(const Kernel *kernel) {
    return has_narrow_pointers(kernel->module) ? ELEMENT_F64 : ELEMENT_U64;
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
        const Type *type = stream->parts ? type_vector(kernel->module, ELEMENT_I8, stream->parts * kernel->lanes)
                                         : type_vector(kernel->module, stream->element, kernel->lanes);
        Value *address = pointer_address(kernel, pointer);
        const Traits *traits = &kernel->module->traits;
        if (stream->is_aligned && traits->rounds_addresses && (int)type_bytes(type) == traits->vector_bytes)
            address = build_binary(&kernel->builder, OP_AND, address,
                                   build_integer(&kernel->builder, address->type, -traits->vector_bytes));
        Value *vector = build_load(&kernel->builder, type, address);
        if (stream->parts) return stream->parts == 2 ? build_convert(&kernel->builder, vector, ELEMENT_I16) : vector;
        return build_convert(&kernel->builder, vector, kernel_vector_type(kernel, stream->loaded_as)->element);
    }
    Value *scalars[MAX_LANES];
    int lane = 0;
    do {
        scalars[lane] = build_load(&kernel->builder, type_scalar(kernel->module, stream->element),
                                   pointer_address(kernel, pointer));
        scalars[lane] = build_convert(&kernel->builder, scalars[lane], stream->loaded_as);
        pointer.offset += stride;
    } while (++lane < count && stride);
    Value *vector = assemble_lanes(kernel, scalars, lane);
    if (!stream->parts) return vector;
    const Type *parts =
        type_vector(kernel->module, stream->parts == 2 ? ELEMENT_I16 : ELEMENT_I8, stream->parts * kernel->lanes);
    return build(&kernel->builder, OP_REINTERPRET, parts, &vector, 1, NULL);
}

int transposed_together(const Kernel *kernel, Element element, int lanes, int64_t available) {
    if (element_bytes(element) != 4 || lanes < 4 || available < 2) return 1;
    // Pairs move as numbers of 64 bits, whose first half must be the lower lane.
    return available >= 4 ? 4 : kernel->module->traits.big_endian ? 1 : 2;
}

// The same shuffle in each four lanes. `picks` counts those of `y` from 4.
static Value *shuffle_fours(Kernel *kernel, Value *x, Value *y, const int picks[4]) {
    int64_t indices[MAX_LANES];
    for (int lane = 0; lane < kernel->lanes; lane++)
        indices[lane] = lane / 4 * 4 + picks[lane % 4] % 4 + picks[lane % 4] / 4 * kernel->lanes;
    Attribute list = attribute_list(list_intern(kernel->module, indices, (size_t)kernel->lanes));
    return build(&kernel->builder, OP_SHUFFLE, x->type, (Value *[]){x, y}, 2, &list);
}

static const int interleaved[2][4] = {{0, 4, 1, 5}, {2, 6, 3, 7}}, alternate[2][4] = {{0, 2, 4, 6}, {1, 3, 5, 7}},
                 paired[2][4] = {{0, 1, 4, 5}, {2, 3, 6, 7}};

// Transposes each four lanes of four vectors.
static void transpose_fours(Kernel *kernel, Value **vectors) {
    Value *mixed[4];
    for (int i = 0; i < 4; i++) mixed[i] = shuffle_fours(kernel, vectors[i & 2], vectors[i | 1], interleaved[i & 1]);
    for (int i = 0; i < 4; i++) vectors[i] = shuffle_fours(kernel, mixed[i / 2], mixed[i / 2 + 2], paired[i & 1]);
}

// Moves a vector whose runs of `run` lanes are contiguous in memory. Its fours are `4 * stride` apart, and the pairs in
// a four `stride`.
static Value *load_runs(Kernel *kernel, const Type *type, Pointer pointer, int64_t stride, int run) {
    Builder *builder = &kernel->builder;
    if (type->lanes > 4) {
        const Type *half = type_with_lanes(kernel->module, type, type->lanes / 2);
        Value *low = load_runs(kernel, half, pointer, stride, run);
        pointer.offset += half->lanes * stride;
        return build(builder, OP_JOIN, type, (Value *[]){low, load_runs(kernel, half, pointer, stride, run)}, 2, NULL);
    }
    if (run == 4 || stride == 8) return build_load(builder, type, pointer_address(kernel, pointer));
    Value *pairs[2];
    for (int i = 0; i < 2; i++, pointer.offset += stride)
        pairs[i] =
            build_load(builder, type_scalar(kernel->module, eight_bytes(kernel)), pointer_address(kernel, pointer));
    Value *both = assemble(kernel, type_vector(kernel->module, eight_bytes(kernel), 2), pairs, 2);
    return build(builder, OP_REINTERPRET, type, &both, 1, NULL);
}

static void load_transposed(Kernel *kernel, size_t stream, Pointer pointer, int run, Value **vectors) {
    int64_t stride = kernel->lane_strides[stream];
    const Type *type = kernel_vector_type(kernel, kernel->streams[stream].element);
    for (int i = 0; i < run; i++, pointer.offset += 4 / run * stride)
        vectors[i] = load_runs(kernel, type, pointer, stride, run);
    if (run == 4) {
        transpose_fours(kernel, vectors);
        return;
    }
    Value *even = shuffle_fours(kernel, vectors[0], vectors[1], alternate[0]);
    vectors[1] = shuffle_fours(kernel, vectors[0], vectors[1], alternate[1]);
    vectors[0] = even;
}

static bool lies_apart(const Kernel *kernel, size_t stream, int count) {
    int64_t stride = kernel->lane_strides[stream];
    return count == kernel->lanes && stride && stride != (int64_t)element_bytes(kernel->streams[stream].element);
}

Value *load_lanes(Kernel *kernel, size_t stream, Pointer pointer, int count) {
    if (!kernel->lane_strides[stream]) count = 1;
    for (size_t i = kernel->loaded.count; i--;) {
        const Loaded *loaded = &kernel->loaded.items[i];
        if (loaded->pointer.offset == pointer.offset && loaded->pointer.base == pointer.base &&
            loaded->stream == stream && loaded->count == count)
            return loaded->value;
    }
    Value *vectors[4];
    int run = kernel->ahead.size && kernel->ahead.strides[stream] == 4 && lies_apart(kernel, stream, count)
                  ? transposed_together(kernel, kernel->streams[stream].element, count, kernel->ahead.size)
                  : 1;
    if (run > 1)
        load_transposed(kernel, stream, pointer, run, vectors);
    else
        vectors[0] = load(kernel, stream, pointer, count);
    for (int i = 0; i < run; i++, pointer.offset += 4)
        ARRAY_PUSH(kernel->arena, &kernel->loaded, (Loaded){stream, pointer, count, vectors[i]});
    return vectors[0];
}

static void store(Kernel *kernel, Element element, Pointer pointer, int64_t stride, int count, Value *vector) {
    Builder *builder = &kernel->builder;
    const Type *type = vector->type;
    if (type->lanes == 1 ||
        (count == type->lanes && element != ELEMENT_BOOL && stride == (int64_t)element_bytes(element))) {
        vector = build_convert(builder, vector, element);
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

// The reverse of `load_runs`.
static void store_runs(Kernel *kernel, Value *vector, Pointer pointer, int64_t stride, int run) {
    Builder *builder = &kernel->builder;
    if (vector->type->lanes > 4) {
        store_runs(kernel, build_unary(builder, OP_LOW_HALF, vector), pointer, stride, run);
        pointer.offset += vector->type->lanes / 2 * stride;
        store_runs(kernel, build_unary(builder, OP_HIGH_HALF, vector), pointer, stride, run);
    } else if (run == 4 || stride == 8) {
        build_store(builder, pointer_address(kernel, pointer), vector);
    } else {
        store(kernel, eight_bytes(kernel), pointer, stride, 2,
              build(builder, OP_REINTERPRET, type_vector(kernel->module, eight_bytes(kernel), 2), &vector, 1, NULL));
    }
}

// The held store that lies `distance` bytes after another, or null.
static Loaded *find_held(const Kernel *kernel, const Loaded *first, int64_t distance) {
    for (Loaded *held = kernel->held.items; held < kernel->held.items + kernel->held.count; held++)
        if (held->value && held->stream == first->stream && held->pointer.base == first->pointer.base &&
            held->pointer.offset == first->pointer.offset + distance)
            return held;
    return NULL;
}

void flush_stores(Kernel *kernel) {
    for (size_t index = 0; index < kernel->held.count; index++) {
        Loaded *first = &kernel->held.items[index];
        if (!first->value) continue;
        Element element = kernel->streams[first->stream].element;
        Loaded *members[4] = {first};
        Value *vectors[4];
        int run = 1;
        while (run < 4 && (members[run] = find_held(kernel, first, 4 * (int64_t)run))) run++;
        run = transposed_together(kernel, element, kernel->lanes, run);
        for (int i = 0; i < run; i++) {
            vectors[i] = members[i]->value;
            members[i]->value = NULL;
        }
        Pointer pointer = first->pointer;
        int64_t stride = kernel->lane_strides[first->stream];
        if (run == 1) store(kernel, element, pointer, stride, kernel->lanes, vectors[0]);
        if (run == 4) transpose_fours(kernel, vectors);
        for (int i = 0; run > 1 && i < run; i++, pointer.offset += 4 / run * stride)
            store_runs(kernel, run == 4 ? vectors[i] : shuffle_fours(kernel, vectors[0], vectors[1], interleaved[i]),
                       pointer, stride, run);
    }
    kernel->held.count = 0;
    kernel->ahead.size = 0;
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
    if (kernel->ahead.size && kernel->ahead.strides[stream] == 4 && lies_apart(kernel, stream, count) &&
        transposed_together(kernel, element, count, 4) > 1)
        ARRAY_PUSH(kernel->arena, &kernel->held, (Loaded){stream, pointer, count, vector});
    else
        store(kernel, element, pointer, stride, stride ? count : 1, vector);
}
