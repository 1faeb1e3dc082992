// The negative log-likelihood, of logarithms of probabilities or of scores.
#include "import/lower/math.h"
#include "import/onnx/operators.h"

typedef enum Summary { SUMMARY_MEAN, SUMMARY_SUM, SUMMARY_NONE } Summary;

// Each label's entry of `x`, which is [sample, class, position...]. The labels are [sample, position].
static Value *entries_at(Builder *builder, Value *x, Value *labels) {
    Shape shape = shape_of(labels->type);
    double classes = (double)tensor_dimension(x, 1), positions = (double)shape.sizes[1];
    Value *starts = lower_scale(builder, lower_positions(builder, ELEMENT_I64, 0, shape), classes * positions);
    starts = tensor_binary(builder, OP_ADD, starts, lower_positions(builder, ELEMENT_I64, 1, shape));
    Value *indices = tensor_binary(builder, OP_ADD, starts, lower_scale(builder, labels, positions));
    // A label out of range must be out of range for the gather too, and not reach another sample.
    Value *natural = lower_number_with(builder, OP_LE, 0, labels);
    Value *valid = tensor_binary(builder, OP_AND, natural, lower_with_number(builder, OP_LT, labels, classes));
    indices = lower_select(builder, valid, indices, build_integer(builder, indices->type, x->type->element_count));
    return tensor_gather(builder, lower_flatten(builder, x), indices, 0);
}

static void check_operands(const Node *node, const Value *x, const Value *labels, const Value *weights) {
    bool fits = tensor_rank(labels) == tensor_rank(x) - 1 && element_is_integer(labels->type->element);
    for (int axis = 0; fits && axis < tensor_rank(labels); axis++)
        fits = tensor_dimension(labels, axis) == tensor_dimension(x, axis + (axis > 0));
    if (!fits) session_fail(node->session, "the labels %s do not fit %s", lower_type_text(labels), lower_type_text(x));
    if (weights && (tensor_rank(weights) != 1 || tensor_dimension(weights, 0) != tensor_dimension(x, 1)))
        session_fail(node->session, "the weights %s do not fit %s", lower_type_text(weights), lower_type_text(x));
}

Value *onnx_loss(const Node *node) {
    Builder *builder = node->builder;
    Value *x = node_input_of_rank(node, 0, 2), *given = node_input(node, 1), *weights = node_optional_input(node, 2);
    Summary summary = (Summary)node_choice(node, "reduction", (const char *const[]){"mean", "sum", "none", NULL});
    Element element = x->type->element;
    check_operands(node, x, given, weights);
    x = lower_widen(builder, x);
    if (node->parameter) {
        x = lower_softmax(builder, x, 1, true);
        node_set_output(node, 1, tensor_convert(builder, x, element));
    }

    Value *labels = lower_to_matrix(builder, tensor_convert(builder, given, ELEMENT_I64), 1);
    Value *counted = lower_filled(builder, ELEMENT_BOOL, 1, shape_of(labels->type));
    if (node_has(node, "ignore_index")) {
        Value *ignored = build_integer(builder, labels->type, node_integer(node, "ignore_index", 0));
        counted = tensor_binary(builder, OP_NE, labels, ignored);
        labels = lower_select(builder, counted, labels, build_integer(builder, labels->type, 0));
    }
    Value *loss = tensor_unary(builder, OP_NEG, entries_at(builder, x, labels));
    Value *zero = build_float(builder, loss->type, 0), *shares = build_float(builder, loss->type, 1);
    if (weights) shares = tensor_gather(builder, lower_widen(builder, weights), labels, 0);
    loss = lower_select(builder, counted, tensor_binary(builder, OP_MUL, loss, shares), zero);
    if (summary == SUMMARY_NONE)
        return lower_reshape(builder, tensor_convert(builder, loss, element), shape_of(given->type));

    const bool both[MAX_RANK] = {true, true};
    loss = lower_reduce(builder, REDUCE_SUM, loss, both, false);
    if (summary == SUMMARY_MEAN) {
        shares = lower_select(builder, counted, shares, zero);
        loss = tensor_binary(builder, OP_DIV, loss, lower_reduce(builder, REDUCE_SUM, shares, both, false));
    }
    return tensor_convert(builder, loss, element);
}
