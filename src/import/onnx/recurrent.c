// RNN, GRU and LSTM.
#include "import/lower/recurrent.h"

#include "import/onnx/operators.h"

#include <inttypes.h>

enum { INPUT_X, INPUT_W, INPUT_R, INPUT_BIAS, INPUT_LENGTHS, INPUT_HIDDEN, INPUT_MEMORY, INPUT_PEEPHOLES };

typedef struct Layer {
    const Node *node;
    Cell cell;
    Element given, working;
    bool batch_first;
    int64_t directions, steps, batch, input_size, size;
} Layer;

// Null if the input is left out.
static Value *checked_input(const Layer *layer, size_t index, Shape shape) {
    const Node *node = layer->node;
    Value *x = index <= INPUT_R ? node_input(node, index) : node_optional_input(node, index);
    if (!x) return NULL;
    Module *module = builder_module(node->builder);
    const Type *expected = type_tensor(module, layer->given, shape.sizes, shape.rank);
    if (x->type != expected)
        session_fail(node->session, "input %zu is %s, but should be %s", index, lower_type_text(x),
                     type_text(module, expected));
    return tensor_convert(node->builder, x, layer->working);
}

static Value *initial_state(const Layer *layer, size_t index, int64_t direction) {
    Builder *builder = layer->node->builder;
    Shape shape = {3, {layer->batch, layer->batch, layer->size}};
    shape.sizes[layer->batch_first] = layer->directions;
    Value *x = checked_input(layer, index, shape);
    if (!x) x = lower_filled(builder, layer->working, 0, shape);
    return lower_element(builder, x, layer->batch_first, direction);
}

// Which steps lie within each sequence's length, or null if all do.
static Value *active_steps(const Layer *layer) {
    const Node *node = layer->node;
    Builder *builder = node->builder;
    Value *lengths = node_optional_input(node, INPUT_LENGTHS);
    if (!lengths) return NULL;
    if (tensor_rank(lengths) != 1 || !element_is_integer(lengths->type->element))
        session_fail(node->session, "'sequence_lens' cannot be %s", lower_type_text(lengths));
    node_expect_count(node, "sequence_lens", (size_t)lengths->type->element_count, (size_t)layer->batch);
    bool all = lengths->known;
    List known = all ? node_integers(node, "sequence_lens", INPUT_LENGTHS) : (List){0};
    for (size_t i = 0; i < known.count; i++) {
        if (known.items[i] < 0 || known.items[i] > layer->steps)
            session_fail(node->session, "a sequence cannot have %" PRId64 " of %" PRId64 " steps", known.items[i],
                         layer->steps);
        all &= known.items[i] == layer->steps;
    }
    if (all || !layer->steps) return NULL;

    int64_t *numbers = lower_allocate_table(builder, layer->steps + 1);
    for (int64_t i = 0; i <= layer->steps; i++) numbers[i] = i;
    // Looking each length up among the possible ones turns any other into a status.
    lengths = tensor_convert(builder, lengths, ELEMENT_I64);
    Value *negative = lower_with_number(builder, OP_LT, lengths, 0);
    lengths = lower_select(builder, negative, build_integer(builder, lengths->type, layer->steps + 1), lengths);
    lengths = tensor_gather(builder, lower_indices(builder, numbers, layer->steps + 1), lengths, 0);
    Value *times = lower_literal(builder, ELEMENT_I64, (Shape){2, {layer->steps, 1}}, numbers);
    return tensor_binary(builder, OP_LT, times, lengths);
}

// Each function that has an alpha or a beta takes the next of that list, whichever direction it belongs to.
static void read_functions(const Layer *layer, Recurrence *directions) {
    static const char *const names[] = {[GATE_SIGMOID] = "Sigmoid",
                                        [GATE_TANH] = "Tanh",
                                        [GATE_RELU] = "Relu",
                                        [GATE_SOFTSIGN] = "Softsign",
                                        [GATE_SOFTPLUS] = "Softplus",
                                        [GATE_LEAKY_RELU] = "LeakyRelu",
                                        [GATE_THRESHOLDED_RELU] = "ThresholdedRelu",
                                        [GATE_ELU] = "Elu",
                                        [GATE_AFFINE] = "Affine",
                                        [GATE_SCALED_TANH] = "ScaledTanh",
                                        [GATE_HARD_SIGMOID] = "HardSigmoid",
                                        NULL};
    const Node *node = layer->node;
    size_t each = layer->cell == CELL_LSTM ? 3 : layer->cell == CELL_GRU ? 2 : 1;
    size_t count = each * (size_t)layer->directions, alpha = 0, beta = 0;
    List kinds = node_choices(node, "activations", names);
    Floats alphas = node_floats(node, "activation_alpha", NO_INPUT);
    Floats betas = node_floats(node, "activation_beta", NO_INPUT);
    if (kinds.count && kinds.count < count)
        session_fail(node->session, "'activations' should have %zu names, but has %zu", count, kinds.count);
    for (size_t i = 0; i < count; i++) {
        GateKind kind = each > 1 && i % each == 0 ? GATE_SIGMOID : GATE_TANH;
        if (kinds.count) kind = (GateKind)kinds.items[i];
        GateFunction function = {kind, kind == GATE_LEAKY_RELU ? 0.01F : 1, kind == GATE_SCALED_TANH};
        if (kind == GATE_HARD_SIGMOID) function = (GateFunction){kind, 0.2F, 0.5};
        if (kind >= GATE_LEAKY_RELU && alpha < alphas.count) function.alpha = alphas.items[alpha++];
        if (kind >= GATE_AFFINE && beta < betas.count) function.beta = betas.items[beta++];
        directions[i / each].functions[i % each] = function;
    }
}

static void read_weights(const Layer *layer, int64_t direction, Recurrence *recurrence) {
    Builder *builder = layer->node->builder;
    int64_t rows = cell_gate_count(layer->cell) * layer->size;
    Value *x = checked_input(layer, INPUT_W, (Shape){3, {layer->directions, rows, layer->input_size}});
    recurrence->input_weights = lower_element(builder, x, 0, direction);
    x = checked_input(layer, INPUT_R, (Shape){3, {layer->directions, rows, layer->size}});
    recurrence->state_weights = lower_element(builder, x, 0, direction);
    x = checked_input(layer, INPUT_BIAS, (Shape){2, {layer->directions, 2 * rows}});
    if (x) {
        x = lower_element(builder, x, 0, direction);
        recurrence->input_bias = lower_part(builder, x, 0, 0, rows);
        recurrence->state_bias = lower_part(builder, x, 0, rows, rows);
    }
    x = checked_input(layer, INPUT_PEEPHOLES, (Shape){2, {layer->directions, 3 * layer->size}});
    if (x)
        recurrence->peepholes =
            lower_reshape(builder, lower_element(builder, x, 0, direction), (Shape){2, {3, layer->size}});
}

// A sequence of no steps ends in zeros, as in ONNX Runtime. The specification does not say.
static Value *last_state(Builder *builder, Value *state, Value *active) {
    if (!state || !active) return state;
    Value *started = lower_along(builder, lower_element(builder, active, 0, 0), 0, shape_of(state->type));
    return lower_select(builder, started, state, build_float(builder, state->type, 0));
}

Value *onnx_recurrent(const Node *node) {
    enum { FORWARD, REVERSE, BOTH };
    static const char *const ways[] = {[FORWARD] = "forward", [REVERSE] = "reverse", [BOTH] = "bidirectional", NULL};
    Builder *builder = node->builder;
    Value *x = node_input(node, INPUT_X);
    if (tensor_rank(x) != 3 || !element_is_float(x->type->element))
        session_fail(node->session, "input 0 is %s, but should be floats of rank 3", lower_type_text(x));
    int way = node_choice(node, "direction", ways);
    Layer layer = {.node = node,
                   .cell = (Cell)node->parameter,
                   .given = x->type->element,
                   .working = lower_working_element(x->type->element),
                   .batch_first = node_integer(node, "layout", 0),
                   .directions = way == BOTH ? 2 : 1,
                   .input_size = tensor_dimension(x, 2)};
    x = lower_move_axis(builder, tensor_convert(builder, x, layer.working), layer.batch_first, 0);
    layer.steps = tensor_dimension(x, 0);
    layer.batch = tensor_dimension(x, 1);
    layer.size = tensor_dimension(node_input_of_rank(node, INPUT_R, 3), 2);
    if (node_integer(node, "hidden_size", layer.size) != layer.size)
        session_fail(node->session, "'hidden_size' differs from the %" PRId64 " of its weights", layer.size);

    Recurrence directions[2] = {{.cell = layer.cell, .active = active_steps(&layer)}};
    directions[0].clip = node_float(node, "clip", 0);
    directions[0].coupled = node_integer(node, "input_forget", 0);
    directions[0].reset_after_matmul = layer.cell == CELL_GRU && node_integer(node, "linear_before_reset", 0);
    directions[1] = directions[0];
    read_functions(&layer, directions);
    Value *outputs[3][2] = {0};
    for (int64_t i = 0; i < layer.directions; i++) {
        Recurrence *recurrence = &directions[i];
        recurrence->reverse = i || way == REVERSE;
        read_weights(&layer, i, recurrence);
        CellState state = {initial_state(&layer, INPUT_HIDDEN, i), NULL};
        if (layer.cell == CELL_LSTM) state.memory = initial_state(&layer, INPUT_MEMORY, i);
        state = lower_recurrence(builder, recurrence, x, state, node_has_output(node, 0) ? &outputs[0][i] : NULL);
        outputs[1][i] = last_state(builder, state.hidden, recurrence->active);
        outputs[2][i] = last_state(builder, state.memory, recurrence->active);
    }
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        if (!outputs[i][0] || !node_has_output(node, i)) continue;
        int direction_axis = i ? 0 : 1;
        Value *y = lower_stack(builder, outputs[i], (size_t)layer.directions, direction_axis);
        if (layer.batch_first) y = lower_move_axis(builder, y, direction_axis + 1, 0);
        node_set_output(node, i, tensor_convert(builder, y, layer.given));
    }
    return NULL;
}
