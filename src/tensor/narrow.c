// Restates products that would leave most lanes of a vector empty. Each new form sums in another order, so this is only
// for `--fp fast`.
//
// The contraction generator runs its vectors along the output channels. A convolution with few of them has two other
// sources of lanes, and the one with the fewest vector operations wins: its input channels, or neighbouring positions.
// A matrix product with few columns, or with one row and a transposed matrix, runs its vectors along the sum.
#include "base/integer.h"
#include "import/lower/lower.h"
#include "ir/remark.h"
#include "tensor/contractions.h"
#include "tensor/passes.h"

#include <string.h>

// Costs are in tenths of a multiply-add.
enum {
    PRODUCT_COST = 10,        // in a tile of several vectors, which share each input
    LOADED_PRODUCT_COST = 12, // with a load of its own
    LANE_SUM_COST = 80,       // of adding up the lanes of one vector
    KERNEL_COST = 2000,       // of one more kernel
};

typedef struct Convolution {
    Value *x, *weights;
    Sliding sliding;
    const int64_t *sizes; // of the result
    int rank;
    int64_t inputs, outputs, taps, positions;
    int64_t lanes;
} Convolution;

// Splits axis 1 in two, of which the second has `inner` elements.
static Value *split_channels(Builder *builder, Value *x, int64_t inner) {
    return lower_split_axis(builder, x, 1, tensor_dimension(x, 1) / inner, inner);
}

static Value *widened(Value *product);

// ---- Lanes from the input channels

static double cost_by_channels(const Convolution *conv) {
    int64_t whole = conv->inputs / conv->lanes, rest = conv->inputs % conv->lanes;
    int64_t position =
        conv->outputs * (conv->taps * whole * LOADED_PRODUCT_COST + LANE_SUM_COST) + conv->taps * rest * PRODUCT_COST;
    return (double)position * (double)conv->positions + (double)((2 * conv->outputs - !rest) * KERNEL_COST);
}

// Each output is a depthwise convolution with a channel for each lane, whose window also spans the vectors of input
// channels, and then a sum over the lanes. Channels that fill no vector keep a convolution of their own.
static Value *convolve_by_channels(Builder *builder, const Convolution *conv) {
    int64_t rest = conv->inputs % conv->lanes, whole = conv->inputs - rest, sizes[MAX_RANK];
    Sliding sliding = {.strides = {1}, .dilations = {1}};
    for (int i = 0; i < conv->rank - 2; i++) {
        sliding.strides[i + 1] = conv->sliding.strides[i];
        sliding.dilations[i + 1] = conv->sliding.dilations[i];
        sliding.low[i + 1] = conv->sliding.low[i];
        sliding.high[i + 1] = conv->sliding.high[i];
    }
    memcpy(sizes, conv->sizes, (size_t)conv->rank * sizeof *sizes);
    sizes[1] = 1;
    Value *x =
        lower_move_axis(builder, split_channels(builder, lower_part(builder, conv->x, 1, 0, whole), conv->lanes), 2, 1);
    Value *filters = split_channels(builder, lower_part(builder, conv->weights, 1, 0, whole), conv->lanes);
    Value *parts[MAX_LANES], *others = NULL;
    if (rest) {
        others = lower_part(builder, conv->x, 1, whole, rest);
        others = tensor_conv(builder, others, lower_part(builder, conv->weights, 1, whole, rest), 1, &conv->sliding);
        others = widened(others);
    }
    for (int64_t i = 0; i < conv->outputs; i++) {
        Value *filter = lower_move_axis(builder, lower_part(builder, filters, 0, i, 1), 2, 0);
        Value *sums = tensor_conv(builder, x, filter, conv->lanes, &sliding);
        parts[i] = tensor_reshape(builder, tensor_reduce(builder, OP_ADD, sums, (int64_t[]){1}, 1), sizes, conv->rank);
    }
    Value *result = tensor_concat(builder, parts, (size_t)conv->outputs, 1);
    return others ? tensor_binary(builder, OP_ADD, result, others) : result;
}

// ---- Lanes from neighbouring positions

static int64_t block_window(const Convolution *conv, int axis, int64_t block) {
    return tensor_dimension(conv->weights, axis) + (block - 1) * conv->sliding.strides[axis - 2];
}

static double cost_by_positions(const Convolution *conv, int axis, int64_t block) {
    int64_t vectors = divide_up(block * conv->outputs, conv->lanes), size = conv->sizes[axis];
    int64_t taps = conv->taps / tensor_dimension(conv->weights, axis) * block_window(conv, axis, block);
    int64_t blocks = conv->positions / size * divide_up(size, block);
    return (double)blocks * (double)(taps * conv->inputs * vectors) *
               (vectors > 1 ? PRODUCT_COST : LOADED_PRODUCT_COST) +
           (block > 1 ? KERNEL_COST : 0);
}

// A block of positions along the axis becomes as many sets of output channels, each with the weights shifted to its
// place in a longer window.
static Value *convolve_by_positions(Builder *builder, const Convolution *conv, int axis, int64_t block) {
    Sliding sliding = conv->sliding;
    int64_t stride = sliding.strides[axis - 2], blocks = divide_up(conv->sizes[axis], block), sizes[MAX_RANK];
    Value *zero = lower_number(builder, conv->x->type->element, 0);
    Value *shifted[2 * MAX_LANES];
    for (int64_t i = 0; i < block; i++) {
        int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
        low[axis] = i * stride;
        high[axis] = (block - 1 - i) * stride;
        shifted[i] = tensor_pad(builder, conv->weights, zero, low, high);
    }
    int64_t reach = (blocks - 1) * block * stride + block_window(conv, axis, block);
    sliding.strides[axis - 2] = block * stride;
    sliding.high[axis - 2] = larger(0, reach - sliding.low[axis - 2] - tensor_dimension(conv->x, axis));
    Value *result = tensor_conv(builder, conv->x, tensor_concat(builder, shifted, (size_t)block, 0), 1, &sliding);
    result = lower_move_axis(builder, split_channels(builder, result, conv->outputs), 1, axis + 1);
    memcpy(sizes, conv->sizes, (size_t)conv->rank * sizeof *sizes);
    sizes[axis] = blocks * block;
    return lower_part(builder, tensor_reshape(builder, result, sizes, conv->rank), axis, 0, conv->sizes[axis]);
}

// ---- The choice

static Value *widen_conv(Builder *builder, Value *value, int64_t lanes) {
    Convolution conv = {.x = operand(value, 0),
                        .weights = operand(value, 1),
                        .sizes = value->type->shape->items,
                        .rank = tensor_rank(value),
                        .inputs = tensor_dimension(operand(value, 0), 1),
                        .outputs = tensor_dimension(value, 1),
                        .lanes = lanes};
    if (value->attributes[CONV_GROUPS].integer != 1 || 2 * conv.outputs > lanes || !conv.weights->known ||
        conv.rank == MAX_RANK || conv.rank < 3)
        return NULL;
    conv.taps = conv.weights->type->element_count / conv.inputs / conv.outputs;
    conv.positions = value->type->element_count / conv.outputs;
    conv.sliding = sliding_of(value);
    // A new form has to win clearly.
    double best = 0.8 * cost_by_positions(&conv, 2, 1);
    int best_axis = 0;
    int64_t best_block = 0;
    for (int axis = conv.rank - 1; axis >= 2; axis--) {
        bool overlaps = conv.sliding.dilations[axis - 2] == 1 &&
                        conv.sliding.strides[axis - 2] < tensor_dimension(conv.weights, axis);
        for (int64_t vectors = 1; vectors <= 2 && overlaps; vectors++) {
            int64_t block = vectors * lanes / conv.outputs;
            double cost = cost_by_positions(&conv, axis, block);
            if (cost >= best) continue;
            best = cost;
            best_axis = axis;
            best_block = block;
        }
    }
    // Each output reads the input again, which does not pay where they already fill half a vector.
    if (conv.inputs >= lanes && 2 * conv.outputs < lanes && cost_by_channels(&conv) < best) {
        remark(value, "gave conv vectors along its input channels, since it has few outputs");
        return convolve_by_channels(builder, &conv);
    }
    if (!best_block) return NULL;
    remark(value, "gave conv vectors of neighbouring positions, since it has few outputs");
    return convolve_by_positions(builder, &conv, best_axis, best_block);
}

static Value *widen_matmul(Builder *builder, Value *value, int64_t lanes) {
    Value *x = operand(value, 0), *y = operand(value, 1);
    int rank = tensor_rank(value);
    int64_t rows = tensor_dimension(value, rank - 2), columns = tensor_dimension(value, rank - 1);
    int64_t depth = tensor_dimension(x, rank - 1);
    bool narrow = (columns == 1 || y->known) &&
                  columns * (divide_up(depth, lanes) * LOADED_PRODUCT_COST + LANE_SUM_COST) < depth * PRODUCT_COST / 2;
    bool spares_copy = rows == 1 && depth >= lanes && !y->known && is_transposed(y);
    if (rank == MAX_RANK || x->known || is_transposed(x) || !(narrow || spares_copy)) return NULL;
    int64_t sizes[MAX_RANK], axes[MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = tensor_dimension(value, axis);
        axes[axis] = axis;
    }
    sizes[rank] = depth;
    axes[rank - 1] = rank;
    x = tensor_broadcast(builder, x, axes, sizes, rank + 1);
    axes[rank - 2] = rank - 1;
    y = tensor_broadcast(builder, lower_move_axis(builder, y, rank - 2, rank - 1), axes, sizes, rank + 1);
    remark(value, "gave matmul vectors along its sum");
    return tensor_reduce(builder, OP_ADD, tensor_binary(builder, OP_MUL, x, y), (int64_t[]){rank}, 1);
}

// Returns what now stands for the value.
static Value *widened(Value *product) {
    if (!value_is(product, OP_CONV) && !value_is(product, OP_MATMUL)) return product;
    Builder builder = builder_before(product);
    Element element = product->type->element;
    int64_t lanes = builder_module(&builder)->traits.vector_bytes / (int64_t)element_bytes(element);
    if (product->known || (element != ELEMENT_F32 && element != ELEMENT_F64) || lanes < 2 ||
        !product->type->element_count || !operand(product, 0)->type->element_count)
        return product;
    Value *wide = (value_is(product, OP_CONV) ? widen_conv : widen_matmul)(&builder, product, lanes);
    if (!wide) return product;
    value_replace(product, wide);
    value_remove(product);
    return wide;
}

void widen_narrow_products(Function *function) {
    if (!function->module->relaxed) return;
    EACH_VALUE (value, function->first) widened(value);
}
