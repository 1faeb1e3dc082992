#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

static void reserve(Buffer *buffer, size_t extra) {
    if (buffer->bytes && extra <= buffer->capacity - buffer->size) return;
    if (extra > SIZE_MAX / 4) session_fail_out_of_memory(buffer->arena->session);
    size_t capacity = 2 * buffer->size + extra + 64;
    uint8_t *bytes = arena_allocate_uninitialized(buffer->arena, capacity, 1);
    if (buffer->bytes) memcpy(bytes, buffer->bytes, buffer->size);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
}

uint8_t *buffer_extend(Buffer *buffer, size_t size) {
    reserve(buffer, size);
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (size) memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_append_byte(Buffer *buffer, uint8_t byte) { *buffer_extend(buffer, 1) = byte; }

void buffer_append_string(Buffer *buffer, const char *text) { buffer_append(buffer, text, strlen(text)); }

void buffer_print_list(Buffer *buffer, const char *format, va_list arguments) {
    for (size_t needed = 1;;) {
        reserve(buffer, needed);
        size_t room = buffer->capacity - buffer->size;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf((char *)buffer->bytes + buffer->size, room, format, copy);
        va_end(copy);
        if (length < 0) session_fail_out_of_memory(buffer->arena->session);
        needed = (size_t)length + 1;
        if (needed <= room) {
            buffer->size += (size_t)length;
            return;
        }
    }
}

void buffer_print(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_string(Buffer *buffer) {
    reserve(buffer, 1);
    buffer->bytes[buffer->size] = 0;
    return (char *)buffer->bytes;
}

char *arena_format(Arena *arena, const char *format, ...) {
    Buffer text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&text, format, arguments);
    va_end(arguments);
    return buffer_string(&text);
}
