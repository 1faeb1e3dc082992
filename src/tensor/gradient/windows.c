// The gradients of `window` and `conv`.
//
// Each tap of a window is a strided slice, and the taps that leave the same remainder by the stride add up to one phase
// of the result, so nothing is scattered. Small windows that do not overlap take one pass, and others one for each
// axis.
#include "base/integer.h"
#include "tensor/contractions.h"
#include "tensor/gradient/sweep.h"

enum { MOST_TAPS = 1 << 14, FEW_PHASES = 16 };

static Value *pad_along(Builder *builder, Value *x, int axis, int64_t start, int64_t size, double fill) {
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    low[axis] = start;
    high[axis] = size - start - tensor_dimension(x, axis);
    return lower_pad(builder, x, PAD_CONSTANT, lower_number(builder, x->type->element, fill), low, high);
}

Value *spread_along(Builder *builder, Value *x, int axis, int64_t start, int64_t step, int64_t size) {
    if (step > 1) {
        x = lower_split_axis(builder, x, axis, tensor_dimension(x, axis), 1);
        x = lower_merge_axes(builder, pad_along(builder, x, axis + 1, 0, step, 0), axis);
    }
    return pad_along(builder, x, axis, start, size, 0);
}

// The taps of a window along some of its spatial axes. The input is cut into `rows` of `strides` phases along each.
typedef struct Taps {
    int first, end; // among all axes
    Opcode combine;
    Sliding sliding;
    int64_t sizes[MAX_RANK], rows[MAX_RANK];
    int64_t count, phases;
} Taps;

static Taps taps_along(const Value *z, int first, int end) {
    Sliding whole = sliding_of(z);
    Taps taps = {first, end, (Opcode)z->attributes[WINDOW_COMBINE].integer, .count = 1, .phases = 1};
    for (int i = 0; i < MAX_RANK; i++) taps.sizes[i] = taps.sliding.strides[i] = taps.sliding.dilations[i] = 1;
    for (int i = first - 2; i < end - 2; i++) {
        taps.sizes[i] = z->attributes[WINDOW_SIZES].list->items[i];
        int64_t count = tensor_dimension(z, i + 2), reach = (taps.sizes[i] - 1) * whole.dilations[i];
        // A lone window may have any stride. It takes the least that holds its taps and leaves no room for a second.
        int64_t length = whole.low[i] + tensor_dimension(operand(z, 0), i + 2);
        taps.sliding.strides[i] = count == 1 ? larger(reach + 1, length - reach) : whole.strides[i];
        taps.sliding.dilations[i] = whole.dilations[i];
        taps.sliding.low[i] = whole.low[i];
        taps.sliding.high[i] = count == 1 ? larger(reach + 1 - length, 0) : whole.high[i];
        taps.rows[i] = count + reach / taps.sliding.strides[i];
        taps.count = smaller(taps.count * smaller(taps.sizes[i], MOST_TAPS + 1), MOST_TAPS + 1);
        taps.phases = smaller(taps.phases * smaller(taps.sliding.strides[i], MOST_TAPS + 1), MOST_TAPS + 1);
    }
    return taps;
}

// From the phases in row-major order to the tensor that has them interleaved.
static Value *interleave(Builder *builder, const Taps *taps, Value **phases) {
    int64_t count = taps->phases;
    for (int axis = taps->end; axis-- > taps->first;) {
        int64_t stride = taps->sliding.strides[axis - 2];
        count /= stride;
        for (int64_t i = 0; i < count; i++)
            phases[i] =
                lower_merge_axes(builder, lower_stack(builder, &phases[i * stride], (size_t)stride, axis + 1), axis);
    }
    return phases[0];
}

// The gradient of `x`, from which the taps have made `y`. The first extreme of a window takes all.
static Value *gradient_of_taps(Builder *builder, const Taps *taps, Value *x, Value *y, Value *dy) {
    const Sliding *sliding = &taps->sliding;
    Value *padded = x;
    // Padding never wins, since a NaN equals nothing.
    for (int i = taps->first - 2; i < taps->end - 2; i++)
        padded = pad_along(builder, padded, i + 2, sliding->low[i], taps->rows[i] * sliding->strides[i],
                           (double)__builtin_nanf(""));
    Value **shares = NEW_ARRAY(builder_module(builder)->scratch, Value *, (size_t)taps->count);
    Value *left = dy, *zeros = zeros_like(builder, dy);
    for (int64_t tap = 0; tap < taps->count; tap++) {
        shares[tap] = left;
        if (taps->combine == OP_ADD) continue;
        Slice slice = slice_of_all(dy);
        for (int64_t i = taps->end - 2, rest = tap; i-- > taps->first - 2; rest /= taps->sizes[i]) {
            slice.starts[i + 2] = rest % taps->sizes[i] * sliding->dilations[i];
            slice.steps[i + 2] = sliding->strides[i];
        }
        Value *wins =
            tensor_binary(builder, OP_EQ, tensor_slice(builder, padded, slice.starts, slice.steps, slice.sizes), y);
        shares[tap] = lower_select(builder, wins, left, zeros);
        left = lower_select(builder, wins, zeros, left);
    }
    Value **phases = NEW_ARRAY(builder_module(builder)->scratch, Value *, (size_t)taps->phases);
    for (int64_t tap = 0; tap < taps->count; tap++) {
        Value **phase = phases, *share = shares[tap];
        for (int64_t i = taps->end - 2, rest = tap, step = 1; i-- > taps->first - 2; rest /= taps->sizes[i]) {
            int64_t offset = rest % taps->sizes[i] * sliding->dilations[i];
            share = pad_along(builder, share, (int)i + 2, offset / sliding->strides[i], taps->rows[i], 0);
            phase += offset % sliding->strides[i] * step;
            step *= sliding->strides[i];
        }
        *phase = *phase ? tensor_binary(builder, OP_ADD, *phase, share) : share;
    }
    for (int64_t i = 1; i < taps->phases; i++)
        if (!phases[i]) phases[i] = zeros_like(builder, phases[0]);
    Value *all = interleave(builder, taps, phases);
    for (int axis = taps->first; axis < taps->end; axis++)
        all = pad_along(builder, all, axis, -sliding->low[axis - 2], tensor_dimension(x, axis), 0);
    return all;
}

Value *window_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    int rank = tensor_rank(z);
    Taps all = taps_along(z, 2, rank);
    bool overlaps = false;
    for (int axis = 2; axis < rank; axis++) overlaps |= all.rows[axis - 2] > tensor_dimension(z, axis);
    if (!overlaps && all.phases <= FEW_PHASES) return gradient_of_taps(builder, &all, operand(z, index), z, dz);

    Taps taps[MAX_RANK];
    Value *stages[MAX_RANK + 1] = {[2] = z};
    stages[rank] = operand(z, index);
    for (int axis = rank; axis-- > 2;) {
        Taps *own = &taps[axis];
        *own = taps_along(z, axis, axis + 1);
        if (larger(own->count, own->phases) > MOST_TAPS)
            refuse_gradient(z, "its window is too long", "Export the model with a reduction in its place.");
        if (axis > 2) stages[axis] = tensor_window(builder, own->combine, stages[axis + 1], own->sizes, &own->sliding);
    }
    for (int axis = 2; axis < rank; axis++)
        dz = gradient_of_taps(builder, &taps[axis], stages[axis + 1], stages[axis], dz);
    return dz;
}

Value *conv_gradient(Builder *builder, Value *z, size_t index, Value *dz) {
    Sliding sliding = sliding_of(z);
    int64_t groups = z->attributes[CONV_GROUPS].integer;
    const int64_t *sizes = operand(z, index)->type->shape->items + 2;
    return index ? lower_conv_weight_gradient(builder, operand(z, 0), dz, groups, &sliding, sizes)
                 : lower_conv_transpose(builder, dz, operand(z, 1), NULL, groups, &sliding, sizes);
}
