// The operators that count, repeat, mask and rearrange elements by their positions alone.
#include "base/integer.h"
#include "import/lower/index.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "ir/scalar.h"

#include <inttypes.h>

static double known_float(const Node *node, const char *name, size_t index) {
    Floats list = node_floats(node, name, index);
    node_expect_count(node, name, list.count, 1);
    return list.items[0];
}

static int64_t range_length(const Node *node, Element element) {
    if (known_float(node, "delta", 2) == 0) session_fail(node->session, "'delta' is 0");
    if (element_is_float(element)) {
        double start = known_float(node, "start", 0), limit = known_float(node, "limit", 1);
        double distance = scalar_to_double(scalar_from_double(element, limit - start));
        Scalar steps = scalar_from_double(ELEMENT_F64, distance / known_float(node, "delta", 2));
        return larger(scalar_to_integer(scalar_ceil(steps)), 0);
    }
    int64_t start = node_known_integer(node, "start", 0), limit = node_known_integer(node, "limit", 1);
    int64_t delta = node_known_integer(node, "delta", 2);
    if (delta > 0 ? limit <= start : limit >= start) return 0;
    uint64_t distance = (uint64_t)larger(start, limit) - (uint64_t)smaller(start, limit);
    uint64_t steps = (distance - 1) / (delta > 0 ? (uint64_t)delta : -(uint64_t)delta);
    return steps < INT64_MAX ? (int64_t)steps + 1 : INT64_MAX;
}

Value *onnx_range(const Node *node) {
    Builder *builder = node->builder;
    Element element = node_input(node, 0)->type->element;
    Value *steps = lower_count_along(builder, 0, (Shape){1, {range_length(node, element)}}, 1);
    Value *delta = lower_reshape(builder, node_input(node, 2), (Shape){0});
    steps = tensor_binary(builder, OP_MUL, tensor_convert(builder, steps, element), delta);
    return tensor_binary(builder, OP_ADD, steps, lower_reshape(builder, node_input(node, 0), (Shape){0}));
}

Value *onnx_tile(const Node *node) {
    Value *x = node_input(node, 0);
    List repeats = node_required_integers(node, "repeats", 1);
    Shape once = {0}, repeated = {0}, result = shape_of(x->type);
    node_expect_count(node, "repeats", repeats.count, (size_t)result.rank);
    for (int axis = 0; axis < result.rank; axis++) {
        int64_t size = result.sizes[axis], times = repeats.items[axis];
        if (times < 0 || __builtin_mul_overflow(size, times, &result.sizes[axis]))
            session_fail(node->session, "cannot repeat axis %d of %s %" PRId64 " times", axis, lower_type_text(x),
                         times);
        if (times != 1) {
            shape_append(&once, 1);
            shape_append(&repeated, times);
        }
        if (size != 1) {
            shape_append(&once, size);
            shape_append(&repeated, size);
        }
    }
    return lower_reshape(node->builder, lower_expand(node->builder, lower_reshape(node->builder, x, once), repeated),
                         result);
}

Value *onnx_cumulate(const Node *node) {
    Value *x = node_input(node, 0);
    int axis = checked_axis(node->session, node_known_integer(node, "axis", 1), tensor_rank(x));
    bool exclusive = node_integer(node, "exclusive", 0), reverse = node_integer(node, "reverse", 0);
    return lower_cumulate(node->builder, (Opcode)node->parameter, x, axis, exclusive, reverse);
}

// ---- Masks

// Compares positions, which must fit an i32, in the width of the elements that they select, so that vectors serve.
static Value *compare_positions(Builder *builder, Opcode code, Value *x, Value *y, Element selected) {
    Element element = element_bytes(selected) == 8 ? ELEMENT_I64 : ELEMENT_I32;
    x = tensor_convert(builder, x, element);
    return tensor_binary(builder, code, x, tensor_convert(builder, y, element));
}

static Value *clamped(Builder *builder, Value *x, int64_t least, int64_t most) {
    return lower_with_number(builder, OP_MIN, lower_with_number(builder, OP_MAX, x, (double)least), (double)most);
}

Value *onnx_one_hot(const Node *node) {
    Builder *builder = node->builder;
    Value *indices = tensor_convert(builder, node_input(node, 0), ELEMENT_I64), *values = node_input(node, 2);
    int64_t depth = scalar_to_integer(scalar_from_double(ELEMENT_F64, known_float(node, "depth", 1)));
    if (depth < 0) session_fail(node->session, "'depth' is negative");
    node_expect_count(node, "values", (size_t)values->type->element_count, 2);
    int rank = tensor_rank(indices) + 1, along = checked_axis(node->session, node_integer(node, "axis", -1), rank);
    Shape places = {0}, classes = {0};
    for (int axis = 0; axis < rank; axis++) {
        shape_append(&places, axis == along ? 1 : tensor_dimension(indices, axis - (axis > along)));
        shape_append(&classes, axis == along ? depth : 1);
    }
    if (node->opset >= 11) {
        Value *from_end = lower_with_number(builder, OP_ADD, indices, (double)depth);
        indices = lower_select(builder, lower_with_number(builder, OP_LT, indices, 0), from_end, indices);
    }
    indices = lower_reshape(builder, clamped(builder, indices, -1, depth), places);
    Value *hot = compare_positions(builder, OP_EQ, indices, lower_count_along(builder, along, classes, 1),
                                   values->type->element);
    values = lower_reshape(builder, values, (Shape){1, {2}});
    Value *off = lower_slice_along(builder, values, 0, 0, 1, 1);
    return lower_select(builder, hot, lower_slice_along(builder, values, 0, 1, 1, 1), off);
}

// Keeps `x` where `code(row + k, column)` holds of the last two axes, or `code(column, row + k)` if `swapped`.
static Value *keep_diagonals(Builder *builder, Value *x, Opcode code, bool swapped, Value *k) {
    if (!x->type->element_count) return x;
    int64_t height = tensor_dimension(x, tensor_rank(x) - 2), width = tensor_dimension(x, tensor_rank(x) - 1);
    Value *columns = lower_count_along(builder, 0, (Shape){1, {width}}, 1);
    Value *rows = lower_count_along(builder, 0, (Shape){2, {height, 1}}, 1);
    rows = tensor_binary(builder, OP_ADD, rows, clamped(builder, k, -height, width));
    Value *kept =
        compare_positions(builder, code, swapped ? columns : rows, swapped ? rows : columns, x->type->element);
    return lower_select(builder, kept, x, lower_number(builder, x->type->element, 0));
}

Value *onnx_trilu(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2), *k = node_optional_scalar(node, 1);
    k = k ? tensor_convert(node->builder, k, ELEMENT_I64) : lower_number(node->builder, ELEMENT_I64, 0);
    return keep_diagonals(node->builder, x, OP_LE, !node_integer(node, "upper", 1), k);
}

Value *onnx_eye_like(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    if (tensor_rank(x) != 2) session_fail(node->session, "%s is no matrix", lower_type_text(x));
    Element element = x->type->element;
    int64_t type = node_integer(node, "dtype", 0);
    if (type && !onnx_type_element(type, &element))
        session_fail(node->session, "it has the unsupported type %s\nExport the model with another type.",
                     onnx_type_name(type));
    Value *ones = lower_expand(builder, lower_number(builder, element, 1), shape_of(x->type));
    return keep_diagonals(builder, ones, OP_EQ, false,
                          lower_number(builder, ELEMENT_I64, (double)node_integer(node, "k", 0)));
}

// ---- Images

static int64_t block_size(const Node *node, const Value *x) {
    int64_t size = node_required_integer(node, "blocksize");
    if (tensor_rank(x) != 4 || size < 1 || size > INT16_MAX)
        session_fail(node->session, "cannot rearrange %s in blocks of %" PRId64, lower_type_text(x), size);
    return size;
}

static Value *rearrange(Builder *builder, Value *x, Shape split, const int64_t *permutation, Shape joined) {
    return lower_reshape(builder, tensor_transpose(builder, lower_reshape(builder, x, split), permutation), joined);
}

Value *onnx_depth_to_space(const Node *node) {
    static const char *const modes[] = {"DCR", "CRD", NULL};
    Value *x = node_input(node, 0);
    int64_t block = block_size(node, x);
    const int64_t *sizes = x->type->shape->items, channels = sizes[1] / (block * block);
    if (sizes[1] % (block * block))
        session_fail(node->session, "the channels of %s do not make whole blocks", lower_type_text(x));
    Shape result = {4, {sizes[0], channels, sizes[2] * block, sizes[3] * block}};
    if (node_choice(node, "mode", modes))
        return rearrange(node->builder, x, (Shape){6, {sizes[0], channels, block, block, sizes[2], sizes[3]}},
                         (int64_t[]){0, 1, 4, 2, 5, 3}, result);
    return rearrange(node->builder, x, (Shape){6, {sizes[0], block, block, channels, sizes[2], sizes[3]}},
                     (int64_t[]){0, 3, 4, 1, 5, 2}, result);
}

Value *onnx_space_to_depth(const Node *node) {
    Value *x = node_input(node, 0);
    int64_t block = block_size(node, x);
    const int64_t *sizes = x->type->shape->items, height = sizes[2] / block, width = sizes[3] / block;
    if (sizes[2] % block || sizes[3] % block)
        session_fail(node->session, "the pixels of %s do not make whole blocks", lower_type_text(x));
    // This comes first, since it refuses sizes whose product would overflow below.
    x = lower_reshape(node->builder, x, (Shape){6, {sizes[0], sizes[1], height, block, width, block}});
    x = tensor_transpose(node->builder, x, (int64_t[]){0, 3, 5, 1, 2, 4});
    return lower_reshape(node->builder, x, (Shape){4, {sizes[0], sizes[1] * block * block, height, width}});
}

Value *onnx_center_crop_pad(const Node *node) {
    Value *x = node_input(node, 0);
    List sizes = node_required_integers(node, "shape", 1);
    Axes axes = checked_axes_or_all(node->session, node_integers(node, "axes", NO_INPUT), tensor_rank(x));
    node_expect_count(node, "shape", sizes.count, (size_t)axes.count);
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        if (sizes.items[i] < 0) session_fail(node->session, "'shape' holds a negative size");
        int64_t growth = sizes.items[i] - tensor_dimension(x, axes.items[i]);
        low[axes.items[i]] = growth / 2;
        high[axes.items[i]] = growth - growth / 2;
    }
    return lower_pad(node->builder, x, PAD_CONSTANT, lower_number(node->builder, x->type->element, 0), low, high);
}
