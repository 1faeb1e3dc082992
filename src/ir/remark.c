#include "ir/remark.h"

#include <string.h>

void print_escaped(Buffer *text, const char *name) {
    for (const uint8_t *next = (const uint8_t *)name; *next; next++) {
        if (*next < ' ' || *next > '~' || *next == '\\' || *next == '"')
            buffer_print(text, "\\x%02x", *next);
        else
            buffer_append_byte(text, *next);
    }
}

// Without indentation or comment, and with `?` for what is not printable ASCII.
static void print_source_line(Buffer *text, const Origin *origin) {
    enum { LONGEST_LINE = 100 };
    const char *start = origin->text, *end;
    while (start < origin->text_end && (*start == ' ' || *start == '\t')) start++;
    for (end = start; end < origin->text_end && end - start < LONGEST_LINE && !memchr("\r\n#", *end, 3);) end++;
    while (end > start && end[-1] == ' ') end--;
    for (; start < end; start++)
        buffer_append_byte(text, *start == '\t' ? ' ' : *start < ' ' || *start > '~' ? '?' : (uint8_t)*start);
}

void describe_origin(Buffer *text, const Origin *origin) {
    if (!origin->name && !origin->kind) {
        buffer_print(text, "line %u", origin->line);
        if (!origin->text) return;
        buffer_append_string(text, " `");
        print_source_line(text, origin);
        buffer_append_byte(text, '`');
        return;
    }
    print_escaped(text, origin->kind ? origin->kind : "node");
    if (!origin->name) return;
    buffer_append_string(text, " \"");
    print_escaped(text, origin->name);
    buffer_append_byte(text, '"');
}

void remark(const Value *value, const char *format, ...) {
    const Function *function = value->block->function;
    Module *module = function->module;
    if (!module->on_remark) return;
    ArenaMark mark = arena_mark(module->scratch);
    Buffer message = {.arena = module->scratch}, line = {.arena = module->scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&message, format, arguments);
    va_end(arguments);
    buffer_append_byte(&line, '@');
    print_escaped(&line, function->symbol.name);
    if (value->origin) {
        buffer_append_string(&line, ": ");
        describe_origin(&line, value->origin);
    }
    buffer_append_string(&line, ": ");
    print_escaped(&line, buffer_string(&message));
    module->on_remark(module->remark_context, buffer_string(&line));
    arena_release(module->scratch, mark);
}
