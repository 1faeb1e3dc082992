// An in-order core waits for each load that is used at once, and loses cycles whenever it turns from arithmetic to
// loads. So loads go in batches: each joins the batch before it if a register is free all the way there, and otherwise
// starts the next. It passes neither a write nor what computes its address. A pointer's step then follows its last
// access, where the next round need not wait for it and a target may fuse the two. Constants leave inner loops.
//
// Registers are counted along the layout of the blocks. That is exact in a loop nest, and elsewhere only a guide.
#include "codegen/schedule.h"

#include "base/integer.h"
#include "codegen/machine.h"

// The marks of values are their positions in the function, and those of parameters just before their block.
typedef struct Scheduler {
    const Module *module;
    uint32_t *ends; // by id: the position up to which a vector register holds the value
    int *changes;   // by position: how many more vector registers are in use after it than before
    int in_use;     // before the op that the walk has reached
} Scheduler;

static bool is_vector(const Module *module, const Value *value) {
    return !value_has(value, OP_FLAG_FORM) && class_of_type(module, value->type) == CLASS_VECTOR;
}

static bool is_machine_op(const Value *value) { return value->op->code >= OP_COUNT && !value_has(value, OP_FLAG_FORM); }

static bool is_constant(const Module *module, const Value *value) {
    MachineInput inputs[MAX_INPUTS];
    return is_machine_op(value) && !value->op->flags && !machine_inputs(module, value, inputs);
}

static bool loops_to_itself(const Block *block) {
    return block->edge_count == 2 && (block->edges[0].target == block || block->edges[1].target == block);
}

static uint32_t number_values(Function *function) {
    uint32_t position = 0;
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++) block->parameters.items[i]->mark = position;
        position++;
        EACH_VALUE (value, block) value->mark = position++;
    }
    return position;
}

// ---- Counting registers

static void note_use(Scheduler *scheduler, const Value *value, const Value *user) {
    if (!is_vector(scheduler->module, value)) return;
    const Block *block = user->block;
    uint32_t start = (uint32_t)larger(scheduler->ends[value->id], value->mark), end = user->mark;
    if (value->block != block) {
        if (loops_to_itself(block)) end = block->last->mark;
        // The allocator makes a constant again, so it takes no register from the blocks between.
        if (is_constant(scheduler->module, value)) start = (uint32_t)larger(start, block->first->mark - 1);
    }
    if (end <= start) return;
    scheduler->changes[start]++;
    scheduler->changes[end]--;
    scheduler->ends[value->id] = end;
}

static void note_uses(Scheduler *scheduler, const Value *user) {
    MachineInput inputs[MAX_INPUTS];
    if (is_machine_op(user))
        for (size_t i = machine_inputs(scheduler->module, user, inputs); i--;)
            note_use(scheduler, inputs[i].value, user);
    else if (!value_has(user, OP_FLAG_FORM))
        for (size_t i = 0; i < user->operand_count; i++) note_use(scheduler, operand(user, i), user);
    for (size_t i = 0; user == user->block->last && i < user->block->edge_count; i++)
        for (size_t k = 0; k < user->block->edges[i].argument_count; k++)
            note_use(scheduler, user->block->edges[i].arguments[k].value, user);
}

// The vector registers that an op needs beyond those in use before it.
static int extra_registers(const Scheduler *scheduler, const Value *value) {
    if (!is_machine_op(value)) return 0;
    const Constraints *constraints = machine_constraints(scheduler->module, value);
    bool has_place = !is_vector(scheduler->module, value);
    MachineInput inputs[MAX_INPUTS];
    for (size_t i = machine_inputs(scheduler->module, value, inputs); i--;)
        has_place |= scheduler->ends[inputs[i].value->id] == value->mark &&
                     (constraints->tied ? inputs[i].tied : !constraints->early);
    return constraints->temporaries[CLASS_VECTOR] + !has_place;
}

// ---- Moving ops

static bool is_ready_at(const Value *value, const Value *place) {
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *part = operand(value, i);
        bool ready = value_has(part, OP_FLAG_FORM) ? is_ready_at(part, place)
                                                   : part->block != place->block || part->mark < place->mark;
        if (!ready) return false;
    }
    return true;
}

static void move_with_forms(Value *value, Value *place) {
    for (size_t i = 0; i < value->operand_count; i++)
        if (value_has(operand(value, i), OP_FLAG_FORM)) move_with_forms(operand(value, i), place);
    value_detach(value);
    value_insert(value, place->block, place);
}

// From the entry, the allocator brings a constant to just before each loop that has room for it.
static void hoist_constants(Function *function, Block *block) {
    EACH_VALUE (value, block)
        if (is_constant(function->module, value) && !value_is_carried(value))
            move_with_forms(value, function->first->first);
}

static void batch_loads(Scheduler *scheduler, Block *block) {
    const Module *module = scheduler->module;
    bool is_open = false; // a batch has begun since the last write
    Value *place = NULL;  // the first op after that batch, or its first form
    int most = 0;         // registers in use at any point since
    Value *start = block->first;
    scheduler->in_use += scheduler->changes[start->mark - 1];
    EACH_VALUE (value, block) {
        if (value_has(value, OP_FLAG_FORM)) continue;
        Value *next = value->next;
        if (value_has(value, OP_FLAG_WRITES) || value_is_call(value)) {
            is_open = false;
            place = NULL;
        } else if (value_has(value, OP_FLAG_READS) && is_vector(module, value)) {
            if (place && most < module->traits.vector_registers && is_ready_at(value, place)) {
                move_with_forms(value, place);
                most++;
            } else {
                is_open = true;
                place = NULL;
                most = 0;
            }
        } else if (is_open) {
            if (!place) place = start;
            most = (int)larger(most, scheduler->in_use + extra_registers(scheduler, value));
        }
        scheduler->in_use += scheduler->changes[value->mark];
        start = next;
    }
}

// If a parameter's last use in its block computes its next value from it alone, that goes up to the access before.
static void advance_step(const Module *module, const Value *pointer) {
    Value *step = NULL, *access = NULL;
    for (const Use *use = pointer->uses; use; use = use->next) {
        Value *user = use->user;
        while (value_has(user, OP_FLAG_FORM)) user = user->uses->user;
        if (user->block != pointer->block) return;
        if (!step || user->mark > step->mark) {
            access = step;
            step = user;
        } else if (!access || user->mark > access->mark) {
            access = user;
        }
    }
    MachineInput inputs[MAX_INPUTS];
    if (access && value_has(access, OP_FLAG_READS | OP_FLAG_WRITES) && is_machine_op(step) &&
        !value_has(step, OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_TERMINATOR) && step->type == pointer->type &&
        value_is_carried(step) && !machine_constraints(module, step)->carry_in &&
        machine_inputs(module, step, inputs) == 1) {
        Value *place = access->next;
        while (value_has(place, OP_FLAG_FORM) && place->uses->user == step) place = place->next;
        if (place != step) move_with_forms(step, place);
    }
}

void schedule_in_order(Function *function) {
    Module *module = function->module;
    if (!module->traits.loads_ahead && !module->traits.batches_loads) return;
    EACH_BLOCK (block, function)
        if (loops_to_itself(block)) hoist_constants(function, block);
    Scheduler scheduler = {.module = module, .ends = NEW_ARRAY(module->scratch, uint32_t, function->value_count)};
    scheduler.changes = NEW_ARRAY(module->scratch, int, number_values(function));
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block) note_uses(&scheduler, value);
    EACH_BLOCK (block, function) batch_loads(&scheduler, block);
    number_values(function);
    EACH_BLOCK (block, function)
        for (size_t i = 0; i < block->parameters.count; i++)
            if (element_is_pointer(block->parameters.items[i]->type->element))
                advance_step(module, block->parameters.items[i]);
}
