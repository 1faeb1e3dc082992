// Settles a model's inputs from what the file declares and what the user asks, in the same way for every format.
#ifndef INGOT_IMPORT_INPUTS_H
#define INGOT_IMPORT_INPUTS_H

#include "import/import.h"
#include "ir/builder.h"

typedef struct Input {
    const char *name;
    const Type *type;
    Scaling scaling;
    const void *elements; // as in InputRequest
    bool constant;
    Value *value;
} Input;

typedef struct Inputs {
    Input *items;
    size_t count;
    Weights *weights;
} Inputs;

// One Input for each of the survey's, in the scratch arena. Refuses with everything in the survey that stops the model
// compiling: unsupported operators and types, and unknown dimensions.
Inputs inputs_settle(Module *module, const Survey *survey, const ImportRequest *request);

// Gives each input its value: a literal if it is constant, and otherwise a new parameter of the builder's function.
void inputs_build(const Inputs *inputs, Builder *builder);

typedef ARRAY(const Value *) Sources;

// `x` and all that it is computed from, in its own function and those around it.
Sources value_sources(const Value *x);

// Makes constants of the inputs that `needed` is computed from, after which the caller builds the function afresh.
// If one has no sample, refuses with the flag that would fix it. False if there are no such inputs.
bool inputs_fix_for(const Inputs *inputs, const Value *needed);

#endif
