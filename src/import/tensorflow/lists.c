// The ops on lists, and the two that take tensors and lists alike. A TensorArray travels as its flow.
#include "import/tensorflow/lists.h"

#include "import/tensorflow/item.h"

#include <inttypes.h>

static TfItem item_of(const TfStep *step, TfList list) {
    return (TfItem){.list = arena_copy(&step->session->arena, &list, 1, sizeof list)};
}

TfItem tf_list_with(const TfStep *step, const TfList *list, Value *buffer) {
    return item_of(step,
                   (TfList){tensor_dimension(buffer, 0), buffer, buffer->type->element, list->shape, list->grows});
}

static Value *give(const TfStep *step, const TfList *list, Value *buffer) {
    tf_set_item(step, 0, buffer ? tf_list_with(step, list, buffer) : item_of(step, *list));
    return NULL;
}

static const TfList *list_input(const TfStep *step, size_t index) {
    TfItem item = tf_item(step, index);
    if (!item.list) session_fail(step->session, "input %zu is %s, but should be a list", index, tf_item_text(item));
    return item.list;
}

// The row's parameter says which input is the list.
static const TfList *own_list(const TfStep *step) { return list_input(step, (size_t)step->parameter); }

// ---- Shapes

static const TfShape unknown_shape = {.rank = -1};

// One that is computed at run time says nothing.
static TfShape shape_input(const TfStep *step, size_t index) {
    const Value *x = tf_optional_input(step, index);
    if (!x || !x->known || !tensor_rank(x)) return unknown_shape;
    List sizes = tf_known_integers(step, index, "element_shape");
    if (sizes.count >= MAX_RANK) session_fail(step->session, "its elements have a rank above %d", MAX_RANK - 1);
    return (TfShape){(int)sizes.count, arena_copy(&step->session->arena, sizes.items, sizes.count, sizeof(int64_t))};
}

static int64_t length_input(const TfStep *step, size_t index) {
    int64_t length = tf_known_integer(step, index, "the list's length");
    if (length < 0 || length > INT32_MAX)
        session_fail(step->session, "a list cannot have %" PRId64 " elements", length);
    return length;
}

static Value *zeros(const TfStep *step, Element element, Shape shape) {
    return build_bits(step->builder, type_tensor(builder_module(step->builder), element, shape.sizes, shape.rank), 0);
}

// What the list declares and `hint` must give the shape of an element, if none is written yet.
static Value *buffer_of(const TfStep *step, const TfList *list, TfShape hint) {
    if (list->buffer) return list->buffer;
    TfShape own = list->shape.rank < 0 ? hint : list->shape;
    bool is_known = own.rank >= 0 && own.rank < MAX_RANK;
    Shape shape = {1, {list->length}};
    for (int axis = 0; is_known && axis < own.rank; axis++) {
        shape_append(&shape, own.sizes[axis] < 0 && hint.rank == own.rank ? hint.sizes[axis] : own.sizes[axis]);
        is_known = shape.sizes[axis + 1] >= 0;
    }
    if (!is_known)
        session_fail(step->session, "nothing is written to the list yet, and the shape of its elements is unknown\n"
                                    "Export the model with an element shape for the list.");
    return zeros(step, list->element, shape);
}

// A TensorList op has its hint as an input, and a TensorArray op as an attribute.
static Value *own_buffer(const TfStep *step, size_t hint) {
    const TfList *list = own_list(step);
    if (list->buffer) return list->buffer;
    return buffer_of(step, list, step->parameter ? tf_shape(step, "element_shape") : shape_input(step, hint));
}

// A buffer of `length` that can take the `rows`.
static Value *buffer_for(const TfStep *step, const TfList *list, const Value *rows, int64_t length) {
    Shape shape = shape_of(rows->type);
    shape.sizes[0] = length;
    if (!list->buffer || !list->length) return zeros(step, rows->type->element, shape);
    Value *buffer = lower_fit_along(step->builder, list->buffer, 0, length);
    if (buffer->type != type_tensor(builder_module(step->builder), rows->type->element, shape.sizes, shape.rank))
        session_fail(step->session,
                     "it puts the rows %s into the list %s\nExport the model with one shape for a list's elements.",
                     lower_type_text(rows), lower_type_text(list->buffer));
    return buffer;
}

static Value *row_input(const TfStep *step, size_t index) {
    Value *x = tf_input_of_rank(step, index, 0, MAX_RANK - 1);
    return lower_stack(step->builder, &x, 1, 0);
}

// ---- Making lists

static Value *create(const TfStep *step, TfShape shape, int64_t length) {
    return give(step, &(TfList){length, .element = tf_element(step, "element_dtype", TF_FLOAT), .shape = shape}, NULL);
}

static Value *create_empty(const TfStep *step) { return create(step, shape_input(step, 0), 0); }

static Value *reserve(const TfStep *step) {
    int64_t length = length_input(step, 1);
    return create(step, shape_input(step, 0), length);
}

static Value *create_array(const TfStep *step) {
    TfList list = {.length = length_input(step, 0), .element = tf_element(step, "dtype", TF_FLOAT)};
    list.shape = tf_shape(step, "element_shape");
    list.grows = tf_integer(step, "dynamic_size", 0);
    tf_set_item(step, 1, item_of(step, list));
    return NULL;
}

static Value *from_tensor(const TfStep *step) {
    return give(step, &(TfList){.shape = unknown_shape}, tf_input_of_rank(step, 0, 1, MAX_RANK));
}

static Value *resize(const TfStep *step) {
    TfList list = *own_list(step);
    list.length = length_input(step, 1);
    return give(step, &list, list.buffer ? lower_fit_along(step->builder, list.buffer, 0, list.length) : NULL);
}

// Cuts the rows of a tensor into elements of equal lengths.
static Value *split(const TfStep *step) {
    Value *x = tf_input_of_rank(step, step->parameter ? 1 : 0, 1, MAX_RANK - 1);
    List lengths = tf_known_integers(step, 2, "lengths");
    int64_t count = (int64_t)lengths.count, size = count ? tensor_dimension(x, 0) / count : 0;
    for (size_t i = 0; i < lengths.count; i++)
        if (lengths.items[i] != size)
            session_fail(step->session, "the lengths differ\nExport the model with one shape for a list's elements.");
    TfList list = {.shape = unknown_shape, .grows = step->parameter && own_list(step)->grows};
    return give(step, &list, lower_split_axis(step->builder, x, 0, count, size));
}

// ---- Writing

// A negative index is out of range, where the IR would count it from the end.
static Value *indices_input(const TfStep *step, size_t index, int rank) {
    Builder *builder = step->builder;
    Value *x = rank ? tf_input_of_rank(step, index, 1, 1) : tf_scalar_input(step, index);
    Value *is_negative = lower_with_number(builder, OP_LT, x, 0);
    return lower_select(builder, is_negative, build_integer(builder, x->type, INT32_MAX), x);
}

static Value *put(const TfStep *step, const TfList *list, Value *rows, int rank, bool grows) {
    Builder *builder = step->builder;
    Value *indices = indices_input(step, 1, rank);
    int64_t length = list->length, count = indices->type->element_count;
    List known = grows || indices->known ? tf_known_integers(step, 1, "index") : (List){0};
    bool is_whole = indices->known && tensor_dimension(rows, 0) == count;
    for (size_t i = 0; i < known.count; i++) {
        if (grows && known.items[i] >= length && known.items[i] < INT32_MAX) length = known.items[i] + 1;
        is_whole &= known.items[i] == (int64_t)i;
    }
    if (is_whole && count == length) return give(step, list, rows);
    Value *buffer = buffer_for(step, list, rows, length);
    return give(step, list,
                tensor_scatter(builder, OP_COPY, buffer, lower_reshape(builder, indices, (Shape){1, {count}}), rows));
}

static Value *set_item(const TfStep *step) {
    const TfList *list = own_list(step);
    return put(step, list, row_input(step, 2), 0, list->grows || tf_integer(step, "resize_if_index_out_of_bounds", 0));
}

static Value *scatter_into(const TfStep *step) {
    const TfList *list = own_list(step);
    return put(step, list, tf_input_of_rank(step, 2, 1, MAX_RANK), 1, list->grows);
}

static Value *scatter_into_list(const TfStep *step) {
    if (tf_input_count(step) != 3) session_fail(step->session, "it should have 3 inputs");
    TfStep swapped = *step;
    swapped.inputs = (TfItem[]){step->inputs[0], step->inputs[2], step->inputs[1]};
    return put(&swapped, own_list(step), tf_input_of_rank(step, 1, 1, MAX_RANK), 1, tf_input(step, 2)->known);
}

static Value *scatter_anew(const TfStep *step) {
    int64_t length = tf_optional_input(step, 3) ? tf_known_integer(step, 3, "num_elements") : -1;
    TfList list = {length < 0 ? 0 : length, .shape = unknown_shape};
    return put(step, &list, tf_input_of_rank(step, 0, 1, MAX_RANK), 1, length < 0);
}

static Value *push(const TfStep *step) {
    const TfList *list = own_list(step);
    Value *row = row_input(step, 1), *buffer = buffer_for(step, list, row, list->length);
    return give(step, list, list->length ? tensor_concat(step->builder, (Value *[]){buffer, row}, 2, 0) : row);
}

// ---- Reading

static Value *pop(const TfStep *step) {
    const TfList *list = own_list(step);
    if (!list->length) session_fail(step->session, "the list is empty");
    Value *buffer = own_buffer(step, 1);
    tf_set_output(step, 1, lower_element(step->builder, buffer, 0, list->length - 1));
    return give(step, list, lower_part(step->builder, buffer, 0, 0, list->length - 1));
}

static Value *get_item(const TfStep *step) {
    Value *buffer = own_buffer(step, 2);
    return tensor_gather(step->builder, buffer, indices_input(step, 1, 0), 0);
}

static Value *gather(const TfStep *step) {
    Value *buffer = own_buffer(step, 2);
    return tensor_gather(step->builder, buffer, indices_input(step, 1, 1), 0);
}

static Value *stack(const TfStep *step) {
    int64_t length = own_list(step)->length, expected = tf_integer(step, "num_elements", -1);
    if (expected >= 0 && expected != length)
        session_fail(step->session, "the list has %" PRId64 " elements, not %" PRId64, length, expected);
    return own_buffer(step, 1);
}

static Value *concatenate(const TfStep *step) {
    Value *buffer = own_buffer(step, 1);
    if (tensor_rank(buffer) < 2) session_fail(step->session, "the list's elements have no axis to join");
    Value *size = lower_number(step->builder, ELEMENT_I64, (double)tensor_dimension(buffer, 1));
    tf_set_output(step, 1, lower_expand(step->builder, size, (Shape){1, {tensor_dimension(buffer, 0)}}));
    return lower_merge_axes(step->builder, buffer, 0);
}

static Value *length(const TfStep *step) {
    return lower_number(step->builder, ELEMENT_I32, (double)own_list(step)->length);
}

static Value *element_shape(const TfStep *step) {
    const TfList *list = own_list(step);
    const Value *buffer = list->buffer;
    TfShape shape = buffer ? (TfShape){tensor_rank(buffer) - 1, buffer->type->shape->items + 1} : list->shape;
    Element element = tf_element(step, "shape_type", TF_INT32);
    if (shape.rank < 0) return lower_number(step->builder, element, -1);
    return tensor_convert(step->builder, lower_indices(step->builder, shape.sizes, shape.rank), element);
}

// ---- Optionals, which carry a branch's inner values to its gradient. Each is a list of one element.

static Value *wrap(const TfStep *step) {
    if (tf_input_count(step) > 1) session_fail(step->session, "it holds more than one tensor");
    return give(step, &(TfList){1, .shape = unknown_shape}, tf_input_count(step) ? row_input(step, 0) : NULL);
}

static Value *unwrap(const TfStep *step) {
    return lower_element(step->builder, buffer_of(step, own_list(step), unknown_shape), 0, 0);
}

// ---- Tensors or lists

// A balanced tree.
static Value *sum(const TfStep *step, Value *const *terms, size_t count) {
    if (count == 1) return *terms;
    Value *left = sum(step, terms, (count + 1) / 2), *right = sum(step, terms + (count + 1) / 2, count / 2);
    if (left->type != right->type)
        session_fail(step->session, "it adds %s and %s, which differ", lower_type_text(left), lower_type_text(right));
    return tensor_binary(step->builder, OP_ADD, left, right);
}

static Value *add_all(const TfStep *step) {
    const TfList *list = tf_item(step, 0).list;
    TfItem first = list ? (TfItem){0} : tf_numbers_input(step, 0);
    Values terms = {0};
    for (size_t i = 0; i < tf_input_count(step); i++) {
        if (list && list_input(step, i)->length != list->length)
            session_fail(step->session, "the lists differ in length");
        Value *term = list ? list_input(step, i)->buffer : tf_input_like(step, i, first);
        if (term) ARRAY_PUSH(&step->session->scratch, &terms, term);
    }
    Value *total = terms.count ? sum(step, terms.items, terms.count) : NULL;
    return list ? give(step, list, total) : tf_give(step, 0, first, total);
}

static Value *zeros_like(const TfStep *step) {
    const TfList *list = tf_item(step, 0).list;
    if (list) return give(step, list, list->buffer ? build_bits(step->builder, list->buffer->type, 0) : NULL);
    TfItem item = tf_numbers_input(step, 0);
    return tf_give(step, 0, item, build_bits(step->builder, item.tensor->type, 0));
}

const TfOperator tf_list_operators[] = {
    {"AccumulateNV2", add_all, 0},
    {"AddN", add_all, 0},
    {"EmptyTensorList", create_empty, 0},
    {"OptionalFromValue", wrap, 0},
    {"OptionalGetValue", unwrap, 0},
    {"OptionalNone", wrap, 0},
    {"TensorArrayConcatV3", concatenate, 1},
    {"TensorArrayGatherV3", gather, 2},
    {"TensorArrayReadV3", get_item, 2},
    {"TensorArrayScatterV3", scatter_into, 3},
    {"TensorArraySizeV3", length, 1},
    {"TensorArraySplitV3", split, 3},
    {"TensorArrayV3", create_array, 0},
    {"TensorArrayWriteV3", set_item, 3},
    {"TensorListConcat", concatenate, 0},
    {"TensorListConcatV2", concatenate, 0},
    {"TensorListElementShape", element_shape, 0},
    {"TensorListFromTensor", from_tensor, 0},
    {"TensorListGather", gather, 0},
    {"TensorListGetItem", get_item, 0},
    {"TensorListLength", length, 0},
    {"TensorListPopBack", pop, 0},
    {"TensorListPushBack", push, 0},
    {"TensorListReserve", reserve, 0},
    {"TensorListResize", resize, 0},
    {"TensorListScatter", scatter_anew, 0},
    {"TensorListScatterIntoExistingList", scatter_into_list, 0},
    {"TensorListScatterV2", scatter_anew, 0},
    {"TensorListSetItem", set_item, 0},
    {"TensorListSplit", split, 0},
    {"TensorListStack", stack, 0},
    {"ZerosLike", zeros_like, 0},
    {NULL, NULL, 0},
};
