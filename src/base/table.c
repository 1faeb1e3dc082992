#include "base/table.h"

#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    hash = hash_word(hash, size);
    for (uint64_t word; size >= sizeof word; next += sizeof word, size -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_word(hash, word);
    }
    uint64_t tail = 0;
    while (size) tail = tail << 8 | next[--size];
    return hash_word(hash, tail);
}

void *table_find(const Table *table, uint64_t hash, TableMatch *matches, const void *key) {
    if (!table->count) return NULL;
    for (size_t probe = (size_t)hash;; probe++) {
        const TableSlot *slot = &table->slots[probe & (table->capacity - 1)];
        if (!slot->entry || (slot->hash == hash && matches(slot->entry, key))) return slot->entry;
    }
}

static void place(Table *table, TableSlot slot) {
    size_t probe = (size_t)slot.hash;
    while (table->slots[probe & (table->capacity - 1)].entry) probe++;
    table->slots[probe & (table->capacity - 1)] = slot;
}

void table_add(Table *table, uint64_t hash, void *entry) {
    if (2 * table->count >= table->capacity) {
        Table old = *table;
        size_t capacity = old.capacity ? 4 * old.capacity : 32;
        table->slots = NEW_ARRAY(table->arena, TableSlot, capacity);
        table->capacity = capacity;
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].entry) place(table, old.slots[i]);
    }
    place(table, (TableSlot){hash, entry});
    table->count++;
}

typedef struct MapEntry {
    const void *key;
    size_t size;
    void *value;
} MapEntry;

static bool same_key(const void *entry, const void *key) {
    const MapEntry *left = entry, *right = key;
    return left->size == right->size && (!left->size || !memcmp(left->key, right->key, left->size));
}

void *map_get(const Table *map, const void *key, size_t size) {
    const MapEntry *entry = table_find(map, hash_bytes(0, key, size), same_key, &(MapEntry){key, size, NULL});
    return entry ? entry->value : NULL;
}

void map_set(Table *map, const void *key, size_t size, void *value) {
    MapEntry wanted = {key, size, value};
    uint64_t hash = hash_bytes(0, key, size);
    MapEntry *entry = table_find(map, hash, same_key, &wanted);
    if (entry)
        entry->value = value;
    else
        table_add(map, hash, arena_copy(map->arena, &wanted, 1, sizeof wanted));
}
