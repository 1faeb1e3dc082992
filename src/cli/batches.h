// Examples from a file, and the compiled steps that take a batch of them.
#ifndef INGOT_CLI_BATCHES_H
#define INGOT_CLI_BATCHES_H

#include "job.h"

// Each array has the examples along its first axis.
typedef struct Examples {
    const char *path;
    Arrays arrays; // for each input of a step but the learning rate; the target, if there is one, is last
    size_t count;
} Examples;

Examples examples_read(const Job *job, const char *path);

// The model compiled for one size of batch.
typedef struct Batcher {
    ingot_program *program;
    size_t size;
    void *context;
    void **inputs;
    Team *team;
    float rate;
} Batcher;

// The size of the first axis that the model or a flag has fixed for its inputs, or 0.
size_t fixed_batch_size(const Job *job);
// Its context is initialized.
void batcher_create(Batcher *batcher, const Job *job, const Examples *examples, size_t size);
// Converts the examples to the step's types, and refuses those that do not fit.
void batcher_accept(const Batcher *batcher, Examples *examples);

// Takes the examples that `order` lists from `start` on, and past its end from its beginning.
void batcher_load(const Batcher *batcher, const Examples *examples, const size_t *order, size_t start);
ingot_error *batcher_step(const Batcher *batcher, float *loss);

#endif
