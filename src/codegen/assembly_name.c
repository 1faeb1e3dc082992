#include "codegen/assembly_name.h"

#include "base/buffer.h"

#include <string.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static bool is_plain(const char *name) { return strspn(name, LETTERS) && !name[strspn(name, LETTERS "0123456789.")]; }

// A leading dot could make the name of a label or a section, and a percent sign that of a register.
static bool needs_escape(unsigned char byte, bool first) {
    return byte < ' ' || byte == 0x7f || strchr("\"\\#", byte) || (first && strchr(".%", byte));
}

const char *assembly_name(Arena *arena, const Symbol *symbol) {
    if (is_plain(symbol->name)) return symbol->name;
    Buffer text = {.arena = arena};
    bool changed = !*symbol->name;
    buffer_append_string(&text, changed ? "\"#" : "\"");
    for (const char *next = symbol->name; *next; next++) {
        unsigned char byte = (unsigned char)*next;
        if (needs_escape(byte, next == symbol->name)) {
            buffer_print(&text, "#%02x", byte);
            changed = true;
        } else {
            buffer_append_byte(&text, byte);
        }
    }
    buffer_append_byte(&text, '"');
    if (changed && symbol->linkage != LINKAGE_LOCAL)
        session_fail(arena->session, "assembly text cannot spell the symbol %s\nRename it, or build an object instead.",
                     buffer_string(&text));
    return buffer_string(&text);
}
