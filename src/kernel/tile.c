// The taps are loops, the innermost unrolled. Borders are exact. Along the row axis a tile's place is known, so its tap
// is cut into stretches, in each of which a fixed range of rows lies inside the input. Along the other axes the range
// of taps is a run-time value.
//
// A straight stretch is a list of products, sorted so that one operand streams through a single register while the few
// values of the other stay in theirs. That order keeps the order of each accumulator's sum. Where a product can take
// its factor from a lane, the weights stream, and each row keeps a vector with its inputs for several steps.
#include "kernel/tile.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "kernel/members.h"
#include "kernel/prefetch.h"

#include <stdlib.h>

enum {
    UNROLLED_PRODUCTS = 40, // short taps are unrolled whole up to this many
    LOOP_PRODUCTS = 16,     // a long one until its loop's own instructions no longer count
};

typedef struct Rows {
    int first, end;
} Rows;

typedef struct Product {
    int64_t rank[3]; // sorted by
    Cursor cursor;
    int row, vector, set;
    int lane; // of the input in its row's vector; -1 if it is loaded alone
} Product;

typedef struct TileWriter {
    const Contraction *contraction;
    Kernel *kernel;
    Axis row;
    Axis *taps; // with the strides that weights have in a panel of this width
    size_t tap_count;
    int64_t first_row, columns;
    int rows, vectors, sets;
    Value **accumulators; // by set, then row, then vector
    size_t accumulator_count;
    Value **inputs, **factors; // by row: the vector whose lanes are in use, and the present one in all lanes
    ARRAY(Product) products;
    int64_t steps; // in `products`
} TileWriter;

static int lanes_in(const TileWriter *writer, int vector) {
    return (int)smaller(writer->kernel->lanes, writer->columns - (int64_t)vector * writer->kernel->lanes);
}

static Value **accumulator(const TileWriter *writer, int set, int row, int vector) {
    return &writer->accumulators[(set * writer->rows + row) * writer->vectors + vector];
}

static bool is_row_tap(const TileWriter *writer, Axis tap) { return tap.border && tap.border == writer->row.border; }

// Those of `rows` for which this tap lies inside the input.
static Rows rows_inside(const TileWriter *writer, Axis tap, int64_t index, Rows rows) {
    if (!is_row_tap(writer, tap)) return rows;
    while (rows.first < rows.end && index < border_first_tap(tap.border, writer->first_row + rows.first)) rows.first++;
    while (rows.first < rows.end && index >= border_end_tap(tap.border, writer->first_row + rows.end - 1)) rows.end--;
    return rows;
}

static void list_step(TileWriter *writer, Cursor cursor, Rows rows, int lane) {
    const Contraction *contraction = writer->contraction;
    int64_t step = writer->steps++;
    bool vector_input = contraction_has_vector_input(contraction),
         streams_input = lane < 0 && writer->rows >= writer->vectors;
    int64_t sweep = contraction->tile.shares_inputs ? step / writer->taps[writer->tap_count - 1].size : step;
    bool by_step = contraction_keeps_inputs(contraction);
    for (int row = rows.first; row < rows.end; row++) {
        int64_t place = cursor[contraction->input].offset + row * writer->row.strides[contraction->input];
        for (int vector = 0; vector < writer->vectors; vector++) {
            Product product = {{step, streams_input ? row : vector, streams_input ? vector : row},
                               cursor,
                               row,
                               vector,
                               (int)(step % writer->sets),
                               lane};
            if (vector_input)
                product = (Product){
                    {sweep * writer->vectors + vector, by_step ? step : place, row}, cursor, row, vector, 0, lane};
            ARRAY_PUSH(writer->kernel->arena, &writer->products, product);
        }
    }
}

// Lists the products of `count` taps at this level, with all the levels inside.
static void list_products(TileWriter *writer, size_t level, Cursor cursor, int64_t count, Rows rows) {
    Axis tap = writer->taps[level];
    int together = writer->contraction->steps_per_load;
    int64_t in_lanes = together > 1 ? count - count % together : 0;
    for (int64_t index = 0; index < count; index++) {
        Cursor moved = cursor_advance(writer->kernel, cursor, tap, index);
        Rows inside = count == tap.size ? rows_inside(writer, tap, index, rows) : rows; // a stretch has its rows
        if (level + 1 == writer->tap_count)
            list_step(writer, moved, inside, index < in_lanes ? (int)(index % together) : -1);
        else
            list_products(writer, level + 1, moved, writer->taps[level + 1].size, inside);
    }
}

static int by_rank(const void *left_item, const void *right_item) {
    const Product *left = left_item, *right = right_item;
    for (size_t i = 0; i < COUNT_OF(left->rank); i++)
        if (left->rank[i] != right->rank[i]) return left->rank[i] < right->rank[i] ? -1 : 1;
    return 0;
}

static Value *load_operand(TileWriter *writer, const Product *product, size_t stream) {
    Kernel *kernel = writer->kernel;
    Pointer pointer = product->cursor[stream];
    pointer.offset += product->row * writer->row.strides[stream] +
                      (int64_t)product->vector * kernel->lanes * kernel->lane_strides[stream];
    return load_lanes(kernel, stream, pointer, lanes_in(writer, product->vector));
}

static Value *input_from_lane(TileWriter *writer, const Product *product, const Type *type) {
    Kernel *kernel = writer->kernel;
    Builder *builder = &kernel->builder;
    Value **factor = &writer->factors[product->row];
    if (product->vector) return *factor;
    size_t stream = writer->contraction->input;
    const Type *whole = kernel_vector_type(kernel, kernel->streams[stream].element);
    Value **held = &writer->inputs[product->row];
    if (!product->lane) {
        Pointer pointer = product->cursor[stream];
        pointer.offset += product->row * writer->row.strides[stream];
        *held = build_load(builder, whole, pointer_address(kernel, pointer));
    }
    Value *input =
        splat_lanes(kernel, build(builder, OP_EXTRACT, NULL, held, 1, &(Attribute){.integer = product->lane}));
    *factor = type == whole ? input : build(builder, OP_REINTERPRET, type, &input, 1, NULL);
    return *factor;
}

// Multiplies bytes to 16 bits with `multiply`, and adds up neighbouring results.
static Value *sum_pairs(Builder *builder, const Type *type, Opcode multiply, Value *input, Value *weight) {
    const Type *pairs = type_vector(builder_module(builder), ELEMENT_I16, 2 * type->lanes);
    Value *products = build(builder, multiply, pairs, (Value *[]){input, weight}, 2, NULL);
    return build(builder, OP_DOT_PAIRS, type, (Value *[]){products, build_integer(builder, pairs, 1)}, 2, NULL);
}

// Sums the products of the two or four parts of each lane, in the form that the target selects as one instruction.
static Value *dot_product(Builder *builder, const Type *type, Value *input, Value *weight) {
    if (input->type->element != ELEMENT_I8)
        return build(builder, OP_DOT_PAIRS, type, (Value *[]){input, weight}, 2, NULL);
    const Traits *traits = &builder_module(builder)->traits;
    if (traits->has_signed_dots) {
        Value *even = sum_pairs(builder, type, OP_MUL_EVEN, input, weight);
        return build_binary(builder, OP_ADD, even, sum_pairs(builder, type, OP_MUL_ODD, input, weight));
    }
    if (!traits->has_mixed_dots) return sum_pairs(builder, type, OP_DOT_BYTES, input, weight);
    // Neither the low seven bits of a byte nor its top bit can make `dot_bytes` saturate.
    Value *low = build_binary(builder, OP_AND, input, build_integer(builder, input->type, INT8_MAX));
    Value *top = build_binary(builder, OP_AND, input, build_integer(builder, input->type, INT8_MIN));
    low = sum_pairs(builder, type, OP_DOT_BYTES, low, weight);
    return build_binary(builder, OP_ADD, low, sum_pairs(builder, type, OP_DOT_BYTES, top, weight));
}

static void write_products(TileWriter *writer, size_t level, Cursor cursor, int64_t count, Rows rows) {
    const Contraction *contraction = writer->contraction;
    Builder *builder = &writer->kernel->builder;
    writer->products.count = 0;
    writer->steps = 0;
    list_products(writer, level, cursor, count, rows);
    if (!writer->products.count) return;
    prefetch_share(contraction, cursor, writer->steps);
    qsort(writer->products.items, writer->products.count, sizeof(Product), by_rank);
    for (size_t i = 0; i < writer->products.count; i++) {
        const Product *product = &writer->products.items[i];
        // An input that a later step happens to read again is loaded again, since no register is left to keep it.
        if (!i || product->rank[0] != product[-1].rank[0]) writer->kernel->loaded.count = 0;
        Value **sum = accumulator(writer, product->set, product->row, product->vector);
        Value *weight = contraction->has_weights ? load_operand(writer, product, contraction->weights) : NULL;
        Value *input = weight && product->lane >= 0 ? input_from_lane(writer, product, weight->type)
                                                    : load_operand(writer, product, contraction->input);
        if (contraction_fuses_multiply(contraction))
            *sum = build_ternary(builder, OP_FMA, input, weight, *sum);
        else if (input->type != (*sum)->type)
            *sum = build_binary(builder, OP_ADD, *sum, dot_product(builder, (*sum)->type, input, weight));
        else
            *sum = build_binary(builder, contraction->combine, *sum,
                                weight ? build_binary(builder, OP_MUL, input, weight) : input);
    }
}

// Whether the taps from this level on are few enough to do without loops.
static bool unrolls_whole(const TileWriter *writer, size_t level) {
    int64_t products = (int64_t)writer->rows * writer->vectors;
    for (size_t i = level; i < writer->tap_count; i++) {
        if (writer->taps[i].border && !is_row_tap(writer, writer->taps[i])) return false;
        products *= smaller(writer->taps[i].size, UNROLLED_PRODUCTS + 1);
    }
    return products <= UNROLLED_PRODUCTS || (level + 1 == writer->tap_count && writer->contraction->tile.shares_inputs);
}

static void sum_taps(TileWriter *writer, size_t level, Cursor cursor, Rows rows);

// Sums `count` taps of one level, or `rounds` if that is given.
static void sum_stretch(TileWriter *writer, size_t level, Cursor cursor, int64_t count, Value *rounds, Rows rows) {
    Kernel *kernel = writer->kernel;
    Axis tap = writer->taps[level];
    Loop loop = {.rounds = rounds, .carried = writer->accumulators, .carried_count = writer->accumulator_count};
    if (level + 1 < writer->tap_count) {
        sum_taps(writer, level + 1, loop_open(kernel, &loop, cursor, axis_scaled(kernel, tap, 1, count)), rows);
        loop_close(kernel, &loop);
        return;
    }
    int64_t factor = rounds ? 1 : larger(writer->sets, writer->contraction->steps_per_load);
    int64_t least = larger(LOOP_PRODUCTS, kernel->module->traits.loop_products);
    while (!rounds && factor * writer->rows * writer->vectors < least && count % (2 * factor) == 0) factor *= 2;
    if (count >= factor) {
        write_products(writer, level,
                       loop_open(kernel, &loop, cursor, axis_scaled(kernel, tap, factor, count / factor)), factor,
                       rows);
        loop_close(kernel, &loop);
    }
    write_products(writer, level, cursor_advance(kernel, cursor, tap, count - count % factor), count % factor, rows);
}

static void sum_taps(TileWriter *writer, size_t level, Cursor cursor, Rows rows) {
    Axis tap = writer->taps[level];
    if (unrolls_whole(writer, level)) {
        write_products(writer, level, cursor, tap.size, rows);
    } else if (tap.border && !is_row_tap(writer, tap)) {
        sum_stretch(writer, level, cursor_advance_by(writer->kernel, cursor, tap, tap.border->first), tap.size,
                    tap.border->count, rows);
    } else {
        for (int64_t start = 0, end = 0; start < tap.size; start = end) {
            Rows inside = rows_inside(writer, tap, start, rows), next = inside;
            end = is_row_tap(writer, tap) ? start : tap.size;
            while (end < tap.size && next.first == inside.first && next.end == inside.end)
                next = rows_inside(writer, tap, ++end, rows);
            if (inside.first < inside.end)
                sum_stretch(writer, level, cursor_advance(writer->kernel, cursor, tap, start), end - start, NULL,
                            inside);
        }
    }
}

static Value *sum_sets(TileWriter *writer, int row, int vector) {
    for (int distance = writer->sets / 2; distance; distance /= 2)
        for (int set = 0; set < distance; set++)
            *accumulator(writer, set, row, vector) =
                build_binary(&writer->kernel->builder, writer->contraction->combine,
                             *accumulator(writer, set, row, vector), *accumulator(writer, set + distance, row, vector));
    return *accumulator(writer, 0, row, vector);
}

static Piece piece_at(const TileWriter *writer, Cursor cursor, int row, int vector) {
    Kernel *kernel = writer->kernel;
    cursor = cursor_advance(kernel, cursor, writer->row, row);
    return (Piece){cursor_advance(kernel, cursor, writer->contraction->column, (int64_t)vector * kernel->lanes),
                   lanes_in(writer, vector)};
}

static void resume_sums(TileWriter *writer, Cursor cursor) {
    size_t stream = writer->kernel->group->members.items[0].stores.items[0];
    writer->kernel->loaded.count = 0;
    for (int i = 0; i < writer->rows * writer->vectors; i++) {
        Piece piece = piece_at(writer, cursor, i / writer->vectors, i % writer->vectors);
        writer->accumulators[i] = load_lanes(writer->kernel, stream, piece.cursor[stream], piece.count);
    }
}

static void finish(TileWriter *writer, Cursor cursor) {
    Kernel *kernel = writer->kernel;
    const Group *group = kernel->group;
    Strand strands[MAX_STRANDS];
    int together = group_has_long_chain(group) ? MAX_STRANDS : 1, total = writer->rows * writer->vectors;
    for (int k = 0; k < together; k++) strands[k].values = NEW_ARRAY(kernel->arena, Value *, group->members.count);
    // Only stores are transposed: no register is free for what later rows would load.
    kernel->ahead = writer->row;
    kernel->ahead.size = 1;
    for (int first = 0; first < total; first += together) {
        int count = (int)smaller(together, total - first);
        for (int k = 0; k < count; k++) {
            int row = (first + k) / writer->vectors, vector = (first + k) % writer->vectors;
            strands[k].piece = piece_at(writer, cursor, row, vector);
            strands[k].values[0] = sum_sets(writer, row, vector);
        }
        // While the accumulators fill the registers, a bias is better read again as a memory operand.
        kernel->loaded.count = 0;
        for (size_t i = 0; i < group->members.count; i++) {
            if (i) member_compute(kernel, i, strands, count);
            for (int k = 0; k < count; k++)
                member_store(kernel, &group->members.items[i], strands[k].piece, strands[k].values[i]);
        }
    }
    flush_stores(kernel);
}

void generate_tile(const Contraction *contraction, Cursor cursor, int64_t first_row, int rows, int64_t columns) {
    Kernel *kernel = contraction->kernel;
    const Value *value = kernel->group->members.items[0].value;
    TileWriter writer = {.contraction = contraction,
                         .kernel = kernel,
                         .row = contraction->outer.items[contraction->tile.row_axis],
                         .tap_count = contraction->taps.count,
                         .first_row = first_row,
                         .columns = columns,
                         .rows = rows,
                         .vectors = (int)divide_up(columns, kernel->lanes),
                         .sets = contraction->tile.sets};
    writer.taps = NEW_ARRAY(kernel->arena, Axis, writer.tap_count);
    for (size_t i = 0; i < writer.tap_count; i++) {
        Axis tap = contraction->taps.items[i];
        writer.taps[i] = axis_scaled(kernel, tap, 1, tap.size);
        writer.taps[i].border = tap.border;
        if (contraction->has_weights && kernel->streams[contraction->weights].weight)
            writer.taps[i].strides[contraction->weights] =
                tap.strides[contraction->weights] / contraction->tile.vectors * writer.vectors;
    }

    kernel->builder.origin = value->origin;
    writer.inputs = NEW_ARRAY(kernel->arena, Value *, 2 * (size_t)rows);
    writer.factors = writer.inputs + rows;
    writer.accumulator_count = (size_t)writer.sets * (size_t)rows * (size_t)writer.vectors;
    writer.accumulators = NEW_ARRAY(kernel->arena, Value *, writer.accumulator_count);
    for (size_t i = 0; i < writer.accumulator_count; i++)
        writer.accumulators[i] = build_bits(&kernel->builder, kernel_vector_type(kernel, value->type->element),
                                            combine_identity(contraction->combine, value->type->element).bits);
    if (contraction->resumes) resume_sums(&writer, cursor);
    sum_taps(&writer, 0, cursor, (Rows){0, rows});
    finish(&writer, cursor);
}
