// Counts how often bodies run in one call. Where constants alone steer a loop that may stop early, the part of its body
// that does the steering is evaluated round by round, at the cost of the compilation's budget.
#include "import/rounds.h"

#include "base/integer.h"
#include "import/wording.h"
#include "ir/control_flow.h"
#include "ir/evaluate.h"

#include <string.h>

typedef ARRAY(size_t) Indices;

// Finds the parameters on which going on depends, in any round. False if one of them is not known at first.
static bool find_steering(const Value *loop, Indices *parameters) {
    LoopParts parts = loop_parts(loop);
    Arena *scratch = parts.body->module->scratch;
    const Block *block = parts.body->first;
    size_t *positions = NEW_ARRAY(scratch, size_t, parts.body->value_count);
    for (size_t i = 0; i < block->parameters.count; i++) positions[block->parameters.items[i]->id] = i;
    bool *seen = NEW_ARRAY(scratch, bool, parts.body->value_count);
    Values pending = {0};
    ARRAY_PUSH(scratch, &pending, operand(block->last, 0));
    while (pending.count) {
        const Value *value = ARRAY_POP(&pending);
        if (seen[value->id]) continue;
        seen[value->id] = true;
        for (size_t i = 0; i < value->operand_count; i++) ARRAY_PUSH(scratch, &pending, operand(value, i));
        size_t position = positions[value->id];
        if (!position) continue;
        if (!operand(loop, position)->known) return false;
        ARRAY_PUSH(scratch, parameters, position);
        if (position <= parts.carried) ARRAY_PUSH(scratch, &pending, operand(block->last, position));
    }
    return true;
}

static int64_t rounds_until_stop(const Value *loop, Indices steering, int64_t trips) {
    LoopParts parts = loop_parts(loop);
    Arena *scratch = parts.body->module->scratch;
    const Value *end = parts.body->first->last;
    const void **arguments = NEW_ARRAY(scratch, const void *, loop->operand_count);
    Values wanted = {0};
    Indices carried = {0};
    ARRAY_PUSH(scratch, &wanted, operand(end, 0));
    for (size_t i = 0; i < steering.count; i++) {
        size_t position = steering.items[i];
        arguments[position] = evaluate_known(operand(loop, position));
        if (position > parts.carried) continue;
        ARRAY_PUSH(scratch, &wanted, operand(end, position));
        ARRAY_PUSH(scratch, &carried, position);
    }
    if (wanted.items[0]->known) return *(const uint8_t *)evaluate_known(wanted.items[0]) ? trips : 1;
    // A result may be an argument itself, so the rounds write two places in turn.
    char **places = NEW_ARRAY(scratch, char *, carried.count);
    for (size_t i = 0; i < carried.count; i++)
        places[i] = arena_allocate_uninitialized(scratch, 2, type_bytes(wanted.items[i + 1]->type));
    const void **results = NEW_ARRAY(scratch, const void *, wanted.count);
    int64_t index = 0;
    arguments[0] = &index;
    for (bool go_on = true; go_on && index < trips; index++) {
        ArenaMark mark = arena_mark(scratch);
        if (evaluate_values(parts.body, arguments, wanted, results) != MODEL_OK) break;
        go_on = *(const uint8_t *)results[0];
        for (size_t i = 0; i < carried.count; i++) {
            size_t size = type_bytes(wanted.items[i + 1]->type);
            budget_spend_work(scratch->session, (int64_t)size);
            arguments[carried.items[i]] = memcpy(places[i] + (size_t)(index % 2) * size, results[i + 1], size);
        }
        arena_release(scratch, mark);
    }
    return index;
}

static int64_t rounds_of(const Value *loop) {
    const Value *limit = operand(loop, 0);
    if (!limit->known) return 1;
    int64_t trips = larger(scalar_to_integer(scalar_load(ELEMENT_I64, evaluate_known(limit), 0)), 0);
    if (!loop_parts(loop).stops) return trips;
    Indices steering = {0};
    bool is_open_ended = trips > MAX_ROUNDS && loop_parts(loop).body->first;
    return is_open_ended && find_steering(loop, &steering) ? rounds_until_stop(loop, steering, trips) : 1;
}

// The function's own run, and those of the bodies in it. `counts` has them by symbol, once found.
static int64_t runs_of(const Function *function, int64_t *counts) {
    int64_t *count = &counts[function->symbol.id];
    if (*count) return *count;
    *count = 1;
    Module *module = function->module;
    for (const Value *value = function->first ? function->first->first : NULL; value; value = value->next) {
        if (!body_count(value)) continue;
        ArenaMark mark = arena_mark(module->scratch);
        int64_t runs = runs_of(body_of(value, 0), counts);
        runs = value_is(value, OP_IF) ? larger(runs, runs_of(body_of(value, 1), counts))
                                      : multiply_saturating(runs, rounds_of(value));
        arena_release(module->scratch, mark);
        if (runs - 1 > MAX_ROUNDS - *count) {
            const char *name = value->origin && value->origin->name ? value->origin->name : function->symbol.name;
            session_fail(module->session,
                         "'%s' never ends, or takes the model past the limit of %d rounds of its loops in a call\n"
                         "Check its trip count and its condition, or make one of them an input.",
                         printable(module->session, name), MAX_ROUNDS);
        }
        *count += runs;
    }
    return *count;
}

void check_rounds(Module *module) {
    int64_t *counts = NEW_ARRAY(module->scratch, int64_t, module->symbol_count);
    for (size_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        if (function->stage == STAGE_TENSOR && function->symbol.linkage == LINKAGE_EXPORTED) runs_of(function, counts);
    }
}
