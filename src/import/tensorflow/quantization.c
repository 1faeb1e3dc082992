// Quantization by ranges of floats, real and simulated. A range is computed as tensors, which fold if it is constant.
#include "import/lower/math.h"
#include "import/lower/quantize.h"
#include "import/tensorflow/node.h"

typedef struct Range {
    Value *least, *most;
} Range;

// The integers that stand for a range.
typedef struct Levels {
    double least, most;
} Levels;

static Levels levels_of(const TfStep *step, int64_t bits, bool is_signed) {
    if (bits < 1 || bits > 32) session_fail(step->session, "it cannot quantize to %lld bits", (long long)bits);
    double count = (double)(INT64_C(1) << bits), least = is_signed ? -count / 2 : 0;
    return (Levels){least, least + count - 1};
}

static Levels narrowed(const TfStep *step, Levels levels) {
    return (Levels){levels.least + (tf_integer(step, "narrow_range", 0) != 0), levels.most};
}

// Inputs 1 and 2, shaped so that they broadcast along `axis` of `x`. If that is -1, they are single numbers.
static Range range_input(const TfStep *step, const Value *x, int64_t axis, Element element) {
    Shape shape = {0};
    if (axis != -1) {
        int along = checked_axis(step->session, axis, tensor_rank(x));
        for (int i = along; i < tensor_rank(x); i++) shape_append(&shape, i == along ? tensor_dimension(x, i) : 1);
    }
    Value *ends[2];
    for (size_t i = 0; i < 2; i++)
        ends[i] = tensor_convert(step->builder, lower_reshape(step->builder, tf_input(step, i + 1), shape), element);
    return (Range){ends[0], ends[1]};
}

static Range range_attributes(const TfStep *step, const Value *x, const char *least, const char *most, double reach) {
    Value *first = lower_number(step->builder, x->type->element, tf_real(step, least, -reach));
    return (Range){first, lower_number(step->builder, x->type->element, tf_real(step, most, reach))};
}

static Value *width_of(Builder *builder, Range range) {
    return tensor_binary(builder, OP_SUB, range.most, range.least);
}

static Value *clamp_to(Builder *builder, Value *x, Range range) {
    return tensor_binary(builder, OP_MAX, tensor_binary(builder, OP_MIN, x, range.most), range.least);
}

static Value *round_half_up(Builder *builder, Value *x) {
    return tensor_unary(builder, OP_FLOOR, lower_with_number(builder, OP_ADD, x, 0.5));
}

// Twice the fraction is exact, and truncates to the step away from zero.
static Value *round_half_away(Builder *builder, Value *x) {
    Value *whole = tensor_unary(builder, OP_TRUNC, x), *fraction = tensor_binary(builder, OP_SUB, x, whole);
    return tensor_binary(builder, OP_ADD, whole, tensor_unary(builder, OP_TRUNC, lower_scale(builder, fraction, 2)));
}

// A quotient that decides ties.
static Value *over_number(Builder *builder, Value *x, double number) {
    return lower_exact_quotient(builder, x, build_float(builder, x->type, number));
}

// ---- Fake quantization

typedef enum RangeSource { FROM_ATTRIBUTES, FROM_INPUTS, FOR_EACH_CHANNEL } RangeSource;

// Passes the gradient of `y` straight to `x` where that is inside the range, and otherwise to the end that it is
// beyond.
static Value *straight_through(Builder *builder, Value *y, Value *x, Range range, Range ends) {
    Value *rest = lower_select(builder, tensor_binary(builder, OP_LT, range.most, x), ends.most, x);
    return lower_surrogate(builder, y,
                           lower_select(builder, tensor_binary(builder, OP_LT, x, range.least), ends.least, rest));
}

// The range moves so that zero is one of its levels. One of no width gives zeros.
static Value *fake_quantize(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    Range range =
        step->parameter == FROM_ATTRIBUTES
            ? range_attributes(step, x, "min", "max", 6)
            : range_input(step, x, step->parameter == FROM_INPUTS ? -1 : tensor_rank(x) - 1, x->type->element);
    const Range given = range;
    Levels levels = narrowed(step, levels_of(step, tf_integer(step, "num_bits", 8), false));
    Value *width = width_of(builder, range), *empty = lower_with_number(builder, OP_EQ, width, 0);
    width = lower_select(builder, empty, build_float(builder, width->type, 1), width);
    Value *scale = over_number(builder, width, levels.most - levels.least);
    Value *inverse = lower_number_with(builder, OP_DIV, levels.most - levels.least, width);
    Value *zero = lower_number_with(builder, OP_SUB, levels.least, tensor_binary(builder, OP_DIV, range.least, scale));
    zero = round_half_away(builder, lower_clamp(builder, zero, levels.least, levels.most));
    Value *lowest = lower_number_with(builder, OP_SUB, levels.least, zero);
    range.least = tensor_binary(builder, OP_MUL, lowest, scale);
    range.most = tensor_binary(builder, OP_MUL, lower_number_with(builder, OP_SUB, levels.most, zero), scale);
    scale = lower_select(builder, empty, build_float(builder, scale->type, 0), scale);

    Value *y = tensor_binary(builder, OP_SUB, clamp_to(builder, x, range), range.least);
    y = tensor_binary(builder, OP_ADD, tensor_binary(builder, OP_MUL, y, inverse), lowest);
    y = tensor_binary(builder, OP_MUL, round_half_up(builder, y), scale);
    return lower_surrogate(builder, y, lower_select(builder, empty, x, straight_through(builder, y, x, range, given)));
}

// ---- Scaling alone, by the most at which both ends of a range fit

static Value *scale_for_end(Builder *builder, double level, Value *end) {
    Value *limits = lower_number_with(builder, OP_LT, 0, lower_with_number(builder, OP_MUL, end, level));
    Value *scale = lower_number_with(builder, OP_DIV, level, end);
    return lower_select(builder, limits, scale, build_float(builder, end->type, 0x1.fffffep127));
}

// Widens the range to what the levels then stand for.
static Value *fit_scale(Builder *builder, Levels levels, Range *range) {
    Value *scale = scale_for_end(builder, levels.least, range->least);
    scale = tensor_binary(builder, OP_MIN, scale, scale_for_end(builder, levels.most, range->most));
    range->least = lower_number_with(builder, OP_DIV, levels.least, scale);
    range->most = lower_number_with(builder, OP_DIV, levels.most, scale);
    return scale;
}

// The parameter is the op's version.
static Value *quantize_and_dequantize(const TfStep *step) {
    Builder *builder = step->builder;
    Value *given = tf_input(step, 0), *x = lower_widen(builder, given);
    int64_t axis = tf_integer(step, "axis", -1);
    int64_t bits =
        step->parameter == 3 ? tf_known_integer(step, 3, "the number of bits") : tf_integer(step, "num_bits", 8);
    bool is_signed = tf_integer(step, "signed_input", 1);
    Levels levels = levels_of(step, bits, is_signed);
    if (is_signed) levels = narrowed(step, levels);
    Range range;
    bool is_given = tf_integer(step, "range_given", step->parameter == 3);
    if (is_given) {
        range = step->parameter == 1 ? range_attributes(step, x, "input_min", "input_max", 0)
                                     : range_input(step, x, axis, x->type->element);
    } else {
        bool reduced[MAX_RANK];
        for (int i = 0; i < MAX_RANK; i++) reduced[i] = i != axis;
        range.least = lower_reduce(builder, REDUCE_MIN, x, reduced, true);
        range.most = lower_reduce(builder, REDUCE_MAX, x, reduced, true);
    }
    const Range asked = range;
    Value *scale = fit_scale(builder, levels, &range), *zero = lower_number(builder, x->type->element, 0);
    Value *y = lower_clamp(builder, tensor_binary(builder, OP_MUL, x, scale), levels.least, levels.most);
    bool up = tf_choice(step, "round_mode", (const char *const[]){"HALF_TO_EVEN", "HALF_UP", NULL});
    y = tensor_binary(builder, OP_DIV, up ? round_half_up(builder, y) : tensor_unary(builder, OP_ROUND, y), scale);
    y = is_given && step->parameter == 4 ? straight_through(builder, y, x, asked, (Range){zero, zero})
                                         : lower_surrogate(builder, y, x);
    return tensor_convert(builder, y, given->type->element);
}

// ---- To integers and back

typedef enum Mode { MIN_COMBINED, MIN_FIRST, SCALED } Mode;

static Mode read_mode(const TfStep *step) {
    return (Mode)tf_choice(step, "mode", (const char *const[]){"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL});
}

// The range grows to hold zero, and to a least width.
static Range usable_range(const TfStep *step, Range range) {
    Builder *builder = step->builder;
    Value *size = lower_with_number(builder, OP_MAX, tensor_unary(builder, OP_ABS, range.least), 1);
    size = tensor_binary(builder, OP_MAX, size, tensor_unary(builder, OP_ABS, range.most));
    range.least = lower_with_number(builder, OP_MIN, range.least, 0);
    Value *end = tensor_binary(builder, OP_ADD, range.least,
                               lower_scale(builder, size, tf_real(step, "ensure_minimum_range", 0.01)));
    range.most = lower_with_number(builder, OP_MAX, tensor_binary(builder, OP_MAX, range.most, end), 0);
    return range;
}

static Value *quantize(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    Element element = tf_element(step, "T", TF_UNKNOWN);
    Levels levels = levels_of(step, element_bits(element), element_is_signed(element));
    int64_t axis = tf_integer(step, "axis", -1);
    Range range = usable_range(step, range_input(step, x, axis, x->type->element));
    Mode mode = read_mode(step);
    if (mode == SCALED) {
        Value *scale = fit_scale(builder, narrowed(step, levels), &range);
        x = tensor_binary(builder, OP_MUL, clamp_to(builder, x, range), scale);
        bool even = tf_choice(step, "round_mode", (const char *const[]){"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN", NULL});
        x = even ? tensor_unary(builder, OP_ROUND, x) : round_half_away(builder, x);
    } else {
        Value *scale = lower_number_with(builder, OP_DIV, levels.most - levels.least, width_of(builder, range));
        x = clamp_to(builder, x, range);
        if (mode == MIN_FIRST) {
            Value *first = round_half_away(builder, tensor_binary(builder, OP_MUL, range.least, scale));
            x = tensor_binary(builder, OP_SUB, round_half_away(builder, tensor_binary(builder, OP_MUL, x, scale)),
                              first);
        } else {
            x = tensor_binary(builder, OP_MUL, tensor_binary(builder, OP_SUB, x, range.least), scale);
        }
        x = round_half_away(builder, lower_with_number(builder, OP_ADD, x, levels.least));
    }
    Shape shape = {axis != -1, {range.least->type->element_count}};
    tf_set_output(step, 1, lower_reshape(builder, range.least, shape));
    tf_set_output(step, 2, lower_reshape(builder, range.most, shape));
    return tensor_convert(builder, x, element);
}

static Value *dequantize(const TfStep *step) {
    Builder *builder = step->builder;
    Value *q = tf_input(step, 0), *x = tensor_convert(builder, q, ELEMENT_F32);
    Levels levels = levels_of(step, element_bits(q->type->element), element_is_signed(q->type->element));
    Range range = range_input(step, x, tf_integer(step, "axis", -1), ELEMENT_F32);
    Mode mode = read_mode(step);
    if (mode == SCALED) {
        Value *scale = over_number(builder, range.most, levels.most);
        if (levels.least < 0)
            scale =
                tensor_binary(builder, OP_MAX, scale, over_number(builder, range.least, narrowed(step, levels).least));
        x = tensor_binary(builder, OP_MUL, x, scale);
    } else {
        Value *scale = over_number(builder, width_of(builder, range), levels.most - levels.least), *first = range.least;
        if (mode == MIN_FIRST) {
            Value *on_level = tensor_binary(
                builder, OP_MUL, round_half_away(builder, tensor_binary(builder, OP_DIV, first, scale)), scale);
            first = lower_select(builder, lower_with_number(builder, OP_EQ, scale, 0), first, on_level);
        }
        x = tensor_binary(builder, OP_MUL, lower_with_number(builder, OP_SUB, x, levels.least), scale);
        x = tensor_binary(builder, OP_ADD, x, first);
    }
    return tensor_convert(builder, x, tf_element(step, "dtype", TF_FLOAT));
}

const TfOperator tf_quantization_operators[] = {
    {"Dequantize", dequantize, 0},
    {"FakeQuantWithMinMaxArgs", fake_quantize, FROM_ATTRIBUTES},
    {"FakeQuantWithMinMaxVars", fake_quantize, FROM_INPUTS},
    {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize, FOR_EACH_CHANNEL},
    {"QuantizeAndDequantize", quantize_and_dequantize, 1},
    {"QuantizeAndDequantizeV2", quantize_and_dequantize, 2},
    {"QuantizeAndDequantizeV3", quantize_and_dequantize, 3},
    {"QuantizeAndDequantizeV4", quantize_and_dequantize, 4},
    {"QuantizeV2", quantize, 0},
    {NULL, NULL, 0},
};
