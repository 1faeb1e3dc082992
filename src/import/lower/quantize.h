// Linear quantization, in which the integer `q` stands for `(q - zero) * scale`.
#ifndef INGOT_IMPORT_LOWER_QUANTIZE_H
#define INGOT_IMPORT_LOWER_QUANTIZE_H

#include "import/lower/lower.h"

// Throughout, `scale` and `zero` broadcast to the other operand, and `zero` may be null.

// `q - zero` as `element`. Known weights keep their own width in the object.
Value *lower_center(Builder *builder, Value *q, Value *zero, Element element);
// In f32.
Value *lower_dequantize(Builder *builder, Value *q, Value *scale, Value *zero);
// `x / scale`, which is never turned into a product: that would move the ties of the rounding that follows.
Value *lower_exact_quotient(Builder *builder, Value *x, Value *scale);
// `round(x) + zero`, saturated to `bits` bits and held in `element`.
Value *lower_saturate(Builder *builder, Value *x, Value *zero, Element element, int bits);

#endif
