#include "import/lower/arrange.h"

#include "import/lower/index.h"
#include "import/lower/math.h"

#include <inttypes.h>

Value *lower_tile(Builder *builder, Value *x, const int64_t *repeats) {
    Shape once = {0}, repeated = {0}, result = shape_of(x->type);
    for (int axis = 0; axis < result.rank; axis++) {
        int64_t size = result.sizes[axis], times = repeats[axis];
        if (times < 0 || __builtin_mul_overflow(size, times, &result.sizes[axis]))
            session_fail(builder_module(builder)->session, "cannot repeat axis %d of %s %" PRId64 " times", axis,
                         lower_type_text(x), times);
        if (times != 1) {
            shape_append(&once, 1);
            shape_append(&repeated, times);
        }
        if (size != 1) {
            shape_append(&once, size);
            shape_append(&repeated, size);
        }
    }
    return lower_reshape(builder, lower_expand(builder, lower_reshape(builder, x, once), repeated), result);
}

Shape lower_squeezed_shape(Session *session, const Value *x, int rank, List list) {
    Axes axes = checked_axes(session, list, rank);
    Shape shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        int64_t size = tensor_dimension(x, axis);
        if (axes.has[axis] && size != 1)
            session_fail(session, "cannot squeeze axis %d of %s", axis, lower_type_text(x));
        if (axes.count ? !axes.has[axis] : size != 1) shape_append(&shape, size);
    }
    return shape;
}

Value *lower_rearrange(Builder *builder, Value *x, Shape split, const int64_t *permutation, Shape joined) {
    return lower_reshape(builder, tensor_transpose(builder, lower_reshape(builder, x, split), permutation), joined);
}

Value *lower_range(Builder *builder, Value *start, Value *step, int64_t count) {
    Value *steps = tensor_convert(builder, lower_count_along(builder, 0, (Shape){1, {count}}, 1), start->type->element);
    return tensor_binary(builder, OP_ADD, tensor_binary(builder, OP_MUL, steps, step), start);
}

// ---- Masks

// Compares positions, which must fit an i32, in the width of the elements that they select, so that vectors serve.
static Value *compare_positions(Builder *builder, Opcode code, Value *x, Value *y, Element selected) {
    Element element = element_bytes(selected) == 8 ? ELEMENT_I64 : ELEMENT_I32;
    x = tensor_convert(builder, x, element);
    return tensor_binary(builder, code, x, tensor_convert(builder, y, element));
}

Value *lower_one_hot(Builder *builder, Value *indices, int along, int64_t depth, Value *on, Value *off) {
    int rank = tensor_rank(indices) + 1;
    Shape places = {0}, classes = {0};
    for (int axis = 0; axis < rank; axis++) {
        shape_append(&places, axis == along ? 1 : tensor_dimension(indices, axis - (axis > along)));
        shape_append(&classes, axis == along ? depth : 1);
    }
    indices = lower_reshape(builder, lower_clamp(builder, indices, -1, (double)depth), places);
    Value *hot =
        compare_positions(builder, OP_EQ, indices, lower_count_along(builder, along, classes, 1), on->type->element);
    return lower_select(builder, hot, on, off);
}

Value *lower_keep_diagonals(Builder *builder, Value *x, Opcode code, bool swapped, Value *k) {
    if (!x->type->element_count) return x;
    int64_t height = tensor_dimension(x, tensor_rank(x) - 2), width = tensor_dimension(x, tensor_rank(x) - 1);
    Value *columns = lower_count_along(builder, 0, (Shape){1, {width}}, 1);
    Value *rows = lower_count_along(builder, 0, (Shape){2, {height, 1}}, 1);
    rows = tensor_binary(builder, OP_ADD, rows, lower_clamp(builder, k, (double)-height, (double)width));
    Value *kept =
        compare_positions(builder, code, swapped ? columns : rows, swapped ? rows : columns, x->type->element);
    return lower_select(builder, kept, x, lower_number(builder, x->type->element, 0));
}
