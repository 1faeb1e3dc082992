// Hash tables in an arena. Start one as `Table table = {.arena = arena}`.
//
// A table cannot be walked, so neither hashes nor addresses can decide the order of any output.
#ifndef INGOT_BASE_TABLE_H
#define INGOT_BASE_TABLE_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct TableSlot {
    uint64_t hash;
    void *entry;
} TableSlot;

typedef struct Table {
    Arena *arena;
    TableSlot *slots;
    size_t count, capacity;
} Table;

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ (hash >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

typedef bool TableMatch(const void *entry, const void *key);

// The entry with this hash that matches `key`, or null.
void *table_find(const Table *table, uint64_t hash, TableMatch *matches, const void *key);
void table_add(Table *table, uint64_t hash, void *entry);

// A table used as a map from byte strings, which must outlive it, to pointers. `map_get` gives null for a missing key.
void *map_get(const Table *map, const void *key, size_t size);
void map_set(Table *map, const void *key, size_t size, void *value);

#endif
