// The meaning of `if` and `loop`.
#ifndef INGOT_IR_CONTROL_FLOW_REFERENCE_H
#define INGOT_IR_CONTROL_FLOW_REFERENCE_H

#include "ir/function.h"

// There is one result for each field of the op's type.
ModelStatus control_flow_compute(const Value *value, const void *const *operands, void *const *results);

#endif
