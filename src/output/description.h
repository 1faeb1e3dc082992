// What a compiled model says about itself: `PREFIX_describe`, and the names that it shares with the header and the API.
#ifndef INGOT_OUTPUT_DESCRIPTION_H
#define INGOT_OUTPUT_DESCRIPTION_H

#include "ir/function.h"

// Adds `PREFIX_describe` to a module that has entries and lacks it.
void add_description(Module *module);

// The exported function `PREFIX_suffix`, or null.
Function *find_model_function(const Module *module, const char *suffix);
// The name of an entry's function, without the prefix.
const char *entry_short_name(const ModelEntry *entry);
// The same entry with a parallel-for and a pool after its context, or null.
Function *find_parallel_entry(const ModelEntry *entry);

// Such as "float32".
const char *element_public_name(Element element);

// A JSON string in printable ASCII that is also inert in a C comment. A byte that is not UTF-8 becomes U+FFFD.
void print_inert_string(Buffer *text, const char *string);
// A scale as JSON and C write it, with a point or an exponent.
void print_scale(Buffer *text, float scale);
// The sizes, with ", " between them.
void print_sizes(Buffer *text, const Type *tensor);

#endif
