// Puts an image into this process's memory, ready to be called. No page is ever both writable and executable, and
// constants are read-only. The memory is released with the session.
#ifndef INGOT_OUTPUT_LOADER_H
#define INGOT_OUTPUT_LOADER_H

#include "base/mapping.h"
#include "codegen/image.h"

// Gives the address of a symbol that the module does not define, or 0 if it knows of none.
typedef uintptr_t SymbolResolver(void *context, const char *name);

typedef struct LoadedImage {
    const Image *image;
    uint8_t *sections[SECTION_COUNT];
    Mapping *mapping;
} LoadedImage;

// The caller makes sure that the image's target is this machine. `resolve` is asked only about the external symbols
// that the code refers to; without one, or without an answer, such a reference is refused.
const LoadedImage *load_image(const Image *image, SymbolResolver *resolve, void *context);

// Has the memory released with `owner`, so that the code may outlive the session that made it.
void hand_over_image(const LoadedImage *loaded, Session *owner);

// Where a symbol that the module defines has been put. Cast a function to its real type before calling it.
typedef void LoadedFunction(void);
LoadedFunction *loaded_function(const LoadedImage *loaded, const Symbol *symbol);
void *loaded_address(const LoadedImage *loaded, const Symbol *symbol);

#endif
