// Operations that every model format has, built from the tensor primitives in the forms that fuse best.
#ifndef INGOT_IMPORT_LOWER_LOWER_H
#define INGOT_IMPORT_LOWER_LOWER_H

#include "ir/tensor_builder.h"
#include "ir/tensor_shape.h"

// ---- basic.c

static inline void shape_append(Shape *shape, int64_t size) { shape->sizes[shape->rank++] = size; }
// The shape that both stretch to, as NumPy has it. If there is none, expanding to the result is refused.
Shape shape_broadcast(Shape left, Shape right);

// The arguments of `tensor_slice`.
typedef struct Slice {
    int64_t starts[MAX_RANK], steps[MAX_RANK], sizes[MAX_RANK];
} Slice;

Slice slice_of_all(const Value *x);

const char *lower_type_text(const Value *x);
// The float type in which to work on `element`: f32 unless that would lose digits.
Element lower_working_element(Element element);
// Room in the scratch arena for a table of `count` 8-byte numbers, such as indices. Refuses an absurdly large one.
void *lower_allocate_table(Builder *builder, int64_t count);

// A constant of rank 0, and one that is repeated.
Value *lower_number(Builder *builder, Element element, double number);
Value *lower_filled(Builder *builder, Element element, double number, Shape shape);
// Copies elements in the host's byte order.
Value *lower_literal(Builder *builder, Element element, Shape shape, const void *elements);
Value *lower_indices(Builder *builder, const int64_t *indices, int64_t count);
// A vector of `element`, to which the numbers are converted.
Value *lower_numbers(Builder *builder, Element element, const double *numbers, int64_t count);
// The vector `first`, `first + step` and so on.
Value *lower_progression(Builder *builder, Element element, double first, double step, int64_t count);

Value *lower_reshape(Builder *builder, Value *x, Shape shape);
Value *lower_expand(Builder *builder, Value *x, Shape shape);
// To a vector.
Value *lower_flatten(Builder *builder, Value *x);
// The axes before `axis` become the rows, and the rest the columns.
Value *lower_to_matrix(Builder *builder, Value *x, int axis);
// Lays a vector along `axis`, and repeats it along the others.
Value *lower_along(Builder *builder, Value *vector, int axis, Shape shape);

// `x`, but its gradient goes to `stand_in`, or nowhere if that is null.
Value *lower_surrogate(Builder *builder, Value *x, Value *stand_in);
Value *lower_select(Builder *builder, Value *condition, Value *x, Value *y);
// `code(x, number)`, and `code(x, vector)` with the vector along `axis`.
Value *lower_with_number(Builder *builder, Opcode code, Value *x, double number);
Value *lower_with_vector(Builder *builder, Opcode code, Value *x, Value *vector, int axis);
// `x * factor`. Integers take the nearest result toward zero.
Value *lower_scale(Builder *builder, Value *x, double factor);

// NumPy's `matmul`: a vector is a row or a column, and batch axes broadcast. Neither operand has rank 0.
Value *lower_matmul(Builder *builder, Value *x, Value *y);

// ---- axis.c

typedef struct Axes {
    int count;
    int items[MAX_RANK];
    bool has[MAX_RANK];
} Axes;

// A negative axis counts from the end, and one out of range or repeated is refused.
int checked_axis(Session *session, int64_t axis, int rank);
Axes checked_axes(Session *session, List axes, int rank);
// The same, but an empty list means all of them.
Axes checked_axes_or_all(Session *session, List axes, int rank);

Value *lower_slice_along(Builder *builder, Value *x, int axis, int64_t start, int64_t step, int64_t size);
static inline Value *lower_part(Builder *builder, Value *x, int axis, int64_t start, int64_t size) {
    return lower_slice_along(builder, x, axis, start, 1, size);
}
Value *lower_reverse(Builder *builder, Value *x, int axis);
// The slice at `index`, without the axis.
Value *lower_element(Builder *builder, Value *x, int axis, int64_t index);
// Joins tensors of one type along a new axis.
Value *lower_stack(Builder *builder, Value *const *parts, size_t count, int axis);
// Cuts the end off, or adds zeros there.
Value *lower_fit_along(Builder *builder, Value *x, int axis, int64_t size);
Value *lower_split_axis(Builder *builder, Value *x, int axis, int64_t outer, int64_t inner);
// Makes one axis of this one and the next.
Value *lower_merge_axes(Builder *builder, Value *x, int axis);
// `to` is its place in the result.
Value *lower_move_axis(Builder *builder, Value *x, int from, int to);

// ---- conv_transpose.c

// The gradient of `conv` by its input. The weights are [input channel, output channel of the group, window...], and the
// bias may be null. The result has the spatial `sizes` and starts at `sliding->low`, which may be negative.
Value *lower_conv_transpose(Builder *builder, Value *x, Value *weights, Value *bias, int64_t groups,
                            const Sliding *sliding, const int64_t *sizes);
// The gradient of `conv` by its weights, whose window has these `sizes`, from that of its result.
Value *lower_conv_weight_gradient(Builder *builder, Value *x, Value *gradient, int64_t groups, const Sliding *sliding,
                                  const int64_t *sizes);

// ---- reduction.c

typedef enum Reduction { REDUCE_SUM, REDUCE_MEAN, REDUCE_PRODUCT, REDUCE_MIN, REDUCE_MAX } Reduction;

// Over each axis for which `reduced` is true. With `keep_axes` these stay, with size 1.
Value *lower_reduce(Builder *builder, Reduction reduction, Value *x, const bool *reduced, bool keep_axes);
// Over all axes after the first two, which stay with size 1.
Value *lower_global_pool(Builder *builder, Reduction reduction, Value *x);
// Running sums or products. An `exclusive` one leaves out the element itself.
Value *lower_cumulate(Builder *builder, Opcode combine, Value *x, int axis, bool exclusive, bool reverse);
Value *lower_softmax(Builder *builder, Value *x, int axis, bool logarithm);

typedef struct Moments {
    Value *mean, *variance;
} Moments;

// Vectors along `axis`, taken over all other axes.
Moments lower_moments(Builder *builder, Value *x, int axis);
// `(x - mean) / sqrt(variance + epsilon) * scale + shift`, all of them vectors along `axis`.
Value *lower_batch_normalization(Builder *builder, Value *x, int axis, Moments moments, Value *scale, Value *shift,
                                 double epsilon);

// ---- pad.c

// PAD_SYMMETRIC is a reflection that repeats the edge.
typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP, PAD_SYMMETRIC } PadMode;

// A negative amount crops, before anything is added. Only PAD_CONSTANT reads `fill`, which has rank 0.
Value *lower_pad(Builder *builder, Value *x, PadMode mode, Value *fill, const int64_t *low, const int64_t *high);

// ---- pool.c, on [batch, channel, spatial...] tensors

// No number is above INT32_MAX.
typedef struct Window {
    int64_t sizes[MAX_RANK];
    Sliding sliding;
    bool ceil_mode; // a last window may overhang the padding, if it starts before that
} Window;

// Pads so that each axis gives `size / stride` positions, rounded up. An odd element goes last unless `odd_first`.
void window_pad_same(Window *window, const Value *x, bool odd_first);

Value *lower_average_pool(Builder *builder, Value *x, const Window *window, bool count_padding);
// The p-norm of each window, or without one, of each whole plane.
Value *lower_norm_pool(Builder *builder, Value *x, const Window *window, int64_t p);
Value *lower_max_pool(Builder *builder, Value *x, const Window *window);
// Where each of the `maxima` first occurs in its window, as an i64 position among all elements of `x`.
// With `column_major`, the spatial axes count in reverse order.
Value *lower_max_pool_indices(Builder *builder, Value *x, const Window *window, Value *maxima, bool column_major);

#endif
