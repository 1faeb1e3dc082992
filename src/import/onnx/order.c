// Resolves a graph's names and puts its nodes in order.
//
// A walk back from the outputs finds the nodes that are needed. These then keep the file's order, except that a node
// which comes before one that it reads waits for it.
#include "import/onnx/model.h"

#include "import/wording.h"

#include <string.h>

const OnnxDefinition *onnx_definition(const OnnxGraph *graph, const char *name) {
    return map_get(&graph->definitions, name, strlen(name));
}

static void define(Session *session, OnnxGraph *graph, const char *name, OnnxDefinition definition) {
    if (onnx_definition(graph, name))
        session_fail(session, "the graph defines '%s' twice\nExport the model again.", printable(session, name));
    definition.id = graph->definition_count++;
    map_set(&graph->definitions, name, strlen(name), arena_copy(&session->scratch, &definition, 1, sizeof definition));
}

static void define_names(Session *session, OnnxGraph *graph) {
    graph->definitions.arena = &session->scratch;
    for (size_t i = 0; i < graph->weights.count; i++)
        define(session, graph, graph->weights.items[i].name, (OnnxDefinition){.weight = &graph->weights.items[i]});
    size_t kept = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const OnnxDefinition *earlier = onnx_definition(graph, graph->inputs.items[i].name);
        if (earlier && earlier->weight) continue;
        define(session, graph, graph->inputs.items[i].name, (OnnxDefinition){0});
        graph->inputs.items[kept++] = graph->inputs.items[i];
    }
    graph->inputs.count = kept;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        OnnxNode *node = &graph->nodes.items[i];
        for (size_t k = 0; k < node->outputs.count; k++)
            if (*node->outputs.items[k]) define(session, graph, node->outputs.items[k], (OnnxDefinition){.node = node});
    }
}

static void append_names(Arena *arena, Names *names, const Names *more) {
    for (size_t i = 0; i < more->count; i++)
        if (*more->items[i]) ARRAY_PUSH(arena, names, more->items[i]);
}

static void find_needed(Arena *scratch, OnnxGraph *graph) {
    Names pending = {0};
    for (size_t i = 0; i < graph->outputs.count; i++) ARRAY_PUSH(scratch, &pending, graph->outputs.items[i].name);
    while (pending.count) {
        const char *name = ARRAY_POP(&pending);
        const OnnxDefinition *definition = onnx_definition(graph, name);
        if (!definition) ARRAY_PUSH(scratch, &graph->captures, name);
        OnnxNode *node = definition ? definition->node : NULL;
        if (!node || node->state == ONNX_NEEDED) continue;
        node->state = ONNX_NEEDED;
        append_names(scratch, &node->reads, &node->inputs);
        for (size_t i = 0; i < node->attributes.count; i++) {
            const OnnxGraph *subgraph = node->attributes.items[i].graph;
            if (subgraph) append_names(scratch, &node->reads, &subgraph->captures);
        }
        append_names(scratch, &pending, &node->reads);
    }
}

typedef struct Visit {
    OnnxNode *node;
    size_t next_read;
} Visit;

void onnx_order_graph(Session *session, OnnxGraph *graph) {
    Arena *scratch = &session->scratch;
    define_names(session, graph);
    find_needed(scratch, graph);

    ARRAY(Visit) stack = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].state == ONNX_NEEDED) ARRAY_PUSH(scratch, &stack, (Visit){&graph->nodes.items[i], 0});
        while (stack.count) {
            Visit *visit = &ARRAY_LAST(&stack);
            if (visit->next_read == visit->node->reads.count) {
                visit->node->state = ONNX_ORDERED;
                ARRAY_PUSH(scratch, &graph->order, visit->node);
                stack.count--;
                continue;
            }
            visit->node->state = ONNX_WAITING;
            const OnnxDefinition *read = onnx_definition(graph, visit->node->reads.items[visit->next_read++]);
            if (!read || !read->node || read->node->state == ONNX_ORDERED) continue;
            if (read->node->state == ONNX_WAITING)
                session_fail(session, "node '%s' (%s) depends on its own output\nExport the model again.",
                             printable(session, read->node->name), printable(session, read->node->type));
            ARRAY_PUSH(scratch, &stack, (Visit){read->node, 0});
        }
    }
}
