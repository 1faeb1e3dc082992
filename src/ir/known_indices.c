// The positions are first read as the addresses of a nest of loops. If the indexed axis can be reshaped so that each
// loop walks an axis of its own, they are a box: one slice of the reshaped tensor. A gather is then that slice, and a
// scatter joins the updates with what lies around it.
#include "ir/known_indices.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/tensor_builder.h"
#include "ir/tensor_shape.h"

#include <inttypes.h>
#include <stdlib.h>

// Each run costs a kernel, which must have enough to do.
enum { MAX_RUNS = 4, LEAST_RUN_ELEMENTS = 16 };

typedef struct Walk {
    int64_t count, step;
} Walk;

// Loops, the outermost first.
typedef struct Pattern {
    int64_t start;
    int depth;
    Walk walks[MAX_RANK];
} Pattern;

typedef struct Analysis {
    bool is_nest;
    Pattern nest;
    int run_count; // 0 if there are too many
    Pattern runs[MAX_RUNS];
} Analysis;

// A slice with positive steps, of a tensor that is reshaped to `whole`.
typedef struct Box {
    Shape whole, part;
    int64_t starts[2 * MAX_RANK], steps[2 * MAX_RANK];
    bool reversed[2 * MAX_RANK];
    int64_t order[2 * MAX_RANK]; // its axes as the loops have them
    Shape once, repeated;        // in that order, without and with the loops that stand still
} Box;

int64_t index_position(const Value *x, int axis, int64_t index) {
    Module *module = x->block->function->module;
    int64_t size = tensor_dimension(x, axis);
    if (index < -size || index >= size)
        session_fail(module->session, "the index %" PRId64 " is out of range for axis %d of %s", index, axis,
                     type_text(module, x->type));
    return index < 0 ? index + size : index;
}

// ---- Patterns

// The longest even walk over every `spacing`th of `count` positions.
static Walk first_walk(const int64_t *positions, int64_t count, int64_t spacing) {
    Walk walk = {1, spacing < count ? positions[spacing] - positions[0] : 1};
    for (int64_t i = spacing; i < count && positions[i] - positions[i - spacing] == walk.step; i += spacing)
        walk.count++;
    return walk;
}

static bool find_nest(const int64_t *positions, int64_t count, Pattern *nest) {
    *nest = (Pattern){.start = positions[0]};
    for (int64_t spacing = 1; spacing < count; spacing *= nest->walks[0].count) {
        Walk walk = first_walk(positions, count, spacing);
        int64_t round = spacing * walk.count;
        if (count % round || nest->depth == MAX_RANK) return false;
        for (int64_t first = round; first < count; first += round)
            for (int64_t i = first + spacing; i < first + round; i += spacing)
                if (positions[i] - positions[i - spacing] != walk.step) return false;
        for (int i = nest->depth++; i; i--) nest->walks[i] = nest->walks[i - 1];
        nest->walks[0] = walk;
    }
    return true;
}

static int find_runs(const int64_t *positions, int64_t count, Pattern *runs) {
    int found = 0;
    for (int64_t done = 0; done < count; done += runs[found++].walks[0].count) {
        if (found == MAX_RUNS) return 0;
        runs[found] = (Pattern){positions[done], 1, {first_walk(positions + done, count - done, 1)}};
    }
    return found;
}

static Analysis analyze(Module *module, const Value *x, int axis, const Value *indices) {
    Element element = indices->type->element;
    int64_t count = indices->type->element_count;
    Scalar number;
    if (tensor_is_uniform(indices, &number)) {
        int64_t index = scalar_to_integer(number);
        return (Analysis){.is_nest = true, .nest = {index_position(x, axis, index), count > 1, {{count, 0}}}};
    }
    ArenaMark mark = arena_mark(module->scratch);
    const void *elements = evaluate_known(indices);
    int64_t *positions = arena_allocate_uninitialized(module->scratch, (size_t)count, sizeof *positions);
    for (size_t i = 0; i < (size_t)count; i++)
        positions[i] = index_position(x, axis, scalar_to_integer(scalar_load(element, elements, i)));
    Analysis analysis = {0};
    analysis.is_nest = find_nest(positions, count, &analysis.nest);
    analysis.run_count = find_runs(positions, count, analysis.runs);
    arena_release(module->scratch, mark);
    return analysis;
}

// ---- Boxes

static int64_t common_divisor(int64_t x, int64_t y) {
    while (y) {
        int64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

static int add_axis(Box *box, int64_t size, int64_t start, Walk walk) {
    int axis = box->whole.rank++;
    box->whole.sizes[axis] = size;
    box->part.sizes[box->part.rank++] = walk.count;
    box->starts[axis] = start;
    box->steps[axis] = llabs(walk.step);
    box->reversed[axis] = walk.step < 0;
    return axis;
}

// Cuts an axis of `size` into one for each loop that moves, the longest step first, or one if none does.
// `axes` gets the axis of each such loop.
static bool split_axis(Box *box, int64_t size, Pattern pattern, int *axes) {
    int64_t start = pattern.start, span = 0;
    for (int i = 0; i < pattern.depth; i++) {
        int64_t reach = (pattern.walks[i].count - 1) * pattern.walks[i].step;
        start += smaller(reach, 0);
        span += llabs(reach);
    }
    while (span) {
        Walk *walk = pattern.walks;
        for (int i = 1; i < pattern.depth; i++)
            if (llabs(pattern.walks[i].step) > llabs(walk->step)) walk = &pattern.walks[i];
        span -= (walk->count - 1) * llabs(walk->step);
        int64_t inner = span ? common_divisor(size, llabs(walk->step)) : 1;
        if (start % inner + span >= inner) return false;
        axes[walk - pattern.walks] =
            add_axis(box, size / inner, start / inner, (Walk){walk->count, walk->step / inner});
        walk->step = 0;
        size = inner;
        start %= inner;
    }
    if (size > 1) add_axis(box, size, start, (Walk){1, 1});
    return true;
}

// `axis` is negative for a loop that stands still.
static void add_loop(Box *box, int *ordered, int axis, int64_t count) {
    if (axis >= 0) box->order[(*ordered)++] = axis;
    box->once.sizes[box->once.rank++] = axis < 0 ? 1 : count;
    box->repeated.sizes[box->repeated.rank++] = count;
}

static bool find_box(const Value *x, int along, Pattern pattern, Box *box) {
    *box = (Box){0};
    if (tensor_rank(x) + pattern.depth > MAX_RANK + 1) return false;
    int ordered = 0;
    for (int axis = 0; axis < tensor_rank(x); axis++) {
        int64_t size = tensor_dimension(x, axis);
        if (axis != along) {
            add_loop(box, &ordered, add_axis(box, size, 0, (Walk){size, 1}), size);
            continue;
        }
        int axes[MAX_RANK];
        for (int i = 0; i < pattern.depth; i++) axes[i] = -1;
        if (!split_axis(box, size, pattern, axes)) return false;
        for (int i = 0; i < pattern.depth; i++) add_loop(box, &ordered, axes[i], pattern.walks[i].count);
        // Where no loop moves, one axis has only the start.
        for (; ordered < box->whole.rank; ordered++) box->order[ordered] = ordered;
    }
    return box->whole.rank <= MAX_RANK;
}

static Value *reshaped(Builder *builder, Value *x, Shape shape) {
    return tensor_reshape(builder, x, shape.sizes, shape.rank);
}

static Value *reverse_axes(Builder *builder, Value *x, const bool *reversed) {
    int64_t starts[MAX_RANK] = {0}, steps[MAX_RANK] = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++) {
        starts[axis] = reversed[axis] ? tensor_dimension(x, axis) - 1 : 0;
        steps[axis] = reversed[axis] ? -1 : 1;
    }
    return tensor_slice(builder, x, starts, steps, x->type->shape->items);
}

// ---- Gathering

static Value *read_box(Builder *builder, Value *x, const Box *box) {
    int64_t starts[MAX_RANK] = {0}, steps[MAX_RANK] = {0};
    for (int axis = 0; axis < box->whole.rank; axis++) {
        int64_t reach = (box->part.sizes[axis] - 1) * box->steps[axis];
        starts[axis] = box->starts[axis] + (box->reversed[axis] ? reach : 0);
        steps[axis] = box->reversed[axis] ? -box->steps[axis] : box->steps[axis];
    }
    x = tensor_slice(builder, reshaped(builder, x, box->whole), starts, steps, box->part.sizes);
    x = tensor_transpose(builder, x, box->order);
    return tensor_expand(builder, reshaped(builder, x, box->once), box->repeated.sizes, box->repeated.rank);
}

Value *gather_as_views(Builder *builder, const Value *gather) {
    Value *x = operand(gather, 0), *parts[MAX_RUNS];
    int axis = (int)gather->attributes[GATHER_AXIS].integer;
    Analysis analysis = analyze(builder_module(builder), x, axis, operand(gather, 1));
    Box box;
    if (analysis.is_nest && find_box(x, axis, analysis.nest, &box))
        return reshaped(builder, read_box(builder, x, &box), shape_of(gather->type));
    if (!analysis.run_count || x->known || gather->type->element_count < LEAST_RUN_ELEMENTS * analysis.run_count)
        return NULL;
    for (int i = 0; i < analysis.run_count; i++) {
        if (!find_box(x, axis, analysis.runs[i], &box)) return NULL;
        parts[i] = read_box(builder, x, &box);
    }
    return reshaped(builder, tensor_concat(builder, parts, (size_t)analysis.run_count, axis), shape_of(gather->type));
}

// ---- Scattering

static Value *stretch(Builder *builder, Value *x, int axis, int64_t start, Walk walk) {
    Shape shape = shape_of(x->type);
    int64_t starts[MAX_RANK] = {0}, steps[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) steps[i] = i == axis ? walk.step : 1;
    starts[axis] = start;
    shape.sizes[axis] = walk.count;
    return tensor_slice(builder, x, starts, steps, shape.sizes);
}

static Value *between(Builder *builder, Value *x, int axis, int64_t start, int64_t end) {
    return stretch(builder, x, axis, start, (Walk){end - start, 1});
}

// Cuts an axis into `count` groups of `size`.
static Value *grouped(Builder *builder, Value *x, int axis, int64_t count, int64_t size) {
    Shape shape = shape_of(x->type);
    for (int i = shape.rank++; i > axis; i--) shape.sizes[i] = shape.sizes[i - 1];
    shape.sizes[axis] = count;
    shape.sizes[axis + 1] = size;
    return reshaped(builder, x, shape);
}

// `x` with `part` in every `step`th place along one axis.
static Value *replace_along(Builder *builder, Value *x, Value *part, int axis, int64_t start, int64_t step) {
    int64_t size = tensor_dimension(x, axis), count = tensor_dimension(part, axis);
    Value *parts[4] = {between(builder, x, axis, 0, start)};
    size_t part_count = 1;
    if (step > 1) {
        // The end of the axis may cut the last gap short.
        int64_t groups = smaller(count, (size - start) / step);
        Value *old = between(builder, x, axis, start, start + groups * step);
        Value *pair[2] = {grouped(builder, between(builder, part, axis, 0, groups), axis, groups, 1)};
        pair[1] = between(builder, grouped(builder, old, axis, groups, step), axis + 1, 1, step);
        parts[part_count++] = reshaped(builder, tensor_concat(builder, pair, 2, axis + 1), shape_of(old->type));
        part = between(builder, part, axis, groups, count);
        start += groups * step;
    }
    parts[part_count++] = part;
    parts[part_count++] = between(builder, x, axis, start + tensor_dimension(part, axis), size);
    return tensor_concat(builder, parts, part_count, axis);
}

Value *scatter_as_views(Builder *builder, const Value *scatter) {
    Value *x = operand(scatter, 0);
    Analysis analysis = analyze(builder_module(builder), x, 0, operand(scatter, 1));
    Box box;
    if (!analysis.is_nest || !find_box(x, 0, analysis.nest, &box) || box.whole.rank == MAX_RANK) return NULL;
    for (int i = 0; i < analysis.nest.depth; i++)
        if (!analysis.nest.walks[i].step) return NULL;

    // Each is the one before, narrowed to the box along one more axis.
    Value *narrowed[MAX_RANK + 1] = {reshaped(builder, x, box.whole)};
    Shape walked = {.rank = box.whole.rank};
    int64_t inverse[MAX_RANK] = {0};
    for (int axis = 0; axis < walked.rank; axis++) {
        narrowed[axis + 1] =
            stretch(builder, narrowed[axis], axis, box.starts[axis], (Walk){box.part.sizes[axis], box.steps[axis]});
        walked.sizes[axis] = box.part.sizes[box.order[axis]];
        inverse[box.order[axis]] = axis;
    }
    Value *part = tensor_transpose(builder, reshaped(builder, operand(scatter, 2), walked), inverse);
    part = reverse_axes(builder, part, box.reversed);
    Opcode combine = (Opcode)scatter->attributes[SCATTER_COMBINE].integer;
    if (combine != OP_COPY) part = tensor_binary(builder, combine, narrowed[walked.rank], part);
    for (int axis = walked.rank; axis--;)
        part = replace_along(builder, narrowed[axis], part, axis, box.starts[axis], box.steps[axis]);
    return reshaped(builder, part, shape_of(x->type));
}
