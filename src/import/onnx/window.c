// Convolution and pooling.
#include "base/integer.h"
#include "import/lower/sample.h"
#include "import/onnx/operators.h"

#include <inttypes.h>
#include <string.h>

static void read_amounts(const Node *node, const char *name, int count, int64_t least, int64_t *amounts) {
    List list = node_integers(node, name, NO_INPUT);
    memcpy(amounts, node_amounts(node, name, list, count, least), (size_t)count * sizeof *amounts);
}

enum { NOT_SET, VALID, SAME_UPPER, SAME_LOWER };

static int read_padding(const Node *node) {
    return node_choice(node, "auto_pad", (const char *const[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL});
}

// Reads all of a window but its sizes.
static void read_sliding(const Node *node, const Value *x, Window *window) {
    int count = tensor_rank(x) - 2, padding = read_padding(node);
    read_amounts(node, "strides", count, 1, window->sliding.strides);
    read_amounts(node, "dilations", count, 1, window->sliding.dilations);
    if (padding == NOT_SET) {
        int64_t pads[2 * MAX_RANK];
        read_amounts(node, "pads", 2 * count, 0, pads);
        memcpy(window->sliding.low, pads, (size_t)count * sizeof *pads);
        memcpy(window->sliding.high, pads + count, (size_t)count * sizeof *pads);
        window->ceil_mode = node_integer(node, "ceil_mode", 0);
    } else if (padding != VALID) {
        window_pad_same(window, x, padding == SAME_LOWER);
    }
}

static Window read_kernel_sizes(const Node *node, const Value *x, const Value *weights) {
    List stated = node_integers(node, "kernel_shape", NO_INPUT);
    int count = tensor_rank(x) - 2;
    if (tensor_rank(weights) != tensor_rank(x))
        session_fail(node->session, "the weights %s do not fit the input %s", lower_type_text(weights),
                     lower_type_text(x));
    if (stated.count) node_expect_count(node, "kernel_shape", stated.count, (size_t)count);
    Window window = {0};
    for (int i = 0; i < count; i++) {
        window.sizes[i] = tensor_dimension(weights, i + 2);
        if (window.sizes[i] > INT32_MAX || (stated.count && stated.items[i] != window.sizes[i]))
            session_fail(node->session, "'kernel_shape' does not fit the weights %s", lower_type_text(weights));
    }
    return window;
}

// Null if it is left out.
static Value *read_bias(const Node *node, size_t index, const Value *weights, int64_t channels) {
    Value *bias = node_optional_input(node, index);
    if (bias && (tensor_rank(bias) != 1 || tensor_dimension(bias, 0) != channels))
        session_fail(node->session, "the bias %s does not fit the weights %s", lower_type_text(bias),
                     lower_type_text(weights));
    return bias;
}

Value *onnx_convolve(const Node *node, Value *x, Value *weights, size_t bias_index) {
    Window window = read_kernel_sizes(node, x, weights);
    read_sliding(node, x, &window);
    Value *y = tensor_conv(node->builder, x, weights, node_integer(node, "group", 1), &window.sliding);
    Value *bias = read_bias(node, bias_index, weights, tensor_dimension(y, 1));
    return bias ? lower_with_vector(node->builder, OP_ADD, y, bias, 1) : y;
}

Value *onnx_conv(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 3);
    return onnx_convolve(node, x, node_input(node, 1), 2);
}

// The number of groups, which must divide the channels of `x`.
static int64_t read_groups(const Node *node, const char *name, const Value *x) {
    int64_t groups = node_integer(node, name, 1);
    if (groups < 1 || groups > larger(tensor_dimension(x, 1), 1) || tensor_dimension(x, 1) % groups)
        session_fail(node->session, "'%s' does not divide the channels", name);
    return groups;
}

Value *onnx_conv_transpose(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 3), *weights = node_input(node, 1);
    Window window = read_kernel_sizes(node, x, weights);
    if (tensor_dimension(weights, 0) != tensor_dimension(x, 1))
        session_fail(node->session, "the weights %s do not fit the input %s", lower_type_text(weights),
                     lower_type_text(x));
    read_sliding(node, x, &window);
    int count = tensor_rank(x) - 2, padding = read_padding(node);
    int64_t extra[MAX_RANK], sizes[MAX_RANK], groups = read_groups(node, "group", x);
    read_amounts(node, "output_padding", count, 0, extra);
    // Some exporters state the batch and the channels too.
    List stated = node_integers(node, "output_shape", NO_INPUT);
    size_t skipped = stated.count == (size_t)count + 2 ? 2 : 0;
    if (stated.count) node_expect_count(node, "output_shape", stated.count - skipped, (size_t)count);

    Sliding *sliding = &window.sliding;
    for (int i = 0; i < count; i++) {
        int64_t size = tensor_dimension(x, i + 2);
        if (size > INT32_MAX) session_fail(node->session, "the input %s is too large", lower_type_text(x));
        int64_t full = (size - 1) * sliding->strides[i] + (window.sizes[i] - 1) * sliding->dilations[i] + 1 + extra[i];
        sizes[i] = stated.count            ? stated.items[skipped + (size_t)i]
                   : padding >= SAME_UPPER ? size * sliding->strides[i]
                                           : full - sliding->low[i] - sliding->high[i];
        if (sizes[i] < 0 || sizes[i] > INT32_MAX)
            session_fail(node->session, "axis %d of the result would have %" PRId64 " elements", i + 2, sizes[i]);
        // A stated shape that is larger than what the taps reach grows at its end.
        int64_t total = stated.count ? larger(full - sizes[i], 0) : full - sizes[i];
        if (stated.count || padding >= SAME_UPPER) sliding->low[i] = divide_down(total + (padding != SAME_UPPER), 2);
    }
    Value *bias = read_bias(node, 2, weights, groups * tensor_dimension(weights, 1));
    return lower_conv_transpose(node->builder, x, weights, bias, groups, sliding, sizes);
}

// Input `index` must be like the result `y`, but with `channels` channels.
static Value *read_per_position(const Node *node, size_t index, const Value *y, int64_t channels) {
    Value *given = node_input(node, index);
    Module *module = builder_module(node->builder);
    Shape shape = shape_of(y->type);
    shape.sizes[1] = channels;
    const Type *type = type_tensor(module, y->type->element, shape.sizes, shape.rank);
    if (given->type != type)
        session_fail(node->session, "input %zu is %s, but should be %s", index, lower_type_text(given),
                     type_text(module, type));
    return given;
}

Value *onnx_deform_conv(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 3), *weights = node_input(node, 1);
    Window window = read_kernel_sizes(node, x, weights);
    read_sliding(node, x, &window);
    // The plain convolution checks the operands and gives the shape.
    int64_t groups = node_integer(node, "group", 1);
    Value *y = tensor_conv(builder, x, weights, groups, &window.sliding);
    if (y->type->element_count && x->type->element_count) {
        int64_t offset_groups = read_groups(node, "offset_group", x);
        int64_t taps = tensor_dimension(lower_to_matrix(builder, weights, 2), 1) * offset_groups;
        Value *offsets = read_per_position(node, 2, y, taps * (tensor_rank(x) - 2));
        Value *mask = node_optional_input(node, 4) ? read_per_position(node, 4, y, taps) : NULL;
        y = lower_deformable_conv(builder, x, weights, offsets, mask, groups, offset_groups, &window.sliding);
    }
    Value *bias = read_bias(node, 3, weights, tensor_dimension(y, 1));
    return bias ? lower_with_vector(builder, OP_ADD, y, bias, 1) : y;
}

static Window read_pool_window(const Node *node, const Value *x) {
    Window window = {0};
    int count = tensor_rank(x) - 2;
    node_expect_count(node, "kernel_shape", node_required_integers(node, "kernel_shape", NO_INPUT).count,
                      (size_t)count);
    read_amounts(node, "kernel_shape", count, 1, window.sizes);
    read_sliding(node, x, &window);
    return window;
}

Value *onnx_average_pool(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 3);
    Window window = read_pool_window(node, x);
    return lower_average_pool(node->builder, x, &window, node_integer(node, "count_include_pad", 0));
}

Value *onnx_max_pool(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 3);
    Window window = read_pool_window(node, x);
    Value *maxima = lower_max_pool(node->builder, x, &window);
    if (node_has_output(node, 1)) {
        bool column_major = node_integer(node, "storage_order", 0);
        node_set_output(node, 1, lower_max_pool_indices(node->builder, x, &window, maxima, column_major));
    }
    return maxima;
}

static int64_t read_norm_order(const Node *node) {
    int64_t p = node_integer(node, "p", 2);
    if (p < 1) session_fail(node->session, "'p' should be at least 1");
    return p;
}

Value *onnx_lp_pool(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 3);
    Window window = read_pool_window(node, x);
    return lower_norm_pool(node->builder, x, &window, read_norm_order(node));
}

Value *onnx_global_lp_pool(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 2);
    return lower_norm_pool(node->builder, x, NULL, read_norm_order(node));
}
