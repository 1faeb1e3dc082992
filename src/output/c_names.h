// Turns a model's names, which may hold anything, into identifiers that are safe in C and C++.
#ifndef INGOT_OUTPUT_C_NAMES_H
#define INGOT_OUTPUT_C_NAMES_H

#include "base/table.h"

bool is_c_identifier(const char *name);
// Whether a keyword, or a lower-case macro or type of the standard headers, may have the name.
bool is_reserved_in_c(const char *name);

// Keeps the case of the letters.
const char *c_prefix_from(Arena *arena, const char *text);

// A name that is not yet in the map `taken`, which gains it. It is in lower case, so that it meets no upper-case macro,
// and stays unique in upper case. `role` is a word that mends a name that cannot stand alone.
const char *c_parameter_name(Table *taken, const char *text, const char *role);

const char *upper_case(Arena *arena, const char *name);

#endif
