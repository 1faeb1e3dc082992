// `abi.c` says which pieces a value travels in. Here generic ops make the pieces from its leaves on one side, and the
// leaves from the pieces on the other, so that no struct goes through memory unless the ABI puts it there.
#include "codegen/calls.h"

#include "base/integer.h"
#include "ir/builder.h"
#include "opt/passes.h"

// Values with the places that they must be in.
typedef struct Placed {
    Values values;
    ARRAY(Location) places; // in the module's arena
} Placed;

typedef struct Expander {
    Module *module;
    const Abi *abi;
    Builder builder;
    bool took_apart; // and so may have left ops that nothing uses
} Expander;

static void add_placed(const Expander *expander, Placed *placed, Value *value, Location place) {
    ARRAY_PUSH(expander->module->scratch, &placed->values, value);
    ARRAY_PUSH(expander->module->arena, &placed->places, place);
}

// ---- Leaves and pieces

// Between scalars of one size.
static Value *reinterpret(Expander *expander, Value *x, Element element) {
    if (!element_is_float(element) && !element_is_float(x->type->element))
        return build_convert(&expander->builder, x, element);
    return build(&expander->builder, OP_BITCAST, type_scalar(expander->module, element), &x, 1, NULL);
}

static bool is_exactly(const Piece *piece, Leaf leaf) {
    return piece->type == leaf.type && piece->offset == leaf.offset;
}

static bool covers(const Piece *piece, size_t offset) {
    return offset >= piece->offset && offset < piece->offset + type_bytes(piece->type);
}

// Moves the lane at `offset` between the low bits of an unsigned number and its place in a piece.
static Value *shift_lane(Expander *expander, int code, Value *x, const Piece *piece, size_t offset, Element lane) {
    size_t bytes = offset - piece->offset;
    if (expander->module->traits.big_endian) bytes = type_bytes(piece->type) - bytes - element_bytes(lane);
    return bytes ? build_binary(&expander->builder, code, x, build_bits(&expander->builder, x->type, 8 * bytes)) : x;
}

// Whether the piece is the upper word of a lane at `offset` that takes two.
static bool is_high_word(const Expander *expander, const Piece *piece, size_t offset) {
    return (piece->offset != offset) != expander->module->traits.big_endian;
}

static Value *make_piece(Expander *expander, const Piece *piece, const Type *type, Value *const *leaves) {
    Builder *builder = &expander->builder;
    Element word = element_unsigned(piece->type->element);
    Value *bits = NULL;
    for (size_t i = 0; i < type_leaf_count(type); i++) {
        Leaf leaf = type_leaf(type, i);
        if (is_exactly(piece, leaf)) return leaves[i];
        const Type *lane_type = type_scalar(expander->module, leaf.type->element);
        for (int k = 0; k < leaf.type->lanes; k++) {
            size_t offset = leaf.offset + (size_t)k * type_bytes(lane_type);
            if (!covers(piece, offset) && !covers(piece, offset + type_bytes(lane_type) - 1)) continue;
            Value *lane = leaves[i];
            if (leaf.type != lane_type) lane = build(builder, OP_EXTRACT, lane_type, &lane, 1, &(Attribute){k});
            if (lane_type == piece->type) return lane;
            if (type_bytes(lane_type) > type_bytes(piece->type))
                return build_unary(builder, is_high_word(expander, piece, offset) ? OP_HIGH_WORD : OP_LOW_WORD,
                                   reinterpret(expander, lane, ELEMENT_U64));
            lane = build_convert(builder, reinterpret(expander, lane, element_unsigned(lane_type->element)), word);
            lane = shift_lane(expander, OP_SHL, lane, piece, offset, lane_type->element);
            bits = bits ? build_binary(builder, OP_OR, bits, lane) : lane;
        }
    }
    return bits ? reinterpret(expander, bits, piece->type->element) : build_bits(builder, piece->type, 0);
}

static Value *make_leaf(Expander *expander, Leaf leaf, const Passage *passage, Value *const *pieces) {
    Builder *builder = &expander->builder;
    Element element = leaf.type->element;
    Value *vector = NULL;
    size_t index = 0;
    for (int k = 0; k < leaf.type->lanes; k++) {
        size_t offset = leaf.offset + (size_t)k * element_bytes(element);
        while (!covers(&passage->pieces.items[index], offset)) index++;
        const Piece *piece = &passage->pieces.items[index];
        Value *lane = pieces[index];
        if (is_exactly(piece, leaf)) return lane;
        if (element_bytes(element) > type_bytes(piece->type)) {
            size_t high = !is_high_word(expander, piece, offset);
            Value *words[] = {pieces[index + 1 - high], pieces[index + high]};
            lane = reinterpret(
                expander, build(builder, OP_PAIR, type_scalar(expander->module, ELEMENT_U64), words, 2, NULL), element);
        } else if (piece->type->element != element) {
            lane = reinterpret(expander, lane, element_unsigned(piece->type->element));
            lane = shift_lane(expander, OP_SHR, lane, piece, offset, element);
            lane = reinterpret(expander, build_convert(builder, lane, element_unsigned(element)), element);
        }
        if (leaf.type->kind == TYPE_SCALAR) return lane;
        if (!vector) vector = build_bits(builder, leaf.type, 0);
        vector = build(builder, OP_INSERT, leaf.type, (Value *[]){vector, lane}, 2, &(Attribute){k});
    }
    return vector;
}

static void send(Expander *expander, Placed *placed, const Passage *passage, Value *value) {
    Builder *builder = &expander->builder;
    if (passage->type != value->type) {
        if (passage->type->element == ELEMENT_I64) value = build_convert(builder, value, ELEMENT_I32);
        value = build_convert(builder, value, passage->type->element);
    }
    Value **leaves = NEW_ARRAY(expander->module->scratch, Value *, type_leaf_count(value->type));
    build_leaves(builder, value, leaves);
    expander->took_apart |= value->type->kind == TYPE_STRUCT;
    for (const Piece *piece = passage->pieces.items; piece != passage->pieces.items + passage->pieces.count; piece++)
        add_placed(expander, placed, make_piece(expander, piece, value->type, leaves), piece->place);
}

static Value *receive(Expander *expander, const Passage *passage, const Type *type, Value *const *pieces) {
    if (passage->pieces.items[0].type == type && !passage->by_reference) return *pieces;
    expander->took_apart = true;
    if (passage->by_reference) return build_load(&expander->builder, type, *pieces);
    Value **leaves = NEW_ARRAY(expander->module->scratch, Value *, type_leaf_count(type));
    for (size_t i = 0; i < type_leaf_count(type); i++)
        leaves[i] = make_leaf(expander, type_leaf(type, i), passage, pieces);
    return build_from_leaves(&expander->builder, type, leaves);
}

// ---- Calls

static Value *build_room(Expander *expander, const Type *type) {
    Attribute attributes[] = {[SLOT_SIZE] = {(int64_t)type_bytes(type)},
                              [SLOT_ALIGNMENT] = {(int64_t)type_alignment(expander->module, type)}};
    return build(&expander->builder, OP_SLOT, type_scalar(expander->module, ELEMENT_PTR), NULL, 0, attributes);
}

size_t call_fixed_count(const Value *call) {
    if (value_is(call, OP_CALL_VARIADIC)) return (size_t)call->attributes[CALL_VARIADIC_FIXED].integer;
    const Function *callee = value_is(call, OP_CALL) ? call->attributes[CALL_CALLEE].symbol->function : NULL;
    return callee && callee->variadic ? callee->parameters.count : SIZE_MAX;
}

static bool calls_extern(const Value *call) {
    return value_is(call, OP_CALL) && call->attributes[CALL_CALLEE].symbol->linkage == LINKAGE_EXTERNAL;
}

// For a value that comes from C or goes there.
static void require_passable(const Expander *expander, const Value *place, const Type *type) {
    Module *module = expander->module;
    if (type->kind != TYPE_VECTOR || register_bytes(type) != expander->abi->refused_vector_bytes) return;
    refuse_value(expander->builder.block->function, place,
                 arena_format(module->scratch, "C on %s passes %s in registers that Ingot does not use",
                              module->target->name, type_text(module, type)),
                 "Pass an address, or a struct that holds the vector.");
}

static void send_arguments(Expander *expander, Passing *passing, Placed *placed, const Value *call) {
    size_t first = !value_is(call, OP_CALL), fixed = call_fixed_count(call);
    if (fixed != SIZE_MAX && expander->abi->variadic_vectors_on_stack)
        passing->taken[CLASS_VECTOR] = passing->convention->registers[CLASS_VECTOR].count;
    for (size_t i = first; i < call->operand_count; i++) {
        Value *argument = operand(call, i);
        if (calls_extern(call) && fixed == SIZE_MAX) require_passable(expander, call, argument->type);
        Passage passage = pass_argument(passing, argument->type, i - first >= fixed);
        if (passage.by_reference) {
            Value *copy = build_room(expander, argument->type);
            build_store(&expander->builder, copy, argument);
            argument = copy;
        }
        send(expander, placed, &passage, argument);
    }
    if (fixed == SIZE_MAX || !expander->abi->float_count) return;
    Value *count = build_bits(&expander->builder, type_scalar(expander->module, ELEMENT_U32),
                              passing->taken[CLASS_VECTOR] + passing->taken[CLASS_FLOAT]);
    add_placed(expander, placed, count, in_register(*expander->abi->float_count));
}

static int32_t stack_bytes_or_refuse(const Passing *passing, const Value *value) {
    if (passing_stack_bytes(passing) > MAX_FRAME_BYTES / 2)
        refuse_value(value->block->function, value, "the arguments would take 1 GB of stack or more",
                     "Pass addresses.");
    return (int32_t)passing_stack_bytes(passing);
}

// The places are left under the id of `call`, which is changed and not replaced.
static void expand_call(Expander *expander, Value *call) {
    Module *module = expander->module;
    MachineCode *code = call->block->function->machine;
    Builder *builder = &expander->builder;
    const Type *type = call->type;
    Passing passing = passing_start(module, true);
    Passage result = pass_result(&passing, type);
    if (calls_extern(call)) require_passable(expander, call, type);
    Placed placed = {0};
    bool direct = value_is(call, OP_CALL);
    if (!direct) add_placed(expander, &placed, operand(call, 0), in_register(*expander->abi->callee));
    Value *room = result.by_reference ? build_room(expander, type) : NULL;
    if (room) send(expander, &placed, &result, room);
    send_arguments(expander, &passing, &placed, call);
    value_change(call, &generic_ops[direct ? OP_CALL : OP_CALL_INDIRECT], placed.values.items, placed.values.count,
                 call->attributes);

    size_t count = room ? 0 : result.pieces.count;
    const Type **types = NEW_ARRAY(module->scratch, const Type *, count);
    Location *results = NEW_ARRAY(module->arena, Location, count);
    for (size_t i = 0; i < count; i++) {
        types[i] = result.pieces.items[i].type;
        results[i] = result.pieces.items[i].place;
    }
    CallPlaces *places = &code->calls[call->id];
    *places = (CallPlaces){placed.places.items, results, stack_bytes_or_refuse(&passing, call),
                           (int32_t)passing.stack_alignment, result.by_reference};
    code->outgoing_bytes = (int32_t)larger(code->outgoing_bytes, places->stack_bytes);
    code->frame.makes_calls = true;
    call->type = count > 1 ? type_struct(module, types, count) : count ? types[0] : type_void(module);
    if (call->type == type && type->kind != TYPE_STRUCT) return;

    // The old users wait on a stand-in while the new ones are made.
    Value *stand_in = value_create(call->block->function, &generic_ops[OP_PARAMETER], type, NULL, 0, NULL);
    value_replace(call, stand_in);
    builder->before = call->next;
    Value **pieces = NEW_ARRAY(module->scratch, Value *, count);
    if (count) build_leaves(builder, call, pieces);
    value_replace(stand_in, receive(expander, &result, type, room ? &room : pieces));
}

// ---- The function's own side

// Appends the pieces to the entry block's parameters, and gives the first.
static Value *const *add_parameters(Expander *expander, Placed *placed, const Passage *passage, const Origin *origin) {
    size_t first = placed->values.count;
    for (size_t i = 0; i < passage->pieces.count; i++) {
        Value *parameter = block_add_parameter(expander->builder.block, passage->pieces.items[i].type);
        parameter->origin = origin;
        add_placed(expander, placed, parameter, passage->pieces.items[i].place);
    }
    return placed->values.items + first;
}

// Gives the address for the result, if it goes to memory.
static Value *expand_parameters(Expander *expander, Function *function, Passage *result) {
    Block *entry = function->first;
    Values declared = entry->parameters;
    entry->parameters = (Values){0};
    expander->builder = builder_before(entry->first);
    Passing passing = passing_start(expander->module, false);
    *result = pass_result(&passing, function_result_type(function));
    bool exported = function->symbol.linkage == LINKAGE_EXPORTED;
    if (exported) require_passable(expander, &(Value){0}, function_result_type(function));
    Placed placed = {0};
    Value *result_address = result->by_reference ? *add_parameters(expander, &placed, result, NULL) : NULL;
    for (size_t i = 0; i < declared.count; i++) {
        Value *parameter = declared.items[i];
        if (exported) require_passable(expander, parameter, parameter->type);
        Passage passage = pass_argument(&passing, parameter->type, false);
        Value *const *pieces = add_parameters(expander, &placed, &passage, parameter->origin);
        if (parameter->uses) value_replace(parameter, receive(expander, &passage, parameter->type, pieces));
        parameter->block = NULL;
    }
    function->machine->own.arguments = placed.places.items;
    function->machine->own.result_in_memory = result->by_reference;
    function->machine->own.stack_bytes = stack_bytes_or_refuse(&passing, entry->last);
    return result_address;
}

static void expand_return(Expander *expander, Value *end, const Passage *result, Value *result_address) {
    Function *function = end->block->function;
    if (!end->operand_count) return;
    Value *whole = operand(end, 0);
    if (end->operand_count > 1) {
        Value **results = NEW_ARRAY(expander->module->scratch, Value *, end->operand_count);
        for (size_t i = 0; i < end->operand_count; i++) results[i] = operand(end, i);
        whole =
            build(&expander->builder, OP_AGGREGATE, function_result_type(function), results, end->operand_count, NULL);
    }
    Placed placed = {0};
    if (!result_address) {
        send(expander, &placed, result, whole);
    } else {
        build_store(&expander->builder, result_address, whole);
        if (expander->abi->returns_result_address)
            add_placed(expander, &placed, result_address,
                       in_register(expander->abi->results.registers[CLASS_GENERAL].items[0]));
    }
    value_change(end, end->op, placed.values.items, placed.values.count, NULL);
    function->machine->own.results = placed.places.items;
    Frame *frame = &function->machine->frame;
    for (size_t i = 0; i < placed.values.count; i++)
        frame->widest_result_bytes =
            (int)larger(frame->widest_result_bytes, register_bytes(placed.values.items[i]->type));
}

// In a shared library, what is not local may turn out to lie in another object.
static void link_address(Value *address) {
    if (address->attributes[ADDRESS_SYMBOL].symbol->linkage != LINKAGE_LOCAL)
        value_change(address, &generic_ops[OP_LINKED_ADDRESS], NULL, 0, address->attributes);
}

static void finish_calls(const Expander *expander, Function *function) {
    MachineCode *code = function->machine;
    code->reserved_bytes =
        (int32_t)larger(code->outgoing_bytes, expander->abi->back_chain ? expander->abi->linkage_bytes : 0);
    split_aggregates(function);
    if (expander->took_apart) remove_dead_code(function);
}

void expand_calls(Function *function) {
    Module *module = function->module;
    MachineCode *code = function->machine;
    Expander expander = {.module = module, .abi = module->target->abi};
    Passage result;
    size_t value_count = function->value_count;
    Value *result_address = expand_parameters(&expander, function, &result);
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            expander.builder = builder_before(value);
            if (value_is(value, OP_ADDRESS)) link_address(value);
            if (value_is(value, OP_RETURN)) expand_return(&expander, value, &result, result_address);
            if (!value_is_call(value)) continue;
            if (!code->calls) code->calls = NEW_ARRAY(module->arena, CallPlaces, code->call_limit = value_count);
            expand_call(&expander, value);
        }
    }
    finish_calls(&expander, function);
}

void expand_further_calls(Function *function, const Values *calls) {
    if (!calls->count) return;
    Module *module = function->module;
    MachineCode *code = function->machine;
    CallPlaces *places = NEW_ARRAY(module->arena, CallPlaces, function->value_count);
    for (size_t i = 0; i < code->call_limit; i++) places[i] = code->calls[i];
    code->calls = places;
    code->call_limit = function->value_count;
    Expander expander = {.module = module, .abi = module->target->abi};
    for (size_t i = 0; i < calls->count; i++) {
        expander.builder = builder_before(calls->items[i]);
        expand_call(&expander, calls->items[i]);
    }
    finish_calls(&expander, function);
}
