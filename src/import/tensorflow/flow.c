#include "import/tensorflow/flow.h"

#include "import/wording.h"

#include <string.h>

enum { MAX_WAYS = 256 };

static const struct {
    const char *op;
    Role role;
} roles[] = {
    {"Identity", COPIES},
    {"PlaceholderWithDefault", COPIES},
    {"Const", CONSTANT},
    {"Switch", SWITCH},
    {"_SwitchN", SWITCH},
    {"Merge", MERGE},
    {"Enter", ENTER},
    {"Exit", EXIT},
    {"NextIteration", NEXT_ITERATION},
    {"LoopCond", LOOP_CONDITION},
};

void flow_refuse(const Raiser *raiser, const TfNode *node, const char *cause) {
    Session *session = raiser->session;
    session_fail(session,
                 "node '%s' (%s): %s\nCut the graph outside its loops and conditionals, or export it again with "
                 "tf.compat.v1.enable_control_flow_v2().",
                 printable(session, node->name), printable(session, tf_kind(node)), cause);
}

static bool is_for_references(const TfNode *node) { return !strncmp(node->op, "Ref", 3); }

Role flow_role(const TfNode *node) {
    const char *op = node->op + (is_for_references(node) ? 3 : 0);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strcmp(op, roles[i].op)) return roles[i].role;
    return COMPUTES;
}

bool flow_is_indexed(const TfNode *node) { return !strcmp(node->op, "_SwitchN"); }

size_t flow_ways(const Raiser *raiser, const TfNode *node) {
    if (!flow_is_indexed(node)) return 2;
    const TfAttribute *ways = tf_attribute(node, "num_outs");
    if (!ways || ways->kind != TF_KIND_INTEGER || ways->integer < 1 || ways->integer > MAX_WAYS)
        flow_refuse(raiser, node, "it has no branches, or too many");
    return (size_t)ways->integer;
}

void flow_rewrite(const Raiser *raiser, TfNode *node, const char *op, TfEdge input, size_t copies) {
    node->kind = tf_kind(node);
    node->op = op;
    node->inputs = (TfEdges){0};
    while (copies--) ARRAY_PUSH(&raiser->session->arena, &node->inputs, input);
}

void flow_pass_on(const Raiser *raiser, TfNode *node, TfEdge input) {
    flow_rewrite(raiser, node, is_for_references(node) ? "RefIdentity" : "IdentityN", input,
                 state_of(raiser, node)->role == SWITCH ? flow_ways(raiser, node) : 1);
}

void flow_dissolve_switch(const Raiser *raiser, TfNode *node) {
    TfEdge predicate = node->inputs.items[1];
    if (source_of(raiser, predicate)) ARRAY_PUSH(&raiser->session->arena, &node->after, predicate.node);
    flow_pass_on(raiser, node, node->inputs.items[0]);
}

void flow_sort(Raiser *raiser) {
    Arena *scratch = &raiser->session->scratch;
    TfEdges pending = {0};
    TfNodes stack = {0};
    for (size_t i = raiser->roots.count; i--;) ARRAY_PUSH(scratch, &pending, raiser->roots.items[i]);
    raiser->order.count = 0;
    raiser->visit++;
    while (pending.count || stack.count) {
        TfNode *reader = stack.count ? ARRAY_LAST(&stack) : NULL;
        State *waiting = reader ? state_of(raiser, reader) : NULL;
        if (reader && waiting->next == need_count(reader)) {
            waiting->is_waiting = false;
            ARRAY_PUSH(scratch, &raiser->order, ARRAY_POP(&stack));
            continue;
        }
        TfEdge edge = reader ? need_at(reader, waiting->next++) : ARRAY_POP(&pending);
        State *source = source_of(raiser, edge);
        if (!source) continue;
        if (reader && waiting->role == MERGE && source->role == NEXT_ITERATION) {
            ARRAY_PUSH(scratch, &pending, edge);
        } else if (source->is_waiting) {
            flow_refuse(raiser, edge.node, "it depends on its own output, but not as a loop's variable");
        } else if (source->visit != raiser->visit) {
            source->visit = raiser->visit;
            source->next = 0;
            source->is_waiting = true;
            ARRAY_PUSH(scratch, &stack, edge.node);
        }
    }
}
