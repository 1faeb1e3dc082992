// Finds the module's entry function, and makes the model's inputs, outputs and variables of its arguments and results.
#include "import/mlir/mlir.h"
#include "import/mlir/translate.h"
#include "import/wording.h"

typedef struct Entry {
    MlirParser *parser;
    TfModel *model;
    const MlirOperation *function;
    Table reads; // the type that is read from a resource, by the value's name
} Entry;

static const char *text_of(const TfAttribute *attribute) {
    return attribute && attribute->kind == TF_KIND_TEXT && *attribute->text.bytes ? (const char *)attribute->text.bytes
                                                                                  : NULL;
}

static const TfAttribute *item_of(const TfAttribute *list, size_t index) {
    return list && index < list->list.count ? &list->list.items[index] : NULL;
}

// The higher, the better its claim to be the entry.
static int claim(const MlirSymbol *symbol) {
    const MlirOperation *function = symbol->definition;
    if (strcmp(function->name, "func") != 0 ||
        mlir_attribute(function, "tf_saved_model.initializer_type", TF_KIND_TEXT))
        return 0;
    const char *name = symbol->function.name,
               *visibility = text_of(mlir_attribute(function, "sym_visibility", TF_KIND_TEXT));
    return 4 * (mlir_attribute(function, "tf.entry_function", TF_KIND_LIST) != NULL) +
           2 * (!strcmp(name, "main") || !strcmp(name, "serving_default")) +
           (!visibility || !strcmp(visibility, "public"));
}

static const MlirSymbol *find_named(const MlirParser *parser, const char *name) {
    const MlirSymbol *symbol = map_get(&parser->symbols, name, strlen(name));
    if (!symbol)
        session_fail(parser->session, "it has no function @%s\nGive --signature a function's name, without the @.",
                     printable(parser->session, name));
    return symbol;
}

static const MlirSymbol *find_entry(const MlirParser *parser) {
    const MlirSymbol *best = NULL, *rival = NULL;
    int highest = 0;
    for (size_t i = 0; i < parser->definitions.count; i++) {
        const MlirSymbol *symbol = parser->definitions.items[i];
        int score = claim(symbol);
        if (score == highest) rival = symbol;
        if (score > highest) best = symbol, rival = NULL, highest = score;
    }
    if (!best) session_fail(parser->session, "it has no public function\nName the one to compile @main.");
    if (rival)
        lexer_fail(&parser->lexer, rival->definition->place,
                   "either @%s or @%s could be the entry\nChoose one with --signature.",
                   printable(parser->session, best->function.name), printable(parser->session, rival->function.name));
    return best;
}

// The names that `tf.entry_function` lists under `key`, between commas.
static const char *listed_names(const Entry *entry, const char *key) {
    const char *names =
        text_of(mlir_entry(mlir_attribute(entry->function, "tf.entry_function", TF_KIND_LIST), key, TF_KIND_TEXT));
    return names ? names : "";
}

// Takes the next of the listed names. The key of a SavedModel's signature is its alias, or stands in for it.
static TfPort name_port(const Entry *entry, const char **names, const TfAttribute *dictionary, const char *otherwise) {
    *names += strspn(*names, " ");
    size_t length = strcspn(*names, ",");
    const char *key = text_of(item_of(mlir_entry(dictionary, "tf_saved_model.index_path", TF_KIND_LIST), 0));
    const char *given = text_of(mlir_entry(dictionary, "tf._user_specified_name", TF_KIND_TEXT));
    TfPort port = {.name = key ? key : given ? given : otherwise, .shape.rank = -1};
    if (length) port.name = arena_string(entry->parser->arena, *names, length), port.alias = key;
    *names += length + ((*names)[length] == ',');
    return port;
}

static TfEdge add_node(const Entry *entry, const char *name, const char *op, const TfEdge *inputs, size_t count) {
    TfNode *node = tf_add_node(entry->model->session, entry->model->graph, name, op);
    for (size_t i = 0; i < count; i++) ARRAY_PUSH(entry->parser->arena, &node->inputs, inputs[i]);
    return (TfEdge){node, 0};
}

static TfEdge add_variable(const Entry *entry, const char *name, MlirType type) {
    TfEdge handle = add_node(entry, name, "VarHandleOp", NULL, 0);
    mlir_declare(entry->model->session, handle.node, type);
    tf_add_attribute(entry->model->session, handle.node,
                     (TfAttribute){"shared_name", TF_KIND_TEXT, .text = {(const uint8_t *)name, strlen(name)}});
    return handle;
}

// An argument that stands for one of the module's global tensors.
static TfEdge add_bound(const Entry *entry, const MlirSymbol *global, MlirType type) {
    const char *name = global->function.name;
    const TfAttribute *value = global->definition ? mlir_attribute(global->definition, "value", TF_KIND_TENSOR) : NULL;
    if (!value)
        lexer_fail(&entry->parser->lexer, global->place, "@%s has no value\nCompile the SavedModel itself.",
                   printable(entry->model->session, name));
    bool is_variable = type.element == TF_RESOURCE;
    TfEdge edge = is_variable ? add_variable(entry, name, (MlirType){value->tensor->type, value->tensor->shape, NULL})
                              : add_node(entry, name, "Const", NULL, 0);
    tf_add_attribute(entry->model->session, edge.node,
                     (TfAttribute){is_variable ? "initial_value" : "value", TF_KIND_TENSOR, .tensor = value->tensor});
    return edge;
}

static Table index_reads(Arena *arena, const MlirRegion *body) {
    Table reads = {.arena = arena};
    for (size_t i = 0; i < body->operations.count; i++) {
        const MlirOperation *read = body->operations.items[i];
        if (!strcmp(read->name, "tf.ReadVariableOp") && read->operands.count && read->result_types.count)
            map_set(&reads, read->operands.items->name.text, read->operands.items->name.length,
                    read->result_types.items);
    }
    return reads;
}

// TensorFlow gives no content's type to a variable that a function captures.
static MlirType content_of(const Entry *entry, MlirType resource, Token argument) {
    const MlirType *content =
        resource.content ? resource.content : map_get(&entry->reads, argument.text, argument.length);
    if (content) return *content;
    uint32_t elements = entry->parser->variable_elements;
    if (!elements || elements & (elements - 1))
        lexer_fail(
            &entry->parser->lexer, argument.place,
            "this resource does not say what it holds\nWrite its type as in tensor<!tf_type.resource<tensor<4xf32>>>.");
    return (MlirType){(TfType)__builtin_ctz(elements), .shape.rank = -1};
}

// The text holds no value for a resource argument, so the variable is an input. What it holds at last joins `finals`.
static TfEdge add_argument(const Entry *entry, TfPort port, MlirType type, Token argument, TfPorts *finals) {
    Arena *arena = entry->parser->arena;
    bool is_resource = type.element == TF_RESOURCE;
    if (is_resource) type = content_of(entry, type, argument);
    port.type = type.element;
    port.shape = type.shape;
    port.edge = mlir_add_parameter(entry->model->session, entry->model->graph, port.name, type);
    ARRAY_PUSH(arena, &entry->model->inputs, port);
    if (!is_resource) return port.edge;
    TfEdge handle = add_variable(entry, arena_format(arena, "%s/handle", port.name), type);
    tf_add_attribute(entry->model->session, handle.node, (TfAttribute){"_temporary", TF_KIND_INTEGER, .integer = true});
    add_node(entry, arena_format(arena, "%s/assign", port.name), "AssignVariableOp", (TfEdge[]){handle, port.edge}, 2);
    entry->model->graph->is_sequential = true;
    if (entry->parser->writes_variables)
        ARRAY_PUSH(
            arena, finals,
            (TfPort){arena_format(arena, "%s_updated", port.name), NULL, handle, port.type, .shape = port.shape});
    return handle;
}

static const TfEdge *add_arguments(const Entry *entry, const MlirRegion *body, TfPorts *finals) {
    TfEdge *edges = NEW_ARRAY(entry->parser->arena, TfEdge, body->arguments.count);
    const TfAttribute *dictionaries = mlir_attribute(entry->function, "arg_attrs", TF_KIND_LIST);
    const char *names = listed_names(entry, "inputs");
    for (size_t i = 0; i < body->arguments.count; i++) {
        Token argument = body->arguments.items[i].name;
        TfPort port = name_port(entry, &names, item_of(dictionaries, i), mlir_name(entry->parser, argument));
        const TfAttribute *bound = mlir_entry(item_of(dictionaries, i), "tf_saved_model.bound_input", TF_KIND_FUNCTION);
        edges[i] = bound ? add_bound(entry, bound->function->context, body->types.items[i])
                         : add_argument(entry, port, body->types.items[i], argument, finals);
    }
    return edges;
}

static void add_outputs(const Entry *entry, const MlirOperation *terminator, TfPorts finals) {
    Arena *arena = entry->parser->arena;
    TfModel *model = entry->model;
    const TfAttribute *dictionaries = mlir_attribute(entry->function, "res_attrs", TF_KIND_LIST);
    const char *names = listed_names(entry, "outputs");
    // The custom form lists the types as if they were results.
    MlirTypes types = terminator->operand_types.count ? terminator->operand_types : terminator->result_types;
    for (size_t i = 0; i < model->graph->results.count; i++) {
        TfPort port = name_port(entry, &names, item_of(dictionaries, i), arena_format(arena, "output%zu", i));
        port.edge = model->graph->results.items[i];
        if (i < types.count) port.type = types.items[i].element, port.shape = types.items[i].shape;
        ARRAY_PUSH(arena, &model->outputs, port);
    }
    for (size_t i = 0; i < finals.count; i++) {
        TfPort port = finals.items[i];
        port.edge = add_node(entry, port.name, "ReadVariableOp", &port.edge, 1);
        ARRAY_PUSH(arena, &model->outputs, port);
        ARRAY_PUSH(arena, &model->graph->results, port.edge);
    }
}

static void add_initializers(TfModel *model, const TfAttribute *functions) {
    for (size_t i = 0; item_of(functions, i); i++) {
        TfAttribute callee = *item_of(functions, i);
        callee.name = "f";
        TfNode *call = tf_add_node(model->session, model->graph, "session_initializer", "StatefulPartitionedCall");
        tf_add_attribute(model->session, call, callee);
        ARRAY_PUSH(&model->session->arena, &model->initializers, call);
    }
}

TfModel *mlir_open(Session *session, const Source *source, const char *signature) {
    Arena *arena = &session->arena;
    Table empty = {.arena = arena};
    MlirParser *parser = NEW(arena, MlirParser);
    *parser = (MlirParser){session,
                           arena,
                           .symbols = empty,
                           .types = empty,
                           .attributes = empty,
                           .names = empty,
                           .read = mlir_read_function};
    parser->lexer =
        lexer_create_for(module_create(session), source->path, (const char *)source->bytes, source->size, mlir_scan);
    mlir_parse(parser);

    const MlirSymbol *symbol = signature ? find_named(parser, signature) : find_entry(parser);
    const MlirRegion *body = mlir_body(symbol);
    TfModel *model = NEW(arena, TfModel);
    *model = (TfModel){session, "TensorFlow MLIR", .graph = tf_add_graph(session, symbol->function.name)};
    Entry entry = {parser, model, symbol->definition, index_reads(arena, body)};
    TfPorts finals = {0};
    mlir_translate(symbol, model->graph, add_arguments(&entry, body, &finals));
    add_outputs(&entry, ARRAY_LAST(&body->operations), finals);
    add_initializers(model, parser->initializers);
    for (size_t i = 0; i < parser->definitions.count; i++)
        if (parser->definitions.items[i] == symbol || claim(parser->definitions.items[i]))
            ARRAY_PUSH(arena, &model->signatures, parser->definitions.items[i]->function.name);
    return model;
}
