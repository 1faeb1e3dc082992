// Tells the user what a pass decided about a value, and where a value came from.
#ifndef INGOT_IR_REMARK_H
#define INGOT_IR_REMARK_H

#include "ir/function.h"

// Gives `@function: origin: text` to the module's `on_remark`, if it has one. The value must be in a block.
void remark(const Value *value, const char *format, ...) PRINTF_LIKE(2);

// These write printable ASCII only.
void print_escaped(Buffer *text, const char *name);
// A line's number and text, or a node's operator and name.
void describe_origin(Buffer *text, const Origin *origin);

#endif
