#include "base/array.h"

#include <string.h>

void *array_grow(Arena *arena, const void *items, size_t *capacity, size_t item_size) {
    size_t larger = *capacity ? 2 * *capacity : 4;
    void *copy = arena_allocate_uninitialized(arena, larger, item_size);
    if (*capacity) memcpy(copy, items, *capacity * item_size);
    *capacity = larger;
    return copy;
}
