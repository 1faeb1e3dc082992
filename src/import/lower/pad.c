#include "import/lower/lower.h"

#include "base/integer.h"

#include <inttypes.h>

static int64_t modulo(int64_t x, int64_t period) { return x - divide_down(x, period) * period; }

// The element that stands at `position`, which may lie outside the axis.
static int64_t source_index(PadMode mode, int64_t position, int64_t size) {
    if (mode == PAD_WRAP) return modulo(position, size);
    if (mode == PAD_EDGE || size == 1) return smaller(larger(position, 0), size - 1);
    int64_t edge = mode == PAD_SYMMETRIC, period = 2 * (size - 1 + edge), phase = modulo(position, period);
    return phase < size ? phase : period - edge - phase;
}

// The `count` elements from `position` on, all of which lie on one side of the axis and come from one run inside it.
static Value *border_view(Builder *builder, Value *x, PadMode mode, int axis, int64_t position, int64_t count) {
    Shape shape = shape_of(x->type);
    int64_t start = source_index(mode, position, shape.sizes[axis]);
    if (mode != PAD_EDGE) return lower_slice_along(builder, x, axis, start, mode == PAD_WRAP ? 1 : -1, count);
    shape.sizes[axis] = count;
    return lower_expand(builder, lower_slice_along(builder, x, axis, start, 1, 1), shape);
}

static Value *pad_from_inside(Builder *builder, Value *x, PadMode mode, int axis, int64_t low, int64_t high) {
    int64_t size = tensor_dimension(x, axis), count = low + size + high;
    if (count == size) return x;
    if (!size) session_fail(builder_module(builder)->session, "axis %d has no elements to pad with", axis);
    if (mode == PAD_EDGE || larger(low, high) <= size - (mode == PAD_REFLECT)) {
        Value *before = border_view(builder, x, mode, axis, -low, low);
        return tensor_concat(builder, (Value *[]){before, x, border_view(builder, x, mode, axis, size, high)}, 3, axis);
    }
    int64_t *indices = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) indices[i] = source_index(mode, i - low, size);
    return tensor_gather(builder, x, lower_indices(builder, indices, count), axis);
}

Value *lower_pad(Builder *builder, Value *x, PadMode mode, Value *fill, const int64_t *low, const int64_t *high) {
    Slice kept = slice_of_all(x);
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++) {
        int64_t size = tensor_dimension(x, axis);
        if (smaller(low[axis], high[axis]) < INT32_MIN || larger(low[axis], high[axis]) > INT32_MAX ||
            low[axis] + size + high[axis] < 0)
            session_fail(builder_module(builder)->session, "cannot pad axis %d of %s by %" PRId64 " and %" PRId64, axis,
                         lower_type_text(x), low[axis], high[axis]);
        int64_t total = low[axis] + size + high[axis];
        kept.sizes[axis] = larger(size + smaller(low[axis], 0) + smaller(high[axis], 0), 0);
        kept.starts[axis] = kept.sizes[axis] ? larger(-low[axis], 0) : 0;
        before[axis] = smaller(larger(low[axis], 0), total);
        after[axis] = total - kept.sizes[axis] - before[axis];
    }
    x = tensor_slice(builder, x, kept.starts, kept.steps, kept.sizes);
    if (mode == PAD_CONSTANT) return tensor_pad(builder, x, fill, before, after);
    for (int axis = 0; axis < tensor_rank(x); axis++)
        x = pad_from_inside(builder, x, mode, axis, before[axis], after[axis]);
    return x;
}
