// Each rule is one function, which walks its pattern, with a loop of two turns at each commutative op, then tests types
// and conditions, and then builds. A switch on the root's op, and tests of its operands' ops, choose which to call.
#include "emit.h"

#include <string.h>

typedef struct Writer {
    Buffer *out;
    const TypedRule *rule;
    Naming naming;
    int loops; // around the current line
} Writer;

static void line(Writer *writer, const char *format, ...) PRINTF_LIKE(2);
static void line(Writer *writer, const char *format, ...) {
    buffer_print(writer->out, "%*s", 4 + 4 * writer->loops, "");
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(writer->out, format, arguments);
    va_end(arguments);
    buffer_append_byte(writer->out, '\n');
}

#define REQUIRE(writer, ...)                                                                                           \
    line(writer, "if (!(%s)) %s;", arena_format((writer)->out->arena, __VA_ARGS__),                                    \
         (writer)->loops ? "continue" : "return false")

static bool mentions(const Term *term, const Node *node) {
    EACH_ITEM (const Term *, argument, term->arguments)
        if (mentions(*argument, node)) return true;
    return term->node == node;
}

// Whether any value of the right type will do.
static bool matches_anything(const TypedRule *rule, const Node *node) {
    EACH_ITEM (const Term *, condition, rule->conditions)
        if (mentions(*condition, node)) return false;
    EACH_ITEM (Node *, other, rule->typing.matched)
        if ((*other)->same == node) return false;
    return !node->row && !node->same;
}

static bool needs_both_orders(const TypedRule *rule, const Node *node) {
    return node->row->flags & ROW_COMMUTATIVE &&
           !(matches_anything(rule, node->operands.items[0]) && matches_anything(rule, node->operands.items[1]));
}

static void emit_pattern(Writer *writer, const Node *node) {
    size_t id = node->id;
    const Row *row = node->row;
    if (node->same) REQUIRE(writer, "v%zu == v%zu", id, node->same->id);
    if (!row) return;
    if (id) REQUIRE(writer, "value_is(v%zu, %s)", id, opcode_name(writer->out->arena, row));
    if (id && (row->flags & ROW_READS || (!row->table->generic && node->operands.count)))
        REQUIRE(writer, "rewrite_can_absorb(v0, v%zu)", id);
    if (row->variadic && (node->operands.count || !node->rest))
        REQUIRE(writer, "v%zu->operand_count %s %zu", id, node->rest ? ">=" : "==", node->operands.count);
    bool both = needs_both_orders(writer->rule, node);
    if (both) {
        line(writer, "for (size_t turn%zu = 0; turn%zu < 2; turn%zu++) {", id, id, id);
        writer->loops++;
    }
    for (size_t i = 0; i < node->operands.count; i++) {
        const char *turn = both && i < 2 ? arena_format(writer->out->arena, " ^ turn%zu", id) : "";
        line(writer, "Value *v%zu = operand(v%zu, %zu%s);", node->operands.items[i]->id, id, i, turn);
        emit_pattern(writer, node->operands.items[i]);
    }
}

static const char *operands_code(Arena *arena, const Node *node) {
    Buffer code = {.arena = arena};
    buffer_append_string(&code, node->operands.count ? "(Value *[]){" : "NULL");
    EACH_ITEM (Node *, operand, node->operands)
        buffer_print(&code, "v%zu%s", (*operand)->id, operand == &ARRAY_LAST(&node->operands) ? "}" : ", ");
    buffer_print(&code, ", %zu", node->operands.count);
    if (!node->rest) return buffer_string(&code);
    size_t source = node->rest->id, first = node->rest->operands.count;
    return arena_format(arena, "rewrite_join_operands(rewriter, %s, v%zu, %zu), v%zu->operand_count - %zu + %zu",
                        buffer_string(&code), source, first, source, first, node->operands.count);
}

static const char *attributes_code(const Naming *naming, const Node *node) {
    static const char *const makers[] = {
        [SORT_LIST] = "list", [SORT_DATA] = "data", [SORT_SYMBOL] = "symbol", [SORT_OP] = "integer"};
    if (!node->attributes.count) return "NULL";
    Buffer code = {.arena = naming->arena};
    buffer_append_string(&code, "(Attribute[]){");
    EACH_ITEM (const Term *, term, node->attributes) {
        if ((*term)->sort == SORT_NUMBER)
            buffer_print(&code, "{.bits = %s}, ", bits_code(naming, *term));
        else
            buffer_print(&code, "attribute_%s(%s), ", makers[(*term)->sort], term_code(naming, *term));
    }
    buffer_append_byte(&code, '}');
    return buffer_string(&code);
}

static void emit_result(Writer *writer) {
    const TypedRule *rule = writer->rule;
    const Naming *naming = &writer->naming;
    if (rule->rule->swapped) line(writer, "rewrite_swap_edges(rewriter);");
    EACH_ITEM (Node *, built, rule->built) {
        const Node *node = *built;
        const char *code = opcode_name(naming->arena, node->row), *operands = operands_code(naming->arena, node);
        const char *attributes = attributes_code(naming, node), *type = node_type_code(naming, node);
        if (node == rule->result)
            line(writer, "rewrite_change(rewriter, %s, %s, %s);", code, operands, attributes);
        else
            line(writer, "Value *v%zu = rewrite_build(rewriter, %s, %s, %s, %s);", node->id, code, type, operands,
                 attributes);
    }
    if (rule->result->matched) line(writer, "rewrite_replace(rewriter, v%zu);", rule->result->id);
    line(writer, "return true;");
}

static void emit_rule(Buffer *out, const TypedRule *rule, size_t index) {
    Writer writer = {out, rule, name_types(&rule->typing, 0, "module"), 0};
    buffer_print(out, "\n// %s\nstatic bool rule%zu(Rewriter *rewriter, Module *module, Value *v0) {\n",
                 rule->rule->name, index);
    // A `where` would miss the same type, and blame the op table.
    EACH_ITEM (Node *, node, rule->built)
        if (!node_type_code(&writer.naming, *node)) type_code(&writer.naming, (*node)->type, (*node)->place);
    emit_pattern(&writer, rule->pattern);
    Names tests = writer.naming.tests;
    EACH_ITEM (const Term *, condition, rule->conditions) {
        const char *test = bits_code(&writer.naming, *condition);
        if (find_name(&tests, test) < 0) ARRAY_PUSH(out->arena, &tests, test);
    }
    EACH_ITEM (const char *, test, tests) REQUIRE(&writer, "%s", *test);
    emit_result(&writer);
    while (writer.loops) {
        writer.loops--;
        line(&writer, writer.loops ? "}" : "}\n    return false;");
    }
    buffer_append_string(out, "}\n");
}

static void emit_call(Buffer *out, const TypedRule *rule, size_t index) {
    const Node *root = rule->pattern;
    buffer_append_string(out, "    if (");
    for (size_t i = 0; i < root->row->operands.count; i++) {
        if (!root->operands.items[i]->row) continue;
        const char *code = opcode_name(out->arena, root->operands.items[i]->row);
        if (i < 2 && root->row->flags & ROW_COMMUTATIVE)
            buffer_print(out, "(code0 == %s || code1 == %s) && ", code, code);
        else
            buffer_print(out, "code%zu == %s && ", i, code);
    }
    buffer_print(out, "rule%zu(rewriter, module, v0))\n        return \"%s\\0\" \"", index, rule->rule->name);
    for (const char *next = rule->rule->text; *next; next++) {
        if (strchr("\"\\?", *next)) buffer_append_byte(out, '\\');
        buffer_append_byte(out, (uint8_t)*next);
    }
    buffer_append_string(out, "\";\n");
}

static void emit_root(Buffer *out, Buffer *cases, const TypedRules *rules, const Row *row) {
    Buffer calls = {.arena = out->arena};
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].pattern->row == row) emit_call(&calls, &rules->items[i], i);
    if (!calls.size) return;
    // Inlining all into one function would make it slow to compile, and slow to enter.
    buffer_print(
        out,
        "\n__attribute__((noinline)) static const char *apply_%s(Rewriter *rewriter, Module *module, Value *v0) {\n",
        row->name);
    for (size_t i = 0; i < row->operands.count; i++)
        buffer_print(out, "    int code%zu = operand(v0, %zu)->op->code;\n", i, i);
    buffer_print(out, "%s    return NULL;\n}\n", buffer_string(&calls));
    buffer_print(cases, "    case %s: return apply_%s(rewriter, module, v0);\n", opcode_name(out->arena, row),
                 row->name);
}

// How many steps below `node` the op is at most, or -1.
static int depth_of(const Node *node, const Row *row) {
    int deepest = node->row == row ? 0 : -1;
    EACH_ITEM (Node *, operand, node->operands) {
        int depth = depth_of(*operand, row);
        if (depth >= 0 && depth >= deepest) deepest = depth + 1;
    }
    return deepest;
}

static void emit_depth(Buffer *depths, const RuleGroup *group, const TypedRules *rules, const Row *row) {
    bool constant = same_text(row->name, "const");
    int deepest = constant && group->generic; // folding is a pattern too
    EACH_ITEM (TypedRule, rule, *rules) {
        int depth = depth_of(rule->pattern, row);
        if (depth > deepest) deepest = depth;
    }
    if (deepest || constant) buffer_print(depths, "    [%s] = %d,\n", opcode_name(depths->arena, row), deepest);
}

void emit_rules(const Program *program, const RuleGroup *group, const TypedRules *rules, Outputs *outputs) {
    Arena *arena = program->arena;
    const char *stem = arena_format(arena, "%s_rules", group->name), *upper = upper_case(arena, stem);
    buffer_print(add_output(arena, outputs, arena_format(arena, "%s.h", stem)),
                 "#ifndef INGOT_%s_H\n#define INGOT_%s_H\n\n#include \"rewrite/rewrite.h\"\n\nextern const RuleSet "
                 "%s;\n\n#endif\n",
                 upper, upper, stem);
    Buffer *list = add_output(arena, outputs, arena_format(arena, "%s.txt", stem));
    EACH_ITEM (Rule, rule, group->rules) buffer_print(list, "%s\t%s\n", rule->name, rule->text);
    Buffer *out = add_source(arena, outputs, stem), cases = {.arena = arena}, depths = {.arena = arena};
    buffer_append_string(out, "\n#include \"rewrite/matcher.h\"\n");
    EACH_ITEM (OpTable *, table, program->tables) buffer_print(out, "#include \"%s_ops.h\"\n", (*table)->name);
    for (size_t i = 0; i < rules->count; i++) emit_rule(out, &rules->items[i], i);
    EACH_ITEM (OpTable *, table, program->tables) {
        EACH_ITEM (Row *, row, (*table)->rows) {
            emit_root(out, &cases, rules, *row);
            emit_depth(&depths, group, rules, *row);
        }
    }
    buffer_print(out,
                 "\nstatic const char *apply(Rewriter *rewriter, Module *module, Value *v0) {\n"
                 "    switch (v0->op->code) {\n%s    default: return NULL;\n    }\n}\n\n"
                 "static const uint8_t depths[] = {\n%s};\n\n"
                 "const RuleSet %s = {.apply = apply, .backward = %d, .generic = %d, .depths = depths, "
                 ".depth_count = sizeof depths};\n",
                 buffer_string(&cases), buffer_string(&depths), stem, group->backward, group->generic);
}
