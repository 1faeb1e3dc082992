#include "base/arena.h"

#include "base/session.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Under AddressSanitizer a poisoned gap follows each allocation, so that overruns inside a chunk are caught.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define POISON_GAPS
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(POISON_GAPS)
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP = 0 };
#endif

enum { CHUNK_SIZE = 256 * 1024, ALIGNMENT = alignof(max_align_t) };

struct Chunk {
    Chunk *previous;
    size_t size;
    alignas(max_align_t) unsigned char bytes[];
};

static void add_chunk(Arena *arena, size_t needed) {
    Chunk *chunk = arena->spare;
    if (chunk && needed <= CHUNK_SIZE) {
        arena->spare = chunk->previous;
    } else {
        size_t size = needed > CHUNK_SIZE ? needed : CHUNK_SIZE;
        chunk = malloc(sizeof(Chunk) + size);
        if (!chunk) session_fail_out_of_memory(arena->session);
        chunk->size = size;
    }
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
    chunk->previous = arena->chunk;
    arena->chunk = chunk;
    arena->used = 0;
}

void *arena_allocate_uninitialized(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) session_fail_out_of_memory(arena->session);
    size_t needed = (bytes + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->chunk || needed > arena->chunk->size - arena->used) add_chunk(arena, needed);
    void *start = arena->chunk->bytes + arena->used;
    arena->used += needed;
    ASAN_UNPOISON_MEMORY_REGION(start, bytes);
    return start;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    void *start = arena_allocate_uninitialized(arena, count, size);
    return memset(start, 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_allocate_uninitialized(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    char *copy = arena_allocate(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

ArenaMark arena_mark(const Arena *arena) { return (ArenaMark){arena->chunk, arena->used}; }

void arena_release(Arena *arena, ArenaMark mark) {
    while (arena->chunk != mark.chunk) {
        Chunk *chunk = arena->chunk;
        arena->chunk = chunk->previous;
        if (chunk->size > CHUNK_SIZE) {
            free(chunk);
            continue;
        }
        ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
        chunk->previous = arena->spare;
        arena->spare = chunk;
    }
    arena->used = mark.used;
    if (mark.chunk) ASAN_POISON_MEMORY_REGION(mark.chunk->bytes + mark.used, mark.chunk->size - mark.used);
}

void arena_destroy(Arena *arena) {
    arena_release(arena, (ArenaMark){0});
    while (arena->spare) {
        Chunk *chunk = arena->spare;
        arena->spare = chunk->previous;
        free(chunk);
    }
}
