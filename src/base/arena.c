// Fresh memory costs more than most of what is done with it: a page fault for every 4 KB. So past a first chunk that
// holds a small job, an arena grows by huge pages, each of which costs what a hundred such faults do, and keeps the
// chunks it is given back.
#include "base/arena.h"

#include "base/mapping.h"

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

enum { FIRST_CHUNK = 768 * 1024, ALIGNMENT = alignof(max_align_t) };

struct Chunk {
    Chunk *previous;
    void *allocation; // that it lies in
    size_t size;
    alignas(max_align_t) unsigned char bytes[];
};

static Chunk *create_chunk(Arena *arena, size_t needed) {
    size_t size = sizeof(Chunk) + needed;
    bool huge = arena->chunk || size > FIRST_CHUNK;
    size = huge ? (size + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES : FIRST_CHUNK;
    budget_check_memory(arena->session, size);
    char *allocation = malloc(huge ? size + HUGE_PAGE_BYTES : size);
    if (!allocation) session_fail_out_of_memory(arena->session);
    void *start = allocation + (huge ? (0 - (uintptr_t)allocation) % HUGE_PAGE_BYTES : 0);
    if (huge) prefer_huge_pages(start, size);
    Chunk *chunk = start;
    *chunk = (Chunk){.allocation = allocation, .size = size - sizeof(Chunk)};
    arena->session->budget.memory += (int64_t)chunk->size;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
    return chunk;
}

static void free_spares_above(Arena *arena, size_t size) {
    for (Chunk **link = &arena->spare, *chunk; (chunk = *link);) {
        if (chunk->size > size) {
            *link = chunk->previous;
            arena->session->budget.memory -= (int64_t)chunk->size;
            free(chunk->allocation);
        } else {
            link = &chunk->previous;
        }
    }
}

// The spares ascend in size.
static Chunk **first_spare_for(Arena *arena, size_t size) {
    Chunk **link = &arena->spare;
    while (*link && (*link)->size < size) link = &(*link)->previous;
    return link;
}

static __attribute__((noinline)) void add_chunk(Arena *arena, size_t needed) {
    Chunk **link = first_spare_for(arena, needed), *chunk = *link;
    if (chunk) {
        *link = chunk->previous;
    } else {
        // Otherwise ever larger requests would leave a trail of memory behind.
        free_spares_above(arena, HUGE_PAGE_BYTES);
        chunk = create_chunk(arena, needed);
    }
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
        Chunk *chunk = arena->chunk, **link = first_spare_for(arena, chunk->size);
        ASAN_POISON_MEMORY_REGION(chunk->bytes, arena->used);
        arena->chunk = chunk->previous;
        arena->used = arena->chunk ? arena->chunk->size : 0;
        chunk->previous = *link;
        *link = chunk;
    }
    if (mark.chunk) ASAN_POISON_MEMORY_REGION(mark.chunk->bytes + mark.used, arena->used - mark.used);
    arena->used = mark.used;
}

void arena_destroy(Arena *arena) {
    arena_release(arena, (ArenaMark){0});
    free_spares_above(arena, 0);
}
