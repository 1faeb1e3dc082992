// The end of allocation. A variable that is reloaded anywhere is stored once: after its definition, or further down the
// dominator tree, on the way to all its reloads, where it is still in a register and the loops are fewest. Variables
// whose lifetimes are apart share a slot.
#include "base/integer.h"
#include "codegen/allocator.h"

#include <stdlib.h>

typedef struct Spill {
    uint32_t block_position, step; // it goes before this step
    const Variable *variable;
    Register reg;
} Spill;

typedef ARRAY(Spill) Spills;

static Spill place_spill(const Allocator *allocator, const Variable *variable) {
    const Block *defining = variable->value->block;
    Spill spill = {allocator->blocks[defining->id].first, variable->first_step, variable, variable->first};
    int least_depth = flow_loop_depth(&allocator->flow, defining) + 1;
    for (const Block *block = variable->reader; block != defining;
         block = allocator->flow.blocks[block->id].dominator) {
        const BlockState *state = &allocator->blocks[block->id];
        int depth = flow_loop_depth(&allocator->flow, block);
        for (size_t i = 0; depth < least_depth && i < state->entry.count; i++) {
            if (state->entry.items[i].variable != variable) continue;
            spill = (Spill){state->first, state->body.start, variable, state->entry.items[i].reg};
            least_depth = depth;
        }
    }
    return spill;
}

static int compare_numbers(uint32_t x, uint32_t y) { return (x > y) - (x < y); }

static int compare_spills(const void *left, const void *right) {
    const Spill *x = left, *y = right;
    if (x->block_position != y->block_position) return compare_numbers(x->block_position, y->block_position);
    if (x->step != y->step) return compare_numbers(x->step, y->step);
    return compare_numbers(x->variable->value->mark, y->variable->value->mark);
}

static Spills place_spills(const Allocator *allocator) {
    Spills spills = {0};
    for (size_t i = 0; i < allocator->variable_count; i++) {
        const Variable *variable = &allocator->variables[i];
        if (variable->reader && !variable->born_in_memory)
            ARRAY_PUSH(allocator->arena, &spills, place_spill(allocator, variable));
    }
    if (spills.count) qsort(spills.items, spills.count, sizeof(Spill), compare_spills);
    return spills;
}

// A variable takes its slot, or gives it back.
typedef struct SlotEvent {
    uint32_t time, variable;
} SlotEvent;

static int compare_events(const void *left, const void *right) {
    const SlotEvent *x = left, *y = right;
    return x->time != y->time ? compare_numbers(x->time, y->time) : compare_numbers(x->variable, y->variable);
}

enum { SMALLEST_SLOT = 4, SLOT_SIZES = 8 };

static int32_t new_slot(const Allocator *allocator, int64_t *top, int64_t size) {
    int64_t offset = round_up(*top, smaller(size, allocator->abi->stack_alignment));
    *top = offset + size;
    if (*top > MAX_FRAME_BYTES)
        refuse_value(allocator->function, allocator->function->first->last, "the stack frame would take 2 GB or more",
                     "Keep large data outside the stack.");
    return (int32_t)offset;
}

// Returns the offset of each slot number, and raises `top` above them all.
static int32_t *assign_slots(const Allocator *allocator, int64_t *top) {
    Arena *arena = allocator->arena;
    ARRAY(SlotEvent) events = {0};
    for (uint32_t i = 0; i < allocator->variable_count; i++) {
        const Variable *variable = &allocator->variables[i];
        if (variable->memory.kind != LOCATION_SPILL || !(variable->reader || variable->born_in_memory)) continue;
        ARRAY_PUSH(arena, &events, (SlotEvent){2 * variable->start, i});
        ARRAY_PUSH(arena, &events, (SlotEvent){2 * variable->end + 1, i});
    }
    if (events.count) qsort(events.items, events.count, sizeof(SlotEvent), compare_events);
    int32_t *offsets = arena_allocate_uninitialized(arena, allocator->variable_count + SCRATCH_SLOTS, sizeof *offsets);
    ARRAY(int32_t) unused[SLOT_SIZES] = {0};
    for (size_t i = 0; i < events.count; i++) {
        SlotEvent event = events.items[i];
        int64_t size = larger(register_bytes(allocator->variables[event.variable].value->type), SMALLEST_SLOT);
        int order = __builtin_ctz((unsigned)size / SMALLEST_SLOT);
        if (event.time % 2)
            ARRAY_PUSH(arena, &unused[order], offsets[event.variable]);
        else
            offsets[event.variable] = unused[order].count ? ARRAY_POP(&unused[order]) : new_slot(allocator, top, size);
    }
    int64_t widest = larger(allocator->function->machine->frame.widest_register_bytes, SMALLEST_SLOT);
    for (size_t i = 0; i < SCRATCH_SLOTS; i++)
        if (allocator->scratch_used[i]) offsets[allocator->variable_count + i] = new_slot(allocator, top, widest);
    return offsets;
}

static void lay_out_frame(const Allocator *allocator, Frame *frame, int64_t local_bytes) {
    const Abi *abi = allocator->abi;
    int64_t above = abi->has_link_register && !frame->makes_calls ? 0 : abi->return_address_bytes;
    for (int kind = 0; kind < CLASS_COUNT; kind++) {
        frame->saved[kind] = allocator->touched[kind] & abi->preserved[kind];
        above += (int64_t)__builtin_popcountll(frame->saved[kind]) * abi->preserved_bytes[kind];
    }
    if (abi->back_chain && !above && local_bytes == abi->linkage_bytes && !frame->makes_calls) local_bytes = 0;
    bool aligns = local_bytes || frame->makes_calls || abi->has_link_register;
    int64_t size = aligns ? round_up(above + local_bytes, abi->stack_alignment) : above;
    frame->size = (int32_t)size;
    frame->local_bytes = (int32_t)(size - above);
}

static Location resolve(Location place, const int32_t *offsets) {
    return place.kind == LOCATION_SPILL ? on_stack(offsets[place.offset]) : place;
}

static Step *copy_steps(const Allocator *allocator, Step *next, Span span, const int32_t *offsets) {
    for (uint32_t i = span.start; i < span.end; i++, next++) {
        *next = allocator->steps.items[i];
        if (!next->is_move) continue;
        next->to = resolve(next->to, offsets);
        next->from = resolve(next->from, offsets);
    }
    return next;
}

static Location *parameter_places(const Allocator *allocator, const Block *block, const int32_t *offsets) {
    Location *places = NEW_ARRAY(allocator->module->arena, Location, block->parameters.count);
    for (size_t i = 0; i < block->parameters.count; i++) {
        const Variable *parameter = variable_of(allocator, block->parameters.items[i]);
        if (!parameter->use_count) continue;
        places[i] = parameter->born_in_memory ? resolve(parameter->memory, offsets) : in_register(parameter->first);
    }
    return places;
}

void finish_allocation(Allocator *allocator) {
    Function *function = allocator->function;
    MachineCode *code = function->machine;
    for (int kind = 0; kind < CLASS_COUNT; kind++)
        if (allocator->widest[kind])
            code->frame.widest_register_bytes =
                (int)larger(code->frame.widest_register_bytes, register_bytes(allocator->widest[kind]->type));
    Spills spills = place_spills(allocator);
    int64_t top = code->reserved_bytes;
    const int32_t *offsets = assign_slots(allocator, &top);
    lay_out_frame(allocator, &code->frame, top);

    Arena *arena = allocator->module->arena;
    code->blocks = NEW_ARRAY(arena, BlockCode, function->block_count);
    Step *next = arena_allocate_uninitialized(arena, allocator->steps.count + spills.count, sizeof(Step));
    size_t spilled = 0;
    EACH_BLOCK (block, function) {
        const BlockState *state = &allocator->blocks[block->id];
        Step *steps = next;
        Span rest = state->body;
        for (; spilled < spills.count && spills.items[spilled].block_position == state->first; spilled++) {
            const Spill *spill = &spills.items[spilled];
            next = copy_steps(allocator, next, (Span){rest.start, spill->step}, offsets);
            rest.start = spill->step;
            *next++ = (Step){.value = spill->variable->value,
                             .is_move = true,
                             .to = resolve(spill->variable->memory, offsets),
                             .from = in_register(spill->reg)};
        }
        next = copy_steps(allocator, copy_steps(allocator, next, rest, offsets), state->edge, offsets);
        const FlowLoop *loop = allocator->flow.blocks[block->id].loop;
        code->blocks[block->id] =
            (BlockCode){steps, (size_t)(next - steps), parameter_places(allocator, block, offsets),
                        loop && loop->innermost ? loop->header : NULL};
    }
}
