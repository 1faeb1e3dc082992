// The C declarations of what IR text exports: prototypes and data, with the structs and vectors that they need.
#ifndef INGOT_OUTPUT_DECLARATIONS_H
#define INGOT_OUTPUT_DECLARATIONS_H

#include "codegen/image.h"

// Leaves out the symbols that are `declared`, by id, and keeps clear of the names that are `defined`. Uses scratch
// memory and does not release it.
void declare_exports(Buffer *text, const Image *image, const bool *declared, const Table *defined);

// The type of an element in an array.
const char *c_element(Arena *arena, Element element);
bool has_c_name(const Symbol *symbol);

#endif
