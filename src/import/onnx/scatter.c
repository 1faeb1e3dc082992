// The operators that move elements to or from places which are given by indices.
#include "import/lower/index.h"
#include "import/onnx/operators.h"

#include <inttypes.h>

static int axis_attribute(const Node *node, int64_t otherwise) {
    return checked_axis(node->session, node_integer(node, "axis", otherwise), tensor_rank(node_input(node, 0)));
}

static Opcode reduction_attribute(const Node *node) {
    static const char *const names[] = {"none", "add", "mul", "min", "max", NULL};
    static const Opcode on_numbers[] = {OP_COPY, OP_ADD, OP_MUL, OP_MIN, OP_MAX};
    static const Opcode on_bools[] = {OP_COPY, OP_OR, OP_AND, OP_AND, OP_OR};
    int choice = node_choice(node, "reduction", names);
    return (node_input(node, 0)->type->element == ELEMENT_BOOL ? on_bools : on_numbers)[choice];
}

Value *onnx_gather_elements(const Node *node) {
    int axis = axis_attribute(node, 0);
    return lower_gather_elements(node->builder, node_input(node, 0), node_input(node, 1), axis);
}

Value *onnx_gather_nd(const Node *node) {
    Value *x = node_input(node, 0);
    int64_t batch_rank = node_integer(node, "batch_dims", 0);
    if (batch_rank < 0 || batch_rank >= tensor_rank(x))
        session_fail(node->session, "'batch_dims' cannot be %" PRId64 " for %s", batch_rank, lower_type_text(x));
    return lower_gather_points(node->builder, x, node_input(node, 1), (int)batch_rank);
}

Value *onnx_scatter_elements(const Node *node) {
    Value *x = node_input(node, 0), *indices = node_input(node, 1), *updates = node_input(node, 2);
    int axis = axis_attribute(node, 0);
    return lower_scatter_elements(node->builder, reduction_attribute(node), x, indices, updates, axis);
}

Value *onnx_scatter_nd(const Node *node) {
    Value *x = node_input(node, 0), *indices = node_input(node, 1), *updates = node_input(node, 2);
    return lower_scatter_points(node->builder, reduction_attribute(node), x, indices, updates);
}

// Lays a vector of integers along an axis of `shape`.
static Value *integers_along(const Node *node, Value *vector, const char *name, int axis, Shape shape) {
    if (tensor_rank(vector) != 1 || !element_is_integer(vector->type->element))
        session_fail(node->session, "'%s' cannot be %s", name, lower_type_text(vector));
    node_expect_count(node, name, (size_t)vector->type->element_count, (size_t)shape.sizes[axis]);
    return lower_along(node->builder, tensor_convert(node->builder, vector, ELEMENT_I64), axis, shape);
}

Value *onnx_tensor_scatter(const Node *node) {
    static const char *const modes[] = {"linear", "circular", NULL};
    Builder *builder = node->builder;
    Value *cache = node_input(node, 0), *update = node_input_of_rank(node, 1, tensor_rank(cache));
    int axis = axis_attribute(node, -2);
    if (!axis) session_fail(node->session, "'axis' cannot be the batch axis");
    Shape shape = shape_of(update->type);
    shape.rank = axis + 1;
    Value *places = lower_count_along(builder, axis, shape, 1), *starts = node_optional_input(node, 2);
    if (starts)
        places = tensor_binary(builder, OP_ADD, places, integers_along(node, starts, "write_indices", 0, shape));
    // A negative remainder counts from the end, as the modulus does.
    if (node_choice(node, "mode", modes))
        places = lower_with_number(builder, OP_REM, places, (double)tensor_dimension(cache, axis));
    return lower_scatter_elements(builder, OP_COPY, cache, lower_for_whole_rows(builder, places, update), update, axis);
}

Value *onnx_reverse_sequence(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 2);
    int64_t time = node_integer(node, "time_axis", 0), batch = node_integer(node, "batch_axis", 1);
    if ((time != 0 && time != 1) || batch != 1 - time)
        session_fail(node->session, "one of 'time_axis' and 'batch_axis' must be 0, and the other 1");
    Shape shape = shape_of(x->type);
    shape.rank = 2;
    Value *lengths = integers_along(node, node_input(node, 1), "sequence_lens", (int)batch, shape);
    return lower_reverse_sequences(builder, x, lengths, (int)time);
}

Value *onnx_top_k(const Node *node) {
    Value *x = node_input(node, 0);
    int axis = axis_attribute(node, -1);
    int64_t count = node->opset < 10 ? node_required_integer(node, "k") : node_known_integer(node, "K", 1);
    if (count < 0 || count > tensor_dimension(x, axis))
        session_fail(node->session, "cannot take %" PRId64 " elements from axis %d of %s", count, axis,
                     lower_type_text(x));
    Value *positions = lower_sort(node->builder, x, axis, count, node_integer(node, "largest", 1));
    node_set_output(node, 1, positions);
    return lower_gather_elements(node->builder, x, positions, axis);
}

// ---- Windows in reverse

static const int64_t *amounts_attribute(const Node *node, const char *name, int count, int64_t least) {
    return node_amounts(node, name, node_integers(node, name, NO_INPUT), count, least);
}

// The indices count the elements of the result, also where `output_shape` gives its shape.
Value *onnx_max_unpool(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 3), *indices = node_input(node, 1);
    if (indices->type->shape != x->type->shape)
        session_fail(node->session, "the indices %s do not fit %s", lower_type_text(indices), lower_type_text(x));
    Shape shape = shape_of(x->type);
    int spatial = shape.rank - 2;
    const int64_t *window =
        node_amounts(node, "kernel_shape", node_required_integers(node, "kernel_shape", NO_INPUT), spatial, 1);
    const int64_t *strides = amounts_attribute(node, "strides", spatial, 1);
    const int64_t *pads = amounts_attribute(node, "pads", 2 * spatial, 0);
    const int64_t *sizes = node_amounts(node, "X", (List){(size_t)spatial, shape.sizes + 2}, spatial, 0);
    for (int i = 0; i < spatial; i++)
        shape.sizes[2 + i] = (sizes[i] - 1) * strides[i] + window[i] - pads[i] - pads[spatial + i];
    List given = node_integers(node, "output_shape", 2);
    if (given.count) node_expect_count(node, "output_shape", given.count, (size_t)shape.rank);
    for (size_t axis = 0; axis < given.count; axis++) shape.sizes[axis] = given.items[axis];
    Value *result = lower_flatten(builder, lower_filled(builder, x->type->element, 0, shape));
    indices = lower_flatten(builder, indices);
    return lower_reshape(builder, tensor_scatter(builder, OP_COPY, result, indices, lower_flatten(builder, x)), shape);
}

// Adds into an image that has its padding, and batch and channel as the last axis: so one index serves all channels.
Value *onnx_col2im(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 3);
    List image_list = node_required_integers(node, "image_shape", 1);
    if (!image_list.count || image_list.count > MAX_RANK / 2)
        session_fail(node->session, "'image_shape' must have from 1 to %d numbers", MAX_RANK / 2);
    int spatial = (int)image_list.count;
    const int64_t *image = node_amounts(node, "image_shape", image_list, spatial, 1);
    const int64_t *block =
        node_amounts(node, "block_shape", node_required_integers(node, "block_shape", 2), spatial, 1);
    const int64_t *strides = amounts_attribute(node, "strides", spatial, 1);
    const int64_t *dilations = amounts_attribute(node, "dilations", spatial, 1);
    const int64_t *pads = amounts_attribute(node, "pads", 2 * spatial, 0);

    Shape padded = {.rank = spatial}, taps = {.rank = 2 * spatial};
    for (int i = 0; i < spatial; i++) {
        padded.sizes[i] = pads[i] + image[i] + pads[spatial + i];
        int64_t room = padded.sizes[i] - (block[i] - 1) * dilations[i] - 1;
        if (room < 0) session_fail(node->session, "a block is larger than the image along axis %d", 2 + i);
        taps.sizes[i] = block[i];
        taps.sizes[spatial + i] = room / strides[i] + 1;
    }
    int64_t pixels = lower_filled(builder, x->type->element, 0, padded)->type->element_count, step = pixels,
            block_size = 1;
    Value *places = lower_filled(builder, ELEMENT_I64, 0, taps);
    for (int i = 0; i < spatial; i++) block_size *= block[i];
    int64_t count = places->type->element_count;
    if (tensor_rank(x) != 3 || tensor_dimension(x, 1) % block_size || tensor_dimension(x, 2) != count / block_size)
        session_fail(node->session, "%s does not hold %" PRId64 " blocks of %" PRId64 " elements for each channel",
                     lower_type_text(x), count / block_size, block_size);
    for (int i = 0; i < spatial; i++) {
        step /= padded.sizes[i];
        for (int axis = i; axis < taps.rank; axis += spatial) {
            if (taps.sizes[axis] == 1) continue;
            Value *offsets = lower_count_along(builder, axis, taps, step * (axis == i ? dilations : strides)[i]);
            places = tensor_binary(builder, OP_ADD, places, offsets);
        }
    }

    Shape result = {2, {tensor_dimension(x, 0), tensor_dimension(x, 1) / block_size}};
    int64_t planes = result.sizes[0] * result.sizes[1];
    const int64_t exchange[] = {1, 0};
    Value *updates = tensor_transpose(builder, lower_reshape(builder, x, (Shape){2, {planes, count}}), exchange);
    Value *sums = lower_filled(builder, x->type->element, 0, (Shape){2, {pixels, planes}});
    Opcode combine = x->type->element == ELEMENT_BOOL ? OP_OR : OP_ADD;
    sums = tensor_scatter(builder, combine, sums, lower_flatten(builder, places), updates);
    for (int i = 0; i < spatial; i++) shape_append(&result, padded.sizes[i]);
    sums = lower_reshape(builder, tensor_transpose(builder, sums, exchange), result);
    for (int i = 0; i < spatial; i++) sums = lower_slice_along(builder, sums, 2 + i, pads[i], 1, image[i]);
    return sums;
}
