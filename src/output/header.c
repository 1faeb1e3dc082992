#include "output/header.h"

#include "kernel/saved.h"
#include "output/c_names.h"
#include "output/declarations.h"
#include "output/description.h"

#include <inttypes.h>
#include <string.h>

const StatusInfo statuses[] = {
    [MODEL_OK] = {"OK", "success", ""},
    [MODEL_INDEX_OUT_OF_RANGE] = {"INDEX_OUT_OF_RANGE", "an index is out of range",
                                  "Check the inputs that are indices."},
    [MODEL_ASSERTION_FAILED] = {"ASSERTION_FAILED", "an assertion failed",
                                "Check the inputs against the model's needs."},
    [MODEL_UNSUPPORTED_CPU] = {"UNSUPPORTED_CPU", "this CPU lacks the level that the code is for",
                               "Use a lower --cpu."},
    [MODEL_WRONG_SAVED_STATE] = {"WRONG_SAVED_STATE", "the saved state is not of these weights and this optimizer",
                                 "Restore all that a model with the same --train and --wrt has saved."},
};
const size_t status_count = COUNT_OF(statuses);

enum { LONGEST_PROTOTYPE = 110 };

typedef struct Header {
    const Image *image;
    const Module *module;
    Arena *arena;
    Buffer *text;
    const char *macro_prefix;
    bool *declared; // by symbol id
} Header;

// ---- Models

// Its name in the model and its type, for a comment.
static void print_port(Buffer *text, const Port *port) {
    print_inert_string(text, port->name);
    buffer_print(text, ", %s[", element_public_name(port->type->element));
    print_sizes(text, port->type);
    buffer_append_byte(text, ']');
}

// Prints an argument's macros, and adds it to the parameters, which have a line each.
static void print_argument(const Header *header, Buffer *parameters, Table *names, const char *scope, const Port *port,
                           bool input) {
    Buffer *text = header->text;
    const Type *type = port->type;
    const char *role = input ? "input" : "output", *name = c_parameter_name(names, port->name, role);
    buffer_print(parameters, ",\n%s%s *%s", input ? "const " : "", c_element(header->arena, type->element), name);

    const char *macro = arena_format(header->arena, "%s_%s", scope, upper_case(header->arena, name));
    buffer_print(text, "\n/* %s: the %s ", name, role);
    print_port(text, port);
    buffer_print(text, " */\n#define %s_COUNT %" PRId64 "\n", macro, type->element_count);
    buffer_print(text, "#define %s_RANK %d\n", macro, type_rank(type));
    if (port->scaling.scale != 0) {
        buffer_print(text, "#define %s_SCALE ", macro);
        print_scale(text, port->scaling.scale);
        buffer_print(text, "f\n#define %s_ZERO_POINT (%" PRId64 ")\n", macro, port->scaling.zero);
    }
    if (!type_rank(type)) return;
    buffer_print(text, "#define %s_SHAPE {", macro);
    print_sizes(text, type);
    buffer_append_string(text, "}\n");
}

// Each of the parameters that follow the context starts a line, which is kept only in a long prototype.
static void print_prototype(const Header *header, const Symbol *symbol, const char *others) {
    const char *parameters = arena_format(header->arena, "%s_context *context%s", header->module->prefix, others);
    buffer_print(header->text, "int %s(", symbol->name);
    bool one_line = strlen(symbol->name) + strlen(parameters) <= LONGEST_PROTOTYPE;
    for (const char *c = parameters; *c; c++) {
        if (*c == '\n')
            buffer_append_string(header->text, one_line ? " " : "\n    ");
        else
            buffer_append(header->text, c, 1);
    }
    buffer_append_string(header->text, ");\n");
    header->declared[symbol->id] = true;
}

static void print_entry(const Header *header, const ModelEntry *entry) {
    const Symbol *symbol = &entry->function->symbol;
    if (symbol->linkage != LINKAGE_EXPORTED || !has_c_name(symbol)) return;
    size_t run_count = header->module->entries.count / (ARRAY_LAST(&header->module->entries).is_step ? 2 : 1);
    const char *scope =
        run_count > 1 || entry->is_step ? upper_case(header->arena, symbol->name) : header->macro_prefix;
    Buffer parameters = {.arena = header->arena};
    Table names = {.arena = header->arena};
    c_parameter_name(&names, "context", "");
    for (size_t i = 0; i < entry->inputs.count; i++)
        print_argument(header, &parameters, &names, scope, &entry->inputs.items[i], true);
    for (size_t i = 0; i < entry->outputs.count; i++)
        print_argument(header, &parameters, &names, scope, &entry->outputs.items[i], false);
    buffer_append_string(header->text, "\n/* Buffers are dense and row-major. An output may overlap no other argument. "
                                       "Returns a status. */\n");
    if (entry->is_step)
        buffer_append_string(header->text,
                             "/* Gives the loss of a batch, and updates the weights if that is finite. */\n");
    const char *ports = buffer_string(&parameters);
    print_prototype(header, symbol, ports);

    const Function *parallel = find_parallel_entry(entry);
    if (!parallel) return;
    const char *callback = c_parameter_name(&names, "parallel_for", ""), *pool = c_parameter_name(&names, "pool", "");
    buffer_append_string(
        header->text, "\n/* The same on the caller's threads, with the same results. The callback may be null. */\n");
    print_prototype(header, &parallel->symbol,
                    arena_format(header->arena, ",\n%s_parallel_for *%s,\nvoid *%s%s", header->module->prefix, callback,
                                 pool, ports));
}

static void print_parallel_for(const Header *header) {
    const char *prefix = header->module->prefix;
    buffer_print(
        header->text,
        "\n/* Calls task(argument, index) once for each index below range, in any order and on any threads, and "
        "returns\n"
        "   when all have. It is shaped like pthreadpool_parallelize_1d. The flags are 0. */\n"
        "typedef void %s_task(void *argument, size_t index);\n"
        "typedef void %s_parallel_for(void *pool, %s_task *task, void *argument, size_t range, uint32_t flags);\n",
        prefix, prefix, prefix);
}

static void print_model_function(const Header *header, const char *comment, const char *result, const char *suffix,
                                 const char *parameters) {
    const Function *function = find_model_function(header->module, suffix);
    if (!function) return;
    buffer_print(header->text, "\n/* %s */\n%s%s(%s);\n", comment, result, function->symbol.name, parameters);
    header->declared[function->symbol.id] = true;
}

static void print_context(const Header *header) {
    size_t size = header->module->context_size;
    bool in_words = size && size % sizeof(uint64_t) == 0;
    buffer_print(
        header->text,
        "\n/* All the memory that the model writes, outputs and stack aside. It may be too large for a stack.\n"
        "   It serves one caller at a time, and may be moved or copied between calls. */\n"
        "typedef struct %s_context {\n    %s opaque[%zu];\n} %s_context;\n",
        header->module->prefix, in_words ? "uint64_t" : "unsigned char",
        in_words ? size / sizeof(uint64_t) : size + !size, header->module->prefix);
    for (size_t i = 0; i < header->module->states.count; i++) {
        const ModelState *kept = &header->module->states.items[i];
        if (state_is_saved(kept)) continue;
        buffer_print(header->text, "/* It keeps the %s ", kept->kind == STATE_VARIABLE ? "variable" : "input");
        print_port(header->text, &kept->port);
        buffer_print(header->text, ", from call to call: %s at first. */\n",
                     kept->first ? "the model's value" : "zero");
    }
}

static void print_saving(const Header *header) {
    SavedForm form = saved_form(header->module);
    if (!form.count) return;
    buffer_append_string(
        header->text,
        "\n/* The saved state is the same on every target. After a header, it has these, little-endian:\n");
    for (size_t i = 0, offset = SAVED_HEADER_BYTES; i < form.count; offset += type_bytes(form.tensors[i++].port.type)) {
        buffer_print(header->text, "   at %zu, ", offset);
        print_port(header->text, &form.tensors[i].port);
        buffer_append_byte(header->text, '\n');
    }
    const char *prefix = header->module->prefix;
    buffer_print(header->text, "*/\n#define %s_SAVED_BYTES %zu\n", header->macro_prefix, form.bytes);
    print_model_function(header, "Writes that many bytes, at any alignment. Returns a status.", "int ", "save",
                         arena_format(header->arena, "const %s_context *context, void *saved", prefix));
    print_model_function(header, "Puts them into an initialized context, or leaves it as it was. Returns a status.",
                         "int ", "restore",
                         arena_format(header->arena, "%s_context *context, const void *saved, size_t size", prefix));
}

static void print_stack_bound(const Header *header) {
    size_t bound = 0;
    for (size_t i = 0; i < header->image->symbols.count; i++) {
        const PlacedSymbol *placed = &header->image->symbols.items[i];
        if (placed->symbol->linkage == LINKAGE_EXPORTED && placed->stack_bound > bound) bound = placed->stack_bound;
    }
    if (bound != SIZE_MAX)
        buffer_print(header->text, "\n/* The most stack that any call%s takes. */\n#define %s_STACK_BYTES %zu\n",
                     header->module->threads > 1 ? " or task, the callback's own aside," : "", header->macro_prefix,
                     bound);
}

static void print_model(const Header *header) {
    const Module *module = header->module;
    buffer_append_string(header->text, "\n/* Statuses. Each keeps its number for good. */\nenum {\n");
    for (size_t i = 0; i < status_count; i++)
        buffer_print(header->text, "    %s_STATUS_%s = %zu%s /* %s */\n", header->macro_prefix, statuses[i].name, i,
                     i + 1 < status_count ? "," : "", statuses[i].meaning);
    buffer_append_string(header->text, "};\n");
    print_stack_bound(header);
    print_context(header);
    print_model_function(header, "Takes uninitialized memory, and resets all state. Returns a status.", "int ", "init",
                         arena_format(header->arena, "%s_context *context", module->prefix));
    if (find_parallel_entry(&module->entries.items[0])) print_parallel_for(header);
    for (size_t i = 0; i < module->entries.count; i++) print_entry(header, &module->entries.items[i]);
    print_saving(header);
    print_model_function(header, "The size of a context, for callers that cannot read this header.", "size_t ",
                         "context_size", "void");
    print_model_function(header, "JSON: the entry points, and each argument's name, type and shape.", "const char *",
                         "describe", "void");
}

void write_header(const Image *image, Sink sink) {
    const Module *module = image->module;
    Arena *arena = module->scratch;
    ArenaMark mark = arena_mark(arena);
    Buffer text = {.arena = arena};
    Header header = {.image = image, .module = module, .arena = arena, .text = &text};
    header.macro_prefix = upper_case(arena, module->prefix);
    header.declared = NEW_ARRAY(arena, bool, module->symbol_count);

    buffer_print(&text,
                 "/* Generated by Ingot for %s, with --fp %s. Do not edit. */\n"
                 "#ifndef INGOT_GENERATED_%s_H\n#define INGOT_GENERATED_%s_H\n\n"
                 "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                 "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
                 image->target->name, module->relaxed ? "fast" : "strict", module->prefix, module->prefix);
    if (module->entries.count) print_model(&header);
    declare_exports(&text, image, header.declared);
    buffer_append_string(&text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    sink_write(sink, text.bytes, text.size);
    arena_release(arena, mark);
}
