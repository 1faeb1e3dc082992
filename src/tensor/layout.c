// Decides where every tensor lies in memory.
//
// A forward walk gives each computed tensor a dense storage in the axis order that suits its op: channels innermost for
// a convolution, and its operand's order for an element-wise op. A view only derives new strides. Where a user needs
// an order that its operand lacks, a `concat` of one part stands between them.
//
// A `concat` computes nothing, and neither does an output: each is a place into which other ops write. So a backward
// walk carries that place back through reshapes and transposes, and hands it to the op that computes the elements as
// one more destination. Only where there is no such op does a `copy` come in.

#include "ir/control_flow.h"
#include "tensor/passes.h"
#include "tensor/schedule.h"

#include <stdlib.h>

enum { MAX_DESTINATIONS = 4, FEW_CHANNELS = 4, LONG_SUM = 256 };
// Of a product that pays for a copy of an operand.
enum { MANY_ROWS = 128, LONG_ROW_BYTES = 512 };

static void set_home(Schedule *schedule, const Value *value, View home) {
    Arena *arena = schedule->function->module->arena;
    while (schedule->placements.count <= value->id) ARRAY_PUSH(arena, &schedule->placements, NULL);
    schedule->placements.items[value->id] = arena_copy(arena, &(Placement){.home = home}, 1, sizeof(Placement));
}

static const View *home_of(const Schedule *schedule, const Value *value) {
    return &placement_of(schedule, value)->home;
}

static void give_storage(Schedule *schedule, Value *value, AxisOrder order) {
    set_home(schedule, value, schedule_add_storage(schedule, STORAGE_CONTEXT, value->type, value, order));
}

// Puts `op` of the operand in the operand's place.
static Value *interpose(Schedule *schedule, Use *use, Opcode op, AxisOrder order) {
    Builder builder = builder_before(use->user);
    Value *value = build(&builder, op, use->value->type, &use->value, 1, &(Attribute){.integer = 0});
    value->known = false;
    use_set(use, value);
    give_storage(schedule, value, order);
    return value;
}

// An absorbed `convert` gets a new home even for its earlier users, all of which can do with any strides.
static void require_innermost(Schedule *schedule, Use *use, int axis) {
    const Value *value = use->value;
    View *home = &placement_of(schedule, value)->home;
    if (home->storage->kind == STORAGE_KNOWN || type_dimension(value->type, axis) == 1 || home->strides[axis] == 1)
        return;
    bool absorbed = placement_of(schedule, value)->absorbed;
    value = interpose(schedule, absorbed ? value->operands : use, OP_CONCAT,
                      order_with_innermost(type_rank(value->type), axis));
    if (absorbed) *home = *home_of(schedule, value);
}

// The order nearest to the operand's own in which the axes that a reshape merges are neighbours.
static AxisOrder order_for_reshape(const Value *reshape, const int64_t *strides) {
    const List *from = operand(reshape, 0)->type->shape;
    Numbering source = numbering_row_major(from), result = numbering_row_major(reshape->type->shape);
    int64_t reaches[MAX_RANK] = {0};
    for (size_t start = 0, end = 0; start < from->count; start = end) {
        int64_t nearest = 0;
        for (bool closed = false; !closed && end < from->count; end++) {
            if (strides[end] && (!nearest || llabs(strides[end]) < nearest)) nearest = llabs(strides[end]);
            for (size_t axis = 0; axis < result.shape->count; axis++)
                closed |= source.keys[end] && source.keys[end] == result.keys[axis];
        }
        for (size_t axis = start; axis < end; axis++) reaches[axis] = nearest;
    }
    return order_of_strides(reaches, (int)from->count);
}

static void place_view(Schedule *schedule, Value *value) {
    View view = *home_of(schedule, operand(value, 0));
    if (!view_through(value, &view)) {
        view = *home_of(schedule,
                        interpose(schedule, &value->operands[0], OP_CONCAT, order_for_reshape(value, view.strides)));
        view_through(value, &view);
    }
    set_home(schedule, value, view);
}

static void place_absorbed(Schedule *schedule, const Value *value) {
    set_home(schedule, value, *home_of(schedule, operand(value, 0)));
    placement_of(schedule, value)->absorbed = true;
}

static void place_known(Schedule *schedule, Value *value) {
    View view = value_has(value, OP_FLAG_VIEW) ? *home_of(schedule, operand(value, 0)) : (View){0};
    if (value_is(value, OP_CONST))
        view.storage = schedule_add_storage(schedule, STORAGE_KNOWN, value->type, value, order_row_major()).storage;
    else if (!view.storage || !view_through(value, &view))
        view = schedule_add_storage(schedule, STORAGE_KNOWN, value->type, value, order_row_major());
    set_home(schedule, value, view);
}

// Follows the largest operand that is neither known nor broadcast; a computed one rather than an input.
static AxisOrder order_of_operands(const Schedule *schedule, const Value *value) {
    int rank = type_rank(value->type);
    const int64_t *best = NULL;
    int64_t best_weight = 0;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *part = operand(value, i);
        const View *view = home_of(schedule, part);
        int64_t weight = view->storage->kind == STORAGE_KNOWN
                             ? 0
                             : 2 * part->type->element_count + (view->storage->kind == STORAGE_CONTEXT);
        for (int axis = 0; axis < rank; axis++)
            if (!view->strides[axis] && type_dimension(part->type, axis) > 1) weight = 0;
        if (weight > best_weight) {
            best = view->strides;
            best_weight = weight;
        }
    }
    return best ? order_of_strides(best, rank) : order_row_major();
}

static AxisOrder order_of_reduction(const Schedule *schedule, const Value *reduce) {
    const Value *x = operand(reduce, 0);
    int64_t kept[MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < type_rank(x->type); axis++)
        if (list_find(reduce->attributes[REDUCE_AXES].list, axis) < 0)
            kept[rank++] = home_of(schedule, x)->strides[axis];
    return order_of_strides(kept, rank);
}

// A gather that keeps the rank, as a resize does, keeps the order too.
static AxisOrder order_of_gather(const Schedule *schedule, const Value *gather) {
    const Value *x = operand(gather, 0);
    if (x->known || type_rank(x->type) != type_rank(gather->type)) return order_row_major();
    return order_of_strides(home_of(schedule, x)->strides, type_rank(x->type));
}

// A view of an `opaque` is not known, but is packed as if it were.
static bool is_computed_float(const Schedule *schedule, const Value *x) {
    return home_of(schedule, x)->storage->kind != STORAGE_KNOWN && !placement_of(schedule, x)->absorbed &&
           (x->type->element == ELEMENT_F32 || x->type->element == ELEMENT_F64);
}

// Whether each tile of the result would walk far through two computed tensors, as in the gradient of weights.
static bool has_long_sum(const Schedule *schedule, const Value *product) {
    if (value_is(product, OP_WINDOW)) return false;
    const Value *x = operand(product, 0), *y = operand(product, 1);
    if (!is_computed_float(schedule, x) || !is_computed_float(schedule, y)) return false;
    int last = type_rank(x->type) - 1;
    if (value_is(product, OP_MATMUL))
        return type_dimension(x->type, last) >= LONG_SUM && llabs(home_of(schedule, x)->strides[last]) > 1;
    return correlates_images(product) && y->type->element_count >= LONG_SUM * type_dimension(y->type, 0);
}

// The width of the panels into which computed weights are copied, or 0. Read as they lie, a tile's weights are a whole
// row apart, and fall into few sets of a cache. Their lanes lie along `axis`.
static int64_t choose_panel_width(const Schedule *schedule, const Value *product, int axis) {
    const Traits *traits = &schedule->function->module->traits;
    const Value *weights = operand(product, 1);
    bool plain =
        value_is(product, OP_MATMUL) ? type_rank(product->type) == 2 : product->attributes[CONV_GROUPS].integer == 1;
    if (!plain || !is_computed_float(schedule, weights) || !traits->vector_bytes ||
        type_rank(weights->type) == MAX_RANK)
        return 0;
    int64_t size = (int64_t)element_bytes(weights->type->element), bytes = weights->type->element_count * size;
    int64_t columns = type_dimension(weights->type, axis), width = 2 * traits->vector_bytes / size;
    if (traits->vector_registers >= 32 && columns % (2 * width) == 0) width *= 2;
    bool copied_anyway = home_of(schedule, weights)->strides[axis] != 1;
    bool pays = copied_anyway ? bytes > traits->level1_bytes
                              : bytes > traits->level2_bytes / 4 && columns * size >= LONG_ROW_BYTES &&
                                    product->type->element_count >= MANY_ROWS * columns;
    return pays && width && columns > width && columns % width == 0 ? width : 0;
}

// The weights' home then has the strides inside the first panel. Only their product may read them.
static void pack_in_panels(Schedule *schedule, Value *product, int axis, int64_t width) {
    Builder builder = builder_before(product);
    Value *weights = operand(product, 1);
    int rank = type_rank(weights->type);
    int64_t sizes[MAX_RANK];
    for (int i = 0; i < rank; i++) sizes[i + (i > axis)] = type_dimension(weights->type, i);
    sizes[axis] /= width;
    sizes[axis + 1] = width;
    const Type *type = type_tensor(builder_module(&builder), weights->type->element, sizes, rank + 1);
    Value *split = build(&builder, OP_RESHAPE, type, &weights, 1, NULL);
    place_view(schedule, split);
    Value *joined = build(&builder, OP_RESHAPE, weights->type, &split, 1, NULL);
    use_set(&product->operands[1], joined);
    // In the order of the sum: a convolution's input channels come after its window.
    AxisOrder order = {{axis}};
    for (int i = 3; i <= rank; i++) order.axes[i - 2] = i;
    order.axes[rank - 1] = axis ? 0 : 2;
    order.axes[rank] = axis + 1;
    View home = *home_of(schedule, interpose(schedule, joined->operands, OP_CONCAT, order));
    for (int i = axis; i < rank; i++) home.strides[i] = home.strides[i + 1];
    home.strides[rank] = 0;
    set_home(schedule, joined, home);
}

static void place_contraction(Schedule *schedule, Value *value) {
    int rank = type_rank(value->type), axis = 1, weights_axis = 0;
    size_t side = 1;
    bool accumulates = has_long_sum(schedule, value);
    if (value_is(value, OP_MATMUL)) {
        side = matmul_vector_operand(value);
        axis = weights_axis = rank - 2 + (int)side;
        // Partial sums that outgrow the cache cost more than the copy that lays the rows along the sum.
        if (accumulates && rank == 2 && type_dimension(value->type, 1) >= MANY_ROWS &&
            (int64_t)type_bytes(value->type) > schedule->function->module->traits.level2_bytes / 4) {
            require_innermost(schedule, &value->operands[0], 1);
            accumulates = false;
        }
    } else {
        // A dense convolution reads its input one number at a time, so it takes an image's few planes as they are.
        bool dense = value_is(value, OP_CONV) && value->attributes[CONV_GROUPS].integer == 1;
        if (!dense || type_dimension(operand(value, 0)->type, 1) > FEW_CHANNELS)
            require_innermost(schedule, &value->operands[0], 1);
    }
    bool may_pack = value_is(value, OP_CONV) || (value_is(value, OP_MATMUL) && side && !accumulates);
    int64_t width = may_pack ? choose_panel_width(schedule, value, weights_axis) : 0;
    if (width)
        pack_in_panels(schedule, value, weights_axis, width);
    else if (!value_is(value, OP_WINDOW))
        require_innermost(schedule, &value->operands[side], weights_axis);
    give_storage(schedule, value, order_with_innermost(rank, axis));
    placement_of(schedule, value)->accumulates = accumulates;
    placement_of(schedule, value)->panel_width = width;
}

// A tensor that a loop scans need only have dense slices. Control flow gets even a known operand in the context, but
// for a constant condition or number of trips.
static void require_dense(Schedule *schedule, Use *use, bool scanned) {
    const Type *type = use->value->type;
    Numbering dense = numbering_row_major(type->shape);
    bool fits = strides_equal(dense.keys + scanned, home_of(schedule, use->value)->strides + scanned,
                              type_rank(type) - scanned);
    bool immediate = use == use->user->operands && value_is(use->value, OP_CONST);
    if (!fits ||
        (home_of(schedule, use->value)->storage->kind == STORAGE_KNOWN && is_control_flow(use->user->op) && !immediate))
        interpose(schedule, use, use->value->known ? OP_COPY : OP_CONCAT, order_row_major());
}

// A stack that is only read from its end is written from there, and so lies in order for its readers.
static void reverse_stacks(const Schedule *schedule, const Value *loop, View *results) {
    bool *forward = NEW_ARRAY(schedule->function->module->scratch, bool, loop->type->field_count);
    EACH_USE (field, loop)
        EACH_USE (use, field->user)
            forward[field->user->attributes[FIELD_INDEX].integer] |=
                !value_is(use->user, OP_SLICE) || !type_rank(use->user->type) ||
                use->user->attributes[SLICE_STEPS].list->items[0] > 0;
    for (size_t i = loop_parts(loop).carried; i < loop->type->field_count; i++) {
        if (forward[i]) continue;
        results[i].offset = (type_dimension(loop->type->fields[i], 0) - 1) * results[i].strides[0];
        results[i].strides[0] = -results[i].strides[0];
    }
}

static void place_whole(Schedule *schedule, Value *value) {
    LoopParts parts = value_is(value, OP_LOOP) ? loop_parts(value) : (LoopParts){0};
    for (size_t i = 0; i < value->operand_count; i++)
        require_dense(schedule, &value->operands[i], i > parts.carried && i <= parts.carried + parts.scanned);
    bool several = value->type->kind == TYPE_STRUCT;
    Views results = {0};
    for (size_t i = 0; i < (several ? value->type->field_count : 1); i++) {
        View result = schedule_add_storage(schedule, STORAGE_CONTEXT, several ? value->type->fields[i] : value->type,
                                           value, order_row_major());
        ARRAY_PUSH(schedule->function->module->arena, &results, result);
    }
    if (parts.stacked) reverse_stacks(schedule, value, results.items);
    set_home(schedule, value, several ? (View){0} : results.items[0]);
    placement_of(schedule, value)->results = results;
}

static void place(Schedule *schedule, Value *value) {
    if (value->known)
        place_known(schedule, value);
    else if (value_has(value, OP_FLAG_VIEW))
        place_view(schedule, value);
    else if (is_absorbed(value))
        place_absorbed(schedule, value);
    else if (value_is(value, OP_FIELD))
        set_home(schedule, value,
                 placement_of(schedule, operand(value, 0))->results.items[value->attributes[FIELD_INDEX].integer]);
    else if (runs_whole(value))
        place_whole(schedule, value);
    else if (is_contraction(value))
        place_contraction(schedule, value);
    else if (value_is(value, OP_REDUCE))
        give_storage(schedule, value, order_of_reduction(schedule, value));
    else if (value_is(value, OP_GATHER))
        give_storage(schedule, value, order_of_gather(schedule, value));
    else if (value_is(value, OP_CONCAT) || value_has(value, OP_FLAG_ELEMENTWISE))
        give_storage(schedule, value, order_of_operands(schedule, value));
    else
        schedule_require(schedule->function, false, "prepare");
}

// Sees to it that the operand's elements arrive at `destination`.
static void deliver(Schedule *schedule, Use *use, View destination) {
    if (!use->value->type->element_count) return;
    Value *writer = use->value;
    View view = destination;
    while (view_back_through(writer, &view)) writer = operand(writer, 0);
    if (writer->known || value_has(writer, OP_FLAG_VIEW) || value_is(writer, OP_PARAMETER) ||
        value_is(writer, OP_FIELD) || placement_of(schedule, writer)->absorbed || runs_whole(writer) ||
        placement_of(schedule, writer)->accumulates ||
        placement_of(schedule, writer)->destinations.count == MAX_DESTINATIONS) {
        writer = interpose(schedule, use, OP_COPY, order_of_strides(destination.strides, type_rank(use->value->type)));
        view = destination;
    }
    ARRAY_PUSH(schedule->function->module->arena, &placement_of(schedule, writer)->destinations, view);
}

static void deliver_parts(Schedule *schedule, Value *concat, View whole) {
    int axis = (int)concat->attributes[CONCAT_AXIS].integer;
    for (size_t i = 0; i < concat->operand_count; i++) {
        int64_t size = type_dimension(operand(concat, i)->type, axis);
        View part = whole;
        if (size == 1) part.strides[axis] = 0;
        deliver(schedule, &concat->operands[i], part);
        whole.offset += size * whole.strides[axis];
    }
}

static void deliver_all(Schedule *schedule) {
    Function *function = schedule->function;
    Value *results = function->first->last;
    for (size_t i = 0; i < results->operand_count; i++) {
        View output =
            schedule_add_storage(schedule, STORAGE_ARGUMENT, operand(results, i)->type, NULL, order_row_major());
        size_t from_end = results->operand_count - i;
        if (from_end <= function->state_count)
            output.storage->previous = schedule->arguments.items[function->parameters.count - from_end];
        if (!output.storage->previous || output.storage->previous->value != operand(results, i))
            deliver(schedule, &results->operands[i], output);
    }
    // This walk also meets the copies that it inserts.
    for (Value *value = results->previous; value; value = value->previous) {
        if (value->known || value_has(value, OP_FLAG_VIEW) || value_is(value, OP_FIELD) || is_absorbed(value)) continue;
        const Placement *placement = placement_of(schedule, value);
        if (!value_is(value, OP_CONCAT)) {
            for (size_t i = 0; i < value->operand_count; i++)
                if (value_is(home_of(schedule, operand(value, i))->storage->value, OP_CONCAT))
                    home_of(schedule, operand(value, i))->storage->read = true;
            continue;
        }
        if (placement->home.storage->read) deliver_parts(schedule, value, placement->home);
        for (size_t i = 0; i < placement->destinations.count; i++)
            deliver_parts(schedule, value, placement->destinations.items[i]);
    }
}

void choose_layouts(Function *function) {
    Schedule *schedule = function->schedule = NEW(function->module->arena, Schedule);
    schedule->function = function;
    Block *block = function->first;
    for (size_t i = 0; i < block->parameters.count; i++) {
        Value *parameter = block->parameters.items[i];
        set_home(schedule, parameter,
                 schedule_add_storage(schedule, STORAGE_ARGUMENT, parameter->type, parameter, order_row_major()));
    }
    EACH_VALUE (value, block)
        if (value != block->last) place(schedule, value);
    deliver_all(schedule);
}
