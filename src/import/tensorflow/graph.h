// A graph of TensorFlow's ops. The readers of GraphDef, SavedModel, MLIR and TFLite all make this, and one walk lowers
// it, so an op is lowered once for the four.
#ifndef INGOT_IMPORT_TENSORFLOW_GRAPH_H
#define INGOT_IMPORT_TENSORFLOW_GRAPH_H

#include "import/import.h"

// Numbered as TensorFlow's DataType. A reader strips the mark of a reference, and may keep a number that is not listed.
typedef enum TfType {
    TF_UNKNOWN = 0,
    TF_FLOAT = 1,
    TF_DOUBLE = 2,
    TF_INT32 = 3,
    TF_UINT8 = 4,
    TF_INT16 = 5,
    TF_INT8 = 6,
    TF_STRING = 7,
    TF_COMPLEX64 = 8,
    TF_INT64 = 9,
    TF_BOOL = 10,
    TF_QINT8 = 11,
    TF_QUINT8 = 12,
    TF_QINT32 = 13,
    TF_BFLOAT16 = 14,
    TF_QINT16 = 15,
    TF_QUINT16 = 16,
    TF_UINT16 = 17,
    TF_COMPLEX128 = 18,
    TF_HALF = 19,
    TF_RESOURCE = 20,
    TF_VARIANT = 21,
    TF_UINT32 = 22,
    TF_UINT64 = 23,
} TfType;

const char *tf_type_name(TfType type);
// False for a type that Ingot lacks, and for a complex one.
bool tf_type_element(TfType type, Element *element);

typedef struct TfShape {
    int rank;             // -1 if unknown
    const int64_t *sizes; // -1 where unknown
} TfShape;

typedef struct TfTensor {
    TfType type;
    TfShape shape;
    // In the file wherever it holds them densely. If there are too few, the last repeats; if there are none, all are 0.
    // Each string ends with a zero byte.
    Data elements;
} TfTensor;

typedef struct TfGraph TfGraph;
typedef struct TfNode TfNode;
typedef struct TfModel TfModel;

// A graph that is read only when something reaches it, since most of a SavedModel's are never called.
typedef struct TfFunction TfFunction;
struct TfFunction {
    const char *name;
    TfGraph *graph;
    TfGraph *(*read)(const TfFunction *function); // gives `graph` if that is null
    const void *context;                          // the reader's
};

typedef enum TfKind {
    TF_KIND_INTEGER, // booleans too
    TF_KIND_REAL,
    TF_KIND_TEXT,
    TF_KIND_TYPE,
    TF_KIND_SHAPE,
    TF_KIND_TENSOR,
    TF_KIND_FUNCTION,
    TF_KIND_LIST,
} TfKind;

typedef struct TfAttribute TfAttribute;
struct TfAttribute {
    const char *name; // null in a list
    TfKind kind;
    union {
        int64_t integer;
        double real;
        Data text;
        TfType type;
        TfShape shape;
        const TfTensor *tensor;
        TfFunction *function;
        struct {
            const TfAttribute *items;
            size_t count;
        } list;
    };
};

// One output of a node, which is in the same graph or in one around it. An input that is left out has no node.
typedef struct TfEdge {
    TfNode *node;
    size_t output;
} TfEdge;

typedef ARRAY(TfEdge) TfEdges;
typedef ARRAY(TfNode *) TfNodes;

// Ops and attributes have the names and meanings that they have in a GraphDef, where an attribute may be left at its
// default. A `Placeholder` stands for a parameter of any graph. A variable (`VarHandleOp`, `VariableV2`) has what it
// holds at first as the tensor `initial_value`, unless the model's initializers assign it. One marked
// `_temporary` is assigned in every call before it is read, and one marked `_frozen` is not trainable.
struct TfNode {
    const char *name;
    const char *op;
    const char *kind; // the operator as the file spells it, if that is not `op`
    TfEdges inputs;
    TfNodes after; // control edges
    ARRAY(TfAttribute) attributes;
    const struct LiteOperands *operands; // from a TFLite file, or null
    struct StoredTensor *stored;         // or null: where in a checkpoint `initial_value` is from
    const char *obstacle;                // or null: the refusal that stands if the node is needed
    TfGraph *graph;
    size_t index;    // among the graph's nodes
    bool is_implied; // no operator of the file stands for it, so none is counted
};

struct TfGraph {
    const char *name;
    TfNodes nodes; // in any order, unless `is_sequential`
    TfNodes parameters;
    TfEdges results;
    TfNodes effects;    // run although no result needs them
    bool is_sequential; // its nodes run in their order, and all that have an effect do
};

// A tensor that the user may name.
typedef struct TfPort {
    const char *name;
    const char *alias; // or null
    TfEdge edge;
    TfType type;
    TfShape shape;
    const int64_t *usual_sizes; // as in a DeclaredPort
    Scaling scaling;
} TfPort;

typedef ARRAY(TfPort) TfPorts;

// All of it lies in the session's arena or in the file.
struct TfModel {
    Session *session;
    const char *format; // as in a Survey
    TfGraph *graph;
    // An input stands in for its edge. Any other placeholder that the outputs need is an input too, after these and in
    // the graph's order. With no outputs, they are the graph's sinks.
    TfPorts inputs, outputs;
    TfPorts tensors;      // other names at which to cut, beside `node` and `node:output`
    TfNodes initializers; // run once when compiling, to give variables their first values
    Names signatures;     // all that the file has
    const char *obstacle; // or null: the refusal that stands unless the user names the outputs
    // Or null: the tables of the ops that only this format has, up to a null one.
    const struct TfOperator *const *own_operators;
};

TfGraph *tf_add_graph(Session *session, const char *name);
TfNode *tf_add_node(Session *session, TfGraph *graph, const char *name, const char *op);
void tf_add_attribute(Session *session, TfNode *node, TfAttribute attribute);
// Null if the node has none of that name.
const TfAttribute *tf_attribute(const TfNode *node, const char *name);
TfGraph *tf_function_graph(TfFunction *function);

#endif
