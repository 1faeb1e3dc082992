// Along one axis, element `i` of the operand and tap `k` meet at `i * stride + k * dilation`. The places that leave the
// same remainder by the stride form a phase, and each phase is an ordinary convolution with some of the taps, reversed.
// So nothing is multiplied by inserted zeros. The axes are split one after another, and the phases are interleaved by a
// `concat` and views, which cost only strided stores.
//
// Neighbouring phases that read the same elements can be one convolution with more output channels. Where the windows
// do not overlap, that is a matrix product.
#include "import/lower/lower.h"

#include "base/integer.h"

#include <string.h>

enum { MOST_SEPARATE_PHASES = 4, MAX_CONVOLUTIONS = 4096 };

typedef struct Transposition {
    Builder *builder;
    const Sliding *sliding;
    int64_t groups;
    int64_t first[MAX_RANK]; // the first position that each phase computes
    int64_t turn[MAX_RANK];  // the phase that comes first; those before it then start one position later
    int64_t convolutions;
} Transposition;

// What is left to do once some axes are split.
typedef struct Piece {
    Value *x;
    Value *weights; // [group, output channel, input channel, window...]
    Value *bias;    // [group, output channel], or null
    Sliding sliding;
    Shape shape; // of the result
} Piece;

// The taps of `phases` neighbouring phases. Those of the first are `first`, `first + step` and so on.
typedef struct Taps {
    int64_t phases, first, step, count;
} Taps;

static int64_t common_divisor(int64_t x, int64_t y) { return y ? common_divisor(y, x % y) : x; }

static bool joins_phases(const Transposition *all, const Value *weights, int axis) {
    int64_t stride = all->sliding->strides[axis];
    // With channels innermost, the phases of the last axis already lie as channels do.
    bool in_place = axis == tensor_rank(weights) - 4 && all->groups == 1;
    bool unequal = stride == 2 && tensor_dimension(weights, axis + 3) % 2;
    return all->sliding->dilations[axis] == 1 && !unequal && (in_place || stride > MOST_SEPARATE_PHASES);
}

static Taps taps_of_phase(const Transposition *all, const Piece *piece, int axis, int64_t phase) {
    int64_t stride = all->sliding->strides[axis], dilation = all->sliding->dilations[axis];
    int64_t size = tensor_dimension(piece->weights, axis + 3);
    Taps taps = {.phases = 1, .step = stride / common_divisor(stride, dilation)};
    // The phases repeat after `step` taps.
    int64_t searched = smaller(size, taps.step);
    while (taps.first < searched && taps.first * dilation % stride != phase) taps.first++;
    taps.count = taps.first < searched ? divide_up(size - taps.first, taps.step) : 0;
    if (joins_phases(all, piece->weights, axis)) taps.phases = (phase < size % stride ? size % stride : stride) - phase;
    return taps;
}

// Reverses the taps, and puts the phases in front of the output channels.
static Value *select_taps(Builder *builder, Value *weights, int axis, Taps taps) {
    int64_t last = taps.first + (taps.count - 1) * taps.step;
    if (taps.phases == 1) return lower_slice_along(builder, weights, axis, last, -taps.step, taps.count);
    Shape shape = shape_of(weights->type);
    weights = lower_fit_along(builder, weights, axis, taps.count * taps.step);
    weights = lower_split_axis(builder, weights, axis, taps.count, taps.step);
    weights = lower_slice_along(builder, weights, axis, taps.count - 1, -1, taps.count);
    weights = lower_slice_along(builder, weights, axis + 1, taps.first, 1, taps.phases);
    shape.sizes[1] *= taps.phases;
    shape.sizes[axis] = taps.count;
    return lower_reshape(builder, lower_move_axis(builder, weights, axis + 1, 1), shape);
}

// False if the taps meet no element.
static bool narrow_piece(const Transposition *all, Piece *piece, int axis, int64_t phase, Taps taps) {
    Builder *builder = all->builder;
    int64_t stride = all->sliding->strides[axis], dilation = all->sliding->dilations[axis];
    piece->shape.sizes[1] *= taps.phases;
    piece->shape.sizes[axis + 2] /= stride;
    if (piece->bias) {
        int64_t groups = all->groups, channels = tensor_dimension(piece->bias, 1);
        Value *bias =
            tensor_broadcast(builder, piece->bias, (int64_t[]){0, 2}, (int64_t[]){groups, taps.phases, channels}, 3);
        piece->bias = lower_to_matrix(builder, bias, 1);
    }
    if (!taps.count) return false;
    int64_t spacing = taps.step * dilation / stride, reach = (taps.count - 1) * spacing;
    int64_t start = all->first[axis] + (phase - taps.first * dilation) / stride - reach;
    int64_t end = start + piece->shape.sizes[axis + 2] + reach;
    int64_t from = larger(start, 0), to = smaller(end, tensor_dimension(piece->x, axis + 2));
    if (from >= to) return false;
    piece->x = lower_slice_along(builder, piece->x, axis + 2, from, 1, to - from);
    piece->weights = select_taps(builder, piece->weights, axis + 3, taps);
    piece->sliding.strides[axis] = 1;
    piece->sliding.dilations[axis] = spacing;
    piece->sliding.low[axis] = from - start;
    piece->sliding.high[axis] = end - to;
    return true;
}

static Value *add_bias(Builder *builder, const Piece *piece, Value *y) {
    return piece->bias ? lower_with_vector(builder, OP_ADD, y, lower_merge_axes(builder, piece->bias, 0), 1) : y;
}

static Value *only_bias(Builder *builder, const Piece *piece) {
    return add_bias(builder, piece, lower_filled(builder, piece->x->type->element, 0, piece->shape));
}

// From [batch, (group, phase, channel), ..., position, ...] to [batch, (group, channel), ..., position, phase, ...].
static Value *unstack_phases(Builder *builder, Value *y, int64_t groups, int64_t phases, int axis) {
    int64_t channels = tensor_dimension(y, 1) / groups / phases;
    y = lower_split_axis(builder, y, 1, groups, phases * channels);
    y = lower_split_axis(builder, y, 2, phases, channels);
    return lower_merge_axes(builder, lower_move_axis(builder, y, 2, axis + 2), 1);
}

static Value *compute_piece(Transposition *all, const Piece *piece, int axis) {
    Builder *builder = all->builder;
    Module *module = builder_module(builder);
    if (axis == piece->shape.rank - 2) {
        Value *weights = lower_merge_axes(builder, piece->weights, 0);
        return add_bias(builder, piece, tensor_conv(builder, piece->x, weights, all->groups, &piece->sliding));
    }
    Values parts = {0};
    for (int64_t phase = 0; phase < all->sliding->strides[axis];) {
        if (++all->convolutions > MAX_CONVOLUTIONS)
            session_fail(module->session, "its strides and dilations need more than %d convolutions", MAX_CONVOLUTIONS);
        Taps taps = taps_of_phase(all, piece, axis, (phase + all->turn[axis]) % all->sliding->strides[axis]);
        Piece part = *piece;
        Value *y = narrow_piece(all, &part, axis, phase + all->turn[axis], taps) ? compute_piece(all, &part, axis + 1)
                                                                                 : only_bias(builder, &part);
        y = unstack_phases(builder, y, all->groups, taps.phases, axis + 2);
        ARRAY_PUSH(module->scratch, &parts, y);
        phase += taps.phases;
    }
    return lower_reshape(builder, tensor_concat(builder, parts.items, parts.count, axis + 3), piece->shape);
}

Value *lower_conv_transpose(Builder *builder, Value *x, Value *weights, Value *bias, int64_t groups,
                            const Sliding *sliding, const int64_t *sizes) {
    int64_t channels = tensor_dimension(x, 1), outputs = tensor_dimension(weights, 1);
    Transposition all = {.builder = builder, .sliding = sliding, .groups = groups};
    Piece piece = {.x = x, .shape = {2, {tensor_dimension(x, 0), groups * outputs}}};
    piece.weights = lower_move_axis(builder, lower_split_axis(builder, weights, 0, groups, channels / groups), 2, 1);
    piece.bias = bias ? lower_split_axis(builder, bias, 0, groups, outputs) : NULL;
    Slice kept = {.steps = {1, 1}, .sizes = {piece.shape.sizes[0], piece.shape.sizes[1]}};
    for (int axis = 0; axis < tensor_rank(x) - 2; axis++) {
        int64_t stride = sliding->strides[axis];
        all.first[axis] = divide_down(sliding->low[axis], stride);
        // Separate phases can start where the result does, and then compute nothing before it.
        int64_t *skipped = joins_phases(&all, piece.weights, axis) ? &kept.starts[axis + 2] : &all.turn[axis];
        *skipped = sliding->low[axis] - all.first[axis] * stride;
        kept.steps[axis + 2] = 1;
        kept.sizes[axis + 2] = sizes[axis];
        shape_append(&piece.shape, round_up(kept.starts[axis + 2] + sizes[axis], stride));
    }
    Value *y = only_bias(builder, &piece);
    if (y->type->element_count && weights->type->element_count) y = compute_piece(&all, &piece, 0);
    return tensor_slice(builder, y, kept.starts, kept.steps, kept.sizes);
}

// The gradient is the window, and strides and dilations change places. The batch becomes the first axis of that window,
// and a group's input channels the batch, so both operands are read with their channels innermost, as they lie.
Value *lower_conv_weight_gradient(Builder *builder, Value *x, Value *gradient, int64_t groups, const Sliding *sliding,
                                  const int64_t *sizes) {
    Sliding swapped = {.strides = {1}, .dilations = {1}};
    for (int axis = 0; axis < tensor_rank(x) - 2; axis++) {
        int64_t reach = (tensor_dimension(gradient, axis + 2) - 1) * sliding->strides[axis] +
                        (sizes[axis] - 1) * sliding->dilations[axis] + 1 - sliding->low[axis];
        int64_t used = smaller(larger(reach, 0), tensor_dimension(x, axis + 2));
        x = lower_part(builder, x, axis + 2, 0, used);
        swapped.strides[axis + 1] = sliding->dilations[axis];
        swapped.dilations[axis + 1] = sliding->strides[axis];
        swapped.low[axis + 1] = sliding->low[axis] + smaller(reach, 0);
        swapped.high[axis + 1] = larger(reach - used, 0);
    }
    x = lower_split_axis(builder, x, 1, groups, tensor_dimension(x, 1) / groups);
    x = lower_move_axis(builder, lower_move_axis(builder, x, 0, 2), 1, 0);
    gradient = lower_move_axis(builder, gradient, 0, 1);
    gradient = lower_split_axis(builder, gradient, 0, tensor_dimension(gradient, 0), 1);
    Value *y = tensor_conv(builder, x, gradient, groups, &swapped);
    return lower_move_axis(builder, lower_merge_axes(builder, y, 1), 0, 1);
}
