// A name may be used before it is defined, and a type left to the operands. So a body is first read into statements,
// which become values with each one's operands first, and last go into their blocks in the order written.
//
// A number among the operands gets the one type with which the op's signature holds.
#include "ir/body_parser.h"

#include "ir/notation.h"

#include <inttypes.h>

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

// Among numbers of another type, `true` and `false` are its mask, as in `add_carry %x, 1, false`.
static const Type *decide_numbers(const Body *body, const Statement *statement) {
    const Type *type = choose_number_type(body, statement);
    if (type && type->element == ELEMENT_BOOL) return type;
    bool has_truth = false;
    for (size_t i = 0; i < statement->operands.count; i++) {
        Argument *argument = &statement->operands.items[i];
        if (argument->type || !(token_is(&argument->token, "true") || token_is(&argument->token, "false"))) continue;
        argument->type = type ? type_mask(body->module, type) : type_scalar(body->module, ELEMENT_BOOL);
        has_truth = true;
    }
    return has_truth ? choose_number_type(body, statement) : type;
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
    const Token *name = &statement->deferred[0];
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
    const Type *number_type = decidable ? decide_numbers(body, statement) : NULL;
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
            statement->attributes[i].bits = token_to_number(body->lexer, &statement->deferred[i], type->element).bits;
    statement->value =
        value_create(body->function, op, type, operands, statement->operands.count, statement->attributes);
    statement->value->origin = statement->origin;
}

// Each of `waiting` waits for an operand that the next one defines.
static void create_with_operands(const Body *body, Statement *root, Statements *waiting) {
    ARRAY_PUSH(body->module->scratch, waiting, root);
    while (waiting->count) {
        Statement *statement = ARRAY_LAST(waiting);
        statement->started = true;
        if (statement->operands_ready == statement->operands.count) {
            create_value(body, ARRAY_POP(waiting));
            continue;
        }
        const Token *token = &statement->operands.items[statement->operands_ready++].token;
        Statement *definition = token->kind == TOKEN_VALUE ? find_definition(body, token) : NULL;
        if (!definition || definition->value) continue;
        if (definition->started)
            lexer_fail(body->lexer, token->place,
                       "%s is computed from itself\nA value that varies is a parameter of a block.",
                       quoted(body, token));
        ARRAY_PUSH(body->module->scratch, waiting, definition);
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
    Body body = read_statements(lexer, function, parameters, ops);
    Statements waiting = {0};
    for (size_t i = 0; i < body.statements.count; i++)
        if (!body.statements.items[i]->value) create_with_operands(&body, body.statements.items[i], &waiting);
    for (size_t i = 0; i < body.statements.count; i++) insert_statement(&body, body.statements.items[i]);
    arena_release(module->scratch, mark);
}
