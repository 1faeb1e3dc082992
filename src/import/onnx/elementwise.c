// Arithmetic, comparisons, logic, activations and casts.
#include "import/lower/math.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"

Value *onnx_unary(const Node *node) {
    return tensor_unary(node->builder, (Opcode)node->parameter, node_input(node, 0));
}

static Value *fold_inputs(const Node *node, Opcode code) {
    Value *result = node_input(node, 0);
    for (size_t i = 1; i < node_input_count(node); i++)
        result = tensor_binary(node->builder, code, result, node_input(node, i));
    return result;
}

Value *onnx_binary(const Node *node) {
    Value *x = node_input(node, 0);
    return tensor_binary(node->builder, (Opcode)node->parameter, x, node_input(node, 1));
}

Value *onnx_swapped(const Node *node) {
    Value *x = node_input(node, 0);
    return tensor_binary(node->builder, (Opcode)node->parameter, node_input(node, 1), x);
}

Value *onnx_fold(const Node *node) { return fold_inputs(node, (Opcode)node->parameter); }

Value *onnx_mean(const Node *node) {
    return lower_with_number(node->builder, OP_DIV, fold_inputs(node, OP_ADD), (double)node_input_count(node));
}

Value *onnx_reciprocal(const Node *node) { return lower_number_with(node->builder, OP_DIV, 1, node_input(node, 0)); }

Value *onnx_is_nan(const Node *node) {
    Value *x = node_input(node, 0);
    return tensor_binary(node->builder, OP_NE, x, x);
}

Value *onnx_where(const Node *node) {
    Value *condition = node_input(node, 0), *x = node_input(node, 1);
    return lower_select(node->builder, condition, x, node_input(node, 2));
}

Value *onnx_relu(const Node *node) { return lower_with_number(node->builder, OP_MAX, node_input(node, 0), 0); }

Value *onnx_leaky_relu(const Node *node) {
    Value *x = node_input(node, 0);
    return lower_scale_negatives(node->builder, x,
                                 build_float(node->builder, x->type, node_float(node, "alpha", 0.01)));
}

Value *onnx_prelu(const Node *node) {
    Value *x = node_input(node, 0);
    return lower_scale_negatives(node->builder, x, node_input(node, 1));
}

// Null if there is none.
static Value *clip_bound(const Node *node, const char *name, size_t index) {
    if (!node_has(node, name)) return node_optional_scalar(node, index);
    return lower_number(node->builder, node_input(node, 0)->type->element, node_float(node, name, 0));
}

static bool is_number(const Value *x, double number) {
    Scalar own;
    return x && tensor_is_uniform(x, &own) && scalar_to_double(own) == number;
}

// A clip passes the gradient at its bounds, but one that stands for a ReLU6 does not.
Value *onnx_clip(const Node *node) {
    Value *x = node_input(node, 0), *least = clip_bound(node, "min", 1), *most = clip_bound(node, "max", 2);
    Value *(*apply)(Builder *, Opcode, Value *, Value *) =
        is_number(least, 0) && is_number(most, 6) ? tensor_binary : lower_bound;
    if (least) x = apply(node->builder, OP_MAX, x, least);
    return most ? apply(node->builder, OP_MIN, x, most) : x;
}

Value *onnx_hard_sigmoid(const Node *node) {
    double alpha = node_float(node, "alpha", 0.2), beta = node_float(node, "beta", 0.5);
    return lower_hard_sigmoid(node->builder, node_input(node, 0), alpha, beta);
}

Value *onnx_hard_swish(const Node *node) { return lower_hard_swish(node->builder, node_input(node, 0)); }

// `saturate` and `round_mode` bear only on floats of 8 bits and fewer.
Value *onnx_cast(const Node *node) {
    int64_t type = node_required_integer(node, "to");
    Element element;
    if (!onnx_type_element(type, &element))
        session_fail(node->session, "it casts to the unsupported type %s\nExport the model with another type.",
                     onnx_type_name(type));
    return tensor_convert(node->builder, node_input(node, 0), element);
}

Value *onnx_cast_like(const Node *node) {
    Value *x = node_input(node, 0), *like = node_input(node, 1);
    if (onnx_bits_of(like) != element_bits(like->type->element))
        session_fail(node->session, "it casts to an unsupported type of %d bits\nExport the model with another type.",
                     onnx_bits_of(like));
    return tensor_convert(node->builder, x, like->type->element);
}
