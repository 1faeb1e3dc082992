// Expands calls, returns and a function's own parameters into the pieces that the target's ABI (`abi.h`) asks for.
#ifndef INGOT_CODEGEN_CALLS_H
#define INGOT_CODEGEN_CALLS_H

#include "codegen/machine.h"

// Leaves `call` and `call_indirect` with operands and results that each fit a register, and no other struct. Their
// places go to `function->machine`, with room in the frame for the stack arguments.
void expand_calls(Function *function);

static inline const CallPlaces *call_places(const Value *call) {
    return &call->block->function->machine->calls[call->id];
}

// Of a call or a `return`.
static inline Location operand_place(const Value *value, size_t index) {
    return (value_is(value, OP_RETURN) ? value->block->function->machine->own.results
                                       : call_places(value)->arguments)[index];
}

// Does the same for calls that were made since, before slots are placed.
void expand_further_calls(Function *function, const Values *calls);

// The number of parameters before the callee's `...`; SIZE_MAX unless it is variadic.
size_t call_fixed_count(const Value *call);

#endif
