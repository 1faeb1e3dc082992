// Writes the code that runs a scheduled tensor function: a call for each kernel, and the branches and loops around the
// calls of bodies.
#ifndef INGOT_KERNEL_CALLS_H
#define INGOT_KERNEL_CALLS_H

#include "kernel/tasks.h"

// What the functions of one module share.
typedef struct Generator {
    Module *module;
    Table known, weights, kernels;
    Arena *drafts; // of kernels, so that one that equals an earlier one gives its memory back
} Generator;

// A function being written that returns a status.
typedef struct Caller {
    Generator *generator;
    Builder builder;
    Value *scratch;              // the aligned start of the schedule's part of the context
    Value **arguments;           // the address of each input, then of each output
    Block *failure;              // returns its parameter; made when first needed
    Value *pool[POOL_ARGUMENTS]; // null in a module without threads
} Caller;

// Gives the function parameters for the pool, if the module has threads.
void add_pool_parameters(Caller *caller);
// Leaves the builder where all has succeeded.
void write_calls(Caller *caller, const Schedule *schedule);
// Returns MODEL_OK.
void end_calls(Caller *caller);

// Copies between places that are the same or do not overlap.
void write_copy(Builder *builder, Value *to, Value *from, int64_t bytes);
// The same with no vector. Without `from`, it writes zeros.
void write_words(Builder *builder, Value *to, Value *from, int64_t bytes);
// Copies numbers of 2, 4 or 8 bytes each, which are little-endian on one side and in the target's order on the other.
void write_little_endian_copy(Builder *builder, Value *to, Value *from, int64_t bytes, size_t width);

#endif
