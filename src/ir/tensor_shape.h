// The shape rule of each tensor primitive, from which the builder infers and against which the verifier checks.
#ifndef INGOT_IR_TENSOR_SHAPE_H
#define INGOT_IR_TENSOR_SHAPE_H

#include "ir/function.h"

// Unlike a type, it may be too large, and have as many axes as a gather can give.
typedef struct Shape {
    int rank;
    int64_t sizes[2 * MAX_RANK];
} Shape;

Shape shape_of(const Type *tensor);

bool is_tensor_primitive(const Op *op);

// Null if a primitive's operands and attributes fit together; otherwise why they do not. `shape` comes in as the
// value's own, which only `reshape`, `broadcast`, `slice` and `sort` read, and goes out as the one that it must have.
const char *tensor_infer_shape(Module *module, const Value *value, Shape *shape);

// Null if the shapes of a tensor primitive fit its operands and attributes; otherwise why they do not.
const char *tensor_check(Module *module, const Value *value);

#endif
