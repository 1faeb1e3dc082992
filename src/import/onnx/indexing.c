// The operators that pick, join and surround elements.
#include "base/integer.h"
#include "import/onnx/operators.h"
#include "import/wording.h"

Value *onnx_concat(const Node *node) {
    int rank = tensor_rank(node_input(node, 0));
    size_t count = node_input_count(node);
    Value **parts = NEW_ARRAY(&node->session->scratch, Value *, count);
    for (size_t i = 0; i < count; i++) parts[i] = node_input(node, i);
    return tensor_concat(node->builder, parts, count,
                         checked_axis(node->session, node_required_integer(node, "axis"), rank));
}

Value *onnx_gather(const Node *node) {
    Value *x = node_input(node, 0);
    int axis = checked_axis(node->session, node_integer(node, "axis", 0), tensor_rank(x));
    return tensor_gather(node->builder, x, node_input(node, 1), axis);
}

static int64_t clamp_index(int64_t index, int64_t size, int64_t lowest, int64_t highest) {
    return smaller(larger(index < 0 ? index + size : index, lowest), highest);
}

Value *onnx_slice(const Node *node) {
    Value *moving = onnx_moving_slice(node);
    if (moving) return moving;
    Value *x = node_input(node, 0);
    List starts = node_required_integers(node, "starts", 1), ends = node_required_integers(node, "ends", 2);
    List axis_list = node_integers(node, "axes", 3), steps = node_integers(node, "steps", 4);
    Axes axes = checked_axes_or_all(node->session, axis_list, tensor_rank(x));
    if (axis_list.count || starts.count > (size_t)axes.count)
        node_expect_count(node, "starts", starts.count, (size_t)axes.count);
    node_expect_count(node, "ends", ends.count, starts.count);
    if (steps.count) node_expect_count(node, "steps", steps.count, starts.count);

    Slice slice = slice_of_all(x);
    for (size_t i = 0; i < starts.count; i++) {
        int axis = axes.items[i];
        int64_t size = tensor_dimension(x, axis), step = steps.count ? larger(steps.items[i], -INT64_MAX) : 1;
        if (!step) session_fail(node->session, "the step along axis %d is 0", axis);
        int64_t highest = step > 0 ? size : size - 1;
        int64_t start = clamp_index(starts.items[i], size, 0, highest);
        int64_t end = clamp_index(ends.items[i], size, step > 0 ? 0 : -1, highest);
        int64_t count = larger(step > 0 ? divide_up(end - start, step) : divide_up(start - end, -step), 0);
        slice.starts[axis] = count ? start : 0;
        slice.steps[axis] = count > 1 ? step : 1;
        slice.sizes[axis] = count;
    }
    return tensor_slice(node->builder, x, slice.starts, slice.steps, slice.sizes);
}

Value *onnx_split(const Node *node) {
    Value *x = node_input(node, 0), *first = NULL;
    int axis = checked_axis(node->session, node_integer(node, "axis", 0), tensor_rank(x));
    int64_t count = (int64_t)node_output_count(node), total = tensor_dimension(x, axis), start = 0;
    List sizes = node_integers(node, "split", 1);
    if (sizes.count) node_expect_count(node, "split", sizes.count, (size_t)count);
    if (node_integer(node, "num_outputs", count) != count)
        session_fail(node->session, "'num_outputs' differs from its outputs");
    if (!sizes.count && node->opset < 18 && total % count)
        session_fail(node->session, "cannot split axis %d of %s into equal parts", axis, lower_type_text(x));

    for (size_t i = 0; i < (size_t)count; i++) {
        int64_t left = total - start, size = sizes.count ? sizes.items[i] : smaller(divide_up(total, count), left);
        if (size < 0 || size > left || (i + 1 == (size_t)count && size != left))
            session_fail(node->session, "cannot split axis %d of %s into %s", axis, lower_type_text(x),
                         integers_text(node->session, sizes.items, sizes.count));
        Slice slice = slice_of_all(x);
        slice.starts[axis] = start;
        slice.sizes[axis] = size;
        Value *part = tensor_slice(node->builder, x, slice.starts, slice.steps, slice.sizes);
        node_set_output(node, i, part);
        if (!i) first = part;
        start += size;
    }
    return first;
}

Value *onnx_pad(const Node *node) {
    static const char *const modes[] = {
        [PAD_CONSTANT] = "constant", [PAD_REFLECT] = "reflect", [PAD_EDGE] = "edge", [PAD_WRAP] = "wrap", NULL};
    Value *x = node_input(node, 0);
    List pads = node_required_integers(node, "pads", 1);
    Axes axes = checked_axes_or_all(node->session, node_integers(node, "axes", 3), tensor_rank(x));
    node_expect_count(node, "pads", pads.count, 2 * (size_t)axes.count);
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++) {
        low[axes.items[i]] = pads.items[i];
        high[axes.items[i]] = pads.items[axes.count + i];
    }
    Value *fill = node_optional_scalar(node, 2);
    if (!fill) fill = lower_number(node->builder, x->type->element, node_float(node, "value", 0));
    return lower_pad(node->builder, x, (PadMode)node_choice(node, "mode", modes), fill, low, high);
}
