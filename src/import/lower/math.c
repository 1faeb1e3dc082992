#include "import/lower/math.h"

#include "ir/scalar.h"

Value *lower_widen(Builder *builder, Value *x) {
    Element element = x->type->element;
    return element_is_float(element) ? tensor_convert(builder, x, lower_working_element(element)) : x;
}

Value *lower_number_with(Builder *builder, Opcode code, double number, Value *x) {
    return tensor_binary(builder, code, build_float(builder, x->type, number), x);
}

Value *lower_square(Builder *builder, Value *x) { return tensor_binary(builder, OP_MUL, x, x); }

static Value *linear_term(Builder *builder, Value *x, Value *slope) {
    return tensor_binary(builder, OP_MUL, x, lower_surrogate(builder, slope, NULL));
}

Value *lower_with_slope(Builder *builder, Value *y, Value *x, Value *slope) {
    return lower_surrogate(builder, y, linear_term(builder, x, slope));
}

Value *lower_flat_at_zero(Builder *builder, Value *norm) {
    Value *is_zero = lower_with_number(builder, OP_EQ, norm, 0);
    return lower_surrogate(builder, norm, lower_select(builder, is_zero, build_bits(builder, norm->type, 0), norm));
}

Value *lower_bitcast(Builder *builder, Value *x, Element element) {
    if (x->type->element == element) return x;
    return build(builder, OP_BITCAST, type_with_element(builder_module(builder), x->type, element), &x, 1, NULL);
}

Value *lower_positions(Builder *builder, Element element, int axis, Shape shape) {
    int64_t count = shape.sizes[axis];
    void *elements = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) scalar_store(elements, (size_t)i, scalar_from_integer(element, i));
    return lower_along(builder, lower_literal(builder, element, (Shape){1, {count}}, elements), axis, shape);
}

static Value *number_where(Builder *builder, Value *condition, double number, Value *otherwise) {
    return lower_select(builder, condition, build_float(builder, otherwise->type, number), otherwise);
}

static Value *has_bit(Builder *builder, Value *x, int bit) {
    return lower_with_number(builder, OP_NE, lower_with_number(builder, OP_AND, x, 1 << bit), 0);
}

// ---- Powers

// `x` to the power of `halves / 2`, by multiplications and at most one square root.
static Value *small_power(Builder *builder, Value *x, int halves) {
    int remaining = halves < 0 ? -halves : halves;
    Value *one = build_float(builder, x->type, 1), *result = remaining % 2 ? tensor_unary(builder, OP_SQRT, x) : one;
    while (remaining /= 2) {
        if (remaining % 2) result = result == one ? x : tensor_binary(builder, OP_MUL, result, x);
        if (remaining > 1) x = lower_square(builder, x);
    }
    return halves < 0 ? lower_number_with(builder, OP_DIV, 1, result) : result;
}

// A negative power is rounded toward zero. Beyond 63, only the powers of 0, 1 and -1 fit in any type.
static Value *integer_power(Builder *builder, Value *x, Value *y) {
    enum { EXPONENT_BITS = 6, LARGEST_EVEN = (1 << EXPONENT_BITS) - 2 };
    Value *negative = lower_with_number(builder, OP_LT, y, 0);
    Value *large = lower_number_with(builder, OP_LT, LARGEST_EVEN, y);
    Value *alike = lower_with_number(builder, OP_OR, lower_with_number(builder, OP_AND, y, 1), LARGEST_EVEN);
    y = lower_select(builder, tensor_binary(builder, OP_OR, negative, large), alike, y);
    y = tensor_convert(builder, y, x->type->element);
    Value *not_unit = lower_with_number(builder, OP_NE, tensor_unary(builder, OP_ABS, x), 1);
    x = number_where(builder, tensor_binary(builder, OP_AND, negative, not_unit), 0, x);
    Value *result = build_float(builder, x->type, 1);
    for (int bit = EXPONENT_BITS; bit--;) {
        result = lower_square(builder, result);
        Value *product = tensor_binary(builder, OP_MUL, result, x);
        result = lower_select(builder, has_bit(builder, y, bit), product, result);
    }
    return result;
}

// Twice the exponent, if that is one small integer throughout.
static bool is_small_exponent(const Value *y, int *halves) {
    enum { MOST_HALVES = 16 };
    Scalar number;
    if (!tensor_is_uniform(y, &number)) return false;
    double twice = 2 * scalar_to_double(number);
    if (!(twice >= -MOST_HALVES && twice <= MOST_HALVES)) return false;
    *halves = (int)twice;
    return *halves == twice;
}

Value *lower_power(Builder *builder, Value *x, Value *y) {
    Element element = x->type->element;
    bool of_float = element_is_float(element);
    int halves;
    if (is_small_exponent(y, &halves) && (of_float || (halves >= 0 && halves % 2 == 0))) {
        Shape shape = shape_broadcast(shape_of(x->type), shape_of(y->type));
        Value *power = small_power(builder, lower_widen(builder, x), halves);
        return lower_expand(builder, tensor_convert(builder, power, element), shape);
    }
    if (!of_float && !element_is_float(y->type->element)) return integer_power(builder, x, y);
    Element working = !of_float || y->type->element == ELEMENT_F64 ? ELEMENT_F64 : lower_working_element(element);
    Value *base = tensor_convert(builder, x, working);
    y = tensor_convert(builder, y, working);
    Value *power = tensor_convert(builder, tensor_binary(builder, OP_POW, base, y), element);
    if (of_float) return power;
    // Truncation would turn the least error into a whole one.
    Value *whole = tensor_binary(builder, OP_EQ, tensor_unary(builder, OP_TRUNC, y), y);
    return lower_select(builder, whole, integer_power(builder, x, tensor_convert(builder, y, ELEMENT_I64)), power);
}

// ---- Remainders

enum { FRACTION_BITS = 52 };

// An f64 that is not negative, as `digits * 2^(exponent - 1075)`. Both are i64.
typedef struct Parts {
    Value *digits, *exponent;
} Parts;

static Parts parts_of(Builder *builder, Value *x) {
    Value *bits = lower_bitcast(builder, x, ELEMENT_I64);
    Value *exponent = lower_with_number(builder, OP_MAX, lower_with_number(builder, OP_SHR, bits, FRACTION_BITS), 1);
    Value *excess = lower_with_number(builder, OP_SHL, lower_with_number(builder, OP_SUB, exponent, 1), FRACTION_BITS);
    return (Parts){tensor_binary(builder, OP_SUB, bits, excess), exponent};
}

// Has either sign. A float gives the quotient to within a few units, so the difference fits though the products wrap.
static Value *multiply_modulo(Builder *builder, Value *x, Value *y, Value *modulus) {
    Value *estimate = tensor_convert(builder, x, ELEMENT_F64);
    estimate = tensor_binary(builder, OP_MUL, estimate, tensor_convert(builder, y, ELEMENT_F64));
    estimate = tensor_binary(builder, OP_DIV, estimate, tensor_convert(builder, modulus, ELEMENT_F64));
    Value *multiple = tensor_binary(builder, OP_MUL, tensor_convert(builder, estimate, ELEMENT_I64), modulus);
    Value *difference = tensor_binary(builder, OP_SUB, tensor_binary(builder, OP_MUL, x, y), multiple);
    return tensor_binary(builder, OP_REM, difference, modulus);
}

// For finite `x >= y > 0`. In the units of y's last digit, x is its digits times a power of two, and that power modulo
// y's digits comes from repeated squaring. The exponents differ by less than `32 << squarings`.
static Value *positive_remainder(Builder *builder, Value *x, Value *y, int squarings) {
    Parts dividend = parts_of(builder, x), divisor = parts_of(builder, y);
    Value *gap = tensor_binary(builder, OP_SUB, dividend.exponent, divisor.exponent);
    Value *power = lower_number_with(builder, OP_SHL, 1, lower_with_number(builder, OP_SHR, gap, squarings));
    for (int bit = squarings; bit--;) {
        Value *doubling = lower_with_number(builder, OP_AND, lower_with_number(builder, OP_SHR, gap, bit), 1);
        power = multiply_modulo(builder, power, tensor_binary(builder, OP_SHL, power, doubling), divisor.digits);
    }
    Value *digits = multiply_modulo(builder, power, dividend.digits, divisor.digits);
    digits = tensor_binary(builder, OP_REM, tensor_binary(builder, OP_ADD, digits, divisor.digits), divisor.digits);
    Value *unit = lower_with_number(builder, OP_SHL, divisor.exponent, FRACTION_BITS);
    Value *fraction = lower_scale(builder, tensor_convert(builder, digits, ELEMENT_F64), 0x1p-52);
    return tensor_binary(builder, OP_MUL, fraction, lower_bitcast(builder, unit, ELEMENT_F64));
}

static Value *float_remainder(Builder *builder, Value *x, Value *y) {
    Element element = x->type->element;
    x = tensor_convert(builder, x, ELEMENT_F64);
    Value *size = tensor_unary(builder, OP_ABS, x);
    y = tensor_convert(builder, y, ELEMENT_F64);
    Value *step = tensor_unary(builder, OP_ABS, y);
    Value *rest = positive_remainder(builder, size, step, element == ELEMENT_F64 ? 6 : 4);
    Value *negative = lower_with_number(builder, OP_LT, x, 0);
    rest = lower_select(builder, negative, tensor_unary(builder, OP_NEG, rest), rest);
    rest = lower_select(builder, tensor_binary(builder, OP_LT, size, step), x, rest);
    Value *finite = lower_with_number(builder, OP_LT, size, LOWER_INFINITY);
    Value *defined = tensor_binary(builder, OP_AND, finite, lower_number_with(builder, OP_LT, 0, step));
    rest = lower_select(builder, defined, rest, build_float(builder, rest->type, __builtin_nan("")));
    Value *quotient = tensor_binary(builder, OP_DIV, tensor_binary(builder, OP_SUB, x, rest), y);
    Value *plain = tensor_binary(builder, OP_SUB, x, linear_term(builder, y, quotient));
    return tensor_convert(builder, lower_surrogate(builder, rest, plain), element);
}

Value *lower_remainder(Builder *builder, Value *x, Value *y, bool floored) {
    bool floats = element_is_float(x->type->element) && x->type->element == y->type->element;
    Value *rest = floats ? float_remainder(builder, x, y) : tensor_binary(builder, OP_REM, x, y);
    if (!floored || !(floats || element_is_signed(x->type->element))) return rest;
    Value *negative = lower_with_number(builder, OP_LT, rest, 0);
    Value *opposed = tensor_binary(builder, OP_XOR, negative, lower_with_number(builder, OP_LT, y, 0));
    Value *wrong = tensor_binary(builder, OP_AND, opposed, lower_with_number(builder, OP_NE, rest, 0));
    return lower_select(builder, wrong, tensor_binary(builder, OP_ADD, rest, y), rest);
}

// ---- Functions of one float

static const double ln2 = 0.69314718055994531;

// Gives `magnitude`, which is an odd function of `|x|`, the sign of `x`.
static Value *odd_extension(Builder *builder, Value *x, Value *magnitude) {
    Value *negated = tensor_unary(builder, OP_NEG, magnitude);
    Value *rest = lower_select(builder, lower_with_number(builder, OP_LT, x, 0), negated, x);
    return lower_select(builder, lower_number_with(builder, OP_LT, 0, x), magnitude, rest);
}

static Value *tangent(Builder *builder, Value *x) {
    Value *sine = tensor_unary(builder, OP_SIN, x);
    return tensor_binary(builder, OP_DIV, sine, tensor_unary(builder, OP_COS, x));
}

// `sqrt(code(1 - x, 1 + x))`.
static Value *root_of_sides(Builder *builder, Opcode code, Value *x) {
    Value *below = lower_number_with(builder, OP_SUB, 1, x), *above = lower_with_number(builder, OP_ADD, x, 1);
    return tensor_unary(builder, OP_SQRT, tensor_binary(builder, code, below, above));
}

static Value *arcsine(Builder *builder, Value *x) {
    return tensor_unary(builder, OP_ATAN, tensor_binary(builder, OP_DIV, x, root_of_sides(builder, OP_MUL, x)));
}

static Value *arccosine(Builder *builder, Value *x) {
    return lower_scale(builder, tensor_unary(builder, OP_ATAN, root_of_sides(builder, OP_DIV, x)), 2);
}

// exp(|x|) overflows before half of it does.
static Value *even_exponential(Builder *builder, Value *x) {
    Value *root = tensor_unary(builder, OP_EXP, lower_scale(builder, tensor_unary(builder, OP_ABS, x), 0.5));
    Value *half = tensor_binary(builder, OP_MUL, lower_scale(builder, root, 0.5), root);
    Value *sum = tensor_binary(builder, OP_ADD, half, lower_number_with(builder, OP_DIV, 0.25, half));
    return lower_with_number(builder, OP_MAX, sum, 1);
}

static Value *hyperbolic_cosine(Builder *builder, Value *x) {
    Value *cosine = even_exponential(builder, x);
    return lower_with_slope(builder, cosine, x,
                            tensor_binary(builder, OP_MUL, tensor_unary(builder, OP_TANH, x), cosine));
}

static Value *hyperbolic_sine(Builder *builder, Value *x) {
    Value *cosine = even_exponential(builder, x);
    return lower_with_slope(builder, tensor_binary(builder, OP_MUL, tensor_unary(builder, OP_TANH, x), cosine), x,
                            cosine);
}

// `log(1 + excess)`, where the sum tends to `2 x`. For a large `x`, the excess may have overflowed.
static Value *area_logarithm(Builder *builder, Value *x, Value *excess) {
    Value *large = lower_number_with(builder, OP_LT, 0x1p60, x);
    Value *logarithm = tensor_unary(builder, OP_LOG1P, lower_select(builder, large, x, excess));
    return lower_select(builder, large, lower_with_number(builder, OP_ADD, logarithm, ln2), logarithm);
}

static Value *area_sine(Builder *builder, Value *x) {
    Value *size = tensor_unary(builder, OP_ABS, x), *square = lower_square(builder, x);
    Value *root = tensor_unary(builder, OP_SQRT, lower_with_number(builder, OP_ADD, square, 1));
    Value *rise = tensor_binary(builder, OP_DIV, square, lower_with_number(builder, OP_ADD, root, 1));
    return odd_extension(builder, x, area_logarithm(builder, size, tensor_binary(builder, OP_ADD, size, rise)));
}

static Value *area_cosine(Builder *builder, Value *x) {
    Value *below = lower_with_number(builder, OP_SUB, x, 1);
    Value *above = tensor_unary(builder, OP_SQRT, lower_with_number(builder, OP_ADD, x, 1));
    Value *root = tensor_binary(builder, OP_MUL, tensor_unary(builder, OP_SQRT, below), above);
    return area_logarithm(builder, x, tensor_binary(builder, OP_ADD, below, root));
}

static Value *area_tangent(Builder *builder, Value *x) {
    Value *size = tensor_unary(builder, OP_ABS, x);
    Value *ratio = tensor_binary(builder, OP_DIV, size, lower_number_with(builder, OP_SUB, 1, size));
    Value *logarithm = tensor_unary(builder, OP_LOG1P, lower_scale(builder, ratio, 2));
    return odd_extension(builder, x, lower_scale(builder, logarithm, 0.5));
}

// With t = 2 / (2 + |x|), the tail is `t * exp(p(t) - x^2)` to seven digits, where `1 - erf(x)` has none left.
static Value *complementary_error(Builder *builder, Value *x) {
    static const double terms[] = {0.17087277,  -0.82215223, 1.48851587, -1.13520398, 0.27886807,
                                   -0.18628806, 0.09678418,  0.37409196, 1.00002368,  -1.26551223};
    Value *t =
        lower_number_with(builder, OP_DIV, 2, lower_with_number(builder, OP_ADD, tensor_unary(builder, OP_ABS, x), 2));
    Value *p = build_float(builder, x->type, terms[0]);
    for (size_t i = 1; i < COUNT_OF(terms); i++)
        p = lower_with_number(builder, OP_ADD, tensor_binary(builder, OP_MUL, p, t), terms[i]);
    Value *power = tensor_unary(builder, OP_EXP, tensor_binary(builder, OP_SUB, p, lower_square(builder, x)));
    Value *tail = tensor_binary(builder, OP_MUL, t, power);
    bool precise = x->type->element == ELEMENT_F64;
    Value *rest = precise ? lower_number_with(builder, OP_SUB, 1, tensor_unary(builder, OP_ERF, x))
                          : lower_number_with(builder, OP_SUB, 2, tail);
    Value *y = lower_select(builder, lower_with_number(builder, OP_LT, x, precise ? 4.3 : 0), rest, tail);
    Value *bell = tensor_unary(builder, OP_EXP, tensor_unary(builder, OP_NEG, lower_square(builder, x)));
    return lower_with_slope(builder, y, x, lower_scale(builder, bell, -1.1283791670955126));
}

static Value *softplus(Builder *builder, Value *x) {
    Value *tail = tensor_unary(builder, OP_EXP, tensor_unary(builder, OP_NEG, tensor_unary(builder, OP_ABS, x)));
    Value *ramp = lower_with_number(builder, OP_MAX, x, 0);
    Value *y = tensor_binary(builder, OP_ADD, ramp, tensor_unary(builder, OP_LOG1P, tail));
    return lower_with_slope(builder, y, x, tensor_unary(builder, OP_SIGMOID, x));
}

static Value *softsign(Builder *builder, Value *x) {
    return tensor_binary(builder, OP_DIV, x, lower_with_number(builder, OP_ADD, tensor_unary(builder, OP_ABS, x), 1));
}

// With e = exp(x) and n = e (e + 2), tanh(softplus(x)) is n / (n + 2). At the cap that is exactly 1.
static Value *mish(Builder *builder, Value *x) {
    Value *e = tensor_unary(builder, OP_EXP, lower_with_number(builder, OP_MIN, x, 20));
    Value *n = tensor_binary(builder, OP_MUL, e, lower_with_number(builder, OP_ADD, e, 2));
    Value *gate = tensor_binary(builder, OP_DIV, n, lower_with_number(builder, OP_ADD, n, 2));
    return tensor_binary(builder, OP_MUL, x, gate);
}

static Value *gelu(Builder *builder, Value *x) {
    Value *error = tensor_unary(builder, OP_ERF, lower_scale(builder, x, 0.70710678118654752));
    return tensor_binary(builder, OP_MUL, x, lower_with_number(builder, OP_ADD, lower_scale(builder, error, 0.5), 0.5));
}

// (1 + tanh(u)) / 2 is sigmoid(2 u).
static Value *gelu_tanh(Builder *builder, Value *x) {
    const double slope = 1.5957691216057307; // 2 sqrt(2 / pi)
    Value *bend = lower_scale(builder, lower_square(builder, x), 0.044715 * slope);
    Value *cubic = tensor_binary(builder, OP_MUL, x, lower_with_number(builder, OP_ADD, bend, slope));
    return tensor_binary(builder, OP_MUL, x, tensor_unary(builder, OP_SIGMOID, cubic));
}

Value *lower_function(Builder *builder, MathFunction function, Value *x) {
    static Value *(*const formulas[])(Builder *, Value *) = {
        [MATH_TAN] = tangent,
        [MATH_ASIN] = arcsine,
        [MATH_ACOS] = arccosine,
        [MATH_SINH] = hyperbolic_sine,
        [MATH_COSH] = hyperbolic_cosine,
        [MATH_ASINH] = area_sine,
        [MATH_ACOSH] = area_cosine,
        [MATH_ATANH] = area_tangent,
        [MATH_ERFC] = complementary_error,
        [MATH_SOFTPLUS] = softplus,
        [MATH_SOFTSIGN] = softsign,
        [MATH_MISH] = mish,
        [MATH_GELU] = gelu,
        [MATH_GELU_TANH] = gelu_tanh,
    };
    return tensor_convert(builder, formulas[function](builder, lower_widen(builder, x)), x->type->element);
}

// ---- Angles

// True of -0 too.
static Value *has_sign(Builder *builder, Value *x) {
    Element element = x->type->element == ELEMENT_F64 ? ELEMENT_I64 : ELEMENT_I32;
    return lower_with_number(builder, OP_LT, lower_bitcast(builder, x, element), 0);
}

Value *lower_angle(Builder *builder, Value *y, Value *x) {
    Element element = y->type->element;
    y = lower_widen(builder, y);
    x = lower_widen(builder, x);
    Value *rise = tensor_unary(builder, OP_ABS, y), *run = tensor_unary(builder, OP_ABS, x);
    Value *ratio = tensor_binary(builder, OP_DIV, rise, run), *diagonal = lower_sign(builder, rise);
    ratio = lower_select(builder, tensor_binary(builder, OP_EQ, rise, run), diagonal, ratio); // two zeros or infinities
    Value *angle = tensor_unary(builder, OP_ATAN, ratio);
    Value *mirrored = lower_number_with(builder, OP_SUB, 3.14159265358979324, angle);
    angle = lower_select(builder, has_sign(builder, x), mirrored, angle);
    Value *negated = tensor_unary(builder, OP_NEG, angle);
    angle = lower_select(builder, has_sign(builder, y), negated, angle);

    Value *square = lower_square(builder, x);
    square = tensor_binary(builder, OP_ADD, square, lower_square(builder, y));
    square = number_where(builder, lower_with_number(builder, OP_EQ, square, 0), 1, square);
    Value *by_y = linear_term(builder, y, tensor_binary(builder, OP_DIV, x, square));
    Value *by_x = linear_term(builder, x, tensor_binary(builder, OP_DIV, y, square));
    return tensor_convert(builder, lower_surrogate(builder, angle, tensor_binary(builder, OP_SUB, by_y, by_x)),
                          element);
}
