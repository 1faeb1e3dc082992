// The fixed-point arithmetic of TFLite's reference kernels, bit for bit, on tensors of i32.
#ifndef INGOT_IMPORT_TFLITE_FIXED_POINT_H
#define INGOT_IMPORT_TFLITE_FIXED_POINT_H

#include "import/lower/math.h"

// `mantissa * 2^(exponent - 31)`, with an exponent from -31 to 30.
typedef struct Multiplier {
    int32_t mantissa;
    int exponent;
} Multiplier;

// The nearest one. What is no number gives 0.
Multiplier multiplier_of(double real);
// Rounded to 15 bits.
int32_t short_mantissa(Multiplier multiplier);

// `(x + bias) * multiplier`, for an `x` of at most `bound` in magnitude.
typedef struct Rescaling {
    Multiplier multiplier;
    int64_t bound;
    int32_t bias;
    bool rounds_once; // and not first to the mantissa's scale and then again
    bool is_floored;  // the caller cuts off negative results, so they need not be exact
} Rescaling;

// There is one rescaling for all, or one for each place along the last axis.
Value *fixed_rescale_channels(Builder *builder, Value *x, const Rescaling *channels, int64_t count);
Value *fixed_rescale(Builder *builder, Value *x, double real, int64_t bound);

// `x / 2^count` with ties away from zero, where adding half of that to `x` does not overflow.
Value *fixed_shift_right(Builder *builder, Value *x, int count);

// Arithmetic on numbers of 16 or 32 `bits`. All but the sign are a fraction, unless `whole` counts some that are not.
typedef struct Fixed {
    Builder *builder;
    int bits;
} Fixed;

// Ties go up. Not both may be -1.
Value *fixed_multiply(Fixed fixed, Value *x, Value *y);
Value *fixed_multiply_by(Fixed fixed, Value *x, int32_t factor);
// Saturates.
Value *fixed_shift_left(Fixed fixed, Value *x, int count);
// Of an `x` that is not positive.
Value *fixed_exp(Fixed fixed, Value *x, int whole);
// `1 / (1 + x)`, of an `x` that is not negative.
Value *fixed_reciprocal(Fixed fixed, Value *x);
Value *fixed_logistic(Fixed fixed, Value *x, int whole);
Value *fixed_tanh(Fixed fixed, Value *x, int whole);

#endif
