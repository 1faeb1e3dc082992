// TensorFlow 1's fused recurrent cells. Each gives all its gates, for the sake of its gradient.
#include "import/lower/math.h"
#include "import/tensorflow/walk.h"

enum { INPUT_GATE, MEMORY, FORGET_GATE, OUTPUT_GATE, CANDIDATE, SQUASHED, HIDDEN, LSTM_OUTPUTS };

static Value *vector_input(const TfStep *step, size_t index) { return tf_input_of_rank(step, index, 1, 1); }
static Value *matrix_input(const TfStep *step, size_t index) { return tf_input_of_rank(step, index, 2, 2); }

// `[x, hidden] * weights + bias`, cut into `count` gates as wide as `hidden`.
static void apply_weights(const TfStep *step, Value *x, Value *hidden, size_t weights, size_t bias, Value **gates,
                          int64_t count) {
    Builder *builder = step->builder;
    Value *both = tensor_concat(builder, (Value *[]){x, hidden}, 2, 1);
    Value *sums = tensor_matmul(builder, both, matrix_input(step, weights));
    sums = tensor_binary(builder, OP_ADD, sums, vector_input(step, bias));
    int64_t size = tensor_dimension(hidden, 1);
    if (tensor_dimension(sums, 1) != count * size) session_fail(step->session, "its weights do not fit its state");
    for (int64_t i = 0; i < count; i++) gates[i] = lower_part(builder, sums, 1, i * size, size);
}

static Value *lstm_gate(const TfStep *step, Value *sum, Value *memory, size_t peephole) {
    Builder *builder = step->builder;
    if (tf_integer(step, "use_peephole", 0))
        sum = tensor_binary(builder, OP_ADD, sum, tensor_binary(builder, OP_MUL, memory, vector_input(step, peephole)));
    return tensor_unary(builder, OP_SIGMOID, sum);
}

// Takes `cell` a step further. The weights are the input `first`, and the three peepholes and the bias follow. The
// parameter is the op's version: the second has other defaults, and its forget gate before its candidate.
static void lstm_step(const TfStep *step, Value *x, size_t first, Value **cell) {
    Builder *builder = step->builder;
    bool is_old = step->parameter == 1;
    Value *sums[4];
    apply_weights(step, x, cell[HIDDEN], first, first + 4, sums, 4);
    Value *forget = lower_with_number(builder, OP_ADD, sums[is_old ? 2 : 1], tf_real(step, "forget_bias", is_old));
    cell[INPUT_GATE] = lstm_gate(step, sums[0], cell[MEMORY], first + 1);
    cell[FORGET_GATE] = lstm_gate(step, forget, cell[MEMORY], first + 2);
    cell[CANDIDATE] = tensor_unary(builder, OP_TANH, sums[is_old ? 1 : 2]);
    Value *kept = tensor_binary(builder, OP_MUL, cell[MEMORY], cell[FORGET_GATE]);
    cell[MEMORY] =
        tensor_binary(builder, OP_ADD, tensor_binary(builder, OP_MUL, cell[CANDIDATE], cell[INPUT_GATE]), kept);
    double clip = tf_real(step, "cell_clip", is_old ? 3 : 0);
    if (clip > 0) cell[MEMORY] = lower_clamp(builder, cell[MEMORY], -clip, clip);
    cell[OUTPUT_GATE] = lstm_gate(step, sums[3], cell[MEMORY], first + 3);
    cell[SQUASHED] = tensor_unary(builder, OP_TANH, cell[MEMORY]);
    cell[HIDDEN] = tensor_binary(builder, OP_MUL, cell[SQUASHED], cell[OUTPUT_GATE]);
}

static Value *lstm_cell(const TfStep *step) {
    Value *cell[LSTM_OUTPUTS] = {[MEMORY] = matrix_input(step, 1)};
    cell[HIDDEN] = matrix_input(step, 2);
    lstm_step(step, matrix_input(step, 0), 3, cell);
    for (size_t i = 0; i < LSTM_OUTPUTS; i++) tf_set_output(step, i, cell[i]);
    return NULL;
}

// It is unrolled. The steps from the length on give zeros.
static Value *lstm_sequence(const TfStep *step) {
    Builder *builder = step->builder;
    Value *length = tf_scalar_input(step, 0), *x = tf_input_of_rank(step, 1, 3, 3);
    Value *cell[LSTM_OUTPUTS] = {[MEMORY] = matrix_input(step, 2)};
    cell[HIDDEN] = matrix_input(step, 3);
    int64_t count = tensor_dimension(x, 0);
    if (!count || count > MAX_UNROLLED_ROUNDS)
        session_fail(step->session, "it must have from 1 to %d steps", MAX_UNROLLED_ROUNDS);
    walk_count_steps(step->scope->walk, (size_t)count);
    Values history[LSTM_OUTPUTS] = {0};
    for (int64_t time = 0; time < count; time++) {
        lstm_step(step, lower_element(builder, x, 0, time), 4, cell);
        for (size_t i = 0; i < LSTM_OUTPUTS; i++) ARRAY_PUSH(&step->session->scratch, &history[i], cell[i]);
    }
    Value *times = lower_positions(builder, length->type->element, 0, (Shape){3, {count, 1, 1}});
    Value *is_reached = tensor_binary(builder, OP_LT, times, length);
    for (size_t i = 0; i < LSTM_OUTPUTS; i++) {
        Value *y = lower_stack(builder, history[i].items, history[i].count, 0);
        tf_set_output(step, i, lower_select(builder, is_reached, y, build_bits(builder, y->type, 0)));
    }
    return NULL;
}

static Value *gru_cell(const TfStep *step) {
    enum { RESET, UPDATE, NEW_STATE, STATE, GRU_OUTPUTS };
    Builder *builder = step->builder;
    Value *x = matrix_input(step, 0), *hidden = matrix_input(step, 1), *cell[GRU_OUTPUTS];
    apply_weights(step, x, hidden, 2, 4, cell, 2);
    for (size_t i = RESET; i <= UPDATE; i++) cell[i] = tensor_unary(builder, OP_SIGMOID, cell[i]);
    apply_weights(step, x, tensor_binary(builder, OP_MUL, hidden, cell[RESET]), 3, 5, &cell[NEW_STATE], 1);
    cell[NEW_STATE] = tensor_unary(builder, OP_TANH, cell[NEW_STATE]);
    Value *kept = tensor_binary(builder, OP_MUL, cell[UPDATE], tensor_binary(builder, OP_SUB, hidden, cell[NEW_STATE]));
    cell[STATE] = tensor_binary(builder, OP_ADD, kept, cell[NEW_STATE]);
    for (size_t i = 0; i < GRU_OUTPUTS; i++) tf_set_output(step, i, cell[i]);
    return NULL;
}

const TfOperator tf_cell_operators[] = {
    {"BlockLSTM", lstm_sequence, 1},
    {"BlockLSTMV2", lstm_sequence, 2},
    {"GRUBlockCell", gru_cell, 0},
    {"LSTMBlockCell", lstm_cell, 1},
    {0},
};
