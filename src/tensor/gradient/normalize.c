// The gradients of softmax and of the division by a root mean square, each taken as a whole.
//
// Both scale each row by one number, and both have the gradient `u - z * sum(...)` over the row. That needs only the
// result and the scale, where op by op the way back would keep and pass over several more tensors.
#include "tensor/gradient/sweep.h"

static Value *unshaped(Value *x) {
    for (int i = 0; i < 4 && value_is(x, OP_RESHAPE); i++) x = operand(x, 0);
    return x;
}

// The other operand, if `x` is such an op and has a constant at `index`.
static Value *beside_constant(const Value *x, Opcode code, size_t index) {
    return value_is(x, code) && value_is(operand(x, index), OP_CONST) ? unshaped(operand(x, 1 - index)) : NULL;
}

static double constant_at(const Value *x, size_t index) {
    return scalar_to_double((Scalar){x->type->element, operand(x, index)->attributes[CONST_VALUE].bits});
}

// Whether `spread` gives each element the number of the row in which `sum` has taken it.
static bool spreads_back(const Value *spread, const Value *sum) {
    if (!value_is(sum, OP_REDUCE) || sum->attributes[REDUCE_COMBINE].integer != OP_ADD ||
        operand(sum, 0)->type != spread->type)
        return false;
    for (int axis = 0; axis < tensor_rank(spread); axis++) {
        bool kept = list_find(spread->attributes[BROADCAST_AXES].list, axis) >= 0;
        bool reduced = list_find(sum->attributes[REDUCE_AXES].list, axis) >= 0;
        if (tensor_dimension(spread, axis) > 1 && kept == reduced) return false;
    }
    return true;
}

// `u - z * factor * (the sum of terms over the row)`.
static Value *project(Builder *builder, Value *z, const Value *sum, Value *u, Value *terms, double factor) {
    const List *axes = sum->attributes[REDUCE_AXES].list;
    bool reduced[MAX_RANK] = {0};
    for (size_t i = 0; i < axes->count; i++) reduced[axes->items[i]] = true;
    Value *total = lower_reduce(builder, REDUCE_SUM, terms, reduced, true);
    if (factor != 1) total = lower_with_number(builder, OP_MUL, total, factor);
    return tensor_binary(builder, OP_SUB, u, tensor_binary(builder, OP_MUL, z, total));
}

bool sweep_normalization(Sweep *sweep, Builder *builder, Value *z, Value *dz) {
    if (!(value_is(z, OP_MUL) || value_is(z, OP_DIV)) || !value_is(operand(z, 1), OP_BROADCAST)) return false;
    Value *x = operand(z, 0), *spread = operand(z, 1), *divisor = unshaped(operand(spread, 0));
    if (value_is(z, OP_MUL)) {
        if (!beside_constant(divisor, OP_DIV, 0) || constant_at(divisor, 0) != 1) return false;
        divisor = beside_constant(divisor, OP_DIV, 0);
    }
    if (value_is(x, OP_EXP) && spreads_back(spread, divisor) && operand(divisor, 0) == x) {
        Value *u = tensor_binary(builder, OP_MUL, dz, z);
        sweep_add(sweep, operand(x, 0), project(builder, z, divisor, u, u, 1));
        return true;
    }

    // Without an epsilon a row may have no length, and op by op a zero gradient then stays zero.
    Value *mean = value_is(divisor, OP_SQRT) ? beside_constant(unshaped(operand(divisor, 0)), OP_ADD, 1) : NULL;
    if (!mean) return false;
    bool divides = value_is(mean, OP_DIV);
    const Value *sum = beside_constant(mean, divides ? OP_DIV : OP_MUL, 1);
    if (!sum || !spreads_back(spread, sum)) return false;
    const Value *squares = operand(sum, 0);
    if (!value_is(squares, OP_MUL) || operand(squares, 0) != x || operand(squares, 1) != x) return false;
    double factor = divides ? 1 / constant_at(mean, 1) : constant_at(mean, 1);
    Value *u = tensor_binary(builder, z->op->code, dz, spread);
    sweep_add(sweep, x, project(builder, z, sum, u, tensor_binary(builder, OP_MUL, u, z), factor));
    return true;
}
