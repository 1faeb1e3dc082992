// Sampling along grids and in regions of interest.
#include "import/lower/sample.h"

#include "import/onnx/operators.h"
#include "import/wording.h"

// Keeps the product of a few of them in range.
enum { MAX_BINS = 1 << 12 };

static void expect_fit(const Node *node, bool fits, const char *name, const Value *value, const Value *x) {
    if (!fits)
        session_fail(node->session, "'%s' is %s, which does not fit the input %s", name, lower_type_text(value),
                     lower_type_text(x));
}

Value *onnx_grid_sample(const Node *node) {
    static const char *const modes[] = {"linear", "nearest", "cubic", "bilinear", "bicubic", NULL};
    static const Filter filters[] = {FILTER_LINEAR, FILTER_NEAREST, FILTER_CUBIC, FILTER_LINEAR, FILTER_CUBIC};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    Value *x = node_input_of_rank(node, 0, 3), *grid = node_input(node, 1);
    int rank = tensor_rank(x);
    expect_fit(node,
               element_is_float(grid->type->element) && tensor_rank(grid) == rank &&
                   tensor_dimension(grid, 0) == tensor_dimension(x, 0) && tensor_dimension(grid, rank - 1) == rank - 2,
               "grid", grid, x);
    Sampling sampling = {.filter = filters[node_choice(node, "mode", modes)]};
    sampling.beyond = (Beyond)node_choice(node, "padding_mode", paddings);
    sampling.align_corners = node_integer(node, "align_corners", 0);
    return lower_grid_sample(node->builder, x, grid, sampling);
}

Value *onnx_affine_grid(const Node *node) {
    Value *maps = node_input(node, 0);
    List sizes = node_required_integers(node, "size", 1);
    int64_t count = (int64_t)sizes.count - 2;
    if (count < 2 || count > 3 || !element_is_float(maps->type->element) || tensor_rank(maps) != 3 ||
        tensor_dimension(maps, 0) != sizes.items[0] || tensor_dimension(maps, 1) != count ||
        tensor_dimension(maps, 2) != count + 1)
        session_fail(node->session, "'theta' is %s, which does not fit the size %s", lower_type_text(maps),
                     integers_text(node->session, sizes.items, sizes.count));
    return lower_affine_grid(node->builder, maps, sizes.items + 2, node_integer(node, "align_corners", 0));
}

// The boxes are the last four of the `columns` of input 1.
static Regions read_regions(const Node *node, const Value *x, int64_t columns, int64_t height, int64_t width) {
    Value *boxes = node_input(node, 1);
    if (tensor_rank(x) != 4 || !element_is_float(x->type->element))
        session_fail(node->session, "the input %s should hold floats and have rank 4", lower_type_text(x));
    expect_fit(node,
               boxes->type->element == x->type->element && tensor_rank(boxes) == 2 &&
                   tensor_dimension(boxes, 1) == columns,
               "rois", boxes, x);
    if (height < 1 || width < 1 || height > MAX_BINS || width > MAX_BINS)
        session_fail(node->session, "the result's height and width should be from 1 to %d", MAX_BINS);
    boxes = lower_slice_along(node->builder, boxes, 1, columns - 4, 1, 4);
    return (Regions){.boxes = boxes, .scale = node_float(node, "spatial_scale", 1), .bins = {height, width}};
}

Value *onnx_roi_align(const Node *node) {
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const mappings[] = {"half_pixel", "output_half_pixel", NULL};
    Value *x = node_input(node, 0);
    int64_t height = node_integer(node, "output_height", 1), ratio = node_integer(node, "sampling_ratio", 0);
    Regions regions = read_regions(node, x, 4, height, node_integer(node, "output_width", 1));
    regions.images = node_input(node, 2);
    expect_fit(node,
               tensor_rank(regions.images) == 1 &&
                   tensor_dimension(regions.images, 0) == tensor_dimension(regions.boxes, 0),
               "batch_indices", regions.images, regions.boxes);
    bool maximum = node_choice(node, "mode", modes);
    bool half_pixel = node->opset >= 16 && !node_choice(node, "coordinate_transformation_mode", mappings);
    if (ratio < 0 || ratio > MAX_BINS) session_fail(node->session, "'sampling_ratio' should be from 0 to %d", MAX_BINS);
    if (maximum && !ratio)
        session_fail(node->session, "with the mode 'max' and no 'sampling_ratio', the number of samples depends on the "
                                    "data\nExport the model with a 'sampling_ratio', such as 2.");
    return lower_roi_align(node->builder, x, &regions, ratio, half_pixel, maximum);
}

Value *onnx_max_roi_pool(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    List bins = node_required_integers(node, "pooled_shape", NO_INPUT);
    node_expect_count(node, "pooled_shape", bins.count, 2);
    Regions regions = read_regions(node, x, 5, bins.items[0], bins.items[1]);
    Value *images = lower_merge_axes(builder, lower_slice_along(builder, node_input(node, 1), 1, 0, 1, 1), 0);
    regions.images = tensor_convert(builder, images, ELEMENT_I32);
    return lower_roi_max_pool(builder, x, &regions);
}
