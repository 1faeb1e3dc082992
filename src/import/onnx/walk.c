// The one forward walk that lowers a graph.
//
// Each node is lowered from the values of its inputs, so shapes are inferred and folded on the way, and those that the
// file declares are never read. When a node needs the elements of a value that depends on the model's inputs, these
// become constants and the walk starts again.
#include "import/onnx/onnx.h"
#include "import/onnx/operators.h"
#include "import/onnx/tensor.h"
#include "import/wording.h"

#include <string.h>

typedef struct Walk {
    Module *module;
    const OnnxModel *model;
    Inputs inputs;
    Builder builder; // its origin is the node or weight at hand
    const Value *needed;
} Walk;

// The values of one graph's names, by definition.
typedef struct Scope {
    const OnnxGraph *graph;
    Value **values;
} Scope;

static const char *keep(Walk *walk, const char *name) { return arena_string(walk->module->arena, name, strlen(name)); }

static void set_origin(Walk *walk, const char *name, const char *kind) {
    Origin *origin = NEW(walk->module->arena, Origin);
    *origin = (Origin){.name = keep(walk, name), .kind = kind};
    walk->builder.origin = origin;
}

static void bind(const Scope *scope, const char *name, Value *value) {
    scope->values[onnx_definition(scope->graph, name)->id] = value;
}

// A weight is built when it is first used.
static Value *look_up(Walk *walk, const Scope *scope, const char *name) {
    const OnnxDefinition *definition = onnx_definition(scope->graph, name);
    Value **value = &scope->values[definition->id];
    if (!*value) {
        const OnnxWeight *weight = definition->weight;
        set_origin(walk, name, "initializer");
        *value = (weight->sparse ? onnx_build_sparse_tensor : onnx_build_tensor)(&walk->builder, weight->message);
    }
    return *value;
}

static void lower_node(Walk *walk, const Scope *scope, const OnnxNode *source) {
    const Operator *row = onnx_operator(source->type);
    Node node = {.session = walk->module->session,
                 .builder = &walk->builder,
                 .source = source,
                 .opset = walk->model->opset,
                 .parameter = row->parameter,
                 .inputs = NEW_ARRAY(walk->module->scratch, Value *, source->inputs.count),
                 .outputs = NEW_ARRAY(walk->module->scratch, Value *, source->outputs.count),
                 .needed = &walk->needed};
    for (size_t i = 0; i < source->inputs.count; i++)
        if (*source->inputs.items[i]) node.inputs[i] = look_up(walk, scope, source->inputs.items[i]);

    set_origin(walk, source->name, row->name);
    if (source->inputs.count > row->most_inputs)
        session_fail(node.session, "it has %zu inputs, but takes at most %zu", source->inputs.count, row->most_inputs);
    node_set_output(&node, 0, row->lower(&node));
    for (size_t i = 0; i < source->outputs.count; i++) {
        if (!node_has_output(&node, i)) continue;
        if (!node.outputs[i]) session_fail(node.session, "the operator has no output %zu", i);
        bind(scope, source->outputs.items[i], node.outputs[i]);
    }
}

static void lower_main(void *context) {
    Walk *walk = context;
    const OnnxGraph *graph = walk->model->graph;
    Scope scope = {graph, NEW_ARRAY(walk->module->scratch, Value *, graph->definition_count)};
    inputs_build(&walk->inputs, &walk->builder);
    for (size_t i = 0; i < walk->inputs.count; i++)
        bind(&scope, walk->inputs.items[i].name, walk->inputs.items[i].value);
    for (size_t i = 0; i < graph->order.count; i++) lower_node(walk, &scope, graph->order.items[i]);

    Value **results = NEW_ARRAY(walk->module->scratch, Value *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++) results[i] = look_up(walk, &scope, graph->outputs.items[i].name);
    for (size_t i = 0; i < graph->outputs.count; i++)
        function_add_result(walk->builder.block->function, keep(walk, graph->outputs.items[i].name), results[i]->type);
    walk->builder.origin = NULL;
    build_return(&walk->builder, results, graph->outputs.count);
}

static void fix_inputs(void *context) {
    const Walk *walk = context;
    inputs_fix_for(&walk->inputs, walk->needed);
}

static _Noreturn void fail_at_origin(Session *session, const Origin *origin) {
    static const char remedy[] = "Check the shapes and values given for the model's inputs, or export it again.";
    if (!origin || session->failure != FAILURE_REFUSED) session_fail_again(session);
    const char *message = session->message;
    if (!strchr(message, '\n')) message = arena_format(&session->arena, "%s\n%s", message, remedy);
    session_fail(session, "node '%s' (%s): %s", printable(session, origin->name), origin->kind, message);
}

void onnx_lower(Module *module, const OnnxModel *model, Inputs inputs) {
    Session *session = module->session;
    if (!model->graph->outputs.count) session_fail(session, "the graph has no outputs\nExport the model again.");
    Function *function = module_add_function(module, "main", LINKAGE_EXPORTED);
    for (;;) {
        Walk walk = {module, model, inputs, builder_at_end(function_entry(function)), NULL};
        if (session_attempt(session, lower_main, &walk)) return;
        if (!walk.needed || !session_attempt(session, fix_inputs, &walk)) fail_at_origin(session, walk.builder.origin);
        block_remove(function->first);
        function->parameters.count = 0;
        function->value_count = function->block_count = 0;
    }
}
