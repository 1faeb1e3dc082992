// Dominators come from iterating over the reverse postorder until nothing changes (Cooper, Harvey and Kennedy). Loops
// are found innermost first, by walking back from each edge whose target dominates its source; a cycle with several
// entries is not a loop.
#include "ir/flow.h"

static Blocks block_list(Arena *arena, const Function *function) {
    return (Blocks){.items = arena_allocate_uninitialized(arena, function->block_count, sizeof(Block *)),
                    .capacity = function->block_count};
}

// Every pass on control flow starts here, so each list gets its whole room at once.
static void order_blocks(Flow *flow, const Function *function, Arena *arena) {
    uint32_t *edges_taken = NEW_ARRAY(arena, uint32_t, function->block_count);
    Blocks path = block_list(arena, function), finished = block_list(arena, function);
    size_t edge_count = 0;
    flow->blocks[function->first->id].reachable = true;
    ARRAY_PUSH(arena, &path, function->first);
    while (path.count) {
        Block *block = ARRAY_LAST(&path);
        if (edges_taken[block->id] == block->edge_count) {
            ARRAY_PUSH(arena, &finished, ARRAY_POP(&path));
            continue;
        }
        // Taking the last edge first puts the first edge's target next in the order.
        Block *target = block->edges[block->edge_count - ++edges_taken[block->id]].target;
        flow->blocks[target->id].predecessors.capacity++;
        edge_count++;
        if (flow->blocks[target->id].reachable) continue;
        flow->blocks[target->id].reachable = true;
        ARRAY_PUSH(arena, &path, target);
    }
    Predecessor *room = arena_allocate_uninitialized(arena, edge_count, sizeof *room);
    for (size_t i = finished.count; i--;) {
        FlowBlock *node = &flow->blocks[finished.items[i]->id];
        node->predecessors.items = room;
        room += node->predecessors.capacity;
    }
    flow->order = path; // which is empty again
    while (finished.count) {
        Block *block = ARRAY_POP(&finished);
        flow->blocks[block->id].position = flow->order.count;
        ARRAY_PUSH(arena, &flow->order, block);
        for (Edge *edge = block->edges; edge != block->edges + block->edge_count; edge++)
            ARRAY_PUSH(arena, &flow->blocks[edge->target->id].predecessors, (Predecessor){block, edge});
    }
}

// `passed` marks the blocks that `left` is known to dominate, so that a join of many edges climbs past each only once.
static Block *common_dominator(const Flow *flow, Block *left, Block *right, size_t *passed, size_t stamp) {
    while (left != right && passed[right->id] != stamp) {
        Block **lower = flow->blocks[left->id].position > flow->blocks[right->id].position ? &left : &right;
        passed[(*lower)->id] = stamp;
        *lower = flow->blocks[(*lower)->id].dominator;
    }
    return left;
}

static void find_dominators(Flow *flow, const Function *function, Arena *arena) {
    size_t *passed = NEW_ARRAY(arena, size_t, function->block_count), stamp = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 1; i < flow->order.count; i++) {
            FlowBlock *node = &flow->blocks[flow->order.items[i]->id];
            Block *dominator = NULL;
            stamp++;
            for (size_t k = node->predecessors.count; k--;) {
                Block *source = node->predecessors.items[k].block;
                if (source != flow->order.items[0] && !flow->blocks[source->id].dominator) continue;
                dominator = dominator ? common_dominator(flow, dominator, source, passed, stamp) : source;
            }
            changed |= dominator != node->dominator;
            node->dominator = dominator;
        }
    }
}

static void number_dominator_tree(Flow *flow, const Function *function, Arena *arena) {
    for (size_t i = flow->order.count; i--;) {
        FlowBlock *node = &flow->blocks[flow->order.items[i]->id];
        node->subtree_size++;
        if (node->dominator) flow->blocks[node->dominator->id].subtree_size += node->subtree_size;
    }
    size_t *numbered = NEW_ARRAY(arena, size_t, function->block_count);
    for (size_t i = 1; i < flow->order.count; i++) {
        FlowBlock *node = &flow->blocks[flow->order.items[i]->id];
        uint32_t parent = node->dominator->id;
        node->subtree_start = flow->blocks[parent].subtree_start + 1 + numbered[parent];
        numbered[parent] += node->subtree_size;
    }
}

static void push_predecessors(const Flow *flow, const Block *block, const Block *header, Blocks *pending,
                              Arena *arena) {
    const FlowBlock *node = &flow->blocks[block->id];
    for (size_t i = 0; i < node->predecessors.count; i++)
        if (flow_dominates(flow, header, node->predecessors.items[i].block))
            ARRAY_PUSH(arena, pending, node->predecessors.items[i].block);
}

static void find_loops(Flow *flow, Arena *arena) {
    Blocks pending = {0};
    for (size_t i = flow->order.count; i--;) {
        Block *header = flow->order.items[i];
        push_predecessors(flow, header, header, &pending, arena);
        if (!pending.count) continue;
        FlowLoop *loop = NEW(arena, FlowLoop);
        *loop = (FlowLoop){.header = header, .innermost = true};
        flow->blocks[header->id].loop = loop;
        while (pending.count) {
            Block *block = ARRAY_POP(&pending);
            FlowLoop *inner = flow->blocks[block->id].loop;
            while (inner && inner->parent) inner = inner->parent;
            if (inner == loop) continue;
            if (inner) {
                inner->parent = loop;
                loop->innermost = false;
            } else {
                flow->blocks[block->id].loop = loop;
            }
            push_predecessors(flow, inner ? inner->header : block, header, &pending, arena);
        }
    }
    for (size_t i = 0; i < flow->order.count; i++) {
        FlowLoop *loop = flow->blocks[flow->order.items[i]->id].loop;
        if (loop) loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
    }
}

Flow flow_analyze(const Function *function) {
    Arena *arena = function->module->scratch;
    Flow flow = {.blocks = NEW_ARRAY(arena, FlowBlock, function->block_count)};
    order_blocks(&flow, function, arena);
    find_dominators(&flow, function, arena);
    number_dominator_tree(&flow, function, arena);
    find_loops(&flow, arena);
    return flow;
}

bool flow_loop_contains(const Flow *flow, const FlowLoop *loop, const Block *block) {
    const FlowLoop *inner = flow->blocks[block->id].loop;
    while (inner && inner->depth > loop->depth) inner = inner->parent;
    return inner == loop;
}

Value *flow_only_argument(const FlowBlock *node, const Value *parameter, size_t index) {
    Value *only = NULL;
    for (size_t i = 0; i < node->predecessors.count; i++) {
        Value *argument = node->predecessors.items[i].edge->arguments[index].value;
        if (argument == parameter) continue;
        if (only && argument != only) return NULL;
        only = argument;
    }
    return only;
}
