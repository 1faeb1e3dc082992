// Each load goes up to where the load stood that came `loads_ahead` before it, so no more than that many are early at
// any point. It passes neither a write nor what computes its address.
#include "codegen/schedule.h"

#include "codegen/machine.h"

static bool is_vector_load(const Module *module, const Value *value) {
    return value_has(value, OP_FLAG_READS) && !value_has(value, OP_FLAG_WRITES) &&
           class_of_type(module, value->type) == CLASS_VECTOR;
}

// The marks of the block's values so far must be their positions.
static bool is_ready_at(const Value *value, const Value *place) {
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *part = operand(value, i);
        bool ready = value_has(part, OP_FLAG_FORM)
                         ? is_ready_at(part, place)
                         : part->block != place->block || value_is(part, OP_PARAMETER) || part->mark < place->mark;
        if (!ready) return false;
    }
    return true;
}

// `places` is a ring that has, for each of the last loads, the op that followed it; null until there is one.
static void schedule_block(const Module *module, Block *block, Value **places, size_t count) {
    for (size_t i = 0; i < count; i++) places[i] = NULL;
    size_t oldest = 0;
    uint32_t position = 0;
    Value *start = block->first; // the first form of the op, or else the op
    for (Value *value = start, *next; value; value = next) {
        next = value->next;
        value->mark = position++;
        if (value_has(value, OP_FLAG_FORM)) continue;
        if (is_vector_load(module, value)) {
            Value *place = places[oldest];
            if (place && is_ready_at(value, place)) {
                for (Value *moved; (moved = start) != next;) {
                    start = moved->next;
                    value_detach(moved);
                    value_insert(moved, block, place);
                }
            }
            places[oldest] = NULL;
            oldest = (oldest + 1) % count;
        } else if (!value_is(value, OP_FIELD)) {
            for (size_t i = 0; i < count; i++)
                if (value_has(value, OP_FLAG_WRITES))
                    places[i] = NULL;
                else if (!places[i])
                    places[i] = start;
        }
        start = next;
    }
}

void schedule_loads(Function *function) {
    Module *module = function->module;
    size_t count = (size_t)module->traits.loads_ahead;
    if (!count) return;
    Value **places = NEW_ARRAY(module->scratch, Value *, count);
    EACH_BLOCK (block, function) schedule_block(module, block, places, count);
}
