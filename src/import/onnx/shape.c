// Constants, and the operators that read or change a shape.
#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/onnx/operators.h"
#include "import/wording.h"

static void check_rank(const Node *node, size_t rank) {
    if (rank > MAX_RANK) session_fail(node->session, "its result has %zu axes, and the limit is %d", rank, MAX_RANK);
}

static Shape shape_input(const Node *node, size_t index) {
    List sizes = node_required_integers(node, "shape", index);
    check_rank(node, sizes.count);
    Shape shape = {0};
    for (size_t i = 0; i < sizes.count; i++) shape_append(&shape, sizes.items[i]);
    return shape;
}

Value *onnx_identity(const Node *node) {
    Item item = node_item(node, 0);
    if (!node_input_count(node)) return node_input(node, 0);
    node_set_items(node, &item, 1);
    return NULL;
}

Value *onnx_constant(const Node *node) {
    static const char *const names[] = {"value",     "sparse_value", "value_float",
                                        "value_int", "value_floats", "value_ints"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (node_has(node, names[i])) return node_tensor(node, names[i]);
    if (node_has(node, "value_string") || node_has(node, "value_strings"))
        session_fail(node->session, "it has the unsupported type string\nExport the model without strings.");
    session_fail(node->session, "it has no value");
}

Value *onnx_constant_of_shape(const Node *node) {
    Value *value = node_tensor(node, "value");
    value = value ? lower_reshape(node->builder, value, (Shape){0}) : lower_number(node->builder, ELEMENT_F32, 0);
    return lower_expand(node->builder, value, shape_input(node, 0));
}

static int64_t clamp_axis(int64_t axis, int rank) { return smaller(larger(axis < 0 ? axis + rank : axis, 0), rank); }

Value *onnx_shape(const Node *node) {
    Shape shape = shape_of(node_input(node, 0)->type);
    int64_t start = clamp_axis(node_integer(node, "start", 0), shape.rank);
    int64_t end = clamp_axis(node_integer(node, "end", shape.rank), shape.rank);
    return lower_literal(node->builder, ELEMENT_I64, (Shape){1, {larger(end - start, 0)}}, shape.sizes + start);
}

Value *onnx_size(const Node *node) {
    return lower_literal(node->builder, ELEMENT_I64, (Shape){0}, &node_input(node, 0)->type->element_count);
}

Value *onnx_reshape(const Node *node) {
    Value *x = node_input(node, 0);
    const Shape given = shape_input(node, 1);
    bool zero_copies = !node_integer(node, "allowzero", 0), fits = true;
    Shape shape = given;
    int64_t *inferred = NULL, product = 1, count = x->type->element_count;
    for (int axis = 0; fits && axis < shape.rank; axis++) {
        int64_t *size = &shape.sizes[axis];
        if (!*size && zero_copies) *size = axis < tensor_rank(x) ? tensor_dimension(x, axis) : INT64_MIN;
        if (*size == -1 && !inferred)
            inferred = size;
        else
            fits = *size >= 0 && !__builtin_mul_overflow(product, *size, &product);
    }
    if (!fits || (inferred ? !product || count % product : product != count))
        session_fail(node->session, "cannot reshape %s to %s", lower_type_text(x),
                     integers_text(node->session, given.sizes, (size_t)given.rank));
    if (inferred) *inferred = count / product;
    return lower_reshape(node->builder, x, shape);
}

Value *onnx_flatten(const Node *node) {
    Value *x = node_input(node, 0);
    int64_t axis = node_integer(node, "axis", 1);
    int rank = tensor_rank(x);
    return lower_to_matrix(node->builder, x, axis == rank ? rank : checked_axis(node->session, axis, rank));
}

Value *onnx_squeeze(const Node *node) {
    Value *x = node_input(node, 0);
    Shape shape = lower_squeezed_shape(node->session, x, tensor_rank(x), node_integers(node, "axes", 1));
    return lower_reshape(node->builder, x, shape);
}

Value *onnx_unsqueeze(const Node *node) {
    Value *x = node_input(node, 0);
    List list = node_required_integers(node, "axes", 1);
    check_rank(node, (size_t)tensor_rank(x) + list.count);
    Shape shape = {.rank = tensor_rank(x) + (int)list.count};
    Axes axes = checked_axes(node->session, list, shape.rank);
    for (int axis = 0, next = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = axes.has[axis] ? 1 : tensor_dimension(x, next++);
    return lower_reshape(node->builder, x, shape);
}

Value *onnx_expand(const Node *node) {
    Value *x = node_input(node, 0);
    return lower_expand(node->builder, x, shape_broadcast(shape_of(x->type), shape_input(node, 1)));
}

Value *onnx_transpose(const Node *node) {
    Value *x = node_input(node, 0);
    int rank = tensor_rank(x);
    Axes axes = checked_axes(node->session, node_integers(node, "perm", NO_INPUT), rank);
    if (axes.count) node_expect_count(node, "perm", (size_t)axes.count, (size_t)rank);
    int64_t permutation[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) permutation[axis] = axes.count ? axes.items[axis] : rank - 1 - axis;
    return tensor_transpose(node->builder, x, permutation);
}
