// A slot that is only loaded from and stored to, at constant offsets, falls into parts, and each part that is always
// accessed whole becomes a variable. A variable gets a parameter in those blocks of its stores' iterated dominance
// frontier (Cytron and others) at whose start it is live. One walk down the dominator tree then replaces each load by
// the latest definition that dominates it.
#include "opt/passes.h"

#include "opt/alias.h"
#include "opt/blocks.h"

#include <stdlib.h>

typedef struct Access {
    Value *value; // a load or a store
    int64_t offset;
} Access;

typedef struct Definition Definition;
struct Definition {
    Value *value;
    const Block *block;
    Definition *earlier;
};

typedef struct Variable {
    const Type *type;
    const Access *accesses;
    size_t access_count;
    Definition *latest;
} Variable;

typedef ARRAY(Variable *) Variables;

typedef struct BlockFacts {
    Blocks frontier;
    Variables merged; // one for each of the parameters that were added, which are the last
    // Each of these holds for the variable that it points to.
    const Variable *stores, *live, *in_frontier;
    uint32_t first_store; // its position
} BlockFacts;

typedef struct Promotion {
    Function *function;
    Arena *scratch;
    Variables variables;
    Variable **accessed; // by the id of a load or a store
    Values addresses;    // of the slots that have variables, each after its operands
    Flow flow;
    BlockFacts *blocks;
    Blocks pending, candidates;
} Promotion;

// ---- Finding variables

static int compare_accesses(const void *left, const void *right) {
    const Access *x = left, *y = right;
    if (x->offset != y->offset) return x->offset < y->offset ? -1 : 1;
    return (x->value->id > y->value->id) - (x->value->id < y->value->id);
}

static void split_into_variables(Promotion *promotion, const Access *accesses, size_t count) {
    for (size_t start = 0, end; start < count; start = end) {
        const Type *type = access_type(accesses[start].value);
        int64_t limit = accesses[start].offset + 1;
        bool whole = true;
        for (end = start; end < count && accesses[end].offset < limit; end++) {
            const Type *other = access_type(accesses[end].value);
            whole &= accesses[end].offset == accesses[start].offset && can_reinterpret(other, type);
            int64_t reach = accesses[end].offset + (int64_t)type_bytes(other);
            if (reach > limit) limit = reach;
        }
        if (!whole) continue;
        Variable *variable = NEW(promotion->scratch, Variable);
        *variable = (Variable){type, accesses + start, .access_count = end - start};
        ARRAY_PUSH(promotion->scratch, &promotion->variables, variable);
        for (size_t i = start; i < end; i++) promotion->accessed[accesses[i].value->id] = variable;
    }
}

static void examine_slot(Promotion *promotion, Value *slot) {
    Arena *scratch = promotion->scratch;
    uint64_t size = slot->attributes[SLOT_SIZE].bits;
    ARRAY(Access) addresses = {0}, accesses = {0};
    ARRAY_PUSH(scratch, &addresses, (Access){slot, 0});
    for (size_t i = 0; i < addresses.count; i++) {
        Access address = addresses.items[i];
        EACH_USE (use, address.value) {
            uint64_t offset = (uint64_t)address.offset;
            if (is_address_of_access(use)) {
                if (offset > size || type_bytes(access_type(use->user)) > size - offset) return;
                ARRAY_PUSH(scratch, &accesses, (Access){use->user, address.offset});
            } else if (strip_offset(use->user, &offset) == address.value) {
                ARRAY_PUSH(scratch, &addresses, (Access){use->user, (int64_t)offset});
            } else {
                return;
            }
        }
    }
    if (accesses.count) qsort(accesses.items, accesses.count, sizeof(Access), compare_accesses);
    split_into_variables(promotion, accesses.items, accesses.count);
    for (size_t i = 0; i < addresses.count; i++) ARRAY_PUSH(scratch, &promotion->addresses, addresses.items[i].value);
}

// ---- Placing parameters

static void find_frontiers(Promotion *promotion) {
    const Flow *flow = &promotion->flow;
    for (size_t i = 1; i < flow->order.count; i++) {
        Block *join = flow->order.items[i];
        const FlowBlock *node = &flow->blocks[join->id];
        for (size_t k = 0; k < node->predecessors.count; k++) {
            const Block *block = node->predecessors.items[k].block;
            for (; block != node->dominator; block = flow->blocks[block->id].dominator) {
                Blocks *frontier = &promotion->blocks[block->id].frontier;
                if (frontier->count && ARRAY_LAST(frontier) == join) break;
                ARRAY_PUSH(promotion->scratch, frontier, join);
            }
        }
    }
}

static void find_candidates(Promotion *promotion, const Variable *variable) {
    for (size_t i = 0; i < variable->access_count; i++) {
        const Value *store = variable->accesses[i].value;
        if (!value_is(store, OP_STORE)) continue;
        BlockFacts *facts = &promotion->blocks[store->block->id];
        if (facts->stores != variable) ARRAY_PUSH(promotion->scratch, &promotion->pending, store->block);
        if (facts->stores != variable || store->mark < facts->first_store) facts->first_store = store->mark;
        facts->stores = variable;
    }
    while (promotion->pending.count) {
        const Blocks *frontier = &promotion->blocks[ARRAY_POP(&promotion->pending)->id].frontier;
        for (size_t i = 0; i < frontier->count; i++) {
            BlockFacts *facts = &promotion->blocks[frontier->items[i]->id];
            if (facts->in_frontier == variable) continue;
            facts->in_frontier = variable;
            ARRAY_PUSH(promotion->scratch, &promotion->candidates, frontier->items[i]);
            ARRAY_PUSH(promotion->scratch, &promotion->pending, frontier->items[i]);
        }
    }
}

static void mark_live(Promotion *promotion, const Variable *variable, Block *block) {
    if (promotion->blocks[block->id].live == variable) return;
    promotion->blocks[block->id].live = variable;
    ARRAY_PUSH(promotion->scratch, &promotion->pending, block);
}

static void find_live_blocks(Promotion *promotion, const Variable *variable) {
    for (size_t i = 0; i < variable->access_count; i++) {
        const Value *load = variable->accesses[i].value;
        const BlockFacts *facts = &promotion->blocks[load->block->id];
        if (value_is(load, OP_LOAD) && (facts->stores != variable || load->mark < facts->first_store))
            mark_live(promotion, variable, load->block);
    }
    while (promotion->pending.count) {
        const FlowBlock *node = &promotion->flow.blocks[ARRAY_POP(&promotion->pending)->id];
        for (size_t i = 0; i < node->predecessors.count; i++) {
            Block *source = node->predecessors.items[i].block;
            if (promotion->blocks[source->id].stores != variable) mark_live(promotion, variable, source);
        }
    }
}

static void place_parameters(Promotion *promotion, Variable *variable) {
    find_candidates(promotion, variable);
    if (promotion->candidates.count) find_live_blocks(promotion, variable);
    while (promotion->candidates.count) {
        Block *block = ARRAY_POP(&promotion->candidates);
        BlockFacts *facts = &promotion->blocks[block->id];
        if (facts->live != variable) continue;
        block_add_parameter(block, variable->type);
        ARRAY_PUSH(promotion->scratch, &facts->merged, variable);
    }
}

// ---- Renaming

static void define(Promotion *promotion, Variable *variable, Value *value, const Block *block) {
    Definition *definition = NEW(promotion->scratch, Definition);
    *definition = (Definition){value, block, variable->latest};
    variable->latest = definition;
}

// What was never stored may be anything, and is zero.
static Value *current_value(Promotion *promotion, Variable *variable, const Block *block) {
    while (variable->latest && !flow_dominates(&promotion->flow, variable->latest->block, block))
        variable->latest = variable->latest->earlier;
    if (!variable->latest) {
        Builder builder = builder_before(promotion->function->first->first);
        define(promotion, variable, build_bits(&builder, variable->type, 0), builder.block);
    }
    return variable->latest->value;
}

static void rename_in_block(Promotion *promotion, Block *block) {
    const Variables *merged = &promotion->blocks[block->id].merged;
    for (size_t i = 0; i < merged->count; i++)
        define(promotion, merged->items[i], block->parameters.items[block->parameters.count - merged->count + i],
               block);
    EACH_VALUE (value, block) {
        Variable *variable = is_access(value) ? promotion->accessed[value->id] : NULL;
        if (!variable) continue;
        if (value_is(value, OP_STORE))
            define(promotion, variable, reinterpret(value, operand(value, 1), variable->type), block);
        else
            substitute(value, reinterpret(value, current_value(promotion, variable, block), value->type));
        value_remove(value);
    }
    for (Edge *edge = block->edges; edge != block->edges + block->edge_count; edge++) {
        merged = &promotion->blocks[edge->target->id].merged;
        for (size_t i = 0; i < merged->count; i++)
            edge_add_argument(block, edge, current_value(promotion, merged->items[i], block));
    }
}

void promote_slots(Function *function) {
    Arena *scratch = function->module->scratch;
    Values slots = {0};
    EACH_BLOCK (block, function) {
        uint32_t position = 0;
        EACH_VALUE (value, block) {
            value->mark = position++;
            if (value_is(value, OP_SLOT)) ARRAY_PUSH(scratch, &slots, value);
        }
    }
    if (!slots.count) return;
    Promotion promotion = {function, scratch, .flow = flow_analyze(function)};
    remove_unreachable_blocks(function, &promotion.flow);
    promotion.accessed = NEW_ARRAY(scratch, Variable *, function->value_count);
    for (size_t i = 0; i < slots.count; i++)
        if (slots.items[i]->block) examine_slot(&promotion, slots.items[i]);
    if (!promotion.variables.count) return;

    promotion.blocks = NEW_ARRAY(scratch, BlockFacts, function->block_count);
    find_frontiers(&promotion);
    for (size_t i = 0; i < promotion.variables.count; i++) place_parameters(&promotion, promotion.variables.items[i]);
    Block **preorder = dominator_preorder(function, &promotion.flow);
    for (size_t i = 0; i < promotion.flow.order.count; i++) rename_in_block(&promotion, preorder[i]);
    while (promotion.addresses.count) {
        Value *address = ARRAY_POP(&promotion.addresses);
        if (!address->uses) value_remove(address);
    }
}
