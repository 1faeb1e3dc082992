#include "signatures.h"

#include "base/integer.h"
#include "codegen/machine.h"
#include "ir/meaning.h"
#include "support.h"

#include <math.h>

typedef ARRAY(const Type *) Types;

// A generic op also takes the scalars that need two registers.
static Types register_types(Module *module, const Op *op) {
    Types types = {0};
    for (Element element = 0; element < ELEMENT_COUNT; element++) {
        const Type *scalar = type_scalar(module, element);
        if (op->code < OP_COUNT || class_of_type(module, scalar) != CLASS_COUNT)
            ARRAY_PUSH(module->arena, &types, scalar);
        for (int lanes = 2; element != ELEMENT_BOOL && lanes <= MAX_LANES; lanes *= 2) {
            const Type *type = type_vector(module, element, lanes);
            if (class_of_type(module, type) == CLASS_COUNT) continue;
            ARRAY_PUSH(module->arena, &types, type);
            if (element_is_signed(element)) ARRAY_PUSH(module->arena, &types, type_mask(module, type));
        }
    }
    return types;
}

bool signature_allows(Module *module, const Signature *signature, const Attribute *attributes) {
    const Op *op = signature->op;
    Value operands[MAX_MACHINE_OPERANDS];
    Use uses[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < op->operand_count; i++) {
        operands[i].type = signature->operands[i];
        uses[i].value = &operands[i];
    }
    Value value = {.op = op,
                   .type = signature->result,
                   .operands = uses,
                   .attributes = (Attribute *)attributes,
                   .operand_count = (uint32_t)op->operand_count};
    return op->accepts(module, &value);
}

static void add_if_allowed(Module *module, const Signature *signature, Signatures *signatures) {
    Attribute attributes[MAX_TEST_ATTRIBUTES];
    for (size_t i = 0; i < signature->op->attribute_count; i++)
        attributes[i] = signature->op->attributes[i].kind == ATTRIBUTE_LIST
                            ? attribute_list(list_iota(module, signature->result->lanes))
                            : attribute_integer(1);
    if (signature_allows(module, signature, attributes)) ARRAY_PUSH(module->arena, signatures, *signature);
}

// Tries each way of giving the operands one of two types, with the first for the first operand.
static void find_with_types(Module *module, const Op *op, const Type *const types[2], Signatures *signatures) {
    bool same = types[0] == types[1];
    for (unsigned choice = 0; choice < (same ? 1 : 1U << op->operand_count); choice += 2) {
        Signature signature = {.op = op};
        for (size_t i = 0; i < op->operand_count; i++) signature.operands[i] = types[choice >> i & 1];
        const Type *results[5];
        size_t count = 0;
        if (op->operand_count || same) results[count++] = types[1];
        if (choice) results[count++] = types[0];
        if ((choice || same) && op->flags & (OP_FLAG_WRITES | OP_FLAG_TERMINATOR)) results[count++] = type_void(module);
        if (types[0]->kind == TYPE_SCALAR && op->operand_count &&
            (same || types[1] == type_scalar(module, ELEMENT_BOOL)))
            results[count++] = type_struct(module, types, 2);
        const Type *word = type_scalar(module, ELEMENT_U32);
        if (choice && op->flags & OP_FLAG_WRITES)
            results[count++] = type_struct(module, (const Type *[]){word, word}, 2);
        for (size_t i = 0; i < count; i++) {
            signature.result = results[i];
            add_if_allowed(module, &signature, signatures);
        }
    }
}

void signatures_find(Module *module, const Op *op, Signatures *signatures) {
    Types types = register_types(module, op);
    size_t before = signatures->count;
    if (!op->operand_count && op->flags & OP_FLAG_WRITES)
        add_if_allowed(module, &(Signature){.op = op, .result = type_void(module)}, signatures);
    if (signatures->count > before) return;
    for (size_t first = 0; first < types.count; first++)
        for (size_t second = 0; second < types.count; second++)
            find_with_types(module, op, (const Type *[]){types.items[first], types.items[second]}, signatures);
}

// Often an order that has an instruction of its own: it interleaves, joins halves, or treats each four lanes alike.
static const List *random_indices(Module *module, const Type *type, uint64_t *seed) {
    if (type->kind != TYPE_VECTOR) return list_iota(module, 2);
    int64_t items[MAX_LANES], lanes = type->lanes, block = smaller(128 / type->lane_bits, lanes);
    uint64_t kind = random_next(seed) % 6;
    int64_t upper = (int64_t)(random_next(seed) % 2);
    for (int64_t i = 0; i < lanes; i++) {
        int64_t any = (int64_t)(random_next(seed) % (6 * (uint64_t)lanes)) - 2 * lanes;
        if (kind == 0) any = i / block * block + (i % block + upper * block) / 2 + i % 2 * lanes;
        if (kind == 1) any = i + (upper + (i >= lanes / 2)) * lanes / 2;
        if (kind == 2) any = i < 4 ? (any & 3) + i / 2 * lanes : items[i - 4] + 4;
        items[i] = any;
    }
    return list_intern(module, items, (size_t)lanes);
}

static Attribute random_attribute(Module *module, AttributeKind kind, const Type *type, uint64_t *seed) {
    static const int64_t integers[] = {0, 0, 1, 1, 2, 3, 7, 15, 31, 63, 127, 128, -1, -128, -129, 1 << 20};
    static const uint8_t bytes[MAX_LANES] = {1, 0, 1, 1};
    static const Data data = {bytes, sizeof bytes};
    if (kind == ATTRIBUTE_NUMBER) return (Attribute){.bits = random_edge_bits(type->element, seed)};
    if (kind == ATTRIBUTE_LIST) return attribute_list(random_indices(module, type, seed));
    if (kind == ATTRIBUTE_DATA) return attribute_data(&data);
    if (kind == ATTRIBUTE_SYMBOL) return attribute_symbol(module_find_symbol(module, SOME_SYMBOL));
    uint64_t choice = random_next(seed);
    return attribute_integer(choice % 2 ? integers[choice / 2 % COUNT_OF(integers)]
                                        : (int64_t)(choice / 2 % MAX_LANES));
}

void random_attributes(Module *module, const Signature *signature, Attribute *attributes, uint64_t *seed) {
    do {
        for (size_t i = 0; i < signature->op->attribute_count; i++)
            attributes[i] = random_attribute(module, signature->op->attributes[i].kind, signature->result, seed);
    } while (!signature_allows(module, signature, attributes));
}

const Signature *random_signature(const Signatures *signatures, const Type *result, uint64_t *seed) {
    const Signature *chosen = NULL;
    for (size_t i = 0, seen = 0; i < signatures->count; i++)
        if (signatures->items[i].result == result && random_next(seed) % ++seen == 0) chosen = &signatures->items[i];
    return chosen;
}

bool scalars_agree(Scalar x, Scalar y, bool relaxed) {
    if (x.bits == y.bits || !element_is_float(x.element)) return x.bits == y.bits;
    double first = scalar_to_double(x), second = scalar_to_double(y);
    return (isnan(first) && isnan(second)) || (relaxed && first == second);
}

uint64_t random_edge_bits(Element element, uint64_t *seed) {
    static const double floats[] = {0, 0, 0.5, 1, 1.5, 2.5, INFINITY, NAN, 65520, 0x1p-25, 0x1p-134, 0x1p-149, 3.4e38};
    static const int powers[] = {0, 0, 1, 3, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64};
    uint64_t bits = random_next(seed);
    uint64_t choice = random_next(seed);
    int power = powers[(choice >> 8) % COUNT_OF(powers)];
    bool negative = choice >> 16 & 1;
    uint64_t nudge = choice >> 17 & 1 ? 0 : (choice >> 20) % 3 - 1;
    // Half a unit in the last place of bf16, f16 or f32 makes a tie for rounding.
    static const int precisions[] = {8, 11, 24, 64, 64, 64};
    int precision = precisions[(choice >> 32) % COUNT_OF(precisions)];
    if (element == ELEMENT_BOOL) return bits & 1;
    if (choice % 4 == 0) return scalar_from_bits(element, bits).bits;
    if (element_is_float(element)) {
        double number = choice % 4 == 1   ? floats[bits % COUNT_OF(floats)]
                        : choice % 4 == 2 ? ldexp(1 + ldexp(1, -precision), power)
                                          : ldexp((double)(bits >> 11), power - 53);
        return scalar_from_bits(element, scalar_from_double(element, negative ? -number : number).bits + nudge).bits;
    }
    uint64_t number = power == 64 ? 0 : UINT64_C(1) << power;
    number = choice % 4 == 1 ? bits & (number - 1) : number + (precision < 64 ? number >> precision : 0);
    return scalar_from_bits(element, (negative ? -number : number) + nudge).bits;
}
