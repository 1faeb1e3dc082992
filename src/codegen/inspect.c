// Shows and measures what the allocator did.
#include "codegen/machine.h"
#include "codegen/passes.h"

#include <inttypes.h>
#include <string.h>

static void print_place(Buffer *text, const Module *module, Location place) {
    const RegisterFile *files = module->machine_registers;
    if (place.kind == LOCATION_REGISTER)
        buffer_append_string(text, files[register_class(place.reg)].names[register_number(place.reg)]);
    else if (place.kind == LOCATION_NONE)
        buffer_append_byte(text, '_');
    else
        buffer_print(text, "%s[%" PRId32 "]", place.kind == LOCATION_STACK ? "stack" : "incoming", place.offset);
}

static void print_attributes(Buffer *text, const Value *value) {
    for (size_t i = 0; i < value->op->attribute_count; i++) {
        Attribute attribute = value->attributes[i];
        buffer_append_string(text, i ? ", " : " [");
        switch (value->op->attributes[i].kind) {
        case ATTRIBUTE_SYMBOL: buffer_print(text, "@%s", attribute.symbol->name); break;
        case ATTRIBUTE_NUMBER: buffer_print(text, "0x%" PRIx64, attribute.bits); break;
        case ATTRIBUTE_INTEGER: buffer_print(text, "%" PRId64, attribute.integer); break;
        default: buffer_append_string(text, value->op->attributes[i].name);
        }
    }
    if (value->op->attribute_count) buffer_append_byte(text, ']');
}

// Returns the registers that the op's operands leave over.
static const Register *print_op(Buffer *text, const Module *module, const Value *value, const Register *inputs) {
    buffer_append_string(text, value->op->name);
    print_attributes(text, value);
    for (size_t i = 0; value->op->code >= OP_COUNT && i < value->operand_count; i++) {
        buffer_append_string(text, i ? ", " : " ");
        if (i + 1 == value->operand_count && machine_constraints(module, value)->carry_in) {
            buffer_append_string(text, "flag");
            continue;
        }
        if (!value_has(operand(value, i), OP_FLAG_FORM)) {
            print_place(text, module, in_register(*inputs++));
            continue;
        }
        buffer_append_byte(text, '(');
        inputs = print_op(text, module, operand(value, i), inputs);
        buffer_append_byte(text, ')');
    }
    return inputs;
}

static bool is_spill(const Step *move) { return move->to.kind != LOCATION_REGISTER; }
static bool is_reload(const Step *move) { return move->from.kind != LOCATION_REGISTER; }

static void print_step(Buffer *text, const Module *module, const Step *step) {
    if (step->is_move) {
        print_place(text, module, step->to);
        buffer_print(text, " = %s ", is_spill(step) ? "spill" : is_reload(step) ? "reload" : "move");
        print_place(text, module, step->from);
        return;
    }
    size_t results = step->value->op->code < OP_COUNT ? 0 : result_count(step->value);
    bool carries = leaves_carry(step->value);
    for (size_t i = 0; i < results; i++) {
        print_place(text, module, in_register(step->results[i]));
        buffer_append_string(text, i + 1 < results || carries ? ", " : " = ");
    }
    if (carries) buffer_append_string(text, "flag = ");
    print_op(text, module, step->value, step->inputs);
}

static void print_block(Buffer *text, const Block *block) {
    Module *module = block->function->module;
    const BlockCode *code = &block->function->machine->blocks[block->id];
    buffer_print(text, "block%u(", block->id);
    for (size_t i = 0; i < block->parameters.count; i++) {
        if (i) buffer_append_string(text, ", ");
        print_place(text, module, code->parameters[i]);
    }
    buffer_append_string(text, code->inner_loop == block ? "):  # inner loop\n" : "):\n");
    for (const Step *step = code->steps; step != code->steps + code->step_count; step++) {
        buffer_append_string(text, "    ");
        print_step(text, module, step);
        if (step->value == block->last && block->edge_count)
            for (size_t i = 0; i < block->edge_count; i++)
                buffer_print(text, "%s block%u", i ? "," : " ->", block->edges[i].target->id);
        else if (step->value->type->kind != TYPE_VOID)
            buffer_print(text, "  # %s", type_text(module, step->value->type));
        buffer_append_byte(text, '\n');
    }
    if (value_is(block->last, OP_JUMP)) buffer_print(text, "    jump -> block%u\n", block->edges->target->id);
}

void print_allocation(Buffer *text, const Function *function) {
    buffer_print(text, "allocated @%s, frame %" PRId32 " {\n", function->symbol.name, function->machine->frame.size);
    EACH_BLOCK (block, function) print_block(text, block);
    buffer_append_string(text, "}\n");
}

MoveCounts count_inner_loop_moves(const Function *function, const char *op_name) {
    const BlockCode *blocks = function->machine->blocks;
    bool *counted = NEW_ARRAY(function->module->scratch, bool, function->block_count);
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (blocks[block->id].inner_loop && strstr(value->op->name, op_name))
                counted[blocks[block->id].inner_loop->id] = true;
    MoveCounts counts = {0};
    EACH_BLOCK (block, function) {
        const BlockCode *code = &blocks[block->id];
        if (!code->inner_loop || !counted[code->inner_loop->id]) continue;
        for (const Step *step = code->steps; step != code->steps + code->step_count; step++)
            if (step->is_move) ++*(is_spill(step) ? &counts.spills : is_reload(step) ? &counts.reloads : &counts.moves);
    }
    return counts;
}
