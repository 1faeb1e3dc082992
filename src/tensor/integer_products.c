// Makes a `matmul` or `conv` of dequantized tensors work on their integers.
//
// A dequantized tensor is `(q - zero) * scale`, perhaps seen through views. A scale that does not vary along the sum
// moves behind the product. Activations take part as `q - zero` in 16 bits, so that skipped padding still counts as
// zero. Weights stay 8 bits, shifted to be signed; their zero point is taken off afterwards, times the sum of the
// activations. If only the weights are quantized, the product stays a float one.
//
// Where the target multiplies bytes faster, the weights allow it and there is no padding, activations stay bytes too,
// and their zero point is taken off in the same way.
//
// Some products cannot take their steps in pairs: a depthwise convolution, one on three colours, or a product of two
// activations. These multiply the same integers as floats, if their sums are short enough to stay exact.
//
// The operands are left as `convert`s of those narrow tensors, which a kernel does as it loads them.
#include "tensor/integer_products.h"

#include "ir/evaluate.h"
#include "ir/tensor_builder.h"
#include "tensor/passes.h"
#include "tensor/view.h"

// 255 * 255 times this many fits in 32 bits.
enum { LONGEST_EXACT_SUM = 32768, MAX_VIEWS = 8 };

typedef struct Quantized {
    Value *centered;         // `q - zero` in i16; null if the operand is not quantized
    Value *bytes;            // `q`, if its zero point does not vary along the sum
    Value *weights;          // `q`, if it is known
    Value *zero, *scale;     // with the shape of `q`, or null
    Value *views[MAX_VIEWS]; // the outermost first
    int view_count;
} Quantized;

// For known numbers of i8 or i16.
static bool lies_within(const Value *known, int lowest, int highest) {
    Scalar uniform;
    if (tensor_is_uniform(known, &uniform))
        return lowest <= scalar_to_integer(uniform) && scalar_to_integer(uniform) <= highest;
    Arena *scratch = known->block->function->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    const void *elements = evaluate_known(known);
    bool within = true, bytes = known->type->element == ELEMENT_I8;
    for (size_t i = 0, count = (size_t)known->type->element_count; i < count && within; i++)
        within = (unsigned)((bytes ? ((const int8_t *)elements)[i] : ((const int16_t *)elements)[i]) - lowest) <=
                 (unsigned)(highest - lowest);
    arena_release(scratch, mark);
    return within;
}

bool suits_byte_dots(const Traits *traits, const Value *weights) {
    return traits->has_byte_dots && weights->known && (traits->has_mixed_dots || lies_within(weights, -64, 64));
}

static bool is_widened_byte(const Value *value) {
    const Type *from = value_is(value, OP_CONVERT) ? operand(value, 0)->type : NULL;
    return from && value->type->element == ELEMENT_I16 && (from->element == ELEMENT_I8 || from->element == ELEMENT_U8);
}

// Whether `byte` holds these i16 numbers. Only then does `q - zero` lie within 255 of 0, as the bounds on sums assume.
static bool is_zero_point(const Value *zero, Element byte) {
    for (int i = 0; i < MAX_VIEWS && value_has(zero, OP_FLAG_VIEW); i++) zero = operand(zero, 0);
    if (is_widened_byte(zero) && operand(zero, 0)->type->element == byte) return true;
    int lowest = byte == ELEMENT_I8 ? INT8_MIN : 0;
    return zero->known && lies_within(zero, lowest, lowest + UINT8_MAX);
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
    if (!is_widened_byte(x) || (found.zero && !is_zero_point(found.zero, operand(x, 0)->type->element)))
        return (Quantized){0};
    if (is_steady(&found, found.zero, summed)) found.bytes = operand(x, 0);
    if (found.bytes && value_is(found.bytes, OP_OPAQUE) && operand(found.bytes, 0)->known)
        found.weights = operand(found.bytes, 0);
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

// An operand as bytes of the given sign. `zero` is set to what goes with that, for the result, or to null for 0.
static Value *as_bytes(Builder *builder, const Value *product, size_t side, const Quantized *quantized, Element element,
                       Value **zero) {
    Value *bytes = quantized->weights && element == ELEMENT_I8 ? quantized->weights : quantized->bytes;
    *zero = quantized->zero ? for_result(builder, product, side, quantized, quantized->zero)
                            : build_integer(builder, type_tensor(builder_module(builder), ELEMENT_I16, NULL, 0), 0);
    if (bytes->type->element != element) {
        bytes = tensor_convert(builder, tensor_binary(builder, OP_XOR, bytes, build_integer(builder, bytes->type, 128)),
                               element);
        *zero = tensor_binary(builder, OP_ADD, *zero,
                              build_integer(builder, (*zero)->type, element == ELEMENT_I8 ? -128 : 128));
    }
    if ((*zero)->known && lies_within(*zero, 0, 0)) *zero = NULL;
    return through_views(builder, quantized, bytes);
}

static bool is_padded(const Value *product) {
    for (int axis = 0; value_is(product, OP_CONV) && axis + 2 < tensor_rank(product); axis++)
        if (product->attributes[CONV_LOW].list->items[axis] || product->attributes[CONV_HIGH].list->items[axis])
            return true;
    return false;
}

// The sum of the weights of each output, with axes that broadcast to the product's.
static Value *sum_weights(Builder *builder, const Value *product, const Value *weights, int64_t length) {
    Module *module = builder_module(builder);
    int rank = tensor_rank(product);
    int64_t sizes[MAX_RANK] = {0}, inner = value_is(product, OP_CONV) ? 1 : tensor_dimension(weights, rank - 1);
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = value_is(product, OP_CONV) ? (axis == 1 ? tensor_dimension(weights, 0) : 1)
                      : axis == rank - 2         ? 1
                                                 : tensor_dimension(weights, axis);
    const Type *type = type_tensor(module, ELEMENT_I32, sizes, rank);
    ArenaMark mark = arena_mark(module->scratch);
    int32_t *sums = NEW_ARRAY(module->scratch, int32_t, (size_t)type->element_count);
    const int8_t *next = evaluate_known(weights);
    for (int32_t *row = sums; row < sums + type->element_count; row += inner)
        for (int64_t k = 0; k < length; k++)
            for (int64_t i = 0; i < inner; i++) row[i] += *next++;
    Value *literal = build_literal_copy(builder, type, sums);
    arena_release(module->scratch, mark);
    return literal;
}

// Makes the sum of a `matmul` one longer, so that all its steps pair up.
static Value *add_empty_step(Builder *builder, const Value *matmul, size_t side, Value *x) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    high[tensor_rank(matmul) - 1 - (int)side] = 1;
    Value *zero = build_integer(builder, type_tensor(builder_module(builder), x->type->element, NULL, 0), 0);
    return tensor_pad(builder, x, zero, low, high);
}

// Integers are exact as floats up to 2^24, and up to 2^22 adding 1.5 * 2^23 leaves one in a float's low bits.
enum { LONGEST_FLOAT_SUM = (1 << 24) / (255 * 255), LARGEST_IN_LOW_BITS = 1 << 22 };

static Value *exact_integers(Builder *builder, Value *x, int64_t bound) {
    if (bound >= LARGEST_IN_LOW_BITS) return build_convert(builder, x, ELEMENT_I32);
    x = build_binary(builder, OP_ADD, x, build_float(builder, x->type, 0x1.8p23));
    x = build(builder, OP_BITCAST, type_with_element(builder_module(builder), x->type, ELEMENT_I32), &x, 1, NULL);
    return build_binary(builder, OP_SUB, x, build_integer(builder, x->type, (int64_t)scalar_from_f32(0x1.8p23F).bits));
}

// Weights, known or not, stay opaque, so that nothing that rounds is done to them, such as Winograd's method.
static Value *as_floats(Builder *builder, const Quantized *quantized, bool is_filter, bool loads_vectors) {
    if (quantized->weights && (!quantized->zero || quantized->zero->known)) {
        Value *weights = tensor_convert(builder, quantized->weights, ELEMENT_I16);
        if (quantized->zero) weights = tensor_binary(builder, OP_SUB, weights, quantized->zero);
        return build_unary(builder, OP_OPAQUE,
                           through_views(builder, quantized, tensor_convert(builder, weights, ELEMENT_F32)));
    }
    // A kernel can widen vectors as it loads them, but single numbers are better widened beforehand.
    if (loads_vectors)
        return build_convert(builder, through_views(builder, quantized, quantized->centered), ELEMENT_F32);
    Value *wide = build_convert(builder, quantized->centered, ELEMENT_I32);
    wide = through_views(builder, quantized, build_convert(builder, wide, ELEMENT_F32));
    return is_filter ? build_unary(builder, OP_OPAQUE, wide) : wide;
}

static Value *multiply_as_floats(Builder *builder, const Value *product, const Quantized *sides, int64_t length) {
    bool depthwise =
        value_is(product, OP_CONV) && tensor_dimension(product, 1) == product->attributes[CONV_GROUPS].integer;
    Value *operands[2];
    for (size_t i = 0; i < 2; i++)
        operands[i] = as_floats(builder, &sides[i], i && value_is(product, OP_CONV), depthwise);
    Value *sums =
        build(builder, product->op->code, type_with_element(builder_module(builder), product->type, ELEMENT_F32),
              operands, 2, product->attributes);
    return product->type->element == ELEMENT_F32 ? sums : exact_integers(builder, sums, length * 255 * 255);
}

static void replace_product(Builder *builder, Value *product, const Quantized *sides, Value *result) {
    Value *scale = NULL;
    for (size_t i = 0; i < 2; i++) {
        Value *own = sides[i].scale ? for_result(builder, product, i, &sides[i], sides[i].scale) : NULL;
        scale = scale && own ? tensor_binary(builder, OP_MUL, scale, own) : own ? own : scale;
    }
    result = build_convert(builder, result, product->type->element);
    value_replace(product, scale ? tensor_binary(builder, OP_MUL, result, scale) : result);
    value_remove(product);
}

static void use_integers(Value *product) {
    Element element = product->type->element;
    Quantized sides[2];
    for (size_t i = 0; i < 2; i++) sides[i] = find_quantized(operand(product, i), summed_axes(product, i));
    size_t kept = sides[1].weights || value_is(product, OP_CONV), other = !kept; // the weights, and the activations
    const Type *right = operand(product, 1)->type;
    int64_t depth = type_dimension(right, value_is(product, OP_CONV) ? 1 : type_rank(right) - 2);
    int64_t length = value_is(product, OP_CONV) ? right->element_count / type_dimension(right, 0) : depth;
    bool integral = sides[0].centered && sides[1].centered && (element == ELEMENT_I32 || length <= LONGEST_EXACT_SUM);
    if (!integral && (element == ELEMENT_I32 || !sides[kept].weights)) return;
    if (!integral) sides[other] = (Quantized){0};

    Builder builder = builder_before(product);
    Module *module = builder_module(&builder);
    bool lacks_pairs = !sides[kept].weights || (value_is(product, OP_CONV) && depth % 2);
    if (integral && lacks_pairs && length <= LONGEST_FLOAT_SUM && module->traits.vector_bytes) {
        replace_product(&builder, product, sides, multiply_as_floats(&builder, product, sides, length));
        return;
    }
    Element working = integral ? ELEMENT_I32 : element;
    Value *operands[2] = {operand(product, 0), operand(product, 1)}, *zeros[2] = {0}, *sums[2] = {0};
    Value *weights =
        sides[kept].weights ? as_bytes(&builder, product, kept, &sides[kept], ELEMENT_I8, &zeros[kept]) : NULL;
    const Traits *traits = &module->traits;
    bool bytes = weights && kept == 1 && sides[other].bytes && depth % 4 == 0 && length <= LONGEST_EXACT_SUM &&
                 !is_padded(product) && (traits->has_signed_dots || suits_byte_dots(traits, weights));
    for (size_t i = 0; i < 2; i++) {
        if (i == kept && weights)
            operands[i] = weights;
        else if (bytes)
            operands[i] =
                as_bytes(&builder, product, i, &sides[i], traits->has_signed_dots ? ELEMENT_I8 : ELEMENT_U8, &zeros[i]);
        else if (sides[i].centered)
            operands[i] = through_views(&builder, &sides[i], sides[i].centered);
        if (integral && weights && kept == 1 && value_is(product, OP_MATMUL) && depth % 2)
            operands[i] = add_empty_step(&builder, product, i, operands[i]);
        if (i == kept && weights) operands[i] = build_unary(&builder, OP_OPAQUE, operands[i]);
        operands[i] = build_convert(&builder, operands[i], working);
        if (zeros[i]) zeros[i] = tensor_convert(&builder, zeros[i], working);
    }
    // Each zero point counts once for each number of the other side, less that side's own zero point in one of the two.
    if (bytes && zeros[other]) sums[other] = sum_weights(&builder, product, weights, length);
    if (zeros[kept]) sums[kept] = sum_activations(&builder, product, other, operands[other]);
    if (zeros[kept] && zeros[other]) {
        Value *all = tensor_binary(&builder, OP_MUL, zeros[other], build_integer(&builder, zeros[other]->type, length));
        sums[kept] = tensor_binary(&builder, OP_SUB, sums[kept], all);
    }
    Value *result = build(&builder, product->op->code, type_with_element(module, product->type, working), operands, 2,
                          product->attributes);
    for (size_t i = 0; i < 2; i++)
        if (zeros[i])
            result = tensor_binary(&builder, OP_SUB, result, tensor_binary(&builder, OP_MUL, sums[i], zeros[i]));
    replace_product(&builder, product, sides, result);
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
