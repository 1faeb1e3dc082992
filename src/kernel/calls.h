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

#endif
