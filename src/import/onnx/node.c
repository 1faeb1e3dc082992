#include "import/onnx/node.h"

#include "import/onnx/tensor.h"
#include "import/wording.h"
#include "ir/evaluate.h"

#include <inttypes.h>
#include <string.h>

Item node_item(const Node *node, size_t index) {
    return index < node_input_count(node) && item_exists(node->inputs[index]) ? node->inputs[index]
                                                                              : (Item){.is_empty = true};
}

Value *node_optional_input(const Node *node, size_t index) {
    Item item = node_item(node, index);
    if (item.sequence) session_fail(node->session, "input %zu is a sequence, but should be a tensor", index);
    return item.tensor;
}

Value *node_input(const Node *node, size_t index) {
    Value *x = node_optional_input(node, index);
    if (!x) session_fail(node->session, "input %zu is missing", index);
    return x;
}

Value *node_input_of_rank(const Node *node, size_t index, int least_rank) {
    Value *x = node_input(node, index);
    if (tensor_rank(x) < least_rank)
        session_fail(node->session, "input %zu is %s, but needs a rank of at least %d", index, lower_type_text(x),
                     least_rank);
    return x;
}

Value *node_optional_scalar(const Node *node, size_t index) {
    Value *x = node_optional_input(node, index);
    if (x && x->type->element_count != 1)
        session_fail(node->session, "input %zu is %s, but should be one number", index, lower_type_text(x));
    return x ? lower_reshape(node->builder, x, (Shape){0}) : NULL;
}

bool node_has_output(const Node *node, size_t index) {
    return index < node_output_count(node) && *node->source->outputs.items[index];
}

void node_set_output(const Node *node, size_t index, Value *value) {
    if (node_has_output(node, index)) node->outputs[index] = (Item){.tensor = value};
}

void node_set_items(const Node *node, const Item *items, size_t count) {
    for (size_t i = 0; i < count && i < node_output_count(node); i++) node->outputs[i] = items[i];
}

static const OnnxAttribute *find_attribute(const Node *node, const char *name) {
    return onnx_attribute(&node->source->attributes, name);
}

bool node_has(const Node *node, const char *name) { return find_attribute(node, name); }

static const OnnxAttribute *find_typed(const Node *node, const char *name, OnnxKind kind, const char *kind_name) {
    const OnnxAttribute *attribute = find_attribute(node, name);
    if (attribute && attribute->kind != kind)
        session_fail(node->session, "the attribute '%s' should be %s", name, kind_name);
    return attribute;
}

// A writer may leave out a field that is zero or empty, so a missing one reads as that.
static Message find_field(const OnnxAttribute *attribute, uint64_t field, Wire wire) {
    Message message = attribute->message;
    while (protobuf_next(&message))
        if (message.field == field && message.wire == wire) return message;
    message.wire = wire;
    message.bits = 0;
    message.contents = (Data){message.end, 0};
    return message;
}

int64_t node_integer(const Node *node, const char *name, int64_t otherwise) {
    const OnnxAttribute *attribute = find_typed(node, name, ONNX_INT, "an integer");
    return attribute ? (int64_t)find_field(attribute, ONNX_FIELD_INT, WIRE_VARINT).bits : otherwise;
}

int64_t node_required_integer(const Node *node, const char *name) {
    if (!node_has(node, name)) session_fail(node->session, "the attribute '%s' is missing", name);
    return node_integer(node, name, 0);
}

double node_float(const Node *node, const char *name, double otherwise) {
    const OnnxAttribute *attribute = find_typed(node, name, ONNX_FLOAT, "a float");
    if (!attribute) return (float)otherwise;
    return scalar_to_double(scalar_from_bits(ELEMENT_F32, find_field(attribute, ONNX_FIELD_FLOAT, WIRE_FIXED32).bits));
}

static int find_choice(const Node *node, const char *name, const char *given, const char *const *choices) {
    for (int i = 0; choices[i]; i++)
        if (!strcmp(given, choices[i])) return i;
    Buffer known = {.arena = &node->session->scratch};
    for (int i = 0; choices[i]; i++) buffer_print(&known, "%s%s", i ? ", " : "", choices[i]);
    session_fail(node->session, "the attribute '%s' has the unknown value '%s'\nExport the model with one of: %s.",
                 name, printable(node->session, given), buffer_string(&known));
}

const char *node_string(const Node *node, const char *name) {
    const OnnxAttribute *attribute = find_typed(node, name, ONNX_STRING, "a string");
    if (!attribute) return "";
    Message field = find_field(attribute, ONNX_FIELD_STRING, WIRE_BYTES);
    return protobuf_string(&field);
}

int node_choice(const Node *node, const char *name, const char *const *choices) {
    const char *given = node_string(node, name);
    return *given ? find_choice(node, name, given, choices) : 0;
}

List node_choices(const Node *node, const char *name, const char *const *choices) {
    const OnnxAttribute *attribute = find_typed(node, name, ONNX_STRINGS, "a list of strings");
    if (!attribute) return (List){0};
    ARRAY(int64_t) positions = {0};
    for (Message message = attribute->message; protobuf_next(&message);)
        if (message.field == ONNX_FIELD_STRINGS)
            ARRAY_PUSH(&node->session->scratch, &positions,
                       find_choice(node, name, protobuf_string(&message), choices));
    return (List){positions.count, positions.items};
}

static Value *build_list(const Node *node, Element element, Repeated numbers) {
    int64_t count = (int64_t)protobuf_count(numbers);
    return onnx_build_numbers(node->builder, type_tensor(builder_module(node->builder), element, &count, 1), numbers);
}

Value *node_tensor(const Node *node, const char *name) {
    const OnnxAttribute *attribute = find_attribute(node, name);
    if (!attribute) return NULL;
    Message message = attribute->message;
    switch (attribute->kind) {
    case ONNX_FLOAT: return lower_number(node->builder, ELEMENT_F32, node_float(node, name, 0));
    case ONNX_INT:
        return lower_literal(node->builder, ELEMENT_I64, (Shape){0}, &(int64_t){node_integer(node, name, 0)});
    case ONNX_FLOATS: return build_list(node, ELEMENT_F32, protobuf_repeated(message, ONNX_FIELD_FLOATS, WIRE_FIXED32));
    case ONNX_INTS: return build_list(node, ELEMENT_I64, protobuf_repeated(message, ONNX_FIELD_INTS, WIRE_VARINT));
    case ONNX_TENSOR:
        message = find_field(attribute, ONNX_FIELD_TENSOR, WIRE_BYTES);
        return onnx_build_tensor(node->builder, protobuf_message(&message));
    case ONNX_SPARSE_TENSOR:
        message = find_field(attribute, ONNX_FIELD_SPARSE_TENSOR, WIRE_BYTES);
        return onnx_build_sparse_tensor(node->builder, protobuf_message(&message));
    default: session_fail(node->session, "the attribute '%s' should hold numbers", name);
    }
}

// Each item is an int64_t or a double, as `element` says.
static const void *known_list(const Node *node, const char *name, const Value *x, Element element, size_t *count) {
    if (!x) return NULL;
    if (x->type->element_count > MAX_TABLE_LENGTH || (element == ELEMENT_I64 && !element_is_integer(x->type->element)))
        session_fail(node->session, "'%s' cannot be %s", name, lower_type_text(x));
    *count = (size_t)x->type->element_count;
    void *items = arena_allocate_uninitialized(&node->session->scratch, *count, element_bytes(element));
    if (!*count) return items;
    if (!x->known) {
        *node->needed = x;
        session_fail(node->session, "'%s' is not known when compiling", name);
    }
    const void *elements = evaluate_known(x);
    for (size_t i = 0; i < *count; i++) {
        Scalar number = scalar_load(x->type->element, elements, i);
        if (element == ELEMENT_I64)
            ((int64_t *)items)[i] = scalar_to_integer(number);
        else
            ((double *)items)[i] = scalar_to_double(number);
    }
    return items;
}

List node_integers(const Node *node, const char *name, size_t index) {
    List list = {0};
    const OnnxAttribute *attribute = find_typed(node, name, ONNX_INTS, "a list of integers");
    if (!attribute) {
        list.items = known_list(node, name, node_optional_input(node, index), ELEMENT_I64, &list.count);
        return list;
    }
    Repeated numbers = protobuf_repeated(attribute->message, ONNX_FIELD_INTS, WIRE_VARINT);
    int64_t *items = NEW_ARRAY(&node->session->scratch, int64_t, protobuf_count(numbers));
    for (uint64_t bits; protobuf_next_number(&numbers, &bits);) items[list.count++] = (int64_t)bits;
    list.items = items;
    return list;
}

List node_required_integers(const Node *node, const char *name, size_t index) {
    List list = node_integers(node, name, index);
    if (!list.items) session_fail(node->session, "'%s' is missing", name);
    return list;
}

int64_t node_known_integer(const Node *node, const char *name, size_t index) {
    List list = node_required_integers(node, name, index);
    node_expect_count(node, name, list.count, 1);
    return list.items[0];
}

Floats node_floats(const Node *node, const char *name, size_t index) {
    Floats list = {0};
    const Value *x = node_has(node, name) ? node_tensor(node, name) : node_optional_input(node, index);
    list.items = known_list(node, name, x, ELEMENT_F64, &list.count);
    return list;
}

double node_known_float(const Node *node, const char *name, size_t index) {
    Floats list = node_floats(node, name, index);
    node_expect_count(node, name, list.count, 1);
    return list.items[0];
}

const int64_t *node_amounts(const Node *node, const char *name, List list, int count, int64_t least) {
    if (list.count) node_expect_count(node, name, list.count, (size_t)count);
    int64_t *amounts = NEW_ARRAY(&node->session->scratch, int64_t, (size_t)count);
    for (int i = 0; i < count; i++) {
        amounts[i] = list.count ? list.items[i] : least;
        if (amounts[i] < least || amounts[i] > INT32_MAX)
            session_fail(node->session, "'%s' is out of range: %s", name,
                         integers_text(node->session, list.items, list.count));
    }
    return amounts;
}

void node_expect_count(const Node *node, const char *name, size_t count, size_t expected) {
    if (count != expected)
        session_fail(node->session, "'%s' should have %zu numbers, but has %zu", name, expected, count);
}
