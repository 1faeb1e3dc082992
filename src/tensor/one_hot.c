// A product of one-hot rows and a known matrix picks rows of that matrix: an embedding, written the slow way.
#include "ir/evaluate.h"
#include "ir/remark.h"
#include "ir/tensor_builder.h"
#include "tensor/passes.h"

#include <string.h>

static Value *before_reshapes(Value *value) {
    while (value_is(value, OP_RESHAPE)) value = operand(value, 0);
    return value;
}

// Whether a value has 0 to `count - 1` along its last axis.
static bool counts_up(const Value *value, int64_t count) {
    if (!value->known || !value_is(value, OP_BROADCAST)) return false;
    const List *axes = value->attributes[BROADCAST_AXES].list;
    if (axes->count != 1 || axes->items[0] != tensor_rank(value) - 1) return false;
    const void *numbers = evaluate_known(operand(value, 0));
    for (int64_t i = 0; i < count; i++)
        if (i != (value->type->element == ELEMENT_I32 ? ((const int32_t *)numbers)[i] : ((const int64_t *)numbers)[i]))
            return false;
    return true;
}

// Where each row of `count` numbers has its one, if it has any; null if the rows are not one-hot.
static Value *find_positions(Builder *builder, Value *rows, int64_t count) {
    rows = before_reshapes(rows);
    if (!value_is(rows, OP_CONVERT) || !value_is(operand(rows, 0), OP_EQ)) return NULL;
    int rank = tensor_rank(rows);
    for (size_t side = 0; side < 2 && rank && tensor_dimension(rows, rank - 1) == count; side++) {
        Value *spread = operand(operand(rows, 0), side);
        Element element = spread->type->element;
        if (spread->known || !value_is(spread, OP_BROADCAST) || (element != ELEMENT_I32 && element != ELEMENT_I64))
            continue;
        const List *axes = spread->attributes[BROADCAST_AXES].list;
        if (list_find(axes, rank - 1) < 0 && counts_up(operand(operand(rows, 0), 1 - side), count))
            return tensor_broadcast(builder, operand(spread, 0), axes->items, rows->type->shape->items, rank - 1);
    }
    return NULL;
}

// An infinity in a row that is not picked would still show in the product.
static bool is_finite(const Value *matrix) {
    enum { EXPONENT = 0x7f800000 };
    const uint8_t *bytes = evaluate_known(matrix);
    for (size_t offset = 0; offset < type_bytes(matrix->type); offset += sizeof(uint32_t)) {
        uint32_t bits;
        memcpy(&bits, bytes + offset, sizeof bits);
        if ((bits & EXPONENT) == EXPONENT) return false;
    }
    return true;
}

void gather_one_hot_products(Function *function) {
    Module *module = function->module;
    EACH_VALUE (value, function->first) {
        if (!module->relaxed || !value_is(value, OP_MATMUL) || value->type->element != ELEMENT_F32 ||
            tensor_rank(value) != 2 || !value->type->element_count || !operand(value, 1)->known)
            continue;
        Builder builder = builder_before(value);
        Value *table = operand(value, 1);
        int64_t count = tensor_dimension(table, 0);
        Value *positions = count && count < INT32_MAX ? find_positions(&builder, operand(value, 0), count) : NULL;
        if (!positions || !is_finite(table)) continue;
        // Positions outside the matrix pick a last row of zeros, which is also row -1.
        Value *zero = build_bits(&builder, type_tensor(module, ELEMENT_F32, NULL, 0), 0);
        table = tensor_pad(&builder, table, zero, (int64_t[]){0, 0}, (int64_t[]){1, 0});
        positions = tensor_reshape(&builder, positions, value->type->shape->items, 1);
        positions = tensor_binary(&builder, OP_MAX, positions, build_integer(&builder, positions->type, -1));
        positions = tensor_binary(&builder, OP_MIN, positions, build_integer(&builder, positions->type, count));
        remark(value, "replaced matmul by a gather, since its rows are one-hot");
        value_replace(value, tensor_gather(&builder, table, positions, 0));
        value_remove(value);
    }
}
