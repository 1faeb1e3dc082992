#include "tensor/schedule.h"

#include <inttypes.h>

Schedule *schedule_require(const Function *function, bool done, const char *earlier_pass) {
    if (!done)
        session_fail(function->module->session, "the pass '%s' has not run on '%s' yet\nPut it earlier in --passes.",
                     earlier_pass, function->symbol.name);
    return function->schedule;
}

View schedule_add_storage(Schedule *schedule, StorageKind kind, const Type *type, Value *value, AxisOrder order) {
    Arena *arena = schedule->function->module->arena;
    View view = {.storage = NEW(arena, Storage)};
    *view.storage = (Storage){.kind = kind, .type = type, .value = value};
    strides_dense(type->shape, order, view.strides);
    if (kind == STORAGE_CONTEXT) {
        view.storage->place = (int64_t)schedule->storages.count;
        ARRAY_PUSH(arena, &schedule->storages, view.storage);
    } else if (kind == STORAGE_ARGUMENT) {
        view.storage->place = (int64_t)schedule->arguments.count;
        ARRAY_PUSH(arena, &schedule->arguments, view.storage);
    }
    return view;
}

static void print_list(Buffer *text, const int64_t *items, size_t count) {
    buffer_append_byte(text, '(');
    for (size_t i = 0; i < count; i++) buffer_print(text, "%s%" PRId64, i ? ", " : "", items[i]);
    buffer_append_byte(text, ')');
}

static void print_view(Buffer *text, const Schedule *schedule, const char *role, const View *view, size_t rank) {
    const Storage *storage = view->storage;
    buffer_print(text, "#     %s ", role);
    type_print(text, storage->type);
    if (storage->kind == STORAGE_KNOWN)
        buffer_append_string(text, " known");
    else if (storage->kind == STORAGE_ARGUMENT)
        buffer_print(text, " argument %" PRId64, storage->place);
    else if (schedule->planned)
        buffer_print(text, " context %" PRId64, storage->place);
    else
        buffer_print(text, " %s", storage->value->op->name);
    if (view->offset) buffer_print(text, " from %" PRId64, view->offset);
    buffer_append_string(text, " by ");
    print_list(text, view->strides, rank);
    buffer_append_byte(text, '\n');
}

static void print_group(Buffer *text, const Schedule *schedule, const Group *group) {
    const Member *members = group->members.items;
    buffer_append_string(text, "# group ");
    print_list(text, group->domain->items, group->domain->count);
    buffer_append_byte(text, ':');
    for (size_t i = 0; i < group->members.count; i++) buffer_print(text, " %s", members[i].value->op->name);
    buffer_append_byte(text, '\n');
    for (size_t i = 0; i < group->source_count; i++)
        print_view(text, schedule, "takes", &group->sources[i], operand(members[0].value, i)->type->shape->count);
    for (size_t access = 0; access < group->accesses.count; access++) {
        bool stored = false;
        for (size_t i = 0; i < group->members.count; i++)
            for (size_t k = 0; k < members[i].stores.count; k++) stored |= members[i].stores.items[k] == access;
        print_view(text, schedule,
                   group->kind == GROUP_WHOLE ? "uses"
                   : stored                   ? "stores"
                                              : "loads",
                   &group->accesses.items[access], group->domain->count);
    }
}

void schedule_print(Buffer *text, const Schedule *schedule) {
    for (size_t i = 0; i < schedule->groups.count; i++) print_group(text, schedule, schedule->groups.items[i]);
    if (schedule->planned)
        buffer_print(text, "# context: %" PRId64 " bytes, for at most %" PRId64 " alive at once\n",
                     schedule->context_bytes, schedule->alive_bytes);
    if (schedule->fused) return;
    EACH_VALUE (value, schedule->function->first)
        if (!value->known && value->type->kind == TYPE_TENSOR)
            print_view(text, schedule, value->op->name, &placement_of(schedule, value)->home,
                       value->type->shape->count);
}
