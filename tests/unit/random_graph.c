#include "random_graph.h"

#include "base/integer.h"
#include "import/lower/quantize.h"
#include "support.h"

#include <string.h>

static int64_t between(RandomGraph *graph, int64_t low, int64_t high) {
    return low + (int64_t)(random_next(&graph->seed) % (uint64_t)(high - low + 1));
}

static bool one_in(RandomGraph *graph, int count) { return between(graph, 1, count) == 1; }
static int any_axis(RandomGraph *graph, const Value *x) { return (int)between(graph, 0, tensor_rank(x) - 1); }
static Module *module_of(const RandomGraph *graph) { return builder_module(&graph->builder); }

// Mostly small, now and then several vectors.
static int64_t any_size(RandomGraph *graph, int64_t largest) {
    return between(graph, 1, one_in(graph, 2) ? smaller(largest, 5) : largest);
}

void fill_randomly(float *numbers, int64_t count, uint64_t *seed) {
    for (int64_t i = 0; i < count; i++) numbers[i] = (float)(random_next(seed) % 200001) / 100000.0F - 1;
}

Value *random_parameter(RandomGraph *graph, const int64_t *sizes, int rank) {
    Function *function = graph->builder.block->function;
    const char *name = arena_format(function->module->arena, "x%zu", function->parameters.count);
    return function_add_parameter(function, name, type_tensor(function->module, ELEMENT_F32, sizes, rank));
}

Value *random_weights(RandomGraph *graph, const int64_t *sizes, int rank) {
    const Type *type = type_tensor(module_of(graph), ELEMENT_F32, sizes, rank);
    float *numbers = NEW_ARRAY(module_of(graph)->arena, float, (size_t)type->element_count);
    fill_randomly(numbers, type->element_count, &graph->seed);
    return build_literal_copy(&graph->builder, type, numbers);
}

static void shuffle_axes(RandomGraph *graph, int64_t *permutation, int rank) {
    for (int i = 0; i < rank; i++) {
        int64_t other = between(graph, 0, i);
        permutation[i] = i;
        permutation[i] = permutation[other];
        permutation[other] = i;
    }
}

// Known or not, and in any layout.
static Value *any_tensor(RandomGraph *graph, const int64_t *sizes, int rank, int known_one_in) {
    bool known = one_in(graph, known_one_in) || graph->builder.block->function->parameters.count > 8;
    int64_t permutation[MAX_RANK], stored[MAX_RANK];
    shuffle_axes(graph, permutation, rank);
    bool plain = one_in(graph, 2);
    for (int i = 0; i < rank; i++) stored[plain ? i : permutation[i]] = sizes[i];
    Value *x = (known ? random_weights : random_parameter)(graph, stored, rank);
    return plain ? x : tensor_transpose(&graph->builder, x, permutation);
}

static Value *number_like(RandomGraph *graph, const Value *x, double number) {
    return build_float(&graph->builder, x->type, number);
}

// Another operand for `x`, which repeats along some axes.
static Value *partner_of(RandomGraph *graph, const Value *x) {
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < tensor_rank(x); i++) sizes[i] = one_in(graph, 2) ? 1 : tensor_dimension(x, i);
    return any_tensor(graph, sizes, tensor_rank(x), 2);
}

static Value *add_elementwise(RandomGraph *graph, Value *x) {
    static const Opcode binary[] = {OP_ADD, OP_ADD, OP_MUL, OP_MUL, OP_SUB, OP_MAX, OP_MIN};
    static const Opcode unary[] = {OP_NEG, OP_ABS, OP_TANH, OP_SIGMOID};
    Builder *builder = &graph->builder;
    switch (between(graph, 0, 8)) {
    case 0: return tensor_unary(builder, unary[between(graph, 0, COUNT_OF(unary) - 1)], x);
    case 1: return tensor_binary(builder, OP_MAX, x, number_like(graph, x, -0.25));
    case 2: return tensor_binary(builder, OP_MUL, x, tensor_unary(builder, OP_SIGMOID, x));
    case 3: {
        // Inputs are compared, since a rounding error in `x` could change the choice.
        Value *left = partner_of(graph, x);
        Value *condition = tensor_binary(builder, OP_LT, left, partner_of(graph, x));
        return tensor_elementwise(builder, OP_SELECT, (Value *[]){condition, x, number_like(graph, x, 0.5)}, 3);
    }
    case 4:
        return tensor_convert(builder, tensor_unary(builder, OP_NEG, tensor_convert(builder, x, ELEMENT_F64)),
                              ELEMENT_F32);
    default: {
        Value *partner = partner_of(graph, x);
        return tensor_binary(builder, binary[between(graph, 0, COUNT_OF(binary) - 1)], x, partner);
    }
    }
}

static Value *add_epilogue(RandomGraph *graph, Value *x) {
    while (one_in(graph, 2)) x = add_elementwise(graph, x);
    return x;
}

static Sliding any_sliding(RandomGraph *graph, const Value *x, int64_t *window) {
    Sliding sliding;
    for (int i = 0; i + 2 < tensor_rank(x); i++) {
        window[i] = between(graph, 1, one_in(graph, 6) && i + 3 == tensor_rank(x) ? 12 : 4);
        sliding.strides[i] = one_in(graph, 3) ? between(graph, 2, 3) : 1;
        sliding.dilations[i] = one_in(graph, 4) ? between(graph, 2, 3) : 1;
        int64_t span = (window[i] - 1) * sliding.dilations[i] + 1, widest = one_in(graph, 8) ? span : span - 1;
        sliding.low[i] = one_in(graph, 3) ? 0 : between(graph, 0, widest);
        sliding.high[i] = one_in(graph, 3) ? 0 : between(graph, 0, widest);
        sliding.high[i] = larger(sliding.high[i], span - sliding.low[i] - tensor_dimension(x, i + 2));
    }
    return sliding;
}

static Value *any_image(RandomGraph *graph, int64_t channels) {
    int rank = one_in(graph, 6) ? 5 : (int)between(graph, 3, 4);
    int64_t sizes[MAX_RANK] = {one_in(graph, 4) ? 2 : 1, channels};
    for (int i = 2; i < rank; i++) sizes[i] = any_size(graph, i + 1 == rank ? 120 / rank / (rank - 2) + 8 : 6);
    return any_tensor(graph, sizes, rank, 20);
}

static Value *add_conv(RandomGraph *graph, Value *x, int64_t groups, int64_t outputs) {
    int64_t sizes[MAX_RANK] = {groups * outputs, tensor_dimension(x, 1) / groups};
    Sliding sliding = any_sliding(graph, x, sizes + 2);
    Value *weights =
        one_in(graph, 5) ? any_tensor(graph, sizes, tensor_rank(x), 3) : random_weights(graph, sizes, tensor_rank(x));
    return tensor_conv(&graph->builder, x, weights, groups, &sliding);
}

Value *random_conv(RandomGraph *graph) {
    bool depthwise = one_in(graph, 3);
    int64_t groups = depthwise ? any_size(graph, 35) : one_in(graph, 3) ? between(graph, 2, 3) : 1;
    Value *x = any_image(graph, depthwise ? groups : groups * any_size(graph, 11));
    return add_epilogue(graph, add_conv(graph, x, groups, depthwise ? 1 + one_in(graph, 6) : any_size(graph, 43)));
}

static Value *add_window(RandomGraph *graph, Value *x) {
    int64_t window[MAX_RANK];
    Sliding sliding = any_sliding(graph, x, window);
    Opcode combine = one_in(graph, 2) ? OP_ADD : one_in(graph, 3) ? OP_MIN : OP_MAX;
    x = tensor_window(&graph->builder, combine, x, window, &sliding);
    if (combine == OP_ADD) return x;
    // A window that lies wholly in the padding gives an infinity.
    return tensor_binary(&graph->builder, combine, x, number_like(graph, x, combine == OP_MIN ? 9 : -9));
}

Value *random_window(RandomGraph *graph) {
    return add_epilogue(graph, add_window(graph, any_image(graph, any_size(graph, 35))));
}

static Value *add_matmul(RandomGraph *graph, Value *x, int64_t largest) {
    int rank = tensor_rank(x);
    int64_t sizes[MAX_RANK], stored[MAX_RANK];
    bool on_left = one_in(graph, 3);
    memcpy(sizes, x->type->shape->items, (size_t)rank * sizeof *sizes);
    sizes[on_left ? rank - 1 : rank - 2] = tensor_dimension(x, on_left ? rank - 2 : rank - 1);
    sizes[on_left ? rank - 2 : rank - 1] = any_size(graph, largest);
    for (int i = 0; i < rank; i++) stored[i] = i + 2 < rank && one_in(graph, 2) ? 1 : sizes[i];
    Value *other = tensor_expand(&graph->builder, any_tensor(graph, stored, rank, 2), sizes, rank);
    return on_left ? tensor_matmul(&graph->builder, other, x) : tensor_matmul(&graph->builder, x, other);
}

Value *random_winograd_conv(RandomGraph *graph) {
    static const int64_t shortest[] = {0, 250, 13, 6};
    int axes = one_in(graph, 2) ? 2 : (int)between(graph, 1, 3);
    int64_t sizes[MAX_RANK] = {1 + one_in(graph, 4), 8 * between(graph, 4, 6) + one_in(graph, 4)};
    int64_t window[MAX_RANK] = {8 * between(graph, 4, 6) + one_in(graph, 4), sizes[1]};
    Sliding sliding = {.strides = {1, 1, 1}, .dilations = {1, 1, 1}};
    for (int axis = 0; axis < axes; axis++) {
        sizes[axis + 2] = shortest[axes] + between(graph, 0, 5);
        window[axis + 2] = axes == 1 ? between(graph, 3, 7) : one_in(graph, 2) ? 3 : between(graph, 1, 7 - axes);
        sliding.low[axis] = between(graph, 0, 2);
        sliding.high[axis] = between(graph, 0, 2);
    }
    if (axes > 1 && one_in(graph, 3)) sizes[2] *= 5; // enough for several bands
    Value *x = any_tensor(graph, sizes, axes + 2, 20);
    return add_epilogue(graph, tensor_conv(&graph->builder, x, random_weights(graph, window, axes + 2), 1, &sliding));
}

Value *random_matmul(RandomGraph *graph) {
    int rank = one_in(graph, 3) ? (int)between(graph, 3, 4) : 2;
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < rank; i++) sizes[i] = any_size(graph, i + 2 < rank ? 3 : 70);
    return add_epilogue(graph, add_matmul(graph, any_tensor(graph, sizes, rank, 20), 110));
}

static Value *one_hot_rows(RandomGraph *graph, int64_t rows, int64_t count) {
    Builder *builder = &graph->builder;
    Value *x = random_parameter(graph, (int64_t[]){rows, 1}, 2);
    x = tensor_binary(builder, OP_MUL, x, number_like(graph, x, (double)count + 3));
    int32_t *numbers = NEW_ARRAY(module_of(graph)->arena, int32_t, (size_t)count);
    for (int32_t i = 0; i < count; i++) numbers[i] = i;
    if (one_in(graph, 4)) numbers[count - 1] = 0;
    Value *range = build_literal_copy(builder, type_tensor(module_of(graph), ELEMENT_I32, &count, 1), numbers);
    return tensor_convert(builder, tensor_binary(builder, OP_EQ, tensor_convert(builder, x, ELEMENT_I32), range),
                          ELEMENT_F32);
}

Value *random_narrow_product(RandomGraph *graph) {
    int64_t rows = any_size(graph, 30), depth = between(graph, 2, 90);
    Value *x;
    switch (between(graph, 0, 4)) {
    case 0: x = add_matmul(graph, one_hot_rows(graph, rows, depth), 20); break;
    case 1: x = add_matmul(graph, any_tensor(graph, (int64_t[]){2, rows, depth}, 3, 20), 3); break;
    default: {
        int64_t sizes[] = {1 + one_in(graph, 4), any_size(graph, 35), between(graph, 3, 12), between(graph, 20, 70)};
        x = any_tensor(graph, sizes, 4, 20);
        x = add_conv(graph, x, 1, one_in(graph, 2) ? 1 : between(graph, 2, 4));
    }
    }
    return add_epilogue(graph, x);
}

static Value *rows_of(RandomGraph *graph, Value *x, int64_t start, int64_t end) {
    return tensor_slice(&graph->builder, x, (int64_t[]){0, start}, (int64_t[]){1, 1},
                        (int64_t[]){tensor_dimension(x, 0), end - start});
}

Value *random_cache(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    int64_t outer = between(graph, 1, 3), rows = between(graph, 3, 8), width = between(graph, 1, 9);
    int64_t total = rows * width, unit = one_in(graph, 4) ? 1 : width;
    Value *x = any_tensor(graph, (int64_t[]){outer, total}, 2, 20);
    for (int64_t i = between(graph, 1, 4); i--;) {
        int64_t start = between(graph, 0, total / unit - 1) * unit;
        int64_t end = between(graph, start / unit + 1, total / unit) * unit;
        Value *parts[3];
        parts[0] = rows_of(graph, x, 0, start);
        parts[1] = tensor_unary(builder, OP_NEG, rows_of(graph, x, total - (end - start), total));
        parts[2] = rows_of(graph, x, end, total);
        x = tensor_concat(builder, parts, 3, 1);
    }
    int64_t first = between(graph, 0, rows - 1), count = between(graph, 1, rows - first);
    x = tensor_reshape(builder, x, (int64_t[]){outer, rows, width}, 3);
    return tensor_slice(builder, x, (int64_t[]){0, first, width - 1}, (int64_t[]){1, 1, -1},
                        (int64_t[]){outer, count, width});
}

Value *random_attention(RandomGraph *graph) {
    Builder *builder = &graph->builder;
    int64_t heads = between(graph, 1, 3), rows = between(graph, 48, 72), keys = between(graph, 180, 200) / heads;
    int64_t depth = between(graph, 1, 5);
    Value *queries = any_tensor(graph, (int64_t[]){heads, rows, depth}, 3, 20);
    Value *x = tensor_matmul(builder, queries, any_tensor(graph, (int64_t[]){heads, depth, keys}, 3, 20));
    if (one_in(graph, 2)) x = tensor_binary(builder, OP_ADD, x, any_tensor(graph, &keys, 1, 2));
    if (one_in(graph, 3)) x = add_elementwise(graph, x);
    for (int i = 0; i < 2; i++) {
        Value *row = tensor_reduce(builder, i ? OP_ADD : OP_MAX, x, (int64_t[]){2}, 1);
        x = tensor_binary(builder, i ? OP_DIV : OP_SUB, x,
                          tensor_reshape(builder, row, (int64_t[]){heads, rows, 1}, 3));
        if (!i) x = tensor_unary(builder, OP_EXP, x);
    }
    if (one_in(graph, 8)) ARRAY_PUSH(module_of(graph)->arena, &graph->results, x);
    return tensor_matmul(builder, x, any_tensor(graph, (int64_t[]){heads, keys, depth + 1}, 3, 20));
}

static Value *add_reshape(RandomGraph *graph, Value *x) {
    int64_t sizes[MAX_RANK], remaining = x->type->element_count;
    int rank = (int)between(graph, 1, 4);
    for (int i = 0; i < rank; i++) {
        sizes[i] = i + 1 == rank                            ? remaining
                   : i < tensor_rank(x) && one_in(graph, 2) ? tensor_dimension(x, i)
                                                            : between(graph, 1, 12);
        while (remaining % sizes[i]) sizes[i]--;
        remaining /= sizes[i];
    }
    return tensor_reshape(&graph->builder, x, sizes, rank);
}

static Value *add_slice(RandomGraph *graph, Value *x) {
    int64_t starts[MAX_RANK], steps[MAX_RANK], sizes[MAX_RANK];
    for (int i = 0; i < tensor_rank(x); i++) {
        int64_t size = tensor_dimension(x, i), step = 1 + one_in(graph, 4), skipped = between(graph, 0, size / 3);
        bool backward = one_in(graph, 5);
        starts[i] = backward ? size - 1 - skipped : skipped;
        steps[i] = backward ? -step : step;
        sizes[i] = divide_up(size - skipped, step);
    }
    return tensor_slice(&graph->builder, x, starts, steps, sizes);
}

static Value *add_pad(RandomGraph *graph, Value *x) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    low[any_axis(graph, x)] = 1;
    high[any_axis(graph, x)] = 2;
    Value *fill = one_in(graph, 3)
                      ? any_tensor(graph, low, 0, 2)
                      : build_float(&graph->builder, type_tensor(module_of(graph), ELEMENT_F32, NULL, 0), 0);
    return tensor_pad(&graph->builder, x, fill, low, high);
}

// Either keeps the reduction, or combines it with its own operand, as softmax does.
static Value *add_reduction(RandomGraph *graph, Value *x) {
    Builder *builder = &graph->builder;
    int64_t axes[MAX_RANK], sizes[MAX_RANK];
    int count = 0, certain = any_axis(graph, x);
    for (int i = 0; i < tensor_rank(x); i++) {
        bool reduced = i == certain || one_in(graph, 4);
        if (reduced) axes[count++] = i;
        sizes[i] = reduced ? 1 : tensor_dimension(x, i);
    }
    for (;;) {
        Value *result = tensor_reduce(builder, one_in(graph, 3) ? OP_MAX : OP_ADD, x, axes, count);
        result = add_epilogue(graph, tensor_reshape(builder, result, sizes, tensor_rank(x)));
        if (one_in(graph, 3)) return result;
        x = add_epilogue(graph, tensor_binary(builder, OP_SUB, x, tensor_unary(builder, OP_TANH, result)));
        if (one_in(graph, 2)) return x;
    }
}

// From `1 - limit` to `limit - 1`.
static Value *as_integers(RandomGraph *graph, Value *x, int64_t limit) {
    x = tensor_binary(&graph->builder, OP_MUL, x, number_like(graph, x, (double)limit - 0.5));
    return tensor_convert(&graph->builder, x, one_in(graph, 2) ? ELEMENT_I32 : ELEMENT_I64);
}

static Value *add_gather(RandomGraph *graph, Value *x) {
    int axis = any_axis(graph, x), rank = (int)between(graph, 1, tensor_rank(x) < 4 ? 2 : 1);
    int64_t sizes[] = {between(graph, 1, 11), 2};
    Value *indices = as_integers(graph, any_tensor(graph, sizes, rank, 2), tensor_dimension(x, axis));
    return tensor_gather(&graph->builder, x, indices, axis);
}

// Of `element`, and small enough for any.
static Value *as_element(RandomGraph *graph, Value *x, Element element) {
    return tensor_convert(&graph->builder, element_is_float(element) ? x : as_integers(graph, x, 9), element);
}

Value *random_indexing(RandomGraph *graph) {
    static const Opcode combines[] = {OP_ADD, OP_MUL, OP_MIN, OP_MAX};
    static const Element elements[] = {ELEMENT_F32, ELEMENT_F32, ELEMENT_F64, ELEMENT_F16,
                                       ELEMENT_I64, ELEMENT_U32, ELEMENT_I8};
    Builder *builder = &graph->builder;
    int rank = (int)between(graph, 1, 3);
    int64_t sizes[MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) sizes[i] = any_size(graph, 60 / rank);
    Value *x = any_tensor(graph, sizes, rank, 5);
    Opcode combine = combines[between(graph, 0, COUNT_OF(combines) - 1)];
    Element element = elements[between(graph, 0, COUNT_OF(elements) - 1)];
    if (one_in(graph, 3)) {
        Value *keys = as_integers(graph, x, one_in(graph, 2) ? 3 : 1000);
        x = tensor_sort(builder, keys, between(graph, 1, sizes[rank - 1]));
    } else if (one_in(graph, 2)) {
        x = as_element(graph, x, element);
        x = tensor_scan(builder, combine, x, any_axis(graph, x));
    } else {
        x = as_element(graph, x, element);
        sizes[0] = any_size(graph, 20);
        Value *indices = as_integers(graph, any_tensor(graph, sizes, 1, 3), tensor_dimension(x, 0));
        Value *updates = as_element(graph, any_tensor(graph, sizes, rank, 4), element);
        x = tensor_scatter(builder, one_in(graph, 3) ? OP_COPY : combine, x, indices, updates);
    }
    return tensor_convert(builder, x, ELEMENT_F32);
}

// An earlier value with the shape of `x`, or `x` itself.
static Value *twin_of(const Values *earlier, Value *x) {
    for (size_t i = 0; i < earlier->count; i++)
        if (earlier->items[i]->type == x->type) return earlier->items[i];
    return x;
}

static Value *add_any(RandomGraph *graph, const Values *earlier, Value *x) {
    Builder *builder = &graph->builder;
    int64_t permutation[MAX_RANK];
    switch (x->type->element_count > 3000 ? 0 : between(graph, 0, 14)) {
    case 0: return add_slice(graph, x);
    case 1:
    case 2: return add_reshape(graph, x);
    case 3:
    case 4: shuffle_axes(graph, permutation, tensor_rank(x)); return tensor_transpose(builder, x, permutation);
    case 5: return add_pad(graph, x);
    case 6: return tensor_concat(builder, (Value *[]){twin_of(earlier, x), x}, 2, any_axis(graph, x));
    case 7:
    case 8: return add_reduction(graph, x);
    case 9: return add_gather(graph, x);
    case 10: return tensor_rank(x) < 2 ? x : add_matmul(graph, x, 20);
    case 11:
        return tensor_rank(x) < 3 ? x
               : one_in(graph, 3) ? add_window(graph, x)
                                  : add_conv(graph, x, 1, any_size(graph, 12));
    case 12: return tensor_binary(builder, OP_ADD, twin_of(earlier, x), x);
    default: return add_elementwise(graph, x);
    }
}

Value *random_mixture(RandomGraph *graph) {
    int rank = (int)between(graph, 1, 4);
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < rank; i++) sizes[i] = any_size(graph, 80 / rank / rank + 8);
    Value *x = random_parameter(graph, sizes, rank);
    Values earlier = {0};
    for (int64_t count = between(graph, 2, 10); count--;) {
        ARRAY_PUSH(module_of(graph)->arena, &earlier, x);
        if (one_in(graph, 6)) ARRAY_PUSH(module_of(graph)->arena, &graph->results, x);
        x = add_any(graph, &earlier, x);
    }
    return x;
}

// ---- Narrow numbers

static Value *to_bytes(RandomGraph *graph, Value *x, Element element) {
    return tensor_convert(&graph->builder, tensor_binary(&graph->builder, OP_MUL, x, number_like(graph, x, 260)),
                          element);
}

// Its scale and zero point are single numbers, or vary along one axis.
static Value *any_dequantized(RandomGraph *graph, Value *x) {
    Element element = one_in(graph, 2) ? ELEMENT_I8 : ELEMENT_U8;
    int64_t sizes[MAX_RANK];
    int axis = one_in(graph, 2) ? any_axis(graph, x) : -1, rank = tensor_rank(x);
    for (int i = 0; i < rank; i++) sizes[i] = i == axis ? tensor_dimension(x, i) : 1;
    Value *scale = any_tensor(graph, sizes, rank, 2);
    scale = tensor_binary(&graph->builder, OP_MUL, scale, number_like(graph, scale, 0.01));
    Value *zero = one_in(graph, 3) ? NULL : to_bytes(graph, any_tensor(graph, sizes, rank, 2), element);
    // Half the weights have seven bits, as quantizers make them for processors whose products of bytes saturate.
    if (x->known && one_in(graph, 2)) x = tensor_binary(&graph->builder, OP_MUL, x, number_like(graph, x, 0.249));
    return lower_dequantize(&graph->builder, to_bytes(graph, x, element), scale, zero);
}

Value *random_quantized_product(RandomGraph *graph) {
    Value *product = (one_in(graph, 2) ? random_conv : random_matmul)(graph);
    Builder end = graph->builder;
    EACH_VALUE (value, end.block) {
        if (!value_is(value, OP_CONV) && !value_is(value, OP_MATMUL)) continue;
        graph->builder = builder_before(value);
        for (size_t i = one_in(graph, 4); i < 2; i++)
            use_set(&value->operands[i], any_dequantized(graph, operand(value, i)));
    }
    graph->builder = end;
    EACH_VALUE (value, end.block) value_update_known(value);
    return product;
}

Value *random_narrow_chain(RandomGraph *graph) {
    static const Element elements[] = {ELEMENT_I8,  ELEMENT_U8,   ELEMENT_I16, ELEMENT_U16,
                                       ELEMENT_I32, ELEMENT_BOOL, ELEMENT_F16, ELEMENT_BF16};
    static const Opcode codes[] = {OP_ADD, OP_SUB, OP_MAX, OP_MIN, OP_MUL, OP_DIV, OP_XOR, OP_SHR, OP_SHL, OP_REM};
    Builder *builder = &graph->builder;
    int64_t sizes[] = {any_size(graph, 9), any_size(graph, 40)};
    Value *x = to_bytes(graph, random_parameter(graph, sizes, 2), ELEMENT_I16);
    for (int64_t count = between(graph, 1, 5); count--;) {
        Element element = elements[between(graph, 0, COUNT_OF(elements) - 1)];
        x = tensor_convert(builder, x, element);
        if (element != ELEMENT_BOOL) {
            Opcode code = codes[between(graph, 0, element_is_float(element) ? 3 : COUNT_OF(codes) - 1)];
            x = tensor_binary(builder, code, x,
                              to_bytes(graph, partner_of(graph, tensor_convert(builder, x, ELEMENT_F32)), element));
        }
        // So that no f16 overflows.
        if (element_bits(element) > 8)
            x = tensor_binary(builder, OP_MAX, tensor_binary(builder, OP_MIN, x, number_like(graph, x, 3e4)),
                              number_like(graph, x, -3e4));
        if (one_in(graph, 3)) x = one_in(graph, 2) ? add_reshape(graph, x) : add_gather(graph, x);
    }
    return tensor_convert(builder, x, ELEMENT_F32);
}

Function *make_graph(Module *module, GraphMaker *maker, uint64_t seed) {
    Function *function = module_add_function(module, "main", LINKAGE_EXPORTED);
    RandomGraph graph = {.builder = builder_at_end(function_entry(function)), .seed = seed << 24};
    Value *last = maker(&graph);
    ARRAY_PUSH(module->arena, &graph.results, last);
    for (size_t i = 0; i < graph.results.count; i++)
        function_add_result(function, arena_format(module->arena, "y%zu", i), graph.results.items[i]->type);
    build_return(&graph.builder, graph.results.items, graph.results.count);
    return function;
}
