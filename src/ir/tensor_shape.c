// Attributes come from files, so each is bounded before it is computed with. A type's sizes are bounded already.
#include "ir/tensor_shape.h"

#include "ir/tensor_builder.h"

#include <inttypes.h>

// Of strides, dilations, padding and windows: a product of two cannot overflow.
static const int64_t MAX_AMOUNT = INT32_MAX;

typedef const char *ShapeRule(Module *module, const Value *value, Shape *shape);

Shape shape_of(const Type *tensor) {
    Shape shape = {.rank = type_rank(tensor)};
    for (int axis = 0; axis < shape.rank; axis++) shape.sizes[axis] = type_dimension(tensor, axis);
    return shape;
}

static const char *numbers_text(Module *module, const int64_t *items, size_t count) {
    Buffer text = {.arena = module->arena};
    buffer_append_byte(&text, '[');
    for (size_t i = 0; i < count; i++) buffer_print(&text, "%s%" PRId64, i ? "," : "", items[i]);
    buffer_append_byte(&text, ']');
    return buffer_string(&text);
}

static const char *list_text(Module *module, const List *list) {
    return numbers_text(module, list->items, list->count);
}

static const char *operand_text(Module *module, const Value *value, size_t index) {
    return type_text(module, operand(value, index)->type);
}

static bool is_list_of(const List *list, int count, int64_t least, int64_t most) {
    if (list->count != (size_t)count) return false;
    for (int i = 0; i < count; i++)
        if (list->items[i] < least || list->items[i] > most) return false;
    return true;
}

static bool are_ascending_axes(const List *axes, int rank) {
    for (size_t i = 0; i < axes->count; i++)
        if (axes->items[i] < (i ? axes->items[i - 1] + 1 : 0) || axes->items[i] >= rank) return false;
    return true;
}

static const char *reshape_rule(Module *module, const Value *value, Shape *shape) {
    if (operand(value, 0)->type->element_count == value->type->element_count) return NULL;
    return arena_format(module->arena, "cannot reshape %s to %s: the numbers of elements differ",
                        operand_text(module, value, 0), numbers_text(module, shape->sizes, (size_t)shape->rank));
}

static const char *transpose_rule(Module *module, const Value *value, Shape *shape) {
    const Value *x = operand(value, 0);
    const List *permutation = value->attributes[TRANSPOSE_PERMUTATION].list;
    shape->rank = tensor_rank(x);
    bool fits = is_list_of(permutation, shape->rank, 0, shape->rank - 1);
    for (int axis = 0; fits && axis < shape->rank; axis++) {
        fits = list_find(permutation, axis) >= 0;
        shape->sizes[axis] = tensor_dimension(x, (int)permutation->items[axis]);
    }
    if (fits) return NULL;
    return arena_format(module->arena, "cannot transpose %s by %s, which must name each axis once",
                        operand_text(module, value, 0), list_text(module, permutation));
}

static const char *broadcast_rule(Module *module, const Value *value, Shape *shape) {
    const Value *x = operand(value, 0);
    const List *axes = value->attributes[BROADCAST_AXES].list;
    bool fits = axes->count == (size_t)tensor_rank(x) && are_ascending_axes(axes, shape->rank);
    for (int axis = 0; fits && axis < tensor_rank(x); axis++)
        fits = tensor_dimension(x, axis) == shape->sizes[axes->items[axis]];
    if (fits) return NULL;
    return arena_format(module->arena, "cannot broadcast %s to the axes %s of %s", operand_text(module, value, 0),
                        list_text(module, axes), type_text(module, value->type));
}

static bool run_is_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
    if (!count) return true;
    int64_t last;
    if (__builtin_mul_overflow(count - 1, step, &last) || __builtin_add_overflow(start, last, &last)) return false;
    return step && start >= 0 && start < size && last >= 0 && last < size;
}

static const char *slice_rule(Module *module, const Value *value, Shape *shape) {
    const Value *x = operand(value, 0);
    const List *starts = value->attributes[SLICE_STARTS].list, *steps = value->attributes[SLICE_STEPS].list;
    bool fits = shape->rank == tensor_rank(x) && starts->count == (size_t)shape->rank && steps->count == starts->count;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = run_is_inside(starts->items[axis], steps->items[axis], shape->sizes[axis], tensor_dimension(x, axis));
    if (fits) return NULL;
    return arena_format(module->arena, "cannot slice %s out of %s from %s in steps of %s",
                        type_text(module, value->type), operand_text(module, value, 0), list_text(module, starts),
                        list_text(module, steps));
}

static const char *pad_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type, *fill = operand(value, 1)->type;
    const List *low = value->attributes[PAD_LOW].list, *high = value->attributes[PAD_HIGH].list;
    *shape = shape_of(x);
    if (type_rank(fill) || fill->element != x->element)
        return arena_format(module->arena, "cannot pad %s with %s, which must be one number of the same type",
                            type_text(module, x), type_text(module, fill));
    if (!is_list_of(low, shape->rank, 0, MAX_AMOUNT) || !is_list_of(high, shape->rank, 0, MAX_AMOUNT))
        return arena_format(module->arena, "cannot pad %s by %s and %s: each axis needs amounts from 0 to %" PRId64,
                            type_text(module, x), list_text(module, low), list_text(module, high), MAX_AMOUNT);
    for (int axis = 0; axis < shape->rank; axis++) shape->sizes[axis] += low->items[axis] + high->items[axis];
    return NULL;
}

static const char *check_axis(Module *module, const Type *x, int64_t axis) {
    if (axis >= 0 && axis < type_rank(x)) return NULL;
    return arena_format(module->arena, "%s has no axis %" PRId64, type_text(module, x), axis);
}

static const char *concat_rule(Module *module, const Value *value, Shape *shape) {
    if (!value->operand_count || operand(value, 0)->type->kind != TYPE_TENSOR)
        return "a concatenation needs at least one tensor";
    const Type *first = operand(value, 0)->type;
    int64_t along = value->attributes[CONCAT_AXIS].integer;
    const char *problem = check_axis(module, first, along);
    if (problem) return problem;
    *shape = shape_of(first);
    for (size_t i = 1; i < value->operand_count; i++) {
        const Type *part = operand(value, i)->type;
        bool fits = part->kind == TYPE_TENSOR && part->element == first->element && type_rank(part) == shape->rank;
        for (int axis = 0; fits && axis < shape->rank; axis++) {
            int64_t size = type_dimension(part, axis), *total = &shape->sizes[axis];
            fits = axis == along ? !__builtin_add_overflow(*total, size, total) : size == *total;
        }
        if (!fits)
            return arena_format(module->arena, "cannot concatenate %s and %s along axis %" PRId64,
                                type_text(module, first), type_text(module, part), along);
    }
    return NULL;
}

static const char *gather_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type, *indices = operand(value, 1)->type;
    int64_t along = value->attributes[GATHER_AXIS].integer;
    const char *problem = check_axis(module, x, along);
    if (problem) return problem;
    if (indices->element_count && !type_dimension(x, (int)along))
        return arena_format(module->arena, "cannot gather along axis %" PRId64 " of %s, which is empty", along,
                            type_text(module, x));
    shape->rank = 0;
    for (int axis = 0; axis < type_rank(x); axis++) {
        if (axis != along) shape->sizes[shape->rank++] = type_dimension(x, axis);
        for (int i = 0; axis == along && i < type_rank(indices); i++)
            shape->sizes[shape->rank++] = type_dimension(indices, i);
    }
    return NULL;
}

static bool can_combine(int64_t combine, Element element) {
    if (combine == OP_AND || combine == OP_OR) return !element_is_float(element);
    return element != ELEMENT_BOOL &&
           (combine == OP_ADD || combine == OP_MUL || combine == OP_MIN || combine == OP_MAX);
}

static const char *refuse_combine(Module *module, const Value *value, int64_t combine) {
    return arena_format(module->arena, "'%s' cannot combine the elements of %s with '%s'", value->op->name,
                        operand_text(module, value, 0),
                        combine >= 0 && combine < OP_COUNT ? generic_ops[combine].name : "?");
}

static const char *reduce_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type;
    const List *axes = value->attributes[REDUCE_AXES].list;
    int64_t combine = value->attributes[REDUCE_COMBINE].integer;
    if (!can_combine(combine, x->element)) return refuse_combine(module, value, combine);
    if (!axes->count || !are_ascending_axes(axes, type_rank(x)))
        return arena_format(module->arena, "cannot reduce %s along %s, which must be some of its axes, ascending",
                            type_text(module, x), list_text(module, axes));
    shape->rank = 0;
    for (int axis = 0; axis < type_rank(x); axis++)
        if (list_find(axes, axis) < 0) shape->sizes[shape->rank++] = type_dimension(x, axis);
    return NULL;
}

static const char *scatter_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type, *indices = operand(value, 1)->type, *updates = operand(value, 2)->type;
    int64_t combine = value->attributes[SCATTER_COMBINE].integer;
    if (combine != OP_COPY && !can_combine(combine, x->element)) return refuse_combine(module, value, combine);
    *shape = shape_of(x);
    bool fits = shape->rank && type_rank(indices) == 1 && type_rank(updates) == shape->rank &&
                updates->element == x->element && (shape->sizes[0] || !indices->element_count);
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = type_dimension(updates, axis) == (axis ? shape->sizes[axis] : indices->element_count);
    if (fits) return NULL;
    return arena_format(module->arena, "cannot scatter %s into %s at the indices %s", type_text(module, updates),
                        type_text(module, x), type_text(module, indices));
}

static const char *scan_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type;
    int64_t combine = value->attributes[SCAN_COMBINE].integer;
    if (!can_combine(combine, x->element)) return refuse_combine(module, value, combine);
    *shape = shape_of(x);
    return check_axis(module, x, value->attributes[SCAN_AXIS].integer);
}

static const char *sort_rule(Module *module, const Value *value, Shape *shape) {
    const Type *keys = operand(value, 0)->type;
    int last = shape->rank - 1;
    bool fits = last >= 0 && shape->rank == type_rank(keys) && shape->sizes[last] <= type_dimension(keys, last) &&
                (keys->element == ELEMENT_I64 || type_dimension(keys, last) <= INT32_MAX);
    for (int axis = 0; fits && axis < last; axis++) fits = shape->sizes[axis] == type_dimension(keys, axis);
    if (fits) return NULL;
    return arena_format(module->arena, "sorting %s cannot give %s", type_text(module, keys),
                        type_text(module, value->type));
}

// `sliding` holds the strides, the dilations, and the low and high padding.
static const char *slide(Module *module, const Type *x, const List *window, const Attribute *sliding, Shape *shape) {
    *shape = shape_of(x);
    int spatial = shape->rank - 2;
    if (spatial < 1)
        return arena_format(module->arena, "a window cannot slide over %s, which has no axis after batch and channel",
                            type_text(module, x));
    const List *strides = sliding[0].list, *dilations = sliding[1].list, *low = sliding[2].list,
               *high = sliding[3].list;
    const struct {
        const char *name;
        const List *list;
        int least;
    } amounts[] = {{"window", window, 1},
                   {"strides", strides, 1},
                   {"dilations", dilations, 1},
                   {"padding", low, 0},
                   {"padding", high, 0}};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        if (!is_list_of(amounts[i].list, spatial, amounts[i].least, MAX_AMOUNT))
            return arena_format(module->arena,
                                "cannot slide over %s with the %s %s: each spatial axis needs a number from %d to "
                                "%" PRId64,
                                type_text(module, x), amounts[i].name, list_text(module, amounts[i].list),
                                amounts[i].least, MAX_AMOUNT);
    for (int i = 0; i < spatial; i++) {
        int64_t padded = shape->sizes[2 + i] + low->items[i] + high->items[i];
        int64_t extent = (window->items[i] - 1) * dilations->items[i] + 1;
        if (extent > padded)
            return arena_format(module->arena,
                                "the window spans %" PRId64 " elements, but axis %d of %s has %" PRId64
                                " with its padding",
                                extent, 2 + i, type_text(module, x), padded);
        shape->sizes[2 + i] = (padded - extent) / strides->items[i] + 1;
    }
    return NULL;
}

static const char *window_rule(Module *module, const Value *value, Shape *shape) {
    int64_t combine = value->attributes[WINDOW_COMBINE].integer;
    if (combine != OP_ADD && combine != OP_MIN && combine != OP_MAX) return refuse_combine(module, value, combine);
    return slide(module, operand(value, 0)->type, value->attributes[WINDOW_SIZES].list,
                 &value->attributes[WINDOW_STRIDES], shape);
}

static const char *matmul_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type, *y = operand(value, 1)->type;
    *shape = shape_of(x);
    int last = shape->rank - 1;
    bool fits = last >= 1 && type_rank(y) == shape->rank && x->element == y->element &&
                type_dimension(x, last) == type_dimension(y, last - 1);
    for (int axis = 0; fits && axis < last - 1; axis++) fits = type_dimension(x, axis) == type_dimension(y, axis);
    if (!fits)
        return arena_format(module->arena, "cannot multiply %s by %s", type_text(module, x), type_text(module, y));
    shape->sizes[last] = type_dimension(y, last);
    return NULL;
}

static const char *conv_rule(Module *module, const Value *value, Shape *shape) {
    const Type *x = operand(value, 0)->type, *weights = operand(value, 1)->type;
    int64_t groups = value->attributes[CONV_GROUPS].integer;
    if (type_rank(x) < 2 || type_rank(weights) != type_rank(x) || weights->element != x->element || groups < 1 ||
        type_dimension(weights, 0) % groups || type_dimension(x, 1) % groups ||
        type_dimension(x, 1) / groups != type_dimension(weights, 1))
        return arena_format(module->arena, "cannot convolve %s with the weights %s in %" PRId64 " group%s",
                            type_text(module, x), type_text(module, weights), groups, groups == 1 ? "" : "s");
    List window = {weights->shape->count - 2, weights->shape->items + 2};
    const char *problem = slide(module, x, &window, &value->attributes[CONV_STRIDES], shape);
    shape->sizes[1] = type_dimension(weights, 0);
    return problem;
}

static ShapeRule *const rules[OP_COUNT] = {
    [OP_RESHAPE] = reshape_rule,
    [OP_TRANSPOSE] = transpose_rule,
    [OP_BROADCAST] = broadcast_rule,
    [OP_SLICE] = slice_rule,
    [OP_PAD] = pad_rule,
    [OP_CONCAT] = concat_rule,
    [OP_GATHER] = gather_rule,
    [OP_SCATTER] = scatter_rule,
    [OP_SCAN] = scan_rule,
    [OP_SORT] = sort_rule,
    [OP_REDUCE] = reduce_rule,
    [OP_WINDOW] = window_rule,
    [OP_MATMUL] = matmul_rule,
    [OP_CONV] = conv_rule,
};

bool is_tensor_primitive(const Op *op) { return op->code < OP_COUNT && rules[op->code]; }

const char *tensor_infer_shape(Module *module, const Value *value, Shape *shape) {
    return rules[value->op->code](module, value, shape);
}

const char *tensor_check(Module *module, const Value *value) {
    if (!is_tensor_primitive(value->op)) return NULL;
    Shape shape = shape_of(value->type);
    const char *problem = tensor_infer_shape(module, value, &shape);
    if (problem) return problem;
    Element element = operand(value, 0)->type->element;
    if (value->type->element == element && value->type->shape == list_intern(module, shape.sizes, (size_t)shape.rank))
        return NULL;
    return arena_format(module->arena, "'%s' gives %s%s, not %s", value->op->name, element_name(element),
                        numbers_text(module, shape.sizes, (size_t)shape.rank), type_text(module, value->type));
}
