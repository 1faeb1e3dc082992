#include "import/onnx/onnx.h"
#include "import/onnx/operators.h"

#include <inttypes.h>
#include <string.h>

typedef struct Surveyor {
    Session *session;
    int64_t opset;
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

static OperatorCount *add_operator(Surveyor *surveyor, const OnnxNode *node) {
    Session *session = surveyor->session;
    const Operator *row = onnx_operator(node->type);
    OperatorCount *count = NEW(&session->scratch, OperatorCount);
    count->supported = row && surveyor->opset >= row->first_opset && surveyor->opset <= row->last_opset;
    count->name = row && !count->supported
                      ? arena_format(&session->arena, "%s of opset %" PRId64, node->type, surveyor->opset)
                      : keep(session, node->type);
    count->first_node = keep(session, node->name);
    map_set(&surveyor->by_type, node->type, strlen(node->type), count);
    ARRAY_PUSH(&session->scratch, &surveyor->operators, count);
    return count;
}

// The protobuf reader has bounded how deeply graphs nest.
static void count_operators(Surveyor *surveyor, const OnnxGraph *graph) {
    for (size_t i = 0; i < graph->order.count; i++) {
        const OnnxNode *node = graph->order.items[i];
        OperatorCount *count = map_get(&surveyor->by_type, node->type, strlen(node->type));
        (count ? count : add_operator(surveyor, node))->count++;
        for (size_t k = 0; k < node->attributes.count; k++)
            if (node->attributes.items[k].graph) count_operators(surveyor, node->attributes.items[k].graph);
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

    Surveyor surveyor = {.session = session, .opset = model->opset, .by_type.arena = &session->scratch};
    count_operators(&surveyor, graph);
    for (size_t i = 0; i < surveyor.operators.count; i++)
        ARRAY_PUSH(arena, &survey.operators, *surveyor.operators.items[i]);
    return survey;
}
