// Builds tensor ops: infers the result's shape, refuses operands that do not fit, and folds what is trivial or small.
//
// A view that changes nothing gives its operand back. A small result of known operands becomes a `const` or `literal`
// at once, so shape arithmetic disappears as it is built. A large one stays an op that is marked `known`, and is
// computed when the weights are written.
#ifndef INGOT_IR_TENSOR_BUILDER_H
#define INGOT_IR_TENSOR_BUILDER_H

#include "ir/builder.h"
#include "ir/scalar.h"

static inline int tensor_rank(const Value *x) { return type_rank(x->type); }
static inline int64_t tensor_dimension(const Value *x, int axis) { return type_dimension(x->type, axis); }

// The number of elements in the axes from `first` up to but not including `end`.
static inline int64_t tensor_volume(const Value *x, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++) count *= tensor_dimension(x, axis);
    return count;
}

// Whether `x` is a constant that has one number throughout.
bool tensor_is_uniform(const Value *x, Scalar *number);

// An element-wise op other than a conversion. Its operands are first broadcast to one shape, as NumPy does.
Value *tensor_elementwise(Builder *builder, Opcode code, Value *const *operands, size_t count);
Value *tensor_unary(Builder *builder, Opcode code, Value *x);
Value *tensor_binary(Builder *builder, Opcode code, Value *x, Value *y);
Value *tensor_convert(Builder *builder, Value *x, Element element);

// The same elements in row-major order.
Value *tensor_reshape(Builder *builder, Value *x, const int64_t *sizes, int rank);
// The result's axis `i` is axis `permutation[i]` of `x`.
Value *tensor_transpose(Builder *builder, Value *x, const int64_t *permutation);
// Axis `i` of `x` becomes axis `axes[i]` of the result, where `axes` ascends, and `x` repeats along the others. An axis
// of size 1 stretches; it is reshaped away first, since the `broadcast` op only adds axes.
Value *tensor_broadcast(Builder *builder, Value *x, const int64_t *axes, const int64_t *sizes, int rank);
// The same with the last axes aligned, as NumPy does.
Value *tensor_expand(Builder *builder, Value *x, const int64_t *sizes, int rank);
// Along each axis, `sizes` elements from `starts` in `steps`, which may be negative. All must lie inside `x`.
Value *tensor_slice(Builder *builder, Value *x, const int64_t *starts, const int64_t *steps, const int64_t *sizes);
// Surrounds `x` with `fill`, which has rank 0. No amount is negative.
Value *tensor_pad(Builder *builder, Value *x, Value *fill, const int64_t *low, const int64_t *high);
Value *tensor_concat(Builder *builder, Value *const *parts, size_t count, int axis);
// Replaces `axis` by the axes of `indices`. A negative index counts from the end. One out of range is refused if it is
// known, and otherwise makes the model return MODEL_INDEX_OUT_OF_RANGE.
Value *tensor_gather(Builder *builder, Value *x, Value *indices, int axis);
// `x` after each row of `updates` in turn has met the row that its index picks along the first axis. `combine` is
// `copy`, or as for `tensor_reduce`. The indices have rank 1, and count as those of a gather do.
Value *tensor_scatter(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates);

// Combines each element with all before it along `axis`, from the first on.
Value *tensor_scan(Builder *builder, Opcode combine, Value *x, int axis);
// The positions of the `count` smallest i32 or i64 keys along the last axis, in a stable order and the keys' type.
Value *tensor_sort(Builder *builder, Value *keys, int64_t count);

// Removes the ascending `axes` with `add`, `mul`, `min`, `max`, `and` or `or`.
//
// The order: each of 16 lanes starts from the op's identity (+0 for `add`). In row-major order, an element joins the
// lane given by its index along the last of `axes`, modulo 16. Then lane `i` takes in lane `i + 8`, `i + 4`, `i + 2`
// and `i + 1` in turn, and lane 0 is the result.
Value *tensor_reduce(Builder *builder, Opcode combine, Value *x, const int64_t *axes, int axis_count);

// How a window slides over the spatial axes of a [batch, channel, spatial...] tensor. Padding is skipped, never read as
// a value. An axis gives `(size + low + high - (window - 1) * dilation - 1) / stride + 1` positions.
typedef struct Sliding {
    int64_t strides[MAX_RANK], dilations[MAX_RANK], low[MAX_RANK], high[MAX_RANK];
} Sliding;

// That of a `conv` or a `window`.
Sliding sliding_of(const Value *value);

// Combines each window with `add`, `min` or `max`: from the op's identity, in row-major order.
Value *tensor_window(Builder *builder, Opcode combine, Value *x, const int64_t *sizes, const Sliding *sliding);
// [batch..., m, k] by [batch..., k, n], with equal batch axes. The sum starts from +0 and goes up `k`.
Value *tensor_matmul(Builder *builder, Value *x, Value *y);
// The weights are [output channel, input channel of the group, window...]. The sum starts from +0 and goes through the
// window in row-major order, and at each place up the input channels.
Value *tensor_conv(Builder *builder, Value *x, Value *weights, int64_t groups, const Sliding *sliding);

#endif
