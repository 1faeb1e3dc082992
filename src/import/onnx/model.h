// An ONNX file as plain structs in the scratch arena. Tensors and attributes stay in the file until they are asked for.
#ifndef INGOT_IMPORT_ONNX_MODEL_H
#define INGOT_IMPORT_ONNX_MODEL_H

#include "import/protobuf.h"

// AttributeProto.AttributeType.
typedef enum OnnxKind {
    ONNX_FLOAT = 1,
    ONNX_INT = 2,
    ONNX_STRING = 3,
    ONNX_TENSOR = 4,
    ONNX_FLOATS = 6,
    ONNX_INTS = 7,
    ONNX_STRINGS = 8,
    ONNX_SPARSE_TENSOR = 11,
} OnnxKind;

// The fields of an AttributeProto.
enum {
    ONNX_FIELD_FLOAT = 2,
    ONNX_FIELD_INT = 3,
    ONNX_FIELD_STRING = 4,
    ONNX_FIELD_TENSOR = 5,
    ONNX_FIELD_GRAPH = 6,
    ONNX_FIELD_FLOATS = 7,
    ONNX_FIELD_INTS = 8,
    ONNX_FIELD_STRINGS = 9,
    ONNX_FIELD_SPARSE_TENSOR = 22,
};

typedef struct OnnxGraph OnnxGraph;
typedef struct Scope Scope;

typedef struct OnnxAttribute {
    const char *name;
    int64_t kind; // an OnnxKind, or one that no operator here takes
    Message message;
    const OnnxGraph *graph; // or null
    const char *reference;  // the attribute of the enclosing function that it stands for, or null
    const Scope *home;      // in a call that is being lowered, where the attribute was written
} OnnxAttribute;
typedef ARRAY(OnnxAttribute) OnnxAttributes;

typedef struct OnnxNode {
    const char *name;      // its first output's, if the file gives none
    const char *type;      // with its domain in front, unless that is the standard one
    const char *callee;    // the type, and its overload if it has one
    Names inputs, outputs; // an optional one that is left out is ""
    OnnxAttributes attributes;
    Names reads; // its inputs, and what its subgraphs capture
    enum { ONNX_UNNEEDED, ONNX_NEEDED, ONNX_WAITING, ONNX_ORDERED } state;
} OnnxNode;

typedef struct OnnxWeight {
    const char *name;
    Message message;
    bool sparse;
} OnnxWeight;

// What a name stands for. With neither a node nor a weight, it is an input.
typedef struct OnnxDefinition {
    size_t id; // below the graph's `definition_count`, for side tables
    OnnxNode *node;
    const OnnxWeight *weight;
} OnnxDefinition;

struct OnnxGraph {
    ARRAY(DeclaredPort) inputs, outputs; // weights are not inputs, even where the file lists them so
    ARRAY(OnnxWeight) weights;
    ARRAY(OnnxNode) nodes;
    size_t weight_bytes, node_count; // in its subgraphs too
    Message message;                 // for what is read only on demand

    Table definitions;
    size_t definition_count;
    ARRAY(const OnnxNode *) order; // the nodes that the outputs need, each after those that it reads
    Names captures;                // the names that it takes from the graphs around it
};

typedef struct OnnxFunction {
    size_t id;     // below the model's `function_count`, for side tables
    int64_t opset; // as in the model
    OnnxAttributes defaults;
    OnnxGraph graph;
} OnnxFunction;

typedef struct OnnxModel {
    int64_t opset; // of the standard domain; 0 if the model does not use that
    const OnnxGraph *graph;
    Table functions;
    size_t function_count, node_count; // the nodes of all graphs and functions
} OnnxModel;

const OnnxModel *onnx_read(Session *session, const Source *source);

// The model's own function that the node calls, or null.
const OnnxFunction *onnx_callee(const OnnxModel *model, const OnnxNode *node);
// Null if there is none of that name.
const OnnxAttribute *onnx_attribute(const OnnxAttributes *attributes, const char *name);
// What the file declares of an inner value. Its type is "undefined" if that is nothing.
DeclaredPort onnx_declared_value(const OnnxGraph *graph, const char *name);

// Fills in the second half of a graph from the first.
void onnx_order_graph(Session *session, OnnxGraph *graph);
// Null if the graph does not define the name.
const OnnxDefinition *onnx_definition(const OnnxGraph *graph, const char *name);

#endif
