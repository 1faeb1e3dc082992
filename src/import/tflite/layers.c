// Convolutions, pools and fully connected layers in floats.
#include "import/tflite/layers.h"

#include "base/integer.h"
#include "import/lower/math.h"
#include "import/tflite/quantization.h"

#include <inttypes.h>

static int64_t positive_option(const TfStep *step, const char *name) {
    int64_t number = tf_integer(step, name, 1);
    if (number < 1 || number > INT32_MAX) session_fail(step->session, "its option %s is %" PRId64, name, number);
    return number;
}

Window lite_window(const TfStep *step, const Value *x, const int64_t *sizes) {
    static const struct {
        const char *stride, *dilation, *size;
    } names[] = {{"stride_d", "dilation_d_factor", "filter_depth"},
                 {"stride_h", "dilation_h_factor", "filter_height"},
                 {"stride_w", "dilation_w_factor", "filter_width"}};
    Window window = {0};
    int rank = tensor_rank(x) - 2;
    for (int axis = 0; axis < rank; axis++) {
        int row = axis + 3 - rank;
        window.sizes[axis] = sizes ? sizes[axis] : positive_option(step, names[row].size);
        window.sliding.strides[axis] = positive_option(step, names[row].stride);
        window.sliding.dilations[axis] = positive_option(step, names[row].dilation);
        if (window.sizes[axis] > INT32_MAX) session_fail(step->session, "its window is too large");
    }
    if (tf_integer(step, "padding", LITE_SAME) == LITE_SAME) window_pad_same(&window, x, false);
    return window;
}

// Weights may be 16-bit floats where the input is not.
static Value *weights_input(const TfStep *step, size_t index, int rank, const Value *x) {
    Value *weights = tf_input_of_rank(step, index, rank, rank);
    return element_is_float(weights->type->element) ? tensor_convert(step->builder, weights, x->type->element)
                                                    : weights;
}

// Null if there is none.
static Value *bias_input(const TfStep *step, size_t index, const Value *x) {
    Value *bias = tf_optional_input(step, index);
    if (!bias || !bias->type->element_count) return NULL;
    return lower_flatten(step->builder, tensor_convert(step->builder, bias, x->type->element));
}

static Value *add_bias(const TfStep *step, Value *y) {
    Value *bias = bias_input(step, 2, y);
    return bias ? lower_with_vector(step->builder, OP_ADD, y, bias, 1) : y;
}

typedef enum WeightOrder { ORDER_OHWI, ORDER_IHWO, ORDER_DHWIO } WeightOrder;

static int weight_rank(WeightOrder order) { return order == ORDER_DHWIO ? 5 : 4; }

// As [output channel, input channel, window...].
static Value *conv_weights(const TfStep *step, const Value *x) {
    static const int64_t permutations[][5] = {{0, 3, 1, 2}, {3, 0, 1, 2}, {4, 3, 0, 1, 2}};
    return tensor_transpose(step->builder, weights_input(step, 1, tensor_rank(x), x), permutations[step->parameter]);
}

static Value *image_input(const TfStep *step, size_t index) {
    int rank = weight_rank((WeightOrder)step->parameter);
    return channels_first(step->builder, tf_input_of_rank(step, index, rank, rank));
}

static Value *conv(const TfStep *step) {
    Value *x = image_input(step, 0), *weights = conv_weights(step, x);
    Window window = lite_window(step, x, shape_of(weights->type).sizes + 2);
    int64_t groups = larger(tensor_dimension(x, 1) / larger(tensor_dimension(weights, 1), 1), 1);
    return channels_last(step->builder,
                         add_bias(step, tensor_conv(step->builder, x, weights, groups, &window.sliding)));
}

// `weights` are [output channel, input channel, window...].
static Value *transposed(const TfStep *step, Value *x, Value *weights, Value *bias, const Sliding *sliding,
                         const int64_t *sizes) {
    if (tensor_dimension(weights, 1) != tensor_dimension(x, 1) ||
        (bias && tensor_dimension(bias, 0) != tensor_dimension(weights, 0)))
        session_fail(step->session, "its weights or its bias do not fit its input's channels");
    weights = lower_move_axis(step->builder, weights, 1, 0);
    return channels_last(step->builder, lower_conv_transpose(step->builder, x, weights, bias, 1, sliding, sizes));
}

// The window is that of the convolution which would lead from the result back to the input.
static Value *transpose_conv(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = image_input(step, 2), *weights = conv_weights(step, x);
    if (step->parameter == ORDER_DHWIO) weights = lower_move_axis(builder, weights, 1, 0);
    List sizes = tf_known_integers(step, 0, "output_shape");
    if (sizes.count != (size_t)tensor_rank(x)) session_fail(step->session, "its output_shape has the wrong length");
    Value *result = tensor_expand(builder, lower_number(builder, ELEMENT_F32, 0), sizes.items, tensor_rank(x));
    Window window = lite_window(step, channels_first(builder, result), shape_of(weights->type).sizes + 2);
    return transposed(step, x, weights, bias_input(step, 3, x), &window.sliding, sizes.items + 1);
}

// The result is as large as the input can reach, less the input's own padding.
static Value *mediapipe_transpose_conv(const TfStep *step) {
    Value *x = image_input(step, 0), *weights = conv_weights(step, x);
    Window window = lite_window(step, x, shape_of(weights->type).sizes + 2);
    int64_t sizes[2];
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = smaller(tensor_dimension(x, axis + 2), INT32_MAX);
        sizes[axis] = (size - 1) * window.sliding.strides[axis] + window.sizes[axis] - window.sliding.low[axis] -
                      window.sliding.high[axis];
    }
    return transposed(step, x, weights, bias_input(step, 2, x), &window.sliding, sizes);
}

enum { POOL_AVERAGE, POOL_MAX, POOL_L2 };

static Value *pool(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = channels_first(builder, tf_input_of_rank(step, 0, 4, 4));
    Window window = lite_window(step, x, NULL);
    if (step->parameter == POOL_MAX) return channels_last(builder, lower_max_pool(builder, x, &window));
    if (step->parameter == POOL_L2) x = tensor_binary(builder, OP_MUL, x, x);
    Value *mean = lower_average_pool(builder, x, &window, false);
    return channels_last(
        builder, step->parameter == POOL_L2 ? lower_flat_at_zero(builder, tensor_unary(builder, OP_SQRT, mean)) : mean);
}

Value *lite_rows(const TfStep *step, Value *x, const Value *weights) {
    int64_t columns = tensor_dimension(weights, 1);
    if (!columns || x->type->element_count % columns)
        session_fail(step->session, "its weights %s do not fit its input %s", lower_type_text(weights),
                     lower_type_text(x));
    return lower_reshape(step->builder, x, (Shape){2, {x->type->element_count / columns, columns}});
}

static Value *fully_connected(const TfStep *step) {
    Builder *builder = step->builder;
    if (tf_integer(step, "weights_format", 0)) session_fail(step->session, "its weights are shuffled");
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK), *weights = weights_input(step, 1, 2, x);
    Value *rows = lite_rows(step, x, weights);
    Value *y = add_bias(step, tensor_matmul(builder, rows, lower_move_axis(builder, weights, 0, 1)));
    Shape shape = shape_of(x->type);
    shape.sizes[shape.rank - 1] = tensor_dimension(weights, 0);
    return tf_integer(step, "keep_num_dims", 0) ? lower_reshape(builder, y, shape) : y;
}

const TfOperator tf_lite_layer_operators[] = {
    {"Lite.AveragePool", pool, POOL_AVERAGE},
    {"Lite.Conv", conv, ORDER_OHWI},
    {"Lite.Conv3D", conv, ORDER_DHWIO},
    {"Lite.DepthwiseConv", conv, ORDER_IHWO},
    {"Lite.FullyConnected", fully_connected, 0},
    {"Lite.L2Pool", pool, POOL_L2},
    {"Lite.MaxPool", pool, POOL_MAX},
    {"Lite.MediaPipeTransposeConv", mediapipe_transpose_conv, ORDER_OHWI},
    {"Lite.TransposeConv", transpose_conv, ORDER_OHWI},
    {"Lite.TransposeConv3D", transpose_conv, ORDER_DHWIO},
    {0},
};
