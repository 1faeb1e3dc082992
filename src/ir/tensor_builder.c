// Each op is first built as it was asked for, so that one shape rule judges it. Only then is it replaced by something
// simpler. The operands that this leaves unused are for dead code elimination to remove.
#include "ir/tensor_builder.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/interpreter.h"
#include "ir/known_indices.h"
#include "ir/tensor_shape.h"

#include <string.h>

// Folding is bounded in the size of its result and in its work, which is counted in elements touched.
enum { FOLD_ELEMENTS = 1024, FOLD_WORK = 1 << 16, FOLD_VALUES = 64 };

// ---- Folding

bool tensor_is_uniform(const Value *x, Scalar *number) {
    Element element = x->type->element;
    if (value_is(x, OP_CONST))
        *number = scalar_from_bits(element, x->attributes[0].bits);
    else if (value_is(x, OP_LITERAL) && x->type->element_count == 1)
        *number = scalar_from_bits(element, read_integer(x->attributes[0].data->bytes, element_bytes(element), false));
    else
        return false;
    return true;
}

static Value *replace_by_const(Builder *builder, Value *value, Scalar number) {
    value_remove(value);
    return build_bits(builder, value->type, number.bits);
}

static Value *replace_by_operand(Value *value) {
    Value *x = operand(value, 0);
    value_remove(value);
    return x;
}

// The count of elements alone decides for the prelude's functions, so that a table of them folds as others do.
static int64_t work_of(const Value *value) {
    return value_has(value, OP_FLAG_ELEMENTWISE) ? value->type->element_count : evaluation_steps(value);
}

// Constants that are operands of the value are not counted against FOLD_VALUES, so that a long concat folds.
static bool is_cheap(const Value *root) {
    const Value *values[FOLD_VALUES] = {root};
    size_t count = 1;
    int64_t work = work_of(root);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < values[i]->operand_count; k++) {
            const Value *x = operand(values[i], k);
            work += 1 + work_of(x);
            if (work > FOLD_WORK || (x->operand_count && count == FOLD_VALUES)) return false;
            if (x->operand_count) values[count++] = x;
        }
    }
    return true;
}

static Value *fold(Builder *builder, Value *value) {
    const Type *type = value->type;
    if (!type->element_count) return replace_by_const(builder, value, (Scalar){0});
    // A broadcast stays, because later passes can use the fact that its elements repeat.
    if (!value->known || type->element_count > FOLD_ELEMENTS || value_is(value, OP_BROADCAST) || !is_cheap(value))
        return value;
    Arena *scratch = builder_module(builder)->scratch;
    ArenaMark mark = arena_mark(scratch);
    const uint8_t *elements = evaluate_known(value);
    size_t size = element_bytes(type->element);
    value_remove(value);
    Value *folded = memcmp(elements, elements + size, type_bytes(type) - size)
                        ? build_literal_copy(builder, type, elements)
                        : build_bits(builder, type, scalar_load(type->element, elements, 0).bits);
    arena_release(scratch, mark);
    return folded;
}

// For an op whose result holds only elements of its first operand.
static Value *fold_selection(Builder *builder, Value *value) {
    Scalar number;
    return tensor_is_uniform(operand(value, 0), &number) ? replace_by_const(builder, value, number)
                                                         : fold(builder, value);
}

// For an op that combines elements of its first operand, of which there may be none.
static Value *fold_combination(Builder *builder, Value *value, Opcode combine) {
    if (operand(value, 0)->type->element_count) return fold(builder, value);
    return replace_by_const(builder, value, combine_identity(combine, value->type->element));
}

// ---- Checked ops

static void check_signature(Module *module, const Value *value) {
    if (value->op->accepts(module, value)) return;
    Buffer types = {.arena = module->arena};
    for (size_t i = 0; i < value->operand_count; i++) {
        if (i) buffer_append_string(&types, i + 1 == value->operand_count ? " and " : ", ");
        type_print(&types, operand(value, i)->type);
    }
    session_fail(module->session, "cannot apply '%s' to %s", value->op->name, buffer_string(&types));
}

// `type` is null where the op's rule decides the shape.
static Value *build_primitive(Builder *builder, Opcode code, const Type *type, Value *const *operands, size_t count,
                              const Attribute *attributes) {
    Module *module = builder_module(builder);
    Value *value = build(builder, (int)code, type ? type : operands[0]->type, operands, count, attributes);
    Shape shape = shape_of(value->type);
    const char *problem = tensor_infer_shape(module, value, &shape);
    if (problem) session_fail(module->session, "%s", problem);
    value->type = type_tensor(module, value->type->element, shape.sizes, shape.rank);
    check_signature(module, value);
    return value;
}

static Attribute list_of(Builder *builder, const int64_t *items, int count) {
    return attribute_list(list_intern(builder_module(builder), items, (size_t)larger(count, 0)));
}

static const Type *with_shape(Builder *builder, const Value *x, const int64_t *sizes, int rank) {
    return type_tensor(builder_module(builder), x->type->element, sizes, rank);
}

// ---- Element-wise ops

static Value *fold_elementwise(Builder *builder, Value *value) {
    Module *module = builder_module(builder);
    check_signature(module, value);
    uint64_t numbers[MAX_LANE_OPERANDS], result;
    const void *operands[MAX_LANE_OPERANDS] = {0};
    for (size_t i = 0; i < value->operand_count; i++) {
        Scalar number;
        if (!tensor_is_uniform(operand(value, i), &number)) return fold(builder, value);
        scalar_store(&numbers[i], 0, number);
        operands[i] = &numbers[i];
    }
    interpret_elementwise(module, value, operands, &result, 1);
    return replace_by_const(builder, value, scalar_load(value->type->element, &result, 0));
}

static Shape common_shape(Module *module, Value *const *operands, size_t count) {
    Shape shape = {0};
    const Value *deciders[MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) shape.rank = (int)larger(shape.rank, tensor_rank(operands[i]));
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.sizes[axis] = 1;
        for (size_t i = 0; i < count; i++) {
            int own = axis - shape.rank + tensor_rank(operands[i]);
            int64_t size = own < 0 ? 1 : tensor_dimension(operands[i], own);
            if (size == 1) continue;
            if (deciders[axis] && size != shape.sizes[axis])
                session_fail(module->session, "cannot broadcast %s and %s to one shape",
                             type_text(module, deciders[axis]->type), type_text(module, operands[i]->type));
            deciders[axis] = operands[i];
            shape.sizes[axis] = size;
        }
    }
    return shape;
}

Value *tensor_elementwise(Builder *builder, Opcode code, Value *const *operands, size_t count) {
    Module *module = builder_module(builder);
    if (count != generic_ops[code].operand_count)
        session_fail(module->session, "cannot apply '%s' to %zu operands", generic_ops[code].name, count);
    Shape shape = common_shape(module, operands, count);
    Value *expanded[MAX_LANE_OPERANDS] = {0};
    for (size_t i = 0; i < count; i++) expanded[i] = tensor_expand(builder, operands[i], shape.sizes, shape.rank);
    return fold_elementwise(builder, build(builder, (int)code, NULL, expanded, count, NULL));
}

Value *tensor_unary(Builder *builder, Opcode code, Value *x) { return tensor_elementwise(builder, code, &x, 1); }

Value *tensor_binary(Builder *builder, Opcode code, Value *x, Value *y) {
    return tensor_elementwise(builder, code, (Value *[]){x, y}, 2);
}

Value *tensor_convert(Builder *builder, Value *x, Element element) {
    return x->type->element == element ? x : fold_elementwise(builder, build_convert(builder, x, element));
}

// ---- Views

Value *tensor_reshape(Builder *builder, Value *x, const int64_t *sizes, int rank) {
    const Type *type = with_shape(builder, x, sizes, rank);
    if (type == x->type) return x;
    Value *value = build_primitive(builder, OP_RESHAPE, type, &x, 1, NULL);
    if (!value_is(x, OP_LITERAL) || type->element_count <= 1) return fold_selection(builder, value);
    value_change(value, x->op, NULL, 0, x->attributes);
    return value;
}

Value *tensor_transpose(Builder *builder, Value *x, const int64_t *permutation) {
    int fixed = 0;
    while (fixed < tensor_rank(x) && permutation[fixed] == fixed) fixed++;
    if (fixed == tensor_rank(x)) return x;
    Attribute attribute = list_of(builder, permutation, tensor_rank(x));
    return fold_selection(builder, build_primitive(builder, OP_TRANSPOSE, NULL, &x, 1, &attribute));
}

Value *tensor_broadcast(Builder *builder, Value *x, const int64_t *axes, const int64_t *sizes, int rank) {
    Module *module = builder_module(builder);
    const Type *type = with_shape(builder, x, sizes, rank);
    int64_t kept_axes[MAX_RANK], kept_sizes[MAX_RANK];
    int kept = 0;
    for (int axis = 0; axis < tensor_rank(x); axis++) {
        int64_t size = tensor_dimension(x, axis);
        if (axes[axis] < (axis ? axes[axis - 1] + 1 : 0) || axes[axis] >= rank ||
            (size != 1 && size != sizes[axes[axis]]))
            session_fail(module->session, "cannot broadcast %s to %s", type_text(module, x->type),
                         type_text(module, type));
        if (size == 1) continue;
        kept_axes[kept] = axes[axis];
        kept_sizes[kept++] = size;
    }
    if (type->element_count == x->type->element_count) return tensor_reshape(builder, x, sizes, rank);
    Scalar number;
    if (tensor_is_uniform(x, &number)) return build_bits(builder, type, number.bits);
    x = tensor_reshape(builder, x, kept_sizes, kept);
    Attribute attribute = list_of(builder, kept_axes, kept);
    return fold_selection(builder, build_primitive(builder, OP_BROADCAST, type, &x, 1, &attribute));
}

Value *tensor_expand(Builder *builder, Value *x, const int64_t *sizes, int rank) {
    int64_t axes[MAX_RANK] = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++) axes[axis] = rank - tensor_rank(x) + axis;
    return tensor_broadcast(builder, x, axes, sizes, rank);
}

Value *tensor_slice(Builder *builder, Value *x, const int64_t *starts, const int64_t *steps, const int64_t *sizes) {
    int rank = tensor_rank(x);
    const Type *type = with_shape(builder, x, sizes, rank);
    int64_t plain_steps[MAX_RANK] = {0};
    bool whole = type == x->type;
    for (int axis = 0; axis < rank; axis++) {
        plain_steps[axis] = sizes[axis] > 1 ? steps[axis] : 1;
        whole = whole && !starts[axis] && plain_steps[axis] == 1;
    }
    if (whole) return x;
    Attribute attributes[] = {list_of(builder, starts, rank), list_of(builder, plain_steps, rank)};
    return fold_selection(builder, build_primitive(builder, OP_SLICE, type, &x, 1, attributes));
}

// ---- Padding, joining, gathering and scattering

Value *tensor_pad(Builder *builder, Value *x, Value *fill, const int64_t *low, const int64_t *high) {
    Attribute attributes[] = {list_of(builder, low, tensor_rank(x)), list_of(builder, high, tensor_rank(x))};
    Value *value = build_primitive(builder, OP_PAD, NULL, (Value *[]){x, fill}, 2, attributes);
    if (value->type == x->type) return replace_by_operand(value);
    if (x->type->element_count) return fold(builder, value);
    value_remove(value);
    return tensor_expand(builder, fill, value->type->shape->items, tensor_rank(value));
}

Value *tensor_concat(Builder *builder, Value *const *parts, size_t count, int axis) {
    Module *module = builder_module(builder);
    if (!count) session_fail(module->session, "there are no tensors to concatenate");
    Attribute attribute = attribute_integer(axis);
    Value *value = build_primitive(builder, OP_CONCAT, NULL, parts, count, &attribute);
    ArenaMark mark = arena_mark(module->scratch);
    Values filled = {0};
    for (size_t i = 0; i < count; i++)
        if (parts[i]->type->element_count) ARRAY_PUSH(module->scratch, &filled, parts[i]);
    value_change(value, value->op, filled.items, filled.count, &attribute);
    arena_release(module->scratch, mark);
    return value->operand_count == 1 ? replace_by_operand(value) : fold(builder, value);
}

Value *tensor_gather(Builder *builder, Value *x, Value *indices, int axis) {
    Value *value = build_primitive(builder, OP_GATHER, NULL, (Value *[]){x, indices}, 2, &(Attribute){.integer = axis});
    if (!indices->known || !indices->type->element_count) return fold(builder, value);
    Value *views = gather_as_views(builder, value);
    if (!views) return fold_selection(builder, value);
    value_remove(value);
    return views;
}

Value *tensor_scatter(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates) {
    Attribute attribute = attribute_integer(combine);
    Value *value = build_primitive(builder, OP_SCATTER, NULL, (Value *[]){x, indices, updates}, 3, &attribute);
    if (!indices->type->element_count) return replace_by_operand(value);
    Value *views = indices->known ? scatter_as_views(builder, value) : NULL;
    if (!views) return fold(builder, value);
    value_remove(value);
    return views;
}

// ---- Scanning and sorting

Value *tensor_scan(Builder *builder, Opcode combine, Value *x, int axis) {
    Attribute attributes[] = {attribute_integer(combine), attribute_integer(axis)};
    Value *value = build_primitive(builder, OP_SCAN, NULL, &x, 1, attributes);
    return tensor_dimension(x, axis) == 1 ? replace_by_operand(value) : fold(builder, value);
}

Value *tensor_sort(Builder *builder, Value *keys, int64_t count) {
    Shape shape = shape_of(keys->type);
    if (shape.rank) shape.sizes[shape.rank - 1] = count;
    const Type *type = with_shape(builder, keys, shape.sizes, shape.rank);
    return fold(builder, build_primitive(builder, OP_SORT, type, &keys, 1, NULL));
}

// ---- Reductions and contractions

Value *tensor_reduce(Builder *builder, Opcode combine, Value *x, const int64_t *axes, int axis_count) {
    if (!axis_count) return x;
    Attribute attributes[] = {attribute_integer(combine), list_of(builder, axes, axis_count)};
    return fold_combination(builder, build_primitive(builder, OP_REDUCE, NULL, &x, 1, attributes), combine);
}

static void describe_sliding(Builder *builder, const Value *x, const Sliding *sliding, Attribute *attributes) {
    const int64_t *const lists[] = {sliding->strides, sliding->dilations, sliding->low, sliding->high};
    for (size_t i = 0; i < COUNT_OF(lists); i++) attributes[i] = list_of(builder, lists[i], tensor_rank(x) - 2);
}

// The strides, dilations and padding of either op follow one another among its attributes.
Sliding sliding_of(const Value *value) {
    const Attribute *lists = &value->attributes[value_is(value, OP_CONV) ? CONV_STRIDES : WINDOW_STRIDES];
    Sliding sliding = {0};
    for (int axis = 0; axis < tensor_rank(value) - 2; axis++) {
        sliding.strides[axis] = lists[0].list->items[axis];
        sliding.dilations[axis] = lists[1].list->items[axis];
        sliding.low[axis] = lists[2].list->items[axis];
        sliding.high[axis] = lists[3].list->items[axis];
    }
    return sliding;
}

Value *tensor_window(Builder *builder, Opcode combine, Value *x, const int64_t *sizes, const Sliding *sliding) {
    Attribute attributes[WINDOW_HIGH + 1] = {attribute_integer(combine), list_of(builder, sizes, tensor_rank(x) - 2)};
    describe_sliding(builder, x, sliding, &attributes[WINDOW_STRIDES]);
    return fold_combination(builder, build_primitive(builder, OP_WINDOW, NULL, &x, 1, attributes), combine);
}

Value *tensor_matmul(Builder *builder, Value *x, Value *y) {
    return fold_combination(builder, build_primitive(builder, OP_MATMUL, NULL, (Value *[]){x, y}, 2, NULL), OP_ADD);
}

Value *tensor_conv(Builder *builder, Value *x, Value *weights, int64_t groups, const Sliding *sliding) {
    Attribute attributes[CONV_HIGH + 1] = {attribute_integer(groups)};
    describe_sliding(builder, x, sliding, &attributes[CONV_STRIDES]);
    Value *value = build_primitive(builder, OP_CONV, NULL, (Value *[]){x, weights}, 2, attributes);
    return fold_combination(builder, value, OP_ADD);
}
