// Writes loops that copy or clear a fixed number of bytes.
#ifndef INGOT_KERNEL_COPIES_H
#define INGOT_KERNEL_COPIES_H

#include "ir/builder.h"

// Copies between places that are the same or do not overlap.
void write_copy(Builder *builder, Value *to, Value *from, int64_t bytes);
// The same with no vector. Without `from`, it writes zeros.
void write_words(Builder *builder, Value *to, Value *from, int64_t bytes);
// Copies numbers of 2, 4 or 8 bytes each, which are little-endian on one side and in the target's order on the other.
void write_little_endian_copy(Builder *builder, Value *to, Value *from, int64_t bytes, size_t width);

#endif
