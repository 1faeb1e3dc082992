// Seeded programs that press a register allocator hard: many live scalars and vectors, nested loops, loops with two
// entries, branches, permuted block arguments, slots, and calls with arguments on the stack.
#ifndef INGOT_TESTS_RANDOM_PROGRAM_H
#define INGOT_TESTS_RANDOM_PROGRAM_H

#include "ir/function.h"

enum { RANDOM_PROGRAM_WORDS = 8 * 64 };

// Adds a function `void (ptr memory)` and its callees. It reads and writes RANDOM_PROGRAM_WORDS words of 32 bits, which
// may hold anything. It always ends, and computes no NaN.
Function *random_program(Module *module, uint64_t seed);

#endif
