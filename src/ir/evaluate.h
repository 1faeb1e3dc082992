// Computes values that are `known`, at compile time and with the interpreter's arithmetic.
#ifndef INGOT_IR_EVALUATE_H
#define INGOT_IR_EVALUATE_H

#include "ir/function.h"
#include "ir/scalar.h"

// The elements of a known value: dense, row-major, aligned, and in the host's byte order. They are in the scratch arena
// or in a literal's own storage. The IR does not change.
const void *evaluate_known(const Value *value);
// At any alignment, which saves copying a literal out of its file.
const void *evaluate_known_unaligned(const Value *value);

// The same for the values that a tensor function returns, given the elements of its parameters. Only what they depend
// on is computed. `results` is set only if the status is MODEL_OK, and need not be aligned.
ModelStatus evaluate_function(const Function *function, const void *const *arguments, const void **results);
// And for any of its values. An argument that they do not depend on may be null.
ModelStatus evaluate_values(const Function *function, const void *const *arguments, Values values,
                            const void **results);

// About what computing this one value costs, in the steps of base/budget.h. The functions above spend them.
int64_t evaluation_steps(const Value *value);

enum { MAX_LANE_OPERANDS = 3 };

static inline bool can_evaluate_lane(const Value *value) {
    return value->operand_count && value->operand_count <= MAX_LANE_OPERANDS && value_has(value, OP_FLAG_ELEMENTWISE) &&
           value->op->evaluate;
}

// One lane of such a value from one lane of each operand, all as the bits of a Scalar.
uint64_t evaluate_lane(const Value *value, const uint64_t *operands);

// The number that leaves any other unchanged under `add` (+0), `mul`, `min`, `max`, `and` or `or`.
Scalar combine_identity(Opcode combine, Element element);

#endif
