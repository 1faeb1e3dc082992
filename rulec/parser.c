// Reads op tables and rules into the forms of `syntax.h`.
#include "expression_parser.h"

const char *const flag_names[] = {"commutative", "elementwise", "view",   "reads", "writes",
                                  "terminator",  "prelude",     "unique", "form"};

int find_name(const Names *names, const char *name) {
    for (size_t i = 0; i < names->count; i++)
        if (same_text(names->items[i], name)) return (int)i;
    return -1;
}

const Row *find_row(const Program *program, const char *name) {
    EACH_ITEM (OpTable *, table, program->tables)
        EACH_ITEM (Row *, row, (*table)->rows)
            if (same_text((*row)->name, name)) return *row;
    return NULL;
}

const NamedFunction *find_function(const Program *program, const char *name) {
    EACH_ITEM (NamedFunction, function, program->functions)
        if (same_text(function->name, name)) return function;
    return NULL;
}

// ---- Sets of types

static TypeSet parse_set_name(Lexer *lexer) {
    TypeSet set;
    if (!type_set_named(lexer->text, &set)) fail_expected(lexer, "a set of elements or shapes");
    advance(lexer);
    return set;
}

static TypeSet parse_union(Lexer *lexer) {
    TypeSet set = parse_set_name(lexer);
    while (accept(lexer, "|")) {
        Place place = lexer->place;
        TypeSet other = parse_set_name(lexer);
        if (set.elements != other.elements && set.shapes != other.shapes)
            fail_at(place, "`|` joins sets of one sort; combine elements and shapes with `&`");
        set = (TypeSet){set.elements | other.elements, set.shapes | other.shapes};
    }
    return set;
}

static Constraint parse_constraint(Lexer *lexer) {
    Constraint constraint = {.place = lexer->place, .set = {ELEMENTS_ALL, SHAPES_ALL}};
    TypeSet set;
    if (!type_set_named(lexer->text, &set)) {
        constraint.name = expect_name(lexer, "a type variable or a set of types");
        if (!accept(lexer, ":")) fail_at(constraint.place, "there is no set of types named `%s`", constraint.name);
    }
    for (bool more = !next_is(lexer, "like") && !next_is(lexer, "of"); more; more = accept(lexer, "&")) {
        set = parse_union(lexer);
        constraint.set.elements &= set.elements;
        constraint.set.shapes &= set.shapes;
    }
    if (accept(lexer, "of")) constraint.of = parse_type(lexer);
    if (accept(lexer, "like")) constraint.like = parse_type(lexer);
    if (!constraint.of && accept(lexer, "of")) constraint.of = parse_type(lexer);
    return constraint;
}

static void parse_constraints(Lexer *lexer, Constraints *constraints) {
    if (!accept(lexer, "for")) return;
    do ARRAY_PUSH(lexer->arena, constraints, parse_constraint(lexer));
    while (accept(lexer, ","));
}

// ---- Op tables

static const char *parse_field_name(Lexer *lexer, const Row *row) {
    const Fields *lists[] = {&row->attributes, &row->operands};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH_ITEM (Field, field, *lists[i])
            if (next_is(lexer, field->name)) fail_at(lexer->place, "`%s` is declared twice", field->name);
    const char *name = expect_name(lexer, "a name");
    expect(lexer, ":");
    return name;
}

static Field parse_attribute(Lexer *lexer, const Row *row) {
    static const char *const kinds[] = {
        [SORT_NUMBER] = "int", [SORT_LIST] = "list", [SORT_DATA] = "data", [SORT_SYMBOL] = "symbol", [SORT_OP] = "op"};
    Field field = {.name = parse_field_name(lexer, row)};
    for (size_t sort = 0; sort < COUNT_OF(kinds); sort++)
        if (accept(lexer, kinds[sort])) return (Field){field.name, (Sort)sort, NULL};
    field.type = parse_type(lexer);
    return field;
}

static void parse_signature(Lexer *lexer, Row *row) {
    Arena *arena = lexer->arena;
    if (accept(lexer, "[")) {
        do ARRAY_PUSH(arena, &row->attributes, parse_attribute(lexer, row));
        while (accept(lexer, ","));
        expect(lexer, "]");
    }
    expect(lexer, "(");
    for (bool more = !next_is(lexer, ")"); more; more = !row->variadic && accept(lexer, ",")) {
        Field field = {.name = parse_field_name(lexer, row), .sort = SORT_VALUE};
        field.type = parse_type(lexer);
        row->variadic = same_text(field.type->text, "any") && accept(lexer, "...");
        if (!row->variadic) ARRAY_PUSH(arena, &row->operands, field);
    }
    expect(lexer, ")");
    if (accept(lexer, "->")) {
        bool several = accept(lexer, "(");
        do ARRAY_PUSH(arena, &row->results, parse_type(lexer));
        while (several && accept(lexer, ","));
        if (several) expect(lexer, ")");
    }
    parse_constraints(lexer, &row->constraints);
}

// The text from `start` to the last token taken, on one line.
static const char *text_since(const Lexer *lexer, size_t start) {
    Buffer line = {.arena = lexer->arena};
    const char *text = lexer->source.text.items;
    for (size_t i = start; i < lexer->previous_end; i++)
        if (!is_space(text[i]) || !is_space(text[i + 1])) buffer_append(&line, is_space(text[i]) ? " " : text + i, 1);
    return buffer_string(&line);
}

static const char *parse_alias(const Program *program, Lexer *lexer, const Row *row) {
    Place place = lexer->place;
    const Row *other = find_row(program, expect_name(lexer, "an op"));
    if (!other || other->means || other->aliases.count || other->attributes.count != row->attributes.count)
        fail_at(place, "expected an op that has neither a meaning nor an alias, and as many attributes");
    return other->name;
}

static bool parse_clause(const Program *program, Lexer *lexer, Row *row) {
    for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
        if (!accept(lexer, flag_names[i])) continue;
        row->flags |= 1U << i;
        return true;
    }
    int column = find_name(&row->table->columns, lexer->text);
    if (column >= 0 ? row->cells[column] != NULL : row->means && next_is(lexer, "means"))
        fail_at(lexer->place, "`%s` has `%s` twice", row->name, lexer->text);
    if (column >= 0)
        row->cells[column] = take_line(lexer);
    else if (accept(lexer, "where"))
        row->where = conjoin(lexer, row->where, parse_expression(lexer));
    else if (accept(lexer, "means"))
        row->means = parse_expression(lexer);
    else if (accept(lexer, "alias"))
        ARRAY_PUSH(lexer->arena, &row->aliases, parse_alias(program, lexer, row));
    else
        return false;
    return true;
}

static void parse_row(Program *program, Lexer *lexer, OpTable *table) {
    Row *row = NEW(lexer->arena, Row);
    size_t start = lexer->start;
    *row = (Row){.place = lexer->place, .table = table};
    row->name = expect_name(lexer, "the op's name");
    const Row *other = find_row(program, row->name);
    if (other)
        fail_at(row->place, "the op `%s` is already defined at %s:%d", row->name, file_name(other->place.file),
                other->place.line);
    parse_signature(lexer, row);
    row->signature = text_since(lexer, start);
    row->cells = NEW_ARRAY(lexer->arena, const char *, table->columns.count);
    while (parse_clause(program, lexer, row)) continue;
    ARRAY_PUSH(lexer->arena, &table->rows, row);
}

static void parse_names(Lexer *lexer, Names *names) {
    while (lexer->kind == TOKEN_NAME && !next_is(lexer, "op") && !next_is(lexer, "feature") &&
           !next_is(lexer, "column") && !next_is(lexer, "narrow_pointers") && !next_is(lexer, "function")) {
        if (find_name(names, lexer->text) >= 0) fail_at(lexer->place, "`%s` is declared twice", lexer->text);
        ARRAY_PUSH(lexer->arena, names, expect_name(lexer, "a name"));
    }
}

static void parse_function(Program *program, Lexer *lexer) {
    if (find_function(program, lexer->text)) fail_at(lexer->place, "the function `%s` is defined twice", lexer->text);
    NamedFunction function = {.name = expect_name(lexer, "the function's name")};
    expect(lexer, "(");
    for (bool more = !next_is(lexer, ")"); more; more = accept(lexer, ","))
        ARRAY_PUSH(lexer->arena, &function.parameters, expect_name(lexer, "a parameter"));
    expect(lexer, ")");
    expect(lexer, "=");
    function.body = parse_expression(lexer);
    ARRAY_PUSH(lexer->arena, &program->functions, function);
}

static void parse_table(Program *program, Lexer *lexer) {
    OpTable *table = NEW(lexer->arena, OpTable);
    table->name = expect_name(lexer, "the table's name");
    table->generic = same_text(table->name, "generic");
    ARRAY_PUSH(lexer->arena, &program->tables, table);
    while (lexer->kind != TOKEN_END || !table->rows.count) {
        Place place = lexer->place;
        if (accept(lexer, "op")) {
            parse_row(program, lexer, table);
        } else if (accept(lexer, "function")) {
            parse_function(program, lexer);
        } else if (accept(lexer, "feature")) {
            parse_names(lexer, &table->features);
            if (table->features.count > 64) fail_at(place, "a table may have 64 features at most");
        } else if (accept(lexer, "narrow_pointers")) {
            table->narrow_pointers = true;
        } else if (accept(lexer, "column")) {
            if (table->rows.count) fail_at(place, "declare columns before the first op");
            parse_names(lexer, &table->columns);
        } else {
            fail_expected(lexer, "a flag, a clause, `op`, `function`, `feature` or `column`");
        }
    }
}

// ---- Rules

static Tree *parse_tree(const Program *program, Lexer *lexer, RuleGroup *group);

static void parse_node(const Program *program, Lexer *lexer, RuleGroup *group, Tree *tree) {
    Arena *arena = lexer->arena;
    Place place = lexer->place;
    const char *name = expect_name(lexer, "an op");
    tree->row = find_row(program, name);
    if (!tree->row) fail_at(place, "there is no op named `%s`", name);
    group->generic &= tree->row->table->generic;
    if (accept(lexer, ":")) tree->type = parse_type(lexer);
    if (accept(lexer, "[")) {
        for (; !accept(lexer, "]"); accept(lexer, ",")) ARRAY_PUSH(arena, &tree->attributes, parse_expression(lexer));
    } else if (same_text(name, "const")) {
        ARRAY_PUSH(arena, &tree->attributes, parse_expression(lexer));
    }
    while (!tree->rest && !next_is(lexer, ")")) {
        Tree *operand = parse_tree(program, lexer, group);
        if (!operand->row && !operand->type && accept(lexer, "..."))
            tree->rest = operand->name;
        else
            ARRAY_PUSH(arena, &tree->operands, operand);
    }
    expect(lexer, ")");
}

static Tree *parse_tree(const Program *program, Lexer *lexer, RuleGroup *group) {
    Tree *tree = NEW(lexer->arena, Tree);
    tree->place = lexer->place;
    if (!accept(lexer, "(")) {
        tree->name = expect_name(lexer, "a name or `(`");
        if (!accept(lexer, "@")) {
            if (accept(lexer, ":")) tree->type = parse_type(lexer);
            return tree;
        }
        expect(lexer, "(");
    }
    parse_node(program, lexer, group, tree);
    return tree;
}

// Every target has files of the same names, and `each` makes many rules of one line.
static const char *name_rule(Arena *arena, const RuleGroup *group, Place place) {
    const char *path = place.file->path, *start = file_name(place.file);
    if (start > path) start--;
    while (start > path && start[-1] != '/') start--;
    size_t number = 1;
    EACH_ITEM (Rule, other, group->rules) number += other->pattern->place.line == place.line;
    if (number == 1) return arena_format(arena, "%s:%d", start, place.line);
    return arena_format(arena, "%s:%d#%zu", start, place.line, number);
}

static Rule parse_rule(const Program *program, Lexer *lexer, RuleGroup *group) {
    size_t start = lexer->start;
    Rule rule = {.pattern = parse_tree(program, lexer, group)};
    if (!rule.pattern->row) fail_at(rule.pattern->place, "expected a rule, but found `%s`", rule.pattern->name);
    expect(lexer, "=>");
    rule.result = parse_tree(program, lexer, group);
    rule.swapped = accept(lexer, "swapped");
    parse_constraints(lexer, &rule.constraints);
    for (bool more = accept(lexer, "if"); more; more = accept(lexer, ","))
        rule.guard = conjoin(lexer, rule.guard, parse_expression(lexer));
    rule.hard = accept(lexer, "hard");
    rule.name = name_rule(lexer->arena, group, rule.pattern->place);
    rule.text = text_since(lexer, start);
    return rule;
}

static Tree *name_tree(Arena *arena, Place place, const char *name) {
    return arena_copy(arena, &(Tree){.place = place, .name = name}, 1, sizeof(Tree));
}

// `grad (op x y) dz => a, b` stands for `(pullback [0] (op x y) dz x) => a` and `(pullback [1] (op x y) dz y) => b`.
static void parse_gradient(const Program *program, Lexer *lexer, RuleGroup *group) {
    Arena *arena = lexer->arena;
    size_t start = lexer->start, first = group->rules.count;
    Tree *forward = parse_tree(program, lexer, group), *seed = parse_tree(program, lexer, group);
    Place place = forward->place;
    if (!forward->row || seed->row) fail_at(place, "expected an op, and then a name for its gradient");
    expect(lexer, "=>");
    for (size_t index = 0; !index || accept(lexer, ","); index++) {
        Rule rule = {.result = parse_tree(program, lexer, group), .gradient = true};
        if (!rule.result->row && same_text(rule.result->name, "_")) continue;
        if (index >= forward->operands.count || !forward->operands.items[index]->name)
            fail_at(rule.result->place, "this gradient has no operand with a name");
        Expression position = {EXPRESSION_INTEGER, place, .text = arena_format(arena, "%zu", index)};
        // Either of the two operands that commute can take the first one's part.
        if (forward->row->flags & ROW_COMMUTATIVE && index < 2) {
            position = (Expression){EXPRESSION_NAME, place, .text = "position"};
            Expression *sides[] = {arena_copy(arena, &position, 1, sizeof position), NEW(arena, Expression)};
            *sides[1] = (Expression){EXPRESSION_INTEGER, place, .text = "2"};
            Expression below = {EXPRESSION_CALL, place, "<", {arena_copy(arena, sides, 2, sizeof(void *)), 2, 2}};
            rule.guard = arena_copy(arena, &below, 1, sizeof below);
        }
        rule.pattern = name_tree(arena, place, NULL);
        rule.pattern->row = find_row(program, "pullback");
        if (!rule.pattern->row) fail_at(place, "there is no op named `pullback`");
        ARRAY_PUSH(arena, &rule.pattern->attributes, arena_copy(arena, &position, 1, sizeof position));
        ARRAY_PUSH(arena, &rule.pattern->operands, forward);
        ARRAY_PUSH(arena, &rule.pattern->operands, seed);
        ARRAY_PUSH(arena, &rule.pattern->operands, name_tree(arena, place, forward->operands.items[index]->name));
        rule.name = name_rule(arena, group, place);
        ARRAY_PUSH(arena, &group->rules, rule);
    }
    for (size_t i = first; i < group->rules.count; i++)
        group->rules.items[i].text = arena_format(arena, "grad %s", text_since(lexer, start));
}

static void parse_group(Program *program, Lexer *lexer) {
    RuleGroup *group = NEW(lexer->arena, RuleGroup);
    *group = (RuleGroup){.name = expect_name(lexer, "the name of the rules"), .generic = true};
    bool backward = accept(lexer, "backward"), forward = !backward && accept(lexer, "forward");
    while (lexer->kind != TOKEN_END && !next_is(lexer, "rules")) {
        if (accept(lexer, "function"))
            parse_function(program, lexer);
        else if (accept(lexer, "grad"))
            parse_gradient(program, lexer, group);
        else
            ARRAY_PUSH(lexer->arena, &group->rules, parse_rule(program, lexer, group));
    }
    group->backward = backward || (!forward && !group->generic);
    ARRAY_PUSH(lexer->arena, &program->groups, group);
}

void parse_file(Program *program, const char *path) {
    Lexer lexer = lexer_open(program->arena, path);
    if (accept(&lexer, "table")) {
        parse_table(program, &lexer);
        return;
    }
    if (!next_is(&lexer, "rules")) fail_expected(&lexer, "`table` or `rules`");
    while (accept(&lexer, "rules")) parse_group(program, &lexer);
}
