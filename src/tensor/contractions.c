#include "tensor/contractions.h"

bool is_absorbed(const Value *value) {
    if (!value_is(value, OP_CONVERT) || value->known) return value_is(value, OP_OPAQUE);
    const Type *from = operand(value, 0)->type;
    if (!element_is_integer(from->element) || from->lane_bits >= 32 ||
        (value->type->element != ELEMENT_I32 && value->type->element != ELEMENT_F32))
        return false;
    bool multiplied = false;
    for (const Use *use = value->uses; use; use = use->next) {
        bool product = value_is(use->user, OP_MATMUL) || value_is(use->user, OP_CONV);
        if (!product && !value_is(use->user, OP_REDUCE)) return false;
        multiplied |= product;
    }
    return multiplied;
}

bool correlates_images(const Value *value) {
    if (!value_is(value, OP_CONV) || operand(value, 1)->known || type_dimension(operand(value, 1)->type, 1) != 1)
        return false;
    return type_rank(value->type) > 3 && type_dimension(value->type, 2) == 1 &&
           !value->attributes[CONV_LOW].list->items[0] && !value->attributes[CONV_HIGH].list->items[0];
}

size_t matmul_vector_operand(const Value *matmul) {
    int rank = type_rank(matmul->type);
    int64_t rows = type_dimension(matmul->type, rank - 2), columns = type_dimension(matmul->type, rank - 1);
    return operand(matmul, 0)->known && columns < 16 && rows > columns ? 0 : 1;
}

bool is_transposed(const Value *matrix) {
    int rank = tensor_rank(matrix);
    return value_is(matrix, OP_TRANSPOSE) &&
           matrix->attributes[TRANSPOSE_PERMUTATION].list->items[rank - 2] == rank - 1;
}

const int64_t *window_sizes_of(const Value *value) {
    return value_is(value, OP_CONV) ? operand(value, 1)->type->shape->items + 2
                                    : value->attributes[WINDOW_SIZES].list->items;
}
