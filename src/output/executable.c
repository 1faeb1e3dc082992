// Each section is a segment on pages of its own. After the text come the entry code, the routine, and a word for each
// symbol, which indirect references to it share, since two may each hold half of its address.
#include "output/executable.h"

#include "base/integer.h"
#include "output/contents.h"
#include "output/elf_file.h"

#include <string.h>

enum { FIRST_ADDRESS = 0x400000, LARGEST_PAGE = 0x10000, HEADER_ROOM = 512, ROUTINE_ALIGNMENT = 16 };

typedef struct Linker {
    Executable executable;
    Session *session;
    size_t word;
    bool big_endian;
    uint64_t offsets[SECTION_COUNT], sizes[SECTION_COUNT]; // in the file, and in memory
    uint64_t routine_offset, word_offset;                  // in the text; the latter of the first word
} Linker;

static void place_sections(Linker *linker, size_t entry_bytes, Routine routine) {
    const Image *image = linker->executable.image;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) linker->sizes[kind] = image->sections[kind].size;
    uint64_t *text_size = &linker->sizes[SECTION_TEXT];
    linker->routine_offset =
        (uint64_t)round_up((int64_t)(*text_size + entry_bytes + MAX_FAR_JUMP_BYTES), ROUTINE_ALIGNMENT);
    *text_size = (uint64_t)round_up((int64_t)(linker->routine_offset + routine.size), ROUTINE_ALIGNMENT);
    linker->word_offset = *text_size;
    *text_size += image->module->symbol_count * linker->word;

    int64_t offset = HEADER_ROOM, address = FIRST_ADDRESS;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        if (linker->sizes[kind] > SIZE_MAX / 16) session_fail_out_of_memory(linker->session);
        int64_t alignment = larger((int64_t)image->sections[kind].alignment, ROUTINE_ALIGNMENT);
        offset = round_up(offset, smaller(alignment, LARGEST_PAGE));
        address = round_up(address, larger(alignment, LARGEST_PAGE)) + offset % LARGEST_PAGE;
        linker->offsets[kind] = (uint64_t)offset;
        linker->executable.sections[kind] = (uint64_t)address;
        address += (int64_t)linker->sizes[kind];
        if (kind != SECTION_ZERO) offset += (int64_t)linker->sizes[kind];
    }
    linker->executable.size = (size_t)offset;
}

static uint8_t *place_in(const Linker *linker, SectionKind section, uint64_t offset) {
    return linker->executable.bytes + linker->offsets[section] + offset;
}

static void fill_sections(const Linker *linker, Routine routine) {
    const Image *image = linker->executable.image;
    memcpy(place_in(linker, SECTION_TEXT, 0), image->text, image->sections[SECTION_TEXT].size);
    memcpy(place_in(linker, SECTION_TEXT, linker->routine_offset), routine.code, routine.size);
    for (const PlacedSymbol *placed = image->symbols.items; placed < image->symbols.items + image->symbols.count;
         placed++)
        if (has_contents(placed)) write_contents(image, placed, place_in(linker, placed->section, placed->offset));
}

static void relocate(Linker *linker, const Relocation *relocation, Routine routine) {
    const Executable *executable = &linker->executable;
    const Symbol *symbol = relocation->symbol;
    if (symbol->linkage == LINKAGE_EXTERNAL && symbol != routine.symbol)
        session_fail(linker->session, "the external symbol '%s' is not defined under emulation\n%s", symbol->name,
                     "Build an object, and link it with the symbol's definition.");
    uint64_t text = executable->sections[SECTION_TEXT];
    uint64_t to = symbol == routine.symbol ? text + linker->routine_offset : executable_address(executable, symbol);
    const RelocationKind *kind = relocation_kind(executable->image, relocation);
    if (kind->indirect) {
        uint64_t word = linker->word_offset + symbol->id * linker->word;
        write_integer(place_in(linker, SECTION_TEXT, word), linker->word, linker->big_endian, to);
        to = text + word;
    }
    if (!relocation_apply(executable->image, relocation, place_in(linker, relocation->section, relocation->offset),
                          executable->sections[relocation->section] + relocation->offset, to, text))
        fail_out_of_reach(executable->image, symbol);
}

// Gives the address at which the process starts.
static uint64_t write_entry(const Linker *linker, const char *entry, const Symbol *start) {
    const Executable *executable = &linker->executable;
    if (!entry) return executable_address(executable, start);
    size_t offset = executable->image->sections[SECTION_TEXT].size;
    uint8_t *next = place_in(linker, SECTION_TEXT, offset);
    while (*entry) *next++ = (uint8_t)*entry++;
    executable->image->target->instructions->write_far_jump(next, executable_address(executable, start));
    return executable->sections[SECTION_TEXT] + offset;
}

static void write_headers(const Linker *linker, uint64_t entry) {
    const Executable *executable = &linker->executable;
    ArenaMark mark = arena_mark(&linker->session->scratch);
    ElfFile file = elf_create(executable->image, ET_EXEC, SECTION_COUNT);
    file.entry = entry;
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) {
        uint32_t flags = PF_R | (kind == SECTION_TEXT ? PF_X : kind == SECTION_DATA || kind == SECTION_ZERO ? PF_W : 0);
        uint64_t size = linker->sizes[kind];
        if (size)
            ARRAY_PUSH(file.scratch, &file.segments,
                       (ElfSegment){PT_LOAD, flags, linker->offsets[kind], executable->sections[kind],
                                    kind == SECTION_ZERO ? 0 : size, size, LARGEST_PAGE});
    }
    Buffer headers = elf_headers(&file, 0);
    memcpy(executable->bytes, headers.bytes, headers.size);
    arena_release(file.scratch, mark);
}

Executable link_executable(const Image *image, const char *entry, const Symbol *start, Routine routine) {
    const Module *module = image->module;
    Linker linker = {.executable.image = image,
                     .session = module->session,
                     .word = (size_t)module->traits.pointer_bytes,
                     .big_endian = module->traits.big_endian};
    place_sections(&linker, entry ? strlen(entry) : 0, routine);
    linker.executable.bytes = arena_allocate(module->arena, linker.executable.size, 1);
    fill_sections(&linker, routine);
    for (size_t i = 0; i < image->relocations.count; i++) relocate(&linker, &image->relocations.items[i], routine);
    write_headers(&linker, write_entry(&linker, entry, start));
    return linker.executable;
}
