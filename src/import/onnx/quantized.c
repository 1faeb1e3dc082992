// Quantization, and products of quantized tensors.
#include "base/integer.h"
#include "import/lower/quantize.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"

static Value *integer_input(const Node *node, size_t index, int least_rank, size_t most_bytes) {
    Value *q = onnx_unpacked(node_input_of_rank(node, index, least_rank));
    if (!element_is_integer(q->type->element) || element_bytes(q->type->element) > most_bytes)
        session_fail(node->session, "input %zu is %s, but should hold integers of at most %zu bits", index,
                     lower_type_text(q), 8 * most_bytes);
    return q;
}

static Value *scale_input(const Node *node, size_t index) {
    Value *scale = node_input(node, index);
    if (!element_is_float(scale->type->element))
        session_fail(node->session, "the scale %s should hold floats", lower_type_text(scale));
    return scale;
}

// Null if it is left out.
static Value *zero_input(const Node *node, size_t index, const Value *q) {
    Value *zero = node_optional_input(node, index);
    if (zero && zero->type->element != q->type->element)
        session_fail(node->session, "the zero point %s should have the type of %s", lower_type_text(zero),
                     lower_type_text(q));
    return zero ? onnx_unpacked(zero) : NULL;
}

// Makes one number a scalar, and lays a vector along `axis`. Anything else must broadcast to the shape.
static Value *spread(const Node *node, Value *parameter, int axis, Shape shape) {
    if (!parameter) return NULL;
    if (parameter->type->element_count == 1) return lower_reshape(node->builder, parameter, (Shape){0});
    if (tensor_rank(parameter) != 1 || axis < 0) return lower_expand(node->builder, parameter, shape);
    Shape column = {shape.rank, {0}};
    for (int i = 0; i < shape.rank; i++) column.sizes[i] = i == axis ? shape.sizes[i] : 1;
    if (parameter->type->element_count != shape.sizes[axis])
        session_fail(node->session, "%s should have one number for each index of axis %d", lower_type_text(parameter),
                     axis);
    return lower_reshape(node->builder, parameter, column);
}

// ---- QuantizeLinear and DequantizeLinear

// A tensor with its scale and zero point. Where these hold for blocks, its axis is split in two: blocks and elements.
typedef struct Operands {
    Value *x, *scale, *zero;
    int axis; // that was split, or -1
} Operands;

static Value *split_axis(const Node *node, Value *x, int axis, int64_t size) {
    return lower_split_axis(node->builder, x, axis, tensor_dimension(x, axis) / size, size);
}

static Operands split_blocks(const Node *node, Operands whole, int axis, int64_t block) {
    Builder *builder = node->builder;
    Value *x = whole.x;
    Shape blocks = shape_of(x->type);
    int64_t size = blocks.sizes[axis], none[MAX_RANK] = {0}, missing[MAX_RANK] = {0};
    block = smaller(block, larger(size, 1));
    blocks.sizes[axis] = divide_up(size, block);
    const List *expected = list_intern(builder_module(builder), blocks.sizes, (size_t)blocks.rank);
    if (blocks.rank == MAX_RANK || whole.scale->type->shape != expected ||
        (whole.zero && whole.zero->type->shape != expected))
        session_fail(node->session, "the scale %s or the zero point does not fit the blocks of %s",
                     lower_type_text(whole.scale), lower_type_text(x));
    missing[axis] = blocks.sizes[axis] * block - size;
    x = tensor_pad(builder, x, lower_number(builder, x->type->element, 0), none, missing);
    Operands split = {.x = split_axis(node, x, axis, block), .axis = axis};
    split.scale = split_axis(node, whole.scale, axis, 1);
    split.zero = whole.zero ? split_axis(node, whole.zero, axis, 1) : NULL;
    return split;
}

static Operands align(const Node *node, Value *x, Value *scale, Value *zero) {
    Operands operands = {x, scale, zero, -1};
    bool per_tensor = scale->type->element_count == 1 && (!zero || zero->type->element_count == 1);
    int axis = per_tensor ? -1 : checked_axis(node->session, node_integer(node, "axis", 1), tensor_rank(x));
    int64_t block = node_integer(node, "block_size", 0);
    if (block < 0) session_fail(node->session, "'block_size' is negative");
    if (block && !per_tensor) return split_blocks(node, operands, axis, block);
    operands.scale = spread(node, scale, axis, shape_of(x->type));
    operands.zero = spread(node, zero, axis, shape_of(x->type));
    return operands;
}

// Gives a result the shape of the first input again.
static Value *join_blocks(const Node *node, Operands operands, Value *y) {
    if (operands.axis < 0) return y;
    y = lower_merge_axes(node->builder, y, operands.axis);
    return lower_part(node->builder, y, operands.axis, 0, tensor_dimension(node_input(node, 0), operands.axis));
}

static Element float_attribute(const Node *node, const char *name, Element otherwise) {
    int64_t type = node_integer(node, name, 0);
    Element element = otherwise;
    if (type && (!onnx_type_element(type, &element) || !element_is_float(element)))
        session_fail(node->session, "'%s' is the unsupported type %s", name, onnx_type_name(type));
    return element;
}

Value *onnx_quantize_linear(const Node *node) {
    Builder *builder = node->builder;
    Value *zero = node_optional_input(node, 2), *scale = node_input(node, 1);
    int64_t type = node_integer(node, "output_dtype", 0);
    Element element = zero ? zero->type->element : ELEMENT_U8;
    int bits = zero ? onnx_bits_of(zero) : 8;
    if (type) bits = onnx_type_bits(type, &element);
    if (zero && (element != zero->type->element || bits != onnx_bits_of(zero)))
        session_fail(node->session, "'output_dtype' is %s, which is not the type of its zero point",
                     onnx_type_name(type));
    if (!bits || !element_is_integer(element) || bits > 32)
        session_fail(node->session, "it quantizes to the unsupported type %s\nExport the model with another type.",
                     bits ? element_name(element) : onnx_type_name(type));
    Element precision = scale->type->element;
    precision = float_attribute(node, "precision", element_is_float(precision) ? precision : ELEMENT_F64);
    scale = tensor_convert(builder, scale, precision);
    Operands operands = align(node, node_input(node, 0), scale, zero ? onnx_unpacked(zero) : NULL);
    Value *quotient = lower_exact_quotient(builder, tensor_convert(builder, operands.x, precision), operands.scale);
    return join_blocks(node, operands, lower_saturate(builder, quotient, operands.zero, element, bits));
}

Value *onnx_dequantize_linear(const Node *node) {
    Value *q = integer_input(node, 0, 0, 4), *scale = scale_input(node, 1);
    Operands operands = align(node, q, scale, zero_input(node, 2, q));
    Value *y = lower_dequantize(node->builder, operands.x, operands.scale, operands.zero);
    y = tensor_convert(node->builder, y, float_attribute(node, "output_dtype", scale->type->element));
    return join_blocks(node, operands, y);
}

// The least or greatest of the elements and 0.
static Value *extreme(Builder *builder, Opcode code, Value *x) {
    int64_t axes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) axes[i] = i;
    return lower_with_number(builder, code, tensor_reduce(builder, code, x, axes, tensor_rank(x)), 0);
}

Value *onnx_dynamic_quantize_linear(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input(node, 0);
    if (x->type->element != ELEMENT_F32) session_fail(node->session, "%s should hold f32", lower_type_text(x));
    Value *low = extreme(builder, OP_MIN, x), *high = extreme(builder, OP_MAX, x);
    Value *range = tensor_binary(builder, OP_SUB, high, low);
    Value *scale = lower_exact_quotient(builder, range, lower_number(builder, ELEMENT_F32, 255));
    // The specification would divide by zero where all is zero. ONNX Runtime takes a scale of 1.
    Value *flat = lower_with_number(builder, OP_EQ, range, 0);
    scale = lower_select(builder, flat, lower_number(builder, ELEMENT_F32, 1), scale);
    Value *offset = tensor_unary(builder, OP_NEG, tensor_binary(builder, OP_DIV, low, scale));
    Value *zero = lower_saturate(builder, offset, NULL, ELEMENT_U8, 8);
    node_set_output(node, 1, scale);
    node_set_output(node, 2, zero);
    return lower_saturate(builder, tensor_binary(builder, OP_DIV, x, scale), zero, ELEMENT_U8, 8);
}

// ---- Products

// An 8-bit input less its zero point, in i32. A vector of zero points lies along `axis`, from the end if negative.
static Value *centered_input(const Node *node, size_t index, size_t zero_index, int least_rank, int axis) {
    Value *q = integer_input(node, index, least_rank, 1);
    Value *zero =
        spread(node, zero_input(node, zero_index, q), axis < 0 ? axis + tensor_rank(q) : axis, shape_of(q->type));
    return lower_center(node->builder, q, zero, ELEMENT_I32);
}

static Value *integer_matmul(const Node *node, size_t x_zero, size_t y, size_t y_zero) {
    Value *x = centered_input(node, 0, x_zero, 1, -2);
    return lower_matmul(node->builder, x, centered_input(node, y, y_zero, 1, -1));
}

static Value *integer_conv(const Node *node, size_t x_zero, size_t weights, size_t weights_zero, size_t bias) {
    Value *x = centered_input(node, 0, x_zero, 3, 1);
    return onnx_convolve(node, x, centered_input(node, weights, weights_zero, 3, 0), bias);
}

// The QLinear operators have the same inputs: a tensor, its scale and its zero point twice, then those of the result.
static Value *requantize(const Node *node, Value *sums, int x_axis, int weights_axis) {
    Builder *builder = node->builder;
    Shape shape = shape_of(sums->type);
    Value *x_scale = spread(node, scale_input(node, 1), x_axis, shape);
    Value *factor = tensor_binary(builder, OP_MUL, x_scale, spread(node, scale_input(node, 4), weights_axis, shape));
    factor = tensor_binary(builder, OP_DIV, factor, spread(node, scale_input(node, 6), x_axis, shape));
    factor = tensor_convert(builder, factor, ELEMENT_F32);
    Value *zero = spread(node, integer_input(node, 7, 0, 1), x_axis, shape);
    Value *y = tensor_binary(builder, OP_MUL, tensor_convert(builder, sums, ELEMENT_F32), factor);
    return lower_saturate(builder, y, zero, zero->type->element, 8);
}

Value *onnx_matmul_integer(const Node *node) { return integer_matmul(node, 2, 1, 3); }
Value *onnx_conv_integer(const Node *node) { return integer_conv(node, 2, 1, 3, NO_INPUT); }
Value *onnx_qlinear_conv(const Node *node) { return requantize(node, integer_conv(node, 2, 3, 5, 8), -1, 1); }

Value *onnx_qlinear_matmul(const Node *node) {
    Value *sums = integer_matmul(node, 2, 3, 5);
    int last = tensor_rank(sums) - 1;
    return requantize(node, sums, last - (tensor_rank(node_input(node, 3)) > 1), last);
}
