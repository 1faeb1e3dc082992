#include "import/lower/math.h"

#include "base/integer.h"

// In this file `axis` counts the spatial axes only.
static int spatial_rank(const Value *x) { return tensor_rank(x) - 2; }
static int64_t spatial_size(const Value *x, int axis) { return tensor_dimension(x, axis + 2); }

static int64_t extent(const Window *window, int axis) {
    return (window->sizes[axis] - 1) * window->sliding.dilations[axis] + 1;
}

// The padding that `count` positions need.
static int64_t padding_for(const Window *window, int axis, int64_t size, int64_t count) {
    return (count - 1) * window->sliding.strides[axis] + extent(window, axis) - size;
}

void window_pad_same(Window *window, const Value *x, bool odd_first) {
    Sliding *sliding = &window->sliding;
    for (int axis = 0; axis < spatial_rank(x); axis++) {
        int64_t size = spatial_size(x, axis);
        int64_t total = larger(padding_for(window, axis, size, divide_up(size, sliding->strides[axis])), 0);
        sliding->low[axis] = (total + odd_first) / 2;
        sliding->high[axis] = total - sliding->low[axis];
    }
}

static bool covers_all(const Window *window, const Value *x) {
    for (int axis = 0; axis < spatial_rank(x); axis++)
        if (window->sliding.low[axis] || window->sliding.high[axis] || window->sizes[axis] != spatial_size(x, axis) ||
            extent(window, axis) != window->sizes[axis])
            return false;
    return true;
}

// Padding is skipped and never read, so an overhanging window is just one with more of it.
static void pad_for_overhang(Window *window, int axis, int64_t size) {
    Sliding *sliding = &window->sliding;
    int64_t end = sliding->low[axis] + size, stride = sliding->strides[axis];
    int64_t count = divide_up(end + sliding->high[axis] - extent(window, axis), stride) + 1;
    if ((count - 1) * stride >= end) count--;
    if (count > 0) sliding->high[axis] = larger(padding_for(window, axis, end, count), 0);
}

// Drops the taps at either end that lie in the padding at every position, and as much of the padding. A wide border
// is written out later, and so costs memory and time.
static void drop_idle_taps(Window *window, int axis, int64_t size) {
    Sliding *sliding = &window->sliding;
    int64_t low = sliding->low[axis], high = sliding->high[axis], dilation = sliding->dilations[axis];
    int64_t room = low + size + high - extent(window, axis);
    if (room < 0 || !size) return;
    int64_t travel = room - room % sliding->strides[axis];
    int64_t leading = larger(low - travel, 0) / dilation, trailing = larger(high - room, 0) / dilation;
    if (leading + trailing >= window->sizes[axis]) return;
    window->sizes[axis] -= leading + trailing;
    sliding->low[axis] -= leading * dilation;
    sliding->high[axis] -= trailing * dilation;
}

static Value *slide(Builder *builder, Opcode combine, Value *x, const Window *given) {
    Window window = *given;
    for (int axis = 0; axis < spatial_rank(x); axis++) {
        if (window.ceil_mode) pad_for_overhang(&window, axis, spatial_size(x, axis));
        drop_idle_taps(&window, axis, spatial_size(x, axis));
    }
    return tensor_window(builder, combine, x, window.sizes, &window.sliding);
}

// The elements of one window that lie in a range of the axis.
typedef struct Taps {
    int64_t first, count; // `first` is an index along the axis
} Taps;

static Taps taps_within(const Window *window, int axis, int64_t position, int64_t from, int64_t to) {
    int64_t origin = position * window->sliding.strides[axis] - window->sliding.low[axis];
    int64_t dilation = window->sliding.dilations[axis];
    int64_t skipped = larger(divide_up(from - origin, dilation), 0);
    int64_t end = smaller(divide_up(to - origin, dilation), window->sizes[axis]);
    return (Taps){origin + skipped * dilation, larger(end - skipped, 0)};
}

Value *lower_average_pool(Builder *builder, Value *x, const Window *window, bool count_padding) {
    if (covers_all(window, x)) return lower_global_pool(builder, REDUCE_MEAN, x);
    Element element = x->type->element, working = lower_working_element(element);
    Value *sums = slide(builder, OP_ADD, tensor_convert(builder, x, working), window);

    // A window's count is the product of its counts along the axes. Most axes have the same one everywhere.
    Shape plane = {0};
    for (int axis = 0; axis < spatial_rank(x); axis++) shape_append(&plane, spatial_size(sums, axis));
    Value *divisor = lower_number(builder, working, 1);
    for (int axis = 0; axis < plane.rank; axis++) {
        int64_t from = count_padding ? -window->sliding.low[axis] : 0;
        int64_t to = spatial_size(x, axis) + (count_padding ? window->sliding.high[axis] : 0);
        double *counts = lower_allocate_table(builder, plane.sizes[axis] + 1);
        bool uniform = true;
        for (int64_t i = 0; i < plane.sizes[axis]; i++) {
            counts[i] = (double)larger(taps_within(window, axis, i, from, to).count, 1);
            uniform &= counts[i] == counts[0];
        }
        Value *factor =
            uniform ? lower_number(builder, working, counts[0])
                    : lower_along(builder, lower_numbers(builder, working, counts, plane.sizes[axis]), axis, plane);
        divisor = tensor_binary(builder, OP_MUL, divisor, factor);
    }
    return tensor_convert(builder, tensor_binary(builder, OP_DIV, sums, divisor), element);
}

Value *lower_norm_pool(Builder *builder, Value *x, const Window *window, int64_t p) {
    Value *y = tensor_convert(builder, x, lower_working_element(x->type->element));
    y = p == 2 ? tensor_binary(builder, OP_MUL, y, y) : tensor_unary(builder, OP_ABS, y);
    if (p > 2) y = lower_with_number(builder, OP_POW, y, (double)p);
    y = window ? slide(builder, OP_ADD, y, window) : lower_global_pool(builder, REDUCE_SUM, y);
    if (p > 1) y = p == 2 ? tensor_unary(builder, OP_SQRT, y) : lower_with_number(builder, OP_POW, y, 1 / (double)p);
    return tensor_convert(builder, lower_flat_at_zero(builder, y), x->type->element);
}

Value *lower_max_pool(Builder *builder, Value *x, const Window *window) {
    return covers_all(window, x) ? lower_global_pool(builder, REDUCE_MAX, x) : slide(builder, OP_MAX, x, window);
}

// [position, tap]: the indices that each window reads along one axis. In place of padding, it reads one of them twice.
static Value *tap_indices(Builder *builder, const Window *window, int axis, int64_t size, int64_t positions) {
    int64_t width = smaller(window->sizes[axis], size);
    int64_t *indices = lower_allocate_table(builder, smaller(positions, INT32_MAX) * width), *next = indices;
    for (int64_t i = 0; i < positions; i++) {
        Taps taps = taps_within(window, axis, i, 0, size);
        for (int64_t k = 0; k < width; k++)
            *next++ = taps.count ? taps.first + smaller(k, taps.count - 1) * window->sliding.dilations[axis] : 0;
    }
    return lower_literal(builder, ELEMENT_I64, (Shape){2, {positions, width}}, indices);
}

static Value *to_column_major(Builder *builder, Value *positions, const Value *x) {
    Value *result = build_integer(builder, positions->type, 0);
    for (int axis = spatial_rank(x); axis--;) {
        double size = (double)spatial_size(x, axis);
        Value *coordinate = lower_with_number(builder, OP_REM, positions, size);
        result = tensor_binary(builder, OP_ADD, lower_scale(builder, result, size), coordinate);
        positions = lower_with_number(builder, OP_DIV, positions, size);
    }
    return result;
}

// Each spatial axis is gathered into a pair [position, tap]. The least place among the taps that equal the maximum
// wins.
Value *lower_max_pool_indices(Builder *builder, Value *x, const Window *window, Value *maxima, bool column_major) {
    Value *taps = x, *places = lower_number(builder, ELEMENT_I64, 0);
    int64_t plane_size = 1, result_axes[MAX_RANK] = {0, 1};
    bool is_tap[MAX_RANK] = {0};
    for (int axis = 0; axis < spatial_rank(x); axis++) {
        int64_t size = spatial_size(x, axis);
        Value *indices = tap_indices(builder, window, axis, size, spatial_size(maxima, axis));
        taps = tensor_gather(builder, taps, indices, 2 + 2 * axis);
        result_axes[2 + axis] = 2 + 2 * axis;
        is_tap[3 + 2 * axis] = true;
        Shape outer = shape_of(places->type);
        shape_append(&outer, 1);
        shape_append(&outer, 1);
        places = lower_reshape(builder, lower_scale(builder, places, (double)size), outer);
        places = tensor_binary(builder, OP_ADD, places, indices);
        plane_size *= size;
    }
    Shape shape = shape_of(taps->type);
    Value *wanted = tensor_broadcast(builder, maxima, result_axes, shape.sizes, shape.rank);
    Value *equal = tensor_binary(builder, OP_EQ, taps, wanted);
    Value *found = tensor_binary(builder, OP_OR, equal, tensor_binary(builder, OP_NE, taps, taps));
    places = lower_select(builder, found, places, lower_number(builder, ELEMENT_I64, (double)(plane_size - 1)));
    places = lower_reduce(builder, REDUCE_MIN, places, is_tap, false);
    if (column_major) places = to_column_major(builder, places, x);

    Shape planes = {2, {shape.sizes[0], shape.sizes[1]}};
    int64_t count = planes.sizes[0] * planes.sizes[1], *starts = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) starts[i] = i * plane_size;
    while (planes.rank < tensor_rank(x)) shape_append(&planes, 1);
    return tensor_binary(builder, OP_ADD, places, lower_literal(builder, ELEMENT_I64, planes, starts));
}
