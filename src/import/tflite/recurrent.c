// The fused recurrent layers. Each gives its next state as further outputs, as quantization.h says.
#include "import/lower/recurrent.h"

#include "import/tflite/layers.h"
#include "import/tflite/quantization.h"

// Where one direction of a layer has its operands.
typedef struct Direction {
    size_t weights, state, auxiliary_weights;
    size_t norm_scales; // or 0
} Direction;

// From `weights`. The gates are in the order input, forget, candidate, output, and the candidate has no peephole.
enum { RNN_STATE_WEIGHTS = 1, RNN_BIAS };
enum { LSTM_STATE_WEIGHTS = 4, LSTM_PEEPHOLES = 8, LSTM_BIASES = 11, LSTM_PROJECTION = 15, LSTM_PROJECTION_BIAS };

// An operand is left out, or else has no elements, if the layer lacks it.
static Value *optional(const TfStep *step, size_t index) {
    Value *x = tf_optional_input(step, index);
    return x && x->type->element_count ? x : NULL;
}

static GateFunction gate_function(const TfStep *step) {
    switch (tf_integer(step, "activation", LITE_NONE)) {
    case LITE_NONE: return (GateFunction){GATE_AFFINE, 1, 0};
    case LITE_RELU: return (GateFunction){.kind = GATE_RELU};
    case LITE_RELU_N1_TO_1: return (GateFunction){GATE_CLAMP, -1, 1};
    case LITE_RELU6: return (GateFunction){GATE_CLAMP, 0, 6};
    case LITE_TANH: return (GateFunction){.kind = GATE_TANH};
    default: session_fail(step->session, "its activation is not supported");
    }
}

// Joins one operand of each gate in the order of `Recurrence`. A layer with no input gate takes in what it forgets,
// and `1 - sigmoid(x)` is `sigmoid(-x)`, so the forget gate's operands stand in with the factor `sign`.
static Value *join_gates(const TfStep *step, size_t first, size_t count, int rank, bool coupled, double sign) {
    Value *forget = tf_input_of_rank(step, first + 1, rank, rank);
    Value *parts[4] = {coupled ? lower_scale(step->builder, forget, sign) : tf_input_of_rank(step, first, rank, rank)};
    parts[1] = tf_input_of_rank(step, first + count - 1, rank, rank);
    parts[2] = forget;
    parts[3] = tf_input_of_rank(step, first + 2, rank, rank);
    return lower_merge_axes(step->builder, lower_stack(step->builder, parts, count, 0), 0);
}

static Value *gate_weights(const TfStep *step, const Recurrence *layer, size_t first) {
    return layer->cell == CELL_LSTM ? join_gates(step, first, 4, 2, layer->coupled, -1)
                                    : tf_input_of_rank(step, first, 2, 2);
}

static Recurrence read_rnn(const TfStep *step, Direction direction) {
    Recurrence layer = {.cell = CELL_PLAIN, .functions = {gate_function(step)}};
    layer.state_weights = tf_input_of_rank(step, direction.weights + RNN_STATE_WEIGHTS, 2, 2);
    layer.input_bias = tf_input_of_rank(step, direction.weights + RNN_BIAS, 1, 1);
    return layer;
}

static Recurrence read_lstm(const TfStep *step, Direction direction) {
    if (tf_integer(step, "kernel_type", 0)) session_fail(step->session, "its basic kernel is not supported");
    size_t first = direction.weights;
    GateFunction function = gate_function(step);
    bool coupled = !optional(step, first);
    Recurrence layer = {
        .cell = CELL_LSTM, .functions = {{.kind = GATE_SIGMOID}, function, function}, .coupled = coupled};
    layer.state_weights = gate_weights(step, &layer, first + LSTM_STATE_WEIGHTS);
    layer.input_bias = join_gates(step, first + LSTM_BIASES, 4, 1, coupled, -1);
    if (optional(step, first + LSTM_PEEPHOLES + 1)) {
        Value *peepholes = join_gates(step, first + LSTM_PEEPHOLES, 3, 1, coupled, -1);
        layer.peepholes = lower_split_axis(step->builder, peepholes, 0, 3, tensor_dimension(peepholes, 0) / 3);
    }
    if (direction.norm_scales && optional(step, direction.norm_scales + 1)) {
        layer.norm_scales = join_gates(step, direction.norm_scales, 4, 1, coupled, 1);
        layer.norm_shifts = layer.input_bias;
        layer.input_bias = NULL;
    }
    if (optional(step, first + LSTM_PROJECTION)) {
        layer.projection = tf_input_of_rank(step, first + LSTM_PROJECTION, 2, 2);
        layer.projection_bias = optional(step, first + LSTM_PROJECTION_BIAS);
        layer.projection_clip = tf_real(step, "proj_clip", 0);
    }
    layer.memory_clip = tf_real(step, "cell_clip", 0);
    return layer;
}

static Value *state_input(const TfStep *step, size_t index, int64_t batch, int64_t size) {
    return lower_reshape(step->builder, tf_input(step, index), (Shape){2, {batch, size}});
}

static void set_state(const TfStep *step, size_t *output, size_t index, Value *state) {
    tf_set_output(step, (*output)++, lower_reshape(step->builder, state, shape_of(tf_input(step, index)->type)));
}

// Gives the hidden state of each step, and sets the outputs from `output` on to the last state.
static Value *run(const TfStep *step, Direction direction, Value *x, Value *auxiliary, bool reverse, size_t *output) {
    Builder *builder = step->builder;
    Recurrence layer = step->parameter == CELL_LSTM ? read_lstm(step, direction) : read_rnn(step, direction);
    layer.reverse = reverse;
    layer.input_weights = gate_weights(step, &layer, direction.weights);
    if (layer.input_bias) layer.state_bias = build_float(builder, layer.input_bias->type, 0);
    if (auxiliary) {
        Value *weights[] = {layer.input_weights, gate_weights(step, &layer, direction.auxiliary_weights)};
        layer.input_weights = tensor_concat(builder, weights, 2, 1);
        x = tensor_concat(builder, (Value *[]){x, auxiliary}, 2, 2);
    }
    int64_t batch = tensor_dimension(x, 1),
            size = tensor_dimension(layer.state_weights, 0) / cell_gate_count(layer.cell);
    CellState state = {.hidden = state_input(step, direction.state, batch, tensor_dimension(layer.state_weights, 1))};
    if (layer.cell == CELL_LSTM) state.memory = state_input(step, direction.state + 1, batch, size);
    Value *history;
    state = lower_recurrence(builder, &layer, x, state, &history);
    set_state(step, output, direction.state, state.hidden);
    if (state.memory) set_state(step, output, direction.state + 1, state.memory);
    return history;
}

// To or from [step, batch, feature].
static Value *swap_time(const TfStep *step, Value *x) {
    return tf_integer(step, "time_major", true) ? x : lower_move_axis(step->builder, x, 0, 1);
}

// An input of rank 2 is one step.
static Value *unidirectional(const TfStep *step) {
    static const Direction rnn = {.weights = 1, .state = 4}, lstm = {.weights = 1, .state = 18, .norm_scales = 20};
    Value *x = tf_input_of_rank(step, 0, 2, 3);
    Value *steps = tensor_rank(x) == 2 ? lower_stack(step->builder, &x, 1, 0) : swap_time(step, x);
    size_t output = 1;
    Value *y = run(step, step->parameter == CELL_LSTM ? lstm : rnn, steps, NULL, false, &output);
    return tensor_rank(x) == 2 ? lower_element(step->builder, y, 0, 0) : swap_time(step, y);
}

// A second input goes to both directions if it has weights, and is otherwise the backward one's only input.
static Value *bidirectional(const TfStep *step) {
    static const Direction rnn[] = {{1, 4, 10, 0}, {5, 8, 11, 0}}, lstm[] = {{1, 35, 40, 0}, {18, 37, 44, 0}};
    const Direction *directions = step->parameter == CELL_LSTM ? lstm : rnn;
    size_t second_index = directions->auxiliary_weights - 1;
    Value *x = swap_time(step, tf_input_of_rank(step, 0, 3, 3));
    Value *second = optional(step, second_index) ? swap_time(step, tf_input_of_rank(step, second_index, 3, 3)) : NULL;
    Value *auxiliary = optional(step, directions->auxiliary_weights + 1) ? second : NULL, *results[2];
    bool merges = tf_integer(step, "merge_outputs", 0);
    size_t output = merges ? 1 : 2;
    results[0] = swap_time(step, run(step, directions[0], x, auxiliary, false, &output));
    results[1] = swap_time(step, run(step, directions[1], second && !auxiliary ? second : x, auxiliary, true, &output));
    if (merges) return tensor_concat(step->builder, results, 2, 2);
    tf_set_output(step, 1, results[1]);
    return results[0];
}

Value *lite_svdf_remember(const TfStep *step, Value *responses) {
    Builder *builder = step->builder;
    Shape shape = shape_of(responses->type);
    int64_t length = tensor_dimension(tf_input_of_rank(step, 2, 2, 2), 1);
    if (!length) session_fail(step->session, "its memory is empty");
    shape_append(&shape, length);
    Value *parts[2] = {lower_part(builder, lower_reshape(builder, tf_input(step, 4), shape), 2, 1, length - 1)};
    parts[1] = lower_stack(builder, &responses, 1, 2);
    Value *state = tensor_concat(builder, parts, 2, 2);
    set_state(step, &(size_t){1}, 4, state);
    return state;
}

Value *lite_svdf_weigh(const TfStep *step, Value *state, Value *times) {
    Builder *builder = step->builder;
    Value *terms = tensor_binary(builder, OP_MUL, state, times), *bias = optional(step, 3);
    Shape shape = shape_of(terms->type);
    int64_t rank = tf_integer(step, "rank", 0);
    if (rank < 1 || rank > shape.sizes[1] || shape.sizes[1] % rank)
        session_fail(step->session, "its rank does not fit its weights");
    terms = lower_reshape(builder, terms, (Shape){3, {shape.sizes[0], shape.sizes[1] / rank, rank * shape.sizes[2]}});
    Value *y = tensor_reduce(builder, OP_ADD, terms, (int64_t[]){2}, 1);
    return bias ? tensor_binary(builder, OP_ADD, y, bias) : y;
}

static Value *svdf(const TfStep *step) {
    Value *features = tf_input_of_rank(step, 1, 2, 2), *x = lite_rows(step, tf_input(step, 0), features);
    Value *responses = tensor_matmul(step->builder, x, lower_move_axis(step->builder, features, 0, 1));
    Value *state = lite_svdf_remember(step, responses);
    return lite_svdf_weigh(step, state, tf_input(step, 2));
}

const TfOperator tf_lite_recurrent_operators[] = {
    {"Lite.BidirectionalLstm", bidirectional, CELL_LSTM},
    {"Lite.BidirectionalRnn", bidirectional, CELL_PLAIN},
    {"Lite.Lstm", unidirectional, CELL_LSTM},
    {"Lite.Rnn", unidirectional, CELL_PLAIN},
    {"Lite.Svdf", svdf, 0},
    {0},
};
