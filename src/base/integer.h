// Small integer helpers, and integers in memory of a stated byte order.
#ifndef INGOT_BASE_INTEGER_H
#define INGOT_BASE_INTEGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

static inline int64_t smaller(int64_t x, int64_t y) { return x < y ? x : y; }
static inline int64_t larger(int64_t x, int64_t y) { return x > y ? x : y; }

// For factors that are not negative.
static inline int64_t multiply_saturating(int64_t x, int64_t y) {
    int64_t product;
    return __builtin_mul_overflow(x, y, &product) ? INT64_MAX : product;
}

// For a positive divisor and a dividend of either sign.
static inline int64_t divide_down(int64_t x, int64_t divisor) { return x / divisor - (x % divisor < 0); }
static inline int64_t divide_up(int64_t x, int64_t divisor) { return x / divisor + (x % divisor > 0); }
static inline int64_t round_up(int64_t x, int64_t multiple) { return divide_up(x, multiple) * multiple; }

static inline uint64_t read_integer(const void *source, size_t size, bool big_endian) {
    const uint8_t *bytes = source;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static inline void write_integer(void *destination, size_t size, bool big_endian, uint64_t value) {
    uint8_t *bytes = destination;
    for (size_t i = 0; i < size; i++, value >>= 8) bytes[big_endian ? size - 1 - i : i] = (uint8_t)value;
}

// Reverses the bytes of each of `count` items.
static inline void swap_byte_order(void *items, size_t count, size_t size) {
    for (uint8_t *item = items; count--; item += size) write_integer(item, size, true, read_integer(item, size, false));
}

#endif
