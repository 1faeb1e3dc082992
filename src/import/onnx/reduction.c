// Reductions, and the normalizations that are made of them.
#include "import/lower/math.h"
#include "import/onnx/operators.h"

static Axes reduced_axes(const Node *node, const Value *x) {
    List list = node_integers(node, "axes", 1);
    if (!list.count && node_integer(node, "noop_with_empty_axes", 0)) return (Axes){0};
    return checked_axes_or_all(node->session, list, tensor_rank(x));
}

static Value *drop_unless_kept(const Node *node, Value *y, const bool *reduced) {
    if (node_integer(node, "keepdims", 1)) return y;
    Shape shape = {0};
    for (int axis = 0; axis < tensor_rank(y); axis++)
        if (!reduced[axis]) shape_append(&shape, tensor_dimension(y, axis));
    return lower_reshape(node->builder, y, shape);
}

Value *onnx_reduce(const Node *node) {
    Value *x = node_input(node, 0);
    Axes axes = reduced_axes(node, x);
    return lower_reduce(node->builder, (Reduction)node->parameter, x, axes.has, node_integer(node, "keepdims", 1));
}

Value *onnx_norm(const Node *node) {
    Value *x = node_input(node, 0);
    Axes axes = reduced_axes(node, x);
    return drop_unless_kept(node, lower_norm(node->builder, (Norm)node->parameter, x, axes.has), axes.has);
}

Value *onnx_extreme_index(const Node *node) {
    Value *x = node_input(node, 0);
    int axis = checked_axis(node->session, node_integer(node, "axis", 0), tensor_rank(x));
    if (!tensor_dimension(x, axis)) session_fail(node->session, "axis %d of %s is empty", axis, lower_type_text(x));
    bool reduced[MAX_RANK] = {0}, last = node_integer(node, "select_last_index", 0);
    reduced[axis] = true;
    Value *index = lower_extreme_index(node->builder, (Reduction)node->parameter, x, axis, last);
    return drop_unless_kept(node, tensor_convert(node->builder, index, ELEMENT_I64), reduced);
}

Value *onnx_global_pool(const Node *node) {
    return lower_global_pool(node->builder, (Reduction)node->parameter, node_input_of_rank(node, 0, 2));
}

// The input of Softmax and its kin. Before opset 13, all axes from `axis` on count as one.
static Value *rows_of(const Node *node, int *axis) {
    Value *x = node_input(node, 0);
    *axis = checked_axis(node->session, node_integer(node, "axis", node->opset < 13 ? 1 : -1), tensor_rank(x));
    if (node->opset >= 13 || *axis == tensor_rank(x) - 1) return x;
    x = lower_to_matrix(node->builder, x, *axis);
    *axis = 1;
    return x;
}

Value *onnx_softmax(const Node *node) {
    int axis;
    Value *rows = rows_of(node, &axis);
    Value *y = lower_softmax(node->builder, rows, axis, node->parameter);
    return lower_reshape(node->builder, y, shape_of(node_input(node, 0)->type));
}

Value *onnx_hardmax(const Node *node) {
    int axis;
    Value *rows = rows_of(node, &axis);
    Value *y = tensor_convert(node->builder, lower_is_first_maximum(node->builder, rows, axis), rows->type->element);
    return lower_reshape(node->builder, y, shape_of(node_input(node, 0)->type));
}

static Value *running_average(const Node *node, Value *before, Value *current) {
    double momentum = node_float(node, "momentum", 0.9);
    Value *kept = lower_scale(node->builder, before, momentum);
    return tensor_binary(node->builder, OP_ADD, kept, lower_scale(node->builder, current, 1 - momentum));
}

// Sets an output that is one of the statistics, in the type and shape that they came in.
static void set_statistic(const Node *node, size_t index, Value *statistic) {
    const Value *like = node_input(node, 3);
    statistic = tensor_convert(node->builder, statistic, like->type->element);
    node_set_output(node, index, lower_reshape(node->builder, statistic, shape_of(like->type)));
}

Value *onnx_batch_normalization(const Node *node) {
    Builder *builder = node->builder;
    Value *given = node_input_of_rank(node, 0, 1);
    Value *x = tensor_convert(builder, given, lower_working_element(given->type->element));
    // With `spatial` off, each element of a sample has statistics of its own. A vector is a batch of one channel.
    if (tensor_rank(x) == 1 || !node_integer(node, "spatial", 1)) x = lower_to_matrix(builder, x, 1);

    Value *vectors[4];
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        Value *vector = node_input(node, i + 1);
        Shape shape = {1, {tensor_dimension(x, 1)}};
        if (vector->type->element_count != shape.sizes[0])
            session_fail(node->session, "input %zu is %s, which does not fit the channels of %s", i + 1,
                         lower_type_text(vector), lower_type_text(given));
        vectors[i] = tensor_convert(builder, lower_reshape(builder, vector, shape), x->type->element);
    }
    Moments moments = {vectors[2], vectors[3]};
    if (node->opset >= 14 ? node_integer(node, "training_mode", 0) != 0 : node_has_output(node, 1)) {
        moments = lower_moments(builder, x, 1);
        set_statistic(node, 1, running_average(node, vectors[2], moments.mean));
        set_statistic(node, 2, running_average(node, vectors[3], moments.variance));
        set_statistic(node, 3, moments.mean);
        set_statistic(node, 4, moments.variance);
    }
    Value *y =
        lower_batch_normalization(builder, x, 1, moments, vectors[0], vectors[1], node_float(node, "epsilon", 1e-5));
    return tensor_convert(builder, lower_reshape(builder, y, shape_of(given->type)), given->type->element);
}
