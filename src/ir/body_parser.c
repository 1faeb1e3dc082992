// A name may be used before it is defined, and a type left to the operands, so a body is read in three steps: into
// statements, then into values with each one's operands first, and last into blocks in the order written.
//
// The op table drives all of it. A number among the operands gets the one type with which the op's signature holds.
#include "ir/body_parser.h"

#include "ir/notation.h"

#include <float.h>
#include <inttypes.h>

typedef struct Statement Statement;

// An operand or an edge's argument.
typedef struct Argument {
    Token token;      // a value or a number
    const Type *type; // null for a number until it is decided
    Value *value;
} Argument;
typedef ARRAY(Argument) Arguments;

typedef struct Destination {
    Token key; // of a `switch`'s case; otherwise empty
    Token label;
    Arguments arguments;
} Destination;

// An instruction, or a parameter, which has only its name and value.
struct Statement {
    Token name, op_token;
    const Op *op;
    const Type *type; // null unless written
    Attribute *attributes;
    Token *numbers; // by attribute; these, and a field's name, wait for the type
    Arguments operands;
    ARRAY(Destination) destinations;
    Origin *origin;
    Block *block;
    bool started;
    size_t operands_ready;
    Value *value;
};
typedef ARRAY(Statement *) Statements;

typedef struct Body {
    Lexer *lexer;
    Module *module;
    Function *function;
    Table *ops;
    Table values, labels;
    Statements statements;
    Statements waiting; // each for an operand that the next one defines
} Body;

static const char *quoted(const Body *body, const Token *token) { return token_describe(body->lexer, token); }

static Origin *origin_at(const Body *body, const Token *token) {
    Origin origin = {.line = token->place.line, .column = token->place.column, .text_end = body->lexer->end};
    origin.text = token->text - (token->place.column - 1);
    return arena_copy(body->module->arena, &origin, 1, sizeof origin);
}

// ---- Text to statements

Scaling read_scaling(Lexer *lexer) {
    if (!lexer_accept(lexer, "scale")) return (Scaling){0};
    Token token = lexer_take(lexer);
    float scale = scalar_f32(token_to_number(lexer, &token, ELEMENT_F32));
    if (!(scale > 0 && scale <= FLT_MAX)) lexer_fail(lexer, token.place, "a scale is positive and finite");
    lexer_expect(lexer, "zero");
    return (Scaling){scale, read_integer_between(lexer, INT32_MIN, UINT32_MAX, "a zero point")};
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

Symbol *read_symbol(Lexer *lexer) {
    Token token = lexer_expect_kind(lexer, TOKEN_SYMBOL, "a symbol such as '@name'");
    if (lexer->find_routine) return &lexer->find_routine(lexer->module, token_to_name(lexer, &token))->symbol;
    Symbol *symbol = module_find_symbol(lexer->module, token_to_name(lexer, &token));
    if (!symbol)
        lexer_fail(lexer, token.place, "%s is not defined\nIf another object defines it, declare it with 'extern'.",
                   token_describe(lexer, &token));
    return symbol;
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

static bool names_field(const Op *op) { return op->code == OP_FIELD || op->code == OP_WITH_FIELD; }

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
            statement->numbers[index] = lexer_take(lexer);
        else
            attribute->integer = read_any_integer(lexer);
        break;
    case ATTRIBUTE_NUMBER: statement->numbers[index] = lexer_take(lexer); break;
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
    statement->numbers = NEW_ARRAY(body->module->scratch, Token, expected);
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

static void read_statements(Body *body) {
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

// ---- Statements to values

static Statement *find_definition(const Body *body, const Token *name) {
    Statement *definition = map_get(&body->values, name->text, name->length);
    if (!definition) lexer_fail(body->lexer, name->place, "%s is not defined", quoted(body, name));
    return definition;
}

static const Function *callee_of(const Statement *statement) {
    return statement->op->code == OP_CALL ? statement->attributes[CALL_CALLEE].symbol->function : NULL;
}

// The ports that a call's or a return's operands fill, or null.
static const Ports *filled_ports(const Body *body, const Statement *statement) {
    if (statement->op->code == OP_RETURN) return &body->function->results;
    const Function *callee = callee_of(statement);
    return callee ? &callee->parameters : NULL;
}

static const Type *struct_of_operands(const Body *body, const Statement *statement, Value *const *operands) {
    size_t count = statement->operands.count;
    const Type **fields = NEW_ARRAY(body->module->scratch, const Type *, count);
    for (size_t i = 0; i < count; i++) fields[i] = operands[i]->type;
    check_fields(body->lexer, statement->op_token.place, fields, count);
    return type_struct(body->module, fields, count);
}

// Null if it is neither written nor decided.
static const Type *result_type(const Body *body, const Statement *statement, Value *const *operands) {
    if (statement->type) return statement->type;
    if (statement->op->infer) return statement->op->infer(body->module, operands);
    if (callee_of(statement)) return function_result_type(callee_of(statement));
    if (statement->op->code == OP_AGGREGATE) return struct_of_operands(body, statement, operands);
    if (statement->op->code == OP_WITH_FIELD) return operands[0]->type;
    if (statement->op->code == OP_FIELD && statement->attributes[0].bits < operands[0]->type->field_count)
        return operands[0]->type->fields[statement->attributes[0].bits];
    return statement->name.length ? NULL : type_void(body->module);
}

// Whether the signature holds when the undecided numbers have this type.
static bool numbers_may_have(const Body *body, const Statement *statement, const Type *type) {
    Arena *scratch = body->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    size_t count = statement->operands.count;
    Value trial = {.op = statement->op, .attributes = statement->attributes, .operand_count = (uint32_t)count};
    trial.operands = NEW_ARRAY(scratch, Use, count);
    Value **operands = NEW_ARRAY(scratch, Value *, count);
    for (size_t i = 0; i < count; i++) {
        const Type *decided = statement->operands.items[i].type;
        operands[i] = trial.operands[i].value = NEW(scratch, Value);
        *operands[i] = (Value){.op = &generic_ops[OP_PARAMETER], .type = decided ? decided : type};
    }
    trial.type = result_type(body, statement, operands);
    bool accepted = trial.type && statement->op->accepts(body->module, &trial);
    arena_release(scratch, mark);
    return accepted;
}

// The one type that fits, among the scalars and those that the statement has. If none fits, the first of the latter,
// with which the verifier will say what is wrong. Null if several fit.
static const Type *choose_number_type(const Body *body, const Statement *statement) {
    const Type *chosen = NULL, *fallback = NULL;
    size_t count = statement->operands.count;
    for (size_t i = 0; i <= count + ELEMENT_COUNT; i++) {
        const Type *type = i < count    ? statement->operands.items[i].type
                           : i == count ? statement->type
                                        : type_scalar(body->module, (Element)(i - count - 1));
        if (!type || type == chosen || type->kind == TYPE_VOID || type->kind == TYPE_STRUCT) continue;
        if (!fallback && i <= count) fallback = type;
        if (!numbers_may_have(body, statement, type)) continue;
        if (chosen) return NULL;
        chosen = type;
    }
    // Where a mask is all there is to go by, the numbers may as well be of a type that it selects.
    if (chosen && chosen->element == ELEMENT_BOOL)
        for (Element element = ELEMENT_I8; element < ELEMENT_COUNT; element++)
            if (numbers_may_have(body, statement, type_with_element(body->module, chosen, element))) return NULL;
    return chosen ? chosen : fallback;
}

// Gives a value's name its value, and a number a `const` that is in no block yet.
static void resolve_argument(const Body *body, Argument *argument, const Type *expected) {
    const Token *token = &argument->token;
    if (token->kind == TOKEN_VALUE) {
        argument->value = find_definition(body, token)->value;
        argument->type = argument->value->type;
        return;
    }
    const Type *type = argument->type ? argument->type : expected;
    if (!type || type->kind == TYPE_STRUCT)
        lexer_fail(body->lexer, token->place, "nothing decides the type of %s\nWrite one before it, as in 'i32 7'.",
                   quoted(body, token));
    Attribute number = {.bits = token_to_number(body->lexer, token, type->element).bits};
    argument->value = value_create(body->function, &generic_ops[OP_CONST], type, NULL, 0, &number);
    argument->value->origin = origin_at(body, token);
}

// Turns a field's name into its index, and makes sure that the struct has it.
static void resolve_field(const Body *body, Statement *statement) {
    const Type *type = statement->operands.items[0].type;
    const Token *name = &statement->numbers[0];
    uint64_t *index = &statement->attributes[0].bits;
    if (!type) return;
    for (; name->length && *index < type->field_count; ++*index)
        if (type->name && type->field_names[*index] && token_is(name, type->field_names[*index])) return;
    if (*index < type->field_count) return;
    lexer_fail(body->lexer, (name->length ? name : &statement->op_token)->place, "%s has no field %s",
               type_text(body->module, type),
               name->length ? quoted(body, name) : arena_format(body->module->scratch, "%" PRId64, (int64_t)*index));
}

static void resolve_cases(const Body *body, Statement *statement, const Type *type) {
    size_t count = statement->destinations.count;
    bool listed = statement->attributes[SWITCH_CASES].list;
    for (size_t i = 0; listed && i < count; i++)
        if (statement->destinations.items[i].key.length)
            lexer_fail(body->lexer, statement->destinations.items[i].key.place, "the cases are already in brackets");
    if (listed) return;
    if (type->kind != TYPE_SCALAR || !element_is_integer(type->element))
        lexer_fail(body->lexer, statement->operands.items[0].token.place, "a 'switch' takes an integer, not %s",
                   type_text(body->module, type));
    if (!count || ARRAY_LAST(&statement->destinations).key.length)
        lexer_fail(body->lexer, statement->op_token.place,
                   "this 'switch' has no default\nEnd it with a block alone, as in 'switch %%x, 1: one, other'.");
    int64_t *cases = NEW_ARRAY(body->module->scratch, int64_t, count);
    for (size_t i = 0; i + 1 < count; i++) {
        const Destination *destination = &statement->destinations.items[i];
        if (!destination->key.length)
            lexer_fail(body->lexer, destination->label.place,
                       "this block has no case\nOnly the last is the default, as in 'switch %%x, 1: one, other'.");
        cases[i] = (int64_t)token_to_number(body->lexer, &destination->key, type->element).bits;
    }
    statement->attributes[SWITCH_CASES] = attribute_list(list_intern(body->module, cases, count - 1));
}

// The type of an operand where the op's signature leaves it open, or null.
static const Type *expected_type(const Body *body, const Statement *statement, size_t index) {
    const Ports *ports = filled_ports(body, statement);
    const Type *whole = statement->op->code == OP_AGGREGATE ? statement->type : NULL;
    if (statement->op->code == OP_WITH_FIELD && index == 1) {
        whole = statement->operands.items[0].type;
        index = (size_t)statement->attributes[WITH_FIELD_INDEX].bits;
    }
    if (whole && index < whole->field_count) return whole->fields[index];
    return ports && index < ports->count ? ports->items[index].type : NULL;
}

static Value **resolve_operands(const Body *body, Statement *statement) {
    const Arguments *arguments = &statement->operands;
    const Ports *ports = filled_ports(body, statement);
    bool takes_more = callee_of(statement) && callee_of(statement)->variadic;
    if (ports && body->function->stage < STAGE_MACHINE &&
        (takes_more ? arguments->count < ports->count : arguments->count != ports->count))
        lexer_fail(body->lexer, statement->op_token.place, "this '%s' needs %zu operand%s, and has %zu",
                   statement->op->name, ports->count, ports->count == 1 ? "" : "s", arguments->count);
    bool undecided = false;
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i].token.kind == TOKEN_VALUE) resolve_argument(body, &arguments->items[i], NULL);
        undecided |= !arguments->items[i].type;
    }
    if (names_field(statement->op)) resolve_field(body, statement);
    bool decidable = undecided && !(statement->op->flags & OP_FLAG_VARIADIC) && !names_field(statement->op);
    const Type *number_type = decidable ? choose_number_type(body, statement) : NULL;
    Value **operands = NEW_ARRAY(body->module->scratch, Value *, arguments->count);
    for (size_t i = 0; i < arguments->count; i++) {
        Argument *argument = &arguments->items[i];
        if (!argument->value)
            resolve_argument(body, argument, decidable ? number_type : expected_type(body, statement, i));
        operands[i] = argument->value;
    }
    return operands;
}

static void create_value(const Body *body, Statement *statement) {
    const Op *op = statement->op;
    Value **operands = resolve_operands(body, statement);
    if (op->code == OP_SWITCH) resolve_cases(body, statement, operands[0]->type);
    if (op->code == OP_ADDRESS) statement->attributes[ADDRESS_SYMBOL].symbol->address_taken = true;
    const Type *type = result_type(body, statement, operands);
    if (!type)
        lexer_fail(body->lexer, statement->op_token.place,
                   "the operands do not decide the type of this '%s'\nWrite it after the name, as in '%%x: f32 = %s'.",
                   op->name, op->name);
    if (statement->name.length && !statement->type && type->kind == TYPE_VOID)
        lexer_fail(body->lexer, statement->name.place, "this '%s' has no result to name", op->name);
    for (size_t i = 0; i < op->attribute_count; i++)
        if (op->attributes[i].kind == ATTRIBUTE_NUMBER)
            statement->attributes[i].bits = token_to_number(body->lexer, &statement->numbers[i], type->element).bits;
    statement->value =
        value_create(body->function, op, type, operands, statement->operands.count, statement->attributes);
    statement->value->origin = statement->origin;
}

static void create_with_operands(Body *body, Statement *root) {
    ARRAY_PUSH(body->module->scratch, &body->waiting, root);
    while (body->waiting.count) {
        Statement *statement = ARRAY_LAST(&body->waiting);
        statement->started = true;
        if (statement->operands_ready == statement->operands.count) {
            create_value(body, ARRAY_POP(&body->waiting));
            continue;
        }
        const Token *token = &statement->operands.items[statement->operands_ready++].token;
        Statement *definition = token->kind == TOKEN_VALUE ? find_definition(body, token) : NULL;
        if (!definition || definition->value) continue;
        if (definition->started)
            lexer_fail(body->lexer, token->place,
                       "%s is computed from itself\nA value that varies is a parameter of a block.",
                       quoted(body, token));
        ARRAY_PUSH(body->module->scratch, &body->waiting, definition);
    }
}

// ---- Values to blocks

static void insert_number(const Argument *argument, Value *user) {
    if (argument->token.kind != TOKEN_VALUE) value_insert(argument->value, user->block, user);
}

static void connect(const Body *body, Value *terminator, Edge *edge, const Destination *destination) {
    const Token *label = &destination->label;
    edge->target = map_get(&body->labels, label->text, label->length);
    if (!edge->target) lexer_fail(body->lexer, label->place, "there is no block %s", quoted(body, label));
    const Values *parameters = &edge->target->parameters;
    if (parameters->count != destination->arguments.count)
        lexer_fail(body->lexer, label->place, "%s takes %zu argument%s, and is given %zu", quoted(body, label),
                   parameters->count, parameters->count == 1 ? "" : "s", destination->arguments.count);
    for (size_t i = 0; i < parameters->count; i++) {
        Argument *argument = &destination->arguments.items[i];
        resolve_argument(body, argument, parameters->items[i]->type);
        insert_number(argument, terminator);
        edge_add_argument(terminator->block, edge, argument->value);
    }
}

static void insert_statement(const Body *body, const Statement *statement) {
    Block *block = statement->block;
    value_insert(statement->value, block, NULL);
    for (size_t i = 0; i < statement->operands.count; i++)
        insert_number(&statement->operands.items[i], statement->value);
    if (!statement->destinations.count) return;
    block_reset_edges(block, statement->destinations.count);
    for (size_t i = 0; i < block->edge_count; i++)
        connect(body, statement->value, &block->edges[i], &statement->destinations.items[i]);
}

void read_body(Lexer *lexer, Function *function, const Declarations *parameters, Table *ops) {
    Module *module = lexer->module;
    ArenaMark mark = arena_mark(module->scratch);
    Body body = {
        lexer, module, function, ops, .values = {.arena = module->scratch}, .labels = {.arena = module->scratch}};
    const Block *entry = function_entry(function);
    for (size_t i = 0; i < parameters->count; i++)
        define_parameter(&body, &parameters->items[i].name, entry->parameters.items[i]);
    read_statements(&body);
    for (size_t i = 0; i < body.statements.count; i++)
        if (!body.statements.items[i]->value) create_with_operands(&body, body.statements.items[i]);
    for (size_t i = 0; i < body.statements.count; i++) insert_statement(&body, body.statements.items[i]);
    arena_release(module->scratch, mark);
}
