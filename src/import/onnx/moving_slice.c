// A Slice whose bounds follow a loop's index. If every round takes as many elements, and none is cut short by the
// tensor's ends, it is a gather and the loop need not be unrolled.
#include "import/lower/line.h"
#include "import/onnx/operators.h"
#include "import/onnx/walk.h"

static bool is_moving_bound(const Value *x) {
    return x && !x->known && x->type->element == ELEMENT_I64 && x->type->element_count == 1;
}

Value *onnx_moving_slice(const Node *node) {
    Value *x = node_input(node, 0), *starts = node_optional_input(node, 1), *ends = node_optional_input(node, 2);
    if (!is_moving_bound(starts) || !is_moving_bound(ends)) return NULL;
    Line start = line_of(starts);
    int64_t rounds = node_rounds_counted_by(node, start.variable), size;
    if (!rounds || !line_number_is_small(rounds) || !line_distance(starts, ends, &size)) return NULL;
    List axes = node_integers(node, "axes", 3), steps = node_integers(node, "steps", 4);
    if (axes.count > 1 || steps.count > 1 || (steps.count && steps.items[0] != 1)) return NULL;
    int axis = checked_axis(node->session, axes.count ? axes.items[0] : 0, tensor_rank(x));
    int64_t travel = start.slope * (rounds - 1);
    if (size < 1 || start.offset + (travel < 0 ? travel : 0) < 0 ||
        start.offset + size + (travel > 0 ? travel : 0) > tensor_dimension(x, axis))
        return NULL;

    Value *indices = lower_progression(node->builder, ELEMENT_I64, 0, 1, size);
    indices = tensor_binary(node->builder, OP_ADD, indices, node_optional_scalar(node, 1));
    return tensor_gather(node->builder, x, indices, axis);
}
