// Links an image into a static ELF executable for Linux, at fixed addresses and with no C library.
#ifndef INGOT_OUTPUT_EXECUTABLE_H
#define INGOT_OUTPUT_EXECUTABLE_H

#include "codegen/image.h"

// The machine code of the one external function that the image may call.
typedef struct Routine {
    const Symbol *symbol;
    const void *code;
    size_t size;
} Routine;

typedef struct Executable {
    const Image *image;
    uint64_t sections[SECTION_COUNT]; // their addresses
    uint8_t *bytes;                   // of the file, in the module's arena
    size_t size;
} Executable;

// `start` takes no arguments and must not return. The code in the string `entry`, if there is one, runs before it.
Executable link_executable(const Image *image, const char *entry, const Symbol *start, Routine routine);

static inline uint64_t executable_address(const Executable *executable, const Symbol *symbol) {
    const PlacedSymbol *placed = image_symbol(executable->image, symbol);
    return executable->sections[placed->section] + placed->offset;
}

#endif
