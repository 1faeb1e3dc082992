// The one forward walk that lowers a graph.
//
// Each node is lowered from the values of its inputs, so shapes are inferred and folded on the way, and those that the
// file declares are never read. A function is lowered afresh at each call. When a node needs the elements of a value
// that is not known, the walk starts again: with the control flow that the value comes from folded, or else with the
// model's inputs that it depends on made constant.
#include "import/onnx/walk.h"

#include "import/onnx/onnx.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "import/wording.h"
#include "ir/control_flow.h"

#include <inttypes.h>
#include <string.h>

// How many more nodes than the file has may be lowered.
enum { MAX_EXPANSION = 1 << 18 };

// One lowering of a node or a weight. Every origin that the walk gives out is the start of one.
typedef struct Place Place;
struct Place {
    Origin origin;
    const OnnxNode *node; // as the file has it; null for a weight
    const Scope *scope;   // valid only while the node is being lowered
    const Place *owner;   // the node whose body or function this is in, or null
    const char *part;     // the name of that body
};

typedef struct Walk {
    Module *module;
    const OnnxModel *model;
    Inputs inputs;
    Table *folded; // the nodes of `node_must_fold`
    Table weights; // built when first used, and always in the main function
    Builder builder;
    size_t steps;
    const Place *place; // the one at hand
    const Value *needed;
    const char *reason; // why that is needed, or null
} Walk;

// One lowering of a graph.
struct Scope {
    Walk *walk;
    const OnnxGraph *graph;
    Builder *builder;
    Item *items; // by definition
    const Scope *outer;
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
    Place *place = NEW(scope->walk->module->arena, Place);
    *place = (Place){{.name = keep(scope->walk, name), .kind = kind}, node, scope, scope->owner, scope->part};
    return place;
}

static void enter(const Scope *scope, const Place *place) {
    scope->walk->place = place;
    scope->builder->origin = &place->origin;
}

// ---- Names

static Value *weight_value(const Scope *scope, const OnnxDefinition *definition) {
    Walk *walk = scope->walk;
    const OnnxWeight *weight = definition->weight;
    Value *value = map_get(&walk->weights, &definition->weight, sizeof(void *));
    if (value) return value;
    walk->place = add_place(scope, NULL, weight->name, "initializer");
    Builder builder = {.block = walk->builder.block, .origin = &walk->place->origin};
    value = (weight->sparse ? onnx_build_sparse_tensor : onnx_build_tensor)(&builder, weight->message);
    map_set(&walk->weights, &definition->weight, sizeof(void *), value);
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
    if (node->scope->depth == MAX_NESTING)
        session_fail(node->session, "graphs and functions nest more than %d deep\nExport the model with them inlined.",
                     MAX_NESTING);
    Scope scope = *outer;
    scope.graph = graph;
    scope.builder = node->builder;
    scope.outer = outer;
    scope.owner = (const Place *)node->builder->origin;
    scope.part = part;
    scope.depth = node->scope->depth + 1;
    return scope;
}

static void call_function(const Node *node, const OnnxFunction *function) {
    const OnnxGraph *graph = &function->graph;
    for (const Scope *caller = node->scope; caller->owner; caller = caller->owner->scope)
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
    Value *first = row->lower(node);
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
    const OnnxFunction *function = row ? NULL : onnx_callee(walk->model, source);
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

static bool is_exhausted(const Walk *walk) { return walk->steps > walk->model->node_count + MAX_EXPANSION; }

static Item *lower_graph(Scope *scope, const Item *inputs) {
    Walk *walk = scope->walk;
    const OnnxGraph *graph = scope->graph;
    walk->steps += graph->order.count + (scope->owner != NULL);
    if (is_exhausted(walk))
        session_fail(walk->module->session,
                     "functions and unrolled loops expand to more than %d nodes\n"
                     "Export the model with fewer calls, or with loops whose shapes stay the same.",
                     MAX_EXPANSION);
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

// ---- Refusals, and starting again

// The message of the last refusal, after the node at hand and those around it, up to `outermost`.
static const char *placed_message(const Walk *walk, const Place *outermost) {
    enum { MAX_SHOWN = 8 };
    Session *session = walk->module->session;
    Buffer text = {.arena = &session->arena};
    int shown = 0;
    for (const Place *place = walk->place; place != outermost; place = place->owner) {
        if (++shown >= MAX_SHOWN && place->owner != outermost) continue;
        buffer_print(&text, "%snode '%s' (%s)", shown > MAX_SHOWN ? "... " : "", printable(session, place->origin.name),
                     printable(session, place->origin.kind));
        if (place->owner) buffer_print(&text, " in the %s%s", place->part, place->owner != outermost ? " of " : "");
    }
    buffer_print(&text, "%s%s", text.size ? ": " : "", session->message);
    return buffer_string(&text);
}

static void remove_functions_from(Module *module, size_t first) {
    while (module->functions.count > first) {
        Function *function = ARRAY_LAST(&module->functions);
        if (function->first) block_remove(function->first);
        module_remove_function(module, function);
    }
}

static bool depends_on(const Value *x, const Function *function) {
    Sources sources = value_sources(x);
    for (size_t i = 0; i < sources.count; i++)
        if (value_is(sources.items[i], OP_PARAMETER) && sources.items[i]->block->function == function) return true;
    return false;
}

const char *node_attempt(const Node *node, void (*work)(void *context), void *context) {
    Walk *walk = node->scope->walk;
    Module *module = walk->module;
    Session *session = node->session;
    const Place *place = walk->place;
    size_t first = module->functions.count;
    if (session_attempt(session, work, context)) return NULL;
    if (session->failure != FAILURE_REFUSED || is_exhausted(walk) ||
        (walk->needed &&
         (module->functions.count == first || !depends_on(walk->needed, module->functions.items[first]))))
        session_fail_again(session);
    const char *message = placed_message(walk, place);
    remove_functions_from(module, first);
    walk->needed = NULL;
    walk->reason = NULL;
    enter(node->scope, place);
    return arena_string(&session->arena, message, strcspn(message, "\n"));
}

void node_fail_unknown(const Node *node, const Value *x, const char *reason) {
    node->scope->walk->needed = x;
    node->scope->walk->reason = reason;
    session_fail(node->session, "it depends on a value that is not known when compiling");
}

bool node_must_fold(const Node *node) {
    const Place *place = (const Place *)node->builder->origin;
    return map_get(node->scope->walk->folded, &place->node, sizeof(void *));
}

// False if `needed` comes from no control flow that is still to be folded.
static bool fold_sources(const Walk *walk) {
    Sources sources = value_sources(walk->needed);
    size_t before = walk->folded->count;
    for (size_t i = 0; i < sources.count; i++) {
        if (!is_control_flow(sources.items[i]->op)) continue;
        const Place *place = (const Place *)sources.items[i]->origin;
        if (!map_get(walk->folded, &place->node, sizeof(void *)))
            map_set(walk->folded, &place->node, sizeof(void *), walk->folded);
    }
    return walk->folded->count > before;
}

static void make_known(void *context) {
    const Walk *walk = context;
    if (!fold_sources(walk) && !inputs_fix_for(&walk->inputs, walk->needed)) session_fail_again(walk->module->session);
}

// The flags that end the main graph just before the place at hand.
static const char *cutting_remedy(const Walk *walk) {
    Session *session = walk->module->session;
    const Place *place = walk->place;
    while (place->owner) place = place->owner;
    Buffer text = {.arena = &session->arena};
    Table listed = {.arena = &session->scratch};
    for (size_t i = 0; place->node && i < place->node->reads.count; i++) {
        const char *name = place->node->reads.items[i];
        const OnnxNode *source = onnx_definition(walk->model->graph, name)->node;
        if (!source || !source->reads.count || map_get(&listed, name, strlen(name))) continue;
        map_set(&listed, name, strlen(name), &listed);
        buffer_print(&text, "%s --output %s", text.size ? "" : "\nOr cut the graph just before it with",
                     shell_word(session, name));
    }
    return buffer_string(&text);
}

static _Noreturn void fail_at_place(const Walk *walk) {
    static const char remedy[] = "\nCheck the shapes and values given for the model's inputs, or export it again.";
    Session *session = walk->module->session;
    if (!walk->place || session->failure != FAILURE_REFUSED) session_fail_again(session);
    const char *message = placed_message(walk, NULL);
    int length = (int)strcspn(message, "\n");
    session_fail(session, "%.*s%s%s%s%s", length, message, walk->reason ? ": " : "", walk->reason ? walk->reason : "",
                 message[length] ? message + length : remedy, cutting_remedy(walk));
}

// ---- The model

static void lower_main(void *context) {
    Walk *walk = context;
    Session *session = walk->module->session;
    const OnnxGraph *graph = walk->model->graph;
    inputs_build(&walk->inputs, &walk->builder);
    Item *inputs = NEW_ARRAY(&session->scratch, Item, walk->inputs.count);
    for (size_t i = 0; i < walk->inputs.count; i++) inputs[i].tensor = walk->inputs.items[i].value;
    Scope scope = {.walk = walk, .graph = graph, .builder = &walk->builder, .opset = walk->model->opset};
    const Item *outputs = lower_graph(&scope, inputs);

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
    Function *function = module_add_function(module, name, LINKAGE_EXPORTED);
    size_t first_body = module->functions.count;
    Table folded = {.arena = module->arena};
    for (;;) {
        Walk walk = {.module = module,
                     .model = model,
                     .inputs = inputs,
                     .folded = &folded,
                     .weights.arena = module->arena,
                     .builder = builder_at_end(function_entry(function))};
        if (session_attempt(session, lower_main, &walk)) return function;
        if (!walk.needed || !session_attempt(session, make_known, &walk)) fail_at_place(&walk);
        remove_functions_from(module, first_body);
        block_remove(function->first);
        function->parameters.count = 0;
        function->value_count = function->block_count = 0;
    }
}
