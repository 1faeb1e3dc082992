#include "signatures.h"

#include "ir/scalar.h"
#include "support.h"

#include <math.h>

typedef ARRAY(const Type *) Types;

static Types register_types(Module *module) {
    Types types = {0};
    for (Element element = 0; element < ELEMENT_COUNT; element++) {
        ARRAY_PUSH(module->arena, &types, type_scalar(module, element));
        for (int lanes = 2; element != ELEMENT_BOOL && lanes <= MAX_LANES; lanes *= 2) {
            const Type *type = type_vector(module, element, lanes);
            if (module->target->instructions->class_of(&module->traits, type) == CLASS_COUNT) continue;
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

void signatures_find(Module *module, const Op *op, Signatures *signatures) {
    static const Attribute ones[] = {{1}, {1}, {1}, {1}};
    Types types = register_types(module);
    bool has_result = !(op->flags & (OP_FLAG_WRITES | OP_FLAG_TERMINATOR));
    size_t places = op->operand_count + has_result;
    for (size_t first = 0; first < types.count; first++) {
        for (size_t second = 0; second < types.count; second++) {
            // A bit of `choice` gives a place the second type. Place 0 has the first.
            unsigned end = first == second ? 1 : 1U << places;
            for (unsigned choice = first == second ? 0 : 2; choice < end; choice += 2) {
                Signature signature = {.op = op, .result = type_void(module)};
                for (size_t i = 0; i < places; i++)
                    *(i < op->operand_count ? &signature.operands[i] : &signature.result) =
                        types.items[choice >> i & 1 ? second : first];
                if (signature_allows(module, &signature, ones)) ARRAY_PUSH(module->arena, signatures, signature);
            }
        }
    }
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
