// What scales and shifts each channel: biases and normalizations, and their gradients.
#include "import/lower/math.h"
#include "import/tensorflow/network.h"

static Value *bias_add(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK);
    int axis = checked_axis(step->session, tf_channel_axis(step, tensor_rank(x)), tensor_rank(x));
    return lower_with_vector(step->builder, OP_ADD, x, tf_vector_input(step, 1, x, axis), axis);
}

static Value *channel_sums(Builder *builder, Value *x, int axis) {
    bool reduced[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) reduced[i] = i != axis;
    return lower_reduce(builder, REDUCE_SUM, x, reduced, false);
}

static Value *bias_gradient(const TfStep *step) {
    Value *gradient = tf_input_of_rank(step, 0, 2, MAX_RANK);
    return channel_sums(step->builder, gradient, tf_channel_axis(step, tensor_rank(gradient)));
}

static double count_per_channel(const Value *x, int axis) {
    return x->type->element_count ? (double)x->type->element_count / (double)tensor_dimension(x, axis) : 0;
}

// The input is not read if the batch replaces it altogether, and may then be empty.
static Value *running_average(const TfStep *step, size_t index, Value *current) {
    double weight = tf_real(step, "exponential_avg_factor", 1);
    if (weight == 1) return current;
    Value *kept = lower_scale(step->builder, tf_vector_input(step, index, current, 0), 1 - weight);
    return tensor_binary(step->builder, OP_ADD, kept, lower_scale(step->builder, current, weight));
}

static Moments moments_input(const TfStep *step, size_t index, const Value *x, int axis) {
    Value *mean = tf_vector_input(step, index, x, axis);
    return (Moments){mean, tf_vector_input(step, index + 1, x, axis)};
}

// Outputs 1 and 2 are the running moments, and the rest are for the gradient.
static Value *batch_norm(const TfStep *step) {
    Builder *builder = step->builder;
    Value *given = tf_input_of_rank(step, 0, 2, MAX_RANK), *x = lower_widen(builder, given);
    int axis = tf_channel_axis(step, tensor_rank(x));
    Value *scale = tf_vector_input(step, 1, x, axis), *shift = tf_vector_input(step, 2, x, axis);
    bool training = tf_integer(step, "is_training", 1);
    Moments moments = training ? lower_moments(builder, x, axis) : moments_input(step, 3, x, axis), running = moments;
    if (training) {
        double count = count_per_channel(x, axis);
        running.mean = running_average(step, 3, moments.mean);
        running.variance =
            running_average(step, 4, lower_scale(builder, moments.variance, count > 1 ? count / (count - 1) : 1));
    }
    Value *statistics[] = {running.mean, running.variance, moments.mean, moments.variance,
                           lower_number(builder, x->type->element, 0)};
    for (size_t i = 0; i < COUNT_OF(statistics); i++) tf_set_output(step, i + 1, statistics[i]);
    Value *y = lower_batch_normalization(builder, x, axis, moments, scale, shift, tf_real(step, "epsilon", 1e-4));
    return tensor_convert(builder, y, given->type->element);
}

static Value *batch_norm_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *given = tf_input_of_rank(step, 1, 2, MAX_RANK), *x = lower_widen(builder, given);
    Value *gradient = lower_widen(builder, tf_input(step, 0));
    tf_expect_gradient(step, gradient, x);
    int axis = tf_channel_axis(step, tensor_rank(x));
    Value *scale = tf_vector_input(step, 2, x, axis);
    Moments moments = moments_input(step, 3, x, axis);
    Value *deviation = lower_with_number(builder, OP_ADD, moments.variance, tf_real(step, "epsilon", 1e-4));
    deviation = tensor_unary(builder, OP_SQRT, deviation);
    Value *standard =
        lower_with_vector(builder, OP_DIV, lower_with_vector(builder, OP_SUB, x, moments.mean, axis), deviation, axis);
    Value *by_scale = channel_sums(builder, tensor_binary(builder, OP_MUL, gradient, standard), axis);
    Value *by_shift = channel_sums(builder, gradient, axis);
    tf_set_output(step, 1, by_scale);
    tf_set_output(step, 2, by_shift);
    if (tf_integer(step, "is_training", 1)) { // the moments depend on `x` too
        Value *through = lower_with_vector(
            builder, OP_ADD, lower_with_vector(builder, OP_MUL, standard, by_scale, axis), by_shift, axis);
        gradient = tensor_binary(builder, OP_SUB, gradient,
                                 lower_with_number(builder, OP_DIV, through, count_per_channel(x, axis)));
    }
    gradient = lower_with_vector(builder, OP_MUL, gradient, tensor_binary(builder, OP_DIV, scale, deviation), axis);
    return tensor_convert(builder, gradient, given->type->element);
}

static Value *global_batch_norm(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 4, 4);
    Moments moments = moments_input(step, 1, x, 3);
    Value *shift = tf_vector_input(step, 3, x, 3);
    Value *scale = tf_integer(step, "scale_after_normalization", 0) ? tf_vector_input(step, 4, x, 3)
                                                                    : build_float(step->builder, shift->type, 1);
    return lower_batch_normalization(step->builder, x, 3, moments, scale, shift, tf_real(step, "variance_epsilon", 0));
}

static Value *local_response(const TfStep *step) {
    Value *x = tf_channels_first(step, tf_input_of_rank(step, 0, 4, 4));
    int64_t radius = tf_integer(step, "depth_radius", 5);
    if (radius < 0 || radius > INT32_MAX / 2)
        session_fail(step->session, "'depth_radius' cannot be %lld", (long long)radius);
    double bias = tf_real(step, "bias", 1), alpha = tf_real(step, "alpha", 1), beta = tf_real(step, "beta", 0.5);
    return tf_channels_back(step, lower_local_response(step->builder, x, 2 * radius + 1, bias, alpha, beta));
}

const TfOperator tf_normalization_operators[] = {
    {"BatchNormWithGlobalNormalization", global_batch_norm, 0},
    {"BiasAdd", bias_add, 0},
    {"BiasAddGrad", bias_gradient, 0},
    {"BiasAddV1", bias_add, 0},
    {"FusedBatchNorm", batch_norm, 0},
    {"FusedBatchNormGrad", batch_norm_gradient, 0},
    {"FusedBatchNormGradV2", batch_norm_gradient, 0},
    {"FusedBatchNormGradV3", batch_norm_gradient, 0},
    {"FusedBatchNormV2", batch_norm, 0},
    {"FusedBatchNormV3", batch_norm, 0},
    {"LRN", local_response, 0},
    {NULL, NULL, 0},
};
