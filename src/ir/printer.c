// Values and blocks are numbered as they appear, so equal programs have equal text whatever their history.
#include "ir/printer.h"

#include "base/integer.h"
#include "ir/notation.h"
#include "ir/parser.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED_ELEMENTS = 64, MOST_OUTLINED_ELEMENTS = 4, LARGEST_UNELIDED_DATA = 64, DATA_BYTES_PER_LINE = 32 };

typedef struct Printer {
    Buffer *text;
    bool with_weights;
    const uint32_t *numbers;  // of values, by id; null but in an outline
    const char **value_names; // by id
    uint32_t *block_numbers;  // by id
} Printer;

static void print_comma(Buffer *text, size_t index) {
    if (index) buffer_append_string(text, ", ");
}

static void print_ports(Buffer *text, const Ports *ports, bool variadic) {
    buffer_append_byte(text, '(');
    for (size_t i = 0; i < ports->count; i++) {
        print_comma(text, i);
        if (ports->items[i].name) {
            write_name(text, ports->items[i].name);
            buffer_append_string(text, ": ");
        }
        type_print(text, ports->items[i].type);
        write_scaling(text, ports->items[i].scaling);
    }
    if (variadic) buffer_append_string(text, ports->count ? ", ..." : "...");
    buffer_append_byte(text, ')');
}

void print_results(Buffer *text, const Ports *results) {
    if (!results->count) return;
    buffer_append_string(text, " -> ");
    if (results->count == 1 && !results->items[0].name && results->items[0].scaling.scale == 0)
        type_print(text, results->items[0].type);
    else
        print_ports(text, results, false);
}

// ---- Instructions

static void print_data(const Printer *printer, const Type *type, const Data *data) {
    Buffer *text = printer->text;
    size_t size = element_bytes(type->element), count = data->size / size;
    if (count <= (printer->numbers && type->kind == TYPE_TENSOR ? MOST_OUTLINED_ELEMENTS : MOST_LISTED_ELEMENTS)) {
        write_elements(text, type->element, false, data->bytes, count);
    } else if (printer->with_weights) {
        write_hex(text, data->bytes, data->size);
    } else {
        buffer_append_string(text, "...");
    }
}

static void print_attributes(const Printer *printer, const Value *value) {
    Buffer *text = printer->text;
    const Op *op = value->op;
    if (!op->attribute_count || op->code == OP_SWITCH) return;
    bool bare = op_has_bare_attribute(op);
    buffer_append_string(text, bare ? " " : " [");
    for (size_t i = 0; i < op->attribute_count; i++) {
        print_comma(text, i);
        if (op->attribute_count > 1) buffer_print(text, "%s = ", op->attributes[i].name);
        Attribute attribute = value->attributes[i];
        switch (op->attributes[i].kind) {
        case ATTRIBUTE_INTEGER: buffer_print(text, "%" PRId64, attribute.integer); break;
        case ATTRIBUTE_NUMBER: write_number(text, scalar_from_bits(value->type->element, attribute.bits)); break;
        case ATTRIBUTE_LIST: write_list(text, attribute.list); break;
        case ATTRIBUTE_DATA: print_data(printer, value->type, attribute.data); break;
        case ATTRIBUTE_SYMBOL: write_symbol(text, attribute.symbol->name); break;
        case ATTRIBUTE_OP: buffer_append_string(text, generic_ops[attribute.integer].name); break;
        }
    }
    if (!bare) buffer_append_byte(text, ']');
}

// A broken function can be printed too, since that is when one wants to see it.
static void print_uses(const Printer *printer, const Use *uses, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *name = uses[i].value ? printer->value_names[uses[i].value->id] : NULL;
        print_comma(printer->text, i);
        buffer_append_byte(printer->text, '%');
        buffer_append_string(printer->text, name ? name : "?");
    }
}

static void print_enclosed_uses(const Printer *printer, const Use *uses, size_t count) {
    buffer_append_byte(printer->text, '(');
    print_uses(printer, uses, count);
    buffer_append_byte(printer->text, ')');
}

static void print_case(Buffer *text, const Value *value, size_t index) {
    const List *cases = value->attributes[SWITCH_CASES].list;
    if (index >= cases->count || !operand(value, 0)) return;
    write_number(text, scalar_from_integer(operand(value, 0)->type->element, cases->items[index]));
    buffer_append_string(text, ": ");
}

static void print_operands(const Printer *printer, const Value *value) {
    const Op *op = value->op;
    if (op_has_bare_attribute(op) && op->flags & OP_FLAG_VARIADIC) {
        print_enclosed_uses(printer, value->operands, value->operand_count);
        return;
    }
    if (value->operand_count) buffer_append_byte(printer->text, ' ');
    size_t listed = op_calls_operand(op) && value->operand_count ? 1 : value->operand_count;
    print_uses(printer, value->operands, listed);
    if (op_calls_operand(op)) print_enclosed_uses(printer, value->operands + listed, value->operand_count - listed);
    for (size_t i = 0; value_has(value, OP_FLAG_TERMINATOR) && i < value->block->edge_count; i++) {
        const Edge *edge = &value->block->edges[i];
        buffer_append_string(printer->text, i || value->operand_count ? ", " : " ");
        if (op->code == OP_SWITCH) print_case(printer->text, value, i);
        buffer_print(printer->text, "b%" PRIu32, printer->block_numbers[edge->target->id]);
        if (edge->argument_count) print_enclosed_uses(printer, edge->arguments, edge->argument_count);
    }
}

static void print_origin(Buffer *text, const Origin *origin) {
    if (!origin || (!origin->name && !origin->kind)) return;
    buffer_append_string(text, " from");
    if (origin->name) {
        buffer_append_byte(text, ' ');
        write_string(text, origin->name);
    }
    if (origin->kind) {
        buffer_append_string(text, " (");
        write_name(text, origin->kind);
        buffer_append_byte(text, ')');
    }
}

static void print_declaration(const Printer *printer, const Value *value, const char *port_name) {
    const char *name = printer->value_names[value->id];
    buffer_print(printer->text, "%%%s", name);
    if (port_name && port_name != name) {
        buffer_append_byte(printer->text, ' ');
        write_string(printer->text, port_name);
    }
    buffer_append_string(printer->text, ": ");
    type_print(printer->text, value->type);
}

static void print_instruction(const Printer *printer, const Value *value) {
    buffer_append_string(printer->text, "    ");
    if (printer->value_names[value->id]) {
        print_declaration(printer, value, NULL);
        buffer_append_string(printer->text, " = ");
    }
    buffer_append_string(printer->text, value->op->name);
    print_attributes(printer, value);
    print_operands(printer, value);
    if (!printer->numbers) print_origin(printer->text, value->origin);
    buffer_append_byte(printer->text, '\n');
}

// ---- Functions and modules

// Null once the ABI has made other parameters of the declared ones.
static const char *parameter_name(const Function *function, size_t index) {
    const Values *parameters = &function->first->parameters;
    if (parameters->count != function->parameters.count) return NULL;
    const Port *port = &function->parameters.items[index];
    return port->type == parameters->items[index]->type ? port->name : NULL;
}

static const char *number_name(const Printer *printer, const Value *value, uint32_t position) {
    return arena_format(value->block->function->module->scratch, "%" PRIu32,
                        printer->numbers ? printer->numbers[value->id] : position);
}

static void choose_names(Printer *printer, const Function *function) {
    Arena *scratch = function->module->scratch;
    const char **names = printer->value_names = NEW_ARRAY(scratch, const char *, function->value_count);
    printer->block_numbers = NEW_ARRAY(scratch, uint32_t, function->block_count);
    Table taken = {.arena = scratch};
    for (size_t i = 0; i < function->parameters.count; i++) {
        const char *name = parameter_name(function, i);
        if (!name || !is_plain_name(name) || map_get(&taken, name, strlen(name))) continue;
        Value *parameter = function->first->parameters.items[i];
        map_set(&taken, name, strlen(name), parameter);
        names[parameter->id] = name;
    }
    uint32_t block_count = 0, value_count = 0;
    EACH_BLOCK (block, function) {
        printer->block_numbers[block->id] = printer->numbers ? block->id : block_count++;
        for (size_t i = 0; i < block->parameters.count; i++) {
            const char **name = &names[block->parameters.items[i]->id];
            if (!*name) *name = number_name(printer, block->parameters.items[i], value_count++);
        }
        EACH_VALUE (value, block)
            if (value->type->kind != TYPE_VOID || value->uses)
                names[value->id] = number_name(printer, value, value_count++);
    }
}

static void print_parameters(const Printer *printer, const Block *block) {
    buffer_append_byte(printer->text, '(');
    for (size_t i = 0; i < block->parameters.count; i++) {
        print_comma(printer->text, i);
        print_declaration(printer, block->parameters.items[i],
                          block->previous ? NULL : parameter_name(block->function, i));
        if (!block->previous && parameter_name(block->function, i))
            write_scaling(printer->text, block->function->parameters.items[i].scaling);
    }
    buffer_append_byte(printer->text, ')');
}

static void print_definition(Buffer *text, const Function *function, bool with_weights, const uint32_t *numbers) {
    write_linkage(text, function->symbol.linkage);
    buffer_append_string(text, function->stage >= STAGE_MACHINE ? "machine function " : "function ");
    write_symbol(text, function->symbol.name);
    if (!function->first || function->symbol.linkage == LINKAGE_EXTERNAL) {
        print_ports(text, &function->parameters, function->variadic);
        print_results(text, &function->results);
        buffer_append_byte(text, '\n');
        return;
    }
    Printer printer = {.text = text, .with_weights = with_weights, .numbers = numbers};
    choose_names(&printer, function);
    print_parameters(&printer, function->first);
    print_results(text, &function->results);
    buffer_append_string(text, " {\n");
    EACH_BLOCK (block, function) {
        if (block->previous) {
            buffer_print(text, "b%" PRIu32, printer.block_numbers[block->id]);
            if (block->parameters.count) print_parameters(&printer, block);
            buffer_append_string(text, ":\n");
        }
        EACH_VALUE (value, block) print_instruction(&printer, value);
    }
    buffer_append_string(text, "}\n");
}

void print_function(Buffer *text, const Function *function) { print_definition(text, function, true, NULL); }

void print_outline(Buffer *text, const Function *function, const uint32_t *numbers) {
    print_definition(text, function, false, numbers);
}

static void print_address(Buffer *text, const DataAddress *address) {
    write_symbol(text, address->symbol->name);
    if (address->addend)
        buffer_print(text, " %c %" PRId64, address->addend < 0 ? '-' : '+', larger(address->addend, -address->addend));
}

// Keeps the type of exported data, since the header declares it.
static void print_numbers(Buffer *text, const Module *module, Element element, const uint8_t *bytes, size_t size) {
    buffer_print(text, "%s ", element_name(element));
    write_elements(text, element, module->traits.big_endian, bytes, size / element_bytes(element));
}

static void print_contents(Buffer *text, const Module *module, const Global *global, bool with_weights) {
    if (!global->size || (!global->bytes && !global->produce)) {
        buffer_print(text, "zeros %zu", global->size);
        return;
    }
    if (!with_weights && global->size > LARGEST_UNELIDED_DATA) {
        buffer_print(text, "... # %zu bytes", global->size);
        return;
    }
    uint8_t *bytes = arena_allocate_uninitialized(module->scratch, global->size, 1);
    global_write(global, bytes);
    for (size_t at = 0, next = 0, size; at < global->size; at += size) {
        if (at) buffer_append_string(text, ",\n    ");
        size_t end = next < global->addresses.count ? global->addresses.items[next].offset : global->size;
        size = (size_t)smaller((int64_t)(end - at), DATA_BYTES_PER_LINE);
        if (!size) {
            buffer_append_string(text, "ptr (");
            print_address(text, &global->addresses.items[next++]);
            buffer_append_byte(text, ')');
            size = element_bytes(module_element(module, ELEMENT_PTR));
        } else if (global->element && global->symbol.linkage == LINKAGE_EXPORTED &&
                   size % type_bytes(global->element) == 0) {
            print_numbers(text, module, global->element->element, bytes + at, size);
        } else {
            write_hex(text, bytes + at, size);
        }
    }
}

static void print_global(Buffer *text, const Module *module, const Global *global, bool with_weights) {
    write_linkage(text, global->symbol.linkage);
    buffer_append_string(text, global->writable ? "writable data " : "data ");
    write_symbol(text, global->symbol.name);
    if (global->symbol.linkage != LINKAGE_EXTERNAL) {
        buffer_print(text, " align %zu = ", global->alignment);
        print_contents(text, module, global, with_weights);
    }
    buffer_append_byte(text, '\n');
}

static void print_all(Buffer *text, const Module *module, bool with_weights) {
    buffer_print(text, "version %d\n\n", IR_VERSION);
    for (size_t i = 0; i < module->defined_types.count; i++)
        write_type_definition(text, module->defined_types.items[i]);
    if (module->defined_types.count) buffer_append_byte(text, '\n');
    for (size_t i = 0; i < module->globals.count; i++)
        print_global(text, module, module->globals.items[i], with_weights);
    for (size_t i = 0; i < module->functions.count; i++) {
        if (i || module->globals.count) buffer_append_byte(text, '\n');
        print_definition(text, module->functions.items[i], with_weights, NULL);
    }
    if (module->entries.count || module->context_size) buffer_print(text, "\ncontext %zu\n", module->context_size);
    for (size_t i = 0; i < module->entries.count; i++) {
        const ModelEntry *entry = &module->entries.items[i];
        buffer_append_string(text, "entry ");
        write_symbol(text, entry->function->symbol.name);
        print_ports(text, &entry->inputs, false);
        print_results(text, &entry->outputs);
        buffer_append_byte(text, '\n');
    }
}

void print_module(Buffer *text, const Module *module) { print_all(text, module, true); }

void print_module_without_weights(Buffer *text, const Module *module) { print_all(text, module, false); }
