// Which nodes of a graph run, and in what order.
#ifndef INGOT_IMPORT_TENSORFLOW_ORDER_H
#define INGOT_IMPORT_TENSORFLOW_ORDER_H

#include "import/tensorflow/tensorflow.h"

typedef struct TfOrder {
    const TfGraph *graph;
    TfNodes nodes;
    TfEdges captures; // what it needs of the graphs around it
    bool has_effects;
    size_t id; // among those of its part
} TfOrder;

struct TfPart {
    Session *session;
    const TfModel *model;
    TfPorts inputs, outputs;
    Table fed;           // the inputs, by edge
    TfOrder main, start; // `start` runs the initializers
    Table by_graph;
    ARRAY(TfOrder *) functions; // each after those that it calls
    size_t node_count;
    const char *obstacle; // of a node that is needed, or null
};

// Stands for the output in an edge that only orders its node first.
#define TF_CONTROL SIZE_MAX

// Fills in the orders of a part that has its ports.
void tf_order_part(TfPart *part);
const TfOrder *tf_order_of(const TfPart *part, const TfFunction *function);

// The input that stands in for an edge, or null.
const TfPort *tf_feed(const TfPart *part, TfEdge edge);
// `node:output`, unless the model has a name for it.
const char *tf_edge_name(const TfPart *part, TfEdge edge);

typedef ARRAY(TfFunction *) TfFunctions;

// Those that a node may run, in the scratch arena.
TfFunctions tf_node_functions(Session *session, const TfNode *node);

#endif
