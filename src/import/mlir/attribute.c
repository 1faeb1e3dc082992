// MLIR's attributes, as those of a GraphDef, and its locations.
#include "import/mlir/syntax.h"

MlirSymbol *mlir_symbol(MlirParser *parser, const char *name, Place place) {
    MlirSymbol *symbol = map_get(&parser->symbols, name, strlen(name));
    if (symbol) return symbol;
    symbol = NEW(parser->arena, MlirSymbol);
    *symbol = (MlirSymbol){{.name = name, .read = parser->read, .context = symbol}, parser, place, NULL};
    map_set(&parser->symbols, name, strlen(name), symbol);
    return symbol;
}

TfAttribute mlir_list(MlirAttributes items) {
    return (TfAttribute){.kind = TF_KIND_LIST, .list = {items.items, items.count}};
}

const TfAttribute *mlir_entry(const TfAttribute *dictionary, const char *name, TfKind kind) {
    for (size_t i = 0; dictionary && dictionary->kind == TF_KIND_LIST && i < dictionary->list.count; i++) {
        const TfAttribute *item = &dictionary->list.items[i];
        if (item->kind == kind && item->name && !strcmp(item->name, name)) return item;
    }
    return NULL;
}

const TfAttribute *mlir_attribute(const MlirOperation *operation, const char *name, TfKind kind) {
    TfAttribute dictionary = mlir_list(operation->attributes);
    return mlir_entry(&dictionary, name, kind);
}

// Nodes are located as `fused["Op:", "name@function"]`, perhaps in a call site among `"file":line:column`.
MlirLocation mlir_parse_location(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    MlirLocation location = {0};
    if (!lexer_accept(lexer, "loc")) return location;
    lexer_expect(lexer, "(");
    for (size_t open = 1; open;) {
        if (lexer->token.kind == TOKEN_END) lexer_fail_expected(lexer, "')'");
        Token token = lexer_take(lexer);
        open += token_is(&token, "(");
        open -= token_is(&token, ")");
        if (location.name) continue;
        if (token.kind == TOKEN_TYPE_NAME) {
            location.name = map_get(&parser->names, token.text, token.length);
            if (!location.alias.length) location.alias = token;
        } else if (token.kind == TOKEN_STRING && !mlir_at(parser, ":")) {
            const char *name = mlir_name(parser, token);
            size_t length = strcspn(name, "@");
            if (length && name[length - 1] != ':') location.name = arena_string(parser->arena, name, length);
        }
    }
    return location;
}

static TfAttribute number_attribute(const MlirParser *parser, Token token, TfType type) {
    Element element;
    if (!tf_type_element(type, &element)) {
        bool is_real = memchr(token.text, '.', token.length);
        element = is_real ? ELEMENT_F64 : ELEMENT_I64;
    }
    Scalar number = mlir_number(parser, token, element);
    if (element_is_float(element)) return (TfAttribute){.kind = TF_KIND_REAL, .real = scalar_to_double(number)};
    return (TfAttribute){.kind = TF_KIND_INTEGER, .integer = scalar_to_integer(number)};
}

static TfType parse_optional_type(MlirParser *parser) {
    return lexer_accept(&parser->lexer, ":") ? mlir_parse_type(parser).element : TF_UNKNOWN;
}

// `<i64: 1, 2>`.
static TfAttribute parse_array(MlirParser *parser) {
    MlirAttributes items = {0};
    lexer_expect(&parser->lexer, "<");
    TfType type = mlir_parse_type(parser).element;
    lexer_accept(&parser->lexer, ":");
    for (size_t i = 0; lexer_next_item(&parser->lexer, i, ">"); i++)
        ARRAY_PUSH(parser->arena, &items, number_attribute(parser, lexer_take(&parser->lexer), type));
    return mlir_list(items);
}

// An alias, or a dialect's attribute. One that means nothing to a lowering becomes its name.
static TfAttribute parse_named(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    Token name = lexer_take(lexer), rest = name;
    TfAttribute attribute = {.kind = TF_KIND_TEXT, .text = mlir_text(parser, name)};
    if (!lexer_accept(lexer, "<")) {
        const TfAttribute *aliased = map_get(&parser->attributes, name.text, name.length);
        if (!aliased && !memchr(name.text, '.', name.length))
            lexer_fail(lexer, name.place, "%s is not defined", token_describe(lexer, &name));
        return aliased ? *aliased : attribute;
    }
    if (token_strip(&rest, "#tf_type.") || token_strip(&rest, "#tf.")) {
        if (token_is(&rest, "shape")) {
            attribute = (TfAttribute){.kind = TF_KIND_SHAPE, .shape = mlir_parse_shape(parser)};
            lexer_expect(lexer, ">");
            return attribute;
        }
        if (token_is(&rest, "func")) attribute = mlir_parse_attribute(parser);
    }
    mlir_skip_rest(parser);
    return attribute;
}

static TfAttribute parse_attribute(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    Token token = lexer->token;
    MlirAttributes items = {0};
    if (token.kind == TOKEN_NUMBER) {
        lexer_take(lexer);
        return number_attribute(parser, token, parse_optional_type(parser));
    }
    if (token.kind == TOKEN_STRING) {
        lexer_take(lexer);
        parse_optional_type(parser);
        return (TfAttribute){.kind = TF_KIND_TEXT, .text = mlir_text(parser, token)};
    }
    if (token.kind == TOKEN_SYMBOL) {
        MlirSymbol *symbol = mlir_symbol(parser, mlir_name(parser, lexer_take(lexer)), token.place);
        return (TfAttribute){.kind = TF_KIND_FUNCTION, .function = &symbol->function};
    }
    if (lexer_accept(lexer, "true") || lexer_accept(lexer, "false") || lexer_accept(lexer, "unit"))
        return (TfAttribute){.kind = TF_KIND_INTEGER, .integer = !token_is(&token, "false")};
    if (lexer_accept(lexer, "[")) {
        for (size_t i = 0; lexer_next_item(lexer, i, "]"); i++)
            ARRAY_PUSH(parser->arena, &items, mlir_parse_attribute(parser));
        return mlir_list(items);
    }
    if (mlir_at(parser, "{")) {
        mlir_parse_dictionary(parser, &items);
        return mlir_list(items);
    }
    if (lexer_accept(lexer, "array")) return parse_array(parser);
    const TfTensor *tensor = mlir_parse_elements(parser);
    if (tensor) return (TfAttribute){.kind = TF_KIND_TENSOR, .tensor = tensor};
    if (token.kind == TOKEN_TYPE_NAME && *token.text == '#') return parse_named(parser);
    if (mlir_at(parser, "(")) {
        mlir_parse_signature(parser, &(MlirTypes){0}, &(MlirTypes){0});
        return (TfAttribute){.kind = TF_KIND_TYPE, .type = TF_UNKNOWN};
    }
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_TYPE_NAME) lexer_fail_expected(lexer, "an attribute");
    return (TfAttribute){.kind = TF_KIND_TYPE, .type = mlir_parse_type(parser).element};
}

TfAttribute mlir_parse_attribute(MlirParser *parser) {
    mlir_descend(parser);
    TfAttribute attribute = parse_attribute(parser);
    parser->depth--;
    return attribute;
}

void mlir_parse_dictionary(MlirParser *parser, MlirAttributes *attributes) {
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, "{");
    for (size_t i = 0; lexer_next_item(lexer, i, "}"); i++) {
        if (lexer->token.kind != TOKEN_WORD && lexer->token.kind != TOKEN_STRING)
            lexer_fail_expected(lexer, "an attribute's name");
        const char *name = mlir_name(parser, lexer_take(lexer));
        TfAttribute attribute = {.kind = TF_KIND_INTEGER, .integer = 1};
        if (lexer_accept(lexer, "=")) attribute = mlir_parse_attribute(parser);
        attribute.name = name;
        ARRAY_PUSH(parser->arena, attributes, attribute);
    }
}
