// Reductions and scans, softmax and the losses.
#include "import/lower/math.h"
#include "import/tensorflow/item.h"

// An axis may be named twice, and an empty list reduces nothing.
static Axes reduced_axes(const TfStep *step, int rank) {
    List list = tf_known_integers(step, 1, "the axes");
    Axes axes = {0};
    for (size_t i = 0; i < list.count; i++) axes.has[checked_axis(step->session, list.items[i], rank)] = true;
    return axes;
}

static Value *reduce(const TfStep *step) {
    Reduction reduction = (Reduction)step->parameter;
    TfItem x = reduction <= REDUCE_MEAN ? tf_numbers_input(step, 0) : (TfItem){.tensor = tf_input(step, 0)};
    Element element = x.tensor->type->element;
    Axes axes = reduced_axes(step, tensor_rank(x.tensor) - x.is_complex);
    // The sum behind a mean of integers must not wrap.
    if (reduction == REDUCE_MEAN && element_is_integer(element))
        x.tensor = tensor_convert(step->builder, x.tensor, element_is_signed(element) ? ELEMENT_I64 : ELEMENT_U64);
    x.tensor = lower_reduce(step->builder, reduction, x.tensor, axes.has, tf_integer(step, "keep_dims", 0));
    x.tensor = tensor_convert(step->builder, x.tensor, element);
    tf_set_item(step, 0, x);
    return NULL;
}

static Value *without_reduced(Builder *builder, Value *y, const bool *reduced) {
    Shape shape = {0};
    for (int axis = 0; axis < tensor_rank(y); axis++)
        if (!reduced[axis]) shape_append(&shape, tensor_dimension(y, axis));
    return lower_reshape(builder, y, shape);
}

static Value *euclidean_norm(const TfStep *step) {
    Value *x = tf_input(step, 0);
    Axes axes = reduced_axes(step, tensor_rank(x));
    Value *y = lower_norm(step->builder, NORM_L2, x, axes.has);
    return tf_integer(step, "keep_dims", 0) ? y : without_reduced(step->builder, y, axes.has);
}

static Value *extreme_index(const TfStep *step) {
    Value *x = tf_input(step, 0);
    int axis = tf_axis_input(step, 1, tensor_rank(x));
    if (!tensor_dimension(x, axis)) session_fail(step->session, "axis %d of %s is empty", axis, lower_type_text(x));
    Value *index = lower_extreme_index(step->builder, (Reduction)step->parameter, x, axis, false);
    index = tensor_convert(step->builder, index, tf_element(step, "output_type", TF_INT64));
    return lower_element(step->builder, index, axis, 0);
}

static Value *cumulate(const TfStep *step) {
    Value *x = tf_input(step, 0);
    int axis = tf_axis_input(step, 1, tensor_rank(x));
    bool exclusive = tf_integer(step, "exclusive", 0), reverse = tf_integer(step, "reverse", 0);
    return lower_cumulate(step->builder, (Opcode)step->parameter, x, axis, exclusive, reverse);
}

static Value *softmax(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK);
    return lower_softmax(step->builder, x, tensor_rank(x) - 1, step->parameter);
}

// The second output is the gradient by the logits. An entry that no label picks adds nothing, even if it is infinite.
static Value *cross_entropy(const TfStep *step) {
    Builder *builder = step->builder;
    Value *logits = tf_input_of_rank(step, 0, 1, 2), *labels = tf_input_of_rank(step, 1, 1, 2), *picked = NULL;
    Shape shape = shape_of(logits->type);
    if (step->parameter) {
        if (shape.rank != 2 || tensor_rank(labels) != 1)
            session_fail(step->session, "the labels %s do not fit the logits %s", lower_type_text(labels),
                         lower_type_text(logits));
        // Picking the classes makes a label that is out of range a status.
        Value *classes = lower_positions(builder, ELEMENT_I32, 0, (Shape){1, {shape.sizes[1]}});
        labels = lower_along(builder, tensor_gather(builder, classes, labels, 0), 0, shape);
        picked = lower_with_vector(builder, OP_EQ, labels, classes, 1);
        labels = tensor_convert(builder, picked, logits->type->element);
    } else {
        shape = shape_broadcast(shape, shape_of(labels->type));
        if (shape.rank != 2) session_fail(step->session, "its inputs should be matrices");
        logits = lower_expand(builder, logits, shape);
    }
    Value *logarithms = lower_softmax(builder, logits, 1, true);
    tf_set_output(step, 1, tensor_binary(builder, OP_SUB, tensor_unary(builder, OP_EXP, logarithms), labels));
    Value *terms = picked ? lower_select(builder, picked, logarithms, build_float(builder, logarithms->type, 0))
                          : tensor_binary(builder, OP_MUL, logarithms, labels);
    return tensor_unary(builder, OP_NEG, lower_reduce(builder, REDUCE_SUM, terms, (bool[]){false, true}, false));
}

static Value *l2_loss(const TfStep *step) {
    Value *x = tf_input(step, 0);
    Axes all = checked_axes_or_all(step->session, (List){0}, tensor_rank(x));
    Value *sum = lower_norm(step->builder, NORM_SUM_OF_SQUARES, x, all.has);
    return lower_scale(step->builder, without_reduced(step->builder, sum, all.has), 0.5);
}

const TfOperator tf_reduction_operators[] = {
    {"All", reduce, REDUCE_MIN},
    {"Any", reduce, REDUCE_MAX},
    {"ArgMax", extreme_index, REDUCE_MAX},
    {"ArgMin", extreme_index, REDUCE_MIN},
    {"Cumprod", cumulate, OP_MUL},
    {"Cumsum", cumulate, OP_ADD},
    {"EuclideanNorm", euclidean_norm, 0},
    {"L2Loss", l2_loss, 0},
    {"LogSoftmax", softmax, true},
    {"Max", reduce, REDUCE_MAX},
    {"Mean", reduce, REDUCE_MEAN},
    {"Min", reduce, REDUCE_MIN},
    {"Prod", reduce, REDUCE_PRODUCT},
    {"Softmax", softmax, false},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy, false},
    {"SparseSoftmaxCrossEntropyWithLogits", cross_entropy, true},
    {"Sum", reduce, REDUCE_SUM},
    {NULL, NULL, 0},
};
