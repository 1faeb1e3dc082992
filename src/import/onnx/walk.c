// The one forward walk that lowers a graph.
//
// Each node is lowered from the values of its inputs, so shapes are inferred and folded on the way, and those that the
// file declares are never read. A function is lowered afresh at each call.
#include "import/onnx/walk.h"

#include "import/onnx/onnx.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "import/wording.h"

#include <inttypes.h>
#include <string.h>

typedef struct Shared {
    const OnnxModel *model;
    Table weights; // built when first used, and always in the main function
} Shared;

// One lowering of a graph.
struct Scope {
    Walk *walk;
    Shared *shared;
    const OnnxGraph *graph;
    Builder *builder;
    Item *items;                 // by definition
    const Scope *outer, *caller; // the second is that of the owner
    int64_t opset;
    const OnnxFunction *function; // the one that the graph is, or is written in; or null
    const OnnxNode *call;         // of that function, with its own references resolved
    const Place *owner;
    const char *part;
    const Body *body; // the one that it lowers or, in a function, the nearest around the call
    int depth;
};

static Item *lower_graph(Scope *scope, const Item *inputs);

static const char *keep(Walk *walk, const char *name) { return arena_string(walk->module->arena, name, strlen(name)); }

static const Place *add_place(const Scope *scope, const OnnxNode *node, const char *name, const char *kind) {
    return walk_add_place(scope->walk, (Place){{.name = name, .kind = kind}, node, scope->owner, scope->part});
}

static void enter(const Scope *scope, const Place *place) {
    scope->walk->place = place;
    scope->builder->origin = &place->origin;
}

// ---- Names

static Value *weight_value(const Scope *scope, const OnnxDefinition *definition) {
    Walk *walk = scope->walk;
    const OnnxWeight *weight = definition->weight;
    Value *value = map_get(&scope->shared->weights, &definition->weight, sizeof(void *));
    if (value) return value;
    add_place(scope, NULL, weight->name, "initializer");
    Builder builder = {.block = walk->builder.block, .origin = &walk->place->origin};
    value = (weight->sparse ? onnx_build_sparse_tensor : onnx_build_tensor)(&builder, weight->message);
    value = weights_pass(walk->inputs.weights, weight, weight->name, WEIGHT_STORED, value);
    map_set(&scope->shared->weights, &definition->weight, sizeof(void *), value);
    return value;
}

static Item look_up(const Scope *scope, const char *name) {
    Session *session = scope->walk->module->session;
    for (; scope; scope = scope->outer) {
        const OnnxDefinition *definition = onnx_definition(scope->graph, name);
        if (!definition) continue;
        return definition->weight ? (Item){.tensor = weight_value(scope, definition)} : scope->items[definition->id];
    }
    session_fail(session, "it reads '%s', which nothing defines\nExport the model again.", printable(session, name));
}

static void bind(const Scope *scope, const char *name, Item item) {
    scope->items[onnx_definition(scope->graph, name)->id] = item;
}

// ---- Nodes

// Puts what the call gives, or else the function's default, in the place of each attribute that refers to one.
static const OnnxNode *resolve_references(const Scope *scope, const OnnxNode *source) {
    if (!scope->function) return source;
    Arena *scratch = scope->walk->module->scratch;
    OnnxNode *node = arena_copy(scratch, source, 1, sizeof *source);
    node->attributes = (OnnxAttributes){0};
    for (size_t i = 0; i < source->attributes.count; i++) {
        const OnnxAttribute *own = &source->attributes.items[i], *given = own;
        if (own->reference) given = onnx_attribute(&scope->call->attributes, own->reference);
        if (!given) given = onnx_attribute(&scope->function->defaults, own->reference);
        if (!given) continue;
        ARRAY_PUSH(scratch, &node->attributes, *given);
        ARRAY_LAST(&node->attributes).name = own->name;
    }
    return node;
}

static Scope inner_scope(const Node *node, const Scope *outer, const OnnxGraph *graph, const char *part) {
    walk_check_depth(node->session, node->scope->depth + 1);
    Scope scope = *outer;
    scope.graph = graph;
    scope.builder = node->builder;
    scope.outer = outer;
    scope.caller = node->scope;
    scope.owner = (const Place *)node->builder->origin;
    scope.part = part;
    scope.depth = node->scope->depth + 1;
    return scope;
}

static void call_function(const Node *node, const OnnxFunction *function) {
    const OnnxGraph *graph = &function->graph;
    for (const Scope *caller = node->scope; caller->owner; caller = caller->caller)
        if (caller->function == function)
            session_fail(node->session, "the function calls itself\nExport the model with a Loop instead.");
    if (node_input_count(node) > graph->inputs.count || node_output_count(node) > graph->outputs.count)
        session_fail(node->session, "it has more inputs or outputs than its function");
    Item *inputs = NEW_ARRAY(&node->session->scratch, Item, graph->inputs.count);
    for (size_t i = 0; i < node_input_count(node); i++) inputs[i] = node_item(node, i);

    // A graph that is passed to the function still reads the names around the call.
    OnnxNode call = *node->source;
    call.attributes = (OnnxAttributes){0};
    for (size_t i = 0; i < node->source->attributes.count; i++) {
        ARRAY_PUSH(&node->session->scratch, &call.attributes, node->source->attributes.items[i]);
        if (!ARRAY_LAST(&call.attributes).home) ARRAY_LAST(&call.attributes).home = node->scope;
    }
    Scope scope = inner_scope(node, node->scope, graph, "function");
    scope.outer = NULL;
    scope.function = function;
    scope.call = &call;
    if (function->opset) scope.opset = function->opset;
    node_set_items(node, lower_graph(&scope, inputs), graph->outputs.count);
}

// One in a function may take its value from the call, and is then no weight of its own.
static Value *constant_value(const Node *node) {
    Walk *walk = node->scope->walk;
    Builder builder = walk_weight_builder(walk, node->builder);
    Node moved = *node;
    moved.builder = &builder;
    Value *value = onnx_constant(&moved);
    const OnnxNode *written = walk->place->node;
    for (size_t i = 0; i < written->attributes.count; i++)
        if (written->attributes.items[i].reference) return value;
    if (!node_has_output(node, 0)) return value;
    return weights_pass(walk->inputs.weights, written, written->outputs.items[0], WEIGHT_CONSTANT, value);
}

static void apply_operator(Node *node, const Operator *row) {
    const char *obstacle = row ? NULL : onnx_obstacle(node->source->type);
    if (!row)
        session_fail(node->session, "unsupported operator%s%s\nExport the model without this operator.",
                     obstacle ? ", since " : "", obstacle ? obstacle : "");
    if (node->opset < row->first_opset || node->opset > row->last_opset)
        session_fail(node->session, "unsupported operator in opset %" PRId64 "\nExport the model with another opset.",
                     node->opset);
    if (node_input_count(node) > row->most_inputs)
        session_fail(node->session, "it has %zu inputs, but takes at most %zu", node_input_count(node),
                     row->most_inputs);
    node->parameter = row->parameter;
    Value *first = row->lower == onnx_constant ? constant_value(node) : row->lower(node);
    if (first) node_set_output(node, 0, first);
}

static void lower_node(const Scope *scope, const OnnxNode *source) {
    Walk *walk = scope->walk;
    Node node = {.session = walk->module->session,
                 .builder = scope->builder,
                 .opset = scope->opset,
                 .source = resolve_references(scope, source),
                 .scope = scope,
                 .inputs = NEW_ARRAY(walk->module->scratch, Item, source->inputs.count),
                 .outputs = NEW_ARRAY(walk->module->scratch, Item, source->outputs.count),
                 .needed = &walk->needed};
    const Operator *row = onnx_operator(source->type);
    const Place *place = add_place(scope, source, source->name, row ? row->name : keep(walk, source->type));
    for (size_t i = 0; i < source->inputs.count; i++) {
        walk->place = place;
        if (*source->inputs.items[i]) node.inputs[i] = look_up(scope, source->inputs.items[i]);
    }

    enter(scope, place);
    const OnnxFunction *function = row ? NULL : onnx_callee(scope->shared->model, source);
    if (function)
        call_function(&node, function);
    else
        apply_operator(&node, row);
    for (size_t i = 0; i < source->outputs.count; i++) {
        if (!node_has_output(&node, i)) continue;
        Item item = node.outputs[i];
        if (!item_exists(item) && !item.is_empty) session_fail(node.session, "the operator has no output %zu", i);
        bind(scope, source->outputs.items[i], item);
    }
}

// ---- Graphs

static Item *lower_graph(Scope *scope, const Item *inputs) {
    Walk *walk = scope->walk;
    const OnnxGraph *graph = scope->graph;
    walk_count_steps(walk, graph->order.count + (scope->owner != NULL));
    scope->items = NEW_ARRAY(walk->module->scratch, Item, graph->definition_count);
    for (size_t i = 0; i < graph->inputs.count; i++) bind(scope, graph->inputs.items[i].name, inputs[i]);
    for (size_t i = 0; i < graph->order.count; i++) lower_node(scope, graph->order.items[i]);

    Item *outputs = NEW_ARRAY(walk->module->scratch, Item, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        walk->place = scope->owner;
        outputs[i] = look_up(scope, graph->outputs.items[i].name);
    }
    walk->place = scope->owner;
    scope->builder->origin = scope->owner ? &scope->owner->origin : NULL;
    return outputs;
}

Body node_body(const Node *node, const char *name, size_t inputs, size_t least_outputs) {
    const OnnxAttribute *attribute = onnx_attribute(&node->source->attributes, name);
    const OnnxGraph *graph = attribute ? attribute->graph : NULL;
    if (!graph) session_fail(node->session, "the graph '%s' is missing", name);
    if (graph->inputs.count != inputs)
        session_fail(node->session, "'%s' should have %zu inputs, but has %zu", name, inputs, graph->inputs.count);
    if (graph->outputs.count < least_outputs)
        session_fail(node->session, "'%s' should have %zu outputs, but has %zu", name, least_outputs,
                     graph->outputs.count);
    return (Body){node, name, graph, attribute->home ? attribute->home : node->scope, NULL, 0};
}

Item *body_lower(const Body *body, Builder *builder, const Item *inputs) {
    Scope scope = inner_scope(body->node, body->outer, body->graph, body->name);
    scope.builder = builder;
    scope.body = body;
    return lower_graph(&scope, inputs);
}

int64_t node_rounds_counted_by(const Node *node, const Value *x) {
    for (const Body *body = node->scope->body; body; body = body->node->scope->body)
        if (body->index == x) return body->most_rounds;
    return 0;
}

Walk *node_walk(const Node *node) { return node->scope->walk; }

// ---- The model

static Names tensors_before(const Walk *walk, const void *reader) {
    const OnnxGraph *graph = ((const Shared *)walk->walker.model)->model->graph;
    const Names *reads = &((const OnnxNode *)reader)->reads;
    Names names = {0};
    for (size_t i = 0; i < reads->count; i++) {
        const OnnxNode *source = onnx_definition(graph, reads->items[i])->node;
        if (source && source->reads.count) ARRAY_PUSH(walk->module->scratch, &names, reads->items[i]);
    }
    return names;
}

static void lower_main(Walk *walk) {
    Session *session = walk->module->session;
    Shared *shared = walk->walker.model;
    const OnnxGraph *graph = shared->model->graph;
    shared->weights = (Table){.arena = walk->module->arena};
    Item *inputs = NEW_ARRAY(&session->scratch, Item, walk->inputs.count);
    for (size_t i = 0; i < walk->inputs.count; i++) inputs[i].tensor = walk->inputs.items[i].value;
    Scope scope = {walk, shared, graph, &walk->builder, .opset = shared->model->opset};
    const Item *outputs = lower_graph(&scope, inputs);
    for (size_t i = 0; i < graph->weights.count; i++)
        if (weights_mention(walk->inputs.weights, graph->weights.items[i].name))
            look_up(&scope, graph->weights.items[i].name);
    walk->place = NULL;

    Value **results = NEW_ARRAY(&session->scratch, Value *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const char *name = graph->outputs.items[i].name;
        results[i] = outputs[i].tensor;
        if (!results[i])
            session_fail(session,
                         "output '%s' has the unsupported type %s\nExport the model with tensors as its outputs.",
                         printable(session, name), outputs[i].sequence ? "sequence" : "optional");
        function_add_result(walk->builder.block->function, keep(walk, name), results[i]->type);
    }
    build_return(&walk->builder, results, graph->outputs.count);
}

Function *onnx_lower(Module *module, const OnnxModel *model, Inputs inputs, const char *name) {
    Session *session = module->session;
    if (!model->graph->outputs.count) session_fail(session, "the graph has no outputs\nExport the model again.");
    return walk_model(module, name, inputs,
                      (Walker){&(Shared){.model = model}, model->node_count, lower_main, tensors_before});
}
