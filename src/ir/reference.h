// The meaning of each tensor primitive as a plain loop, in the order of summation that `tensor_builder.h` states.
#ifndef INGOT_IR_REFERENCE_H
#define INGOT_IR_REFERENCE_H

#include "ir/function.h"

// Operands and result are dense, in the host's byte order and at any alignment, and do not overlap.
ModelStatus reference_compute(Module *module, const Value *value, const void *const *operands, void *result);

#endif
