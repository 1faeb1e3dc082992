// What the parts of the register allocator share. `allocate.c` gives an account of the whole.
#ifndef INGOT_CODEGEN_ALLOCATOR_H
#define INGOT_CODEGEN_ALLOCATOR_H

#include "codegen/calls.h"
#include "ir/flow.h"

// A value that needs a register. Positions number the nodes in layout order.
typedef struct Variable Variable;
struct Variable {
    const Value *value;
    uint32_t *uses; // positions, ascending
    uint32_t use_count;
    uint32_t start, end; // it is live at no position outside these
    uint32_t stamp;      // equals the allocator's while it is in the set that is being worked on
    RegisterClass kind;
    bool repeatable; // computed anew where it is needed, and so never spilled

    Register reg;      // where it is now, if in any
    Register first;    // where it is defined; for a parameter not yet reached, where an argument of it is
    Register home;     // where the header of the loop around has it
    Register wanted;   // by a later use
    RegisterSet unfit; // for a use that takes only some registers
    Variable *hint;    // a parameter that it flows into

    Location memory;     // its spill slot
    bool born_in_memory; // a parameter that arrives there
    uint32_t first_step; // the step after its definition
    const Block *reader; // dominates every read of its memory; null without any
    uint32_t pending;    // reads of its memory by the parallel move that is being ordered
};

typedef struct Input {
    Variable *variable;
    RegisterSet allowed;
    bool tied;
    bool last; // the variable dies here
} Input;

// An op that is executed where it stands. The inputs of a `jump` are its edge's arguments.
typedef struct Node {
    const Value *value;
    Input *inputs;
    uint32_t input_count;
    bool constrained; // destroys or demands particular registers
} Node;

// The registers that a call or a constrained op takes away from others.
typedef struct Obstacle {
    uint32_t position;
    RegisterSet registers[CLASS_COUNT];
} Obstacle;

typedef struct Holding {
    Variable *variable;
    Register reg;
} Holding;

// What the registers hold at one end of a block.
typedef struct Holdings {
    Holding *items;
    size_t count;
} Holdings;

typedef struct Span {
    uint32_t start, end;
} Span;

typedef struct BlockState {
    uint32_t first, last;      // positions
    ARRAY(Variable *) live_in; // without its parameters
    // Of a loop's header: the loop's last position, and the most registers that it would like at once.
    uint32_t loop_last;
    int pressure[CLASS_COUNT];

    Holdings entry, exit;
    Span body, edge; // steps: its own, then the moves for its `jump`
} BlockState;

// One part of a parallel move.
typedef struct Transfer {
    Variable *variable;
    Location to, from; // from nowhere if the variable is repeatable
} Transfer;

enum { SCRATCH_SLOTS = 2 };

typedef struct Allocator {
    Function *function;
    Module *module;
    Arena *arena;
    const Abi *abi;
    RegisterSet allocatable[CLASS_COUNT];

    Flow flow;
    BlockState *blocks;  // by block id
    Variable *variables; // by their values' marks
    uint32_t variable_count;
    Node *nodes; // by position
    ARRAY(Obstacle) obstacles;
    const Value *widest[CLASS_COUNT];
    uint32_t stamp;

    // Where the walk stands.
    const Block *block;
    uint32_t position;
    size_t next_obstacle;
    Variable *occupants[REGISTER_COUNT];
    RegisterSet occupied[CLASS_COUNT];
    RegisterSet locked[CLASS_COUNT];   // by the current op
    RegisterSet reserved[CLASS_COUNT]; // what the header of the loop around has in use
    RegisterSet touched[CLASS_COUNT];  // anywhere in the function

    ARRAY(Step) steps;
    ARRAY(Transfer) transfers;
    ARRAY(struct Candidate) candidates;
    bool scratch_used[SCRATCH_SLOTS]; // their slot numbers follow the variables'
} Allocator;

static inline Variable *variable_of(const Allocator *allocator, const Value *value) {
    return &allocator->variables[value->mark];
}

static inline Register lowest_register(RegisterClass kind, RegisterSet set) {
    return REGISTER(kind, (unsigned)__builtin_ctzll(set));
}

static inline bool is_single(RegisterSet set) { return set && !(set & (set - 1)); }

// Those of `set` that are also `better`, unless there are none.
static inline RegisterSet prefer(RegisterSet set, RegisterSet better) { return set & better ? set & better : set; }

static inline RegisterSet free_registers(const Allocator *allocator, RegisterClass kind) {
    return allocator->allocatable[kind] & ~allocator->occupied[kind] & ~allocator->locked[kind];
}

static inline void occupy(Allocator *allocator, Variable *variable, Register reg) {
    variable->reg = reg;
    allocator->occupants[reg] = variable;
    allocator->occupied[variable->kind] |= ONLY(reg);
    allocator->touched[variable->kind] |= ONLY(reg);
}

static inline void release(Allocator *allocator, Variable *variable) {
    if (variable->reg == NO_REGISTER) return;
    allocator->occupied[variable->kind] &= ~ONLY(variable->reg);
    variable->reg = NO_REGISTER;
}

// ---- layout.c

// Drops unreachable blocks, splits critical edges, and orders the blocks so that each loop is contiguous.
void lay_out_blocks(Function *function);

// ---- liveness.c

// Makes the variables and nodes, and finds lifetimes, hints, obstacles and each loop's pressure.
void analyze_liveness(Allocator *allocator);

// Each loop that must be left on the way to a use adds this much to its distance.
#define LOOP_EXIT_DISTANCE (UINT64_C(1) << 40)
// How far the walk is from the variable's next use at or after `position`.
uint64_t next_use(const Allocator *allocator, const Variable *variable, uint32_t position);

// ---- allocate.c

// The registers that obstacles will take during the rest of the variable's life.
RegisterSet registers_to_avoid(const Allocator *allocator, const Variable *variable);
// The best of some free registers for a variable.
Register choose_register(const Allocator *allocator, const Variable *variable, RegisterSet free);

// ---- edges.c

// Decides what the registers hold as the current block begins; records what they hold as it ends.
void enter_block(Allocator *allocator);
void leave_block(Allocator *allocator);
// Adds the moves that bring the end of a block in line with the target of its `jump`.
void connect_block(Allocator *allocator, const Block *block);

// ---- moves.c

// Adds the step that brings a variable from where it is into a register, without changing who occupies what.
void copy_to_register(Allocator *allocator, Variable *variable, Register reg);
// Asks for the variable, from where it is now, to be put in `to` by the next `flush_transfers`.
void add_transfer(Allocator *allocator, Variable *variable, Location to);
// Adds steps that do the transfers as if all at once. They change no other register that is occupied.
void flush_transfers(Allocator *allocator);

// ---- frame.c

// Places the spills and their slots, lays out the frame, and leaves the outcome in `function->machine`.
void finish_allocation(Allocator *allocator);

#endif
