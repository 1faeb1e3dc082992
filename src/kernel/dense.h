// What the kernels share whose operands and result are dense and row-major. Stream `i` is operand `i`, and the last
// stream is the result.
#ifndef INGOT_KERNEL_DENSE_H
#define INGOT_KERNEL_DENSE_H

#include "kernel/kernel.h"

// Keeps the layout of known operands, and binds the streams.
Cursor dense_bind(Kernel *kernel);

// Elements of a stream, some bytes away from the cursor.
typedef struct Row {
    size_t stream;
    int64_t offset;
} Row;

// `to = combine(x, y)` on `count` neighbouring elements, with the widest vectors that fit. `copy` reads only `y`.
void dense_combine_rows(Kernel *kernel, Cursor cursor, Opcode combine, Row to, Row x, Row y, int64_t count);

#endif
