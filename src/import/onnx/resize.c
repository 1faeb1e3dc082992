// Resize, and Upsample, which it replaced.
#include "import/lower/resize.h"
#include "import/onnx/operators.h"
#include "ir/scalar.h"

static const char *const filters[] = {
    [FILTER_NEAREST] = "nearest", [FILTER_LINEAR] = "linear", [FILTER_CUBIC] = "cubic", NULL};

static const char *const mappings[] = {
    [MAPPING_HALF_PIXEL] = "half_pixel",
    [MAPPING_HALF_PIXEL_SYMMETRIC] = "half_pixel_symmetric",
    [MAPPING_HALF_PIXEL_OR_FIRST] = "pytorch_half_pixel",
    [MAPPING_HALF_PIXEL_UNSHIFTED] = "tf_half_pixel_for_nn",
    [MAPPING_ALIGN_CORNERS] = "align_corners",
    [MAPPING_ASYMMETRIC] = "asymmetric",
    [MAPPING_CROP] = "tf_crop_and_resize",
    NULL,
};

static const char *const roundings[] = {
    [ROUNDING_HALF_DOWN] = "round_prefer_floor",
    [ROUNDING_HALF_UP] = "round_prefer_ceil",
    [ROUNDING_DOWN] = "floor",
    [ROUNDING_UP] = "ceil",
    NULL,
};

static int64_t truncated(double number) { return scalar_to_integer(scalar_from_double(ELEMENT_I64, number)); }

static void apply_scales(const Node *node, const Axes *axes, Floats scales, Resize *resize) {
    node_expect_count(node, "scales", scales.count, (size_t)axes->count);
    for (int i = 0; i < axes->count; i++) {
        ResizeAxis *axis = &resize->axes[axes->items[i]];
        if (!(scales.items[i] > 0)) session_fail(node->session, "the scale of axis %d is not positive", axes->items[i]);
        axis->scale = (Ratio){scales.items[i], 1};
        // The product is a float, so that 10 elements scaled by 0.7 give 7.
        if (scales.items[i] != 1) axis->size = truncated((float)((double)axis->size * scales.items[i]));
    }
}

static void apply_sizes(const Node *node, const Axes *axes, List sizes, Resize *resize) {
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    int policy = node_choice(node, "keep_aspect_ratio_policy", policies);
    node_expect_count(node, "sizes", sizes.count, (size_t)axes->count);
    Ratio common = {0};
    for (int i = 0; i < axes->count; i++) {
        Ratio own = {(double)sizes.items[i], (double)resize->axes[axes->items[i]].size};
        double excess = own.numerator * common.denominator - common.numerator * own.denominator;
        if (!i || (policy == NOT_LARGER ? excess < 0 : excess > 0)) common = own;
    }
    for (int i = 0; i < axes->count; i++) {
        ResizeAxis *axis = &resize->axes[axes->items[i]];
        double old_size = (double)axis->size;
        axis->scale = policy == STRETCH ? (Ratio){(double)sizes.items[i], old_size} : common;
        axis->size =
            policy == STRETCH ? sizes.items[i] : truncated(old_size * common.numerator / common.denominator + 0.5);
    }
}

static void apply_region(const Node *node, const Axes *axes, Resize *resize) {
    Floats region = node_floats(node, "roi", 1);
    if (!region.count) return;
    node_expect_count(node, "roi", region.count, 2 * (size_t)axes->count);
    for (int i = 0; i < axes->count; i++) {
        resize->axes[axes->items[i]].start = region.items[i];
        resize->axes[axes->items[i]].end = region.items[axes->count + i];
    }
}

Value *onnx_resize(const Node *node) {
    Value *x = node_input(node, 0);
    Resize resize = resize_of_nothing(x);
    resize.filter = (Filter)node_choice(node, "mode", filters);
    resize.mapping = (Mapping)node_choice(node, "coordinate_transformation_mode", mappings);
    resize.rounding = (Rounding)node_choice(node, "nearest_mode", roundings);
    resize.cubic_coefficient = node_float(node, "cubic_coeff_a", -0.75);
    resize.antialias = node_integer(node, "antialias", 0);
    resize.exclude_outside = node_integer(node, "exclude_outside", 0);
    resize.outside_value = node_float(node, "extrapolation_value", 0);
    if (node->opset < 11) {
        resize.mapping = MAPPING_ASYMMETRIC;
        resize.rounding = ROUNDING_UP_IF_SHRINKING;
    }

    Axes axes = checked_axes_or_all(node->session, node_integers(node, "axes", NO_INPUT), tensor_rank(x));
    List sizes = node_integers(node, "sizes", 3);
    if (sizes.count)
        apply_sizes(node, &axes, sizes, &resize);
    else
        apply_scales(node, &axes, node_floats(node, "scales", node->opset < 11 ? 1 : 2), &resize);
    if (resize.mapping == MAPPING_CROP) apply_region(node, &axes, &resize);
    return lower_resize(node->builder, x, &resize);
}
