// The blocks are visited in reverse postorder, with a short list of what memory is known to hold. A block starts with
// the facts that all its predecessors agree on; the value of such a fact dominates it. Nothing is known at the start of
// a loop, so no value is made to live across one.
#include "opt/passes.h"

#include "base/integer.h"
#include "ir/scalar.h"
#include "opt/alias.h"
#include "opt/blocks.h"

#include <string.h>

// A value that was loaded longer ago would probably have left its register.
enum { MOST_FACTS = 24 };

typedef struct Fact {
    Extent extent;
    Value *value;
} Fact;

typedef struct Facts {
    Fact *items; // the oldest first
    size_t count;
} Facts;

static Value *find_fact(const Facts *facts, const Extent *extent) {
    for (size_t i = facts->count; i--;)
        if (facts->items[i].extent.size == extent->size && extent_covers(&facts->items[i].extent, extent))
            return facts->items[i].value;
    return NULL;
}

static void add_fact(Facts *facts, Fact fact) {
    if (facts->count == MOST_FACTS) memmove(facts->items, facts->items + 1, --facts->count * sizeof fact);
    facts->items[facts->count++] = fact;
}

static void forget_overlapping(Facts *facts, const Extent *extent) {
    size_t kept = 0;
    for (size_t i = 0; i < facts->count; i++)
        if (!extents_may_overlap(&facts->items[i].extent, extent)) facts->items[kept++] = facts->items[i];
    facts->count = kept;
}

// A block that is not yet visited has no facts.
static void inherit_facts(Facts *facts, const FlowBlock *node, const Facts *at_end) {
    facts->count = 0;
    if (!node->predecessors.count) return;
    const Facts *first = &at_end[node->predecessors.items[0].block->id];
    for (size_t i = 0; i < first->count; i++) {
        Fact fact = first->items[i];
        size_t agreeing = 1;
        while (agreeing < node->predecessors.count &&
               find_fact(&at_end[node->predecessors.items[agreeing].block->id], &fact.extent) == fact.value)
            agreeing++;
        if (agreeing == node->predecessors.count) add_fact(facts, fact);
    }
}

static Value *read_constant(Value *load, const Extent *extent) {
    if (!extent_is_read_only(extent) || !extent_is_in_bounds(extent) || load->type->kind != TYPE_SCALAR) return NULL;
    const Global *global = extent->object->global;
    if (global->produce || global->addresses.count) return NULL;
    Builder builder = builder_before(load);
    bool big_endian = builder_module(&builder)->traits.big_endian;
    uint64_t bits = global->bytes ? read_integer(global->bytes + extent->offset, (size_t)extent->size, big_endian) : 0;
    return build_bits(&builder, load->type, load->type->element == ELEMENT_BOOL ? bits != 0 : bits);
}

static void visit_access(Facts *facts, Value *access, Extent extent) {
    Value *held = find_fact(facts, &extent);
    if (value_is(access, OP_STORE)) {
        // To store a bool that was loaded makes any true byte a 1.
        if (held == operand(access, 1) && held->type->element != ELEMENT_BOOL) {
            value_remove(access);
            return;
        }
        forget_overlapping(facts, &extent);
        add_fact(facts, (Fact){extent, operand(access, 1)});
        return;
    }
    held = held && can_reinterpret(held->type, access->type) ? reinterpret(access, held, access->type)
                                                             : read_constant(access, &extent);
    if (held) {
        substitute(access, held);
        value_remove(access);
    } else {
        add_fact(facts, (Fact){extent, access});
    }
}

void forward_loads(Function *function) {
    if (!function_has_op(function, OP_LOAD)) return;
    Arena *scratch = function->module->scratch;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    Aliases aliases = aliases_analyze(function, &flow);
    Facts *at_end = NEW_ARRAY(scratch, Facts, function->block_count);
    Facts facts = {NEW_ARRAY(scratch, Fact, MOST_FACTS), 0};
    for (size_t i = 0; i < flow.order.count; i++) {
        Block *block = flow.order.items[i];
        inherit_facts(&facts, &flow.blocks[block->id], at_end);
        EACH_VALUE (value, block) {
            if (is_access(value))
                visit_access(&facts, value, extent_of(&aliases, value));
            else if (is_barrier(value))
                facts.count = 0;
        }
        at_end[block->id] = (Facts){arena_copy(scratch, facts.items, facts.count, sizeof(Fact)), facts.count};
    }
}
