#include "import/lower/math.h"

Value *lower_sign(Builder *builder, Value *x) {
    Value *minus_one = build_float(builder, x->type, -1);
    Value *rest = lower_select(builder, lower_with_number(builder, OP_LT, x, 0), minus_one, x);
    Value *positive = lower_number_with(builder, OP_LT, 0, x);
    return lower_surrogate(builder, lower_select(builder, positive, build_float(builder, x->type, 1), rest), NULL);
}

Value *lower_clamp(Builder *builder, Value *x, double least, double most) {
    return lower_with_number(builder, OP_MIN, lower_with_number(builder, OP_MAX, x, least), most);
}

Value *lower_bound(Builder *builder, Opcode code, Value *x, Value *bound) {
    Value *y = tensor_binary(builder, code, x, bound);
    if (!element_is_float(y->type->element)) return y;
    return lower_surrogate(builder, y, lower_select(builder, tensor_binary(builder, OP_EQ, x, y), x, bound));
}

Value *lower_scale_negatives(Builder *builder, Value *x, Value *slope) {
    Value *negative = lower_with_number(builder, OP_LT, x, 0);
    Value *scaled = tensor_binary(builder, OP_MUL, x, slope), *y = lower_select(builder, negative, scaled, x);
    return lower_surrogate(builder, y, lower_select(builder, lower_number_with(builder, OP_LT, 0, x), x, scaled));
}

Value *lower_hard_sigmoid(Builder *builder, Value *x, double alpha, double beta) {
    return lower_clamp(builder, lower_with_number(builder, OP_ADD, lower_scale(builder, x, alpha), beta), 0, 1);
}

Value *lower_hard_swish(Builder *builder, Value *x) {
    return tensor_binary(builder, OP_MUL, x, lower_hard_sigmoid(builder, x, 1.0 / 6, 0.5));
}

Value *lower_exponential_unit(Builder *builder, Value *x, double alpha, double width, double factor) {
    Element element = x->type->element;
    x = lower_widen(builder, x);
    Value *curve = lower_scale(builder, tensor_unary(builder, OP_EXPM1, lower_scale(builder, x, 1 / width)), alpha);
    Value *y = lower_select(builder, lower_number_with(builder, OP_LT, 0, x), x, curve);
    return tensor_convert(builder, lower_scale(builder, y, factor), element);
}
