// The element-wise and indexing builtins that TensorFlow has no op for.
#include "import/lower/index.h"
#include "import/lower/math.h"
#include "import/tflite/quantization.h"

static Value *dequantize(const TfStep *step) {
    return lite_dequantize(step->builder, tf_input(step, 0), lite_input_quantization(step, 0));
}

static Value *quantize(const TfStep *step) {
    return lite_quantize(step->builder, dequantize(step), lite_output_quantization(step, 0));
}

// A bound, in the terms of a result that may be quantized.
static Value *bound(const TfStep *step, Opcode code, Value *x, double number) {
    Quantization quantization = lite_output_quantization(step, 0);
    if (!quantization.count) return lower_with_number(step->builder, code, x, number);
    Value *real = lower_number(step->builder, ELEMENT_F32, number);
    return tensor_binary(step->builder, code, x, lite_quantize(step->builder, real, quantization));
}

static Value *activation(const TfStep *step) {
    Value *x = tf_input(step, 0);
    switch (tf_integer(step, "activation", LITE_NONE)) {
    case LITE_RELU: return bound(step, OP_MAX, x, 0);
    case LITE_RELU_N1_TO_1: return bound(step, OP_MIN, bound(step, OP_MAX, x, -1), 1);
    case LITE_RELU6: return bound(step, OP_MIN, bound(step, OP_MAX, x, 0), 6);
    case LITE_TANH: return tensor_unary(step->builder, OP_TANH, x);
    default: session_fail(step->session, "its fused activation is not supported");
    }
}

static Value *unit_relu(const TfStep *step) {
    return lower_clamp(step->builder, tf_input(step, 0), step->parameter, 1);
}

static Value *hard_swish(const TfStep *step) { return lower_hard_swish(step->builder, tf_input(step, 0)); }

static Value *prelu(const TfStep *step) {
    Value *x = tf_input(step, 0);
    return lower_scale_negatives(step->builder, x, tf_input(step, 1));
}

static Value *gelu(const TfStep *step) {
    return lower_function(step->builder, tf_integer(step, "approximate", 0) ? MATH_GELU_TANH : MATH_GELU,
                          tf_input(step, 0));
}

static Value *softmax(const TfStep *step) {
    Value *x = lower_scale(step->builder, tf_input_of_rank(step, 0, 1, MAX_RANK), tf_real(step, "beta", 1));
    return lower_softmax(step->builder, x, tensor_rank(x) - 1, false);
}

static Value *l2_normalization(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK);
    bool reduced[MAX_RANK] = {0};
    reduced[tensor_rank(x) - 1] = true;
    Value *norm = lower_norm(step->builder, NORM_L2, x, reduced);
    return tensor_binary(step->builder, OP_DIV, x, lower_with_number(step->builder, OP_MAX, norm, 1e-6));
}

// Only the rows that are picked are dequantized.
static Value *embedding_lookup(const TfStep *step) {
    Builder *builder = step->builder;
    Value *indices = tf_input_of_rank(step, 0, 1, 1), *table = tf_input_of_rank(step, 1, 2, MAX_RANK);
    Value *rows = tensor_gather(builder, table, indices, 0);
    Quantization quantization = lite_input_quantization(step, 1);
    if (!quantization.count || lite_output_quantization(step, 0).type != TF_FLOAT) return rows;
    if (quantization.type == TF_UINT8) quantization.type = TF_INT8;
    if (quantization.count == 1 || quantization.axis) return lite_dequantize(builder, rows, quantization);
    Value *scales = lower_literal(builder, ELEMENT_F32, (Shape){1, {(int64_t)quantization.count}}, quantization.scales);
    rows = tensor_convert(builder, lower_bitcast(builder, rows, ELEMENT_I8), ELEMENT_F32);
    return lower_with_vector(builder, OP_MUL, rows, tensor_gather(builder, scales, indices, 0), 0);
}

// The axes that the update covers whole, from the last back, make the rows of a scatter. Starts are clamped.
static Value *dynamic_update_slice(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0), *update = tf_input_of_rank(step, 1, tensor_rank(x), tensor_rank(x));
    Value *starts = tensor_convert(builder, tf_input_of_rank(step, 2, 1, 1), ELEMENT_I64);
    Shape outer = shape_of(update->type);
    while (outer.rank && outer.sizes[outer.rank - 1] == tensor_dimension(x, outer.rank - 1)) outer.rank--;
    if (!outer.rank) return update;
    Value *rows = lower_number(builder, ELEMENT_I64, 0);
    int64_t stride = 1;
    for (int axis = outer.rank; axis--; stride *= tensor_dimension(x, axis)) {
        int64_t room = tensor_dimension(x, axis) - outer.sizes[axis];
        if (room < 0) session_fail(step->session, "%s does not fit in %s", lower_type_text(update), lower_type_text(x));
        rows = tensor_binary(builder, OP_ADD, rows, lower_count_along(builder, axis, outer, stride));
        if (!room) continue;
        Value *start = lower_clamp(builder, lower_element(builder, starts, 0, axis), 0, (double)room);
        rows = tensor_binary(builder, OP_ADD, rows, lower_with_number(builder, OP_MUL, start, (double)stride));
    }
    rows = lower_flatten(builder, rows);
    Value *matrix = lower_to_matrix(builder, x, outer.rank);
    matrix = tensor_scatter(builder, OP_COPY, matrix, rows, lower_to_matrix(builder, update, outer.rank));
    return lower_reshape(builder, matrix, shape_of(x->type));
}

// From a sparse tensor's stored elements and their positions.
static Value *densify(const TfStep *step) {
    Builder *builder = step->builder;
    Value *stored = tf_input(step, 0), *zero = lower_number(builder, stored->type->element, 0);
    TfShape shape = tf_shape(step, "shape");
    Value *zeros = tensor_expand(builder, zero, shape.sizes, shape.rank);
    zeros = lower_flatten(builder, zeros);
    return tensor_reshape(builder, tensor_scatter(builder, OP_COPY, zeros, tf_input(step, 1), stored), shape.sizes,
                          shape.rank);
}

const TfOperator tf_lite_elementwise_operators[] = {
    {"Lite.Activation", activation, 0},
    {"Lite.Densify", densify, 0},
    {"Lite.Dequantize", dequantize, 0},
    {"Lite.DynamicUpdateSlice", dynamic_update_slice, 0},
    {"Lite.EmbeddingLookup", embedding_lookup, 0},
    {"Lite.Gelu", gelu, 0},
    {"Lite.HardSwish", hard_swish, 0},
    {"Lite.L2Normalization", l2_normalization, 0},
    {"Lite.Prelu", prelu, 0},
    {"Lite.Quantize", quantize, 0},
    {"Lite.Relu0To1", unit_relu, 0},
    {"Lite.ReluN1To1", unit_relu, -1},
    {"Lite.Softmax", softmax, 0},
    {0},
};
