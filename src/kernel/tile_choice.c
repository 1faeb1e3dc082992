// Picks a contraction's tile by estimating the cycles of every shape that fits the registers.
//
// One step of a tile is bound by its multiply-adds, its loads, the latency of one accumulator, or the cache that the
// weights come from. The tiles at the ends of both axes are counted at their own size. Each different tile also costs
// its instructions once, since a kernel's code comes from the outer cache on every run.
#include "base/integer.h"
#include "kernel/contraction.h"
#include "kernel/members.h"
#include "kernel/weights.h"

enum {
    INTEGER_REGISTERS = 6, // that scalar integer code can count on, beside its pointers
    OUTER_CACHE_BYTES_PER_CYCLE = 16,
    TILE_OVERHEAD = 8, // cycles
    LONGEST_SHARED_TAPS = 7,
    MAX_ACCUMULATORS = 24,
};

typedef struct Estimator {
    const Contraction *contraction;
    const Traits *traits;
    const Axis *outer; // the contraction's, or what they might be
    Axis row;
    int64_t steps;        // of the sum
    int64_t shared_taps;  // unrolled ones, whose inputs neighbouring rows share
    int64_t column_bytes; // of weights for one column
    int epilogue;         // instructions for one vector
} Estimator;

static double longer(double x, double y) { return x > y ? x : y; }

// How many of the shared taps' inputs are new to each row.
static int64_t inputs_per_row(const Estimator *estimator) {
    const Contraction *contraction = estimator->contraction;
    int64_t taps = estimator->shared_taps, tap_stride = ARRAY_LAST(&contraction->taps).strides[contraction->input];
    return taps > 1 ? smaller(taps, estimator->row.strides[contraction->input] / tap_stride) : 1;
}

static int registers_needed(const Estimator *estimator, Tile tile) {
    const Contraction *contraction = estimator->contraction;
    int64_t held =
        contraction_has_vector_input(contraction) ? estimator->shared_taps : smaller(tile.rows, tile.vectors);
    if (contraction->steps_per_load > 1) held = tile.rows;
    int temporaries = (contraction_fuses_multiply(contraction) ? 1 : 2) + estimator->traits->loads_ahead;
    int64_t advance = inputs_per_row(estimator);
    if (contraction_keeps_inputs(contraction))
        temporaries += tile.rows * (int)smaller(advance, estimator->shared_taps - advance);
    return tile.rows * tile.vectors * tile.sets + (contraction->has_weights ? (int)held : 1) + temporaries;
}

static double tile_cycles(const Estimator *estimator, int64_t rows, int64_t vectors, int sets) {
    if (!rows || !vectors) return 0;
    const Contraction *contraction = estimator->contraction;
    const Traits *traits = estimator->traits;
    double products = (double)(rows * vectors), loads = (double)rows / contraction->steps_per_load + (double)vectors;
    if (contraction_has_vector_input(contraction)) {
        int64_t taps = estimator->shared_taps, advance = inputs_per_row(estimator);
        loads = (double)(vectors * ((rows - 1) * advance + 2 * taps)) / (double)taps;
    }
    double step = longer(products / traits->fmas_per_cycle, loads / traits->loads_per_cycle);
    // A core that runs in order hides no load behind a product.
    if (traits->loads_ahead) step = products / traits->fmas_per_cycle + loads / traits->loads_per_cycle;
    // In a single row each weight serves one product, whose memory operand it is.
    if (traits->loads_delay_products) step = products / traits->fmas_per_cycle + (rows > 1 ? loads : loads - products);
    if (contraction_keeps_inputs(contraction) && estimator->shared_taps > 1)
        step += (double)(vectors * larger(0, traits->fma_latency - rows));
    step = longer(step, (double)traits->fma_latency / sets) + loads / 16;
    if (estimator->column_bytes * contraction->column.size > traits->level1_bytes / 2) {
        double fetch = (double)(vectors * traits->vector_bytes) / OUTER_CACHE_BYTES_PER_CYCLE;
        step = longer(step, fetch) + fetch / 16;
    }
    return step * (double)estimator->steps + products * (estimator->epilogue + sets) / 3 + TILE_OVERHEAD;
}

static double estimate(const Estimator *estimator, Tile tile) {
    const Contraction *contraction = estimator->contraction;
    int64_t vectors = divide_up(contraction->column.size, contraction->kernel->lanes), rows = estimator->row.size;
    int64_t heights[] = {tile.rows, rows % tile.rows}, row_tiles[] = {rows / tile.rows, 1};
    int64_t widths[] = {tile.vectors, vectors % tile.vectors}, panels[] = {vectors / tile.vectors, 1};
    double cycles = 0;
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < 2; k++)
            cycles += (double)(row_tiles[i] * panels[k]) * tile_cycles(estimator, heights[i], widths[k], tile.sets);
    for (size_t i = 0; i < contraction->outer.count; i++)
        if (i != tile.row_axis) cycles *= (double)estimator->outer[i].size;
    int64_t written_rows = smaller(rows, (estimator->row.border ? 3 : 1) * heights[0] + heights[1]);
    return cycles + (double)(written_rows * (widths[0] + widths[1]) *
                             (estimator->epilogue + 2 * estimator->shared_taps * tile.sets));
}

// Where rows are neighbours along the last tap's axis, that tap is unrolled and they load each input once.
static int64_t count_shared_taps(const Contraction *contraction, Axis row) {
    Axis tap = ARRAY_LAST(&contraction->taps);
    int64_t tap_stride = tap.strides[contraction->input], row_stride = row.strides[contraction->input];
    bool neighbours =
        tap_stride > 0 && row_stride >= 0 && row_stride % tap_stride == 0 && (!tap.border || tap.border == row.border);
    return contraction_has_vector_input(contraction) && neighbours && tap.size <= LONGEST_SHARED_TAPS ? tap.size : 1;
}

// The most panels that divide the column evenly and whose weights fit the outer cache beside the next block and the
// rows.
static int64_t count_panels_per_block(const Estimator *estimator, Tile tile) {
    int64_t width = (int64_t)tile.vectors * estimator->contraction->kernel->lanes,
            panels = estimator->contraction->column.size / width;
    int64_t count =
        smaller(panels, larger(1, estimator->traits->level2_bytes / 4 / larger(1, width * estimator->column_bytes)));
    while (count > 1 && panels % count) count--;
    return count;
}

typedef struct Choice {
    Tile tile;
    double cycles; // negative if no tile fits
} Choice;

// A `required` width of 0 allows any.
static Choice search(Estimator estimator, int64_t required) {
    const Contraction *contraction = estimator.contraction;
    const Kernel *kernel = contraction->kernel;
    Element element = kernel->streams[contraction->input].loaded_as;
    int registers =
        kernel->lanes > 1 || element_is_float(element) ? estimator.traits->vector_registers : INTEGER_REGISTERS;
    int64_t vectors = divide_up(contraction->column.size, kernel->lanes);
    Tile best = {.row_axis = contraction->outer.count - 1, .rows = 1, .vectors = 1, .sets = 1};
    double best_cycles = -1;
    for (size_t axis = contraction->outer.count; axis--;) {
        estimator.row = estimator.outer[axis];
        if (contraction->has_weights && estimator.row.strides[contraction->weights]) continue;
        estimator.shared_taps = count_shared_taps(contraction, estimator.row);
        bool may_split = kernel->module->relaxed && !contraction_has_vector_input(contraction);
        for (int rows = 1; rows <= smaller(estimator.row.size, MAX_ACCUMULATORS); rows++) {
            for (int width = 1; width <= smaller(vectors, MAX_ACCUMULATORS / rows); width++) {
                for (int sets = 1; sets <= (may_split ? smaller(ARRAY_LAST(&contraction->taps).size, 8) : 1);
                     sets *= 2) {
                    Tile tile = {.row_axis = axis,
                                 .rows = rows,
                                 .vectors = width,
                                 .shares_inputs = estimator.shared_taps > 1,
                                 .sets = sets};
                    if (registers_needed(&estimator, tile) > registers) break;
                    double cycles = estimate(&estimator, tile);
                    if ((required && width != required) || (best_cycles >= 0 && cycles >= best_cycles)) continue;
                    best = tile;
                    best_cycles = cycles;
                }
            }
        }
    }
    return (Choice){best, best_cycles};
}

// Programs for other shapes share a packed matrix only if their tiles are as wide. So each takes the width that suits
// many rows, unless that is much slower.
static Choice prefer_common_width(Estimator estimator, Choice own) {
    enum { MANY_ROWS = 120, MOST_PERCENT = 125 };
    const Contraction *contraction = estimator.contraction;
    if (!contraction->has_weights ||
        contraction->kernel->streams[contraction->weights].storage->kind != STORAGE_KNOWN ||
        contraction->outer.count > 2)
        return own;
    Axis many[] = {estimator.outer[0], ARRAY_LAST(&contraction->outer)};
    many[0].size = MANY_ROWS;
    Estimator with_many = estimator;
    with_many.outer = many;
    Choice common = search(estimator, search(with_many, 0).tile.vectors);
    return common.cycles >= 0 && common.cycles * 100 <= own.cycles * MOST_PERCENT ? common : own;
}

Tile choose_tile(const Contraction *contraction) {
    const Kernel *kernel = contraction->kernel;
    Estimator estimator = {
        .contraction = contraction, .traits = &kernel->module->traits, .outer = contraction->outer.items, .steps = 1};
    for (size_t i = 0; i < contraction->taps.count; i++) estimator.steps *= contraction->taps.items[i].size;
    estimator.column_bytes =
        contraction->has_weights
            ? estimator.steps * (int64_t)element_bytes(kernel->streams[contraction->weights].element)
            : 0;
    for (size_t i = 0; i < kernel->group->members.count; i++)
        estimator.epilogue += member_cost(&kernel->group->members.items[i]);
    int64_t vectors = divide_up(contraction->column.size, kernel->lanes);
    // Entry points for several sizes share one copy of the weights, and so the width of their tiles.
    int64_t required = contraction->has_weights ? earlier_panel_width(kernel, contraction->weights) / kernel->lanes : 0;
    if (required > vectors) required = 0;
    if (kernel->group->panel_width) required = kernel->group->panel_width / kernel->lanes;

    Choice choice = search(estimator, required);
    if (!required && kernel->module->shapes_vary) choice = prefer_common_width(estimator, choice);
    choice.tile.panels_per_block = count_panels_per_block(&estimator, choice.tile);
    return choice.tile;
}
