// Gaussian elimination with partial pivoting. Each step leaves matrices with one row and one column fewer.
#include "import/lower/math.h"

enum { ROWS = 1, COLUMNS = 2, LARGEST_ORDER = 512 };

static Value *first(Builder *builder, Value *x, int axis) { return lower_part(builder, x, axis, 0, 1); }

static Value *others(Builder *builder, Value *x, int axis) {
    return lower_part(builder, x, axis, 1, tensor_dimension(x, axis) - 1);
}

// Returns the step's factor of the determinant.
static Value *eliminate(Builder *builder, Value **matrices) {
    Value *x = *matrices;
    Value *chosen = lower_is_first_maximum(builder, tensor_unary(builder, OP_ABS, first(builder, x, COLUMNS)), ROWS);
    Value *alone = lower_select(builder, chosen, x, build_float(builder, x->type, 0));
    Value *row = lower_reduce(builder, REDUCE_SUM, alone, (bool[MAX_RANK]){[ROWS] = true}, true);
    Value *pivot = first(builder, row, COLUMNS);

    // The first row takes the place of the chosen one. Below a pivot of zero there are only zeros.
    Value *top = first(builder, x, ROWS), *rest = others(builder, x, ROWS);
    rest = lower_select(builder, others(builder, chosen, ROWS), top, rest);
    Value *singular = lower_with_number(builder, OP_EQ, pivot, 0);
    Value *divisor = lower_select(builder, singular, build_float(builder, pivot->type, 1), pivot);
    Value *multiples = tensor_binary(builder, OP_DIV, first(builder, rest, COLUMNS), divisor);
    Value *removed = tensor_binary(builder, OP_MUL, multiples, others(builder, row, COLUMNS));
    *matrices = tensor_binary(builder, OP_SUB, others(builder, rest, COLUMNS), removed);

    Value *negated = tensor_unary(builder, OP_NEG, pivot);
    return lower_select(builder, first(builder, chosen, ROWS), pivot, negated);
}

Value *lower_determinant(Builder *builder, Value *x) {
    Session *session = builder_module(builder)->session;
    Element element = x->type->element;
    Shape batch = shape_of(x->type);
    batch.rank -= 2;
    int64_t order = batch.sizes[batch.rank], count = 1;
    if (order != batch.sizes[batch.rank + 1] || !element_is_float(element))
        session_fail(session, "%s does not hold square matrices of floats", lower_type_text(x));
    if (order > LARGEST_ORDER)
        session_fail(session, "the matrices of %s have more than %d rows", lower_type_text(x), LARGEST_ORDER);
    if (!order) return lower_filled(builder, element, 1, batch);
    for (int axis = 0; axis < batch.rank; axis++) count *= batch.sizes[axis];

    x = lower_reshape(builder, lower_widen(builder, x), (Shape){3, {count, order, order}});
    Value *product = lower_number(builder, x->type->element, 1);
    while (--order) product = tensor_binary(builder, OP_MUL, product, eliminate(builder, &x));
    product = tensor_binary(builder, OP_MUL, product, x);
    return tensor_convert(builder, lower_reshape(builder, product, batch), element);
}
