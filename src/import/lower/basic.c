#include "import/lower/lower.h"

#include "ir/scalar.h"

#include <inttypes.h>

Shape shape_broadcast(Shape left, Shape right) {
    Shape result = left.rank > right.rank ? left : right;
    for (int back = 1; back <= left.rank && back <= right.rank; back++) {
        int64_t size = right.sizes[right.rank - back];
        result.sizes[result.rank - back] = size == 1 ? left.sizes[left.rank - back] : size;
    }
    return result;
}

Slice slice_of_all(const Value *x) {
    Slice slice = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++) {
        slice.steps[axis] = 1;
        slice.sizes[axis] = tensor_dimension(x, axis);
    }
    return slice;
}

const char *lower_type_text(const Value *x) { return type_text(x->block->function->module, x->type); }

Element lower_working_element(Element element) {
    return element == ELEMENT_F32 || element_bytes(element) < 4 ? ELEMENT_F32 : ELEMENT_F64;
}

void *lower_allocate_table(Builder *builder, int64_t count) {
    enum { STEPS_PER_TABLE_ENTRY = 16 };
    Module *module = builder_module(builder);
    if (count > MAX_TABLE_LENGTH)
        session_fail(module->session,
                     "it needs a table of %" PRId64 " numbers, and the limit is %d\nWork on smaller pieces.", count,
                     MAX_TABLE_LENGTH);
    budget_spend_work(module->session, count * STEPS_PER_TABLE_ENTRY);
    return NEW_ARRAY(module->scratch, int64_t, (size_t)count);
}

Value *lower_number(Builder *builder, Element element, double number) {
    return build_float(builder, type_tensor(builder_module(builder), element, (int64_t[]){0}, 0), number);
}

Value *lower_filled(Builder *builder, Element element, double number, Shape shape) {
    return lower_expand(builder, lower_number(builder, element, number), shape);
}

Value *lower_literal(Builder *builder, Element element, Shape shape, const void *elements) {
    return build_literal_copy(builder, type_tensor(builder_module(builder), element, shape.sizes, shape.rank),
                              elements);
}

Value *lower_indices(Builder *builder, const int64_t *indices, int64_t count) {
    return lower_literal(builder, ELEMENT_I64, (Shape){1, {count}}, indices);
}

Value *lower_numbers(Builder *builder, Element element, const double *numbers, int64_t count) {
    void *elements = lower_allocate_table(builder, count);
    for (size_t i = 0; i < (size_t)count; i++) scalar_store(elements, i, scalar_from_double(element, numbers[i]));
    return lower_literal(builder, element, (Shape){1, {count}}, elements);
}

Value *lower_progression(Builder *builder, Element element, double first, double step, int64_t count) {
    double *numbers = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) numbers[i] = first + step * (double)i;
    return lower_numbers(builder, element, numbers, count);
}

Value *lower_reshape(Builder *builder, Value *x, Shape shape) {
    return tensor_reshape(builder, x, shape.sizes, shape.rank);
}

Value *lower_expand(Builder *builder, Value *x, Shape shape) {
    return tensor_expand(builder, x, shape.sizes, shape.rank);
}

Value *lower_flatten(Builder *builder, Value *x) {
    return lower_reshape(builder, x, (Shape){1, {x->type->element_count}});
}

Value *lower_to_matrix(Builder *builder, Value *x, int axis) {
    Shape shape = {2, {1, 1}};
    for (int i = 0; i < tensor_rank(x); i++) shape.sizes[i >= axis] *= tensor_dimension(x, i);
    return lower_reshape(builder, x, shape);
}

Value *lower_along(Builder *builder, Value *vector, int axis, Shape shape) {
    return tensor_broadcast(builder, vector, (int64_t[]){axis}, shape.sizes, shape.rank);
}

Value *lower_surrogate(Builder *builder, Value *x, Value *stand_in) {
    if (x->known || !element_is_float(x->type->element)) return x;
    return build_binary(builder, OP_SURROGATE, x, stand_in ? stand_in : build_bits(builder, x->type, 0));
}

Value *lower_select(Builder *builder, Value *condition, Value *x, Value *y) {
    return tensor_elementwise(builder, OP_SELECT, (Value *[]){condition, x, y}, 3);
}

Value *lower_with_number(Builder *builder, Opcode code, Value *x, double number) {
    return tensor_binary(builder, code, x, build_float(builder, x->type, number));
}

Value *lower_with_vector(Builder *builder, Opcode code, Value *x, Value *vector, int axis) {
    return tensor_binary(builder, code, x, lower_along(builder, vector, axis, shape_of(x->type)));
}

Value *lower_scale(Builder *builder, Value *x, double factor) {
    Element element = x->type->element;
    if (factor == 1) return x;
    if (element_is_float(element) || scalar_to_double(scalar_from_double(element, factor)) == factor)
        return lower_with_number(builder, OP_MUL, x, factor);
    Value *product = lower_with_number(builder, OP_MUL, tensor_convert(builder, x, ELEMENT_F64), factor);
    return tensor_convert(builder, product, element);
}

static Shape batch_shape(const Value *x) {
    Shape shape = shape_of(x->type);
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

static Value *expand_batch(Builder *builder, Value *x, Shape batch) {
    shape_append(&batch, tensor_rank(x) > 1 ? tensor_dimension(x, tensor_rank(x) - 2) : 1);
    shape_append(&batch, tensor_dimension(x, tensor_rank(x) - 1));
    return lower_expand(builder, x, batch);
}

Value *lower_matmul(Builder *builder, Value *x, Value *y) {
    int x_rank = tensor_rank(x), y_rank = tensor_rank(y);
    int64_t depth = tensor_dimension(y, y_rank > 1 ? y_rank - 2 : 0);
    int64_t columns = y_rank > 1 ? tensor_dimension(y, y_rank - 1) : 1;
    if (tensor_dimension(x, x_rank - 1) != depth)
        session_fail(builder_module(builder)->session, "cannot multiply the matrices %s and %s", lower_type_text(x),
                     lower_type_text(y));
    Shape batch = shape_broadcast(batch_shape(x), batch_shape(y)), result = batch;
    if (x_rank > 1) shape_append(&result, tensor_dimension(x, x_rank - 2));
    if (y_rank > 1) shape_append(&result, columns);

    bool one_matrix = true;
    for (int axis = 0; axis < y_rank - 2; axis++) one_matrix &= tensor_dimension(y, axis) == 1;
    // If every batch meets the same matrix, the batches are just more rows.
    x = one_matrix ? lower_to_matrix(builder, x, x_rank - 1) : expand_batch(builder, x, batch);
    y = one_matrix ? lower_reshape(builder, y, (Shape){2, {depth, columns}}) : expand_batch(builder, y, batch);
    return lower_reshape(builder, tensor_matmul(builder, x, y), result);
}
