// The gradients of `window` and `conv`.
//
// A window is taken one axis at a time. Along one, each tap is a strided slice, and the taps that leave the same
// remainder by the stride add up to one phase of the result, so nothing is scattered.
#include "base/integer.h"
#include "tensor/gradient/sweep.h"

enum { MOST_TAPS = 1 << 14 };

static Value *pad_along(Builder *builder, Value *x, int axis, int64_t start, int64_t size, double fill) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    low[axis] = start;
    high[axis] = size - start - tensor_dimension(x, axis);
    return lower_pad(builder, x, PAD_CONSTANT, lower_number(builder, x->type->element, fill), low, high);
}

Value *spread_along(Builder *builder, Value *x, int axis, int64_t start, int64_t step, int64_t size) {
    if (step > 1) {
        x = lower_split_axis(builder, x, axis, tensor_dimension(x, axis), 1);
        x = lower_merge_axes(builder, pad_along(builder, x, axis + 1, 0, step, 0), axis);
    }
    return pad_along(builder, x, axis, start, size, 0);
}

// The strides, dilations and padding of either op follow one another among its attributes.
static Sliding sliding_of(const Value *z) {
    const Attribute *lists = &z->attributes[value_is(z, OP_CONV) ? CONV_STRIDES : WINDOW_STRIDES];
    Sliding sliding = {0};
    for (int axis = 0; axis < tensor_rank(z) - 2; axis++) {
        sliding.strides[axis] = lists[0].list->items[axis];
        sliding.dilations[axis] = lists[1].list->items[axis];
        sliding.low[axis] = lists[2].list->items[axis];
        sliding.high[axis] = lists[3].list->items[axis];
    }
    return sliding;
}

// The part of the window `z` that lies along one spatial axis, applied to `x`.
static Value *window_along(Builder *builder, const Value *z, Value *x, int axis) {
    Sliding whole = sliding_of(z), sliding = {0};
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) sizes[i] = sliding.strides[i] = sliding.dilations[i] = 1;
    sizes[axis] = z->attributes[WINDOW_SIZES].list->items[axis];
    sliding.strides[axis] = whole.strides[axis];
    sliding.dilations[axis] = whole.dilations[axis];
    sliding.low[axis] = whole.low[axis];
    sliding.high[axis] = whole.high[axis];
    return tensor_window(builder, (Opcode)z->attributes[WINDOW_COMBINE].integer, x, sizes, &sliding);
}

// The gradient of `x`, from which `window_along` has made `y`. The first extreme of a window takes all.
static Value *gradient_along(Builder *builder, const Value *z, int spatial, Value *x, Value *y, Value *dy) {
    Sliding sliding = sliding_of(z);
    int axis = spatial + 2;
    int64_t taps = z->attributes[WINDOW_SIZES].list->items[spatial], dilation = sliding.dilations[spatial];
    int64_t count = tensor_dimension(dy, axis), reach = (taps - 1) * dilation, low = sliding.low[spatial];
    int64_t stride = count == 1 ? reach + 1 : sliding.strides[spatial], rows = count + reach / stride;
    if (larger(taps, stride) > MOST_TAPS)
        refuse_gradient(z, "its window is too long", "Export the model with a reduction in its place.");
    bool picks = z->attributes[WINDOW_COMBINE].integer != OP_ADD;
    // Padding never wins, since a NaN equals nothing.
    Value *padded = pad_along(builder, x, axis, low, rows * stride, (double)__builtin_nanf(""));
    Value **phases = NEW_ARRAY(builder_module(builder)->scratch, Value *, (size_t)stride);
    Value *left = dy, *zeros = zeros_like(builder, dy);
    for (int64_t offset = 0; offset <= reach; offset += dilation) {
        Value *share = left;
        if (picks) {
            Value *tap = lower_slice_along(builder, padded, axis, offset, stride, count);
            Value *wins = tensor_binary(builder, OP_EQ, tap, y);
            share = lower_select(builder, wins, left, zeros);
            left = lower_select(builder, wins, zeros, left);
        }
        share = pad_along(builder, share, axis, offset / stride, rows, 0);
        Value **phase = &phases[offset % stride];
        *phase = *phase ? tensor_binary(builder, OP_ADD, *phase, share) : share;
    }
    for (int64_t i = 1; i < stride; i++)
        if (!phases[i]) phases[i] = zeros_like(builder, phases[0]);
    Value *all = lower_merge_axes(builder, lower_stack(builder, phases, (size_t)stride, axis + 1), axis);
    return pad_along(builder, all, axis, -low, tensor_dimension(x, axis), 0);
}

Value *window_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    int count = tensor_rank(z) - 2;
    Value *stages[MAX_RANK] = {z};
    stages[count] = operand(z, index);
    for (int axis = count - 1; axis > 0; axis--) stages[axis] = window_along(builder, z, stages[axis + 1], axis);
    for (int axis = 0; axis < count; axis++) dz = gradient_along(builder, z, axis, stages[axis + 1], stages[axis], dz);
    return dz;
}

// The weights' gradient is a convolution too: the batch takes the part of the input channels, `dz` that of the weights,
// and strides and dilations change places.
static Value *weights_gradient(Builder *builder, Value *z, Value *dz) {
    Value *x = operand(z, 0), *weights = operand(z, 1);
    int64_t groups = z->attributes[CONV_GROUPS].integer;
    Sliding forward = sliding_of(z), sliding = forward;
    for (int axis = 0; axis < tensor_rank(z) - 2; axis++) {
        sliding.strides[axis] = forward.dilations[axis];
        sliding.dilations[axis] = forward.strides[axis];
        int64_t span = (tensor_dimension(z, axis + 2) - 1) * forward.strides[axis] +
                       (tensor_dimension(weights, axis + 2) - 1) * forward.dilations[axis] + 1;
        sliding.high[axis] = larger(span - forward.low[axis] - tensor_dimension(x, axis + 2), 0);
    }
    x = lower_split_axis(builder, x, 1, groups, tensor_dimension(weights, 1));
    x = lower_merge_axes(builder, lower_move_axis(builder, lower_move_axis(builder, x, 2, 0), 2, 1), 1);
    Value *sums = tensor_conv(builder, x, lower_move_axis(builder, dz, 1, 0), groups, &sliding);
    Slice all = slice_of_all(weights);
    return tensor_slice(builder, lower_move_axis(builder, sums, 1, 0), all.starts, all.steps, all.sizes);
}

Value *conv_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    if (index) return weights_gradient(builder, z, dz);
    Sliding sliding = sliding_of(z);
    Shape shape = shape_of(operand(z, 0)->type);
    return lower_conv_transpose(builder, dz, operand(z, 1), NULL, z->attributes[CONV_GROUPS].integer, &sliding,
                                shape.sizes + 2);
}
