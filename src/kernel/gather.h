// A gather as the first member of a row kernel.
#ifndef INGOT_KERNEL_GATHER_H
#define INGOT_KERNEL_GATHER_H

#include "kernel/lanes.h"

typedef struct Gather {
    const Value *value;
    size_t table, indices; // streams
    Axis axis;             // of the table, along which the indices pick
} Gather;

// Adds the two streams, and their strides to `domain`, the group's axes.
Gather gather_describe(Kernel *kernel, Axis *domain);
Value *gather_compute(Kernel *kernel, const Gather *gather, Piece piece);

// The place, of type `ptr`, that an index in memory means along an axis of `size`. If it is out of range, the kernel
// returns that status.
Value *load_index(Kernel *kernel, size_t stream, Pointer pointer, int64_t size);

#endif
