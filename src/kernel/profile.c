// Work is counted as the primitives define it, whatever a kernel makes of them. Where it depends on data, as in a
// branch, it is the least that can happen, so that no rate is overstated.
#include "kernel/profile.h"

#include "base/integer.h"
#include "ir/control_flow.h"

typedef struct Measured {
    Work work;
    size_t first_kernel; // of an entry
} Measured;

static const Measured *measure_function(Profile *profile, const Function *function);

static void add_work(Work *total, Work part, double times) {
    total->operations += part.operations * times;
    total->bytes += part.bytes * times;
}

static double count_elements(const List *shape) {
    double count = 1;
    for (size_t axis = 0; axis < shape->count; axis++) count *= (double)shape->items[axis];
    return count;
}

static double view_bytes(const View *view, const List *shape) {
    double bytes = (double)element_bytes(view->storage->type->element);
    for (size_t axis = 0; axis < shape->count; axis++)
        if (view->strides[axis]) bytes *= (double)shape->items[axis];
    return bytes;
}

// The mean number of a window's taps that fall inside the input, and not on padding.
static double mean_taps(const Value *value) {
    Sliding sliding = sliding_of(value);
    double mean = 1;
    for (int axis = 0; axis + 2 < type_rank(value->type); axis++) {
        int64_t inputs = type_dimension(operand(value, 0)->type, axis + 2),
                outputs = type_dimension(value->type, axis + 2), stride = sliding.strides[axis];
        double taps = 0;
        for (int64_t tap = 0; tap < window_sizes_of(value)[axis]; tap++) {
            int64_t shift = sliding.low[axis] - tap * sliding.dilations[axis];
            taps += (double)larger(
                smaller(divide_up(inputs + shift, stride), outputs) - larger(divide_up(shift, stride), 0), 0);
        }
        mean *= taps / (double)larger(outputs, 1);
    }
    return mean;
}

// For each point of the group's domain.
static double member_operations(const Group *group, const Member *member) {
    const Value *value = member->value;
    if (value_is(value, OP_WINDOW)) return mean_taps(value);
    if (value_is(value, OP_MATMUL)) {
        const Type *left = operand(value, 0)->type;
        return 2 * (double)type_dimension(left, type_rank(left) - 1);
    }
    if (value_is(value, OP_CONV)) return 2 * (double)type_dimension(operand(value, 1)->type, 1) * mean_taps(value);
    if (value_is(value, OP_REDUCE)) return 1;
    return value_has(value, OP_FLAG_ELEMENTWISE) && !(group->reduces && member->per_row);
}

static Work whole_work(Profile *profile, const Value *value) {
    Work work = {0};
    if (value_is(value, OP_IF)) {
        work = measure_function(profile, body_of(value, 0))->work;
        Work other = measure_function(profile, body_of(value, 1))->work;
        if (other.operations < work.operations) work.operations = other.operations;
        if (other.bytes < work.bytes) work.bytes = other.bytes;
    } else if (value_is(value, OP_LOOP)) {
        LoopParts parts = loop_parts(value);
        const Value *control = operand(value, 0);
        int64_t trips = value_is(control, OP_CONST) ? control->attributes[CONST_VALUE].integer : 0;
        if (trips > 0) add_work(&work, measure_function(profile, parts.body)->work, parts.stops ? 1 : (double)trips);
    } else {
        work.bytes = (double)type_bytes(value->type);
        for (size_t i = 0; i < value->operand_count; i++) work.bytes += (double)type_bytes(operand(value, i)->type);
    }
    return work;
}

static Work group_work(Profile *profile, const Group *group) {
    const Value *first = group->members.items[0].value;
    if (group->kind == GROUP_WHOLE) return whole_work(profile, first);
    Work work = {0};
    for (size_t i = 0; i < group->members.count; i++)
        work.operations += member_operations(group, &group->members.items[i]) * count_elements(group->domain);
    for (size_t i = 0; i < group->accesses.count; i++)
        work.bytes += view_bytes(&group->accesses.items[i], group->domain);
    for (size_t i = 0; i < group->source_count; i++) {
        double bytes = view_bytes(&group->sources[i], operand(first, i)->type->shape);
        double result = (double)type_bytes(first->type);
        work.bytes += value_is(first, OP_GATHER) && !i && result < bytes ? result : bytes;
    }
    return work;
}

static const char *summarize(Module *module, const Group *group) {
    const Value *first = group->members.items[0].value;
    Buffer text = {.arena = module->arena};
    bool plain = group->kind == GROUP_ROW && !group->source_count;
    buffer_append_string(&text, !plain ? first->op->name : group->reduces ? "reduce" : "map");
    for (size_t i = 0; i < group->source_count; i++)
        buffer_print(&text, " %s", type_text(module, operand(first, i)->type));
    if (plain)
        buffer_print(&text, " %s",
                     type_text(module, type_tensor(module, first->type->element, group->domain->items,
                                                   (int)group->domain->count)));
    else if (first->type->kind == TYPE_TENSOR)
        buffer_print(&text, " -> %s", type_text(module, first->type));
    return buffer_string(&text);
}

static ProfiledKernel describe_group(Module *module, const Group *group, Work work) {
    ProfiledKernel kernel = {.summary = summarize(module, group), .work = work};
    Table seen = {.arena = module->scratch};
    for (size_t i = 0; i < group->members.count; i++) {
        Value *value = group->members.items[i].value;
        if (!value->origin || map_get(&seen, &value->origin, sizeof(void *))) continue;
        map_set(&seen, &value->origin, sizeof(void *), value);
        ARRAY_PUSH(module->arena, &kernel.nodes, value->origin);
    }
    return kernel;
}

static const Measured *measure_function(Profile *profile, const Function *function) {
    const uint32_t *id = &function->symbol.id;
    Measured *measured = map_get(&profile->functions, id, sizeof *id);
    if (measured) return measured;
    Module *module = function->module;
    measured = NEW(module->arena, Measured);
    map_set(&profile->functions, id, sizeof *id, measured);
    measured->first_kernel = profile->kernels.count;
    for (size_t i = 0; i < function->schedule->groups.count; i++) {
        const Group *group = function->schedule->groups.items[i];
        Work work = group_work(profile, group);
        add_work(&measured->work, work, 1);
        if (function->symbol.linkage == LINKAGE_EXPORTED)
            ARRAY_PUSH(module->arena, &profile->kernels, describe_group(module, group, work));
    }
    return measured;
}

void write_profile_mark(Builder *builder, const Schedule *schedule, size_t group) {
    Module *module = builder_module(builder);
    Profile *profile = module->profile;
    if (!profile || schedule->function->symbol.linkage != LINKAGE_EXPORTED) return;
    size_t first = measure_function(profile, schedule->function)->first_kernel;
    uint64_t words[] = {profile->handler, profile->context, group < schedule->groups.count ? first + group : SIZE_MAX};
    Value *operands[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        operands[i] = build_bits(builder, type_scalar(module, ELEMENT_PTR), words[i]);
    build(builder, OP_CALL_INDIRECT, type_void(module), operands, COUNT_OF(operands), NULL);
}
