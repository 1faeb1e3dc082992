#include "emit.h"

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

static void emit_row(Buffer *out, const Row *row) {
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
    buffer_append_string(out, "    },\n");
}

void emit_table(const Program *program, const OpTable *table, Outputs *outputs) {
    Arena *arena = program->arena;
    emit_header(add_output(arena, outputs, arena_format(arena, "%s_ops.h", table->name)), table);
    for (size_t i = 0; i < table->columns.count; i++)
        emit_column(add_output(arena, outputs, arena_format(arena, "%s_%s.inc", table->name, table->columns.items[i])),
                    table, i);
    Buffer *out = add_output(arena, outputs, arena_format(arena, "%s_ops.c", table->name));
    buffer_print(out, "#include \"%s_ops.h\"\n\nconst Op %s_ops[] = {\n", table->name, table->name);
    EACH_ITEM (Row *, row, table->rows) emit_row(out, *row);
    buffer_append_string(out, "};\n");
}
