// Growable arrays in an arena. A zeroed one is empty.
#ifndef INGOT_BASE_ARRAY_H
#define INGOT_BASE_ARRAY_H

#include "base/arena.h"

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

// Evaluates `array` several times. The item, which may be a compound literal, must not itself change the array.
#define ARRAY_PUSH(arena, array, ...)                                                                                  \
    ((array)->items = (array)->count < (array)->capacity                                                               \
                          ? (array)->items                                                                             \
                          : array_grow(arena, (array)->items, &(array)->capacity, sizeof *(array)->items),             \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

#define ARRAY_POP(array) ((array)->items[--(array)->count])
#define ARRAY_LAST(array) ((array)->items[(array)->count - 1])

// Returns a larger copy of a full array.
void *array_grow(Arena *arena, const void *items, size_t *capacity, size_t item_size);

#endif
