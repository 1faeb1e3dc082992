// A graph with TensorFlow 1's control flow, as the passes that raise it see it.
//
// A Switch sends a value down one of its edges, whatever reads another is dead, and a Merge takes the input that is
// alive. A loop is a cycle of Merge, Switch and NextIteration for each variable, between Enter and Exit.
#ifndef INGOT_IMPORT_TENSORFLOW_FLOW_H
#define INGOT_IMPORT_TENSORFLOW_FLOW_H

#include "import/tensorflow/operators.h"
#include "import/tensorflow/order.h"

typedef enum Role { COMPUTES, COPIES, CONSTANT, SWITCH, MERGE, ENTER, EXIT, NEXT_ITERATION, LOOP_CONDITION } Role;

typedef struct Region Region;

// The sides of a conditional are the outputs of its Switches, and those of a loop are these.
enum { CONDITION, BODY };

typedef struct Site {
    Region *region; // null outside them all
    size_t side;
} Site;

typedef struct State {
    Role role;
    int visit;       // the last sort that reached it
    size_t next;     // among its needs
    bool is_waiting; // for those
    bool is_dead;
    bool is_decided; // a Switch of which only the output `taken` is alive
    size_t taken;
    TfEdge origin; // of a value that it passes on, or no node
    Site site;
    int home;        // the depth of the site that it moves to
    Region *region;  // that it belongs to, as a Switch, a Merge or another part
    size_t variable; // of its loop
} State;

typedef struct Raiser {
    Session *session;
    TfGraph *graph;
    const TfPart *part; // null in a function
    TfEdges roots;
    State *states; // by node
    TfNodes order;
    int visit;
} Raiser;

_Noreturn void flow_refuse(const Raiser *raiser, const TfNode *node, const char *cause);

Role flow_role(const TfNode *node);
// Whether a Switch goes by an index, and not by a truth.
bool flow_is_indexed(const TfNode *node);
// The number of a Switch's outputs.
size_t flow_ways(const Raiser *raiser, const TfNode *node);

static inline State *state_of(const Raiser *raiser, const TfNode *node) { return &raiser->states[node->index]; }

// Null for a value that comes from outside the graph.
static inline State *source_of(const Raiser *raiser, TfEdge edge) {
    if (!edge.node || edge.node->graph != raiser->graph) return NULL;
    TfEdge fed = {edge.node, edge.output == TF_CONTROL ? 0 : edge.output};
    return raiser->part && tf_feed(raiser->part, fed) ? NULL : state_of(raiser, edge.node);
}

static inline bool comes_from(const Raiser *raiser, TfEdge edge, Role role) {
    const State *source = source_of(raiser, edge);
    return source && source->role == role;
}

static inline size_t need_count(const TfNode *node) { return tf_read_count(node) + node->after.count; }

static inline TfEdge need_at(const TfNode *node, size_t index) {
    size_t count = tf_read_count(node);
    return index < count ? node->inputs.items[index] : (TfEdge){node->after.items[index - count], TF_CONTROL};
}

static inline TfEdge origin_of(const Raiser *raiser, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    return source && source->origin.node ? source->origin : edge;
}

// Gives a node another op, and `input` so many times.
void flow_rewrite(const Raiser *raiser, TfNode *node, const char *op, TfEdge input, size_t copies);
// Makes the node give `input` as its output, or as all those of a Switch.
void flow_pass_on(const Raiser *raiser, TfNode *node, TfEdge input);
// Makes a Switch pass its value on. It still runs after its predicate.
void flow_dissolve_switch(const Raiser *raiser, TfNode *node);

// Orders the nodes that the roots need. The edges that close loops lead to further roots.
void flow_sort(Raiser *raiser);

// Follows the constant predicates among the ordered nodes, and cuts what is dead off from the Merges.
void flow_fold(const Raiser *raiser);
bool flow_is_dead(const Raiser *raiser, TfEdge edge);

#endif
