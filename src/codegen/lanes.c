// A split op's lanes are remembered, so a chain of such ops passes scalars along. Each op is also put together again
// for the users that want a vector; where there are none that is dropped, so a type that fits no register can vanish.
#include "codegen/lanes.h"

#include "base/integer.h"
#include "codegen/machine.h"
#include "codegen/slots.h"
#include "ir/flow.h"

typedef struct Splitter {
    Module *module;
    Builder builder;
    Table lanes;    // from a vector that was put together here to its lanes
    Value *scratch; // the address of room for one vector, once it is needed
} Splitter;

static const Type *lane_type(Splitter *splitter, const Type *vector) {
    return type_scalar(splitter->module, vector->element);
}

// A mask's lanes are reached through integers of the same width, which are -1 for true.
static const Type *mask_integers(Splitter *splitter, const Type *mask) {
    int element = ELEMENT_I8;
    while (element_bits((Element)element) < mask->lane_bits) element++;
    return type_vector(splitter->module, (Element)element, mask->lanes);
}

static Value *select_integer(Builder *builder, Value *condition, const Type *type) {
    Value *ones = build_integer(builder, type, -1);
    return build_ternary(builder, OP_SELECT, condition, ones, build_integer(builder, type, 0));
}

static Value **known_lanes(const Splitter *splitter, const Value *vector) {
    return map_get(&splitter->lanes, &vector->id, sizeof vector->id);
}

static Value **take_apart(Splitter *splitter, Value *vector) {
    Value **lanes = known_lanes(splitter, vector);
    if (lanes) return lanes;
    Builder *builder = &splitter->builder;
    bool is_mask = vector->type->element == ELEMENT_BOOL;
    if (is_mask) vector = select_integer(builder, vector, mask_integers(splitter, vector->type));
    lanes = NEW_ARRAY(splitter->module->scratch, Value *, (size_t)vector->type->lanes);
    for (int i = 0; i < vector->type->lanes; i++) {
        Attribute index = attribute_integer(i);
        lanes[i] = build(builder, OP_EXTRACT, lane_type(splitter, vector->type), &vector, 1, &index);
        if (is_mask) lanes[i] = build_binary(builder, OP_NE, lanes[i], build_integer(builder, lanes[i]->type, 0));
    }
    return lanes;
}

static Value *put_together(Splitter *splitter, const Type *type, Value **lanes) {
    Builder *builder = &splitter->builder;
    bool is_mask = type->element == ELEMENT_BOOL;
    if (is_mask) type = mask_integers(splitter, type);
    Value *zero = build_bits(builder, type, 0), *vector = zero;
    for (int i = 0; i < type->lanes; i++) {
        Attribute index = attribute_integer(i);
        Value *lane = is_mask ? select_integer(builder, lanes[i], lane_type(splitter, type)) : lanes[i];
        vector = build(builder, OP_INSERT, type, (Value *[]){vector, lane}, 2, &index);
    }
    if (is_mask) vector = build_binary(builder, OP_LT, vector, zero);
    map_set(&splitter->lanes, &vector->id, sizeof vector->id, lanes);
    return vector;
}

static Value *lane_address(Splitter *splitter, Value *address, const Type *vector, int64_t lane) {
    return build_offset(&splitter->builder, address, lane * (int64_t)element_bytes(vector->element));
}

static Value *access_through_memory(Splitter *splitter, Value *value) {
    Builder *builder = &splitter->builder;
    if (!splitter->scratch) {
        Builder entry = builder_before(value->block->function->first->first);
        int bytes = splitter->module->traits.vector_bytes;
        splitter->scratch = reserve_in_frame(&entry, value, bytes, splitter->module->target->abi->stack_alignment);
    }
    Value *vector = operand(value, 0);
    build_store(builder, splitter->scratch, vector);
    Value *address = lane_address(splitter, splitter->scratch, vector->type, value->attributes[0].integer);
    if (value_is(value, OP_EXTRACT)) return build_load(builder, value->type, address);
    build_store(builder, address, operand(value, 1));
    return build_load(builder, value->type, splitter->scratch);
}

static Value *pick_lane(Builder *builder, Value *const *lanes, int count, Value *index) {
    Value *wrapped = build_binary(builder, OP_AND, index, build_integer(builder, index->type, count - 1));
    Value *picked = lanes[0];
    for (int i = 1; i < count; i++) {
        Value *is_it = build_binary(builder, OP_EQ, wrapped, build_integer(builder, index->type, i));
        picked = build_ternary(builder, OP_SELECT, is_it, lanes[i], picked);
    }
    return picked;
}

static const Type *unsigned_like(Module *module, const Type *scalar) {
    int element = ELEMENT_U8;
    while (element_bits((Element)element) < scalar->lane_bits) element++;
    return type_scalar(module, (Element)element);
}

static Value *reinterpret_lane(Builder *builder, const Type *type, Value *const *lanes, int lane) {
    Module *module = builder_module(builder);
    const Type *from = unsigned_like(module, lanes[0]->type), *to = unsigned_like(module, type);
    const Type *wider = from->lane_bits > to->lane_bits ? from : to;
    int start = lane * to->lane_bits;
    Value *bits = NULL;
    for (int done = 0; done < to->lane_bits; done += from->lane_bits) {
        Value *piece = build(builder, OP_BITCAST, from, &lanes[(start + done) / from->lane_bits], 1, NULL);
        piece = build_convert(builder, piece, wider->element);
        if (done) piece = build_binary(builder, OP_SHL, piece, build_integer(builder, wider, done));
        bits = done ? build_binary(builder, OP_OR, bits, piece) : piece;
    }
    if (start % from->lane_bits)
        bits = build_binary(builder, OP_SHR, bits, build_integer(builder, wider, start % from->lane_bits));
    bits = build_convert(builder, bits, to->element);
    return build(builder, OP_BITCAST, type, &bits, 1, NULL);
}

static Value *wide_product(Builder *builder, const Type *type, Value **const *inputs, int lane) {
    Value *x = build_convert(builder, inputs[0][lane], type->element);
    return build_binary(builder, OP_MUL, x, build_convert(builder, inputs[1][lane], type->element));
}

// One lane of a vector result, given the lanes of the operands that are vectors.
static Value *compute_lane(Splitter *splitter, Value *value, Value **const *inputs, int lane) {
    Builder *builder = &splitter->builder;
    const Type *type = lane_type(splitter, value->type);
    int count = value->type->lanes;
    switch (value->op->code) {
    case OP_LITERAL: {
        size_t size = element_bytes(type->element);
        const uint8_t *bytes = value->attributes[LITERAL_ELEMENTS].data->bytes + (size_t)lane * size;
        return build_bits(builder, type, read_integer(bytes, size, false));
    }
    case OP_LOAD: return build_load(builder, type, lane_address(splitter, operand(value, 0), value->type, lane));
    case OP_SPLAT: return operand(value, 0);
    case OP_INSERT: return lane == value->attributes[INSERT_INDEX].integer ? operand(value, 1) : inputs[0][lane];
    case OP_LOW_HALF: return inputs[0][lane];
    case OP_HIGH_HALF: return inputs[0][lane + count];
    case OP_JOIN: return inputs[lane / (count / 2)][lane % (count / 2)];
    case OP_SWAP_LANES: return inputs[0][lane ^ value->attributes[SWAP_LANES_DISTANCE].integer];
    case OP_SHUFFLE: {
        int64_t index = value->attributes[SHUFFLE_INDICES].list->items[lane];
        return inputs[(index & count) != 0][index & (count - 1)];
    }
    case OP_PERMUTE: return pick_lane(builder, inputs[0], count, inputs[1][lane]);
    case OP_REINTERPRET: return reinterpret_lane(builder, type, inputs[0], lane);
    case OP_MUL_EVEN: return wide_product(builder, type, inputs, 2 * lane);
    case OP_MUL_ODD: return wide_product(builder, type, inputs, 2 * lane + 1);
    case OP_DOT_BYTES: {
        const Type *wide = type_scalar(splitter->module, ELEMENT_I32);
        Value *sum = build_integer(builder, wide, 0);
        for (int i = 2 * lane; i < 2 * lane + 2; i++) {
            Value *x = build_convert(builder, build_convert(builder, inputs[0][i], ELEMENT_U8), ELEMENT_I32);
            sum = build_binary(builder, OP_ADD, sum,
                               build_binary(builder, OP_MUL, x, build_convert(builder, inputs[1][i], ELEMENT_I32)));
        }
        sum = build_binary(builder, OP_MAX, sum, build_integer(builder, wide, INT16_MIN));
        return build_convert(builder, build_binary(builder, OP_MIN, sum, build_integer(builder, wide, INT16_MAX)),
                             ELEMENT_I16);
    }
    case OP_DOT_PAIRS: {
        Value *even = wide_product(builder, type, inputs, 2 * lane);
        return build_binary(builder, OP_ADD, even, wide_product(builder, type, inputs, 2 * lane + 1));
    }
    default: {
        Value *operands[MAX_MACHINE_OPERANDS];
        for (size_t i = 0; i < value->operand_count; i++) operands[i] = inputs[i][lane];
        return build(builder, value->op->code, type, operands, value->operand_count, value->attributes);
    }
    }
}

// Returns what stands for the op's result, if it has one.
static Value *split(Splitter *splitter, Value *value) {
    if (value_is(value, OP_EXTRACT) || value_is(value, OP_INSERT)) {
        const Value *vector = operand(value, 0);
        if (!known_lanes(splitter, vector) && vector->type->element != ELEMENT_BOOL &&
            class_of_type(splitter->module, vector->type) != CLASS_COUNT)
            return access_through_memory(splitter, value);
    }
    Value **inputs[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < MAX_MACHINE_OPERANDS; i++) {
        if (i >= value->operand_count)
            inputs[i] = NULL;
        else if (operand(value, i)->type->kind == TYPE_VECTOR)
            inputs[i] = take_apart(splitter, operand(value, i));
        else
            inputs[i] = &value->operands[i].value; // a scalar is its own only lane
    }
    if (value_is(value, OP_EXTRACT)) return inputs[0][value->attributes[EXTRACT_INDEX].integer];
    if (value_is(value, OP_STORE)) {
        const Type *type = operand(value, 1)->type;
        for (int i = 0; i < type->lanes; i++)
            build_store(&splitter->builder, lane_address(splitter, operand(value, 0), type, i), inputs[1][i]);
        return NULL;
    }
    Value **lanes = NEW_ARRAY(splitter->module->scratch, Value *, (size_t)value->type->lanes);
    for (int i = 0; i < value->type->lanes; i++) lanes[i] = compute_lane(splitter, value, inputs, i);
    return value->type->kind == TYPE_VECTOR ? put_together(splitter, value->type, lanes) : lanes[0];
}

static bool is_generic_vector_op(const Value *value) {
    if (value->op->code >= OP_COUNT || value_has(value, OP_FLAG_VARIADIC) || value_is(value, OP_FIELD)) return false;
    for (size_t i = 0; i < value->operand_count; i++)
        if (operand(value, i)->type->kind == TYPE_VECTOR) return true;
    return value->type->kind == TYPE_VECTOR;
}

static bool fits_no_register(const Splitter *splitter, const Value *value) {
    return value->type->kind == TYPE_VECTOR && class_of_type(splitter->module, value->type) == CLASS_COUNT;
}

static void split_parameters(Splitter *splitter, Block *block) {
    Values before = block->parameters;
    block->parameters = (Values){0};
    splitter->builder = builder_before(block->first);
    for (size_t i = 0; i < before.count; i++) {
        Value *parameter = before.items[i];
        if (!fits_no_register(splitter, parameter)) {
            ARRAY_PUSH(splitter->module->arena, &block->parameters, parameter);
            continue;
        }
        const Type *type = parameter->type;
        Value **lanes = NEW_ARRAY(splitter->module->scratch, Value *, (size_t)type->lanes);
        for (int k = 0; k < type->lanes; k++) lanes[k] = block_add_parameter(block, lane_type(splitter, type));
        value_replace(parameter, put_together(splitter, type, lanes));
        parameter->block = NULL;
    }
}

static void split_arguments(Splitter *splitter, Block *block, Edge *edge) {
    Edge before = *edge;
    *edge = (Edge){.target = before.target};
    splitter->builder = builder_before(block->last);
    for (Use *use = before.arguments; use != before.arguments + before.argument_count; use++) {
        bool whole = !fits_no_register(splitter, use->value);
        Value **parts = whole ? &use->value : take_apart(splitter, use->value);
        for (int k = 0; k < (whole ? 1 : use->value->type->lanes); k++) edge_add_argument(block, edge, parts[k]);
        use_set(use, NULL);
    }
}

static void split_block(Splitter *splitter, Block *block) {
    Value *next = block->first;
    split_parameters(splitter, block);
    for (Value *value; (value = next);) {
        next = value->next;
        if (!is_generic_vector_op(value)) continue;
        splitter->builder = builder_before(value);
        Value *replacement = split(splitter, value);
        if (replacement) value_replace(value, replacement);
        value_remove(value);
    }
    for (size_t i = 0; i < block->edge_count; i++) split_arguments(splitter, block, &block->edges[i]);
}

void split_into_lanes(Function *function) {
    Splitter splitter = {.module = function->module, .lanes = {.arena = function->module->scratch}};
    Flow flow = flow_analyze(function);
    EACH_BLOCK (block, function)
        if (!flow.blocks[block->id].reachable) block_remove(block);
    for (size_t i = 0; i < flow.order.count; i++) split_block(&splitter, flow.order.items[i]);
    for (size_t i = flow.order.count; i--;)
        EACH_VALUE_BACKWARD (value, flow.order.items[i])
            if (!value->uses && value_is_removable(value)) value_remove(value);
}
