#include "checker.h"

const Scope *scope_find(const Scope *scope, const char *name) {
    while (scope && !same_text(scope->name, name)) scope = scope->outer;
    return scope;
}

void scope_add(Checker *checker, const Scope **scope, const char *name, const Term *term) {
    *scope = arena_copy(checker->arena, &(Scope){.name = name, .term = term, .outer = *scope}, 1, sizeof(Scope));
}

Term *new_term(Checker *checker, Term term) { return arena_copy(checker->arena, &term, 1, sizeof term); }

Node *new_node(Checker *checker, Place place) {
    return arena_copy(checker->arena, &(Node){.place = place, .id = checker->node_count++}, 1, sizeof(Node));
}

const Term *value_term(Checker *checker, const Node *node) {
    return new_term(checker, (Term){TERM_VALUE, node->place, SORT_VALUE, .type = node->type, .node = node});
}

const Term *attribute_term(Checker *checker, const Node *node, size_t index) {
    const Field *field = &node->row->attributes.items[index];
    size_t element = field->type ? node->type.element : element_class(checker, ELEMENT_I64);
    return new_term(checker, (Term){TERM_ATTRIBUTE, node->place, field->sort, element, .index = index, .node = node});
}

size_t element_class(Checker *checker, Element element) {
    return solver_variable(checker->solver, (TypeSet){1U << element, SHAPE_SCALAR}).element;
}

Variable unchecked_type(Checker *checker) {
    return solver_variable(checker->solver, (TypeSet){ELEMENTS_ALL, SHAPES_ALL | SHAPE_VOID | SHAPE_STRUCT});
}

static bool names_relation(const Expression *expression, Relation *relation) {
    static const char *const names[] = {
        [RELATION_MASK] = "mask", [RELATION_ELEMENT] = "element", [RELATION_HALF] = "half"};
    if (expression->kind != EXPRESSION_CALL || expression->arguments.count != 1) return false;
    for (*relation = RELATION_MASK; *relation <= RELATION_HALF; ++*relation)
        if (same_text(expression->text, names[*relation])) return true;
    return false;
}

// `f32` is a scalar here. For `mask32x8` this gives a type whose mask that is.
static bool names_one_type(Arena *arena, const char *name, TypeSet *set) {
    bool mask = !strncmp(name, "mask", 4);
    if (!type_set_named(mask ? arena_format(arena, "u%s", name + 4) : name, set)) return false;
    if (set->shapes == SHAPES_ALL && !mask) set->shapes = SHAPE_SCALAR;
    return has_one_member(set->elements) && has_one_member(set->shapes);
}

bool is_type(const Scope *scope, const Expression *expression) {
    Relation relation;
    TypeSet set;
    if (expression->kind != EXPRESSION_NAME) return names_relation(expression, &relation);
    const Scope *found = scope_find(scope, expression->text);
    if (found) return found->term ? found->term->sort == SORT_TYPE : is_type(found->caller, found->expression);
    return names_one_type(&expression->place.file->session->arena, expression->text, &set);
}

Variable check_type(Checker *checker, const Scope *scope, const Expression *expression) {
    Relation relation;
    if (names_relation(expression, &relation)) {
        Variable type =
            solver_derive(checker->solver, relation, check_type(checker, scope, expression->arguments.items[0]));
        if (checker->solver->contradicted) fail_at(expression->place, "this type has no `%s`", expression->text);
        return type;
    }
    if (expression->kind != EXPRESSION_NAME) fail_at(expression->place, "expected a type");
    const char *name = expression->text;
    const Scope *found = scope_find(scope, name);
    if (found && !found->term) return check_type(checker, found->caller, found->expression);
    if (found && (found->term->sort == SORT_TYPE || found->term->sort == SORT_VALUE)) return found->term->type;
    if (found && found->term->kind == TERM_ATTRIBUTE) {
        const Node *node = found->term->node;
        if (node->row->attributes.items[found->term->index].type) return node->type;
    }
    if (same_text(name, "any")) return unchecked_type(checker);
    TypeSet set;
    if (!names_one_type(checker->arena, name, &set)) fail_at(expression->place, "`%s` is not a type", name);
    Variable type = solver_variable(checker->solver, set);
    return strncmp(name, "mask", 4) != 0 ? type : solver_derive(checker->solver, RELATION_MASK, type);
}

static void declare_type(Checker *checker, const Scope **scope, const char *name, Place place) {
    if (scope_find(*scope, name)) return;
    scope_add(checker, scope, name,
              new_term(checker, (Term){TERM_TYPE, place, SORT_TYPE, .type = unchecked_type(checker)}));
}

Variable check_annotation(Checker *checker, const Scope **scope, const Expression *expression) {
    const Expression *core = expression;
    while (core->arguments.count) core = core->arguments.items[0];
    if (core->text[0] >= 'A' && core->text[0] <= 'Z') declare_type(checker, scope, core->text, core->place);
    return check_type(checker, *scope, expression);
}

void apply_constraint(Checker *checker, const Scope *scope, const Constraint *constraint, Variable type) {
    Solver *solver = checker->solver;
    solver_narrow(solver, type.element, constraint->set.elements);
    solver_narrow(solver, type.shape, constraint->set.shapes);
    if (constraint->like) solver_merge(solver, type.shape, check_type(checker, scope, constraint->like).shape);
    if (constraint->of) solver_merge(solver, type.element, check_type(checker, scope, constraint->of).element);
    if (solver->contradicted) fail_at(constraint->place, "no type is left that meets this");
}

Signature instantiate(Checker *checker, const Row *row) {
    Signature signature = {0};
    EACH_ITEM (Constraint, constraint, row->constraints) {
        if (!constraint->name) fail_at(constraint->place, "expected a type variable, as in `T: int`");
        declare_type(checker, &signature.scope, constraint->name, constraint->place);
    }
    EACH_ITEM (Constraint, constraint, row->constraints)
        apply_constraint(checker, signature.scope, constraint,
                         scope_find(signature.scope, constraint->name)->term->type);
    EACH_ITEM (Field, field, row->operands)
        ARRAY_PUSH(checker->arena, &signature.operands, check_type(checker, signature.scope, field->type));
    if (row->results.count == 1) {
        signature.result = check_type(checker, signature.scope, row->results.items[0]);
        return signature;
    }
    signature.result =
        solver_variable(checker->solver, (TypeSet){ELEMENTS_ALL, row->results.count ? SHAPE_STRUCT : SHAPE_VOID});
    EACH_ITEM (Expression *, result, row->results)
        ARRAY_PUSH(checker->arena, &signature.fields, check_type(checker, signature.scope, *result));
    return signature;
}
