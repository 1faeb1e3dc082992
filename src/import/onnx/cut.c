// An inner tensor that becomes an input needs a type and a shape, and what a file declares for it may be missing or
// wrong. So the graph before it is lowered on trial, twice, with different sizes for the unknown dimensions: a size
// that stays is fixed, and one that follows a named dimension takes its name. Only where that fails is the file
// believed.
#include "import/onnx/cut.h"

#include "import/onnx/onnx.h"
#include "import/wording.h"

#include <string.h>

static const DeclaredPort *find_port(const DeclaredPort *ports, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(ports[i].name, name)) return &ports[i];
    return NULL;
}

static void check_names(Session *session, const OnnxGraph *graph, const char *const *names, size_t count) {
    Table seen = {.arena = &session->scratch};
    for (size_t i = 0; i < count; i++) {
        const char *name = names[i];
        if (map_get(&seen, name, strlen(name)))
            session_fail(session, "the graph is cut at '%s' twice\nName it once.", printable(session, name));
        map_set(&seen, name, strlen(name), &seen);
        if (onnx_definition(graph, name)) continue;
        const char *remedy = "Name an input of the model, or an output of one of its nodes.";
        for (const OnnxNode *node = graph->nodes.items; node != graph->nodes.items + graph->nodes.count; node++)
            if (!strcmp(node->name, name) && node->outputs.count)
                remedy = arena_format(&session->arena, "That is a node, whose output is '%s'.",
                                      printable(session, node->outputs.items[0]));
        session_fail(session, "the graph has no tensor '%s'\n%s", printable(session, name), remedy);
    }
}

static DeclaredPort declared_port(const OnnxGraph *graph, const char *name) {
    const DeclaredPort *port = find_port(graph->inputs.items, graph->inputs.count, name);
    if (!port) port = find_port(graph->outputs.items, graph->outputs.count, name);
    return port ? *port : onnx_declared_value(graph, name);
}

// Drops the inputs from `first` on that nothing reads.
static void drop_unread_inputs(Arena *scratch, OnnxGraph *graph, size_t first) {
    bool *read = NEW_ARRAY(scratch, bool, graph->definition_count);
    for (size_t i = 0; i < graph->outputs.count; i++)
        read[onnx_definition(graph, graph->outputs.items[i].name)->id] = true;
    for (size_t i = 0; i < graph->order.count; i++) {
        const Names *reads = &graph->order.items[i]->reads;
        for (size_t k = 0; k < reads->count; k++) read[onnx_definition(graph, reads->items[k])->id] = true;
    }
    size_t kept = first;
    for (size_t i = first; i < graph->inputs.count; i++)
        if (read[onnx_definition(graph, graph->inputs.items[i].name)->id])
            graph->inputs.items[kept++] = graph->inputs.items[i];
    graph->inputs.count = kept;
}

static const OnnxModel *extract(Session *session, const OnnxModel *model, const DeclaredPort *inputs, const Cut *cut) {
    Arena *scratch = &session->scratch;
    const OnnxGraph *whole = model->graph;
    size_t count = cut->input_count;
    OnnxGraph *graph = NEW(scratch, OnnxGraph);
    graph->weight_bytes = whole->weight_bytes;
    graph->node_count = whole->node_count;
    for (size_t i = 0; i < count; i++) ARRAY_PUSH(scratch, &graph->inputs, inputs[i]);
    for (size_t i = 0; i < whole->inputs.count; i++)
        if (!find_port(inputs, count, whole->inputs.items[i].name))
            ARRAY_PUSH(scratch, &graph->inputs, whole->inputs.items[i]);
    for (size_t i = 0; i < whole->weights.count; i++)
        if (!find_port(inputs, count, whole->weights.items[i].name))
            ARRAY_PUSH(scratch, &graph->weights, whole->weights.items[i]);
    for (size_t i = 0; i < whole->nodes.count; i++) {
        OnnxNode node = whole->nodes.items[i];
        node.state = ONNX_UNNEEDED;
        node.reads = node.outputs = (Names){0};
        for (size_t k = 0; k < whole->nodes.items[i].outputs.count; k++) {
            const char *name = whole->nodes.items[i].outputs.items[k];
            ARRAY_PUSH(scratch, &node.outputs, find_port(inputs, count, name) ? "" : name);
        }
        ARRAY_PUSH(scratch, &graph->nodes, node);
    }
    if (!cut->output_count) graph->outputs = whole->outputs;
    for (size_t i = 0; i < cut->output_count; i++)
        ARRAY_PUSH(scratch, &graph->outputs, declared_port(whole, cut->outputs[i]));
    onnx_order_graph(session, graph);
    if (graph->captures.count)
        session_fail(session, "the graph reads '%s', which nothing defines\nExport the model again.",
                     printable(session, graph->captures.items[0]));
    drop_unread_inputs(scratch, graph, count);

    OnnxModel *part = arena_copy(scratch, model, 1, sizeof *model);
    part->graph = graph;
    return part;
}

typedef struct Trial {
    Session *session;
    const OnnxModel *model;   // with one output
    int64_t first_size, step; // for its unknown dimensions
    Names names;              // of those, in that order
    const Type *type;         // the result
} Trial;

static int64_t trial_size(Trial *trial, const char *name) {
    if (!name) name = "";
    size_t index = 0;
    while (index < trial->names.count && strcmp(trial->names.items[index], name) != 0) index++;
    if (index == trial->names.count) ARRAY_PUSH(&trial->session->scratch, &trial->names, name);
    return trial->first_size + trial->step * (int64_t)index;
}

static void lower_on_trial(void *context) {
    Trial *trial = context;
    Survey survey = onnx_survey(trial->session, trial->model);
    for (size_t i = 0; i < survey.inputs.count; i++) {
        DeclaredPort *port = &survey.inputs.items[i];
        for (int axis = 0; axis < port->rank; axis++)
            if (port->sizes[axis] < 0) port->sizes[axis] = trial_size(trial, port->size_names[axis]);
    }
    Module *module = module_create(trial->session);
    Inputs inputs = inputs_settle(module, &survey, &(ImportRequest){0});
    trial->type = onnx_lower(module, trial->model, inputs, "main")->results.items[0].type;
}

static bool succeeds(Trial *trial) {
    if (session_attempt(trial->session, lower_on_trial, trial)) return true;
    if (trial->session->failure != FAILURE_REFUSED) session_fail_again(trial->session);
    return false;
}

static DeclaredPort infer_port(Session *session, const OnnxModel *model, const char *name) {
    DeclaredPort port = declared_port(model->graph, name);
    const OnnxDefinition *definition = onnx_definition(model->graph, name);
    if (!definition->node && !definition->weight) return port;
    const OnnxModel *before = extract(session, model, NULL, &(Cut){.outputs = &name, .output_count = 1});
    Trial small = {session, before, .first_size = 96, .step = 32},
          large = {session, before, .first_size = 160, .step = 64};
    if (!succeeds(&small) || !succeeds(&large) || type_rank(small.type) != type_rank(large.type)) {
        if (strcmp(port.type_name, "undefined") != 0) return port;
        Trial ones = {session, before, .first_size = 1};
        Element element = succeeds(&ones) ? ones.type->element : ELEMENT_F32;
        return (DeclaredPort){name, element_name(element), true, element, .rank = -1};
    }
    port = (DeclaredPort){name, element_name(small.type->element), true, small.type->element,
                          .rank = type_rank(small.type)};
    for (int axis = 0; axis < port.rank; axis++) {
        int64_t first = type_dimension(small.type, axis), second = type_dimension(large.type, axis);
        port.sizes[axis] = first == second ? first : -1;
        for (size_t i = 0; i < small.names.count; i++) {
            const char *symbol = small.names.items[i];
            if (*symbol && first == trial_size(&small, symbol) && second == trial_size(&large, symbol))
                port.size_names[axis] = symbol;
        }
    }
    return port;
}

const OnnxModel *onnx_cut(Session *session, const OnnxModel *model, const Cut *cut) {
    if (!cut->input_count && !cut->output_count) return model;
    check_names(session, model->graph, cut->inputs, cut->input_count);
    check_names(session, model->graph, cut->outputs, cut->output_count);
    DeclaredPort *inputs = NEW_ARRAY(&session->scratch, DeclaredPort, cut->input_count);
    for (size_t i = 0; i < cut->input_count; i++) inputs[i] = infer_port(session, model, cut->inputs[i]);
    return extract(session, model, inputs, cut);
}
