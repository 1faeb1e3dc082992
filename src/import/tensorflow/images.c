// The ops that resample and rearrange [batch, height, width, channel] images.
#include "base/integer.h"
#include "import/lower/resize.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

// TensorFlow reads the weights of its cubic filter from a table.
enum { CUBIC_PHASES = 1024 };

// The scale is rounded to a float, as TensorFlow's is, since that decides which element is the nearest.
static Value *resize(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 4, 4);
    const int64_t *sizes = tf_counted_integers(step, 1, "size", 2);
    bool corners = tf_integer(step, "align_corners", 0), centres = tf_integer(step, "half_pixel_centers", 0);
    Resize how = resize_of_nothing(x);
    how.filter = (Filter)step->parameter;
    how.mapping = !centres                       ? MAPPING_ASYMMETRIC
                  : how.filter == FILTER_NEAREST ? MAPPING_HALF_PIXEL_UNSHIFTED
                                                 : MAPPING_HALF_PIXEL;
    how.rounding = corners ? ROUNDING_HALF_UP : ROUNDING_DOWN;
    if (how.filter == FILTER_CUBIC) {
        how.cubic_coefficient = centres ? -0.5 : -0.75;
        how.exclude_outside = centres;
        how.phases = CUBIC_PHASES;
    }
    for (int i = 0; i < 2; i++) {
        if (sizes[i] < 1 || sizes[i] > INT32_MAX) session_fail(step->session, "'size' cannot hold %" PRId64, sizes[i]);
        int64_t ends = corners && sizes[i] > 1;
        how.axes[1 + i].size = sizes[i];
        how.axes[1 + i].scale.denominator =
            (float)((double)(tensor_dimension(x, 1 + i) - ends) / (double)(sizes[i] - ends));
    }
    return lower_resize(step->builder, how.filter == FILTER_NEAREST ? x : tensor_convert(step->builder, x, ELEMENT_F32),
                        &how);
}

// The parameter says whether channels become pixels, or the reverse.
static Value *move_depth(const TfStep *step) {
    static const char *const formats[] = {"NHWC", "NCHW", NULL};
    static const int64_t exchange[] = {0, 1, 3, 2, 4, 5};
    Builder *builder = step->builder;
    int channel_axis = tf_choice(step, "data_format", formats) ? 1 : 3;
    Value *x = lower_move_axis(builder, tf_input_of_rank(step, 0, 4, 4), channel_axis, 3);
    const int64_t *sizes = x->type->shape->items, block = tf_integer(step, "block_size", 0);
    if (block < 1 || block > INT16_MAX ||
        (step->parameter ? sizes[3] % (block * block) : sizes[1] % block || sizes[2] % block))
        session_fail(step->session, "cannot rearrange %s in blocks of %" PRId64, lower_type_text(tf_input(step, 0)),
                     block);
    Shape split = step->parameter ? (Shape){6, {sizes[0], sizes[1], sizes[2], block, block, sizes[3] / (block * block)}}
                                  : (Shape){6, {sizes[0], sizes[1] / block, block, sizes[2] / block, block, sizes[3]}};
    x = tensor_transpose(builder, lower_reshape(builder, x, split), exchange);
    x = lower_merge_axes(builder, lower_merge_axes(builder, x, 3), step->parameter ? 1 : 3);
    return lower_move_axis(builder, x, 3, channel_axis);
}

static int64_t window_amount(const TfStep *step, const char *name, int axis) {
    List list = tf_integers(step, name);
    if (list.count != 4 || list.items[axis] < 1 || list.items[axis] > INT16_MAX)
        session_fail(step->session, "'%s' must have four numbers from 1 to %d", name, INT16_MAX);
    return list.items[axis];
}

// Replaces an axis by one for the windows and one for the places in each.
static Value *windows_along(const TfStep *step, Value *x, int axis) {
    static const char *const paddings[] = {"VALID", "SAME", NULL};
    Builder *builder = step->builder;
    int64_t taps = window_amount(step, "ksizes", axis), stride = window_amount(step, "strides", axis);
    int64_t rate = window_amount(step, "rates", axis), span = (taps - 1) * rate + 1, size = tensor_dimension(x, axis);
    int64_t count = larger(divide_up(tf_choice(step, "padding", paddings) ? size : size - span + 1, stride), 0);
    int64_t missing = count ? larger((count - 1) * stride + span - size, 0) : 0, low[MAX_RANK] = {0},
            high[MAX_RANK] = {0};
    low[axis] = missing / 2;
    high[axis] = missing - low[axis];
    x = tensor_pad(builder, x, lower_number(builder, x->type->element, 0), low, high);
    int64_t *places = lower_allocate_table(builder, smaller(count, INT32_MAX) * taps);
    for (int64_t i = 0; i < count * taps; i++) places[i] = i / taps * stride + i % taps * rate;
    return tensor_gather(builder, x, lower_literal(builder, ELEMENT_I64, (Shape){2, {count, taps}}, places), axis);
}

static Value *extract_patches(const TfStep *step) {
    Value *x = windows_along(step, windows_along(step, tf_input_of_rank(step, 0, 4, 4), 2), 1);
    x = lower_move_axis(step->builder, x, 2, 3);
    return lower_merge_axes(step->builder, lower_merge_axes(step->builder, x, 3), 3);
}

const TfOperator tf_images_operators[] = {
    {"DepthToSpace", move_depth, true},
    {"ExtractImagePatches", extract_patches, 0},
    {"ResizeBicubic", resize, FILTER_CUBIC},
    {"ResizeBilinear", resize, FILTER_LINEAR},
    {"ResizeNearestNeighbor", resize, FILTER_NEAREST},
    {"SpaceToDepth", move_depth, false},
    {0},
};
