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
    Table *defined; // the names of the macros, statuses and types so far
    Table *stems;   // from what an argument's macros start with to the port that they describe
} Header;

typedef struct Argument {
    const Port *port;
    bool is_input;
    const char *name, *stem;
} Argument;

typedef struct Arguments {
    Argument *items;
    size_t count, capacity;
    Table names;
} Arguments;

// Gives `START_END`, which nothing that is declared later may be named.
static const char *define(const Header *header, const char *start, const char *end) {
    const char *name = arena_format(header->arena, "%s_%s", start, end);
    map_set(header->defined, name, strlen(name), header->defined);
    return name;
}

// ---- The names of arguments

static bool is_declarable(const ModelEntry *entry) {
    return entry->function->symbol.linkage == LINKAGE_EXPORTED && has_c_name(&entry->function->symbol);
}

static const char *role_of(bool is_input) { return is_input ? "input" : "output"; }

static void add_arguments(const Header *header, Arguments *arguments, const char *scope, const Ports *ports,
                          bool are_inputs) {
    for (size_t i = 0; i < ports->count; i++) {
        const Port *port = &ports->items[i];
        const char *name = c_parameter_name(&arguments->names, port->name, role_of(are_inputs));
        const char *stem = arena_format(header->arena, "%s_%s", scope, upper_case(header->arena, name));
        map_set(header->stems, stem, strlen(stem), (void *)port);
        ARRAY_PUSH(header->arena, arguments, (Argument){port, are_inputs, name, stem});
    }
}

static Arguments name_arguments(const Header *header, const ModelEntry *entry) {
    size_t run_count = header->module->entries.count / (ARRAY_LAST(&header->module->entries).is_step ? 2 : 1);
    const char *scope = run_count > 1 || entry->is_step ? upper_case(header->arena, entry->function->symbol.name)
                                                        : header->macro_prefix;
    Arguments arguments = {.names.arena = header->arena};
    c_parameter_name(&arguments.names, "context", "");
    add_arguments(header, &arguments, scope, &entry->inputs, true);
    add_arguments(header, &arguments, scope, &entry->outputs, false);
    return arguments;
}

static bool macros_agree(const Port *a, const Port *b) {
    Scaling x = a->scaling, y = b->scaling;
    return a->type->shape == b->type->shape &&
           (x.scale == 0 || y.scale == 0 || (x.scale == y.scale && x.zero == y.zero));
}

// Arguments of two entries can have one stem, as a run's `step_x` and a step's `x` do. Unless their macros agree, the
// last keeps it and the others are numbered. All entries must have been named, so that no number takes another's stem.
static const char *settle_stem(const Header *header, const Argument *argument) {
    const Port *port = argument->port, *owner;
    const char *stem = argument->stem;
    for (size_t number = 2; (owner = map_get(header->stems, stem, strlen(stem))) && !macros_agree(owner, port);
         number++)
        stem = arena_format(header->arena, "%s_%zu", argument->stem, number);
    if (!owner || port->scaling.scale != 0) map_set(header->stems, stem, strlen(stem), (void *)port);
    return stem;
}

// ---- Models

// Its name in the model and its type, for a comment.
static void print_port(Buffer *text, const Port *port) {
    print_inert_string(text, port->name);
    buffer_print(text, ", %s[", element_public_name(port->type->element));
    print_sizes(text, port->type);
    buffer_append_byte(text, ']');
}

static void print_macros(const Header *header, const Argument *argument) {
    Buffer *text = header->text;
    const Port *port = argument->port;
    const Type *type = port->type;
    const char *stem = settle_stem(header, argument);
    buffer_print(text, "\n/* %s: the %s ", argument->name, role_of(argument->is_input));
    print_port(text, port);
    buffer_print(text, " */\n#define %s %" PRId64 "\n", define(header, stem, "COUNT"), type->element_count);
    buffer_print(text, "#define %s %d\n", define(header, stem, "RANK"), type_rank(type));
    if (port->scaling.scale != 0) {
        buffer_print(text, "#define %s ", define(header, stem, "SCALE"));
        print_scale(text, port->scaling.scale);
        buffer_print(text, "f\n#define %s (%" PRId64 ")\n", define(header, stem, "ZERO_POINT"), port->scaling.zero);
    }
    if (!type_rank(type)) return;
    buffer_print(text, "#define %s {", define(header, stem, "SHAPE"));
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

static void print_entry(const Header *header, const ModelEntry *entry, Arguments *arguments) {
    Buffer parameters = {.arena = header->arena};
    for (size_t i = 0; i < arguments->count; i++) {
        const Argument *argument = &arguments->items[i];
        print_macros(header, argument);
        buffer_print(&parameters, ",\n%s%s *%s", argument->is_input ? "const " : "",
                     c_element(header->arena, argument->port->type->element), argument->name);
    }
    buffer_append_string(header->text, "\n/* Buffers are dense and row-major. An output may overlap no other argument. "
                                       "Returns a status. */\n");
    if (entry->is_step)
        buffer_append_string(header->text,
                             "/* Gives the loss of a batch, and updates the weights if that is finite. */\n");
    const char *ports = buffer_string(&parameters);
    print_prototype(header, &entry->function->symbol, ports);

    const Function *parallel = find_parallel_entry(entry);
    if (!parallel) return;
    const char *callback = c_parameter_name(&arguments->names, "parallel_for", "");
    const char *pool = c_parameter_name(&arguments->names, "pool", "");
    buffer_append_string(
        header->text, "\n/* The same on the caller's threads, with the same results. The callback may be null. */\n");
    print_prototype(header, &parallel->symbol,
                    arena_format(header->arena, ",\n%s_parallel_for *%s,\nvoid *%s%s", header->module->prefix, callback,
                                 pool, ports));
}

static void print_entries(const Header *header) {
    const ModelEntry *entries = header->module->entries.items;
    size_t count = header->module->entries.count;
    Arguments *arguments = NEW_ARRAY(header->arena, Arguments, count);
    for (size_t i = 0; i < count; i++)
        if (is_declarable(&entries[i])) arguments[i] = name_arguments(header, &entries[i]);
    for (size_t i = 0; i < count; i++)
        if (is_declarable(&entries[i])) print_entry(header, &entries[i], &arguments[i]);
}

static void print_parallel_for(const Header *header) {
    const char *prefix = header->module->prefix, *task = define(header, prefix, "task");
    buffer_print(
        header->text,
        "\n/* Calls task(argument, index) once for each index below range, in any order and on any threads, and "
        "returns\n"
        "   when all have. It is shaped like pthreadpool_parallelize_1d. The flags are 0. */\n"
        "typedef void %s(void *argument, size_t index);\n"
        "typedef void %s(void *pool, %s *task, void *argument, size_t range, uint32_t flags);\n",
        task, define(header, prefix, "parallel_for"), task);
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
    const char *name = define(header, header->module->prefix, "context");
    buffer_print(
        header->text,
        "\n/* All the memory that the model writes, outputs and stack aside. It may be too large for a stack.\n"
        "   It serves one caller at a time, and may be moved or copied between calls. */\n"
        "typedef struct %s {\n    %s opaque[%zu];\n} %s;\n",
        name, in_words ? "uint64_t" : "unsigned char", in_words ? size / sizeof(uint64_t) : size + !size, name);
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
    buffer_print(header->text, "*/\n#define %s %zu\n", define(header, header->macro_prefix, "SAVED_BYTES"), form.bytes);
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
        buffer_print(header->text, "\n/* The most stack that any call%s takes. */\n#define %s %zu\n",
                     header->module->threads > 1 ? " or task, the callback's own aside," : "",
                     define(header, header->macro_prefix, "STACK_BYTES"), bound);
}

static void print_model(const Header *header) {
    const Module *module = header->module;
    buffer_append_string(header->text, "\n/* Statuses. Each keeps its number for good. */\nenum {\n");
    const char *status = arena_format(header->arena, "%s_STATUS", header->macro_prefix);
    for (size_t i = 0; i < status_count; i++)
        buffer_print(header->text, "    %s = %zu%s /* %s */\n", define(header, status, statuses[i].name), i,
                     i + 1 < status_count ? "," : "", statuses[i].meaning);
    buffer_append_string(header->text, "};\n");
    print_stack_bound(header);
    print_context(header);
    print_model_function(header, "Takes uninitialized memory, and resets all state. Returns a status.", "int ", "init",
                         arena_format(header->arena, "%s_context *context", module->prefix));
    if (find_parallel_entry(&module->entries.items[0])) print_parallel_for(header);
    print_entries(header);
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
    Table defined = {.arena = arena}, stems = {.arena = arena};
    Header header = {
        .image = image, .module = module, .arena = arena, .text = &text, .defined = &defined, .stems = &stems};
    header.macro_prefix = upper_case(arena, module->prefix);
    header.declared = NEW_ARRAY(arena, bool, module->symbol_count);

    const char *guard = define(&header, arena_format(arena, "INGOT_GENERATED_%s", module->prefix), "H");
    buffer_print(&text,
                 "/* Generated by Ingot for %s, with --fp %s. Do not edit. */\n"
                 "#ifndef %s\n#define %s\n\n"
                 "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                 "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
                 image->target->name, module->relaxed ? "fast" : "strict", guard, guard);
    if (module->entries.count) print_model(&header);
    declare_exports(&text, image, header.declared, &defined);
    buffer_append_string(&text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    sink_write(sink, text.bytes, text.size);
    arena_release(arena, mark);
}
