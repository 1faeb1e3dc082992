// Writes checked op tables and rules as C.
#ifndef INGOT_RULEC_EMIT_H
#define INGOT_RULEC_EMIT_H

#include "syntax.h"

// A file that `rulec` makes.
typedef struct Output {
    const char *name;
    Buffer text;
} Output;
typedef ARRAY(Output *) Outputs;

void emit_table(const Program *program, const OpTable *table, Outputs *outputs);

// Adds a file that so far holds only a warning against editing it.
Buffer *add_output(Arena *arena, Outputs *outputs, const char *name);
const char *upper_case(Arena *arena, const char *text);
// `OP_ADD`, `AMD64_LEA`.
const char *opcode_name(Arena *arena, const Row *row);

#endif
