// Convolutions and matrix products of quantized tensors. Those of bytes are exact. Activations of 16 bits would need
// sums of 64, and are summed as floats.
#include "base/integer.h"
#include "import/lower/quantize.h"
#include "import/tflite/quantized.h"
#include "ir/evaluate.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGE_BIAS = 1 << 28 };

typedef struct Product {
    const TfStep *step;
    Quantized input, output;
    Value *weights;
    Quantization quantization; // of the weights
    int axis;                  // of their output channels
    Value *bias;               // or null
    bool rounds_once;
} Product;

static Product product_of(const TfStep *step, size_t input, Value *weights, int axis, Value *bias) {
    Product product = {.step = step, .input = quantized_input(step, input), .weights = weights, .axis = axis};
    product.output = quantized_output(step);
    product.quantization = lite_input_quantization(step, 1);
    Element element = weights->type->element;
    int64_t channels = tensor_dimension(weights, axis);
    size_t count = product.quantization.count;
    if (element != ELEMENT_I8 && element != ELEMENT_U8 && (element != ELEMENT_I16 || !has_16_bits(product.input)))
        session_fail(step->session, "its weights are %s, and not bytes", lower_type_text(weights));
    if (count != 1 && (!count || product.quantization.axis != axis || (int64_t)count != channels))
        session_fail(step->session, "its weights must have one scale, or one for each output channel");
    if (bias && (bias->type->element_count != channels || !element_is_integer(bias->type->element)))
        session_fail(step->session, "its bias is %s, and not %" PRId64 " integers", lower_type_text(bias), channels);
    product.bias = bias ? lower_reshape(step->builder, bias, (Shape){1, {channels}}) : NULL;
    return product;
}

static Element working_element(const Product *product) {
    return has_16_bits(product->input) ? ELEMENT_F32 : ELEMENT_I32;
}

static Value *centered_input(const Product *product) {
    Builder *builder = product->step->builder;
    return tensor_convert(builder, quantized_factor(builder, product->input), working_element(product));
}

// Weights with a scale for each channel are symmetric.
static int64_t weights_zero(const Product *product) {
    return product->quantization.count == 1 ? product->quantization.zeros[0] : 0;
}

static Value *centered_weights(const Product *product) {
    Builder *builder = product->step->builder;
    int64_t zero = weights_zero(product);
    return lower_center(builder, product->weights, zero ? lower_number(builder, ELEMENT_I16, (double)zero) : NULL,
                        working_element(product));
}

static Multiplier channel_multiplier(const Product *product, int64_t channel) {
    float scale = product->quantization.scales[product->quantization.count > 1 ? channel : 0];
    return multiplier_of((double)product->input.scale * scale / product->output.scale);
}

// The sum of the magnitudes of one channel's known weights.
static int64_t channel_weight(const Product *product, int64_t channel) {
    Builder *builder = product->step->builder;
    Value *own = lower_element(builder, product->weights, product->axis, channel);
    Arena *scratch = builder_module(builder)->scratch;
    ArenaMark mark = arena_mark(scratch);
    const void *elements = evaluate_known(own);
    int64_t sum = 0;
    for (size_t i = 0; i < (size_t)own->type->element_count; i++)
        sum += llabs(scalar_to_integer(scalar_load(own->type->element, elements, i)) - weights_zero(product));
    arena_release(scratch, mark);
    return sum;
}

// TFLite keeps 15 bits of these multipliers.
static Value *finish_floats(const Product *product, Value *sums, int64_t channels) {
    Builder *builder = product->step->builder;
    double *factors = lower_allocate_table(builder, channels);
    for (int64_t i = 0; i < channels; i++) {
        Multiplier multiplier = channel_multiplier(product, i);
        double mantissa = product->rounds_once ? multiplier.mantissa / 0x1p31 : short_mantissa(multiplier) / 0x1p15;
        factors[i] = mantissa * (double)((int64_t)1 << (multiplier.exponent + 31)) / 0x1p31;
    }
    if (product->bias) sums = tensor_binary(builder, OP_ADD, sums, tensor_convert(builder, product->bias, ELEMENT_F32));
    sums = tensor_binary(builder, OP_MUL, sums, lower_numbers(builder, ELEMENT_F32, factors, channels));
    return quantized_finish(builder, nearest_integer(builder, sums), product->output);
}

// The sums have their channels last, and `length` terms each.
static Value *finish(const Product *product, Value *sums, int64_t length) {
    Builder *builder = product->step->builder;
    int64_t count =
        product->bias || product->quantization.count > 1 ? tensor_dimension(product->weights, product->axis) : 1;
    if (has_16_bits(product->input)) return finish_floats(product, sums, count);
    Value *bias = product->bias ? tensor_convert(builder, product->bias, ELEMENT_I32) : NULL;
    const int32_t *biases = bias && bias->known ? evaluate_known(bias) : NULL;
    int64_t largest = weights_zero(product) || product->weights->type->element == ELEMENT_U8 ? 255 : 128;
    int64_t bound = smaller(length, INT32_MAX) * largest * quantized_bound(product->input);
    if (bias && !biases) {
        sums = tensor_binary(builder, OP_ADD, sums, bias);
        bound = INT32_MAX;
    }
    Rescaling *channels = NEW_ARRAY(builder_module(builder)->scratch, Rescaling, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        channels[i] = (Rescaling){channel_multiplier(product, i), bound, biases ? biases[i] : 0, product->rounds_once,
                                  product->output.low >= 0};
        if (biases && llabs(biases[i]) >= LARGE_BIAS && product->weights->known)
            channels[i].bound = channel_weight(product, i) * quantized_bound(product->input);
    }
    return quantized_finish(builder, fixed_rescale_channels(builder, sums, channels, count), product->output);
}

// ---- Convolutions

// A border of zero points that an earlier op has put around the image becomes the convolution's own.
static Sliding absorb_border(Quantized *input, Sliding sliding) {
    Scalar fill;
    if (!value_is(input->q, OP_PAD) || !tensor_is_uniform(operand(input->q, 1), &fill) ||
        scalar_to_integer(fill) != input->zero)
        return sliding;
    const int64_t *low = input->q->attributes[PAD_LOW].list->items, *high = input->q->attributes[PAD_HIGH].list->items;
    if (low[0] || high[0] || low[3] || high[3]) return sliding;
    for (int axis = 0; axis < 2; axis++) {
        sliding.low[axis] += low[axis + 1];
        sliding.high[axis] += high[axis + 1];
    }
    input->q = operand(input->q, 0);
    return sliding;
}

// The parameter is the axis of the output channels in the weights. The other outer axis has the inputs of a group.
static Value *lower_convolution(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input_of_rank(step, 0, 4, 4), *weights = tf_input_of_rank(step, 1, 4, 4);
    Product product = product_of(step, 0, weights, step->parameter, tf_optional_input(step, 2));
    Window window = lite_window(step, channels_first(builder, x), shape_of(weights->type).sizes + 1);
    Sliding sliding = absorb_border(&product.input, window.sliding);
    weights = tensor_transpose(builder, centered_weights(&product), (int64_t[]){product.axis, 3 - product.axis, 1, 2});
    int64_t groups = larger(tensor_dimension(x, 3) / larger(tensor_dimension(weights, 1), 1), 1);
    Value *sums = tensor_conv(builder, channels_first(builder, centered_input(&product)), weights, groups, &sliding);
    return finish(&product, channels_last(builder, sums),
                  weights->type->element_count / larger(tensor_dimension(weights, 0), 1));
}

static Value *lower_transposed_convolution(const TfStep *step) {
    Builder *builder = step->builder;
    Value *weights = tf_input_of_rank(step, 1, 4, 4), *x = tf_input_of_rank(step, 2, 4, 4);
    Product product = product_of(step, 2, weights, 0, tf_optional_input(step, 3));
    List shape = tf_known_integers(step, 0, "output shape");
    if (shape.count != 4 || smaller(shape.items[1], shape.items[2]) < 1 ||
        larger(shape.items[1], shape.items[2]) > INT32_MAX || tensor_dimension(x, 3) != tensor_dimension(weights, 3))
        session_fail(step->session, "its output shape or its weights do not fit an input of %s", lower_type_text(x));
    // The padding is that of a convolution over the output.
    Value *plane = lower_filled(builder, ELEMENT_I8, 0, (Shape){4, {1, 1, shape.items[1], shape.items[2]}});
    Window window = lite_window(step, plane, shape_of(weights->type).sizes + 1);
    weights = tensor_transpose(builder, centered_weights(&product), (int64_t[]){3, 0, 1, 2});
    Value *sums = lower_conv_transpose(builder, channels_first(builder, centered_input(&product)), weights, NULL, 1,
                                       &window.sliding, shape.items + 1);
    return finish(&product, channels_last(builder, sums),
                  weights->type->element_count / larger(tensor_dimension(weights, 1), 1));
}

// ---- Matrix products

static Value *lower_fully_connected(const TfStep *step) {
    Builder *builder = step->builder;
    Product product = product_of(step, 0, tf_input_of_rank(step, 1, 2, 2), 0, tf_optional_input(step, 2));
    product.rounds_once = true;
    if (tf_integer(step, "weights_format", 0)) session_fail(step->session, "its weights are shuffled");
    Value *x = centered_input(&product);
    int64_t depth = tensor_dimension(product.weights, 1);
    if (!tf_integer(step, "keep_num_dims", 0) || !tensor_rank(x))
        x = lower_reshape(builder, x, (Shape){2, {x->type->element_count / larger(depth, 1), depth}});
    Value *weights = lower_move_axis(builder, centered_weights(&product), 0, 1);
    return finish(&product, lower_matmul(builder, x, weights), depth);
}

static Value *lower_batch_matmul(const TfStep *step) {
    Builder *builder = step->builder;
    int left = tensor_rank(tf_input_of_rank(step, 0, 2, MAX_RANK)) - 1;
    Value *y = tf_input_of_rank(step, 1, 2, MAX_RANK);
    int right = tensor_rank(y) - 1, columns = right - (tf_integer(step, "adj_y", 0) != 0);
    Product product = product_of(step, 0, y, columns, NULL);
    Value *x = lower_move_axis(builder, centered_input(&product), left - (tf_integer(step, "adj_x", 0) != 0), left);
    y = lower_move_axis(builder, centered_weights(&product), columns, right);
    return finish(&product, lower_matmul(builder, x, y), tensor_dimension(x, left));
}

const TfOperator tf_quantized_product_operators[] = {
    {"Quantized.BATCH_MATMUL", lower_batch_matmul, 0},
    {"Quantized.CONV_2D", lower_convolution, 0},
    {"Quantized.DEPTHWISE_CONV_2D", lower_convolution, 3},
    {"Quantized.FULLY_CONNECTED", lower_fully_connected, 0},
    {"Quantized.TRANSPOSE_CONV", lower_transposed_convolution, 0},
    {0},
};
