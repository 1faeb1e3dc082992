// Convolutions and their gradients.
#include "import/protobuf.h"
#include "import/tensorflow/item.h"
#include "import/tensorflow/network.h"
#include "import/wording.h"

// A row's parameter is the rank of the images, or one of these.
enum { ANY_RANK, DEPTHWISE };

static Value *image_input(const TfStep *step, size_t index) {
    int rank = step->parameter == DEPTHWISE ? 4 : step->parameter;
    return tf_channels_first(step, tf_input_of_rank(step, index, rank ? rank : 3, rank ? rank : 5));
}

typedef struct Convolution {
    Value *weights, *result;
    int64_t groups;
    Window window;
} Convolution;

// The filter is [window..., input channel of the group, output channel], or for a depthwise one [window..., group,
// output channel of the group]. The gradients use this too, since it checks all that they are given.
static Convolution convolve(const TfStep *step, Value *x, Value *filter) {
    Builder *builder = step->builder;
    int rank = tensor_rank(x);
    int64_t channels = tensor_dimension(x, 1),
            depth = tensor_rank(filter) == rank ? tensor_dimension(filter, rank - 2) : 0;
    if (!depth || !channels || channels % depth || (step->parameter == DEPTHWISE && depth != channels))
        session_fail(step->session, "the filter %s does not fit an input of %lld channels", lower_type_text(filter),
                     (long long)channels);
    Convolution convolution = {.groups = channels / depth};
    if (step->parameter == DEPTHWISE) {
        convolution.groups = channels;
        filter =
            lower_split_axis(builder, lower_merge_axes(builder, filter, 2), 2, 1, depth * tensor_dimension(filter, 3));
    }
    int64_t order[MAX_RANK] = {rank - 1, rank - 2};
    Window *window = &convolution.window;
    for (int i = 0; i < rank - 2; i++) {
        order[i + 2] = i;
        window->sizes[i] = tensor_dimension(filter, i);
        if (window->sizes[i] > INT32_MAX)
            session_fail(step->session, "the filter %s is too large", lower_type_text(filter));
    }
    tf_spatial_amounts(step, "strides", tf_integers(step, "strides"), rank, window->sliding.strides);
    tf_spatial_amounts(step, "dilations", tf_integers(step, "dilations"), rank, window->sliding.dilations);
    tf_read_padding(step, x, window);
    convolution.weights = tensor_transpose(builder, filter, order);
    convolution.result = tensor_conv(builder, x, convolution.weights, convolution.groups, &window->sliding);
    return convolution;
}

static Value *convolution(const TfStep *step) {
    Value *x = image_input(step, 0);
    if (tf_integer(step, "batch_dims", 1) != 1)
        session_fail(step->session, "'batch_dims' must be 1\nMerge the batch axes.");
    return tf_channels_back(step, tf_apply_fused_ops(step, convolve(step, x, tf_input(step, 1)).result));
}

static Value *zeros(Builder *builder, const Value *like, Shape shape) {
    return lower_expand(builder, lower_number(builder, like->type->element, 0), shape);
}

// It is a transposed convolution too.
static Value *input_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *gradient = image_input(step, 2), *filter = tf_input(step, 1);
    Shape shape = tf_image_shape(step, 0, tensor_rank(gradient));
    Convolution forward = convolve(step, zeros(builder, gradient, shape), filter);
    tf_expect_gradient(step, gradient, forward.result);
    return tf_channels_back(step, lower_conv_transpose(builder, gradient, forward.weights, NULL, forward.groups,
                                                       &forward.window.sliding, shape.sizes + 2));
}

static Value *filter_gradient(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = image_input(step, 0), *gradient = image_input(step, 2);
    Shape shape = tf_shape_input(step, 1, "filter_sizes");
    Convolution forward = convolve(step, x, zeros(builder, x, shape));
    tf_expect_gradient(step, gradient, forward.result);
    Value *y =
        lower_conv_weight_gradient(builder, x, gradient, forward.groups, &forward.window.sliding, forward.window.sizes);
    y = lower_move_axis(builder, lower_move_axis(builder, y, 1, shape.rank - 1), 0, shape.rank - 1);
    return lower_reshape(builder, y, shape);
}

// ---- XLA's convolution

// The fields of ConvolutionDimensionNumbers that give a tensor's axes in the order of the primitive.
static const uint64_t input_fields[] = {7, 8, 11}, filter_fields[] = {4, 3, 6}, result_fields[] = {9, 10, 12};

static void read_axis_order(const TfStep *step, const uint64_t *fields, int rank, int64_t *order) {
    const TfAttribute *numbers = tf_attribute(step->node, "dimension_numbers");
    if (!numbers || numbers->kind != TF_KIND_TEXT) session_fail(step->session, "it lacks 'dimension_numbers'");
    Source source = {.path = "dimension_numbers", .bytes = numbers->text.bytes, .size = numbers->text.size};
    Message message = protobuf_open(step->session, &source);
    Repeated spatial = protobuf_repeated(message, fields[2], WIRE_VARINT);
    if (protobuf_count(spatial) != (size_t)rank - 2)
        session_fail(step->session, "'dimension_numbers' does not fit the rank");
    order[0] = order[1] = 0;
    while (protobuf_next(&message))
        if (message.field == fields[0] || message.field == fields[1])
            order[message.field == fields[1]] = protobuf_integer(&message);
    uint64_t bits;
    for (int i = 2; protobuf_next_number(&spatial, &bits); i++) order[i] = (int64_t)bits;
    Axes axes = checked_axes(step->session, (List){(size_t)rank, order}, rank);
    for (int i = 0; i < rank; i++) order[i] = axes.items[i];
}

static const int64_t *amounts_input(const TfStep *step, size_t index, const char *name, int count, int64_t least) {
    List list = tf_known_integers(step, index, name);
    bool fits = list.count == (size_t)count;
    for (size_t i = 0; i < list.count; i++) fits &= list.items[i] >= least && list.items[i] <= INT32_MAX;
    if (!fits)
        session_fail(step->session, "%s cannot be %s", name, integers_text(step->session, list.items, list.count));
    return list.items;
}

// Puts `spacing - 1` zeros between neighbours.
static Value *spread_out(Builder *builder, Value *x, int axis, int64_t spacing) {
    int64_t size = tensor_dimension(x, axis);
    if (spacing == 1 || !size) return x;
    x = lower_fit_along(builder, lower_split_axis(builder, x, axis, size, 1), axis + 1, spacing);
    return lower_part(builder, lower_merge_axes(builder, x, axis), axis, 0, (size - 1) * spacing + 1);
}

static Value *xla_convolution(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input_of_rank(step, 0, 3, MAX_RANK - 1);
    int rank = tensor_rank(x), count = rank - 2;
    Value *weights = tf_input_of_rank(step, 1, rank, rank);
    if (tf_integer(step, "batch_group_count", 1) != 1) session_fail(step->session, "'batch_group_count' must be 1");
    Element element = tf_has(step, "preferred_element_type") ? tf_element(step, "preferred_element_type", TF_UNKNOWN)
                                                             : x->type->element;
    int64_t order[MAX_RANK], back[MAX_RANK], crop_low[MAX_RANK] = {0}, crop_high[MAX_RANK] = {0};
    read_axis_order(step, input_fields, rank, order);
    x = tensor_transpose(builder, tensor_convert(builder, x, element), order);
    read_axis_order(step, filter_fields, rank, order);
    weights = tensor_transpose(builder, tensor_convert(builder, weights, element), order);

    const int64_t *strides = amounts_input(step, 2, "the strides", count, 1);
    const int64_t *pads = amounts_input(step, 3, "the padding", 2 * count, -INT32_MAX);
    const int64_t *spacings = amounts_input(step, 4, "the input's dilations", count, 1);
    const int64_t *dilations = amounts_input(step, 5, "the filter's dilations", count, 1);
    Sliding sliding = {0};
    for (int i = 0; i < count; i++, pads += 2) {
        x = spread_out(builder, x, i + 2, spacings[i]);
        sliding.strides[i] = strides[i];
        sliding.dilations[i] = dilations[i];
        *(pads[0] < 0 ? &crop_low[i + 2] : &sliding.low[i]) = pads[0];
        *(pads[1] < 0 ? &crop_high[i + 2] : &sliding.high[i]) = pads[1];
    }
    x = lower_pad(builder, x, PAD_CONSTANT, lower_number(builder, element, 0), crop_low, crop_high);
    Value *y = tensor_conv(builder, x, weights, tf_known_integer(step, 6, "the number of groups"), &sliding);
    read_axis_order(step, result_fields, rank, order);
    for (int i = 0; i < rank; i++) back[order[i]] = i;
    return tensor_transpose(builder, y, back);
}

const TfOperator tf_convolution_operators[] = {
    {"Conv", convolution, ANY_RANK},
    {"Conv2D", convolution, 4},
    {"Conv2DBackpropFilter", filter_gradient, 4},
    {"Conv2DBackpropInput", input_gradient, 4},
    {"Conv3D", convolution, 5},
    {"Conv3DBackpropFilterV2", filter_gradient, 5},
    {"Conv3DBackpropInputV2", input_gradient, 5},
    {"DepthwiseConv2dNative", convolution, DEPTHWISE},
    {"DepthwiseConv2dNativeBackpropFilter", filter_gradient, DEPTHWISE},
    {"DepthwiseConv2dNativeBackpropInput", input_gradient, DEPTHWISE},
    {"XlaConv", xla_convolution, 0},
    {"XlaConvV2", xla_convolution, 0},
    {"_FusedConv2D", convolution, 4},
    {"_FusedDepthwiseConv2dNative", convolution, DEPTHWISE},
    {NULL, NULL, 0},
};
