// The allocation checker runs the steps on names instead of numbers. Each register and each word of the stack holds the
// name of an SSA value, or nothing; where paths meet, a place keeps a name only if all agree. Once that settles, every
// op must find the names of its operands where it reads them. It shares no analysis with the allocator.
#include "codegen/calls.h"
#include "codegen/passes.h"

#include <string.h>

enum { CELL_BYTES = 4 };

typedef struct Checker {
    const Function *function;
    const Module *module;
    const MachineCode *code;
    // The registers, then the cells of the outgoing arguments, the spill slots and the incoming arguments.
    const Value **places;
    size_t place_count, first_spill, first_incoming;
    const Value ***entries; // by block id; null until a path gets there
    bool *stale;            // by block id: its entry changed since it last ran
    const Value *carry;     // in the flag
    const Block *block;
    const Value *value;
    bool settled;
} Checker;

static _Noreturn void reject(const Checker *checker, const char *complaint) {
    session_fail_internal(checker->module->session, "bad allocation in %s, block %u, at %s (value %u): %s",
                          checker->function->symbol.name, checker->block->id, checker->value->op->name,
                          checker->value->id, complaint);
}

static void require(const Checker *checker, bool condition, const char *complaint) {
    if (!condition) reject(checker, complaint);
}

static size_t cells(int32_t bytes) { return (size_t)(bytes + CELL_BYTES - 1) / CELL_BYTES; }

typedef struct Extent {
    size_t start, count;
} Extent;

static Extent extent_of(const Checker *checker, Location place, const Type *type) {
    const MachineCode *code = checker->code;
    if (place.kind == LOCATION_REGISTER) {
        require(checker, register_class(place.reg) == class_of_type(checker->module, type), "wrong register class");
        return (Extent){place.reg, 1};
    }
    int32_t bytes = register_bytes(type);
    require(checker, place.offset >= 0, "a place below the stack");
    size_t cell = (size_t)place.offset / CELL_BYTES;
    if (place.kind == LOCATION_INCOMING) {
        require(checker, checker->first_incoming + cell + cells(bytes) <= checker->place_count, "no such argument");
        return (Extent){checker->first_incoming + cell, cells(bytes)};
    }
    require(checker, place.kind == LOCATION_STACK, "no such place");
    if (place.offset + bytes <= code->outgoing_bytes) return (Extent){REGISTER_COUNT + cell, cells(bytes)};
    require(checker, place.offset >= code->reserved_bytes && place.offset + bytes <= code->frame.local_bytes,
            "a spill slot outside its area");
    return (Extent){checker->first_spill + cell - (size_t)code->reserved_bytes / CELL_BYTES, cells(bytes)};
}

static const Value *read_place(const Checker *checker, Location place, const Type *type) {
    Extent extent = extent_of(checker, place, type);
    const Value *name = checker->places[extent.start];
    for (size_t i = 1; i < extent.count; i++)
        if (checker->places[extent.start + i] != name) return NULL;
    return name && register_bytes(name->type) <= register_bytes(type) ? name : NULL;
}

static void write_register(Checker *checker, Register reg, const Value *name) {
    const Target *target = checker->module->target;
    RegisterClass kind = register_class(reg);
    require(checker, kind < CLASS_COUNT, "no such register");
    require(checker, !(ONLY(reg) & target->abi->preserved[kind] & ~checker->code->frame.saved[kind]),
            "a preserved register is not saved");
    checker->places[reg] = name;
}

static void write_place(Checker *checker, Location place, const Type *type, const Value *name) {
    Extent extent = extent_of(checker, place, type);
    if (place.kind == LOCATION_REGISTER) {
        const RegisterFile *file = &checker->module->machine_registers[register_class(place.reg)];
        RegisterSet reserved = register_class(place.reg) == CLASS_GENERAL ? checker->code->frame.reserved : 0;
        require(checker, file->allocatable & ~reserved & ONLY(place.reg), "a reserved register is written");
        write_register(checker, place.reg, name);
    }
    for (size_t i = 0; i < extent.count; i++) checker->places[extent.start + i] = name;
}

static void expect(const Checker *checker, Location place, const Value *name) {
    if (checker->settled) require(checker, read_place(checker, place, name->type) == name, "an operand is not there");
}

static void check_choice(const Checker *checker, Register reg, RegisterSet allowed, const Constraints *constraints) {
    require(checker, register_class(reg) < CLASS_COUNT, "no such register");
    RegisterSet clobbers = constraints->clobbers[register_class(reg)];
    require(checker, !allowed || (allowed & ONLY(reg)), "a register outside the allowed set");
    require(checker, !(clobbers & ONLY(reg)) || (allowed && !(allowed & ~clobbers)), "a clobbered register is chosen");
}

static size_t occurrences(const Register *registers, size_t count, Register reg) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) found += registers[i] == reg;
    return found;
}

static void run_temporaries(Checker *checker, const Step *step, const Constraints *constraints, size_t input_count) {
    size_t index = 0;
    for (RegisterClass kind = 0; kind < CLASS_COUNT; kind++) {
        for (int i = 0; i < constraints->temporaries[kind]; i++, index++) {
            Register reg = step->temporaries[index];
            require(checker, register_class(reg) == kind, "wrong register class");
            check_choice(checker, reg, checker->module->machine_registers[kind].allocatable, constraints);
            size_t shared = occurrences(step->inputs, input_count, reg) + occurrences(step->temporaries, index, reg) +
                            occurrences(step->results, result_count(step->value), reg);
            require(checker, !shared, "a temporary is shared");
            write_register(checker, reg, NULL);
        }
        for (RegisterSet set = constraints->clobbers[kind]; set; set &= set - 1)
            write_register(checker, REGISTER(kind, (unsigned)__builtin_ctzll(set)), NULL);
    }
}

static void run_carry(Checker *checker, const Value *value, const Constraints *constraints) {
    if (constraints->carry_in)
        require(checker, checker->carry == operand(value, value->operand_count - 1), "a carry is not in the flag");
    if (!constraints->keeps_carry)
        checker->carry = constraints->carry_out ? result_value(value, result_count(value)) : NULL;
}

static void run_machine_op(Checker *checker, const Step *step) {
    const Value *value = step->value;
    const Constraints *constraints = machine_constraints(checker->module, value);
    MachineInput inputs[MAX_INPUTS];
    size_t count = machine_inputs(checker->module, value, inputs);
    bool needs_tie = false, has_tie = false;
    for (size_t i = 0; i < count; i++) {
        expect(checker, in_register(step->inputs[i]), inputs[i].value);
        check_choice(checker, step->inputs[i], inputs[i].allowed, constraints);
        needs_tie |= inputs[i].tied;
        has_tie |= inputs[i].tied && step->inputs[i] == step->results[0];
    }
    require(checker, has_tie == needs_tie, "the result is not in a tied operand's register");
    if (constraints->paired)
        require(checker, step->results[1] % 2 == 0 && step->results[0] == step->results[1] + 1, "not a pair");
    run_temporaries(checker, step, constraints, count);
    run_carry(checker, value, constraints);
    for (size_t i = 0; i < result_count(value); i++) {
        Register reg = step->results[i];
        check_choice(checker, reg, constraints->results[i], constraints);
        require(checker, !occurrences(step->results, i, reg), "two results share a register");
        if (constraints->early || constraints->paired)
            require(checker, occurrences(step->inputs, count, reg) == (i == 0 && has_tie),
                    "an early result shares an operand's register");
        write_place(checker, in_register(reg), result_type(value, i), result_value(value, i));
    }
}

static void run_call_or_return(Checker *checker, const Value *value) {
    const Module *module = checker->module;
    for (size_t i = 0; i < value->operand_count; i++) expect(checker, operand_place(value, i), operand(value, i));
    for (size_t i = 0; i < checker->first_spill; i++) {
        const Value *name = checker->places[i];
        if (!name) continue;
        if (i >= REGISTER_COUNT ||
            destroyed_by_call(module->target->abi, register_class((Register)i), register_bytes(name->type)) & ONLY(i))
            checker->places[i] = NULL;
    }
    checker->carry = NULL;
    for (size_t i = 0; i < result_count(value); i++)
        write_place(checker, call_places(value)->results[i], result_type(value, i), result_value(value, i));
}

static void flow_into(Checker *checker, const Block *target) {
    const Value ***entry = &checker->entries[target->id];
    if (!*entry) {
        *entry = arena_copy(checker->module->scratch, checker->places, checker->place_count, sizeof(const Value *));
        checker->stale[target->id] = true;
    }
    for (size_t i = 0; i < checker->place_count; i++) {
        if (!(*entry)[i] || (*entry)[i] == checker->places[i]) continue;
        (*entry)[i] = NULL;
        checker->stale[target->id] = true;
    }
}

static void follow_edge(Checker *checker, const Edge *edge) {
    const Location *arrivals = checker->code->blocks[edge->target->id].parameters;
    require(checker, !edge->argument_count || checker->block->edge_count == 1, "a branch passes arguments");
    for (size_t i = 0; i < edge->argument_count; i++)
        if (arrivals[i].kind != LOCATION_NONE) expect(checker, arrivals[i], edge->arguments[i].value);
    for (size_t i = 0; i < edge->argument_count; i++) {
        const Value *parameter = edge->target->parameters.items[i];
        if (arrivals[i].kind != LOCATION_NONE) write_place(checker, arrivals[i], parameter->type, parameter);
    }
    flow_into(checker, edge->target);
}

static bool touches_memory(const Value *value) {
    for (size_t i = 0; i < value->operand_count; i++)
        if (value_has(operand(value, i), OP_FLAG_FORM) && touches_memory(operand(value, i))) return true;
    return value_has(value, OP_FLAG_READS | OP_FLAG_WRITES);
}

static bool keeps_its_place(const Value *value) {
    if (value_has(value, OP_FLAG_FORM) || value_is(value, OP_JUMP)) return false;
    return value_has(value, OP_FLAG_TERMINATOR) || touches_memory(value);
}

static const Value *next_in_place(const Value *value) {
    while (value && !keeps_its_place(value)) value = value->next;
    return value;
}

static void run_block(Checker *checker, const Block *block) {
    const BlockCode *code = &checker->code->blocks[block->id];
    const Value *due = next_in_place(block->first);
    checker->block = block;
    checker->carry = NULL;
    checker->stale[block->id] = false;
    memcpy(checker->places, checker->entries[block->id], checker->place_count * sizeof(const Value *));
    for (const Step *step = code->steps; step != code->steps + code->step_count; step++) {
        const Value *value = checker->value = step->value;
        if (step->is_move) {
            require(checker, step->to.kind == LOCATION_REGISTER || step->from.kind == LOCATION_REGISTER,
                    "a move from memory to memory");
            write_place(checker, step->to, value->type, read_place(checker, step->from, value->type));
            continue;
        }
        if (keeps_its_place(value)) {
            require(checker, value == due, "an effect is out of order");
            due = next_in_place(value->next);
        }
        if (value->op->code < OP_COUNT)
            run_call_or_return(checker, value);
        else
            run_machine_op(checker, step);
    }
    checker->value = block->last;
    require(checker, !due, "an effect is missing");
    for (size_t i = 0; i < block->edge_count; i++) follow_edge(checker, &block->edges[i]);
}

static void start(Checker *checker) {
    const Function *function = checker->function;
    const MachineCode *code = checker->code;
    const Values *parameters = &function->first->parameters;
    checker->first_spill = REGISTER_COUNT + cells(code->outgoing_bytes);
    int32_t spill_bytes = code->frame.size ? code->frame.local_bytes - code->reserved_bytes : 0;
    checker->first_incoming = checker->first_spill + cells(spill_bytes) + 1;
    checker->place_count = checker->first_incoming + cells(code->own.stack_bytes);
    Arena *arena = checker->module->scratch;
    checker->places = NEW_ARRAY(arena, const Value *, checker->place_count);
    checker->entries = NEW_ARRAY(arena, const Value **, function->block_count);
    checker->stale = NEW_ARRAY(arena, bool, function->block_count);
    for (size_t i = 0; i < parameters->count; i++) {
        const Value *parameter = checker->value = parameters->items[i];
        Location place = code->own.arguments[i];
        if (place.kind == LOCATION_STACK) place.kind = LOCATION_INCOMING;
        if (place.kind == LOCATION_REGISTER) // which may be a preserved one, since the caller wrote it
            checker->places[place.reg] = parameter;
        else
            write_place(checker, place, parameter->type, parameter);
    }
    flow_into(checker, function->first);
}

void check_allocation(Function *function) {
    if (function->stage != STAGE_ALLOCATED) session_fail(function->module->session, "there is no allocation to check");
    Checker checker = {
        .function = function, .module = function->module, .code = function->machine, .block = function->first};
    start(&checker);
    for (bool changed = true; changed;) {
        changed = false;
        EACH_BLOCK (block, function) {
            if (!checker.stale[block->id]) continue;
            run_block(&checker, block);
            changed = true;
        }
    }
    checker.settled = true;
    EACH_BLOCK (block, function) run_block(&checker, block);
}
