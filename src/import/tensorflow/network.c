#include "import/tensorflow/network.h"

#include "import/wording.h"

int tf_channel_axis(const TfStep *step, int rank) {
    static const char *const formats[] = {"NHWC", "NDHWC", "CHANNELS_LAST", "NCHW", "NCDHW", "CHANNELS_FIRST", NULL};
    return tf_choice(step, "data_format", formats) < 3 ? rank - 1 : 1;
}

Value *tf_channels_first(const TfStep *step, Value *x) {
    return lower_move_axis(step->builder, x, tf_channel_axis(step, tensor_rank(x)), 1);
}

Value *tf_channels_back(const TfStep *step, Value *y) {
    return lower_move_axis(step->builder, y, 1, tf_channel_axis(step, tensor_rank(y)));
}

Value *tf_vector_input(const TfStep *step, size_t index, const Value *x, int axis) {
    Value *vector = tf_input(step, index);
    if (tensor_rank(vector) != 1 || tensor_dimension(vector, 0) != tensor_dimension(x, axis))
        session_fail(step->session, "input %zu is %s, but there are %lld channels", index, lower_type_text(vector),
                     (long long)tensor_dimension(x, axis));
    return tensor_convert(step->builder, vector, x->type->element);
}

// Where the list for a tensor's axes has the first spatial one.
static int first_spatial_axis(const TfStep *step, int rank) { return tf_channel_axis(step, rank) == 1 ? 2 : 1; }

static _Noreturn void refuse_list(const TfStep *step, const char *name, List list) {
    session_fail(step->session, "'%s' cannot be %s", name, integers_text(step->session, list.items, list.count));
}

Shape tf_image_shape(const TfStep *step, size_t index, int rank) {
    List sizes = tf_known_integers(step, index, "the shape");
    if (sizes.count != (size_t)rank) refuse_list(step, "the shape", sizes);
    for (int axis = 0; axis < rank; axis++)
        if (sizes.items[axis] < 0 || sizes.items[axis] > INT32_MAX) refuse_list(step, "the shape", sizes);
    Shape shape = {2, {sizes.items[0], sizes.items[tf_channel_axis(step, rank)]}};
    for (int i = 0; i < rank - 2; i++) shape_append(&shape, sizes.items[first_spatial_axis(step, rank) + i]);
    return shape;
}

void tf_spatial_amounts(const TfStep *step, const char *name, List list, int rank, int64_t *amounts) {
    if (list.count &&
        (list.count != (size_t)rank || list.items[0] != 1 || list.items[tf_channel_axis(step, rank)] != 1))
        refuse_list(step, name, list);
    for (int i = 0; i < rank - 2; i++) {
        amounts[i] = list.count ? list.items[first_spatial_axis(step, rank) + i] : 1;
        if (amounts[i] < 1 || amounts[i] > INT32_MAX) refuse_list(step, name, list);
    }
}

void tf_read_padding(const TfStep *step, const Value *x, Window *window) {
    enum { VALID, SAME, EXPLICIT };
    int rank = tensor_rank(x),
        padding = tf_choice(step, "padding", (const char *const[]){"VALID", "SAME", "EXPLICIT", NULL});
    if (padding == SAME) window_pad_same(window, x, false);
    if (padding != EXPLICIT) return;
    List pads = tf_integers(step, "explicit_paddings");
    if (pads.count != 2 * (size_t)rank) refuse_list(step, "explicit_paddings", pads);
    for (int i = 0; i < 2 * rank; i++) {
        int axis = i / 2 - first_spatial_axis(step, rank);
        bool is_spatial = axis >= 0 && axis < rank - 2;
        if (pads.items[i] < 0 || pads.items[i] > (is_spatial ? INT32_MAX : 0))
            refuse_list(step, "explicit_paddings", pads);
        if (is_spatial) (i % 2 ? window->sliding.high : window->sliding.low)[axis] = pads.items[i];
    }
}

void tf_expect_gradient(const TfStep *step, const Value *gradient, const Value *result) {
    if (gradient->type != result->type)
        session_fail(step->session, "with the channels first, the gradient is %s, but should be %s",
                     lower_type_text(gradient), lower_type_text(result));
}
