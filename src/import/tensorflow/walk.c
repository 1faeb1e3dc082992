// The one forward walk that lowers a graph of TensorFlow's ops.
//
// Each node is lowered from the values of its inputs, so shapes are inferred and folded on the way, and those that the
// file declares are never read. A function is lowered afresh at each call.
#include "import/tensorflow/walk.h"

#include "import/tensorflow/operators.h"
#include "import/tensorflow/variables.h"
#include "import/wording.h"

#include <string.h>

// What lasts from one walk of a model to the next.
typedef struct Lowering {
    const TfPart *part;
    Table operators;
    TfVariables variables;
} Lowering;

// Null if the node's graph is not among those being lowered.
static const TfScope *scope_of(const TfScope *scope, const TfNode *node) {
    while (scope && scope->order->graph != node->graph) scope = scope->outer;
    return scope;
}

static TfItem look_up(const TfScope *scope, TfEdge edge) {
    Session *session = scope->part->session;
    if (!edge.node) return (TfItem){0};
    const TfPort *fed = tf_feed(scope->part, edge);
    if (fed) return (TfItem){.tensor = scope->walk->inputs.items[fed - scope->part->inputs.items].value};
    scope = scope_of(scope, edge.node);
    if (!scope || edge.output >= scope->outputs[edge.node->index].count)
        session_fail(session, "node '%s' (%s) has no output %zu that Ingot computes\nExport the model without it.",
                     printable(session, edge.node->name), printable(session, tf_kind(edge.node)), edge.output);
    return scope->outputs[edge.node->index].items[edge.output];
}

static bool follows_write(const TfScope *scope, const TfNode *node) {
    for (size_t i = 0; i < node->inputs.count + node->after.count; i++) {
        const TfNode *need =
            i < node->inputs.count ? node->inputs.items[i].node : node->after.items[i - node->inputs.count];
        const TfScope *home = need ? scope_of(scope, need) : NULL;
        if (home && home->is_after_write[need->index]) return true;
    }
    return false;
}

static bool shares_memory(const TfNode *node) {
    const char *kind = tf_kind(node);
    return !strcmp(node->op, "Identity") || !strcmp(kind, "Enter") || !strcmp(kind, "Switch") ||
           !strcmp(kind, "_SwitchN");
}

// In TensorFlow 1 every op reads a variable through one Identity, which shares its memory. So an op that waits for an
// assignment sees the new value, although the Identity ran first, and even inside a loop or a branch.
static TfItem take_input(const TfScope *scope, const TfNode *node, size_t index) {
    TfItem item = look_up(scope, node->inputs.items[index]);
    const TfVariable *shared = item.variable && item.variable->is_reference ? item.variable : item.shared;
    if (item.shared && scope->is_after_write[node->index] && shared->value && shared->value->type == item.tensor->type)
        item.tensor = shared->value;
    item.shared = shared && shares_memory(node) ? shared : NULL;
    return item;
}

static void lower_node(TfScope *scope, const TfNode *node) {
    Walk *walk = scope->walk;
    Session *session = walk->module->session;
    const Place *place =
        walk_add_place(walk, (Place){{.name = node->name, .kind = tf_kind(node)}, node, scope->owner, scope->role});
    scope->builder->origin = &place->origin;
    const TfOperator *row = map_get(scope->operators, node->op, strlen(node->op));
    const char *obstacle = row ? NULL : tf_obstacle(node->op);
    if (!row)
        session_fail(session, "unsupported operator%s%s\nExport the model without this operator.",
                     obstacle ? ", since " : "", obstacle ? obstacle : "");
    TfItem *inputs = NEW_ARRAY(&session->scratch, TfItem, node->inputs.count);
    scope->is_after_write[node->index] = follows_write(scope, node);
    for (size_t i = 0, count = tf_read_count(node); i < count; i++) inputs[i] = take_input(scope, node, i);
    size_t writes = scope->variables->log.count;
    TfStep step = {session, scope->builder, node, row->parameter, scope, inputs, &scope->outputs[node->index]};
    Value *first = row->lower(&step);
    if (first) tf_set_output(&step, 0, first);
    scope->is_after_write[node->index] |= scope->variables->log.count != writes;
}

static void lower_graph(TfScope *scope, const TfItem *arguments, size_t count) {
    Walk *walk = scope->walk;
    const TfGraph *graph = scope->order->graph;
    walk_count_steps(walk, graph->nodes.count + (scope->owner != NULL));
    scope->outputs = NEW_ARRAY(walk->module->scratch, TfOutputs, graph->nodes.count);
    scope->is_after_write = NEW_ARRAY(walk->module->scratch, bool, graph->nodes.count);
    for (size_t i = 0; i < count; i++) {
        size_t index = graph->parameters.items[i]->index;
        scope->outputs[index] =
            (TfOutputs){arena_copy(walk->module->scratch, &arguments[i], 1, sizeof *arguments), 1, 1};
        scope->is_after_write[index] = true; // of the round before
    }
    for (size_t i = 0; i < scope->order->nodes.count; i++) {
        const TfNode *node = scope->order->nodes.items[i];
        if (!scope->outputs[node->index].count) lower_node(scope, node);
    }
    walk->place = scope->owner;
    scope->builder->origin = scope->owner ? &scope->owner->origin : NULL;
}

TfBody tf_body(const TfStep *step, const TfAttribute *attribute, const char *role) {
    if (!attribute || attribute->kind != TF_KIND_FUNCTION || !attribute->function)
        session_fail(step->session, "its %s is missing\nExport the model again.", role);
    return (TfBody){step, role, tf_order_of(step->scope->part, attribute->function)};
}

TfOutputs tf_lower_body(const TfBody *body, Builder *builder, const TfItem *arguments, size_t count) {
    Session *session = body->step->session;
    const TfGraph *graph = body->order->graph;
    if (graph->parameters.count != count)
        session_fail(session, "its %s takes %zu arguments, but is given %zu\nExport the model again.", body->role,
                     graph->parameters.count, count);
    TfScope scope = *body->step->scope;
    scope.order = body->order;
    scope.builder = builder;
    scope.outer = body->step->scope;
    scope.owner = scope.walk->place;
    scope.role = body->role;
    walk_check_depth(session, ++scope.depth);
    lower_graph(&scope, arguments, count);
    TfOutputs results = {0};
    for (size_t i = 0; i < graph->results.count; i++)
        ARRAY_PUSH(&session->scratch, &results, look_up(&scope, graph->results.items[i]));
    return results;
}

typedef struct Initializer {
    TfScope *scope;
    const TfNode *node;
} Initializer;

static void lower_initializer(void *context) {
    const Initializer *initializer = context;
    lower_node(initializer->scope, initializer->node);
}

static bool may_write(const TfPart *part, const TfNode *node) {
    bool any = tf_has_effect(node->op);
    TfFunctions functions = tf_node_functions(part->session, node);
    for (size_t i = 0; i < functions.count; i++) any |= tf_order_of(part, functions.items[i])->has_effects;
    return any;
}

// Those that the node takes, and those written since the log had `writes`.
static void lose_variables(const TfScope *scope, const TfNode *node, size_t writes) {
    while (writes < scope->variables->log.count) ARRAY_POP(&scope->variables->log).variable->value = NULL;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const TfNode *source = node->inputs.items[i].node;
        const TfOutputs *outputs = source && source->graph == node->graph ? &scope->outputs[source->index] : NULL;
        TfVariable *variable = outputs && outputs->count ? outputs->items[0].variable : NULL;
        if (!variable) continue;
        variable->value = NULL;
        variable->is_replaced |= may_write(scope->part, node);
    }
}

// What they cannot compute matters only if the model reads it, so the variables of a node that is refused just lose
// their values. One that was only to be read gets the file's value again.
static void run_initializers(TfScope scope) {
    Walk *walk = scope.walk;
    Session *session = walk->module->session;
    scope.order = &scope.part->start;
    scope.outputs = NEW_ARRAY(&session->scratch, TfOutputs, scope.order->graph->nodes.count);
    scope.is_after_write = NEW_ARRAY(&session->scratch, bool, scope.order->graph->nodes.count);
    for (size_t i = 0; i < scope.order->nodes.count; i++) {
        const TfNode *node = scope.order->nodes.items[i];
        size_t bodies = walk->module->functions.count, writes = scope.variables->log.count;
        if (session_attempt(session, lower_initializer, &(Initializer){&scope, node})) continue;
        if (session->failure != FAILURE_REFUSED) session_fail_again(session);
        if (!scope.variables->obstacle)
            scope.variables->obstacle =
                arena_format(&session->arena, "node '%s': %.*s", printable(session, walk->place->origin.name),
                             (int)strcspn(session->message, "\n"), session->message);
        lose_variables(&scope, node, writes);
        walk_drop_bodies(walk, bodies);
        scope.outputs[node->index] = (TfOutputs){0};
    }
    walk->place = NULL;
    walk->needed = NULL;
    walk->reason = NULL;
    scope.builder->origin = NULL;
}

static Value *output_value(const TfScope *scope, const TfPort *port) {
    Session *session = scope->part->session;
    TfStep step = {session, scope->builder, .scope = (TfScope *)scope};
    TfItem item = tf_read_item(&step, look_up(scope, port->edge));
    if (!item.tensor || item.is_complex)
        session_fail(session,
                     "output '%s' is %s, but must be a tensor of real numbers or booleans\n"
                     "Choose other outputs with --output.",
                     printable(session, port->name), tf_item_text(item));
    return item.tensor;
}

static void lower_unused_weights(TfScope *scope) {
    const TfNodes *nodes = &scope->order->graph->nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const TfNode *node = nodes->items[i];
        if (scope->outputs[i].count || !weights_mention(scope->walk->inputs.weights, node->name)) continue;
        if (!strcmp(node->op, "Const") || tf_attribute(node, "initial_value")) lower_node(scope, node);
    }
    scope->walk->place = NULL;
    scope->builder->origin = NULL;
}

static void lower_main(Walk *walk) {
    Lowering *lowering = walk->walker.model;
    const TfPart *part = lowering->part;
    TfScope scope = {walk, part, &lowering->operators, &lowering->variables, &part->main, .builder = &walk->builder};
    tf_variables_reset(&scope);
    if (part->start.nodes.count) run_initializers(scope);
    tf_variables_start(&scope);
    lower_graph(&scope, NULL, 0);
    lower_unused_weights(&scope);
    Values results = {0};
    for (size_t i = 0; i < part->outputs.count; i++) {
        ARRAY_PUSH(walk->module->scratch, &results, output_value(&scope, &part->outputs.items[i]));
        function_add_result(walk->builder.block->function, part->outputs.items[i].name, ARRAY_LAST(&results)->type);
        ARRAY_LAST(&walk->builder.block->function->results).scaling = part->outputs.items[i].scaling;
    }
    tf_variables_finish(&scope, &results);
    build_return(&walk->builder, results.items, results.count);
}

static Names tensors_before(const Walk *walk, const void *reader) {
    const TfPart *part = ((const Lowering *)walk->walker.model)->part;
    const TfNode *node = reader;
    Names names = {0};
    for (size_t i = 0; i < node->inputs.count; i++) {
        TfEdge edge = node->inputs.items[i];
        const TfNode *source = edge.node;
        if (source && source->inputs.count == 1 && !strcmp(source->op, "Identity"))
            source = source->inputs.items[0].node;
        if (source && source->inputs.count && !tf_feed(part, edge))
            ARRAY_PUSH(walk->module->scratch, &names, tf_edge_name(part, edge));
    }
    return names;
}

Function *tf_lower(Module *module, const TfPart *part, Inputs inputs, const char *name) {
    if (!part->outputs.count) session_fail(module->session, "the graph has no outputs\nName some with --output.");
    Lowering lowering = {part, tf_operator_table(part->model), {.by_name.arena = module->arena}};
    return walk_model(module, name, inputs, (Walker){&lowering, part->node_count, lower_main, tensors_before});
}
