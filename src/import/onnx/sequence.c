// Sequences and optionals, which exist only while compiling.
#include "base/integer.h"
#include "import/onnx/operators.h"
#include "import/onnx/walk.h"
#include "import/wording.h"

#include <inttypes.h>

// The tensors are in the session's arena, since a sequence may grow during an attempt that then fails.
Item sequence_empty(const Node *node) { return (Item){.sequence = NEW(&node->session->arena, Values)}; }

Item sequence_append(const Node *node, Item item, Value *x) {
    Arena *arena = &node->session->arena;
    if (item.length == MAX_SEQUENCE_LENGTH)
        session_fail(node->session, "a sequence has more than %d tensors\nExport the model with one tensor instead.",
                     MAX_SEQUENCE_LENGTH);
    if (item.length && item.sequence->items[0]->type->element != x->type->element)
        session_fail(node->session, "a sequence cannot hold both %s and %s", lower_type_text(item.sequence->items[0]),
                     lower_type_text(x));
    if (item.sequence->count > item.length) {
        Values shared = {item.sequence->items, item.length, item.length};
        item.sequence = arena_copy(arena, &shared, 1, sizeof shared);
    }
    ARRAY_PUSH(arena, item.sequence, x);
    item.length++;
    return item;
}

static Item sequence_input(const Node *node, size_t index) {
    Item item = node_item(node, index);
    if (!item.sequence) session_fail(node->session, "input %zu should be a sequence", index);
    return item;
}

static Value *give(const Node *node, Item item) {
    node_set_items(node, &item, 1);
    return NULL;
}

// A position below `limit`, and the last such if the input is left out.
static size_t position_input(const Node *node, size_t index, Item item, size_t limit) {
    List given = node_integers(node, "position", index);
    if (given.items) node_expect_count(node, "position", given.count, 1);
    int64_t wanted = given.items ? given.items[0] : (int64_t)limit - 1;
    int64_t position = wanted < 0 ? wanted + (int64_t)item.length : wanted;
    if (position < 0 || position >= (int64_t)limit)
        session_fail(node->session, "position %" PRId64 " is out of range for a sequence of %zu", wanted, item.length);
    return (size_t)position;
}

// The first `count` tensors of `item`, then `x` unless it is null, and then those from `resume` on.
static Item splice(const Node *node, Item item, size_t count, Value *x, size_t resume) {
    Item result = {.sequence = item.sequence, .length = count};
    if (x) result = sequence_append(node, result, x);
    for (size_t i = resume; i < item.length; i++) result = sequence_append(node, result, item.sequence->items[i]);
    return result;
}

Value *onnx_sequence_construct(const Node *node) {
    Item item = sequence_empty(node);
    for (size_t i = 0; i < node_input_count(node); i++) item = sequence_append(node, item, node_input(node, i));
    return give(node, item);
}

Value *onnx_sequence_insert(const Node *node) {
    Item item = sequence_input(node, 0);
    size_t position = position_input(node, 2, item, item.length + 1);
    return give(node, splice(node, item, position, node_input(node, 1), position));
}

Value *onnx_sequence_erase(const Node *node) {
    Item item = sequence_input(node, 0);
    size_t position = position_input(node, 1, item, item.length);
    return give(node, splice(node, item, position, NULL, position + 1));
}

// Tensors of one shape can also be picked at run time.
Value *onnx_sequence_at(const Node *node) {
    Item item = sequence_input(node, 0);
    Value **tensors = item.sequence->items;
    bool at_run_time = !node_input(node, 1)->known && item.length;
    for (size_t i = 1; at_run_time && i < item.length; i++) at_run_time = tensors[i]->type == tensors[0]->type;
    if (!at_run_time) return tensors[position_input(node, 1, item, item.length)];
    Value *stack = lower_stack(node->builder, tensors, item.length, 0);
    return tensor_gather(node->builder, stack, node_optional_scalar(node, 1), 0);
}

Value *onnx_sequence_length(const Node *node) {
    return lower_number(node->builder, ELEMENT_I64, (double)sequence_input(node, 0).length);
}

Value *onnx_concat_from_sequence(const Node *node) {
    Item item = sequence_input(node, 0);
    if (!item.length) session_fail(node->session, "the sequence is empty");
    Value **tensors = item.sequence->items;
    bool new_axis = node_integer(node, "new_axis", 0);
    int axis = checked_axis(node->session, node_required_integer(node, "axis"), tensor_rank(tensors[0]) + new_axis);
    return (new_axis ? lower_stack : tensor_concat)(node->builder, tensors, item.length, axis);
}

Value *onnx_split_to_sequence(const Node *node) {
    Value *x = node_input(node, 0), *split = node_optional_input(node, 1);
    int axis = checked_axis(node->session, node_integer(node, "axis", 0), tensor_rank(x));
    List sizes = node_integers(node, "split", 1);
    bool listed = split && tensor_rank(split), keep_axis = split || node_integer(node, "keepdims", 1), fits = true;
    int64_t left = tensor_dimension(x, axis), start = 0;
    Item item = sequence_empty(node);
    while (listed ? item.length < sizes.count : left > 0) {
        int64_t size = listed ? sizes.items[item.length] : split ? smaller(sizes.items[0], left) : 1;
        fits = size >= (listed ? 0 : 1) && size <= left;
        if (!fits) break;
        item = sequence_append(node, item,
                               keep_axis ? lower_part(node->builder, x, axis, start, size)
                                         : lower_element(node->builder, x, axis, start));
        start += size;
        left -= size;
    }
    if (!fits || left)
        session_fail(node->session, "cannot split axis %d of %s into %s", axis, lower_type_text(x),
                     integers_text(node->session, sizes.items, sizes.count));
    return give(node, item);
}

Value *onnx_sequence_map(const Node *node) {
    size_t length = sequence_input(node, 0).length, count = node_output_count(node);
    Body body = node_body(node, "body", node_input_count(node), count);
    Item *inputs = NEW_ARRAY(&node->session->scratch, Item, node_input_count(node));
    Item *results = NEW_ARRAY(&node->session->scratch, Item, count);
    for (size_t i = 0; i < count; i++) results[i] = sequence_empty(node);
    for (size_t position = 0; position < length; position++) {
        for (size_t i = 0; i < node_input_count(node); i++) {
            Item item = node_item(node, i);
            if (item.sequence && item.length != length)
                session_fail(node->session, "its sequences have the lengths %zu and %zu", length, item.length);
            inputs[i].tensor = item.sequence ? item.sequence->items[position] : node_input(node, i);
        }
        const Item *outputs = body_lower(&body, node->builder, inputs);
        for (size_t i = 0; i < count; i++) {
            if (!outputs[i].tensor) session_fail(node->session, "output %zu of its body is no tensor", i);
            results[i] = sequence_append(node, results[i], outputs[i].tensor);
        }
    }
    node_set_items(node, results, count);
    return NULL;
}

Value *onnx_optional(const Node *node) { return give(node, node_item(node, 0)); }

Value *onnx_optional_has_element(const Node *node) {
    return lower_number(node->builder, ELEMENT_BOOL, item_exists(node_item(node, 0)));
}

Value *onnx_optional_get_element(const Node *node) {
    if (!item_exists(node_item(node, 0))) session_fail(node->session, "the optional is empty");
    return onnx_optional(node);
}
