// In TensorFlow 1 a Switch sends a value down one of two edges, whatever reads the other edge is dead, and a Merge
// takes the input that is alive. A loop is a cycle of Merge, Switch and NextIteration for each variable, between Enter
// and Exit.
//
// A first pass follows constant predicates and cuts off what is dead. A second gives each node a site, which is a side
// of a region within a site: the deepest of those of its inputs. Each use of a Switch opens a region of its own, and
// two regions become one when a node reads from both. So an If is as small as it can be, and conditionals that share a
// predicate stay apart. Nodes that compute nothing are left outside, so that sharing them joins no regions.
//
// Last, nodes move into the graphs of their sites, from where they refer to outer nodes directly. Each keeps its name:
// a Merge or an Exit passes on a result of its If or While.
#include "import/tensorflow/raise.h"

#include "import/tensorflow/operators.h"
#include "import/wording.h"

#include <string.h>

enum { MAX_NESTING = 64 };

typedef enum Role { COMPUTES, COPIES, CONSTANT, SWITCH, MERGE, ENTER, EXIT, NEXT_ITERATION, LOOP_CONDITION } Role;

static const struct {
    const char *op;
    Role role;
} roles[] = {
    {"Identity", COPIES},
    {"PlaceholderWithDefault", COPIES},
    {"Const", CONSTANT},
    {"Switch", SWITCH},
    {"Merge", MERGE},
    {"Enter", ENTER},
    {"Exit", EXIT},
    {"NextIteration", NEXT_ITERATION},
    {"LoopCond", LOOP_CONDITION},
};

typedef struct Region Region;

// The sides of a conditional are false and true, and those of a loop are these.
enum { CONDITION, BODY };

typedef struct Site {
    Region *region; // null outside them all
    size_t side;
} Site;

struct Region {
    Site outer;
    Region *joined; // stands for this one, or is null
    int depth;
    bool is_loop, has_read_exit;
    TfEdge predicate;
    TfNode *node; // the If or the While
    TfGraph *graphs[2];
};

typedef struct State {
    Role role;
    int visit;       // the last sort that reached it
    size_t next;     // among its needs
    bool is_waiting; // for those
    bool is_dead[2]; // by output; only those of a Switch differ
    TfEdge origin;   // of a value that it passes on, or no node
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

static _Noreturn void refuse(const Raiser *raiser, const TfNode *node, const char *cause) {
    Session *session = raiser->session;
    session_fail(session,
                 "node '%s' (%s): %s\nCut the graph outside its loops and conditionals, or export it again with "
                 "tf.compat.v1.enable_control_flow_v2().",
                 printable(session, node->name), printable(session, tf_kind(node)), cause);
}

static bool is_for_references(const TfNode *node) { return !strncmp(node->op, "Ref", 3); }

static Role role_of(const TfNode *node) {
    const char *op = node->op + (is_for_references(node) ? 3 : 0);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strcmp(op, roles[i].op)) return roles[i].role;
    return COMPUTES;
}

static State *state_of(const Raiser *raiser, const TfNode *node) { return &raiser->states[node->index]; }

// Null for a value that comes from outside the graph.
static State *source_of(const Raiser *raiser, TfEdge edge) {
    if (!edge.node || edge.node->graph != raiser->graph) return NULL;
    TfEdge fed = {edge.node, edge.output == TF_CONTROL ? 0 : edge.output};
    return raiser->part && tf_feed(raiser->part, fed) ? NULL : state_of(raiser, edge.node);
}

static bool comes_from(const Raiser *raiser, TfEdge edge, Role role) {
    const State *source = source_of(raiser, edge);
    return source && source->role == role;
}

static size_t need_count(const TfNode *node) { return tf_read_count(node) + node->after.count; }

static TfEdge need_at(const TfNode *node, size_t index) {
    size_t count = tf_read_count(node);
    return index < count ? node->inputs.items[index] : (TfEdge){node->after.items[index - count], TF_CONTROL};
}

static void rewrite(const Raiser *raiser, TfNode *node, const char *op, TfEdge input, size_t copies) {
    node->kind = tf_kind(node);
    node->op = op;
    node->inputs = (TfEdges){0};
    while (copies--) ARRAY_PUSH(&raiser->session->arena, &node->inputs, input);
}

// Makes the node give `input` as its output, or as both those of a Switch.
static void pass_on(const Raiser *raiser, TfNode *node, TfEdge input) {
    rewrite(raiser, node, is_for_references(node) ? "RefIdentity" : "IdentityN", input,
            state_of(raiser, node)->role == SWITCH ? 2 : 1);
}

// ---- Order

static void check_inputs(const Raiser *raiser, const TfNode *node) {
    Role role = state_of(raiser, node)->role;
    size_t count = node->inputs.count;
    if (role == COMPUTES || role == CONSTANT) return;
    if (role == MERGE ? !count : count != (role == SWITCH ? 2 : 1))
        refuse(raiser, node, "it has the wrong number of inputs");
}

// Orders the nodes that the roots need. The edges that close loops lead to further roots.
static void sort(Raiser *raiser) {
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
            refuse(raiser, edge.node, "it depends on its own output, but not as a loop's variable");
        } else if (source->visit != raiser->visit) {
            source->visit = raiser->visit;
            source->next = 0;
            source->is_waiting = true;
            ARRAY_PUSH(scratch, &stack, edge.node);
        }
    }
}

// ---- Constant predicates

static bool is_dead(const Raiser *raiser, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    if (source && edge.output == TF_CONTROL) return source->is_dead[0] && source->is_dead[1];
    return source && source->is_dead[edge.output == 1];
}

static TfEdge origin_of(const Raiser *raiser, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    return source && source->origin.node ? source->origin : edge;
}

static bool is_invariant(const TfNode *enter) {
    const TfAttribute *attribute = tf_attribute(enter, "is_constant");
    return attribute && attribute->kind == TF_KIND_INTEGER && attribute->integer;
}

static bool find_truth(const Raiser *raiser, TfEdge predicate, bool *truth) {
    const TfAttribute *value = comes_from(raiser, predicate, CONSTANT) ? tf_attribute(predicate.node, "value") : NULL;
    if (!value || value->kind != TF_KIND_TENSOR || value->tensor->type != TF_BOOL) return false;
    *truth = value->tensor->elements.size && *value->tensor->elements.bytes;
    return true;
}

// A Switch that passes its value on still runs after its predicate.
static void dissolve_switch(const Raiser *raiser, TfNode *node) {
    TfEdge predicate = node->inputs.items[1];
    if (source_of(raiser, predicate)) ARRAY_PUSH(&raiser->session->arena, &node->after, predicate.node);
    pass_on(raiser, node, node->inputs.items[0]);
}

static void fold_merge(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    size_t inputs = 0, controls = 0, entries = 0;
    for (size_t i = 0; i < node->inputs.count; i++) {
        TfEdge input = node->inputs.items[i];
        bool closes_loop = comes_from(raiser, input, NEXT_ITERATION);
        if (!closes_loop && is_dead(raiser, input)) continue;
        node->inputs.items[inputs++] = input;
        entries += !closes_loop;
    }
    for (size_t i = 0; i < node->after.count; i++)
        if (!is_dead(raiser, (TfEdge){node->after.items[i], TF_CONTROL}))
            node->after.items[controls++] = node->after.items[i];
    node->inputs.count = inputs;
    node->after.count = controls;
    state->is_dead[0] = state->is_dead[1] = !entries;
    if (inputs != 1 || !entries) return;
    state->role = COPIES;
    state->origin = origin_of(raiser, node->inputs.items[0]);
    pass_on(raiser, node, node->inputs.items[0]);
}

static void fold(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    check_inputs(raiser, node);
    if (state->role == MERGE) {
        fold_merge(raiser, node);
        return;
    }
    for (size_t i = 0, count = need_count(node); i < count; i++)
        if (is_dead(raiser, need_at(node, i))) state->is_dead[0] = state->is_dead[1] = true;
    if (state->role == COPIES || state->role == SWITCH || (state->role == ENTER && is_invariant(node))) {
        // Two reads of a variable need not agree.
        TfEdge origin = origin_of(raiser, node->inputs.items[0]);
        if (origin.node && strncmp(origin.node->op, "Variable", strlen("Variable")) != 0) state->origin = origin;
    }
    bool truth;
    if (state->role != SWITCH || !find_truth(raiser, origin_of(raiser, node->inputs.items[1]), &truth)) return;
    state->is_dead[!truth] = true;
    dissolve_switch(raiser, node);
    state->role = COPIES;
}

// ---- Sites

static int depth_of(Site site) { return site.region ? site.region->depth : 0; }

static Region *leader(Region *region) {
    for (; region->joined; region = region->joined)
        if (region->joined->joined) region->joined = region->joined->joined;
    return region;
}

static Site site_at_depth(Site site, int depth) {
    while (depth_of(site) > depth) site = site.region->outer;
    return site;
}

static Region *open_region(const Raiser *raiser, const TfNode *node, Site outer, TfEdge predicate) {
    if (depth_of(outer) == MAX_NESTING) refuse(raiser, node, "loops and conditionals nest too deeply");
    Region *region = NEW(&raiser->session->scratch, Region);
    *region = (Region){outer, .depth = depth_of(outer) + 1, .predicate = predicate};
    return region;
}

// A site like this one, in new regions below the depth `shared`.
static Site copy_site(const Raiser *raiser, const TfNode *node, Site site, int shared) {
    if (depth_of(site) <= shared) return site;
    Site outer = copy_site(raiser, node, site.region->outer, shared);
    return (Site){open_region(raiser, node, outer, site.region->predicate), site.side};
}

// Where `reader` must be in order to use an edge.
static Site site_of_use(const Raiser *raiser, const TfNode *reader, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    if (!source) return (Site){0};
    if (source->role == EXIT) source->region->has_read_exit = true;
    if (source->role != SWITCH || edge.output == TF_CONTROL)
        return copy_site(raiser, reader, source->site, source->home);
    if (!source->region->is_loop)
        return copy_site(raiser, reader, (Site){source->region, edge.output == 1}, source->home);
    if (edge.output != BODY) refuse(raiser, reader, "it takes a value out of a loop, but is no Exit");
    return source->site;
}

// The deeper of two sites, which must lie within the other.
static Site join(const Raiser *raiser, const TfNode *node, Site first, Site second) {
    Site deeper = depth_of(first) < depth_of(second) ? second : first;
    Site left = site_at_depth(first, depth_of(second)), right = site_at_depth(second, depth_of(first));
    for (; left.region; left = left.region->outer, right = right.region->outer) {
        Region *one = leader(left.region), *other = leader(right.region);
        bool is_alike = !one->is_loop && !other->is_loop && one->predicate.node == other->predicate.node &&
                        one->predicate.output == other->predicate.output;
        if (left.side != right.side || (one != other && !is_alike))
            refuse(raiser, node, "its inputs come from different branches or loops");
        if (one == other) break;
        other->joined = one;
    }
    return deeper;
}

// Joins `site` with those of the node's needs from `first` on.
static Site join_needs(const Raiser *raiser, const TfNode *node, Site site, size_t first) {
    for (size_t i = first, count = need_count(node); i < count; i++)
        site = join(raiser, node, site, site_of_use(raiser, node, need_at(node, i)));
    return site;
}

static void settle(const Raiser *raiser, const TfNode *node, Site site) {
    State *state = state_of(raiser, node);
    state->site = site;
    state->home = depth_of(site);
}

// A node that computes nothing goes no deeper than the nodes that it needs.
static void lift(const Raiser *raiser, const TfNode *node) {
    State *state = state_of(raiser, node);
    state->home = 0;
    for (size_t i = 0, count = need_count(node); i < count; i++) {
        const State *source = source_of(raiser, need_at(node, i));
        if (source && source->home > state->home) state->home = source->home;
    }
}

// ---- Loops

// Gives each loop a While that needs all that enters it, and that each Enter needs. So it has its site first.
static void add_loops(const Raiser *raiser) {
    Session *session = raiser->session;
    Table loops = {.arena = &session->scratch};
    for (size_t i = 0; i < raiser->order.count; i++) {
        TfNode *enter = raiser->order.items[i];
        if (state_of(raiser, enter)->role != ENTER) continue;
        const TfAttribute *frame = tf_attribute(enter, "frame_name");
        if (!frame || frame->kind != TF_KIND_TEXT) refuse(raiser, enter, "it names no frame");
        Region *loop = map_get(&loops, frame->text.bytes, frame->text.size);
        if (!loop) {
            const char *name = arena_string(&session->arena, (const char *)frame->text.bytes, frame->text.size);
            loop = NEW(&session->scratch, Region);
            *loop = (Region){.is_loop = true, .node = tf_add_node(session, raiser->graph, name, "While")};
            state_of(raiser, loop->node)->region = loop;
            map_set(&loops, frame->text.bytes, frame->text.size, loop);
        }
        state_of(raiser, enter)->region = loop;
        ARRAY_PUSH(&session->arena, &loop->node->inputs, enter->inputs.items[0]);
        for (size_t k = 0; k < enter->after.count; k++)
            ARRAY_PUSH(&session->arena, &loop->node->after, enter->after.items[k]);
        enter->after.count = 0;
        ARRAY_PUSH(&session->arena, &enter->after, loop->node);
    }
}

static void add_graphs(Session *session, Region *region, const char *first, const char *second) {
    for (size_t side = 0; side < 2; side++) {
        TfFunction *function = NEW(&session->arena, TfFunction);
        *function = (TfFunction){region->node->name, .graph = tf_add_graph(session, region->node->name)};
        region->graphs[side] = function->graph;
        tf_add_attribute(session, region->node,
                         (TfAttribute){side ? second : first, TF_KIND_FUNCTION, .function = function});
    }
}

static void place_loop(const Raiser *raiser, Region *loop) {
    TfNode *node = loop->node;
    Site outer = join_needs(raiser, node, (Site){0}, 0);
    loop->depth = open_region(raiser, node, outer, (TfEdge){0})->depth;
    loop->outer = outer;
    settle(raiser, node, outer);
    node->inputs.count = 0;
    add_graphs(raiser->session, loop, "cond", "body");
}

static void place_variable(const Raiser *raiser, TfNode *merge) {
    Session *session = raiser->session;
    size_t back = comes_from(raiser, merge->inputs.items[1], NEXT_ITERATION);
    TfEdge first = merge->inputs.items[!back], next = merge->inputs.items[back];
    if (!comes_from(raiser, first, ENTER) || state_of(raiser, next.node)->region)
        refuse(raiser, merge, "it does not merge an Enter with a NextIteration of its own");
    State *state = state_of(raiser, merge);
    Region *loop = state->region = state_of(raiser, next.node)->region = state_of(raiser, first.node)->region;
    state->variable = loop->node->inputs.count;
    settle(raiser, merge, (Site){loop, CONDITION});
    TfGraph *body = loop->graphs[BODY];
    TfNode *parameter = tf_add_node(session, body, merge->name, "Placeholder");
    ARRAY_PUSH(&session->arena, &loop->node->inputs, first);
    ARRAY_PUSH(&session->arena, &loop->graphs[CONDITION]->parameters, merge);
    ARRAY_PUSH(&session->arena, &body->parameters, parameter);
    ARRAY_PUSH(&session->arena, &body->results, next);
    rewrite(raiser, merge, "Placeholder", first, 0);
    merge->after.count = 0;
}

// The source of a Switch's or an Exit's first input, which must stand for a variable of a loop.
static const State *take_variable(const Raiser *raiser, const TfNode *node, Role role) {
    const State *source = source_of(raiser, node->inputs.items[0]);
    if (!source || source->role != role || !source->region || !source->region->is_loop)
        refuse(raiser, node, "its input is not a variable of a loop");
    state_of(raiser, node)->region = source->region;
    state_of(raiser, node)->variable = source->variable;
    return source;
}

static void place_loop_switch(const Raiser *raiser, TfNode *node) {
    const State *merge = take_variable(raiser, node, MERGE);
    Region *loop = merge->region;
    TfEdge predicate = origin_of(raiser, node->inputs.items[1]);
    TfEdges *results = &loop->graphs[CONDITION]->results;
    if (!results->count) ARRAY_PUSH(&raiser->session->arena, results, predicate);
    Site site = join(raiser, node, merge->site, state_of(raiser, predicate.node)->site);
    if (results->items[0].node != predicate.node || site.region != loop)
        refuse(raiser, node, "its predicate is not the condition of its loop");
    settle(raiser, node, (Site){loop, BODY});
    pass_on(raiser, node, (TfEdge){loop->graphs[BODY]->parameters.items[merge->variable], 0});
    node->after.count = 0;
}

static void place_exit(const Raiser *raiser, TfNode *node) {
    const State *source = take_variable(raiser, node, SWITCH);
    if (node->inputs.items[0].output) refuse(raiser, node, "it leaves a loop that goes on");
    settle(raiser, node, source->region->outer);
    pass_on(raiser, node, (TfEdge){source->region->node, source->variable});
    node->after.count = 0;
}

static void place_next_iteration(const Raiser *raiser, TfNode *node) {
    Region *loop = state_of(raiser, node)->region;
    Site site = loop ? join_needs(raiser, node, (Site){loop, BODY}, 0) : (Site){0};
    if (!loop || site.region != loop) refuse(raiser, node, "it does not end a round of a loop");
    settle(raiser, node, site);
}

// ---- Conditionals

static void place_switch(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    state->site = join_needs(raiser, node, (Site){0}, 0);
    state->region = open_region(raiser, node, state->site, origin_of(raiser, node->inputs.items[1]));
    lift(raiser, node);
    dissolve_switch(raiser, node);
}

// Leaves the input from the false side first.
static void place_merge(const Raiser *raiser, TfNode *node) {
    TfEdge *inputs = node->inputs.items;
    Site first = site_of_use(raiser, node, inputs[0]), second = site_of_use(raiser, node, inputs[1]);
    if (!first.region || first.region->is_loop || depth_of(first) != depth_of(second) || first.side == second.side)
        refuse(raiser, node, "its inputs are not the two branches of a conditional");
    Region *region = join(raiser, node, first, (Site){second.region, first.side}).region;
    for (size_t i = 2; i < need_count(node); i++) {
        Site site = site_of_use(raiser, node, need_at(node, i));
        if (depth_of(site) > region->depth) refuse(raiser, node, "it waits for a node in an inner branch or loop");
        join(raiser, node, (Site){region, site.side}, site);
    }
    state_of(raiser, node)->region = region;
    settle(raiser, node, region->outer);
    TfEdge from_true = inputs[!first.side];
    inputs[0] = inputs[first.side];
    inputs[1] = from_true;
}

// Once the regions are final. What a Merge waits for in a branch is an effect of that branch.
static void add_to_conditional(const Raiser *raiser, TfNode *merge) {
    Session *session = raiser->session;
    Region *region = leader(state_of(raiser, merge)->region);
    if (!region->node) {
        region->node = tf_add_node(session, raiser->graph, merge->name, "If");
        ARRAY_PUSH(&session->arena, &region->node->inputs, region->predicate);
        add_graphs(session, region, "else_branch", "then_branch");
        settle(raiser, region->node, region->outer);
    }
    for (size_t side = 0; side < 2; side++)
        ARRAY_PUSH(&session->arena, &region->graphs[side]->results, merge->inputs.items[side]);
    size_t kept = 0;
    for (size_t i = 0; i < merge->after.count; i++) {
        TfNode *before = merge->after.items[i];
        const State *source = source_of(raiser, (TfEdge){before, TF_CONTROL});
        if (source && depth_of(source->site) == region->depth)
            ARRAY_PUSH(&session->arena, &region->graphs[source->site.side]->effects, before);
        else
            merge->after.items[kept++] = before;
    }
    merge->after.count = kept;
    pass_on(raiser, merge, (TfEdge){region->node, region->graphs[0]->results.count - 1});
}

// ---- The whole

static void place(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    const TfEdge *inputs = node->inputs.items;
    switch (state->role) {
    case SWITCH:
        if (comes_from(raiser, origin_of(raiser, inputs[1]), LOOP_CONDITION))
            place_loop_switch(raiser, node);
        else
            place_switch(raiser, node);
        return;
    case MERGE:
        if (node->inputs.count != 2) refuse(raiser, node, "it merges more than two values");
        if (comes_from(raiser, inputs[0], NEXT_ITERATION) || comes_from(raiser, inputs[1], NEXT_ITERATION))
            place_variable(raiser, node);
        else
            place_merge(raiser, node);
        return;
    case EXIT: place_exit(raiser, node); return;
    case NEXT_ITERATION: place_next_iteration(raiser, node); break;
    case ENTER:
        settle(raiser, node, state->region->outer);
        node->after.count = 0;
        break;
    case LOOP_CONDITION: settle(raiser, node, join_needs(raiser, node, (Site){0}, 0)); break;
    case COMPUTES:
        if (state->region)
            place_loop(raiser, state->region);
        else
            settle(raiser, node, join_needs(raiser, node, (Site){0}, 0));
        return;
    case COPIES:
    case CONSTANT:
        state->site = join_needs(raiser, node, (Site){0}, 0);
        lift(raiser, node);
        return;
    }
    pass_on(raiser, node, inputs[0]);
}

// A branch that no Merge ends leads straight to a result, so it simply runs.
static TfGraph *graph_of(const Raiser *raiser, const State *state) {
    for (Site site = site_at_depth(state->site, state->home); site.region; site = site.region->outer)
        if (leader(site.region)->node) return leader(site.region)->graphs[site.side];
    return raiser->graph;
}

static void move_nodes(const Raiser *raiser) {
    TfNodes nodes = raiser->graph->nodes;
    raiser->graph->nodes = (TfNodes){0};
    for (size_t i = 0; i < nodes.count; i++) {
        TfNode *node = nodes.items[i];
        TfGraph *graph = graph_of(raiser, &raiser->states[i]);
        node->graph = graph;
        node->index = graph->nodes.count;
        ARRAY_PUSH(&raiser->session->arena, &graph->nodes, node);
    }
}

// Drops the outputs that `is_loose` picks.
static void drop_sinks(Raiser *raiser, TfPorts *sinks, bool (*is_loose)(const Raiser *raiser, TfEdge edge)) {
    size_t kept = 0, first = raiser->roots.count - sinks->count;
    for (size_t i = 0; i < sinks->count; i++) {
        if (is_loose(raiser, sinks->items[i].edge)) continue;
        raiser->roots.items[first + kept] = sinks->items[i].edge;
        sinks->items[kept++] = sinks->items[i];
    }
    sinks->count = kept;
    raiser->roots.count = first + kept;
}

static bool is_loose_end(const Raiser *raiser, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    if (!source) return false;
    const TfNode *copied = source->role == COPIES ? edge.node->inputs.items[0].node : NULL;
    if (copied && !strcmp(tf_kind(copied), "Switch") && !edge.node->kind) return true; // marks a branch
    return source->site.region || source->role == SWITCH || source->role == ENTER ||
           (source->role == EXIT && source->region->has_read_exit);
}

// The roots end with the `sinks`, if there are any.
static void raise_graph(Raiser *raiser, TfPorts *sinks) {
    const TfNodes *nodes = &raiser->graph->nodes;
    bool is_flat = true;
    for (size_t i = 0; i < nodes->count; i++) is_flat &= role_of(nodes->items[i]) < SWITCH;
    if (is_flat) return;
    // Each node may add an If or a While.
    raiser->states = NEW_ARRAY(&raiser->session->scratch, State, 2 * nodes->count);
    for (size_t i = 0; i < nodes->count; i++) raiser->states[i].role = role_of(nodes->items[i]);

    sort(raiser);
    for (size_t i = 0; i < raiser->order.count; i++) fold(raiser, raiser->order.items[i]);
    drop_sinks(raiser, sinks, is_dead);
    for (size_t i = 0; i < raiser->roots.count; i++)
        if (is_dead(raiser, raiser->roots.items[i]))
            refuse(raiser, raiser->roots.items[i].node, "it lies in a branch that is never taken");
    sort(raiser);
    add_loops(raiser);
    sort(raiser);
    for (size_t i = 0; i < raiser->order.count; i++) place(raiser, raiser->order.items[i]);
    for (size_t i = 0; i < raiser->order.count; i++) {
        const State *state = state_of(raiser, raiser->order.items[i]);
        if (state->role == MERGE && !state->region->is_loop) add_to_conditional(raiser, raiser->order.items[i]);
    }
    drop_sinks(raiser, sinks, is_loose_end);
    for (size_t i = 0; i < raiser->roots.count; i++) {
        const State *source = source_of(raiser, raiser->roots.items[i]);
        if (source && graph_of(raiser, source) != raiser->graph)
            refuse(raiser, raiser->roots.items[i].node, "it is an output, but lies inside a loop or a conditional");
    }
    move_nodes(raiser);
}

static void add_effects(Raiser *raiser, const TfNodes *effects) {
    for (size_t i = 0; i < effects->count; i++)
        ARRAY_PUSH(&raiser->session->scratch, &raiser->roots, (TfEdge){effects->items[i], TF_CONTROL});
}

bool tf_ends_raised(const TfNode *node) {
    return node->kind && (!strcmp(node->kind, "Merge") || !strcmp(node->kind, "Exit"));
}

void tf_raise_function(Session *session, TfGraph *graph) {
    Raiser raiser = {session, .graph = graph};
    add_effects(&raiser, &graph->effects);
    for (size_t i = 0; i < graph->results.count; i++)
        ARRAY_PUSH(&session->scratch, &raiser.roots, graph->results.items[i]);
    raise_graph(&raiser, &(TfPorts){0});
}

void tf_raise_part(TfPart *part, bool has_sinks) {
    Raiser raiser = {part->session, part->model->graph, .part = part};
    add_effects(&raiser, &part->model->initializers);
    add_effects(&raiser, &raiser.graph->effects);
    for (size_t i = 0; i < part->outputs.count; i++)
        ARRAY_PUSH(&part->session->scratch, &raiser.roots, part->outputs.items[i].edge);
    raise_graph(&raiser, has_sinks ? &part->outputs : &(TfPorts){0});
    for (size_t i = 0; i < part->inputs.count; i++) {
        const TfNode *node = part->inputs.items[i].edge.node;
        if (node && node->graph != raiser.graph) refuse(&raiser, node, "only some of its outputs are cut off");
    }
}
