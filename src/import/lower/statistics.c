#include "import/lower/math.h"

#include "base/integer.h"

static Value *total(Builder *builder, Value *x, const bool *reduced) {
    return lower_reduce(builder, REDUCE_SUM, x, reduced, true);
}

// Shifts by the maximum, unless that is not finite and would make a NaN.
static Value *log_sum_exp(Builder *builder, Value *x, const bool *reduced) {
    Value *largest = lower_surrogate(builder, lower_reduce(builder, REDUCE_MAX, x, reduced, true), NULL);
    Value *finite = lower_with_number(builder, OP_LT, tensor_unary(builder, OP_ABS, largest), LOWER_INFINITY);
    Value *shift = lower_select(builder, finite, largest, build_float(builder, largest->type, 0));
    Value *powers = tensor_unary(builder, OP_EXP, tensor_binary(builder, OP_SUB, x, shift));
    return tensor_binary(builder, OP_ADD, tensor_unary(builder, OP_LOG, total(builder, powers, reduced)), shift);
}

static Value *norm_of(Builder *builder, Norm norm, Value *x, const bool *reduced) {
    switch (norm) {
    case NORM_L1: return total(builder, tensor_unary(builder, OP_ABS, x), reduced);
    case NORM_L2:
        return lower_flat_at_zero(builder,
                                  tensor_unary(builder, OP_SQRT, total(builder, lower_square(builder, x), reduced)));
    case NORM_SUM_OF_SQUARES: return total(builder, lower_square(builder, x), reduced);
    case NORM_LOG_SUM: return tensor_unary(builder, OP_LOG, total(builder, x, reduced));
    default: return log_sum_exp(builder, x, reduced);
    }
}

Value *lower_norm(Builder *builder, Norm norm, Value *x, const bool *reduced) {
    Element element = x->type->element;
    bool exact = norm == NORM_L1 || norm == NORM_SUM_OF_SQUARES;
    x = exact ? lower_widen(builder, x) : tensor_convert(builder, x, lower_working_element(element));
    return tensor_convert(builder, norm_of(builder, norm, x, reduced), element);
}

Standardized lower_standardize(Builder *builder, Value *x, const bool *reduced, bool centred, double epsilon) {
    Value *mean = centred ? lower_reduce(builder, REDUCE_MEAN, x, reduced, true) : NULL;
    if (centred) x = tensor_binary(builder, OP_SUB, x, mean);
    Value *variance = lower_reduce(builder, REDUCE_MEAN, lower_square(builder, x), reduced, true);
    Value *deviation = tensor_unary(builder, OP_SQRT, lower_with_number(builder, OP_ADD, variance, epsilon));
    Value *inverse = lower_number_with(builder, OP_DIV, 1, deviation);
    return (Standardized){tensor_binary(builder, OP_MUL, x, inverse), mean, inverse};
}

// Two reductions, in one kernel since the positions are as wide as the numbers.
Value *lower_extreme_index(Builder *builder, Reduction reduction, Value *x, int axis, bool last) {
    bool reduced[MAX_RANK] = {0}, floats = element_is_float(x->type->element);
    reduced[axis] = true;
    if (element_bytes(x->type->element) < 4) x = tensor_convert(builder, x, floats ? ELEMENT_F32 : ELEMENT_I32);
    Value *found = tensor_binary(builder, OP_EQ, x, lower_reduce(builder, reduction, x, reduced, true));
    if (floats) {
        // A test of `x` alone for NaN would not wait for the reduction, and so would start a kernel of its own.
        Value *marked = lower_select(builder, found, build_float(builder, x->type, __builtin_nan("")), x);
        found = tensor_binary(builder, OP_NE, marked, marked);
    }
    Element index = element_bytes(x->type->element) == 4 ? ELEMENT_I32 : ELEMENT_I64;
    Value *positions = lower_positions(builder, index, axis, shape_of(x->type));
    Value *elsewhere = build_integer(builder, positions->type, last ? 0 : tensor_dimension(x, axis));
    Value *candidates = lower_select(builder, found, positions, elsewhere);
    return lower_reduce(builder, last ? REDUCE_MAX : REDUCE_MIN, candidates, reduced, true);
}

Value *lower_is_first_maximum(Builder *builder, Value *x, int axis) {
    Value *index = lower_extreme_index(builder, REDUCE_MAX, x, axis, false);
    Value *positions = lower_positions(builder, index->type->element, axis, shape_of(x->type));
    return tensor_binary(builder, OP_EQ, positions, index);
}

// The channels become a spatial axis, along which a window slides.
Value *lower_local_response(Builder *builder, Value *x, int64_t size, double bias, double alpha, double beta) {
    if (!x->type->element_count) return x;
    const Type *type = x->type;
    x = lower_widen(builder, x);
    int64_t batch = tensor_dimension(x, 0), channels = tensor_dimension(x, 1);
    x = lower_reshape(builder, x, (Shape){4, {batch, 1, channels, x->type->element_count / batch / channels}});
    size = smaller(size, 2 * channels - 1); // with which every window already has all channels
    Sliding sliding = {.strides = {1, 1}, .dilations = {1, 1}, .low = {(size - 1) / 2}, .high = {size / 2}};
    Value *sum = tensor_window(builder, OP_ADD, lower_square(builder, x), (int64_t[]){size, 1}, &sliding);
    Value *base = lower_with_number(builder, OP_ADD, lower_scale(builder, sum, alpha), bias);
    if (beta == 0.75) { // the usual one, which takes just two square roots
        base = tensor_unary(builder, OP_SQRT, base);
        beta *= 2;
    }
    Value *divisor = lower_power(builder, base, build_float(builder, base->type, beta));
    Value *y = tensor_convert(builder, tensor_binary(builder, OP_DIV, x, divisor), type->element);
    return lower_reshape(builder, y, shape_of(type));
}
