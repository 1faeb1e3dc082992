#include "emit.h"

Buffer *add_output(Arena *arena, Outputs *outputs, const char *name) {
    Output *output = NEW(arena, Output);
    *output = (Output){name, {.arena = arena}};
    buffer_append_string(&output->text, "// Written by rulec. Do not edit.\n");
    ARRAY_PUSH(arena, outputs, output);
    return &output->text;
}

const char *upper_case(Arena *arena, const char *text) {
    char *copy = arena_string(arena, text, strlen(text));
    for (char *c = copy; *c; c++)
        if (*c >= 'a' && *c <= 'z') *c = (char)(*c - 'a' + 'A');
    return copy;
}

const char *opcode_name(Arena *arena, const Row *row) {
    return upper_case(arena, arena_format(arena, "%s_%s", row->table->generic ? "op" : row->table->name, row->name));
}

Buffer *add_source(Arena *arena, Outputs *outputs, const char *stem) {
    Buffer *out = add_output(arena, outputs, arena_format(arena, "%s.c", stem));
    buffer_print(out, "#include \"%s.h\"\n#include \"ir/meaning.h\"\n\n", stem);
    buffer_append_string(out, "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
                              "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n");
    return out;
}
