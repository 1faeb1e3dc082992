#include "output/description.h"

#include "ir/builder.h"
#include "ir/notation.h"
#include "kernel/saved.h"

#include <inttypes.h>
#include <string.h>

static const char *model_symbol_name(const Module *module, const char *suffix) {
    return arena_format(module->arena, "%s_%s", module->prefix, suffix);
}

Function *find_model_function(const Module *module, const char *suffix) {
    const Symbol *symbol = module_find_symbol(module, model_symbol_name(module, suffix));
    return symbol && symbol->linkage == LINKAGE_EXPORTED ? symbol->function : NULL;
}

const char *entry_short_name(const ModelEntry *entry) {
    const char *name = entry->function->symbol.name, *prefix = entry->function->module->prefix;
    size_t length = strlen(prefix);
    return !strncmp(name, prefix, length) && name[length] == '_' ? name + length + 1 : name;
}

Function *find_parallel_entry(const ModelEntry *entry) {
    const Module *module = entry->function->module;
    Function *found = find_model_function(module, arena_format(module->arena, "%s_parallel", entry_short_name(entry)));
    return found && found->parameters.count == entry->function->parameters.count + 2 ? found : NULL;
}

const char *element_public_name(Element element) {
    static const char *const names[ELEMENT_COUNT] = {
        [ELEMENT_BOOL] = "bool",   [ELEMENT_I8] = "int8",     [ELEMENT_I16] = "int16",   [ELEMENT_I32] = "int32",
        [ELEMENT_I64] = "int64",   [ELEMENT_U8] = "uint8",    [ELEMENT_U16] = "uint16",  [ELEMENT_U32] = "uint32",
        [ELEMENT_U64] = "uint64",  [ELEMENT_PTR] = "uintptr", [ELEMENT_F16] = "float16", [ELEMENT_BF16] = "bfloat16",
        [ELEMENT_F32] = "float32", [ELEMENT_F64] = "float64",
    };
    return names[element_is_pointer(element) ? ELEMENT_PTR : element];
}

// Takes one character from the front of a string.
static uint32_t take_utf8(const uint8_t **cursor) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000}, replacement = 0xfffd;
    const uint8_t *bytes = (*cursor)++;
    if (*bytes < 0x80) return *bytes;
    if (*bytes < 0xc0 || *bytes >= 0xf8) return replacement;
    int more = 1 + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    uint32_t code = *bytes & 0x3fU >> more;
    for (int i = 1; i <= more; i++) {
        if (bytes[i] >> 6 != 2) return replacement;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return replacement;
    *cursor += more;
    return code;
}

void print_inert_string(Buffer *text, const char *string) {
    buffer_append_byte(text, '"');
    for (const uint8_t *cursor = (const uint8_t *)(string ? string : ""); *cursor;) {
        uint32_t code = take_utf8(&cursor);
        if (code > 0xffff)
            buffer_print(text, "\\u%04" PRIx32 "\\u%04" PRIx32, 0xd7c0 + (code >> 10), 0xdc00 + code % 0x400);
        else if (code < ' ' || code > '~' || strchr("\"\\*?", (int)code))
            buffer_print(text, "\\u%04" PRIx32, code);
        else
            buffer_append_byte(text, (uint8_t)code);
    }
    buffer_append_byte(text, '"');
}

void print_sizes(Buffer *text, const Type *tensor) {
    for (int axis = 0; axis < type_rank(tensor); axis++)
        buffer_print(text, "%s%" PRId64, axis ? ", " : "", type_dimension(tensor, axis));
}

void print_scale(Buffer *text, float scale) {
    size_t start = text->size;
    write_number(text, scalar_from_double(ELEMENT_F32, (double)scale));
    if (!strpbrk(buffer_string(text) + start, ".e")) buffer_append_string(text, ".0");
}

static void print_ports(Buffer *text, const char *key, const Ports *ports) {
    buffer_print(text, ", \"%s\": [", key);
    for (size_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        buffer_print(text, "%s{\"name\": ", i ? ", " : "");
        print_inert_string(text, port->name);
        buffer_print(text, ", \"type\": \"%s\", \"shape\": [", element_public_name(port->type->element));
        print_sizes(text, port->type);
        buffer_append_byte(text, ']');
        if (port->scaling.scale != 0) {
            buffer_append_string(text, ", \"scale\": ");
            print_scale(text, port->scaling.scale);
            buffer_print(text, ", \"zero_point\": %" PRId64, port->scaling.zero);
        }
        buffer_append_byte(text, '}');
    }
    buffer_append_byte(text, ']');
}

static void print_description(Buffer *text, const Module *module) {
    buffer_print(text, "{\"context_bytes\": %zu, \"entries\": [", module->context_size);
    for (size_t i = 0; i < module->entries.count; i++) {
        const ModelEntry *entry = &module->entries.items[i];
        buffer_print(text, "%s{\"name\": ", i ? ", " : "");
        print_inert_string(text, entry_short_name(entry));
        buffer_append_string(text, ", \"symbol\": ");
        print_inert_string(text, entry->function->symbol.name);
        const Function *parallel = find_parallel_entry(entry);
        if (parallel) {
            buffer_append_string(text, ", \"parallel_symbol\": ");
            print_inert_string(text, parallel->symbol.name);
        }
        print_ports(text, "inputs", &entry->inputs);
        print_ports(text, "outputs", &entry->outputs);
        buffer_append_byte(text, '}');
    }
    buffer_append_byte(text, ']');
    static const char *const keys[] = {
        [STATE_INPUT] = "state", [STATE_WEIGHT] = "weights", [STATE_OPTIMIZER] = "optimizer"};
    Ports states[COUNT_OF(keys)] = {0};
    for (size_t i = 0; i < module->states.count; i++) {
        const ModelState *state = &module->states.items[i];
        ARRAY_PUSH(module->scratch, &states[state_is_saved(state) ? state->kind : STATE_INPUT], state->port);
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (states[i].count) print_ports(text, keys[i], &states[i]);
    if (states[STATE_WEIGHT].count) buffer_print(text, ", \"saved_bytes\": %zu", saved_form(module).bytes);
    buffer_append_byte(text, '}');
}

void add_description(Module *module) {
    if (!module->entries.count || find_model_function(module, "describe")) return;
    Buffer text = {.arena = module->arena};
    print_description(&text, module);
    Global *json = module_add_global(module, module_fresh_name(module, "description"), LINKAGE_LOCAL, text.size + 1, 1);
    json->bytes = (const uint8_t *)buffer_string(&text);

    Function *describe = module_add_function(module, model_symbol_name(module, "describe"), LINKAGE_EXPORTED);
    describe->stage = STAGE_SCALAR;
    function_add_result(describe, "json", type_scalar(module, ELEMENT_PTR));
    Builder builder = builder_at_end(function_entry(describe));
    Value *address = build_address(&builder, &json->symbol);
    build_return(&builder, &address, 1);
}
