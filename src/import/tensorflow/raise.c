// Once the dead branches are cut off, each node gets a site, which is a side of a region within a site: the deepest of
// those of its inputs. Each use of a Switch opens a region of its own, and two regions become one when a node reads
// from both. So an If is as small as it can be, and conditionals that share a predicate stay apart. Nodes that compute
// nothing are left outside, so that sharing them joins no regions.
//
// Last, nodes move into the graphs of their sites, from where they refer to outer nodes directly. Each keeps its name:
// a Merge or an Exit passes on a result of its If or While.
#include "import/tensorflow/raise.h"

#include "base/integer.h"
#include "import/tensorflow/flow.h"

#include <string.h>

struct Region {
    Site outer;
    Region *joined; // stands for this one, or is null
    int depth;
    bool is_loop, is_indexed, has_read_exit;
    size_t sides;
    TfEdge predicate;
    TfNode *node;     // the If, the Case or the While
    TfGraph **graphs; // by side
};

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

static Region *open_region(const Raiser *raiser, const TfNode *node, Site outer, const Region *like) {
    if (depth_of(outer) == MAX_NESTING) flow_refuse(raiser, node, "loops and conditionals nest too deeply");
    Region *region = NEW(&raiser->session->scratch, Region);
    *region = (Region){outer, .depth = depth_of(outer) + 1, .is_indexed = like->is_indexed, .sides = like->sides,
                       .predicate = like->predicate};
    return region;
}

// A site like this one, in new regions below the depth `shared`.
static Site copy_site(const Raiser *raiser, const TfNode *node, Site site, int shared) {
    if (depth_of(site) <= shared) return site;
    Site outer = copy_site(raiser, node, site.region->outer, shared);
    return (Site){open_region(raiser, node, outer, site.region), site.side};
}

// Where `reader` must be in order to use an edge.
static Site site_of_use(const Raiser *raiser, const TfNode *reader, TfEdge edge) {
    const State *source = source_of(raiser, edge);
    if (!source) return (Site){0};
    if (source->role == EXIT) source->region->has_read_exit = true;
    if (source->role != SWITCH || edge.output == TF_CONTROL)
        return copy_site(raiser, reader, source->site, source->home);
    if (edge.output >= source->region->sides) flow_refuse(raiser, reader, "it reads an output that a Switch lacks");
    if (!source->region->is_loop) return copy_site(raiser, reader, (Site){source->region, edge.output}, source->home);
    if (edge.output != BODY) flow_refuse(raiser, reader, "it takes a value out of a loop, but is no Exit");
    return source->site;
}

// The deeper of two sites, which must lie within the other.
static Site join(const Raiser *raiser, const TfNode *node, Site first, Site second) {
    Site deeper = depth_of(first) < depth_of(second) ? second : first;
    Site left = site_at_depth(first, depth_of(second)), right = site_at_depth(second, depth_of(first));
    for (; left.region; left = left.region->outer, right = right.region->outer) {
        Region *one = leader(left.region), *other = leader(right.region);
        bool is_alike = !one->is_loop && !other->is_loop && one->predicate.node == other->predicate.node &&
                        one->predicate.output == other->predicate.output && one->sides == other->sides &&
                        one->is_indexed == other->is_indexed;
        if (left.side != right.side || (one != other && !is_alike))
            flow_refuse(raiser, node, "its inputs come from different branches or loops");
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
        if (!frame || frame->kind != TF_KIND_TEXT) flow_refuse(raiser, enter, "it names no frame");
        Region *loop = map_get(&loops, frame->text.bytes, frame->text.size);
        if (!loop) {
            const char *name = arena_string(&session->arena, (const char *)frame->text.bytes, frame->text.size);
            loop = NEW(&session->scratch, Region);
            *loop = (Region){.is_loop = true, .sides = 2, .node = tf_add_node(session, raiser->graph, name, "While")};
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

// A Case has its graphs in one list, and the others have these two attributes.
static void add_graphs(Session *session, Region *region, const char *first, const char *second) {
    TfAttribute *attributes = NEW_ARRAY(&session->arena, TfAttribute, region->sides);
    region->graphs = NEW_ARRAY(&session->scratch, TfGraph *, region->sides);
    for (size_t side = 0; side < region->sides; side++) {
        TfFunction *function = NEW(&session->arena, TfFunction);
        *function = (TfFunction){region->node->name, .graph = tf_add_graph(session, region->node->name)};
        region->graphs[side] = function->graph;
        attributes[side] = (TfAttribute){region->is_indexed ? NULL
                                         : side             ? second
                                                            : first,
                                         TF_KIND_FUNCTION, .function = function};
        if (!region->is_indexed) tf_add_attribute(session, region->node, attributes[side]);
    }
    if (region->is_indexed)
        tf_add_attribute(session, region->node,
                         (TfAttribute){"branches", TF_KIND_LIST, .list = {attributes, region->sides}});
}

static void place_loop(const Raiser *raiser, Region *loop) {
    TfNode *node = loop->node;
    Site outer = join_needs(raiser, node, (Site){0}, 0);
    loop->depth = open_region(raiser, node, outer, loop)->depth;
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
        flow_refuse(raiser, merge, "it does not merge an Enter with a NextIteration of its own");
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
    flow_rewrite(raiser, merge, "Placeholder", first, 0);
    merge->after.count = 0;
}

// The source of a Switch's or an Exit's first input, which must stand for a variable of a loop.
static const State *take_variable(const Raiser *raiser, const TfNode *node, Role role) {
    const State *source = source_of(raiser, node->inputs.items[0]);
    if (!source || source->role != role || !source->region || !source->region->is_loop)
        flow_refuse(raiser, node, "its input is not a variable of a loop");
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
        flow_refuse(raiser, node, "its predicate is not the condition of its loop");
    settle(raiser, node, (Site){loop, BODY});
    flow_pass_on(raiser, node, (TfEdge){loop->graphs[BODY]->parameters.items[merge->variable], 0});
    node->after.count = 0;
}

static void place_exit(const Raiser *raiser, TfNode *node) {
    const State *source = take_variable(raiser, node, SWITCH);
    if (node->inputs.items[0].output) flow_refuse(raiser, node, "it leaves a loop that goes on");
    settle(raiser, node, source->region->outer);
    flow_pass_on(raiser, node, (TfEdge){source->region->node, source->variable});
    node->after.count = 0;
}

static void place_next_iteration(const Raiser *raiser, TfNode *node) {
    Region *loop = state_of(raiser, node)->region;
    Site site = loop ? join_needs(raiser, node, (Site){loop, BODY}, 0) : (Site){0};
    if (!loop || site.region != loop) flow_refuse(raiser, node, "it does not end a round of a loop");
    settle(raiser, node, site);
}

// ---- Conditionals

static void place_switch(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    state->site = join_needs(raiser, node, (Site){0}, 0);
    Region like = {.is_indexed = flow_is_indexed(node),
                   .sides = flow_ways(raiser, node),
                   .predicate = origin_of(raiser, node->inputs.items[1])};
    state->region = open_region(raiser, node, state->site, &like);
    lift(raiser, node);
    flow_dissolve_switch(raiser, node);
}

// Leaves the inputs in the order of their sides.
static void place_merge(const Raiser *raiser, TfNode *node) {
    size_t count = node->inputs.count;
    TfEdge *by_side = NEW_ARRAY(&raiser->session->arena, TfEdge, count);
    Site first = site_of_use(raiser, node, node->inputs.items[0]);
    Region *region = first.region;
    if (!region) flow_refuse(raiser, node, "its inputs are not the branches of a conditional");
    for (size_t i = 0; i < count; i++) {
        Site site = i ? site_of_use(raiser, node, node->inputs.items[i]) : first;
        if (depth_of(site) != region->depth || site.region->is_loop || site.region->sides != count ||
            by_side[site.side].node)
            flow_refuse(raiser, node, "its inputs are not the branches of a conditional");
        join(raiser, node, (Site){region, site.side}, site);
        by_side[site.side] = node->inputs.items[i];
    }
    for (size_t i = count; i < need_count(node); i++) {
        Site site = site_of_use(raiser, node, need_at(node, i));
        if (depth_of(site) > region->depth) flow_refuse(raiser, node, "it waits for a node in an inner branch or loop");
        join(raiser, node, (Site){region, site.side}, site);
    }
    state_of(raiser, node)->region = region;
    settle(raiser, node, region->outer);
    node->inputs = (TfEdges){by_side, count, count};
}

// Once the regions are final. What a Merge waits for in a branch is an effect of that branch.
static void add_to_conditional(const Raiser *raiser, TfNode *merge) {
    Session *session = raiser->session;
    Region *region = leader(state_of(raiser, merge)->region);
    if (!region->node) {
        region->node = tf_add_node(session, raiser->graph, merge->name, region->is_indexed ? "Case" : "If");
        ARRAY_PUSH(&session->arena, &region->node->inputs, region->predicate);
        add_graphs(session, region, "else_branch", "then_branch");
        settle(raiser, region->node, region->outer);
    }
    for (size_t side = 0; side < region->sides; side++)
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
    flow_pass_on(raiser, merge, (TfEdge){region->node, region->graphs[0]->results.count - 1});
}

// A Merge's second output says which input was alive. An edge from there is moved to a twin, which merges numbers that
// are each alive with an input. `twins` has them by node.
static void reroute_index(const Raiser *raiser, TfNode **twins, TfEdge *edge) {
    Session *session = raiser->session;
    const TfNode *merge = edge->node;
    if (edge->output != 1 || !merge || merge->graph != raiser->graph || flow_role(merge) != MERGE ||
        (raiser->part && tf_feed(raiser->part, *edge)))
        return;
    TfNode **twin = &twins[merge->index];
    if (!*twin) *twin = tf_add_node(session, raiser->graph, merge->name, "Merge");
    for (size_t i = (*twin)->inputs.count; i < merge->inputs.count; i++) {
        TfNode *copy = tf_add_node(session, raiser->graph, merge->name, "Identity");
        TfNode *number = tf_add_node(session, raiser->graph, merge->name, "Const");
        uint8_t *bytes = NEW_ARRAY(&session->arena, uint8_t, 4);
        write_integer(bytes, 4, false, i);
        TfTensor *tensor = NEW(&session->arena, TfTensor);
        *tensor = (TfTensor){TF_INT32, .elements = {bytes, 4}};
        tf_add_attribute(session, number, (TfAttribute){"value", TF_KIND_TENSOR, .tensor = tensor});
        copy->is_implied = number->is_implied = (*twin)->is_implied = true;
        ARRAY_PUSH(&session->arena, &copy->inputs, merge->inputs.items[i]);
        ARRAY_PUSH(&session->arena, &number->after, copy);
        ARRAY_PUSH(&session->arena, &(*twin)->inputs, (TfEdge){number, 0});
    }
    *edge = (TfEdge){*twin, 0};
}

// ---- The whole

static void place(const Raiser *raiser, TfNode *node) {
    State *state = state_of(raiser, node);
    const TfEdge *inputs = node->inputs.items;
    switch (state->role) {
    case SWITCH:
        if (!flow_is_indexed(node) && comes_from(raiser, origin_of(raiser, inputs[1]), LOOP_CONDITION))
            place_loop_switch(raiser, node);
        else
            place_switch(raiser, node);
        return;
    case MERGE:
        if (node->inputs.count == 2 &&
            (comes_from(raiser, inputs[0], NEXT_ITERATION) || comes_from(raiser, inputs[1], NEXT_ITERATION)))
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
    flow_pass_on(raiser, node, inputs[0]);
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
    if (copied && strstr(tf_kind(copied), "Switch") && !edge.node->kind) return true; // marks a branch
    return source->site.region || source->role == SWITCH || source->role == ENTER ||
           (source->role == EXIT && source->region->has_read_exit);
}

// The roots end with the `sinks`, if there are any.
static void raise_graph(Raiser *raiser, TfPorts *sinks) {
    const TfNodes *nodes = &raiser->graph->nodes;
    bool is_flat = true;
    for (size_t i = 0; i < nodes->count; i++) is_flat &= flow_role(nodes->items[i]) < SWITCH;
    if (is_flat) return;
    TfNode **twins = NEW_ARRAY(&raiser->session->scratch, TfNode *, nodes->count);
    for (size_t i = 0; i < raiser->roots.count; i++) reroute_index(raiser, twins, &raiser->roots.items[i]);
    for (size_t i = 0; i < nodes->count; i++)
        for (size_t k = 0; k < nodes->items[i]->inputs.count; k++)
            reroute_index(raiser, twins, &nodes->items[i]->inputs.items[k]);
    // Each node may add an If or a While.
    raiser->states = NEW_ARRAY(&raiser->session->scratch, State, 2 * nodes->count);
    for (size_t i = 0; i < nodes->count; i++) raiser->states[i].role = flow_role(nodes->items[i]);

    flow_sort(raiser);
    flow_fold(raiser);
    drop_sinks(raiser, sinks, flow_is_dead);
    for (size_t i = 0; i < raiser->roots.count; i++)
        if (flow_is_dead(raiser, raiser->roots.items[i]))
            flow_refuse(raiser, raiser->roots.items[i].node, "it lies in a branch that is never taken");
    flow_sort(raiser);
    add_loops(raiser);
    flow_sort(raiser);
    for (size_t i = 0; i < raiser->order.count; i++) place(raiser, raiser->order.items[i]);
    for (size_t i = 0; i < raiser->order.count; i++) {
        const State *state = state_of(raiser, raiser->order.items[i]);
        if (state->role == MERGE && !state->region->is_loop) add_to_conditional(raiser, raiser->order.items[i]);
    }
    drop_sinks(raiser, sinks, is_loose_end);
    for (size_t i = 0; i < raiser->roots.count; i++) {
        const State *source = source_of(raiser, raiser->roots.items[i]);
        if (source && graph_of(raiser, source) != raiser->graph)
            flow_refuse(raiser, raiser->roots.items[i].node,
                        "it is an output, but lies inside a loop or a conditional");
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
    for (size_t i = graph->results.count; i--;) graph->results.items[i] = ARRAY_POP(&raiser.roots);
}

void tf_raise_part(TfPart *part, bool has_sinks) {
    Raiser raiser = {part->session, part->model->graph, .part = part};
    add_effects(&raiser, &part->model->initializers);
    add_effects(&raiser, &raiser.graph->effects);
    for (size_t i = 0; i < part->outputs.count; i++)
        ARRAY_PUSH(&part->session->scratch, &raiser.roots, part->outputs.items[i].edge);
    raise_graph(&raiser, has_sinks ? &part->outputs : &(TfPorts){0});
    for (size_t i = part->outputs.count; i--;) part->outputs.items[i].edge = ARRAY_POP(&raiser.roots);
    for (size_t i = 0; i < part->inputs.count; i++) {
        const TfNode *node = part->inputs.items[i].edge.node;
        if (node && node->graph != raiser.graph) flow_refuse(&raiser, node, "only some of its outputs are cut off");
    }
}
