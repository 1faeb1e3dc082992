// A value is replaced by an equal one that dominates it. The blocks are visited in a preorder of the dominator tree, so
// the table needs only the latest of each set of equal values: once that one stops dominating, it never does again.
//
// A value that lives across a loop takes a register from it, and a kernel's inner loop has none to spare. So the blocks
// are split into regions that no loop starts or ends in, and values merge only within one. Loads are left alone for the
// same reason: whoever repeats one has chosen not to hold its result.
#include "opt/value_numbering.h"

#include "opt/blocks.h"
#include "opt/passes.h"

#include <string.h>

// Larger literals are weights, which should not be paged in. They are equal if they are the same memory.
enum { LARGEST_COMPARED_DATA = 1024 };

typedef struct Numbering {
    Flow flow;
    uint32_t *regions; // by block id; from 1
    Value **slots;     // open addressing, and never more than half full
    size_t slot_mask;
} Numbering;

static uint32_t *find_regions(const Function *function, const Flow *flow) {
    uint32_t *regions = NEW_ARRAY(function->module->scratch, uint32_t, function->block_count);
    for (size_t i = 0; i < flow->order.count; i++) {
        const Block *block = flow->order.items[i];
        const FlowBlock *node = &flow->blocks[block->id];
        uint32_t region = node->dominator ? regions[node->dominator->id] : 0;
        for (size_t k = 0; k < node->predecessors.count; k++) {
            // The source of a backward edge has no region yet.
            uint32_t source = node->predecessors.items[k].block->id;
            if (regions[source] != region || flow->blocks[source].loop != node->loop) region = 0;
        }
        regions[block->id] = region ? region : block->id + 1;
    }
    return regions;
}

// Operand `index`, with those that commute in a fixed order.
static const Value *ordered_operand(const Value *value, size_t index) {
    bool swapped = index < 2 && value_has(value, OP_FLAG_COMMUTATIVE) && operand(value, 0)->id > operand(value, 1)->id;
    return operand(value, swapped ? 1 - index : index);
}

static uint64_t hash_data(const Data *data) {
    return data->size <= LARGEST_COMPARED_DATA ? hash_bytes(0, data->bytes, data->size) : (uintptr_t)data->bytes;
}

static bool same_data(const Data *left, const Data *right) {
    if (left->size != right->size) return false;
    return !left->size || left->bytes == right->bytes ||
           (left->size <= LARGEST_COMPARED_DATA && !memcmp(left->bytes, right->bytes, left->size));
}

uint64_t hash_value(const Value *value, uint32_t region) {
    uint64_t hash = hash_word((uintptr_t)value->type, (uint64_t)region << 32 | (uint64_t)value->op->code << 20);
    for (size_t i = 0; i < value->operand_count; i++) hash = hash_word(hash, ordered_operand(value, i)->id);
    for (size_t i = 0; i < value->op->attribute_count; i++) {
        Attribute attribute = value->attributes[i];
        hash = hash_word(hash,
                         value->op->attributes[i].kind == ATTRIBUTE_DATA ? hash_data(attribute.data) : attribute.bits);
    }
    return hash;
}

static bool same_value(const Value *left, const Value *right) {
    if (left->op != right->op || left->type != right->type || left->operand_count != right->operand_count) return false;
    for (size_t i = 0; i < left->operand_count; i++)
        if (ordered_operand(left, i) != ordered_operand(right, i)) return false;
    for (size_t i = 0; i < left->op->attribute_count; i++) {
        Attribute x = left->attributes[i], y = right->attributes[i];
        if (left->op->attributes[i].kind == ATTRIBUTE_DATA ? !same_data(x.data, y.data) : x.bits != y.bits)
            return false;
    }
    return true;
}

// The slot of the equal value in the same region, or an empty one.
static Value **find_slot(const Numbering *numbering, const Value *value) {
    uint32_t region = numbering->regions[value->block->id];
    for (size_t probe = (size_t)hash_value(value, region);; probe++) {
        Value **slot = &numbering->slots[probe & numbering->slot_mask];
        if (!*slot || (same_value(*slot, value) && numbering->regions[(*slot)->block->id] == region)) return slot;
    }
}

// A loop's step stays where it is. In the place of an equal address it would come before other uses of the counter,
// which would then need a second register and a move.
static bool is_step(const Value *value) {
    return value_is(value, OP_ADD) && value_is(operand(value, 0), OP_PARAMETER) &&
           value_is(operand(value, 1), OP_CONST) && value_is_carried(value);
}

static void number_block(const Numbering *numbering, Block *block) {
    EACH_VALUE (value, block) {
        if (!value_is_pure(value) || value_has(value, OP_FLAG_FORM)) continue;
        Value **slot = find_slot(numbering, value);
        if (*slot && flow_dominates(&numbering->flow, (*slot)->block, block) && !is_step(value)) {
            value_replace(value, *slot);
            value_remove(value);
        } else {
            *slot = value;
        }
    }
}

void number_values(Function *function) {
    if (!function->first) return;
    Arena *scratch = function->module->scratch;
    size_t slot_count = 2;
    while (slot_count / 2 < function->value_count) slot_count *= 2;
    Flow flow = flow_analyze(function);
    Numbering numbering = {.flow = flow, .regions = find_regions(function, &flow), .slot_mask = slot_count - 1};
    numbering.slots = NEW_ARRAY(scratch, Value *, slot_count);

    Block **preorder = dominator_preorder(function, &flow);
    for (size_t i = 0; i < flow.order.count; i++) number_block(&numbering, preorder[i]);
}
