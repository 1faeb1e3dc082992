// The file is the headers, each section's contents, and the section headers. Every size is known before the first byte
// is written. Records are put together field by field, since neither the host's <elf.h> nor its byte order may decide
// anything.
#include "output/elf_file.h"

#include "base/integer.h"
#include "output/contents.h"

#include <string.h>

enum { EV_CURRENT = 1 };
enum { STB_LOCAL = 0, STB_GLOBAL = 1 };
enum { STT_NOTYPE = 0, STT_OBJECT = 1, STT_FUNC = 2 };

static size_t file_header_size(const ElfFile *file) { return 40 + 3 * file->word; }
static size_t segment_header_size(const ElfFile *file) { return 8 + 6 * file->word; }
static size_t section_header_size(const ElfFile *file) { return 16 + 6 * file->word; }

ElfFile elf_create(const Image *image, uint16_t type, size_t most_segments) {
    const Module *module = image->module;
    ElfFile file = {.image = image,
                    .format = image->target->elf,
                    .scratch = module->scratch,
                    .word = (size_t)module->traits.pointer_bytes,
                    .type = type,
                    .names = {.arena = module->scratch}};
    file.header_room = file_header_size(&file) + most_segments * segment_header_size(&file);
    elf_add_section(&file, "", (ElfSection){0});
    return file;
}

// ---- Records

void elf_put(const ElfFile *file, Buffer *record, size_t size, uint64_t value) {
    write_integer(buffer_extend(record, size), size, file->image->module->traits.big_endian, value);
}

uint32_t elf_put_string(Buffer *strings, const char *string) {
    size_t offset = strings->size;
    buffer_append(strings, string, strlen(string) + 1);
    return (uint32_t)offset;
}

Buffer elf_start_symbols(const ElfFile *file) {
    Buffer table = {.arena = file->scratch};
    memset(buffer_extend(&table, elf_symbol_size(file)), 0, elf_symbol_size(file));
    return table;
}

uint32_t elf_put_symbol(const ElfFile *file, Buffer *table, uint32_t name, const PlacedSymbol *placed) {
    const Symbol *symbol = placed->symbol;
    unsigned binding = !symbol || symbol->linkage == LINKAGE_LOCAL ? STB_LOCAL : STB_GLOBAL;
    unsigned type = !symbol || placed->section == SECTION_UNDEFINED ? STT_NOTYPE
                    : symbol->function                              ? STT_FUNC
                                                                    : STT_OBJECT;
    bool has_other = type == STT_FUNC && file->format->function_other;
    elf_put(file, table, 4, name);
    if (file->word == 4) {
        elf_put(file, table, 4, elf_address(file, placed));
        elf_put(file, table, 4, placed->size);
    }
    elf_put(file, table, 1, binding << 4 | type);
    elf_put(file, table, 1, has_other ? file->format->function_other(&file->image->module->traits) : 0);
    elf_put(file, table, 2, file->section_numbers[placed->section]);
    if (file->word == 8) {
        elf_put(file, table, 8, elf_address(file, placed));
        elf_put(file, table, 8, placed->size);
    }
    return (uint32_t)(table->size / elf_symbol_size(file) - 1);
}

void elf_put_relocation(const ElfFile *file, Buffer *table, uint64_t place, uint64_t symbol, uint32_t type,
                        int64_t addend) {
    elf_put(file, table, file->word, place);
    elf_put(file, table, file->word, symbol << (file->word == 8 ? 32 : 8) | type);
    if (!file->format->addends_in_place) elf_put(file, table, file->word, (uint64_t)addend);
}

static void put_segment(const ElfFile *file, Buffer *headers, const ElfSegment *segment) {
    elf_put(file, headers, 4, segment->type);
    if (file->word == 8) elf_put(file, headers, 4, segment->flags);
    elf_put(file, headers, file->word, segment->offset);
    elf_put(file, headers, file->word, segment->address);
    elf_put(file, headers, file->word, segment->address); // physical
    elf_put(file, headers, file->word, segment->file_size);
    elf_put(file, headers, file->word, segment->size);
    if (file->word == 4) elf_put(file, headers, 4, segment->flags);
    elf_put(file, headers, file->word, segment->alignment);
}

Buffer elf_headers(const ElfFile *file, uint64_t section_headers) {
    const Module *module = file->image->module;
    const uint8_t identity[16] = {0x7f,      'E', 'L', 'F', file->word == 8 ? 2 : 1, module->traits.big_endian ? 2 : 1,
                                  EV_CURRENT};
    Buffer headers = {.arena = file->scratch};
    buffer_append(&headers, identity, sizeof identity);
    elf_put(file, &headers, 2, file->type);
    elf_put(file, &headers, 2, file->format->machine);
    elf_put(file, &headers, 4, EV_CURRENT);
    elf_put(file, &headers, file->word, file->entry);
    elf_put(file, &headers, file->word, file->segments.count ? file_header_size(file) : 0);
    elf_put(file, &headers, file->word, section_headers);
    elf_put(file, &headers, 4, elf_flags(file->format, module));
    elf_put(file, &headers, 2, file_header_size(file));
    elf_put(file, &headers, 2, file->segments.count ? segment_header_size(file) : 0);
    elf_put(file, &headers, 2, file->segments.count);
    elf_put(file, &headers, 2, section_headers ? section_header_size(file) : 0);
    elf_put(file, &headers, 2, section_headers ? file->sections.count : 0);
    elf_put(file, &headers, 2, file->sections.count - 1); // the last section has the names of all
    for (size_t i = 0; i < file->segments.count; i++) put_segment(file, &headers, &file->segments.items[i]);
    return headers;
}

static Buffer section_headers(const ElfFile *file) {
    Buffer headers = {.arena = file->scratch};
    for (uint32_t i = 0; i < file->sections.count; i++) {
        const ElfSection *section = elf_section(file, i);
        elf_put(file, &headers, 4, section->name);
        elf_put(file, &headers, 4, section->type);
        elf_put(file, &headers, file->word, section->flags);
        elf_put(file, &headers, file->word, section->address);
        elf_put(file, &headers, file->word, section->offset);
        elf_put(file, &headers, file->word, section->size);
        elf_put(file, &headers, 4, section->link);
        elf_put(file, &headers, 4, section->info);
        elf_put(file, &headers, file->word, section->alignment);
        elf_put(file, &headers, file->word, section->entry_size);
    }
    return headers;
}

// ---- Sections

uint32_t elf_add_section(ElfFile *file, const char *name, ElfSection section) {
    section.name = elf_put_string(&file->names, name);
    ARRAY_PUSH(file->scratch, &file->sections, section);
    return (uint32_t)file->sections.count - 1;
}

void elf_add_image_section(ElfFile *file, SectionKind kind) {
    const Image *image = file->image;
    if (!section_is_used(image, kind)) return;
    bool text = kind == SECTION_TEXT;
    ElfSection section = {.type = kind == SECTION_ZERO ? SHT_NOBITS : SHT_PROGBITS,
                          .flags = SHF_ALLOC | (text                        ? SHF_EXECINSTR
                                                : kind == SECTION_READ_ONLY ? 0
                                                                            : SHF_WRITE),
                          .size = image->sections[kind].size,
                          .alignment = image->sections[kind].alignment,
                          .bytes = text ? image->text : NULL,
                          .kind = kind};
    file->section_numbers[kind] = elf_add_section(file, section_name(kind), section);
}

uint32_t elf_add_relocations(ElfFile *file, const char *suffix, ElfSection section) {
    bool in_place = file->format->addends_in_place;
    section.type = in_place ? SHT_REL : SHT_RELA;
    section.alignment = file->word;
    section.entry_size = (in_place ? 2 : 3) * file->word;
    return elf_add_section(file, arena_format(file->scratch, "%s%s", in_place ? ".rel" : ".rela", suffix), section);
}

uint32_t elf_add_symbols(ElfFile *file, const Buffer *table, size_t local_count) {
    return elf_add_section(file, ".symtab",
                           (ElfSection){.type = SHT_SYMTAB,
                                        .info = (uint32_t)local_count,
                                        .size = table->size,
                                        .alignment = file->word,
                                        .entry_size = elf_symbol_size(file),
                                        .bytes = table->bytes});
}

uint8_t *elf_copy_section(ElfFile *file, SectionKind kind) {
    const Image *image = file->image;
    size_t size = image->sections[kind].size;
    uint8_t *bytes =
        kind == SECTION_TEXT ? arena_copy(file->scratch, image->text, size, 1) : arena_allocate(file->scratch, size, 1);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (placed->section == kind && has_contents(placed)) write_contents(image, placed, bytes + placed->offset);
    }
    elf_section(file, file->section_numbers[kind])->bytes = bytes;
    return bytes;
}

uint64_t elf_place_sections(ElfFile *file) {
    uint64_t end = file->header_room;
    for (uint32_t i = 1; i < file->sections.count; i++) {
        ElfSection *section = elf_section(file, i);
        section->offset = (uint64_t)round_up((int64_t)end, larger((int64_t)section->alignment, 1));
        if (section->type != SHT_NOBITS) end = section->offset + section->size;
        if (file->word == 4 && section->offset + section->size > INT32_MAX)
            session_fail(file->image->module->session, "the code and data exceed the 2 GiB that %s can hold\n%s",
                         file->image->target->name, "Choose a 64-bit --target.");
    }
    return end;
}

// ---- Writing

typedef struct Stream {
    Sink sink;
    uint64_t position;
} Stream;

// Writes zeros up to `offset`, and then the bytes.
static void write_at(Stream *stream, uint64_t offset, const uint8_t *bytes, size_t size) {
    static const uint8_t zeros[256];
    for (int64_t gap = (int64_t)(offset - stream->position); gap > 0; gap -= (int64_t)sizeof zeros)
        sink_write(stream->sink, zeros, (size_t)smaller(gap, sizeof zeros));
    sink_write(stream->sink, bytes, size);
    stream->position = offset + size;
}

static void write_sections(const ElfFile *file, Stream *stream) {
    const Image *image = file->image;
    uint8_t *room = room_for_contents(image);
    for (uint32_t i = 1; i < file->sections.count; i++) {
        const ElfSection *section = elf_section(file, i);
        if (section->type == SHT_NOBITS || !section->size) continue;
        if (section->bytes) {
            write_at(stream, section->offset, section->bytes, (size_t)section->size);
            continue;
        }
        for (size_t j = 0; j < image->symbols.count; j++) {
            const PlacedSymbol *placed = &image->symbols.items[j];
            if (placed->section != section->kind) continue;
            write_at(stream, section->offset + placed->offset, global_contents(image, placed, room), placed->size);
        }
    }
}

static void add_names(ElfFile *file) {
    uint32_t number = elf_add_section(file, ".strtab", (ElfSection){.type = SHT_STRTAB, .alignment = 1});
    elf_section(file, number)->bytes = file->names.bytes;
    elf_section(file, number)->size = file->names.size;
    for (uint32_t i = 1; i < number; i++)
        if (elf_section(file, i)->type == SHT_SYMTAB) elf_section(file, i)->link = number;
}

void elf_write(ElfFile *file, Sink sink) {
    add_names(file);
    uint64_t end = (uint64_t)round_up((int64_t)elf_place_sections(file), (int64_t)file->word);
    Buffer first = elf_headers(file, end), last = section_headers(file);
    Stream stream = {.sink = sink};
    write_at(&stream, 0, first.bytes, first.size);
    write_sections(file, &stream);
    write_at(&stream, end, last.bytes, last.size);
}
