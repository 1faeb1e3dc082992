// Copies elements between two arrangements in memory. Every view of a tensor is such a copy.
#ifndef INGOT_IR_STRIDED_H
#define INGOT_IR_STRIDED_H

#include <stddef.h>
#include <stdint.h>

// The strides are in bytes. The source's may be zero or negative.
typedef struct CopyAxis {
    ptrdiff_t size, destination_stride, source_stride;
} CopyAxis;

// There are at most MAX_RANK axes, and an element has 1, 2, 4 or 8 bytes at any alignment.
void copy_strided(void *destination, const void *source, const CopyAxis *axes, int rank, size_t element_size);

#endif
