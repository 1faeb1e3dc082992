// The code buffer as the emission of a module sees it. Encoders see only `emitter.h`.
#ifndef INGOT_CODEGEN_ASSEMBLY_H
#define INGOT_CODEGEN_ASSEMBLY_H

#include "codegen/emitter.h"
#include "codegen/image.h"

typedef struct Assembly {
    Buffer text; // the finished functions
    ARRAY(Relocation) relocations;
    Buffer constants; // the pool's contents
    size_t constant_alignment;
    Table constant_offsets;
    Buffer tables, table_listing;

    // Of the function that is being emitted.
    ARRAY(struct Mark) marks;
    ARRAY(struct Distance) distances;
    ARRAY(size_t) labels; // their offsets in the text
    Label first_label;
} Assembly;

// Pads the code with instructions that do nothing.
void emit_alignment(Emitter *emitter, int alignment);
// The line of assembly that does the same.
void list_alignment(Buffer *listing, const InstructionSet *instructions, int alignment);

// Gives each jump its shortest form, adds the emitted code to the text and starts afresh. Returns where it begins.
size_t assemble_function(Emitter *emitter);

#endif
