// Every filter is separable, so the axes are resampled one after another. Along an axis, each tap of the filter is a
// gather with known indices, times known weights. Repeating each element a whole number of times is just a view.
#include "import/lower/resize.h"

#include "base/integer.h"

// Far beyond any edge, and small enough for exact arithmetic.
static const double FARTHEST = 0x1p48;

static int64_t round_down(double x) { return (int64_t)x - ((double)(int64_t)x > x); }
static int64_t clamp_index(int64_t index, int64_t size) { return smaller(larger(index, 0), size - 1); }
static bool shrinks(const ResizeAxis *axis) { return axis->scale.numerator < axis->scale.denominator; }

Resize resize_of_nothing(const Value *x) {
    Resize resize = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++)
        resize.axes[axis] = (ResizeAxis){.size = tensor_dimension(x, axis), .scale = {1, 1}, .end = 1};
    return resize;
}

static double coordinate(Mapping mapping, const ResizeAxis *axis, double old_size, double i) {
    double numerator = axis->scale.numerator, denominator = axis->scale.denominator, size = (double)axis->size;
    double centre = (i + 0.5) * denominator / numerator, last = old_size - 1;
    switch (mapping) {
    case MAPPING_HALF_PIXEL: break;
    case MAPPING_HALF_PIXEL_SYMMETRIC: return (old_size - size * denominator / numerator) / 2 + centre - 0.5;
    case MAPPING_HALF_PIXEL_OR_FIRST: return size > 1 ? centre - 0.5 : 0;
    case MAPPING_HALF_PIXEL_UNSHIFTED: return centre;
    case MAPPING_ALIGN_CORNERS: return size > 1 ? i * last / (size - 1) : 0;
    case MAPPING_ASYMMETRIC: return i * denominator / numerator;
    case MAPPING_CROP:
        if (size == 1) return (axis->start + axis->end) * last / 2;
        return axis->start * last + i * (axis->end - axis->start) * last / (size - 1);
    }
    return centre - 0.5;
}

// Scales and regions are floats, in which 0.6 is a little more than 3/5. What only that keeps from being whole, is.
static double to_float_precision(double place) { return place < 0x1p22 ? (float)place : place; }

static const double *coordinates_along(Builder *builder, const Resize *resize, int axis, int64_t old_size) {
    const ResizeAxis *along = &resize->axes[axis];
    double *coordinates = lower_allocate_table(builder, along->size);
    for (int64_t i = 0; i < along->size; i++) {
        double place = coordinate(resize->mapping, along, (double)old_size, (double)i);
        if (resize->phases)
            place = (double)round_down(to_float_precision(place) * resize->phases + 0.5) / resize->phases;
        coordinates[i] = place > FARTHEST ? FARTHEST : place > -FARTHEST ? place : -FARTHEST;
    }
    return coordinates;
}

static int64_t nearest_index(Rounding rounding, const ResizeAxis *axis, double place) {
    place = to_float_precision(place);
    switch (rounding) {
    case ROUNDING_HALF_DOWN: return -round_down(0.5 - place);
    case ROUNDING_HALF_UP: return round_down(place + 0.5);
    case ROUNDING_DOWN: break;
    case ROUNDING_UP: return -round_down(-place);
    case ROUNDING_UP_IF_SHRINKING: return shrinks(axis) ? -round_down(-place) : round_down(place);
    }
    return round_down(place);
}

// Leaves an axis whose elements merely repeat to `repeat_elements`, so that all such axes share one view.
static Value *pick_nearest(Builder *builder, Value *x, const Resize *resize, int axis, const double *coordinates) {
    const ResizeAxis *along = &resize->axes[axis];
    int64_t old_size = tensor_dimension(x, axis), *indices = lower_allocate_table(builder, along->size);
    bool repeats = along->size % old_size == 0 && 2 * tensor_rank(x) <= MAX_RANK;
    for (int64_t i = 0; i < along->size; i++) {
        indices[i] = clamp_index(nearest_index(resize->rounding, along, coordinates[i]), old_size);
        repeats = repeats && indices[i] == i / (along->size / old_size);
    }
    return repeats ? x : tensor_gather(builder, x, lower_indices(builder, indices, along->size), axis);
}

static Value *repeat_elements(Builder *builder, Value *x, Shape shape) {
    Shape split = {0};
    int64_t axes[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = tensor_dimension(x, axis);
        axes[axis] = split.rank;
        shape_append(&split, size);
        if (size != shape.sizes[axis]) shape_append(&split, shape.sizes[axis] / size);
    }
    return lower_reshape(builder, tensor_broadcast(builder, x, axes, split.sizes, split.rank), shape);
}

// The triangle, or Keys' cubic.
static double filter_weight(const Resize *resize, double distance) {
    double x = distance < 0 ? -distance : distance, a = resize->cubic_coefficient;
    if (resize->filter == FILTER_LINEAR) return x < 1 ? 1 - x : 0;
    if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

static Value *interpolate(Builder *builder, Value *x, const Resize *resize, int axis, const double *coordinates) {
    const ResizeAxis *along = &resize->axes[axis];
    int64_t size = along->size, old_size = tensor_dimension(x, axis);
    bool unchanged = size == old_size;
    for (int64_t i = 0; unchanged && i < size; i++) unchanged = coordinates[i] == (double)i;
    if (unchanged) return x;

    double width = resize->antialias && shrinks(along) ? along->scale.denominator / along->scale.numerator : 1;
    int64_t reach = -round_down(resize->filter == FILTER_CUBIC ? -2 * width : -width), taps = 2 * reach;
    int64_t *indices = lower_allocate_table(builder, taps * size);
    double *weights = lower_allocate_table(builder, taps * size);
    for (int64_t i = 0; i < size; i++) {
        int64_t index = round_down(coordinates[i]) - reach + 1;
        double total = 0;
        for (int64_t slot = i; slot < taps * size; slot += size, index++) {
            indices[slot] = clamp_index(index, old_size);
            if (indices[slot] == index || !resize->exclude_outside)
                weights[slot] = filter_weight(resize, ((double)index - coordinates[i]) / width);
            total += weights[slot];
        }
        for (int64_t slot = i; total != 0 && slot < taps * size; slot += size) weights[slot] /= total;
    }

    Value *sum = NULL;
    for (int64_t tap = 0; tap < taps; tap++, indices += size, weights += size) {
        Value *term = tensor_gather(builder, x, lower_indices(builder, indices, size), axis);
        term = lower_with_vector(builder, OP_MUL, term, lower_numbers(builder, x->type->element, weights, size), axis);
        sum = sum ? tensor_binary(builder, OP_ADD, sum, term) : term;
    }
    return sum;
}

static Value *fill_outside(Builder *builder, Value *y, double fill, int axis, const double *coordinates,
                           int64_t old_size) {
    int64_t size = tensor_dimension(y, axis);
    uint8_t *outside = lower_allocate_table(builder, size);
    bool any = false;
    for (int64_t i = 0; i < size; i++) {
        outside[i] = coordinates[i] < 0 || to_float_precision(coordinates[i]) > (double)(old_size - 1);
        any |= outside[i];
    }
    if (!any) return y;
    Value *mask = lower_along(builder, lower_literal(builder, ELEMENT_BOOL, (Shape){1, {size}}, outside), axis,
                              shape_of(y->type));
    return lower_select(builder, mask, build_float(builder, y->type, fill), y);
}

Value *lower_resize(Builder *builder, Value *x, const Resize *resize) {
    Module *module = builder_module(builder);
    Element element = x->type->element;
    Shape shape = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++) shape_append(&shape, resize->axes[axis].size);
    const Type *type = type_tensor(module, element, shape.sizes, shape.rank);
    if (!type->element_count) return build_integer(builder, type, 0);
    if (!x->type->element_count)
        session_fail(module->session, "cannot resize the empty %s to %s", lower_type_text(x), type_text(module, type));

    bool nearest = resize->filter == FILTER_NEAREST;
    Value *y = nearest ? x : tensor_convert(builder, x, lower_working_element(element));
    const double *coordinates[MAX_RANK] = {0};
    // The last axis goes first: its gathers are the dearest, and most resizes enlarge.
    for (int axis = shape.rank; axis--;) {
        const ResizeAxis *along = &resize->axes[axis];
        if (along->scale.numerator == along->scale.denominator && along->start == 0 && along->end == 1) continue;
        coordinates[axis] = coordinates_along(builder, resize, axis, tensor_dimension(x, axis));
        y = (nearest ? pick_nearest : interpolate)(builder, y, resize, axis, coordinates[axis]);
    }
    if (nearest) y = repeat_elements(builder, y, shape);
    if (!nearest && !element_is_float(element)) y = tensor_unary(builder, OP_ROUND, y);
    y = tensor_convert(builder, y, element);
    for (int axis = 0; resize->mapping == MAPPING_CROP && axis < shape.rank; axis++)
        if (coordinates[axis])
            y = fill_outside(builder, y, resize->outside_value, axis, coordinates[axis], tensor_dimension(x, axis));
    return y;
}
