// Moves what does not change in a loop to the block before it, inner loops first.
//
// A hoisted value holds a register for the whole loop, inner loops included. So the registers that the loop needs are
// estimated first, and a cheap op moves only while some are free, or if it frees its operand's. An op that is dearer
// than a reload always moves. So do constants and addresses, which the allocator keeps in a register only if it has
// room.
#include "opt/passes.h"

#include "opt/alias.h"
#include "opt/blocks.h"

// An op is visited once for each loop around it, up to MOST_LEVELS.
enum { MOST_LEVELS = 4, MOST_STORES = 32, RELOAD_COST = 4, SPARE_REGISTERS = 2 };

typedef enum Bank { BANK_GENERAL, BANK_VECTOR, BANK_COUNT } Bank;

typedef struct Hoisting {
    Function *function;
    Flow flow;
    Aliases aliases;
    uint32_t stamp; // the latest that was put in a value's mark
} Hoisting;

typedef struct Loop {
    const FlowLoop *shape;
    Block *before;       // the only way in, which ends in a jump
    const Block *bottom; // the last block that every round passes
    int free[BANK_COUNT];
    bool has_barrier;
    Extent stores[MOST_STORES];
    size_t store_count;
} Loop;

static Bank bank_of(const Value *value) {
    return value->type->kind == TYPE_VECTOR || element_is_float(value->type->element) ? BANK_VECTOR : BANK_GENERAL;
}

static bool is_inside(const Hoisting *hoisting, const Loop *loop, const Value *value) {
    return flow_loop_contains(&hoisting->flow, loop->shape, value->block);
}

// ---- What a loop needs and does

typedef struct Pressure {
    uint32_t loop_stamp, block_stamp;
    int invariant[BANK_COUNT], live[BANK_COUNT], peak[BANK_COUNT];
} Pressure;

static void count_use(const Hoisting *hoisting, const Loop *loop, Pressure *pressure, Value *value) {
    if (value_is_leaf(value) || value->mark == pressure->loop_stamp || value->mark == pressure->block_stamp) return;
    Bank bank = bank_of(value);
    if (!is_inside(hoisting, loop, value)) {
        value->mark = pressure->loop_stamp;
        pressure->invariant[bank]++;
    } else if (!value_is(value, OP_PARAMETER) || value->block != loop->shape->header ||
               loop->shape->header == loop->bottom) {
        value->mark = pressure->block_stamp;
        if (++pressure->live[bank] > pressure->peak[bank]) pressure->peak[bank] = pressure->live[bank];
    }
}

static void note_effect(const Hoisting *hoisting, Loop *loop, const Value *value) {
    if (is_barrier(value) || (value_is(value, OP_STORE) && loop->store_count == MOST_STORES))
        loop->has_barrier = true;
    else if (value_is(value, OP_STORE))
        loop->stores[loop->store_count++] = extent_of(&hoisting->aliases, value);
}

// In a loop of several blocks, the header's parameters are taken to be live throughout.
static void survey(Hoisting *hoisting, Loop *loop, const Blocks *blocks) {
    Pressure pressure = {.loop_stamp = ++hoisting->stamp};
    const Block *header = loop->shape->header;
    for (size_t i = 0; header != loop->bottom && i < header->parameters.count; i++)
        pressure.invariant[bank_of(header->parameters.items[i])]++;
    bool calls = false;
    for (size_t i = 0; i < blocks->count; i++) {
        const Block *block = blocks->items[i];
        pressure.block_stamp = ++hoisting->stamp;
        pressure.live[BANK_GENERAL] = pressure.live[BANK_VECTOR] = 0;
        for (const Edge *edge = block->edges; edge != block->edges + block->edge_count; edge++)
            for (size_t k = 0; k < edge->argument_count; k++)
                count_use(hoisting, loop, &pressure, edge->arguments[k].value);
        EACH_VALUE_BACKWARD (value, block) {
            if (value->mark == pressure.block_stamp) pressure.live[bank_of(value)]--;
            for (size_t k = 0; k < value->operand_count; k++) count_use(hoisting, loop, &pressure, operand(value, k));
            note_effect(hoisting, loop, value);
            calls |= value_is_call(value);
        }
    }
    const Traits *traits = &hoisting->function->module->traits;
    int registers[] = {traits->general_registers - SPARE_REGISTERS, traits->vector_registers - SPARE_REGISTERS};
    for (int bank = 0; bank < BANK_COUNT; bank++)
        loop->free[bank] = calls ? 0 : registers[bank] - pressure.invariant[bank] - pressure.peak[bank];
}

// ---- What moves

// A load from the header happens whenever the loop is entered. Any other must be unable to fault.
static bool is_invariant_load(const Hoisting *hoisting, const Loop *loop, const Value *load) {
    if (!value_is(load, OP_LOAD) || loop->has_barrier) return false;
    Extent extent = extent_of(&hoisting->aliases, load);
    for (size_t i = 0; i < loop->store_count; i++)
        if (extents_may_overlap(&loop->stores[i], &extent)) return false;
    return load->block == loop->shape->header || extent_is_in_bounds(&extent);
}

// A comparison is part of its branch or select, and a constant offset part of its accesses.
static bool is_absorbed(const Value *value) {
    if (value->type->kind == TYPE_SCALAR && value->type->element == ELEMENT_BOOL) return true;
    if (!strip_offset(value, &(uint64_t){0})) return false;
    EACH_USE (use, value)
        if (!is_address_of_access(use)) return false;
    return true;
}

// A load takes along an offset that was left for it to absorb.
static bool is_available(const Hoisting *hoisting, const Loop *loop, const Value *value, const Value *user) {
    if (!is_inside(hoisting, loop, value)) return true;
    return value_is(user, OP_LOAD) && strip_offset(value, &(uint64_t){0}) &&
           !is_inside(hoisting, loop, operand(value, 0)) && !is_inside(hoisting, loop, operand(value, 1));
}

static void move_out(const Loop *loop, Value *value) {
    value_detach(value);
    value_insert(value, loop->before, loop->before->last);
}

static void consider(const Hoisting *hoisting, Loop *loop, Value *value) {
    if (value->type->kind == TYPE_STRUCT || value_is(value, OP_FIELD)) return;
    Bank bank = bank_of(value);
    int needed = 1;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *source = operand(value, i);
        if (!is_available(hoisting, loop, source, value)) return;
        if (!value_is_leaf(source) && !is_inside(hoisting, loop, source) && value_has_one_use(source) &&
            bank_of(source) == bank)
            needed--;
    }
    if (value_is_pure(value) ? is_absorbed(value) : !is_invariant_load(hoisting, loop, value)) return;
    if (needed > 0 && loop->free[bank] < needed && value_cost(value) <= RELOAD_COST) return;
    loop->free[bank] -= needed;
    if (value->operand_count && is_inside(hoisting, loop, operand(value, 0))) move_out(loop, operand(value, 0));
    move_out(loop, value);
}

static void hoist_from_loop(Hoisting *hoisting, const FlowLoop *shape, const Blocks *blocks) {
    const Flow *flow = &hoisting->flow;
    const FlowBlock *node = &flow->blocks[shape->header->id];
    Loop loop = {.shape = shape};
    for (size_t i = 0; i < node->predecessors.count; i++) {
        Block *source = node->predecessors.items[i].block;
        if (!flow_dominates(flow, shape->header, source)) {
            if (loop.before) return;
            loop.before = source;
            continue;
        }
        if (!loop.bottom) loop.bottom = source;
        while (!flow_dominates(flow, loop.bottom, source)) loop.bottom = flow->blocks[loop.bottom->id].dominator;
    }
    if (!loop.before || !loop.bottom) return;
    survey(hoisting, &loop, blocks);
    for (size_t i = 0; i < blocks->count; i++) {
        Block *block = blocks->items[i];
        if (flow->blocks[block->id].loop != shape) continue;
        bool every_round = flow_dominates(flow, block, loop.bottom);
        EACH_VALUE (value, block) {
            if (value_is_leaf(value))
                move_out(&loop, value);
            else if (every_round)
                consider(hoisting, &loop, value);
        }
    }
}

// Leads all ways into the loop through one block that ends in a jump. Returns whether that took a new block.
static bool gather_entries(const Flow *flow, Block *header) {
    const FlowBlock *node = &flow->blocks[header->id];
    // Predecessors are in reverse postorder, which puts the ways in before the ways back. Only a cycle with several
    // entries can add a later way in, and then nothing is hoisted from the loop.
    const Predecessor *ways = node->predecessors.items;
    size_t count = 1;
    while (!flow_dominates(flow, header, ways[count].block)) count++;
    if (count == 1 && value_is(ways->block->last, OP_JUMP)) return false;
    if (count == 1) return split_edge(ways->block, ways->edge);
    Builder builder = builder_at_end(block_create(header->function));
    block_move_after(builder.block, header->previous);
    for (size_t i = 0; i < header->parameters.count; i++)
        block_add_parameter(builder.block, header->parameters.items[i]->type);
    build_jump(&builder, header, builder.block->parameters.items, header->parameters.count);
    for (size_t i = 0; i < count; i++) ways[i].edge->target = builder.block;
    return true;
}

// Returns whether there is a loop.
static bool prepare_loops(Function *function, Flow *flow) {
    bool found = false, changed = false;
    for (size_t i = 1; i < flow->order.count; i++) {
        if (!is_loop_header(flow, flow->order.items[i])) continue;
        found = true;
        changed |= gather_entries(flow, flow->order.items[i]);
    }
    if (changed) *flow = flow_analyze(function);
    return found;
}

void hoist_invariants(Function *function) {
    if (function->first == function->last) return;
    Arena *scratch = function->module->scratch;
    Hoisting hoisting = {function, .flow = flow_analyze(function)};
    const Flow *flow = &hoisting.flow;
    remove_unreachable_blocks(function, flow);
    if (!prepare_loops(function, &hoisting.flow)) return;
    hoisting.aliases = aliases_analyze(function, flow);

    // Both by the id of a loop's header.
    Blocks *members = NEW_ARRAY(scratch, Blocks, function->block_count);
    bool *too_deep = NEW_ARRAY(scratch, bool, function->block_count);
    for (size_t i = 0; i < flow->order.count; i++) {
        Block *block = flow->order.items[i];
        for (size_t k = 0; k < block->parameters.count; k++) block->parameters.items[k]->mark = 0;
        EACH_VALUE (value, block) value->mark = 0;
        const FlowLoop *loop = flow->blocks[block->id].loop;
        for (int level = 0; loop && level < MOST_LEVELS; level++, loop = loop->parent)
            ARRAY_PUSH(scratch, &members[loop->header->id], block);
        if (loop) too_deep[loop->header->id] = true;
    }
    for (size_t i = flow->order.count; --i;) {
        const Block *header = flow->order.items[i];
        if (is_loop_header(flow, header) && !too_deep[header->id])
            hoist_from_loop(&hoisting, flow->blocks[header->id].loop, &members[header->id]);
    }
}
