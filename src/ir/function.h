// Functions, blocks and values: the one SSA form that tensor graphs, loop nests and machine code share.
//
// Blocks take parameters, and a terminator's edges pass the arguments. Every value lists its uses. An op with several
// results has a struct type, and `field` ops name its parts. Memory effects happen in the order of their block.
#ifndef INGOT_IR_FUNCTION_H
#define INGOT_IR_FUNCTION_H

#include "ir/module.h"

typedef struct Block Block;

// Where a value came from: a model's node, or a line of IR text.
typedef struct Origin {
    const char *name; // of the node, or null
    const char *kind; // the node's operator, or null
    uint32_t line, column;
    const char *text, *text_end; // the source from that line to its end, or null
} Origin;

// The elements of a literal: dense, row-major and little-endian, at any alignment. Often part of a mapped file.
typedef struct Data {
    const uint8_t *bytes;
    size_t size;
} Data;

// Two attributes are equal if their `integer`s are, so make the other kinds with the functions below.
typedef union Attribute {
    int64_t integer;
    uint64_t bits;
    const List *list;
    const Data *data;
    Symbol *symbol;
} Attribute;

static inline Attribute attribute_integer(int64_t integer) { return (Attribute){.integer = integer}; }
Attribute attribute_list(const List *list);
Attribute attribute_data(const Data *data);
Attribute attribute_symbol(Symbol *symbol);

// One operand or edge argument. Change it only through `use_set`.
typedef struct Use Use;
struct Use {
    Value *value;
    Value *user;
    Use *next;  // among the uses of `value`
    Use **link; // the pointer that points here
};

typedef struct Edge {
    Block *target;
    Use *arguments;
    uint32_t argument_count, argument_capacity;
} Edge;

struct Value {
    const Op *op;
    const Type *type;
    Use *operands;
    Attribute *attributes;
    Use *uses;
    Block *block; // null once removed
    Value *previous, *next;
    const Origin *origin; // or null
    uint32_t id;          // below the function's `value_count`, for side tables
    uint32_t operand_count;
    uint32_t mark; // belongs to the pass that is running
    bool known;    // computed from constants alone, so the compiler can evaluate it
};

typedef ARRAY(Value *) Values;

struct Block {
    Function *function;
    Values parameters; // `parameter` ops, which are not in the list of instructions
    Value *first, *last;
    Edge *edges; // of the terminator
    uint32_t edge_count;
    uint32_t id; // below the function's `block_count`
    Block *previous, *next;
};

// Each stage has its own set of legal ops, which the verifier checks.
typedef enum Stage {
    STAGE_TENSOR,    // one block of tensor ops
    STAGE_SCALAR,    // generic ops on scalars, vectors and structs
    STAGE_MACHINE,   // the target's ops, after selection
    STAGE_ALLOCATED, // the same, with registers
} Stage;

struct Function {
    Symbol symbol;
    Module *module;
    Arena *arena; // of its blocks and values: the module's, except while a kernel is a draft
    Stage stage;
    Ports parameters, results; // as declared; from STAGE_MACHINE on, the code has the pieces that the ABI makes of them
    bool variadic;             // an external function that takes further arguments
    size_t state_count;        // of a model: its last parameters are its last results of the call before
    bool asserts; // the first of those is a bool that is not among the module's states: whether an assertion has failed
    bool is_step; // of training
    Block *first, *last;  // in layout order; the first is the entry, and no edge leads to it
    bool generated;       // a model's kernel or entry, in which every op is already where it should be
    bool hands_out_tasks; // its indirect call is of a parallel-for, which calls what it also calls itself
    uint32_t value_count, block_count;
    struct Schedule *schedule;   // what the tensor passes have decided
    struct MachineCode *machine; // what code generation has decided
};

// Values mostly lie in the order of their block. Fetching what lies further on spares a walk over a huge function one
// wait for memory at each value.
enum { FETCH_DISTANCE = 2048, FETCHED_BYTES = 256, FETCHED_LINE = 64 };

static inline Value *fetch_ahead(Value *value, intptr_t distance) {
    for (uintptr_t line = 0; line < FETCHED_BYTES; line += FETCHED_LINE)
        __builtin_prefetch((const void *)((uintptr_t)value + (uintptr_t)distance + line));
    return value;
}

// The loops over blocks and values allow removing the current item; they skip what is inserted right after it.
#define EACH_BLOCK(block, function)                                                                                    \
    for (Block *block = (function)->first, *block##_after; block && (block##_after = block->next, true);               \
         block = block##_after)
#define EACH_VALUE(value, block)                                                                                       \
    for (Value *value = (block)->first, *value##_after;                                                                \
         value && (value##_after = fetch_ahead(value->next, FETCH_DISTANCE), true); value = value##_after)
#define EACH_VALUE_BACKWARD(value, block)                                                                              \
    for (Value *value = (block)->last, *value##_before;                                                                \
         value && (value##_before = fetch_ahead(value->previous, -FETCH_DISTANCE), true); value = value##_before)
#define EACH_USE(use, value)                                                                                           \
    for (Use *use = (value)->uses, *use##_after; use && (use##_after = use->next, true); use = use##_after)

static inline Value *operand(const Value *value, size_t index) { return value->operands[index].value; }
static inline bool value_is(const Value *value, int code) { return value->op->code == code; }
static inline bool value_has(const Value *value, unsigned flags) { return value->op->flags & flags; }
static inline bool value_has_one_use(const Value *value) { return value->uses && !value->uses->next; }

static inline bool value_is_call(const Value *value) {
    return value_is(value, OP_CALL) || value_is(value, OP_CALL_INDIRECT) || value_is(value, OP_CALL_VARIADIC);
}

// Whether the op only stands in for others while a pass is at work.
static inline bool op_is_internal(const Op *op) {
    return op->code == OP_STACK_ADDRESS || op->code == OP_LINKED_ADDRESS || op->code == OP_JUMP_TABLE ||
           op->code == OP_PAIR || op->code == OP_LOW_WORD || op->code == OP_HIGH_WORD || op->code == OP_PULLBACK;
}

// The edge for each index of a `jump_table` or of the target's op for one. Null for any other terminator.
static inline const List *jump_table_targets(const Value *terminator) {
    const Op *op = terminator->op;
    bool indexed = op->code != OP_SWITCH && op->attribute_count && op->attributes[0].kind == ATTRIBUTE_LIST;
    return indexed ? terminator->attributes[0].list : NULL;
}

// Whether a jump or a branch is among so many uses of the value, as a loop is for its next counters.
static inline bool value_is_carried_within(const Value *value, size_t uses) {
    for (const Use *use = value->uses; use && uses--; use = use->next) {
        const Value *user = use->user;
        if (value_has(user, OP_FLAG_TERMINATOR) && user->block->edge_count) return true;
    }
    return false;
}

static inline bool value_is_carried(const Value *value) { return value_is_carried_within(value, SIZE_MAX); }

// Depends on its operands alone. No such op can trap, so it may run where it would not have.
static inline bool value_is_pure(const Value *value) {
    return !value_has(value, OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_TERMINATOR | OP_FLAG_UNIQUE);
}

// Whether the value may be dropped when nothing uses it.
static inline bool value_is_removable(const Value *value) {
    return !value_has(value, OP_FLAG_WRITES | OP_FLAG_TERMINATOR) && !value_is(value, OP_PARAMETER);
}

// Adds to the signature and to the entry block, which it creates if need be.
Value *function_add_parameter(Function *function, const char *name, const Type *type);
void function_add_result(Function *function, const char *name, const Type *type);
// The type of a call: void, the one result, or a struct of all.
const Type *function_result_type(const Function *function);
// The entry block, created if need be.
Block *function_entry(Function *function);

// Appends an empty block.
Block *block_create(Function *function);
void block_move_after(Block *block, Block *after);
// Removes the block and all in it. Its values may be used only by blocks that are removed too.
void block_remove(Block *block);
Value *block_add_parameter(Block *block, const Type *type);
// Gives a block that ends in a terminator `count` edges without target or arguments, in place of those it had.
void block_reset_edges(Block *block, size_t count);
void edge_add_argument(Block *source, Edge *edge, Value *argument);
void edge_remove_argument(Edge *edge, size_t index);
// The edge that a `branch` or a `switch` takes when its operand has these bits.
size_t edge_taken(const Value *terminator, uint64_t bits);

// A value that is in no block yet. `attributes` holds as many as the op has.
Value *value_create(Function *function, const Op *op, const Type *type, Value *const *operands, size_t operand_count,
                    const Attribute *attributes);
// Puts a value that is in no block before `before`, or at the block's end if that is null.
void value_insert(Value *value, Block *block, Value *before);
// Takes a value out of its block but keeps its operands, so that it can be inserted elsewhere.
void value_detach(Value *value);
// Takes a value out for good. A terminator's edges stay with the block.
void value_remove(Value *value);
// Makes every use of `value` a use of `replacement`.
void value_replace(Value *value, Value *replacement);
// Turns an instruction into another op in place, so that its uses and edges stay.
void value_change(Value *value, const Op *op, Value *const *operands, size_t operand_count,
                  const Attribute *attributes);

// Brings `known` up to date after an operand changed, and returns whether it differs.
bool value_update_known(Value *value);

void use_set(Use *use, Value *value);

#endif
