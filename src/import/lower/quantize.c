#include "import/lower/quantize.h"

#include "import/lower/math.h"

Value *lower_center(Builder *builder, Value *q, Value *zero, Element element) {
    size_t bytes = element_bytes(q->type->element);
    if (q->known && tensor_rank(q) > 1 && bytes < 4) q = build_unary(builder, OP_OPAQUE, q);
    Element difference = bytes == 1 ? ELEMENT_I16 : ELEMENT_I32;
    q = tensor_convert(builder, q, difference);
    if (zero) q = tensor_binary(builder, OP_SUB, q, tensor_convert(builder, zero, difference));
    return tensor_convert(builder, q, element);
}

Value *lower_dequantize(Builder *builder, Value *q, Value *scale, Value *zero) {
    Value *centered = lower_center(builder, q, zero, ELEMENT_F32);
    return tensor_binary(builder, OP_MUL, centered, tensor_convert(builder, scale, ELEMENT_F32));
}

Value *lower_exact_quotient(Builder *builder, Value *x, Value *scale) {
    if (!x->known && scale->known && scale->type->element_count) {
        Slice first = slice_of_all(scale);
        for (int axis = 0; axis < tensor_rank(scale); axis++) first.sizes[axis] = 1;
        if (value_is(scale, OP_CONST)) scale = tensor_slice(builder, scale, first.starts, first.steps, first.sizes);
        if (scale->type->element_count == 1) scale = build_unary(builder, OP_OPAQUE, scale);
    }
    return tensor_binary(builder, OP_DIV, x, scale);
}

Value *lower_saturate(Builder *builder, Value *x, Value *zero, Element element, int bits) {
    x = tensor_unary(builder, OP_ROUND, tensor_convert(builder, x, lower_working_element(x->type->element)));
    if (zero) x = tensor_binary(builder, OP_ADD, x, tensor_convert(builder, zero, x->type->element));
    x = tensor_convert(builder, x, element);
    if (bits == element_bits(element)) return x;
    int count = 1 << bits, lowest = element_is_signed(element) ? -count / 2 : 0;
    return lower_clamp(builder, x, lowest, lowest + count - 1);
}
