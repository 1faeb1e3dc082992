#include "import/tensorflow/blocks.h"

#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

void blocks_permutation(const Blocks *blocks, int64_t *permutation) {
    for (int axis = 0; axis < MAX_RANK; axis++) permutation[axis] = axis;
    for (int i = 0; i < blocks->count; i++) {
        permutation[i] = 2 * i + 2;
        permutation[blocks->count + 1 + i] = 2 * i + 1;
    }
    permutation[blocks->count] = 0;
}

// The parameter says whether the blocks' sizes are an input. Otherwise they are squares.
static Blocks blocks_input(const TfStep *step, TfItem x, const char *margins_name) {
    int64_t side = tf_integer(step, "block_size", 0), square[] = {side, side};
    List sizes = step->parameter ? tf_known_integers(step, 1, "block_shape") : (List){2, square};
    if (sizes.count >= (size_t)tf_item_rank(x) || sizes.count + (size_t)tensor_rank(x.tensor) > MAX_RANK)
        session_fail(step->session, "cannot cut %zu axes of %s into blocks", sizes.count, lower_type_text(x.tensor));
    Blocks blocks = {.count = (int)sizes.count, .product = 1};
    const int64_t *margins = tf_counted_integers(step, step->parameter ? 2 : 1, margins_name, 2 * blocks.count);
    for (int i = 0; i < blocks.count; i++) {
        if (sizes.items[i] < 1 || sizes.items[i] > INT32_MAX / blocks.product)
            session_fail(step->session, "a block cannot have the size %" PRId64, sizes.items[i]);
        blocks.product *= blocks.sizes[i] = sizes.items[i];
        blocks.low[i] = *margins++;
        blocks.high[i] = *margins++;
        if (smaller(blocks.low[i], blocks.high[i]) < 0 || larger(blocks.low[i], blocks.high[i]) > INT32_MAX)
            session_fail(step->session, "'%s' holds a number that is negative or too large", margins_name);
    }
    return blocks;
}

// A negative sign crops.
static Value *with_margins(Builder *builder, Value *x, Value *fill, const Blocks *blocks, int64_t sign) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int i = 0; i < blocks->count; i++) {
        low[1 + i] = sign * blocks->low[i];
        high[1 + i] = sign * blocks->high[i];
    }
    return lower_pad(builder, x, PAD_CONSTANT, fill ? fill : lower_number(builder, x->type->element, 0), low, high);
}

// A reader of quantized tensors may add a fourth input, with which to pad.
static Value *space_to_batch(const TfStep *step) {
    Builder *builder = step->builder;
    TfItem x = tf_numbers_input(step, 0);
    Blocks blocks = blocks_input(step, x, "paddings");
    Value *y = with_margins(builder, x.tensor, tf_optional_input(step, 3), &blocks, 1);
    Shape split = {0}, joined = shape_of(y->type);
    for (int axis = 0; axis < joined.rank; axis++) {
        bool is_cut = axis && axis <= blocks.count;
        if (is_cut && joined.sizes[axis] % blocks.sizes[axis - 1])
            session_fail(step->session, "axis %d of the padded %s does not make whole blocks", axis,
                         lower_type_text(y));
        if (is_cut) joined.sizes[axis] /= blocks.sizes[axis - 1];
        shape_append(&split, joined.sizes[axis]);
        if (is_cut) shape_append(&split, blocks.sizes[axis - 1]);
    }
    if (__builtin_mul_overflow(joined.sizes[0], blocks.product, &joined.sizes[0]))
        session_fail(step->session, "its batch is too large");
    int64_t permutation[MAX_RANK];
    blocks_permutation(&blocks, permutation);
    return tf_give(step, 0, x, lower_rearrange(builder, y, split, permutation, joined));
}

static Value *batch_to_space(const TfStep *step) {
    Builder *builder = step->builder;
    TfItem x = tf_numbers_input(step, 0);
    Blocks blocks = blocks_input(step, x, "crops");
    Shape split = {0}, joined = shape_of(x.tensor->type);
    if (joined.sizes[0] % blocks.product)
        session_fail(step->session, "the batch of %s does not make whole blocks", lower_type_text(x.tensor));
    joined.sizes[0] /= blocks.product;
    for (int i = 0; i < blocks.count; i++) shape_append(&split, blocks.sizes[i]);
    for (int axis = 0; axis < joined.rank; axis++) shape_append(&split, joined.sizes[axis]);
    bool is_empty = !x.tensor->type->element_count;
    for (int i = 0; i < blocks.count; i++) {
        if (__builtin_mul_overflow(joined.sizes[1 + i], blocks.sizes[i], &joined.sizes[1 + i]))
            session_fail(step->session, "its result is too large");
        is_empty |= joined.sizes[1 + i] <= blocks.low[i] + blocks.high[i];
    }
    Value *y = is_empty ? NULL : blocks_as_dilation(builder, x.tensor, &blocks);
    if (y) return tf_give(step, 0, x, y);

    int64_t permutation[MAX_RANK], inverse[MAX_RANK];
    blocks_permutation(&blocks, permutation);
    for (int axis = 0; axis < MAX_RANK; axis++) inverse[permutation[axis]] = axis;
    y = lower_rearrange(builder, x.tensor, split, inverse, joined);
    return tf_give(step, 0, x, with_margins(builder, y, NULL, &blocks, -1));
}

const TfOperator tf_blocks_operators[] = {
    {"BatchToSpace", batch_to_space, false},
    {"BatchToSpaceND", batch_to_space, true},
    {"SpaceToBatch", space_to_batch, false},
    {"SpaceToBatchND", space_to_batch, true},
    {0},
};
