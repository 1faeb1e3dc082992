// The top level is read first, skipping the bodies, so that every symbol and signature is known when they are read.
#include "ir/parser.h"

#include "base/integer.h"
#include "ir/body_parser.h"
#include "ir/notation.h"
#include "ir/verifier.h"

#include <inttypes.h>
#include <string.h>

enum { LARGEST_ALIGNMENT = 4096, LARGEST_DATA = 1 << 30 };

typedef struct Definition {
    Function *function;
    Place place;
    Declarations parameters;
    Lexer body;
} Definition;

// An address inside data, whose symbol may be defined further on.
typedef struct PendingAddress {
    Global *global;
    size_t index;
    Lexer symbol;
} PendingAddress;

typedef struct Parser {
    Lexer lexer;
    Module *module;
    ARRAY(Definition) definitions;
    ARRAY(Lexer) entries;
    ARRAY(PendingAddress) addresses;
} Parser;

static const char *read_new_symbol(Lexer *lexer) {
    Token token = lexer_expect_kind(lexer, TOKEN_SYMBOL, "a symbol such as '@name'");
    const char *name = token_to_name(lexer, &token);
    if (!*name) lexer_fail(lexer, token.place, "a symbol needs a name");
    if (module_find_symbol(lexer->module, name))
        lexer_fail(lexer, token.place, "%s is already defined", token_describe(lexer, &token));
    return name;
}

// ---- Functions

// `(type, name: type, "any name": type)`, which may end in `...` unless `variadic` is null.
static Ports read_ports(Lexer *lexer, bool *variadic) {
    Ports ports = {0};
    lexer_expect(lexer, "(");
    while (lexer_next_item(lexer, ports.count, ")")) {
        if (variadic && lexer_accept(lexer, "...")) {
            *variadic = true;
            lexer_expect(lexer, ")");
            break;
        }
        Port port = {0};
        Token first = lexer->token, second = lexer_peek(lexer);
        if (token_is(&second, ":") &&
            (first.kind == TOKEN_WORD || first.kind == TOKEN_STRING || first.kind == TOKEN_VALUE)) {
            port.name = token_to_name(lexer, &first);
            lexer_take(lexer);
            lexer_take(lexer);
        }
        port.type = read_type(lexer);
        port.scaling = read_scaling(lexer);
        ARRAY_PUSH(lexer->module->arena, &ports, port);
    }
    return ports;
}

static Ports read_results(Lexer *lexer) {
    Ports results = {0};
    if (!lexer_accept(lexer, "->")) return results;
    if (token_is(&lexer->token, "(")) return read_ports(lexer, NULL);
    const Type *type = read_type(lexer);
    Scaling scaling = read_scaling(lexer);
    ARRAY_PUSH(lexer->module->arena, &results, (Port){.type = type, .scaling = scaling});
    return results;
}

static size_t count_tensors(const Ports *ports) {
    size_t count = 0;
    for (size_t i = 0; i < ports->count; i++) count += ports->items[i].type->kind == TYPE_TENSOR;
    return count;
}

// Data is bound to a model's ports by name, so each needs one of its own. A name that is taken gets underscores at its
// end, which a C header leaves out.
static void name_ports(Module *module, Ports *ports, const char *stem) {
    Table latest = {.arena = module->scratch}; // by each name, the last port so far that asked for it
    for (size_t i = 0; i < ports->count; i++) {
        Port *port = &ports->items[i];
        if (!port->name) port->name = arena_format(module->arena, "%s%zu", stem, i);
        if (!map_get(&latest, port->name, strlen(port->name))) map_set(&latest, port->name, strlen(port->name), port);
    }
    for (size_t i = 0; i < ports->count; i++) {
        Port *port = &ports->items[i];
        const char *wanted = port->name;
        const Port *namesake = map_get(&latest, wanted, strlen(wanted));
        if (namesake == port) continue;
        for (; namesake; namesake = map_get(&latest, port->name, strlen(port->name)))
            port->name = arena_format(module->arena, "%s_", namesake->name);
        map_set(&latest, wanted, strlen(wanted), port);
        map_set(&latest, port->name, strlen(port->name), port);
    }
}

// From the parameters to the opening brace.
static Declarations read_signature(Lexer *lexer, Function *function) {
    lexer_expect(lexer, "(");
    Declarations parameters = read_declarations(lexer, true);
    for (size_t i = 0; i < parameters.count; i++) {
        function_add_parameter(function, parameters.items[i].port.name, parameters.items[i].port.type);
        ARRAY_LAST(&function->parameters).scaling = parameters.items[i].port.scaling;
    }
    function->results = read_results(lexer);
    if (function->stage == STAGE_SCALAR && count_tensors(&function->parameters) + count_tensors(&function->results)) {
        function->stage = STAGE_TENSOR;
        name_ports(lexer->module, &function->parameters, "input");
        name_ports(lexer->module, &function->results, "output");
    }
    if (lexer->token.kind == TOKEN_NEWLINE) lexer_take(lexer);
    return parameters;
}

static void skip_body(Lexer *lexer, Place opening) {
    for (size_t depth = 1; depth;) {
        Token token = lexer_take(lexer);
        if (token.kind == TOKEN_END) lexer_fail(lexer, opening, "this '{' is never closed");
        depth += token_is(&token, "{");
        depth -= token_is(&token, "}");
    }
    // A bracket that is left open is reported where the body is read.
    lexer->open_brackets = 0;
}

static void read_function(Parser *parser, Linkage linkage, Stage stage) {
    Lexer *lexer = &parser->lexer;
    Definition definition = {.place = lexer->token.place};
    Function *function = definition.function = module_add_function(parser->module, read_new_symbol(lexer), linkage);
    function->stage = stage;
    if (linkage == LINKAGE_EXTERNAL) {
        function->parameters = read_ports(lexer, &function->variadic);
        function->results = read_results(lexer);
        if (count_tensors(&function->parameters) + count_tensors(&function->results))
            lexer_fail(lexer, definition.place, "an 'extern' function cannot take or give a tensor\nPass a ptr.");
    } else {
        definition.parameters = read_signature(lexer, function);
        Place opening = lexer->token.place;
        lexer_expect(lexer, "{");
        definition.body = *lexer;
        skip_body(lexer, opening);
    }
    ARRAY_PUSH(parser->module->scratch, &parser->definitions, definition);
}

static void refuse_defect(const Lexer *lexer, const Definition *definition) {
    Defect defect = function_find_defect(definition->function);
    if (!defect.message) return;
    const Origin *origin = defect.origin;
    lexer_fail(lexer, origin ? (Place){origin->line, origin->column} : definition->place, "%s", defect.message);
}

// ---- Data

static void append_zeros(Buffer *bytes, size_t size) {
    size_t missing = size - bytes->size;
    if (missing) memset(buffer_extend(bytes, missing), 0, missing);
}

// `@symbol`, `@symbol + 8` or `@symbol - 8`.
static void read_address(Parser *parser, Global *global, size_t offset) {
    Lexer *lexer = &parser->lexer;
    ARRAY_PUSH(parser->module->scratch, &parser->addresses, (PendingAddress){global, global->addresses.count, *lexer});
    lexer_take(lexer);
    bool minus = lexer_accept(lexer, "-");
    bool attached = lexer->token.kind == TOKEN_NUMBER && strchr("+-", *lexer->token.text);
    int64_t addend = minus || attached || lexer_accept(lexer, "+")
                         ? read_integer_between(lexer, -INT32_MAX, INT32_MAX, "an offset")
                         : 0;
    ARRAY_PUSH(parser->module->arena, &global->addresses, (DataAddress){offset, NULL, minus ? -addend : addend});
}

static void read_pointers(Parser *parser, Global *global, Buffer *bytes) {
    Lexer *lexer = &parser->lexer;
    Element element = module_element(parser->module, ELEMENT_PTR);
    size_t size = element_bytes(element);
    lexer_expect(lexer, "(");
    for (size_t i = 0; lexer_next_item(lexer, i, ")"); i++) {
        uint64_t bits = 0;
        if (lexer->token.kind == TOKEN_SYMBOL) {
            read_address(parser, global, bytes->size);
        } else {
            Token token = lexer_take(lexer);
            bits = token_to_number(lexer, &token, element).bits;
        }
        write_integer(buffer_extend(bytes, size), size, parser->module->traits.big_endian, bits);
    }
}

static void resolve_address(PendingAddress *pending) {
    Place place = pending->symbol.token.place;
    Symbol *symbol = pending->global->addresses.items[pending->index].symbol = read_symbol(&pending->symbol);
    if (symbol->function && symbol->function->stage == STAGE_TENSOR)
        lexer_fail(&pending->symbol, place, "a tensor function has no address");
    symbol->address_taken = true;
}

// Gives the type of the part's numbers, or null for mere bytes.
static const Type *read_data_part(Parser *parser, Global *global, Buffer *bytes) {
    Lexer *lexer = &parser->lexer;
    if (token_is(&lexer->token, "..."))
        lexer_fail(lexer, lexer->token.place, "this data was left out\nPrint the program again with its weights.");
    if (lexer->token.kind == TOKEN_STRING) {
        read_string(lexer, bytes);
        return NULL;
    }
    if (lexer_accept(lexer, "hex")) {
        read_hex(lexer, bytes);
        return NULL;
    }
    const Type *type = token_to_type(lexer, &lexer->token);
    if (!type || type->kind != TYPE_SCALAR)
        lexer_fail_expected(lexer, "data such as 'i32 (1, 2)', a string, 'hex \"00ff\"' or 'zeros 16'");
    lexer_take(lexer);
    if (element_is_pointer(type->element))
        read_pointers(parser, global, bytes);
    else
        read_elements(lexer, type->element, lexer->module->traits.big_endian, bytes);
    return type;
}

static void read_global(Parser *parser, Linkage linkage, bool writable) {
    Lexer *lexer = &parser->lexer;
    Global *global = module_add_global(lexer->module, read_new_symbol(lexer), linkage, 0, 1);
    global->writable = writable;
    if (linkage == LINKAGE_EXTERNAL) return;
    bool aligned = lexer_accept(lexer, "align");
    if (aligned) {
        Place place = lexer->token.place;
        global->alignment = (size_t)read_integer_between(lexer, 1, LARGEST_ALIGNMENT, "an alignment");
        if (global->alignment & (global->alignment - 1)) lexer_fail(lexer, place, "an alignment is a power of two");
    }
    lexer_expect(lexer, "=");
    Buffer bytes = {.arena = lexer->module->arena}; // stays empty while there are only zeros
    do {
        if (lexer_accept(lexer, "zeros")) {
            int64_t room = larger(LARGEST_DATA - (int64_t)global->size, 0);
            global->size += (size_t)read_integer_between(lexer, 0, room, "a number of bytes");
            continue;
        }
        append_zeros(&bytes, global->size);
        bool first = !bytes.size;
        const Type *type = read_data_part(parser, global, &bytes);
        global->element = first || type == global->element ? type : NULL;
        if (!aligned && type && type_bytes(type) > global->alignment) global->alignment = type_bytes(type);
        global->size = bytes.size;
    } while (lexer_accept(lexer, ","));
    if (global->element && global->size % type_bytes(global->element)) global->element = NULL;
    if (bytes.size || !writable) budget_spend_constant(lexer->module->session, (int64_t)global->size);
    if (!bytes.size) return;
    append_zeros(&bytes, global->size);
    global->bytes = bytes.bytes;
}

// ---- Modules

static bool has_entry_signature(const ModelEntry *entry) {
    const Function *function = entry->function;
    if (!function || function->symbol.linkage != LINKAGE_EXPORTED || function->results.count != 1 ||
        function->results.items[0].type != type_scalar(function->module, ELEMENT_I32) ||
        function->parameters.count != 1 + entry->inputs.count + entry->outputs.count)
        return false;
    for (size_t i = 0; i < function->parameters.count; i++)
        if (function->parameters.items[i].type != type_scalar(function->module, ELEMENT_PTR)) return false;
    return true;
}

static void read_entry_ports(Lexer *lexer, ModelEntry *entry) {
    Place place = lexer->token.place;
    entry->inputs = read_ports(lexer, NULL);
    entry->outputs = read_results(lexer);
    if (count_tensors(&entry->inputs) + count_tensors(&entry->outputs) != entry->inputs.count + entry->outputs.count)
        lexer_fail(lexer, place, "an entry's inputs and outputs are tensors");
}

static void add_entry(Lexer *lexer) {
    Module *module = lexer->module;
    Place place = lexer->token.place;
    ModelEntry entry = {.function = read_symbol(lexer)->function};
    read_entry_ports(lexer, &entry);
    if (!has_entry_signature(&entry))
        lexer_fail(lexer, place,
                   "an entry is an exported function that returns an i32, and takes a ptr for the context and one for "
                   "each input and output");
    name_ports(module, &entry.inputs, "input");
    name_ports(module, &entry.outputs, "output");
    ARRAY_PUSH(module->arena, &module->entries, entry);
}

// The number is judged before anything after it is read, since a later version may have other tokens.
static void read_version(Lexer *lexer) {
    if (!lexer_accept(lexer, "version")) return;
    Token token = lexer->token;
    uint64_t version = token_to_number(lexer, &token, ELEMENT_U32).bits;
    if (!version) lexer_fail(lexer, token.place, "versions count from 1");
    if (version > IR_VERSION)
        lexer_fail(lexer, token.place,
                   "this is version %" PRIu64 " of the IR, and this Ingot reads up to version %d\nUse a newer Ingot.",
                   version, IR_VERSION);
    lexer_take(lexer);
}

static void read_top_statement(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    if (token_is(&lexer->token, "version"))
        lexer_fail(lexer, lexer->token.place, "'version' can only be the first statement");
    if (lexer_accept(lexer, "type")) {
        const Type *type = read_type_definition(lexer);
        ARRAY_PUSH(parser->module->arena, &parser->module->defined_types, type);
        return;
    }
    if (lexer_accept(lexer, "context")) {
        parser->module->context_size = (size_t)read_integer_between(lexer, 0, PTRDIFF_MAX / 2, "a number of bytes");
        return;
    }
    if (lexer_accept(lexer, "entry")) {
        ARRAY_PUSH(parser->module->scratch, &parser->entries, *lexer);
        lexer_expect_kind(lexer, TOKEN_SYMBOL, "a symbol such as '@name'");
        read_entry_ports(lexer, &(ModelEntry){0});
        return;
    }
    Linkage linkage = lexer_accept(lexer, "export")   ? LINKAGE_EXPORTED
                      : lexer_accept(lexer, "extern") ? LINKAGE_EXTERNAL
                                                      : LINKAGE_LOCAL;
    bool machine = lexer_accept(lexer, "machine"), writable = !machine && lexer_accept(lexer, "writable");
    if (!writable && lexer_accept(lexer, "function"))
        read_function(parser, linkage, machine ? STAGE_MACHINE : STAGE_SCALAR);
    else if (!machine && lexer_accept(lexer, "data"))
        read_global(parser, linkage, writable);
    else
        lexer_fail_expected(lexer, machine ? "'function'" : writable ? "'data'" : "'function', 'data' or 'type'");
}

// A null `only` stands for every function.
static void parse(Module *module, const char *path, const char *text, size_t size, const char *only) {
    ArenaMark mark = arena_mark(module->scratch);
    Parser parser = {.lexer = lexer_create(module, path, text, size), .module = module};
    read_version(&parser.lexer);
    while (parser.lexer.token.kind != TOKEN_END) {
        if (parser.lexer.token.kind == TOKEN_NEWLINE)
            lexer_take(&parser.lexer);
        else
            read_top_statement(&parser);
    }
    for (size_t i = 0; i < parser.addresses.count; i++) resolve_address(&parser.addresses.items[i]);
    Table ops = {.arena = module->arena};
    for (size_t i = 0; i < parser.definitions.count; i++) {
        Definition *definition = &parser.definitions.items[i];
        // An outline is read before the target is known, and so cannot know its ops.
        if (only &&
            (strcmp(definition->function->symbol.name, only) != 0 || definition->function->stage == STAGE_MACHINE))
            continue;
        if (definition->function->symbol.linkage != LINKAGE_EXTERNAL)
            read_body(&definition->body, definition->function, &definition->parameters, &ops);
        refuse_defect(&parser.lexer, definition);
    }
    for (size_t i = 0; i < parser.entries.count; i++) add_entry(&parser.entries.items[i]);
    arena_release(module->scratch, mark);
}

// The first entry of a program is the one that runs the model, and entries keep the order of their functions.
static void put_main_before_other_entries(Module *module) {
    Function **functions = module->functions.items, **first = NULL;
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *function = functions[i];
        if (function->stage != STAGE_TENSOR || function->symbol.linkage != LINKAGE_EXPORTED) continue;
        if (!first) first = &functions[i];
        if (strcmp(function->symbol.name, "main") != 0) continue;
        memmove(first + 1, first, (size_t)(&functions[i] - first) * sizeof(Function *));
        *first = function;
    }
}

void parse_module(Module *module, const char *path, const char *text, size_t size) {
    parse(module, path, text, size, NULL);
    put_main_before_other_entries(module);
}

void parse_outline(Module *module, const char *path, const char *text, size_t size, const char *name) {
    parse(module, path, text, size, name);
}

void parse_prelude_function(Function *function, const char *text, Function *(*find_routine)(Module *, const char *)) {
    Module *module = function->module;
    ArenaMark mark = arena_mark(module->scratch);
    Lexer lexer = lexer_create(module, "prelude", text, strlen(text));
    lexer.find_routine = find_routine;
    lexer_expect(&lexer, "function");
    lexer_expect_kind(&lexer, TOKEN_SYMBOL, "a symbol such as '@name'");
    function->stage = STAGE_SCALAR;
    Declarations parameters = read_signature(&lexer, function);
    lexer_expect(&lexer, "{");
    read_body(&lexer, function, &parameters, &(Table){.arena = module->arena});
    arena_release(module->scratch, mark);
}

// A space in `words` stands for any spaces and tabs.
static bool opens_with(const char *text, const char *end, const char *words) {
    for (; *words; words++) {
        const char *start = text;
        while (*words == ' ' && text < end && (*text == ' ' || *text == '\t')) text++;
        if (text == start && (text == end || *text++ != *words)) return false;
    }
    return true;
}

bool is_ir_text(const char *text, size_t size) {
    static const char *const openings[] = {"version ", "type $",  "function @", "data @",
                                           "export ",  "extern ", "machine f",  "writable d"};
    size_t at = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    for (bool in_comment = false; at < size; at++) {
        in_comment = text[at] == '#' || (in_comment && text[at] != '\n' && text[at] != '\r');
        if (!in_comment && text[at] != ' ' && text[at] != '\t' && text[at] != '\r' && text[at] != '\n') break;
    }
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (opens_with(text + at, text + size, openings[i])) return true;
    return false;
}
