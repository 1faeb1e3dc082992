// Makes a model trainable: its free weights become state, and each entry gains a step that updates them.
#ifndef INGOT_TENSOR_GRADIENT_TRAINING_H
#define INGOT_TENSOR_GRADIENT_TRAINING_H

#include "import/import.h"
#include "tensor/gradient/loss.h"
#include "tensor/gradient/optimizers.h"

typedef struct TrainingRequest {
    OptimizerSettings optimizer;
    Names weights; // none stands for all that one would train
    LossKind loss;
    const char *output; // that the loss is taken of; null for the only one
} TrainingRequest;

// The step of `main` is the tensor function `step`, and that of `seq32` is `step_seq32`. It takes the entry's inputs,
// any target and the learning rate, and gives the loss.
void add_training(Module *module, ImportedEntries entries, const TrainingRequest *request);

#endif
