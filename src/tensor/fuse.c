// Gathers ops into groups, each of which becomes one kernel.
//
// One forward walk offers each element-wise op and reduction to the last group that it waits for. All else that it
// needs is ready earlier, so groups can run in the order in which they start, and no cycle can arise.
//
// The elements of a group's domain are numbered row-major, and that numbering follows each member through reshapes,
// transposes, and the broadcast that spreads a reduction's result back over its row. An op may join if its operands
// from the group arrive with the same numbering, for then they meet in registers, and if everything that it reads and
// writes in memory has strides along the domain.
#include "base/integer.h"
#include "ir/remark.h"
#include "ir/scalar.h"
#include "tensor/passes.h"
#include "tensor/schedule.h"

#include <string.h>

// A contraction repeats its members for each vector of a tile, and has no register to spare. A row kernel may spill a
// few pointers, which costs less than a second kernel.
enum { MAX_ROW_MEMBERS = 384, MAX_TILE_MEMBERS = 96, MAX_ROW_POINTERS = 20, MAX_TILE_POINTERS = 12 };
enum { FURTHEST_PARTNER = 6, MIXED_WIDTHS = -1 };

// How a value relates to the group that computes it.
typedef struct Trace {
    Group *group; // null if the value can only be read from memory
    size_t member;
    bool per_row;
    Numbering numbering;
    View home; // of a member, along the domain
} Trace;

typedef struct Fusion {
    Schedule *schedule;
    Arena *arena;
    Trace *traces; // by value id
} Fusion;

static const View *home_of(const Fusion *fusion, const Value *value) {
    return &placement_of(fusion->schedule, value)->home;
}

// Numbers the axes that a broadcast adds as the group's reduced axes, if they are the same.
static bool spread_over_row(const Group *group, Numbering *numbering) {
    Numbering domain = numbering_row_major(group->domain);
    unsigned remaining = group->reduced_axes;
    for (size_t axis = 0; axis < numbering->shape->count; axis++) {
        if (numbering->keys[axis] || numbering->shape->items[axis] == 1) continue;
        if (!remaining) return false;
        int reduced = __builtin_ctz(remaining);
        if (group->domain->items[reduced] != numbering->shape->items[axis]) return false;
        numbering->keys[axis] = domain.keys[reduced];
        remaining &= remaining - 1;
    }
    return !remaining;
}

static void trace_view(Fusion *fusion, const Value *value) {
    Trace trace = fusion->traces[operand(value, 0)->id];
    View keys = {0};
    memcpy(keys.strides, trace.numbering.keys, sizeof keys.strides);
    if (!trace.group || value_is(value, OP_SLICE) || !view_through(value, &keys)) return;
    trace.numbering.shape = value->type->shape;
    memcpy(trace.numbering.keys, keys.strides, sizeof keys.strides);
    if (value->type->element_count != operand(value, 0)->type->element_count) {
        if (!trace.per_row || !spread_over_row(trace.group, &trace.numbering)) return;
        trace.per_row = false;
    }
    fusion->traces[value->id] = trace;
}

// The one width of the numbers that an op works on: 0 if it has only bools.
static int lane_bits_of(const Value *value) {
    // Narrower numbers ride in lanes of 32 bits, unless they are summed up.
    int least = value_has(value, OP_FLAG_ELEMENTWISE) || value_is(value, OP_GATHER) ? 32 : 0;
    int bits = value->type->element == ELEMENT_BOOL ? 0 : (int)larger(value->type->lane_bits, least);
    for (size_t i = 0; i < value->operand_count && !value_is(value, OP_GATHER); i++) {
        const Type *type = operand(value, i)->type;
        if (type->element == ELEMENT_BOOL) continue;
        if (bits && bits != larger(type->lane_bits, least)) return MIXED_WIDTHS;
        bits = (int)larger(type->lane_bits, least);
    }
    return bits;
}

static bool along_domain(const Group *group, const Numbering *numbering, View *view) {
    Numbering domain = numbering_row_major(group->domain);
    return strides_renumber(numbering, view->strides, &domain, view->strides);
}

static size_t add_access(Fusion *fusion, Group *group, const View *view) {
    bool shares_pointer = false;
    for (size_t i = 0; i < group->accesses.count; i++) {
        const View *other = &group->accesses.items[i];
        if (other->storage != view->storage || !strides_equal(other->strides, view->strides, MAX_RANK)) continue;
        if (other->offset == view->offset) return i;
        shares_pointer = view->storage->kind != STORAGE_KNOWN;
    }
    group->pointer_count += !shares_pointer;
    ARRAY_PUSH(fusion->arena, &group->accesses, *view);
    return group->accesses.count - 1;
}

static void add_store(Fusion *fusion, Group *group, Member *member, const View *view) {
    size_t access = add_access(fusion, group, view);
    ARRAY_PUSH(fusion->arena, &member->stores, access);
}

// Turns the numbering of a reduction's operand into that of its result, and gives the group its reduced axes.
static bool reduce_numbering(Group *group, const Value *reduce, Numbering *numbering) {
    const List *axes = reduce->attributes[REDUCE_AXES].list;
    Numbering domain = numbering_row_major(group->domain), result = {.shape = reduce->type->shape};
    unsigned reduced = 0;
    int lane_axis = -1;
    for (size_t axis = 0, kept = 0; axis < numbering->shape->count; axis++) {
        if (list_find(axes, (int64_t)axis) < 0) {
            result.keys[kept++] = numbering->keys[axis];
            continue;
        }
        lane_axis = list_find(&(List){group->domain->count, domain.keys}, numbering->keys[axis]);
        if (numbering->shape->items[axis] == 1) {
            lane_axis = -1;
            continue;
        }
        if (lane_axis < 0 || group->domain->items[lane_axis] != numbering->shape->items[axis] || reduced >> lane_axis)
            return false;
        reduced |= 1U << lane_axis;
    }
    if (group->reduces && (reduced != group->reduced_axes || lane_axis != group->lane_axis)) return false;
    group->reduces = true;
    group->reduced_axes = reduced;
    group->lane_axis = lane_axis;
    *numbering = result;
    return true;
}

static void note_read(Storage *storage, size_t number) {
    storage->read = true;
    if (storage->kind == STORAGE_ARGUMENT && storage->last_use < number) storage->last_use = number;
}

// A step's weights are too large to copy, so each is written only once nothing more reads it.
static bool would_overwrite(const Fusion *fusion, size_t number, const View *store) {
    const Group *group = fusion->schedule->groups.items[number - 1];
    const Storage *old = store->storage->previous;
    if (!fusion->schedule->function->is_step || !old || !group->members.count) return false;
    for (size_t i = 0; i < group->source_count; i++)
        if (group->sources[i].storage == old) return true;
    return old->last_use > number;
}

// The elements differ if a `convert` was absorbed.
static Input constant_input(const Value *constant, Element element) {
    Scalar number = {constant->type->element, constant->attributes[CONST_VALUE].bits};
    return (Input){INPUT_CONSTANT, number.element == element ? number.bits : scalar_convert(element, number).bits};
}

// Adds `value` to the group with this number, if it can be done. `trace` numbers the value's operands.
static bool join(Fusion *fusion, size_t number, Value *value, Trace trace) {
    Group *const group = fusion->schedule->groups.items[number - 1];
    Group joined = *group;
    Member member = {.value = value, .per_row = trace.per_row};
    View loads[MAX_MEMBER_INPUTS];
    size_t input_count = value_is(value, OP_REDUCE) || value_has(value, OP_FLAG_ELEMENTWISE) ? value->operand_count : 0;
    for (size_t i = 0; i < input_count; i++) {
        const Trace *source = &fusion->traces[operand(value, i)->id];
        loads[i] = *home_of(fusion, operand(value, i));
        const Storage *storage = loads[i].storage;
        if (value_is(storage->value, OP_CONST)) {
            member.inputs[i] = constant_input(storage->value, operand(value, i)->type->element);
        } else if (storage->ready < number) {
            member.inputs[i].kind = INPUT_ACCESS;
            if (!along_domain(group, &trace.numbering, &loads[i])) return false;
        } else {
            member.inputs[i] = (Input){INPUT_MEMBER, source->member};
            if (source->group != group || source->per_row != trace.per_row ||
                !strides_equal(source->numbering.keys, trace.numbering.keys, MAX_RANK))
                return false;
        }
    }
    if (value_is(value, OP_REDUCE)) {
        if (group->kind != GROUP_ROW || trace.per_row || !reduce_numbering(&joined, value, &trace.numbering))
            return false;
        member.per_row = trace.per_row = true;
    }
    const Placement *placement = placement_of(fusion->schedule, value);
    View *stores = arena_copy(fusion->schedule->function->module->scratch, placement->destinations.items,
                              placement->destinations.count, sizeof(View));
    trace.home = placement->home;
    if (!along_domain(group, &trace.numbering, &trace.home)) return false;
    for (size_t i = 0; i < placement->destinations.count; i++)
        if (would_overwrite(fusion, number, &stores[i]) || !along_domain(group, &trace.numbering, &stores[i]))
            return false;

    *group = joined;
    for (size_t i = 0; i < input_count; i++) {
        if (member.inputs[i].kind != INPUT_ACCESS) continue;
        member.inputs[i].index = add_access(fusion, group, &loads[i]);
        note_read(loads[i].storage, number);
    }
    for (size_t i = 0; i < placement->destinations.count; i++) {
        add_store(fusion, group, &member, &stores[i]);
        if (stores[i].storage->ready < number) stores[i].storage->ready = number;
    }
    trace.home.storage->ready = number;
    trace.group = group;
    trace.member = group->members.count;
    fusion->traces[value->id] = trace;

    ARRAY_PUSH(fusion->arena, &group->members, member);
    return true;
}

// Null if there is room.
static const char *lack_of_room(const Group *group, const Value *value) {
    int bits = lane_bits_of(value);
    if (group->accumulates) return "the kernel before it sums in several passes";
    if (group->members.count >= (group->kind == GROUP_ROW ? MAX_ROW_MEMBERS : MAX_TILE_MEMBERS))
        return "the kernel before it has too many ops";
    if (group->pointer_count >= (group->kind == GROUP_ROW ? MAX_ROW_POINTERS : MAX_TILE_POINTERS))
        return "the kernel before it reads and writes too many tensors";
    if (bits && (bits == MIXED_WIDTHS ? 0 : bits) != group->lane_bits)
        return "the kernel before it works on numbers of another width";
    return NULL;
}

// Ops that do not depend on each other, such as the gates of a recurrent cell, share a loop if they lie alike.
static bool join_neighbour(Fusion *fusion, Value *value) {
    const Schedule *schedule = fusion->schedule;
    const Group *last = ARRAY_LAST(&schedule->groups);
    const Value *first = last->members.items[0].value;
    return last->kind == GROUP_ROW && !last->reduces && last->domain == value->type->shape &&
           !lack_of_room(last, value) &&
           strides_equal(home_of(fusion, first)->strides, home_of(fusion, value)->strides, MAX_RANK) &&
           join(fusion, schedule->groups.count, value, (Trace){.numbering = numbering_row_major(last->domain)});
}

// Reductions of one tensor, such as its least and its greatest element, share a sweep.
static bool join_sibling(Fusion *fusion, Value *reduce) {
    const Group *last = ARRAY_LAST(&fusion->schedule->groups);
    const Value *first = last->members.items[0].value;
    return value_is(first, OP_REDUCE) && operand(first, 0) == operand(reduce, 0) && !lack_of_room(last, reduce) &&
           join(fusion, fusion->schedule->groups.count, reduce,
                (Trace){.numbering = numbering_row_major(last->domain)});
}

// A comparison of numbers that a `select` takes.
static bool is_mask(const Value *value) {
    return value->type->element == ELEMENT_BOOL && operand(value, 0)->type->element != ELEMENT_BOOL && value->uses &&
           value_is(value->uses->user, OP_SELECT);
}

// An operand of the element-wise ops that `value` leads to, which a group after the one numbered `latest` computes.
static const Value *find_partner(const Fusion *fusion, const Value *value, size_t latest) {
    for (int depth = 0; depth < FURTHEST_PARTNER && value->uses; depth++) {
        if (!value_has_one_use(value) && value->type->element != ELEMENT_BOOL) return NULL;
        value = value->uses->user;
        if (!value_has(value, OP_FLAG_ELEMENTWISE)) return NULL;
        const Value *partner = NULL;
        for (size_t i = 0; i < value->operand_count; i++) {
            size_t ready = home_of(fusion, operand(value, i))->storage->ready;
            if (ready <= latest) continue;
            partner = operand(value, i);
            latest = ready;
        }
        if (partner) return partner;
    }
    return NULL;
}

// An op whose user is going to join a later group goes there first, and so is never stored.
static bool join_user(Fusion *fusion, Value *value, const Value *partner) {
    const Trace *trace = partner ? &fusion->traces[partner->id] : NULL;
    return trace && trace->group && !lack_of_room(trace->group, value) &&
           join(fusion, home_of(fusion, partner)->storage->ready, value, *trace);
}

// Whether an op that comes after other kernels is better computed where it is used, as the masks and slopes of a
// gradient are: its operands are in memory anyway, or it would store bools, which go one by one.
static bool belongs_with_user(const Fusion *fusion, const Value *value) {
    bool stored = true;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Storage *storage = home_of(fusion, operand(value, i))->storage;
        stored &= storage->read || storage->kind != STORAGE_CONTEXT;
    }
    return stored || is_mask(value);
}

// An op that only a reduction takes would be stored by a contraction, beside an operand that is stored anyway.
static bool belongs_with_reduction(const Fusion *fusion, const Value *value, const Trace *source) {
    if (!source->group || source->group->kind != GROUP_CONTRACTION || !value_has_one_use(value) ||
        !value_is(value->uses->user, OP_REDUCE) || !value_is(value, OP_MUL))
        return false;
    for (size_t i = 0; i < value->operand_count; i++)
        for (const Use *use = operand(value, i)->uses; use && &fusion->traces[use->value->id] == source;
             use = use->next)
            if (use->user != value) return true;
    return false;
}

// Returns null if the op has joined a group, and otherwise why it has not.
static const char *join_existing(Fusion *fusion, Value *value) {
    if (is_contraction(value) || value_is(value, OP_GATHER)) return "an op of its kind always starts a kernel";
    size_t latest = 0;
    const Trace *source = NULL;
    for (size_t i = 0; i < value->operand_count; i++) {
        size_t ready = home_of(fusion, operand(value, i))->storage->ready;
        if (ready <= latest) continue;
        latest = ready;
        source = &fusion->traces[operand(value, i)->id];
    }
    const char *obstacle = !source          ? "no kernel computes its operands"
                           : !source->group ? "its operand is rearranged on the way"
                                            : lack_of_room(source->group, value);
    if (!obstacle && belongs_with_reduction(fusion, value, source)) return "it is computed where it is reduced";
    const Value *partner = value_is(value, OP_REDUCE) ? NULL : find_partner(fusion, value, latest);
    if (partner && belongs_with_user(fusion, value)) {
        if (join_user(fusion, value, partner)) return NULL;
        if (is_mask(value)) obstacle = "it is computed where it is used";
    }
    if (!obstacle && join(fusion, latest, value, *source)) return NULL;
    if (latest != fusion->schedule->groups.count &&
        (value_is(value, OP_REDUCE) ? join_sibling(fusion, value)
                                    : join_user(fusion, value, partner) || join_neighbour(fusion, value)))
        return NULL;
    return obstacle ? obstacle : "it goes through its elements in another way than the kernel before it";
}

static void start_group(Fusion *fusion, Value *value) {
    Group *group = NEW(fusion->arena, Group);
    int bits = lane_bits_of(value);
    group->kind = is_contraction(value) ? GROUP_CONTRACTION : GROUP_ROW;
    group->domain = (value_is(value, OP_REDUCE) ? operand(value, 0) : value)->type->shape;
    group->lane_bits = bits == MIXED_WIDTHS ? 0 : bits;
    group->accumulates = placement_of(fusion->schedule, value)->accumulates;
    group->panel_width = placement_of(fusion->schedule, value)->panel_width;
    if (is_contraction(value) || value_is(value, OP_GATHER)) group->source_count = value->operand_count;
    for (size_t i = 0; i < group->source_count; i++) {
        group->sources[i] = *home_of(fusion, operand(value, i));
        note_read(group->sources[i].storage, fusion->schedule->groups.count + 1);
    }
    ARRAY_PUSH(fusion->arena, &fusion->schedule->groups, group);
    join(fusion, fusion->schedule->groups.count, value, (Trace){.numbering = numbering_row_major(group->domain)});
}

static void add_whole_group(Fusion *fusion, Value *value) {
    Group *group = NEW(fusion->arena, Group);
    const Views *results = &placement_of(fusion->schedule, value)->results;
    group->kind = GROUP_WHOLE;
    group->domain = list_intern(fusion->schedule->function->module, NULL, 0);
    group->lane_bits = value->type->element == ELEMENT_BOOL ? 0 : value->type->lane_bits;
    ARRAY_PUSH(fusion->arena, &group->members, (Member){.value = value});
    ARRAY_PUSH(fusion->arena, &fusion->schedule->groups, group);
    for (size_t i = 0; i < value->operand_count; i++) {
        ARRAY_PUSH(fusion->arena, &group->accesses, *home_of(fusion, operand(value, i)));
        note_read(ARRAY_LAST(&group->accesses).storage, fusion->schedule->groups.count);
    }
    for (size_t i = 0; i < results->count; i++) {
        ARRAY_PUSH(fusion->arena, &group->accesses, results->items[i]);
        results->items[i].storage->ready = fusion->schedule->groups.count;
    }
}

static void place_op(Fusion *fusion, Value *value) {
    const char *obstacle = join_existing(fusion, value);
    if (obstacle) {
        remark(value, "did not fuse %s: %s", value->op->name, obstacle);
        start_group(fusion, value);
    } else {
        const Value *first = fusion->traces[value->id].group->members.items[0].value;
        remark(value, "fused %s into the kernel that starts with %s", value->op->name, first->op->name);
    }
}

void fuse_ops(Function *function) {
    Module *module = function->module;
    Schedule *schedule = schedule_require(function, function->schedule, "layout");
    if (schedule->fused) return;
    Fusion fusion = {schedule, module->arena, NEW_ARRAY(module->scratch, Trace, function->value_count)};
    EACH_VALUE (value, function->first) {
        bool has_work = value->type->element_count || value->type->field_count;
        if (value->known || !has_work || value_is(value, OP_CONCAT) || value_is(value, OP_FIELD) || is_absorbed(value))
            continue;
        if (runs_whole(value))
            add_whole_group(&fusion, value);
        else if (value_has(value, OP_FLAG_VIEW))
            trace_view(&fusion, value);
        else
            place_op(&fusion, value);
    }
    // Only now is it known which members are needed outside their group.
    for (size_t i = 0; i < schedule->groups.count; i++) {
        Group *group = schedule->groups.items[i];
        if (group->kind == GROUP_WHOLE) continue;
        for (Member *member = group->members.items; member <= &ARRAY_LAST(&group->members); member++) {
            const View *home = &fusion.traces[member->value->id].home;
            if (home->storage->read) add_store(&fusion, group, member, home);
        }
    }
    schedule->fused = true;
}
