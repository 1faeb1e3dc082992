// A tensor function is a graph of pure values, which `evaluate.c` computes. Any other is stepped through block by
// block, in a frame that has a cell for each value.
#include "ir/interpreter.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/meaning.h"
#include "ir/prelude.h"
#include "ir/reference.h"
#include "ir/tensor_shape.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 1000, MAX_FIXED_OPERANDS = 8, PRELUDE_CHUNK = 256 };

// ---- Single values

static void evaluate_from_cells(const Value *value, void *const *cells, size_t count) {
    const void *operands[MAX_FIXED_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = cells[operand(value, i)->id];
    value->op->evaluate(value, operands, cells[value->id], count);
}

static void convert_floats(Element to, void *result, Element from, const void *source, size_t count) {
    if (to == from) {
        memcpy(result, source, count * element_bytes(to));
        return;
    }
    for (size_t i = 0; i < count; i++)
        scalar_store(result, i, scalar_from_double(to, scalar_to_double(scalar_load(from, source, i))));
}

// The definition is one block of element-wise ops, so each of them can take a whole chunk at a time.
static void run_prelude(Module *module, const Value *value, const void *const *operands, char *result, size_t count) {
    Element element = value->type->element, working = element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    const Function *definition = prelude_function(module, (Opcode)value->op->code, working);
    const Block *body = definition->first;
    size_t chunk = count < PRELUDE_CHUNK ? count : PRELUDE_CHUNK, size = element_bytes(element);

    ArenaMark mark = arena_mark(module->scratch);
    void **cells = NEW_ARRAY(module->scratch, void *, definition->value_count);
    for (size_t i = 0; i < definition->value_count; i++)
        cells[i] = arena_allocate_uninitialized(module->scratch, chunk, sizeof(uint64_t));
    for (size_t done = 0; done < count; done += chunk) {
        if (chunk > count - done) chunk = count - done;
        for (size_t i = 0; i < value->operand_count; i++)
            convert_floats(working, cells[body->parameters.items[i]->id], element,
                           (const char *)operands[i] + done * size, chunk);
        for (const Value *step = body->first; step != body->last; step = step->next)
            if (!step->known || !done) evaluate_from_cells(step, cells, chunk);
        convert_floats(element, result + done * size, working, cells[operand(body->last, 0)->id], chunk);
    }
    arena_release(module->scratch, mark);
}

void interpret_elementwise(Module *module, const Value *value, const void *const *operands, void *result,
                           size_t count) {
    if (value_has(value, OP_FLAG_PRELUDE))
        run_prelude(module, value, operands, result, count);
    else
        value->op->evaluate(value, operands, result, count);
}

static void read_literal(const Value *value, void *result) {
    size_t count = (size_t)value->type->element_count;
    if (count) memcpy(result, value->attributes[0].data->bytes, type_bytes(value->type));
    if (HOST_IS_BIG_ENDIAN) swap_byte_order(result, count, element_bytes(value->type->element));
}

// A fence or a prefetch: with one thread there is nothing to order, and there are no caches.
static bool has_no_effect(const Value *value) {
    return value->type->kind == TYPE_VOID && value->operand_count <= 1 && !value->op->attribute_count &&
           value_has(value, OP_FLAG_WRITES);
}

ModelStatus interpret_value(Module *module, const Value *value, const void *const *operands, void *result) {
    const Type *type = value->type;
    if (value->op->evaluate || value_has(value, OP_FLAG_PRELUDE)) {
        bool counted = type->kind != TYPE_VOID && type->kind != TYPE_STRUCT;
        interpret_elementwise(module, value, operands, result, counted ? (size_t)type->element_count : 1);
    } else if (value_is(value, OP_LITERAL)) {
        read_literal(value, result);
    } else if (is_tensor_primitive(value->op)) {
        return reference_compute(module, value, operands, result);
    } else if (!has_no_effect(value)) {
        session_fail(module->session, "cannot interpret '%s', which has no meaning in its op table", value->op->name);
    }
    return MODEL_OK;
}

// ---- Frames

typedef struct Frame Frame;
struct Frame {
    void **cells; // by value id
    char *staged; // an edge's arguments, which may be the very parameters that they replace
    Frame *next;  // among the function's idle frames
};

// Everything stays in the scratch arena until the run ends, and frames are used again.
typedef struct Run {
    Module *module;
    Frame **idle_frames; // by symbol id
    Scalar *addresses;   // by symbol id; 0 until used
    Table functions;     // those whose address was taken, by its bits
    int depth;
} Run;

static Scalar allocate_aligned(Run *run, uint64_t size, uint64_t alignment) {
    if (size > SIZE_MAX / 4 || alignment > SIZE_MAX / 4) session_fail_out_of_memory(run->module->session);
    char *bytes = arena_allocate(run->module->scratch, (size_t)(size + alignment), 1);
    if (alignment) bytes += (0 - (uintptr_t)bytes) % alignment;
    return memory_address(run->module, bytes, (size_t)size);
}

static void require_definition(const Run *run, const Symbol *symbol) {
    if (symbol->linkage == LINKAGE_EXTERNAL)
        session_fail(run->module->session,
                     "cannot interpret a use of '%s', which is defined elsewhere\nRun it compiled.", symbol->name);
}

typedef ARRAY(const Global *) Globals;

// Data that is new to the run joins `unwritten`.
static Scalar place_symbol(Run *run, const Symbol *symbol, Globals *unwritten) {
    require_definition(run, symbol);
    Scalar *place = &run->addresses[symbol->id];
    if (place->bits) return *place;
    if (symbol->function) {
        *place = memory_address(run->module, symbol->function, 0);
        map_set(&run->functions, &place->bits, sizeof place->bits, symbol->function);
        return *place;
    }
    ARRAY_PUSH(run->module->scratch, unwritten, symbol->global);
    return *place = allocate_aligned(run, symbol->global->size, symbol->global->alignment);
}

static Scalar address_of(Run *run, const Symbol *symbol) {
    Globals unwritten = {0};
    Scalar address = place_symbol(run, symbol, &unwritten);
    while (unwritten.count) {
        const Global *global = ARRAY_POP(&unwritten);
        uint8_t *bytes = memory_at(run->module, run->addresses[global->symbol.id]);
        global_write(global, bytes);
        for (size_t i = 0; i < global->addresses.count; i++) {
            const DataAddress *inner = &global->addresses.items[i];
            uint64_t target = place_symbol(run, inner->symbol, &unwritten).bits + (uint64_t)inner->addend;
            write_integer(bytes + inner->offset, element_bytes(address.element), run->module->traits.big_endian,
                          target);
        }
    }
    return address;
}

static Frame *create_frame(Run *run, const Function *function) {
    Arena *scratch = run->module->scratch;
    Frame *frame = NEW(scratch, Frame);
    frame->cells = NEW_ARRAY(scratch, void *, function->value_count);
    size_t parameter_bytes = 0;
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++) {
            const Value *parameter = block->parameters.items[i];
            frame->cells[parameter->id] = arena_allocate(scratch, type_bytes(parameter->type), 1);
            parameter_bytes += type_bytes(parameter->type);
        }
        EACH_VALUE (value, block) {
            // A terminator's cell takes its condition.
            frame->cells[value->id] = arena_allocate(scratch, value == block->last ? 1 : type_bytes(value->type), 1);
            if (!value_is(value, OP_SLOT)) continue;
            scalar_store(
                frame->cells[value->id], 0,
                allocate_aligned(run, value->attributes[SLOT_SIZE].bits, value->attributes[SLOT_ALIGNMENT].bits));
        }
    }
    frame->staged = arena_allocate(scratch, parameter_bytes, 1);
    return frame;
}

static Frame *enter(Run *run, const Function *function) {
    require_definition(run, &function->symbol);
    if (++run->depth > MAX_CALL_DEPTH)
        session_fail(run->module->session, "cannot interpret '%s': calls nest more than %d deep", function->symbol.name,
                     MAX_CALL_DEPTH);
    Frame *frame = run->idle_frames[function->symbol.id];
    if (!frame) return create_frame(run, function);
    run->idle_frames[function->symbol.id] = frame->next;
    return frame;
}

static void leave(Run *run, const Function *function, Frame *frame) {
    frame->next = run->idle_frames[function->symbol.id];
    run->idle_frames[function->symbol.id] = frame;
    run->depth--;
}

// Writes the values end to end.
static void pack(const Frame *frame, const Use *uses, size_t count, char *to) {
    for (size_t i = 0; i < count; i++) {
        size_t size = type_bytes(uses[i].value->type);
        memcpy(to, frame->cells[uses[i].value->id], size);
        to += size;
    }
}

// Writes the operands as the fields of a struct.
static void pack_fields(const Frame *frame, const Value *value, const Type *type, char *to) {
    for (size_t i = 0; i < type->field_count; i++) pack(frame, &value->operands[i], 1, to + type->layout->offsets[i]);
}

// Moves the staged arguments into the block's parameters.
static void bind_parameters(Frame *frame, const Block *block) {
    const char *from = frame->staged;
    for (size_t i = 0; i < block->parameters.count; i++) {
        const Value *parameter = block->parameters.items[i];
        memcpy(frame->cells[parameter->id], from, type_bytes(parameter->type));
        from += type_bytes(parameter->type);
    }
}

// ---- Stepping

static const Value *run_blocks(Run *run, const Function *function, Frame *frame);

static Scalar first_operand(const Frame *frame, const Value *value) {
    return scalar_load(operand(value, 0)->type->element, frame->cells[operand(value, 0)->id], 0);
}

static const Function *find_callee(const Run *run, const Frame *frame, const Value *call) {
    if (value_is(call, OP_CALL)) return call->attributes[CALL_CALLEE].symbol->function;
    uint64_t address = first_operand(frame, call).bits;
    const Function *callee = map_get(&run->functions, &address, sizeof address);
    const char *caller = call->block->function->symbol.name;
    if (!callee) session_fail(run->module->session, "'%s' calls an address at which there is no function", caller);
    const Ports *results = &callee->results;
    bool fits =
        callee->parameters.count == call->operand_count - 1 &&
        (results->count > 1 ? call->type->field_count == results->count : call->type == function_result_type(callee));
    for (size_t i = 0; fits && results->count > 1 && i < results->count; i++)
        fits = call->type->fields[i] == results->items[i].type;
    for (size_t i = 0; fits && i < callee->parameters.count; i++)
        fits = operand(call, i + 1)->type == callee->parameters.items[i].type;
    if (!fits) session_fail(run->module->session, "'%s' calls '%s' with the wrong types", caller, callee->symbol.name);
    return callee;
}

static void call(Run *run, const Frame *caller, const Value *value) {
    const Function *callee = find_callee(run, caller, value);
    Frame *frame = enter(run, callee);
    size_t first = !value_is(value, OP_CALL);
    pack(caller, value->operands + first, value->operand_count - first, frame->staged);
    bind_parameters(frame, callee->first);
    const Value *end = run_blocks(run, callee, frame);
    if (end->operand_count > 1)
        pack_fields(frame, end, value->type, caller->cells[value->id]);
    else
        pack(frame, end->operands, end->operand_count, caller->cells[value->id]);
    leave(run, callee, frame);
}

// Padding is neither read nor written.
static void copy_leaves(const Type *type, char *to, const char *from, bool swapped) {
    for (size_t i = 0; i < type_leaf_count(type); i++) {
        Leaf leaf = type_leaf(type, i);
        memcpy(to + leaf.offset, from + leaf.offset, type_bytes(leaf.type));
        if (swapped) swap_byte_order(to + leaf.offset, (size_t)leaf.type->lanes, element_bytes(leaf.type->element));
    }
}

static char *cell_of(const Frame *frame, const Value *value, size_t index) {
    return frame->cells[operand(value, index)->id];
}

static char *accessed(const Frame *frame, const Value *access) {
    return (char *)memory_at(access->block->function->module, first_operand(frame, access));
}

// Does a `select`, `load` or `store` of a struct. False for anything else.
static bool move_struct(const Frame *frame, const Value *value) {
    char *cell = frame->cells[value->id];
    bool swapped = value->block->function->module->traits.big_endian != HOST_IS_BIG_ENDIAN;
    if (value_is(value, OP_STORE) && operand(value, 1)->type->kind == TYPE_STRUCT)
        copy_leaves(operand(value, 1)->type, accessed(frame, value), cell_of(frame, value, 1), swapped);
    else if (value_is(value, OP_LOAD) && value->type->kind == TYPE_STRUCT)
        copy_leaves(value->type, cell, accessed(frame, value), swapped);
    else if (value_is(value, OP_SELECT) && value->type->kind == TYPE_STRUCT)
        copy_leaves(value->type, cell, cell_of(frame, value, *cell_of(frame, value, 0) ? 1 : 2), false);
    else
        return false;
    return true;
}

static size_t field_offset(const Value *value) {
    return operand(value, 0)->type->layout->offsets[value->attributes[0].integer];
}

static void step(Run *run, const Frame *frame, const Value *value) {
    char *cell = frame->cells[value->id];
    if (move_struct(frame, value)) return;
    switch (value->op->code) {
    case OP_SLOT:
    case OP_JUMP:
    case OP_SWITCH:
    case OP_RETURN: break;
    case OP_ADDRESS: scalar_store(cell, 0, address_of(run, value->attributes[ADDRESS_SYMBOL].symbol)); break;
    case OP_CALL:
    case OP_CALL_INDIRECT:
    case OP_CALL_VARIADIC: call(run, frame, value); break;
    case OP_AGGREGATE: pack_fields(frame, value, value->type, cell); break;
    case OP_FIELD: memcpy(cell, cell_of(frame, value, 0) + field_offset(value), type_bytes(value->type)); break;
    case OP_WITH_FIELD:
        pack(frame, value->operands, 1, cell);
        pack(frame, value->operands + 1, 1, cell + field_offset(value));
        break;
    default: {
        if (value->operand_count > MAX_FIXED_OPERANDS)
            session_fail(run->module->session, "cannot interpret '%s' with so many operands", value->op->name);
        const void *operands[MAX_FIXED_OPERANDS] = {0};
        for (size_t i = 0; i < value->operand_count; i++) operands[i] = frame->cells[operand(value, i)->id];
        interpret_value(run->module, value, operands, cell);
    }
    }
}

static const Edge *choose_edge(const Frame *frame, const Block *block) {
    const Value *last = block->last;
    if (!value_is(last, OP_SWITCH)) return &block->edges[block->edge_count > 1 && !*(uint8_t *)frame->cells[last->id]];
    return &block->edges[edge_taken(last, first_operand(frame, last).bits)];
}

// Gives the `return` that it reaches.
static const Value *run_blocks(Run *run, const Function *function, Frame *frame) {
    for (const Block *block = function->first;;) {
        EACH_VALUE (value, block) step(run, frame, value);
        if (!block->edge_count) return block->last;
        const Edge *edge = choose_edge(frame, block);
        pack(frame, edge->arguments, edge->argument_count, frame->staged);
        block = edge->target;
        bind_parameters(frame, block);
    }
}

static void run_function(const Function *function, const void *const *arguments, const void **results) {
    Module *module = function->module;
    Run run = {.module = module,
               .functions = {.arena = module->scratch},
               .idle_frames = NEW_ARRAY(module->scratch, Frame *, module->symbol_count),
               .addresses = NEW_ARRAY(module->scratch, Scalar, module->symbol_count)};

    Frame *frame = enter(&run, function);
    for (size_t i = 0; i < function->parameters.count; i++) {
        const Value *parameter = function->first->parameters.items[i];
        memcpy(frame->cells[parameter->id], arguments[i], type_bytes(parameter->type));
    }
    const Value *end = run_blocks(&run, function, frame);
    for (size_t i = 0; i < end->operand_count; i++) results[i] = frame->cells[operand(end, i)->id];
    module->host_regions.count = 0;
}

const void *pointer_argument(Module *module, const void *bytes, size_t size) {
    uint64_t *cell = NEW(module->scratch, uint64_t);
    scalar_store(cell, 0, memory_address(module, bytes, size));
    return cell;
}

ModelStatus interpret(const Function *function, const void *const *arguments, void *const *results) {
    Arena *scratch = function->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    const void **computed = NEW_ARRAY(scratch, const void *, function->results.count);
    ModelStatus status = MODEL_OK;
    if (function->stage == STAGE_TENSOR && function->first)
        status = evaluate_function(function, arguments, computed);
    else
        run_function(function, arguments, computed);
    for (size_t i = 0; i < function->results.count && status == MODEL_OK; i++) {
        size_t size = type_bytes(function->results.items[i].type);
        if (size) memmove(results[i], computed[i], size);
    }
    arena_release(scratch, mark);
    return status;
}
