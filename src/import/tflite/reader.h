// What the parts of the TFLite reader share. Fields are numbered as in TFLite's schema.fbs.
#ifndef INGOT_IMPORT_TFLITE_READER_H
#define INGOT_IMPORT_TFLITE_READER_H

#include "import/flatbuffer.h"
#include "import/tflite/builtins.h"
#include "import/tflite/quantization.h"

#include <string.h>

typedef struct LiteCode {
    int64_t number;
    Builtin builtin;
    const char *quantized_op; // or null
} LiteCode;

typedef struct LiteFile {
    Session *session;
    TfModel *model;
    FlatVector buffers, subgraphs;
    LiteCode *codes;
    size_t code_count;
    size_t main;           // the subgraph that is the model
    TfFunction *functions; // one for each subgraph
} LiteFile;

typedef struct LiteTensor {
    FlatTable table;
    const char *name;
    TfShape shape;
    Quantization quantization;
    bool is_variable;
    TfEdge edge; // its value, or a variable's handle; without a node until something makes or needs it
} LiteTensor;

typedef struct LiteGraph {
    const LiteFile *file;
    Session *session;
    size_t index;
    TfGraph *graph;
    LiteTensor *tensors;
    size_t tensor_count;
} LiteGraph;

static inline Data lite_text(const char *text) { return (Data){(const uint8_t *)text, strlen(text)}; }

// ---- tensors.c

_Noreturn void lite_fail_damaged(Session *session, const char *name, const char *cause);

LiteTensor lite_read_tensor(const LiteGraph *graph, FlatTable table, size_t index);
// The tensor that a list of indices has at `position`.
LiteTensor *lite_tensor_at(const LiteGraph *graph, FlatVector indices, size_t position);
bool lite_has_contents(const LiteGraph *graph, const LiteTensor *tensor);
TfPort lite_port(const LiteTensor *tensor);

// The present value of a tensor, and the next.
TfEdge lite_load(LiteGraph *graph, LiteTensor *tensor);
void lite_store(LiteGraph *graph, LiteTensor *tensor, TfEdge value);

// A node that no operator of the file stands for.
TfNode *lite_add_node(LiteGraph *graph, const char *name, const char *op, const TfEdge *inputs, size_t count);
// A constant of an integer type.
TfEdge lite_add_integers(LiteGraph *graph, const char *name, TfType type, TfShape shape, const int64_t *items);

// ---- sparse.c

// Where each stored element of a sparse tensor lies in the dense one. Sets `count` to their number.
const int64_t *lite_sparse_positions(const LiteTensor *tensor, FlatTable sparsity, int64_t *count);

// ---- nodes.c

LiteCode lite_read_code(Session *session, const Table *operators, FlatTable table);
void lite_read_operator(LiteGraph *graph, FlatTable table);

// ---- list_update.c

// Turns a `ConcatV2` that replaces one row of a buffer into a scatter.
void lite_find_list_update(LiteGraph *graph, TfNode *concat);

#endif
