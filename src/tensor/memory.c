// Gives each intermediate tensor its offset in the context, so that tensors which are never alive together share bytes.
//
// An element-wise result first takes over an operand that dies where it is born, element for element. Then the largest
// is placed first, each at the lowest offset that is free for its whole life. To find the tensors in its way without
// looking at all, the placed ones are listed under each period of time that they touch. Where that takes more room
// than the tensors alive at once need, those that stick out go first in another attempt. A very large graph gets
// fewer attempts, and one with thousands of tensors alive at once gets the plan of sweep_plan.h.
#include "base/integer.h"
#include "ir/control_flow.h"
#include "tensor/passes.h"
#include "tensor/sweep_plan.h"

#include <stdlib.h>

enum { GROUPS_PER_PERIOD = 32, MOST_ATTEMPTS = 12 };
// In comparisons of two tensors: for one attempt, a fixed number and some for each tensor; and for all attempts.
enum { FIXED_COMPARISONS = 1 << 22, COMPARISONS_PER_TENSOR = 256, ALL_COMPARISONS = 1 << 23 };

typedef ARRAY(Storage *) Storages;

static void touch(const View *views, size_t count, size_t group) {
    for (size_t i = 0; i < count; i++) {
        Storage *storage = views[i].storage;
        if (!storage->first_use) storage->first_use = group;
        storage->last_use = group;
    }
}

static bool loads(const Member *member, size_t access) {
    for (size_t i = 0; i < member->value->operand_count; i++)
        if (member->inputs[i].kind == INPUT_ACCESS && member->inputs[i].index == access) return true;
    return false;
}

// Whether the group's last use of the loaded storage comes before `writer` stores, for each element alike.
static bool can_overwrite(const Group *group, const Member *writer, size_t store, size_t load) {
    const View *to = &group->accesses.items[store], *from = &group->accesses.items[load];
    if (from->offset || !strides_equal(from->strides, to->strides, MAX_RANK) ||
        storage_room(from->storage) != storage_room(to->storage) ||
        from->storage->type->lane_bits != to->storage->type->lane_bits)
        return false;
    for (size_t i = 0; i < group->source_count; i++)
        if (group->sources[i].storage == from->storage) return false;
    for (size_t i = 0; i < group->accesses.count; i++)
        if (i != load && group->accesses.items[i].storage == from->storage) return false;
    for (const Member *member = writer + 1; member <= &ARRAY_LAST(&group->members); member++)
        if (loads(member, load)) return false;
    return true;
}

// For each member, whether `writer` is computed from it.
static const bool *members_needed(Arena *scratch, const Group *group, const Member *writer) {
    bool *needed = NEW_ARRAY(scratch, bool, group->members.count);
    needed[writer - group->members.items] = true;
    for (size_t i = group->members.count; i--;) {
        const Member *member = &group->members.items[i];
        for (size_t k = 0; needed[i] && k < member->value->operand_count; k++)
            if (member->inputs[k].kind == INPUT_MEMBER) needed[member->inputs[k].index] = true;
    }
    return needed;
}

// A group with reductions sweeps over its rows several times, and may read an element again in each sweep. What needs
// all the reductions is computed in the last.
static bool is_in_last_sweep(Arena *scratch, const Group *group, const Member *writer) {
    if (!group->reduces) return true;
    const bool *needed = members_needed(scratch, group, writer);
    for (size_t i = 0; i < group->members.count; i++)
        if (!needed[i] && value_is(group->members.items[i].value, OP_REDUCE)) return false;
    return !writer->per_row;
}

// What belongs to a whole row is computed once, after what it needs.
static bool follows_loads(Arena *scratch, const Group *group, const Member *writer, size_t load) {
    if (!writer->per_row) return is_in_last_sweep(scratch, group, writer);
    const bool *needed = members_needed(scratch, group, writer);
    for (size_t i = 0; i < group->members.count; i++)
        if (loads(&group->members.items[i], load) && !(needed[i] && group->members.items[i].per_row)) return false;
    return true;
}

static void work_in_place(Arena *scratch, const Group *group, size_t number) {
    for (const Member *member = group->members.items; member <= &ARRAY_LAST(&group->members); member++) {
        if (!member->stores.count || !is_in_last_sweep(scratch, group, member)) continue;
        size_t store = ARRAY_LAST(&member->stores);
        Storage *result = group->accesses.items[store].storage;
        for (size_t load = 0; result->value == member->value && load < group->accesses.count; load++) {
            Storage *dying = group->accesses.items[load].storage, *host = dying->host ? dying->host : dying;
            if (dying->kind != STORAGE_CONTEXT || dying->first_use == number || host->last_use != number ||
                !can_overwrite(group, member, store, load))
                continue;
            result->host = host;
            host->last_use = result->last_use;
            break;
        }
    }
}

// Whether the old state is done with when the new one is written, if only element by element.
static bool can_update_in_place(const Schedule *schedule, const Storage *new) {
    const Storage *old = new->previous;
    if (!new->first_use || old->last_use != new->first_use) return !new->first_use || old->last_use < new->first_use;
    const Group *group = schedule->groups.items[new->first_use - 1];
    size_t load = 0;
    while (load < group->accesses.count && group->accesses.items[load].storage != old) load++;
    if (load == group->accesses.count || group->kind == GROUP_WHOLE) return false;
    for (const Member *member = group->members.items; member <= &ARRAY_LAST(&group->members); member++) {
        for (size_t i = 0; i < member->stores.count; i++) {
            const View *to = &group->accesses.items[member->stores.items[i]];
            if (to->storage == new && (to->offset || !can_overwrite(group, member, member->stores.items[i], load) ||
                                       !follows_loads(schedule->function->module->scratch, group, member, load)))
                return false;
        }
    }
    return true;
}

static int compare(int64_t left, int64_t right) { return (left > right) - (left < right); }

static int largest_first(const void *left_item, const void *right_item) {
    const Storage *left = *(Storage *const *)left_item, *right = *(Storage *const *)right_item;
    int by_size = compare(storage_room(right), storage_room(left));
    return by_size ? by_size : compare(left->place, right->place);
}

static int lowest_first(const void *left, const void *right) {
    return compare((*(Storage *const *)left)->place, (*(Storage *const *)right)->place);
}

static int64_t lowest_gap(Storages *obstacles, int64_t room) {
    if (obstacles->count) qsort(obstacles->items, obstacles->count, sizeof(Storage *), lowest_first);
    int64_t offset = 0;
    for (size_t i = 0; i < obstacles->count && obstacles->items[i]->place < offset + room; i++)
        offset = larger(offset, obstacles->items[i]->place + storage_room(obstacles->items[i]));
    return offset;
}

static int64_t most_bytes_alive(const Schedule *schedule, const Storages *used) {
    int64_t *changes = NEW_ARRAY(schedule->function->module->scratch, int64_t, schedule->groups.count + 2);
    for (size_t i = 0; i < used->count; i++) {
        changes[used->items[i]->first_use] += storage_room(used->items[i]);
        changes[used->items[i]->last_use + 1] -= storage_room(used->items[i]);
    }
    int64_t alive = 0, most = 0;
    for (size_t i = 1; i <= schedule->groups.count; i++) most = larger(most, alive += changes[i]);
    return most;
}

// Returns where the highest tensor ends.
static int64_t place_in_order(const Schedule *schedule, Storages used) {
    Arena *scratch = schedule->function->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    Storages obstacles = {0};
    int64_t end = 0;
    Storages *periods = NEW_ARRAY(scratch, Storages, schedule->groups.count / GROUPS_PER_PERIOD + 1);
    for (size_t i = 0; i < used.count; i++) {
        Storage *storage = used.items[i];
        size_t first = storage->first_use / GROUPS_PER_PERIOD, last = storage->last_use / GROUPS_PER_PERIOD;
        obstacles.count = 0;
        for (size_t period = first; period <= last; period++) {
            for (size_t k = 0; k < periods[period].count; k++) {
                Storage *other = periods[period].items[k];
                bool seen = period > first && other->first_use / GROUPS_PER_PERIOD < period;
                if (!seen && other->first_use <= storage->last_use && storage->first_use <= other->last_use)
                    ARRAY_PUSH(scratch, &obstacles, other);
            }
            ARRAY_PUSH(scratch, &periods[period], storage);
        }
        storage->place = lowest_gap(&obstacles, storage_room(storage));
        end = larger(end, storage->place + storage_room(storage));
    }
    arena_release(scratch, mark);
    return end;
}

static Storages promote_protruding(const Schedule *schedule, Storages order) {
    Storages next = {0};
    for (int protrudes = 2; protrudes--;)
        for (size_t i = 0; i < order.count; i++)
            if ((order.items[i]->place + storage_room(order.items[i]) > schedule->alive_bytes) == protrudes)
                ARRAY_PUSH(schedule->function->module->scratch, &next, order.items[i]);
    return next;
}

static int64_t comparisons_of_attempt(const Schedule *schedule, Storages used) {
    size_t periods = schedule->groups.count / GROUPS_PER_PERIOD + 1;
    int64_t *changes = NEW_ARRAY(schedule->function->module->scratch, int64_t, periods + 1);
    for (size_t i = 0; i < used.count; i++) {
        changes[used.items[i]->first_use / GROUPS_PER_PERIOD]++;
        changes[used.items[i]->last_use / GROUPS_PER_PERIOD + 1]--;
    }
    int64_t listed = 0, comparisons = 0;
    for (size_t i = 0; i < periods; i++) {
        listed += changes[i];
        comparisons += listed * listed / 2;
    }
    return comparisons;
}

static int64_t place_in_best_order(const Schedule *schedule, Storages order) {
    if (order.count) qsort(order.items, order.count, sizeof(Storage *), largest_first);
    int64_t comparisons = comparisons_of_attempt(schedule, order);
    if (comparisons > FIXED_COMPARISONS + COMPARISONS_PER_TENSOR * (int64_t)order.count)
        return place_in_one_sweep(schedule, order.items, order.count);
    Storages best = order;
    int64_t least = INT64_MAX;
    for (int64_t attempts = smaller(MOST_ATTEMPTS, ALL_COMPARISONS / (comparisons + 1)); attempts--;) {
        int64_t end = place_in_order(schedule, order);
        if (end == schedule->alive_bytes) return end;
        if (end < least) best = order;
        least = smaller(least, end);
        order = promote_protruding(schedule, order);
    }
    return place_in_order(schedule, best);
}

static void plan_function(Function *function);

static void add_scratch(Schedule *schedule, Group *group, int64_t bytes) {
    Module *module = schedule->function->module;
    View view = schedule_add_storage(schedule, STORAGE_CONTEXT, type_tensor(module, ELEMENT_U8, &bytes, 1),
                                     group->members.items[0].value, order_row_major());
    ARRAY_PUSH(module->arena, &group->accesses, view);
}

static void make_room_for_bodies(Schedule *schedule, Group *group) {
    const Value *value = group->members.items[0].value;
    if (value_is(value, OP_LOOP)) {
        for (size_t i = 0; i < loop_parts(value).carried; i++)
            add_scratch(schedule, group, (int64_t)type_bytes(value->type->fields[i]));
        add_scratch(schedule, group, sizeof(int64_t) + 1);
    }
    int64_t bytes = 0;
    for (size_t i = 0; i < body_count(value); i++) {
        plan_function(body_of(value, i));
        bytes = larger(bytes, body_of(value, i)->schedule->context_bytes);
    }
    if (body_count(value)) add_scratch(schedule, group, bytes);
}

static void plan_function(Function *function) {
    Arena *scratch = function->module->scratch;
    Schedule *schedule = schedule_require(function, function->schedule && function->schedule->fused, "fuse");
    if (schedule->planned) return;
    for (size_t i = 0; i < schedule->groups.count; i++) {
        Group *group = schedule->groups.items[i];
        make_room_for_bodies(schedule, group);
        touch(group->sources, group->source_count, i + 1);
        touch(group->accesses.items, group->accesses.count, i + 1);
    }
    for (size_t i = 0; i < schedule->groups.count; i++) work_in_place(scratch, schedule->groups.items[i], i + 1);
    for (size_t i = 0; i < schedule->arguments.count; i++) {
        Storage *argument = schedule->arguments.items[i];
        if (argument->previous && can_update_in_place(schedule, argument)) argument->host = argument->previous;
    }
    Storages used = {0};
    for (size_t i = 0; i < schedule->storages.count; i++)
        if (schedule->storages.items[i]->first_use && !schedule->storages.items[i]->host)
            ARRAY_PUSH(scratch, &used, schedule->storages.items[i]);
    schedule->alive_bytes = most_bytes_alive(schedule, &used);
    schedule->context_bytes = place_in_best_order(schedule, used);
    for (size_t i = 0; i < schedule->storages.count; i++) {
        Storage *storage = schedule->storages.items[i];
        if (storage->host) storage->place = storage->host->place;
    }
    schedule->planned = true;
}

void plan_memory(Module *module) {
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->stage == STAGE_TENSOR && module->functions.items[i]->first)
            plan_function(module->functions.items[i]);
}
