// Reads the IR's text form, which docs/ir.md describes.
#ifndef INGOT_IR_PARSER_H
#define INGOT_IR_PARSER_H

#include "ir/function.h"

// The newest version of the text. Every later release reads it too.
enum { IR_VERSION = 1 };

// Adds the text's definitions to the module and verifies them. The text must outlive the module. Set the module's
// traits and machine ops first.
void parse_module(Module *module, const char *path, const char *text, size_t size);
// The same, but of the functions' bodies it reads only that of `name`, if there is one.
void parse_outline(Module *module, const char *path, const char *text, size_t size, const char *name);

// Fills an empty function from the first one in the text, and does not verify it. `find_routine` gives those that it
// calls.
void parse_prelude_function(Function *function, const char *text, Function *(*find_routine)(Module *, const char *));

// Whether a file starts as IR text does.
bool is_ir_text(const char *text, size_t size);

#endif
