// Seeded programs for any target: nested loops, loops with two entries and with side exits, branches, switches, direct
// and indirect calls, overlapping accesses to slots and globals, structs, many live values, and every op of the generic
// table at every type that fits a register.
#ifndef INGOT_TESTS_RANDOM_PROGRAM_H
#define INGOT_TESTS_RANDOM_PROGRAM_H

#include "ir/function.h"

enum { RANDOM_PROGRAM_BYTES = 4096 };

typedef enum Dialect {
    DIALECT_FULL,
    DIALECT_PLAIN, // no structs, switches or indirect calls, so that no pass need come before allocation
} Dialect;

// Adds `export function @random(%memory: ptr)`, its callees and its data to a module that has a target. The memory has
// RANDOM_PROGRAM_BYTES, is aligned to 8 and may hold anything. The program always ends, and what it leaves there
// depends on no address and on no NaN's sign or payload.
Function *random_program(Module *module, uint64_t seed, Dialect dialect);

// Whether the op is one that programs draw from the table.
bool is_drawn(const Op *op);

#endif
