#include "import/tensorflow/operators.h"
#include "import/tensorflow/raise.h"
#include "import/wording.h"

#include <string.h>

// How surely a function runs.
typedef enum Reached { UNREACHED, PERHAPS, SURELY } Reached;

typedef struct Surveyor {
    const TfPart *part;
    Table operators, by_kind;
    ARRAY(OperatorCount *) counts;
    Reached *reached; // by function
    bool *is_blocked; // by function: it has an unsupported op
    size_t weight_bytes;
} Surveyor;

static DeclaredPort declare_port(Session *session, const TfPort *port) {
    DeclaredPort declared = {.name = port->name,
                             .alias = port->alias,
                             .type_name = tf_type_name(port->type),
                             .rank = port->shape.rank,
                             .usual_sizes = port->usual_sizes,
                             .scaling = port->scaling};
    if (port->shape.rank > MAX_RANK)
        session_fail(session, "'%s' has a rank above %d\nExport the model with fewer axes.",
                     printable(session, port->name), MAX_RANK);
    declared.has_element = tf_type_element(port->type, &declared.element);
    for (int axis = 0; axis < declared.rank; axis++) declared.sizes[axis] = port->shape.sizes[axis];
    return declared;
}

static bool is_supported(const Surveyor *surveyor, const TfNode *node) {
    return map_get(&surveyor->operators, node->op, strlen(node->op));
}

static void count_node(Surveyor *surveyor, const TfNode *node, Reached reached) {
    Session *session = surveyor->part->session;
    for (size_t i = 0; i < node->attributes.count; i++)
        if (node->attributes.items[i].kind == TF_KIND_TENSOR)
            surveyor->weight_bytes += node->attributes.items[i].tensor->elements.size;
    TfFunctions functions = tf_node_functions(session, node);
    Reached inner = tf_attribute(node, "f") ? reached : PERHAPS;
    for (size_t i = 0; i < functions.count; i++) {
        Reached *callee = &surveyor->reached[tf_order_of(surveyor->part, functions.items[i])->id];
        if (*callee < inner) *callee = inner;
    }
    if (tf_is_placeholder(node) || node->is_implied) return;

    const char *kind = tf_kind(node);
    OperatorCount *count = map_get(&surveyor->by_kind, kind, strlen(kind));
    if (!count) {
        count = NEW(&session->scratch, OperatorCount);
        *count = (OperatorCount){kind, .supported = true, .first_node = node->name, .nested = true};
        map_set(&surveyor->by_kind, kind, strlen(kind), count);
        ARRAY_PUSH(&session->scratch, &surveyor->counts, count);
    }
    count->count++;
    if (is_supported(surveyor, node) || !count->nested) return;
    *count = (OperatorCount){kind, count->count, false, node->name, reached != SURELY, tf_obstacle(node->op)};
}

static bool is_blocked(const Surveyor *surveyor, const TfNode *node) {
    bool blocked = !is_supported(surveyor, node);
    TfFunctions functions = tf_node_functions(surveyor->part->session, node);
    for (size_t i = 0; i < functions.count; i++)
        blocked |= surveyor->is_blocked[tf_order_of(surveyor->part, functions.items[i])->id];
    return blocked;
}

// How a node of the main graph stands to the unsupported ones.
typedef struct Standing {
    bool is_blocked;
    bool is_after, is_before; // it is one, or needs one; it is one, or one needs it
    bool is_varying;          // it depends on an input
} Standing;

static void list_tensor(const TfPart *part, Names *names, TfEdge edge) {
    enum { MOST_NAMES = 32 };
    if (names->count == MOST_NAMES) return;
    const char *name = tf_edge_name(part, edge);
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->items[i], name)) return;
    ARRAY_PUSH(&part->session->arena, names, name);
}

static Standing *standing_of(const TfPart *part, Standing *standings, TfEdge edge) {
    return edge.node && edge.node->graph == part->model->graph && !tf_feed(part, edge) ? &standings[edge.node->index]
                                                                                       : NULL;
}

static void list_cuts(const Surveyor *surveyor, Survey *survey) {
    const TfPart *part = surveyor->part;
    const TfNodes *nodes = &part->main.nodes;
    for (size_t i = 0; i < part->functions.count; i++)
        for (size_t k = 0; k < part->functions.items[i]->nodes.count; k++)
            surveyor->is_blocked[i] |= is_blocked(surveyor, part->functions.items[i]->nodes.items[k]);
    Standing *standings = NEW_ARRAY(&part->session->scratch, Standing, part->model->graph->nodes.count);
    for (size_t i = 0; i < nodes->count; i++) {
        const TfNode *node = nodes->items[i];
        Standing *own = &standings[node->index];
        own->is_blocked = own->is_after = own->is_before = is_blocked(surveyor, node);
        for (const TfEdge *edge = node->inputs.items; edge != node->inputs.items + node->inputs.count; edge++) {
            const TfPort *fed = tf_feed(part, *edge);
            const Standing *source = standing_of(part, standings, *edge);
            own->is_varying |= fed || (source && source->is_varying);
            own->is_after |= fed ? fed->type == TF_STRING : source && source->is_after;
            if (own->is_blocked && source && source->is_varying && !source->is_after)
                list_tensor(part, &survey->last_tensors, *edge);
        }
    }
    for (size_t i = nodes->count; i--;) {
        const TfNode *node = nodes->items[i];
        const Standing *own = &standings[node->index];
        for (size_t k = 0; k < node->inputs.count; k++) {
            Standing *source = standing_of(part, standings, node->inputs.items[k]);
            if (source) source->is_before |= own->is_before;
            if (source && source->is_blocked && !own->is_before)
                list_tensor(part, &survey->first_tensors,
                            tf_ends_raised(node) ? (TfEdge){nodes->items[i], 0} : node->inputs.items[k]);
        }
    }
}

static void count_graph(Surveyor *surveyor, const TfOrder *order, Reached reached) {
    for (size_t i = 0; reached && i < order->nodes.count; i++) count_node(surveyor, order->nodes.items[i], reached);
}

Survey tf_survey(const TfPart *part) {
    Session *session = part->session;
    Surveyor surveyor = {part, tf_operator_table(part->model), .by_kind.arena = &session->scratch,
                         .reached = NEW_ARRAY(&session->scratch, Reached, part->functions.count),
                         .is_blocked = NEW_ARRAY(&session->scratch, bool, part->functions.count)};
    count_graph(&surveyor, &part->main, SURELY);
    for (size_t i = part->functions.count; i--;) count_graph(&surveyor, part->functions.items[i], surveyor.reached[i]);

    Survey survey = {
        .format = part->model->format, .signatures = part->model->signatures, .weight_bytes = surveyor.weight_bytes};
    for (size_t i = 0; i < part->inputs.count; i++)
        ARRAY_PUSH(&session->arena, &survey.inputs, declare_port(session, &part->inputs.items[i]));
    for (size_t i = 0; i < part->outputs.count; i++)
        ARRAY_PUSH(&session->arena, &survey.outputs, declare_port(session, &part->outputs.items[i]));
    bool refused = false;
    for (size_t i = 0; i < surveyor.counts.count; i++) {
        OperatorCount count = *surveyor.counts.items[i];
        count.nested &= !count.supported;
        refused |= !count.supported;
        ARRAY_PUSH(&session->arena, &survey.operators, count);
    }
    if (refused) list_cuts(&surveyor, &survey);
    return survey;
}
