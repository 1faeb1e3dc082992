#include "import/lower/descent.h"

Value *lower_move(Builder *builder, Value *x, Opcode code, Value *y, Value *factor) {
    return tensor_binary(builder, code, x, tensor_binary(builder, OP_MUL, y, factor));
}

Value *lower_momentum(Builder *builder, Value **sum, Value *gradient, Value *momentum, bool nesterov) {
    *sum = lower_move(builder, gradient, OP_ADD, *sum, momentum);
    return nesterov ? lower_move(builder, gradient, OP_ADD, *sum, momentum) : *sum;
}

Value *lower_running_mean(Builder *builder, Value *mean, Value *x, Value *share) {
    return lower_move(builder, mean, OP_ADD, tensor_binary(builder, OP_SUB, x, mean), share);
}

Value *lower_adam_move(Builder *builder, Value *x, Value *mean, Value *square, Value *rate, Value *epsilon) {
    Value *spread = tensor_binary(builder, OP_ADD, tensor_unary(builder, OP_SQRT, square), epsilon);
    Value *change = tensor_binary(builder, OP_DIV, tensor_binary(builder, OP_MUL, mean, rate), spread);
    return tensor_binary(builder, OP_SUB, x, change);
}
