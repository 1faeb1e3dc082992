// Generates the kernel of a group of element-wise ops and reductions.
//
// The reduced axes make a row, and the others are outer loops. Vectors run either along the row, or across several rows
// at once, whichever moves data more cheaply. Without a reduction a row is a single element.
//
// A member's level counts the reductions that it waits for, and each level is one sweep over the row: softmax takes
// three. A sweep computes again what an earlier one did, unless that is costly and the row is short enough to keep on
// the stack. A reduction's result stays a vector, with the same number in every lane if the vectors run along the row.
#include "base/integer.h"
#include "ir/evaluate.h"
#include "kernel/gather.h"
#include "kernel/generators.h"
#include "kernel/members.h"
#include "kernel/tasks.h"
#include "kernel/weights.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOGICAL_LANES = 16,     // of a reduction whose order is fixed
    INDEPENDENT_CHAINS = 4, // hide the latency of one add
    UNROLLED_COST = 16,     // a loop's body is unrolled up to about this many instructions
    TRANSPOSED_STEPS = 4,   // along a row, that move to or from memory together
    INTERLEAVED_COST = 256, // or this many, if it would otherwise wait for its own results
    MANY_VECTORS = 16,      // in a kernel for which that is worth the code
    SHORT_ROW = 512,
    MAX_KEPT_BYTES = 16384,
};

typedef struct Step {
    int level, last_level; // of the first and the last sweep that needs it
    bool kept;             // in a buffer, between sweeps
    size_t buffer;         // stream
} Step;

typedef struct Row {
    Kernel *kernel;
    const Member *members;
    size_t member_count;
    Gather gather;
    Axes outer, inner; // `inner` is the row, and has at least one axis
    Axis across;       // the outer axis along which the pieces lie, and their lanes unless those run along the row
    bool along;
    bool ordered;     // the order of a reduction shows in its result, and is fixed
    int cost;         // of the members, for one vector
    bool interleaves; // the vectors of a stretch are computed side by side
    int span;         // rows in one piece
    int row_cost;     // the part of that which comes once for each row
    int pieces;       // vectors side by side across rows
    int sets;         // of accumulators for one piece; consecutive steps along the row take turns
    Step *steps;      // by member
    int last_level;
} Row;

static bool is_reduction(const Member *member) { return value_is(member->value, OP_REDUCE); }
static Opcode combine_of(const Member *reduction) {
    return (Opcode)reduction->value->attributes[REDUCE_COMBINE].integer;
}
static uint64_t identity_of(const Member *reduction) {
    return combine_identity(combine_of(reduction), reduction->value->type->element).bits;
}

// The member that is operand `index` of another, or -1.
static ptrdiff_t source_of(const Member *member, size_t index) {
    bool has_inputs = !value_is(member->value, OP_GATHER);
    return has_inputs && member->inputs[index].kind == INPUT_MEMBER ? (ptrdiff_t)member->inputs[index].index : -1;
}

// The sweep in which a member reads its operands.
static int sweep_of(const Row *row, size_t member) {
    return row->steps[member].level - is_reduction(&row->members[member]);
}

static void find_levels(Row *row) {
    row->steps = NEW_ARRAY(row->kernel->arena, Step, row->member_count);
    for (size_t i = 0; i < row->member_count; i++) {
        const Member *member = &row->members[i];
        Step *step = &row->steps[i];
        for (size_t k = 0; k < member->value->operand_count; k++)
            if (source_of(member, k) >= 0)
                step->level = (int)larger(step->level, row->steps[source_of(member, k)].level);
        step->last_level = step->level;
        step->level += is_reduction(member);
        row->last_level = (int)larger(row->last_level, step->level);
        row->cost += member_cost(member);
        if (member->per_row && !is_reduction(member)) row->row_cost += member_cost(member);
        row->ordered |= is_reduction(member) && element_is_float(member->value->type->element) &&
                        !row->kernel->module->relaxed && (combine_of(member) == OP_ADD || combine_of(member) == OP_MUL);
    }
    for (size_t i = row->member_count; i--;) {
        for (size_t k = 0; k < row->members[i].value->operand_count; k++) {
            ptrdiff_t source = source_of(&row->members[i], k);
            if (source >= 0 && !row->members[source].per_row)
                row->steps[source].last_level = (int)larger(row->steps[source].last_level, row->steps[i].last_level);
        }
    }
}

static void find_axes(Row *row) {
    Kernel *kernel = row->kernel;
    const Group *group = kernel->group;
    Axis domain[MAX_RANK] = {0};
    int rank = (int)group->domain->count;
    for (int axis = 0; axis < rank; axis++) domain[axis] = axis_of_domain(kernel, axis);
    if (group->source_count) row->gather = gather_describe(kernel, domain);
    for (int axis = 0; axis < rank; axis++) {
        if (row->ordered && axis == group->lane_axis) continue;
        ARRAY_PUSH(kernel->arena, group->reduced_axes >> axis & 1 ? &row->inner : &row->outer, domain[axis]);
    }
    axes_sort(kernel, &row->outer);
    axes_merge(kernel, &row->outer);
    if (!row->ordered) axes_sort(kernel, &row->inner);
    axes_merge(kernel, &row->inner);
    if (row->ordered || !row->inner.count)
        ARRAY_PUSH(kernel->arena, &row->inner,
                   row->ordered && group->lane_axis >= 0 ? domain[group->lane_axis] : axis_create(kernel, 1));
}

static int64_t row_length(const Row *row) {
    int64_t length = 1;
    for (size_t i = 0; i < row->inner.count; i++) length *= row->inner.items[i].size;
    return length;
}

// Whether a stream that vectors along `axis` meet lane by lane is contiguous along `steps`.
static bool transposes(const Kernel *kernel, size_t index, Axis axis, int lanes, Axis steps) {
    const Stream *stream = &kernel->streams[index];
    return stream->storage->kind != STORAGE_KNOWN && steps.strides[index] == 4 && axis.strides[index] &&
           axis.strides[index] != 4 && axis.size >= lanes &&
           transposed_together(kernel, stream->element, lanes, steps.size) > 1;
}

static bool any_transposes(const Kernel *kernel, Axis axis, int lanes, Axis steps) {
    for (size_t i = 0; i < kernel->stream_count; i++)
        if (transposes(kernel, i, axis, lanes, steps)) return true;
    return false;
}

// The axis to step along while vectors run across rows. Without a reduction, an outer one may serve.
static Axis *steps_across(const Row *row, Axis axis, int lanes) {
    for (size_t i = row->outer.count; !row->kernel->group->reduces && i--;)
        if (any_transposes(row->kernel, axis, lanes, row->outer.items[i])) return &row->outer.items[i];
    return &ARRAY_LAST(&row->inner);
}

static Axis take_outer_axis(Row *row, Axis *axis) {
    Axis taken = *axis;
    memmove(axis, axis + 1, (--row->outer.count - (size_t)(axis - row->outer.items)) * sizeof *axis);
    return taken;
}

// Instructions for one element, if vectors of `lanes` run along the axis.
static double cost_along(const Row *row, Axis axis, int lanes, bool reduced) {
    const Kernel *kernel = row->kernel;
    int64_t cost = row->cost - row->row_cost;
    Axis steps = *steps_across(row, axis, lanes);
    for (size_t i = 0; i < kernel->stream_count; i++) {
        const Stream *stream = &kernel->streams[i];
        bool contiguous = (stream->storage->kind == STORAGE_KNOWN && !stream->weight) ||
                          axis.strides[i] == (int64_t)element_bytes(stream->element);
        bool picks = row->gather.value && i == row->gather.indices;
        cost += !axis.strides[i]                                ? 1
                : picks                                         ? 8 * lanes
                : contiguous && stream->element != ELEMENT_BOOL ? 1
                : transposes(kernel, i, axis, lanes, steps)     ? 4
                                                                : lanes + 1;
    }
    int64_t vectors = divide_up(axis.size, lanes);
    double finish =
        reduced ? 8 * row->last_level + row->row_cost : (double)(row->row_cost * vectors) / (double)axis.size;
    return (double)(cost * vectors) / (double)axis.size + finish / (double)row_length(row);
}

static void choose_vectors(Row *row) {
    Kernel *kernel = row->kernel;
    Axis last = ARRAY_LAST(&row->inner);
    size_t chosen = row->outer.count;
    kernel->lanes = kernel_lanes_for(kernel, last.size);
    double best = cost_along(row, last, kernel->lanes, true);
    for (size_t i = row->outer.count; i--;) {
        int lanes = kernel_lanes_for(kernel, row->outer.items[i].size);
        double cost = cost_along(row, row->outer.items[i], lanes, false);
        bool has_rival = last.size > 1 || chosen < row->outer.count;
        if (has_rival && cost >= best) continue;
        best = cost;
        chosen = i;
        kernel->lanes = lanes;
    }
    row->along = chosen == row->outer.count;
    row->across = row->along ? axis_create(kernel, 1) : take_outer_axis(row, &row->outer.items[chosen]);
    Axis *steps = steps_across(row, row->across, kernel->lanes);
    if (steps != &ARRAY_LAST(&row->inner)) ARRAY_LAST(&row->inner) = take_outer_axis(row, steps);
    kernel->lane_strides = row->along ? last.strides : row->across.strides;
}

// Decides how many vectors are under way at once: `pieces` of different rows, and `sets` along each.
static void choose_chains(Row *row) {
    Kernel *kernel = row->kernel;
    Axis last = ARRAY_LAST(&row->inner);
    int64_t length = row_length(row), elements = length * row->across.size;
    for (size_t i = 0; i < row->outer.count; i++) elements *= row->outer.items[i].size;
    bool transposing = !row->ordered && any_transposes(kernel, row->across, kernel->lanes, last);
    bool waits = group_has_long_chain(kernel->group) || kernel->group->reduces;
    int budget = waits && elements >= (int64_t)MANY_VECTORS * kernel->lanes ? INTERLEAVED_COST : UNROLLED_COST;
    int width = row->along ? kernel->lanes : 1, chains = INDEPENDENT_CHAINS;
    while (chains > 1 && chains * (row->cost - row->row_cost) > budget) chains /= 2;
    // The end of a short row's sweep is a large part of it, and only other rows can fill that time.
    if (row->along && kernel->group->reduces && !row->ordered && length <= SHORT_ROW && row->outer.count &&
        budget == INTERLEAVED_COST)
        row->across = take_outer_axis(row, &ARRAY_LAST(&row->outer));
    row->span = row->along ? 1 : kernel->lanes;
    row->interleaves = group_has_long_chain(kernel->group) && !transposing;
    row->pieces = row->ordered ? 1 : (int)smaller(chains, divide_up(row->across.size, row->span));
    row->sets = row->ordered ? LOGICAL_LANES / width : (int)larger(chains / row->pieces, 1);
    if (transposing) {
        row->sets = TRANSPOSED_STEPS;
        row->pieces = row->cost - row->row_cost > UNROLLED_COST / 2 ? 1 : (int)smaller(row->pieces, 2);
    }
    row->sets = (int)smaller(row->sets, divide_up(last.size, width));
}

static void add_buffers(Row *row) {
    Kernel *kernel = row->kernel;
    int64_t total = 0;
    for (size_t i = 0; i < row->member_count; i++) {
        const Member *member = &row->members[i];
        Element element = member->value->type->element;
        Step *step = &row->steps[i];
        if (member->per_row || step->level == step->last_level || member_cost(member) == 1) continue;
        int64_t count = row->along ? 1 : row->pieces * kernel->lanes;
        int64_t elements = round_up(count * row_length(row), kernel->lanes) + kernel->lanes;
        int64_t bytes = (row->along ? row->pieces : 1) * elements * (int64_t)element_bytes(element);
        if (total + bytes > MAX_KEPT_BYTES) continue;
        total += bytes;
        step->kept = true;
        step->buffer = kernel_add_stream(kernel, NULL, element);
        Attribute slot[] = {attribute_integer(bytes),
                            attribute_integer(larger(kernel->module->traits.vector_bytes, 8))};
        kernel->streams[step->buffer].start = build(&kernel->builder, OP_SLOT, NULL, NULL, 0, slot);
        axis_set_stride(kernel, row->across, step->buffer, row->along ? elements : 1);
        for (size_t k = row->inner.count; k--; count *= row->inner.items[k].size)
            axis_set_stride(kernel, row->inner.items[k], step->buffer, count);
    }
}

// One sweep over the rows of `piece_count` pieces.
typedef struct Sweep {
    int level;
    const Piece *pieces;
    int piece_count;
    Value **values;       // by piece, then member
    bool *needed;         // by member
    Value **accumulators; // by reduction of this sweep, then piece, then set
    size_t accumulator_count;
} Sweep;

static bool reloads(const Row *row, size_t member, int level) {
    return row->steps[member].kept && row->steps[member].level < level;
}

static bool mark_needed(const Row *row, Sweep *sweep) {
    bool any = false;
    for (size_t i = row->member_count; i--;) {
        const Member *member = &row->members[i];
        bool shows = is_reduction(member) || (!member->per_row && (member->stores.count || row->steps[i].kept));
        if (shows && sweep_of(row, i) == sweep->level) any = sweep->needed[i] = true;
        if (!sweep->needed[i] || reloads(row, i, sweep->level)) continue;
        for (size_t k = 0; k < member->value->operand_count; k++)
            if (source_of(member, k) >= 0 && !row->members[source_of(member, k)].per_row)
                sweep->needed[source_of(member, k)] = true;
    }
    return any;
}

// Strand `k` is number `first + k` of a stretch, in which the pieces of one set are neighbours.
static void compute_strands(Row *row, const Sweep *sweep, const Strand *strands, int first, int count) {
    Kernel *kernel = row->kernel;
    Value **accumulators = sweep->accumulators;
    for (size_t i = 0; i < row->member_count; i++) {
        const Member *member = &row->members[i];
        const Step *step = &row->steps[i];
        if (!sweep->needed[i]) continue;
        bool gathers = value_is(member->value, OP_GATHER), reloaded = reloads(row, i, sweep->level);
        if (!is_reduction(member) && !gathers && !reloaded) member_compute(kernel, i, strands, count);
        for (int k = 0; k < count; k++) {
            Piece piece = strands[k].piece;
            Value **values = strands[k].values;
            if (is_reduction(member)) {
                kernel->builder.origin = member->value->origin;
                Value *x = member_input(kernel, member, 0, piece, values);
                if (row->along) x = fill_other_lanes(kernel, x, piece.count, identity_of(member));
                Value **sum =
                    &accumulators[(first + k) % sweep->piece_count * row->sets + (first + k) / sweep->piece_count];
                *sum = build_binary(&kernel->builder, combine_of(member), *sum, x);
            } else if (reloaded) {
                values[i] = load_lanes(kernel, step->buffer, piece.cursor[step->buffer], kernel->lanes);
            } else {
                if (gathers) values[i] = gather_compute(kernel, &row->gather, piece);
                if (step->level != sweep->level) continue;
                member_store(kernel, member, piece, values[i]);
                if (step->kept) store_lanes(kernel, step->buffer, piece.cursor[step->buffer], kernel->lanes, values[i]);
            }
        }
        if (is_reduction(member)) accumulators += (ptrdiff_t)sweep->piece_count * row->sets;
    }
}

// Computes `count` consecutive elements of the last axis of each row, at most one step for each set.
static void compute_stretch(Row *row, const Sweep *sweep, Cursor cursor, int64_t count) {
    Kernel *kernel = row->kernel;
    int64_t width = row->along ? kernel->lanes : 1;
    int total = (int)divide_up(count, width) * sweep->piece_count;
    int together = row->interleaves ? MAX_STRANDS : 1;
    Strand strands[MAX_STRANDS];
    for (int first = 0; first < total; first += together) {
        int strand_count = (int)smaller(together, total - first), set = 0;
        for (int k = 0; k < strand_count; k++) {
            int index = (first + k) % sweep->piece_count;
            set = (first + k) / sweep->piece_count;
            Cursor step = cursor_advance(kernel, cursor, ARRAY_LAST(&row->inner), set * width);
            strands[k].piece =
                (Piece){cursor_advance(kernel, step, row->across, (int64_t)index * row->span),
                        row->along ? (int)smaller(width, count - set * width) : sweep->pieces[index].count};
            strands[k].values = arena_copy(kernel->arena, sweep->values + (size_t)index * row->member_count,
                                           row->member_count, sizeof(Value *));
        }
        kernel->ahead = ARRAY_LAST(&row->inner);
        kernel->ahead.size = row->along ? 0 : count - set;
        compute_strands(row, sweep, strands, first, strand_count);
        if ((first + together) % (TRANSPOSED_STEPS * sweep->piece_count) == 0) flush_stores(kernel);
    }
    flush_stores(kernel);
}

// Folds the sets, then the lanes, in the one tree that `reduce` is defined by.
static Value *finish_reduction(Row *row, const Member *member, Value **sets) {
    Builder *builder = &row->kernel->builder;
    for (int distance = LOGICAL_LANES / 2; distance; distance /= 2)
        for (int i = 0; i < distance && i + distance < row->sets; i++)
            sets[i] = build_binary(builder, combine_of(member), sets[i], sets[i + distance]);
    Value *result = sets[0];
    for (int distance = row->kernel->lanes / 2; row->along && distance; distance /= 2)
        result = build_binary(builder, combine_of(member), result,
                              build(builder, OP_SWAP_LANES, NULL, &result, 1, &(Attribute){.integer = distance}));
    return result;
}

static void sweep_rows(Row *row, Sweep *sweep) {
    Kernel *kernel = row->kernel;
    size_t per_reduction = (size_t)sweep->piece_count * (size_t)row->sets;
    sweep->needed = NEW_ARRAY(kernel->arena, bool, row->member_count);
    sweep->accumulators = NEW_ARRAY(kernel->arena, Value *, row->member_count * per_reduction);
    sweep->accumulator_count = 0;
    if (!mark_needed(row, sweep)) return;
    for (size_t i = 0; i < row->member_count; i++) {
        const Member *member = &row->members[i];
        for (size_t k = 0; k < per_reduction && sweep->needed[i] && is_reduction(member); k++)
            sweep->accumulators[sweep->accumulator_count++] = build_bits(
                &kernel->builder, kernel_vector_type(kernel, member->value->type->element), identity_of(member));
    }

    Nest nest = nest_open(kernel, sweep->pieces[0].cursor, row->inner.items, row->inner.count - 1, sweep->accumulators,
                          sweep->accumulator_count);
    Axis last = ARRAY_LAST(&row->inner);
    int64_t stretch = (int64_t)row->sets * (row->along ? kernel->lanes : 1), rounds = last.size / stretch;
    if (rounds) {
        Loop loop = {.carried = sweep->accumulators, .carried_count = sweep->accumulator_count};
        compute_stretch(row, sweep, loop_open(kernel, &loop, nest.cursor, axis_scaled(kernel, last, stretch, rounds)),
                        stretch);
        loop_close(kernel, &loop);
    }
    compute_stretch(row, sweep, cursor_advance(kernel, nest.cursor, last, rounds * stretch), last.size % stretch);
    nest_close(kernel, nest);

    Value **sets = sweep->accumulators;
    for (size_t i = 0; i < row->member_count; i++)
        for (int k = 0; k < sweep->piece_count && sweep->needed[i] && is_reduction(&row->members[i]);
             k++, sets += row->sets)
            sweep->values[(size_t)k * row->member_count + i] = finish_reduction(row, &row->members[i], sets);
}

// Computes `count` neighbouring rows.
static void compute_rows(Row *row, Cursor cursor, int64_t count) {
    Kernel *kernel = row->kernel;
    Piece pieces[INDEPENDENT_CHAINS];
    Sweep sweep = {.pieces = pieces, .piece_count = (int)divide_up(count, row->span)};
    sweep.values = NEW_ARRAY(kernel->arena, Value *, (size_t)sweep.piece_count * row->member_count);
    for (int i = 0; i < sweep.piece_count; i++) {
        int64_t start = (int64_t)i * row->span;
        pieces[i] = (Piece){cursor_advance(kernel, cursor, row->across, start), (int)smaller(row->span, count - start)};
    }
    for (; sweep.piece_count && sweep.level <= row->last_level; sweep.level++) {
        for (int k = 0; k < sweep.piece_count; k++) {
            Value **values = sweep.values + (size_t)k * row->member_count;
            for (size_t i = 0; i < row->member_count; i++) {
                const Member *member = &row->members[i];
                if (!member->per_row || row->steps[i].level != sweep.level) continue;
                if (!is_reduction(member)) member_compute(kernel, i, &(Strand){pieces[k], values}, 1);
                member_store(kernel, member, pieces[k], values[i]);
            }
        }
        sweep_rows(row, &sweep);
    }
}

static void pack_weights(Row *row) {
    Axis axes[MAX_RANK + 2];
    size_t count = 0;
    for (size_t i = 0; i < row->outer.count; i++) axes[count++] = row->outer.items[i];
    if (row->along) axes[count++] = row->across;
    for (size_t i = 0; i < row->inner.count; i++) axes[count++] = row->inner.items[i];
    if (!row->along) axes[count++] = row->across;
    pack_other_streams(row->kernel, axes, count);
}

// `tiles` are the whole steps across rows.
static void divide_rows(Row *row, Axis *tiles, int64_t width) {
    Kernel *kernel = row->kernel;
    Divisible axes[MAX_RANK + 1];
    // About two instructions run in a cycle.
    double cycles = (double)(row->cost + (int)kernel->stream_count) * (double)row->across.size / kernel->lanes / 2;
    for (size_t i = 0; i < row->inner.count; i++) cycles *= (double)row->inner.items[i].size;
    for (size_t i = 0; i < row->outer.count; i++) {
        axes[i] = (Divisible){&row->outer.items[i], 0};
        cycles *= (double)row->outer.items[i].size;
    }
    axes[row->outer.count] = (Divisible){tiles, (double)(row->across.size % width) / (double)width};
    divide_kernel(kernel, axes, row->outer.count + 1, cycles);
}

void generate_row_kernel(Kernel *kernel) {
    Row row = {.kernel = kernel, .members = kernel->group->members.items, .member_count = kernel->group->members.count};
    find_levels(&row);
    find_axes(&row);
    choose_vectors(&row);
    choose_chains(&row);
    pack_weights(&row);
    add_buffers(&row);

    int64_t width = (int64_t)row.pieces * row.span, rounds = row.across.size / width;
    Axis tiles = axis_scaled(kernel, row.across, width, rounds);
    for (size_t i = 0; i < row.member_count; i++)
        if (row.steps[i].kept) tiles.strides[row.steps[i].buffer] = 0;
    divide_rows(&row, &tiles, width);
    Nest nest = nest_open(kernel, kernel_bind(kernel), row.outer.items, row.outer.count, NULL, 0);
    if (rounds) {
        Loop loop = {0};
        compute_rows(&row, loop_open(kernel, &loop, nest.cursor, tiles), width);
        loop_close(kernel, &loop);
    }
    if (row.across.size % width) {
        Loop loop = {0};
        compute_rows(&row, loop_open_rest(kernel, &loop, nest.cursor, tiles), row.across.size % width);
        loop_close(kernel, &loop);
    }
    nest_close(kernel, nest);
}
