// What the lowering of a TFLite builtin knows beyond node.h: how its operands are quantized.
//
// The reader routes a builtin that has a quantized operand and no float one in the first of these ways that applies:
//  1. to the row `Quantized.NAME`, like `Quantized.CONV_2D`, if there is one. Its node has the inputs in the file's
//     order, as plain integers, and the options under the names of the schema's fields (`stride_w`, `padding`,
//     `fused_activation_function`), with enumerations and booleans as integers. Every option is there, at its default
//     if the file leaves it out. The row applies the fused activation. `Quantized.QUANTIZE` is thus requantization;
//  2. to the float op's row on the plain integers, if it only moves or picks elements and the quantizations agree;
//  3. through floats: dequantize, the float op, quantize.
// One that mixes floats with quantized weights goes the third way.
//
// An input that is a variable tensor, such as an LSTM's state, arrives as its present value. The node gives the next
// values as further outputs after the builtin's own, in the order of those inputs.
#ifndef INGOT_IMPORT_TFLITE_QUANTIZATION_H
#define INGOT_IMPORT_TFLITE_QUANTIZATION_H

#include "import/tensorflow/node.h"

// Numbered as in the schema.
typedef enum LitePadding { LITE_SAME, LITE_VALID } LitePadding;
typedef enum LiteActivation {
    LITE_NONE,
    LITE_RELU,
    LITE_RELU_N1_TO_1,
    LITE_RELU6,
    LITE_TANH,
    LITE_SIGN_BIT,
} LiteActivation;

// The integer `q` stands for `(q - zero) * scale`. Scales are finite and not negative, and zeros fit the type.
typedef struct Quantization {
    TfType type;  // of the tensor, quantized or not. Weights of four bits are widened to TF_INT8
    size_t count; // 0 if it is not quantized, 1 for the whole tensor, or else the size of `axis`
    int axis;
    const float *scales;
    const int64_t *zeros;
} Quantization;

typedef struct Quantizations {
    const Quantization *items;
    size_t count;
} Quantizations;

typedef struct LiteOperands {
    Quantizations inputs, outputs, intermediates;
} LiteOperands;

// One that is left out is not quantized, and has the type TF_UNKNOWN.
static inline Quantization quantization_at(Quantizations all, size_t index) {
    return index < all.count ? all.items[index] : (Quantization){0};
}

static inline Quantization lite_input_quantization(const TfStep *step, size_t index) {
    return quantization_at(step->node->operands->inputs, index);
}

static inline Quantization lite_output_quantization(const TfStep *step, size_t index) {
    return quantization_at(step->node->operands->outputs, index);
}

static inline Quantization lite_intermediate_quantization(const TfStep *step, size_t index) {
    return quantization_at(step->node->operands->intermediates, index);
}

// To and from f32, as the builtins DEQUANTIZE and QUANTIZE do it.
Value *lite_dequantize(Builder *builder, Value *q, Quantization quantization);
Value *lite_quantize(Builder *builder, Value *x, Quantization quantization);

#endif
