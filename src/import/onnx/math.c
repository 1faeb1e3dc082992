// Mathematical functions, and the activations that are made of them.
#include "import/lower/math.h"

#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "ir/scalar.h"

Value *onnx_function(const Node *node) {
    return lower_function(node->builder, (MathFunction)node->parameter, node_input(node, 0));
}

Value *onnx_pow(const Node *node) {
    Value *x = node_input(node, 0);
    return lower_power(node->builder, x, node_input(node, 1));
}

Value *onnx_mod(const Node *node) {
    Value *x = node_input(node, 0), *y = node_input(node, 1);
    return lower_remainder(node->builder, x, y, !node_integer(node, "fmod", 0));
}

Value *onnx_sign(const Node *node) { return lower_sign(node->builder, node_input(node, 0)); }

Value *onnx_is_inf(const Node *node) {
    Builder *builder = node->builder;
    Value *x = lower_widen(builder, node_input(node, 0));
    bool positive = node_integer(node, "detect_positive", 1), negative = node_integer(node, "detect_negative", 1);
    if (!element_is_float(x->type->element) || !(positive || negative))
        return lower_filled(builder, ELEMENT_BOOL, 0, shape_of(x->type));
    if (negative) x = tensor_unary(builder, positive ? OP_ABS : OP_NEG, x);
    return lower_with_number(builder, OP_EQ, x, LOWER_INFINITY);
}

// A count of the width or more shifts everything out.
Value *onnx_bit_shift(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0), *count = node_input(node, 1);
    if (!node_has(node, "direction")) session_fail(node->session, "it lacks the attribute 'direction'");
    bool right = node_choice(node, "direction", (const char *const[]){"LEFT", "RIGHT", NULL});
    Value *shifted = tensor_binary(builder, right ? OP_SHR : OP_SHL, x, count);
    Value *within = lower_with_number(builder, OP_LT, count, element_bits(x->type->element));
    return lower_select(builder, within, shifted, build_float(builder, x->type, 0));
}

Value *onnx_bit_cast(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    int64_t type = node_required_integer(node, "to");
    Element element;
    if (!onnx_type_element(type, &element) || element_bytes(element) != element_bytes(x->type->element))
        session_fail(node->session, "it cannot read the bits of %s as %s", lower_type_text(x), onnx_type_name(type));
    if (element == ELEMENT_BOOL || x->type->element == ELEMENT_BOOL) return tensor_convert(builder, x, element);
    return lower_bitcast(builder, x, element);
}

// ---- Activations

static Value *like_input(const Node *node, Value *y) {
    return tensor_convert(node->builder, y, node_input(node, 0)->type->element);
}

Value *onnx_elu(const Node *node) {
    return lower_exponential_unit(node->builder, node_input(node, 0), node_float(node, "alpha", 1), 1, 1);
}

Value *onnx_celu(const Node *node) {
    double alpha = node_float(node, "alpha", 1);
    return lower_exponential_unit(node->builder, node_input(node, 0), alpha, alpha, 1);
}

Value *onnx_selu(const Node *node) {
    double alpha = node_float(node, "alpha", SELU_ALPHA), factor = node_float(node, "gamma", SELU_FACTOR);
    return lower_exponential_unit(node->builder, node_input(node, 0), alpha, 1, factor);
}

Value *onnx_gelu(const Node *node) {
    bool approximate = node_choice(node, "approximate", (const char *const[]){"none", "tanh", NULL});
    return lower_function(node->builder, approximate ? MATH_GELU_TANH : MATH_GELU, node_input(node, 0));
}

Value *onnx_swish(const Node *node) {
    Builder *builder = node->builder;
    Value *x = lower_widen(builder, node_input(node, 0));
    Value *gate = tensor_unary(builder, OP_SIGMOID, lower_scale(builder, x, node_float(node, "alpha", 1)));
    return like_input(node, tensor_binary(builder, OP_MUL, x, gate));
}

Value *onnx_thresholded_relu(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    Value *above = lower_number_with(builder, OP_LT, node_float(node, "alpha", 1), lower_widen(builder, x));
    return lower_select(builder, above, x, build_float(builder, x->type, 0));
}

Value *onnx_shrink(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    x = tensor_convert(builder, x, lower_working_element(x->type->element));
    double bias = node_float(node, "bias", 0), threshold = node_float(node, "lambd", 0.5);
    Value *lowered = lower_with_number(builder, OP_SUB, x, bias), *raised = lower_with_number(builder, OP_ADD, x, bias);
    Value *above = lower_number_with(builder, OP_LT, threshold, x);
    Value *rest = lower_select(builder, above, lowered, build_float(builder, x->type, 0));
    return like_input(node, lower_select(builder, lower_with_number(builder, OP_LT, x, -threshold), raised, rest));
}

Value *onnx_dropout(const Node *node) {
    Value *x = node_input(node, 0);
    Floats training = node_floats(node, "training_mode", 2);
    if (training.count && training.items[0] != 0) {
        Floats ratio = node_floats(node, "ratio", 1);
        if (!ratio.count || ratio.items[0] != 0)
            session_fail(node->session, "in training mode its result is random\nExport the model for inference.");
    }
    Value *kept = lower_number(node->builder, node->opset < 10 ? x->type->element : ELEMENT_BOOL, 1);
    node_set_output(node, 1, lower_expand(node->builder, kept, shape_of(x->type)));
    return x;
}
