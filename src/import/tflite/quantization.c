#include "import/tflite/quantization.h"

#include "import/lower/math.h"
#include "import/lower/quantize.h"

// Numbers of rank 0, or else laid along the quantized axis of `x`.
static Value *per_channel(Builder *builder, Element element, const void *numbers, Quantization quantization,
                          const Value *x) {
    if (quantization.count == 1) return lower_literal(builder, element, (Shape){0}, numbers);
    if (quantization.axis >= tensor_rank(x))
        session_fail(builder_module(builder)->session, "%s lacks the axis of its scales", lower_type_text(x));
    Value *vector = lower_literal(builder, element, (Shape){1, {(int64_t)quantization.count}}, numbers);
    return lower_along(builder, vector, quantization.axis, shape_of(x->type));
}

// Null if all are 0.
static Value *zero_points(Builder *builder, Quantization quantization, const Value *x) {
    for (size_t i = 0; i < quantization.count; i++)
        if (quantization.zeros[i]) return per_channel(builder, ELEMENT_I64, quantization.zeros, quantization, x);
    return NULL;
}

static Element quantized_element(Builder *builder, Quantization quantization) {
    Element element;
    if (!quantization.count || !tf_type_element(quantization.type, &element))
        session_fail(builder_module(builder)->session, "a tensor of %s has no scale", tf_type_name(quantization.type));
    return element;
}

Value *lite_dequantize(Builder *builder, Value *q, Quantization quantization) {
    if (element_is_float(q->type->element)) return tensor_convert(builder, q, ELEMENT_F32);
    Element element = quantized_element(builder, quantization);
    if (element == ELEMENT_I8 && q->type->element == ELEMENT_U8) {
        q = lower_bitcast(builder, q, element);
        quantization.zeros = NEW_ARRAY(builder_module(builder)->scratch, int64_t, quantization.count);
    }
    Value *scale = per_channel(builder, ELEMENT_F32, quantization.scales, quantization, q);
    if (element_bytes(element) == 8)
        return tensor_binary(builder, OP_MUL, tensor_convert(builder, q, ELEMENT_F32), scale);
    return lower_dequantize(builder, q, scale, zero_points(builder, quantization, q));
}

// Ties go away from zero.
Value *lite_quantize(Builder *builder, Value *x, Quantization quantization) {
    Element element = quantized_element(builder, quantization);
    x = tensor_convert(builder, x, ELEMENT_F32);
    x = lower_exact_quotient(builder, x, per_channel(builder, ELEMENT_F32, quantization.scales, quantization, x));
    Value *nearest = tensor_unary(builder, OP_ROUND, x), *rest = tensor_binary(builder, OP_SUB, x, nearest);
    Value *outward = lower_select(builder, lower_with_number(builder, OP_LT, x, 0), build_float(builder, x->type, -0.5),
                                  build_float(builder, x->type, 0.5));
    Value *fell_short = tensor_binary(builder, OP_EQ, rest, outward);
    x = lower_select(builder, fell_short, tensor_binary(builder, OP_ADD, x, outward), nearest);
    Value *zero = zero_points(builder, quantization, x);
    if (zero) x = tensor_binary(builder, OP_ADD, x, tensor_convert(builder, zero, ELEMENT_F32));
    return tensor_convert(builder, x, element);
}
