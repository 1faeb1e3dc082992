// Makes `size` random insertions, searches and removals in a table with linear probing, and returns a checksum.
#include <stddef.h>
#include <stdint.h>

// The key 0 marks a free entry.
typedef struct Entry {
    uint64_t key, value;
} Entry;

typedef struct Table {
    Entry *entries;
    size_t mask, count;
} Table;

static size_t home(const Table *table, uint64_t key) { return (key * 0x9e3779b97f4a7c15 >> 32) & table->mask; }

static size_t find(const Table *table, uint64_t key) {
    size_t index = home(table, key);
    for (;; index = (index + 1) & table->mask) {
        uint64_t found = table->entries[index].key;
        if (found == key || found == 0) return index;
    }
}

static void insert(Table *table, uint64_t key, uint64_t value) {
    Entry *entry = &table->entries[find(table, key)];
    if (entry->key == 0) {
        *entry = (Entry){key, 0};
        table->count++;
    }
    entry->value += value;
}

static uint64_t search(const Table *table, uint64_t key) {
    const Entry *entry = &table->entries[find(table, key)];
    return entry->key == 0 ? 0 : entry->value;
}

static void erase(Table *table, uint64_t key) {
    size_t gap = find(table, key);
    if (table->entries[gap].key == 0) return;
    for (size_t index = gap;;) {
        index = (index + 1) & table->mask;
        const Entry *entry = &table->entries[index];
        if (entry->key == 0) break;
        if (((index - home(table, entry->key)) & table->mask) < ((index - gap) & table->mask)) continue;
        table->entries[gap] = *entry;
        gap = index;
    }
    table->entries[gap].key = 0;
    table->count--;
}

uint64_t benchmark(void *memory, size_t size) {
    Table table = {memory, 16383, 0};
    for (size_t i = 0; i <= table.mask; i++) table.entries[i].key = 0;
    uint64_t state = 1, sum = 0;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        uint64_t number = (state >> 20) % 16001 + 1, key = number * number, action = state >> 62;
        if (action == 0)
            insert(&table, key, i);
        else if (action == 1)
            erase(&table, key);
        else
            sum += search(&table, key);
    }
    return sum + table.count;
}
