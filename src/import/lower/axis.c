// Views that change one or two axes and leave the others alone.
#include "import/lower/lower.h"

Value *lower_slice_along(Builder *builder, Value *x, int axis, int64_t start, int64_t step, int64_t size) {
    Slice slice = slice_of_all(x);
    slice.starts[axis] = size ? start : 0;
    slice.steps[axis] = step;
    slice.sizes[axis] = size;
    return tensor_slice(builder, x, slice.starts, slice.steps, slice.sizes);
}

Value *lower_fit_along(Builder *builder, Value *x, int axis, int64_t size) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    high[axis] = size - tensor_dimension(x, axis);
    return lower_pad(builder, x, PAD_CONSTANT, lower_number(builder, x->type->element, 0), low, high);
}

Value *lower_split_axis(Builder *builder, Value *x, int axis, int64_t outer, int64_t inner) {
    Shape shape = {0};
    for (int i = 0; i < tensor_rank(x); i++) {
        if (i == axis) shape_append(&shape, outer);
        shape_append(&shape, i == axis ? inner : tensor_dimension(x, i));
    }
    return lower_reshape(builder, x, shape);
}

Value *lower_merge_axes(Builder *builder, Value *x, int axis) {
    Shape shape = {0};
    for (int i = 0; i < tensor_rank(x); i++)
        if (i != axis + 1) shape_append(&shape, tensor_dimension(x, i));
    shape.sizes[axis] *= tensor_dimension(x, axis + 1);
    return lower_reshape(builder, x, shape);
}

Value *lower_move_axis(Builder *builder, Value *x, int from, int to) {
    int64_t permutation[MAX_RANK] = {0};
    for (int i = 0, next = 0; i < tensor_rank(x); i++) {
        if (next == from) next++;
        permutation[i] = i == to ? from : next++;
    }
    return tensor_transpose(builder, x, permutation);
}
