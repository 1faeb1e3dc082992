// What the writers of an image share: its sections, and the contents of its globals, one at a time.
#ifndef INGOT_OUTPUT_CONTENTS_H
#define INGOT_OUTPUT_CONTENTS_H

#include "codegen/image.h"

// As ELF and its assemblers know it.
const char *section_name(SectionKind kind);
// Whether any symbol lies in it. The others are left out, so that a model's object has no writable section at all.
bool section_is_used(const Image *image, SectionKind kind);

// Scratch memory that holds any one of the globals whose contents have to be produced.
uint8_t *room_for_contents(const Image *image);
// The bytes of a global outside SECTION_ZERO. They last until `room` is used again.
const uint8_t *global_contents(const Image *image, const PlacedSymbol *placed, uint8_t *room);
// Writes them to `destination`, and releases the scratch memory that producing them took.
void write_contents(const Image *image, const PlacedSymbol *placed, uint8_t *destination);

// For whoever links the image, when a reference does not reach.
_Noreturn void fail_out_of_reach(const Image *image, const Symbol *symbol);

static inline bool has_contents(const PlacedSymbol *placed) {
    return placed->section == SECTION_READ_ONLY || placed->section == SECTION_RELOCATED ||
           placed->section == SECTION_DATA;
}

#endif
