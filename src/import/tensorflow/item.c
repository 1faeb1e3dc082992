#include "import/tensorflow/item.h"

#include <inttypes.h>

Shape tf_item_shape(TfItem x) {
    Shape shape = shape_of(x.tensor->type);
    shape.rank -= x.is_complex;
    return shape;
}

static Shape with_parts(const TfStep *step, TfItem x, Shape shape) {
    if (shape.rank + x.is_complex > MAX_RANK)
        session_fail(step->session, "its result has %d axes, and the limit is %d", shape.rank, MAX_RANK - x.is_complex);
    if (x.is_complex) shape_append(&shape, 2);
    return shape;
}

Value *tf_item_reshape(const TfStep *step, TfItem x, Shape shape) {
    return lower_reshape(step->builder, x.tensor, with_parts(step, x, shape));
}

Value *tf_item_expand(const TfStep *step, TfItem x, Shape shape) {
    return lower_expand(step->builder, x.tensor, with_parts(step, x, shape));
}

Value *tf_conjugate(Builder *builder, Value *x) {
    return tensor_binary(builder, OP_MUL, x, lower_numbers(builder, x->type->element, (double[]){1, -1}, 2));
}

Value *tf_give(const TfStep *step, size_t index, TfItem like, Value *tensor) {
    tf_set_item(step, index, (TfItem){.tensor = tensor, .is_complex = like.is_complex});
    return NULL;
}

TfItem tf_numbers_of_rank(const TfStep *step, size_t index, int least) {
    TfItem x = tf_numbers_input(step, index);
    if (tf_item_rank(x) < least)
        session_fail(step->session, "input %zu has %d axes, but needs at least %d", index, tf_item_rank(x), least);
    return x;
}

Value *tf_input_like(const TfStep *step, size_t index, TfItem like) {
    TfItem x = tf_numbers_input(step, index);
    if (x.is_complex != like.is_complex) session_fail(step->session, "it mixes real and complex numbers");
    return x.tensor;
}

Value *tf_indices_input(const TfStep *step, size_t index) {
    Value *x = tf_input(step, index);
    Element element = x->type->element;
    if (!element_is_integer(element)) session_fail(step->session, "%s cannot serve as indices", lower_type_text(x));
    return element == ELEMENT_I32 ? x : tensor_convert(step->builder, x, ELEMENT_I64);
}

const int64_t *tf_counted_integers(const TfStep *step, size_t index, const char *name, int count) {
    List list = tf_known_integers(step, index, name);
    if (list.count != (size_t)count)
        session_fail(step->session, "'%s' has %zu numbers, but should have %d", name, list.count, count);
    return list.items;
}

Shape tf_shape_input(const TfStep *step, size_t index, const char *name) {
    List sizes = tf_known_integers(step, index, name);
    if (sizes.count > MAX_RANK)
        session_fail(step->session, "'%s' has %zu axes, and the limit is %d", name, sizes.count, MAX_RANK);
    Shape shape = {0};
    for (size_t i = 0; i < sizes.count; i++) shape_append(&shape, sizes.items[i]);
    return shape;
}

int tf_axis_input(const TfStep *step, size_t index, int rank) {
    return checked_axis(step->session, tf_known_integer(step, index, "axis"), rank);
}

Value *tf_integers_literal(const TfStep *step, const char *attribute, Shape shape, const int64_t *numbers) {
    Element element = tf_element(step, attribute, TF_INT32);
    Value *wide = lower_literal(step->builder, ELEMENT_I64, shape, numbers);
    for (int64_t i = 0; i < wide->type->element_count; i++)
        if (scalar_to_integer(scalar_from_integer(element, numbers[i])) != numbers[i])
            session_fail(step->session, "%" PRId64 " does not fit %s", numbers[i], element_name(element));
    return tensor_convert(step->builder, wide, element);
}
