// What objects, shared objects and executables have in common: ELF's records, in the target's word size and byte
// order, and a file of sections that goes to a sink in one sweep.
#ifndef INGOT_OUTPUT_ELF_FILE_H
#define INGOT_OUTPUT_ELF_FILE_H

#include "codegen/image.h"
#include "output/sink.h"

enum { ET_REL = 1, ET_EXEC = 2, ET_DYN = 3 };
enum { SHT_PROGBITS = 1, SHT_SYMTAB = 2, SHT_STRTAB = 3, SHT_RELA = 4, SHT_NOBITS = 8, SHT_REL = 9 };
enum { SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4, SHF_INFO_LINK = 0x40 };
enum { PT_LOAD = 1, PF_X = 1, PF_W = 2, PF_R = 4 };

typedef struct ElfSection {
    uint32_t name, type, flags, link, info;
    uint64_t address, offset, size, alignment, entry_size;
    const uint8_t *bytes; // null where globals fill the section
    SectionKind kind;     // of those globals
} ElfSection;

typedef struct ElfSegment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, size, alignment;
} ElfSegment;

// All of it is in scratch memory.
typedef struct ElfFile {
    const Image *image;
    const ElfFormat *format;
    Arena *scratch;
    size_t word; // bytes in an address
    uint16_t type;
    uint64_t entry;
    ARRAY(ElfSegment) segments;
    size_t header_room; // before the first section
    ARRAY(ElfSection) sections;
    uint32_t section_numbers[SECTION_COUNT + 1]; // by kind; zero is ELF's number for "undefined" too
    Buffer names;                                // of both sections and symbols
} ElfFile;

// It has only the null section.
ElfFile elf_create(const Image *image, uint16_t type, size_t most_segments);

static inline ElfSection *elf_section(const ElfFile *file, uint32_t number) { return &file->sections.items[number]; }
static inline size_t elf_symbol_size(const ElfFile *file) { return 8 + 2 * file->word; }

// Where a symbol that the image defines is loaded. In an object, this is its offset in its section.
static inline uint64_t elf_address(const ElfFile *file, const PlacedSymbol *placed) {
    return elf_section(file, file->section_numbers[placed->section])->address + placed->offset;
}

// ---- Records. Each is added to the end of a buffer.

void elf_put(const ElfFile *file, Buffer *record, size_t size, uint64_t value);
// Gives the string's offset.
uint32_t elf_put_string(Buffer *strings, const char *string);
// A table that has only the null symbol.
Buffer elf_start_symbols(const ElfFile *file);
// Gives the symbol's number. `name` is the offset of a string. With a null `placed->symbol`, it is a local label.
uint32_t elf_put_symbol(const ElfFile *file, Buffer *table, uint32_t name, const PlacedSymbol *placed);
void elf_put_relocation(const ElfFile *file, Buffer *table, uint64_t place, uint64_t symbol, uint32_t type,
                        int64_t addend);
// The file's header and its segments'. `section_headers` is their offset, or 0 if there are none.
Buffer elf_headers(const ElfFile *file, uint64_t section_headers);

// ---- Sections. Those that add one give its number.

uint32_t elf_add_section(ElfFile *file, const char *name, ElfSection section);
// Adds nothing if no symbol lies in it.
void elf_add_image_section(ElfFile *file, SectionKind kind);
// `.rel` or `.rela`, and then `suffix`. This fills in the type, alignment and size of an entry.
uint32_t elf_add_relocations(ElfFile *file, const char *suffix, ElfSection section);
// Its strings are the file's `names`.
uint32_t elf_add_symbols(ElfFile *file, const Buffer *table, size_t local_count);
// Gives one of the image's sections a copy of its contents, to be patched.
uint8_t *elf_copy_section(ElfFile *file, SectionKind kind);
// Gives each section its offset, which later sections do not change, and returns where the last one ends.
uint64_t elf_place_sections(ElfFile *file);

// Holds the contents of only one global at a time.
void elf_write(ElfFile *file, Sink sink);

#endif
