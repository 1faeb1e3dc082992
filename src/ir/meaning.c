#include "ir/meaning.h"

#include "base/integer.h"

// Regions keep their alignment up to this, and at least so much lies between them.
enum { REGION_GAP = 1 << 16 };

Scalar memory_address(Module *module, const void *bytes, size_t size) {
    if (!has_narrow_pointers(module)) return (Scalar){ELEMENT_PTR, (uintptr_t)bytes};
    HostRegion last = module->host_regions.count ? ARRAY_LAST(&module->host_regions) : (HostRegion){0};
    uint64_t address = ((last.address + last.size) / REGION_GAP + 2) * REGION_GAP + (uintptr_t)bytes % REGION_GAP;
    if (address + size > UINT32_MAX)
        session_fail(module->session, "cannot interpret a program whose memory exceeds a 32-bit address space");
    ARRAY_PUSH(module->arena, &module->host_regions, (HostRegion){address, size, (void *)(uintptr_t)bytes});
    return (Scalar){ELEMENT_NARROW_PTR, address};
}

uint8_t *memory_at(const Module *module, Scalar address) {
    if (!has_narrow_pointers(module)) return (uint8_t *)(uintptr_t)address.bits;
    const HostRegion *regions = module->host_regions.items;
    size_t low = 0, high = module->host_regions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (regions[middle].address + regions[middle].size < address.bits)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == module->host_regions.count || address.bits < regions[low].address)
        session_fail(module->session, "the program uses an address at which there is no memory");
    return (uint8_t *)regions[low].bytes + (address.bits - regions[low].address);
}

static const Module *module_of(const Value *access) { return access->block->function->module; }
static bool is_swapped(const Value *access) { return module_of(access)->traits.big_endian != HOST_IS_BIG_ENDIAN; }

Scalar memory_load(const Value *access, Element element, Scalar address, size_t index) {
    uint8_t bytes[sizeof(uint64_t)];
    size_t size = element_bytes(element);
    memcpy(bytes, memory_at(module_of(access), address) + index * size, size);
    if (is_swapped(access)) swap_byte_order(bytes, 1, size);
    return scalar_load(element, bytes, 0);
}

void memory_store(const Value *access, Scalar address, size_t index, Scalar x) {
    size_t size = element_bytes(x.element);
    uint8_t *place = memory_at(module_of(access), address) + index * size;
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
