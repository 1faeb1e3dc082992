// A row is checked as a pattern of whose types nothing is given, so that its signature becomes the tests of `accepts`.
#include "checker.h"

static Node *add_node(Checker *checker, Typing *typing, Place place) {
    Node *node = new_node(checker, place);
    node->type = unchecked_type(checker);
    node->matched = true;
    ARRAY_PUSH(checker->arena, &typing->matched, node);
    return node;
}

static void check_meaning(Checker *checker, const Scope *scope, const Node *root, TypedRow *typed) {
    const Row *row = typed->row;
    const Expression *means = row->means;
    checker->in_meaning = true;
    if (row->results.count == 1) {
        bool stores = row->flags & ROW_WRITES && means->kind == EXPRESSION_GROUP && means->arguments.count == 2;
        ARRAY_PUSH(checker->arena, &typed->meanings,
                   check_number(checker, scope, stores ? means->arguments.items[0] : means, root->type.element));
        if (stores) typed->effect = check_as(checker, scope, means->arguments.items[1], SORT_EFFECT, 0);
    } else if (!row->results.count) {
        ARRAY_PUSH(checker->arena, &typed->meanings,
                   row->flags & ROW_TERMINATOR ? check_truth(checker, scope, means)
                                               : check_as(checker, scope, means, SORT_EFFECT, 0));
    } else if (row->flags & ROW_WRITES && means->kind == EXPRESSION_GROUP &&
               means->arguments.count == row->results.count + 1) {
        typed->effect = check_as(checker, scope, ARRAY_LAST(&means->arguments), SORT_EFFECT, 0);
    } else if (means->kind != EXPRESSION_GROUP || means->arguments.count != row->results.count) {
        fail_at(means->place, "expected %zu meanings in parentheses, one for each result", row->results.count);
    }
    for (size_t i = 0; i < root->fields.count; i++)
        ARRAY_PUSH(checker->arena, &typed->meanings,
                   check_number(checker, scope, means->arguments.items[i], root->fields.items[i].element));
}

TypedRow check_row(const Program *program, const Row *row) {
    Arena *arena = program->arena;
    TypedRow typed = {.row = row, .typing.needed.arena = arena};
    Solver *solver = &typed.typing.needed;
    Checker checker = {.program = program, .arena = arena, .solver = solver};

    Node *root = add_node(&checker, &typed.typing, row->place);
    root->row = row;
    for (size_t i = 0; i < row->results.count && row->results.count > 1; i++)
        ARRAY_PUSH(arena, &root->fields, unchecked_type(&checker));
    EACH_ITEM (Field, field, row->operands)
        ARRAY_PUSH(arena, &root->operands, add_node(&checker, &typed.typing, field->type->place));
    typed.typing.given = solver_copy(solver);

    Signature signature = instantiate(&checker, row);
    const Scope *scope = signature.scope;
    solver_unify(solver, root->type, signature.result);
    for (size_t i = 0; i < root->fields.count; i++)
        solver_unify(solver, root->fields.items[i], signature.fields.items[i]);
    for (size_t i = 0; i < root->operands.count; i++) {
        solver_unify(solver, root->operands.items[i]->type, signature.operands.items[i]);
        scope_add(&checker, &scope, row->operands.items[i].name, value_term(&checker, root->operands.items[i]));
    }
    for (size_t i = 0; i < row->attributes.count; i++) {
        const Field *field = &row->attributes.items[i];
        if (field->type &&
            !solver_same_element(solver, check_type(&checker, scope, field->type).element, root->type.element))
            fail_at(field->type->place,
                    "an attribute is `int`, `list`, `data`, `symbol`, `op` or of the result's type");
        scope_add(&checker, &scope, field->name, attribute_term(&checker, root, i));
    }
    if (row->flags & ROW_COMMUTATIVE && row->operands.count < 2)
        fail_at(row->place, "a commutative op needs two operands");
    if (row->where) typed.where = check_truth(&checker, scope, row->where);
    if (row->means) check_meaning(&checker, scope, root, &typed);
    return typed;
}
