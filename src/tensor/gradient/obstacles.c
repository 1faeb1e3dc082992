// Two searches go backward from each value to its causes, into and out of the bodies of `if` and `loop`.
//
// The first finds the values that get a gradient. Those of them that are converted from integers are where gradients
// end. The second starts there, and tells every cause the earliest op on the way that makes integers of floats.
#include "tensor/gradient/obstacles.h"

#include "ir/control_flow.h"
#include "tensor/gradient/sweep.h"

typedef struct Scope Scope;

typedef struct Finding {
    bool has_gradient;
    uint32_t position; // of a parameter, among those of its body
    const Value *obstacle;
    Scope *bodies; // of an `if` or a `loop`, once entered
} Finding;

// A value, as one op that runs its body sees it.
typedef struct Place {
    Scope *scope;
    const Value *value;
} Place;

struct Scope {
    Finding *findings; // by id
    const Value *end;  // the `return` of a body
    Place caller;      // of a body
};

typedef ARRAY(Place) Places;

typedef struct Search {
    Arena *arena;
    Places pending, causes;
} Search;

static Finding *finding_of(Place place) { return &place.scope->findings[place.value->id]; }

// ---- Causes

static void add_cause(Search *search, Scope *scope, const Value *user, size_t index) {
    ARRAY_PUSH(search->arena, &search->causes, (Place){scope, operand(user, index)});
}

static Scope *enter_bodies(Search *search, Place caller) {
    Finding *finding = finding_of(caller);
    if (finding->bodies) return finding->bodies;
    finding->bodies = NEW_ARRAY(search->arena, Scope, body_count(caller.value));
    for (size_t i = 0; i < body_count(caller.value); i++) {
        const Function *body = body_of(caller.value, i);
        Finding *findings = NEW_ARRAY(search->arena, Finding, body->value_count);
        for (uint32_t k = 0; k < body->parameters.count; k++)
            findings[body->first->parameters.items[k]->id].position = k;
        finding->bodies[i] = (Scope){findings, body->first->last, caller};
    }
    return finding->bodies;
}

// The number of a loop's trips, or `otherwise` if that is not constant.
static int64_t trips_or(const Value *loop, int64_t otherwise) {
    const Value *trips = operand(loop, 0);
    return value_is(trips, OP_CONST) ? trips->attributes[CONST_VALUE].integer : otherwise;
}

static void add_causes_of_result(Search *search, Place caller, size_t index) {
    Scope *bodies = enter_bodies(search, caller);
    add_cause(search, caller.scope, caller.value, 0);
    if (value_is(caller.value, OP_IF)) {
        for (size_t side = 0; side < 2; side++) add_cause(search, &bodies[side], bodies[side].end, index);
        return;
    }
    LoopParts parts = loop_parts(caller.value);
    if (trips_or(caller.value, 0) < 1) add_cause(search, caller.scope, caller.value, 1 + index);
    if (trips_or(caller.value, 1) < 1) return;
    add_cause(search, bodies, bodies->end, parts.stops + index);
    if (parts.stops) add_cause(search, bodies, bodies->end, 0);
}

static void add_causes_of_parameter(Search *search, Scope *body, size_t position) {
    Place caller = body->caller;
    if (value_is(caller.value, OP_IF)) {
        add_cause(search, caller.scope, caller.value, 1 + position);
    } else if (position) { // the first is the index
        LoopParts parts = loop_parts(caller.value);
        add_cause(search, caller.scope, caller.value, position);
        if (position <= parts.carried && trips_or(caller.value, 2) > 1)
            add_cause(search, body, body->end, parts.stops + position - 1);
    }
}

// The causes of most ops are their operands, in order. The list lasts until the next call.
static Places list_causes(Search *search, Place place) {
    const Value *value = place.value;
    search->causes.count = 0;
    if (value_is(value, OP_FIELD) && is_control_flow(operand(value, 0)->op))
        add_causes_of_result(search, (Place){place.scope, operand(value, 0)},
                             (size_t)value->attributes[FIELD_INDEX].integer);
    else if (value_is(value, OP_PARAMETER) && place.scope->caller.value)
        add_causes_of_parameter(search, place.scope, finding_of(place)->position);
    else
        for (size_t i = 0; i < value->operand_count; i++) add_cause(search, place.scope, value, i);
    return search->causes;
}

// ---- The searches

static void give_gradient(Search *search, Place place) {
    if (finding_of(place)->has_gradient || !is_differentiable(place.value)) return;
    finding_of(place)->has_gradient = true;
    ARRAY_PUSH(search->arena, &search->pending, place);
}

static bool ends_gradient(Place place) {
    return finding_of(place)->has_gradient && value_is(place.value, OP_CONVERT) &&
           element_is_integer(operand(place.value, 0)->type->element);
}

// Returns where they end.
static Places spread_gradients(Search *search) {
    Places ends = {0};
    while (search->pending.count) {
        Place place = ARRAY_POP(&search->pending);
        if (ends_gradient(place)) ARRAY_PUSH(search->arena, &ends, place);
        Places causes = list_causes(search, place);
        for (size_t i = 0; i < causes.count; i++)
            if (passes_gradient(place.value, i)) give_gradient(search, causes.items[i]);
    }
    return ends;
}

// A quantized layer hides its part of a gradient, whereas an index or a mask has none.
static bool quantizes(const Value *obstacle) {
    return obstacle && value_is(obstacle, OP_CONVERT) && element_is_integer(obstacle->type->element) &&
           element_bytes(obstacle->type->element) <= 2;
}

// Only an obstacle that quantizes replaces another, so each value is passed on at most twice.
static void pass_obstacle(Search *search, Place place, const Value *obstacle) {
    Places causes = list_causes(search, place);
    for (size_t i = 0; i < causes.count; i++) {
        Finding *finding = finding_of(causes.items[i]);
        bool leaves_floats = is_differentiable(causes.items[i].value) && !is_differentiable(place.value);
        const Value *found = leaves_floats && (quantizes(place.value) || !quantizes(obstacle)) ? place.value : obstacle;
        if (finding->obstacle && (quantizes(finding->obstacle) || !quantizes(found))) continue;
        finding->obstacle = found;
        ARRAY_PUSH(search->arena, &search->pending, causes.items[i]);
    }
}

const Value **find_obstacles(const Function *function, Values outputs, Values sources) {
    Search search = {.arena = function->module->scratch};
    const Value **obstacles = NEW_ARRAY(search.arena, const Value *, sources.count);
    ArenaMark mark = arena_mark(search.arena);
    Scope scope = {.findings = NEW_ARRAY(search.arena, Finding, function->value_count)};
    for (size_t i = 0; i < outputs.count; i++) give_gradient(&search, (Place){&scope, outputs.items[i]});
    search.pending = spread_gradients(&search);
    while (search.pending.count) {
        Place place = ARRAY_POP(&search.pending);
        pass_obstacle(&search, place, ends_gradient(place) ? place.value : finding_of(place)->obstacle);
    }
    for (size_t i = 0; i < sources.count; i++) {
        const Finding *finding = &scope.findings[sources.items[i]->id];
        if (!finding->has_gradient || quantizes(finding->obstacle)) obstacles[i] = finding->obstacle;
    }
    arena_release(search.arena, mark);
    return obstacles;
}
