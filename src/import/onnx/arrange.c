// The operators that count, repeat, mask and rearrange elements by their positions alone.
#include "import/lower/arrange.h"
#include "base/integer.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "ir/scalar.h"

#include <inttypes.h>

static int64_t range_length(const Node *node, Element element) {
    if (node_known_float(node, "delta", 2) == 0) session_fail(node->session, "'delta' is 0");
    if (element_is_float(element)) {
        double start = node_known_float(node, "start", 0), limit = node_known_float(node, "limit", 1);
        double distance = scalar_to_double(scalar_from_double(element, limit - start));
        Scalar steps = scalar_from_double(ELEMENT_F64, distance / node_known_float(node, "delta", 2));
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
    int64_t count = range_length(node, node_input(node, 0)->type->element);
    Value *start = lower_reshape(node->builder, node_input(node, 0), (Shape){0});
    return lower_range(node->builder, start, lower_reshape(node->builder, node_input(node, 2), (Shape){0}), count);
}

Value *onnx_tile(const Node *node) {
    Value *x = node_input(node, 0);
    List repeats = node_required_integers(node, "repeats", 1);
    node_expect_count(node, "repeats", repeats.count, (size_t)tensor_rank(x));
    return lower_tile(node->builder, x, repeats.items);
}

Value *onnx_cumulate(const Node *node) {
    Value *x = node_input(node, 0);
    int axis = checked_axis(node->session, node_known_integer(node, "axis", 1), tensor_rank(x));
    bool exclusive = node_integer(node, "exclusive", 0), reverse = node_integer(node, "reverse", 0);
    return lower_cumulate(node->builder, (Opcode)node->parameter, x, axis, exclusive, reverse);
}

// ---- Masks

Value *onnx_one_hot(const Node *node) {
    Builder *builder = node->builder;
    Value *indices = tensor_convert(builder, node_input(node, 0), ELEMENT_I64), *values = node_input(node, 2);
    int64_t depth = scalar_to_integer(scalar_from_double(ELEMENT_F64, node_known_float(node, "depth", 1)));
    if (depth < 0) session_fail(node->session, "'depth' is negative");
    node_expect_count(node, "values", (size_t)values->type->element_count, 2);
    int rank = tensor_rank(indices) + 1, along = checked_axis(node->session, node_integer(node, "axis", -1), rank);
    if (node->opset >= 11) {
        Value *from_end = lower_with_number(builder, OP_ADD, indices, (double)depth);
        indices = lower_select(builder, lower_with_number(builder, OP_LT, indices, 0), from_end, indices);
    }
    values = lower_reshape(builder, values, (Shape){1, {2}});
    Value *off = lower_slice_along(builder, values, 0, 0, 1, 1);
    return lower_one_hot(builder, indices, along, depth, lower_slice_along(builder, values, 0, 1, 1, 1), off);
}

Value *onnx_trilu(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2), *k = node_optional_scalar(node, 1);
    k = k ? tensor_convert(node->builder, k, ELEMENT_I64) : lower_number(node->builder, ELEMENT_I64, 0);
    return lower_keep_diagonals(node->builder, x, OP_LE, !node_integer(node, "upper", 1), k);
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
    Value *ones = lower_filled(builder, element, 1, shape_of(x->type));
    return lower_keep_diagonals(builder, ones, OP_EQ, false,
                                lower_number(builder, ELEMENT_I64, (double)node_integer(node, "k", 0)));
}

// ---- Images

static int64_t block_size(const Node *node, const Value *x) {
    int64_t size = node_required_integer(node, "blocksize");
    if (tensor_rank(x) != 4 || size < 1 || size > INT16_MAX)
        session_fail(node->session, "cannot rearrange %s in blocks of %" PRId64, lower_type_text(x), size);
    return size;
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
        return lower_rearrange(node->builder, x, (Shape){6, {sizes[0], channels, block, block, sizes[2], sizes[3]}},
                               (int64_t[]){0, 1, 4, 2, 5, 3}, result);
    return lower_rearrange(node->builder, x, (Shape){6, {sizes[0], block, block, channels, sizes[2], sizes[3]}},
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
