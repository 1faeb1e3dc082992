// Activations, and the gradients that TensorFlow has ops for.
#include "import/lower/math.h"
#include "import/tensorflow/network.h"

#include <string.h>

typedef enum Activation { RELU, RELU6, LEAKY_RELU, ELU, SELU, TANH, SIGMOID, GELU, GELU_TANH } Activation;

static Value *activate(Builder *builder, Activation activation, Value *x, double slope) {
    switch (activation) {
    case RELU: return lower_with_number(builder, OP_MAX, x, 0);
    case RELU6: return lower_clamp(builder, x, 0, 6);
    case LEAKY_RELU: return lower_scale_negatives(builder, x, build_float(builder, x->type, slope));
    case ELU: return lower_exponential_unit(builder, x, 1, 1, 1);
    case SELU: return lower_exponential_unit(builder, x, SELU_ALPHA, 1, SELU_FACTOR);
    case TANH: return tensor_unary(builder, OP_TANH, x);
    case SIGMOID: return tensor_unary(builder, OP_SIGMOID, x);
    default: return lower_function(builder, activation == GELU ? MATH_GELU : MATH_GELU_TANH, x);
    }
}

static Value *activation(const TfStep *step) {
    return activate(step->builder, (Activation)step->parameter, tf_input(step, 0), tf_real(step, "alpha", 0.2));
}

static bool is_text(const TfAttribute *item, const char *text) {
    return item->kind == TF_KIND_TEXT && item->text.size == strlen(text) &&
           !memcmp(item->text.bytes, text, strlen(text));
}

Value *tf_apply_fused_ops(const TfStep *step, Value *y) {
    static const char *const names[] = {"Relu",    "Relu6",     "LeakyRelu",      "Elu", "Selu", "Tanh",
                                        "Sigmoid", "GeluExact", "GeluApproximate"};
    Builder *builder = step->builder;
    const TfAttribute *ops = tf_attribute(step->node, "fused_ops");
    size_t next = 2;
    for (size_t i = 0; ops && ops->kind == TF_KIND_LIST && i < ops->list.count; i++) {
        const TfAttribute *op = &ops->list.items[i];
        if (is_text(op, "BiasAdd")) {
            y = lower_with_vector(builder, OP_ADD, y, tf_vector_input(step, next++, y, 1), 1);
        } else if (is_text(op, "Add")) {
            y = tensor_binary(builder, OP_ADD, y,
                              tf_channels_first(step, tf_input_of_rank(step, next++, tensor_rank(y), tensor_rank(y))));
        } else if (is_text(op, "FusedBatchNorm")) {
            Value *vectors[4];
            for (size_t k = 0; k < COUNT_OF(vectors); k++) vectors[k] = tf_vector_input(step, next++, y, 1);
            y = lower_batch_normalization(builder, y, 1, (Moments){vectors[2], vectors[3]}, vectors[0], vectors[1],
                                          tf_real(step, "epsilon", 1e-4));
        } else {
            size_t found = 0;
            while (found < COUNT_OF(names) && !is_text(op, names[found])) found++;
            if (found == COUNT_OF(names))
                session_fail(step->session,
                             "item %zu of 'fused_ops' is not supported\nExport the graph before it is optimized.", i);
            y = activate(builder, (Activation)found, y, tf_real(step, "leakyrelu_alpha", 0.2));
        }
    }
    return y;
}

// ---- Gradients. These have the gradient first, and then the operand or the result.

static Value *ramp_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *gradient = tf_input(step, 0), *x = tf_input(step, 1), *passes = lower_number_with(builder, OP_LT, 0, x);
    if (step->parameter == RELU6)
        passes = tensor_binary(builder, OP_AND, passes, lower_with_number(builder, OP_LT, x, 6));
    Value *rest = step->parameter == LEAKY_RELU ? lower_scale(builder, gradient, tf_real(step, "alpha", 0.2))
                                                : build_float(builder, gradient->type, 0);
    return lower_select(builder, passes, gradient, rest);
}

static Value *exponential_unit_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *gradient = tf_input(step, 0), *y = tf_input(step, 1);
    bool scaled = step->parameter == SELU;
    Value *below = lower_with_number(builder, OP_ADD, y, scaled ? SELU_ALPHA * SELU_FACTOR : 1);
    Value *above = build_float(builder, y->type, scaled ? SELU_FACTOR : 1);
    return tensor_binary(builder, OP_MUL, gradient,
                         lower_select(builder, lower_with_number(builder, OP_LT, y, 0), below, above));
}

static Value *softplus_gradient(const TfStep *step) {
    Value *gradient = tf_input(step, 0);
    return tensor_binary(step->builder, OP_MUL, gradient, tensor_unary(step->builder, OP_SIGMOID, tf_input(step, 1)));
}

static Value *softsign_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *gradient = tf_input(step, 0), *size = tensor_unary(builder, OP_ABS, tf_input(step, 1));
    return tensor_binary(builder, OP_DIV, gradient, lower_square(builder, lower_with_number(builder, OP_ADD, size, 1)));
}

// ---- These have the result first, from which the slope follows.

typedef enum Curve { CURVE_SIGMOID, CURVE_TANH, CURVE_ROOT, CURVE_RECIPROCAL, CURVE_RECIPROCAL_ROOT } Curve;

static Value *slope_at(Builder *builder, Curve curve, Value *y) {
    switch (curve) {
    case CURVE_SIGMOID: return tensor_binary(builder, OP_MUL, y, lower_number_with(builder, OP_SUB, 1, y));
    case CURVE_TANH: return lower_number_with(builder, OP_SUB, 1, lower_square(builder, y));
    case CURVE_ROOT: return lower_number_with(builder, OP_DIV, 0.5, y);
    case CURVE_RECIPROCAL: return tensor_unary(builder, OP_NEG, lower_square(builder, y));
    default: return lower_scale(builder, tensor_binary(builder, OP_MUL, y, lower_square(builder, y)), -0.5);
    }
}

static Value *curve_gradient(const TfStep *step) {
    Value *slope = slope_at(step->builder, (Curve)step->parameter, tf_input(step, 0));
    return tensor_binary(step->builder, OP_MUL, tf_input(step, 1), slope);
}

const TfOperator tf_activation_operators[] = {
    {"Elu", activation, ELU},
    {"EluGrad", exponential_unit_gradient, ELU},
    {"InvGrad", curve_gradient, CURVE_RECIPROCAL},
    {"LeakyRelu", activation, LEAKY_RELU},
    {"LeakyReluGrad", ramp_gradient, LEAKY_RELU},
    {"ReciprocalGrad", curve_gradient, CURVE_RECIPROCAL},
    {"Relu", activation, RELU},
    {"Relu6", activation, RELU6},
    {"Relu6Grad", ramp_gradient, RELU6},
    {"ReluGrad", ramp_gradient, RELU},
    {"RsqrtGrad", curve_gradient, CURVE_RECIPROCAL_ROOT},
    {"Selu", activation, SELU},
    {"SeluGrad", exponential_unit_gradient, SELU},
    {"SigmoidGrad", curve_gradient, CURVE_SIGMOID},
    {"SoftplusGrad", softplus_gradient, 0},
    {"SoftsignGrad", softsign_gradient, 0},
    {"SqrtGrad", curve_gradient, CURVE_ROOT},
    {"TanhGrad", curve_gradient, CURVE_TANH},
    {NULL, NULL, 0},
};
