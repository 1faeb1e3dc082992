// Jump threading and loop rotation are one change: a small block is copied into a predecessor. What the block defines
// then has two definitions, so those of its values that are used elsewhere first go through slots, and promoting these
// afterwards restores the SSA form.
#include "opt/passes.h"

#include "ir/clone.h"
#include "ir/evaluate.h"
#include "opt/blocks.h"

enum { LARGEST_THREADED = 6, LARGEST_ROTATED = 16, MOST_PARAMETERS = 64, THREADING_ROUNDS = 3 };

typedef struct Copy {
    Block *block;
    Predecessor into;
} Copy;
typedef ARRAY(Copy) Copies;

static bool can_copy(const Block *block, int budget) {
    for (size_t i = 0; i < block->parameters.count; i++)
        if (block->parameters.items[i]->type->kind == TYPE_STRUCT) return false;
    EACH_VALUE (value, block) {
        budget -= value_cost(value);
        if (budget < 0 || value_has(value, OP_FLAG_UNIQUE) || value->type->kind == TYPE_STRUCT) return false;
    }
    return block->parameters.count <= MOST_PARAMETERS;
}

// A leaf needs no slot, since it can stand in the entry block.
static void demote(Value *value, Value *before) {
    Block *block = value->block, *entry = block->function->first;
    Value *slot = NULL;
    EACH_USE (use, value) {
        if (use->user->block == block) continue;
        if (value_is_leaf(value)) {
            value_detach(value);
            value_insert(value, entry, entry->first);
            return;
        }
        Builder builder = builder_before(entry->first);
        Attribute layout[] = {attribute_integer((int64_t)type_bytes(value->type)), attribute_integer(1)};
        if (!slot) slot = build(&builder, OP_SLOT, NULL, NULL, 0, layout);
        builder = builder_before(use->user);
        use_set(use, build_load(&builder, value->type, slot));
    }
    Builder builder = builder_before(before);
    if (slot) build_store(&builder, slot, value);
}

static void demote_block(Block *block) {
    for (size_t i = 0; i < block->parameters.count; i++) demote(block->parameters.items[i], block->last);
    EACH_VALUE (value, block) demote(value, block->last);
}

static void copy_into(Cloner *cloner, const Block *block, Block *source) {
    *cloner->builder = builder_at_end(source);
    EACH_VALUE (value, block)
        for (size_t i = 0; i < value->operand_count; i++) cloner->copies[operand(value, i)->id] = operand(value, i);
    for (const Edge *edge = block->edges; edge != block->edges + block->edge_count; edge++)
        for (size_t i = 0; i < edge->argument_count; i++)
            cloner->copies[edge->arguments[i].value->id] = edge->arguments[i].value;
    for (size_t i = 0; i < block->parameters.count; i++)
        cloner->copies[block->parameters.items[i]->id] = source->edges->arguments[i].value;
    block_reset_edges(source, 0);
    value_remove(source->last);
    clone_block(cloner, block, NULL);
}

// The copies of one block are adjacent. Each goes to a new block on its edge, which `fuse_blocks` joins to the source.
static void make_copies(Function *function, Copies copies) {
    for (Copy *copy = copies.items; copy != copies.items + copies.count; copy++)
        copy->into.block = split_edge(copy->into.block, copy->into.edge);
    for (size_t i = 0; i < copies.count; i++)
        if (!i || copies.items[i].block != copies.items[i - 1].block) demote_block(copies.items[i].block);
    Builder builder;
    Cloner cloner = cloner_create(&builder, function);
    for (size_t i = 0; i < copies.count; i++) copy_into(&cloner, copies.items[i].block, copies.items[i].into.block);
    promote_slots(function);
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    update_all_known(&flow);
}

// ---- Jump threading

// Whether the value is constant when the edge is taken, looking through `depth` ops.
static bool is_constant_along(const Edge *edge, const Value *value, int depth) {
    if (value_is(value, OP_CONST)) return true;
    if (value->block != edge->target) return false;
    if (value_is(value, OP_PARAMETER)) return value_is(edge->arguments[value->mark].value, OP_CONST);
    if (!depth || !can_evaluate_lane(value)) return false;
    for (size_t i = 0; i < value->operand_count; i++)
        if (!is_constant_along(edge, operand(value, i), depth - 1)) return false;
    return true;
}

static bool thread_constant_arguments(Function *function, const Flow *flow) {
    Copies copies = {0};
    for (size_t i = 1; i < flow->order.count; i++) {
        Block *block = flow->order.items[i];
        const FlowBlock *node = &flow->blocks[block->id];
        // A way past a loop's header would give the loop a second entry.
        if (block->edge_count != 2 || !block->parameters.count || is_loop_header(flow, block) ||
            !can_copy(block, LARGEST_THREADED))
            continue;
        for (uint32_t k = 0; k < block->parameters.count; k++) block->parameters.items[k]->mark = k;
        for (size_t k = 0; k < node->predecessors.count; k++)
            if (is_constant_along(node->predecessors.items[k].edge, operand(block->last, 0), 2))
                ARRAY_PUSH(function->module->scratch, &copies, (Copy){block, node->predecessors.items[k]});
    }
    if (copies.count) make_copies(function, copies);
    return copies.count;
}

// Below an edge of a branch that is the only way into its target, the condition is known.
static bool decide_repeated_branches(Function *function, const Flow *flow) {
    typedef struct {
        const Block *below;
        bool truth;
    } Outcome;
    Outcome *outcomes = NEW_ARRAY(function->module->scratch, Outcome, function->value_count);
    Block **preorder = dominator_preorder(function, flow);
    bool changed = false;
    for (size_t i = 1; i < flow->order.count; i++) {
        Block *block = preorder[i];
        const FlowBlock *node = &flow->blocks[block->id];
        Predecessor way = node->predecessors.items[0];
        if (node->predecessors.count == 1 && value_is(way.block->last, OP_BRANCH))
            outcomes[operand(way.block->last, 0)->id] = (Outcome){block, way.edge == way.block->edges};
        if (!value_is(block->last, OP_BRANCH)) continue;
        Outcome outcome = outcomes[operand(block->last, 0)->id];
        if (!outcome.below || !flow_dominates(flow, outcome.below, block)) continue;
        keep_only_edge(block, !outcome.truth);
        changed = true;
    }
    return changed;
}

void thread_jumps(Function *function) {
    for (int round = 0; round < THREADING_ROUNDS && function->first != function->last; round++) {
        Flow flow = flow_analyze(function);
        remove_unreachable_blocks(function, &flow);
        if (!thread_constant_arguments(function, &flow) && !decide_repeated_branches(function, &flow)) return;
        simplify(function);
        fuse_blocks(function);
    }
}

// ---- Loop rotation

static bool leaves_loop(const Flow *flow, const FlowLoop *loop, const Block *block) {
    return value_is(block->last, OP_BRANCH) && flow_loop_contains(flow, loop, block->edges[0].target) !=
                                                   flow_loop_contains(flow, loop, block->edges[1].target);
}

// The one way into a loop that tests at its top and nowhere at its bottom, or null.
static const Predecessor *rotatable_entry(const Flow *flow, const Block *header) {
    const FlowBlock *node = &flow->blocks[header->id];
    if (!leaves_loop(flow, node->loop, header) || !can_copy(header, LARGEST_ROTATED)) return NULL;
    const Predecessor *entry = NULL;
    for (size_t i = 0; i < node->predecessors.count; i++) {
        const Predecessor *way = &node->predecessors.items[i];
        bool returns = flow_dominates(flow, header, way->block);
        if (returns ? leaves_loop(flow, node->loop, way->block) : entry != NULL) return NULL;
        if (!returns) entry = way;
    }
    return entry;
}

void rotate_loops(Function *function) {
    if (function->first == function->last) return;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    Copies copies = {0};
    Blocks headers = {0};
    for (size_t i = 1; i < flow.order.count; i++) {
        Block *header = flow.order.items[i];
        if (is_loop_header(&flow, header) && rotatable_entry(&flow, header))
            ARRAY_PUSH(function->module->scratch, &headers, header);
    }
    if (!headers.count) return;
    // A successor that heads another loop must not become the header of both, nor gain a second way in.
    for (size_t i = 0; i < headers.count; i++)
        for (size_t k = 0; k < 2; k++) split_edge(headers.items[i], &headers.items[i]->edges[k]);
    flow = flow_analyze(function);
    for (size_t i = 0; i < headers.count; i++) {
        const Predecessor *entry = rotatable_entry(&flow, headers.items[i]);
        if (entry) ARRAY_PUSH(function->module->scratch, &copies, (Copy){headers.items[i], *entry});
    }
    make_copies(function, copies);
    fuse_blocks(function);
}
