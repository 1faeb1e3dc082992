#include "random_writer.h"

#include "codegen/machine.h"
#include "ir/scalar.h"
#include "signatures.h"

#include <string.h>

enum { MAX_OPERANDS = 3, MAX_ATTRIBUTES = 2, MAX_FIELDS = 4, WORD_BYTES = 8 };

// ---- Types

static bool is_half(const Type *type) { return type->element == ELEMENT_F16 || type->element == ELEMENT_BF16; }

static const Type *register_type(Writer *writer) {
    if (one_in(writer, 3)) return writer->types.items[below(writer, writer->types.count)];
    return scalar_type(writer, (Element)below(writer, ELEMENT_COUNT));
}

const Type *random_integer_type(Writer *writer) {
    const Type *type = writer->palette[below(writer, writer->palette_count)];
    if (type->kind == TYPE_SCALAR && element_is_integer(type->element)) return type;
    return scalar_type(writer, (Element)(ELEMENT_I8 + below(writer, ELEMENT_PTR - ELEMENT_I8 + 1)));
}

// It has at most REGION_BYTES.
static const Type *struct_type(Writer *writer, bool may_nest) {
    const Type *fields[MAX_FIELDS];
    size_t count = 1 + below(writer, may_nest ? MAX_FIELDS : 2);
    for (size_t i = 0; i < count; i++)
        fields[i] = may_nest && one_in(writer, 4) ? struct_type(writer, false)
                                                  : scalar_type(writer, (Element)below(writer, ELEMENT_COUNT));
    return type_struct(writer->module, fields, count);
}

void choose_types(Writer *writer) {
    Module *module = writer->module;
    bool has_wide_vectors = one_in(writer, 4);
    for (Element element = ELEMENT_I8; element < ELEMENT_COUNT; element++) {
        ARRAY_PUSH(module->arena, &writer->types, type_scalar(module, element));
        for (int lanes = 2; (size_t)lanes * element_bytes(element) <= REGION_BYTES; lanes *= 2) {
            const Type *type = type_vector(module, element, lanes);
            if (class_of_type(module, type) == CLASS_COUNT && !(has_wide_vectors && type_bytes(type) > 16)) continue;
            ARRAY_PUSH(module->arena, &writer->types, type);
            if (element_is_signed(element)) ARRAY_PUSH(module->arena, &writer->types, type_mask(module, type));
        }
    }
    ARRAY_PUSH(module->arena, &writer->types, type_scalar(module, ELEMENT_BOOL));
    writer->palette[0] = type_scalar(module, ELEMENT_U64);
    writer->palette_count = 2 + below(writer, MAX_PALETTE - 1);
    for (size_t i = 1; i < writer->palette_count; i++)
        writer->palette[i] =
            writer->dialect == DIALECT_FULL && one_in(writer, 7) ? struct_type(writer, true) : register_type(writer);
}

const Type *random_type(Writer *writer) {
    return one_in(writer, 4) ? register_type(writer) : writer->palette[below(writer, writer->palette_count)];
}

// The signed integers of the same lanes.
static const Type *bits_type(Writer *writer, const Type *type) {
    Element element = ELEMENT_I8;
    while (element_bits(element) < type->lane_bits) element++;
    return type_vector(writer->module, element, type->lanes);
}

// Whether any bytes at all are a value of the type.
static bool takes_any_bytes(const Type *type) {
    if (type->kind != TYPE_STRUCT) return type->element != ELEMENT_BOOL;
    for (size_t i = 0; i < type->field_count; i++)
        if (!takes_any_bytes(type->fields[i])) return false;
    return true;
}

// ---- Leaves

typedef Value *FieldMaker(Writer *writer, const Type *type);

static Value *build_struct(Writer *writer, const Type *type, FieldMaker *make) {
    Value *fields[MAX_FIELDS];
    for (size_t i = 0; i < type->field_count; i++) fields[i] = make(writer, type->fields[i]);
    return build(&writer->builder, OP_AGGREGATE, type, fields, type->field_count, NULL);
}

// Small numbers make the rules fit more often.
static uint64_t random_bits(Writer *writer, Element element) {
    static const int8_t common[] = {0, 0, 1, 1, -1, -1, 2, 3, 4, 5, 7, 8, 10, 16, 24, 31, 32, 63, -2, -128};
    if (one_in(writer, 3)) return random_edge_bits(element, &writer->seed);
    return scalar_from_integer(element, common[below(writer, COUNT_OF(common))]).bits;
}

Value *random_constant(Writer *writer, const Type *type) {
    if (type->kind == TYPE_STRUCT) return build_struct(writer, type, random_constant);
    if (type->kind == TYPE_SCALAR || type->element == ELEMENT_BOOL || !one_in(writer, 3))
        return build_bits(&writer->builder, type, random_bits(writer, type->element));
    uint8_t lanes[REGION_BYTES];
    for (size_t i = 0; i < (size_t)type->lanes; i++)
        scalar_store(lanes, i, (Scalar){type->element, random_bits(writer, type->element)});
    return build_literal_copy(&writer->builder, type, lanes);
}

void remember(Writer *writer, Value *value) { writer->scope.recent[below(writer, RECENT_VALUES)] = value; }

// One of that type, or a field of one, or null.
static Value *find_value(Writer *writer, Value *const *values, size_t count, const Type *type) {
    for (size_t i = 0, start = below(writer, count); i < count; i++) {
        Value *value = values[(start + i) % count];
        if (!value) continue;
        if (value->type == type) return value;
        for (size_t k = 0; k < value->type->field_count; k++)
            if (value->type->fields[k] == type) return build_field(&writer->builder, value, k);
    }
    return NULL;
}

static Value *find_variable(Writer *writer, const Type *type) {
    return find_value(writer, writer->scope.variables + FIRST_VARIABLE, writer->variable_count - FIRST_VARIABLE, type);
}

static Value *random_leaf(Writer *writer, const Type *type) {
    if (one_in(writer, 5)) return random_constant(writer, type);
    Value *value = one_in(writer, 3) ? find_value(writer, writer->scope.recent, RECENT_VALUES, type) : NULL;
    if (!value && !one_in(writer, 8)) value = find_variable(writer, type);
    if (value) return value;
    if (type->kind != TYPE_SCALAR || one_in(writer, 2)) return random_load(writer, type);
    return build_convert(&writer->builder, find_variable(writer, writer->palette[0]), type->element);
}

// The same value with 1 for each NaN, for a use that would show a NaN's bits.
static Value *without_nan(Writer *writer, Value *value) {
    Builder *builder = &writer->builder;
    const Type *type = value->type;
    if (type->kind == TYPE_STRUCT) {
        Value *fields[MAX_FIELDS];
        for (size_t i = 0; i < type->field_count; i++) fields[i] = without_nan(writer, build_field(builder, value, i));
        return build(builder, OP_AGGREGATE, type, fields, type->field_count, NULL);
    }
    if (!element_is_float(type->element)) return value;
    if (!is_half(type)) {
        Value *is_number = build_binary(builder, OP_EQ, value, value);
        return build_ternary(builder, OP_SELECT, is_number, value, build_float(builder, type, 1));
    }
    Value *bits = build(builder, OP_BITCAST, bits_type(writer, type), &value, 1, NULL);
    Value *magnitude = build_binary(builder, OP_AND, bits, build_integer(builder, bits->type, INT16_MAX));
    Value *infinity = build_bits(builder, bits->type, scalar_from_double(type->element, __builtin_inf()).bits);
    Value *is_number = build_binary(builder, OP_LE, magnitude, infinity);
    bits = build_ternary(builder, OP_SELECT, is_number, bits, build_integer(builder, bits->type, 1));
    return build(builder, OP_BITCAST, type, &bits, 1, NULL);
}

// ---- Memory

static Region random_region(Writer *writer, size_t size) {
    size_t index = below(writer, writer->region_count + 3);
    if (index == writer->region_count)
        return (Region){build_address(&writer->builder, &writer->state->symbol), REGION_BYTES};
    if (index < writer->region_count && writer->regions[index].size >= size) return writer->regions[index];
    return (Region){writer->scope.variables[CURSOR], REGION_BYTES};
}

Value *random_pointer(Writer *writer) {
    Value *first = random_region(writer, REGION_BYTES).base;
    if (!one_in(writer, 4)) return first;
    Value *second = random_region(writer, REGION_BYTES).base;
    return build_ternary(&writer->builder, OP_SELECT, random_condition(writer), first, second);
}

// Most offsets are small multiples of the size, so that accesses often meet exactly.
static Value *address_in(Writer *writer, Region region, size_t size, size_t alignment) {
    Builder *builder = &writer->builder;
    Value *address = region.base;
    size_t slack = region.size - size, scale = alignment > 1 ? alignment : (size_t)1 << below(writer, 4);
    if (slack >= 3 * scale && one_in(writer, 5)) {
        Value *index = build_convert(builder, find_variable(writer, writer->palette[0]), ELEMENT_PTR);
        index = build_binary(builder, OP_AND, index, build_integer(builder, index->type, 3));
        index = build_binary(builder, OP_MUL, index, build_integer(builder, index->type, (int64_t)scale));
        address = build_binary(builder, OP_ADD, address, index);
        slack -= 3 * scale;
    }
    size_t offset = one_in(writer, 4) ? below(writer, slack + 1) : below(writer, 3) * size;
    return build_offset(builder, address, offset > slack ? 0 : (int64_t)(offset - offset % alignment));
}

static Value *random_address(Writer *writer, size_t size, size_t alignment) {
    return address_in(writer, random_region(writer, size), size, alignment);
}

Value *random_load(Writer *writer, const Type *type) {
    Builder *builder = &writer->builder;
    if (!takes_any_bytes(type)) {
        if (type->kind == TYPE_STRUCT) return build_struct(writer, type, random_load);
        Value *number = random_load(writer, bits_type(writer, type));
        return build_binary(builder, OP_LT, number, build_integer(builder, number->type, 1));
    }
    if (!one_in(writer, 6)) return build_load(builder, type, random_address(writer, type_bytes(type), 1));
    Region table = {build_address(builder, &writer->table->symbol), writer->table->size};
    return build_load(builder, type, address_in(writer, table, type_bytes(type), 1));
}

static Value *storable(Writer *writer, Value *value) {
    if (value->type->kind != TYPE_VECTOR || value->type->element != ELEMENT_BOOL) return without_nan(writer, value);
    return build_convert(&writer->builder, value, bits_type(writer, value->type)->element);
}

void random_store(Writer *writer, Value *value) {
    value = storable(writer, value);
    Value *address = random_address(writer, type_bytes(value->type), 1);
    build_store(&writer->builder, address, value);
    if (one_in(writer, 3)) remember(writer, build_load(&writer->builder, value->type, address));
}

void observe(Writer *writer, Value *value) {
    value = storable(writer, value);
    size_t offset = REGION_BYTES + writer->logged % (RANDOM_PROGRAM_BYTES - 2 * REGION_BYTES);
    writer->logged += type_bytes(value->type);
    build_store(&writer->builder, build_offset(&writer->builder, writer->regions[0].base, (int64_t)offset), value);
}

// ---- Ops from the table

static bool has_effect(const Op *op) { return op->flags & (OP_FLAG_READS | OP_FLAG_WRITES); }
static bool has_result(const Op *op) { return strstr(op->signature, "->") != NULL; }

bool is_drawn(const Op *op) {
    if (op->flags & (OP_FLAG_TERMINATOR | OP_FLAG_VARIADIC) || strstr(op->signature, "tensor")) return false;
    if (op->code == OP_LOAD || op->code == OP_STORE || op_is_internal(op)) return false;
    return has_effect(op) || (op->operand_count && (op->evaluate || op->flags & OP_FLAG_PRELUDE));
}

// An op with types and attributes, which can be shown to `accepts` before anything is built.
typedef struct Draft {
    Value value, operands[MAX_OPERANDS];
    Use uses[MAX_OPERANDS];
    Attribute attributes[MAX_ATTRIBUTES];
} Draft;

static void begin_draft(Writer *writer, Draft *draft, const Op *op, int lanes) {
    assert_true(op->operand_count <= MAX_OPERANDS && op->attribute_count <= MAX_ATTRIBUTES);
    draft->value = (Value){.op = op,
                           .operands = draft->uses,
                           .attributes = draft->attributes,
                           .operand_count = (uint32_t)op->operand_count};
    for (size_t i = 0; i < op->operand_count; i++) draft->uses[i].value = &draft->operands[i];
    for (size_t i = 0; i < op->attribute_count; i++) {
        if (op->attributes[i].kind != ATTRIBUTE_LIST) {
            draft->attributes[i] = attribute_integer((int64_t)below(writer, lanes > 1 ? (size_t)lanes : 4));
            continue;
        }
        int64_t items[MAX_LANES];
        for (int k = 0; k < lanes; k++) items[k] = (int64_t)below(writer, 2 * (size_t)lanes);
        draft->attributes[i] = attribute_list(list_intern(writer->module, items, (size_t)lanes));
    }
}

// Tries each way to give the operands one of two types.
static bool fit_operands(Writer *writer, Draft *draft, const Type *first, const Type *second) {
    size_t count = draft->value.operand_count;
    for (unsigned choice = 0; choice < (first == second ? 1 : 1U << count); choice++) {
        for (size_t i = 0; i < count; i++) draft->operands[i].type = choice >> i & 1 ? second : first;
        if (draft->value.op->accepts(writer->module, &draft->value)) return true;
    }
    return false;
}

static bool fit_pair(Writer *writer, Draft *draft, const Type *first, const Type *second) {
    for (int order = 0; order < 2; order++) {
        draft->value.type =
            type_struct(writer->module, (const Type *[]){order ? second : first, order ? first : second}, 2);
        if (fit_operands(writer, draft, first, second)) return true;
    }
    return false;
}

// Looks for a signature that has `type` as a result, if there is any, and at most one other type.
static bool fit_signature(Writer *writer, Draft *draft, const Type *type) {
    const Op *op = draft->value.op;
    bool gives_pair = strstr(op->signature, "-> (") != NULL;
    draft->value.type = has_result(op) ? type : type_void(writer->module);
    size_t count = writer->types.count, start = below(writer, count);
    for (size_t i = 0; i < count; i++) {
        const Type *other = writer->types.items[(start + i) % count];
        if (other->lanes != type->lanes && (gives_pair || op->flags & OP_FLAG_ELEMENTWISE)) continue;
        if (gives_pair ? fit_pair(writer, draft, type, other) : fit_operands(writer, draft, type, other)) return true;
    }
    return false;
}

// The first operand of an op with an effect is its address.
static Value *build_draft(Writer *writer, const Draft *draft, int depth) {
    const Op *op = draft->value.op;
    bool shows_bits = op->code == OP_BITCAST || op->code == OP_REINTERPRET;
    Value *operands[MAX_OPERANDS];
    for (size_t i = 0; i < op->operand_count; i++) {
        const Type *type = draft->operands[i].type;
        if (!i && has_effect(op))
            operands[i] = random_address(writer, WORD_BYTES, WORD_BYTES);
        else if (i && type == draft->operands[0].type && !has_effect(op) && one_in(writer, 4))
            operands[i] = one_in(writer, 5) ? operands[0] : random_constant(writer, type);
        else
            operands[i] = random_value(writer, type, depth - 1);
        if (shows_bits) operands[i] = without_nan(writer, operands[i]);
    }
    return build(&writer->builder, op->code, draft->value.type, operands, op->operand_count, draft->attributes);
}

static const Op *random_op(Writer *writer, const Type *type) {
    static const Opcode comparisons[] = {OP_EQ, OP_NE, OP_LT, OP_LE};
    static const Opcode common[] = {OP_ADD,    OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_CONVERT, OP_CONVERT,
                                    OP_SELECT, OP_AND, OP_OR,  OP_XOR, OP_SHL, OP_SHR};
    if (type->element == ELEMENT_BOOL && one_in(writer, 3))
        return &generic_ops[comparisons[below(writer, COUNT_OF(comparisons))]];
    if (one_in(writer, 4)) return &generic_ops[common[below(writer, COUNT_OF(common))]];
    const Op *op;
    do op = &generic_ops[below(writer, OP_COUNT)];
    while (!is_drawn(op) || (op->flags & OP_FLAG_PRELUDE && !one_in(writer, 8)));
    return op;
}

void write_effect(Writer *writer) {
    const Type *type = random_integer_type(writer);
    const Op *op;
    do op = random_op(writer, type);
    while (has_result(op));
    Draft draft;
    begin_draft(writer, &draft, op, 1);
    if (fit_signature(writer, &draft, type)) build_draft(writer, &draft, 1);
}

Value *random_value(Writer *writer, const Type *type, int depth) {
    if (depth <= 0 || one_in(writer, 6)) return random_leaf(writer, type);
    if (type->kind == TYPE_STRUCT) return build_struct(writer, type, random_leaf);
    for (int tries = 0; tries < 6; tries++) {
        const Op *op = random_op(writer, type);
        if (!has_result(op)) continue;
        Draft draft;
        begin_draft(writer, &draft, op, type->lanes);
        if (!fit_signature(writer, &draft, type)) continue;
        Value *value = build_draft(writer, &draft, depth);
        remember(writer, value);
        if (value->type == type) return value;
        size_t field = below(writer, 2);
        return build_field(&writer->builder, value, value->type->fields[field] == type ? field : !field);
    }
    return random_leaf(writer, type);
}

Value *random_condition(Writer *writer) {
    if (one_in(writer, 2)) return random_value(writer, scalar_type(writer, ELEMENT_BOOL), 2);
    Value *x = writer->scope.recent[0];
    if (!x || x->type->kind != TYPE_SCALAR || !element_is_integer(x->type->element))
        x = random_leaf(writer, random_integer_type(writer));
    Value *y = one_in(writer, 2) ? random_constant(writer, x->type) : random_leaf(writer, x->type);
    return build_binary(&writer->builder, one_in(writer, 3) ? OP_NE : OP_LT, x, y);
}
