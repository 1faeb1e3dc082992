// An operation becomes a node. The regions of control flow become graphs, which use the values around them directly.
// Any other region only groups operations, and is inlined.
#include "import/mlir/translate.h"

#include "import/tensorflow/raise.h"
#include "import/wording.h"

// What the results of an operation stand for: the outputs of `node`, or else `edges`; then perhaps a control token.
typedef struct Results {
    TfNode *node;
    const TfEdge *edges;
    size_t count;
    TfNode *control;
} Results;

typedef struct Scope {
    TfGraph *graph;
    bool is_open;
} Scope;

typedef struct Binding {
    const Scope *scope;
    Results results;
    size_t first, count;
} Binding;

typedef struct Operands {
    TfEdges data;
    TfNodes controls;
} Operands;

typedef struct Translator {
    MlirParser *parser;
    Session *session;
    Table values; // Bindings by name
    Scope *scope;
    TfNodes *chain; // inside an island, what the next node comes after
} Translator;

static Operands translate_region(Translator *translator, const MlirRegion *region, TfGraph *graph,
                                 const TfEdge *arguments);

static bool is_named(const MlirOperation *operation, const char *name) { return !strcmp(operation->name, name); }

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static _Noreturn void fail_at(const Translator *translator, const MlirOperation *operation, const char *problem) {
    lexer_fail(&translator->parser->lexer, operation->place, "%s %s", printable(translator->session, operation->name),
               problem);
}

// ---- Values

static void bind(Translator *translator, MlirValues values, Results results) {
    const Lexer *lexer = &translator->parser->lexer;
    for (size_t i = 0, first = 0; i < values.count; first += values.items[i++].number) {
        Token name = values.items[i].name;
        const Binding *earlier = map_get(&translator->values, name.text, name.length);
        if (earlier && earlier->scope->is_open)
            lexer_fail(lexer, name.place, "%s is defined twice", token_describe(lexer, &name));
        if (first + values.items[i].number > results.count + (results.control != NULL))
            lexer_fail(lexer, name.place, "%s names more results than there are", token_describe(lexer, &name));
        Binding *binding = NEW(&translator->session->arena, Binding);
        *binding = (Binding){translator->scope, results, first, values.items[i].number};
        map_set(&translator->values, name.text, name.length, binding);
    }
}

static Operands find_operands(const Translator *translator, const MlirOperation *operation) {
    const Lexer *lexer = &translator->parser->lexer;
    Arena *arena = &translator->session->arena;
    Operands operands = {0};
    for (size_t i = 0; i < operation->operands.count; i++) {
        MlirValue use = operation->operands.items[i];
        const Binding *binding = map_get(&translator->values, use.name.text, use.name.length);
        if (!binding || !binding->scope->is_open)
            lexer_fail(lexer, use.name.place, "%s is not defined", token_describe(lexer, &use.name));
        if (use.number >= binding->count)
            lexer_fail(lexer, use.name.place, "%s has no result %zu", token_describe(lexer, &use.name), use.number);
        Results results = binding->results;
        size_t index = binding->first + use.number;
        if (index == results.count)
            ARRAY_PUSH(arena, &operands.controls, results.control);
        else
            ARRAY_PUSH(arena, &operands.data, results.node ? (TfEdge){results.node, index} : results.edges[index]);
    }
    return operands;
}

// ---- Nodes

// The name in its location; or the one that the user gave it; or that of its first result.
static const char *node_name(const Translator *translator, const MlirOperation *operation) {
    MlirLocation location = operation->location;
    if (!location.name && location.alias.length)
        location.name = map_get(&translator->parser->names, location.alias.text, location.alias.length);
    if (location.name) return location.name;
    const TfAttribute *given = mlir_attribute(operation, "_user_specified_name", TF_KIND_TEXT);
    if (!given) given = mlir_attribute(operation, "name", TF_KIND_TEXT);
    if (given && *given->text.bytes) return (const char *)given->text.bytes;
    Arena *arena = &translator->session->arena;
    if (!operation->results.count) return arena_format(arena, "line %u", (unsigned)operation->place.line);
    return arena_string(arena, operation->results.items->name.text, operation->results.items->name.length);
}

static TfNode *add_node(Translator *translator, const MlirOperation *operation, const char *op, Operands operands) {
    Session *session = translator->session;
    TfNode *node = tf_add_node(session, translator->scope->graph, node_name(translator, operation), op);
    node->inputs = operands.data;
    node->after = operands.controls;
    TfNodes *chain = translator->chain;
    if (!chain) return node;
    for (size_t i = 0; i < chain->count; i++) ARRAY_PUSH(&session->arena, &node->after, chain->items[i]);
    chain->count = 0;
    ARRAY_PUSH(&session->arena, chain, node);
    return node;
}

typedef struct Synonym {
    const char *name, *op;
    const char *callee; // the attribute that is `f` in a GraphDef, or null
} Synonym;

static const Synonym synonyms[] = {
    {"constant", "Const", NULL},
    {"tensor.cast", "Identity", NULL},
    {"tensor_cast", "Identity", NULL},
    {"call", "StatefulPartitionedCall", "callee"},
    {"tf.LegacyCall", "StatefulPartitionedCall", NULL},
    {"tf_device.cluster_func", "StatefulPartitionedCall", "func"},
    {"tf_device.launch_func", "StatefulPartitionedCall", "func"},
    {"tf.IfRegion", "If", NULL},
    {"tf.CaseRegion", "Case", NULL},
    {"tf.WhileRegion", "While", NULL},
    {"tf_executor.NextIteration.Source", "NextIteration", NULL},
    {"tf_executor.SwitchN", "_SwitchN", NULL},
    {"tf_executor.ControlTrigger", "NoOp", NULL},
};

// A cast to the same element only refines a shape, and may be given a resource or a list.
static bool only_refines(const MlirOperation *operation) {
    return is_named(operation, "tf.Cast") && operation->operand_types.count && operation->result_types.count &&
           operation->operand_types.items->element == operation->result_types.items->element;
}

static Synonym find_synonym(const MlirOperation *operation) {
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (is_named(operation, synonyms[i].name)) return synonyms[i];
    const char *op = only_refines(operation) ? "Identity" : after_prefix(operation->name, "tf.");
    if (!op) op = after_prefix(operation->name, "tf_executor.");
    return (Synonym){.op = op ? op : operation->name};
}

// ---- Control flow

static const TfEdge *add_parameters(MlirParser *parser, TfGraph *graph, const MlirRegion *region) {
    TfEdge *edges = NEW_ARRAY(parser->arena, TfEdge, region->arguments.count);
    for (size_t i = 0; i < region->arguments.count; i++)
        edges[i] = mlir_add_parameter(parser->session, graph, mlir_name(parser, region->arguments.items[i].name),
                                      region->types.items[i]);
    return edges;
}

static TfGraph *translate_graph(Translator *translator, const MlirRegion *region, const char *name) {
    Session *session = translator->session;
    TfGraph *graph = tf_add_graph(session, name);
    const TfEdge *arguments = add_parameters(translator->parser, graph, region);
    TfNodes *chain = translator->chain;
    translator->chain = NULL;
    graph->is_sequential = true;
    graph->results = translate_region(translator, region, graph, arguments).data;
    translator->chain = chain;
    return graph;
}

// A loop's condition may yield its arguments too.
static void drop_forwarded(const Translator *translator, const MlirOperation *operation, TfGraph *condition) {
    for (size_t i = 1; i < condition->results.count; i++)
        if (i > condition->parameters.count || condition->results.items[i].node != condition->parameters.items[i - 1])
            fail_at(translator, operation, "has a condition that changes the loop's values\nChange them in the body.");
    if (condition->results.count) condition->results.count = 1;
}

static void add_branches(Translator *translator, const MlirOperation *operation, TfNode *node) {
    Session *session = translator->session;
    MlirAttributes branches = {0};
    for (size_t i = 0; i < operation->regions.count; i++) {
        TfFunction *function = NEW(&session->arena, TfFunction);
        function->name = arena_format(&session->arena, "region %zu of %s", i, node->name);
        function->graph = translate_graph(translator, &operation->regions.items[i], function->name);
        ARRAY_PUSH(&session->arena, &branches, (TfAttribute){.kind = TF_KIND_FUNCTION, .function = function});
    }
    bool is_loop = is_named(operation, "tf.WhileRegion");
    if (!is_loop && !is_named(operation, "tf.IfRegion")) {
        TfAttribute list = mlir_list(branches);
        list.name = "branches";
        tf_add_attribute(session, node, list);
        return;
    }
    if (branches.count != 2) fail_at(translator, operation, "needs two regions");
    if (is_loop) drop_forwarded(translator, operation, branches.items->function->graph);
    branches.items[0].name = is_loop ? "cond" : "then_branch";
    branches.items[1].name = is_loop ? "body" : "else_branch";
    for (size_t i = 0; i < 2; i++) tf_add_attribute(session, node, branches.items[i]);
}

static Results translate_node(Translator *translator, const MlirOperation *operation) {
    Session *session = translator->session;
    Synonym synonym = find_synonym(operation);
    TfNode *node = add_node(translator, operation, synonym.op, find_operands(translator, operation));
    for (size_t i = 0; i < operation->attributes.count; i++) {
        TfAttribute attribute = operation->attributes.items[i];
        if (synonym.callee && !strcmp(attribute.name, synonym.callee)) attribute.name = "f";
        // The first releases wrote derived attributes too, as text.
        if (attribute.kind == TF_KIND_TEXT && (after_prefix((const char *)attribute.text.bytes, "tfdtype$") ||
                                               after_prefix((const char *)attribute.text.bytes, "tfshape$")))
            continue;
        tf_add_attribute(session, node, attribute);
    }
    mlir_derive_attributes(session, operation, node);
    if (operation->regions.count) add_branches(translator, operation, node);
    bool has_control = after_prefix(operation->name, "tf_executor.") && operation->result_count;
    return (Results){node, NULL, operation->result_count - has_control, has_control ? node : NULL};
}

// ---- Regions that are inlined

static const MlirRegion *only_region(const Translator *translator, const MlirOperation *operation) {
    if (operation->regions.count != 1 || operation->regions.items->arguments.count)
        fail_at(translator, operation, "needs one region, without arguments");
    return operation->regions.items;
}

static Results translate_group(Translator *translator, const MlirOperation *operation) {
    TfGraph *graph = translator->scope->graph;
    Operands yielded = translate_region(translator, only_region(translator, operation), graph, NULL);
    for (size_t i = 0; i < yielded.controls.count; i++)
        ARRAY_PUSH(&translator->session->arena, &graph->effects, yielded.controls.items[i]);
    return (Results){.edges = yielded.data.items, .count = yielded.data.count};
}

static bool is_terminator(const MlirOperation *operation) {
    static const char *const names[] = {"return", "tf.Yield", "tf_executor.fetch", "tf_executor.yield",
                                        "tf_device.return"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_named(operation, names[i])) return true;
    return false;
}

static Results translate_operation(Translator *translator, const MlirOperation *operation);

// Its operations run in order after its operands, and its results are ready when all have run.
static Results translate_island(Translator *translator, const MlirOperation *operation) {
    const MlirRegion *region = only_region(translator, operation);
    TfNodes chain = find_operands(translator, operation).controls, *outer = translator->chain;
    translator->chain = &chain;
    Results results;
    if (region->operations.count == 1 && !is_terminator(region->operations.items[0])) {
        MlirOperation wrapped = *region->operations.items[0];
        wrapped.results = operation->results;
        if (!wrapped.location.name && !wrapped.location.alias.length) wrapped.location = operation->location;
        results = translate_operation(translator, &wrapped);
    } else {
        Operands yielded = translate_region(translator, region, translator->scope->graph, NULL);
        results = (Results){add_node(translator, operation, yielded.data.count ? "IdentityN" : "NoOp", yielded),
                            .count = yielded.data.count};
    }
    results.control = results.node ? results.node : add_node(translator, operation, "NoOp", (Operands){0});
    translator->chain = outer;
    return results;
}

// The end of a loop's back edge. Its first operand is a token from the start.
static Results translate_sink(const Translator *translator, const MlirOperation *operation) {
    Operands operands = find_operands(translator, operation);
    TfNode *source = operands.data.count == 2 ? operands.data.items->node : NULL;
    if (!source || strcmp(source->op, "NextIteration") != 0 || source->inputs.count ||
        source->graph != translator->scope->graph)
        fail_at(translator, operation, "needs the token of a source of its own, and a value");
    ARRAY_PUSH(&translator->session->arena, &source->inputs, operands.data.items[1]);
    source->after = operands.controls;
    return (Results){0};
}

static Results translate_operation(Translator *translator, const MlirOperation *operation) {
    if (is_named(operation, "tf_executor.island")) return translate_island(translator, operation);
    if (is_named(operation, "tf_executor.NextIteration.Sink")) return translate_sink(translator, operation);
    if (is_named(operation, "tf_executor.graph") || is_named(operation, "tf_device.launch") ||
        is_named(operation, "tf_device.cluster"))
        return translate_group(translator, operation);
    return translate_node(translator, operation);
}

// Returns the operands of its terminator.
static Operands translate_region(Translator *translator, const MlirRegion *region, TfGraph *graph,
                                 const TfEdge *arguments) {
    Scope *outer = translator->scope, *scope = NEW(&translator->session->arena, Scope);
    *scope = (Scope){graph, true};
    translator->scope = scope;
    bind(translator, region->arguments, (Results){.edges = arguments, .count = region->arguments.count});
    Operands yielded = {0};
    for (size_t i = 0; i < region->operations.count; i++) {
        const MlirOperation *operation = region->operations.items[i];
        if (!is_terminator(operation))
            bind(translator, operation->results, translate_operation(translator, operation));
        else if (i + 1 == region->operations.count)
            yielded = find_operands(translator, operation);
        else
            fail_at(translator, operation, "must be the last operation of its region");
    }
    scope->is_open = false;
    translator->scope = outer;
    return yielded;
}

// ---- Functions

const MlirRegion *mlir_body(const MlirSymbol *symbol) {
    const MlirOperation *function = symbol->definition;
    if (!function || !is_named(function, "func") || function->regions.count != 1 ||
        !function->regions.items->operations.count)
        lexer_fail(&symbol->parser->lexer, symbol->place, "the function @%s is not defined\nPrint the whole module.",
                   printable(symbol->parser->session, symbol->function.name));
    if (!is_named(ARRAY_LAST(&function->regions.items->operations), "return"))
        lexer_fail(&symbol->parser->lexer, function->place, "this function does not end with a return");
    return function->regions.items;
}

// Whether all the work is in one executor graph, where only edges order it.
static bool is_dataflow(const MlirRegion *body) {
    size_t first = 0;
    while (is_named(body->operations.items[first], "tf.Cast")) first++;
    return first + 2 == body->operations.count && is_named(body->operations.items[first], "tf_executor.graph");
}

void mlir_translate(const MlirSymbol *symbol, TfGraph *graph, const TfEdge *arguments) {
    Session *session = symbol->parser->session;
    Translator translator = {symbol->parser, session, .values = {.arena = &session->arena}};
    const MlirRegion *body = mlir_body(symbol);
    graph->is_sequential |= !is_dataflow(body);
    graph->results = translate_region(&translator, body, graph, arguments).data;
}

TfGraph *mlir_read_function(const TfFunction *function) {
    const MlirSymbol *symbol = function->context;
    Session *session = symbol->parser->session;
    const MlirRegion *body = mlir_body(symbol);
    TfGraph *graph = tf_add_graph(session, function->name);
    mlir_translate(symbol, graph, add_parameters(symbol->parser, graph, body));
    if (!graph->is_sequential) tf_raise_function(session, graph);
    return graph;
}
