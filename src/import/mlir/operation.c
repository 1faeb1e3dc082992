// Operations, in the generic form and in the custom forms of the few that have one.
#include "import/mlir/syntax.h"
#include "import/wording.h"
#include "ir/notation.h"

enum { MOST_RESULTS = 1 << 20 };

static MlirOperation *parse_operation(MlirParser *parser);

static void add_attribute(MlirParser *parser, MlirOperation *operation, const char *name, TfAttribute attribute) {
    attribute.name = name;
    ARRAY_PUSH(parser->arena, &operation->attributes, attribute);
}

static void add_text(MlirParser *parser, MlirOperation *operation, const char *name, Token token) {
    add_attribute(parser, operation, name, (TfAttribute){.kind = TF_KIND_TEXT, .text = mlir_text(parser, token)});
}

static void accept_dictionary(MlirParser *parser, MlirAttributes *attributes) {
    if (mlir_at(parser, "{")) mlir_parse_dictionary(parser, attributes);
}

static bool at_value(const MlirParser *parser) {
    return parser->lexer.token.kind == TOKEN_VALUE && *parser->lexer.token.text == '%';
}

static bool at_label(const MlirParser *parser) { return parser->lexer.token.kind == TOKEN_VALUE && !at_value(parser); }

static Token expect_value(MlirParser *parser) {
    if (!at_value(parser)) lexer_fail_expected(&parser->lexer, "a value");
    return lexer_take(&parser->lexer);
}

static void parse_operand(MlirParser *parser, MlirOperation *operation) {
    Lexer *lexer = &parser->lexer;
    MlirValue operand = {expect_value(parser), 0};
    if (lexer->token.kind == TOKEN_TYPE_NAME && *lexer->token.text == '#' && is_digit(lexer->token.text[1])) {
        mlir_resume(lexer, lexer->token.text + 1);
        operand.number = (size_t)read_integer_between(lexer, 0, MOST_RESULTS, "a result's number");
    }
    ARRAY_PUSH(parser->arena, &operation->operands, operand);
}

static void parse_operands(MlirParser *parser, MlirOperation *operation, const char *closer) {
    for (size_t i = 0; lexer_next_item(&parser->lexer, i, closer); i++) parse_operand(parser, operation);
}

// Goes on to the closing parenthesis, and returns a dictionary for each item. Only a definition's arguments have names.
static TfAttribute parse_arguments(MlirParser *parser, MlirRegion *region) {
    MlirAttributes dictionaries = {0};
    for (size_t i = 0; lexer_next_item(&parser->lexer, i, ")"); i++) {
        if (at_value(parser)) {
            ARRAY_PUSH(parser->arena, &region->arguments, (MlirValue){expect_value(parser), 1});
            lexer_expect(&parser->lexer, ":");
        }
        ARRAY_PUSH(parser->arena, &region->types, mlir_parse_type(parser));
        MlirAttributes entries = {0};
        accept_dictionary(parser, &entries);
        ARRAY_PUSH(parser->arena, &dictionaries, mlir_list(entries));
        mlir_parse_location(parser);
    }
    return mlir_list(dictionaries);
}

static void parse_region(MlirParser *parser, MlirOperation *operation, MlirRegion region) {
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, "{");
    if (at_label(parser)) {
        lexer_take(lexer);
        if (lexer_accept(lexer, "(")) parse_arguments(parser, &region);
        lexer_expect(lexer, ":");
    }
    if (region.arguments.count != region.types.count)
        lexer_fail(lexer, operation->place, "an argument of this operation's region has no name");
    while (!lexer_accept(lexer, "}")) {
        if (at_label(parser))
            lexer_fail(
                lexer, lexer->token.place,
                "a region may have only one block\nKeep control flow as tf.If and tf.While, or as their regions.");
        ARRAY_PUSH(parser->arena, &region.operations, parse_operation(parser));
    }
    ARRAY_PUSH(parser->arena, &operation->regions, region);
}

static void parse_generic(MlirParser *parser, MlirOperation *operation) {
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, "(");
    parse_operands(parser, operation, ")");
    if (lexer_accept(lexer, "<")) {
        mlir_parse_dictionary(parser, &operation->attributes);
        lexer_expect(lexer, ">");
    }
    if (lexer_accept(lexer, "("))
        for (size_t i = 0; lexer_next_item(lexer, i, ")"); i++) parse_region(parser, operation, (MlirRegion){0});
    accept_dictionary(parser, &operation->attributes);
    lexer_expect(lexer, ":");
    if (!mlir_at(parser, "(")) lexer_fail_expected(lexer, "'('");
    mlir_parse_signature(parser, &operation->operand_types, &operation->result_types);
    if (operation->operand_types.count != operation->operands.count)
        lexer_fail(lexer, operation->place, "this operation has %zu operands, but types for %zu",
                   operation->operands.count, operation->operand_types.count);
    if (operation->results.count && operation->result_types.count != operation->result_count)
        lexer_fail(lexer, operation->place, "this operation has %zu results, but types for %zu",
                   operation->result_count, operation->result_types.count);
    operation->result_count = operation->result_types.count;
}

// ---- Custom forms

static void parse_module(MlirParser *parser, MlirOperation *operation) {
    if (parser->lexer.token.kind == TOKEN_SYMBOL) lexer_take(&parser->lexer);
    if (lexer_accept(&parser->lexer, "attributes")) mlir_parse_dictionary(parser, &operation->attributes);
    parse_region(parser, operation, (MlirRegion){0});
}

static void parse_function(MlirParser *parser, MlirOperation *operation) {
    Lexer *lexer = &parser->lexer;
    MlirRegion body = {0};
    if (lexer->token.kind == TOKEN_WORD) add_text(parser, operation, "sym_visibility", lexer_take(lexer));
    add_text(parser, operation, "sym_name", lexer_expect_kind(lexer, TOKEN_SYMBOL, "the function's name"));
    lexer_expect(lexer, "(");
    add_attribute(parser, operation, "arg_attrs", parse_arguments(parser, &body));
    if (lexer_accept(lexer, "->")) {
        if (lexer_accept(lexer, "("))
            add_attribute(parser, operation, "res_attrs", parse_arguments(parser, &(MlirRegion){0}));
        else
            mlir_parse_type(parser);
    }
    if (lexer_accept(lexer, "attributes")) mlir_parse_dictionary(parser, &operation->attributes);
    if (mlir_at(parser, "{")) parse_region(parser, operation, body);
}

static void parse_constant(MlirParser *parser, MlirOperation *operation) {
    accept_dictionary(parser, &operation->attributes);
    add_attribute(parser, operation, "value", mlir_parse_attribute(parser));
}

// A graph, or an island. `wraps` stands for a region that yields the results of one operation.
static void parse_enclosure(MlirParser *parser, MlirOperation *operation) {
    if (lexer_accept(&parser->lexer, "(")) parse_operands(parser, operation, ")");
    if (lexer_accept(&parser->lexer, "wraps")) {
        MlirRegion region = {0};
        ARRAY_PUSH(parser->arena, &region.operations, parse_operation(parser));
        ARRAY_PUSH(parser->arena, &operation->regions, region);
    } else {
        parse_region(parser, operation, (MlirRegion){0});
    }
    accept_dictionary(parser, &operation->attributes);
}

// All other forms are made of some of these parts, in this order.
static void parse_plain(MlirParser *parser, MlirOperation *operation) {
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_SYMBOL) add_attribute(parser, operation, "callee", mlir_parse_attribute(parser));
    if (lexer_accept(lexer, "[")) parse_operands(parser, operation, "]");
    if (at_value(parser) &&
        (operation->operands.count || !operation->results.count || lexer->token.place.line == operation->place.line)) {
        do parse_operand(parser, operation);
        while (lexer_accept(lexer, ","));
    }
    if (lexer_accept(lexer, "of"))
        add_attribute(
            parser, operation, "num_outs",
            (TfAttribute){.kind = TF_KIND_INTEGER, .integer = read_integer_between(lexer, 1, MOST_RESULTS, "a count")});
    if (lexer_accept(lexer, "(")) parse_operands(parser, operation, ")");
    if (lexer_accept(lexer, "frame")) {
        add_text(parser, operation, "frame_name", lexer_expect_kind(lexer, TOKEN_STRING, "the frame's name"));
        if (lexer_accept(lexer, "parallel_iterations")) lexer_expect_kind(lexer, TOKEN_NUMBER, "a count");
        if (lexer_accept(lexer, "constant"))
            add_attribute(parser, operation, "is_constant", (TfAttribute){.kind = TF_KIND_INTEGER, .integer = 1});
    }
    accept_dictionary(parser, &operation->attributes);
    if (lexer_accept(lexer, ":")) mlir_parse_signature(parser, &operation->operand_types, &operation->result_types);
    if (lexer_accept(lexer, "to")) mlir_parse_type(parser);
    accept_dictionary(parser, &operation->attributes);
}

typedef struct Form {
    const char *name; // or a dialect, with its dot
    void (*parse)(MlirParser *parser, MlirOperation *operation);
} Form;

static const Form forms[] = {
    {"tf_executor.island", parse_enclosure},
    {"tf_executor.graph", parse_enclosure},
    {"tf_executor.", parse_plain},
    {"module", parse_module},
    {"func", parse_function},
    {"constant", parse_constant},
    {"return", parse_plain},
    {"call", parse_plain},
    {"tensor.cast", parse_plain},
    {"tensor_cast", parse_plain},
    {"tf_device.return", parse_plain},
};

static void parse_custom(MlirParser *parser, MlirOperation *operation, Token name) {
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++) {
        size_t length = strlen(form->name);
        if (strncmp(operation->name, form->name, form->name[length - 1] == '.' ? length : length + 1) != 0) continue;
        form->parse(parser, operation);
        return;
    }
    lexer_fail(&parser->lexer, name.place,
               "%s is not an operation of TensorFlow's\nIngot reads the tf dialect, as "
               "tf.mlir.experimental.convert_function prints it.",
               token_describe(&parser->lexer, &name));
}

// ---- Operations

static bool has_prefix(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static const char *plain_name(const char *name) {
    static const char *const dialects[] = {"builtin.", "func.", "std."};
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (has_prefix(name, dialects[i])) return name + strlen(dialects[i]);
    return strcmp(name, "arith.constant") ? name : "constant";
}

static void note_variables(MlirParser *parser, const MlirOperation *operation) {
    const char *name = operation->name;
    bool reads = has_prefix(name, "tf.ReadVariableOp") || has_prefix(name, "tf.ResourceGather");
    if (!reads && !has_prefix(name, "tf.Assign") && !has_prefix(name, "tf.Resource")) return;
    parser->writes_variables |= !reads;
    const MlirTypes *types = reads ? &operation->result_types : &operation->operand_types;
    if (types->count) parser->variable_elements |= UINT32_C(1) << ARRAY_LAST(types).element;
}

static void parse_results(MlirParser *parser, MlirOperation *operation) {
    Lexer *lexer = &parser->lexer;
    do {
        MlirValue result = {expect_value(parser), 1};
        if (lexer_accept(lexer, ":"))
            result.number = (size_t)read_integer_between(lexer, 1, MOST_RESULTS, "a number of results");
        operation->result_count += result.number;
        if (operation->result_count > MOST_RESULTS) lexer_fail(lexer, result.name.place, "these are too many results");
        ARRAY_PUSH(parser->arena, &operation->results, result);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, "=");
}

static MlirOperation *parse_operation(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    MlirOperation *operation = NEW(parser->arena, MlirOperation);
    mlir_descend(parser);
    if (at_value(parser)) parse_results(parser, operation);
    if (lexer->token.kind != TOKEN_STRING && lexer->token.kind != TOKEN_WORD)
        lexer_fail_expected(lexer, "an operation");
    Token name = lexer_take(lexer);
    operation->place = name.place;
    operation->name = plain_name(mlir_name(parser, name));
    if (name.kind == TOKEN_STRING)
        parse_generic(parser, operation);
    else
        parse_custom(parser, operation, name);
    operation->location = mlir_parse_location(parser);
    note_variables(parser, operation);
    parser->depth--;
    return operation;
}

static void parse_alias(MlirParser *parser) {
    Token name = lexer_take(&parser->lexer);
    lexer_expect(&parser->lexer, "=");
    if (*name.text == '!') {
        lexer_accept(&parser->lexer, "type");
        MlirType type = mlir_parse_type(parser);
        map_set(&parser->types, name.text, name.length, arena_copy(parser->arena, &type, 1, sizeof type));
    } else if (mlir_at(parser, "loc")) {
        const char *node = mlir_parse_location(parser).name;
        if (node) map_set(&parser->names, name.text, name.length, arena_string(parser->arena, node, strlen(node)));
    } else {
        TfAttribute attribute = mlir_parse_attribute(parser);
        map_set(&parser->attributes, name.text, name.length,
                arena_copy(parser->arena, &attribute, 1, sizeof attribute));
    }
}

static void define(MlirParser *parser, const MlirOperation *operation) {
    if (!strcmp(operation->name, "module")) {
        for (size_t i = 0; operation->regions.count && i < operation->regions.items->operations.count; i++)
            define(parser, operation->regions.items->operations.items[i]);
        return;
    }
    const TfAttribute *initializers = mlir_attribute(operation, "initializers", TF_KIND_LIST);
    if (initializers) parser->initializers = initializers;
    const TfAttribute *name = mlir_attribute(operation, "sym_name", TF_KIND_TEXT);
    if (!name) return;
    MlirSymbol *symbol = mlir_symbol(parser, (const char *)name->text.bytes, operation->place);
    if (symbol->definition)
        lexer_fail(&parser->lexer, operation->place, "@%s is defined twice",
                   printable(parser->session, symbol->function.name));
    symbol->definition = operation;
    ARRAY_PUSH(parser->arena, &parser->definitions, symbol);
}

void mlir_parse(MlirParser *parser) {
    while (parser->lexer.token.kind != TOKEN_END) {
        if (parser->lexer.token.kind == TOKEN_TYPE_NAME)
            parse_alias(parser);
        else if (lexer_accept(&parser->lexer, "{")) // `{-# ... #-}` tells how the text came about
            mlir_skip_rest(parser);
        else
            define(parser, parse_operation(parser));
    }
}
