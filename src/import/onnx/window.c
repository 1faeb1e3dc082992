// Convolution and pooling.
#include "import/onnx/operators.h"
#include "import/wording.h"

#include <string.h>

// Reads `count` numbers of at least `least`, which is also their default. The upper bound keeps their products in
// range.
static void read_amounts(const Node *node, const char *name, int count, int64_t least, int64_t *amounts) {
    List list = node_integers(node, name, NO_INPUT);
    if (list.count) node_expect_count(node, name, list.count, (size_t)count);
    for (int i = 0; i < count; i++) {
        amounts[i] = list.count ? list.items[i] : least;
        if (amounts[i] < least || amounts[i] > INT32_MAX)
            session_fail(node->session, "'%s' is out of range: %s", name,
                         integers_text(node->session, list.items, list.count));
    }
}

// Reads all of a window but its sizes.
static void read_sliding(const Node *node, const Value *x, Window *window) {
    enum { NOT_SET, VALID, SAME_UPPER, SAME_LOWER };
    static const char *const paddings[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    int count = tensor_rank(x) - 2, padding = node_choice(node, "auto_pad", paddings);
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

Value *onnx_conv(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 3), *weights = node_input(node, 1), *bias = node_optional_input(node, 2);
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
    read_sliding(node, x, &window);
    Value *y = tensor_conv(builder, x, weights, node_integer(node, "group", 1), &window.sliding);
    if (!bias) return y;
    if (tensor_rank(bias) != 1 || tensor_dimension(bias, 0) != tensor_dimension(y, 1))
        session_fail(node->session, "the bias %s does not fit the weights %s", lower_type_text(bias),
                     lower_type_text(weights));
    return lower_with_vector(builder, OP_ADD, y, bias, 1);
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
