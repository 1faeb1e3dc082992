#include "import/onnx/operators.h"

#include <stdlib.h>
#include <string.h>

// A later opset may change what an operator means.
enum { NEWEST = 26 };
enum { ANY = INT32_MAX };

// Sorted by name, as `strcmp` has it.
static const Operator operators[] = {
    {"Abs", 6, NEWEST, 1, onnx_unary, OP_ABS},
    {"Add", 7, NEWEST, 2, onnx_binary, OP_ADD},
    {"And", 7, NEWEST, 2, onnx_binary, OP_AND},
    {"AveragePool", 1, NEWEST, 1, onnx_average_pool, 0},
    {"BatchNormalization", 7, NEWEST, 5, onnx_batch_normalization, 0},
    {"BitwiseAnd", 18, NEWEST, 2, onnx_binary, OP_AND},
    {"BitwiseNot", 18, NEWEST, 1, onnx_unary, OP_NOT},
    {"BitwiseOr", 18, NEWEST, 2, onnx_binary, OP_OR},
    {"BitwiseXor", 18, NEWEST, 2, onnx_binary, OP_XOR},
    {"Cast", 6, NEWEST, 1, onnx_cast, 0},
    {"CastLike", 15, NEWEST, 2, onnx_cast_like, 0},
    {"Ceil", 6, NEWEST, 1, onnx_unary, OP_CEIL},
    {"Clip", 6, NEWEST, 3, onnx_clip, 0},
    {"Concat", 4, NEWEST, ANY, onnx_concat, 0},
    {"Constant", 1, NEWEST, 0, onnx_constant, 0},
    {"ConstantOfShape", 9, NEWEST, 1, onnx_constant_of_shape, 0},
    {"Conv", 1, NEWEST, 3, onnx_conv, 0},
    {"Div", 7, NEWEST, 2, onnx_binary, OP_DIV},
    {"Equal", 7, NEWEST, 2, onnx_binary, OP_EQ},
    {"Erf", 9, NEWEST, 1, onnx_unary, OP_ERF},
    {"Exp", 6, NEWEST, 1, onnx_unary, OP_EXP},
    {"Expand", 8, NEWEST, 2, onnx_expand, 0},
    {"Flatten", 1, NEWEST, 1, onnx_flatten, 0},
    {"Floor", 6, NEWEST, 1, onnx_unary, OP_FLOOR},
    {"Gather", 1, NEWEST, 2, onnx_gather, 0},
    {"Gemm", 7, NEWEST, 3, onnx_gemm, 0},
    {"GlobalAveragePool", 1, NEWEST, 1, onnx_global_pool, REDUCE_MEAN},
    {"GlobalMaxPool", 1, NEWEST, 1, onnx_global_pool, REDUCE_MAX},
    {"Greater", 7, NEWEST, 2, onnx_swapped, OP_LT},
    {"GreaterOrEqual", 12, NEWEST, 2, onnx_swapped, OP_LE},
    {"HardSigmoid", 6, NEWEST, 1, onnx_hard_sigmoid, 0},
    {"HardSwish", 14, NEWEST, 1, onnx_hard_swish, 0},
    {"Identity", 1, NEWEST, 1, onnx_identity, 0},
    {"IsNaN", 9, NEWEST, 1, onnx_is_nan, 0},
    {"LeakyRelu", 6, NEWEST, 1, onnx_leaky_relu, 0},
    {"Less", 7, NEWEST, 2, onnx_binary, OP_LT},
    {"LessOrEqual", 12, NEWEST, 2, onnx_binary, OP_LE},
    {"Log", 6, NEWEST, 1, onnx_unary, OP_LOG},
    {"LogSoftmax", 1, NEWEST, 1, onnx_softmax, true},
    {"MatMul", 1, NEWEST, 2, onnx_matmul, 0},
    {"Max", 6, NEWEST, ANY, onnx_fold, OP_MAX},
    {"MaxPool", 1, NEWEST, 1, onnx_max_pool, 0},
    {"Mean", 6, NEWEST, ANY, onnx_mean, 0},
    {"Min", 6, NEWEST, ANY, onnx_fold, OP_MIN},
    {"Mul", 7, NEWEST, 2, onnx_binary, OP_MUL},
    {"Neg", 6, NEWEST, 1, onnx_unary, OP_NEG},
    {"Not", 1, NEWEST, 1, onnx_unary, OP_NOT},
    {"Or", 7, NEWEST, 2, onnx_binary, OP_OR},
    {"PRelu", 7, NEWEST, 2, onnx_prelu, 0},
    {"Pad", 2, NEWEST, 4, onnx_pad, 0},
    {"Reciprocal", 6, NEWEST, 1, onnx_reciprocal, 0},
    {"ReduceMax", 1, NEWEST, 2, onnx_reduce, REDUCE_MAX},
    {"ReduceMean", 1, NEWEST, 2, onnx_reduce, REDUCE_MEAN},
    {"ReduceMin", 1, NEWEST, 2, onnx_reduce, REDUCE_MIN},
    {"ReduceProd", 1, NEWEST, 2, onnx_reduce, REDUCE_PRODUCT},
    {"ReduceSum", 1, NEWEST, 2, onnx_reduce, REDUCE_SUM},
    {"Relu", 6, NEWEST, 1, onnx_relu, 0},
    {"Reshape", 5, NEWEST, 2, onnx_reshape, 0},
    {"Resize", 10, NEWEST, 4, onnx_resize, 0},
    {"Round", 11, NEWEST, 1, onnx_unary, OP_ROUND},
    {"Shape", 1, NEWEST, 1, onnx_shape, 0},
    {"Sigmoid", 6, NEWEST, 1, onnx_unary, OP_SIGMOID},
    {"Size", 1, NEWEST, 1, onnx_size, 0},
    {"Slice", 1, NEWEST, 5, onnx_slice, 0},
    {"Softmax", 1, NEWEST, 1, onnx_softmax, false},
    {"Split", 2, NEWEST, 2, onnx_split, 0},
    {"Sqrt", 6, NEWEST, 1, onnx_unary, OP_SQRT},
    {"Squeeze", 1, NEWEST, 2, onnx_squeeze, 0},
    {"Sub", 7, NEWEST, 2, onnx_binary, OP_SUB},
    {"Sum", 6, NEWEST, ANY, onnx_fold, OP_ADD},
    {"Tanh", 6, NEWEST, 1, onnx_unary, OP_TANH},
    {"Transpose", 1, NEWEST, 1, onnx_transpose, 0},
    {"Unsqueeze", 1, NEWEST, 2, onnx_unsqueeze, 0},
    {"Upsample", 7, 9, 2, onnx_resize, 0},
    {"Where", 9, NEWEST, 3, onnx_where, 0},
    {"Xor", 7, NEWEST, 2, onnx_binary, OP_XOR},
};

static int compare_name(const void *name, const void *row) { return strcmp(name, ((const Operator *)row)->name); }

const Operator *onnx_operator(const char *name) {
    return bsearch(name, operators, COUNT_OF(operators), sizeof *operators, compare_name);
}
