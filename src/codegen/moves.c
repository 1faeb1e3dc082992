// Moves, alone and in parallel. A transfer is done once nothing that is still pending reads its destination. When none
// can be, only cycles are left, and one is broken by setting a source aside: in a free register, or else in memory.
#include "codegen/allocator.h"

enum { CYCLE_SLOT, BORROWING_SLOT };

static void note_reload(Allocator *allocator, Variable *variable) {
    const Block *reader = variable->reader ? variable->reader : allocator->block;
    while (!flow_dominates(&allocator->flow, reader, allocator->block))
        reader = allocator->flow.blocks[reader->id].dominator;
    variable->reader = reader;
}

static Location source_of(Allocator *allocator, Variable *variable) {
    if (variable->reg != NO_REGISTER) return in_register(variable->reg);
    if (variable->repeatable) return (Location){LOCATION_NONE, NO_REGISTER, 0};
    note_reload(allocator, variable);
    return variable->memory;
}

static void add_step(Allocator *allocator, const Value *value, Location to, Location from) {
    if (to.kind == LOCATION_REGISTER) allocator->touched[register_class(to.reg)] |= ONLY(to.reg);
    if (from.kind == LOCATION_NONE)
        ARRAY_PUSH(allocator->arena, &allocator->steps, (Step){.value = value, .results = {to.reg}});
    else
        ARRAY_PUSH(allocator->arena, &allocator->steps,
                   (Step){.value = value, .is_move = true, .to = to, .from = from});
}

void copy_to_register(Allocator *allocator, Variable *variable, Register reg) {
    add_step(allocator, variable->value, in_register(reg), source_of(allocator, variable));
}

void add_transfer(Allocator *allocator, Variable *variable, Location to) {
    ARRAY_PUSH(allocator->arena, &allocator->transfers, (Transfer){variable, to, source_of(allocator, variable)});
}

typedef struct Shuffle {
    Allocator *allocator;
    uint32_t readers[REGISTER_COUNT]; // pending transfers from each register
    uint32_t other_readers;           // a count for the places that no transfer writes
    RegisterSet settled[CLASS_COUNT]; // hold what they must afterwards
} Shuffle;

static uint32_t *readers_of(Shuffle *shuffle, Location place) {
    if (place.kind == LOCATION_REGISTER) return &shuffle->readers[place.reg];
    if (place.kind == LOCATION_SPILL && (uint32_t)place.offset < shuffle->allocator->variable_count)
        return &shuffle->allocator->variables[place.offset].pending;
    return &shuffle->other_readers;
}

static Location scratch_slot(Allocator *allocator, int which) {
    allocator->scratch_used[which] = true;
    return (Location){LOCATION_SPILL, NO_REGISTER, (int32_t)allocator->variable_count + which};
}

static Register spare_register(const Shuffle *shuffle, RegisterClass kind) {
    const Allocator *allocator = shuffle->allocator;
    RegisterSet free = allocator->allocatable[kind] & ~shuffle->settled[kind];
    for (RegisterSet set = free; set; set &= set - 1)
        if (shuffle->readers[lowest_register(kind, set)]) free &= ~ONLY(lowest_register(kind, set));
    free = prefer(free, ~allocator->abi->preserved[kind] | allocator->touched[kind]);
    return free ? lowest_register(kind, free) : NO_REGISTER;
}

// What goes to memory from anywhere but a register passes through one, which is borrowed if none is spare.
static void move(Shuffle *shuffle, const Variable *variable, Location to, Location from) {
    Allocator *allocator = shuffle->allocator;
    if (to.kind == LOCATION_REGISTER || from.kind == LOCATION_REGISTER) {
        add_step(allocator, variable->value, to, from);
        return;
    }
    RegisterClass kind = variable->kind;
    Register spare = spare_register(shuffle, kind);
    bool borrows = spare == NO_REGISTER;
    Location through = in_register(borrows ? lowest_register(kind, allocator->allocatable[kind]) : spare);
    if (borrows) add_step(allocator, allocator->widest[kind], scratch_slot(allocator, BORROWING_SLOT), through);
    add_step(allocator, variable->value, through, from);
    add_step(allocator, variable->value, to, through);
    if (borrows) add_step(allocator, allocator->widest[kind], through, scratch_slot(allocator, BORROWING_SLOT));
}

static void break_cycle(Shuffle *shuffle, Transfer *transfer) {
    Register spare = spare_register(shuffle, transfer->variable->kind);
    Location aside = spare == NO_REGISTER ? scratch_slot(shuffle->allocator, CYCLE_SLOT) : in_register(spare);
    move(shuffle, transfer->variable, aside, transfer->from);
    --*readers_of(shuffle, transfer->from);
    ++*readers_of(shuffle, transfer->from = aside);
}

// Does those of the first `count` transfers that can be done, and keeps the others. Returns how many those are.
static size_t do_ready_transfers(Shuffle *shuffle, size_t count, bool to_memory_only) {
    Transfer *transfers = shuffle->allocator->transfers.items;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Transfer transfer = transfers[i];
        bool to_register = transfer.to.kind == LOCATION_REGISTER;
        if ((to_register && to_memory_only) ||
            (transfer.to.kind != LOCATION_STACK && *readers_of(shuffle, transfer.to))) {
            transfers[kept++] = transfer;
            continue;
        }
        move(shuffle, transfer.variable, transfer.to, transfer.from);
        --*readers_of(shuffle, transfer.from);
        if (to_register) shuffle->settled[transfer.variable->kind] |= ONLY(transfer.to.reg);
    }
    return kept;
}

void flush_transfers(Allocator *allocator) {
    Shuffle shuffle = {.allocator = allocator};
    for (int kind = 0; kind < CLASS_COUNT; kind++) shuffle.settled[kind] = allocator->occupied[kind];
    Transfer *transfers = allocator->transfers.items;
    size_t count = 0;
    for (size_t i = 0; i < allocator->transfers.count; i++) {
        Transfer transfer = transfers[i];
        if (same_location(transfer.to, transfer.from)) {
            if (transfer.to.kind == LOCATION_REGISTER)
                shuffle.settled[transfer.variable->kind] |= ONLY(transfer.to.reg);
            continue;
        }
        if (transfer.variable->repeatable && transfer.to.kind == LOCATION_REGISTER) transfer.from.kind = LOCATION_NONE;
        ++*readers_of(&shuffle, transfer.from);
        transfers[count++] = transfer;
    }
    // Memory goes first, while there are most registers to spare.
    count = do_ready_transfers(&shuffle, count, true);
    while (count) {
        size_t left = do_ready_transfers(&shuffle, count, false);
        if (left == count) break_cycle(&shuffle, &transfers[0]);
        count = left;
    }
    allocator->transfers.count = 0;
}
