// What the registers hold where blocks meet. A block with one predecessor carries on from it. Any other starts from the
// predecessor that has most in registers, ranks its parameters and live variables by their next use, and seats as many
// as are worth it, each where it already is if it can.
#include "codegen/allocator.h"

#include <stdlib.h>

typedef struct Candidate {
    Variable *variable;
    uint64_t distance;
    Register reg; // where the chosen predecessor has it, or its argument
    bool is_parameter;
} Candidate;

static void clear_registers(Allocator *allocator) {
    for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++)
        while (allocator->occupied[kind])
            release(allocator, allocator->occupants[lowest_register(kind, allocator->occupied[kind])]);
}

static Holdings save_registers(Allocator *allocator) {
    size_t count = 0;
    for (int kind = 0; kind < CLASS_COUNT; kind++) count += (size_t)__builtin_popcountll(allocator->occupied[kind]);
    Holdings holdings = {arena_allocate_uninitialized(allocator->arena, count, sizeof(Holding)), 0};
    for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++) {
        for (RegisterSet set = allocator->occupied[kind]; set; set &= set - 1) {
            Register reg = lowest_register(kind, set);
            holdings.items[holdings.count++] = (Holding){allocator->occupants[reg], reg};
        }
    }
    return holdings;
}

static void restore_registers(Allocator *allocator, const Holdings *holdings) {
    clear_registers(allocator);
    for (size_t i = 0; i < holdings->count; i++) occupy(allocator, holdings->items[i].variable, holdings->items[i].reg);
}

static void enter_function(Allocator *allocator) {
    const Values *parameters = &allocator->block->parameters;
    for (size_t i = 0; i < parameters->count; i++) {
        Variable *parameter = variable_of(allocator, parameters->items[i]);
        Location place = allocator->function->machine->own.arguments[i];
        if (!parameter->use_count) continue;
        if (place.kind == LOCATION_REGISTER) {
            occupy(allocator, parameter, parameter->first = place.reg);
        } else {
            parameter->memory = (Location){LOCATION_INCOMING, NO_REGISTER, place.offset};
            parameter->born_in_memory = true;
        }
    }
}

static void carry_on(Allocator *allocator, const BlockState *state, const Holdings *before) {
    allocator->stamp++;
    for (size_t i = 0; i < state->live_in.count; i++) state->live_in.items[i]->stamp = allocator->stamp;
    clear_registers(allocator);
    for (const Holding *holding = before->items; holding != before->items + before->count; holding++)
        if (holding->variable->stamp == allocator->stamp) occupy(allocator, holding->variable, holding->reg);
}

// Of those that the walk has passed: the one in the deepest loop, and then the one with most in registers.
static const Predecessor *leading_predecessor(const Allocator *allocator, const FlowBlock *node) {
    const Predecessor *best = node->predecessors.items;
    size_t best_score = 0;
    for (size_t i = 0; i < node->predecessors.count; i++) {
        const Block *source = node->predecessors.items[i].block;
        const BlockState *state = &allocator->blocks[source->id];
        size_t score = 1 + state->exit.count + REGISTER_COUNT * (size_t)flow_loop_depth(&allocator->flow, source);
        if (state->first >= allocator->position || score < best_score) continue;
        best = &node->predecessors.items[i];
        best_score = score;
    }
    return best;
}

static int compare_candidates(const void *left, const void *right) {
    const Candidate *x = left, *y = right;
    if (x->distance != y->distance) return x->distance < y->distance ? -1 : 1;
    return (x->variable->value->mark > y->variable->value->mark) -
           (x->variable->value->mark < y->variable->value->mark);
}

// Lists the candidates, and counts the seats of each class that are worth filling. Of the variables that live through
// a loop, as many must stay out as the loop's pressure exceeds the registers: first those that it does not use.
static void list_candidates(Allocator *allocator, const Edge *edge, bool is_loop, int seats[CLASS_COUNT]) {
    const Block *block = allocator->block;
    const BlockState *state = &allocator->blocks[block->id];
    int live[CLASS_COUNT] = {0}, parameters[CLASS_COUNT] = {0};
    allocator->candidates.count = 0;
    for (size_t i = 0; i < block->parameters.count; i++) {
        Variable *parameter = variable_of(allocator, block->parameters.items[i]);
        parameter->first = NO_REGISTER;
        parameter->first_step = state->body.start;
        if (!parameter->use_count) continue;
        parameters[parameter->kind]++;
        uint64_t distance = next_use(allocator, parameter, state->first);
        if (is_loop && distance >= UINT32_MAX) distance = UINT32_MAX - 1;
        Register reg = variable_of(allocator, edge->arguments[i].value)->reg;
        ARRAY_PUSH(allocator->arena, &allocator->candidates, (Candidate){parameter, distance, reg, true});
    }
    for (size_t i = 0; i < state->live_in.count; i++) {
        Variable *variable = state->live_in.items[i];
        live[variable->kind]++;
        if (!is_loop && variable->reg == NO_REGISTER) continue;
        uint64_t distance = next_use(allocator, variable, state->first);
        if (distance >= LOOP_EXIT_DISTANCE && variable->reg == NO_REGISTER) continue;
        // What changes in a loop would cost a store each time round as well, and a constant not even a load.
        if (is_loop) distance += (variable->repeatable ? 2 : 1) * (uint64_t)UINT32_MAX;
        ARRAY_PUSH(allocator->arena, &allocator->candidates, (Candidate){variable, distance, variable->reg, false});
    }
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        int registers = __builtin_popcountll(allocator->allocatable[kind]);
        int room = live[kind] + registers - state->pressure[kind];
        seats[kind] = is_loop ? parameters[kind] + (room > 0 ? room : 0) : registers;
        if (seats[kind] > registers) seats[kind] = registers;
    }
}

static void seat(Allocator *allocator, const Candidate *candidate, Register reg) {
    occupy(allocator, candidate->variable, reg);
    if (!candidate->is_parameter) return;
    candidate->variable->first = reg;
    candidate->variable->born_in_memory = false;
}

static void merge(Allocator *allocator, const FlowBlock *node) {
    bool is_loop = node->loop && node->loop->header == allocator->block;
    const Predecessor *leading = leading_predecessor(allocator, node);
    restore_registers(allocator, &allocator->blocks[leading->block->id].exit);
    int seats[CLASS_COUNT];
    list_candidates(allocator, leading->edge, is_loop, seats);
    clear_registers(allocator);
    if (!allocator->candidates.count) return;
    Candidate *candidates = allocator->candidates.items;
    qsort(candidates, allocator->candidates.count, sizeof *candidates, compare_candidates);

    size_t displaced = 0;
    for (size_t i = 0; i < allocator->candidates.count; i++) {
        Candidate candidate = candidates[i];
        RegisterClass kind = candidate.variable->kind;
        if (candidate.is_parameter) candidate.variable->born_in_memory = true;
        if (seats[kind]-- <= 0) continue;
        RegisterSet fit = allocator->allocatable[kind] & ~allocator->occupied[kind];
        if (is_loop) fit = prefer(fit, ~registers_to_avoid(allocator, candidate.variable));
        if (candidate.reg != NO_REGISTER && (fit & ONLY(candidate.reg)))
            seat(allocator, &candidate, candidate.reg);
        else
            candidates[displaced++] = candidate;
    }
    for (size_t i = 0; i < displaced; i++) {
        const Variable *variable = candidates[i].variable;
        seat(allocator, &candidates[i],
             choose_register(allocator, variable, free_registers(allocator, variable->kind)));
    }
}

// Inside a loop, variables that come back to a register aim for the one in which the header expects them.
static void aim_at_header(Allocator *allocator, const FlowLoop *loop) {
    for (int kind = 0; kind < CLASS_COUNT; kind++) allocator->reserved[kind] = 0;
    if (!loop) return;
    const Holdings *entry = &allocator->blocks[loop->header->id].entry;
    for (const Holding *holding = entry->items; holding != entry->items + entry->count; holding++) {
        holding->variable->home = holding->reg;
        allocator->reserved[holding->variable->kind] |= ONLY(holding->reg);
    }
}

void enter_block(Allocator *allocator) {
    BlockState *state = &allocator->blocks[allocator->block->id];
    const FlowBlock *node = &allocator->flow.blocks[allocator->block->id];
    if (!node->predecessors.count)
        enter_function(allocator);
    else if (node->predecessors.count == 1)
        carry_on(allocator, state, &allocator->blocks[node->predecessors.items[0].block->id].exit);
    else
        merge(allocator, node);
    state->entry = save_registers(allocator);
    aim_at_header(allocator, node->loop);
}

void leave_block(Allocator *allocator) {
    const Block *block = allocator->block;
    BlockState *state = &allocator->blocks[block->id];
    state->exit = save_registers(allocator);
    if (!value_is(block->last, OP_JUMP)) return;
    // The other ways into a block that lies ahead will try to agree with this one.
    const Edge *edge = block->edges;
    if (allocator->blocks[edge->target->id].first <= state->first) return;
    for (size_t i = 0; i < edge->argument_count; i++) {
        Variable *parameter = variable_of(allocator, edge->target->parameters.items[i]);
        if (parameter->first == NO_REGISTER) parameter->first = variable_of(allocator, edge->arguments[i].value)->reg;
    }
}

void connect_block(Allocator *allocator, const Block *block) {
    BlockState *state = &allocator->blocks[block->id];
    const Edge *edge = block->edges;
    allocator->block = block;
    restore_registers(allocator, &state->exit);
    for (size_t i = 0; i < edge->argument_count; i++) {
        Variable *parameter = variable_of(allocator, edge->target->parameters.items[i]);
        if (!parameter->use_count) continue;
        Location to = parameter->born_in_memory ? parameter->memory : in_register(parameter->first);
        add_transfer(allocator, variable_of(allocator, edge->arguments[i].value), to);
        // The slot is in use wherever an edge writes it.
        if (state->last < parameter->start) parameter->start = state->last;
        if (state->last > parameter->end) parameter->end = state->last;
    }
    const Holdings *entry = &allocator->blocks[edge->target->id].entry;
    for (const Holding *holding = entry->items; holding != entry->items + entry->count; holding++)
        if (holding->variable->value->block != edge->target)
            add_transfer(allocator, holding->variable, in_register(holding->reg));
    clear_registers(allocator);
    state->edge.start = (uint32_t)allocator->steps.count;
    flush_transfers(allocator);
    state->edge.end = (uint32_t)allocator->steps.count;
}
