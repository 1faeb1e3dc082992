// Chooses the inputs and outputs of a model: its own, those that the user names, or the graph's sources and sinks.
#include "import/tensorflow/operators.h"
#include "import/tensorflow/raise.h"
#include "import/wording.h"

#include <stdlib.h>
#include <string.h>

// ---- Names

static const TfPort *port_at(const TfPorts *ports, TfEdge edge) {
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i].edge.node == edge.node && ports->items[i].edge.output == edge.output)
            return &ports->items[i];
    return NULL;
}

static const char *plain_name(Session *session, TfEdge edge) {
    return arena_format(&session->arena, "%s:%zu", edge.node->name, edge.output);
}

const char *tf_edge_name(const TfPart *part, TfEdge edge) {
    const TfPort *port = port_at(&part->model->tensors, edge);
    return port ? port->name : plain_name(part->session, edge);
}

static const TfPort *port_named(const TfPorts *const *lists, size_t count, const char *name) {
    for (int is_loose = 0; is_loose < 2; is_loose++) {
        for (size_t i = 0; i < count; i++) {
            for (size_t k = 0; k < lists[i]->count; k++) {
                const TfPort *port = &lists[i]->items[k];
                if (is_loose ? names_one_tensor(port->name, name) || (port->alias && !strcmp(port->alias, name))
                             : !strcmp(port->name, name))
                    return port;
            }
        }
    }
    return NULL;
}

// ---- What a node says of its outputs

static const TfAttribute *output_attribute(TfEdge edge, const char *name, TfKind kind) {
    const TfAttribute *attribute = tf_attribute(edge.node, name);
    if (attribute && attribute->kind == TF_KIND_LIST)
        attribute = edge.output < attribute->list.count ? &attribute->list.items[edge.output] : NULL;
    return attribute && attribute->kind == kind ? attribute : NULL;
}

static TfType declared_type(TfEdge edge) {
    static const char *const names[] = {"dtype",           "DstT", "out_type", "output_type", "output_types",
                                        "component_types", "Tout", "Tdense",   "Tparams"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const TfAttribute *attribute = output_attribute(edge, names[i], TF_KIND_TYPE);
        if (attribute) return attribute->type;
    }
    TfType fixed = tf_fixed_type(edge.node->op, edge.output);
    const TfAttribute *common = output_attribute(edge, "T", TF_KIND_TYPE);
    return fixed != TF_UNKNOWN ? fixed : common ? common->type : TF_FLOAT;
}

static TfPort port_of_edge(const char *name, TfEdge edge) {
    bool is_source = !strncmp(edge.node->op, "Placeholder", strlen("Placeholder"));
    const TfAttribute *shape = is_source ? output_attribute(edge, "shape", TF_KIND_SHAPE) : NULL;
    if (!shape) shape = output_attribute(edge, "output_shapes", TF_KIND_SHAPE);
    if (!shape) shape = output_attribute(edge, "_output_shapes", TF_KIND_SHAPE);
    return (TfPort){name, .edge = edge, .type = declared_type(edge),
                    .shape = shape ? shape->shape : (TfShape){.rank = -1}};
}

static TfNode *node_named(const TfGraph *graph, const char *name, size_t length) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        TfNode *node = graph->nodes.items[i];
        if (!strncmp(node->name, name, length) && !node->name[length]) return node;
    }
    return NULL;
}

static TfPort find_tensor(const TfModel *model, const char *name, bool is_input) {
    Session *session = model->session;
    const TfPorts *lists[] = {is_input ? &model->inputs : &model->outputs, &model->tensors,
                              is_input ? &model->outputs : &model->inputs};
    const TfPort *port = port_named(lists, COUNT_OF(lists), name);
    if (port) return *port;
    TfEdge edge = {node_named(model->graph, name, strlen(name)), 0};
    const char *colon = strrchr(name, ':');
    if (!edge.node && colon && colon[1] && strlen(colon) < 10 && !colon[1 + strspn(colon + 1, "0123456789")])
        edge = (TfEdge){node_named(model->graph, name, (size_t)(colon - name)), strtoul(colon + 1, NULL, 10)};
    if (!edge.node)
        session_fail(session, "the graph has no tensor '%s'\nName a node, or one of its outputs as NODE:INDEX.",
                     printable(session, name));
    port = port_at(&model->inputs, edge);
    TfPort found = port ? *port : port_of_edge(name, edge);
    found.name = arena_string(&session->arena, name, strlen(name));
    return found;
}

static TfPorts find_tensors(const TfModel *model, const char *const *names, size_t count, bool are_inputs) {
    TfPorts ports = {0};
    for (size_t i = 0; i < count; i++) {
        TfPort port = find_tensor(model, names[i], are_inputs);
        const TfPort *earlier = port_at(&ports, port.edge);
        if (earlier && (are_inputs || !strcmp(earlier->name, port.name)))
            session_fail(model->session, "the graph is cut at '%s' twice\nName it once.",
                         printable(model->session, names[i]));
        ARRAY_PUSH(&model->session->arena, &ports, port);
    }
    return ports;
}

// ---- Sinks

typedef struct Readers {
    bool *is_read; // by node of the main graph
    const TfGraph *main;
    Table seen;
    ARRAY(const TfGraph *) graphs;
} Readers;

static void note_read(const Readers *readers, const TfNode *node) {
    if (node && node->graph == readers->main) readers->is_read[node->index] = true;
}

// A function that is not read yet stands alone, so it is left so.
static bool *find_read_nodes(Session *session, const TfGraph *main) {
    Arena *scratch = &session->scratch;
    Readers readers = {NEW_ARRAY(scratch, bool, main->nodes.count), main, .seen.arena = scratch};
    ARRAY_PUSH(scratch, &readers.graphs, main);
    while (readers.graphs.count) {
        const TfGraph *graph = ARRAY_POP(&readers.graphs);
        for (size_t i = 0; graph != main && i < graph->results.count; i++)
            note_read(&readers, graph->results.items[i].node);
        for (size_t i = 0; i < graph->nodes.count; i++) {
            const TfNode *node = graph->nodes.items[i];
            for (size_t k = 0; k < node->inputs.count; k++) note_read(&readers, node->inputs.items[k].node);
            for (size_t k = 0; k < node->after.count; k++) note_read(&readers, node->after.items[k]);
            TfFunctions functions = tf_node_functions(session, node);
            for (size_t k = 0; k < functions.count; k++) {
                TfGraph **inner = &functions.items[k]->graph;
                if (!*inner || map_get(&readers.seen, inner, sizeof(void *))) continue;
                map_set(&readers.seen, inner, sizeof(void *), *inner);
                ARRAY_PUSH(scratch, &readers.graphs, *inner);
            }
        }
    }
    return readers.is_read;
}

static bool is_source(const TfNode *node) {
    if (node->inputs.count == 1 && (!strcmp(node->op, "Identity") || !strcmp(node->op, "ReadVariableOp")) &&
        node->inputs.items[0].node && !tf_is_placeholder(node->inputs.items[0].node))
        node = node->inputs.items[0].node;
    return !node->inputs.count && !tf_attribute(node, "f") && !tf_attribute(node, "body");
}

static TfPorts find_sinks(const TfModel *model) {
    Session *session = model->session;
    const bool *is_read = find_read_nodes(session, model->graph);
    TfPorts sinks = {0};
    for (size_t i = 0; i < model->graph->nodes.count; i++) {
        TfEdge edge = {model->graph->nodes.items[i], 0};
        if (is_read[i] || tf_is_housekeeping(edge.node->op) || is_source(edge.node)) continue;
        TfPort port = port_of_edge(plain_name(session, edge), edge);
        if (port.type != TF_STRING && port.type != TF_RESOURCE) ARRAY_PUSH(&session->arena, &sinks, port);
    }
    return sinks;
}

// ---- The part

static void index_inputs(TfPart *part) {
    part->fed = (Table){.arena = &part->session->arena};
    for (size_t i = 0; i < part->inputs.count; i++)
        map_set(&part->fed, &part->inputs.items[i].edge, sizeof(TfEdge), &part->inputs.items[i]);
}

// Drops the inputs from `first` on that nothing reads.
static void drop_unread_inputs(TfPart *part, size_t first) {
    bool *is_read = NEW_ARRAY(&part->session->scratch, bool, part->inputs.count);
    for (size_t i = 0; i < part->main.captures.count; i++) {
        const TfPort *port = tf_feed(part, part->main.captures.items[i]);
        if (port) is_read[port - part->inputs.items] = true;
    }
    size_t kept = first;
    for (size_t i = first; i < part->inputs.count; i++)
        if (is_read[i]) part->inputs.items[kept++] = part->inputs.items[i];
    part->inputs.count = kept;
}

static void add_placeholders(TfPart *part) {
    const TfNodes *nodes = &part->model->graph->nodes;
    bool *is_needed = NEW_ARRAY(&part->session->scratch, bool, nodes->count);
    size_t kept = 0;
    for (size_t i = 0; i < part->main.nodes.count; i++) {
        TfNode *node = part->main.nodes.items[i];
        is_needed[node->index] = tf_is_placeholder(node);
        if (!is_needed[node->index]) part->main.nodes.items[kept++] = node;
    }
    part->main.nodes.count = kept;
    for (size_t i = 0; i < nodes->count; i++) {
        TfEdge edge = {nodes->items[i], 0};
        if (is_needed[i]) ARRAY_PUSH(&part->session->arena, &part->inputs, port_of_edge(edge.node->name, edge));
    }
}

// Fills in the unknown sizes of an input from an EnsureShape that reads it.
static void refine_inputs(TfPart *part) {
    for (size_t i = 0; i < part->main.nodes.count; i++) {
        const TfNode *node = part->main.nodes.items[i];
        if (strcmp(node->op, "EnsureShape") != 0 || !node->inputs.count) continue;
        const TfPort *port = tf_feed(part, node->inputs.items[0]);
        const TfAttribute *ensured = tf_attribute(node, "shape");
        if (!port || !ensured || ensured->kind != TF_KIND_SHAPE) continue;
        TfShape *shape = &part->inputs.items[port - part->inputs.items].shape;
        if (shape->rank < 0) *shape = ensured->shape;
        if (shape->rank <= 0 || shape->rank != ensured->shape.rank) continue;
        int64_t *sizes = NEW_ARRAY(&part->session->arena, int64_t, (size_t)shape->rank);
        for (int axis = 0; axis < shape->rank; axis++)
            sizes[axis] = shape->sizes[axis] < 0 ? ensured->shape.sizes[axis] : shape->sizes[axis];
        shape->sizes = sizes;
    }
}

const TfPart *tf_cut(const TfModel *model, const Cut *cut) {
    Session *session = model->session;
    TfPart *part = NEW(&session->arena, TfPart);
    *part = (TfPart){session, model, .inputs = find_tensors(model, cut->inputs, cut->input_count, true)};
    part->outputs = cut->output_count      ? find_tensors(model, cut->outputs, cut->output_count, false)
                    : model->outputs.count ? model->outputs
                                           : find_sinks(model);
    TfPorts chosen = part->inputs;
    for (size_t i = 0; i < model->inputs.count; i++)
        if (!port_at(&chosen, model->inputs.items[i].edge))
            ARRAY_PUSH(&session->arena, &part->inputs, model->inputs.items[i]);
    index_inputs(part);
    tf_raise_part(part, !cut->output_count && !model->outputs.count);
    tf_order_part(part);
    if (cut->input_count || cut->output_count) drop_unread_inputs(part, cut->input_count);
    add_placeholders(part);
    index_inputs(part);
    refine_inputs(part);
    return part;
}
