// What compiled and interpreted models must agree on: the names of their entries, and where their states lie.
#ifndef INGOT_IR_MODEL_H
#define INGOT_IR_MODEL_H

#include "ir/function.h"

// What follows the prefix in the symbol of an exported tensor function: `run`, `run_seq32` or `step`.
const char *entry_suffix(const Function *graph);

enum { STATE_ALIGNMENT = 16 };

// Gives the module's states their offsets in the context of an exported tensor function, and returns where they end.
size_t place_states(const Function *graph);
// Where a function's state starts, after that. The one that tells of assertions is at the very start.
static inline size_t state_offset(const Function *graph, size_t index) {
    return index < graph->asserts ? 0 : graph->module->states.items[index - graph->asserts].offset;
}

#endif
