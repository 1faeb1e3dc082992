#include "tensor/gradient/optimizers.h"

#include "import/lower/descent.h"

#include <float.h>

static Value *descend(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots) {
    (void)slots;
    return lower_move(builder, weight, OP_SUB, gradient, tensor_convert(builder, pace->rate, weight->type->element));
}

static Value *descend_with_momentum(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots) {
    Value *momentum = lower_number(builder, weight->type->element, pace->settings->momentum);
    Value *direction = lower_momentum(builder, slots, gradient, momentum, pace->settings->kind == OPTIMIZER_NESTEROV);
    return descend(builder, pace, weight, direction, NULL);
}

static Value *adam(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots) {
    Element element = weight->type->element;
    Value *samples[] = {gradient, tensor_binary(builder, OP_MUL, gradient, gradient)};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        slots[i] = lower_running_mean(builder, slots[i], samples[i],
                                      lower_number(builder, element, 1 - pace->settings->betas[i]));
    Value *rate = tensor_convert(builder, pace->rate, element);
    return lower_adam_move(builder, weight, slots[0], slots[1], rate, tensor_convert(builder, pace->epsilon, element));
}

const Optimizer optimizers[OPTIMIZER_COUNT] = {
    [OPTIMIZER_SGD] = {descend, .slot_count = 0},
    [OPTIMIZER_MOMENTUM] = {descend_with_momentum, 1, .slots = {"momentum"}},
    [OPTIMIZER_NESTEROV] = {descend_with_momentum, 1, .slots = {"momentum"}},
    [OPTIMIZER_ADAM] = {adam, 2, {"mean", "square"}, .counts_steps = true},
};

// `1 - beta ^ steps`, in a form that keeps its digits when that is small.
static Value *share_seen(Builder *builder, double beta, Value *steps) {
    if (beta == 0) return lower_number(builder, ELEMENT_F32, 1);
    Value *logarithm = tensor_unary(builder, OP_LOG, lower_number(builder, ELEMENT_F64, beta));
    Value *exponent = tensor_binary(builder, OP_MUL, steps, tensor_convert(builder, logarithm, ELEMENT_F32));
    return tensor_unary(builder, OP_NEG, tensor_unary(builder, OP_EXPM1, exponent));
}

// Running means that start from zero fall short at first. The rate and epsilon make up for that, once for all weights.
Pace optimizer_pace(Builder *builder, const OptimizerSettings *settings, Value *rate, Value *steps) {
    if (!steps) return (Pace){settings, rate, NULL};
    steps = tensor_convert(builder, steps, ELEMENT_F32);
    Value *root = tensor_unary(builder, OP_SQRT, share_seen(builder, settings->betas[1], steps));
    rate = tensor_binary(builder, OP_MUL, rate, root);
    rate = tensor_binary(builder, OP_DIV, rate, share_seen(builder, settings->betas[0], steps));
    return (Pace){settings, rate, lower_with_number(builder, OP_MUL, root, settings->epsilon)};
}

// A running mean that gets no more gradients would stay subnormal for good, and many CPUs are slow with such numbers.
static Value *without_subnormals(Builder *builder, Value *x) {
    double least = x->type->element == ELEMENT_F64 ? DBL_MIN : FLT_MIN;
    Value *tiny = lower_with_number(builder, OP_LT, tensor_unary(builder, OP_ABS, x), least);
    return lower_select(builder, tiny, build_float(builder, x->type, 0), x);
}

Value *optimizer_update(Builder *builder, const Pace *pace, Value *weight, Value *gradient, Value **slots) {
    Element element = weight->type->element, working = lower_working_element(element);
    weight = tensor_convert(builder, weight, working);
    gradient = tensor_convert(builder, gradient, working);
    const Optimizer *optimizer = &optimizers[pace->settings->kind];
    weight = optimizer->update(builder, pace, weight, gradient, slots);
    for (size_t i = 0; i < optimizer->slot_count; i++) slots[i] = without_subnormals(builder, slots[i]);
    return tensor_convert(builder, weight, element);
}
