// Every reference in the text is resolved here. What only the dynamic loader can know goes through a word in `.got`,
// and a direct call of an external function through a stub in `.plt` that jumps by that word. Nothing is bound lazily,
// so the loader fills in those words and the addresses inside data, and then makes all that it can read-only.
//
// Sizes are settled first, then addresses, and last the tables that hold addresses. Segments touch in the file, and
// each starts on a new page in memory.
#include "output/shared_object.h"

#include "base/integer.h"
#include "output/contents.h"
#include "output/elf_file.h"

#include <string.h>

enum { SHT_DYNAMIC = 6, SHT_DYNSYM = 11, SHT_GNU_HASH = 0x6ffffff6 };
enum { PT_DYNAMIC = 2, PT_GNU_STACK = 0x6474e551, PT_GNU_RELRO = 0x6474e552 };
enum { DT_NULL, DT_NEEDED, DT_STRTAB = 5, DT_SYMTAB, DT_RELA, DT_STRSZ = 10, DT_SYMENT, DT_SONAME = 14, DT_REL = 17 };
enum { DT_FLAGS = 30, DF_BIND_NOW = 8, DT_GNU_HASH = 0x6ffffef5 };
enum { MOST_SEGMENTS = 8, STUB_BYTES = 16 };

// External symbols are looked for in these too, as `ingot run` does. musl takes both names for its own.
static const char *const libraries[] = {"libm.so.6", "libc.so.6"};

// What a symbol has. Each counts from 1, and is 0 for none.
typedef struct Links {
    uint32_t number; // in `.dynsym`
    uint32_t word, stub;
} Links;

typedef ARRAY(const PlacedSymbol *) PlacedSymbols;

typedef struct Linker {
    ElfFile file;
    const Image *image;
    Links *links;                   // by symbol id
    PlacedSymbols imports, exports; // which follow each other in `.dynsym`
    PlacedSymbols words, stubs;
    size_t pointer_count; // inside data
    Buffer strings;       // of `.dynstr`, in the order that `add_strings` gives
    uint32_t soname, library_names[COUNT_OF(libraries)], first_symbol_name;
    uint32_t hash, dynsym, dynstr, relocations, plt, dynamic, got, padding; // section numbers, or 0
} Linker;

static ElfSection *section(const Linker *linker, uint32_t number) { return elf_section(&linker->file, number); }
static Links *links_of(const Linker *linker, const PlacedSymbol *placed) { return &linker->links[placed->symbol->id]; }

static const PlacedSymbol *dynamic_symbol(const Linker *linker, size_t index) {
    size_t imports = linker->imports.count;
    return index < imports ? linker->imports.items[index] : linker->exports.items[index - imports];
}

static size_t dynamic_symbol_count(const Linker *linker) { return linker->imports.count + linker->exports.count; }

// ---- What is needed

static void enlist(const Linker *linker, PlacedSymbols *list, uint32_t *position, const PlacedSymbol *placed) {
    if (*position) return;
    ARRAY_PUSH(linker->file.scratch, list, placed);
    *position = (uint32_t)list->count;
}

static void survey_references(Linker *linker) {
    const Image *image = linker->image;
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        const PlacedSymbol *placed = image_symbol(image, relocation->symbol);
        Links *links = links_of(linker, placed);
        bool external = placed->section == SECTION_UNDEFINED, indirect = relocation_kind(image, relocation)->indirect;
        if (external) enlist(linker, &linker->imports, &links->number, placed);
        if (relocation->section != SECTION_TEXT) {
            linker->pointer_count++;
            continue;
        }
        if (external || indirect) enlist(linker, &linker->words, &links->word, placed);
        if (external && !indirect) enlist(linker, &linker->stubs, &links->stub, placed);
    }
}

static uint32_t name_hash(const PlacedSymbol *placed) {
    uint32_t hash = 5381;
    for (const char *next = placed->symbol->name; *next; next++) hash = hash * 33 + (uint8_t)*next;
    return hash;
}

// Lists the exports bucket by bucket, as the hash table wants them, and gives that table. One word of Bloom filter
// serves the few names of a model, and among many a bucket still holds about one.
static Buffer hash_exports(Linker *linker) {
    const Image *image = linker->image;
    const ElfFile *file = &linker->file;
    size_t bucket_count = 1;
    for (size_t i = 0; i < image->symbols.count; i++)
        bucket_count += image->symbols.items[i].symbol->linkage == LINKAGE_EXPORTED;
    PlacedSymbols *buckets = NEW_ARRAY(file->scratch, PlacedSymbols, bucket_count);
    enum { BLOOM_SHIFT = 6 };
    uint64_t bloom = 0, bits = 8 * file->word;
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (placed->symbol->linkage != LINKAGE_EXPORTED) continue;
        uint32_t hash = name_hash(placed);
        ARRAY_PUSH(file->scratch, &buckets[hash % bucket_count], placed);
        bloom |= UINT64_C(1) << hash % bits | UINT64_C(1) << (hash >> BLOOM_SHIFT) % bits;
    }

    Buffer table = {.arena = file->scratch}, chains = table;
    elf_put(file, &table, 4, bucket_count);
    elf_put(file, &table, 4, 1 + linker->imports.count);
    elf_put(file, &table, 4, 1); // words in the filter
    elf_put(file, &table, 4, BLOOM_SHIFT);
    elf_put(file, &table, file->word, bloom);
    for (const PlacedSymbols *bucket = buckets; bucket < buckets + bucket_count; bucket++) {
        elf_put(file, &table, 4, bucket->count ? 1 + dynamic_symbol_count(linker) : 0);
        for (size_t i = 0; i < bucket->count; i++) {
            ARRAY_PUSH(file->scratch, &linker->exports, bucket->items[i]);
            links_of(linker, bucket->items[i])->number = (uint32_t)dynamic_symbol_count(linker);
            elf_put(file, &chains, 4, (name_hash(bucket->items[i]) & ~1U) | (i + 1 == bucket->count));
        }
    }
    buffer_append(&table, chains.bytes, chains.size);
    return table;
}

static void add_strings(Linker *linker, const char *soname) {
    Buffer *strings = &linker->strings;
    elf_put_string(strings, "");
    linker->soname = elf_put_string(strings, soname);
    for (size_t i = 0; linker->imports.count && i < COUNT_OF(libraries); i++)
        linker->library_names[i] = elf_put_string(strings, libraries[i]);
    linker->first_symbol_name = (uint32_t)strings->size;
    for (size_t i = 0; i < dynamic_symbol_count(linker); i++)
        elf_put_string(strings, dynamic_symbol(linker, i)->symbol->name);
}

// ---- Sections and segments

static void put_tag(const Linker *linker, Buffer *table, uint64_t tag, uint64_t value) {
    elf_put(&linker->file, table, linker->file.word, tag);
    elf_put(&linker->file, table, linker->file.word, value);
}

static Buffer dynamic_table(const Linker *linker) {
    Buffer table = {.arena = linker->file.scratch};
    for (size_t i = 0; linker->imports.count && i < COUNT_OF(libraries); i++)
        put_tag(linker, &table, DT_NEEDED, linker->library_names[i]);
    put_tag(linker, &table, DT_SONAME, linker->soname);
    put_tag(linker, &table, DT_GNU_HASH, section(linker, linker->hash)->address);
    put_tag(linker, &table, DT_SYMTAB, section(linker, linker->dynsym)->address);
    put_tag(linker, &table, DT_SYMENT, elf_symbol_size(&linker->file));
    put_tag(linker, &table, DT_STRTAB, section(linker, linker->dynstr)->address);
    put_tag(linker, &table, DT_STRSZ, linker->strings.size);
    if (linker->relocations) {
        const ElfSection *relocations = section(linker, linker->relocations);
        uint64_t tag = relocations->type == SHT_REL ? DT_REL : DT_RELA; // the tags of the two sizes follow each
        put_tag(linker, &table, tag, relocations->address);
        put_tag(linker, &table, tag + 1, relocations->size);
        put_tag(linker, &table, tag + 2, relocations->entry_size);
    }
    put_tag(linker, &table, DT_FLAGS, DF_BIND_NOW);
    put_tag(linker, &table, DT_NULL, 0);
    return table;
}

static uint32_t add_section(Linker *linker, const char *name, uint32_t type, uint32_t flags, size_t size) {
    ElfSection added = {.type = type, .flags = SHF_ALLOC | flags, .size = size, .alignment = linker->file.word};
    return size ? elf_add_section(&linker->file, name, added) : 0;
}

static void add_lookup_sections(Linker *linker, const char *soname) {
    ElfFile *file = &linker->file;
    Buffer hash = hash_exports(linker);
    add_strings(linker, soname);
    linker->hash = add_section(linker, ".gnu.hash", SHT_GNU_HASH, 0, hash.size);
    linker->dynsym =
        add_section(linker, ".dynsym", SHT_DYNSYM, 0, (1 + dynamic_symbol_count(linker)) * elf_symbol_size(file));
    linker->dynstr = add_section(linker, ".dynstr", SHT_STRTAB, 0, linker->strings.size);
    section(linker, linker->hash)->bytes = hash.bytes;
    section(linker, linker->hash)->link = linker->dynsym;
    section(linker, linker->dynsym)->link = linker->dynstr;
    section(linker, linker->dynsym)->info = 1; // only the null symbol is local
    section(linker, linker->dynsym)->entry_size = elf_symbol_size(file);
    section(linker, linker->dynstr)->bytes = linker->strings.bytes;

    size_t count = linker->words.count + linker->pointer_count;
    if (!count) return;
    linker->relocations = elf_add_relocations(file, ".dyn", (ElfSection){.flags = SHF_ALLOC, .link = linker->dynsym});
    section(linker, linker->relocations)->size = count * section(linker, linker->relocations)->entry_size;
}

static void add_loaded_sections(Linker *linker) {
    ElfFile *file = &linker->file;
    elf_add_image_section(file, SECTION_TEXT);
    linker->plt = add_section(linker, ".plt", SHT_PROGBITS, SHF_EXECINSTR, linker->stubs.count * STUB_BYTES);
    elf_add_image_section(file, SECTION_READ_ONLY);
    elf_add_image_section(file, SECTION_RELOCATED);
    linker->dynamic = add_section(linker, ".dynamic", SHT_DYNAMIC, SHF_WRITE, dynamic_table(linker).size);
    section(linker, linker->dynamic)->link = linker->dynstr;
    section(linker, linker->dynamic)->entry_size = 2 * file->word;
    linker->got = add_section(linker, ".got", SHT_PROGBITS, SHF_WRITE, linker->words.count * file->word);
    // The loader protects only whole pages, so this will reach to the end of one.
    linker->padding = elf_add_section(file, ".relro_padding",
                                      (ElfSection){.type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE, .alignment = 1});
    elf_add_image_section(file, SECTION_DATA);
    elf_add_image_section(file, SECTION_ZERO);
}

static void add_segment(Linker *linker, ElfSegment segment) {
    ARRAY_PUSH(linker->file.scratch, &linker->file.segments, segment);
}

// Gives the sections their addresses. The first segment has the headers too.
static void add_segments(Linker *linker) {
    ElfFile *file = &linker->file;
    int64_t page = file->format->page_bytes;
    elf_place_sections(file);
    ElfSegment load = {PT_LOAD, PF_R, .alignment = (uint64_t)page}, relro = {0};
    for (uint32_t number = 1; number < file->sections.count; number++) {
        ElfSection *next = section(linker, number);
        uint32_t flags = PF_R | (next->flags & SHF_WRITE ? PF_W : 0) | (next->flags & SHF_EXECINSTR ? PF_X : 0);
        if (flags != load.flags || number == linker->padding + 1) {
            if (load.size) add_segment(linker, load);
            int64_t address = round_up((int64_t)(load.address + load.size), page) + (int64_t)next->offset % page;
            load = (ElfSegment){PT_LOAD, flags, next->offset, (uint64_t)address, .alignment = (uint64_t)page};
        }
        next->address = load.address + next->offset - load.offset;
        if (number == linker->padding) next->size = (uint64_t)round_up((int64_t)next->address, page) - next->address;
        load.size = next->address + next->size - load.address;
        if (next->type != SHT_NOBITS) load.file_size = load.size;
        if (number == linker->padding) relro = load;
    }
    if (load.size) add_segment(linker, load);

    const ElfSection *dynamic = section(linker, linker->dynamic);
    add_segment(linker, (ElfSegment){PT_DYNAMIC, PF_R | PF_W, dynamic->offset, dynamic->address, dynamic->size,
                                     dynamic->size, file->word});
    add_segment(linker, (ElfSegment){PT_GNU_RELRO, PF_R, relro.offset, relro.address, relro.file_size, relro.size, 1});
    add_segment(linker, (ElfSegment){PT_GNU_STACK, PF_R | PF_W, .alignment = 16});
}

// ---- What holds addresses

static uint64_t word_address(const Linker *linker, const PlacedSymbol *placed) {
    return section(linker, linker->got)->address + (links_of(linker, placed)->word - 1) * linker->file.word;
}

static uint8_t *make_contents(const Linker *linker, uint32_t number) {
    uint8_t *bytes = arena_allocate(linker->file.scratch, (size_t)section(linker, number)->size, 1);
    section(linker, number)->bytes = bytes;
    return bytes;
}

static void write_stubs(const Linker *linker) {
    uint8_t *bytes = make_contents(linker, linker->plt);
    for (size_t i = 0; i < linker->stubs.count; i++) {
        const PlacedSymbol *placed = linker->stubs.items[i];
        uint64_t from = section(linker, linker->plt)->address + i * STUB_BYTES;
        if (!linker->file.format->write_stub(bytes + i * STUB_BYTES, from, word_address(linker, placed)))
            fail_out_of_reach(linker->image, placed->symbol);
    }
}

static void relocate_text(Linker *linker) {
    const Image *image = linker->image;
    uint8_t *bytes = elf_copy_section(&linker->file, SECTION_TEXT);
    uint64_t text = section(linker, linker->file.section_numbers[SECTION_TEXT])->address;
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        if (relocation->section != SECTION_TEXT) continue;
        const PlacedSymbol *placed = image_symbol(image, relocation->symbol);
        uint64_t stub = links_of(linker, placed)->stub;
        uint64_t to = relocation_kind(image, relocation)->indirect ? word_address(linker, placed)
                      : stub ? section(linker, linker->plt)->address + (stub - 1) * STUB_BYTES
                             : elf_address(&linker->file, placed);
        if (!relocation_apply(image, relocation, bytes + relocation->offset, text + relocation->offset, to, text))
            fail_out_of_reach(image, relocation->symbol);
    }
}

// Has the loader put a symbol's address at `address`, whose bytes are at `place` if that is not null. An export is
// looked up by name, since a program may have a copy of its data, or another address for its function.
static void put_pointer(const Linker *linker, Buffer *table, uint64_t address, uint8_t *place,
                        const PlacedSymbol *placed, int64_t addend) {
    const ElfFile *file = &linker->file;
    uint32_t number = links_of(linker, placed)->number;
    uint32_t by_name = file->format->relocation_types[linker->image->target->instructions->pointer_relocation];
    if (!number) addend += (int64_t)elf_address(file, placed);
    elf_put_relocation(file, table, address, number, number ? by_name : file->format->relative_type, addend);
    if (place) write_integer(place, file->word, linker->image->module->traits.big_endian, (uint64_t)addend);
}

static void write_relocations(Linker *linker) {
    const Image *image = linker->image;
    ElfFile *file = &linker->file;
    Buffer table = {.arena = file->scratch};
    uint8_t *words = linker->got ? make_contents(linker, linker->got) : NULL, *copies[SECTION_COUNT] = {0};
    for (size_t i = 0; words && i < linker->words.count; i++) {
        const PlacedSymbol *placed = linker->words.items[i];
        put_pointer(linker, &table, word_address(linker, placed), words + i * file->word, placed, 0);
    }
    for (size_t i = 0; i < image->relocations.count; i++) {
        const Relocation *relocation = &image->relocations.items[i];
        SectionKind kind = relocation->section;
        if (kind == SECTION_TEXT) continue;
        if (file->format->addends_in_place && !copies[kind]) copies[kind] = elf_copy_section(file, kind);
        put_pointer(linker, &table, section(linker, file->section_numbers[kind])->address + relocation->offset,
                    copies[kind] ? copies[kind] + relocation->offset : NULL, image_symbol(image, relocation->symbol),
                    relocation->addend);
    }
    section(linker, linker->relocations)->bytes = table.bytes;
}

// `.dynsym` for the loader, and `.symtab`, with the local symbols too, for debuggers and profilers.
static void write_symbols(Linker *linker) {
    const Image *image = linker->image;
    ElfFile *file = &linker->file;
    Buffer dynamic = elf_start_symbols(file), all = elf_start_symbols(file);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const PlacedSymbol *placed = &image->symbols.items[i];
        if (placed->symbol->linkage == LINKAGE_LOCAL)
            elf_put_symbol(file, &all, elf_put_string(&file->names, placed->symbol->name), placed);
    }
    size_t local_count = all.size / elf_symbol_size(file), name = linker->first_symbol_name;
    for (size_t i = 0; i < dynamic_symbol_count(linker); i++) {
        const PlacedSymbol *placed = dynamic_symbol(linker, i);
        elf_put_symbol(file, &dynamic, (uint32_t)name, placed);
        elf_put_symbol(file, &all, elf_put_string(&file->names, placed->symbol->name), placed);
        name += strlen(placed->symbol->name) + 1;
    }
    section(linker, linker->dynsym)->bytes = dynamic.bytes;
    elf_add_symbols(file, &all, local_count);
}

void write_shared_object(const Image *image, const char *soname, Sink sink) {
    Arena *scratch = image->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    Linker linker = {.file = elf_create(image, ET_DYN, MOST_SEGMENTS), .image = image, .strings = {.arena = scratch}};
    linker.links = NEW_ARRAY(scratch, Links, image->module->symbol_count);
    survey_references(&linker);
    add_lookup_sections(&linker, soname);
    add_loaded_sections(&linker);
    add_segments(&linker);

    if (linker.file.section_numbers[SECTION_TEXT]) relocate_text(&linker);
    if (linker.plt) write_stubs(&linker);
    if (linker.relocations) write_relocations(&linker);
    section(&linker, linker.dynamic)->bytes = dynamic_table(&linker).bytes;
    write_symbols(&linker);
    elf_write(&linker.file, sink);
    arena_release(scratch, mark);
}
