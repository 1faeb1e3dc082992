// Views that change one or two axes and leave the others alone.
#include "import/lower/lower.h"

#include <inttypes.h>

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

Value *lower_reverse(Builder *builder, Value *x, int axis) {
    return lower_slice_along(builder, x, axis, tensor_dimension(x, axis) - 1, -1, tensor_dimension(x, axis));
}

Value *lower_element(Builder *builder, Value *x, int axis, int64_t index) {
    return tensor_gather(builder, x, lower_literal(builder, ELEMENT_I64, (Shape){0}, &index), axis);
}

Value *lower_stack(Builder *builder, Value *const *parts, size_t count, int axis) {
    Module *module = builder_module(builder);
    Value **layers = NEW_ARRAY(module->scratch, Value *, count);
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->type != parts[0]->type)
            session_fail(module->session, "cannot stack %s and %s", lower_type_text(parts[0]),
                         lower_type_text(parts[i]));
        Shape shape = {0};
        for (int k = 0; k <= tensor_rank(parts[i]); k++)
            shape_append(&shape, k == axis ? 1 : tensor_dimension(parts[i], k - (k > axis)));
        layers[i] = lower_reshape(builder, parts[i], shape);
    }
    return tensor_concat(builder, layers, count, axis);
}

int checked_axis(Session *session, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank) session_fail(session, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

Axes checked_axes(Session *session, List axes, int rank) {
    Axes result = {0};
    for (size_t i = 0; i < axes.count; i++) {
        int axis = checked_axis(session, axes.items[i], rank);
        if (result.has[axis]) session_fail(session, "axis %d is given twice", axis);
        result.has[axis] = true;
        result.items[result.count++] = axis;
    }
    return result;
}

Axes checked_axes_or_all(Session *session, List axes, int rank) {
    Axes result = checked_axes(session, axes, rank);
    for (int axis = 0; !axes.count && axis < rank; axis++) {
        result.has[axis] = true;
        result.items[result.count++] = axis;
    }
    return result;
}
