// A search back from the results finds the nodes that are needed. These then keep the file's order, except that a node
// which comes before one that it needs waits for it. Only functions are followed by recursion, to a bounded depth.
#include "import/tensorflow/order.h"

#include "import/tensorflow/operators.h"
#include "import/walk.h"
#include "import/wording.h"

#include <string.h>

typedef enum Progress { UNNEEDED, NEEDED, WAITING, ORDERED } Progress;

typedef struct Visit {
    Progress progress;
    TfEdges needs;
    size_t next;
} Visit;

typedef struct Sorter {
    TfPart *part;
    TfOrder *order;
    int depth;
    Visit *visits; // by node
    Table captured;
} Sorter;

static const TfOrder *order_function(TfPart *part, TfFunction *function, int depth);

const TfPort *tf_feed(const TfPart *part, TfEdge edge) {
    return edge.node && edge.node->graph == part->model->graph ? map_get(&part->fed, &edge, sizeof edge) : NULL;
}

TfFunctions tf_node_functions(Session *session, const TfNode *node) {
    TfFunctions functions = {0};
    for (size_t i = 0; i < node->attributes.count; i++) {
        const TfAttribute *attribute = &node->attributes.items[i];
        if (*attribute->name == '_') continue;
        bool is_list = attribute->kind == TF_KIND_LIST;
        const TfAttribute *items = is_list ? attribute->list.items : attribute;
        for (size_t k = 0; k < (is_list ? attribute->list.count : 1); k++)
            if (items[k].kind == TF_KIND_FUNCTION && items[k].function)
                ARRAY_PUSH(&session->scratch, &functions, items[k].function);
    }
    return functions;
}

static bool has_effects(const Sorter *sorter, const TfNode *node) {
    bool any = tf_has_effect(node->op);
    TfFunctions functions = tf_node_functions(sorter->part->session, node);
    for (size_t i = 0; i < functions.count; i++)
        any |= order_function(sorter->part, functions.items[i], sorter->depth + 1)->has_effects;
    return any;
}

static void add_need(Sorter *sorter, TfEdges *needs, TfEdge edge) {
    Session *session = sorter->part->session;
    if (!edge.node) return;
    if (edge.node->graph != sorter->order->graph) {
        if (map_get(&sorter->captured, &edge, sizeof edge)) return;
        map_set(&sorter->captured, arena_copy(&session->scratch, &edge, 1, sizeof edge), sizeof edge, sorter);
        ARRAY_PUSH(&session->arena, &sorter->order->captures, edge);
    } else if (edge.output == TF_CONTROL) {
        if (!tf_feed(sorter->part, (TfEdge){edge.node, 0}) && !tf_is_placeholder(edge.node))
            ARRAY_PUSH(&session->scratch, needs, edge);
    } else if (tf_feed(sorter->part, edge)) {
        if (sorter->order == &sorter->part->main) ARRAY_PUSH(&session->arena, &sorter->order->captures, edge);
    } else {
        ARRAY_PUSH(&session->scratch, needs, edge);
    }
}

static TfEdges needs_of(Sorter *sorter, const TfNode *node) {
    TfEdges needs = {0};
    for (size_t i = 0, count = tf_read_count(node); i < count; i++) add_need(sorter, &needs, node->inputs.items[i]);
    for (size_t i = 0; i < node->after.count; i++) add_need(sorter, &needs, (TfEdge){node->after.items[i], TF_CONTROL});
    TfFunctions functions = tf_node_functions(sorter->part->session, node);
    for (size_t i = 0; i < functions.count; i++) {
        const TfOrder *inner = order_function(sorter->part, functions.items[i], sorter->depth + 1);
        for (size_t k = 0; k < inner->captures.count; k++) add_need(sorter, &needs, inner->captures.items[k]);
    }
    return needs;
}

static void mark_needed(Sorter *sorter, TfEdges pending) {
    while (pending.count) {
        const TfNode *node = ARRAY_POP(&pending).node;
        Visit *visit = &sorter->visits[node->index];
        if (visit->progress == NEEDED) continue;
        *visit = (Visit){NEEDED, .needs = needs_of(sorter, node)};
        if (node->obstacle && sorter->order != &sorter->part->start) sorter->part->obstacle = node->obstacle;
        sorter->order->has_effects |= has_effects(sorter, node);
        for (size_t i = 0; i < visit->needs.count; i++)
            ARRAY_PUSH(&sorter->part->session->scratch, &pending, visit->needs.items[i]);
    }
}

static void sort_needed(const Sorter *sorter) {
    Session *session = sorter->part->session;
    const TfNodes *nodes = &sorter->order->graph->nodes;
    TfNodes stack = {0};
    for (size_t i = 0; i < nodes->count; i++) {
        if (sorter->visits[i].progress == NEEDED) ARRAY_PUSH(&session->scratch, &stack, nodes->items[i]);
        while (stack.count) {
            Visit *visit = &sorter->visits[ARRAY_LAST(&stack)->index];
            if (visit->next == visit->needs.count) {
                visit->progress = ORDERED;
                ARRAY_PUSH(&session->arena, &sorter->order->nodes, ARRAY_POP(&stack));
                continue;
            }
            visit->progress = WAITING;
            TfNode *need = visit->needs.items[visit->next++].node;
            if (sorter->visits[need->index].progress == WAITING)
                session_fail(session, "node '%s' (%s) depends on its own output\nExport the model again.",
                             printable(session, need->name), printable(session, tf_kind(need)));
            if (sorter->visits[need->index].progress == NEEDED) ARRAY_PUSH(&session->scratch, &stack, need);
        }
    }
}

static void order_graph(TfPart *part, TfOrder *order, const TfEdges *results, const TfNodes *effects, int depth) {
    Arena *scratch = &part->session->scratch;
    const TfGraph *graph = order->graph;
    Sorter sorter = {part, order, depth, NEW_ARRAY(scratch, Visit, graph->nodes.count), {.arena = scratch}};
    TfEdges roots = {0};
    for (size_t i = 0; i < results->count; i++) add_need(&sorter, &roots, results->items[i]);
    for (size_t i = 0; i < effects->count; i++) add_need(&sorter, &roots, (TfEdge){effects->items[i], TF_CONTROL});
    bool *is_initializer = NEW_ARRAY(scratch, bool, graph->nodes.count);
    for (size_t i = 0; order == &part->main && i < part->model->initializers.count; i++)
        is_initializer[part->model->initializers.items[i]->index] = true;
    for (size_t i = 0; graph->is_sequential && order != &part->start && i < graph->nodes.count; i++)
        if (!is_initializer[i] && has_effects(&sorter, graph->nodes.items[i]))
            add_need(&sorter, &roots, (TfEdge){graph->nodes.items[i], TF_CONTROL});
    mark_needed(&sorter, roots);
    sort_needed(&sorter);
    part->node_count += graph->nodes.count;
}

static const TfOrder *order_function(TfPart *part, TfFunction *function, int depth) {
    Session *session = part->session;
    const TfGraph *graph = tf_function_graph(function);
    TfOrder *order = map_get(&part->by_graph, &graph, sizeof(void *));
    if (order && order->id == SIZE_MAX)
        session_fail(session, "the function '%s' calls itself\nExport the model with a loop instead.",
                     printable(session, function->name ? function->name : ""));
    if (order) return order;
    walk_check_depth(session, depth);
    order = NEW(&session->arena, TfOrder);
    *order = (TfOrder){.graph = graph, .id = SIZE_MAX};
    map_set(&part->by_graph, &order->graph, sizeof(void *), order);
    order_graph(part, order, &graph->results, &graph->effects, depth);
    order->id = part->functions.count;
    ARRAY_PUSH(&session->arena, &part->functions, order);
    return order;
}

const TfOrder *tf_order_of(const TfPart *part, const TfFunction *function) {
    return map_get(&part->by_graph, &function->graph, sizeof(void *));
}

void tf_order_part(TfPart *part) {
    const TfModel *model = part->model;
    TfEdges results = {0};
    for (size_t i = 0; i < part->outputs.count; i++)
        ARRAY_PUSH(&part->session->scratch, &results, part->outputs.items[i].edge);
    part->by_graph.arena = &part->session->arena;
    part->main.graph = part->start.graph = model->graph;
    order_graph(part, &part->main, &results, &model->graph->effects, 0);
    if (model->initializers.count) order_graph(part, &part->start, &(TfEdges){0}, &model->initializers, 0);
}
