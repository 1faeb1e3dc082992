// What the operators that have graphs of their own need from the walk.
#ifndef INGOT_IMPORT_ONNX_WALK_H
#define INGOT_IMPORT_ONNX_WALK_H

#include "import/onnx/node.h"
#include "import/walk.h"

// A graph that is an attribute of a node.
typedef struct Body {
    const Node *node;
    const char *name;
    const OnnxGraph *graph;
    const Scope *outer;  // where it finds the names that it does not define
    const Value *index;  // of the `loop` that it is being lowered as, or null
    int64_t most_rounds; // of that loop, or 0 if that is not known
} Body;

// Refuses one that takes another number of inputs, or gives fewer than `least_outputs`.
Body node_body(const Node *node, const char *name, size_t inputs, size_t least_outputs);
// Lowers the graph with `builder`, and returns its outputs.
Item *body_lower(const Body *body, Builder *builder, const Item *inputs);

// The `most_rounds` of the loop around the node whose index is `x`, or 0.
int64_t node_rounds_counted_by(const Node *node, const Value *x);

Walk *node_walk(const Node *node);

#endif
