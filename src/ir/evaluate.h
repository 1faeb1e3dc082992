// Computes values that are `known`, at compile time and with the interpreter's arithmetic.
#ifndef INGOT_IR_EVALUATE_H
#define INGOT_IR_EVALUATE_H

#include "ir/function.h"
#include "ir/scalar.h"

// The elements of a known value: dense, row-major, aligned, and in the host's byte order. They are in the scratch arena
// or in a literal's own storage. The IR does not change.
const void *evaluate_known(const Value *value);

// The same for the values that a tensor function returns, given the elements of its parameters. Only what they depend
// on is computed. `results` is set only if the status is MODEL_OK, and need not be aligned.
ModelStatus evaluate_function(const Function *function, const void *const *arguments, const void **results);

// The number that leaves any other unchanged under `add` (+0), `mul`, `min`, `max`, `and` or `or`.
Scalar combine_identity(Opcode combine, Element element);

#endif
