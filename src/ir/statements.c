// The op table says which attributes and operands follow an op's name.
#include "ir/statements.h"

#include "ir/notation.h"

#include <inttypes.h>

Origin *origin_at(const Body *body, const Token *token) {
    Origin origin = {.line = token->place.line, .column = token->place.column, .text_end = body->lexer->end};
    origin.text = token->text - (token->place.column - 1);
    return arena_copy(body->module->arena, &origin, 1, sizeof origin);
}

Declarations read_declarations(Lexer *lexer, bool of_function) {
    Declarations declarations = {0};
    while (lexer_next_item(lexer, declarations.count, ")")) {
        if (of_function && token_is(&lexer->token, "..."))
            lexer_fail(lexer, lexer->token.place,
                       "only an 'extern' function can be variadic\nTake a pointer to the arguments.");
        Declaration declaration = {.name = lexer_expect_kind(lexer, TOKEN_VALUE, "a parameter such as '%x: f32'")};
        if (of_function && lexer->token.kind == TOKEN_STRING) {
            Token string = lexer_take(lexer);
            declaration.port.name = token_to_name(lexer, &string);
        } else if (of_function && !is_digit(declaration.name.text[1])) {
            declaration.port.name = token_to_name(lexer, &declaration.name);
        }
        lexer_expect(lexer, ":");
        declaration.port.type = read_type(lexer);
        if (of_function) declaration.port.scaling = read_scaling(lexer);
        ARRAY_PUSH(lexer->module->scratch, &declarations, declaration);
    }
    return declarations;
}

static void define_value(Body *body, Statement *statement) {
    const Token *name = &statement->name;
    const Statement *earlier = map_get(&body->values, name->text, name->length);
    if (earlier)
        lexer_fail(body->lexer, name->place,
                   "%s is already defined on line %" PRIu32
                   "\nEach value is defined once. One that varies is a parameter of a block.",
                   quoted(body, name), earlier->name.place.line);
    map_set(&body->values, name->text, name->length, statement);
}

static void define_parameter(Body *body, const Token *name, Value *parameter) {
    Statement *statement = NEW(body->module->scratch, Statement);
    *statement = (Statement){.name = *name, .value = parameter};
    parameter->origin = origin_at(body, name);
    define_value(body, statement);
}

static const Op *read_op(Body *body) {
    Token name = lexer_expect_kind(body->lexer, TOKEN_WORD, "an op");
    const Op *op = map_get(body->ops, name.text, name.length);
    for (int code = 0; !op && code < OP_COUNT + (int)body->module->machine_op_count; code++) {
        if (code == OP_PARAMETER || !token_is(&name, module_op(body->module, code)->name)) continue;
        op = module_op(body->module, code);
        map_set(body->ops, name.text, name.length, (void *)op);
    }
    if (!op) lexer_fail(body->lexer, name.place, "there is no op %s", quoted(body, &name));
    return op;
}

static int64_t read_any_integer(Lexer *lexer) {
    return read_integer_between(lexer, INT64_MIN, INT64_MAX, "an integer");
}

static const List *read_list(Lexer *lexer) {
    ARRAY(int64_t) items = {0};
    lexer_expect(lexer, "(");
    while (lexer_next_item(lexer, items.count, ")")) {
        int64_t item = read_any_integer(lexer);
        ARRAY_PUSH(lexer->module->scratch, &items, item);
    }
    return list_intern(lexer->module, items.items, items.count);
}

static const Data *read_data(Body *body, const Statement *statement) {
    Lexer *lexer = body->lexer;
    Place place = lexer->token.place;
    const Type *type = statement->type;
    if (!type || (type->kind != TYPE_VECTOR && type->kind != TYPE_TENSOR))
        lexer_fail(lexer, place, "these elements need a vector or tensor type, as in '%%x: f32[2] = %s (1, 2)'",
                   statement->op->name);
    if (token_is(&lexer->token, "..."))
        lexer_fail(lexer, place, "these elements were left out\nPrint the program again with its weights.");
    Buffer bytes = {.arena = body->module->arena};
    if (lexer_accept(lexer, "hex"))
        read_hex(lexer, &bytes);
    else
        read_elements(lexer, type->element, false, &bytes);
    size_t size = element_bytes(type->element);
    if (bytes.size % size || (int64_t)(bytes.size / size) != type->element_count)
        lexer_fail(lexer, place, "%s has %" PRId64 " elements, and this is %s%zu", type_text(body->module, type),
                   type->element_count, bytes.size % size ? "more than " : "", bytes.size / size);
    for (size_t i = 0; type->element == ELEMENT_BOOL && i < bytes.size; i++)
        if (bytes.bytes[i] > 1) lexer_fail(lexer, place, "a bool is 00 or 01");
    return arena_copy(body->module->arena, &(Data){(uint8_t *)buffer_string(&bytes), bytes.size}, 1, sizeof(Data));
}

static void read_attribute(Body *body, Statement *statement, size_t index) {
    Lexer *lexer = body->lexer;
    const AttributeInfo *info = &statement->op->attributes[index];
    if (lexer->token.kind == TOKEN_WORD) {
        Token second = lexer_peek(lexer);
        if (token_is(&second, "=")) {
            lexer_expect(lexer, info->name);
            lexer_take(lexer);
        }
    }
    Attribute *attribute = &statement->attributes[index];
    switch (info->kind) {
    case ATTRIBUTE_INTEGER:
        if (names_field(statement->op) && lexer->token.kind == TOKEN_WORD)
            statement->deferred[index] = lexer_take(lexer);
        else
            attribute->integer = read_any_integer(lexer);
        break;
    case ATTRIBUTE_NUMBER: statement->deferred[index] = lexer_take(lexer); break;
    case ATTRIBUTE_LIST: *attribute = attribute_list(read_list(lexer)); break;
    case ATTRIBUTE_DATA: *attribute = attribute_data(read_data(body, statement)); break;
    case ATTRIBUTE_SYMBOL: *attribute = attribute_symbol(read_symbol(lexer)); break;
    case ATTRIBUTE_OP: attribute->integer = read_op(body)->code; break;
    }
}

static _Noreturn void fail_count(const Body *body, const Statement *statement, size_t expected, const char *what) {
    lexer_fail(body->lexer, statement->op_token.place, "'%s' takes %zu %s%s\nIts form is: %s", statement->op->name,
               expected, what, expected == 1 ? "" : "s", statement->op->signature);
}

static void read_attributes(Body *body, Statement *statement) {
    size_t expected = statement->op->attribute_count, count = 0;
    statement->attributes = NEW_ARRAY(body->module->scratch, Attribute, expected);
    statement->deferred = NEW_ARRAY(body->module->scratch, Token, expected);
    if (statement->op->code == OP_SWITCH && !token_is(&body->lexer->token, "[")) return; // the edges have the cases
    if (lexer_accept(body->lexer, "[")) {
        for (; lexer_next_item(body->lexer, count, "]"); count++) {
            if (count == expected) fail_count(body, statement, expected, "attribute");
            read_attribute(body, statement, count);
        }
    } else if (op_has_bare_attribute(statement->op)) {
        read_attribute(body, statement, count++);
    }
    if (count != expected) fail_count(body, statement, expected, "attribute");
}

static void read_argument(Body *body, Arguments *arguments) {
    Lexer *lexer = body->lexer;
    Argument argument = {0};
    if (token_to_type(lexer, &lexer->token)) argument.type = read_type(lexer);
    if (!token_is_number(&lexer->token) && (argument.type || lexer->token.kind != TOKEN_VALUE))
        lexer_fail_expected(lexer, argument.type ? "a number after the type" : "a value or a number");
    argument.token = lexer_take(lexer);
    ARRAY_PUSH(body->module->scratch, arguments, argument);
}

static void read_enclosed_arguments(Body *body, Arguments *arguments) {
    if (!lexer_accept(body->lexer, "(")) return;
    for (size_t i = 0; lexer_next_item(body->lexer, i, ")"); i++) read_argument(body, arguments);
}

static bool at_statement_end(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_NEWLINE || lexer->token.kind == TOKEN_END || token_is(&lexer->token, "}");
}

static bool at_destination(const Lexer *lexer, const Statement *statement) {
    const Op *op = statement->op;
    if (!(op->flags & OP_FLAG_TERMINATOR) || statement->operands.count < op->operand_count) return false;
    if (statement->destinations.count || op->code == OP_SWITCH) return true;
    bool maybe_operand = token_is_number(&lexer->token) || token_to_type(lexer, &lexer->token);
    return lexer->token.kind == TOKEN_WORD && !(maybe_operand && op->flags & OP_FLAG_VARIADIC);
}

static void read_operands(Body *body, Statement *statement) {
    Lexer *lexer = body->lexer;
    const Op *op = statement->op;
    read_enclosed_arguments(body, &statement->operands);
    bool more = !statement->operands.count && !at_statement_end(lexer) && !token_is(&lexer->token, "from");
    for (; more; more = lexer_accept(lexer, ",")) {
        if (!at_destination(lexer, statement)) {
            read_argument(body, &statement->operands);
            if (op_calls_operand(op) && statement->operands.count == 1)
                read_enclosed_arguments(body, &statement->operands);
            continue;
        }
        Destination destination = {0};
        if (op->code == OP_SWITCH && lexer->token.kind == TOKEN_NUMBER) {
            destination.key = lexer_take(lexer);
            lexer_expect(lexer, ":");
        }
        destination.label = lexer_expect_kind(lexer, TOKEN_WORD, "a block");
        read_enclosed_arguments(body, &destination.arguments);
        ARRAY_PUSH(body->module->scratch, &statement->destinations, destination);
    }
    if (!at_statement_end(lexer) && !token_is(&lexer->token, "from"))
        lexer_fail_expected(lexer, "',' or the end of the line");
    size_t count = statement->operands.count;
    if (count < op->operand_count || (count > op->operand_count && !(op->flags & OP_FLAG_VARIADIC)))
        fail_count(body, statement, op->operand_count, "operand");
}

static void read_origin(Lexer *lexer, Origin *origin) {
    if (!token_is(&lexer->token, "(")) {
        Token name = lexer_expect_kind(lexer, TOKEN_STRING, "a node's name in quotes");
        origin->name = token_to_name(lexer, &name);
    }
    if (!lexer_accept(lexer, "(")) return;
    Token kind = lexer_expect_kind(lexer, lexer->token.kind == TOKEN_WORD ? TOKEN_WORD : TOKEN_STRING, "an operator");
    origin->kind = token_to_name(lexer, &kind);
    lexer_expect(lexer, ")");
}

static void read_instruction(Body *body) {
    Lexer *lexer = body->lexer;
    Statement *statement = NEW(body->module->scratch, Statement);
    statement->block = body->function->last;
    if (lexer->token.kind == TOKEN_VALUE) {
        statement->name = lexer_take(lexer);
        define_value(body, statement);
        if (lexer_accept(lexer, ":"))
            statement->type = lexer_accept(lexer, "void") ? type_void(body->module) : read_result_type(lexer);
        lexer_expect(lexer, "=");
    }
    statement->op_token = lexer->token;
    statement->origin = origin_at(body, &lexer->token);
    statement->op = read_op(body);
    read_attributes(body, statement);
    read_operands(body, statement);
    if (lexer_accept(lexer, "from")) read_origin(lexer, statement->origin);
    if (!at_statement_end(lexer)) lexer_fail_expected(lexer, "the end of the line");
    ARRAY_PUSH(body->module->scratch, &body->statements, statement);
}

// `name:` or `name(...):`.
static bool at_label(const Lexer *lexer) {
    if (lexer->token.kind != TOKEN_WORD) return false;
    Lexer ahead = *lexer;
    do lexer_take(&ahead);
    while (ahead.open_brackets && ahead.token.kind != TOKEN_END);
    lexer_accept(&ahead, ")");
    return token_is(&ahead.token, ":");
}

static void read_label(Body *body) {
    Lexer *lexer = body->lexer;
    Token label = lexer_take(lexer);
    if (token_is(&label, "from")) lexer_fail(lexer, label.place, "'from' is a keyword, and cannot name a block");
    if (map_get(&body->labels, label.text, label.length))
        lexer_fail(lexer, label.place, "there is already a block %s", quoted(body, &label));
    Block *block = block_create(body->function);
    map_set(&body->labels, label.text, label.length, block);
    Declarations parameters = lexer_accept(lexer, "(") ? read_declarations(lexer, false) : (Declarations){0};
    for (size_t i = 0; i < parameters.count; i++)
        define_parameter(body, &parameters.items[i].name, block_add_parameter(block, parameters.items[i].port.type));
    lexer_expect(lexer, ":");
}

static void read_blocks(Body *body) {
    Lexer *lexer = body->lexer;
    for (bool block_open = true;;) {
        if (lexer->token.kind == TOKEN_NEWLINE) lexer_take(lexer);
        Token first = lexer->token;
        bool label = at_label(lexer), end = token_is(&first, "}");
        if (label && !body->statements.count && !body->function->first->next)
            lexer_fail(lexer, first.place, "the first block has no name\nTo come back here, put a 'jump' to it first.");
        if ((label || end) && block_open)
            lexer_fail(lexer, first.place,
                       "the block before this does not end in 'jump', 'branch', 'switch' or 'return'");
        if (end) return;
        if (label) {
            read_label(body);
            block_open = true;
        } else {
            if (!block_open) lexer_fail_expected(lexer, "'}' or a label, since the block has ended");
            read_instruction(body);
            block_open = !(ARRAY_LAST(&body->statements)->op->flags & OP_FLAG_TERMINATOR);
        }
    }
}

Body read_statements(Lexer *lexer, Function *function, const Declarations *parameters, Table *ops) {
    Module *module = lexer->module;
    Body body = {
        lexer, module, function, ops, .values = {.arena = module->scratch}, .labels = {.arena = module->scratch}};
    const Block *entry = function_entry(function);
    for (size_t i = 0; i < parameters->count; i++)
        define_parameter(&body, &parameters->items[i].name, entry->parameters.items[i]);
    read_blocks(&body);
    return body;
}
