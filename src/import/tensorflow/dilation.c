// Finds the dilated convolution in what has been lowered between a SpaceToBatch and a BatchToSpace. Working on the IR,
// it serves every format and kind of convolution, with whatever bias, activation or rescaling lies between.
//
// Each op there is built again on the tensor that was never cut into blocks, following where the blocked axes go. Only
// ops that treat all positions alike qualify, so the final crop can come first, where it cancels against the padding.
#include "import/tensorflow/blocks.h"

#include <string.h>

// This bounds the recursion too.
enum { MAX_VALUES = 128, MAX_OPERANDS = 3 };

// What stands for a value whose first axis is the enlarged batch.
typedef struct Whole {
    const Value *batched;
    Value *value;       // null if nothing does
    int axes[MAX_RANK]; // where each blocked axis is
} Whole;

typedef struct Rebuild {
    Builder builder;
    const Blocks *blocks;
    Whole wholes[MAX_VALUES];
    size_t count;
} Rebuild;

static const Whole *rebuild(Rebuild *state, const Value *x);

// Which blocked axis this is, or -1.
static int block_along(const Rebuild *state, const Whole *whole, int64_t axis) {
    for (int i = 0; i < state->blocks->count; i++)
        if (whole->axes[i] == axis) return i;
    return -1;
}

// The tensor that `x` is the SpaceToBatch of, with its blocked axes still split in two; or null.
static Value *split_source(const Blocks *blocks, const Value *x) {
    const Value *transposed = operand(x, 0);
    int rank = tensor_rank(x), count = blocks->count;
    if (!value_is(transposed, OP_TRANSPOSE) || rank <= count || tensor_rank(transposed) != rank + count) return NULL;
    int64_t permutation[MAX_RANK];
    blocks_permutation(blocks, permutation);
    const int64_t *sizes = transposed->type->shape->items;
    bool matches = !memcmp(transposed->attributes[TRANSPOSE_PERMUTATION].list->items, permutation,
                           (size_t)(rank + count) * sizeof *permutation) &&
                   !memcmp(sizes, blocks->sizes, (size_t)count * sizeof *sizes) &&
                   !memcmp(sizes + count + 1, x->type->shape->items + 1, (size_t)(rank - 1) * sizeof *sizes);
    return matches ? operand(transposed, 0) : NULL;
}

static Value *cropped_source(Rebuild *state, Value *split, Whole *whole) {
    const Blocks *blocks = state->blocks;
    Builder *builder = &state->builder;
    Value *x = split;
    for (int i = 0; i < blocks->count; i++) x = lower_merge_axes(builder, x, 1 + i);
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    Value *fill = lower_number(builder, x->type->element, 0);
    const Value *pad = value_is(split, OP_RESHAPE) ? operand(split, 0) : split;
    if (value_is(pad, OP_PAD) && pad->type == x->type) {
        memcpy(low, pad->attributes[PAD_LOW].list->items, (size_t)tensor_rank(x) * sizeof *low);
        memcpy(high, pad->attributes[PAD_HIGH].list->items, (size_t)tensor_rank(x) * sizeof *high);
        x = operand(pad, 0);
        fill = operand(pad, 1);
    }
    for (int i = 0; i < blocks->count; i++) {
        whole->axes[i] = 1 + i;
        low[1 + i] -= blocks->low[i];
        high[1 + i] -= blocks->high[i];
    }
    return lower_pad(builder, x, PAD_CONSTANT, fill, low, high);
}

// Only axes of size 1 may come and go.
static Value *rebuild_reshape(Rebuild *state, const Value *x, const Whole *from, Whole *whole) {
    Shape shape = shape_of(x->type);
    int next = 0;
    for (int axis = 0; axis < tensor_rank(from->batched); axis++) {
        int64_t size = tensor_dimension(from->batched, axis);
        int block = block_along(state, from, axis);
        if (axis && size == 1 && block < 0) continue;
        while (axis && size != 1 && next < shape.rank && shape.sizes[next] == 1) next++;
        if (next == shape.rank || shape.sizes[next] != size) return NULL;
        if (block >= 0) whole->axes[block] = next;
        shape.sizes[next++] = tensor_dimension(from->value, axis);
    }
    return lower_reshape(&state->builder, from->value, shape);
}

static Value *rebuild_transpose(Rebuild *state, const Value *x, const Whole *from, Whole *whole) {
    const List *permutation = x->attributes[TRANSPOSE_PERMUTATION].list;
    if (permutation->items[0]) return NULL;
    for (int i = 0; i < state->blocks->count; i++) whole->axes[i] = list_find(permutation, from->axes[i]);
    return tensor_transpose(&state->builder, from->value, permutation->items);
}

static Value *rebuild_conv(Rebuild *state, const Value *x, const Whole *from) {
    if (block_along(state, from, 1) >= 0) return NULL;
    Sliding sliding = sliding_of(x);
    for (int i = 0; i < tensor_rank(x) - 2; i++) {
        int block = block_along(state, from, 2 + i);
        if (block < 0) continue;
        if (sliding.strides[i] != 1 || sliding.low[i] || sliding.high[i]) return NULL;
        sliding.dilations[i] *= state->blocks->sizes[block];
    }
    return tensor_conv(&state->builder, from->value, operand(x, 1), x->attributes[CONV_GROUPS].integer, &sliding);
}

static bool is_repeated(const Value *x) { return value_is(x, OP_CONST) || value_is(x, OP_BROADCAST); }

// For a const, or a broadcast along the batch and the blocked axes.
static Value *rebuild_repeated(Rebuild *state, const Value *x, const Whole *like) {
    const Type *type = type_with_element(builder_module(&state->builder), like->value->type, x->type->element);
    if (value_is(x, OP_CONST)) return build_bits(&state->builder, type, x->attributes[0].bits);
    const List *axes = x->attributes[BROADCAST_AXES].list;
    for (size_t i = 0; i < axes->count; i++)
        if (!axes->items[i] || block_along(state, like, axes->items[i]) >= 0) return NULL;
    return tensor_broadcast(&state->builder, operand(x, 0), axes->items, type->shape->items, type_rank(type));
}

static Value *rebuild_elementwise(Rebuild *state, const Value *x, const Whole *from) {
    Value *operands[MAX_OPERANDS];
    for (size_t i = 0; i < x->operand_count; i++) {
        if (is_repeated(operand(x, i))) {
            operands[i] = rebuild_repeated(state, operand(x, i), from);
        } else {
            const Whole *other = rebuild(state, operand(x, i));
            operands[i] = other && !memcmp(other->axes, from->axes, sizeof from->axes) ? other->value : NULL;
        }
        if (!operands[i]) return NULL;
    }
    const Type *type = type_with_element(builder_module(&state->builder), from->value->type, x->type->element);
    return build(&state->builder, x->op->code, type, operands, x->operand_count, x->attributes);
}

static Value *rebuild_op(Rebuild *state, const Value *x, Whole *whole) {
    Value *split = value_is(x, OP_RESHAPE) ? split_source(state->blocks, x) : NULL;
    if (split) return cropped_source(state, split, whole);
    bool elementwise = value_has(x, OP_FLAG_ELEMENTWISE);
    if (!elementwise && !value_is(x, OP_RESHAPE) && !value_is(x, OP_TRANSPOSE) && !value_is(x, OP_CONV)) return NULL;
    size_t first = 0;
    while (elementwise && first < x->operand_count && is_repeated(operand(x, first))) first++;
    const Whole *from = first < x->operand_count ? rebuild(state, operand(x, first)) : NULL;
    if (!from) return NULL;
    memcpy(whole->axes, from->axes, sizeof whole->axes);
    state->builder.origin = x->origin;
    if (elementwise) return rebuild_elementwise(state, x, from);
    if (value_is(x, OP_CONV)) return rebuild_conv(state, x, from);
    return (value_is(x, OP_RESHAPE) ? rebuild_reshape : rebuild_transpose)(state, x, from, whole);
}

static const Whole *rebuild(Rebuild *state, const Value *x) {
    Whole *whole = state->wholes;
    while (whole < state->wholes + state->count && whole->batched != x) whole++;
    if (whole == state->wholes + MAX_VALUES) return NULL;
    if (!whole->batched) {
        state->count++;
        whole->batched = x;
        whole->value = rebuild_op(state, x, whole);
    }
    return whole->value ? whole : NULL;
}

Value *blocks_as_dilation(Builder *builder, Value *x, const Blocks *blocks) {
    Rebuild state = {.builder = *builder, .blocks = blocks};
    const Whole *whole = rebuild(&state, x);
    for (int i = 0; whole && i < blocks->count; i++)
        if (whole->axes[i] != 1 + i) return NULL;
    return whole ? whole->value : NULL;
}
