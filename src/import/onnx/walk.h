// What the operators that have graphs of their own need from the walk.
#ifndef INGOT_IMPORT_ONNX_WALK_H
#define INGOT_IMPORT_ONNX_WALK_H

#include "import/onnx/node.h"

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

// Whether an earlier walk has found that a result of the node must be known, so that it may not become `if` or `loop`.
bool node_must_fold(const Node *node);
// Tells the walk that `x` decides a shape, and why.
_Noreturn void node_fail_unknown(const Node *node, const Value *x, const char *reason);

// Runs `work`, which builds the bodies of an `if` or a `loop`. Returns null if it succeeds. If it is refused for a
// cause that folding the node might remove, returns that cause, and leaves no body behind. A value that had to be known
// is such a cause only if it depends on a parameter of the first body.
const char *node_attempt(const Node *node, void (*work)(void *context), void *context);

#endif
