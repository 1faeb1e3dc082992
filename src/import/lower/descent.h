// The formulas of gradient descent that TensorFlow's update ops and Ingot's own training steps share. A `factor`,
// `momentum`, `share`, `rate` or `epsilon` has rank 0.
#ifndef INGOT_IMPORT_LOWER_DESCENT_H
#define INGOT_IMPORT_LOWER_DESCENT_H

#include "import/lower/lower.h"

// `x + y * factor`, or with OP_SUB, `x - y * factor`.
Value *lower_move(Builder *builder, Value *x, Opcode code, Value *y, Value *factor);
// Takes the gradient into `*sum`, and gives the direction to move against.
Value *lower_momentum(Builder *builder, Value **sum, Value *gradient, Value *momentum, bool nesterov);
// `mean`, moved this share of the way to `x`.
Value *lower_running_mean(Builder *builder, Value *mean, Value *x, Value *share);
// `x - mean * rate / (sqrt(square) + epsilon)`.
Value *lower_adam_move(Builder *builder, Value *x, Value *mean, Value *square, Value *rate, Value *epsilon);

#endif
