// Normalizations by the statistics of the input itself.
#include "import/lower/math.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"

#include <inttypes.h>

static Element stash_element(const Node *node) {
    int64_t type = node_integer(node, "stash_type", 1);
    Element element;
    if (!onnx_type_element(type, &element) || !element_is_float(element))
        session_fail(node->session, "'stash_type' cannot be %s", onnx_type_name(type));
    return element;
}

// Over the axes from `first` on, with no fewer digits than either `x` or `stash_type` has.
static Standardized standardize(const Node *node, Value *x, int first, bool centred) {
    bool reduced[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) reduced[axis] = axis >= first;
    if (stash_element(node) == ELEMENT_F64) x = tensor_convert(node->builder, x, ELEMENT_F64);
    x = lower_widen(node->builder, x);
    return lower_standardize(node->builder, x, reduced, centred, node_float(node, "epsilon", 1e-5));
}

static Value *adjust(Builder *builder, Opcode code, Value *y, Value *amounts) {
    amounts = tensor_convert(builder, amounts, y->type->element);
    return tensor_binary(builder, code, y, lower_expand(builder, amounts, shape_of(y->type)));
}

Value *onnx_layer_normalization(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0), *scale = node_input(node, 1), *shift = node_optional_input(node, 2);
    bool centred = node->parameter;
    Standardized standard =
        standardize(node, x, checked_axis(node->session, node_integer(node, "axis", -1), tensor_rank(x)), centred);
    if (centred) {
        node_set_output(node, 1, tensor_convert(builder, standard.mean, stash_element(node)));
        node_set_output(node, 2, tensor_convert(builder, standard.inverse_deviation, stash_element(node)));
    }
    Value *y = adjust(builder, OP_MUL, standard.value, scale);
    if (shift) y = adjust(builder, OP_ADD, y, shift);
    return tensor_convert(builder, y, scale->type->element);
}

// Works on [batch, group, channel of the group, position]. A scale or shift has a number for each channel or group.
static Value *normalize_groups(const Node *node, Value *x, int64_t groups) {
    Builder *builder = node->builder;
    int64_t channels = tensor_dimension(x, 1);
    if (!x->type->element_count) return x;
    if (groups <= 0 || channels % groups)
        session_fail(node->session, "the channels of %s do not make %" PRId64 " groups", lower_type_text(x), groups);
    int64_t batch = tensor_dimension(x, 0);
    Shape grouped = {4, {batch, groups, channels / groups, x->type->element_count / batch / channels}};
    Value *y = standardize(node, lower_reshape(builder, x, grouped), 2, true).value;
    for (size_t i = 1; i <= 2; i++) {
        Value *amounts = node_input(node, i);
        int64_t count = amounts->type->element_count;
        if (count != channels && (count != groups || node->opset >= 21))
            session_fail(node->session, "input %zu is %s, which does not fit the channels of %s", i,
                         lower_type_text(amounts), lower_type_text(x));
        amounts = lower_reshape(builder, amounts, (Shape){3, {groups, count / groups, 1}});
        y = adjust(builder, i == 1 ? OP_MUL : OP_ADD, y, amounts);
    }
    return lower_reshape(builder, tensor_convert(builder, y, x->type->element), shape_of(x->type));
}

Value *onnx_group_normalization(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2);
    return normalize_groups(node, x, node_required_integer(node, "num_groups"));
}

Value *onnx_instance_normalization(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2);
    return normalize_groups(node, x, tensor_dimension(x, 1));
}

// Where the norm is zero, so is the result.
Value *onnx_lp_normalization(const Node *node) {
    Builder *builder = node->builder;
    Value *given = node_input(node, 0), *x = lower_widen(builder, given);
    int64_t order = node_integer(node, "p", 2);
    if (order != 1 && order != 2) session_fail(node->session, "'p' is %" PRId64 ", and must be 1 or 2", order);
    bool reduced[MAX_RANK] = {0};
    reduced[checked_axis(node->session, node_integer(node, "axis", -1), tensor_rank(x))] = true;
    Value *norm = lower_norm(builder, order == 1 ? NORM_L1 : NORM_L2, x, reduced);
    Value *zero = lower_with_number(builder, OP_EQ, norm, 0);
    norm = lower_select(builder, zero, build_float(builder, norm->type, LOWER_INFINITY), norm);
    return tensor_convert(builder, tensor_binary(builder, OP_DIV, x, norm), given->type->element);
}

Value *onnx_mean_variance_normalization(const Node *node) {
    Builder *builder = node->builder;
    Value *given = node_input(node, 0), *x = lower_widen(builder, given);
    static const int64_t all_but_channels[] = {0, 2, 3};
    List list = node_has(node, "axes") ? node_integers(node, "axes", NO_INPUT) : (List){3, all_but_channels};
    Axes axes = checked_axes_or_all(node->session, list, tensor_rank(x));
    x = tensor_binary(builder, OP_SUB, x, lower_reduce(builder, REDUCE_MEAN, x, axes.has, true));
    Value *variance = lower_reduce(builder, REDUCE_MEAN, lower_square(builder, x), axes.has, true);
    Value *deviation =
        lower_with_number(builder, OP_ADD, lower_flat_at_zero(builder, tensor_unary(builder, OP_SQRT, variance)), 1e-9);
    return tensor_convert(builder, tensor_binary(builder, OP_DIV, x, deviation), given->type->element);
}

Value *onnx_lrn(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2);
    int64_t size = node_required_integer(node, "size");
    if (size <= 0 || size > INT32_MAX) session_fail(node->session, "'size' cannot be %" PRId64, size);
    double alpha = node_float(node, "alpha", 1e-4) / (double)size, bias = node_float(node, "bias", 1);
    return lower_local_response(node->builder, x, size, bias, alpha, node_float(node, "beta", 0.75));
}
