// One direction of a recurrent layer, as a loop over its steps.
#ifndef INGOT_IMPORT_LOWER_RECURRENT_H
#define INGOT_IMPORT_LOWER_RECURRENT_H

#include "import/lower/lower.h"

// Weights and biases hold a cell's gates one after another, in the order given here.
typedef enum Cell {
    CELL_PLAIN,
    CELL_GRU,  // update, reset, candidate
    CELL_LSTM, // input, output, forget, candidate
} Cell;

static inline int cell_gate_count(Cell cell) { return cell == CELL_LSTM ? 4 : cell == CELL_GRU ? 3 : 1; }

typedef enum GateKind {
    GATE_SIGMOID,
    GATE_TANH,
    GATE_RELU,
    GATE_SOFTSIGN,
    GATE_SOFTPLUS,
    GATE_LEAKY_RELU, // those from here on have an alpha
    GATE_THRESHOLDED_RELU,
    GATE_ELU,
    GATE_AFFINE, // and those from here on a beta
    GATE_SCALED_TANH,
    GATE_HARD_SIGMOID,
    GATE_CLAMP,
} GateKind;

typedef struct GateFunction {
    GateKind kind;
    double alpha, beta;
} GateFunction;

// Both are [batch, size], but for a projection of the first. Only an LSTM has the second.
typedef struct CellState {
    Value *hidden, *memory;
} CellState;

// All tensors but `active` have one float type.
typedef struct Recurrence {
    Cell cell;
    Value *input_weights, *state_weights; // [gates * size, input size] and [gates * size, size]
    Value *input_bias, *state_bias;       // [gates * size], or both null
    Value *peepholes;                     // [3, size], or null
    Value *active;                        // bool [steps, batch], or null. Any other step keeps the state, and gives 0
    GateFunction functions[3];            // for the gates, the candidate, and an LSTM's memory on its way out
    double clip;                          // if positive, bounds what the first two functions get
    bool reverse;
    bool coupled;            // an LSTM forgets as much as it takes in
    bool reset_after_matmul; // of a GRU
    // The rest is for an LSTM, and may be null or 0.
    Value *norm_scales, *norm_shifts;    // [gates * size]: each gate's sum is standardized, and then given these
    Value *projection, *projection_bias; // [hidden size, size] and [hidden size]
    double memory_clip, projection_clip;
} Recurrence;

// Runs over `x`, which is [steps, batch, input size], and returns the last state. Unless `history` is null, it gets the
// hidden state of every step.
CellState lower_recurrence(Builder *builder, const Recurrence *layer, Value *x, CellState state, Value **history);

#endif
