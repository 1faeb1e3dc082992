// Arenas: memory that is handed out by bumping a pointer and given back all at once.
#ifndef INGOT_BASE_ARENA_H
#define INGOT_BASE_ARENA_H

#include <stddef.h>
#include <string.h>

typedef struct Session Session;
typedef struct Chunk Chunk;

typedef struct Arena {
    Session *session; // fails when memory runs out, so no allocation returns null
    Chunk *chunk;     // the newest one
    size_t used;      // bytes of the newest chunk
    Chunk *spare;     // released chunks, kept so that the next pass takes no page faults
} Arena;

typedef struct ArenaMark {
    Chunk *chunk;
    size_t used;
} ArenaMark;

// Room for `count` items of `size` bytes, aligned for any standard type; zeroed, or as it happens to be.
void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_allocate_uninitialized(Arena *arena, size_t count, size_t size);
#define NEW(arena, type) ((type *)arena_allocate(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);

// A copy of a whole string. Null stays null.
static inline char *arena_copy_string(Arena *arena, const char *text) {
    return text ? arena_string(arena, text, strlen(text)) : NULL;
}

// `arena_release` gives back everything that was allocated since the mark was taken.
ArenaMark arena_mark(const Arena *arena);
void arena_release(Arena *arena, ArenaMark mark);
void arena_destroy(Arena *arena);

#endif
