// Generates the loops of a contraction around its tiles:
//
//     for each block of panels, whose weights fit the outer cache
//         for each point of the outer axes
//             for each tile of rows, whose inputs stay in the inner cache
//                 for each panel of the block
//                     one tile
//
// Tiles that meet a border or an end get code of their own, and all the others share a loop. A task takes a range of
// the outer axes, the tiles of rows or the panels.
//
// A group that accumulates goes through all this several times, with the next stretch of the sum in each pass.
#include "base/integer.h"
#include "kernel/generators.h"
#include "kernel/members.h"
#include "kernel/prefetch.h"
#include "kernel/tasks.h"
#include "kernel/tile.h"
#include "kernel/weights.h"

#include <stdlib.h>

// In steps, beside which it costs little to load and store the sums: in the outer cache, and beyond it.
enum { SHORTEST_PASS = 32, SHORTEST_FAR_PASS = 128 };

typedef struct Tiling {
    Contraction contraction;
    Kernel *kernel;
    Axis row;
    Axes others;   // the outer axes but for the row
    Axis tiles;    // from one tile of rows to the next
    Axis panel;    // from one panel to the next
    int64_t width; // of a panel
} Tiling;

static void pack_weights(Tiling *tiling) {
    Kernel *kernel = tiling->kernel;
    const Contraction *contraction = &tiling->contraction;
    Axis axes[2 * MAX_RANK + 2];
    size_t count = 0;
    for (size_t i = 0; i < tiling->others.count; i++) axes[count++] = tiling->others.items[i];
    axes[count++] = tiling->row;
    size_t first_tap = count;
    int64_t panel_elements = tiling->width;
    for (size_t i = 0; i < contraction->taps.count; i++) {
        axes[count++] = contraction->taps.items[i];
        if (contraction->has_weights && contraction->taps.items[i].strides[contraction->weights])
            panel_elements *= contraction->taps.items[i].size;
    }
    axes[count++] = contraction->column;

    bool panels = contraction->has_weights && kernel->streams[contraction->weights].storage->kind == STORAGE_KNOWN;
    if (panels) pack_stream_in_panels(kernel, contraction->weights, axes, count, first_tap, tiling->width);
    // Windows overlap, so a known input keeps its own layout.
    keep_stream_layout(kernel, contraction->input);
    pack_other_streams(kernel, axes, count);
    tiling->panel = axis_scaled(kernel, contraction->column, tiling->width, contraction->column.size / tiling->width);
    if (panels || kernel->group->panel_width)
        axis_set_stride(kernel, tiling->panel, contraction->weights, panel_elements);
}

static void track_positions(Tiling *tiling) {
    Kernel *kernel = tiling->kernel;
    for (size_t i = 0; i < tiling->others.count; i++) {
        Border *border = tiling->others.items[i].border;
        if (!border) continue;
        border->position = kernel_add_stream(kernel, NULL, ELEMENT_U8);
        kernel->streams[border->position].start = kernel_integer(kernel, ELEMENT_PTR, -border->low);
        tiling->others.items[i].strides[border->position] = border->stride;
    }
}

// How many taps lie within `distance` of the window's start, if that is positive.
static Value *taps_within(Kernel *kernel, const Border *border, Value *distance) {
    Builder *builder = &kernel->builder;
    distance = build_binary(builder, OP_MAX, distance, kernel_integer(kernel, index_element(kernel), 0));
    if (border->dilation == 1) return distance;
    return build_binary(builder, OP_DIV, build_offset(builder, distance, border->dilation - 1),
                        kernel_integer(kernel, index_element(kernel), border->dilation));
}

static void find_tap_range(Kernel *kernel, Border *border, Cursor cursor) {
    Builder *builder = &kernel->builder;
    Value *position = build_convert(builder, pointer_address(kernel, cursor[border->position]), index_element(kernel));
    Value *first = taps_within(kernel, border, build_unary(builder, OP_NEG, position));
    Value *end = taps_within(
        kernel, border,
        build_binary(builder, OP_SUB, kernel_integer(kernel, index_element(kernel), border->size), position));
    end = build_binary(builder, OP_MIN, end, kernel_integer(kernel, index_element(kernel), border->taps));
    border->first = build_convert(builder, first, ELEMENT_PTR);
    border->count = build_convert(builder, build_binary(builder, OP_SUB, end, first), ELEMENT_PTR);
}

// How many whole tiles from this row on are clear of the borders.
static int64_t count_plain_tiles(const Tiling *tiling, int64_t row) {
    const Border *border = tiling->row.border;
    int64_t end = tiling->row.size;
    if (border && border_first_tap(border, row)) return 0;
    while (border && end > row && border_end_tap(border, end - 1) < border->taps) end--;
    return (end - row) / tiling->contraction.tile.rows;
}

// All rows of `panels` whole panels, and of `rest` more columns.
static void generate_block(Tiling *tiling, Cursor cursor, int64_t panels, int64_t rest) {
    Kernel *kernel = tiling->kernel;
    Axis block = axis_within(axis_scaled(kernel, tiling->panel, 1, panels), tiling->panel.range, 0);
    Nest nest = nest_open(kernel, cursor, tiling->others.items, tiling->others.count, NULL, 0);
    for (size_t i = 0; i < tiling->others.count; i++)
        if (tiling->others.items[i].border) find_tap_range(kernel, tiling->others.items[i].border, nest.cursor);
    for (int64_t row = 0; row < tiling->row.size;) {
        int64_t tiles = larger(count_plain_tiles(tiling, row), 1);
        int rows = (int)smaller(tiling->contraction.tile.rows, tiling->row.size - row);
        Loop row_loop = {0}, panel_loop = {0}, rest_loop = {0};
        cursor = loop_open(kernel, &row_loop, cursor_advance(kernel, nest.cursor, tiling->row, row),
                           axis_within(axis_scaled(kernel, tiling->row, rows, tiles), tiling->tiles.range,
                                       row / tiling->contraction.tile.rows));
        if (panels) {
            generate_tile(&tiling->contraction, loop_open(kernel, &panel_loop, cursor, block), row, rows,
                          tiling->width);
            loop_close(kernel, &panel_loop);
        }
        if (rest) {
            generate_tile(&tiling->contraction, loop_open_rest(kernel, &rest_loop, cursor, block), row, rows, rest);
            loop_close(kernel, &rest_loop);
        }
        loop_close(kernel, &row_loop);
        row += tiles * rows;
    }
    nest_close(kernel, nest);
}

static void divide_loops(Tiling *tiling) {
    Kernel *kernel = tiling->kernel;
    const Contraction *contraction = &tiling->contraction;
    int64_t rows = contraction->tile.rows, columns = contraction->column.size;
    double cycles = 1.0 / kernel->module->traits.fmas_per_cycle;
    for (size_t i = 0; i < contraction->taps.count; i++) cycles *= (double)contraction->taps.items[i].size;
    for (size_t i = 0; i < kernel->group->members.count; i++)
        cycles += member_cost(&kernel->group->members.items[i]) / 2.0;
    cycles *= (double)(divide_up(columns, kernel->lanes) * tiling->row.size);
    Divisible *axes = NEW_ARRAY(kernel->arena, Divisible, tiling->others.count + 2);
    size_t count = 0;
    for (; count < tiling->others.count; count++) {
        axes[count].axis = &tiling->others.items[count];
        cycles *= (double)axes[count].axis->size;
    }
    tiling->tiles = axis_scaled(kernel, tiling->row, rows, tiling->row.size / rows);
    axes[count++] = (Divisible){&tiling->tiles, (double)(tiling->row.size % rows) / (double)rows};
    axes[count++] = (Divisible){&tiling->panel, (double)(columns % tiling->width) / (double)tiling->width};
    divide_kernel(kernel, axes, count, cycles);
    for (size_t i = 0, other = 0; i < contraction->outer.count; i++)
        contraction->outer.items[i].range =
            i == contraction->tile.row_axis ? tiling->tiles.range : tiling->others.items[other++].range;
}

// The tiling is a copy, since a task's panels get another range here.
static void generate_pass(Tiling tiling, Cursor cursor, Axis blocks) {
    Kernel *kernel = tiling.kernel;
    const Contraction *contraction = &tiling.contraction;
    Tile tile = contraction->tile;
    int64_t panels = tiling.panel.size, rest = contraction->column.size % tiling.width;
    if (tile.panels_per_block == panels) {
        generate_block(&tiling, cursor, panels, rest);
        return;
    }
    Loop loop = {0};
    if (tiling.panel.range) {
        Range block = blocks_open(kernel, &loop, tiling.panel.range, larger(tile.panels_per_block, 1));
        tiling.panel.range = &block;
        // The prefetch moves further from block to block than over the panels of one.
        Axis gap = axis_create(kernel, 1);
        if (contraction->ahead)
            gap.strides[contraction->ahead] =
                tiling.panel.strides[contraction->weights] - tiling.panel.strides[contraction->ahead];
        generate_block(
            &tiling, cursor_advance_by(kernel, cursor, gap, build_convert(&kernel->builder, block.first, ELEMENT_PTR)),
            panels, rest);
        blocks_close(kernel, &loop, &block);
        return;
    }
    generate_block(&tiling, loop_open(kernel, &loop, cursor, blocks), tile.panels_per_block, 0);
    loop_close(kernel, &loop);
    if (rest) generate_block(&tiling, cursor_advance(kernel, cursor, tiling.panel, panels), 0, rest);
}

// The steps of the first tap in one pass: about as many as keep both operands in the inner cache.
static int64_t count_steps_per_pass(const Contraction *contraction) {
    const Group *group = contraction->kernel->group;
    const Traits *traits = &contraction->kernel->module->traits;
    Axis tap = contraction->taps.items[0];
    if (!group->accumulates || !group->accesses.count || tap.border) return tap.size;
    int64_t bytes = llabs(tap.strides[contraction->input]) + llabs(tap.strides[contraction->weights]), inner = 1;
    for (size_t i = 1; i < contraction->taps.count; i++) inner *= contraction->taps.items[i].size;
    bool cached = (int64_t)type_bytes(group->members.items[0].value->type) <= traits->level2_bytes / 2;
    int64_t steps = larger(traits->level1_bytes / 2 / larger(bytes, 1),
                           divide_up(cached ? SHORTEST_PASS : SHORTEST_FAR_PASS, inner));
    return divide_up(tap.size, divide_up(tap.size, steps));
}

void generate_contraction_kernel(Kernel *kernel) {
    Tiling tiling = {.contraction = contraction_describe(kernel), .kernel = kernel};
    const Contraction *contraction = &tiling.contraction;
    Axis *tap = contraction->taps.items, whole = *tap;
    int64_t steps = tap->size = count_steps_per_pass(contraction);
    Tile tile = tiling.contraction.tile = choose_tile(contraction);
    tap->size = whole.size;
    tiling.row = contraction->outer.items[tile.row_axis];
    tiling.width = (int64_t)tile.vectors * kernel->lanes;
    for (size_t i = 0; i < contraction->outer.count; i++)
        if (i != tile.row_axis) ARRAY_PUSH(kernel->arena, &tiling.others, contraction->outer.items[i]);
    pack_weights(&tiling);
    divide_loops(&tiling);
    Axis blocks =
        axis_scaled(kernel, tiling.panel, tile.panels_per_block, tiling.panel.size / larger(tile.panels_per_block, 1));
    // The first pass takes the steps that the others leave over.
    int64_t later = (whole.size - 1) / steps, first = whole.size - later * steps;
    Axis passes = axis_scaled(kernel, whole, steps, later);
    tap->size = steps;
    if (later)
        plan_pass_prefetch(&tiling.contraction, tiling.panel, passes);
    else
        plan_prefetch(&tiling.contraction, tiling.panel, blocks);
    track_positions(&tiling);

    Cursor cursor = prefetch_rewind(contraction, kernel_bind(kernel));
    tap->size = first;
    generate_pass(tiling, cursor, blocks);
    if (!later) return;
    Loop loop = {0};
    Axis step = axis_create(kernel, 1);
    for (size_t i = 0; i < kernel->stream_count; i++) step.strides[i] = passes.strides[i] / steps;
    cursor = loop_open(kernel, &loop, cursor_advance(kernel, cursor, step, first), passes);
    tap->size = steps;
    tiling.contraction.resumes = true;
    generate_pass(tiling, cursor, blocks);
    loop_close(kernel, &loop);
}
