// The ops on variables. An update is a read, arithmetic and an assignment.
#include "import/lower/descent.h"
#include "import/lower/index.h"
#include "import/tensorflow/variables.h"

#include <string.h>

enum { HANDLE, REFERENCE };

static Value *declare(const TfStep *step) {
    tf_set_item(step, 0, (TfItem){.variable = tf_declare_variable(step, step->parameter == REFERENCE)});
    return NULL;
}

static Value *value_of(const TfStep *step, size_t index) {
    return tf_read_variable(step, tf_variable_input(step, index));
}

static Value *read_variable(const TfStep *step) { return value_of(step, 0); }

static Value *is_initialized(const TfStep *step) { return tf_is_initialized(step, tf_variable_input(step, 0)); }

static Value *variable_shape(const TfStep *step) {
    const Value *x = value_of(step, 0);
    Value *sizes = lower_indices(step->builder, x->type->shape->items, tensor_rank(x));
    return tensor_convert(step->builder, sizes, tf_element(step, "out_type", TF_INT32));
}

// An op on a reference gives that back.
static Value *store(const TfStep *step, size_t index, Value *value) {
    TfVariable *variable = tf_variable_input(step, index);
    tf_assign_variable(step, variable, value);
    if (!index && variable->is_reference) tf_set_item(step, 0, tf_item(step, 0));
    return NULL;
}

static Value *assign(const TfStep *step) { return store(step, 0, tf_input(step, 1)); }

static Value *same_as(const TfStep *step, size_t index, Value *x) {
    const Value *variable = value_of(step, 0);
    if (x->type != variable->type)
        session_fail(step->session, "input %zu is %s, but the variable is %s", index, lower_type_text(x),
                     lower_type_text(variable));
    return x;
}

static Value *assign_with(const TfStep *step) {
    Value *change = same_as(step, 1, tf_input(step, 1));
    return store(step, 0, tensor_binary(step->builder, (Opcode)step->parameter, value_of(step, 0), change));
}

// ---- Parts of a variable

// Lowers the node as the op `name`, which takes the variable's value, the node's second input, and perhaps a third.
static Value *lower_as(const TfStep *step, const char *name, Value *third) {
    const TfOperator *row = map_get(step->scope->operators, name, strlen(name));
    TfItem inputs[] = {{.tensor = value_of(step, 0)}, tf_item(step, 1), {.tensor = third}};
    TfEdge edge = step->node->inputs.items[0], edges[] = {edge, edge, edge};
    TfNode node = *step->node;
    node.inputs = (TfEdges){edges, third ? 3 : 2, 3};
    return row->lower(
        &(TfStep){step->session, step->builder, &node, row->parameter, step->scope, inputs, step->outputs});
}

static Value *gather(const TfStep *step) {
    return lower_as(step, "GatherV2",
                    lower_number(step->builder, ELEMENT_I32, (double)tf_integer(step, "batch_dims", 0)));
}

static Value *gather_points(const TfStep *step) { return lower_as(step, "GatherNd", NULL); }

static Value *scatter_at(const TfStep *step, Value *points, Value *updates) {
    Opcode combine = step->parameter == OP_SUB ? OP_ADD : (Opcode)step->parameter;
    if (step->parameter == OP_SUB) updates = tensor_unary(step->builder, OP_NEG, updates);
    return store(step, 0, lower_scatter_points(step->builder, combine, value_of(step, 0), points, updates));
}

static Value *scatter_points(const TfStep *step) {
    Value *points = tf_input_of_rank(step, 1, 1, MAX_RANK);
    return scatter_at(step, points, tf_input(step, 2));
}

static Value *scatter(const TfStep *step) {
    Builder *builder = step->builder;
    Value *indices = tf_input(step, 1), *updates = tf_input(step, 2);
    Shape rows = shape_of(value_of(step, 0)->type);
    rows.sizes[0] = indices->type->element_count;
    updates = tensor_rank(updates) ? lower_reshape(builder, updates, rows) : lower_expand(builder, updates, rows);
    return scatter_at(step, lower_reshape(builder, indices, (Shape){2, {rows.sizes[0], 1}}), updates);
}

// ---- Optimizers

static Value *slot(const TfStep *step, size_t index) { return same_as(step, index, value_of(step, index)); }
static Value *gradient_input(const TfStep *step, size_t index) { return same_as(step, index, tf_input(step, index)); }

static Value *complement(const TfStep *step, Value *x) {
    return tensor_binary(step->builder, OP_SUB, build_float(step->builder, x->type, 1), x);
}

static Value *apply_gradient_descent(const TfStep *step) {
    Value *rate = tf_scalar_input(step, 1), *gradient = gradient_input(step, 2);
    return store(step, 0, lower_move(step->builder, value_of(step, 0), OP_SUB, gradient, rate));
}

static Value *apply_momentum(const TfStep *step) {
    Value *rate = tf_scalar_input(step, 2), *gradient = gradient_input(step, 3), *momentum = tf_scalar_input(step, 4);
    Value *sum = slot(step, 1);
    Value *direction = lower_momentum(step->builder, &sum, gradient, momentum, tf_integer(step, "use_nesterov", 0));
    store(step, 1, sum);
    return store(step, 0, lower_move(step->builder, value_of(step, 0), OP_SUB, direction, rate));
}

// Its sum has the rate in it.
static Value *apply_keras_momentum(const TfStep *step) {
    Builder *builder = step->builder;
    Value *rate = tf_scalar_input(step, 2), *gradient = gradient_input(step, 3), *momentum = tf_scalar_input(step, 4);
    Value *sum =
        lower_move(step->builder, tensor_binary(builder, OP_MUL, slot(step, 1), momentum), OP_SUB, gradient, rate);
    store(step, 1, sum);
    if (tf_integer(step, "use_nesterov", 0))
        sum = lower_move(step->builder, tensor_binary(builder, OP_MUL, sum, momentum), OP_SUB, gradient, rate);
    return store(step, 0, tensor_binary(builder, OP_ADD, value_of(step, 0), sum));
}

// Moves a running mean toward `x`.
static Value *update_mean(const TfStep *step, size_t index, Value *x, Value *decay) {
    Value *mean = slot(step, index), *share = complement(step, decay);
    mean = lower_running_mean(step->builder, mean, x, share);
    store(step, index, mean);
    return mean;
}

static Value *apply_adam(const TfStep *step) {
    enum { MEAN = 1, SQUARE, POWER1, POWER2, RATE, DECAY1, DECAY2, EPSILON, GRADIENT };
    Builder *builder = step->builder;
    Value *numbers[GRADIENT], *gradient = gradient_input(step, GRADIENT);
    for (size_t i = POWER1; i < GRADIENT; i++) numbers[i] = tf_scalar_input(step, i);
    Value *mean = update_mean(step, MEAN, gradient, numbers[DECAY1]);
    Value *square = update_mean(step, SQUARE, tensor_binary(builder, OP_MUL, gradient, gradient), numbers[DECAY2]);
    if (tf_integer(step, "use_nesterov", 0)) {
        mean = tensor_binary(builder, OP_MUL, mean, numbers[DECAY1]);
        mean = lower_move(step->builder, mean, OP_ADD, gradient, complement(step, numbers[DECAY1]));
    }
    Value *rate = tensor_binary(builder, OP_MUL, numbers[RATE],
                                tensor_unary(builder, OP_SQRT, complement(step, numbers[POWER2])));
    rate = tensor_binary(builder, OP_DIV, rate, complement(step, numbers[POWER1]));
    return store(step, 0, lower_adam_move(builder, value_of(step, 0), mean, square, rate, numbers[EPSILON]));
}

const TfOperator tf_update_operators[] = {
    {"ApplyAdam", apply_adam, 0},
    {"ApplyGradientDescent", apply_gradient_descent, 0},
    {"ApplyMomentum", apply_momentum, 0},
    {"Assign", assign, 0},
    {"AssignAdd", assign_with, OP_ADD},
    {"AssignAddVariableOp", assign_with, OP_ADD},
    {"AssignSub", assign_with, OP_SUB},
    {"AssignSubVariableOp", assign_with, OP_SUB},
    {"AssignVariableOp", assign, 0},
    {"IsVariableInitialized", is_initialized, 0},
    {"ReadVariableOp", read_variable, 0},
    {"ResourceApplyAdam", apply_adam, 0},
    {"ResourceApplyGradientDescent", apply_gradient_descent, 0},
    {"ResourceApplyKerasMomentum", apply_keras_momentum, 0},
    {"ResourceApplyMomentum", apply_momentum, 0},
    {"ResourceGather", gather, 0},
    {"ResourceGatherNd", gather_points, 0},
    {"ResourceScatterAdd", scatter, OP_ADD},
    {"ResourceScatterMax", scatter, OP_MAX},
    {"ResourceScatterMin", scatter, OP_MIN},
    {"ResourceScatterMul", scatter, OP_MUL},
    {"ResourceScatterNdAdd", scatter_points, OP_ADD},
    {"ResourceScatterNdSub", scatter_points, OP_SUB},
    {"ResourceScatterNdUpdate", scatter_points, OP_COPY},
    {"ResourceScatterSub", scatter, OP_SUB},
    {"ResourceScatterUpdate", scatter, OP_COPY},
    {"ScatterAdd", scatter, OP_ADD},
    {"ScatterSub", scatter, OP_SUB},
    {"ScatterUpdate", scatter, OP_COPY},
    {"VarHandleOp", declare, HANDLE},
    {"VarIsInitializedOp", is_initialized, 0},
    {"Variable", declare, REFERENCE},
    {"VariableShape", variable_shape, 0},
    {"VariableV2", declare, REFERENCE},
    {NULL, NULL, 0},
};
