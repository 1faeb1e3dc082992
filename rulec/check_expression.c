// Types flow up from names. A part without a type of its own, such as `1` or `bits(T) - 1`, is checked after its
// neighbours and takes the type that they have. A call of a named function is replaced by its body.
#include "checker.h"

enum { MAX_CALL_DEPTH = 32 };

// What would suit the place of an expression.
typedef struct Hint {
    Sort sort;
    size_t element;
} Hint;

typedef enum Freedom { FREEDOM_NONE, FREEDOM_FLOAT, FREEDOM_ANY } Freedom;

static const char *const sort_names[] = {"a number", "a list", "data",    "a symbol",
                                         "an op",    "a type", "a value", "an effect"};

static const Term *check(Checker *checker, const Scope *scope, const Expression *expression, Hint hint);

static Hint hint_of(Checker *checker, Element element) { return (Hint){SORT_NUMBER, element_class(checker, element)}; }

static const Scope *enter_function(Checker *checker, const Scope *scope, const Expression *call,
                                   const NamedFunction *function) {
    if (call->arguments.count != function->parameters.count)
        fail_at(call->place, "`%s` takes %zu arguments", call->text, function->parameters.count);
    if (++checker->call_depth > MAX_CALL_DEPTH) fail_at(call->place, "a function may not call itself");
    Scope *inner = NEW_ARRAY(checker->arena, Scope, call->arguments.count);
    for (size_t i = 0; i < call->arguments.count; i++)
        inner[i] =
            (Scope){function->parameters.items[i], NULL, call->arguments.items[i], scope, i ? &inner[i - 1] : NULL};
    return call->arguments.count ? &inner[call->arguments.count - 1] : NULL;
}

static Freedom freedom(Checker *checker, const Scope *scope, const Expression *expression);

static Freedom common_freedom(Checker *checker, const Scope *scope, const Expression *call, const Builtin *builtin) {
    Freedom least = FREEDOM_ANY;
    for (size_t i = 0; i < call->arguments.count && least; i++) {
        Freedom one = builtin->parameters[i] == 'x' ? freedom(checker, scope, call->arguments.items[i]) : least;
        if (one < least) least = one;
    }
    return least;
}

// Which types an expression can take from its surroundings.
static Freedom freedom(Checker *checker, const Scope *scope, const Expression *expression) {
    const Scope *found = scope_find(scope, expression->text);
    switch (expression->kind) {
    case EXPRESSION_INTEGER: return FREEDOM_ANY;
    case EXPRESSION_FLOAT: return FREEDOM_FLOAT;
    case EXPRESSION_NAME:
        if (found) return found->term ? FREEDOM_NONE : freedom(checker, found->caller, found->expression);
        return same_text(expression->text, "lane") || find_row(checker->program, expression->text) ? FREEDOM_ANY
                                                                                                   : FREEDOM_NONE;
    case EXPRESSION_GROUP:
        return expression->arguments.count == 1 ? freedom(checker, scope, expression->arguments.items[0])
                                                : FREEDOM_NONE;
    case EXPRESSION_CALL: break;
    default: return FREEDOM_NONE;
    }
    const NamedFunction *function = find_function(checker->program, expression->text);
    if (function) {
        Freedom result = freedom(checker, enter_function(checker, scope, expression, function), function->body);
        checker->call_depth--;
        return result;
    }
    const Builtin *builtin = find_builtin(expression->text, expression->arguments.count);
    if (builtin && builtin->result == 'x') return common_freedom(checker, scope, expression, builtin);
    return builtin && builtin->result == 'n' ? FREEDOM_ANY : FREEDOM_NONE;
}

static const Term *require_sort(const Term *term, Sort sort, Place place) {
    if (term->sort != sort) fail_at(place, "expected %s, but this is %s", sort_names[sort], sort_names[term->sort]);
    return term;
}

static void require_set(Checker *checker, size_t class, unsigned set, const Expression *expression) {
    if (checker->in_rule) solver_narrow(checker->solver, class, set);
    if (checker->solver->contradicted || solver_set(checker->solver, class) & ~set)
        fail_at(expression->place, "`%s` does not suit %s that it could have here", expression->text,
                checker->in_rule ? "any type" : "every type");
}

static const char *describe_elements(Checker *checker, size_t class) {
    Buffer text = {.arena = checker->arena};
    for (int element = 0; element < ELEMENT_COUNT; element++)
        if (solver_set(checker->solver, class) >> element & 1)
            buffer_print(&text, "%s%s", text.size ? "|" : "", element_name((Element)element));
    return buffer_string(&text);
}

static void require_element(Checker *checker, const Term *term, size_t element, Place place) {
    if (!solver_same_element(checker->solver, term->element, element))
        fail_at(place, "this is %s, and may differ from the %s that is needed; convert it",
                describe_elements(checker, term->element), describe_elements(checker, element));
}

static const Term *pair_term(Checker *checker, Term term, const Term *first, const Term *second) {
    ARRAY_PUSH(checker->arena, &term.arguments, first);
    ARRAY_PUSH(checker->arena, &term.arguments, second);
    return new_term(checker, term);
}

static const Term *converted(Checker *checker, const Term *term, size_t element) {
    if (solver_same_element(checker->solver, term->element, element)) return term;
    Term type = {TERM_TYPE, term->place, SORT_TYPE,
                 .type = solver_variable(checker->solver, (TypeSet){ELEMENTS_ALL, SHAPE_SCALAR})};
    solver_merge(checker->solver, element, type.type.element);
    return pair_term(checker,
                     (Term){TERM_CALL, term->place, SORT_NUMBER, element, .builtin = find_builtin("convert", 2)},
                     new_term(checker, type), term);
}

const Term *identical_term(Checker *checker, const Term *left, const Term *right) {
    Term call = {TERM_CALL, right->place, SORT_NUMBER, element_class(checker, ELEMENT_BOOL),
                 .builtin = find_builtin("identical", 2)};
    return pair_term(checker, call, left, right);
}

// Checks an expression whose surroundings ask for no type.
static const Term *check_alone(Checker *checker, const Scope *scope, const Expression *expression) {
    bool is_float = freedom(checker, scope, expression) == FREEDOM_FLOAT;
    const Term *term = check(checker, scope, expression, hint_of(checker, is_float ? ELEMENT_F64 : ELEMENT_I64));
    return require_sort(term, SORT_NUMBER, expression->place);
}

static const Term *check_integer(Checker *checker, const Scope *scope, const Expression *expression) {
    const Term *term = check_alone(checker, scope, expression);
    require_set(checker, term->element, ELEMENTS_INTEGER, expression);
    return term;
}

const Term *check_truth(Checker *checker, const Scope *scope, const Expression *expression) {
    const Term *term = check_alone(checker, scope, expression);
    return converted(checker, term, element_class(checker, ELEMENT_BOOL));
}

const Term *check_as(Checker *checker, const Scope *scope, const Expression *expression, Sort sort, size_t element) {
    const Term *term = require_sort(check(checker, scope, expression, (Hint){sort, element}), sort, expression->place);
    return sort == SORT_NUMBER ? converted(checker, term, element) : term;
}

const Term *check_number(Checker *checker, const Scope *scope, const Expression *expression, size_t element) {
    const Term *term = check(checker, scope, expression, (Hint){SORT_NUMBER, element});
    require_element(checker, require_sort(term, SORT_NUMBER, expression->place), element, expression->place);
    return term;
}

static const Term *type_term(Checker *checker, const Scope *scope, const Expression *expression) {
    return new_term(checker,
                    (Term){TERM_TYPE, expression->place, SORT_TYPE, .type = check_type(checker, scope, expression)});
}

// Checks the `x` arguments of a call, and returns their common type.
static Hint check_common(Checker *checker, const Scope *scope, const Expression *call, Term *term, Hint outer) {
    const Builtin *builtin = term->builtin;
    Freedom free = common_freedom(checker, scope, call, builtin);
    Hint common = builtin->result == 'x' ? outer : hint_of(checker, free == FREEDOM_FLOAT ? ELEMENT_F64 : ELEMENT_I64);
    bool first = true;
    for (int free_ones = 0; free_ones <= 1; free_ones++) {
        for (size_t i = 0; i < call->arguments.count; i++) {
            const Expression *argument = call->arguments.items[i];
            if (builtin->parameters[i] != 'x' || (freedom(checker, scope, argument) != FREEDOM_NONE) != free_ones)
                continue;
            const Term *checked = term->arguments.items[i] = check(checker, scope, argument, common);
            if (first) common = (Hint){builtin->code_for_other_sorts ? checked->sort : SORT_NUMBER, checked->element};
            first = false;
            require_sort(checked, common.sort, argument->place);
            if (common.sort == SORT_NUMBER) require_element(checker, checked, common.element, argument->place);
        }
    }
    if (common.sort == SORT_NUMBER) require_set(checker, common.element, builtin->elements, call);
    return common;
}

static const Term *check_argument(Checker *checker, const Scope *scope, const Expression *argument, char letter) {
    switch (letter) {
    case 'x': return NULL;
    case 'b': return check_truth(checker, scope, argument);
    case 'i': return check_integer(checker, scope, argument);
    case 'v': return check_as(checker, scope, argument, SORT_VALUE, 0);
    case 'l': return check_as(checker, scope, argument, SORT_LIST, element_class(checker, ELEMENT_I64));
    default: break;
    }
    const Term *term = type_term(checker, scope, argument);
    if (letter == 'S') require_set(checker, term->type.shape, SHAPE_TENSOR, argument);
    return term;
}

static const Term *check_builtin(Checker *checker, const Scope *scope, const Expression *call, Hint hint) {
    const Builtin *builtin = find_builtin(call->text, call->arguments.count);
    if (!builtin) fail_at(call->place, "there is no function `%s` of %zu arguments", call->text, call->arguments.count);
    if (!checker->in_meaning && (same_text(call->text, "load") || same_text(call->text, "store")))
        fail_at(call->place, "only a meaning may use `%s`", call->text);
    Term term = {TERM_CALL, call->place, SORT_NUMBER, hint.element, .builtin = builtin};
    for (size_t i = 0; i < call->arguments.count; i++)
        ARRAY_PUSH(checker->arena, &term.arguments,
                   check_argument(checker, scope, call->arguments.items[i], builtin->parameters[i]));
    Hint common = strchr(builtin->parameters, 'x') ? check_common(checker, scope, call, &term, hint) : hint;
    switch (builtin->result) {
    case 'x':
        term.sort = common.sort;
        term.element = common.element;
        break;
    case 'b': term.element = element_class(checker, ELEMENT_BOOL); break;
    case 'i': term.element = element_class(checker, ELEMENT_I64); break;
    case 't': term.element = term.arguments.count ? term.arguments.items[0]->type.element : 0; break;
    case 'l': term.sort = SORT_LIST; break;
    case 'e': term.sort = SORT_EFFECT; break;
    default: break;
    }
    return new_term(checker, term);
}

static const Term *check_call(Checker *checker, const Scope *scope, const Expression *call, Hint hint) {
    const NamedFunction *function = find_function(checker->program, call->text);
    if (function) {
        const Term *term = check(checker, enter_function(checker, scope, call, function), function->body, hint);
        checker->call_depth--;
        return term;
    }
    Expression callee = {EXPRESSION_NAME, call->place, call->text, {0}};
    if (call->arguments.count != 1 || !is_type(scope, &callee)) return check_builtin(checker, scope, call, hint);
    size_t element = check_type(checker, scope, &callee).element;
    const Expression *argument = call->arguments.items[0];
    // So that `u64(1 << 63)` and `f32(1)` are computed in the type named, and `i32(0.5)` is still allowed.
    if (freedom(checker, scope, argument) == FREEDOM_ANY &&
        !(solver_set(checker->solver, element) & ~(unsigned)ELEMENTS_INTEGER))
        return check_as(checker, scope, argument, SORT_NUMBER, element);
    return converted(checker, check_alone(checker, scope, argument), element);
}

static const Term *check_name(Checker *checker, const Scope *scope, const Expression *name, Hint hint) {
    const Scope *found = scope_find(scope, name->text);
    if (found && !found->term) return check(checker, found->caller, found->expression, hint);
    if (found && found->term->sort == SORT_VALUE) {
        const Term *value = found->term;
        if (checker->in_rule && !value->node->matched) fail_at(name->place, "`%s` is not built yet", name->text);
        if (checker->in_meaning)
            return new_term(checker, (Term){TERM_OPERAND, name->place, SORT_NUMBER, value->type.element, value->type,
                                            .node = value->node});
    }
    if (found) return found->term;
    const Row *row = find_row(checker->program, name->text);
    if (row && row->table->generic && hint.sort == SORT_OP)
        return new_term(checker, (Term){TERM_OPCODE, name->place, SORT_OP, .row = row});
    if (checker->in_meaning && same_text(name->text, "lane"))
        return new_term(checker, (Term){TERM_LANE, name->place, SORT_NUMBER, .element = hint.element});
    if (!find_builtin(name->text, 0)) fail_at(name->place, "`%s` names nothing here", name->text);
    return check_builtin(checker, scope, name, hint);
}

static const Term *check_feature(Checker *checker, const Expression *feature) {
    int index = find_name(&ARRAY_LAST(&checker->program->tables)->features, feature->text);
    if (index < 0) fail_at(feature->place, "the op table declares no feature `%s`", feature->text);
    return new_term(checker, (Term){TERM_FEATURE, feature->place, SORT_NUMBER, element_class(checker, ELEMENT_BOOL),
                                    .index = (size_t)index});
}

static const Term *check_index(Checker *checker, const Scope *scope, const Expression *expression, Hint hint) {
    const Term *whole = check(checker, scope, expression->arguments.items[0], hint);
    if (whole->sort != SORT_NUMBER || !checker->in_meaning) return check_builtin(checker, scope, expression, hint);
    return pair_term(checker, (Term){TERM_AT_LANE, expression->place, SORT_NUMBER, .element = whole->element}, whole,
                     check_integer(checker, scope, expression->arguments.items[1]));
}

static const Term *check_group(Checker *checker, const Scope *scope, const Expression *group, Hint hint) {
    if (group->arguments.count == 1) {
        const Term *term = check(checker, scope, group->arguments.items[0], hint);
        if (hint.sort != SORT_LIST || term->sort != SORT_NUMBER) return term;
    }
    Term list = {TERM_LIST, group->place, .sort = SORT_LIST};
    EACH_ITEM (Expression *, item, group->arguments)
        ARRAY_PUSH(checker->arena, &list.arguments, check_integer(checker, scope, *item));
    return new_term(checker, list);
}

static const Term *check(Checker *checker, const Scope *scope, const Expression *expression, Hint hint) {
    if (hint.sort != SORT_NUMBER) hint.element = element_class(checker, ELEMENT_I64);
    if (is_type(scope, expression)) return type_term(checker, scope, expression);
    switch (expression->kind) {
    case EXPRESSION_NAME: return check_name(checker, scope, expression, hint);
    case EXPRESSION_FEATURE: return check_feature(checker, expression);
    case EXPRESSION_CALL: return check_call(checker, scope, expression, hint);
    case EXPRESSION_INDEX: return check_index(checker, scope, expression, hint);
    case EXPRESSION_GROUP: return check_group(checker, scope, expression, hint);
    case EXPRESSION_FLOAT: require_set(checker, hint.element, ELEMENTS_FLOAT, expression); break;
    case EXPRESSION_INTEGER: break;
    }
    return new_term(checker, (Term){expression->kind == EXPRESSION_FLOAT ? TERM_FLOAT : TERM_INTEGER, expression->place,
                                    SORT_NUMBER, hint.element, .text = expression->text});
}
