#include "import/tensorflow/saved_model.h"

#include "import/tensorflow/graphdef.h"
#include "import/tensorflow/restore.h"
#include "import/wording.h"

#include <stdlib.h>
#include <string.h>

enum { SAVED_META_GRAPH = 2 };
enum { META_INFO = 1, META_GRAPH = 2, META_SAVER = 3, META_COLLECTION = 4, META_SIGNATURE = 5 };
enum { INFO_TAG = 4, SAVER_RESTORE_OP = 3, COLLECTION_NODES = 1, NODES_NAME = 1 };
enum { SIGNATURE_INPUT = 1, SIGNATURE_OUTPUT = 2 };
enum { TENSOR_NAME = 1, TENSOR_TYPE = 2, TENSOR_SHAPE = 3 };
enum { PAIR_KEY = 1, PAIR_VALUE = 2 };

// An item of one of protobuf's maps.
typedef struct Pair {
    const char *key;
    Message value;
} Pair;

typedef ARRAY(Pair) Pairs;

static const char *text_field(Message message, uint64_t field) {
    const char *text = "";
    while (protobuf_next(&message))
        if (message.field == field) text = protobuf_string(&message);
    return arena_string(&message.session->arena, text, strlen(text));
}

static int compare_pairs(const void *left, const void *right) {
    const Pair *x = left, *y = right;
    int order = strcmp(x->key, y->key);
    return order ? order : (x->value.next > y->value.next) - (x->value.next < y->value.next);
}

static Pairs sorted_map(Message message, uint64_t field) {
    Pairs pairs = {0};
    while (protobuf_next(&message)) {
        if (message.field != field) continue;
        Message item = protobuf_message(&message);
        Pair pair = {text_field(item, PAIR_KEY), protobuf_field(item, PAIR_VALUE)};
        ARRAY_PUSH(&message.session->arena, &pairs, pair);
    }
    if (pairs.count) qsort(pairs.items, pairs.count, sizeof(Pair), compare_pairs);
    return pairs;
}

static const Pair *find_pair(Pairs pairs, const char *key) {
    for (size_t i = 0; i < pairs.count; i++)
        if (!strcmp(pairs.items[i].key, key)) return &pairs.items[i];
    return NULL;
}

// The one that is tagged `serve` alone is best, then one with no tags, as TF Hub has for inference, then one that
// serves on a certain device.
static int rate_meta_graph(Message meta_graph) {
    size_t tag_count = 0;
    bool serves = false;
    for (Message info = protobuf_field(meta_graph, META_INFO); protobuf_next(&info);) {
        if (info.field != INFO_TAG) continue;
        tag_count++;
        serves |= !strcmp(protobuf_string(&info), "serve");
    }
    if (serves) return tag_count == 1 ? 4 : 2;
    return tag_count ? 1 : 3;
}

static Message choose_meta_graph(Message file) {
    Message best = file;
    int best_rating = 0;
    while (protobuf_next(&file)) {
        int rating = file.field == SAVED_META_GRAPH ? rate_meta_graph(protobuf_message(&file)) : 0;
        if (rating <= best_rating) continue;
        best = protobuf_message(&file);
        best_rating = rating;
    }
    if (!best_rating) session_fail(file.session, "the SavedModel holds no graph\nDownload or export the model again.");
    return best;
}

// An empty name gives no node.
static TfEdge find_edge(Session *session, const GraphDef *graphdef, const char *name) {
    TfEdge edge = *name ? graphdef_edge(graphdef, name) : (TfEdge){0};
    if (*name && !edge.node)
        session_fail(session,
                     "the SavedModel refers to '%s', which its graph lacks\nDownload or export the model again.",
                     printable(session, name));
    return edge;
}

static const char *initializer_name(Message meta_graph, Pairs signatures) {
    const Pair *signature = find_pair(signatures, "__saved_model_init_op");
    Pairs outputs = signature ? sorted_map(signature->value, SIGNATURE_OUTPUT) : (Pairs){0};
    if (outputs.count) return text_field(outputs.items[0].value, TENSOR_NAME);
    Pairs collections = sorted_map(meta_graph, META_COLLECTION);
    const Pair *collection = find_pair(collections, "saved_model_main_op");
    if (!collection) collection = find_pair(collections, "legacy_init_op");
    return collection ? text_field(protobuf_field(collection->value, COLLECTION_NODES), NODES_NAME) : "";
}

static const Trainables *read_trainables(Message meta_graph) {
    const Pair *listed = find_pair(sorted_map(meta_graph, META_COLLECTION), "trainable_variables");
    return trainables_read(meta_graph, listed ? listed->value
                                              : protobuf_open_part(meta_graph.session, (Data){(const uint8_t *)"", 0}));
}

// A sparse or a ragged tensor is several of the graph's.
static TfPorts read_ports(TfModel *model, const GraphDef *graphdef, const Pair *signature, uint64_t field) {
    Session *session = model->session;
    Pairs pairs = sorted_map(signature->value, field);
    TfPorts ports = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        Message tensor = pairs.items[i].value;
        TfPort port = {.name = pairs.items[i].key, .alias = text_field(tensor, TENSOR_NAME), .shape.rank = -1};
        port.edge = find_edge(session, graphdef, port.alias);
        if (!port.edge.node) {
            model->obstacle = arena_format(&session->arena,
                                           "'%s' of its signature is not a dense tensor\nExport a signature of dense "
                                           "tensors, or name the outputs with --output.",
                                           printable(session, port.name));
            continue;
        }
        while (protobuf_next(&tensor)) {
            if (tensor.field == TENSOR_TYPE) port.type = graphdef_type(protobuf_integer(&tensor));
            if (tensor.field == TENSOR_SHAPE) port.shape = graphdef_shape(protobuf_message(&tensor));
        }
        ARRAY_PUSH(&session->arena, &ports, port);
    }
    return ports;
}

static const char *choice_remedy(const TfModel *model) {
    if (!model->signatures.count) return "It has no signatures. Export it with one, or name its outputs with --output.";
    Buffer text = {.arena = &model->session->arena};
    for (size_t i = 0; i < model->signatures.count; i++)
        buffer_print(&text, "%s%s", i ? ", " : "Choose one with --signature: ",
                     shell_word(model->session, model->signatures.items[i]));
    buffer_append_byte(&text, '.');
    return buffer_string(&text);
}

// Null if none is asked for and none is the obvious one.
static const Pair *choose_signature(TfModel *model, Pairs signatures, const char *wanted) {
    static const char internal[] = "__saved_model_";
    Session *session = model->session;
    Pairs offered = {0};
    for (size_t i = 0; i < signatures.count; i++) {
        if (!strncmp(signatures.items[i].key, internal, strlen(internal))) continue;
        ARRAY_PUSH(&session->arena, &offered, signatures.items[i]);
        ARRAY_PUSH(&session->arena, &model->signatures, signatures.items[i].key);
    }
    const Pair *chosen = find_pair(offered, wanted ? wanted : "serving_default");
    if (!chosen && wanted)
        session_fail(session, "it has no signature '%s'\n%s", printable(session, wanted), choice_remedy(model));
    return !chosen && offered.count == 1 ? offered.items : chosen;
}

TfModel *saved_model_open(Session *session, const Source *source, const char *signature) {
    TfModel *model = NEW(&session->arena, TfModel);
    model->session = session;
    Message meta_graph = choose_meta_graph(graphdef_message(session, source, TF_ROOT_SAVED_MODEL));
    Pairs signatures = sorted_map(meta_graph, META_SIGNATURE);
    const Pair *chosen = choose_signature(model, signatures, signature);
    const GraphDef *graphdef = graphdef_read(model, protobuf_field(meta_graph, META_GRAPH));
    model->format = "TensorFlow SavedModel";
    if (chosen) {
        model->inputs = read_ports(model, graphdef, chosen, SIGNATURE_INPUT);
        model->outputs = read_ports(model, graphdef, chosen, SIGNATURE_OUTPUT);
    }
    if (!model->outputs.count && !model->obstacle) {
        const char *cause = chosen ? "its signature has no outputs" : "it has no signature 'serving_default'";
        model->obstacle = arena_format(&session->arena, "%s\n%s", cause, choice_remedy(model));
    }
    const char *restore_name = text_field(protobuf_field(meta_graph, META_SAVER), SAVER_RESTORE_OP);
    TfNode *restore = find_edge(session, graphdef, restore_name).node;
    restore_variables(model, source, restore,
                      find_edge(session, graphdef, initializer_name(meta_graph, signatures)).node,
                      read_trainables(meta_graph));
    return model;
}
