#include "kernel/prefetch.h"

#include "base/integer.h"

enum {
    CACHE_LINE = 64,
    FEWEST_TILES = 2, // with one there is no time to hide anything in
    MOST_TILES = 200, // with more the wait does not count
};

static int64_t steps_of_task(Axis axis) { return axis.range ? divide_up(axis.size, axis.range->parts) : axis.size; }

static size_t add_ahead(Contraction *contraction, size_t source, int64_t distance) {
    Kernel *kernel = contraction->kernel;
    size_t stream = kernel_add_stream(kernel, &(View){.storage = kernel->streams[source].storage}, ELEMENT_U8);
    kernel->streams[stream].weight = kernel->streams[source].weight;
    kernel->streams[stream].offset = kernel->streams[source].offset + distance;
    if (!contraction->ahead_count++) contraction->ahead = stream;
    return stream;
}

// Moves the stream by `pace` bytes in each step of a tile, and returns how far that is for all rows of a block.
static int64_t set_pace(const Contraction *contraction, size_t stream, Axis panel, int64_t pace) {
    for (size_t i = contraction->taps.count; i--; pace *= contraction->taps.items[i].size)
        contraction->taps.items[i].strides[stream] = pace;
    panel.strides[stream] = pace;
    Axis row = contraction->outer.items[contraction->tile.row_axis];
    row.strides[stream] = divide_up(pace * contraction->tile.panels_per_block, contraction->tile.rows);
    return row.strides[stream] * steps_of_task(row);
}

void plan_prefetch(Contraction *contraction, Axis panel, Axis block) {
    Kernel *kernel = contraction->kernel;
    const Stream *weights = &kernel->streams[contraction->weights];
    if (!contraction->has_weights || !(weights->weight || kernel->group->panel_width) ||
        contraction_has_vector_input(contraction) || !panel.size)
        return;
    const Tile *tile = &contraction->tile;
    Axis row = contraction->outer.items[tile->row_axis];
    int64_t tiles = divide_up(steps_of_task(row), tile->rows), steps = 1,
            distance = block.strides[contraction->weights];
    int64_t bytes = panel.size * panel.strides[contraction->weights];
    for (const Axis *axis = contraction->outer.items; axis <= &ARRAY_LAST(&contraction->outer); axis++) {
        int64_t stride = axis->strides[contraction->weights];
        if (stride) distance = stride;
        *(stride ? &bytes : &tiles) *= axis->strides == row.strides ? 1 : steps_of_task(*axis);
    }
    if (bytes < kernel->module->traits.level1_bytes || tiles < FEWEST_TILES || tiles > MOST_TILES) return;
    for (size_t i = 0; i < contraction->taps.count; i++) steps *= contraction->taps.items[i].size;

    size_t stream = add_ahead(contraction, contraction->weights, distance);
    int64_t pace = set_pace(contraction, stream, panel, divide_up(panel.strides[contraction->weights], steps * tiles));
    for (size_t i = contraction->outer.count; i--;) {
        Axis axis = contraction->outer.items[i];
        if (i == tile->row_axis) continue;
        axis.strides[stream] = axis.strides[contraction->weights] ? axis.strides[contraction->weights] : pace;
        if (!axis.strides[contraction->weights]) pace *= steps_of_task(axis);
    }
    block.strides[stream] = block.strides[contraction->weights];
}

void plan_pass_prefetch(Contraction *contraction, Axis panel, Axis pass) {
    const Tile *tile = &contraction->tile;
    if (contraction->kernel->range_count || tile->panels_per_block != panel.size || !panel.size) return;
    int64_t steps = panel.size;
    for (size_t i = 0; i < contraction->taps.count; i++) steps *= contraction->taps.items[i].size;
    for (size_t i = 0; i < contraction->outer.count; i++)
        steps *= divide_up(contraction->outer.items[i].size, i == tile->row_axis ? tile->rows : 1);
    for (size_t source = contraction->input; source <= contraction->weights; source++) {
        int64_t bytes = pass.strides[source], pace = divide_up(bytes, steps);
        bool in_panels = source == contraction->weights && contraction->kernel->group->panel_width;
        if (in_panels || bytes <= 0 || pace > CACHE_LINE / 4) continue;
        size_t stream = add_ahead(contraction, source, bytes);
        pace = set_pace(contraction, stream, panel, pace);
        for (size_t i = contraction->outer.count; i--;) {
            if (i == tile->row_axis) continue;
            contraction->outer.items[i].strides[stream] = pace;
            pace *= contraction->outer.items[i].size;
        }
        pass.strides[stream] = bytes;
    }
}

Cursor prefetch_rewind(const Contraction *contraction, Cursor cursor) {
    Kernel *kernel = contraction->kernel;
    for (size_t i = 0; contraction->ahead && i < contraction->outer.count; i++) {
        Axis axis = contraction->outer.items[i], back = axis_create(kernel, 1);
        if (!axis.range || axis.strides[contraction->weights]) continue;
        back.strides[contraction->ahead] =
            -axis.strides[contraction->ahead] * (i == contraction->tile.row_axis ? contraction->tile.rows : 1);
        cursor =
            cursor_advance_by(kernel, cursor, back, build_convert(&kernel->builder, axis.range->first, ELEMENT_PTR));
    }
    return cursor;
}

void prefetch_share(const Contraction *contraction, Cursor cursor, int64_t steps) {
    for (size_t stream = contraction->ahead; stream < contraction->ahead + contraction->ahead_count; stream++) {
        Pointer pointer = cursor[stream];
        int64_t end = pointer.offset + steps * ARRAY_LAST(&contraction->taps).strides[stream];
        for (; pointer.offset < end; pointer.offset += CACHE_LINE)
            build_unary(&contraction->kernel->builder, OP_PREFETCH, pointer_address(contraction->kernel, pointer));
    }
}
