// The gradients of softmax and of the division by a root mean square, each taken as a whole.
//
// Both scale each row by one number, and both have the gradient `u - z * sum(...)` over the row. That needs only the
// result and the scale, where op by op the way back would keep and pass over several more tensors.
#include "tensor/gradient/normalize.h"

#include "tensor/gradient/sweep.h"
#include "tensor/view.h"

enum { MAX_VIEWS = 24 };

// A walk back from the number that a row meets, towards the sum that this comes from.
typedef struct Trail {
    const Value *at;
    const Value *views[MAX_VIEWS]; // that it has passed
    int view_count;
} Trail;

static void move_to(Trail *trail, const Value *x) {
    for (; (value_is(x, OP_RESHAPE) || value_is(x, OP_BROADCAST)) && trail->view_count < MAX_VIEWS; x = operand(x, 0))
        trail->views[trail->view_count++] = x;
    trail->at = x;
}

static bool pass_unary(Trail *trail, Opcode code) {
    if (!value_is(trail->at, code)) return false;
    move_to(trail, operand(trail->at, 0));
    return true;
}

// Passes such an op if it has a constant at `index`.
static bool pass_constant(Trail *trail, Opcode code, size_t index, double *constant) {
    Scalar number;
    if (!value_is(trail->at, code) || !tensor_is_uniform(operand(trail->at, index), &number)) return false;
    *constant = scalar_to_double(number);
    move_to(trail, operand(trail->at, 1 - index));
    return true;
}

// Starts at what `z` divides by, be it as a product with the reciprocal.
static bool find_divisor(Trail *trail, const Value *z) {
    if (!value_is(z, OP_MUL) && !value_is(z, OP_DIV)) return false;
    move_to(trail, operand(z, 1));
    double numerator;
    return value_is(z, OP_DIV) || (pass_constant(trail, OP_DIV, 0, &numerator) && numerator == 1);
}

// The terms, if the trail is at a sum, and brings each element of `z` the number of the row that it is in there.
static const Value *terms_of_own_row(const Trail *trail, const Value *z) {
    const Value *sum = trail->at;
    if (!value_is(sum, OP_REDUCE) || sum->attributes[REDUCE_COMBINE].integer != OP_ADD ||
        operand(sum, 0)->type != z->type)
        return NULL;
    View rows = {0};
    strides_dense(sum->type->shape, order_row_major(), rows.strides);
    View spread = rows;
    for (int i = trail->view_count; i--;)
        if (!view_through(trail->views[i], &spread)) return NULL;
    for (int axis = 0, kept = 0; axis < tensor_rank(z); axis++) {
        bool reduced = list_find(sum->attributes[REDUCE_AXES].list, axis) >= 0;
        if (spread.strides[axis] != (reduced ? 0 : rows.strides[kept++])) return NULL;
    }
    return operand(sum, 0);
}

Softmax find_softmax(const Value *z) {
    Trail trail = {0};
    bool logarithm = value_is(z, OP_SUB);
    if (logarithm) move_to(&trail, operand(z, 1));
    if (logarithm ? !pass_unary(&trail, OP_LOG) : !find_divisor(&trail, z)) return (Softmax){0};
    const Value *powers = terms_of_own_row(&trail, z), *x = operand(z, 0);
    if (!powers || !value_is(powers, OP_EXP) || !(logarithm || value_is(x, OP_EXP))) return (Softmax){0};
    Value *logits = operand(powers, 0);
    if (logits != (logarithm ? x : operand(x, 0))) return (Softmax){0};
    return (Softmax){logits, trail.at->attributes[REDUCE_AXES].list, logarithm};
}

// `u - z * factor * (the sum of terms over the row)`.
static Value *project(Builder *builder, Value *z, const List *axes, Value *u, Value *terms, double factor) {
    bool reduced[MAX_RANK] = {0};
    for (size_t i = 0; i < axes->count; i++) reduced[axes->items[i]] = true;
    Value *total = lower_reduce(builder, REDUCE_SUM, terms, reduced, true);
    if (factor != 1) total = lower_with_number(builder, OP_MUL, total, factor);
    return tensor_binary(builder, OP_SUB, u, tensor_binary(builder, OP_MUL, z, total));
}

bool sweep_normalization(Sweep *sweep, Builder *builder, Value *z, Value *dz) {
    Softmax softmax = find_softmax(z);
    if (softmax.logits && !softmax.logarithm) {
        Value *u = tensor_binary(builder, OP_MUL, dz, z);
        sweep_add(sweep, softmax.logits, project(builder, z, softmax.axes, u, u, 1));
        return true;
    }

    // Without an epsilon a row may have no length, and op by op a zero gradient then stays zero.
    Trail trail = {0};
    double epsilon, factor;
    if (!find_divisor(&trail, z) || !pass_unary(&trail, OP_SQRT) || !pass_constant(&trail, OP_ADD, 1, &epsilon))
        return false;
    bool divides = value_is(trail.at, OP_DIV);
    if (!pass_constant(&trail, divides ? OP_DIV : OP_MUL, 1, &factor)) return false;
    const Value *x = operand(z, 0), *squares = terms_of_own_row(&trail, z);
    if (!squares || !value_is(squares, OP_MUL) || operand(squares, 0) != x || operand(squares, 1) != x) return false;
    Value *u = tensor_binary(builder, z->op->code, dz, operand(z, 1)), *terms = tensor_binary(builder, OP_MUL, u, z);
    const List *axes = trail.at->attributes[REDUCE_AXES].list;
    sweep_add(sweep, x, project(builder, z, axes, u, terms, divides ? 1 / factor : factor));
    return true;
}
