// The LSTM on bytes, whose gates and memory have 16 bits. The gates lie side by side, so that a step is one product.
#include "base/integer.h"
#include "import/lower/quantize.h"
#include "import/tflite/quantized.h"
#include "ir/control_flow.h"

// The first input of each kind.
enum { INPUT_WEIGHTS = 1, STATE_WEIGHTS = 5, PEEPHOLES = 9, BIASES = 12, PROJECTION = 16, STATE = 18, NORMS = 20 };
enum { INPUT_GATE, FORGET_GATE, CANDIDATE, OUTPUT_GATE, GATE_COUNT };
enum { HIDDEN_INTERMEDIATE = 4, GATE_WHOLE_BITS = 3 };

static const float gate_scale = 0x1p-12F;

typedef struct Lstm {
    const TfStep *step;
    Builder *builder;
    Quantized input, state, memory, hidden; // the last is the state before any projection
    int first_gate;                         // the input gate may be left to follow from the next
    int memory_whole_bits;
    int64_t size;
} Lstm;

static Value *input_of_shape(const Lstm *lstm, size_t index, Shape shape) {
    return lower_reshape(lstm->builder, tf_input(lstm->step, index), shape);
}

static Value *saturate(Builder *builder, Value *x) { return lower_clamp(builder, x, INT16_MIN, INT16_MAX); }

// `x` times `count` matrices of `rows` each, side by side and on the given scale. Biases count from 1, or are 0.
static Value *project(const Lstm *lstm, Quantized x, size_t first, size_t count, int64_t rows, size_t first_bias,
                      float scale) {
    Builder *builder = lstm->builder;
    int64_t depth = tensor_dimension(x.q, tensor_rank(x.q) - 1);
    Value *matrices[GATE_COUNT];
    for (size_t i = 0; i < count; i++) matrices[i] = input_of_shape(lstm, first + i, (Shape){2, {rows, depth}});
    Rescaling *channels = NEW_ARRAY(builder_module(builder)->scratch, Rescaling, count * (size_t)rows),
              *next = channels;
    for (size_t i = 0; i < count; i++) {
        Quantized weights = quantized_input(lstm->step, first + i);
        if (weights.element != ELEMENT_I8 || !depth) session_fail(lstm->step->session, "its weights must be int8");
        Value *bias = first_bias ? input_of_shape(lstm, first_bias + i, (Shape){1, {rows}}) : NULL;
        const int32_t *biases =
            bias ? tf_known_elements(lstm->step, tensor_convert(builder, bias, ELEMENT_I32), "bias") : NULL;
        Multiplier multiplier = multiplier_of(weights.scale * x.scale / scale);
        for (int64_t k = 0; k < rows; k++)
            *next++ = (Rescaling){.multiplier = multiplier, .bound = depth * 128 * 255, .bias = biases ? biases[k] : 0};
    }
    Value *weights = lower_center(builder, tensor_concat(builder, matrices, count, 0), NULL, ELEMENT_I32);
    weights = lower_move_axis(builder, weights, 0, 1);
    return fixed_rescale_channels(builder, lower_matmul(builder, quantized_factor(builder, x), weights), channels,
                                  next - channels);
}

static Value *project_to_gates(const Lstm *lstm, Quantized x, size_t weights, size_t biases) {
    size_t first = (size_t)lstm->first_gate;
    return project(lstm, x, weights + first, GATE_COUNT - first, lstm->size, biases ? biases + first : 0, gate_scale);
}

static Value *gate(const Lstm *lstm, Value *sums, int which, Value *memory) {
    Builder *builder = lstm->builder;
    Value *sum = lower_part(builder, sums, 1, (which - lstm->first_gate) * lstm->size, lstm->size);
    if (which == CANDIDATE) return fixed_tanh((Fixed){builder, 16}, sum, GATE_WHOLE_BITS);
    size_t index = PEEPHOLES + (size_t)smaller(which, 2);
    if (tf_optional_input(lstm->step, index)) {
        float scale = lstm->memory.scale * quantized_input(lstm->step, index).scale / gate_scale;
        Value *weights = tensor_convert(builder, input_of_shape(lstm, index, (Shape){1, {lstm->size}}), ELEMENT_I32);
        Value *seen = fixed_rescale(builder, tensor_binary(builder, OP_MUL, memory, weights), scale, 1 << 30);
        sum = saturate(builder, tensor_binary(builder, OP_ADD, sum, seen));
    }
    return fixed_logistic((Fixed){builder, 16}, sum, GATE_WHOLE_BITS);
}

static Value *clip(const Lstm *lstm, Value *x, const char *option, float scale, int32_t largest) {
    float limit = (float)tf_real(lstm->step, option, 0) / scale;
    return limit >= 1 ? lower_clamp(lstm->builder, x, limit < (float)largest ? -(int32_t)limit : -largest,
                                    limit < (float)largest ? (int32_t)limit : largest)
                      : x;
}

// Replaces the state and the memory.
static void take_step(const Lstm *lstm, Value *input_sums, Value **carried) {
    Builder *builder = lstm->builder;
    Quantized state = lstm->state, hidden = lstm->hidden;
    state.q = carried[0];
    Value *sums = project_to_gates(lstm, state, STATE_WEIGHTS, 0);
    sums = saturate(builder, tensor_binary(builder, OP_ADD, sums, input_sums));
    Value *memory = tensor_convert(builder, carried[1], ELEMENT_I32), *kept = gate(lstm, sums, FORGET_GATE, memory);
    Value *taken = lstm->first_gate
                       ? tensor_binary(builder, OP_SUB, lower_number(builder, ELEMENT_I32, INT16_MAX), kept)
                       : gate(lstm, sums, INPUT_GATE, memory);
    Value *fresh = tensor_binary(builder, OP_MUL, taken, gate(lstm, sums, CANDIDATE, NULL));
    fresh = fixed_shift_right(builder, fresh, 15 + lstm->memory_whole_bits);
    memory = fixed_shift_right(builder, tensor_binary(builder, OP_MUL, kept, memory), 15);
    memory = saturate(builder, tensor_binary(builder, OP_ADD, memory, fresh));
    memory = clip(lstm, memory, "cell_clip", lstm->memory.scale, INT16_MAX);
    carried[1] = tensor_convert(builder, memory, ELEMENT_I16);

    Value *shown = gate(lstm, sums, OUTPUT_GATE, memory);
    shown = tensor_binary(builder, OP_MUL, shown, fixed_tanh((Fixed){builder, 16}, memory, lstm->memory_whole_bits));
    carried[0] = hidden.q = quantized_rescale(builder, shown, 0x1p-30F / hidden.scale, 1 << 30, hidden);
    if (!tf_optional_input(lstm->step, PROJECTION)) return;
    size_t bias = tf_optional_input(lstm->step, PROJECTION + 1) ? PROJECTION + 1 : 0;
    Value *projected = project(lstm, hidden, PROJECTION, 1, tensor_dimension(state.q, 1), bias, state.scale);
    carried[0] = clip(lstm, quantized_finish(builder, projected, state), "proj_clip", state.scale, INT8_MAX);
}

static Lstm describe(const TfStep *step) {
    Lstm lstm = {.step = step, .builder = step->builder, .input = quantized_input(step, 0)};
    Quantization hidden = lite_intermediate_quantization(step, HIDDEN_INTERMEDIATE);
    if (lstm.input.element != ELEMENT_I8 || tf_optional_input(step, NORMS + FORGET_GATE) || hidden.count != 1 ||
        step->node->operands->intermediates.count != HIDDEN_INTERMEDIATE + 1 ||
        hidden.zeros[0] != (int8_t)hidden.zeros[0])
        session_fail(step->session, "of the integer LSTMs, only that with int8 inputs, gates of 16 bits and no layer "
                                    "normalization is supported\nConvert the model with float activations.");
    lstm.state = quantized_input(step, STATE);
    lstm.memory = quantized_input(step, STATE + 1);
    // On its way to a projection, TFLite gives the state the opposite zero point.
    int32_t zero =
        (int32_t)(tf_optional_input(step, PROJECTION) ? smaller(-hidden.zeros[0], INT8_MAX) : hidden.zeros[0]);
    lstm.hidden = (Quantized){NULL, ELEMENT_I8, hidden.scales[0], zero, INT8_MIN - zero, INT8_MAX - zero};
    lstm.first_gate = !tf_optional_input(step, INPUT_WEIGHTS);
    lstm.size = tensor_dimension(tf_input_of_rank(step, INPUT_WEIGHTS + FORGET_GATE, 2, 2), 0);
    lstm.memory_whole_bits = multiplier_of(lstm.memory.scale * 1.4).exponent + 14;
    if (lstm.state.element != ELEMENT_I8 || !has_16_bits(lstm.memory) || lstm.memory_whole_bits < 0 ||
        lstm.memory_whole_bits > 6)
        session_fail(step->session, "its state must be int8, and its memory int16 with a scale from 2^-15 to 2^-9");
    return lstm;
}

// The parameter says whether the input is a sequence.
static Value *lower_lstm(const TfStep *step) {
    Builder *builder = step->builder;
    Lstm lstm = describe(step);
    int time_axis = step->parameter && !tf_integer(step, "time_major", 0), rank = 2 + step->parameter;
    int64_t batch = tensor_dimension(tf_input_of_rank(step, 0, rank, rank), step->parameter && !time_axis);
    int64_t outputs = tensor_dimension(tf_input_of_rank(step, STATE_WEIGHTS + FORGET_GATE, 2, 2), 1);
    if (!lstm.input.q->type->element_count || (outputs != lstm.size && !tf_optional_input(step, PROJECTION)))
        session_fail(step->session, "its input is empty, or its weights do not fit together");
    Value *sums = saturate(builder, project_to_gates(&lstm, lstm.input, INPUT_WEIGHTS, BIASES)), *results[3] = {0};
    results[0] = input_of_shape(&lstm, STATE, (Shape){2, {batch, outputs}});
    results[1] = input_of_shape(&lstm, STATE + 1, (Shape){2, {batch, lstm.size}});
    if (step->parameter) {
        sums = lower_move_axis(builder, sums, time_axis, 0);
        Value *steps = lower_number(builder, ELEMENT_I64, (double)tensor_dimension(sums, 0));
        TensorLoop loop = tensor_loop_begin(builder, steps, results, 2, &sums, 1);
        Value *next[] = {loop.carried[0], loop.carried[1]};
        lstm.builder = &loop.body;
        take_step(&lstm, loop.slices[0], next);
        tensor_loop_end(builder, &loop, NULL, (Value *[]){next[0], next[1], next[0]}, 1, results);
    } else {
        take_step(&lstm, sums, results);
    }
    tf_set_output(step, 1, lower_reshape(builder, results[0], shape_of(lstm.state.q->type)));
    tf_set_output(step, 2, lower_reshape(builder, results[1], shape_of(lstm.memory.q->type)));
    return step->parameter ? lower_move_axis(builder, results[2], 0, time_axis) : results[0];
}

const TfOperator tf_quantized_lstm_operators[] = {
    {"Quantized.LSTM", lower_lstm, false},
    {"Quantized.UNIDIRECTIONAL_SEQUENCE_LSTM", lower_lstm, true},
    {0},
};
