// Arithmetic, comparisons, logic and casts.
#include "import/lower/math.h"
#include "import/tensorflow/item.h"

// Both have one element type.
typedef struct Pair {
    Value *x, *y;
} Pair;

static Pair pair_of(const TfStep *step) {
    Value *x = tf_input(step, 0), *y = tf_input(step, 1);
    if (x->type->element != y->type->element)
        session_fail(step->session, "its inputs %s and %s differ in type", lower_type_text(x), lower_type_text(y));
    return (Pair){x, y};
}

static bool is_float(const Value *x) { return element_is_float(x->type->element); }

static Value *like_input(const TfStep *step, Value *y) {
    return tensor_convert(step->builder, y, tf_input(step, 0)->type->element);
}

static Value *zero_where(Builder *builder, Value *condition, Value *x) {
    return lower_select(builder, condition, build_float(builder, x->type, 0), x);
}

// ---- Complex numbers

typedef struct Parts {
    Value *real, *imaginary;
} Parts;

static Parts parts_of(const TfStep *step, size_t index) {
    TfItem item = tf_numbers_input(step, index);
    if (!item.is_complex) session_fail(step->session, "input %zu is not complex, though another is", index);
    int last = tensor_rank(item.tensor) - 1;
    Value *real = lower_element(step->builder, item.tensor, last, 0);
    return (Parts){real, lower_element(step->builder, item.tensor, last, 1)};
}

static Value *give_parts(const TfStep *step, Value *real, Value *imaginary) {
    return tf_give_complex(step, lower_stack(step->builder, (Value *[]){real, imaginary}, 2, tensor_rank(real)));
}

// `code(a * b, c * d)`.
static Value *two_products(Builder *builder, Opcode code, Value *a, Value *b, Value *c, Value *d) {
    Value *first = tensor_binary(builder, OP_MUL, a, b);
    return tensor_binary(builder, code, first, tensor_binary(builder, OP_MUL, c, d));
}

static Value *complex_product(const TfStep *step, Parts x, Parts y) {
    Value *real = two_products(step->builder, OP_SUB, x.real, y.real, x.imaginary, y.imaginary);
    return give_parts(step, real, two_products(step->builder, OP_ADD, x.real, y.imaginary, x.imaginary, y.real));
}

// The parts are first divided by the larger one, so that their squares stay in range.
static Parts complex_reciprocal(Builder *builder, Parts x) {
    Value *size = tensor_unary(builder, OP_ABS, x.real);
    size = tensor_binary(builder, OP_MAX, size, tensor_unary(builder, OP_ABS, x.imaginary));
    Value *real = tensor_binary(builder, OP_DIV, x.real, size);
    Value *imaginary = tensor_binary(builder, OP_DIV, x.imaginary, size);
    Value *divisor =
        tensor_binary(builder, OP_MUL, two_products(builder, OP_ADD, real, real, imaginary, imaginary), size);
    real = tensor_binary(builder, OP_DIV, real, divisor);
    return (Parts){real, tensor_binary(builder, OP_DIV, tensor_unary(builder, OP_NEG, imaginary), divisor)};
}

// ---- Arithmetic

static Value *unary(const TfStep *step) {
    return tensor_unary(step->builder, (Opcode)step->parameter, tf_input(step, 0));
}

static Value *binary(const TfStep *step) {
    Pair pair = pair_of(step);
    return tensor_binary(step->builder, (Opcode)step->parameter, pair.x, pair.y);
}

static Value *arithmetic(const TfStep *step) {
    TfItem first = tf_numbers_input(step, 0), second = tf_numbers_input(step, 1);
    Opcode code = (Opcode)step->parameter;
    if (!first.is_complex && !second.is_complex) return binary(step);
    Parts x = parts_of(step, 0), y = parts_of(step, 1);
    if (code == OP_ADD || code == OP_SUB)
        return tf_give_complex(step, tensor_binary(step->builder, code, first.tensor, second.tensor));
    return complex_product(step, x, code == OP_DIV ? complex_reciprocal(step->builder, y) : y);
}

static Value *negate(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Value *y = tensor_unary(step->builder, OP_NEG, x.tensor);
    return x.is_complex ? tf_give_complex(step, y) : y;
}

static Value *exponential(const TfStep *step) {
    Builder *builder = step->builder;
    if (!tf_numbers_input(step, 0).is_complex) return tensor_unary(builder, OP_EXP, tf_input(step, 0));
    Parts x = parts_of(step, 0);
    Value *size = tensor_unary(builder, OP_EXP, x.real);
    Value *real = tensor_binary(builder, OP_MUL, size, tensor_unary(builder, OP_COS, x.imaginary));
    return give_parts(step, real, tensor_binary(builder, OP_MUL, size, tensor_unary(builder, OP_SIN, x.imaginary)));
}

static Value *square(const TfStep *step) {
    if (!tf_numbers_input(step, 0).is_complex) return lower_square(step->builder, tf_input(step, 0));
    Parts x = parts_of(step, 0);
    return complex_product(step, x, x);
}

static Value *squared_difference(const TfStep *step) {
    Pair pair = pair_of(step);
    return lower_square(step->builder, tensor_binary(step->builder, OP_SUB, pair.x, pair.y));
}

static Value *reciprocal(const TfStep *step) { return lower_number_with(step->builder, OP_DIV, 1, tf_input(step, 0)); }

static Value *reciprocal_root(const TfStep *step) {
    Value *root = tensor_unary(step->builder, OP_SQRT, lower_widen(step->builder, tf_input(step, 0)));
    return like_input(step, lower_number_with(step->builder, OP_DIV, 1, root));
}

static Value *rounded(const TfStep *step) { return is_float(tf_input(step, 0)) ? unary(step) : tf_input(step, 0); }

static Value *sign(const TfStep *step) { return lower_sign(step->builder, tf_input(step, 0)); }

static Value *function(const TfStep *step) {
    return lower_function(step->builder, (MathFunction)step->parameter, tf_input(step, 0));
}

static Value *power(const TfStep *step) {
    Pair pair = pair_of(step);
    return lower_power(step->builder, pair.x, pair.y);
}

// The parameter is OP_FLOOR or OP_TRUNC, here and for the remainder.
static Value *whole_quotient(const TfStep *step) {
    Builder *builder = step->builder;
    Pair pair = pair_of(step);
    Value *quotient = tensor_binary(builder, OP_DIV, pair.x, pair.y);
    if (is_float(quotient)) return tensor_unary(builder, (Opcode)step->parameter, quotient);
    if (step->parameter == OP_TRUNC || !element_is_signed(quotient->type->element)) return quotient;
    Value *inexact = tensor_binary(builder, OP_NE, tensor_binary(builder, OP_MUL, quotient, pair.y), pair.x);
    Value *negative = lower_with_number(builder, OP_LT, tensor_binary(builder, OP_XOR, pair.x, pair.y), 0);
    Value *too_high = tensor_binary(builder, OP_AND, inexact, negative);
    return lower_select(builder, too_high, lower_with_number(builder, OP_SUB, quotient, 1), quotient);
}

static Value *modulo(const TfStep *step) {
    Pair pair = pair_of(step);
    return lower_remainder(step->builder, pair.x, pair.y, step->parameter == OP_FLOOR);
}

static Value *zero_with_second(const TfStep *step) {
    Value *result = binary(step);
    return zero_where(step->builder, lower_with_number(step->builder, OP_EQ, tf_input(step, 1), 0), result);
}

// `x / y`, or `x` times a logarithm of `y`.
static Value *zero_with_first(const TfStep *step) {
    Builder *builder = step->builder;
    Pair pair = pair_of(step);
    Value *result = step->parameter == OP_DIV ? binary(step)
                                              : tensor_binary(builder, OP_MUL, pair.x,
                                                              tensor_unary(builder, (Opcode)step->parameter, pair.y));
    return zero_where(builder, lower_with_number(builder, OP_EQ, pair.x, 0), result);
}

static Value *angle(const TfStep *step) {
    Pair pair = pair_of(step);
    return lower_angle(step->builder, pair.x, pair.y);
}

static Value *extreme(const TfStep *step) {
    Pair pair = pair_of(step);
    return lower_bound(step->builder, (Opcode)step->parameter, pair.x, pair.y);
}

static Value *clip(const TfStep *step) {
    Value *x = tf_input(step, 0), *least = tf_input(step, 1), *most = tf_input(step, 2);
    return lower_bound(step->builder, OP_MAX, lower_bound(step->builder, OP_MIN, x, most), least);
}

// The count is clamped to the bits there are.
static Value *shift(const TfStep *step) {
    Pair pair = pair_of(step);
    Value *count = lower_clamp(step->builder, pair.y, 0, element_bits(pair.x->type->element) - 1);
    return tensor_binary(step->builder, (Opcode)step->parameter, pair.x, count);
}

static Value *population_count(const TfStep *step) { return tensor_convert(step->builder, unary(step), ELEMENT_U8); }

// ---- Comparisons and choices

static Value *swapped(const TfStep *step) {
    Pair pair = pair_of(step);
    return tensor_binary(step->builder, (Opcode)step->parameter, pair.y, pair.x);
}

static Value *approximately_equal(const TfStep *step) {
    Value *distance = tensor_unary(step->builder, OP_ABS, binary(step));
    return lower_with_number(step->builder, OP_LE, distance, tf_real(step, "tolerance", 1e-5));
}

static Value *is_nan(const TfStep *step) {
    Value *x = tf_input(step, 0);
    return tensor_binary(step->builder, OP_NE, x, x);
}

static Value *against_infinity(const TfStep *step) {
    Value *size = tensor_unary(step->builder, OP_ABS, lower_widen(step->builder, tf_input(step, 0)));
    return lower_with_number(step->builder, (Opcode)step->parameter, size, LOWER_INFINITY);
}

// In the older op, a vector of conditions picks whole rows.
static Value *choose(const TfStep *step) {
    Value *condition = tf_input(step, 0);
    TfItem x = tf_numbers_input(step, 1), y = tf_numbers_input(step, 2);
    if (x.is_complex != y.is_complex) session_fail(step->session, "only one of its choices is complex");
    Shape shape = shape_of(condition->type);
    if (x.is_complex) shape_append(&shape, 1);
    while (step->parameter && shape.rank < tensor_rank(x.tensor)) shape_append(&shape, 1);
    Value *chosen = lower_select(step->builder, lower_reshape(step->builder, condition, shape), x.tensor, y.tensor);
    return x.is_complex ? tf_give_complex(step, chosen) : chosen;
}

// ---- Casts

static int fraction_bits(Element element) {
    return element == ELEMENT_F64 ? 52 : element == ELEMENT_F32 ? 23 : element == ELEMENT_F16 ? 10 : 7;
}

static Value *convert(const TfStep *step, Value *x, Element element) {
    Builder *builder = step->builder;
    Element from = x->type->element;
    int dropped = fraction_bits(from) - fraction_bits(element);
    if (tf_integer(step, "Truncate", 0) && is_float(x) && element_is_float(element) && dropped > 0) {
        Value *bits = lower_with_number(builder, OP_SHR, lower_bitcast(builder, x, element_unsigned(from)), dropped);
        Value *cut = lower_bitcast(builder, lower_with_number(builder, OP_SHL, bits, dropped), from);
        x = lower_surrogate(builder, lower_select(builder, tensor_binary(builder, OP_EQ, x, x), cut, x), x);
    }
    return tensor_convert(builder, x, element);
}

static Value *cast(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    TfType type = tf_type(step, "DstT", TF_UNKNOWN);
    if (type != TF_COMPLEX64 && type != TF_COMPLEX128) {
        Element element = tf_element(step, "DstT", TF_UNKNOWN);
        return convert(step, x.is_complex ? parts_of(step, 0).real : x.tensor, element);
    }
    Value *y = convert(step, x.tensor, type == TF_COMPLEX64 ? ELEMENT_F32 : ELEMENT_F64);
    return x.is_complex ? tf_give_complex(step, y) : give_parts(step, y, build_float(step->builder, y->type, 0));
}

const TfOperator tf_elementwise_operators[] = {
    {"Abs", unary, OP_ABS},
    {"Acos", function, MATH_ACOS},
    {"Acosh", function, MATH_ACOSH},
    {"Add", arithmetic, OP_ADD},
    {"AddV2", arithmetic, OP_ADD},
    {"ApproximateEqual", approximately_equal, OP_SUB},
    {"Asin", function, MATH_ASIN},
    {"Asinh", function, MATH_ASINH},
    {"Atan", unary, OP_ATAN},
    {"Atan2", angle, 0},
    {"Atanh", function, MATH_ATANH},
    {"BitwiseAnd", binary, OP_AND},
    {"BitwiseOr", binary, OP_OR},
    {"BitwiseXor", binary, OP_XOR},
    {"Cast", cast, 0},
    {"Ceil", rounded, OP_CEIL},
    {"ClipByValue", clip, 0},
    {"Cos", unary, OP_COS},
    {"Cosh", function, MATH_COSH},
    {"Div", arithmetic, OP_DIV},
    {"DivNoNan", zero_with_second, OP_DIV},
    {"Equal", binary, OP_EQ},
    {"Erf", unary, OP_ERF},
    {"Erfc", function, MATH_ERFC},
    {"Exp", exponential, 0},
    {"Expm1", unary, OP_EXPM1},
    {"Floor", rounded, OP_FLOOR},
    {"FloorDiv", whole_quotient, OP_FLOOR},
    {"FloorMod", modulo, OP_FLOOR},
    {"Greater", swapped, OP_LT},
    {"GreaterEqual", swapped, OP_LE},
    {"Inv", reciprocal, 0},
    {"Invert", unary, OP_NOT},
    {"IsFinite", against_infinity, OP_LT},
    {"IsInf", against_infinity, OP_EQ},
    {"IsNan", is_nan, 0},
    {"LeftShift", shift, OP_SHL},
    {"Less", binary, OP_LT},
    {"LessEqual", binary, OP_LE},
    {"Log", unary, OP_LOG},
    {"Log1p", unary, OP_LOG1P},
    {"LogicalAnd", binary, OP_AND},
    {"LogicalNot", unary, OP_NOT},
    {"LogicalOr", binary, OP_OR},
    {"Maximum", extreme, OP_MAX},
    {"Minimum", extreme, OP_MIN},
    {"Mod", modulo, OP_TRUNC},
    {"Mul", arithmetic, OP_MUL},
    {"MulNoNan", zero_with_second, OP_MUL},
    {"Neg", negate, 0},
    {"NotEqual", binary, OP_NE},
    {"PopulationCount", population_count, OP_COUNT_ONES},
    {"Pow", power, 0},
    {"RealDiv", arithmetic, OP_DIV},
    {"Reciprocal", reciprocal, 0},
    {"RightShift", shift, OP_SHR},
    {"Rint", rounded, OP_ROUND},
    {"RiscAbs", unary, OP_ABS},
    {"RiscAdd", arithmetic, OP_ADD},
    {"RiscCast", cast, 0},
    {"RiscCeil", rounded, OP_CEIL},
    {"RiscCos", unary, OP_COS},
    {"RiscDiv", arithmetic, OP_DIV},
    {"RiscExp", exponential, 0},
    {"RiscFloor", rounded, OP_FLOOR},
    {"RiscIsFinite", against_infinity, OP_LT},
    {"RiscLog", unary, OP_LOG},
    {"RiscLogicalAnd", binary, OP_AND},
    {"RiscLogicalNot", unary, OP_NOT},
    {"RiscLogicalOr", binary, OP_OR},
    {"RiscMax", binary, OP_MAX},
    {"RiscMin", binary, OP_MIN},
    {"RiscMul", arithmetic, OP_MUL},
    {"RiscNeg", negate, 0},
    {"RiscPow", power, 0},
    {"RiscRem", modulo, OP_TRUNC},
    {"RiscSign", sign, 0},
    {"RiscSub", arithmetic, OP_SUB},
    {"Round", rounded, OP_ROUND},
    {"Rsqrt", reciprocal_root, 0},
    {"Select", choose, true},
    {"SelectV2", choose, false},
    {"Sigmoid", unary, OP_SIGMOID},
    {"Sign", sign, 0},
    {"Sin", unary, OP_SIN},
    {"Sinh", function, MATH_SINH},
    {"Softplus", function, MATH_SOFTPLUS},
    {"Softsign", function, MATH_SOFTSIGN},
    {"Sqrt", unary, OP_SQRT},
    {"Square", square, 0},
    {"SquaredDifference", squared_difference, 0},
    {"Sub", arithmetic, OP_SUB},
    {"Tan", function, MATH_TAN},
    {"Tanh", unary, OP_TANH},
    {"TruncateDiv", whole_quotient, OP_TRUNC},
    {"TruncateMod", modulo, OP_TRUNC},
    {"Xdivy", zero_with_first, OP_DIV},
    {"Xlog1py", zero_with_first, OP_LOG1P},
    {"Xlogy", zero_with_first, OP_LOG},
    {NULL, NULL, 0},
};
