// Matrix products.
#include "import/lower/math.h"
#include "import/tensorflow/network.h"

static Value *factor(const TfStep *step, size_t index, int most_axes, const char *transposed) {
    Value *x = tf_input_of_rank(step, index, 2, most_axes);
    return tf_integer(step, transposed, 0) ? lower_move_axis(step->builder, x, tensor_rank(x) - 1, tensor_rank(x) - 2)
                                           : x;
}

static Value *matmul(const TfStep *step) {
    Value *x = factor(step, 0, 2, "transpose_a"), *y = factor(step, 1, 2, "transpose_b");
    return tf_apply_fused_ops(step, lower_matmul(step->builder, x, y));
}

static Value *batch_matmul(const TfStep *step) {
    Value *x = factor(step, 0, MAX_RANK, "adj_x"), *y = factor(step, 1, MAX_RANK, "adj_y");
    if (tf_has(step, "Tout")) {
        x = tensor_convert(step->builder, x, tf_element(step, "Tout", TF_UNKNOWN));
        y = tensor_convert(step->builder, y, x->type->element);
    }
    return lower_matmul(step->builder, x, y);
}

static Value *einsum(const TfStep *step) {
    Value *operands[2] = {tf_input(step, 0)};
    if (tf_input_count(step) > 2) session_fail(step->session, "it has more than two inputs");
    operands[1] = tf_optional_input(step, 1);
    return lower_einsum(step->builder, tf_text(step, "equation"), operands, operands[1] ? 2 : 1);
}

static Value *determinant(const TfStep *step) {
    return lower_determinant(step->builder, tf_input_of_rank(step, 0, 2, MAX_RANK));
}

const TfOperator tf_matrix_operators[] = {
    {"BatchMatMul", batch_matmul, 0},
    {"BatchMatMulV2", batch_matmul, 0},
    {"BatchMatMulV3", batch_matmul, 0},
    {"Einsum", einsum, 0},
    {"MatMul", matmul, 0},
    {"MatrixDeterminant", determinant, 0},
    {"RiscDot", matmul, 0},
    {"XlaEinsum", einsum, 0},
    {"_FusedMatMul", matmul, 0},
    {NULL, NULL, 0},
};
