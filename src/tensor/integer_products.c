// Makes a `matmul` or `conv` of dequantized tensors work on their integers.
//
// A dequantized tensor is `(q - zero) * scale`, perhaps seen through views. A scale that does not vary along the sum
// moves behind the product. Activations take part as `q - zero` in 16 bits, so that skipped padding still counts as
// zero. Weights stay 8 bits, shifted to be signed; their zero point is taken off afterwards, times the sum of the
// activations. If only the weights are quantized, the product stays a float one.
//
// The operands are left as `convert`s of those narrow tensors, which a kernel does as it loads them.
#include "ir/tensor_builder.h"
#include "tensor/passes.h"
#include "tensor/view.h"

// 255 * 255 times this many fits in 32 bits.
enum { LONGEST_EXACT_SUM = 32768, MAX_VIEWS = 8 };

typedef struct Quantized {
    Value *centered;         // `q - zero` in i16; null if the operand is not quantized
    Value *weights;          // `q`, if it is known
    Value *zero, *scale;     // with the shape of `q`, or null
    Value *views[MAX_VIEWS]; // the outermost first
    int view_count;
} Quantized;

static bool is_widened_byte(const Value *value) {
    const Type *from = value_is(value, OP_CONVERT) ? operand(value, 0)->type : NULL;
    return from && value->type->element == ELEMENT_I16 && (from->element == ELEMENT_I8 || from->element == ELEMENT_U8);
}

// Whether a scale or zero point is the same along the axes in `summed`, once it is seen through the views.
static bool is_steady(const Quantized *quantized, const Value *parameter, unsigned summed) {
    if (!parameter || value_is(parameter, OP_CONST)) return true;
    if (!value_is(parameter, OP_BROADCAST)) return false;
    View view = {0};
    strides_dense(operand(parameter, 0)->type->shape, order_row_major(), view.strides);
    bool steady = view_through(parameter, &view);
    for (int i = quantized->view_count; steady && i--;) steady = view_through(quantized->views[i], &view);
    for (int axis = 0; axis < MAX_RANK; axis++) steady = steady && !(summed >> axis & 1 && view.strides[axis]);
    return steady;
}

static Quantized find_quantized(Value *x, unsigned summed) {
    Quantized found = {0};
    for (; value_has(x, OP_FLAG_VIEW) && found.view_count < MAX_VIEWS; x = operand(x, 0))
        found.views[found.view_count++] = x;
    if (value_is(x, OP_MUL) && element_is_float(x->type->element)) {
        found.scale = operand(x, 1);
        x = operand(x, 0);
    }
    if (!value_is(x, OP_CONVERT) || !is_steady(&found, found.scale, summed)) return (Quantized){0};
    found.centered = x = operand(x, 0);
    if (value_is(x, OP_SUB)) {
        found.zero = operand(x, 1);
        x = operand(x, 0);
    }
    if (!is_widened_byte(x)) return (Quantized){0};
    if (value_is(operand(x, 0), OP_OPAQUE) && is_steady(&found, found.zero, summed))
        found.weights = operand(operand(x, 0), 0);
    return found;
}

static Value *through_views(Builder *builder, const Quantized *quantized, Value *x) {
    for (int i = quantized->view_count; i--;) {
        const Value *view = quantized->views[i];
        const Type *type = type_with_element(builder_module(builder), view->type, x->type->element);
        x = value_is(x, OP_CONST) ? build(builder, OP_CONST, type, NULL, 0, x->attributes)
                                  : build(builder, view->op->code, type, &x, 1, view->attributes);
    }
    return x;
}

// The axes of an operand along which its scale may not vary.
static unsigned summed_axes(const Value *product, size_t side) {
    if (value_is(product, OP_CONV)) return ~1U;
    return 1U << (tensor_rank(product) - 1 - (int)side);
}

// An operand's scale or zero point, with axes that broadcast to the product's.
static Value *for_result(Builder *builder, const Value *product, size_t side, const Quantized *quantized,
                         Value *parameter) {
    parameter = through_views(builder, quantized, parameter);
    int64_t starts[MAX_RANK] = {0}, steps[MAX_RANK], sizes[MAX_RANK] = {0};
    for (int axis = 0; axis < tensor_rank(product); axis++) {
        steps[axis] = 1;
        sizes[axis] = summed_axes(product, side) >> axis & 1 ? 1 : tensor_dimension(parameter, axis);
    }
    parameter = tensor_slice(builder, parameter, starts, steps, sizes);
    if (value_is(product, OP_MATMUL) || !side) return parameter;
    sizes[1] = sizes[0];
    sizes[0] = 1;
    return tensor_reshape(builder, parameter, sizes, tensor_rank(product));
}

// What the product would be if all weights were 1.
static Value *sum_activations(Builder *builder, const Value *product, size_t side, Value *x) {
    int rank = tensor_rank(product);
    int64_t sizes[MAX_RANK + 1] = {0};
    if (value_is(product, OP_MATMUL)) {
        int64_t axis = rank - 1 - (int64_t)side;
        for (int i = 0; i < rank; i++) sizes[i] = i == axis ? 1 : tensor_dimension(x, i);
        return tensor_reshape(builder, tensor_reduce(builder, OP_ADD, x, &axis, 1), sizes, rank);
    }
    Module *module = builder_module(builder);
    int64_t groups = product->attributes[CONV_GROUPS].integer;
    for (int i = 0; i < rank; i++) sizes[i] = i ? tensor_dimension(operand(product, 1), i) : groups;
    Value *ones = build_integer(builder, type_tensor(module, x->type->element, sizes, rank), 1);
    for (int i = 0; i < rank; i++) sizes[i] = i == 1 ? groups : tensor_dimension(product, i);
    Value *sums = build(builder, OP_CONV, type_tensor(module, x->type->element, sizes, rank), (Value *[]){x, ones}, 2,
                        product->attributes);
    int64_t split[] = {sizes[0], groups, 1, sums->type->element_count / sizes[0] / groups};
    sums = tensor_reshape(builder, sums, split, 4);
    split[2] = tensor_dimension(product, 1) / groups;
    return tensor_reshape(builder, tensor_expand(builder, sums, split, 4), product->type->shape->items, rank);
}

static bool is_zero(const Value *value) { return value_is(value, OP_CONST) && !value->attributes[CONST_VALUE].bits; }

// Returns the weights as i8, and sets `zero` to what goes with that, for the result.
static Value *signed_weights(Builder *builder, const Value *product, size_t side, const Quantized *quantized,
                             Value **zero) {
    Module *module = builder_module(builder);
    Value *weights = quantized->weights;
    *zero = quantized->zero ? for_result(builder, product, side, quantized, quantized->zero)
                            : build_integer(builder, type_tensor(module, ELEMENT_I16, NULL, 0), 0);
    if (weights->type->element == ELEMENT_U8) {
        weights = tensor_convert(
            builder, tensor_binary(builder, OP_XOR, weights, build_integer(builder, weights->type, 128)), ELEMENT_I8);
        *zero = tensor_binary(builder, OP_SUB, *zero, build_integer(builder, (*zero)->type, 128));
    }
    return build_unary(builder, OP_OPAQUE, through_views(builder, quantized, weights));
}

static void use_integers(Value *product) {
    Element element = product->type->element;
    Quantized sides[2];
    for (size_t i = 0; i < 2; i++) sides[i] = find_quantized(operand(product, i), summed_axes(product, i));
    size_t kept = sides[1].weights || value_is(product, OP_CONV); // the side that may stay 8 bits
    const Type *right = operand(product, 1)->type;
    int64_t length = value_is(product, OP_CONV) ? right->element_count / type_dimension(right, 0)
                                                : type_dimension(right, type_rank(right) - 2);
    bool integral = sides[0].centered && sides[1].centered && (element == ELEMENT_I32 || length <= LONGEST_EXACT_SUM);
    if (!integral && (element == ELEMENT_I32 || !sides[kept].weights)) return;
    if (!integral) sides[!kept] = (Quantized){0};

    Builder builder = builder_before(product);
    Element working = integral ? ELEMENT_I32 : element;
    Value *operands[2], *zero = NULL;
    for (size_t i = 0; i < 2; i++) {
        Value *narrow = i == kept && sides[i].weights ? signed_weights(&builder, product, i, &sides[i], &zero)
                        : sides[i].centered           ? through_views(&builder, &sides[i], sides[i].centered)
                                                      : operand(product, i);
        operands[i] = build_convert(&builder, narrow, working);
    }
    Value *sums = zero && !is_zero(zero) ? sum_activations(&builder, product, !kept, operands[!kept]) : NULL;
    if (sums) zero = tensor_convert(&builder, zero, working);
    Value *scale = NULL;
    for (size_t i = 0; i < 2; i++) {
        Value *own = sides[i].scale ? for_result(&builder, product, i, &sides[i], sides[i].scale) : NULL;
        scale = scale && own ? tensor_binary(&builder, OP_MUL, scale, own) : own ? own : scale;
    }
    Value *result =
        build(&builder, product->op->code, type_with_element(builder_module(&builder), product->type, working),
              operands, 2, product->attributes);
    if (sums) result = tensor_binary(&builder, OP_SUB, result, tensor_binary(&builder, OP_MUL, sums, zero));
    result = build_convert(&builder, result, element);
    value_replace(product, scale ? tensor_binary(&builder, OP_MUL, result, scale) : result);
    value_remove(product);
}

void use_integer_products(Function *function) {
    EACH_VALUE (value, function->first) {
        if ((!value_is(value, OP_MATMUL) && !value_is(value, OP_CONV)) || value->known || !value->type->element_count ||
            !operand(value, 0)->type->element_count)
            continue;
        if (value->type->element == ELEMENT_I32 || (value->type->element == ELEMENT_F32 && function->module->relaxed))
            use_integers(value);
    }
}
