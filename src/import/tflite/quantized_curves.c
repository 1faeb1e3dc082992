// The logistic function, tanh and softmax of quantized tensors. TFLite computes them with tables, so these do too.
#include "base/integer.h"
#include "import/tflite/quantized.h"
#include "ir/evaluate.h"

// `x / 2^count` with ties up.
static Value *shift_to_nearest(Builder *builder, Value *x, int count) {
    return lower_with_number(builder, OP_SHR, lower_with_number(builder, OP_ADD, x, 1 << count >> 1), count);
}

// The last `bits` of a place lie between two entries, and the result has as many more.
static Value *interpolate(Builder *builder, Value *table, Value *place, int bits) {
    Value *index = lower_with_number(builder, OP_SHR, place, bits), *low = tensor_gather(builder, table, index, 0);
    Value *high = tensor_gather(builder, table, lower_with_number(builder, OP_ADD, index, 1), 0);
    Value *rise = tensor_binary(builder, OP_SUB, high, low);
    rise = tensor_binary(builder, OP_MUL, rise, lower_with_number(builder, OP_AND, place, (1 << bits) - 1));
    return tensor_binary(builder, OP_ADD, rise, lower_with_number(builder, OP_SHL, low, bits));
}

// ---- The logistic function and tanh

// In steps of the output, not yet rounded.
static Value *curve(const TfStep *step, Value *centered, Quantized x, Quantized output) {
    Builder *builder = step->builder;
    Value *real = lower_with_number(builder, OP_MUL, tensor_convert(builder, centered, ELEMENT_F32), x.scale);
    return lower_with_number(builder, OP_MUL, tensor_unary(builder, (Opcode)step->parameter, real), 1 / output.scale);
}

// One table of the logistic function, in 256 steps of 1/24, serves both. The input is first given 3 * 2^12 steps a
// unit.
static Value *long_curve(const TfStep *step, Value *centered, double scale) {
    Builder *builder = step->builder;
    int bits = step->parameter == OP_TANH ? 8 : 9, shift = 0;
    double factor = scale * (3 << 12);
    for (; factor <= INT16_MAX / 2.0 && shift < 30; shift++) factor *= 2;
    Value *x = shift_to_nearest(builder, lower_with_number(builder, OP_MUL, centered, (int32_t)factor), shift);
    Value *table = tensor_unary(builder, OP_SIGMOID, lower_progression(builder, ELEMENT_F64, 0, 1.0 / 24, 257));
    table = nearest_integer(builder, lower_with_number(builder, OP_MUL, table, 1 << 16));
    Value *place = lower_with_number(builder, OP_MIN, tensor_unary(builder, OP_ABS, x), 255 << bits);
    Value *rise = lower_with_number(builder, OP_SUB, interpolate(builder, table, place, bits), 1 << (15 + bits));
    rise = shift_to_nearest(builder, rise, step->parameter == OP_TANH ? bits : bits + 1);
    Value *y =
        lower_select(builder, lower_with_number(builder, OP_LT, x, 0), tensor_unary(builder, OP_NEG, rise), rise);
    return step->parameter == OP_TANH ? y : lower_with_number(builder, OP_ADD, y, 1 << 14);
}

// TFLite looks bytes up in a table. Computing them in vectors is faster, and gives the same on every target unless an
// entry lies near a tie.
static Value *lower_curve(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    Value *centered = quantized_centered(builder, x);
    if (has_16_bits(x) && output.scale == 0x1p-15F && x.scale < 1)
        return quantized_finish(builder, long_curve(step, centered, x.scale), output);
    if (!has_16_bits(x) && !has_16_bits(output)) {
        Value *table = curve(step, lower_progression(builder, ELEMENT_I32, x.low, 1, 256), x, output);
        Value *error = tensor_binary(builder, OP_SUB, table, tensor_unary(builder, OP_ROUND, table));
        error = lower_reduce(builder, REDUCE_MAX, tensor_unary(builder, OP_ABS, error), (bool[]){true}, false);
        if (*(const float *)evaluate_known(error) > 0.4998F)
            return tensor_gather(builder, quantized_finish(builder, nearest_integer(builder, table), output),
                                 lower_with_number(builder, OP_SUB, centered, x.low), 0);
    }
    return quantized_finish(builder, nearest_integer(builder, curve(step, centered, x, output)), output);
}

// ---- Softmax

// Differences from the largest input have 5 whole bits, and the sum of their exponentials has 12.
enum { DIFFERENCE_BITS = 5, SUM_BITS = 12 };

// `exp(-real * i)` for each `i` below 256.
static Value *exp_table(Fixed fixed, double real) {
    Builder *builder = fixed.builder;
    Multiplier multiplier = multiplier_of(real * (1 << (31 - DIFFERENCE_BITS)));
    int exponent = (int)larger(multiplier.exponent, 0);
    Value *all = lower_progression(builder, ELEMENT_I32, 0, -1, 256);
    Value *x = fixed_rescale_channels(builder, all, &(Rescaling){.multiplier = multiplier, .bound = 255}, 1);
    Value *vanishes = lower_with_number(builder, OP_LT, all, -((31 << (31 - DIFFERENCE_BITS)) >> exponent));
    return lower_select(builder, vanishes, lower_number(builder, ELEMENT_I32, 0), fixed_exp(fixed, x, DIFFERENCE_BITS));
}

// `x / 2^count` with ties up, for a count from 1.
static Value *round_right(Builder *builder, Value *x, Value *count) {
    count = lower_with_number(builder, OP_MIN, lower_with_number(builder, OP_SUB, count, 1), 31);
    x = lower_with_number(builder, OP_ADD, tensor_binary(builder, OP_SHR, x, count), 1);
    return lower_with_number(builder, OP_SHR, x, 1);
}

// `below` is how far each input lies below the largest.
static Value *softmax_of_bytes(Builder *builder, Value *below, double real, const bool *reduced) {
    Fixed fixed = {builder, 32};
    Value *powers = tensor_gather(builder, exp_table(fixed, real), below, 0);
    Value *sum = round_right(builder, powers, lower_number(builder, ELEMENT_I32, SUM_BITS));
    sum = lower_reduce(builder, REDUCE_SUM, sum, reduced, true);
    Value *headroom = tensor_unary(builder, OP_LEADING_ZEROS, sum);
    Value *fraction = lower_with_number(builder, OP_AND, tensor_binary(builder, OP_SHL, sum, headroom), INT32_MAX);
    Value *shares = fixed_multiply(fixed, powers, fixed_reciprocal(fixed, fraction));
    Value *count = tensor_binary(builder, OP_SUB, lower_number(builder, ELEMENT_I32, SUM_BITS + 31 - 8), headroom);
    return round_right(builder, shares, count);
}

// A function in Q15 at a place of 16 bits, given its values at 1025 even places. Every other one is an entry, moved by
// half the error that interpolation would make at the next.
static Value *look_up(Builder *builder, Value *values, Value *place) {
    values = lower_with_number(builder, OP_MUL, values, 1 << 15);
    Value *entries = nearest_integer(builder, lower_slice_along(builder, values, 0, 0, 2, 512));
    Value *middles = nearest_integer(builder, lower_slice_along(builder, values, 0, 1, 2, 512));
    Value *sums = tensor_binary(builder, OP_ADD, lower_slice_along(builder, values, 0, 2, 2, 512),
                                tensor_convert(builder, entries, ELEMENT_F64));
    Value *errors = tensor_binary(builder, OP_SUB,
                                  nearest_integer(builder, lower_with_number(builder, OP_MUL, sums, 0.5)), middles);
    Value *parts[] = {tensor_binary(builder, OP_SUB, entries, fixed_shift_right(builder, errors, 1)), NULL};
    parts[1] = nearest_integer(builder, lower_part(builder, values, 0, 1024, 1));
    Value *table = lower_with_number(builder, OP_MIN, tensor_concat(builder, parts, 2, 0), INT16_MAX);
    return shift_to_nearest(builder, interpolate(builder, table, lower_clamp(builder, place, 0, UINT16_MAX), 7), 7);
}

// One table has `exp` from -10 to 0, and another the reciprocals from 1 to 2.
static Value *softmax_of_16_bits(Builder *builder, Value *below, double real, const bool *reduced) {
    Value *place = fixed_rescale(builder, tensor_unary(builder, OP_NEG, below), real / (10.0 / UINT16_MAX), UINT16_MAX);
    Value *values = tensor_unary(builder, OP_EXP, lower_progression(builder, ELEMENT_F64, -10, 10.0 / 1024, 1025));
    Value *powers = look_up(builder, values, lower_with_number(builder, OP_ADD, place, UINT16_MAX));
    Value *sum = lower_reduce(builder, REDUCE_SUM, powers, reduced, true);
    Value *headroom = lower_with_number(builder, OP_SUB, tensor_unary(builder, OP_LEADING_ZEROS, sum), 1);
    place = lower_with_number(builder, OP_SUB, tensor_binary(builder, OP_SHL, sum, headroom), 1 << 30);
    values = lower_progression(builder, ELEMENT_F64, 1, 1.0 / 1024, 1025);
    values = tensor_binary(builder, OP_DIV, lower_number(builder, ELEMENT_F64, 1), values);
    Value *shares =
        tensor_binary(builder, OP_MUL, powers, look_up(builder, values, shift_to_nearest(builder, place, 14)));
    return round_right(builder, shares,
                       tensor_binary(builder, OP_SUB, lower_number(builder, ELEMENT_I32, 30), headroom));
}

static Value *lower_quantized_softmax(const TfStep *step) {
    Builder *builder = step->builder;
    int last = tensor_rank(tf_input_of_rank(step, 0, 1, MAX_RANK)) - 1;
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    double real = tf_real(step, "beta", 1) * x.scale;
    Value *q = quantized_centered(builder, x);
    if (output.scale != (has_16_bits(x) ? 0x1p-15F : 0x1p-8F) || !(real > 0) ||
        tensor_dimension(q, last) >= 1 << SUM_BITS) {
        Value *logits = lower_with_number(builder, OP_MUL, tensor_convert(builder, q, ELEMENT_F32), real);
        return lite_quantize(builder, lower_softmax(builder, logits, last, false), lite_output_quantization(step, 0));
    }
    bool reduced[MAX_RANK] = {0};
    reduced[last] = true;
    Value *below = tensor_binary(builder, OP_SUB, lower_reduce(builder, REDUCE_MAX, q, reduced, true), q);
    return quantized_finish(
        builder, (has_16_bits(x) ? softmax_of_16_bits : softmax_of_bytes)(builder, below, real, reduced), output);
}

const TfOperator tf_quantized_curve_operators[] = {
    {"Quantized.LOGISTIC", lower_curve, OP_SIGMOID},
    {"Quantized.SOFTMAX", lower_quantized_softmax, 0},
    {"Quantized.TANH", lower_curve, OP_TANH},
    {0},
};
