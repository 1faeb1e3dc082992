// Pooling and its gradients. A row's parameter is the rank of the images.
#include "import/tensorflow/network.h"

static Value *image_input(const TfStep *step, size_t index) {
    return tf_channels_first(step, tf_input_of_rank(step, index, step->parameter, step->parameter));
}

// The later versions of an op have inputs from `index` on in place of attributes.
static Window read_window(const TfStep *step, const Value *x, size_t index) {
    bool given = tf_input_count(step) > index;
    Window window = {.sliding.dilations = {1, 1, 1}};
    List sizes = given ? tf_known_integers(step, index, "ksize") : tf_integers(step, "ksize");
    List strides = given ? tf_known_integers(step, index + 1, "strides") : tf_integers(step, "strides");
    tf_spatial_amounts(step, "ksize", sizes, step->parameter, window.sizes);
    tf_spatial_amounts(step, "strides", strides, step->parameter, window.sliding.strides);
    tf_read_padding(step, x, &window);
    return window;
}

static Value *average_pool(const TfStep *step) {
    Value *x = image_input(step, 0);
    Window window = read_window(step, x, 1);
    return tf_channels_back(step, lower_average_pool(step->builder, x, &window, false));
}

static Value *max_pool(const TfStep *step) {
    Value *x = image_input(step, 0);
    Window window = read_window(step, x, 1);
    return tf_channels_back(step, lower_max_pool(step->builder, x, &window));
}

// The places count through [batch, row, column, channel], or through one image of that.
static Value *max_pool_with_places(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = image_input(step, 0);
    Window window = read_window(step, x, 1);
    Value *maxima = lower_max_pool(builder, x, &window),
          *places = lower_max_pool_indices(builder, x, &window, maxima, false);
    double channels = (double)tensor_dimension(x, 1), area = (double)(tensor_dimension(x, 2) * tensor_dimension(x, 3));
    Value *plane = lower_with_number(builder, OP_DIV, places, area);
    places = lower_with_number(builder, OP_REM, places, area);
    if (tf_integer(step, "include_batch_in_index", 0))
        places = tensor_binary(builder, OP_ADD, places,
                               lower_scale(builder, lower_with_number(builder, OP_DIV, plane, channels), area));
    places = lower_scale(builder, places, channels);
    places = tensor_binary(builder, OP_ADD, places, lower_with_number(builder, OP_REM, plane, channels));
    tf_set_output(step, 1,
                  tf_channels_back(step, tensor_convert(builder, places, tf_element(step, "Targmax", TF_INT64))));
    return tf_channels_back(step, maxima);
}

static Value *average_pool_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *gradient = image_input(step, 1), *one = lower_number(builder, gradient->type->element, 1);
    Shape shape = tf_image_shape(step, 0, step->parameter), filter = {2, {shape.sizes[1], 1}};
    Value *ones = lower_expand(builder, one, shape);
    Window window = read_window(step, ones, 2);
    Value *counts = tensor_window(builder, OP_ADD, ones, window.sizes, &window.sliding);
    tf_expect_gradient(step, gradient, counts);
    if (!ones->type->element_count) return tf_channels_back(step, ones);
    for (int i = 0; i < shape.rank - 2; i++) shape_append(&filter, window.sizes[i]);
    Value *shares = tensor_binary(builder, OP_DIV, gradient, counts), *weights = lower_expand(builder, one, filter);
    return tf_channels_back(
        step, lower_conv_transpose(builder, shares, weights, NULL, shape.sizes[1], &window.sliding, shape.sizes + 2));
}

static Value *flat(Builder *builder, Value *x) {
    return lower_reshape(builder, x, (Shape){1, {x->type->element_count}});
}

static Value *max_pool_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = image_input(step, 0), *gradient = image_input(step, 2);
    Window window = read_window(step, x, 3);
    Value *maxima = lower_max_pool(builder, x, &window);
    tf_expect_gradient(step, gradient, maxima);
    Value *places = flat(builder, lower_max_pool_indices(builder, x, &window, maxima, false));
    Value *sums = flat(builder, build_float(builder, x->type, 0));
    sums = tensor_scatter(builder, OP_ADD, sums, places, flat(builder, gradient));
    return tf_channels_back(step, lower_reshape(builder, sums, shape_of(x->type)));
}

const TfOperator tf_pool_operators[] = {
    {"AvgPool", average_pool, 4},
    {"AvgPool3D", average_pool, 5},
    {"AvgPool3DGrad", average_pool_gradient, 5},
    {"AvgPoolGrad", average_pool_gradient, 4},
    {"MaxPool", max_pool, 4},
    {"MaxPool3D", max_pool, 5},
    {"MaxPool3DGrad", max_pool_gradient, 5},
    {"MaxPoolGrad", max_pool_gradient, 4},
    {"MaxPoolGradV2", max_pool_gradient, 4},
    {"MaxPoolV2", max_pool, 4},
    {"MaxPoolWithArgmax", max_pool_with_places, 4},
    {NULL, NULL, 0},
};
