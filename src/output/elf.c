// The file is the header, each section's contents, and the section headers. Every size is known before the first byte
// is written, so it goes to the sink in one sweep. Records are put together field by field, since neither the host's
// <elf.h> nor its byte order may decide anything.
#include "output/elf.h"

#include "base/integer.h"
#include "output/contents.h"

#include <string.h>

enum { ET_REL = 1, EV_CURRENT = 1 };
enum { SHT_PROGBITS = 1, SHT_SYMTAB = 2, SHT_STRTAB = 3, SHT_RELA = 4, SHT_NOBITS = 8, SHT_REL = 9 };
enum { SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4, SHF_INFO_LINK = 0x40 };
enum { STB_LOCAL = 0, STB_GLOBAL = 1 };
enum { STT_NOTYPE = 0, STT_OBJECT = 1, STT_FUNC = 2 };

typedef struct ElfSection {
    uint32_t name, type, flags, link, info;
    uint64_t offset, size, alignment, entry_size;
    const uint8_t *bytes; // null where globals fill the section
    SectionKind kind;     // of those globals
} ElfSection;

typedef struct Writer {
    const Image *image;
    Arena *scratch;
    size_t word; // bytes in an address
    bool big_endian;

    ARRAY(ElfSection) sections;
    uint32_t section_numbers[SECTION_COUNT + 1]; // by kind; zero is ELF's number for "undefined" too
    uint32_t *symbol_numbers;                    // by symbol id, with the format's base symbol last
    uint32_t next_label;                         // the symbol for the next relocation that has a follower
    Buffer names;                                // of both sections and symbols

    Sink sink;
    uint64_t position;
} Writer;

static void put(const Writer *writer, Buffer *record, size_t size, uint64_t value) {
    write_integer(buffer_extend(record, size), size, writer->big_endian, value);
}

static size_t file_header_size(const Writer *writer) { return 40 + 3 * writer->word; }
static size_t section_header_size(const Writer *writer) { return 16 + 6 * writer->word; }
static size_t symbol_size(const Writer *writer) { return 8 + 2 * writer->word; }

static uint32_t add_name(Writer *writer, const char *name) {
    size_t offset = writer->names.size;
    buffer_append(&writer->names, name, strlen(name) + 1);
    return (uint32_t)offset;
}

static uint32_t add_section(Writer *writer, const char *name, ElfSection section) {
    section.name = add_name(writer, name);
    ARRAY_PUSH(writer->scratch, &writer->sections, section);
    return (uint32_t)writer->sections.count - 1;
}

static void add_image_sections(Writer *writer) {
    const Image *image = writer->image;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        if (!section_is_used(image, kind)) continue;
        bool text = kind == SECTION_TEXT;
        ElfSection section = {.type = kind == SECTION_ZERO ? SHT_NOBITS : SHT_PROGBITS,
                              .flags = SHF_ALLOC | (text                        ? SHF_EXECINSTR
                                                    : kind == SECTION_READ_ONLY ? 0
                                                                                : SHF_WRITE),
                              .size = image->sections[kind].size,
                              .alignment = image->sections[kind].alignment,
                              .bytes = text ? image->text : NULL,
                              .kind = kind};
        writer->section_numbers[kind] = add_section(writer, section_name(kind), section);
    }
    // Without this, linkers make the whole program's stack executable.
    add_section(writer, ".note.GNU-stack", (ElfSection){.type = SHT_PROGBITS, .alignment = 1});
}

static void put_record(Writer *writer, Buffer *table, uint32_t name, unsigned info, const PlacedSymbol *placed) {
    put(writer, table, 4, name);
    if (writer->word == 4) {
        put(writer, table, 4, placed->offset);
        put(writer, table, 4, placed->size);
    }
    put(writer, table, 1, info);
    const ElfFormat *format = writer->image->target->elf;
    put(writer, table, 1,
        info % 16 == STT_FUNC && format->function_other ? format->function_other(&writer->image->module->traits) : 0);
    put(writer, table, 2, writer->section_numbers[placed->section]);
    if (writer->word == 8) {
        put(writer, table, 8, placed->offset);
        put(writer, table, 8, placed->size);
    }
}

static void put_symbol(Writer *writer, Buffer *table, const PlacedSymbol *placed) {
    const Symbol *symbol = placed->symbol;
    unsigned binding = symbol->linkage == LINKAGE_LOCAL ? STB_LOCAL : STB_GLOBAL;
    unsigned type = placed->section == SECTION_UNDEFINED ? STT_NOTYPE : symbol->function ? STT_FUNC : STT_OBJECT;
    writer->symbol_numbers[symbol->id] = (uint32_t)(table->size / symbol_size(writer));
    put_record(writer, table, add_name(writer, symbol->name), binding << 4 | type, placed);
}

static uint32_t follower_type(const Image *image, const Relocation *relocation) {
    const uint32_t *types = image->target->elf->follower_types;
    return types ? types[relocation->kind] : 0;
}

// These share a name of the kind that linkers drop.
static void put_labels(Writer *writer, Buffer *table) {
    const Image *image = writer->image;
    uint32_t name = 0;
    writer->next_label = (uint32_t)(table->size / symbol_size(writer));
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (!follower_type(image, relocation)) continue;
        if (!name) name = add_name(writer, ".L0 ");
        put_record(writer, table, name, STB_LOCAL << 4 | STT_NOTYPE,
                   &(PlacedSymbol){.section = relocation->section, .offset = relocation->offset});
    }
}

// ELF wants the local symbols first. An external symbol that nothing refers to is left out.
static uint32_t add_symbols(Writer *writer) {
    const Image *image = writer->image;
    bool *referred_to = NEW_ARRAY(writer->scratch, bool, image->module->symbol_count);
    bool names_base = false;
    for (size_t i = 0; i < image->relocations.count; i++) {
        referred_to[image->relocations.items[i].symbol->id] = true;
        names_base |= image->target->instructions->relocations[image->relocations.items[i].kind].to_base;
    }

    Buffer table = {.arena = writer->scratch};
    memset(buffer_extend(&table, symbol_size(writer)), 0, symbol_size(writer));
    for (size_t i = 0; i < image->symbols.count; i++)
        if (image->symbols.items[i].symbol->linkage == LINKAGE_LOCAL)
            put_symbol(writer, &table, &image->symbols.items[i]);
    put_labels(writer, &table);
    size_t local_count = table.size / symbol_size(writer);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const Symbol *symbol = image->symbols.items[i].symbol;
        if (symbol->linkage == LINKAGE_EXPORTED || (symbol->linkage == LINKAGE_EXTERNAL && referred_to[symbol->id]))
            put_symbol(writer, &table, &image->symbols.items[i]);
    }
    Symbol base = {image->target->elf->base_symbol, LINKAGE_EXTERNAL, .id = (uint32_t)image->module->symbol_count};
    if (names_base) put_symbol(writer, &table, &(PlacedSymbol){.symbol = &base, .section = SECTION_UNDEFINED});
    return add_section(writer, ".symtab",
                       (ElfSection){.type = SHT_SYMTAB,
                                    .info = (uint32_t)local_count,
                                    .size = table.size,
                                    .alignment = writer->word,
                                    .entry_size = symbol_size(writer),
                                    .bytes = table.bytes});
}

// A copy of a section in which each reference holds its own addend.
static const uint8_t *bytes_with_addends(const Writer *writer, SectionKind section) {
    const Image *image = writer->image;
    size_t size = image->sections[section].size;
    uint8_t *bytes = section == SECTION_TEXT ? arena_copy(writer->scratch, image->text, size, 1)
                                             : arena_allocate(writer->scratch, size, 1);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (placed->section == section && has_contents(placed)) write_contents(image, placed, bytes + placed->offset);
    }
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        const RelocationKind *kind = &image->target->instructions->relocations[relocation->kind];
        if (relocation->section == section && !kind->apply(bytes + relocation->offset, 0, (uint64_t)relocation->addend))
            session_fail(image->module->session, "an offset from '%s' is too large for %s", relocation->symbol->name,
                         image->target->name);
    }
    return bytes;
}

static void put_relocation(const Writer *writer, Buffer *table, size_t offset, uint64_t symbol, uint32_t type,
                           int64_t addend) {
    put(writer, table, writer->word, offset);
    put(writer, table, writer->word, symbol << (writer->word == 8 ? 32 : 8) | type);
    if (!writer->image->target->elf->addends_in_place) put(writer, table, writer->word, (uint64_t)addend);
}

static void add_relocations(Writer *writer, SectionKind section, uint32_t symbol_table) {
    const Image *image = writer->image;
    const ElfFormat *format = image->target->elf;
    Buffer table = {.arena = writer->scratch};
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (relocation->section != section) continue;
        bool names_base = image->target->instructions->relocations[relocation->kind].to_base;
        uint64_t symbol = writer->symbol_numbers[names_base ? image->module->symbol_count : relocation->symbol->id];
        put_relocation(writer, &table, relocation->offset, symbol, format->relocation_types[relocation->kind],
                       relocation->addend);
        uint32_t follower = follower_type(image, relocation);
        if (follower) put_relocation(writer, &table, relocation->offset + 4, writer->next_label++, follower, 0);
    }
    if (!table.size) return;
    uint32_t number = writer->section_numbers[section];
    if (format->addends_in_place) writer->sections.items[number].bytes = bytes_with_addends(writer, section);
    add_section(
        writer,
        arena_format(writer->scratch, "%s%s", format->addends_in_place ? ".rel" : ".rela", section_name(section)),
        (ElfSection){.type = format->addends_in_place ? SHT_REL : SHT_RELA,
                     .flags = SHF_INFO_LINK,
                     .link = symbol_table,
                     .info = number,
                     .size = table.size,
                     .alignment = writer->word,
                     .entry_size = (format->addends_in_place ? 2 : 3) * writer->word,
                     .bytes = table.bytes});
}

// The last section, since it holds the names of all.
static uint32_t add_string_table(Writer *writer) {
    uint32_t number = add_section(writer, ".strtab", (ElfSection){.type = SHT_STRTAB, .alignment = 1});
    writer->sections.items[number].bytes = writer->names.bytes;
    writer->sections.items[number].size = writer->names.size;
    return number;
}

// Returns the offset of the section headers.
static uint64_t place_sections(Writer *writer) {
    int64_t end = (int64_t)file_header_size(writer);
    for (size_t i = 1; i < writer->sections.count; i++) {
        ElfSection *section = &writer->sections.items[i];
        section->offset = (uint64_t)round_up(end, larger((int64_t)section->alignment, 1));
        if (section->type != SHT_NOBITS) end = (int64_t)(section->offset + section->size);
        if (writer->word == 4 && section->offset + section->size > INT32_MAX)
            session_fail(writer->image->module->session, "the code and data exceed the 2 GiB that %s can hold\n%s",
                         writer->image->target->name, "Choose a 64-bit --target.");
    }
    return (uint64_t)round_up(end, (int64_t)writer->word);
}

// Writes zeros up to `offset`, and then the bytes.
static void write_at(Writer *writer, uint64_t offset, const uint8_t *bytes, size_t size) {
    static const uint8_t zeros[256];
    for (int64_t gap = (int64_t)(offset - writer->position); gap > 0; gap -= (int64_t)sizeof zeros)
        sink_write(writer->sink, zeros, (size_t)smaller(gap, sizeof zeros));
    sink_write(writer->sink, bytes, size);
    writer->position = offset + size;
}

static void write_file_header(Writer *writer, uint64_t section_headers, uint32_t string_table) {
    const ElfFormat *format = writer->image->target->elf;
    const uint8_t identity[16] = {0x7f,      'E', 'L', 'F', writer->word == 8 ? 2 : 1, writer->big_endian ? 2 : 1,
                                  EV_CURRENT};
    Buffer header = {.arena = writer->scratch};
    buffer_append(&header, identity, sizeof identity);
    put(writer, &header, 2, ET_REL);
    put(writer, &header, 2, format->machine);
    put(writer, &header, 4, EV_CURRENT);
    put(writer, &header, writer->word, 0); // entry point
    put(writer, &header, writer->word, 0); // offset of the program headers
    put(writer, &header, writer->word, section_headers);
    put(writer, &header, 4, elf_flags(format, writer->image->module));
    put(writer, &header, 2, file_header_size(writer));
    put(writer, &header, 4, 0); // size and count of the program headers
    put(writer, &header, 2, section_header_size(writer));
    put(writer, &header, 2, writer->sections.count);
    put(writer, &header, 2, string_table);
    write_at(writer, 0, header.bytes, header.size);
}

static void write_sections(Writer *writer) {
    const Image *image = writer->image;
    uint8_t *room = room_for_contents(image);
    for (size_t i = 1; i < writer->sections.count; i++) {
        const ElfSection *section = &writer->sections.items[i];
        if (section->type == SHT_NOBITS || !section->size) continue;
        if (section->bytes) {
            write_at(writer, section->offset, section->bytes, (size_t)section->size);
            continue;
        }
        for (size_t j = 0; j < image->symbols.count; j++) {
            const PlacedSymbol *placed = &image->symbols.items[j];
            if (placed->section != section->kind) continue;
            write_at(writer, section->offset + placed->offset, global_contents(image, placed, room), placed->size);
        }
    }
}

static void write_section_headers(Writer *writer, uint64_t offset) {
    Buffer headers = {.arena = writer->scratch};
    for (size_t i = 0; i < writer->sections.count; i++) {
        const ElfSection *section = &writer->sections.items[i];
        put(writer, &headers, 4, section->name);
        put(writer, &headers, 4, section->type);
        put(writer, &headers, writer->word, section->flags);
        put(writer, &headers, writer->word, 0); // address
        put(writer, &headers, writer->word, section->offset);
        put(writer, &headers, writer->word, section->size);
        put(writer, &headers, 4, section->link);
        put(writer, &headers, 4, section->info);
        put(writer, &headers, writer->word, section->alignment);
        put(writer, &headers, writer->word, section->entry_size);
    }
    write_at(writer, offset, headers.bytes, headers.size);
}

void write_elf(const Image *image, Sink sink) {
    const Module *module = image->module;
    ArenaMark mark = arena_mark(module->scratch);
    Writer writer = {.image = image,
                     .scratch = module->scratch,
                     .word = (size_t)module->traits.pointer_bytes,
                     .big_endian = module->traits.big_endian,
                     .symbol_numbers = NEW_ARRAY(module->scratch, uint32_t, module->symbol_count + 1),
                     .names = {.arena = module->scratch},
                     .sink = sink};

    add_section(&writer, "", (ElfSection){0});
    add_image_sections(&writer);
    uint32_t symbol_table = add_symbols(&writer);
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) add_relocations(&writer, kind, symbol_table);
    uint32_t string_table = add_string_table(&writer);
    writer.sections.items[symbol_table].link = string_table;
    uint64_t section_headers = place_sections(&writer);

    write_file_header(&writer, section_headers, string_table);
    write_sections(&writer);
    write_section_headers(&writer, section_headers);
    arena_release(module->scratch, mark);
}
