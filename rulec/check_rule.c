// The signatures of a pattern's ops hold of any valid IR, so they are given. Whatever annotations, the result, `for`
// and expressions add to them is needed, and the matcher will test it.
#include "checker.h"

typedef struct Pair {
    const Tree *tree;
    Node *node;
    const Scope *signature;
} Pair;
typedef ARRAY(Pair) Pairs;

typedef struct RuleChecker {
    Checker checker;
    TypedRule typed;
    const Scope *scope;
    Pairs matched, built;
} RuleChecker;

static void add_condition(RuleChecker *rule, const Term *condition) {
    ARRAY_PUSH(rule->checker.arena, &rule->typed.conditions, condition);
}

static void unify_at(RuleChecker *rule, Variable left, Variable right, const Tree *tree) {
    solver_unify(rule->checker.solver, left, right);
    if (rule->checker.solver->contradicted)
        fail_at(tree->place, "`%s` has no type that fits here", tree->row ? tree->row->name : tree->name);
}

static void annotate(RuleChecker *rule, const Tree *tree, const Node *node) {
    if (tree->type) unify_at(rule, node->type, check_annotation(&rule->checker, &rule->scope, tree->type), tree);
}

static Signature apply_signature(RuleChecker *rule, const Tree *tree, Node *node) {
    const Row *row = node->row = tree->row;
    if (tree->attributes.count != row->attributes.count)
        fail_at(tree->place, "the attributes do not fit %s", row->signature);
    if (row->variadic ? tree->operands.count < row->operands.count
                      : tree->operands.count != row->operands.count || tree->rest)
        fail_at(tree->place, "the operands do not fit %s", row->signature);
    Signature signature = instantiate(&rule->checker, row);
    while (signature.operands.count < tree->operands.count)
        ARRAY_PUSH(rule->checker.arena, &signature.operands, unchecked_type(&rule->checker));
    node->fields = signature.fields;
    unify_at(rule, node->type, signature.result, tree);
    return signature;
}

// `name...` is kept under that whole text, so that it cannot pass for one value.
static const char *rest_name(const RuleChecker *rule, const Tree *tree) {
    return arena_format(rule->checker.arena, "%s...", tree->rest);
}

static const Node *find_value(const RuleChecker *rule, const char *name, Place place) {
    const Scope *found = scope_find(rule->scope, name);
    if (found && found->term->sort != SORT_VALUE) fail_at(place, "`%s` is not a value", name);
    return found ? found->term->node : NULL;
}

static Node *check_pattern(RuleChecker *rule, const Tree *tree, Variable type) {
    Checker *checker = &rule->checker;
    Node *node = new_node(checker, tree->place);
    node->type = type;
    node->matched = true;
    ARRAY_PUSH(checker->arena, &rule->typed.typing.matched, node);
    ARRAY_PUSH(checker->arena, &rule->matched, (Pair){tree, node, NULL});
    if (tree->name && !same_text(tree->name, "_")) {
        node->same = find_value(rule, tree->name, tree->place);
        if (node->same)
            unify_at(rule, type, node->same->type, tree);
        else
            scope_add(checker, &rule->scope, tree->name, value_term(checker, node));
    }
    if (!tree->row) return node;
    if (node->id && tree->row->flags & (ROW_WRITES | ROW_TERMINATOR))
        fail_at(tree->place, "`%s` has an effect, so only a root can match it", tree->row->name);
    Signature signature = apply_signature(rule, tree, node);
    for (size_t i = 0; i < tree->operands.count; i++)
        ARRAY_PUSH(checker->arena, &node->operands,
                   check_pattern(rule, tree->operands.items[i], signature.operands.items[i]));
    if (tree->rest) {
        if (scope_find(rule->scope, rest_name(rule, tree))) fail_at(tree->place, "`%s...` stands twice", tree->rest);
        node->rest = node;
        scope_add(checker, &rule->scope, rest_name(rule, tree), value_term(checker, node));
    }
    return node;
}

// Binds an attribute's name. Returns false if the attribute is rather something that must be equal.
static bool bind_attribute(RuleChecker *rule, const Expression *written, const Term *attribute) {
    if (written->kind != EXPRESSION_NAME) return false;
    if (same_text(written->text, "_")) return true;
    const Scope *found = scope_find(rule->scope, written->text);
    if (found && found->term->sort == SORT_NUMBER && attribute->sort == SORT_NUMBER)
        solver_merge(rule->checker.solver, found->term->element, attribute->element);
    if (rule->checker.solver->contradicted) fail_at(written->place, "`%s` has another type already", written->text);
    if (found || find_builtin(written->text, 0)) return false;
    if (attribute->sort == SORT_OP && find_row(rule->checker.program, written->text)) return false;
    scope_add(&rule->checker, &rule->scope, written->text, attribute);
    return true;
}

typedef struct Constant {
    const Expression *written;
    const Term *attribute;
} Constant;
typedef ARRAY(Constant) Constants;

static Constants bind_attributes(RuleChecker *rule) {
    Constants constants = {0};
    EACH_ITEM (Pair, pair, rule->matched) {
        for (size_t i = 0; i < pair->tree->attributes.count; i++) {
            Constant constant = {pair->tree->attributes.items[i], attribute_term(&rule->checker, pair->node, i)};
            if (!bind_attribute(rule, constant.written, constant.attribute))
                ARRAY_PUSH(rule->checker.arena, &constants, constant);
        }
    }
    return constants;
}

static Node *check_result(RuleChecker *rule, const Tree *tree, Variable type) {
    Checker *checker = &rule->checker;
    const Node *named = tree->name ? find_value(rule, tree->name, tree->place) : NULL;
    if (!tree->row) {
        if (!named) fail_at(tree->place, "the pattern does not name `%s`", tree->name);
        if (named == rule->typed.pattern) fail_at(tree->place, "a result may not use the root that it replaces");
        unify_at(rule, type, named->type, tree);
        annotate(rule, tree, named);
        return (Node *)named;
    }
    if (named) fail_at(tree->place, "`%s` names another value already", tree->name);
    bool is_root = tree == rule->typed.rule->result;
    unsigned root_flags = rule->typed.pattern->row->flags;
    if ((tree->row->flags ^ (is_root ? root_flags : 0)) & ROW_TERMINATOR)
        fail_at(tree->place, "a terminator, and nothing else, must take the place of a terminator");
    if (tree->row->flags & ROW_WRITES && !(root_flags & (ROW_WRITES | ROW_TERMINATOR)))
        fail_at(tree->place, "`%s` has an effect that the pattern's root lacks", tree->row->name);
    Node *node = new_node(checker, tree->place);
    node->type = type;
    Signature signature = apply_signature(rule, tree, node);
    annotate(rule, tree, node);
    for (size_t i = 0; i < tree->operands.count; i++)
        ARRAY_PUSH(checker->arena, &node->operands,
                   check_result(rule, tree->operands.items[i], signature.operands.items[i]));
    if (tree->rest) {
        node->rest = find_value(rule, rest_name(rule, tree), tree->place);
        if (!node->rest) fail_at(tree->place, "the pattern does not name `%s...`", tree->rest);
    }
    if (tree->name && !is_root) scope_add(checker, &rule->scope, tree->name, value_term(checker, node));
    ARRAY_PUSH(checker->arena, &rule->typed.built, node);
    ARRAY_PUSH(checker->arena, &rule->built, (Pair){tree, node, signature.scope});
    return node;
}

static void check_built_expressions(RuleChecker *rule, const Pair *pair) {
    Checker *checker = &rule->checker;
    Node *node = pair->node;
    const Row *row = node->row;
    const Scope *scope = pair->signature;
    for (size_t i = 0; i < row->attributes.count; i++) {
        const Term *slot = attribute_term(checker, node, i);
        const Term *term = check_as(checker, rule->scope, pair->tree->attributes.items[i], slot->sort, slot->element);
        ARRAY_PUSH(checker->arena, &node->attributes, term);
        scope_add(checker, &scope, row->attributes.items[i].name, term);
    }
    for (size_t i = 0; i < row->operands.count; i++)
        scope_add(checker, &scope, row->operands.items[i].name, value_term(checker, node->operands.items[i]));
    if (row->where) add_condition(rule, check_truth(checker, scope, row->where));
}

static void check_root(RuleChecker *rule) {
    const Rule *written = rule->typed.rule;
    const Node *pattern = rule->typed.pattern, *result = check_result(rule, written->result, pattern->type);
    rule->typed.result = result;
    if (pattern->fields.count && result->fields.count && pattern->fields.count != result->fields.count)
        fail_at(written->result->place, "expected an op with %zu results", pattern->fields.count);
    for (size_t i = 0; i < pattern->fields.count && i < result->fields.count; i++)
        unify_at(rule, pattern->fields.items[i], result->fields.items[i], written->result);
    if (written->swapped && !(pattern->row->flags & ROW_TERMINATOR))
        fail_at(written->result->place, "only a terminator has edges to swap");
}

TypedRule check_rule(const Program *program, const Rule *written) {
    RuleChecker rule = {.typed = {.rule = written, .typing.needed.arena = program->arena}};
    Checker *checker = &rule.checker;
    *checker =
        (Checker){.program = program, .arena = program->arena, .solver = &rule.typed.typing.needed, .in_rule = true};
    rule.typed.pattern = check_pattern(&rule, written->pattern, unchecked_type(checker));
    rule.typed.typing.given = solver_copy(checker->solver);

    EACH_ITEM (Pair, pair, rule.matched) annotate(&rule, pair->tree, pair->node);
    Constants constants = bind_attributes(&rule);
    check_root(&rule);
    EACH_ITEM (Constraint, constraint, written->constraints) {
        Expression name = {EXPRESSION_NAME, constraint->place, constraint->name, {0}};
        apply_constraint(checker, rule.scope, constraint,
                         constraint->name ? check_type(checker, rule.scope, &name) : rule.typed.pattern->type);
    }

    EACH_ITEM (Constant, constant, constants) {
        const Term *attribute = constant->attribute;
        const Term *wanted = check_as(checker, rule.scope, constant->written, attribute->sort, attribute->element);
        add_condition(&rule, identical_term(checker, attribute, wanted));
    }
    if (written->guard) add_condition(&rule, check_truth(checker, rule.scope, written->guard));
    EACH_ITEM (Pair, pair, rule.built) check_built_expressions(&rule, pair);
    return rule.typed;
}
