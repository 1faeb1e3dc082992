// All sections lie in one mapping, so that code reaches its data by short relative references, and each has pages of
// its own. They are filled while writable, and then given their final protection.
#include "output/loader.h"

#include "base/integer.h"
#include "output/contents.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Loader {
    const Image *image;
    Session *session;
    LoadedImage *loaded;
    size_t sizes[SECTION_COUNT]; // in whole pages
    uintptr_t *externals;        // addresses, by symbol id
    size_t stub_count;           // at least as many as `relocate` makes
} Loader;

static void resolve_externals(Loader *loader, SymbolResolver *resolve, void *context) {
    const Image *image = loader->image;
    loader->externals = NEW_ARRAY(image->module->scratch, uintptr_t, image->module->symbol_count);
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Symbol *symbol = image->relocations.items[i].symbol;
        loader->stub_count += relocation_kind(image, &image->relocations.items[i])->indirect;
        if (symbol->linkage != LINKAGE_EXTERNAL || loader->externals[symbol->id]) continue;
        loader->externals[symbol->id] = resolve ? resolve(context, symbol->name) : 0;
        if (!loader->externals[symbol->id])
            session_fail(loader->session, "the external symbol '%s' is not defined\n%s", symbol->name,
                         "Build an object, and link it with the symbol's definition.");
        loader->stub_count++;
    }
}

static void protect(const Loader *loader, SectionKind kind, int protection) {
    if (!loader->sizes[kind] || mprotect(loader->loaded->sections[kind], loader->sizes[kind], protection) == 0) return;
    if (errno == ENOMEM) session_fail_out_of_memory(loader->session);
    session_fail(loader->session, "this system does not allow code to be loaded into memory\n%s",
                 "Build an object, and link it into a program.");
}

static bool wants_huge_pages(const Image *image, SectionKind kind) {
    return kind == SECTION_READ_ONLY && image->sections[kind].size >= HUGE_PAGE_BYTES / 2;
}

static void map_sections(Loader *loader) {
    const Image *image = loader->image;
    int64_t alignments[SECTION_COUNT], total = 0;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        int64_t page = wants_huge_pages(image, kind) ? HUGE_PAGE_BYTES : sysconf(_SC_PAGESIZE);
        uint64_t size = image->sections[kind].size;
        if (size > SIZE_MAX / 4) session_fail_out_of_memory(loader->session);
        if (kind == SECTION_TEXT) size += (uint64_t)loader->stub_count * MAX_FAR_JUMP_BYTES;
        alignments[kind] = larger(page, (int64_t)image->sections[kind].alignment);
        loader->sizes[kind] = (size_t)round_up((int64_t)size, page);
        total += (int64_t)loader->sizes[kind] + alignments[kind];
    }
    if ((uint64_t)total > SIZE_MAX / 2) session_fail_out_of_memory(loader->session);

    Mapping *mapping = loader->loaded->mapping = mapping_create(loader->session);
    if (!mapping_allocate(mapping, (size_t)total, PROT_NONE)) session_fail_out_of_memory(loader->session);

    uint8_t *next = mapping->start;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        next += -(uintptr_t)next % (uintptr_t)alignments[kind];
        loader->loaded->sections[kind] = next;
        protect(loader, kind, PROT_READ | PROT_WRITE);
        if (wants_huge_pages(image, kind)) prefer_huge_pages(next, loader->sizes[kind]);
        next += loader->sizes[kind];
    }
}

static void fill_sections(const Loader *loader) {
    const Image *image = loader->image;
    size_t text_size = image->sections[SECTION_TEXT].size;
    if (text_size) memcpy(loader->loaded->sections[SECTION_TEXT], image->text, text_size);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (has_contents(placed)) write_contents(image, placed, loaded_address(loader->loaded, placed->symbol));
    }
}

static bool patch(const Loader *loader, const Relocation *relocation, uintptr_t address) {
    uint8_t *place = loader->loaded->sections[relocation->section] + relocation->offset;
    return relocation_apply(loader->image, relocation, place, (uintptr_t)place, address,
                            (uintptr_t)loader->loaded->sections[SECTION_TEXT]);
}

// Stubs go after the text: the word that an indirect reference reads, and the far jump through which an external
// function is called if it is out of reach.
static void relocate(const Loader *loader) {
    const Image *image = loader->image;
    const InstructionSet *instructions = image->target->instructions;
    uint8_t *next_stub = loader->loaded->sections[SECTION_TEXT] + loader->sizes[SECTION_TEXT];
    uint8_t **words = NEW_ARRAY(image->module->scratch, uint8_t *, image->module->symbol_count);
    uint8_t **jumps = NEW_ARRAY(image->module->scratch, uint8_t *, image->module->symbol_count);
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        const Symbol *symbol = relocation->symbol;
        uintptr_t external = loader->externals[symbol->id];
        uintptr_t address = external ? external : (uintptr_t)loaded_address(loader->loaded, symbol);
        if (relocation_kind(image, relocation)->indirect) {
            if (!words[symbol->id]) words[symbol->id] = next_stub -= MAX_FAR_JUMP_BYTES;
            memcpy(words[symbol->id], &address, sizeof address);
            address = (uintptr_t)words[symbol->id];
        }
        if (patch(loader, relocation, address)) continue;

        if (external && symbol->function && instructions->write_far_jump && !jumps[symbol->id]) {
            next_stub -= MAX_FAR_JUMP_BYTES;
            instructions->write_far_jump(next_stub, external);
            jumps[symbol->id] = next_stub;
        }
        if (!jumps[symbol->id] || !patch(loader, relocation, (uintptr_t)jumps[symbol->id]))
            session_fail(loader->session, "'%s' lies too far from the code that refers to it\n%s", symbol->name,
                         "Pass its address as an argument.");
    }
}

const LoadedImage *load_image(const Image *image, SymbolResolver *resolve, void *context) {
    const Module *module = image->module;
    ArenaMark mark = arena_mark(module->scratch);
    LoadedImage *loaded = NEW(module->arena, LoadedImage);
    loaded->image = image;
    Loader loader = {.image = image, .session = module->session, .loaded = loaded};

    resolve_externals(&loader, resolve, context);
    map_sections(&loader);
    fill_sections(&loader);
    relocate(&loader);

    protect(&loader, SECTION_READ_ONLY, PROT_READ);
    protect(&loader, SECTION_RELOCATED, PROT_READ);
    protect(&loader, SECTION_TEXT, PROT_READ | PROT_EXEC);
    char *text = (char *)loaded->sections[SECTION_TEXT];
    __builtin___clear_cache(text, text + loader.sizes[SECTION_TEXT]);
    arena_release(module->scratch, mark);
    return loaded;
}

void hand_over_image(const LoadedImage *loaded, Session *owner) {
    Mapping *mapping = mapping_create(owner);
    *mapping = *loaded->mapping;
    *loaded->mapping = (Mapping){0};
}

void *loaded_address(const LoadedImage *loaded, const Symbol *symbol) {
    const PlacedSymbol *placed = image_symbol(loaded->image, symbol);
    return loaded->sections[placed->section] + placed->offset;
}

LoadedFunction *loaded_function(const LoadedImage *loaded, const Symbol *symbol) {
    return (LoadedFunction *)(uintptr_t)loaded_address(loaded, symbol);
}
