#include "emit.h"

#include "base/table.h"

static void emit_header(Buffer *out, const OpTable *table) {
    Arena *arena = out->arena;
    const char *upper = upper_case(arena, table->name),
               *prefix = table->generic ? "" : arena_format(arena, "%s_", upper);
    // The generic header is the last part of `ir/op.h`, and so comes after it whichever is included first.
    buffer_print(out, "#include \"ir/op.h\"\n\n#ifndef INGOT_%s_OPS_H\n#define INGOT_%s_OPS_H\n\n", upper, upper);
    buffer_append_string(out, table->generic ? "typedef enum Opcode {\n" : "enum {\n");
    EACH_ITEM (Row *, row, table->rows)
        buffer_print(out, "    %s%s,\n", opcode_name(arena, *row),
                     !table->generic && row == table->rows.items ? " = OP_COUNT" : "");
    if (table->generic)
        buffer_append_string(out, "    OP_COUNT\n} Opcode;\n\n");
    else
        buffer_print(out, "};\nenum { %sOP_COUNT = %zu };\n\n", prefix, table->rows.count);
    EACH_ITEM (Row *, row, table->rows)
        for (size_t i = 0; i < (*row)->attributes.count; i++)
            buffer_print(out, "enum { %s%s_%s = %zu };\n", prefix, upper_case(arena, (*row)->name),
                         upper_case(arena, (*row)->attributes.items[i].name), i);
    for (size_t i = 0; i < table->features.count; i++)
        buffer_print(out, "#define %sFEATURE_%s (UINT64_C(1) << %zu)\n", prefix,
                     upper_case(arena, table->features.items[i]), i);
    buffer_print(out, "\nextern const Op %s_ops[%sOP_COUNT];\n\n#endif\n", table->name, prefix);
}

static void emit_column(Buffer *out, const OpTable *table, size_t column) {
    for (size_t i = 0; i < table->rows.count; i++) {
        const Row *row = table->rows.items[i];
        if (row->cells[column]) buffer_print(out, "[%zu] = {%s}, // %s\n", i, row->cells[column], row->name);
    }
}

// Rows whose functions would have the same text share them.
typedef struct Functions {
    Buffer *out;
    Table names; // by text
} Functions;

// Returns the name of the function that has these parameters and this body.
static const char *define(Functions *functions, const char *head, const char *name, const Buffer *text) {
    const char *existing = map_get(&functions->names, text->bytes, text->size);
    if (existing) return existing;
    char *copy = arena_string(text->arena, name, strlen(name));
    map_set(&functions->names, text->bytes, text->size, copy);
    buffer_print(functions->out, "\nstatic %s%s%.*s}\n", head, name, (int)text->size, (const char *)text->bytes);
    return copy;
}

static const char *emit_accepts(Functions *functions, const TypedRow *typed) {
    const Row *row = typed->row;
    Buffer text = {.arena = functions->out->arena};
    buffer_append_string(&text, "(Module *module, const Value *v0) {\n");
    if (!row->variadic || row->operands.count)
        buffer_print(&text, "    if (v0->operand_count %s %zu) return false;\n",
                     row->variadic ? "<" : "!=", row->operands.count);
    if (row->results.count > 1)
        buffer_print(&text, "    if (v0->type->field_count != %zu) return false;\n", row->results.count);
    for (size_t i = 0; i < row->operands.count; i++)
        buffer_print(&text, "    const Value *v%zu = operand(v0, %zu);\n", i + 1, i);
    Naming naming = name_types(&typed->typing, 0, "module");
    EACH_ITEM (const char *, test, naming.tests) buffer_print(&text, "    if (!(%s)) return false;\n", *test);
    buffer_print(&text, "    return %s;\n", typed->where ? bits_code(&naming, typed->where) : "true");
    return define(functions, "bool ", arena_format(text.arena, "accepts_%s", row->name), &text);
}

static const char *emit_infer(Functions *functions, const TypedRow *typed) {
    Naming naming = name_types(&typed->typing, 1, "module");
    const char *type = node_type_code(&naming, typed->typing.matched.items[0]);
    if (!type) return "NULL";
    Buffer text = {.arena = naming.arena};
    buffer_append_string(&text, "(Module *module, Value *const *operands) {\n");
    for (size_t i = 0; i < typed->row->operands.count; i++)
        buffer_print(&text, "    const Value *v%zu = operands[%zu];\n", i + 1, i);
    buffer_print(&text, "    return %s;\n", type);
    return define(functions, "const Type *", arena_format(text.arena, "infer_%s", typed->row->name), &text);
}

// The first part of a term that differs from lane to lane and has a type, or null.
static const Term *find_lanes(const Solver *solver, const Term *term) {
    if (term->kind == TERM_CALL && same_text(term->builtin->name, "load"))
        term = term->arguments.items[0];
    else if (term->kind != TERM_OPERAND) {
        for (size_t i = term->kind == TERM_AT_LANE; i < term->arguments.count; i++) {
            const Term *found = find_lanes(solver, term->arguments.items[i]);
            if (found) return found;
        }
        return NULL;
    }
    return solver_set(solver, term->type.shape) == SHAPE_SCALAR ? NULL : term;
}

static void emit_loops(Buffer *text, const Naming *naming, const TypedRow *typed, const char *indent) {
    const Node *root = typed->typing.matched.items[0];
    for (size_t i = 0; i < typed->meanings.count; i++) {
        const Term *meaning = typed->meanings.items[i];
        const char *count = typed->row->results.count ? "count" : "1", *code = term_code(naming, meaning);
        if (root->fields.count) count = arena_format(text->arena, "(size_t)v0->type->fields[%zu]->element_count", i);
        if (meaning->sort == SORT_EFFECT) {
            const Term *stored = find_lanes(naming->solver, meaning);
            if (stored)
                count = arena_format(text->arena, "(size_t)%s", lanes_code(naming, stored->type, stored->place));
        } else {
            code = arena_format(text->arena, "scalar_store(result, lane, %s)", code);
        }
        if (i) buffer_print(text, "%sresult = (uint8_t *)result + type_bytes(v0->type->fields[%zu]);\n", indent, i - 1);
        buffer_print(text, "%sfor (size_t lane = 0; lane < %s; lane++)\n%s    %s;\n", indent, count, indent, code);
    }
}

// Weights are `f32`, so a generic element-wise op gets a second loop in which that is a constant.
static void emit_f32_loop(Buffer *text, Naming naming, const TypedRow *typed) {
    size_t element = typed->typing.matched.items[0]->type.element;
    if (!(solver_set(naming.solver, element) >> ELEMENT_F32 & 1)) return;
    buffer_append_string(text, "    if (v0->type->element == ELEMENT_F32) {\n");
    Solver narrowed = solver_copy(naming.solver);
    solver_narrow(&narrowed, element, 1U << ELEMENT_F32);
    naming.solver = &narrowed;
    emit_loops(text, &naming, typed, "        ");
    buffer_append_string(text, "        return;\n    }\n");
}

static const char *emit_evaluate(Functions *functions, const TypedRow *typed) {
    const Row *row = typed->row;
    if (!row->means) return "NULL";
    Naming naming = name_types(&typed->typing, 0, "v0->block->function->module");
    naming.elementwise = row->flags & ROW_ELEMENTWISE;
    Buffer text = {.arena = naming.arena};
    buffer_append_string(&text, "(const Value *v0, const void *const *operands, void *result, size_t count) {\n");
    for (size_t i = 0; i < row->operands.count; i++)
        buffer_print(&text, "    const Value *v%zu = operand(v0, %zu);\n    const void *elements%zu = operands[%zu];\n",
                     i + 1, i, i + 1, i);
    if (naming.elementwise && row->table->generic) emit_f32_loop(&text, naming, typed);
    emit_loops(&text, &naming, typed, "    ");
    if (typed->effect) buffer_print(&text, "    size_t lane = 0;\n    %s;\n", term_code(&naming, typed->effect));
    // Only tests evaluate a target's ops, and cold code is smaller and quicker to compile.
    return define(functions, row->table->generic ? "void " : "__attribute__((cold)) void ",
                  arena_format(text.arena, "evaluate_%s", row->name), &text);
}

static void emit_row(Buffer *out, Functions *functions, const TypedRow *typed) {
    const Row *row = typed->row;
    static const char *const kinds[] = {[SORT_NUMBER] = "INTEGER",
                                        [SORT_LIST] = "LIST",
                                        [SORT_DATA] = "DATA",
                                        [SORT_SYMBOL] = "SYMBOL",
                                        [SORT_OP] = "OP"};
    buffer_print(out, "    {.name = \"%s\", .code = %s, .flags = %s", row->name, opcode_name(out->arena, row),
                 row->variadic ? "OP_FLAG_VARIADIC" : "0");
    for (size_t i = 0; i < COUNT_OF(flag_names); i++)
        if (row->flags >> i & 1) buffer_print(out, " | OP_FLAG_%s", upper_case(out->arena, flag_names[i]));
    buffer_print(out, ", .operand_count = %zu,\n     .signature = \"%s\",\n", row->operands.count, row->signature);
    if (row->attributes.count) {
        buffer_print(out, "     .attribute_count = %zu, .attributes = (const AttributeInfo[]){", row->attributes.count);
        EACH_ITEM (Field, field, row->attributes)
            buffer_print(out, "{\"%s\", ATTRIBUTE_%s}, ", field->name, field->type ? "NUMBER" : kinds[field->sort]);
        buffer_append_string(out, "},\n");
    }
    buffer_print(out, "     .accepts = %s,", emit_accepts(functions, typed));
    buffer_print(out, " .infer = %s,", emit_infer(functions, typed));
    buffer_print(out, " .evaluate = %s},\n", emit_evaluate(functions, typed));
}

void emit_table(const Program *program, const OpTable *table, Outputs *outputs) {
    Arena *arena = program->arena;
    emit_header(add_output(arena, outputs, arena_format(arena, "%s_ops.h", table->name)), table);
    for (size_t i = 0; i < table->columns.count; i++)
        emit_column(add_output(arena, outputs, arena_format(arena, "%s_%s.inc", table->name, table->columns.items[i])),
                    table, i);
    Functions functions = {add_source(arena, outputs, arena_format(arena, "%s_ops", table->name)), {.arena = arena}};
    Buffer rows = {.arena = arena};
    EACH_ITEM (Row *, row, table->rows) {
        TypedRow typed = check_row(program, *row);
        emit_row(&rows, &functions, &typed);
    }
    buffer_print(functions.out, "\nconst Op %s_ops[] = {\n%s};\n", table->name, buffer_string(&rows));
}
