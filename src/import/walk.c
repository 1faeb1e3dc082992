#include "import/walk.h"

#include "import/wording.h"
#include "ir/control_flow.h"

#include <string.h>

const Place *walk_add_place(Walk *walk, Place place) {
    place.origin.name = arena_string(walk->module->arena, place.origin.name, strlen(place.origin.name));
    return walk->place = arena_copy(walk->module->arena, &place, 1, sizeof place);
}

Builder walk_weight_builder(const Walk *walk, const Builder *builder) {
    return walk->inputs.weights->are_watched ? (Builder){.block = walk->builder.block, .origin = builder->origin}
                                             : *builder;
}

static bool is_exhausted(const Walk *walk) { return walk->steps > walk->walker.node_count + MAX_EXPANSION; }

void walk_count_steps(Walk *walk, size_t count) {
    enum { STEPS_PER_NODE = 1024 };
    // Unlike the count of nodes, this goes on when the walk starts again.
    budget_spend_work(walk->module->session, (int64_t)count * STEPS_PER_NODE);
    walk->steps += count;
    if (is_exhausted(walk))
        session_fail(walk->module->session,
                     "functions and unrolled loops expand to more than %d nodes\n"
                     "Export the model with fewer calls, or with loops whose shapes stay the same.",
                     MAX_EXPANSION);
}

void walk_check_depth(Session *session, int depth) {
    if (depth > MAX_NESTING)
        session_fail(session, "graphs and functions nest more than %d deep\nExport the model with them inlined.",
                     MAX_NESTING);
}

void walk_check_rounds(Session *session, int64_t rounds, const char *reason) {
    if (rounds == MAX_UNROLLED_ROUNDS)
        session_fail(session,
                     "it has more than %d rounds, which are too many to unroll, and %s\n"
                     "Export the model with fewer rounds, or with a loop whose shapes stay the same.",
                     MAX_UNROLLED_ROUNDS, reason);
}

// The message of the last refusal, after the node at hand and those around it, up to `outermost`.
static const char *placed_message(const Walk *walk, const Place *outermost) {
    enum { MAX_SHOWN = 8 };
    Session *session = walk->module->session;
    Buffer text = {.arena = &session->arena};
    int shown = 0;
    for (const Place *place = walk->place; place != outermost; place = place->owner) {
        if (++shown >= MAX_SHOWN && place->owner != outermost) continue;
        buffer_print(&text, "%snode '%s' (%s)", shown > MAX_SHOWN ? "... " : "", printable(session, place->origin.name),
                     printable(session, place->origin.kind));
        if (place->owner) buffer_print(&text, " in the %s%s", place->part, place->owner != outermost ? " of " : "");
    }
    buffer_print(&text, "%s%s", text.size ? ": " : "", session->message);
    return buffer_string(&text);
}

void walk_drop_bodies(Walk *walk, size_t count) {
    while (walk->module->functions.count > count) {
        Function *function = ARRAY_LAST(&walk->module->functions);
        if (function->first) block_remove(function->first);
        module_remove_function(walk->module, function);
    }
}

static bool depends_on(const Value *x, const Function *function) {
    Sources sources = value_sources(x);
    for (size_t i = 0; i < sources.count; i++)
        if (value_is(sources.items[i], OP_PARAMETER) && sources.items[i]->block->function == function) return true;
    return false;
}

const char *walk_attempt(Walk *walk, void (*work)(void *context), void *context) {
    Module *module = walk->module;
    Session *session = module->session;
    const Place *place = walk->place;
    size_t first = module->functions.count;
    if (session_attempt(session, work, context)) return NULL;
    if (session->failure != FAILURE_REFUSED || is_exhausted(walk) || session->budget.is_spent ||
        (walk->needed &&
         (module->functions.count == first || !depends_on(walk->needed, module->functions.items[first]))))
        session_fail_again(session);
    const char *message = placed_message(walk, place);
    walk_drop_bodies(walk, first);
    walk->needed = NULL;
    walk->reason = NULL;
    walk->place = place;
    return arena_string(&session->arena, message, strcspn(message, "\n"));
}

void walk_fail_unknown(Walk *walk, const Value *x, const char *reason) {
    walk->needed = x;
    walk->reason = reason;
    session_fail(walk->module->session, "it depends on a value that is not known when compiling");
}

bool walk_must_fold(const Walk *walk) { return map_get(walk->folded, &walk->place->node, sizeof(void *)); }

// False if `needed` comes from no control flow that is still to be folded.
static bool fold_sources(const Walk *walk) {
    Sources sources = value_sources(walk->needed);
    size_t before = walk->folded->count;
    for (size_t i = 0; i < sources.count; i++) {
        if (!is_control_flow(sources.items[i]->op)) continue;
        const Place *place = (const Place *)sources.items[i]->origin;
        if (!map_get(walk->folded, &place->node, sizeof(void *)))
            map_set(walk->folded, &place->node, sizeof(void *), walk->folded);
    }
    return walk->folded->count > before;
}

static void make_known(void *context) {
    const Walk *walk = context;
    if (!fold_sources(walk) && !weights_fix_for(walk->inputs.weights, walk->needed) &&
        !inputs_fix_for(&walk->inputs, walk->needed))
        session_fail_again(walk->module->session);
}

// The flags that end the main graph just before the place at hand.
static const char *cutting_remedy(const Walk *walk) {
    Session *session = walk->module->session;
    const Place *place = walk->place;
    while (place->owner) place = place->owner;
    Names names = place->node ? walk->walker.tensors_before(walk, place->node) : (Names){0};
    Buffer text = {.arena = &session->arena};
    Table listed = {.arena = &session->scratch};
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (map_get(&listed, name, strlen(name))) continue;
        map_set(&listed, name, strlen(name), &listed);
        buffer_print(&text, "%s --output %s", text.size ? "" : "\nOr cut the graph just before it with",
                     shell_word(session, name));
    }
    return buffer_string(&text);
}

static _Noreturn void fail_at_place(const Walk *walk) {
    static const char remedy[] = "\nCheck the shapes and values given for the model's inputs, or export it again.";
    Session *session = walk->module->session;
    if (!walk->place || session->failure != FAILURE_REFUSED) session_fail_again(session);
    const char *message = placed_message(walk, NULL);
    int length = (int)strcspn(message, "\n");
    session_fail(session, "%.*s%s%s%s%s", length, message, walk->reason ? ": " : "", walk->reason ? walk->reason : "",
                 message[length] ? message + length : remedy, cutting_remedy(walk));
}

static void lower_once(void *context) {
    Walk *walk = context;
    inputs_build(&walk->inputs, &walk->builder);
    weights_reset(walk->inputs.weights);
    walk->walker.lower(walk);
    if (!walk->is_stale) walk->is_stale = weights_review(walk->inputs.weights, walk->builder.block->function);
}

Function *walk_model(Module *module, const char *name, Inputs inputs, Walker walker) {
    Session *session = module->session;
    Function *function = module_add_function(module, name, LINKAGE_EXPORTED);
    size_t first_body = module->functions.count;
    Table folded = {.arena = module->arena};
    for (;;) {
        Walk walk = {module, walker, inputs, builder_at_end(function_entry(function)), .folded = &folded};
        bool is_done = session_attempt(session, lower_once, &walk);
        if (is_done && !walk.is_stale) return function;
        if (!is_done && session->failure != FAILURE_REFUSED) session_fail_again(session);
        if (!is_done && session->budget.is_spent) fail_at_place(&walk);
        if (!walk.is_stale && (!walk.needed || !session_attempt(session, make_known, &walk))) fail_at_place(&walk);
        walk_drop_bodies(&walk, first_body);
        block_remove(function->first);
        function->parameters.count = function->results.count = function->state_count = 0;
        function->value_count = function->block_count = 0;
    }
}
