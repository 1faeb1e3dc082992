#include "import/tensorflow/graph.h"

#include <string.h>

typedef struct TypeRow {
    const char *name;
    bool has_element;
    Element element;
} TypeRow;

static const TypeRow types[] = {
    [TF_UNKNOWN] = {.name = "unknown"},
    [TF_FLOAT] = {"float32", true, ELEMENT_F32},
    [TF_DOUBLE] = {"float64", true, ELEMENT_F64},
    [TF_INT32] = {"int32", true, ELEMENT_I32},
    [TF_UINT8] = {"uint8", true, ELEMENT_U8},
    [TF_INT16] = {"int16", true, ELEMENT_I16},
    [TF_INT8] = {"int8", true, ELEMENT_I8},
    [TF_STRING] = {.name = "string"},
    [TF_COMPLEX64] = {.name = "complex64"},
    [TF_INT64] = {"int64", true, ELEMENT_I64},
    [TF_BOOL] = {"bool", true, ELEMENT_BOOL},
    [TF_QINT8] = {"qint8", true, ELEMENT_I8},
    [TF_QUINT8] = {"quint8", true, ELEMENT_U8},
    [TF_QINT32] = {"qint32", true, ELEMENT_I32},
    [TF_BFLOAT16] = {"bfloat16", true, ELEMENT_BF16},
    [TF_QINT16] = {"qint16", true, ELEMENT_I16},
    [TF_QUINT16] = {"quint16", true, ELEMENT_U16},
    [TF_UINT16] = {"uint16", true, ELEMENT_U16},
    [TF_COMPLEX128] = {.name = "complex128"},
    [TF_HALF] = {"float16", true, ELEMENT_F16},
    [TF_RESOURCE] = {.name = "resource"},
    [TF_VARIANT] = {.name = "variant"},
    [TF_UINT32] = {"uint32", true, ELEMENT_U32},
    [TF_UINT64] = {"uint64", true, ELEMENT_U64},
};

static const TypeRow *type_row(TfType type) { return &types[(size_t)type < COUNT_OF(types) ? type : TF_UNKNOWN]; }

const char *tf_type_name(TfType type) { return type_row(type)->name; }

bool tf_type_element(TfType type, Element *element) {
    *element = type_row(type)->element;
    return type_row(type)->has_element;
}

TfGraph *tf_add_graph(Session *session, const char *name) {
    TfGraph *graph = NEW(&session->arena, TfGraph);
    graph->name = name;
    return graph;
}

TfNode *tf_add_node(Session *session, TfGraph *graph, const char *name, const char *op) {
    budget_spend_node(session);
    TfNode *node = NEW(&session->arena, TfNode);
    *node = (TfNode){.name = name, .op = op, .graph = graph, .index = graph->nodes.count};
    ARRAY_PUSH(&session->arena, &graph->nodes, node);
    return node;
}

void tf_add_attribute(Session *session, TfNode *node, TfAttribute attribute) {
    ARRAY_PUSH(&session->arena, &node->attributes, attribute);
}

const TfAttribute *tf_attribute(const TfNode *node, const char *name) {
    for (size_t i = 0; i < node->attributes.count; i++)
        if (!strcmp(node->attributes.items[i].name, name)) return &node->attributes.items[i];
    return NULL;
}

TfGraph *tf_function_graph(TfFunction *function) {
    if (!function->graph) function->graph = function->read(function);
    return function->graph;
}
