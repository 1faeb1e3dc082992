// Lets a slice of a `concat` read the parts themselves, so that the whole may never have to be written. A cache that is
// updated piece by piece is otherwise copied once for each piece.
#include "base/integer.h"
#include "import/lower/lower.h"
#include "tensor/passes.h"

#include <string.h>

// How many parts one slice may look at and become.
enum { MAX_VISITS = 32 };

typedef struct Reader {
    Builder builder;
    bool may_split; // the slice is copied anyway
    size_t visits;
} Reader;

static int64_t product(const Value *x, int from, int to) {
    int64_t result = 1;
    for (int axis = from; axis < to; axis++) result *= tensor_dimension(x, axis);
    return result;
}

// The axis of `x`, a reshaped concat, along which the parts lie side by side; or -1.
static int axis_of_parts(const Value *x, const Value *concat) {
    int64_t outer = product(concat, 0, (int)concat->attributes[CONCAT_AXIS].integer);
    for (int axis = tensor_rank(x); axis--;) {
        if (product(x, 0, axis) != outer) continue;
        int64_t unit = outer * product(x, axis + 1, tensor_rank(x));
        for (size_t i = 0; i < concat->operand_count; i++)
            if (operand(concat, i)->type->element_count % unit) return -1;
        return axis;
    }
    return -1;
}

static Value *read_box(Reader *reader, Value *x, Slice box);

// Null if the box is better read from the whole.
static Value *read_parts(Reader *reader, const Value *x, const Value *concat, Slice box) {
    int axis = axis_of_parts(x, concat);
    if (axis < 0 || (box.steps[axis] != 1 && box.sizes[axis] > 1)) return NULL;
    int64_t sizes[MAX_RANK], unit = x->type->element_count / tensor_dimension(x, axis);
    memcpy(sizes, x->type->shape->items, (size_t)tensor_rank(x) * sizeof *sizes);
    Value *pieces[MAX_VISITS];
    size_t count = 0;
    int64_t start = box.starts[axis], end = start + box.sizes[axis];
    for (size_t i = 0; i < concat->operand_count; i++, start -= sizes[axis], end -= sizes[axis]) {
        sizes[axis] = operand(concat, i)->type->element_count / unit;
        Slice piece = box;
        piece.starts[axis] = larger(start, 0);
        piece.sizes[axis] = smaller(end, sizes[axis]) - piece.starts[axis];
        if (piece.sizes[axis] <= 0) continue;
        if (piece.sizes[axis] < box.sizes[axis] && !reader->may_split) return NULL;
        pieces[count++] =
            read_box(reader, tensor_reshape(&reader->builder, operand(concat, i), sizes, tensor_rank(x)), piece);
    }
    return tensor_concat(&reader->builder, pieces, count, axis);
}

// Null if no concat stands behind `x`.
static Value *read_through(Reader *reader, Value *x, Slice box) {
    const Value *source = x;
    for (int i = 0; i < MAX_VISITS && value_is(source, OP_RESHAPE); i++) source = operand(source, 0);
    if (x->known || !value_is(source, OP_CONCAT) || (reader->visits += source->operand_count) > MAX_VISITS) return NULL;
    return read_parts(reader, x, source, box);
}

static Value *read_box(Reader *reader, Value *x, Slice box) {
    Value *result = read_through(reader, x, box);
    return result ? result : tensor_slice(&reader->builder, x, box.starts, box.steps, box.sizes);
}

static bool only_joins_concat(const Value *value) {
    while (value_has_one_use(value) && value_is(value->uses->user, OP_RESHAPE)) value = value->uses->user;
    return value_has_one_use(value) && value_is(value->uses->user, OP_CONCAT);
}

void forward_slices(Function *function) {
    EACH_VALUE (value, function->first) {
        if (!value_is(value, OP_SLICE) || !value->type->element_count) continue;
        Slice box = {0};
        for (int axis = 0; axis < tensor_rank(value); axis++) {
            box.starts[axis] = value->attributes[SLICE_STARTS].list->items[axis];
            box.steps[axis] = value->attributes[SLICE_STEPS].list->items[axis];
            box.sizes[axis] = tensor_dimension(value, axis);
        }
        Reader reader = {.builder = builder_before(value), .may_split = only_joins_concat(value)};
        Value *direct = read_through(&reader, operand(value, 0), box);
        if (!direct) continue;
        value_replace(value, direct);
        value_remove(value);
    }
}
