// The file as a whole: its subgraphs, and the signature that picks one.
#include "import/tflite/tflite.h"

#include "import/tensorflow/operators.h"
#include "import/tflite/reader.h"
#include "import/wording.h"

enum { MODEL_CODES = 1, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ALIAS_NAME, ALIAS_TENSOR };

static LiteGraph read_subgraph(const LiteFile *file, size_t index) {
    Session *session = file->session;
    FlatTable table = flat_table_at(file->subgraphs, index);
    FlatVector tensors = flat_vector(table, SUBGRAPH_TENSORS, 4);
    LiteGraph graph = {.file = file, .session = session, .index = index, .tensor_count = tensors.count};
    graph.graph = tf_add_graph(session, file->functions[index].name);
    graph.graph->is_sequential = true;
    graph.tensors = NEW_ARRAY(&session->arena, LiteTensor, tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        graph.tensors[i] = lite_read_tensor(&graph, flat_table_at(tensors, i), i);

    FlatVector inputs = flat_vector(table, SUBGRAPH_INPUTS, 4), outputs = flat_vector(table, SUBGRAPH_OUTPUTS, 4);
    for (size_t i = 0; i < inputs.count; i++) {
        LiteTensor *tensor = lite_tensor_at(&graph, inputs, i);
        if (index == file->main && lite_has_contents(&graph, tensor)) continue;
        TfNode *node = lite_add_node(&graph, tensor->name, "Placeholder", NULL, 0);
        tf_add_attribute(session, node, (TfAttribute){"dtype", TF_KIND_TYPE, .type = tensor->quantization.type});
        ARRAY_PUSH(&session->arena, &graph.graph->parameters, node);
        lite_store(&graph, tensor, (TfEdge){node, 0});
    }
    FlatVector operators = flat_vector(table, SUBGRAPH_OPERATORS, 4);
    for (size_t i = 0; i < operators.count; i++) lite_read_operator(&graph, flat_table_at(operators, i));
    for (size_t i = 0; i < outputs.count; i++) {
        TfEdge result = lite_load(&graph, lite_tensor_at(&graph, outputs, i));
        ARRAY_PUSH(&session->arena, &graph.graph->results, result);
    }
    return graph;
}

static TfGraph *read_function(const TfFunction *function) {
    const LiteFile *file = function->context;
    return read_subgraph(file, (size_t)(function - file->functions)).graph;
}

static LiteFile *read_file(TfModel *model, FlatTable root) {
    Arena *arena = &model->session->arena;
    FlatVector codes = flat_vector(root, MODEL_CODES, 4);
    LiteFile *file = NEW(arena, LiteFile);
    *file = (LiteFile){.session = model->session, .model = model, .code_count = codes.count};
    file->buffers = flat_vector(root, MODEL_BUFFERS, 4);
    file->subgraphs = flat_vector(root, MODEL_SUBGRAPHS, 4);
    file->codes = NEW_ARRAY(arena, LiteCode, codes.count);
    Table operators = tf_operator_table(model);
    for (size_t i = 0; i < codes.count; i++)
        file->codes[i] = lite_read_code(model->session, &operators, flat_table_at(codes, i));
    file->functions = NEW_ARRAY(arena, TfFunction, file->subgraphs.count);
    for (size_t i = 0; i < file->subgraphs.count; i++)
        file->functions[i] =
            (TfFunction){arena_format(arena, "subgraph %zu", i), .read = read_function, .context = file};
    return file;
}

// Lists the signatures, and finds one. Without a key, it is the first that describes the first subgraph, if any does.
static FlatTable find_signature(TfModel *model, FlatTable root, const char *key) {
    Session *session = model->session;
    FlatVector signatures = flat_vector(root, MODEL_SIGNATURES, 4);
    FlatTable found = {.file = root.file};
    Buffer keys = {.arena = &session->arena};
    for (size_t i = 0; i < signatures.count; i++) {
        FlatTable signature = flat_table_at(signatures, i);
        const char *name = flat_string(signature, SIGNATURE_KEY);
        if (!found.start && (key ? !strcmp(name, key) : !flat_integer(signature, SIGNATURE_SUBGRAPH, 4, 0)))
            found = signature;
        ARRAY_PUSH(&session->arena, &model->signatures, name);
        buffer_print(&keys, "%s%s", i ? ", " : "", shell_word(session, name));
    }
    if (key && !signatures.count) session_fail(session, "it has no signatures\nLeave out --signature.");
    if (key && !found.start)
        session_fail(session, "it has no signature '%s'\nGive --signature one of: %s.", printable(session, key),
                     buffer_string(&keys));
    return found;
}

// Weights are not inputs, even where the file lists them so.
static TfPorts read_ports(const LiteGraph *graph, FlatVector indices, FlatVector aliases, bool are_inputs) {
    Arena *arena = &graph->session->arena;
    const char **keys = NEW_ARRAY(arena, const char *, graph->tensor_count);
    for (size_t i = 0; i < aliases.count; i++) {
        FlatTable alias = flat_table_at(aliases, i);
        uint64_t tensor = (uint64_t)flat_integer(alias, ALIAS_TENSOR, 4, 0);
        if (tensor < graph->tensor_count) keys[tensor] = flat_string(alias, ALIAS_NAME);
    }
    TfPorts ports = {0};
    for (size_t i = 0; i < indices.count; i++) {
        const LiteTensor *tensor = lite_tensor_at(graph, indices, i);
        if (are_inputs && lite_has_contents(graph, tensor)) continue;
        ARRAY_PUSH(arena, &ports, lite_port(tensor));
        ARRAY_LAST(&ports).alias = keys[tensor - graph->tensors];
    }
    return ports;
}

// One for each file of lowerings in this folder.
extern const TfOperator tf_lite_elementwise_operators[], tf_lite_layer_operators[], tf_lite_recurrent_operators[],
    tf_quantized_operators[], tf_quantized_curve_operators[], tf_quantized_lstm_operators[],
    tf_quantized_product_operators[], tf_quantized_svdf_operators[];

static const TfOperator *const own_operators[] = {
    tf_lite_elementwise_operators,  tf_lite_layer_operators,      tf_lite_recurrent_operators,
    tf_quantized_operators,         tf_quantized_curve_operators, tf_quantized_lstm_operators,
    tf_quantized_product_operators, tf_quantized_svdf_operators,  NULL,
};

TfModel *tflite_open(Session *session, const Source *source, const char *signature) {
    TfModel *model = NEW(&session->arena, TfModel);
    *model = (TfModel){.session = session, .format = "TFLite", .own_operators = own_operators};
    FlatTable root = flat_root(session, (Data){source->bytes, source->size});
    FlatTable keys = find_signature(model, root, signature);
    LiteFile *file = read_file(model, root);
    file->main = (size_t)flat_integer(keys, SIGNATURE_SUBGRAPH, 4, 0);
    LiteGraph graph = read_subgraph(file, file->main);
    FlatTable table = flat_table_at(file->subgraphs, file->main);
    model->graph = graph.graph;
    model->inputs =
        read_ports(&graph, flat_vector(table, SUBGRAPH_INPUTS, 4), flat_vector(keys, SIGNATURE_INPUTS, 4), true);
    model->outputs =
        read_ports(&graph, flat_vector(table, SUBGRAPH_OUTPUTS, 4), flat_vector(keys, SIGNATURE_OUTPUTS, 4), false);
    for (size_t i = 0; i < model->inputs.count; i++)
        model->inputs.items[i].edge = (TfEdge){graph.graph->parameters.items[i], 0};
    for (size_t i = 0; i < model->outputs.count; i++) model->outputs.items[i].edge = graph.graph->results.items[i];
    for (const LiteTensor *tensor = graph.tensors; tensor < graph.tensors + graph.tensor_count; tensor++)
        if (tensor->edge.node && !tensor->is_variable) ARRAY_PUSH(&session->arena, &model->tensors, lite_port(tensor));
    return model;
}
