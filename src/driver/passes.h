// The pass table, and how passes are run.
#ifndef INGOT_DRIVER_PASSES_H
#define INGOT_DRIVER_PASSES_H

#include "ir/function.h"

// Exactly one of `on_function` and `on_module` is set.
typedef struct Pass {
    const char *name, *summary;
    // A bit for each Stage of function that `on_function` is given, and one to leave out generated code.
    unsigned stages;
    void (*on_function)(Function *function);
    void (*on_module)(Module *module);
} Pass;

extern const Pass passes[];
extern const size_t pass_count;

// The first pass of that name, or null.
const Pass *find_pass(const char *name);

// A function goes through a whole stretch of function passes before the next one starts, while it is in the cache. So a
// function pass may look at no other function's body. A routine that it adds goes through the same stretch. Checked
// builds always verify.
void run_passes(Module *module, const Pass *list, size_t count, bool verify);
// Takes a function that was added late through the table's function passes.
void run_passes_on_function(Function *function, bool verify);

// Tells the module's `on_step`, if it has one. `function` is null for a step on the whole module.
void announce_step(const Module *module, const char *name, const Function *function);

void verify_module(Module *module);

#endif
