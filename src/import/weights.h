// Every importer passes each of a model's named weights through here, so that the request can replace or free it.
//
// A free weight is one `opaque` of its first value, in the main function wherever it is used. It is not known, so
// nothing folds it, and bodies take it as a parameter.
#ifndef INGOT_IMPORT_WEIGHTS_H
#define INGOT_IMPORT_WEIGHTS_H

#include "import/import.h"
#include "ir/builder.h"

typedef enum WeightKind {
    WEIGHT_STORED,   // an initializer
    WEIGHT_VARIABLE, // trainable whatever its size
    WEIGHT_FROZEN,   // a variable that the file marks as not trainable
    WEIGHT_CONSTANT, // a node, which is taken for part of the code unless the model stores no weights
    WEIGHT_WRITTEN,  // a variable that is state, and so is never free
} WeightKind;

typedef struct Weight {
    const char *name; // if several have one name, the later ones end in `#2` and so on
    Value *first;     // known; null if the entry does not use the weight
    Value *value;     // null unless it is free. Like `first`, a pass removes it if nothing uses it.
    bool is_named;    // by the request, as one to free
    bool is_fixed;    // it has turned out not to be trainable
    WeightKind kind;
    size_t namesakes; // how many later ones have its name
    const void *key;
} Weight;

// Those of one entry, in the session's arena. They are listed only if the request says something of weights.
struct Weights {
    const ImportRequest *request;
    ARRAY(Weight *) all; // in the order of their first use
    Table by_key, by_name, freed, given;
    bool are_watched, trains_constants;
};

// ---- After the import

// Null if there is none. TensorFlow's `:0` is optional.
Weight *weights_find(const Weights *weights, const char *name);
// Some of the float ones, for a message: `'a', 'b' and 7 more`, or `none`.
const char *weights_text(Session *session, const Weights *weights);
// Makes the free weights known again.
void weights_fix_all(const Weights *weights);

// ---- During the import

Weights *weights_create(Session *session, const ImportRequest *request);

// What the model computes with in the place of `first`, which is known. `key` is the same for each use of one weight.
// If the weights `are_watched`, `first` must be at the end of the main function.
Value *weights_pass(Weights *weights, const void *key, const char *name, WeightKind kind, Value *first);

// Whether the request names it. An importer passes such a weight even if the outputs do not need it.
bool weights_mention(const Weights *weights, const char *name);

// Before each walk.
void weights_reset(const Weights *weights);
// These two return whether they have learnt something, after which the caller builds the function afresh. The first
// fixes the weights that `needed` is computed from, and the second looks at a finished function.
bool weights_fix_for(const Weights *weights, const Value *needed);
bool weights_review(Weights *weights, const Function *function);

#endif
