// The ops that tell, change or fill a shape.
#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/lower/line.h"
#include "import/lower/math.h"
#include "import/tensorflow/item.h"
#include "import/wording.h"

static const char *shape_text(const TfStep *step, Shape shape) {
    return integers_text(step->session, shape.sizes, (size_t)shape.rank);
}

static Value *shape_literal(const TfStep *step, const char *attribute, Shape shape) {
    return tf_integers_literal(step, attribute, (Shape){1, {shape.rank}}, shape.sizes);
}

// ---- Telling shapes

static Value *shapes(const TfStep *step) {
    for (size_t i = 0; i < tf_input_count(step); i++)
        tf_set_output(step, i, shape_literal(step, "out_type", tf_item_shape(tf_numbers_input(step, i))));
    return NULL;
}

static Value *size(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    return tf_integers_literal(step, "out_type", (Shape){0}, &(int64_t){x.tensor->type->element_count >> x.is_complex});
}

static Value *rank(const TfStep *step) {
    return lower_number(step->builder, ELEMENT_I32, tf_item_rank(tf_numbers_input(step, 0)));
}

static int64_t size_from_end(const Shape *shape, int back) {
    return back <= shape->rank ? shape->sizes[shape->rank - back] : 1;
}

// With the parameter, it gives for each shape the axes along which a gradient must be summed.
static Value *broadcast_arguments(const TfStep *step) {
    Shape given[2] = {tf_shape_input(step, 0, "s0")};
    given[1] = tf_shape_input(step, 1, "s1");
    Shape common = shape_broadcast(given[0], given[1]), summed[2] = {0};
    bool equal = given[0].rank == given[1].rank;
    for (int axis = 0; axis < common.rank; axis++) {
        for (int i = 0; i < 2; i++) {
            int64_t own = size_from_end(&given[i], common.rank - axis);
            if (own != 1 && own != common.sizes[axis])
                session_fail(step->session, "cannot broadcast %s and %s to one shape", shape_text(step, given[0]),
                             shape_text(step, given[1]));
            if (own == 1) shape_append(&summed[i], axis);
            equal = equal && own == common.sizes[axis];
        }
    }
    if (!step->parameter) return shape_literal(step, "T", common);
    for (size_t i = 0; i < 2; i++) tf_set_output(step, i, shape_literal(step, "T", equal ? (Shape){0} : summed[i]));
    return NULL;
}

static Value *ensure_shape(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    TfShape declared = tf_shape(step, "shape");
    Shape shape = tf_item_shape(x);
    bool fits = declared.rank < 0 || declared.rank == shape.rank;
    for (int axis = 0; fits && axis < declared.rank; axis++)
        fits = declared.sizes[axis] < 0 || declared.sizes[axis] == shape.sizes[axis];
    if (!fits)
        session_fail(step->session, "its input has the shape %s, but must have %s\nCheck the shapes of the inputs.",
                     shape_text(step, shape), integers_text(step->session, declared.sizes, (size_t)declared.rank));
    return tf_give(step, 0, x, x.tensor);
}

// ---- Changing shapes

// Of the positive sizes, or -1 if that is too large.
static int64_t product_of_positive(Shape shape) {
    int64_t product = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.sizes[axis] > 0 && __builtin_mul_overflow(product, shape.sizes[axis], &product)) return -1;
    return product;
}

// Where the new shape has a 0, the zeros of both shapes are left out in finding what -1 stands for.
static Value *reshape(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    const Shape given = tf_shape_input(step, 1, "shape");
    Shape shape = given;
    int64_t product = product_of_positive(shape), count = x.tensor->type->element_count >> x.is_complex;
    int64_t *inferred = NULL;
    bool fits = product > 0, has_zero = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        has_zero |= !shape.sizes[axis];
        if (shape.sizes[axis] >= 0) continue;
        fits = fits && !inferred && shape.sizes[axis] == -1;
        inferred = &shape.sizes[axis];
    }
    if (!fits || (has_zero ? count != 0 : inferred ? count % product != 0 : count != product))
        session_fail(step->session, "cannot reshape %s to %s", lower_type_text(x.tensor), shape_text(step, given));
    if (inferred) *inferred = (has_zero ? product_of_positive(tf_item_shape(x)) : count) / product;
    return tf_give(step, 0, x, tf_item_reshape(step, x, shape));
}

static Value *squeeze(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Shape shape = lower_squeezed_shape(step->session, x.tensor, tf_item_rank(x), tf_integers(step, "squeeze_dims"));
    return tf_give(step, 0, x, tf_item_reshape(step, x, shape));
}

static Value *expand_dimensions(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    return tf_give(step, 0, x, lower_stack(step->builder, &x.tensor, 1, tf_axis_input(step, 1, tf_item_rank(x) + 1)));
}

// With the parameter, it conjugates too.
static Value *transpose(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    int count = tf_item_rank(x);
    Axes axes = checked_axes(step->session, (List){(size_t)count, tf_counted_integers(step, 1, "perm", count)}, count);
    int64_t permutation[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) permutation[axis] = axis < count ? axes.items[axis] : axis;
    Value *y = tensor_transpose(step->builder, x.tensor, permutation);
    return tf_give(step, 0, x, step->parameter && x.is_complex ? tf_conjugate(step->builder, y) : y);
}

static Value *invert_permutation(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, 1);
    Value *positions = lower_positions(step->builder, x->type->element, 0, shape_of(x->type));
    return tensor_scatter(step->builder, OP_COPY, positions, x, positions);
}

static Value *broadcast_to(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    return tf_give(step, 0, x, tf_item_expand(step, x, tf_shape_input(step, 1, "shape")));
}

static Value *tile(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    const int64_t *multiples = tf_counted_integers(step, 1, "multiples", tf_item_rank(x));
    int64_t repeats[MAX_RANK];
    for (int axis = 0; axis < MAX_RANK; axis++) repeats[axis] = axis < tf_item_rank(x) ? multiples[axis] : 1;
    return tf_give(step, 0, x, lower_tile(step->builder, x.tensor, repeats));
}

// Between widths, the narrow pieces are a last axis, with the lowest bits first on every target.
static Value *bitcast(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    Element from = x->type->element, to = tf_element(step, "type", TF_UNKNOWN);
    if (from == ELEMENT_BOOL || to == ELEMENT_BOOL) session_fail(step->session, "it cannot take or give booleans");
    if (element_bits(from) == element_bits(to)) return lower_bitcast(builder, x, to);
    bool splits = element_bits(from) > element_bits(to);
    Element wide = element_unsigned(splits ? from : to), narrow = element_unsigned(splits ? to : from);
    int64_t pieces = element_bits(wide) / element_bits(narrow), last = tensor_rank(x) - 1;
    if (!splits && (last < 0 || tensor_dimension(x, (int)last) != pieces))
        session_fail(step->session, "cannot read the bits of %s as %s", lower_type_text(x), element_name(to));
    Value *shifts = lower_progression(builder, wide, 0, element_bits(narrow), pieces);
    x = tensor_convert(builder, lower_bitcast(builder, x, element_unsigned(from)), wide);
    if (splits)
        x = tensor_convert(builder, tensor_binary(builder, OP_SHR, lower_stack(builder, &x, 1, tensor_rank(x)), shifts),
                           narrow);
    else
        x = tensor_reduce(builder, OP_ADD, tensor_binary(builder, OP_SHL, x, shifts), &last, 1);
    return lower_bitcast(builder, x, to);
}

// ---- Filling shapes

static Value *fill(const TfStep *step) {
    Shape shape = tf_shape_input(step, 0, "dims");
    TfItem x = tf_numbers_input(step, 1);
    x.tensor = tf_item_reshape(step, x, (Shape){0});
    return tf_give(step, 0, x, tf_item_expand(step, x, shape));
}

static Value *ones_like(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    if (!x.is_complex) return build_integer(step->builder, x.tensor->type, 1);
    Value *one = lower_numbers(step->builder, x.tensor->type->element, (double[]){1, 0}, 2);
    return tf_give(step, 0, x, lower_expand(step->builder, one, shape_of(x.tensor->type)));
}

static Value *empty(const TfStep *step) {
    Value *zero = lower_number(step->builder, tf_element(step, "dtype", TF_UNKNOWN), 0);
    return lower_expand(step->builder, zero, tf_shape_input(step, 0, "shape"));
}

// Between floats, it is rounded as they are.
static double range_distance(const TfStep *step, const Value *start, const Value *limit) {
    Element element = start->type->element;
    int64_t distance;
    if (element_is_float(element)) {
        double first = tf_known_real(step, 0, "start");
        return scalar_to_double(scalar_from_double(element, tf_known_real(step, 1, "limit") - first));
    }
    if (limit->type == start->type && line_distance(start, limit, &distance)) return (double)distance;
    int64_t first = tf_known_integer(step, 0, "start"), end = tf_known_integer(step, 1, "limit");
    return __builtin_sub_overflow(end, first, &distance) ? (double)end - (double)first : (double)distance;
}

static Value *range(const TfStep *step) {
    Value *start = tf_scalar_input(step, 0);
    double distance = range_distance(step, start, tf_scalar_input(step, 1)), delta = tf_known_real(step, 2, "delta");
    if (delta == 0) session_fail(step->session, "'delta' is 0");
    Element element = element_is_float(start->type->element) ? start->type->element : ELEMENT_F64;
    int64_t count = scalar_to_integer(scalar_ceil(scalar_from_double(element, distance / delta)));
    return lower_range(step->builder, start, tf_scalar_input(step, 2), larger(count, 0));
}

static Value *linear_space(const TfStep *step) {
    Builder *builder = step->builder;
    Value *start = tf_scalar_input(step, 0), *stop = tf_scalar_input(step, 1);
    int64_t count = tf_known_integer(step, 2, "num");
    if (count < 1) session_fail(step->session, "'num' is not positive");
    if (count == 1) return lower_stack(builder, &start, 1, 0);
    Value *gap = lower_with_number(builder, OP_DIV, tensor_binary(builder, OP_SUB, stop, start), (double)(count - 1));
    return tensor_pad(builder, lower_range(builder, start, gap, count - 1), stop, (int64_t[]){0}, (int64_t[]){1});
}

const TfOperator tf_shapes_operators[] = {
    {"Bitcast", bitcast, 0},
    {"BroadcastArgs", broadcast_arguments, false},
    {"BroadcastGradientArgs", broadcast_arguments, true},
    {"BroadcastTo", broadcast_to, 0},
    {"ConjugateTranspose", transpose, true},
    {"Empty", empty, 0},
    {"EnsureShape", ensure_shape, 0},
    {"ExpandDims", expand_dimensions, 0},
    {"Fill", fill, 0},
    {"InvertPermutation", invert_permutation, 0},
    {"LinSpace", linear_space, 0},
    {"OnesLike", ones_like, 0},
    {"Range", range, 0},
    {"Rank", rank, 0},
    {"Reshape", reshape, 0},
    {"Shape", shapes, 0},
    {"ShapeN", shapes, 0},
    {"Size", size, 0},
    {"Squeeze", squeeze, 0},
    {"Tile", tile, 0},
    {"Transpose", transpose, false},
    {0},
};
