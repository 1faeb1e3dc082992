#include "output/contents.h"

const char *section_name(SectionKind kind) {
    static const char *const names[SECTION_COUNT] = {".text", ".rodata", ".data.rel.ro", ".data", ".bss"};
    return names[kind];
}

bool section_is_used(const Image *image, SectionKind kind) {
    for (size_t i = 0; i < image->symbols.count; i++)
        if (image->symbols.items[i].section == kind) return true;
    return false;
}

static bool is_at_hand(const Global *global) { return global->bytes && !global->produce; }

uint8_t *room_for_contents(const Image *image) {
    size_t largest = 0;
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (has_contents(placed) && !is_at_hand(placed->symbol->global) && placed->size > largest)
            largest = placed->size;
    }
    return arena_allocate_uninitialized(image->module->scratch, largest, 1);
}

const uint8_t *global_contents(const Image *image, const PlacedSymbol *placed, uint8_t *room) {
    if (is_at_hand(placed->symbol->global)) return placed->symbol->global->bytes;
    write_contents(image, placed, room);
    return room;
}

void write_contents(const Image *image, const PlacedSymbol *placed, uint8_t *destination) {
    ArenaMark mark = arena_mark(image->module->scratch);
    global_write(placed->symbol->global, destination);
    arena_release(image->module->scratch, mark);
}

void fail_out_of_reach(const Image *image, const Symbol *symbol) {
    session_fail(image->module->session, "'%s' lies too far from the code that refers to it\n%s", symbol->name,
                 "Make the model's weights or the program's data smaller.");
}
