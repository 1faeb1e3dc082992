#include "tensor/view.h"

#include <stdlib.h>
#include <string.h>

AxisOrder order_row_major(void) {
    AxisOrder order;
    for (int i = 0; i < MAX_RANK; i++) order.axes[i] = i;
    return order;
}

AxisOrder order_with_innermost(int rank, int axis) {
    AxisOrder order = order_row_major();
    for (int i = axis; i + 1 < rank; i++) order.axes[i] = i + 1;
    order.axes[rank - 1] = axis;
    return order;
}

static int64_t reach(int64_t stride) { return stride ? llabs(stride) : INT64_MAX; }

AxisOrder order_of_strides(const int64_t *strides, int rank) {
    AxisOrder order = order_row_major();
    for (int axis = 1; axis < rank; axis++) {
        int place = axis;
        for (; place && reach(strides[order.axes[place - 1]]) < reach(strides[axis]); place--)
            order.axes[place] = order.axes[place - 1];
        order.axes[place] = axis;
    }
    return order;
}

void strides_dense(const List *shape, AxisOrder order, int64_t *strides) {
    int64_t stride = 1;
    for (size_t i = shape->count; i--;) {
        int64_t size = shape->items[order.axes[i]];
        strides[order.axes[i]] = size > 1 ? stride : 0;
        stride *= size;
    }
}

bool strides_equal(const int64_t *left, const int64_t *right, int rank) {
    return !memcmp(left, right, (size_t)rank * sizeof *left);
}

Numbering numbering_row_major(const List *shape) {
    Numbering numbering = {.shape = shape};
    strides_dense(shape, order_row_major(), numbering.keys);
    return numbering;
}

// Neighbouring axes that behave as one: they count from `key` up to `limit` in steps of `stride`.
typedef struct Run {
    int64_t key, limit, stride;
} Run;

static int find_runs(const Numbering *numbering, const int64_t *strides, Run *runs) {
    int rank = (int)numbering->shape->count, count = 0;
    AxisOrder order = order_of_strides(numbering->keys, rank);
    for (int i = rank; i--;) {
        int axis = order.axes[i];
        int64_t key = numbering->keys[axis], limit = key * numbering->shape->items[axis];
        if (!key) continue;
        Run *last = count ? &runs[count - 1] : NULL;
        if (last && last->limit == key && last->stride * (key / last->key) == strides[axis])
            last->limit = limit;
        else
            runs[count++] = (Run){key, limit, strides[axis]};
    }
    return count;
}

bool strides_renumber(const Numbering *from, const int64_t *strides, const Numbering *to, int64_t *result) {
    Run runs[MAX_RANK];
    int run_count = find_runs(from, strides, runs);
    int64_t found[MAX_RANK] = {0};
    for (size_t axis = 0; axis < to->shape->count; axis++) {
        int64_t key = to->keys[axis], limit = key * to->shape->items[axis];
        for (const Run *run = runs; key && run < runs + run_count; run++) {
            if (limit <= run->key || run->limit <= key) continue;
            if (key % run->key || run->limit % limit) return false;
            found[axis] = run->stride * (key / run->key);
        }
    }
    memcpy(result, found, sizeof found);
    return true;
}

static bool reshape_view(const Type *from, const Type *to, View *view) {
    Numbering source = numbering_row_major(from->shape), result = numbering_row_major(to->shape);
    return strides_renumber(&source, view->strides, &result, view->strides);
}

bool view_through(const Value *op, View *view) {
    const Type *from = operand(op, 0)->type;
    if (value_is(op, OP_RESHAPE)) return reshape_view(from, op->type, view);
    View result = {view->storage, view->offset, {0}};
    for (int axis = 0; axis < type_rank(from); axis++) {
        if (value_is(op, OP_TRANSPOSE)) {
            result.strides[axis] = view->strides[op->attributes[TRANSPOSE_PERMUTATION].list->items[axis]];
        } else if (value_is(op, OP_BROADCAST)) {
            result.strides[op->attributes[BROADCAST_AXES].list->items[axis]] = view->strides[axis];
        } else {
            result.offset += op->attributes[SLICE_STARTS].list->items[axis] * view->strides[axis];
            if (type_dimension(op->type, axis) > 1)
                result.strides[axis] = op->attributes[SLICE_STEPS].list->items[axis] * view->strides[axis];
        }
    }
    *view = result;
    return true;
}

bool view_back_through(const Value *op, View *view) {
    if (value_is(op, OP_RESHAPE)) return reshape_view(op->type, operand(op, 0)->type, view);
    if (!value_is(op, OP_TRANSPOSE)) return false;
    View result = *view;
    for (int axis = 0; axis < type_rank(op->type); axis++)
        result.strides[op->attributes[TRANSPOSE_PERMUTATION].list->items[axis]] = view->strides[axis];
    *view = result;
    return true;
}
