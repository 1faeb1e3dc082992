// A compiled module, ready for an object file, a listing or the loader. It holds the code, but only the places of the
// data: whoever writes it out calls `global_write` for each global, so that weights are never held twice.
#ifndef INGOT_CODEGEN_IMAGE_H
#define INGOT_CODEGEN_IMAGE_H

#include "base/integer.h"
#include "codegen/target.h"

typedef enum SectionKind {
    SECTION_TEXT,
    SECTION_READ_ONLY,
    SECTION_RELOCATED, // read-only once the addresses in it are filled in
    SECTION_DATA,
    SECTION_ZERO, // writable, and zero at first
    SECTION_COUNT,
    SECTION_UNDEFINED = SECTION_COUNT, // of a symbol that another object defines
} SectionKind;

enum { TRACE_MARK = '=' };

typedef struct Section {
    size_t size, alignment;
} Section;

typedef struct PlacedSymbol {
    const Symbol *symbol;
    SectionKind section;
    size_t offset, size;
    // Of a function: the most stack that a call of it takes, with its callees. SIZE_MAX if it may recurse or leave the
    // module.
    size_t stack_bound;
    // Of a function or of the jump tables, if a listing was asked for: the lines of assembly that follow its own label.
    const char *listing;
} PlacedSymbol;

// A place in a section that refers to `symbol + addend`.
typedef struct Relocation {
    size_t offset;
    int kind; // indexes the instruction set's `relocations` and the format's `relocation_types`
    const Symbol *symbol;
    int64_t addend;
    SectionKind section;
} Relocation;

typedef struct Image {
    const Module *module;
    const Target *target;
    const uint8_t *text;
    Section sections[SECTION_COUNT];
    ARRAY(PlacedSymbol) symbols;   // functions, then globals; within a section, by ascending offset
    uint32_t *symbol_indices;      // into `symbols`, by symbol id
    ARRAY(Relocation) relocations; // within a section, by ascending offset; calls within the text are already resolved
} Image;

static inline const PlacedSymbol *image_symbol(const Image *image, const Symbol *symbol) {
    return &image->symbols.items[image->symbol_indices[symbol->id]];
}

static inline const RelocationKind *relocation_kind(const Image *image, const Relocation *relocation) {
    return &image->target->instructions->relocations[relocation->kind];
}

// Patches the bytes at `place`, given their address, the symbol's and the text's. False if the symbol is out of reach.
static inline bool relocation_apply(const Image *image, const Relocation *relocation, uint8_t *place, uint64_t from,
                                    uint64_t to, uint64_t text) {
    const RelocationKind *kind = relocation_kind(image, relocation);
    to = (kind->to_base ? text : to) + (uint64_t)relocation->addend;
    if (kind->apply) return kind->apply(place, kind->from_base ? text : from, to);
    const Traits *traits = &image->module->traits;
    write_integer(place, (size_t)traits->pointer_bytes, traits->big_endian, to);
    return true;
}

#endif
