// What code generation has decided about a function, and the views of machine ops that its passes share.
//
// Allocation leaves the SSA values alone. It describes each block as a list of steps: its ops with their registers, and
// the moves between them. A form, a `field` and a `jump` have no step, and a constant has one wherever it is needed.
#ifndef INGOT_CODEGEN_MACHINE_H
#define INGOT_CODEGEN_MACHINE_H

#include "codegen/emitter.h"

enum { MAX_INPUTS = 10, MAX_FRAME_BYTES = 0x7f000000 };

typedef struct Step {
    const Value *value; // the op; or what is moved, for its type
    bool is_move;
    union {
        struct {
            Register inputs[MAX_INPUTS]; // in the order of `machine_inputs`
            Register results[MAX_MACHINE_RESULTS];
            Register temporaries[MAX_TEMPORARIES];
        };
        struct {
            Location to, from;
        };
    };
} Step;

typedef struct BlockCode {
    Step *steps;
    size_t step_count;
    Location *parameters;    // where each arrives; nowhere if it is not used
    const Block *inner_loop; // the header, if the block is in an innermost loop
} BlockCode;

// Where the operands and results of an expanded call are. The stack is as the caller sees it.
typedef struct CallPlaces {
    const Location *arguments, *results;
    int32_t stack_bytes, stack_alignment; // the second may exceed the ABI's, which the encoder then sees to
    bool result_in_memory;
} CallPlaces;

typedef struct MachineCode {
    CallPlaces own;         // of the entry block's parameters, and of what `return` takes
    CallPlaces *calls;      // by value id
    size_t call_limit;      // how many ids that has room for
    int32_t outgoing_bytes; // stack arguments, at the bottom of the frame
    int32_t reserved_bytes; // those and the `slot`s; the spill slots follow
    Frame frame;
    BlockCode *blocks; // by block id
} MachineCode;

// A value that an op reads from a register.
typedef struct MachineInput {
    Value *value;
    RegisterSet allowed; // as its Constraints have it
    bool tied;           // the first result may take its register
} MachineInput;

// Lists the register operands of a machine op, those inside its forms included, depth first. Returns how many.
size_t machine_inputs(const Module *module, const Value *value, MachineInput inputs[MAX_INPUTS]);

static inline const Constraints *machine_constraints(const Module *module, const Value *value) {
    return &module->machine_constraints[value->op->code - OP_COUNT];
}

// Whether machine ops read this value from the register of the one that it renames, which saves a copy.
static inline bool is_read_through(const Module *module, const Value *value) {
    return value->op->code >= OP_COUNT && machine_constraints(module, value)->renames &&
           !value_has_one_use(operand(value, 0));
}

// Whether the op's last result is a carry in the flag.
static inline bool leaves_carry(const Value *value) {
    return (value->type->kind == TYPE_STRUCT || value->type->element == ELEMENT_BOOL) && value->op->code >= OP_COUNT &&
           machine_constraints(value->block->function->module, value)->carry_out;
}

// How many of the op's results take a register.
static inline size_t result_count(const Value *value) {
    size_t all = value->type->kind == TYPE_STRUCT ? value->type->field_count : value->type->kind != TYPE_VOID;
    return all - leaves_carry(value);
}

static inline const Type *result_type(const Value *value, size_t index) {
    return value->type->kind == TYPE_STRUCT ? value->type->fields[index] : value->type;
}

// The value itself, or the one `field` that names this result, or null.
const Value *result_value(const Value *value, size_t index);

static inline RegisterClass class_of_type(const Module *module, const Type *type) {
    if (type->kind != TYPE_SCALAR && type->kind != TYPE_VECTOR) return CLASS_COUNT;
    if (!module->soft_float) return module->target->instructions->class_of(&module->traits, type);
    if (type->kind == TYPE_VECTOR) return CLASS_COUNT;
    Type bits = *type;
    if (element_is_float(type->element)) bits.element = element_unsigned(type->element);
    return module->target->instructions->class_of(&module->traits, &bits);
}

static inline bool same_location(Location x, Location y) {
    return x.kind == y.kind && x.reg == y.reg && x.offset == y.offset;
}

// Refuses a function for a cause that lies with one of its values.
_Noreturn void refuse_value(const Function *function, const Value *value, const char *cause, const char *remedy);

#endif
