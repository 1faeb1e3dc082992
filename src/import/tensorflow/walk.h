// What the ops that have graphs or state need from the walk.
#ifndef INGOT_IMPORT_TENSORFLOW_WALK_H
#define INGOT_IMPORT_TENSORFLOW_WALK_H

#include "import/tensorflow/node.h"
#include "import/tensorflow/order.h"
#include "import/walk.h"

typedef struct TfOutputs {
    TfItem *items;
    size_t count, capacity;
} TfOutputs;

// One lowering of a graph.
typedef struct TfScope TfScope;
struct TfScope {
    Walk *walk;
    const TfPart *part;
    const Table *operators;
    struct TfVariables *variables;
    const TfOrder *order;
    Builder *builder;
    TfOutputs *outputs;   // by node
    bool *is_after_write; // by node: it writes a variable, or waits for one that does
    const TfScope *outer;
    const Place *owner;
    const char *role; // of the graph in its owner
    int depth;
};

// A graph that a node runs.
typedef struct TfBody {
    const TfStep *step;
    const char *role;
    const TfOrder *order;
} TfBody;

// Refuses an attribute that is null or no function.
TfBody tf_body(const TfStep *step, const TfAttribute *attribute, const char *role);
// Lowers the graph with `builder`, and returns its results. Refuses one that takes another number of arguments.
TfOutputs tf_lower_body(const TfBody *body, Builder *builder, const TfItem *arguments, size_t count);

#endif
