// What does not depend on the state is done for all steps at once, in one matmul before the loop. A step is then a
// matmul on the state and element-wise ops, which fuse.
#include "import/lower/recurrent.h"

#include "import/lower/math.h"
#include "ir/control_flow.h"

static Value *add(Builder *builder, Value *x, Value *y) { return tensor_binary(builder, OP_ADD, x, y); }
static Value *multiply(Builder *builder, Value *x, Value *y) { return tensor_binary(builder, OP_MUL, x, y); }

static Value *unless_negative(Builder *builder, Value *x, Value *otherwise) {
    return lower_select(builder, lower_with_number(builder, OP_LT, x, 0), otherwise, x);
}

static Value *apply(Builder *builder, GateFunction function, Value *x) {
    switch (function.kind) {
    case GATE_SIGMOID: return tensor_unary(builder, OP_SIGMOID, x);
    case GATE_TANH: return tensor_unary(builder, OP_TANH, x);
    case GATE_RELU: return lower_with_number(builder, OP_MAX, x, 0);
    case GATE_SOFTSIGN: return lower_function(builder, MATH_SOFTSIGN, x);
    case GATE_SOFTPLUS: return lower_function(builder, MATH_SOFTPLUS, x);
    case GATE_LEAKY_RELU: return unless_negative(builder, x, lower_scale(builder, x, function.alpha));
    case GATE_THRESHOLDED_RELU: {
        Value *low = lower_with_number(builder, OP_LE, x, function.alpha);
        return lower_select(builder, low, build_float(builder, x->type, 0), x);
    }
    case GATE_ELU:
        return unless_negative(builder, x, lower_scale(builder, tensor_unary(builder, OP_EXPM1, x), function.alpha));
    case GATE_CLAMP: return lower_clamp(builder, x, function.alpha, function.beta);
    case GATE_SCALED_TANH:
        return lower_scale(builder, tensor_unary(builder, OP_TANH, lower_scale(builder, x, function.beta)),
                           function.alpha);
    case GATE_HARD_SIGMOID: return lower_hard_sigmoid(builder, x, function.alpha, function.beta);
    default: return lower_with_number(builder, OP_ADD, lower_scale(builder, x, function.alpha), function.beta);
    }
}

// ---- One step

typedef struct Step {
    Builder *builder;
    const Recurrence *layer;
    int64_t size;
} Step;

static Value *clip(Builder *builder, Value *x, double bound) {
    return bound > 0 ? lower_clamp(builder, x, -bound, bound) : x;
}

static Value *activate(const Step *step, int function, Value *x) {
    return apply(step->builder, step->layer->functions[function], clip(step->builder, x, step->layer->clip));
}

// `count` gates from `first`, along `axis`.
static Value *gates(const Step *step, Value *x, int axis, int first, int count) {
    return lower_part(step->builder, x, axis, first * step->size, count * step->size);
}

static Value *gate(const Step *step, Value *x, int index) { return gates(step, x, tensor_rank(x) - 1, index, 1); }

static Value *project(Builder *builder, Value *x, Value *weights) {
    return lower_matmul(builder, x, tensor_transpose(builder, weights, (int64_t[]){1, 0}));
}

static Value *normalize(const Step *step, Value *sum, int index) {
    Builder *builder = step->builder;
    if (!step->layer->norm_scales) return sum;
    sum = lower_standardize(builder, sum, (bool[MAX_RANK]){false, true}, true, 1e-8).value;
    sum = multiply(builder, sum, gate(step, step->layer->norm_scales, index));
    return add(builder, sum, gate(step, step->layer->norm_shifts, index));
}

static Value *project_hidden(const Step *step, Value *hidden) {
    const Recurrence *layer = step->layer;
    if (!layer->projection) return hidden;
    hidden = project(step->builder, hidden, layer->projection);
    if (layer->projection_bias) hidden = add(step->builder, hidden, layer->projection_bias);
    return clip(step->builder, hidden, layer->projection_clip);
}

static Value *lstm_gate(const Step *step, Value *sums, int index, Value *memory) {
    Builder *builder = step->builder;
    Value *sum = gate(step, sums, index), *peepholes = step->layer->peepholes;
    if (peepholes) sum = add(builder, sum, multiply(builder, lower_element(builder, peepholes, 0, index), memory));
    return activate(step, 0, normalize(step, sum, index));
}

static CellState lstm_step(const Step *step, Value *input, CellState state) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    Builder *builder = step->builder;
    Value *sums = add(builder, project(builder, state.hidden, step->layer->state_weights), input);
    Value *taken = lstm_gate(step, sums, INPUT, state.memory);
    Value *kept = step->layer->coupled ? lower_number_with(builder, OP_SUB, 1, taken)
                                       : lstm_gate(step, sums, FORGET, state.memory);
    Value *fresh = multiply(builder, taken, activate(step, 1, normalize(step, gate(step, sums, CANDIDATE), CANDIDATE)));
    Value *memory = clip(builder, add(builder, multiply(builder, kept, state.memory), fresh), step->layer->memory_clip);
    Value *shown = lstm_gate(step, sums, OUTPUT, memory);
    Value *hidden = multiply(builder, shown, apply(builder, step->layer->functions[2], memory));
    return (CellState){project_hidden(step, hidden), memory};
}

enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE };

static Value *gru_gate(const Step *step, Value *products, Value *input, int index) {
    Value *product = gate(step, products, index);
    return activate(step, 0, add(step->builder, product, gate(step, input, index)));
}

static Value *gru_step(const Step *step, Value *input, Value *hidden) {
    Builder *builder = step->builder;
    const Recurrence *layer = step->layer;
    Value *weights = layer->state_weights, *recalled;
    Value *products = project(builder, hidden, gates(step, weights, 0, 0, layer->reset_after_matmul ? 3 : 2));
    Value *reset = gru_gate(step, products, input, GRU_RESET);
    if (layer->reset_after_matmul) {
        recalled = gate(step, products, GRU_CANDIDATE);
        if (layer->state_bias) recalled = add(builder, recalled, gate(step, layer->state_bias, GRU_CANDIDATE));
        recalled = multiply(builder, reset, recalled);
    } else {
        Value *remembered = multiply(builder, reset, hidden);
        recalled = project(builder, remembered, gates(step, weights, 0, GRU_CANDIDATE, 1));
    }
    Value *candidate = activate(step, 1, add(builder, recalled, gate(step, input, GRU_CANDIDATE)));
    Value *update = gru_gate(step, products, input, GRU_UPDATE);
    Value *fresh = multiply(builder, lower_number_with(builder, OP_SUB, 1, update), candidate);
    return add(builder, fresh, multiply(builder, update, hidden));
}

// Advances the state and returns the step's output. `active` is [batch], or null.
static Value *take_step(const Step *step, Value *input, Value *active, CellState *state) {
    Builder *builder = step->builder;
    const CellState before = *state;
    switch (step->layer->cell) {
    case CELL_LSTM: *state = lstm_step(step, input, before); break;
    case CELL_GRU: state->hidden = gru_step(step, input, before.hidden); break;
    case CELL_PLAIN:
        state->hidden =
            activate(step, 0, add(builder, project(builder, before.hidden, step->layer->state_weights), input));
        break;
    }
    Value *output = state->hidden;
    if (!active) return output;
    active = lower_along(builder, active, 0, shape_of(output->type));
    state->hidden = lower_select(builder, active, output, before.hidden);
    if (before.memory) state->memory = lower_select(builder, active, state->memory, before.memory);
    return lower_select(builder, active, output, build_float(builder, output->type, 0));
}

// ---- All steps

static Value *project_inputs(const Step *step, Value *x) {
    Builder *builder = step->builder;
    const Recurrence *layer = step->layer;
    Value *products = project(builder, x, layer->input_weights), *bias = layer->state_bias;
    if (!bias) return products;
    if (layer->reset_after_matmul) {
        bias = gates(step, bias, 0, 0, GRU_CANDIDATE);
        bias = tensor_pad(builder, bias, lower_number(builder, x->type->element, 0), (int64_t[]){0}, &step->size);
    }
    return add(builder, products, add(builder, layer->input_bias, bias));
}

CellState lower_recurrence(Builder *builder, const Recurrence *layer, Value *x, CellState state, Value **history) {
    Step step = {builder, layer, tensor_dimension(state.memory ? state.memory : state.hidden, 1)};
    int64_t steps = tensor_dimension(x, 0);
    Value *scanned[] = {project_inputs(&step, x), layer->active};
    size_t scanned_count = layer->active ? 2 : 1, carried_count = state.memory ? 2 : 1;
    if (steps <= 1) {
        for (size_t i = 0; steps && i < scanned_count; i++) scanned[i] = lower_element(builder, scanned[i], 0, 0);
        Value *output = steps ? take_step(&step, scanned[0], scanned[1], &state) : state.hidden;
        if (history)
            *history =
                lower_expand(builder, output, (Shape){3, {steps, tensor_dimension(x, 1), tensor_dimension(output, 1)}});
        return state;
    }

    for (size_t i = 0; layer->reverse && i < scanned_count; i++) scanned[i] = lower_reverse(builder, scanned[i], 0);
    TensorLoop loop = tensor_loop_begin(builder, lower_number(builder, ELEMENT_I64, (double)steps),
                                        (Value *[]){state.hidden, state.memory}, carried_count, scanned, scanned_count);
    step.builder = &loop.body;
    state = (CellState){loop.carried[0], state.memory ? loop.carried[1] : NULL};
    Value *output = take_step(&step, loop.slices[0], layer->active ? loop.slices[1] : NULL, &state);
    Value *outputs[] = {state.hidden, state.memory ? state.memory : output, output}, *results[3];
    tensor_loop_end(builder, &loop, NULL, outputs, history ? 1 : 0, results);
    if (history) *history = layer->reverse ? lower_reverse(builder, results[carried_count], 0) : results[carried_count];
    return (CellState){results[0], state.memory ? results[1] : NULL};
}
