// Checks that a function is well formed: its links, control flow, dominance and types, and the ops of its stage.
#ifndef INGOT_IR_VERIFIER_H
#define INGOT_IR_VERIFIER_H

#include "ir/function.h"

typedef struct Defect {
    const char *message;  // what is wrong, without the place; null if nothing is
    const Origin *origin; // of the value at fault or of one near it, or null
} Defect;

// The first defect. Whoever reads IR from a user presents it as a refusal.
Defect function_find_defect(const Function *function);

// For IR that Ingot made: a defect is an internal failure, whose message names the function and the origin.
void verify_function(Function *function);

#endif
