// What the lowerings of builtins on quantized tensors share. They compute in i32, as TFLite's reference kernels do.
#ifndef INGOT_IMPORT_TFLITE_QUANTIZED_H
#define INGOT_IMPORT_TFLITE_QUANTIZED_H

#include "import/tflite/fixed_point.h"
#include "import/tflite/layers.h"
#include "import/tflite/quantization.h"

// A tensor of 8 or 16 bits with one scale.
typedef struct Quantized {
    Value *q; // null for an output
    Element element;
    float scale;
    int32_t zero;
    int32_t low, high; // of `q - zero`; for an output, after the fused activation
} Quantized;

// These refuse any other tensor.
Quantized quantized_input(const TfStep *step, size_t index);
Quantized quantized_output(const TfStep *step);
// Without the fused activation.
Quantized quantized_plain_output(const TfStep *step);

static inline bool has_16_bits(Quantized x) { return x.element == ELEMENT_I16; }
// The largest magnitude of `q - zero`.
static inline int64_t quantized_bound(Quantized x) { return x.high > -x.low ? x.high : -x.low; }

// `q - zero`, in i32.
Value *quantized_centered(Builder *builder, Quantized x);
// The same for a product, which reads it in 16 bits.
Value *quantized_factor(Builder *builder, Quantized x);
// From `q - zero` to `q`, after clamping to the output's range.
Value *quantized_finish(Builder *builder, Value *centered, Quantized output);
// The same after a product with `real`, for an `x` of at most `bound` in magnitude.
Value *quantized_rescale(Builder *builder, Value *x, double real, int64_t bound, Quantized output);

// Of floats, in i32.
Value *nearest_integer(Builder *builder, Value *x);

#endif
