// The register allocator walks the SSA form once, in layout order, and keeps track of what each register holds.
//
// A variable is in at most one register at a time. When none is free, the one whose next use is farthest gives way
// (Belady), where leaving a loop counts as very far (Braun and Hack). Giving way costs nothing at that point: only a
// later reload asks for a spill, and `frame.c` then puts that one store in the coldest place that serves all reloads.
// Constants and addresses are not spilled but computed again, and never before they are needed.
//
// Where paths meet, `edges.c` chooses what the registers hold, and afterwards mends each edge with a parallel move
// (`moves.c`). A loop starts with what it uses in registers, and with only as much else as it has room for. Hints from
// `liveness.c` steer each chain of ops into the register of the parameter or the call that it feeds, so that most
// edges need no move at all. This file handles the ops within a block.
#include "codegen/allocator.h"
#include "codegen/carries.h"
#include "codegen/passes.h"

// These bound the work for one choice of a register.
enum { OBSTACLES_SEEN = 6, HINTS_FOLLOWED = 3 };

RegisterSet registers_to_avoid(const Allocator *allocator, const Variable *variable) {
    RegisterSet avoided = variable->unfit;
    size_t end = allocator->next_obstacle + OBSTACLES_SEEN;
    for (size_t i = allocator->next_obstacle; i < end && i < allocator->obstacles.count; i++) {
        if (allocator->obstacles.items[i].position >= variable->end) break;
        avoided |= allocator->obstacles.items[i].registers[variable->kind];
    }
    return avoided;
}

static bool is_among(Register reg, RegisterSet set) { return reg != NO_REGISTER && (set & ONLY(reg)); }

static Register hinted_register(const Variable *variable, RegisterSet among) {
    if (is_among(variable->home, among)) return variable->home;
    for (int i = 0; i < HINTS_FOLLOWED; i++) {
        const Variable *parameter = variable->hint;
        if (parameter && is_among(parameter->first, among)) return parameter->first;
        if (is_among(variable->wanted, among)) return variable->wanted;
        if (!parameter) break;
        variable = parameter;
    }
    return NO_REGISTER;
}

Register choose_register(const Allocator *allocator, const Variable *variable, RegisterSet free) {
    RegisterClass kind = variable->kind;
    free = prefer(free, ~registers_to_avoid(allocator, variable));
    Register hinted = hinted_register(variable, free);
    if (hinted != NO_REGISTER) return hinted;
    free = prefer(free, ~allocator->reserved[kind]);
    return lowest_register(kind, prefer(free, ~allocator->abi->preserved[kind] | allocator->touched[kind]));
}

static void lock(Allocator *allocator, Register reg) {
    allocator->locked[register_class(reg)] |= ONLY(reg);
    allocator->touched[register_class(reg)] |= ONLY(reg);
}

// Empties a register before the current op. Its occupant moves to a free one if there is any.
static void vacate(Allocator *allocator, Register reg) {
    RegisterClass kind = register_class(reg);
    if (!(allocator->occupied[kind] & ONLY(reg))) return;
    Variable *occupant = allocator->occupants[reg];
    RegisterSet free = occupant->repeatable ? 0 : free_registers(allocator, kind);
    Register refuge = free ? choose_register(allocator, occupant, free) : NO_REGISTER;
    if (free) copy_to_register(allocator, occupant, refuge);
    release(allocator, occupant);
    if (free) occupy(allocator, occupant, refuge);
}

// How little it would hurt to take the register. What is already in memory, or need never be, costs no store.
static uint64_t dispensability(const Allocator *allocator, Register reg, uint32_t position) {
    if (!(allocator->occupied[register_class(reg)] & ONLY(reg))) return UINT64_MAX;
    const Variable *occupant = allocator->occupants[reg];
    uint64_t distance = next_use(allocator, occupant, position), within = distance % LOOP_EXIT_DISTANCE;
    return distance + (occupant->repeatable ? 3 * within : occupant->reader ? within : 0);
}

static Register choose_victim(const Allocator *allocator, RegisterClass kind, RegisterSet among, uint32_t position) {
    if (!among)
        session_fail_internal(allocator->module->session, "no register meets the constraints of %s",
                              allocator->nodes[allocator->position].value->op->name);
    Register victim = NO_REGISTER;
    uint64_t farthest = 0;
    for (; among; among &= among - 1) {
        uint64_t distance = dispensability(allocator, lowest_register(kind, among), position);
        if (victim != NO_REGISTER && distance <= farthest) continue;
        victim = lowest_register(kind, among);
        farthest = distance;
    }
    return victim;
}

// Empties and locks one of some registers, for a variable or else for the op's own use.
static Register take(Allocator *allocator, RegisterClass kind, RegisterSet among, const Variable *variable,
                     uint32_t position) {
    RegisterSet free = among & ~allocator->occupied[kind];
    Register reg;
    if (free) {
        reg = variable ? choose_register(allocator, variable, free) : lowest_register(kind, free);
    } else {
        reg = choose_victim(allocator, kind, among, position);
        vacate(allocator, reg);
    }
    lock(allocator, reg);
    return reg;
}

// The allocation of one machine op.
typedef struct Placement {
    Allocator *allocator;
    const Node *node;
    const Constraints *constraints;
    Step step;
    RegisterSet blocked[CLASS_COUNT]; // written while the inputs are still needed
    RegisterSet read[CLASS_COUNT];    // by the inputs
    RegisterSet written[CLASS_COUNT]; // by the temporaries and results so far
} Placement;

static RegisterSet permitted(const Placement *placement, RegisterClass kind, RegisterSet allowed) {
    return prefer(allowed ? allowed : placement->allocator->allocatable[kind], ~placement->blocked[kind]) &
           placement->allocator->allocatable[kind];
}

static RegisterSet permitted_result(const Placement *placement, RegisterClass kind, size_t index) {
    return permitted(placement, kind, placement->constraints->results[index]);
}

// Whether the next op of the block that uses the variable needs it in this very register.
static bool is_next_needed_in(const Allocator *allocator, const Variable *variable, Register reg) {
    uint64_t next = allocator->position + 1 + next_use(allocator, variable, allocator->position + 1);
    if (next > allocator->blocks[allocator->block->id].last) return false;
    const Node *node = &allocator->nodes[next];
    for (const Input *input = node->inputs; input != node->inputs + node->input_count; input++)
        if (input->variable == variable && input->allowed == ONLY(reg)) return true;
    return false;
}

static void place_input(Placement *placement, size_t index, bool may_move) {
    Allocator *allocator = placement->allocator;
    const Input *input = &placement->node->inputs[index];
    Variable *variable = input->variable;
    RegisterClass kind = variable->kind;
    RegisterSet allowed = permitted(placement, kind, input->allowed);
    Register reg = variable->reg;
    if (!is_among(reg, allowed)) {
        if (!may_move) return;
        reg = take(allocator, kind, allowed & ~placement->read[kind], variable, allocator->position);
        copy_to_register(allocator, variable, reg);
        // A copy that only meets a constraint serves this op alone, unless the next has the same one.
        bool moves = is_single(input->allowed) && !is_among(reg, placement->blocked[kind]) &&
                     is_next_needed_in(allocator, variable, reg);
        if (is_among(variable->reg, (moves ? ~(RegisterSet)0 : placement->blocked[kind]) & ~placement->read[kind]))
            release(allocator, variable);
        if (variable->reg == NO_REGISTER) occupy(allocator, variable, reg);
    }
    lock(allocator, reg);
    placement->read[kind] |= ONLY(reg);
    placement->step.inputs[index] = reg;
}

// The choosiest inputs go first. Of the others, those that are in registers are pinned before the rest are loaded.
static void place_inputs(Placement *placement) {
    const Node *node = placement->node;
    Register *placed = placement->step.inputs;
    for (size_t i = 0; i < node->input_count; i++) placed[i] = NO_REGISTER;
    if (node->constrained) {
        for (size_t i = 0; i < node->input_count; i++)
            if (is_single(node->inputs[i].allowed)) place_input(placement, i, true);
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i].allowed && placed[i] == NO_REGISTER) place_input(placement, i, true);
    }
    for (size_t i = 0; i < node->input_count; i++)
        if (placed[i] == NO_REGISTER) place_input(placement, i, false);
    for (size_t i = 0; i < node->input_count; i++)
        if (placed[i] == NO_REGISTER) place_input(placement, i, true);
}

// Whether the result may overwrite this input's register, once whatever else lives there has left.
static bool can_overwrite(const Placement *placement, size_t index) {
    Register reg = placement->step.inputs[index];
    if (placement->constraints->early)
        for (size_t i = 0; i < placement->node->input_count; i++)
            if (i != index && placement->step.inputs[i] == reg) return false;
    return is_among(reg, permitted_result(placement, register_class(reg), 0));
}

// The tied input that is best overwritten: one that dies, and of those one that sits where the result is wanted.
static size_t choose_tie(const Placement *placement, const Variable *result) {
    RegisterSet tied = 0;
    for (size_t i = 0; i < placement->node->input_count; i++)
        if (placement->node->inputs[i].tied) tied |= ONLY(placement->step.inputs[i]);
    Register hinted = result ? hinted_register(result, tied) : NO_REGISTER;
    size_t best = MAX_INPUTS;
    int best_score = 0;
    for (size_t i = 0; i < placement->node->input_count; i++) {
        if (!placement->node->inputs[i].tied) continue;
        Register reg = placement->step.inputs[i];
        bool dies = !(placement->allocator->occupied[register_class(reg)] & ONLY(reg));
        int score = 2 * (dies && can_overwrite(placement, i)) + (reg == hinted);
        if (score < best_score) continue;
        best = i;
        best_score = score;
    }
    return best;
}

// Where the input lives on, either the op works on a copy, or the input moves away or gives way.
static Register place_tied_result(Placement *placement, size_t index, const Variable *result) {
    Allocator *allocator = placement->allocator;
    const Input *input = &placement->node->inputs[index];
    Register reg = placement->step.inputs[index];
    RegisterClass kind = register_class(reg);
    RegisterSet others = permitted_result(placement, kind, 0) & ~placement->read[kind];
    if (input->allowed) others &= input->allowed;
    uint32_t after = allocator->position + 1;
    if (can_overwrite(placement, index)) {
        RegisterSet free = others & ~allocator->occupied[kind];
        bool stays = !(allocator->occupied[kind] & ONLY(reg)) ||
                     (free ? result && hinted_register(result, free | ONLY(reg)) == reg
                           : choose_victim(allocator, kind, others | ONLY(reg), after) == reg);
        if (stays) {
            vacate(allocator, reg);
            return reg;
        }
    }
    Register copy = take(allocator, kind, others, result, after);
    Step move = {.value = input->variable->value, .is_move = true, .to = in_register(copy), .from = in_register(reg)};
    ARRAY_PUSH(allocator->arena, &allocator->steps, move);
    return placement->step.inputs[index] = copy;
}

static void place_pair(Placement *placement, RegisterClass kind) {
    Allocator *allocator = placement->allocator;
    RegisterSet first = permitted_result(placement, kind, 0) & ~placement->read[kind];
    RegisterSet second = permitted_result(placement, kind, 1) & ~placement->read[kind];
    Register best = NO_REGISTER;
    uint64_t farthest = 0;
    for (RegisterSet evens = second & first >> 1 & UINT64_C(0x5555555555555555); evens; evens &= evens - 1) {
        Register even = lowest_register(kind, evens);
        uint64_t distance = dispensability(allocator, even, allocator->position);
        uint64_t odd_distance = dispensability(allocator, (Register)(even + 1), allocator->position);
        if (odd_distance < distance) distance = odd_distance;
        if (best != NO_REGISTER && distance <= farthest) continue;
        best = even;
        farthest = distance;
    }
    if (best == NO_REGISTER)
        session_fail_internal(allocator->module->session, "no pair is left for %s", placement->node->value->op->name);
    for (int i = 0; i < 2; i++) lock(allocator, placement->step.results[i] = (Register)(best + 1 - i));
    for (int i = 0; i < 2; i++) vacate(allocator, placement->step.results[i]);
    placement->written[kind] |= ONLY(best) | ONLY(best + 1);
}

static Variable *result_variable(const Allocator *allocator, const Value *value, size_t index) {
    const Value *result = result_value(value, index);
    return result ? variable_of(allocator, result) : NULL;
}

static void place_results(Placement *placement) {
    Allocator *allocator = placement->allocator;
    const Constraints *constraints = placement->constraints;
    const Value *value = placement->node->value;
    if (constraints->paired) {
        place_pair(placement, class_of_type(allocator->module, result_type(value, 0)));
        return;
    }
    for (size_t i = 0; i < result_count(value); i++) {
        const Variable *result = result_variable(allocator, value, i);
        RegisterClass kind = result ? result->kind : class_of_type(allocator->module, result_type(value, i));
        size_t tie = i == 0 && constraints->tied ? choose_tie(placement, result) : MAX_INPUTS;
        RegisterSet among = permitted_result(placement, kind, i) & ~placement->written[kind];
        if (constraints->early) among &= ~placement->read[kind];
        Register reg = tie < MAX_INPUTS ? place_tied_result(placement, tie, result)
                                        : take(allocator, kind, among, result, allocator->position + 1);
        placement->written[kind] |= ONLY(reg);
        placement->step.results[i] = reg;
    }
}

static void place_temporaries(Placement *placement) {
    Allocator *allocator = placement->allocator;
    Register *next = placement->step.temporaries;
    for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++) {
        for (int i = 0; i < placement->constraints->temporaries[kind]; i++) {
            RegisterSet among = allocator->allocatable[kind] & ~allocator->locked[kind];
            *next++ = take(allocator, kind, among, NULL, allocator->position);
        }
    }
}

// Keeps the registers that the op destroys, or must have for a result, from being chosen for anything else.
static void block_registers(Placement *placement) {
    Allocator *allocator = placement->allocator;
    const Constraints *constraints = placement->constraints;
    const Value *value = placement->node->value;
    for (int kind = 0; kind < CLASS_COUNT; kind++) placement->blocked[kind] = constraints->clobbers[kind];
    for (size_t i = 0; i < result_count(value); i++)
        if (is_single(constraints->results[i]) && (constraints->early || constraints->tied || i > 0))
            placement->blocked[class_of_type(allocator->module, result_type(value, i))] |= constraints->results[i];
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        allocator->locked[kind] = placement->blocked[kind];
        allocator->touched[kind] |= placement->blocked[kind];
    }
}

static void release_dying_inputs(Allocator *allocator, const Node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i].last) release(allocator, node->inputs[i].variable);
}

static void define(Allocator *allocator, Variable *variable, Register reg) {
    if (!variable || !variable->use_count) return;
    occupy(allocator, variable, reg);
    variable->first = reg;
    variable->first_step = (uint32_t)allocator->steps.count;
}

static void allocate_machine_op(Allocator *allocator, const Node *node) {
    const Value *value = node->value;
    size_t results = result_count(value);
    if (value->type->kind != TYPE_STRUCT && results && variable_of(allocator, value)->repeatable) return;
    Placement placement = {.allocator = allocator,
                           .node = node,
                           .constraints = machine_constraints(allocator->module, value),
                           .step = {.value = value}};
    if (node->constrained) block_registers(&placement);
    place_inputs(&placement);
    release_dying_inputs(allocator, node);
    place_results(&placement);
    if (node->constrained) {
        place_temporaries(&placement);
        for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++)
            for (RegisterSet set = placement.constraints->clobbers[kind]; set; set &= set - 1)
                vacate(allocator, lowest_register(kind, set));
    }
    ARRAY_PUSH(allocator->arena, &allocator->steps, placement.step);
    for (size_t i = 0; i < results; i++)
        define(allocator, result_variable(allocator, value, i), placement.step.results[i]);
    for (int kind = 0; kind < CLASS_COUNT; kind++) allocator->locked[kind] = 0;
}

// What outlives a call moves to a free register that the callee preserves, the soonest needed first, or gives way.
// A preserved register that carries an argument is no shelter.
static void shelter_from_call(Allocator *allocator, RegisterClass kind, RegisterSet arguments) {
    RegisterSet exposed = 0;
    for (RegisterSet set = allocator->occupied[kind]; set; set &= set - 1) {
        Variable *variable = allocator->occupants[lowest_register(kind, set)];
        RegisterSet destroyed = destroyed_by_call(allocator->abi, kind, register_bytes(variable->value->type));
        if (!((destroyed | arguments) & ONLY(variable->reg))) continue;
        if (variable->repeatable || !~destroyed)
            release(allocator, variable);
        else
            exposed |= ONLY(variable->reg);
    }
    RegisterSet shelters = free_registers(allocator, kind) & allocator->abi->preserved[kind] & ~arguments;
    while (__builtin_popcountll(exposed) > __builtin_popcountll(shelters)) {
        Register victim = shelters ? choose_victim(allocator, kind, exposed, allocator->position + 1)
                                   : lowest_register(kind, exposed);
        release(allocator, allocator->occupants[victim]);
        exposed &= ~ONLY(victim);
    }
    for (; exposed; exposed &= exposed - 1) {
        Variable *variable = allocator->occupants[lowest_register(kind, exposed)];
        Register shelter = choose_register(allocator, variable, shelters);
        shelters &= ~ONLY(shelter);
        add_transfer(allocator, variable, in_register(shelter));
        release(allocator, variable);
        occupy(allocator, variable, shelter);
    }
}

static void allocate_call_or_return(Allocator *allocator, const Node *node) {
    const Value *value = node->value;
    RegisterSet arguments[CLASS_COUNT] = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        Location place = operand_place(value, i);
        add_transfer(allocator, node->inputs[i].variable, place);
        if (place.kind == LOCATION_REGISTER) arguments[register_class(place.reg)] |= ONLY(place.reg);
    }
    release_dying_inputs(allocator, node);
    for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++) shelter_from_call(allocator, kind, arguments[kind]);
    flush_transfers(allocator);
    ARRAY_PUSH(allocator->arena, &allocator->steps, (Step){.value = value});
    for (size_t i = 0; i < result_count(value); i++) {
        Register reg = call_places(value)->results[i].reg;
        define(allocator, result_variable(allocator, value, i), reg);
    }
}

static void allocate_block(Allocator *allocator, const Block *block) {
    BlockState *state = &allocator->blocks[block->id];
    allocator->block = block;
    allocator->position = state->first;
    state->body.start = (uint32_t)allocator->steps.count;
    enter_block(allocator);
    for (; allocator->position <= state->last; allocator->position++) {
        const Node *node = &allocator->nodes[allocator->position];
        allocator->next_obstacle += node->constrained;
        if (node->value->op->code >= OP_COUNT)
            allocate_machine_op(allocator, node);
        else if (!value_is(node->value, OP_JUMP))
            allocate_call_or_return(allocator, node);
    }
    state->body.end = (uint32_t)allocator->steps.count;
    leave_block(allocator);
}

void allocate_registers(Function *function) {
    Module *module = function->module;
    if (!function->machine)
        session_fail(module->session, "machine ops from text cannot be compiled, since they lack a frame\nGive the "
                                      "program as it was before `select`.");
    lay_out_blocks(function);
    place_carries(function);
    Allocator allocator = {
        .function = function, .module = module, .arena = module->scratch, .abi = module->target->abi};
    const InstructionSet *instructions = module->target->instructions;
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        allocator.allocatable[kind] = module->machine_registers[kind].allocatable;
    RegisterSet reserved = instructions->reserved_registers ? instructions->reserved_registers(function) : 0;
    function->machine->frame.reserved = allocator.touched[CLASS_GENERAL] = reserved;
    allocator.allocatable[CLASS_GENERAL] &= ~reserved;
    analyze_liveness(&allocator);
    allocator.steps.capacity = 2 * (size_t)allocator.blocks[function->last->id].last + 2;
    allocator.steps.items = arena_allocate_uninitialized(allocator.arena, allocator.steps.capacity, sizeof(Step));
    EACH_BLOCK (block, function) allocate_block(&allocator, block);
    EACH_BLOCK (block, function)
        if (value_is(block->last, OP_JUMP)) connect_block(&allocator, block);
    finish_allocation(&allocator);
    function->stage = STAGE_ALLOCATED;
    if (INGOT_CHECKED) check_allocation(function);
}
