// A Slice whose bounds follow a loop's index. If every round takes as many elements, and none is cut short by the
// tensor's ends, it is a gather and the loop need not be unrolled.
#include "import/onnx/operators.h"
#include "import/onnx/walk.h"
#include "ir/evaluate.h"

// `slope * variable + offset`.
typedef struct Line {
    const Value *variable;
    int64_t slope, offset;
} Line;

// So small that no product or sum of them overflows.
static bool is_small(int64_t number) { return number > INT32_MIN && number < INT32_MAX; }

// Of one i64. Where the arithmetic is of another kind, the value itself is the variable.
static Line line_of(const Value *x) {
    Line line = {x, 1, 0};
    while (is_small(line.slope) && is_small(line.offset)) {
        x = line.variable;
        if (value_is(x, OP_RESHAPE)) {
            line.variable = operand(x, 0);
            continue;
        }
        if (!value_is(x, OP_ADD) && !value_is(x, OP_MUL)) break;
        size_t known = operand(x, 1)->known;
        if (!operand(x, known)->known) break;
        int64_t number = *(const int64_t *)evaluate_known(operand(x, known));
        if (!is_small(number)) break;
        line.variable = operand(x, !known);
        if (value_is(x, OP_ADD))
            line.offset += line.slope * number;
        else
            line.slope *= number;
    }
    return line;
}

static bool is_moving_bound(const Value *x) {
    return x && !x->known && x->type->element == ELEMENT_I64 && x->type->element_count == 1;
}

Value *onnx_moving_slice(const Node *node) {
    Value *x = node_input(node, 0), *starts = node_optional_input(node, 1), *ends = node_optional_input(node, 2);
    if (!is_moving_bound(starts) || !is_moving_bound(ends)) return NULL;
    Line start = line_of(starts), end = line_of(ends);
    int64_t rounds = node_rounds_counted_by(node, start.variable);
    if (!rounds || !is_small(rounds) || start.variable != end.variable || start.slope != end.slope ||
        !is_small(start.slope) || !is_small(start.offset) || !is_small(end.offset))
        return NULL;
    List axes = node_integers(node, "axes", 3), steps = node_integers(node, "steps", 4);
    if (axes.count > 1 || steps.count > 1 || (steps.count && steps.items[0] != 1)) return NULL;
    int axis = checked_axis(node->session, axes.count ? axes.items[0] : 0, tensor_rank(x));
    int64_t size = end.offset - start.offset, travel = start.slope * (rounds - 1);
    if (size < 1 || start.offset + (travel < 0 ? travel : 0) < 0 ||
        end.offset + (travel > 0 ? travel : 0) > tensor_dimension(x, axis))
        return NULL;

    int64_t *offsets = lower_allocate_table(node->builder, size);
    for (int64_t i = 0; i < size; i++) offsets[i] = i;
    Value *indices = lower_indices(node->builder, offsets, size);
    indices = tensor_binary(node->builder, OP_ADD, indices, node_optional_scalar(node, 1));
    return tensor_gather(node->builder, x, indices, axis);
}
