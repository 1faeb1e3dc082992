// The SVDF on bytes. As in TFLite's kernel, its fused activation is left to the range of its output.
#include "base/integer.h"
#include "import/lower/math.h"
#include "import/tflite/quantized.h"

enum { INPUT, FEATURES, TIMES, BIAS, STATE };

static Value *lower_svdf(const TfStep *step) {
    Builder *builder = step->builder;
    Quantized x = quantized_input(step, INPUT), state = quantized_input(step, STATE);
    Quantized features = quantized_input(step, FEATURES), times = quantized_input(step, TIMES);
    Quantized output = quantized_plain_output(step);
    if (has_16_bits(x) || has_16_bits(features))
        session_fail(step->session, "its input and its features must have 8 bits");
    x.q = lite_rows(step, x.q, tf_input_of_rank(step, FEATURES, 2, 2));
    Value *weights = lower_move_axis(builder, quantized_centered(builder, features), 0, 1);
    Value *responses = lower_matmul(builder, quantized_factor(builder, x), weights);
    int64_t bound = smaller(tensor_dimension(weights, 0), INT32_MAX) * quantized_bound(x) * quantized_bound(features);
    responses = quantized_rescale(builder, responses, x.scale * features.scale / state.scale, bound, state);
    state.q = lite_svdf_remember(step, responses);
    Value *sums = lite_svdf_weigh(step, quantized_centered(builder, state), quantized_centered(builder, times));
    return quantized_rescale(builder, sums, state.scale * times.scale / output.scale, INT32_MAX, output);
}

const TfOperator tf_quantized_svdf_operators[] = {
    {"Quantized.SVDF", lower_svdf, 0},
    {0},
};
