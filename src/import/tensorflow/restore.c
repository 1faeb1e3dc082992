// A checkpoint's keys are not the variables' names, which need not even differ from each other. What ties the two
// together, in TF1 and TF2 alike, is the part of the graph that loads the checkpoint: RestoreV2 nodes that list keys,
// and assignments of their outputs. So this follows that part, through any calls, and runs none of it.
#include "import/tensorflow/restore.h"

#include "import/tensorflow/checkpoint.h"
#include "import/tensorflow/operators.h"
#include "import/tensorflow/order.h"
#include "import/wording.h"

#include <string.h>

typedef struct Loader {
    Session *session;
    const Source *source;
    const Trainables *trainables;
    Checkpoint *checkpoint; // opened for the first variable
    const char *obstacle;   // why that failed, or null
    Table met;              // nodes
    Table sources;          // for a node that only passes a value on, the edge that it comes from
    Table lists;            // for a constant, its strings
    Table shared_names;
    TfNodes pending;
} Loader;

static bool is_one_of(const TfNode *node, const char *ops) { return node && tf_is_among(node->op, ops); }
static bool is_variable(const TfNode *node) { return is_one_of(node, "Variable VariableV2 VarHandleOp"); }

static void *node_get(const Table *map, const TfNode *node) { return map_get(map, &node, sizeof node); }

static void node_set(Table *map, const TfNode *node, void *value) {
    map_set(map, arena_copy(map->arena, &node, 1, sizeof node), sizeof node, value);
}

static void meet(Loader *loader, TfNode *node) {
    if (!node || node_get(&loader->met, node)) return;
    node_set(&loader->met, node, node);
    ARRAY_PUSH(&loader->session->scratch, &loader->pending, node);
}

// Looks through copies and parameters. No writer makes a long chain of them, and a damaged file may have a cycle.
static TfEdge input_source(const Loader *loader, const TfNode *node, size_t index) {
    enum { LONGEST_CHAIN = 32 };
    TfEdge edge = index < node->inputs.count ? node->inputs.items[index] : (TfEdge){0};
    for (int i = 0; i < LONGEST_CHAIN && edge.node; i++) {
        bool is_copy = is_one_of(edge.node, "Identity IdentityN") && edge.output < edge.node->inputs.count;
        const TfEdge *before = is_copy ? &edge.node->inputs.items[edge.output] : node_get(&loader->sources, edge.node);
        if (!before) break;
        edge = *before;
    }
    return edge;
}

// For the output `read` of a RestoreV2, its item in one of that node's lists of strings. Null if there is none.
static const char *listed_text(Loader *loader, TfEdge read, size_t input) {
    const TfNode *list = input_source(loader, read.node, input).node;
    const TfAttribute *value = list ? tf_attribute(list, "value") : NULL;
    if (!value || value->kind != TF_KIND_TENSOR || value->tensor->type != TF_STRING) return NULL;
    Names *strings = node_get(&loader->lists, list);
    if (!strings) {
        strings = NEW(loader->lists.arena, Names);
        node_set(&loader->lists, list, strings);
        Data text = value->tensor->elements;
        for (size_t start = 0; start < text.size; start += strlen(ARRAY_LAST(strings)) + 1)
            ARRAY_PUSH(loader->lists.arena, strings, (const char *)text.bytes + start);
    }
    if (!strings->count) return "";
    return read.output < strings->count ? strings->items[read.output] : ARRAY_LAST(strings);
}

// TF_UNKNOWN unless the node is a variable.
static TfType variable_type(const TfNode *node) {
    const TfAttribute *type = is_variable(node) ? tf_attribute(node, "dtype") : NULL;
    return type && type->kind == TF_KIND_TYPE ? type->type : TF_UNKNOWN;
}

// Nodes that share a name are one variable, but two that are each restored cannot be.
static void keep_apart(Loader *loader, TfNode *variable) {
    for (size_t i = 0; i < variable->attributes.count; i++) {
        TfAttribute *name = &variable->attributes.items[i];
        if (strcmp(name->name, "shared_name") != 0 || name->kind != TF_KIND_TEXT || !name->text.size) continue;
        if (map_get(&loader->shared_names, name->text.bytes, name->text.size)) {
            const char *own = arena_format(&loader->session->arena, "%s:0", variable->name);
            name->text = (Data){(const uint8_t *)own, strlen(own)};
        }
        map_set(&loader->shared_names, name->text.bytes, name->text.size, variable);
    }
}

static void open_checkpoint(void *context) {
    Loader *loader = context;
    loader->checkpoint = checkpoint_open(loader->session, loader->source, "variables/variables");
}

// One that cannot be opened matters only to a part of the graph that uses a variable.
static bool has_checkpoint(Loader *loader, TfNode *variable) {
    Session *session = loader->session;
    if (!loader->checkpoint && !loader->obstacle && !session_attempt(session, open_checkpoint, loader)) {
        if (session->failure != FAILURE_REFUSED) session_fail_again(session);
        loader->obstacle = arena_format(&session->arena, "%s", session->message);
    }
    variable->obstacle = loader->obstacle;
    return !loader->obstacle;
}

static void restore_assignment(Loader *loader, const TfNode *assignment) {
    enum { KEYS = 1, SLICES = 2 };
    Session *session = loader->session;
    TfNode *variable = input_source(loader, assignment, 0).node;
    TfEdge read = input_source(loader, assignment, 1);
    if (!is_variable(variable) || !is_one_of(read.node, "RestoreV2")) return;
    const char *key = listed_text(loader, read, KEYS), *slice = listed_text(loader, read, SLICES);
    if (!key || !slice || tf_attribute(variable, "initial_value")) return;

    if (!has_checkpoint(loader, variable)) return;
    variable->stored = checkpoint_tensor(loader->checkpoint, key, slice);
    if (!variable->stored) return;
    const TfTensor *tensor = &variable->stored->tensor;
    if (tensor->type != variable_type(variable))
        session_fail(session,
                     "the variable '%s' is %s, but the checkpoint holds %s for it\nUse the `variables` folder that was "
                     "exported with this graph.",
                     printable(session, variable->name), tf_type_name(variable_type(variable)),
                     tf_type_name(tensor->type));
    keep_apart(loader, variable);
    tf_add_attribute(session, variable, (TfAttribute){"initial_value", TF_KIND_TENSOR, .tensor = tensor});
    if (trainables_exclude(loader->trainables, variable->name, key))
        tf_add_attribute(session, variable, (TfAttribute){"_frozen", TF_KIND_INTEGER, .integer = 1});
}

static void enter_call(Loader *loader, const TfNode *call) {
    const TfAttribute *callee = tf_attribute(call, "f");
    if (!callee || callee->kind != TF_KIND_FUNCTION || !callee->function) return;
    const TfGraph *graph = tf_function_graph(callee->function);
    if (!graph->nodes.count || node_get(&loader->met, graph->nodes.items[0])) return;
    for (size_t i = 0; i < graph->parameters.count && i < call->inputs.count; i++)
        node_set(&loader->sources, graph->parameters.items[i], &call->inputs.items[i]);
    for (size_t i = 0; i < graph->nodes.count; i++) meet(loader, graph->nodes.items[i]);
}

static void follow_restore(Loader *loader, TfNode *restore) {
    for (meet(loader, restore); loader->pending.count;) {
        const TfNode *node = ARRAY_POP(&loader->pending);
        if (is_one_of(node, "Assign AssignVariableOp")) restore_assignment(loader, node);
        if (is_one_of(node, "PartitionedCall StatefulPartitionedCall")) enter_call(loader, node);
        for (size_t i = 0; i < node->inputs.count; i++) meet(loader, node->inputs.items[i].node);
        for (size_t i = 0; i < node->after.count; i++) meet(loader, node->after.items[i]);
    }
}

// A variable of numbers that the node may write: the one that it assigns, or the first whose handle it passes on.
static const TfNode *written_variable(const Loader *loader, const TfNode *node) {
    size_t count = tf_node_functions(loader->session, node).count ? node->inputs.count : tf_writes_variable(node->op);
    for (size_t i = 0; i < count; i++) {
        const TfNode *variable = input_source(loader, node, i).node;
        if (tf_type_element(variable_type(variable), &(Element){0})) return variable;
    }
    return NULL;
}

// The rest of what `initialize` does is to fill tables and name files, which no compiled model can use. TF1's usual
// main op sets every variable to its value from before training, and then restores them again.
static void follow_initialize(Loader *loader, TfModel *model, TfNode *initialize, const TfNode *restore) {
    bool restores_again = false;
    meet(loader, initialize);
    for (size_t next = 0; next < loader->pending.count; next++) {
        const TfNode *node = loader->pending.items[next];
        if (written_variable(loader, node)) continue;
        for (size_t i = 0; i < node->after.count; i++) {
            restores_again |= node->after.items[i] == restore;
            meet(loader, node->after.items[i]);
        }
    }
    for (size_t i = 0; i < loader->pending.count; i++) {
        TfNode *node = loader->pending.items[i];
        const TfNode *variable = written_variable(loader, node);
        if (variable && !(restores_again && tf_attribute(variable, "initial_value")))
            ARRAY_PUSH(&model->session->arena, &model->initializers, node);
    }
}

void restore_variables(TfModel *model, const Source *source, TfNode *restore, TfNode *initialize,
                       const Trainables *trainables) {
    Arena *scratch = &model->session->scratch;
    Loader loader = {.session = model->session,
                     .source = source,
                     .trainables = trainables,
                     .met.arena = scratch,
                     .sources.arena = scratch,
                     .lists.arena = scratch,
                     .shared_names.arena = scratch};
    follow_restore(&loader, restore);
    follow_initialize(&loader, model, initialize, restore);
}
