#include "kernel/kernel.h"

#include "base/integer.h"
#include "kernel/status.h"

#include <stdlib.h>

Kernel kernel_begin(Module *module, const Group *group, Table *weights, Arena *drafts) {
    Kernel kernel = {.module = module, .arena = module->scratch, .group = group, .weights = weights, .lanes = 1};
    const Value *first = group->members.items[0].value;
    kernel.function = module_add_function(module, module_fresh_name(module, first->op->name), LINKAGE_LOCAL);
    kernel.function->arena = drafts;
    kernel.function->stage = STAGE_SCALAR;
    kernel.function->generated = true;
    kernel.builder = builder_at_end(function_entry(kernel.function));
    kernel.builder.origin = first->origin;
    // Beside accesses and sources, there may be a window's position for each axis and a prefetch, or a row buffer for
    // each member.
    kernel.stream_capacity = group->accesses.count + group->source_count +
                             (group->reduces ? group->members.count : group->domain->count + 1);
    kernel.streams = NEW_ARRAY(kernel.arena, Stream, kernel.stream_capacity);
    for (size_t i = 0; i < group->accesses.count; i++)
        kernel_add_stream(&kernel, &group->accesses.items[i], group->accesses.items[i].storage->type->element);
    return kernel;
}

size_t kernel_add_stream(Kernel *kernel, const View *view, Element element) {
    Stream *stream = &kernel->streams[kernel->stream_count];
    stream->element = stream->loaded_as = element;
    if (view) {
        stream->storage = view->storage;
        stream->offset = view->offset * (int64_t)element_bytes(element);
    }
    return kernel->stream_count++;
}

// An earlier stream in the same memory, or null.
static const Stream *find_neighbour(const Kernel *kernel, const Stream *stream) {
    for (const Stream *other = kernel->streams; other < stream; other++)
        if (other->is_parameter && other->storage == stream->storage && other->weight == stream->weight) return other;
    return NULL;
}

Cursor kernel_bind(Kernel *kernel) {
    Pointer *cursor = NEW_ARRAY(kernel->arena, Pointer, kernel->stream_capacity);
    for (size_t i = 0; i < kernel->stream_count; i++) {
        Stream *stream = &kernel->streams[i];
        const Stream *neighbour = find_neighbour(kernel, stream);
        stream->is_parameter = stream->storage && !neighbour;
        if (stream->is_parameter)
            stream->start = function_add_parameter(kernel->function, NULL, type_scalar(kernel->module, ELEMENT_PTR));
        cursor[i] =
            neighbour ? (Pointer){neighbour->start, stream->offset - neighbour->offset} : (Pointer){stream->start, 0};
    }
    for (Range *range = kernel->ranges; range < kernel->ranges + kernel->range_count; range++) {
        range->first =
            function_add_parameter(kernel->function, NULL, type_scalar(kernel->module, index_element(kernel)));
        range->end = function_add_parameter(kernel->function, NULL, range->first->type);
    }
    return cursor;
}

void kernel_end(Kernel *kernel) {
    if (!kernel->out_of_range) {
        build_return(&kernel->builder, NULL, 0);
        return;
    }
    function_add_result(kernel->function, NULL, type_scalar(kernel->module, ELEMENT_I32));
    write_return_status(&kernel->builder, MODEL_OK);
    block_move_after(kernel->out_of_range, kernel->builder.block);
    kernel->builder.block = kernel->out_of_range;
    write_return_status(&kernel->builder, MODEL_INDEX_OUT_OF_RANGE);
}

int kernel_lanes_for(const Kernel *kernel, int64_t count) {
    const Traits *traits = &kernel->module->traits;
    int lane_bytes = kernel->group->lane_bits / 8, bytes = traits->vector_bytes;
    if (lane_bytes < 4 || !bytes || count == 1) return 1;
    while (bytes > traits->smallest_vector_bytes && bytes / 2 >= count * lane_bytes) bytes /= 2;
    return bytes / lane_bytes;
}

const Type *kernel_vector_type(const Kernel *kernel, Element element) {
    if (kernel->lanes == 1) return type_scalar(kernel->module, element);
    if (element != ELEMENT_BOOL) {
        Element wide = element_is_float(element) ? ELEMENT_F32 : ELEMENT_I32;
        return type_vector(kernel->module, element_bits(element) < 32 ? wide : element, kernel->lanes);
    }
    return type_mask(
        kernel->module,
        type_vector(kernel->module, kernel->group->lane_bits == 64 ? ELEMENT_I64 : ELEMENT_I32, kernel->lanes));
}

Value *kernel_integer(Kernel *kernel, Element element, int64_t number) {
    return build_integer(&kernel->builder, type_scalar(kernel->module, element), number);
}

Axis axis_create(Kernel *kernel, int64_t size) {
    return (Axis){.size = size, .strides = NEW_ARRAY(kernel->arena, int64_t, kernel->stream_capacity)};
}

void axis_set_stride(const Kernel *kernel, Axis axis, size_t stream, int64_t elements) {
    axis.strides[stream] = elements * (int64_t)element_bytes(kernel->streams[stream].element);
}

Axis axis_of_domain(Kernel *kernel, int index) {
    const Group *group = kernel->group;
    Axis axis = axis_create(kernel, group->domain->items[index]);
    for (size_t i = 0; i < group->accesses.count; i++)
        axis_set_stride(kernel, axis, i, group->accesses.items[i].strides[index]);
    return axis;
}

Axis axis_scaled(Kernel *kernel, Axis axis, int64_t factor, int64_t size) {
    Axis scaled = axis_create(kernel, size);
    for (size_t i = 0; i < kernel->stream_count; i++) scaled.strides[i] = axis.strides[i] * factor;
    return scaled;
}

Axis axis_within(Axis axis, const Range *range, int64_t first_step) {
    axis.range = range;
    axis.first_step = first_step;
    return axis;
}

static bool walk_as_one(const Kernel *kernel, Axis outer, Axis inner) {
    for (size_t i = 0; i < kernel->stream_count; i++)
        if (outer.strides[i] != inner.strides[i] * inner.size) return false;
    return !outer.border && !inner.border;
}

void axes_merge(const Kernel *kernel, Axes *axes) {
    size_t kept = 0;
    for (size_t i = 0; i < axes->count; i++) {
        Axis axis = axes->items[i];
        if (axis.size == 1 && !axis.border) continue;
        if (kept && walk_as_one(kernel, axes->items[kept - 1], axis)) axis.size *= axes->items[--kept].size;
        axes->items[kept++] = axis;
    }
    axes->count = kept;
}

// Each stream that moves along both axes has a vote. Weights have none, since they are packed to suit the loops.
static bool belongs_outside(const Kernel *kernel, Axis axis, Axis other) {
    int votes = 0;
    for (size_t i = 0; i < kernel->stream_count; i++) {
        int64_t own = llabs(axis.strides[i]), others = llabs(other.strides[i]);
        if (own && others && kernel->streams[i].storage->kind != STORAGE_KNOWN)
            votes += (own > others) - (own < others);
    }
    return votes > 0;
}

void axes_sort(const Kernel *kernel, Axes *axes) {
    for (size_t i = 1; i < axes->count; i++) {
        Axis axis = axes->items[i];
        size_t place = i;
        for (size_t k = i; k--;)
            if (belongs_outside(kernel, axis, axes->items[k])) place = k;
        for (size_t k = i; k > place; k--) axes->items[k] = axes->items[k - 1];
        axes->items[place] = axis;
    }
}

static Pointer *copy_cursor(Kernel *kernel, Cursor cursor) {
    return arena_copy(kernel->arena, cursor, kernel->stream_count, sizeof *cursor);
}

Cursor cursor_advance(Kernel *kernel, Cursor cursor, Axis axis, int64_t steps) {
    if (!steps) return cursor;
    Pointer *moved = copy_cursor(kernel, cursor);
    for (size_t i = 0; i < kernel->stream_count; i++) moved[i].offset += steps * axis.strides[i];
    return moved;
}

static Value *add_multiple(Kernel *kernel, Value *base, Value *count, int64_t step) {
    Value *distance = build_binary(&kernel->builder, OP_MUL, count, kernel_integer(kernel, ELEMENT_PTR, step));
    return build_binary(&kernel->builder, OP_ADD, base, distance);
}

Cursor cursor_advance_by(Kernel *kernel, Cursor cursor, Axis axis, Value *steps) {
    Pointer *moved = copy_cursor(kernel, cursor);
    for (size_t i = 0; i < kernel->stream_count; i++)
        if (axis.strides[i]) moved[i].base = add_multiple(kernel, moved[i].base, steps, axis.strides[i]);
    return moved;
}

Value *pointer_address(Kernel *kernel, Pointer pointer) {
    return build_offset(&kernel->builder, pointer.base, pointer.offset);
}

// Moves to the first step of the axis that lies in its range, and sets the loop's rounds.
static Cursor enter_range(Kernel *kernel, Loop *loop, Cursor cursor, Axis axis) {
    Builder *builder = &kernel->builder;
    Value *first = axis.range->first, *end = axis.range->end;
    if (axis.first_step) {
        first = build_offset(builder, first, -axis.first_step);
        first = build_binary(builder, OP_MAX, first, kernel_integer(kernel, index_element(kernel), 0));
        end = build_offset(builder, end, -axis.first_step);
    }
    if (axis.first_step + axis.size < axis.range->steps)
        end = build_binary(builder, OP_MIN, end, kernel_integer(kernel, index_element(kernel), axis.size));
    if (axis.size < axis.range->steps) {
        Block *inside = block_create(kernel->function);
        loop->skipped = block_create(kernel->function);
        build_branch(builder, build_binary(builder, OP_LT, first, end), inside, loop->skipped);
        builder->block = inside;
    }
    if (axis.size == 1) return cursor;
    loop->rounds = build_convert(builder, build_binary(builder, OP_SUB, end, first), ELEMENT_PTR);
    return cursor_advance_by(kernel, cursor, axis, build_convert(builder, first, ELEMENT_PTR));
}

// The head's parameters are the carried values, the pointers that move, and a counter if none does. Streams that keep
// their distance share a pointer.
Cursor loop_open(Kernel *kernel, Loop *loop, Cursor cursor, Axis axis) {
    loop->head = loop->skipped = NULL;
    if (axis.range) cursor = enter_range(kernel, loop, cursor, axis);
    if (!loop->rounds && axis.size == 1) return cursor;
    Builder *builder = &kernel->builder;
    Value **arguments = NEW_ARRAY(kernel->arena, Value *, loop->carried_count + kernel->stream_count + 1);
    loop->steps = NEW_ARRAY(kernel->arena, int64_t, loop->carried_count + kernel->stream_count + 1);
    size_t count = 0;
    Block *head = loop->head = block_create(kernel->function);
    for (; count < loop->carried_count; count++) {
        arguments[count] = loop->carried[count];
        loop->carried[count] = block_add_parameter(head, arguments[count]->type);
    }
    Pointer *inside = copy_cursor(kernel, cursor);
    for (size_t i = 0; i < kernel->stream_count; i++) {
        if (!axis.strides[i]) continue;
        size_t leader = 0;
        while (cursor[leader].base != cursor[i].base || axis.strides[leader] != axis.strides[i]) leader++;
        if (leader < i) {
            inside[i] = (Pointer){inside[leader].base, cursor[i].offset - cursor[leader].offset};
            continue;
        }
        // Starting from the offset gives the body short displacements.
        loop->steps[count] = axis.strides[i];
        arguments[count++] = pointer_address(kernel, cursor[i]);
        inside[i] = (Pointer){block_add_parameter(head, cursor[i].base->type), 0};
    }
    if (count == loop->carried_count) {
        loop->steps[count] = 1;
        arguments[count] = kernel_integer(kernel, ELEMENT_PTR, 0);
        block_add_parameter(head, arguments[count++]->type);
    }
    Value *start = arguments[count - 1];
    int64_t step = loop->steps[count - 1];
    loop->end =
        loop->rounds ? add_multiple(kernel, start, loop->rounds, step) : build_offset(builder, start, axis.size * step);
    build_jump(builder, head, arguments, count);
    builder->block = head;
    kernel->loaded.count = 0;
    return inside;
}

Cursor loop_open_rest(Kernel *kernel, Loop *loop, Cursor cursor, Axis axis) {
    Axis rest = axis_within(axis_scaled(kernel, axis, 1, 1), axis.range, axis.first_step + axis.size);
    return loop_open(kernel, loop, cursor_advance(kernel, cursor, axis, axis.size), rest);
}

static void branch_back(Kernel *kernel, const Loop *loop) {
    Builder *builder = &kernel->builder;
    const Values *parameters = &loop->head->parameters;
    Value **arguments = NEW_ARRAY(kernel->arena, Value *, parameters->count);
    for (size_t i = 0; i < parameters->count; i++)
        arguments[i] =
            i < loop->carried_count ? loop->carried[i] : build_offset(builder, parameters->items[i], loop->steps[i]);
    Block *tail = builder->block, *after = block_create(kernel->function);
    build_branch(builder, build_binary(builder, OP_NE, arguments[parameters->count - 1], loop->end), loop->head, after);
    for (size_t i = 0; i < parameters->count; i++) edge_add_argument(tail, &tail->edges[0], arguments[i]);
    builder->block = after;
    kernel->loaded.count = 0;
}

void loop_close(Kernel *kernel, Loop *loop) {
    if (loop->head) branch_back(kernel, loop);
    if (!loop->skipped) return;
    build_jump(&kernel->builder, loop->skipped, NULL, 0);
    block_move_after(loop->skipped, kernel->builder.block);
    kernel->builder.block = loop->skipped;
    kernel->loaded.count = 0;
}

Nest nest_open(Kernel *kernel, Cursor cursor, const Axis *axes, size_t count, Value **carried, size_t carried_count) {
    Nest nest = {NEW_ARRAY(kernel->arena, Loop, count), count, cursor};
    for (size_t i = 0; i < count; i++) {
        nest.loops[i] = (Loop){.carried = carried, .carried_count = carried_count};
        nest.cursor = loop_open(kernel, &nest.loops[i], nest.cursor, axes[i]);
    }
    return nest;
}

void nest_close(Kernel *kernel, Nest nest) {
    while (nest.count) loop_close(kernel, &nest.loops[--nest.count]);
}
