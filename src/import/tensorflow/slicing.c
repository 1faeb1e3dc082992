// The ops that read or replace a slice.
//
// Bounds come as vectors, which in a loop are packed from known numbers and computed ones. Each axis is judged alone:
// where its start is computed but its size is fixed, it is a gather. Such a slice is not cut short at the tensor's
// ends, as TensorFlow's is, but makes the model return MODEL_INDEX_OUT_OF_RANGE.
#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/lower/line.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

typedef struct Selection {
    Slice slice;             // whole along the axes that have `places`
    Value *places[MAX_RANK]; // computed positions along an axis, or null
    Shape result;            // as TensorFlow sees it, with new axes and without dropped ones
} Selection;

// ---- Bounds

// One element of an input, with rank 0.
static Value *bound(const TfStep *step, size_t input, int64_t index) {
    Value *x = tf_indices_input(step, input);
    if (value_is(x, OP_CONVERT) && operand(x, 0)->type->element == ELEMENT_I32) x = operand(x, 0);
    for (int depth = 0; depth < MAX_RANK && value_is(x, OP_CONCAT); depth++) {
        size_t part = 0;
        for (; index >= operand(x, part)->type->element_count; part++) index -= operand(x, part)->type->element_count;
        x = operand(x, part);
    }
    if (x->type->element_count == 1) return lower_reshape(step->builder, x, (Shape){0});
    return lower_element(step->builder, x, 0, index);
}

static int64_t known_bound(const TfStep *step, const Value *x, const char *name) {
    return scalar_to_integer(scalar_load(x->type->element, tf_known_elements(step, x, name), 0));
}

static void expect_bounds(const TfStep *step, size_t input, int64_t count) {
    Value *x = tf_input_of_rank(step, input, 1, 1);
    if (x->type->element_count != count)
        session_fail(step->session, "input %zu is %s, but should have %" PRId64 " numbers", input, lower_type_text(x),
                     count);
}

static Value *places_from(Builder *builder, Value *start, int64_t stride, int64_t count) {
    return lower_range(builder, start, build_integer(builder, start->type, stride), count);
}

// ---- Slice

static Value *take(Builder *builder, Value *x, const Selection *selection) {
    x = tensor_slice(builder, x, selection->slice.starts, selection->slice.steps, selection->slice.sizes);
    for (int axis = 0; axis < tensor_rank(x); axis++)
        if (selection->places[axis]) x = tensor_gather(builder, x, selection->places[axis], axis);
    return x;
}

static Value *slice(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Selection selection = {.slice = slice_of_all(x.tensor)};
    expect_bounds(step, 1, tf_item_rank(x));
    expect_bounds(step, 2, tf_item_rank(x));
    for (int axis = 0; axis < tf_item_rank(x); axis++) {
        Value *begin = bound(step, 1, axis);
        int64_t total = tensor_dimension(x.tensor, axis), size = known_bound(step, bound(step, 2, axis), "size");
        bool moves = !begin->known && size != -1;
        int64_t start = moves ? 0 : known_bound(step, begin, "begin");
        if (start < 0 || start > total || size < -1 || size > total - start)
            session_fail(step->session, "cannot take %" PRId64 " elements from %" PRId64 " on along axis %d of %s",
                         size, start, axis, lower_type_text(x.tensor));
        if (moves) {
            selection.places[axis] = places_from(step->builder, begin, 1, size);
            continue;
        }
        selection.slice.sizes[axis] = size < 0 ? total - start : size;
        selection.slice.starts[axis] = selection.slice.sizes[axis] ? start : 0;
    }
    return tf_give(step, 0, x, take(step->builder, x.tensor, &selection));
}

// ---- Strided slices, as Python writes them

static bool is_masked(const TfStep *step, const char *mask, int64_t entry) {
    return (uint64_t)tf_integer(step, mask, 0) >> entry & 1;
}

static void select_one(const TfStep *step, Selection *selection, int axis, Value *index) {
    if (!index->known) {
        selection->places[axis] = lower_reshape(step->builder, index, (Shape){1, {1}});
        return;
    }
    int64_t size = selection->slice.sizes[axis], start = known_bound(step, index, "begin");
    if (start < -size || start >= size)
        session_fail(step->session, "the index %" PRId64 " is out of range for axis %d, of size %" PRId64, start, axis,
                     size);
    selection->slice.starts[axis] = start < 0 ? start + size : start;
    selection->slice.sizes[axis] = 1;
}

// Bounds of different signs count from different ends, and so have another distance: they are put out of range.
static Value *moving_places(Builder *builder, Value *begin, Value *end, int64_t stride, int64_t count, int64_t size) {
    begin = tensor_convert(builder, begin, ELEMENT_I64);
    Value *signs = tensor_binary(builder, OP_XOR, begin, tensor_convert(builder, end, ELEMENT_I64));
    Value *differ = lower_with_number(builder, OP_LT, signs, 0);
    return places_from(builder, lower_select(builder, differ, build_integer(builder, begin->type, size), begin), stride,
                       count);
}

static int64_t count_steps(int64_t distance, int64_t stride) {
    return larger(stride > 0 ? divide_up(distance, stride) : divide_up(-distance, -stride), 0);
}

// A null bound is open. Returns how many elements there are.
static int64_t select_range(const TfStep *step, Selection *selection, int axis, Value *const bounds[2],
                            int64_t stride) {
    int64_t size = selection->slice.sizes[axis], distance;
    if (bounds[0] && bounds[1] && !bounds[0]->known && line_distance(bounds[0], bounds[1], &distance) &&
        distance <= size && -distance <= size && count_steps(distance, stride)) {
        int64_t count = count_steps(distance, stride);
        selection->places[axis] = moving_places(step->builder, bounds[0], bounds[1], stride, count, size);
        return count;
    }
    int64_t lowest = stride > 0 ? 0 : -1, highest = size + lowest, ends[2];
    for (int i = 0; i < 2; i++) {
        ends[i] = (stride > 0) == i ? highest : lowest;
        if (!bounds[i]) continue;
        int64_t given = known_bound(step, bounds[i], i ? "end" : "begin");
        ends[i] = smaller(larger(given < 0 ? given + size : given, lowest), highest);
    }
    int64_t count = count_steps(ends[1] - ends[0], stride);
    selection->slice.starts[axis] = count ? ends[0] : 0;
    selection->slice.steps[axis] = count > 1 ? stride : 1;
    return selection->slice.sizes[axis] = count;
}

static void select_entry(const TfStep *step, Selection *selection, int axis, int64_t entry) {
    int64_t stride = larger(known_bound(step, bound(step, 3, entry), "strides"), -INT64_MAX);
    if (!stride) session_fail(step->session, "the stride along axis %d is 0", axis);
    if (is_masked(step, "shrink_axis_mask", entry)) {
        select_one(step, selection, axis, bound(step, 1, entry));
        return;
    }
    Value *bounds[2] = {is_masked(step, "begin_mask", entry) ? NULL : bound(step, 1, entry)};
    bounds[1] = is_masked(step, "end_mask", entry) ? NULL : bound(step, 2, entry);
    shape_append(&selection->result, select_range(step, selection, axis, bounds, stride));
}

// Inputs 1 to 3 have an entry for each item between Python's brackets. Without an ellipsis, one is taken to come last.
static Selection strided_selection(const TfStep *step, TfItem x) {
    int64_t count = tf_input_of_rank(step, 1, 1, 1)->type->element_count, spare = tf_item_rank(x), ellipsis = count;
    if (count > 2 * (int64_t)MAX_RANK) session_fail(step->session, "it has too many indices");
    expect_bounds(step, 2, count);
    expect_bounds(step, 3, count);
    int new_axes = 0;
    for (int64_t entry = 0; entry < count; entry++) {
        if (is_masked(step, "ellipsis_mask", entry)) {
            if (ellipsis != count) session_fail(step->session, "it has more than one ellipsis");
            ellipsis = entry;
        } else if (is_masked(step, "new_axis_mask", entry)) {
            new_axes++;
        } else {
            spare--;
        }
    }
    if (spare < 0 || new_axes > MAX_RANK)
        session_fail(step->session, "it has too many indices for %s", lower_type_text(x.tensor));

    Selection selection = {.slice = slice_of_all(x.tensor)};
    int axis = 0;
    for (int64_t entry = 0; entry < count || entry == ellipsis; entry++) {
        if (entry == ellipsis)
            for (; spare; spare--) shape_append(&selection.result, tensor_dimension(x.tensor, axis++));
        else if (is_masked(step, "new_axis_mask", entry))
            shape_append(&selection.result, 1);
        else
            select_entry(step, &selection, axis++, entry);
    }
    return selection;
}

static Value *strided_slice(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Selection selection = strided_selection(step, x);
    x.tensor = take(step->builder, x.tensor, &selection);
    return tf_give(step, 0, x, tf_item_reshape(step, x, selection.result));
}

// ---- Replacing

// Null if the whole axis is selected.
static Value *places_along(Builder *builder, const Value *x, const Selection *selection, int axis) {
    const Slice *known = &selection->slice;
    if (selection->places[axis] || (known->sizes[axis] == tensor_dimension(x, axis) && known->steps[axis] == 1))
        return selection->places[axis];
    return lower_progression(builder, ELEMENT_I64, (double)known->starts[axis], (double)known->steps[axis],
                             known->sizes[axis]);
}

// Narrows `x` one axis after another, and then puts each part back into the one before it.
static Value *replace(const TfStep *step, TfItem x, const Selection *selection) {
    Builder *builder = step->builder;
    int rank = tf_item_rank(x);
    Value *narrowed[MAX_RANK + 1] = {x.tensor}, *places[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        places[axis] = places_along(builder, x.tensor, selection, axis);
        narrowed[axis + 1] = places[axis] ? tensor_gather(builder, narrowed[axis], places[axis], axis) : narrowed[axis];
    }
    TfItem given = {.tensor = tf_input_like(step, 4, x), .is_complex = x.is_complex};
    Value *part =
        lower_reshape(builder, tf_item_expand(step, given, selection->result), shape_of(narrowed[rank]->type));
    for (int axis = rank; axis--;) {
        if (!places[axis]) continue;
        Value *whole = lower_move_axis(builder, narrowed[axis], axis, 0);
        part = tensor_scatter(builder, OP_COPY, whole, places[axis], lower_move_axis(builder, part, axis, 0));
        part = lower_move_axis(builder, part, 0, axis);
    }
    return tf_give(step, 0, x, part);
}

// With the parameter, it starts from zeros of the shape that its first input gives.
static Value *strided_update(const TfStep *step) {
    TfItem x = tf_numbers_input(step, step->parameter ? 4 : 0);
    if (step->parameter) {
        x.tensor = lower_number(step->builder, x.tensor->type->element, 0);
        x.tensor = tf_item_expand(step, x, tf_shape_input(step, 0, "shape"));
    }
    Selection selection = strided_selection(step, x);
    return replace(step, x, &selection);
}

const TfOperator tf_slicing_operators[] = {
    {"Slice", slice, 0},
    {"StridedSlice", strided_slice, 0},
    {"StridedSliceGrad", strided_update, true},
    {"TensorStridedSliceUpdate", strided_update, false},
    {0},
};
