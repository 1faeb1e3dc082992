// Runs two batched products, and the work on each row between them, one band of rows at a time. That is attention,
// whose scores grow with the square of the length: a band of them stays in the cache, and the rest never exist.
//
// The region between the products is found backward from the second. Its values have either the shape of the scores or
// one number for each of their rows, so a band of either is a matrix or a vector. It is copied into a loop over the
// bands, inside a loop over the batch. Every sum keeps its order.
#include "base/integer.h"
#include "ir/control_flow.h"
#include "ir/remark.h"
#include "ir/tensor_builder.h"
#include "tensor/passes.h"
#include "tensor/schedule.h"

enum {
    MAX_REGION = 48,
    FEWEST_ROWS = 16,
    // Both count level 2 caches. Smaller scores stay in the cache behind it, and lower bands only read the keys and
    // values more often.
    LARGEST_WHOLE = 16,
    LARGEST_BAND = 4,
};

typedef struct Region {
    const List *shape;                              // of the scores
    int64_t rows, columns;                          // with the batch among the rows
    Value *first;                                   // the product
    Value *values[MAX_REGION], *copies[MAX_REGION]; // operands before their users
    size_t count, visits;
} Region;

static size_t place_in(const Region *region, const Value *value) {
    size_t place = 0;
    while (place < region->count && region->values[place] != value) place++;
    return place;
}

static bool is_wide(const Region *region, const Value *value) { return value->type->shape == region->shape; }

static bool names_last_axis(const Region *region, const List *axes) {
    return axes->count && axes->items[axes->count - 1] == (int64_t)region->shape->count - 1;
}

// Whether the value is the same in every row, as a mask of the keys is, so that it can stay outside the loops.
static bool is_shared(const Region *region, const Value *value) {
    return value_is(value, OP_CONST) || (value_is(value, OP_BROADCAST) && is_wide(region, value) &&
                                         operand(value, 0)->type->element_count == region->columns &&
                                         names_last_axis(region, value->attributes[BROADCAST_AXES].list));
}

static bool keeps_rows_apart(const Region *region, const Value *value) {
    if (value_has(value, OP_FLAG_ELEMENTWISE)) return true;
    if (is_wide(region, value))
        return value_is(value, OP_BROADCAST) && !names_last_axis(region, value->attributes[BROADCAST_AXES].list);
    if (!value_is(value, OP_REDUCE)) return value_is(value, OP_RESHAPE) && !is_wide(region, operand(value, 0));
    const List *axes = value->attributes[REDUCE_AXES].list;
    return is_wide(region, operand(value, 0)) && axes->count == 1 && names_last_axis(region, axes);
}

static bool collect(Region *region, Value *value) {
    if (place_in(region, value) < region->count) return true;
    if (++region->visits > MAX_REGION || (!is_wide(region, value) && value->type->element_count != region->rows))
        return false;
    if (value_is(value, OP_MATMUL) && is_wide(region, value) && !region->first) {
        region->first = value;
    } else if (!is_shared(region, value)) {
        if (!keeps_rows_apart(region, value)) return false;
        for (size_t i = 0; i < value->operand_count; i++)
            if (!collect(region, operand(value, i))) return false;
    }
    region->values[region->count++] = value;
    return true;
}

// The first product and a shared value take their operands whole, from outside the loops.
static bool reads_bands(const Region *region, const Value *user) {
    return place_in(region, user) < region->count && user != region->first && !is_shared(region, user);
}

// Whether nothing needs the whole of what the region computes.
static bool is_closed(const Region *region, const Value *second) {
    for (size_t i = 0; i < region->count; i++) {
        if (is_shared(region, region->values[i])) continue;
        EACH_USE (use, region->values[i])
            if (use != second->operands && !reads_bands(region, use->user)) return false;
    }
    return true;
}

static Value *copy_value(Builder *builder, const Region *region, const Value *value, int64_t band) {
    int64_t sizes[] = {band, region->columns};
    const Type *type = type_tensor(builder_module(builder), value->type->element, sizes, 1 + is_wide(region, value));
    if (value_is(value, OP_CONST)) return build_bits(builder, type, value->attributes[CONST_VALUE].bits);
    if (is_shared(region, value))
        return tensor_expand(builder, tensor_reshape(builder, operand(value, 0), sizes + 1, 1), sizes, 2);
    Value *operands[MAX_MEMBER_INPUTS] = {0};
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = region->copies[place_in(region, operand(value, i))];
    if (value_is(value, OP_RESHAPE)) return operands[0];
    if (value_is(value, OP_BROADCAST)) return tensor_broadcast(builder, operands[0], (int64_t[]){0}, sizes, 2);
    if (value_is(value, OP_REDUCE))
        return tensor_reduce(builder, (Opcode)value->attributes[REDUCE_COMBINE].integer, operands[0], (int64_t[]){1},
                             1);
    return build(builder, value->op->code, type, operands, value->operand_count, value->attributes);
}

// Cuts all axes but the last into `count` matrices.
static Value *cut(Builder *builder, Value *x, int64_t count) {
    int64_t columns = tensor_dimension(x, tensor_rank(x) - 1);
    return tensor_reshape(builder, x, (int64_t[]){count, x->type->element_count / count / columns, columns}, 3);
}

static TensorLoop scan_over(Builder *builder, Value **tensors, size_t tensor_count, int64_t count) {
    for (size_t i = 0; i < tensor_count; i++) tensors[i] = cut(builder, tensors[i], count);
    Value *trips = build_integer(builder, type_tensor(builder_module(builder), ELEMENT_I64, NULL, 0), count);
    return tensor_loop_begin(builder, trips, NULL, 0, tensors, tensor_count);
}

// The highest band that divides the rows and has at most `limit` of them; all rows if it would be too low.
static int64_t choose_band(int64_t rows, int64_t limit) {
    for (int64_t band = smaller(rows, limit); band >= FEWEST_ROWS; band--)
        if (rows % band == 0) return band;
    return rows;
}

static void run_in_bands(Region *region, Value *second, int64_t height, int64_t band) {
    Builder builder = builder_before(second);
    Value *operands[] = {operand(region->first, 0), operand(region->first, 1), operand(second, 1)}, *result;
    TensorLoop batch = scan_over(&builder, operands, COUNT_OF(operands), region->rows / height);
    TensorLoop bands = scan_over(&batch.body, (Value *[]){batch.slices[0]}, 1, height / band);
    for (size_t i = 0; i < region->count; i++) {
        const Value *value = region->values[i];
        bands.body.origin = value->origin;
        region->copies[i] = value == region->first ? tensor_matmul(&bands.body, bands.slices[0], batch.slices[1])
                                                   : copy_value(&bands.body, region, value, band);
    }
    bands.body.origin = second->origin;
    Value *part = tensor_matmul(&bands.body, region->copies[region->count - 1], batch.slices[2]);
    tensor_loop_end(&batch.body, &bands, NULL, &part, 1, &result);
    part = result;
    tensor_loop_end(&builder, &batch, NULL, &part, 1, &result);
    value_replace(second, tensor_reshape(&builder, result, second->type->shape->items, tensor_rank(second)));
    value_remove(second);
    for (size_t i = region->count; i--;)
        if (!is_shared(region, region->values[i])) value_remove(region->values[i]);
}

void split_into_bands(Function *function) {
    // Bodies are left alone, so the new ones are not cut again and cannot nest too deep.
    if (function->symbol.linkage == LINKAGE_LOCAL) return;
    int64_t cache = function->module->traits.level2_bytes;
    EACH_VALUE (value, function->first) {
        if (!value_is(value, OP_MATMUL) || value->known || !value->type->element_count) continue;
        Value *scores = operand(value, 0);
        int64_t bytes = (int64_t)type_bytes(scores->type), rank = tensor_rank(scores);
        if (bytes <= LARGEST_WHOLE * cache || operand(value, 1)->known) continue;
        Region region = {.shape = scores->type->shape, .columns = tensor_dimension(scores, (int)rank - 1)};
        region.rows = scores->type->element_count / region.columns;
        if (region.columns == 1 || !collect(&region, scores) || !region.first || !is_closed(&region, value) ||
            !operand(region.first, 0)->type->element_count)
            continue;
        int64_t height = tensor_dimension(scores, (int)rank - 2);
        int64_t band = choose_band(height, larger(LARGEST_BAND * cache / (bytes / region.rows), 2 * FEWEST_ROWS));
        if (band == region.rows || band < FEWEST_ROWS) continue;
        remark(value, "runs matmul and the one before it in bands of %lld rows", (long long)band);
        run_in_bands(&region, value, height, band);
    }
}
