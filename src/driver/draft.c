#include "driver/draft.h"

#include "ir/notation.h"
#include "ir/parser.h"
#include "ir/printer.h"

#include <inttypes.h>

static void print_data(Buffer *text, const DraftData *data) {
    write_linkage(text, data->linkage);
    buffer_append_string(text, data->writable ? "writable data " : "data ");
    write_symbol(text, data->name);
    if (data->linkage != LINKAGE_EXTERNAL) {
        buffer_print(text, " align %zu = ", data->alignment ? data->alignment : data->widest);
        buffer_append(text, data->parts.bytes, data->parts.size);
        if (!data->parts.size) buffer_append_string(text, "zeros 0");
    }
    buffer_append_byte(text, '\n');
}

static void print_parameters(Buffer *text, const Draft *draft, const DraftBlock *block) {
    buffer_append_byte(text, '(');
    for (size_t i = 0; i < block->parameters.count; i++) {
        const DraftValue *parameter = draft_value(draft, block->parameters.items[i]);
        buffer_print(text, "%s%%%" PRIu32, i ? ", " : "", block->parameters.items[i]);
        if (parameter->name && block->function->linkage != LINKAGE_EXTERNAL) {
            buffer_append_byte(text, ' ');
            write_string(text, parameter->name);
        }
        buffer_append_string(text, ": ");
        type_print(text, parameter->type);
    }
    if (block->function->variadic) buffer_append_string(text, block->parameters.count ? ", ..." : "...");
    buffer_append_byte(text, ')');
}

// Whether a call has a result may not be known before the whole text is read, so only a use gives it a name.
static void print_instruction(Buffer *text, const Draft *draft, uint32_t id) {
    const DraftValue *value = draft_value(draft, id);
    buffer_append_string(text, "    ");
    if (value->used || value->type || !(value->op->flags & (OP_FLAG_WRITES | OP_FLAG_TERMINATOR))) {
        buffer_print(text, "%%%" PRIu32 "%s", id, value->type ? ": " : "");
        if (value->type) type_print(text, value->type);
        buffer_append_string(text, " = ");
    }
    buffer_append_string(text, value->op->name);
    buffer_append(text, value->rest.bytes, value->rest.size);
    buffer_append_byte(text, '\n');
}

static void print_body(Buffer *text, const Draft *draft, const DraftFunction *function) {
    buffer_append_string(text, " {\n");
    for (size_t i = 0; i < function->blocks.count; i++) {
        const DraftBlock *block = draft_block(draft, function->blocks.items[i]);
        if (i) {
            buffer_print(text, "b%" PRIu32, function->blocks.items[i]);
            print_parameters(text, draft, block);
            buffer_append_string(text, ":\n");
        }
        for (size_t k = 0; k < block->instructions.count; k++)
            print_instruction(text, draft, block->instructions.items[k]);
        if (block->terminator) print_instruction(text, draft, block->terminator);
    }
    buffer_append_byte(text, '}');
}

void draft_print(Buffer *text, const Draft *draft) {
    buffer_print(text, "version %d\n", IR_VERSION);
    for (size_t i = 0; i < draft->module->defined_types.count; i++)
        write_type_definition(text, draft->module->defined_types.items[i]);
    for (size_t i = 0; i < draft->data.count; i++) print_data(text, &draft->data.items[i]);
    for (size_t i = 0; i < draft->functions.count; i++) {
        const DraftFunction *function = draft->functions.items[i];
        write_linkage(text, function->linkage);
        buffer_append_string(text, "function ");
        write_symbol(text, function->name);
        print_parameters(text, draft, draft_block(draft, function->blocks.items[0]));
        print_results(text, &function->results);
        if (function->linkage != LINKAGE_EXTERNAL) print_body(text, draft, function);
        buffer_append_byte(text, '\n');
    }
}
