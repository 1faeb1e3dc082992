// Moves the lanes of a kernel's vectors from and to memory, whatever their stride and however few are in use.
#ifndef INGOT_KERNEL_LANES_H
#define INGOT_KERNEL_LANES_H

#include "kernel/kernel.h"

// One vector's worth of the kernel's work: the first `count` lanes from the cursor on.
typedef struct Piece {
    Cursor cursor;
    int count;
} Piece;

// A load in the current block, which need not be repeated: nothing is read again once it is overwritten.
typedef struct Loaded {
    size_t stream;
    Pointer pointer;
    int count;
    Value *value;
} Loaded;

// Lanes that lie apart in memory move one by one, unless each has its neighbour in memory in the next vector. Then two
// or four vectors move together, and are transposed in registers. This is how many, of at most `available`; or else 1.
int transposed_together(const Kernel *kernel, Element element, int lanes, int64_t available);

// A load may take along the vectors of the steps that `kernel->ahead` says will follow, counting its own.
// The other lanes get any value. No byte outside the model's arguments, context and weights is touched.
Value *load_lanes(Kernel *kernel, size_t stream, Pointer pointer, int count);
void store_lanes(Kernel *kernel, size_t stream, Pointer pointer, int count, Value *vector);
// Writes the stores that wait for those steps, and forgets them.
void flush_stores(Kernel *kernel);

// A vector whose first `count` lanes are the given scalars.
Value *assemble_lanes(Kernel *kernel, Value *const *scalars, int count);
// The scalar in every lane.
Value *splat_lanes(Kernel *kernel, Value *scalar);
// The vector with the lanes from `count` on replaced by the number with these bits.
Value *fill_other_lanes(Kernel *kernel, Value *vector, int count, uint64_t bits);

#endif
