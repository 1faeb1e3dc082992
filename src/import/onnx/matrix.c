// Matrix products.
#include "import/lower/math.h"
#include "import/onnx/operators.h"

Value *onnx_matmul(const Node *node) {
    Value *x = node_input_of_rank(node, 0, 1);
    return lower_matmul(node->builder, x, node_input_of_rank(node, 1, 1));
}

static Value *matrix_input(const Node *node, size_t index, const char *transposed) {
    Value *x = node_input(node, index);
    if (tensor_rank(x) != 2)
        session_fail(node->session, "input %zu is %s, but should be a matrix", index, lower_type_text(x));
    return node_integer(node, transposed, 0) ? tensor_transpose(node->builder, x, (int64_t[]){1, 0}) : x;
}

Value *onnx_gemm(const Node *node) {
    Builder *builder = node->builder;
    Value *x = matrix_input(node, 0, "transA"), *y = matrix_input(node, 1, "transB");
    Value *product = tensor_matmul(builder, x, y), *bias = node_optional_input(node, 2);
    product = lower_scale(builder, product, node_float(node, "alpha", 1));
    double beta = node_float(node, "beta", 1);
    if (!bias || beta == 0) return product;
    bias = lower_expand(builder, lower_scale(builder, bias, beta), shape_of(product->type));
    return tensor_binary(builder, OP_ADD, product, bias);
}

Value *onnx_det(const Node *node) { return lower_determinant(node->builder, node_input_of_rank(node, 0, 2)); }

Value *onnx_einsum(const Node *node) {
    if (!node_input_count(node)) session_fail(node->session, "it has no inputs");
    size_t count = node_input_count(node);
    Value **operands = NEW_ARRAY(&node->session->scratch, Value *, count);
    for (size_t i = 0; i < count; i++) operands[i] = node_input(node, i);
    return lower_einsum(node->builder, node_string(node, "equation"), operands, count);
}
