// Fourier transforms, their windows, and the mel scale.
#include "base/integer.h"
#include "import/lower/fourier.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "ir/evaluate.h"

#include <inttypes.h>

static int64_t within(const Node *node, const char *name, int64_t number, int64_t least, int64_t most) {
    if (number < least || number > most)
        session_fail(node->session, "'%s' is %" PRId64 ", but should be from %" PRId64 " to %" PRId64, name, number,
                     least, most);
    return number;
}

static int64_t known_integer_or(const Node *node, const char *name, size_t index, int64_t otherwise) {
    return node_optional_input(node, index) ? node_known_integer(node, name, index) : otherwise;
}

static Value *read_signal(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2);
    int64_t parts = tensor_dimension(x, tensor_rank(x) - 1);
    if (!element_is_float(x->type->element) || parts < 1 || parts > 2)
        session_fail(node->session, "the signal %s should hold floats, with a last axis of size 1 or 2",
                     lower_type_text(x));
    return x;
}

Value *onnx_dft(const Node *node) {
    Value *x = read_signal(node);
    int64_t stated = node->opset < 20 ? node_integer(node, "axis", 1) : known_integer_or(node, "axis", 2, -2);
    int axis = checked_axis(node->session, stated, tensor_rank(x));
    if (axis == tensor_rank(x) - 1) session_fail(node->session, "axis %d holds the parts of a complex number", axis);
    Fourier fourier = {.inverse = node_integer(node, "inverse", 0), .one_sided = node_integer(node, "onesided", 0)};
    int64_t size = tensor_dimension(x, axis), length = fourier.inverse && fourier.one_sided ? 2 * (size - 1) : size;
    fourier.length = within(node, "dft_length", known_integer_or(node, "dft_length", 1, length), 1, MAX_FOURIER_LENGTH);
    return lower_fourier(node->builder, x, axis, fourier);
}

Value *onnx_stft(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0), *window = node_optional_input(node, 2);
    // PyTorch leaves out the last axis of a real signal.
    x = tensor_rank(x) == 2 && element_is_float(x->type->element)
            ? lower_split_axis(builder, x, 1, tensor_dimension(x, 1), 1)
            : read_signal(node);
    if (tensor_rank(x) != 3) session_fail(node->session, "the signal %s should have rank 3", lower_type_text(x));
    int64_t step = within(node, "frame_step", node_known_integer(node, "frame_step", 1), 1, INT64_MAX);
    int64_t samples = tensor_dimension(x, 1);
    int64_t length = known_integer_or(node, "frame_length", 3, window ? window->type->element_count : samples);
    within(node, "frame_length", length, 1, smaller(samples, MAX_FOURIER_LENGTH));
    if (window && (tensor_rank(window) != 1 || tensor_dimension(window, 0) != length))
        session_fail(node->session, "the window %s does not fit frames of %" PRId64 " samples", lower_type_text(window),
                     length);
    Fourier fourier = {.length = length, .one_sided = node_integer(node, "onesided", 1)};
    return lower_fourier(builder, lower_frames(builder, x, length, step, window), 2, fourier);
}

static Element output_element(const Node *node) {
    int64_t type = node_integer(node, "output_datatype", 1);
    Element element;
    if (!onnx_type_element(type, &element))
        session_fail(node->session, "the type %s is not supported", onnx_type_name(type));
    return element;
}

static Value *cosine_window(const Node *node, const double terms[3]) {
    int64_t size = within(node, "size", node_known_integer(node, "size", 0), 0, MAX_FOURIER_LENGTH);
    return lower_cosine_window(node->builder, output_element(node), size, size - !node_integer(node, "periodic", 1),
                               terms);
}

Value *onnx_blackman_window(const Node *node) { return cosine_window(node, (double[]){0.42, -0.5, 0.08}); }
Value *onnx_hamming_window(const Node *node) { return cosine_window(node, (double[]){25.0 / 46, -21.0 / 46, 0}); }
Value *onnx_hann_window(const Node *node) { return cosine_window(node, (double[]){0.5, -0.5, 0}); }

// The mel scale is the logarithm of the frequency plus this.
static const double MEL_CORNER_HERTZ = 700;

static double read_hertz(const Node *node, const char *name, size_t index) {
    double hertz = node_known_float(node, name, index);
    if (!(hertz >= 0 && hertz <= INT32_MAX)) session_fail(node->session, "'%s' is no frequency", name);
    return hertz;
}

// `base` to the power of `i / count`, for each `i` below `count`.
static const double *fractional_powers(Builder *builder, double base, int64_t count) {
    Value *logarithm = tensor_unary(builder, OP_LOG, lower_number(builder, ELEMENT_F64, base));
    Value *exponents = lower_progression(builder, ELEMENT_F64, 0, 1 / (double)count, count);
    return evaluate_known(tensor_unary(builder, OP_EXP, tensor_binary(builder, OP_MUL, exponents, logarithm)));
}

// Each band is a triangle over three neighbouring corners, which lie on whole bins.
Value *onnx_mel_weight_matrix(const Node *node) {
    Builder *builder = node->builder;
    int64_t bands = within(node, "num_mel_bins", node_known_integer(node, "num_mel_bins", 0), 0, MAX_FOURIER_LENGTH);
    int64_t length = within(node, "dft_length", node_known_integer(node, "dft_length", 1), 0, MAX_FOURIER_LENGTH);
    int64_t rate = within(node, "sample_rate", node_known_integer(node, "sample_rate", 2), 1, INT32_MAX);
    double low = MEL_CORNER_HERTZ + read_hertz(node, "lower_edge_hertz", 3);
    double high = MEL_CORNER_HERTZ + read_hertz(node, "upper_edge_hertz", 4);
    const double *powers = fractional_powers(builder, high / low, bands + 2);
    int64_t bins = length / 2 + 1, *corners = lower_allocate_table(builder, bands + 2);
    for (int64_t i = 0; i < bands + 2; i++)
        corners[i] = (int64_t)((double)(length + 1) * (low * powers[i] - MEL_CORNER_HERTZ) / (double)rate);

    double *weights = lower_allocate_table(builder, bins * bands);
    for (int64_t i = 0; i < bins * bands; i++) {
        int64_t bin = i / bands, left = corners[i % bands], peak = corners[i % bands + 1],
                right = corners[i % bands + 2];
        int64_t foot = bin < peak ? left : right;
        weights[i] = bin == peak ? 1 : left < bin && bin < right ? (double)(bin - foot) / (double)(peak - foot) : 0;
    }
    return lower_split_axis(builder, lower_numbers(builder, output_element(node), weights, bins * bands), 0, bins,
                            bands);
}
