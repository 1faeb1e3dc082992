// Memory that comes from the system in whole pages.
#ifndef INGOT_BASE_MAPPING_H
#define INGOT_BASE_MAPPING_H

#include "base/session.h"

#include <stdint.h>

// A huge page takes one fault where ordinary ones take hundreds, and far fewer TLB misses to stream through.
enum { HUGE_PAGE_BYTES = 2 << 20 };

// Only a hint, which a system without them ignores.
void prefer_huge_pages(void *start, size_t size);

typedef struct Mapping {
    uint8_t *start;
    size_t size;
} Mapping;

// An empty one. Whatever it holds when the session ends is unmapped.
Mapping *mapping_create(Session *session);
// Fills an empty one with pages of zeros. `protection` is as for `mmap`. False when memory runs out.
bool mapping_allocate(Mapping *mapping, size_t size, int protection);

#endif
