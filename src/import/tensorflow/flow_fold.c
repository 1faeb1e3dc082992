// Follows constant predicates, so that a branch which is never taken needs no inputs and no supported ops.
#include "import/tensorflow/flow.h"

#include "base/integer.h"

#include <string.h>

bool flow_is_dead(const Raiser *raiser, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    return source &&
           (source->is_dead || (source->is_decided && edge.output != TF_CONTROL && edge.output != source->taken));
}

static void check_inputs(const Raiser *raiser, const TfNode *node) {
    Role role = state_of(raiser, node)->role;
    size_t count = node->inputs.count;
    if (role == COMPUTES || role == CONSTANT) return;
    if (role == MERGE ? !count : count != (role == SWITCH ? 2 : 1))
        flow_refuse(raiser, node, "it has the wrong number of inputs");
}

static bool is_invariant(const TfNode *enter) {
    const TfAttribute *attribute = tf_attribute(enter, "is_constant");
    return attribute && attribute->kind == TF_KIND_INTEGER && attribute->integer;
}

// An index that is out of range takes the last output.
static bool find_taken(const Raiser *raiser, const TfNode *node, size_t *taken) {
    size_t last = flow_ways(raiser, node) - 1, width = flow_is_indexed(node) ? 4 : 1;
    TfEdge predicate = origin_of(raiser, node->inputs.items[1]);
    const TfAttribute *value = comes_from(raiser, predicate, CONSTANT) ? tf_attribute(predicate.node, "value") : NULL;
    if (!value || value->kind != TF_KIND_TENSOR || value->tensor->type != (width == 1 ? TF_BOOL : TF_INT32))
        return !last;
    Data elements = value->tensor->elements;
    uint64_t number = elements.size < width ? 0 : read_integer(elements.bytes, width, false);
    *taken = number < last ? (size_t)number : last;
    return true;
}

static void fold_merge(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    size_t inputs = 0, controls = 0, entries = 0;
    for (size_t i = 0; i < node->inputs.count; i++) {
        TfEdge input = node->inputs.items[i];
        bool closes_loop = comes_from(raiser, input, NEXT_ITERATION);
        if (!closes_loop && flow_is_dead(raiser, input)) continue;
        node->inputs.items[inputs++] = input;
        entries += !closes_loop;
    }
    for (size_t i = 0; i < node->after.count; i++)
        if (!flow_is_dead(raiser, (TfEdge){node->after.items[i], TF_CONTROL}))
            node->after.items[controls++] = node->after.items[i];
    node->inputs.count = inputs;
    node->after.count = controls;
    state->is_dead = !entries;
    if (inputs != 1 || !entries) return;
    state->role = COPIES;
    state->origin = origin_of(raiser, node->inputs.items[0]);
    flow_pass_on(raiser, node, node->inputs.items[0]);
}

static void fold(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    check_inputs(raiser, node);
    if (state->role == MERGE) {
        fold_merge(raiser, node);
        return;
    }
    for (size_t i = 0, count = need_count(node); i < count; i++)
        if (flow_is_dead(raiser, need_at(node, i))) state->is_dead = true;
    if (state->role == COPIES || state->role == SWITCH || (state->role == ENTER && is_invariant(node))) {
        // Two reads of a variable need not agree.
        TfEdge origin = origin_of(raiser, node->inputs.items[0]);
        if (origin.node && strncmp(origin.node->op, "Variable", strlen("Variable")) != 0) state->origin = origin;
    }
    state->is_decided = state->role == SWITCH && find_taken(raiser, node, &state->taken);
    if (!state->is_decided) return;
    flow_dissolve_switch(raiser, node);
    state->role = COPIES;
}

void flow_fold(const Raiser *raiser) {
    for (size_t i = 0; i < raiser->order.count; i++) fold(raiser, raiser->order.items[i]);
}
