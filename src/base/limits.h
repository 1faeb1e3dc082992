// The limits that a model must keep to, all far above what real ones need. docs/limits.md explains them.
#ifndef INGOT_BASE_LIMITS_H
#define INGOT_BASE_LIMITS_H

#include <stdint.h>

enum {
    MAX_RANK = 12,
    MAX_NESTING = 64,         // of loops, branches and calls
    MAX_SYNTAX_NESTING = 100, // of protobuf messages, and of MLIR's regions, types and attributes
    MAX_NODES = 1 << 20,      // in a file
    MAX_EXPANSION = 1 << 18,  // the nodes that calls and unrolled loops add to those
    MAX_UNROLLED_ROUNDS = 1 << 12,
    MAX_ROUNDS = 1 << 28,       // of all loops in one call, as far as they are known when compiling
    MAX_TABLE_LENGTH = 1 << 24, // of numbers that an operator needs when compiling, such as a range
    MAX_SEQUENCE_LENGTH = 1 << 16,
    MAX_FOURIER_LENGTH = 1 << 22,
    MAX_VARIANTS = 1 << 10, // the combinations of a model's several sizes
    MAX_STRUCT_DEPTH = 32,
    MAX_LEAVES = 1 << 10, // the scalars and vectors in one struct
};

#define MAX_TENSOR_BYTES (INT64_C(1) << 36)

// What a compilation may spend (see budget.h): a fixed part, and a part for each byte that it is given.
#define FIXED_WORK (INT64_C(1) << 31)
#define FIXED_CONSTANT_BYTES (INT64_C(1) << 30)
#define FIXED_MEMORY (INT64_C(1) << 31)
enum { WORK_PER_BYTE = 1 << 12, CONSTANT_BYTES_PER_BYTE = 64, MEMORY_PER_BYTE = 1 << 12 };

#endif
