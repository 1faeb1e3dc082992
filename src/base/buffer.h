// Growable runs of bytes or text in an arena. Start one as `Buffer buffer = {.arena = arena}`.
#ifndef INGOT_BASE_BUFFER_H
#define INGOT_BASE_BUFFER_H

#include "base/session.h"

#include <stdarg.h>
#include <stdint.h>

typedef struct Buffer {
    Arena *arena;
    uint8_t *bytes;
    size_t size, capacity;
} Buffer;

// Adds `size` uninitialized bytes, and returns where they start.
uint8_t *buffer_extend(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_append_byte(Buffer *buffer, uint8_t byte);
void buffer_append_string(Buffer *buffer, const char *text);
void buffer_print(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_print_list(Buffer *buffer, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

// The contents, followed by a zero byte that `size` does not count.
char *buffer_string(Buffer *buffer);

char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

#endif
