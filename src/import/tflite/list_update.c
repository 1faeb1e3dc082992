// TensorFlow's converter writes row `i` of a list as `concat(buffer[:i], row, buffer[i + 1:])`. Those slices change
// their shapes from round to round, which would unroll a recurrent layer's loop, so the whole is read as a scatter.
#include "base/integer.h"
#include "import/tflite/reader.h"

#include <string.h>

// Null unless the edge comes from such an op.
static const TfEdge *inputs_of(TfEdge edge, const char *op, size_t count) {
    const TfNode *node = edge.node;
    return node && !strcmp(node->op, op) && node->inputs.count == count ? node->inputs.items : NULL;
}

static bool is_same(TfEdge x, TfEdge y) { return x.node && x.node == y.node && x.output == y.output; }

static bool is_filled_with(TfEdge edge, int32_t number) {
    const TfAttribute *value = edge.node && !strcmp(edge.node->op, "Const") ? tf_attribute(edge.node, "value") : NULL;
    if (!value || value->kind != TF_KIND_TENSOR || value->tensor->type != TF_INT32) return false;
    Data elements = value->tensor->elements;
    for (size_t at = 0; at + 4 <= elements.size; at += 4)
        if (read_integer(elements.bytes + at, 4, false) != (uint32_t)number) return false;
    return elements.size || !number;
}

// The `i` of a vector `[i, rest, rest...]`. It has no node if the vector is another.
static TfEdge first_before(TfEdge vector, int32_t rest) {
    const TfEdge *parts = inputs_of(vector, "ConcatV2", 3);
    const TfEdge *first = parts && is_filled_with(parts[1], rest) ? inputs_of(parts[0], "Reshape", 2) : NULL;
    return first ? first[0] : (TfEdge){0};
}

void lite_find_list_update(LiteGraph *graph, TfNode *concat) {
    TfEdge *parts = concat->inputs.items;
    if (concat->inputs.count != 4 || !is_filled_with(parts[3], 0)) return;
    const TfEdge *head = inputs_of(parts[0], "Slice", 3), *tail = inputs_of(parts[2], "Slice", 3);
    if (!head || !tail || !is_same(head[0], tail[0]) || !is_filled_with(head[1], 0) || !is_filled_with(tail[2], -1))
        return;
    TfEdge index = first_before(head[2], -1);
    const TfEdge *next = inputs_of(first_before(tail[1], 0), "AddV2", 2);
    if (!next || !is_same(next[0], index) || !is_filled_with(next[1], 1)) return;

    TfEdge shape = lite_add_integers(graph, concat->name, TF_INT32, (TfShape){1, (int64_t[]){2}}, (int64_t[]){1, 1});
    TfEdge point = {lite_add_node(graph, concat->name, "Reshape", (TfEdge[]){index, shape}, 2), 0};
    concat->op = "TensorScatterUpdate";
    concat->inputs.count = 3;
    parts[2] = parts[1];
    parts[1] = point;
    parts[0] = head[0];
}
