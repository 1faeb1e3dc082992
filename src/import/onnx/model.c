#include "import/onnx/model.h"

#include "import/onnx/tensor.h"
#include "import/wording.h"

#include <string.h>

// Field numbers, from onnx.proto.
enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_FUNCTION = 25 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7, FUNCTION_OPSET = 9 };
enum { FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_WEIGHT = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_VALUE = 13 };
enum { GRAPH_SPARSE_WEIGHT = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5 };
enum { NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_KIND = 20, ATTRIBUTE_REFERENCE = 21 };
enum { PORT_NAME = 1, PORT_TYPE = 2 };
enum { KIND_TENSOR = 1, KIND_SEQUENCE = 4, KIND_MAP = 5, KIND_SPARSE_TENSOR = 8, KIND_OPTIONAL = 9 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2 };
enum { SHAPE_DIMENSION = 1 };
enum { DIMENSION_SIZE = 1, DIMENSION_NAME = 2 };

static const OnnxGraph *read_graph(Message message);

static bool is_standard(const char *domain) { return !*domain || !strcmp(domain, "ai.onnx"); }

static const char *with_domain(Arena *arena, const char *domain, const char *type) {
    return is_standard(domain) ? type : arena_format(arena, "%s.%s", domain, type);
}

static const char *with_overload(Arena *arena, const char *type, const char *overload) {
    return *overload ? arena_format(arena, "%s:%s", type, overload) : type;
}

// Exporters write these where they mean no name at all.
static bool is_placeholder(const char *name) {
    return !*name || !strcmp(name, "?") || !strcmp(name, "None") || !strcmp(name, "-1");
}

static void read_dimension(Message message, DeclaredPort *port, int axis) {
    port->sizes[axis] = -1;
    port->size_names[axis] = NULL;
    while (protobuf_next(&message)) {
        if (message.field == DIMENSION_SIZE && protobuf_integer(&message) >= 0)
            port->sizes[axis] = protobuf_integer(&message);
        if (message.field != DIMENSION_NAME) continue;
        const char *name = protobuf_string(&message);
        if (!is_placeholder(name)) port->size_names[axis] = name;
    }
}

// False if it has too many axes.
static bool read_shape(Message message, DeclaredPort *port) {
    port->rank = 0;
    while (protobuf_next(&message)) {
        if (message.field != SHAPE_DIMENSION) continue;
        if (port->rank == MAX_RANK) return false;
        read_dimension(protobuf_message(&message), port, port->rank++);
    }
    return true;
}

static void read_tensor_type(Message message, DeclaredPort *port) {
    while (protobuf_next(&message)) {
        if (message.field == TENSOR_TYPE_ELEMENT) {
            port->type_name = onnx_type_name(protobuf_integer(&message));
            port->has_element = onnx_type_element(protobuf_integer(&message), &port->element);
        } else if (message.field == TENSOR_TYPE_SHAPE && !read_shape(protobuf_message(&message), port)) {
            const char *type_name = arena_format(&message.session->arena, "tensor of more than %d axes", MAX_RANK);
            *port = (DeclaredPort){.name = port->name, .type_name = type_name, .rank = -1};
            return;
        }
    }
}

static void read_type(Message message, DeclaredPort *port) {
    while (protobuf_next(&message)) {
        switch (message.field) {
        case KIND_TENSOR: read_tensor_type(protobuf_message(&message), port); break;
        case KIND_SEQUENCE: port->type_name = "sequence"; break;
        case KIND_MAP: port->type_name = "map"; break;
        case KIND_SPARSE_TENSOR: port->type_name = "sparse tensor"; break;
        case KIND_OPTIONAL: port->type_name = "optional"; break;
        default: break;
        }
    }
}

static DeclaredPort read_port(Message message) {
    DeclaredPort port = {.name = "", .type_name = onnx_type_name(0), .rank = -1};
    while (protobuf_next(&message)) {
        if (message.field == PORT_NAME) port.name = protobuf_string(&message);
        if (message.field == PORT_TYPE) read_type(protobuf_message(&message), &port);
    }
    return port;
}

DeclaredPort onnx_declared_value(const OnnxGraph *graph, const char *name) {
    for (Message message = graph->message; protobuf_next(&message);) {
        if (message.field != GRAPH_VALUE) continue;
        DeclaredPort port = read_port(protobuf_message(&message));
        if (!strcmp(port.name, name)) return port;
    }
    return (DeclaredPort){.name = name, .type_name = onnx_type_name(0), .rank = -1};
}

static OnnxAttribute read_attribute(Message message, OnnxGraph *graph) {
    OnnxAttribute attribute = {.name = "", .message = message};
    while (protobuf_next(&message)) {
        switch (message.field) {
        case ATTRIBUTE_NAME: attribute.name = protobuf_string(&message); break;
        case ATTRIBUTE_KIND: attribute.kind = protobuf_integer(&message); break;
        case ATTRIBUTE_REFERENCE: attribute.reference = protobuf_string(&message); break;
        case ONNX_FIELD_TENSOR: graph->weight_bytes += onnx_tensor_bytes(protobuf_message(&message)); break;
        case ONNX_FIELD_GRAPH:
            attribute.graph = read_graph(protobuf_message(&message));
            graph->weight_bytes += attribute.graph->weight_bytes;
            graph->node_count += attribute.graph->node_count;
            break;
        default: break;
        }
    }
    if (attribute.reference && !*attribute.reference) attribute.reference = NULL;
    return attribute;
}

static OnnxNode read_node(Message message, OnnxGraph *graph) {
    Arena *scratch = &message.session->scratch;
    OnnxNode node = {.name = "", .type = ""};
    const char *domain = "", *overload = "";
    budget_spend_node(message.session);
    graph->node_count++;
    while (protobuf_next(&message)) {
        switch (message.field) {
        case NODE_INPUT: ARRAY_PUSH(scratch, &node.inputs, protobuf_string(&message)); break;
        case NODE_OUTPUT: ARRAY_PUSH(scratch, &node.outputs, protobuf_string(&message)); break;
        case NODE_NAME: node.name = protobuf_string(&message); break;
        case NODE_TYPE: node.type = protobuf_string(&message); break;
        case NODE_DOMAIN: domain = protobuf_string(&message); break;
        case NODE_OVERLOAD: overload = protobuf_string(&message); break;
        case NODE_ATTRIBUTE:
            ARRAY_PUSH(scratch, &node.attributes, read_attribute(protobuf_message(&message), graph));
            break;
        default: break;
        }
    }
    node.type = with_domain(scratch, domain, node.type);
    node.callee = with_overload(scratch, node.type, overload);
    for (size_t i = 0; !*node.name && i < node.outputs.count; i++) node.name = node.outputs.items[i];
    return node;
}

static OnnxWeight read_weight(Message message, bool sparse, OnnxGraph *graph) {
    Message values = sparse ? onnx_sparse_values(message) : message;
    graph->weight_bytes += onnx_tensor_bytes(values);
    return (OnnxWeight){onnx_tensor_name(values), message, sparse};
}

static const OnnxGraph *read_graph(Message message) {
    Arena *scratch = &message.session->scratch;
    OnnxGraph *graph = NEW(scratch, OnnxGraph);
    graph->message = message;
    while (protobuf_next(&message)) {
        switch (message.field) {
        case GRAPH_NODE: ARRAY_PUSH(scratch, &graph->nodes, read_node(protobuf_message(&message), graph)); break;
        case GRAPH_INPUT: ARRAY_PUSH(scratch, &graph->inputs, read_port(protobuf_message(&message))); break;
        case GRAPH_OUTPUT: ARRAY_PUSH(scratch, &graph->outputs, read_port(protobuf_message(&message))); break;
        case GRAPH_WEIGHT:
        case GRAPH_SPARSE_WEIGHT:
            ARRAY_PUSH(scratch, &graph->weights,
                       read_weight(protobuf_message(&message), message.field == GRAPH_SPARSE_WEIGHT, graph));
            break;
        default: break;
        }
    }
    onnx_order_graph(message.session, graph);
    return graph;
}

static void read_opset(Message message, int64_t *opset) {
    const char *domain = "";
    int64_t version = 0;
    while (protobuf_next(&message)) {
        if (message.field == OPSET_DOMAIN) domain = protobuf_string(&message);
        if (message.field == OPSET_VERSION) version = protobuf_integer(&message);
    }
    if (is_standard(domain)) *opset = version;
}

static void read_function(Message message, OnnxModel *model) {
    Session *session = message.session;
    Arena *scratch = &session->scratch;
    OnnxFunction *function = NEW(scratch, OnnxFunction);
    OnnxGraph *graph = &function->graph;
    const char *name = "", *domain = "", *overload = "";
    while (protobuf_next(&message)) {
        switch (message.field) {
        case FUNCTION_NAME: name = protobuf_string(&message); break;
        case FUNCTION_DOMAIN: domain = protobuf_string(&message); break;
        case FUNCTION_OVERLOAD: overload = protobuf_string(&message); break;
        case FUNCTION_OPSET: read_opset(protobuf_message(&message), &function->opset); break;
        case FUNCTION_NODE: ARRAY_PUSH(scratch, &graph->nodes, read_node(protobuf_message(&message), graph)); break;
        case FUNCTION_INPUT:
            ARRAY_PUSH(scratch, &graph->inputs, (DeclaredPort){.name = protobuf_string(&message)});
            break;
        case FUNCTION_OUTPUT:
            ARRAY_PUSH(scratch, &graph->outputs, (DeclaredPort){.name = protobuf_string(&message)});
            break;
        case FUNCTION_DEFAULT:
            ARRAY_PUSH(scratch, &function->defaults, read_attribute(protobuf_message(&message), graph));
            break;
        default: break;
        }
    }
    onnx_order_graph(session, graph);
    name = with_overload(scratch, with_domain(scratch, domain, name), overload);
    map_set(&model->functions, name, strlen(name), function);
    function->id = model->function_count++;
    model->node_count += graph->node_count;
}

const OnnxFunction *onnx_callee(const OnnxModel *model, const OnnxNode *node) {
    return map_get(&model->functions, node->callee, strlen(node->callee));
}

const OnnxAttribute *onnx_attribute(const OnnxAttributes *attributes, const char *name) {
    for (size_t i = 0; i < attributes->count; i++)
        if (!strcmp(attributes->items[i].name, name)) return &attributes->items[i];
    return NULL;
}

const OnnxModel *onnx_read(Session *session, const Source *source) {
    OnnxModel *model = NEW(&session->scratch, OnnxModel);
    model->functions.arena = &session->scratch;
    bool has_opset = false;
    for (Message message = protobuf_open(session, source); protobuf_next(&message);) {
        if (message.field == MODEL_GRAPH) model->graph = read_graph(protobuf_message(&message));
        if (message.field == MODEL_OPSET) read_opset(protobuf_message(&message), &model->opset);
        if (message.field == MODEL_FUNCTION) read_function(protobuf_message(&message), model);
        has_opset |= message.field == MODEL_OPSET;
    }
    if (!model->graph || !has_opset)
        session_fail(
            session,
            "the file is truncated, or is not an ONNX model: it has no %s\nDownload or export the model again.",
            model->graph ? "opset" : "graph");
    if (model->graph->captures.count)
        session_fail(session, "the graph reads '%s', which nothing defines\nExport the model again.",
                     printable(session, model->graph->captures.items[0]));
    model->node_count += model->graph->node_count;
    return model;
}
