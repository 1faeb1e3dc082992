#include "ir/meaning.h"

#include "base/integer.h"

static bool is_swapped(const Value *access) {
    return access->block->function->module->traits.big_endian != HOST_IS_BIG_ENDIAN;
}

Scalar memory_load(const Value *access, Element element, Scalar address, size_t index) {
    uint8_t bytes[sizeof(uint64_t)];
    size_t size = element_bytes(element);
    memcpy(bytes, (const uint8_t *)(uintptr_t)address.bits + index * size, size);
    if (is_swapped(access)) swap_byte_order(bytes, 1, size);
    return scalar_load(element, bytes, 0);
}

void memory_store(const Value *access, Scalar address, size_t index, Scalar x) {
    size_t size = element_bytes(x.element);
    uint8_t *place = (uint8_t *)(uintptr_t)address.bits + index * size;
    scalar_store(place, 0, x);
    if (is_swapped(access)) swap_byte_order(place, 1, size);
}

int64_t list_item(const List *list, int64_t index) {
    if (index < 0) index += (int64_t)list->count;
    return (uint64_t)index < list->count ? list->items[index] : 0;
}

const List *list_compose(Module *module, const List *items, const List *indices) {
    int64_t *picked = NEW_ARRAY(module->scratch, int64_t, indices->count);
    for (size_t i = 0; i < indices->count; i++) picked[i] = list_item(items, indices->items[i]);
    return list_intern(module, picked, indices->count);
}

const List *list_drop(Module *module, const List *list, int64_t count) {
    size_t dropped = (size_t)smaller(larger(count, 0), (int64_t)list->count);
    return list_intern(module, list->items + dropped, list->count - dropped);
}

const List *list_plus(Module *module, const List *left, const List *right) {
    int64_t *sums = NEW_ARRAY(module->scratch, int64_t, left->count);
    for (size_t i = 0; i < left->count; i++) sums[i] = left->items[i] + list_item(right, (int64_t)i);
    return list_intern(module, sums, left->count);
}

const List *list_iota(Module *module, int64_t count) {
    int64_t items[MAX_LANES];
    for (int i = 0; i < MAX_LANES; i++) items[i] = i;
    return list_intern(module, items, (size_t)smaller(larger(count, 0), MAX_LANES));
}
