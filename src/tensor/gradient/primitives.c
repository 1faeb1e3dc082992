// The gradient of each tensor primitive, as other primitives.
#include "import/lower/index.h"
#include "tensor/contractions.h"
#include "tensor/gradient/sweep.h"

typedef Value *Pullback(Builder *builder, Value *z, size_t index, Value *dz);

static Value *only_where(Builder *builder, Value *condition, Value *x) {
    return lower_select(builder, condition, x, zeros_like(builder, x));
}

static Value *is_zero(Builder *builder, Value *x) { return lower_with_number(builder, OP_EQ, x, 0); }

static Value *without_zeros(Builder *builder, Value *x) {
    return lower_select(builder, is_zero(builder, x), build_float(builder, x->type, 1), x);
}

// 1 or 0, to be added up.
static Value *tally(Builder *builder, Value *condition) { return tensor_convert(builder, condition, ELEMENT_I32); }

// The axes below `rank` that are not listed.
static List other_axes(Builder *builder, const List *axes, int rank) {
    int64_t *others = NEW_ARRAY(builder_module(builder)->scratch, int64_t, MAX_RANK);
    size_t count = 0;
    for (int axis = 0; axis < rank; axis++) {
        size_t listed = (size_t)axis - count;
        if (listed == axes->count || axes->items[listed] != axis) others[count++] = axis;
    }
    return (List){count, others};
}

bool passes_gradient(const Value *z, size_t index) {
    if (value_is(z, OP_SURROGATE)) return index == 1;
    return !value_is(z, OP_FLOOR) && !value_is(z, OP_CEIL) && !value_is(z, OP_TRUNC) && !value_is(z, OP_ROUND);
}

static Value *surrogate_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    (void)builder, (void)z, (void)index;
    return dz;
}

// ---- Views

static Value *transpose_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    (void)index;
    int64_t inverse[MAX_RANK] = {0};
    for (int axis = 0; axis < tensor_rank(z); axis++)
        inverse[z->attributes[TRANSPOSE_PERMUTATION].list->items[axis]] = axis;
    return tensor_transpose(builder, dz, inverse);
}

static Value *broadcast_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    (void)index;
    List added = other_axes(builder, z->attributes[BROADCAST_AXES].list, tensor_rank(z));
    return added.count ? tensor_reduce(builder, OP_ADD, dz, added.items, (int)added.count) : dz;
}

static Value *slice_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    for (int axis = 0; axis < tensor_rank(z); axis++) {
        int64_t start = z->attributes[SLICE_STARTS].list->items[axis];
        int64_t step = z->attributes[SLICE_STEPS].list->items[axis], count = tensor_dimension(z, axis);
        if (count == 1) step = 1;
        if (step < 0) {
            dz = lower_reverse(builder, dz, axis);
            start += (count - 1) * step;
            step = -step;
        }
        dz = spread_along(builder, dz, axis, start, step, tensor_dimension(operand(z, index), axis));
    }
    return dz;
}

static Value *pad_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    const int64_t *low = z->attributes[PAD_LOW].list->items, *high = z->attributes[PAD_HIGH].list->items;
    Slice inside = slice_of_all(operand(z, 0));
    if (!index) return tensor_slice(builder, dz, low, inside.steps, inside.sizes);
    Value *never =
        build_bits(builder, type_with_element(builder_module(builder), operand(z, 0)->type, ELEMENT_BOOL), 0);
    Value *outside = tensor_pad(builder, never, lower_number(builder, ELEMENT_BOOL, 1), low, high);
    List all = other_axes(builder, &(List){0}, tensor_rank(z));
    return tensor_reduce(builder, OP_ADD, only_where(builder, outside, dz), all.items, (int)all.count);
}

void sweep_concat(Sweep *sweep, Builder *builder, const Value *z, Value *dz) {
    int axis = (int)z->attributes[CONCAT_AXIS].integer;
    int64_t start = 0;
    for (size_t i = 0; i < z->operand_count; i++) {
        int64_t size = tensor_dimension(operand(z, i), axis);
        if (sweep_wants(sweep, operand(z, i)))
            sweep_add(sweep, operand(z, i), lower_part(builder, dz, axis, start, size));
        start += size;
    }
}

// ---- Ops that combine groups of elements: `reduce`, and `scatter`, whose operands are the first and the last

typedef struct Members {
    Value *of[3];
} Members;

// Does to other elements what `z` does to its own.
static Value *combine(Builder *builder, const Value *z, Opcode code, Members members) {
    if (value_is(z, OP_SCATTER)) return tensor_scatter(builder, code, members.of[0], operand(z, 1), members.of[2]);
    const List *axes = z->attributes[REDUCE_AXES].list;
    return tensor_reduce(builder, code, members.of[0], axes->items, (int)axes->count);
}

// Gives each element of an operand the one of `y` that belongs to its group.
static Value *distribute(Builder *builder, const Value *z, size_t index, Value *y) {
    if (value_is(z, OP_SCATTER)) return index ? tensor_gather(builder, y, operand(z, 1), 0) : y;
    Shape shape = shape_of(operand(z, 0)->type);
    List kept = other_axes(builder, z->attributes[REDUCE_AXES].list, shape.rank);
    return tensor_broadcast(builder, y, kept.items, shape.sizes, shape.rank);
}

// Those that tie share the gradient.
static Value *extreme_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Members wins = {0}, counts = {0};
    for (size_t i = 0; i < z->operand_count; i += 2) {
        wins.of[i] = tensor_binary(builder, OP_EQ, operand(z, i), distribute(builder, z, i, z));
        counts.of[i] = tally(builder, wins.of[i]);
    }
    Value *ties = tensor_convert(builder, combine(builder, z, OP_ADD, counts), z->type->element);
    return only_where(builder, wins.of[index], distribute(builder, z, index, tensor_binary(builder, OP_DIV, dz, ties)));
}

// The product of the others, which is zero unless an element is the only zero of its group, or that has none.
static Value *product_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Members factors = {0}, zeros = {0};
    for (size_t i = 0; i < z->operand_count; i += 2) {
        factors.of[i] = without_zeros(builder, operand(z, i));
        zeros.of[i] = tally(builder, is_zero(builder, operand(z, i)));
    }
    Value *product = tensor_binary(builder, OP_MUL, dz, combine(builder, z, OP_MUL, factors));
    Value *others = tensor_binary(builder, OP_DIV, distribute(builder, z, index, product), factors.of[index]);
    Value *all_zeros = distribute(builder, z, index, combine(builder, z, OP_ADD, zeros));
    return only_where(builder, tensor_binary(builder, OP_EQ, all_zeros, zeros.of[index]), others);
}

// Of the updates of one row, only the last stays.
static Value *replacement_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Value *indices = operand(z, 1);
    if (!index) return tensor_scatter(builder, OP_COPY, dz, indices, zeros_like(builder, operand(z, 2)));
    Value *rows = distribute(builder, z, index, dz);
    if (tensor_dimension(indices, 0) == 1) return rows;
    Value *turns = lower_positions(builder, ELEMENT_I32, 0, shape_of(indices->type));
    Value *none = lower_expand(builder, lower_number(builder, ELEMENT_I32, 0), (Shape){1, {tensor_dimension(z, 0)}});
    Value *last = distribute(builder, z, index, tensor_scatter(builder, OP_COPY, none, indices, turns));
    Value *stays = tensor_binary(builder, OP_EQ, last, turns);
    return only_where(builder, lower_along(builder, stays, 0, shape_of(rows->type)), rows);
}

static Value *group_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    switch (z->attributes[value_is(z, OP_SCATTER) ? SCATTER_COMBINE : REDUCE_COMBINE].integer) {
    case OP_ADD: return distribute(builder, z, index, dz);
    case OP_MUL: return product_gradient(builder, z, index, dz);
    case OP_COPY: return replacement_gradient(builder, z, index, dz);
    default: return extreme_gradient(builder, z, index, dz);
    }
}

// ---- Gathers and scans

static Value *gather_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Value *x = operand(z, index), *indices = operand(z, 1);
    int axis = (int)z->attributes[GATHER_AXIS].integer;
    Shape shape = shape_of(x->type);
    shape.sizes[axis] = indices->type->element_count;
    Value *rows = lower_move_axis(builder, lower_reshape(builder, dz, shape), axis, 0);
    indices = lower_reshape(builder, indices, (Shape){1, {shape.sizes[axis]}});
    shape = shape_of(rows->type);
    shape.sizes[0] = tensor_dimension(x, axis);
    Value *zeros = lower_expand(builder, lower_number(builder, x->type->element, 0), shape);
    return lower_move_axis(builder, tensor_scatter(builder, OP_ADD, zeros, indices, rows), 0, axis);
}

static Value *sums_from_end(Builder *builder, Value *x, int axis) {
    return lower_reverse(builder, tensor_scan(builder, OP_ADD, lower_reverse(builder, x, axis), axis), axis);
}

// A first zero counts in the products up to the second, and any other element in those before the first.
static Value *running_product_gradient(Builder *builder, Value *z, int axis, Value *dz) {
    Value *x = operand(z, 0), *zero = is_zero(builder, x), *factors = without_zeros(builder, x);
    Value *zeros = tensor_scan(builder, OP_ADD, tally(builder, zero), axis);
    Value *rest = tensor_binary(builder, OP_MUL, dz, tensor_scan(builder, OP_MUL, factors, axis));
    rest = sums_from_end(builder, only_where(builder, lower_with_number(builder, OP_EQ, zeros, 1), rest), axis);
    Value *whole = sums_from_end(builder, tensor_binary(builder, OP_MUL, dz, z), axis);
    return lower_select(builder, zero, rest, tensor_binary(builder, OP_DIV, whole, factors));
}

static Value *scan_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Value *x = operand(z, index);
    int axis = (int)z->attributes[SCAN_AXIS].integer;
    if (z->attributes[SCAN_COMBINE].integer == OP_ADD) return sums_from_end(builder, dz, axis);
    if (z->attributes[SCAN_COMBINE].integer == OP_MUL) return running_product_gradient(builder, z, axis, dz);
    // A running extreme comes from the latest element that equals it.
    Value *places = lower_positions(builder, ELEMENT_I32, axis, shape_of(x->type));
    places = tensor_scan(builder, OP_MAX, only_where(builder, tensor_binary(builder, OP_EQ, x, z), places), axis);
    return lower_scatter_elements(builder, OP_ADD, zeros_like(builder, x), places, dz, axis);
}

static Value *transposed(Builder *builder, Value *x) {
    return lower_move_axis(builder, x, tensor_rank(x) - 1, tensor_rank(x) - 2);
}

static const Value *before_known_scale(const Value *x) {
    return value_is(x, OP_MUL) && operand(x, 1)->known ? operand(x, 0) : x;
}

static Value *matmul_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    // This way round, the gradient comes to lie as the weights or keys do.
    if (index && is_transposed(before_known_scale(operand(z, 1))))
        return transposed(builder, tensor_matmul(builder, transposed(builder, dz), operand(z, 0)));
    Value *other = transposed(builder, operand(z, 1 - index));
    return index ? tensor_matmul(builder, other, dz) : tensor_matmul(builder, dz, other);
}

static Pullback *const pullbacks[OP_COUNT] = {
    [OP_SURROGATE] = surrogate_gradient,
    [OP_TRANSPOSE] = transpose_gradient,
    [OP_BROADCAST] = broadcast_gradient,
    [OP_SLICE] = slice_gradient,
    [OP_PAD] = pad_gradient,
    [OP_GATHER] = gather_gradient,
    [OP_SCATTER] = group_gradient,
    [OP_SCAN] = scan_gradient,
    [OP_REDUCE] = group_gradient,
    [OP_WINDOW] = window_gradient,
    [OP_MATMUL] = matmul_gradient,
    [OP_CONV] = conv_gradient,
};

Value *primitive_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    if (pullbacks[z->op->code]) return pullbacks[z->op->code](builder, z, index, dz);
    Value *operands[] = {z, dz, operand(z, index)};
    return build(builder, OP_PULLBACK, operands[2]->type, operands, 3, &(Attribute){.bits = index});
}
