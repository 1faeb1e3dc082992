// Numbers the ops in layout order, finds where each variable is live by walking back from its uses to its definition,
// and then reads each block backward for last uses, hints and register pressure.
#include "base/integer.h"
#include "codegen/allocator.h"

static void add_variable(Allocator *allocator, Value *value, uint32_t position, bool repeatable) {
    Module *module = allocator->module;
    RegisterClass kind = class_of_type(module, value->type);
    if (kind == CLASS_COUNT)
        refuse_value(allocator->function, value,
                     arena_format(allocator->arena, "%s has no register for a value of type %s", module->target->name,
                                  type_text(module, value->type)),
                     "Split it into values of smaller types.");
    value->mark = allocator->variable_count++;
    *variable_of(allocator, value) = (Variable){.value = value,
                                                .start = position,
                                                .end = position,
                                                .kind = kind,
                                                .repeatable = repeatable,
                                                .reg = NO_REGISTER,
                                                .first = NO_REGISTER,
                                                .home = NO_REGISTER,
                                                .wanted = NO_REGISTER,
                                                .memory = {LOCATION_SPILL, NO_REGISTER, (int32_t)value->mark}};
    const Value **widest = &allocator->widest[kind];
    if (!*widest || register_bytes(value->type) > register_bytes((*widest)->type)) *widest = value;
}

// All the `field`s of one result become the one that `result_value` gives, which stands right after the op.
static void add_fields(Allocator *allocator, Value *value, uint32_t position) {
    Value **fields = NEW_ARRAY(allocator->arena, Value *, value->type->field_count);
    EACH_USE (use, value) {
        Value *field = use->user;
        if (!value_is(field, OP_FIELD))
            refuse_value(allocator->function, field, "several results are used as one value", "Use each by `field`.");
        Value **kept = &fields[field->attributes[FIELD_INDEX].integer];
        if (*kept) {
            value_replace(field, *kept);
            value_remove(field);
            continue;
        }
        *kept = field;
        value_detach(field);
        value_insert(field, value->block, value->next);
        if ((size_t)field->attributes[FIELD_INDEX].integer < result_count(value))
            add_variable(allocator, field, position, false);
    }
}

// A repeatable variable that is passed on is computed straight into its place, so it need not be live for that.
static bool is_use(const Node *node, const Input *input) {
    return !input->variable->repeatable || node->value->op->code >= OP_COUNT;
}

static Node passing_node(Allocator *allocator, const Value *value) {
    bool jumps = value_is(value, OP_JUMP);
    const Use *uses = jumps ? value->block->edges->arguments : value->operands;
    uint32_t count = jumps ? value->block->edges->argument_count : value->operand_count;
    Node node = {value, NEW_ARRAY(allocator->arena, Input, count), count, value_is_call(value)};
    for (size_t i = 0; i < count; i++) {
        node.inputs[i].variable = variable_of(allocator, uses[i].value);
        if (jumps) continue;
        Location place = operand_place(value, i);
        if (place.kind == LOCATION_REGISTER) node.inputs[i].allowed = ONLY(place.reg);
    }
    return node;
}

static Node machine_node(Allocator *allocator, const Value *value) {
    MachineInput inputs[MAX_INPUTS];
    size_t count = machine_inputs(allocator->module, value, inputs);
    const Constraints *constraints = machine_constraints(allocator->module, value);
    RegisterSet named = constraints->results[0] | constraints->results[1];
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        named |= constraints->clobbers[kind] | constraints->temporaries[kind];
    Node node = {value, arena_allocate_uninitialized(allocator->arena, count, sizeof(Input)), (uint32_t)count, false};
    for (size_t i = 0; i < count; i++) {
        node.inputs[i] = (Input){variable_of(allocator, inputs[i].value), inputs[i].allowed, inputs[i].tied, false};
        named |= inputs[i].allowed;
    }
    node.constrained = named != 0;
    return node;
}

static bool is_constant(const Value *value) {
    for (size_t i = 0; i < value->operand_count; i++)
        if (!value_has(operand(value, i), OP_FLAG_FORM) || !is_constant(operand(value, i))) return false;
    return !value_has(value, OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_UNIQUE);
}

static void add_obstacle(Allocator *allocator, const Node *node, uint32_t position) {
    Obstacle obstacle = {.position = position};
    const Value *value = node->value;
    if (value_is_call(value)) {
        for (int kind = 0; kind < CLASS_COUNT; kind++) obstacle.registers[kind] = ~allocator->abi->preserved[kind];
    } else {
        const Constraints *constraints = machine_constraints(allocator->module, value);
        for (int kind = 0; kind < CLASS_COUNT; kind++) obstacle.registers[kind] = constraints->clobbers[kind];
        for (const Input *input = node->inputs; input != node->inputs + node->input_count; input++)
            if (is_single(input->allowed)) obstacle.registers[input->variable->kind] |= input->allowed;
        for (size_t i = 0; i < result_count(value); i++)
            if (is_single(constraints->results[i]))
                obstacle.registers[class_of_type(allocator->module, result_type(value, i))] |= constraints->results[i];
    }
    ARRAY_PUSH(allocator->arena, &allocator->obstacles, obstacle);
}

// Whether the value needs no place in the code, since its users look into it.
static bool is_absorbed(const Module *module, const Value *value) {
    if (!is_read_through(module, value)) return value_has(value, OP_FLAG_FORM) || value_is(value, OP_FIELD);
    for (const Use *use = value->uses; use; use = use->next)
        if (use->user->op->code < OP_COUNT) return false;
    return true;
}

// Returns the position after the block's.
static uint32_t number_block(Allocator *allocator, Block *block, uint32_t position) {
    BlockState *state = &allocator->blocks[block->id];
    state->first = position;
    for (size_t i = 0; i < block->parameters.count; i++)
        add_variable(allocator, block->parameters.items[i], position, false);
    for (Value *value = block->first; value; value = value->next) {
        if (is_absorbed(allocator->module, value)) continue;
        Node node = value->op->code < OP_COUNT ? passing_node(allocator, value) : machine_node(allocator, value);
        if (value->type->kind == TYPE_STRUCT)
            add_fields(allocator, value, position);
        else if (result_count(value))
            add_variable(allocator, value, position, !node.input_count && !node.constrained && is_constant(value));
        for (const Input *input = node.inputs; input != node.inputs + node.input_count; input++)
            input->variable->use_count += is_use(&node, input);
        if (node.constrained) add_obstacle(allocator, &node, position);
        allocator->nodes[position++] = node;
    }
    state->last = position - 1;
    return position;
}

static void list_uses(Allocator *allocator, uint32_t node_count) {
    size_t total = 0;
    for (size_t i = 0; i < allocator->variable_count; i++) total += allocator->variables[i].use_count;
    uint32_t *room = arena_allocate_uninitialized(allocator->arena, total, sizeof *room);
    for (size_t i = 0; i < allocator->variable_count; i++) {
        Variable *variable = &allocator->variables[i];
        variable->uses = room;
        room += variable->use_count;
        variable->use_count = 0;
    }
    for (uint32_t position = 0; position < node_count; position++) {
        const Node *node = &allocator->nodes[position];
        for (const Input *input = node->inputs; input != node->inputs + node->input_count; input++)
            if (is_use(node, input))
                input->variable->uses[input->variable->use_count++] = input->variable->end = position;
    }
}

static void find_live_ins(Allocator *allocator) {
    ARRAY(const Block *) pending = {0};
    for (size_t i = 0; i < allocator->variable_count; i++) {
        Variable *variable = &allocator->variables[i];
        const Block *defining = variable->value->block;
        for (size_t k = variable->use_count; k-- && variable->uses[k] > allocator->blocks[defining->id].last;)
            ARRAY_PUSH(allocator->arena, &pending, allocator->nodes[variable->uses[k]].value->block);
        while (pending.count) {
            const Block *block = ARRAY_POP(&pending);
            BlockState *state = &allocator->blocks[block->id];
            if (block == defining || (state->live_in.count && ARRAY_LAST(&state->live_in) == variable)) continue;
            ARRAY_PUSH(allocator->arena, &state->live_in, variable);
            const FlowBlock *node = &allocator->flow.blocks[block->id];
            for (size_t k = 0; k < node->predecessors.count; k++) {
                const Block *source = node->predecessors.items[k].block;
                variable->end = (uint32_t)larger(variable->end, allocator->blocks[source->id].last);
                ARRAY_PUSH(allocator->arena, &pending, source);
            }
        }
    }
}

// The backward reading of one block. The live variables are those with the allocator's stamp.
typedef struct Scan {
    Allocator *allocator;
    int live[CLASS_COUNT];
    int *pressure;
    size_t obstacle; // those before this one lie ahead
} Scan;

static void make_live(Scan *scan, Variable *variable) {
    scan->live[variable->kind] += variable->stamp != scan->allocator->stamp;
    variable->stamp = scan->allocator->stamp;
}

// An argument would like its parameter's register, most of all on a loop's way back.
static void hint_arguments(Allocator *allocator, const Node *jump) {
    const Block *source = jump->value->block, *target = source->edges->target;
    bool backward = allocator->blocks[target->id].first <= allocator->blocks[source->id].first;
    for (size_t i = 0; i < jump->input_count; i++) {
        Variable *argument = jump->inputs[i].variable;
        if (backward || !argument->hint) argument->hint = variable_of(allocator, target->parameters.items[i]);
    }
}

// An input that dies would like what the result would, so that a whole chain of ops stays in one register.
static void hint_input(const Input *input, const Variable *result) {
    Variable *variable = input->variable;
    if (input->allowed && !is_single(input->allowed)) variable->unfit |= ~input->allowed;
    if (is_single(input->allowed)) {
        variable->wanted = lowest_register(variable->kind, input->allowed);
    } else if (input->last && result && result->kind == variable->kind && !variable->hint) {
        variable->hint = result->hint;
        variable->wanted = result->wanted;
    }
}

static void scan_node(Scan *scan, Node *node) {
    Allocator *allocator = scan->allocator;
    const Value *value = node->value;
    const Constraints *constraints = value->op->code < OP_COUNT ? NULL : machine_constraints(allocator->module, value);
    int results[CLASS_COUNT] = {0}, across[CLASS_COUNT];
    const Variable *first_result = NULL;
    for (size_t i = result_count(value); i--;) {
        const Value *result = result_value(value, i);
        if (!result) continue;
        first_result = variable_of(allocator, result);
        scan->live[first_result->kind] -= first_result->stamp == allocator->stamp;
        results[first_result->kind]++;
    }
    for (int kind = 0; kind < CLASS_COUNT; kind++) across[kind] = scan->live[kind];

    if (value_is(value, OP_JUMP)) hint_arguments(allocator, node);
    for (Input *input = node->inputs; input != node->inputs + node->input_count; input++) {
        input->last = input->variable->stamp != allocator->stamp;
        hint_input(input, first_result);
    }
    for (const Input *input = node->inputs; input != node->inputs + node->input_count; input++)
        if (is_use(node, input)) make_live(scan, input->variable);

    const Obstacle *obstacle = node->constrained ? &allocator->obstacles.items[--scan->obstacle] : NULL;
    if (!scan->pressure) return;
    bool early = constraints && (constraints->early || constraints->paired);
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        int64_t needed = larger(scan->live[kind], (early ? scan->live[kind] : across[kind]) + results[kind]);
        if (obstacle) {
            int taken = __builtin_popcountll(obstacle->registers[kind] & allocator->allocatable[kind]);
            needed =
                constraints ? needed + taken + constraints->temporaries[kind] : larger(needed, across[kind] + taken);
        }
        scan->pressure[kind] = (int)larger(scan->pressure[kind], needed);
    }
}

static void scan_blocks(Allocator *allocator) {
    size_t obstacle = allocator->obstacles.count;
    for (const Block *block = allocator->function->last; block; block = block->previous) {
        const BlockState *state = &allocator->blocks[block->id];
        const FlowLoop *loop = allocator->flow.blocks[block->id].loop;
        BlockState *header = loop ? &allocator->blocks[loop->header->id] : NULL;
        Scan scan = {.allocator = allocator, .pressure = header ? header->pressure : NULL, .obstacle = obstacle};
        allocator->stamp++;
        for (size_t i = 0; i < block->edge_count; i++) {
            const BlockState *target = &allocator->blocks[block->edges[i].target->id];
            for (size_t k = 0; k < target->live_in.count; k++) make_live(&scan, target->live_in.items[k]);
        }
        for (uint32_t position = state->last + 1; position-- > state->first;)
            scan_node(&scan, &allocator->nodes[position]);
        obstacle = scan.obstacle;
        if (!header) continue;
        header->loop_last = (uint32_t)larger(header->loop_last, state->last);
        if (header != state || !loop->parent) continue;
        BlockState *outer = &allocator->blocks[loop->parent->header->id];
        outer->loop_last = (uint32_t)larger(outer->loop_last, header->loop_last);
        for (int kind = 0; kind < CLASS_COUNT; kind++)
            outer->pressure[kind] = (int)larger(outer->pressure[kind], header->pressure[kind]);
    }
}

void analyze_liveness(Allocator *allocator) {
    Function *function = allocator->function;
    allocator->flow = flow_analyze(function);
    allocator->blocks = NEW_ARRAY(allocator->arena, BlockState, function->block_count);
    size_t value_count = 0;
    EACH_BLOCK (block, function) {
        value_count += block->parameters.count;
        EACH_VALUE (value, block) value_count += !value_has(value, OP_FLAG_FORM);
    }
    allocator->variables = arena_allocate_uninitialized(allocator->arena, value_count, sizeof(Variable));
    allocator->nodes = arena_allocate_uninitialized(allocator->arena, value_count, sizeof(Node));
    uint32_t position = 0;
    EACH_BLOCK (block, function) position = number_block(allocator, block, position);
    list_uses(allocator, position);
    find_live_ins(allocator);
    scan_blocks(allocator);
}

static uint32_t uses_before(const Variable *variable, uint32_t position) {
    uint32_t low = 0, high = variable->use_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (variable->uses[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Since loops are contiguous, the list of uses is enough: look ahead in the loop, then around its back edge, and then
// do the same in the loop outside.
uint64_t next_use(const Allocator *allocator, const Variable *variable, uint32_t position) {
    uint32_t passed = uses_before(variable, position);
    uint32_t ahead = passed < variable->use_count ? variable->uses[passed] : UINT32_MAX;
    uint64_t exits = 0;
    for (const FlowLoop *loop = allocator->flow.blocks[allocator->block->id].loop; loop; loop = loop->parent) {
        const BlockState *header = &allocator->blocks[loop->header->id];
        if (ahead <= header->loop_last) break;
        if (variable->start < header->first && passed && variable->uses[passed - 1] >= header->first)
            return exits + (header->loop_last + 1 - position) +
                   (variable->uses[uses_before(variable, header->first)] - header->first);
        exits += LOOP_EXIT_DISTANCE;
    }
    return exits + (ahead - position);
}
