// What the variables hold at the walk's place in the program.
//
// A variable is taken to be constant until something writes it. The walk then starts again, with it as state. Writes
// are logged, so that those of a branch or a loop's body can be found and taken back.
#ifndef INGOT_IMPORT_TENSORFLOW_VARIABLES_H
#define INGOT_IMPORT_TENSORFLOW_VARIABLES_H

#include "import/tensorflow/walk.h"

typedef struct TfVariable {
    const char *name;
    bool is_reference; // as in TensorFlow 1: any op may take it in the place of its value
    bool is_temporary; // lasts for one call, and so is never state
    bool is_frozen;    // is not to be trained
    bool is_replaced;  // an initializer writes it, or would if it were not refused, so the file's value does not hold
    bool is_state;     // which lasts from one walk to the next
    Value *first;      // known, or null if nothing gives it a first value
    Value *value;
    // If the model writes it although it has no first value: its type and, once the model asks, a variable that says
    // whether it has been written.
    const Type *late_type;
    struct TfVariable *initialized;
    size_t mark; // for `tf_take_back_writes`
} TfVariable;

typedef struct TfWrite {
    TfVariable *variable;
    Value *value;
} TfWrite;

typedef ARRAY(TfWrite) TfWrites;

typedef struct TfVariables {
    Table by_name;
    ARRAY(TfVariable *) all, states; // the second in the order of their parameters
    TfVariable failed;               // whether an assertion has
    TfWrites log;                    // with the values before
    size_t marks;
    bool are_starting;    // the initializers are running
    const char *obstacle; // why one of those could not, or null
} TfVariables;

// These three go before the initializers, between them and the main graph, and after that. The last adds the state to
// the function's results.
void tf_variables_reset(const TfScope *scope);
void tf_variables_start(const TfScope *scope);
void tf_variables_finish(const TfScope *scope, Values *results);

// The variable that the step's node stands for.
TfVariable *tf_declare_variable(const TfStep *step, bool is_reference);
TfVariable *tf_variable_input(const TfStep *step, size_t index);
Value *tf_read_variable(const TfStep *step, const TfVariable *variable);
void tf_write_variable(const TfStep *step, TfVariable *variable, Value *value);
// A write that an op makes, unlike those that hand values into and out of bodies.
void tf_assign_variable(const TfStep *step, TfVariable *variable, Value *value);
// A bool of rank 0.
Value *tf_is_initialized(const TfStep *step, TfVariable *variable);

static inline size_t tf_write_count(const TfStep *step) { return step->scope->variables->log.count; }
// Undoes all writes but the first `count`. Returns the last value that each of their variables had.
TfWrites tf_take_back_writes(const TfStep *step, size_t count);

#endif
