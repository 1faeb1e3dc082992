// Mathematical functions, activations and statistics that model formats share, composed from the element-wise ops.
#ifndef INGOT_IMPORT_LOWER_MATH_H
#define INGOT_IMPORT_LOWER_MATH_H

#include "import/lower/lower.h"

#define LOWER_INFINITY ((double)__builtin_inff())

// ---- math.c

// Converts a 16-bit float to f32, in which a formula of several steps should work, and leaves all else as it is.
Value *lower_widen(Builder *builder, Value *x);
// `code(number, x)`.
Value *lower_number_with(Builder *builder, Opcode code, double number, Value *x);
Value *lower_square(Builder *builder, Value *x);
// `y`, but its derivative by `x` is `slope`. For a formula whose own has a kink, a bit trick or a cancellation.
Value *lower_with_slope(Builder *builder, Value *y, Value *x, Value *slope);
// `norm`, but no gradient passes where it is 0, since that of its root is infinite there.
Value *lower_flat_at_zero(Builder *builder, Value *norm);
// The same bits as another element of the same width.
Value *lower_bitcast(Builder *builder, Value *x, Element element);
// Each element's index along `axis`.
Value *lower_positions(Builder *builder, Element element, int axis, Shape shape);

// Has the element of `x`, whatever that of `y` is.
Value *lower_power(Builder *builder, Value *x, Value *y);
// Exact. It has the sign of `y` if `floored`, and otherwise that of `x`.
Value *lower_remainder(Builder *builder, Value *x, Value *y, bool floored);

// As C's `atan2`.
Value *lower_angle(Builder *builder, Value *y, Value *x);

typedef enum MathFunction {
    MATH_TAN,
    MATH_ASIN,
    MATH_ACOS,
    MATH_SINH,
    MATH_COSH,
    MATH_ASINH,
    MATH_ACOSH,
    MATH_ATANH,
    MATH_ERFC,
    MATH_SOFTPLUS,
    MATH_SOFTSIGN,
    MATH_MISH,
    MATH_GELU,
    MATH_GELU_TANH,
} MathFunction;

// Of floats. No step overflows unless the result does.
Value *lower_function(Builder *builder, MathFunction function, Value *x);

// ---- activation.c

#define SELU_ALPHA 1.67326319217681884765625
#define SELU_FACTOR 1.05070102214813232421875

// A zero and a NaN stay as they are.
Value *lower_sign(Builder *builder, Value *x);
Value *lower_clamp(Builder *builder, Value *x, double least, double most);
// `min` or `max`, in which `x` takes the whole gradient at a tie.
Value *lower_bound(Builder *builder, Opcode code, Value *x, Value *bound);
Value *lower_scale_negatives(Builder *builder, Value *x, Value *slope);
// `alpha * x + beta`, clamped to [0, 1].
Value *lower_hard_sigmoid(Builder *builder, Value *x, double alpha, double beta);
Value *lower_hard_swish(Builder *builder, Value *x);
// `factor` times `x` where that is positive, and otherwise times `alpha * (exp(x / width) - 1)`.
Value *lower_exponential_unit(Builder *builder, Value *x, double alpha, double width, double factor);

// ---- statistics.c. Each works over the axes for which `reduced` is true, which stay with size 1.

typedef enum Norm { NORM_L1, NORM_L2, NORM_SUM_OF_SQUARES, NORM_LOG_SUM, NORM_LOG_SUM_EXP } Norm;

Value *lower_norm(Builder *builder, Norm norm, Value *x, const bool *reduced);

typedef struct Standardized {
    Value *value, *mean, *inverse_deviation;
} Standardized;

// `(x - mean) / sqrt(variance + epsilon)`. Unless `centred`, the mean is taken to be 0 and is null.
Standardized lower_standardize(Builder *builder, Value *x, const bool *reduced, bool centred, double epsilon);
// Where along `axis` the first or last REDUCE_MIN or REDUCE_MAX is, as an i32 or i64. A NaN beats every number.
Value *lower_extreme_index(Builder *builder, Reduction reduction, Value *x, int axis, bool last);
// True at the first maximum along `axis`, and false elsewhere.
Value *lower_is_first_maximum(Builder *builder, Value *x, int axis);

// `x / (bias + alpha * sum)^beta`, where the sum is of the squares of `size` neighbours along axis 1.
Value *lower_local_response(Builder *builder, Value *x, int64_t size, double bias, double alpha, double beta);

// ---- determinant.c

// Of the square matrices in the last two axes.
Value *lower_determinant(Builder *builder, Value *x);

// ---- einsum.c

// As NumPy's `einsum`. The operands are multiplied from left to right.
Value *lower_einsum(Builder *builder, const char *equation, Value *const *operands, size_t count);

#endif
