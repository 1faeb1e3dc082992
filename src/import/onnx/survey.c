#include "import/onnx/onnx.h"
#include "import/onnx/operators.h"

#include <inttypes.h>
#include <string.h>

typedef struct Surveyor {
    Session *session;
    const OnnxModel *model;
    bool *called;                          // by function
    ARRAY(const OnnxFunction *) functions; // those, in the order of their first call
    Table by_type;
    ARRAY(OperatorCount *) operators;
} Surveyor;

static const char *keep(Session *session, const char *name) {
    return name ? arena_string(&session->arena, name, strlen(name)) : NULL;
}

static DeclaredPort keep_port(Session *session, DeclaredPort port) {
    port.name = keep(session, port.name);
    for (int axis = 0; axis < port.rank; axis++) port.size_names[axis] = keep(session, port.size_names[axis]);
    return port;
}

static OperatorCount *add_operator(Surveyor *surveyor, const OnnxNode *node, int64_t opset) {
    Session *session = surveyor->session;
    const Operator *row = onnx_operator(node->type);
    OperatorCount *count = NEW(&session->scratch, OperatorCount);
    count->supported = row && opset >= row->first_opset && opset <= row->last_opset;
    count->name = row && !count->supported ? arena_format(&session->arena, "%s of opset %" PRId64, node->type, opset)
                                           : keep(session, node->type);
    count->obstacle = row ? NULL : onnx_obstacle(node->type);
    count->nested = true;
    count->first_node = keep(session, node->name);
    map_set(&surveyor->by_type, node->type, strlen(node->type), count);
    ARRAY_PUSH(&session->scratch, &surveyor->operators, count);
    return count;
}

static void count_node(Surveyor *surveyor, const OnnxNode *node, int64_t opset, bool nested) {
    const OnnxFunction *function = onnx_operator(node->type) ? NULL : onnx_callee(surveyor->model, node);
    if (function) {
        if (!surveyor->called[function->id]) ARRAY_PUSH(&surveyor->session->scratch, &surveyor->functions, function);
        surveyor->called[function->id] = true;
        return;
    }
    OperatorCount *count = map_get(&surveyor->by_type, node->type, strlen(node->type));
    if (!count) count = add_operator(surveyor, node, opset);
    if (count->nested && !nested) count->first_node = keep(surveyor->session, node->name);
    count->nested &= nested;
    count->count++;
}

// The protobuf reader has bounded how deeply graphs nest.
static void count_operators(Surveyor *surveyor, const OnnxGraph *graph, int64_t opset, bool nested) {
    for (size_t i = 0; i < graph->order.count; i++) {
        const OnnxNode *node = graph->order.items[i];
        count_node(surveyor, node, opset, nested);
        for (size_t k = 0; k < node->attributes.count; k++)
            if (node->attributes.items[k].graph)
                count_operators(surveyor, node->attributes.items[k].graph, opset, true);
    }
}

// How a tensor of the main graph comes about.
typedef enum Reach { REACH_CONSTANT, REACH_INPUT, REACH_COMPUTED, REACH_LISTED, REACH_BLOCKED } Reach;

// Lists the tensors of one kind that unsupported nodes read.
static void list_last_tensors(const Surveyor *surveyor, Reach wanted, Survey *survey) {
    Session *session = surveyor->session;
    const OnnxGraph *graph = surveyor->model->graph;
    Reach *reach = NEW_ARRAY(&session->scratch, Reach, graph->definition_count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const DeclaredPort *port = &graph->inputs.items[i];
        reach[onnx_definition(graph, port->name)->id] = port->has_element ? REACH_INPUT : REACH_BLOCKED;
    }
    for (size_t i = 0; i < graph->order.count; i++) {
        const OnnxNode *node = graph->order.items[i];
        const OperatorCount *count = map_get(&surveyor->by_type, node->type, strlen(node->type));
        bool supported = !count || count->supported;
        Reach result = supported ? REACH_CONSTANT : REACH_BLOCKED;
        for (size_t k = 0; k < node->reads.count; k++) {
            Reach *read = &reach[onnx_definition(graph, node->reads.items[k])->id];
            if (*read == REACH_BLOCKED) result = REACH_BLOCKED;
            if (*read != REACH_CONSTANT && result == REACH_CONSTANT) result = REACH_COMPUTED;
            if (supported || *read != wanted) continue;
            *read = REACH_LISTED;
            ARRAY_PUSH(&session->arena, &survey->last_tensors, keep(session, node->reads.items[k]));
        }
        for (size_t k = 0; k < node->outputs.count; k++)
            if (*node->outputs.items[k]) reach[onnx_definition(graph, node->outputs.items[k])->id] = result;
    }
}

Survey onnx_survey(Session *session, const OnnxModel *model) {
    Arena *arena = &session->arena;
    const OnnxGraph *graph = model->graph;
    Survey survey = {.format = model->opset ? arena_format(arena, "ONNX, opset %" PRId64, model->opset) : "ONNX",
                     .weight_bytes = graph->weight_bytes};
    for (size_t i = 0; i < graph->inputs.count; i++)
        ARRAY_PUSH(arena, &survey.inputs, keep_port(session, graph->inputs.items[i]));
    for (size_t i = 0; i < graph->outputs.count; i++)
        ARRAY_PUSH(arena, &survey.outputs, keep_port(session, graph->outputs.items[i]));

    Surveyor surveyor = {.session = session,
                         .model = model,
                         .called = NEW_ARRAY(&session->scratch, bool, model->function_count),
                         .by_type.arena = &session->scratch};
    count_operators(&surveyor, graph, model->opset, false);
    for (size_t i = 0; i < surveyor.functions.count; i++) {
        const OnnxFunction *function = surveyor.functions.items[i];
        count_operators(&surveyor, &function->graph, function->opset ? function->opset : model->opset, true);
        survey.weight_bytes += function->graph.weight_bytes;
    }
    for (size_t i = 0; i < surveyor.operators.count; i++)
        ARRAY_PUSH(arena, &survey.operators, *surveyor.operators.items[i]);
    bool refused = false;
    for (size_t i = 0; i < survey.operators.count; i++) refused |= !survey.operators.items[i].supported;
    if (refused) list_last_tensors(&surveyor, REACH_COMPUTED, &survey);
    if (refused && !survey.last_tensors.count) list_last_tensors(&surveyor, REACH_INPUT, &survey);
    return survey;
}
