// The number that training makes smaller.
#ifndef INGOT_TENSOR_GRADIENT_LOSS_H
#define INGOT_TENSOR_GRADIENT_LOSS_H

#include "ir/builder.h"

// Numbered as in the API.
typedef enum LossKind { LOSS_DEFAULT, LOSS_MSE, LOSS_CROSS_ENTROPY, LOSS_OUTPUT, LOSS_COUNT } LossKind;

typedef struct Loss {
    LossKind kind;
    const Type *target; // null if it takes none
    int class_axis;
} Loss;

// Refuses an output that does not suit the kind.
Loss choose_loss(LossKind kind, Value *output, const char *name);
// An f32 of rank 0. `output` is the one that the loss was chosen for, or a copy.
Value *build_loss(Builder *builder, Loss loss, Value *output, Value *target);

#endif
