// Applies an ABI's description: where arguments and results go, and what a call destroys.
#ifndef INGOT_CODEGEN_CALLS_H
#define INGOT_CODEGEN_CALLS_H

#include "codegen/machine.h"

// Hands out the places of one list of arguments or results, a scalar or vector at a time.
typedef struct Passing {
    const Module *module;
    const RegisterList *registers; // by class
    size_t taken[CLASS_COUNT];
    int32_t stack_bytes; // so far, from the caller's stack pointer
} Passing;

Passing passing_arguments(const Module *module);
Passing passing_results(const Module *module);
// A register, or a place on the stack as the caller sees it.
Location passing_next(Passing *passing, const Type *type);

// The registers of a class in which a value of this size does not survive a call.
static inline RegisterSet destroyed_by_call(const Abi *abi, RegisterClass kind, int bytes) {
    return bytes > abi->preserved_bytes[kind] ? ~(RegisterSet)0 : ~abi->preserved[kind];
}

// Refuses what the ABI cannot pass, and makes room in the frame for the stack arguments of the function's calls.
void plan_calls(Function *function);

#endif
