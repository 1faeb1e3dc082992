// Cross-entropy works on the logits. Where a model ends in a softmax or its logarithm, they are taken from before that,
// since a probability that has underflowed leaves no gradient.
#include "tensor/gradient/loss.h"

#include "import/lower/lower.h"
#include "import/wording.h"
#include "tensor/gradient/normalize.h"
#include "tensor/view.h"

// The softmax along one axis in which a model ends.
typedef struct Ending {
    Value *logits; // null if there is none
    int axis;
    Values after; // the ops between it and the output, from the last back
} Ending;

static bool keeps_probabilities(const Value *y) {
    return value_is(y, OP_RESHAPE) || value_is(y, OP_TRANSPOSE) ||
           (value_is(y, OP_CONVERT) && element_is_float(operand(y, 0)->type->element));
}

static Ending find_ending(Value *y) {
    Values after = {0};
    for (; keeps_probabilities(y); y = operand(y, 0)) ARRAY_PUSH(y->block->function->module->scratch, &after, y);
    Softmax softmax = find_softmax(y);
    if (!softmax.logits || softmax.axes->count != 1) return (Ending){0};
    return (Ending){softmax.logits, (int)softmax.axes->items[0], after};
}

// What the softmax's axis has become in the output; -1 if a reshape has split it, or merged it with another.
static int class_axis_of(const Ending *softmax) {
    int axis = softmax->axis;
    for (size_t i = softmax->after.count; axis >= 0 && i--;) {
        const Value *view = softmax->after.items[i];
        if (value_is(view, OP_TRANSPOSE)) axis = list_find(view->attributes[TRANSPOSE_PERMUTATION].list, axis);
        if (!value_is(view, OP_RESHAPE)) continue;
        Numbering from = numbering_row_major(operand(view, 0)->type->shape),
                  to = numbering_row_major(view->type->shape);
        int found = list_find(&(List){to.shape->count, to.keys}, from.keys[axis]);
        axis = found >= 0 && to.shape->items[found] == from.shape->items[axis] ? found : -1;
    }
    return axis;
}

static Shape without_axis(const Type *type, int axis) {
    Shape shape = {0};
    for (int i = 0; i < type_rank(type); i++)
        if (i != axis) shape_append(&shape, type_dimension(type, i));
    return shape;
}

Loss choose_loss(LossKind kind, Value *output, const char *name) {
    Module *module = output->block->function->module;
    Session *session = module->session;
    name = printable(session, name);
    if (!element_is_float(output->type->element) || !output->type->element_count)
        session_fail(
            session,
            "the output '%s' is %s, so it gives no loss\nTake the loss of floats; --output can name an inner tensor.",
            name, lower_type_text(output));
    if (kind == LOSS_MSE || kind == LOSS_OUTPUT) return (Loss){kind, .target = kind == LOSS_MSE ? output->type : NULL};
    Ending softmax = find_ending(output);
    if (kind == LOSS_DEFAULT && !softmax.logits)
        session_fail(session,
                     "the output '%s' is no softmax, so it does not tell which loss to train with\n"
                     "Give --loss mse, --loss cross-entropy, or the output that is the loss.",
                     name);
    int axis = softmax.logits ? class_axis_of(&softmax) : tensor_rank(output) - 1;
    if (axis < 0 || tensor_dimension(output, axis) < 2)
        session_fail(session,
                     "the output '%s' is %s, which has no axis of two or more classes for cross-entropy\n"
                     "Give the classes the last axis, name the logits with --output, or use --loss mse.",
                     name, lower_type_text(output));
    Shape rows = without_axis(output->type, axis);
    return (Loss){LOSS_CROSS_ENTROPY, type_tensor(module, ELEMENT_I64, rows.sizes, rows.rank), axis};
}

static Value *working(Builder *builder, Value *x) {
    return tensor_convert(builder, x, lower_working_element(x->type->element));
}

static Value *reduce_all(Builder *builder, Reduction reduction, Value *x) {
    bool reduced[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) reduced[axis] = true;
    return lower_reduce(builder, reduction, x, reduced, false);
}

static Value *logits_of(Builder *builder, Value *output) {
    Ending softmax = find_ending(output);
    if (!softmax.logits) return working(builder, output);
    Value *x = softmax.logits;
    while (softmax.after.count) {
        const Value *view = ARRAY_POP(&softmax.after);
        if (value_is(view, OP_RESHAPE)) x = lower_reshape(builder, x, shape_of(view->type));
        if (value_is(view, OP_TRANSPOSE))
            x = tensor_transpose(builder, x, view->attributes[TRANSPOSE_PERMUTATION].list->items);
    }
    return working(builder, x);
}

// A row with a negative class does not count. Looking the others up makes one that is too large a status.
static Value *cross_entropy(Builder *builder, Value *logits, int axis, Value *target) {
    Element element = logits->type->element;
    Shape shape = shape_of(logits->type);
    Value *classes = lower_progression(builder, ELEMENT_I32, 0, 1, shape.sizes[axis]);
    Value *counts = tensor_binary(builder, OP_LE, lower_number(builder, ELEMENT_I64, 0), target);
    Value *wanted = tensor_gather(builder, classes, lower_with_number(builder, OP_MAX, target, 0), 0);
    wanted = lower_select(builder, counts, wanted, lower_number(builder, ELEMENT_I32, -1));
    Value *count = reduce_all(builder, REDUCE_SUM, tensor_convert(builder, counts, element));

    Shape rows = shape;
    rows.sizes[axis] = 1;
    wanted = lower_reshape(builder, wanted, rows);
    Value *is_wanted = tensor_binary(builder, OP_EQ, lower_along(builder, classes, axis, shape), wanted);
    Value *surprises = tensor_unary(builder, OP_NEG, lower_softmax(builder, logits, axis, true));
    Value *sum =
        reduce_all(builder, REDUCE_SUM, lower_select(builder, is_wanted, surprises, lower_number(builder, element, 0)));
    return tensor_binary(builder, OP_DIV, sum, lower_with_number(builder, OP_MAX, count, 1));
}

static Value *working_loss(Builder *builder, Loss loss, Value *output, Value *target) {
    if (loss.kind == LOSS_CROSS_ENTROPY)
        return cross_entropy(builder, logits_of(builder, output), loss.class_axis, target);
    Value *x = working(builder, output);
    if (loss.kind == LOSS_MSE) {
        x = tensor_binary(builder, OP_SUB, x, working(builder, target));
        x = tensor_binary(builder, OP_MUL, x, x);
    }
    return reduce_all(builder, REDUCE_MEAN, x);
}

Value *build_loss(Builder *builder, Loss loss, Value *output, Value *target) {
    return tensor_convert(builder, working_loss(builder, loss, output, target), ELEMENT_F32);
}
