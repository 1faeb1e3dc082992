// Structured control flow over tensors: `if` and `loop`, whose bodies are local tensor functions.
//
// While a body is being built, its ops may use any value of the functions around it. Ending it copies the known ones
// in, and turns the others into further parameters.
#ifndef INGOT_IR_CONTROL_FLOW_H
#define INGOT_IR_CONTROL_FLOW_H

#include "ir/builder.h"

static inline bool is_control_flow(const Op *op) { return op->code == OP_IF || op->code == OP_LOOP; }

// The bodies of any op: two for an `if`, one for a `loop`.
size_t body_count(const Value *value);
static inline Function *body_of(const Value *value, size_t index) { return value->attributes[index].symbol->function; }

typedef struct LoopParts {
    Function *body;
    size_t carried, scanned, stacked;
    bool stops;
} LoopParts;

LoopParts loop_parts(const Value *loop);

// Null if the op's operands and result fit its bodies; otherwise why they do not.
const char *control_flow_check(Module *module, const Value *value);

// Repeats a known value of any function, so that one of a body can be used outside it.
Value *build_known_copy(const Builder *builder, Value *known);

// Starts one branch of an `if`, with the origin of `outer`.
Builder branch_begin(const Builder *outer);

typedef struct Branch {
    Builder *builder;
    Value *const *results;
} Branch;

// Ends both branches, which give `count` results of the same types. The condition is a bool of rank 0.
void tensor_if(Builder *builder, Value *condition, Branch if_true, Branch if_false, size_t count, Value **results);

// A loop runs `trips` times, or until its body says to stop. Each round gets the carried values of the round before,
// and the next slice along the first axis of each scanned tensor. It may also give slices, which are stacked along a
// new first axis. To scan or stack, `trips` must be a positive `const` and the body must never stop early.
typedef struct TensorLoop {
    Builder body;
    Value *index;    // i64 of rank 0, from 0
    Value **carried; // at the start of a round
    Value **slices;  // of the scanned tensors
    size_t carried_count, scanned_count;
    Values operands;
} TensorLoop;

// `trips` is an i64 of rank 0. If it is not positive, the results are the initial values.
TensorLoop tensor_loop_begin(Builder *builder, Value *trips, Value *const *initial, size_t carried_count,
                             Value *const *scanned, size_t scanned_count);
// `go_on` is a bool of rank 0, or null for true. `outputs` holds the next carried values and then `stacked_count`
// slices, and `results` gets the last carried values and then the stacks.
void tensor_loop_end(Builder *builder, TensorLoop *loop, Value *go_on, Value *const *outputs, size_t stacked_count,
                     Value **results);

#endif
