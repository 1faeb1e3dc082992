// Arithmetic, piecewise linear activations, pools, reductions and resizing of quantized tensors.
#include "import/tflite/quantized.h"

#include "base/integer.h"
#include "import/lower/quantize.h"

#include <inttypes.h>

// ---- Operands

static Quantized describe(const TfStep *step, Quantization own, const char *role) {
    Element element = ELEMENT_BOOL;
    tf_type_element(own.type, &element);
    if ((element != ELEMENT_I8 && element != ELEMENT_U8 && element != ELEMENT_I16) || own.count != 1 ||
        !(own.scales[0] > 0))
        session_fail(step->session, "its %s must have 8 or 16 bits and one positive scale", role);
    int32_t count = 1 << element_bits(element), zero = (int32_t)own.zeros[0];
    int32_t low = (element_is_signed(element) ? -count / 2 : 0) - zero;
    return (Quantized){NULL, element, own.scales[0], zero, low, low + count - 1};
}

Quantized quantized_input(const TfStep *step, size_t index) {
    Value *q = tf_input(step, index);
    Quantized x = describe(step, lite_input_quantization(step, index), "input");
    if (q->type->element != x.element) session_fail(step->session, "its input is %s", lower_type_text(q));
    x.q = q;
    return x;
}

static int32_t steps_to(Quantized output, float real) {
    float steps = real / output.scale;
    int64_t rounded = scalar_to_integer(scalar_from_double(ELEMENT_I32, (double)steps + (steps < 0 ? -0.5 : 0.5)));
    return (int32_t)smaller(larger(rounded, output.low), output.high);
}

enum { RELU_0_TO_1 = -1 }; // which cannot be fused

static Quantized activated(Quantized output, int64_t activation) {
    Quantized result = output;
    if (activation == LITE_RELU || activation == LITE_RELU6 || activation == RELU_0_TO_1) result.low = 0;
    if (activation == LITE_RELU_N1_TO_1) result.low = steps_to(output, -1);
    if (activation == LITE_RELU_N1_TO_1 || activation == RELU_0_TO_1) result.high = steps_to(output, 1);
    if (activation == LITE_RELU6) result.high = steps_to(output, 6);
    return result;
}

Quantized quantized_plain_output(const TfStep *step) {
    return describe(step, lite_output_quantization(step, 0), "output");
}

Quantized quantized_output(const TfStep *step) {
    return activated(quantized_plain_output(step), tf_integer(step, "fused_activation_function", LITE_NONE));
}

Value *quantized_centered(Builder *builder, Quantized x) {
    return lower_with_number(builder, OP_SUB, tensor_convert(builder, x.q, ELEMENT_I32), x.zero);
}

Value *quantized_factor(Builder *builder, Quantized x) {
    return lower_center(builder, x.q, lower_number(builder, x.element, x.zero), ELEMENT_I32);
}

// The zero point comes last, where the next op's cancels it.
Value *quantized_finish(Builder *builder, Value *centered, Quantized output) {
    centered = lower_clamp(builder, centered, output.low, output.high);
    return tensor_convert(builder, lower_with_number(builder, OP_ADD, centered, output.zero), output.element);
}

Value *quantized_rescale(Builder *builder, Value *x, double real, int64_t bound, Quantized output) {
    Rescaling rescaling = {.multiplier = multiplier_of(real), .bound = bound, .is_floored = output.low >= 0};
    return quantized_finish(builder, fixed_rescale_channels(builder, x, &rescaling, 1), output);
}

Value *nearest_integer(Builder *builder, Value *x) {
    return tensor_convert(builder, tensor_unary(builder, OP_ROUND, x), ELEMENT_I32);
}

// ---- Arithmetic

static Value *lower_requantize(const TfStep *step) {
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    return quantized_rescale(step->builder, quantized_centered(step->builder, x), (double)x.scale / output.scale,
                             quantized_bound(x), output);
}

// Both sides get one scale, with `extra` more bits. OP_MUL squares their difference.
static Value *lower_sum(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, 0), y = quantized_input(step, 1), output = quantized_output(step);
    bool squares = step->parameter == OP_MUL, wide = has_16_bits(x) || has_16_bits(y);
    int extra = squares ? (wide ? 0 : 7) : wide ? 15 : 20;
    double common = 2.0 * (x.scale > y.scale ? x.scale : y.scale);
    Value *sides[2];
    for (int i = 0; i < 2; i++) {
        Quantized own = i ? y : x;
        Value *side = lower_with_number(builder, OP_SHL, quantized_centered(builder, own), extra);
        sides[i] = fixed_rescale(builder, side, own.scale / common, quantized_bound(own) << extra);
    }
    Value *sum = tensor_binary(builder, step->parameter == OP_ADD ? OP_ADD : OP_SUB, sides[0], sides[1]);
    int64_t bound = larger(quantized_bound(x), quantized_bound(y)) << extra;
    double unit = common / (1 << extra);
    if (!squares) return quantized_rescale(builder, sum, unit / output.scale, bound, output);
    return quantized_rescale(builder, tensor_binary(builder, OP_MUL, sum, sum), unit * unit / output.scale,
                             bound * bound, output);
}

static Value *lower_product(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, 0), y = quantized_input(step, 1), output = quantized_output(step);
    Value *left = quantized_centered(builder, x), *right = quantized_centered(builder, y);
    return quantized_rescale(builder, tensor_binary(builder, OP_MUL, left, right),
                             (double)x.scale * y.scale / output.scale, quantized_bound(x) * quantized_bound(y), output);
}

// ---- Activations

static Value *lower_relu(const TfStep *step) {
    Quantized x = quantized_input(step, 0), output = activated(quantized_output(step), step->parameter);
    return quantized_rescale(step->builder, quantized_centered(step->builder, x), (double)x.scale / output.scale,
                             quantized_bound(x), output);
}

// The parameter says whether the slope is an input.
static Value *lower_leaky_relu(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    Quantized slope = step->parameter ? quantized_input(step, 1) : (Quantized){.high = 1};
    if (!step->parameter) slope.scale = (float)tf_real(step, "alpha", 0);
    Value *centered = quantized_centered(builder, x), *below = centered;
    if (step->parameter) below = tensor_binary(builder, OP_MUL, centered, quantized_centered(builder, slope));
    below = fixed_rescale(builder, below, (double)x.scale * slope.scale / output.scale,
                          quantized_bound(x) * quantized_bound(slope));
    Rescaling upper = {
        .multiplier = multiplier_of((double)x.scale / output.scale), .bound = x.high, .is_floored = true};
    Value *above = fixed_rescale_channels(builder, centered, &upper, 1);
    return quantized_finish(
        builder, lower_select(builder, lower_with_number(builder, OP_LT, centered, 0), below, above), output);
}

// In numbers of 16 bits: `x` on the output's scale, times `x / 3` saturated and moved from [-1, 1] to [0, 1].
static Value *lower_quantized_hard_swish(const TfStep *step) {
    Builder *builder = step->builder;
    Fixed fixed = {builder, 16};
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    float fine_scale = x.scale / 128;
    Multiplier to_output = multiplier_of(fine_scale / output.scale),
               to_gate = multiplier_of(fine_scale / (3.0F / 32768));
    if (has_16_bits(x) || to_output.exponent > 0)
        session_fail(step->session, "its input must have 8 bits, and less than 128 times the scale of its output");
    Value *fine = lower_with_number(builder, OP_SHL, quantized_centered(builder, x), 7), *gate = fine;
    if (to_gate.exponent > 1) gate = fixed_shift_left(fixed, gate, to_gate.exponent - 1);
    gate = fixed_multiply_by(fixed, gate, short_mantissa(to_gate));
    gate =
        to_gate.exponent > 0 ? fixed_shift_left(fixed, gate, 1) : fixed_shift_right(builder, gate, -to_gate.exponent);
    gate = lower_with_number(builder, OP_SHR, lower_with_number(builder, OP_ADD, gate, 1 << 15), 1);
    Value *product = tensor_binary(builder, OP_MUL, gate, fixed_multiply_by(fixed, fine, short_mantissa(to_output)));
    // Its magnitude is cut to 15 bits fewer, and then rounded.
    int count = (int)smaller(-to_output.exponent, 16);
    Value *size = tensor_unary(builder, OP_ABS, product);
    size = lower_with_number(builder, OP_SHR, lower_with_number(builder, OP_ADD, size, (1 << count >> 1) << 15),
                             15 + count);
    Value *negative = lower_with_number(builder, OP_LT, product, 0);
    return quantized_finish(builder, lower_select(builder, negative, tensor_unary(builder, OP_NEG, size), size),
                            output);
}

// ---- Pools and reductions

// A pool works on the integers as they are, whatever its output's scale.
static Value *lower_pool(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = channels_first(builder, tf_input_of_rank(step, 0, 4, 4));
    Quantized output = quantized_output(step);

    Window window = lite_window(step, x, NULL);
    if (step->parameter == OP_MAX) {
        x = lower_max_pool(builder, tensor_convert(builder, x, ELEMENT_I32), &window);
    } else {
        // The sums are exact. This factor outweighs the error of the division, and so moves ties away from zero, but
        // no other average comes near enough to one.
        bool wide = has_16_bits(quantized_input(step, 0)) || window.sizes[0] * window.sizes[1] > 1024;
        x = lower_average_pool(builder, tensor_convert(builder, x, wide ? ELEMENT_F64 : ELEMENT_F32), &window, false);
        x = nearest_integer(builder, lower_with_number(builder, OP_MUL, x, 1 + (wide ? 0x1p-48 : 0x1p-21)));
    }
    return quantized_finish(builder, lower_with_number(builder, OP_SUB, channels_last(builder, x), output.zero),
                            output);
}

static Value *lower_mean_or_sum(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, 0), output = quantized_output(step);
    List axes = tf_known_integers(step, 1, "axes");
    bool reduced[MAX_RANK] = {0};
    for (size_t i = 0; i < axes.count; i++)
        reduced[checked_axis(step->session, axes.items[i], tensor_rank(x.q))] = true;
    Value *sum =
        lower_reduce(builder, REDUCE_SUM, quantized_centered(builder, x), reduced, tf_integer(step, "keep_dims", 0));
    int64_t count = larger(x.q->type->element_count / larger(sum->type->element_count, 1), 1);
    Multiplier multiplier = multiplier_of((double)x.scale / output.scale);
    if (step->parameter == REDUCE_MEAN) {
        int shift = (int)smaller(smaller(63 - __builtin_clzll((uint64_t)count), 32), 31 + multiplier.exponent);
        multiplier =
            (Multiplier){(int32_t)(((int64_t)multiplier.mantissa << shift) / count), multiplier.exponent - shift};
    }
    Rescaling rescaling = {.multiplier = multiplier, .bound = smaller(count, INT32_MAX) * quantized_bound(x)};
    return quantized_finish(builder, fixed_rescale_channels(builder, sum, &rescaling, 1), output);
}

// ---- Resizing

enum { PLACE_BITS = 10, PLACE_ONE = 1 << PLACE_BITS };

// The result has PLACE_BITS more bits.
static Value *interpolate(const TfStep *step, Value *x, int axis, int64_t size) {
    Builder *builder = step->builder;
    int64_t length = tensor_dimension(x, axis), corners = tf_integer(step, "align_corners", 0) && size > 1;
    if (size < 1 || size > INT32_MAX || !length || length > INT32_MAX)
        session_fail(step->session, "it cannot resize an axis from %" PRId64 " to %" PRId64, length, size);
    int64_t pace = (PLACE_ONE * (length - corners) + (size - corners) / 2) / (size - corners);
    int64_t start = tf_integer(step, "half_pixel_centers", 0) ? pace / 2 - PLACE_ONE / 2 : 0;
    int64_t *lows = lower_allocate_table(builder, size), *highs = lower_allocate_table(builder, size);
    double *weights = lower_allocate_table(builder, size);
    for (int64_t i = 0; i < size; i++) {
        int64_t place = smaller(larger(start + i * pace, 0), (length - 1) * PLACE_ONE);
        lows[i] = place / PLACE_ONE;
        highs[i] = divide_up(place, PLACE_ONE);
        weights[i] = (double)(place % PLACE_ONE);
    }
    Value *low = tensor_gather(builder, x, lower_indices(builder, lows, size), axis);
    Value *rise =
        tensor_binary(builder, OP_SUB, tensor_gather(builder, x, lower_indices(builder, highs, size), axis), low);
    rise = lower_with_vector(builder, OP_MUL, rise, lower_numbers(builder, x->type->element, weights, size), axis);
    return tensor_binary(builder, OP_ADD, rise, lower_with_number(builder, OP_SHL, low, PLACE_BITS));
}

static Value *lower_resize_bilinear(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input_of_rank(step, 0, 4, 4);
    Quantized input = quantized_input(step, 0);
    List sizes = tf_known_integers(step, 1, "size");
    if (sizes.count != 2) session_fail(step->session, "its size must have two numbers");
    x = tensor_convert(builder, x, has_16_bits(input) ? ELEMENT_I64 : ELEMENT_I32);
    for (int axis = 2; axis; axis--) x = interpolate(step, x, axis, sizes.items[axis - 1]);
    return tensor_convert(builder, fixed_shift_right(builder, x, 2 * PLACE_BITS), input.element);
}

const TfOperator tf_quantized_operators[] = {
    {"Quantized.ADD", lower_sum, OP_ADD},
    {"Quantized.AVERAGE_POOL_2D", lower_pool, OP_ADD},
    {"Quantized.HARD_SWISH", lower_quantized_hard_swish, 0},
    {"Quantized.LEAKY_RELU", lower_leaky_relu, false},
    {"Quantized.MAX_POOL_2D", lower_pool, OP_MAX},
    {"Quantized.MEAN", lower_mean_or_sum, REDUCE_MEAN},
    {"Quantized.MUL", lower_product, 0},
    {"Quantized.PRELU", lower_leaky_relu, true},
    {"Quantized.QUANTIZE", lower_requantize, 0},
    {"Quantized.RELU", lower_relu, LITE_RELU},
    {"Quantized.RELU6", lower_relu, LITE_RELU6},
    {"Quantized.RELU_0_TO_1", lower_relu, RELU_0_TO_1},
    {"Quantized.RELU_N1_TO_1", lower_relu, LITE_RELU_N1_TO_1},
    {"Quantized.RESIZE_BILINEAR", lower_resize_bilinear, 0},
    {"Quantized.SQUARED_DIFFERENCE", lower_sum, OP_MUL},
    {"Quantized.SUB", lower_sum, OP_SUB},
    {"Quantized.SUM", lower_mean_or_sum, REDUCE_SUM},
    {0},
};
