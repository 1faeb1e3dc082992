// Writes the blocks in the allocator's order, less those that hold nothing but a jump. Where a loop would jump back to
// a short block that branches, that block is written again instead, so that going round costs one jump and not two.
#include "codegen/emit.h"

#include "codegen/assembly.h"
#include "codegen/machine.h"
#include "ir/remark.h"

enum { MAX_OPERAND_TREE = 32, MAX_REPEATED_STEPS = 8, MAX_REPEATED_TABLE = 64 };

// Where jumps to a block go: to itself, or past it if it holds nothing but a jump.
typedef struct Landing {
    const Block *block;
    Label label;
    size_t position;  // of the block's first appearance, counted from 1
    bool reached;     // by a jump that needs the label
    bool from_below;  // by one that goes back
    MachineMode mode; // that those who come here must have set, if any
} Landing;

typedef struct Walk {
    Emitter *emitter;
    const InstructionSet *instructions;
    const MachineCode *code;
    Landing *landings;          // by block id
    ARRAY(const Block *) order; // as written, with a null at the end
    const Origin *origin;
    size_t carry_takers; // still to come
} Walk;

// The operands of one instruction, with the registers of its step handed out in order.
typedef struct OperandTree {
    Operand nodes[MAX_OPERAND_TREE];
    size_t count;
    const Register *next;
} OperandTree;

static bool is_in_flag(const Value *value) {
    if (value->type->element != ELEMENT_BOOL) return false;
    if (!value_is(value, OP_FIELD)) return leaves_carry(value);
    return (size_t)value->attributes[FIELD_INDEX].integer == result_count(operand(value, 0));
}

// How many ops will take the carry that this one leaves.
static size_t count_takers(const Value *value) {
    const Value *carry = result_value(value, result_count(value));
    size_t count = 0;
    for (const Use *use = carry ? carry->uses : NULL; use; use = use->next) count++;
    return count;
}

static void follow_carry(Walk *walk, const Value *value) {
    const Constraints *constraints = machine_constraints(walk->emitter->module, value);
    if (constraints->carry_in) walk->carry_takers--;
    if (constraints->carry_out) walk->carry_takers = count_takers(value);
    walk->emitter->carry_is_live = walk->carry_takers != 0;
}

static const Operand *gather_operands(Session *session, OperandTree *tree, const Value *value) {
    Operand *operands = tree->nodes + tree->count;
    tree->count += value->operand_count;
    if (tree->count > MAX_OPERAND_TREE) session_fail_internal(session, "%s has too many forms", value->op->name);
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *part = operand(value, i);
        if (value_has(part, OP_FLAG_FORM))
            operands[i] = (Operand){part, NO_REGISTER, gather_operands(session, tree, part)};
        else
            operands[i] = (Operand){part, is_in_flag(part) ? IN_FLAG : *tree->next++, NULL};
    }
    return operands;
}

static Instruction instruction_of(const Walk *walk, const Step *step, OperandTree *tree) {
    Instruction instruction = {.value = step->value};
    tree->count = 0;
    tree->next = step->inputs;
    instruction.operands = gather_operands(walk->emitter->module->session, tree, step->value);
    for (size_t i = 0; i < MAX_MACHINE_RESULTS; i++) instruction.results[i] = step->results[i];
    for (size_t i = 0; i < MAX_TEMPORARIES; i++) instruction.temporaries[i] = step->temporaries[i];
    return instruction;
}

static Location in_frame(const Walk *walk, Location place) {
    return place.kind == LOCATION_INCOMING ? on_stack(walk->code->frame.size + place.offset) : place;
}

static void note_origin(Walk *walk, const Origin *origin) {
    Buffer *listing = walk->emitter->listing;
    if (!listing || walk->emitter->traces || !origin || origin == walk->origin) return;
    bool same_line = walk->origin && origin->text && origin->text == walk->origin->text;
    walk->origin = origin;
    if (same_line) return;
    buffer_print(listing, "\t%s ", walk->instructions->comment);
    describe_origin(listing, origin);
    buffer_append_byte(listing, '\n');
}

static bool is_passed_through(const Walk *walk, const Block *block) {
    return block->previous && value_is(block->last, OP_JUMP) && !walk->code->blocks[block->id].step_count;
}

// An empty block that jumps back to an empty one is kept, so that a loop of nothing still has an instruction.
static void find_landings(Walk *walk, const Function *function) {
    for (const Block *block = function->last; block; block = block->previous) {
        Landing *landing = &walk->landings[block->id];
        if (is_passed_through(walk, block)) {
            const Block *target = block->edges->target;
            landing->block = is_passed_through(walk, target) ? walk->landings[target->id].block : target;
        }
        if (!landing->block) landing->block = block;
    }
}

static Landing *landing_of(const Walk *walk, const Edge *edge) {
    return &walk->landings[walk->landings[edge->target->id].block->id];
}

static void emit_table(const Walk *walk, const Instruction *instruction, const List *targets) {
    Label *labels = NEW_ARRAY(walk->emitter->module->scratch, Label, targets->count);
    for (size_t i = 0; i < targets->count; i++)
        labels[i] = landing_of(walk, &instruction->value->block->edges[targets->items[i]])->label;
    walk->instructions->jump_table(walk->emitter, instruction, labels, targets->count);
}

// Writes an op along with the step after it, if the target can.
static bool emit_both(Walk *walk, const Instruction *first, const Step *next) {
    if (!walk->instructions->encode_both || next->is_move) return false;
    if (value_is_call(next->value) || next->value == next->value->block->last) return false;
    OperandTree tree;
    Instruction second = instruction_of(walk, next, &tree);
    if (!walk->instructions->encode_both(walk->emitter, first, &second)) return false;
    follow_carry(walk, next->value);
    return true;
}

static void set_onward_mode(const Walk *walk, const Block *block) {
    for (size_t i = 0; i < block->edge_count; i++) {
        MachineMode mode = landing_of(walk, &block->edges[i])->mode;
        if (mode) walk->instructions->set_mode(walk->emitter, mode);
    }
}

static void emit_block(Walk *walk, const Block *block, const Block *next) {
    Emitter *emitter = walk->emitter;
    const InstructionSet *instructions = walk->instructions;
    const BlockCode *code = &walk->code->blocks[block->id];
    const Landing *onward = block->edge_count ? landing_of(walk, block->edges) : NULL;
    OperandTree tree;
    for (const Step *step = code->steps; step != code->steps + code->step_count; step++) {
        if (emitter->traces) buffer_print(emitter->listing, "%c%u\n", TRACE_MARK, (unsigned)step->value->id);
        if (step->is_move) {
            instructions->move(emitter, step->value->type, in_frame(walk, step->to), in_frame(walk, step->from));
            continue;
        }
        note_origin(walk, step->value->origin);
        if (value_is(step->value, OP_RETURN)) {
            instructions->leave(emitter);
            continue;
        }
        if (value_is_call(step->value)) {
            instructions->call(emitter, step->value);
            continue;
        }
        Instruction instruction = instruction_of(walk, step, &tree);
        follow_carry(walk, step->value);
        if (step->value != block->last) {
            if (step + 1 != code->steps + code->step_count && emit_both(walk, &instruction, step + 1))
                step++;
            else
                instructions->encode(emitter, &instruction);
            continue;
        }
        set_onward_mode(walk, block);
        if (jump_table_targets(block->last)) {
            emit_table(walk, &instruction, jump_table_targets(block->last));
            return;
        }
        const Landing *sides[] = {landing_of(walk, &block->edges[1]), landing_of(walk, &block->edges[0])};
        bool when = sides[true]->block != next;
        instructions->branch(emitter, &instruction, when, sides[when]->label);
        onward = sides[!when];
    }
    if (value_is(block->last, OP_JUMP)) set_onward_mode(walk, block);
    if (onward && onward->block != next) instructions->jump(emitter, onward->label);
}

static bool is_worth_repeating(const Walk *walk, const Block *block) {
    const List *table = jump_table_targets(block->last);
    return walk->landings[block->id].position && walk->code->blocks[block->id].step_count <= MAX_REPEATED_STEPS &&
           (table ? table->count <= MAX_REPEATED_TABLE : block->edge_count == 2);
}

// A jump table is repeated along with the test of its range.
static void repeat_target(Walk *walk, const Edge *edge) {
    Arena *arena = walk->emitter->module->scratch;
    const Block *target = landing_of(walk, edge)->block;
    if (!is_worth_repeating(walk, target)) return;
    ARRAY_PUSH(arena, &walk->order, target);
    for (size_t i = 0; !jump_table_targets(target->last) && i < target->edge_count; i++) {
        const Block *side = landing_of(walk, &target->edges[i])->block;
        if (jump_table_targets(side->last) && is_worth_repeating(walk, side)) ARRAY_PUSH(arena, &walk->order, side);
    }
}

static void choose_order(Walk *walk, const Function *function) {
    Arena *arena = function->module->scratch;
    for (const Block *block = function->first; block; block = block->next) {
        if (walk->landings[block->id].block != block) continue;
        ARRAY_PUSH(arena, &walk->order, block);
        walk->landings[block->id].position = walk->order.count;
        if (value_is(block->last, OP_JUMP)) repeat_target(walk, block->edges);
    }
    ARRAY_PUSH(arena, &walk->order, NULL);
}

static void create_labels(Walk *walk) {
    for (size_t position = 1; position < walk->order.count; position++) {
        const Block *block = walk->order.items[position - 1], *next = walk->order.items[position];
        for (size_t i = 0; i < block->edge_count; i++) {
            Landing *landing = landing_of(walk, &block->edges[i]);
            bool falls = landing->block == next && !jump_table_targets(block->last) &&
                         (block->edge_count == 1 || landing_of(walk, &block->edges[!i]) != landing);
            if (falls) continue;
            if (!landing->reached) landing->label = label_create(walk->emitter);
            landing->reached = true;
            landing->from_below |= landing->position <= position;
        }
    }
}

// The labels in an inner loop all expect one mode, so a loop that needs no other has it set once, before it starts. The
// last op that computes decides it, or else an access to memory. A block can serve only one of its successors' modes.
static void choose_modes(Walk *walk, const Function *function) {
    MachineMode *modes = NEW_ARRAY(function->module->scratch, MachineMode, function->block_count);
    EACH_BLOCK (block, function) {
        const Block *loop = walk->code->blocks[block->id].inner_loop;
        for (const Value *value = block->first; loop && value; value = value->next) {
            MachineMode mode = value->op->code < OP_COUNT ? UNKNOWN_MODE : walk->instructions->mode_of(value);
            bool accesses = value_has(value, OP_FLAG_READS) || value_has(value, OP_FLAG_WRITES);
            if (mode && !(accesses && modes[loop->id])) modes[loop->id] = mode;
        }
    }
    EACH_BLOCK (block, function) {
        const Block *loop = walk->code->blocks[block->id].inner_loop;
        if (loop && walk->landings[block->id].reached) walk->landings[block->id].mode = modes[loop->id];
    }
    EACH_BLOCK (block, function) {
        MachineMode served = UNKNOWN_MODE;
        for (size_t i = 0; i < block->edge_count; i++) {
            Landing *landing = landing_of(walk, &block->edges[i]);
            if (!served) served = landing->mode;
            if (landing->mode != served) landing->mode = UNKNOWN_MODE;
        }
    }
}

void emit_function(Emitter *emitter, const Function *function) {
    Module *module = emitter->module;
    Walk walk = {.emitter = emitter,
                 .instructions = module->target->instructions,
                 .code = function->machine,
                 .landings = NEW_ARRAY(module->scratch, Landing, function->block_count)};
    emitter->function = function;
    emitter->frame = &function->machine->frame;
    find_landings(&walk, function);
    choose_order(&walk, function);
    create_labels(&walk);
    if (walk.instructions->mode_of) choose_modes(&walk, function);
    emitter->mode = UNKNOWN_MODE;
    walk.instructions->enter(emitter);
    const Block *aligned_loop = NULL;
    for (size_t position = 1; position < walk.order.count; position++) {
        const Block *block = walk.order.items[position - 1], *loop = walk.code->blocks[block->id].inner_loop;
        const Landing *landing = &walk.landings[block->id];
        if (landing->reached && landing->position == position) {
            if (landing->from_below && loop && loop != aligned_loop) {
                emit_alignment(emitter, walk.instructions->loop_alignment);
                aligned_loop = loop;
            }
            emit_label(emitter, landing->label);
            emitter->mode = landing->mode;
        }
        emit_block(&walk, block, walk.order.items[position]);
    }
}
