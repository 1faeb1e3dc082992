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
// The same bits as another element of the same width.
Value *lower_bitcast(Builder *builder, Value *x, Element element);
// Each element's index along `axis`.
Value *lower_positions(Builder *builder, Element element, int axis, Shape shape);

// Has the element of `x`, whatever that of `y` is.
Value *lower_power(Builder *builder, Value *x, Value *y);
// Exact. It has the sign of `y` if `floored`, and otherwise that of `x`.
Value *lower_remainder(Builder *builder, Value *x, Value *y, bool floored);

typedef enum MathFunction {
    MATH_TAN,
    MATH_ASIN,
    MATH_ACOS,
    MATH_SINH,
    MATH_COSH,
    MATH_ASINH,
    MATH_ACOSH,
    MATH_ATANH,
    MATH_SOFTPLUS,
    MATH_SOFTSIGN,
    MATH_MISH,
    MATH_GELU,
    MATH_GELU_TANH,
} MathFunction;

// Of floats. No step overflows unless the result does.
Value *lower_function(Builder *builder, MathFunction function, Value *x);

#endif
