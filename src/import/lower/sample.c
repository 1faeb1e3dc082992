// The images become a table with a row of channels for each element. Every filter is separable, so the rows and weights
// of a point's taps are outer sums and products over the axes. One gather, product and reduction then do the sampling,
// with vectors along the channels.
#include "import/lower/sample.h"

#include "base/integer.h"
#include "import/lower/math.h"
#include "ir/evaluate.h"

// ---- Arithmetic on coordinates

static Value *affine(Builder *builder, Value *x, double factor, double shift) {
    return lower_with_number(builder, OP_ADD, lower_scale(builder, x, factor), shift);
}

static Value *multiply_add(Builder *builder, Value *x, Value *y, Value *z) {
    return tensor_binary(builder, OP_ADD, tensor_binary(builder, OP_MUL, x, y), z);
}

static Value *is_between(Builder *builder, Value *x, double low, double high) {
    return tensor_binary(builder, OP_EQ, lower_clamp(builder, x, low, high), x);
}

static Value *or_zero(Builder *builder, Value *condition, Value *x) {
    return lower_select(builder, condition, x, lower_number(builder, x->type->element, 0));
}

static Value *to_working(Builder *builder, Value *x) {
    return tensor_convert(builder, x, lower_working_element(x->type->element));
}

// 0, 1, 2... along the first of `rank` axes.
static Value *count_along_first(Builder *builder, Element element, int64_t count, int rank) {
    Shape shape = {1, {count}};
    while (shape.rank < rank) shape_append(&shape, 1);
    return lower_reshape(builder, lower_progression(builder, element, 0, 1, count), shape);
}

static Value *flatten(Builder *builder, Value *x, Shape shape) {
    return lower_flatten(builder, lower_expand(builder, x, shape));
}

static Value *reduce_along(Builder *builder, Reduction reduction, Value *x, int axis) {
    bool reduced[MAX_RANK] = {0};
    reduced[axis] = true;
    return lower_reduce(builder, reduction, x, reduced, false);
}

static Value *mirror(Builder *builder, Value *x, double low, double high) {
    double span = high - low;
    Value *distance = lower_with_number(builder, OP_SUB, x, low);
    Value *turns = tensor_unary(builder, OP_ROUND, lower_with_number(builder, OP_DIV, distance, 2 * span));
    distance = tensor_binary(builder, OP_SUB, distance, lower_scale(builder, turns, 2 * span));
    return lower_with_number(builder, OP_ADD, tensor_unary(builder, OP_ABS, distance), low);
}

static Value *filter_weights(Builder *builder, Filter filter, Value *distance) {
    static const double KEYS = -0.75;
    if (filter == FILTER_NEAREST) return build_float(builder, distance->type, 1);
    Value *x = tensor_unary(builder, OP_ABS, distance), *rest = affine(builder, x, -1, 1);
    if (filter == FILTER_LINEAR) return rest;
    Value *square = tensor_binary(builder, OP_MUL, x, x), *far = lower_with_number(builder, OP_SUB, x, 2);
    Value *near = tensor_binary(builder, OP_MUL, affine(builder, x, KEYS + 2, -KEYS - 3), square);
    near = lower_with_number(builder, OP_ADD, near, 1);
    far = tensor_binary(builder, OP_MUL, far, far);
    far = tensor_binary(builder, OP_MUL, far, lower_scale(builder, rest, -KEYS));
    return lower_select(builder, lower_with_number(builder, OP_LT, x, 1), near, far);
}

// ---- Taps

// Both are [tap, point].
typedef struct Taps {
    Value *rows, *weights;
} Taps;

// Starts from the image that each point lies in.
static Taps taps_in_images(Builder *builder, const Value *x, Value *images, Shape points, Element working) {
    Value *rows = tensor_convert(builder, images, x->type->element_count > INT32_MAX ? ELEMENT_I64 : ELEMENT_I32);
    return (Taps){lower_to_matrix(builder, flatten(builder, rows, points), 0), lower_number(builder, working, 1)};
}

static Value *combine_taps(Builder *builder, Opcode code, Value *earlier, Value *next) {
    if (tensor_rank(earlier)) earlier = lower_split_axis(builder, earlier, 0, tensor_dimension(earlier, 0), 1);
    Value *all = tensor_binary(builder, code, earlier, next);
    return lower_to_matrix(builder, all, tensor_rank(all) - 1);
}

// Takes in the next axis, along which the points lie at `places`, counted in elements.
static void add_axis(Builder *builder, Taps *taps, Value *places, int64_t size, Sampling sampling) {
    int64_t count = sampling.filter == FILTER_NEAREST ? 1 : sampling.filter == FILTER_LINEAR ? 2 : 4;
    double last = (double)(size - 1), margin = sampling.align_corners ? 0 : 0.5;
    double reach = sampling.filter == FILTER_CUBIC; // of the taps beyond the two nearest
    if (sampling.beyond == BEYOND_EDGE) places = lower_clamp(builder, places, -reach, last + reach);
    Value *steps = count_along_first(builder, places->type->element, count, 2);
    steps = lower_with_number(builder, OP_SUB, steps, reach);
    places = lower_expand(builder, places, (Shape){2, {count, places->type->element_count}});
    Value *whole = tensor_unary(builder, count == 1 ? OP_ROUND : OP_FLOOR, places);
    Value *distance = tensor_binary(builder, OP_SUB, tensor_binary(builder, OP_SUB, places, whole), steps);
    Value *weights = filter_weights(builder, sampling.filter, distance);
    Value *indices = tensor_binary(builder, OP_ADD, whole, steps);
    if (sampling.beyond == BEYOND_ZEROS) weights = or_zero(builder, is_between(builder, indices, 0, last), weights);
    if (sampling.beyond == BEYOND_MIRROR) indices = mirror(builder, indices, -margin, last + margin);
    indices = lower_clamp(builder, tensor_convert(builder, indices, taps->rows->type->element), 0, last);
    taps->rows = combine_taps(builder, OP_ADD, lower_scale(builder, taps->rows, (double)size), indices);
    taps->weights = combine_taps(builder, OP_MUL, taps->weights, weights);
}

// [tap, point, channel]. A tap without weight gives zero, even where the image is not finite.
static Value *read_taps(Builder *builder, Value *x, Taps taps, bool weigh) {
    int last = tensor_rank(x) - 1;
    Value *table = lower_to_matrix(builder, lower_move_axis(builder, x, 1, last), last);
    Value *values = tensor_gather(builder, table, taps.rows, 0);
    Shape shape = shape_of(values->type);
    Value *weights = tensor_broadcast(builder, taps.weights, (int64_t[]){0, 1}, shape.sizes, shape.rank);
    if (weigh)
        values = tensor_binary(builder, OP_MUL, tensor_convert(builder, values, weights->type->element), weights);
    return or_zero(builder, lower_with_number(builder, OP_NE, weights, 0), values);
}

// From [point, channel], with the points in the shape [batch, others...], to [batch, channel, others...].
static Value *to_images(Builder *builder, Value *samples, Shape points, const Value *x) {
    shape_append(&points, tensor_dimension(x, 1));
    samples = lower_reshape(builder, tensor_convert(builder, samples, x->type->element), points);
    return lower_move_axis(builder, samples, points.rank - 1, 1);
}

// ---- Grids

Value *lower_grid_sample(Builder *builder, Value *x, Value *grid, Sampling sampling) {
    Shape points = shape_of(grid->type);
    int count = (int)points.sizes[--points.rank];
    Value *coordinates = to_working(builder, lower_to_matrix(builder, grid, points.rank));
    Value *images = count_along_first(builder, ELEMENT_I64, points.sizes[0], points.rank);
    Taps taps = taps_in_images(builder, x, images, points, coordinates->type->element);
    for (int axis = 0; axis < count; axis++) {
        int64_t size = tensor_dimension(x, axis + 2);
        Value *places =
            lower_merge_axes(builder, lower_slice_along(builder, coordinates, 1, count - 1 - axis, 1, 1), 0);
        places = lower_with_number(builder, OP_ADD, places, 1);
        places = sampling.align_corners ? lower_scale(builder, places, (double)(size - 1) / 2)
                                        : affine(builder, places, (double)size / 2, -0.5);
        add_axis(builder, &taps, places, size, sampling);
    }
    if (sampling.filter == FILTER_NEAREST) return to_images(builder, read_taps(builder, x, taps, false), points, x);
    taps.weights = tensor_convert(builder, taps.weights, lower_working_element(x->type->element));
    return to_images(builder, reduce_along(builder, REDUCE_SUM, read_taps(builder, x, taps, true), 0), points, x);
}

Value *lower_affine_grid(Builder *builder, Value *maps, const int64_t *sizes, bool align_corners) {
    int count = (int)tensor_dimension(maps, 1);
    Shape shape = {1, {tensor_dimension(maps, 0)}};
    for (int axis = 0; axis < count; axis++) shape_append(&shape, sizes[axis]);
    shape_append(&shape, count);
    Value *working = to_working(builder, maps), *grid = NULL;
    for (int column = count; column >= 0; column--) {
        Value *term = lower_merge_axes(builder, lower_slice_along(builder, working, 2, column, 1, 1), 1);
        term = tensor_broadcast(builder, term, (int64_t[]){0, count + 1}, shape.sizes, shape.rank);
        if (column < count) {
            int64_t size = shape.sizes[count - column];
            double step = 2 / (double)larger(size - align_corners, 1), first = align_corners ? -1 : step / 2 - 1;
            Value *places = lower_progression(builder, working->type->element, first, step, size);
            term = lower_with_vector(builder, OP_MUL, term, places, count - column);
        }
        grid = grid ? tensor_binary(builder, OP_ADD, grid, term) : term;
    }
    return tensor_convert(builder, grid, maps->type->element);
}

// ---- Deformable convolution

// The coordinate along `axis` times `factor`, for each element of `shape` in row-major order.
static Value *coordinates_along(Builder *builder, Element element, Shape shape, int axis, int64_t factor) {
    Value *vector = lower_progression(builder, element, 0, (double)factor, shape.sizes[axis]);
    return flatten(builder, lower_along(builder, vector, axis, shape), shape);
}

static Shape spatial_shape(const Value *x) {
    Shape shape = {0};
    for (int axis = 2; axis < tensor_rank(x); axis++) shape_append(&shape, tensor_dimension(x, axis));
    return shape;
}

// From [batch, (group, tap), position...] to the order of the points, [batch, position, tap, group].
static Value *to_points(Builder *builder, Value *x, Shape points) {
    Shape shape = {4, {points.sizes[0], points.sizes[3], points.sizes[2], points.sizes[1]}};
    return tensor_transpose(builder, lower_reshape(builder, to_working(builder, x), shape), (int64_t[]){0, 3, 2, 1});
}

// Each offset group counts as an image. The samples lie side by side, for a plain convolution to go over them.
Value *lower_deformable_conv(Builder *builder, Value *x, Value *weights, Value *offsets, Value *mask, int64_t groups,
                             int64_t offset_groups, const Sliding *sliding) {
    Element element = x->type->element, working = lower_working_element(element);
    Shape window = spatial_shape(weights), positions = spatial_shape(offsets), result = shape_of(offsets->type);
    result.sizes[1] = tensor_dimension(weights, 0);
    weights = lower_split_axis(builder, lower_to_matrix(builder, weights, 2), 0, result.sizes[1],
                               tensor_dimension(weights, 1));
    int64_t batch = result.sizes[0], channels = tensor_dimension(x, 1), tap_count = tensor_dimension(weights, 2);
    Shape points = {4, {batch, tensor_dimension(lower_to_matrix(builder, offsets, 2), 1), tap_count, offset_groups}};
    x = lower_merge_axes(builder, lower_split_axis(builder, x, 1, offset_groups, channels / offset_groups), 0);

    Value *images = lower_progression(builder, ELEMENT_I64, 0, 1, batch * offset_groups);
    images = lower_reshape(builder, images, (Shape){4, {batch, 1, 1, offset_groups}});
    Taps taps = taps_in_images(builder, x, images, points, working);
    if (mask) taps.weights = lower_to_matrix(builder, to_points(builder, mask, points), 0);
    for (int axis = 0; axis < window.rank; axis++) {
        Value *origins = coordinates_along(builder, working, positions, axis, sliding->strides[axis]);
        origins = lower_with_number(builder, OP_SUB, origins, (double)sliding->low[axis]);
        Value *reaches = coordinates_along(builder, working, window, axis, sliding->dilations[axis]);
        Value *places = lower_slice_along(builder, offsets, 1, axis, window.rank, offset_groups * tap_count);
        places = lower_with_vector(builder, OP_ADD, to_points(builder, places, points), reaches, 2);
        places = flatten(builder, lower_with_vector(builder, OP_ADD, places, origins, 1), points);
        add_axis(builder, &taps, places, tensor_dimension(x, axis + 2), (Sampling){.filter = FILTER_LINEAR});
    }
    Value *samples = reduce_along(builder, REDUCE_SUM, read_taps(builder, x, taps, true), 0);
    points.sizes[3] = channels;
    samples = lower_move_axis(builder, lower_reshape(builder, samples, points), 3, 1);
    weights = lower_split_axis(builder, to_working(builder, weights), 2, 1, tap_count);
    Value *y = tensor_conv(builder, samples, weights, groups, &(Sliding){.strides = {1, 1}, .dilations = {1, 1}});
    return lower_reshape(builder, tensor_convert(builder, y, element), result);
}

// ---- Regions of interest. Here axis 0 is the height, and axis 1 the width.

// [region, 1, 1]
static Value *box_edge(Builder *builder, const Regions *regions, int axis, bool far) {
    Value *edge = lower_slice_along(builder, regions->boxes, 1, 2 * far + !axis, 1, 1);
    return lower_scale(builder, to_working(builder, lower_split_axis(builder, edge, 1, 1, 1)), regions->scale);
}

// The quotient is rounded to whole elements later, so it must not become a product with an inexact reciprocal.
static Value *divide_exactly(Builder *builder, Value *x, int64_t divisor) {
    Value *wide = lower_with_number(builder, OP_DIV, tensor_convert(builder, x, ELEMENT_F64), (double)divisor);
    return tensor_convert(builder, wide, x->type->element);
}

// A gather is what reports an index out of range.
static Value *checked_images(Builder *builder, const Value *x, const Regions *regions) {
    Value *all = lower_progression(builder, ELEMENT_I64, 0, 1, tensor_dimension(x, 0));
    return tensor_gather(builder, all, regions->images, 0);
}

typedef struct Bins {
    Value *starts; // [region, bin, 1]
    Value *size;   // [region, 1, 1]
} Bins;

static Bins aligned_bins(Builder *builder, const Regions *regions, int axis, bool half_pixel) {
    Value *start = lower_with_number(builder, OP_SUB, box_edge(builder, regions, axis, false), half_pixel ? 0.5 : 0);
    Value *end = lower_with_number(builder, OP_SUB, box_edge(builder, regions, axis, true), half_pixel ? 0.5 : 0);
    Value *size = tensor_binary(builder, OP_SUB, end, start);
    if (!half_pixel) size = lower_with_number(builder, OP_MAX, size, 1);
    size = divide_exactly(builder, size, regions->bins[axis]);
    Value *numbers = count_along_first(builder, size->type->element, regions->bins[axis], 2);
    return (Bins){multiply_add(builder, numbers, size, start), size};
}

// [region, bin, element]: the weight of each element of the axis in each bin, under the ratio 0. A bin may have any
// number of samples, but they are more than half an element apart, so only a few come near one element.
static Value *adaptive_weights(Builder *builder, Bins bins, int64_t size) {
    enum { NEARBY_SAMPLES = 6 };
    Element element = bins.size->type->element;
    Value *count = tensor_unary(builder, OP_CEIL, bins.size), *step = tensor_binary(builder, OP_DIV, bins.size, count);
    Value *first = tensor_binary(builder, OP_ADD, bins.starts, lower_scale(builder, step, 0.5));
    Value *elements = lower_progression(builder, element, 0, 1, size);
    Value *gap = tensor_binary(builder, OP_SUB, lower_with_number(builder, OP_SUB, elements, 1), first);
    Value *skipped = tensor_unary(builder, OP_FLOOR, tensor_binary(builder, OP_DIV, gap, step));
    skipped = lower_with_number(builder, OP_MAX, skipped, 0);
    Value *samples = tensor_binary(builder, OP_ADD, skipped, count_along_first(builder, element, NEARBY_SAMPLES, 4));
    Value *places = multiply_add(builder, samples, step, first);
    Value *distance = tensor_binary(builder, OP_SUB, lower_clamp(builder, places, 0, (double)(size - 1)), elements);
    Value *weights = lower_with_number(builder, OP_MAX, filter_weights(builder, FILTER_LINEAR, distance), 0);
    weights = tensor_binary(builder, OP_DIV, weights, count);
    weights = or_zero(builder, is_between(builder, places, -1, (double)size), weights);
    weights = or_zero(builder, tensor_binary(builder, OP_LT, samples, count), weights);
    return reduce_along(builder, REDUCE_SUM, weights, 0);
}

// A matrix product along each axis. The first runs over the rows of all images, with zeros for all but the region's.
static Value *adaptive_mean(Builder *builder, Value *x, const Regions *regions, bool half_pixel) {
    Shape shape = shape_of(x->type);
    int64_t count = tensor_dimension(regions->boxes, 0), channels = shape.sizes[1], width = shape.sizes[3];
    Value *down = adaptive_weights(builder, aligned_bins(builder, regions, 0, half_pixel), shape.sizes[2]);
    Value *across = adaptive_weights(builder, aligned_bins(builder, regions, 1, half_pixel), width);
    Value *images = lower_reshape(builder, checked_images(builder, x, regions), (Shape){4, {count, 1, 1, 1}});
    Value *own = tensor_binary(builder, OP_EQ, images, count_along_first(builder, ELEMENT_I64, shape.sizes[0], 2));
    down = or_zero(builder, own, lower_split_axis(builder, down, 2, 1, shape.sizes[2]));
    Value *rows = lower_to_matrix(builder, lower_move_axis(builder, to_working(builder, x), 1, 3), 2);
    Value *y =
        lower_split_axis(builder, lower_matmul(builder, lower_merge_axes(builder, down, 2), rows), 2, width, channels);
    y = lower_matmul(builder, lower_split_axis(builder, across, 0, count, 1), y);
    return lower_move_axis(builder, tensor_convert(builder, y, x->type->element), 3, 1);
}

Value *lower_roi_align(Builder *builder, Value *x, const Regions *regions, int64_t ratio, bool half_pixel,
                       bool maximum) {
    if (!ratio) return adaptive_mean(builder, x, regions, half_pixel);
    Element working = lower_working_element(x->type->element);
    int64_t count = tensor_dimension(regions->boxes, 0);
    Shape points = {5, {ratio, ratio, count, regions->bins[0], regions->bins[1]}};
    Value *images = lower_along(builder, checked_images(builder, x, regions), 2, points);
    Taps taps = taps_in_images(builder, x, images, points, working);
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = tensor_dimension(x, axis + 2);
        Bins bins = aligned_bins(builder, regions, axis, half_pixel);
        Value *fractions = lower_progression(builder, working, 0.5 / (double)ratio, 1 / (double)ratio, ratio);
        Value *places = lower_move_axis(builder, multiply_add(builder, fractions, bins.size, bins.starts), 2, 0);
        places = tensor_broadcast(builder, places, (int64_t[]){axis, 2, axis + 3}, points.sizes, points.rank);
        places = flatten(builder, places, points);
        taps.weights = or_zero(builder, is_between(builder, places, -1, (double)size), taps.weights);
        if (!axis) taps.weights = lower_to_matrix(builder, taps.weights, 0);
        add_axis(builder, &taps, places, size, (Sampling){FILTER_LINEAR, BEYOND_EDGE, true});
    }
    // The maximum is that of the weighted taps, not of the samples, as ONNX's reference and runtime have it.
    Value *terms = read_taps(builder, x, taps, true);
    Shape bins = {3, {count, regions->bins[0], regions->bins[1]}};
    terms = lower_split_axis(builder, terms, 1, ratio * ratio, count * bins.sizes[1] * bins.sizes[2]);
    Value *y = reduce_along(builder, maximum ? REDUCE_MAX : REDUCE_SUM, lower_merge_axes(builder, terms, 0), 0);
    return to_images(builder, maximum ? y : lower_scale(builder, y, 1 / (double)(ratio * ratio)), bins, x);
}

// A half goes away from zero.
static Value *nearest_whole(Builder *builder, Value *x) {
    Value *twice = tensor_unary(builder, OP_TRUNC, lower_scale(builder, x, 2));
    return tensor_binary(builder, OP_SUB, twice, tensor_unary(builder, OP_TRUNC, x));
}

// [region, bin, element]: whether the bin covers the element.
static Value *covered_elements(Builder *builder, const Regions *regions, int axis, int64_t size) {
    Value *start = nearest_whole(builder, box_edge(builder, regions, axis, false));
    Value *extent =
        tensor_binary(builder, OP_SUB, nearest_whole(builder, box_edge(builder, regions, axis, true)), start);
    extent = lower_with_number(builder, OP_MAX, lower_with_number(builder, OP_ADD, extent, 1), 1);
    Value *step = divide_exactly(builder, extent, regions->bins[axis]);
    Value *bins = count_along_first(builder, start->type->element, regions->bins[axis], 2);
    Value *from = tensor_unary(builder, OP_FLOOR, tensor_binary(builder, OP_MUL, bins, step));
    Value *to = tensor_binary(builder, OP_MUL, lower_with_number(builder, OP_ADD, bins, 1), step);
    Value *places = tensor_binary(builder, OP_SUB, lower_progression(builder, start->type->element, 0, 1, size), start);
    Value *begun = tensor_binary(builder, OP_LE, from, places);
    return tensor_binary(builder, OP_AND, begun, tensor_binary(builder, OP_LT, places, to));
}

Value *lower_roi_max_pool(Builder *builder, Value *x, const Regions *regions) {
    Value *y = tensor_gather(builder, x, regions->images, 0), *filled = lower_number(builder, ELEMENT_BOOL, 1);
    Value *lowest = build_bits(builder, lower_number(builder, x->type->element, 0)->type,
                               combine_identity(OP_MAX, x->type->element).bits);
    // Each round turns [region, channel, element, other] into [region, channel, other, bin].
    for (int axis = 0; axis < 2; axis++) {
        Value *covered = covered_elements(builder, regions, axis, tensor_dimension(y, 2));
        Shape mask = {5, {tensor_dimension(y, 0), 1, 1, regions->bins[axis], tensor_dimension(y, 2)}};
        covered = lower_reshape(builder, covered, mask);
        y = lower_split_axis(builder, lower_move_axis(builder, y, 2, 3), 3, 1, mask.sizes[4]);
        y = reduce_along(builder, REDUCE_MAX, lower_select(builder, covered, y, lowest), 4);
        if (axis) filled = lower_move_axis(builder, filled, 3, 2);
        filled = tensor_binary(builder, OP_AND, filled, tensor_reduce(builder, OP_OR, covered, (int64_t[]){4}, 1));
    }
    return or_zero(builder, filled, y);
}
