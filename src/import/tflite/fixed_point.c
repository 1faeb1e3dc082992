// TFLite rescales a sum `x` in two steps: it rounds `x * mantissa / 2^31` with ties up, and then shifts that right by
// `s` with ties away from zero. Floors of quotients nest, so with `h = floor(x * mantissa / 2^30)` both steps are
//
//     (h + 1 + 2^s - (h < 0 ? 2 : 0)) >> (s + 1)
//
// and `h` is the upper half of `4x * mantissa`. That needs no lanes of 64 bits, but an `x` of less than 2^29. Larger
// ones take both halves of the product.
#include "import/tflite/fixed_point.h"

#include "base/integer.h"

#include <stdlib.h>

enum { SHORT_LIMIT = 1 << 29, ONE_HALF = 1 << 30 };

Multiplier multiplier_of(double real) {
    double size = real < 0 ? -real : real;
    if (!(size > 0x1p-33)) return (Multiplier){0};
    int exponent = 0;
    for (; size >= 1 && exponent <= 30; exponent++) size /= 2;
    for (; size < 0.5; exponent--) size *= 2;
    int64_t mantissa = size < 1 ? (int64_t)(size * 0x1p31 + 0.5) : 0;
    if (mantissa > INT32_MAX) mantissa = ONE_HALF, exponent++;
    if (exponent < -31) return (Multiplier){0};
    if (exponent > 30) mantissa = INT32_MAX, exponent = 30;
    return (Multiplier){(int32_t)(real < 0 ? -mantissa : mantissa), exponent};
}

int32_t short_mantissa(Multiplier multiplier) {
    return (int32_t)smaller(((int64_t)multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
}

static Value *with(Builder *builder, Opcode code, Value *x, int64_t number) {
    return lower_with_number(builder, code, x, (double)number);
}

Value *fixed_shift_right(Builder *builder, Value *x, int count) {
    if (!count) return x;
    x = tensor_binary(builder, OP_ADD, x, with(builder, OP_SHR, x, x->type->lane_bits - 1));
    return with(builder, OP_SHR, with(builder, OP_ADD, x, 1 << (count - 1)), count);
}

// `(floor(x * y / 2^30) + nudge) >> 1`
static Value *multiply_long(Builder *builder, Value *x, Value *y, Value *nudge) {
    Value *high = with(builder, OP_SHL, tensor_binary(builder, OP_MUL_HIGH, x, y), 1);
    Value *low = with(builder, OP_AND, with(builder, OP_SHR, tensor_binary(builder, OP_MUL, x, y), 30), 3);
    return tensor_binary(builder, OP_ADD, high, with(builder, OP_SHR, tensor_binary(builder, OP_ADD, low, nudge), 1));
}

// ---- Rescaling

// The constants of one channel. AWAY is added to a negative number before it is shifted right.
enum { BIAS, LEFT, MANTISSA, NUDGE, OFFSET, AWAY, RIGHT, CONSTANT_COUNT };
typedef struct Constants {
    int32_t items[CONSTANT_COUNT];
} Constants;

static Constants long_constants(Rescaling channel) {
    int exponent = channel.multiplier.exponent, right = (int)larger(-exponent, 0);
    // Ties are all but impossible in a single rounding, unless the multiplier is a power of two.
    bool away = right && !channel.is_floored && (!channel.rounds_once || channel.multiplier.mantissa == ONE_HALF);
    return (Constants){{[BIAS] = channel.bias,
                        [LEFT] = (int32_t)larger(exponent, 0),
                        [MANTISSA] = channel.multiplier.mantissa,
                        [NUDGE] = !channel.rounds_once || !right,
                        [OFFSET] = right ? 1 << (right - 1) : 0,
                        [AWAY] = -away,
                        [RIGHT] = right}};
}

// For a multiplier below 1.
static int64_t rescale_number(const int32_t *own, int64_t x) {
    int64_t product = divide_down(divide_down((x + own[BIAS]) * own[MANTISSA], ONE_HALF) + own[NUDGE], 2);
    return divide_down(product + own[OFFSET] + (product < 0 ? own[AWAY] : 0), (int64_t)1 << own[RIGHT]);
}

// Turns them into those of the short form, if that can be done.
static bool shorten(Constants *constants, Rescaling channel) {
    int32_t *own = constants->items;
    int64_t reach = channel.bound + llabs(channel.bias);
    if (reach < SHORT_LIMIT >> own[LEFT] && own[RIGHT] < 31) {
        own[LEFT] += 2;
        own[OFFSET] = 2 * own[OFFSET] + own[NUDGE];
        own[AWAY] *= 1 + own[NUDGE];
        own[RIGHT]++;
        return true;
    }
    // A channel that training has switched off has a huge bias and a tiny multiplier, and always gives the same.
    if (own[LEFT] || reach > INT32_MAX) return false;
    int64_t result = rescale_number(own, channel.bound);
    *constants = (Constants){{[LEFT] = 2, [OFFSET] = (int32_t)result}};
    return result == rescale_number(long_constants(channel).items, -channel.bound);
}

// One number if all channels have the same.
static Value *constant_of(Builder *builder, const Constants *channels, int64_t count, int which) {
    int32_t *numbers = lower_allocate_table(builder, count);
    bool uniform = true;
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = channels[i].items[which];
        uniform &= numbers[i] == numbers[0];
    }
    return lower_literal(builder, ELEMENT_I32, (Shape){!uniform, {count}}, numbers);
}

static bool is_number(const Value *x, int64_t number) {
    Scalar own;
    return tensor_is_uniform(x, &own) && scalar_to_integer(own) == number;
}

static Value *unless_zero(Builder *builder, Opcode code, Value *x, Value *y) {
    return is_number(y, 0) ? x : tensor_binary(builder, code, x, y);
}

// `x + offset`, and `away` more where `sign` is negative.
static Value *add_offset(Builder *builder, Value *x, Value *sign, Value *const *constants) {
    x = tensor_binary(builder, OP_ADD, x, constants[OFFSET]);
    if (is_number(constants[AWAY], 0)) return x;
    Value *away = tensor_binary(builder, OP_AND, with(builder, OP_SHR, sign, 31), constants[AWAY]);
    return tensor_binary(builder, OP_ADD, x, away);
}

Value *fixed_rescale_channels(Builder *builder, Value *x, const Rescaling *channels, int64_t count) {
    if (!count) return x;
    Constants *all = NEW_ARRAY(builder_module(builder)->scratch, Constants, (size_t)count);
    bool is_short = true;
    for (int64_t i = 0; i < count && is_short; i++) {
        all[i] = long_constants(channels[i]);
        is_short = shorten(&all[i], channels[i]);
    }
    for (int64_t i = 0; i < count && !is_short; i++) all[i] = long_constants(channels[i]);
    Value *constants[CONSTANT_COUNT];
    for (int i = 0; i < CONSTANT_COUNT; i++) constants[i] = constant_of(builder, all, count, i);

    x = unless_zero(builder, OP_ADD, x, constants[BIAS]);
    if (is_short) {
        if (is_number(constants[MANTISSA], ONE_HALF))
            x = unless_zero(builder, OP_SHL, x, with(builder, OP_SUB, constants[LEFT], 2));
        else
            x = tensor_binary(builder, OP_MUL_HIGH, tensor_binary(builder, OP_SHL, x, constants[LEFT]),
                              constants[MANTISSA]);
        return tensor_binary(builder, OP_SHR, add_offset(builder, x, x, constants), constants[RIGHT]);
    }
    x = multiply_long(builder, unless_zero(builder, OP_SHL, x, constants[LEFT]), constants[MANTISSA], constants[NUDGE]);
    Value *whole = tensor_binary(builder, OP_SHR, x, constants[RIGHT]);
    Value *rest = tensor_binary(builder, OP_SUB, x, tensor_binary(builder, OP_SHL, whole, constants[RIGHT]));
    Value *carry = tensor_binary(builder, OP_SHR, add_offset(builder, rest, x, constants), constants[RIGHT]);
    return tensor_binary(builder, OP_ADD, whole, with(builder, OP_AND, carry, 1));
}

Value *fixed_rescale(Builder *builder, Value *x, double real, int64_t bound) {
    return fixed_rescale_channels(builder, x, &(Rescaling){.multiplier = multiplier_of(real), .bound = bound}, 1);
}

// ---- Functions

static int32_t largest(Fixed fixed) { return INT32_MAX >> (32 - fixed.bits); }

// Rounded to 32 bits first.
static int32_t constant(Fixed fixed, double real, int whole) {
    int64_t size = (int64_t)((real < 0 ? -real : real) * (double)(1U << (31 - whole)) + 0.5);
    if (fixed.bits == 16) size = (size + (1 << 15)) >> 16;
    return (int32_t)(real < 0 ? -size : size);
}

static Value *number(Fixed fixed, int32_t value) { return lower_number(fixed.builder, ELEMENT_I32, value); }

Value *fixed_multiply(Fixed fixed, Value *x, Value *y) {
    Builder *builder = fixed.builder;
    if (fixed.bits == 32) return multiply_long(builder, x, y, number(fixed, 1));
    return with(builder, OP_SHR, with(builder, OP_ADD, tensor_binary(builder, OP_MUL, x, y), 1 << 14), 15);
}

Value *fixed_multiply_by(Fixed fixed, Value *x, int32_t factor) {
    return fixed_multiply(fixed, x, number(fixed, factor));
}

static Value *where(Fixed fixed, Opcode comparison, Value *x, int32_t limit, Value *yes, Value *no) {
    return lower_select(fixed.builder, with(fixed.builder, comparison, x, limit), yes, no);
}

Value *fixed_shift_left(Fixed fixed, Value *x, int count) {
    Builder *builder = fixed.builder;
    count = (int)smaller(count, fixed.bits - 1);
    int32_t limit = largest(fixed) >> count;
    if (fixed.bits == 16) return lower_clamp(builder, with(builder, OP_SHL, x, count), INT16_MIN, INT16_MAX);
    Value *shifted = with(builder, OP_SHL, with(builder, OP_MAX, x, -limit - 1), count);
    return where(fixed, OP_LE, x, limit, shifted, number(fixed, largest(fixed)));
}

// For an `x` from -1/4 to 0: Taylor's series about -1/8, to the fourth power.
static Value *exp_near_zero(Fixed fixed, Value *x) {
    Builder *builder = fixed.builder;
    int32_t middle = constant(fixed, 0.8824969025845955, 0);
    x = with(builder, OP_ADD, x, constant(fixed, 0.125, 0));
    Value *square = fixed_multiply(fixed, x, x), *cube = fixed_multiply(fixed, square, x);
    Value *sum =
        tensor_binary(builder, OP_ADD, fixed_shift_right(builder, fixed_multiply(fixed, square, square), 2), cube);
    sum = tensor_binary(builder, OP_ADD, fixed_multiply_by(fixed, sum, constant(fixed, 1.0 / 3, 0)), square);
    sum = tensor_binary(builder, OP_ADD, x, fixed_shift_right(builder, sum, 1));
    return with(builder, OP_MIN, with(builder, OP_ADD, fixed_multiply_by(fixed, sum, middle), middle), largest(fixed));
}

Value *fixed_exp(Fixed fixed, Value *x, int whole) {
    Builder *builder = fixed.builder;
    int32_t quarter = constant(fixed, 0.25, whole);
    Value *part = with(builder, OP_SUB, with(builder, OP_AND, x, quarter - 1), quarter);
    Value *result = exp_near_zero(fixed, with(builder, OP_SHL, part, whole));
    // Each bit of the quarters that remain stands for a factor.
    Value *quarters = tensor_binary(builder, OP_SUB, part, x);
    double factor = 0.7788007830714049;
    for (int bit = 0; bit < smaller(whole, 5) + 2; bit++) {
        Value *lowered = fixed_multiply_by(fixed, result, constant(fixed, factor, 0));
        result = where(fixed, OP_EQ, with(builder, OP_AND, quarters, quarter << bit), 0, result, lowered);
        factor *= factor;
    }
    if (whole > 5) result = where(fixed, OP_LT, x, constant(fixed, -32, whole), number(fixed, 0), result);
    return where(fixed, OP_EQ, x, 0, number(fixed, largest(fixed)), result);
}

// `2 / (1 + x)` with two whole bits, by Newton's method.
static Value *twice_reciprocal(Fixed fixed, Value *x) {
    Builder *builder = fixed.builder;
    Value *half = with(builder, OP_ADD, with(builder, OP_SHR, x, 1), constant(fixed, 0.5, 0));
    Value *guess = with(builder, OP_ADD, fixed_multiply_by(fixed, half, constant(fixed, -32.0 / 17, 2)),
                        constant(fixed, 48.0 / 17, 2));
    Value *one = number(fixed, constant(fixed, 1, 2));
    for (int round = 0; round < 3; round++) {
        Value *error = tensor_binary(builder, OP_SUB, one, fixed_multiply(fixed, half, guess));
        guess = tensor_binary(builder, OP_ADD, guess, with(builder, OP_SHL, fixed_multiply(fixed, guess, error), 2));
    }
    return guess;
}

Value *fixed_reciprocal(Fixed fixed, Value *x) { return fixed_shift_left(fixed, twice_reciprocal(fixed, x), 1); }

static Value *exp_of_minus_size(Fixed fixed, Value *x, int whole) {
    return fixed_exp(fixed, tensor_unary(fixed.builder, OP_NEG, tensor_unary(fixed.builder, OP_ABS, x)), whole);
}

Value *fixed_logistic(Fixed fixed, Value *x, int whole) {
    Value *upper = fixed_reciprocal(fixed, exp_of_minus_size(fixed, x, whole));
    Value *lower = tensor_binary(fixed.builder, OP_SUB, number(fixed, largest(fixed)), upper);
    Value *result = where(fixed, OP_LT, x, 0, lower, upper);
    return where(fixed, OP_EQ, x, 0, number(fixed, constant(fixed, 0.5, 0)), result);
}

Value *fixed_tanh(Fixed fixed, Value *x, int whole) {
    Value *size = twice_reciprocal(fixed, exp_of_minus_size(fixed, x, whole + 1));
    size = fixed_shift_left(fixed, with(fixed.builder, OP_SUB, size, constant(fixed, 1, 2)), 2);
    Value *result = where(fixed, OP_LT, x, 0, tensor_unary(fixed.builder, OP_NEG, size), size);
    return where(fixed, OP_EQ, x, 0, number(fixed, 0), result);
}
