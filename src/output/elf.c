#include "output/elf.h"

#include "output/contents.h"
#include "output/elf_file.h"

typedef struct Writer {
    ElfFile file;
    const Image *image;
    uint32_t *symbol_numbers; // by symbol id, with the format's base symbol last
    uint32_t next_label;      // the symbol for the next relocation that has a follower
} Writer;

static void put_symbol(Writer *writer, Buffer *table, const PlacedSymbol *placed) {
    uint32_t name = elf_put_string(&writer->file.names, placed->symbol->name);
    writer->symbol_numbers[placed->symbol->id] = elf_put_symbol(&writer->file, table, name, placed);
}

static uint32_t follower_type(const Image *image, const Relocation *relocation) {
    const uint32_t *types = image->target->elf->follower_types;
    return types ? types[relocation->kind] : 0;
}

// These share a name of the kind that linkers drop.
static void put_labels(Writer *writer, Buffer *table) {
    const Image *image = writer->image;
    uint32_t name = 0;
    writer->next_label = (uint32_t)(table->size / elf_symbol_size(&writer->file));
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (!follower_type(image, relocation)) continue;
        if (!name) name = elf_put_string(&writer->file.names, ".L0 ");
        elf_put_symbol(&writer->file, table, name,
                       &(PlacedSymbol){.section = relocation->section, .offset = relocation->offset});
    }
}

// ELF wants the local symbols first. An external symbol that nothing refers to is left out.
static uint32_t add_symbols(Writer *writer) {
    const Image *image = writer->image;
    bool *referred_to = NEW_ARRAY(writer->file.scratch, bool, image->module->symbol_count);
    bool names_base = false;
    for (size_t i = 0; i < image->relocations.count; i++) {
        referred_to[image->relocations.items[i].symbol->id] = true;
        names_base |= relocation_kind(image, &image->relocations.items[i])->to_base;
    }

    Buffer table = elf_start_symbols(&writer->file);
    for (size_t i = 0; i < image->symbols.count; i++)
        if (image->symbols.items[i].symbol->linkage == LINKAGE_LOCAL)
            put_symbol(writer, &table, &image->symbols.items[i]);
    put_labels(writer, &table);
    size_t local_count = table.size / elf_symbol_size(&writer->file);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const Symbol *symbol = image->symbols.items[i].symbol;
        if (symbol->linkage == LINKAGE_EXPORTED || (symbol->linkage == LINKAGE_EXTERNAL && referred_to[symbol->id]))
            put_symbol(writer, &table, &image->symbols.items[i]);
    }
    Symbol base = {image->target->elf->base_symbol, LINKAGE_EXTERNAL, .id = (uint32_t)image->module->symbol_count};
    if (names_base) put_symbol(writer, &table, &(PlacedSymbol){.symbol = &base, .section = SECTION_UNDEFINED});
    return elf_add_symbols(&writer->file, &table, local_count);
}

// Has each reference in a section hold its own addend.
static void put_addends_in_place(Writer *writer, SectionKind section) {
    const Image *image = writer->image;
    uint8_t *bytes = elf_copy_section(&writer->file, section);
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (relocation->section == section && !relocation_apply(image, relocation, bytes + relocation->offset, 0, 0, 0))
            session_fail(image->module->session, "an offset from '%s' is too large for %s", relocation->symbol->name,
                         image->target->name);
    }
}

static void add_relocations(Writer *writer, SectionKind section, uint32_t symbol_table) {
    const Image *image = writer->image;
    ElfFile *file = &writer->file;
    Buffer table = {.arena = file->scratch};
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (relocation->section != section) continue;
        bool names_base = relocation_kind(image, relocation)->to_base;
        uint64_t symbol = writer->symbol_numbers[names_base ? image->module->symbol_count : relocation->symbol->id];
        elf_put_relocation(file, &table, relocation->offset, symbol, file->format->relocation_types[relocation->kind],
                           relocation->addend);
        uint32_t follower = follower_type(image, relocation);
        if (follower) elf_put_relocation(file, &table, relocation->offset + 4, writer->next_label++, follower, 0);
    }
    if (!table.size) return;
    if (file->format->addends_in_place) put_addends_in_place(writer, section);
    elf_add_relocations(file, section_name(section),
                        (ElfSection){.flags = SHF_INFO_LINK,
                                     .link = symbol_table,
                                     .info = file->section_numbers[section],
                                     .size = table.size,
                                     .bytes = table.bytes});
}

void write_elf(const Image *image, Sink sink) {
    const Module *module = image->module;
    ArenaMark mark = arena_mark(module->scratch);
    Writer writer = {.file = elf_create(image, ET_REL, 0), .image = image};
    writer.symbol_numbers = NEW_ARRAY(module->scratch, uint32_t, module->symbol_count + 1);
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) elf_add_image_section(&writer.file, kind);
    // Without this, linkers make the whole program's stack executable.
    elf_add_section(&writer.file, ".note.GNU-stack", (ElfSection){.type = SHT_PROGBITS, .alignment = 1});
    uint32_t symbol_table = add_symbols(&writer);
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) add_relocations(&writer, kind, symbol_table);
    elf_write(&writer.file, sink);
    arena_release(module->scratch, mark);
}
