#include "import/lower/math.h"

static Opcode combining_op(Reduction reduction, Element element) {
    switch (reduction) {
    case REDUCE_PRODUCT: return OP_MUL;
    case REDUCE_MIN: return element == ELEMENT_BOOL ? OP_AND : OP_MIN;
    case REDUCE_MAX: return element == ELEMENT_BOOL ? OP_OR : OP_MAX;
    default: return OP_ADD;
    }
}

Value *lower_reduce(Builder *builder, Reduction reduction, Value *x, const bool *reduced, bool keep_axes) {
    Element element = x->type->element;
    Shape kept = shape_of(x->type);
    int64_t axes[MAX_RANK], count = 1;
    int axis_count = 0;
    for (int axis = 0; axis < kept.rank; axis++) {
        if (!reduced[axis]) continue;
        axes[axis_count++] = axis;
        count *= kept.sizes[axis];
        kept.sizes[axis] = 1;
    }
    if (!axis_count) return x;
    // A sum of 16-bit floats would soon overflow or stall.
    x = lower_widen(builder, x);
    Value *y = tensor_reduce(builder, combining_op(reduction, element), x, axes, axis_count);
    if (reduction == REDUCE_MEAN) y = lower_with_number(builder, OP_DIV, y, (double)count);
    y = tensor_convert(builder, y, element);
    return keep_axes ? lower_reshape(builder, y, kept) : y;
}

Value *lower_global_pool(Builder *builder, Reduction reduction, Value *x) {
    bool reduced[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) reduced[axis] = axis >= 2;
    return lower_reduce(builder, reduction, x, reduced, true);
}

Value *lower_cumulate(Builder *builder, Opcode combine, Value *x, int axis, bool exclusive, bool reverse) {
    if (!x->type->element_count) return x;
    Element element = x->type->element;
    int64_t size = tensor_dimension(x, axis), first = reverse ? size - 1 : 0, step = reverse ? -1 : 1;
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    low[axis] = exclusive;
    x = lower_widen(builder, lower_slice_along(builder, x, axis, first, step, size - exclusive));
    x = tensor_convert(builder, tensor_scan(builder, combine, x, axis), element);
    x = tensor_pad(builder, x, lower_number(builder, element, combine == OP_MUL), low, high);
    return lower_slice_along(builder, x, axis, first, step, size);
}

// Repeats along `axis` what was reduced over it.
static Value *spread(Builder *builder, Value *reduced, int axis, Shape shape) {
    int64_t axes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) axes[i] = i + (i >= axis);
    return tensor_broadcast(builder, reduced, axes, shape.sizes, shape.rank);
}

Value *lower_softmax(Builder *builder, Value *x, int axis, bool logarithm) {
    Element element = x->type->element;
    Shape shape = shape_of(x->type);
    x = lower_widen(builder, x);
    Value *largest = lower_surrogate(builder, tensor_reduce(builder, OP_MAX, x, (int64_t[]){axis}, 1), NULL);
    Value *shifted = tensor_binary(builder, OP_SUB, x, spread(builder, largest, axis, shape));
    Value *powers = tensor_unary(builder, OP_EXP, shifted);
    Value *sum = tensor_reduce(builder, OP_ADD, powers, (int64_t[]){axis}, 1);
    Value *y;
    if (logarithm)
        y = tensor_binary(builder, OP_SUB, shifted, spread(builder, tensor_unary(builder, OP_LOG, sum), axis, shape));
    else if (builder_module(builder)->relaxed) // the sum is at least 1, so its reciprocal is safe
        y = tensor_binary(builder, OP_MUL, powers,
                          spread(builder, lower_number_with(builder, OP_DIV, 1, sum), axis, shape));
    else
        y = tensor_binary(builder, OP_DIV, powers, spread(builder, sum, axis, shape));
    return tensor_convert(builder, y, element);
}

Moments lower_moments(Builder *builder, Value *x, int axis) {
    bool reduced[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) reduced[i] = i != axis;
    Value *mean = lower_reduce(builder, REDUCE_MEAN, x, reduced, false);
    Value *deviation = lower_with_vector(builder, OP_SUB, x, mean, axis);
    Value *squares = tensor_binary(builder, OP_MUL, deviation, deviation);
    return (Moments){mean, lower_reduce(builder, REDUCE_MEAN, squares, reduced, false)};
}

Value *lower_batch_normalization(Builder *builder, Value *x, int axis, Moments moments, Value *scale, Value *shift,
                                 double epsilon) {
    Value *deviation = tensor_unary(builder, OP_SQRT, lower_with_number(builder, OP_ADD, moments.variance, epsilon));
    scale = tensor_binary(builder, OP_DIV, scale, deviation);
    shift = tensor_binary(builder, OP_SUB, shift, tensor_binary(builder, OP_MUL, moments.mean, scale));
    return lower_with_vector(builder, OP_ADD, lower_with_vector(builder, OP_MUL, x, scale, axis), shift, axis);
}
