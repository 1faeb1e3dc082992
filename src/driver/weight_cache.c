// Weights are known by their packed bytes, so no assumption about where they came from can be wrong. Each compilation
// maps a block with room for all of its own, and packs one after the other at the block's end. One that the cache has
// already is overwritten by the next, and what is left of the block is given back.
#include "driver/weight_cache.h"

#include "driver/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WEIGHT_ALIGNMENT = 64, HASHED_PIECES = 64, PIECE_BYTES = 32 };

struct ingot_weight_cache {
    Session *session;
    pthread_mutex_t turn; // held by the compilation that adds a block
    Table weights;
    atomic_size_t bytes;
};

typedef struct Bytes {
    uint8_t *start;
    size_t size;
} Bytes;

typedef struct Filling {
    ingot_weight_cache *cache;
    const Module *module;
    uintptr_t *addresses; // by symbol id
    Mapping *block;
    uint8_t *next;
    Bytes packed; // the weight at `next`
    SymbolResolver *resolve;
    void *context;
} Filling;

static void *create_cache(Session *session, const void *unused) {
    (void)unused;
    ingot_weight_cache *cache = NEW(&session->arena, ingot_weight_cache);
    *cache = (ingot_weight_cache){.session = session, .weights = {.arena = &session->arena}};
    pthread_mutex_init(&cache->turn, NULL);
    return cache;
}

ingot_error *ingot_weight_cache_create(ingot_weight_cache **cache) {
    ingot_error *error;
    *cache = create_handle(create_cache, NULL, &error);
    return error;
}

void ingot_weight_cache_free(ingot_weight_cache *cache) {
    if (!cache) return;
    pthread_mutex_destroy(&cache->turn);
    session_destroy(cache->session);
}

size_t ingot_weight_cache_bytes(const ingot_weight_cache *cache) { return cache->bytes; }

static bool is_cached(const Global *global) { return global->produce && global->symbol.linkage == LINKAGE_EXTERNAL; }
static size_t room_for(size_t size) { return (size + WEIGHT_ALIGNMENT - 1) / WEIGHT_ALIGNMENT * WEIGHT_ALIGNMENT; }
static uint8_t *align(uint8_t *place, size_t alignment) { return place + -(uintptr_t)place % alignment; }

// A sample tells nearly all weights apart, and `are_equal` the rest.
static uint64_t hash_weight(Bytes weight) {
    uint64_t hash = weight.size;
    size_t step = weight.size / HASHED_PIECES;
    for (size_t i = 0; i < HASHED_PIECES; i++)
        hash = hash_bytes(hash, weight.start + i * step, step < PIECE_BYTES ? step : PIECE_BYTES);
    return hash;
}

static bool are_equal(const void *entry, const void *key) {
    const Bytes *a = entry, *b = key;
    return a->size == b->size && !memcmp(a->start, b->start, a->size);
}

static void add_block(void *context) {
    Filling *filling = context;
    filling->block = mapping_create(filling->cache->session);
}

static void add_packed(void *context) {
    Filling *filling = context;
    ingot_weight_cache *cache = filling->cache;
    table_add(&cache->weights, hash_weight(filling->packed),
              arena_copy(&cache->session->arena, &filling->packed, 1, sizeof(Bytes)));
    filling->next += room_for(filling->packed.size);
    cache->bytes += filling->packed.size;
}

// The cache has a session of its own, but it is the compilation that fails.
static void change_cache(Filling *filling, void (*change)(void *filling)) {
    if (!session_attempt(filling->cache->session, change, filling))
        session_fail_out_of_memory(filling->module->session);
}

static void map_block(Filling *filling, uint64_t room) {
    if (room > SIZE_MAX / 2) session_fail_out_of_memory(filling->module->session);
    bool huge = room >= HUGE_PAGE_BYTES / 2;
    size_t size = (size_t)room + (huge ? 2 * HUGE_PAGE_BYTES : 0);
    change_cache(filling, add_block);
    Mapping *block = filling->block;
    if (!mapping_allocate(block, size, PROT_READ | PROT_WRITE)) session_fail_out_of_memory(filling->module->session);
    filling->next = huge ? align(block->start, HUGE_PAGE_BYTES) : block->start;
    if (huge) prefer_huge_pages(block->start, size);
}

static void fill_block(void *context) {
    Filling *filling = context;
    const Module *module = filling->module;
    for (size_t i = 0; i < module->globals.count; i++) {
        const Global *global = module->globals.items[i];
        if (!is_cached(global)) continue;
        Bytes packed = filling->packed = (Bytes){filling->next, global->size};
        global_write(global, packed.start);
        const Bytes *earlier = table_find(&filling->cache->weights, hash_weight(packed), are_equal, &packed);
        if (!earlier) change_cache(filling, add_packed);
        filling->addresses[global->symbol.id] = (uintptr_t)(earlier ? earlier->start : packed.start);
    }
}

static void close_block(Mapping *block, uint8_t *first, uint8_t *end) {
    size_t kept = end == first ? 0 : (size_t)(align(end, (size_t)sysconf(_SC_PAGESIZE)) - block->start);
    if (kept < block->size && !munmap(block->start + kept, block->size - kept)) block->size = kept;
    if (kept) mprotect(block->start, kept, PROT_READ);
}

static void add_weights(void *context) {
    Filling *filling = context;
    const Module *module = filling->module;
    uint64_t room = 0;
    for (size_t i = 0; i < module->globals.count; i++)
        if (is_cached(module->globals.items[i])) room += room_for(module->globals.items[i]->size);
    if (!room) return;
    map_block(filling, room);
    uint8_t *first = filling->next;
    bool filled = session_attempt(module->session, fill_block, filling);
    close_block(filling->block, first, filling->next);
    if (!filled) session_fail_again(module->session);
}

static uintptr_t resolve_weight(void *context, const char *name) {
    const Filling *filling = context;
    uintptr_t address = filling->addresses[module_find_symbol(filling->module, name)->id];
    return address || !filling->resolve ? address : filling->resolve(filling->context, name);
}

const LoadedImage *load_image_with_cache(const Image *image, ingot_weight_cache *cache, SymbolResolver *resolve,
                                         void *context) {
    const Module *module = image->module;
    Filling filling = {cache, module, NEW_ARRAY(module->arena, uintptr_t, module->symbol_count), .resolve = resolve,
                       .context = context};
    pthread_mutex_lock(&cache->turn);
    bool added = session_attempt(module->session, add_weights, &filling);
    pthread_mutex_unlock(&cache->turn);
    if (!added) session_fail_again(module->session);
    return load_image(image, resolve_weight, &filling);
}
