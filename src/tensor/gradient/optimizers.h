// How a training step moves a weight, given its gradient. The formulas are PyTorch's.
#ifndef INGOT_TENSOR_GRADIENT_OPTIMIZERS_H
#define INGOT_TENSOR_GRADIENT_OPTIMIZERS_H

#include "ir/builder.h"

// Numbered as in the API.
typedef enum OptimizerKind {
    OPTIMIZER_NONE,
    OPTIMIZER_SGD,
    OPTIMIZER_MOMENTUM,
    OPTIMIZER_NESTEROV,
    OPTIMIZER_ADAM,
    OPTIMIZER_COUNT
} OptimizerKind;

typedef struct OptimizerSettings {
    OptimizerKind kind;
    double momentum, betas[2], epsilon;
} OptimizerSettings;

// What the updates of one step share. The values have rank 0.
typedef struct Pace {
    const OptimizerSettings *settings;
    Value *rate, *epsilon;
} Pace;

enum { MOST_SLOTS = 2 };

typedef struct Optimizer {
    Value *(*update)(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots);
    size_t slot_count;
    const char *slots[MOST_SLOTS]; // the tensors that it keeps for each weight, zero at first
    bool counts_steps;
} Optimizer;

extern const Optimizer optimizers[OPTIMIZER_COUNT];

// `steps` includes the one at hand, and is null if the optimizer does not count them.
Pace optimizer_pace(Builder *builder, const OptimizerSettings *settings, Value *rate, Value *steps);
// Gives the next weight, and replaces the slots by the next ones. They have the weight's working element.
Value *optimizer_update(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots);

#endif
