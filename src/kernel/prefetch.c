#include "kernel/prefetch.h"

#include "base/integer.h"

enum {
    CACHE_LINE = 64,
    FEWEST_TILES = 2, // with one there is no time to hide anything in
    MOST_TILES = 200, // with more the wait does not count
};

static int64_t steps_of_task(Axis axis) { return axis.range ? divide_up(axis.size, axis.range->parts) : axis.size; }

void plan_prefetch(Contraction *contraction, Axis panel, Axis block) {
    Kernel *kernel = contraction->kernel;
    const Stream *weights = &kernel->streams[contraction->weights];
    if (!contraction->has_weights || !weights->weight || contraction_has_vector_input(contraction) || !panel.size)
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

    size_t stream = contraction->ahead = kernel_add_stream(kernel, &(View){.storage = weights->storage}, ELEMENT_U8);
    kernel->streams[stream].weight = weights->weight;
    kernel->streams[stream].offset = weights->offset + distance;
    int64_t pace = divide_up(panel.strides[contraction->weights], steps * tiles);
    for (size_t i = contraction->taps.count; i--; pace *= contraction->taps.items[i].size)
        contraction->taps.items[i].strides[stream] = pace;
    panel.strides[stream] = pace;
    pace *= tile->panels_per_block;
    row.strides[stream] = divide_up(pace, tile->rows);
    pace = row.strides[stream] * steps_of_task(row);
    for (size_t i = contraction->outer.count; i--;) {
        Axis axis = contraction->outer.items[i];
        if (i == tile->row_axis) continue;
        axis.strides[stream] = axis.strides[contraction->weights] ? axis.strides[contraction->weights] : pace;
        if (!axis.strides[contraction->weights]) pace *= steps_of_task(axis);
    }
    block.strides[stream] = block.strides[contraction->weights];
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
    if (!contraction->ahead) return;
    Pointer pointer = cursor[contraction->ahead];
    int64_t end = pointer.offset + steps * ARRAY_LAST(&contraction->taps).strides[contraction->ahead];
    for (; pointer.offset < end; pointer.offset += CACHE_LINE)
        build_unary(&contraction->kernel->builder, OP_PREFETCH, pointer_address(contraction->kernel, pointer));
}
