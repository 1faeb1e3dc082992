// The indexed axes are flattened to one, and each tuple of coordinates becomes a row number along it. A coordinate that
// is out of range gives a number beyond the last row, which the primitive then reports.
#include "import/lower/index.h"

#include "import/lower/math.h"
#include "ir/evaluate.h"
#include "ir/known_indices.h"

Value *lower_count_along(Builder *builder, int axis, Shape shape, int64_t step) {
    int64_t count = shape.sizes[axis], *numbers = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) numbers[i] = i * step;
    return lower_along(builder, lower_indices(builder, numbers, count), axis, shape);
}

static Value *with_integer(Builder *builder, Opcode code, Value *x, int64_t number) {
    return tensor_binary(builder, code, x, build_integer(builder, x->type, number));
}

static Shape first_axes(const Value *x, int rank) {
    Shape shape = shape_of(x->type);
    shape.rank = rank;
    return shape;
}

static Shape with_axes_from(Shape shape, const Value *x, int first) {
    for (int axis = first; axis < tensor_rank(x); axis++) shape_append(&shape, tensor_dimension(x, axis));
    return shape;
}

// Joins the first `depth` axes.
static Value *as_rows(Builder *builder, Value *x, int depth) {
    return lower_reshape(builder, x, with_axes_from((Shape){1, {tensor_volume(x, 0, depth)}}, x, depth));
}

// ---- Row numbers

// Coordinates along `width` axes of `x` from `first` on, of which the first `depth` axes count the rows.
typedef struct Coordinates {
    const Value *x;
    int first, width, depth;
    Value *indices;
    Shape shape; // of the tuples
} Coordinates;

static Value *known_rows(Builder *builder, const Coordinates *at, int64_t count) {
    Arena *scratch = builder_module(builder)->scratch;
    ArenaMark mark = arena_mark(scratch);
    const void *elements = evaluate_known(at->indices);
    int64_t *rows = NEW_ARRAY(scratch, int64_t, (size_t)count);
    int64_t stride = tensor_volume(at->x, at->first + at->width, at->depth);
    for (size_t i = 0, next = 0; i < (size_t)count; i++) {
        for (int axis = at->first; axis < at->first + at->width; axis++) {
            int64_t index = scalar_to_integer(scalar_load(at->indices->type->element, elements, next++));
            rows[i] = rows[i] * tensor_dimension(at->x, axis) + index_position(at->x, axis, index);
        }
        rows[i] *= stride;
    }
    Value *literal = lower_literal(builder, ELEMENT_I64, at->shape, rows);
    arena_release(scratch, mark);
    return literal;
}

static Value *computed_rows(Builder *builder, const Coordinates *at, int64_t count) {
    Value *tuples = lower_reshape(builder, at->indices, (Shape){2, {count, at->width}}), *rows = NULL;
    for (int i = 0; i < at->width; i++) {
        int64_t size = tensor_dimension(at->x, at->first + i);
        Value *index = lower_reshape(builder, lower_slice_along(builder, tuples, 1, i, 1, 1), at->shape);
        index = tensor_convert(builder, index, ELEMENT_I64);
        Value *from_end = with_integer(builder, OP_ADD, index, size);
        index = lower_select(builder, with_integer(builder, OP_LT, index, 0), from_end, index);
        Value *inside = with_integer(builder, OP_LT, tensor_convert(builder, index, ELEMENT_U64), size);
        Value *term = with_integer(builder, OP_MUL, index, tensor_volume(at->x, at->first + i + 1, at->depth));
        term =
            lower_select(builder, inside, term, build_integer(builder, term->type, tensor_volume(at->x, 0, at->depth)));
        rows = rows ? tensor_binary(builder, OP_ADD, rows, term) : term;
    }
    return rows;
}

// Along the other axes that count rows, each tuple stands for its own place.
static Value *row_numbers(Builder *builder, const Coordinates *at) {
    Element element = at->indices->type->element;
    if (element != ELEMENT_I32 && element != ELEMENT_I64)
        session_fail(builder_module(builder)->session, "%s cannot serve as indices", lower_type_text(at->indices));
    if (at->width == 1 && at->depth == 1) return lower_reshape(builder, at->indices, at->shape);
    int64_t count = at->indices->type->element_count / at->width;
    Value *rows = at->indices->known ? known_rows(builder, at, count) : computed_rows(builder, at, count);
    for (int axis = 0; count && axis < at->depth; axis++) {
        if ((axis >= at->first && axis < at->first + at->width) || at->shape.sizes[axis] == 1) continue;
        Value *own = lower_count_along(builder, axis, at->shape, tensor_volume(at->x, axis + 1, at->depth));
        rows = tensor_binary(builder, OP_ADD, rows, own);
    }
    return rows;
}

static Value *gather_at(Builder *builder, Value *x, Coordinates at) {
    Value *rows = row_numbers(builder, &at);
    return tensor_gather(builder, as_rows(builder, x, at.depth), rows, 0);
}

static Value *scatter_at(Builder *builder, Opcode combine, Value *x, Coordinates at, Value *updates) {
    Module *module = builder_module(builder);
    Shape shape = with_axes_from(at.shape, x, at.depth);
    const Type *expected = type_tensor(module, x->type->element, shape.sizes, shape.rank);
    if (updates->type != expected)
        session_fail(module->session, "the updates are %s, but should be %s", lower_type_text(updates),
                     type_text(module, expected));
    Value *rows = as_rows(builder, row_numbers(builder, &at), at.shape.rank);
    updates = as_rows(builder, updates, at.shape.rank);
    Value *result = tensor_scatter(builder, combine, as_rows(builder, x, at.depth), rows, updates);
    return lower_reshape(builder, result, shape_of(x->type));
}

_Noreturn static void refuse_indices(Builder *builder, const Value *x, const Value *indices) {
    session_fail(builder_module(builder)->session, "the indices %s do not fit %s", lower_type_text(indices),
                 lower_type_text(x));
}

// ---- Indices for one axis

static bool repeats_along(const Value *x, int axis) {
    return tensor_dimension(x, axis) == 1 || value_is(x, OP_CONST) ||
           (value_is(x, OP_BROADCAST) && list_find(x->attributes[BROADCAST_AXES].list, axis) < 0);
}

// Where the indices repeat along the last axes, each moves a whole row.
static Coordinates element_coordinates(Builder *builder, const Value *x, Value *indices, int along) {
    int depth = tensor_rank(x);
    if (tensor_rank(indices) != depth) refuse_indices(builder, x, indices);
    for (int axis = 0; axis < depth; axis++)
        if (axis != along && tensor_dimension(indices, axis) > tensor_dimension(x, axis))
            refuse_indices(builder, x, indices);
    while (indices->type->element_count && depth - 1 > along && repeats_along(indices, depth - 1) &&
           tensor_dimension(indices, depth - 1) == tensor_dimension(x, depth - 1))
        depth--;
    Shape shape = first_axes(indices, depth);
    for (int axis = depth; axis < tensor_rank(x); axis++) indices = lower_slice_along(builder, indices, axis, 0, 1, 1);
    return (Coordinates){x, along, 1, depth, indices, shape};
}

Value *lower_gather_elements(Builder *builder, Value *x, Value *indices, int axis) {
    return gather_at(builder, x, element_coordinates(builder, x, indices, axis));
}

Value *lower_scatter_elements(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates, int axis) {
    return scatter_at(builder, combine, x, element_coordinates(builder, x, indices, axis), updates);
}

Value *lower_for_whole_rows(Builder *builder, Value *indices, const Value *x) {
    int64_t axes[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) axes[axis] = axis;
    return tensor_broadcast(builder, indices, axes, x->type->shape->items, tensor_rank(x));
}

Value *lower_reverse_sequences(Builder *builder, Value *x, Value *lengths, int axis) {
    Shape shape = shape_of(lengths->type);
    // A negative length is out of range, as one that is too large is.
    Value *too_large = lower_number(builder, ELEMENT_I64, (double)shape.sizes[axis] + 1);
    lengths = lower_select(builder, lower_with_number(builder, OP_LT, lengths, 0), too_large, lengths);
    Value *steps = lower_count_along(builder, axis, shape, 1);
    Value *mirrored = tensor_binary(builder, OP_SUB, lower_with_number(builder, OP_SUB, lengths, 1), steps);
    Value *places = lower_select(builder, tensor_binary(builder, OP_LT, steps, lengths), mirrored, steps);
    return lower_gather_elements(builder, x, lower_for_whole_rows(builder, places, x), axis);
}

// ---- Indices for several axes

static Coordinates point_coordinates(Builder *builder, const Value *x, Value *indices, int batch_rank) {
    int last = tensor_rank(indices) - 1;
    if (last < batch_rank) refuse_indices(builder, x, indices);
    int64_t width = tensor_dimension(indices, last);
    if (width < 1 || batch_rank + width > tensor_rank(x)) refuse_indices(builder, x, indices);
    for (int axis = 0; axis < batch_rank; axis++)
        if (tensor_dimension(indices, axis) != tensor_dimension(x, axis)) refuse_indices(builder, x, indices);
    return (Coordinates){x, batch_rank, (int)width, batch_rank + (int)width, indices, first_axes(indices, last)};
}

Value *lower_gather_points(Builder *builder, Value *x, Value *indices, int batch_rank) {
    return gather_at(builder, x, point_coordinates(builder, x, indices, batch_rank));
}

Value *lower_scatter_points(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates) {
    return scatter_at(builder, combine, x, point_coordinates(builder, x, indices, 0), updates);
}

// ---- Sorting

// Signed integers in the same order as the elements. Both zeros have one key, and so have all NaNs.
static Value *sort_keys(Builder *builder, Value *x) {
    Element element = x->type->element, key = element_bytes(element) == 8 ? ELEMENT_I64 : ELEMENT_I32;
    int64_t largest = key == ELEMENT_I64 ? INT64_MAX : INT32_MAX;
    if (!element_is_float(element)) {
        x = tensor_convert(builder, x, key);
        return element_is_unsigned(element) ? with_integer(builder, OP_XOR, x, ~largest) : x;
    }
    x = tensor_convert(builder, x, lower_working_element(element));
    int64_t infinity = (int64_t)scalar_from_double(x->type->element, LOWER_INFINITY).bits;
    Value *bits = lower_bitcast(builder, x, key);
    Value *size = with_integer(builder, OP_AND, bits, largest), *negated = tensor_unary(builder, OP_NEG, size);
    Value *number = lower_select(builder, with_integer(builder, OP_LT, bits, 0), negated, size);
    Value *is_number = with_integer(builder, OP_LE, size, infinity);
    return lower_select(builder, is_number, number, build_integer(builder, number->type, largest));
}

Value *lower_sort(Builder *builder, Value *x, int axis, int64_t count, bool descending) {
    int64_t exchange[MAX_RANK] = {0};
    int last = tensor_rank(x) - 1;
    for (int i = 0; i <= last; i++) exchange[i] = i == axis ? last : i == last ? axis : i;
    Value *keys = sort_keys(builder, x);
    if (descending) keys = tensor_unary(builder, OP_NOT, keys);
    Value *positions = tensor_sort(builder, tensor_transpose(builder, keys, exchange), count);
    return tensor_convert(builder, tensor_transpose(builder, positions, exchange), ELEMENT_I64);
}
