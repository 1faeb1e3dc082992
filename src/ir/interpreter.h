// Runs a function of any stage by the meanings of its ops. It is the reference that generated code is compared with.
#ifndef INGOT_IR_INTERPRETER_H
#define INGOT_IR_INTERPRETER_H

#include "ir/function.h"

// Runs a verified function. There is one argument for each parameter and one result for each result, which points to
// `type_bytes` of dense, aligned elements in the host's byte order. A bool is a byte that is 0 or 1, in a mask too,
// and a struct has C's layout.
//
// A `ptr` comes from `pointer_argument`, and accesses are not checked. Globals start afresh in each run.
// Unless the status is MODEL_OK, no result is written. Refuses an op without a meaning, an external symbol, and calls
// that nest too deeply. Leaves no memory allocated.
ModelStatus interpret(const Function *function, const void *const *arguments, void *const *results);

// A `ptr` to so many bytes, for the next run. It is in the scratch arena.
const void *pointer_argument(Module *module, const void *bytes, size_t size);

// Computes one value that is no parameter, call, field or address from the elements of its operands.
ModelStatus interpret_value(Module *module, const Value *value, const void *const *operands, void *result);

// The same for any number of elements of an element-wise op. The result may be in the place of an operand whose
// elements have its size.
void interpret_elementwise(Module *module, const Value *value, const void *const *operands, void *result, size_t count);

#endif
