// The ops that move elements to or from places which are given by indices.
#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/lower/index.h"
#include "import/lower/math.h"
#include "import/tensorflow/item.h"
#include "ir/evaluate.h"

#include <inttypes.h>

static void append_axes(Shape *shape, const Value *x, int first, int end) {
    for (int axis = first; axis < end; axis++) shape_append(shape, tensor_dimension(x, axis));
}

// Refuses indices unless their first `count` axes are those of `x`.
static void expect_shared_axes(const TfStep *step, TfItem x, const Value *indices, int count) {
    bool fits = count <= tf_item_rank(x) && count <= tensor_rank(indices);
    for (int axis = 0; fits && axis < count; axis++)
        fits = tensor_dimension(indices, axis) == tensor_dimension(x.tensor, axis);
    if (!fits)
        session_fail(step->session, "the indices %s do not fit %s", lower_type_text(indices),
                     lower_type_text(x.tensor));
}

// An output of DynamicPartition whose size depends on data. It keeps all the rows, of which only those count whose
// number is its own. It can serve as the indices of a gather, and be stitched together with the others.
typedef struct TfPartition {
    Value *rows, *numbers;
    size_t own, count;
} TfPartition;

static Value *flattened(Builder *builder, Value *x) {
    return lower_reshape(builder, x, (Shape){1, {x->type->element_count}});
}

static Value *give_partition(const TfStep *step, size_t index, TfPartition partition) {
    tf_set_item(step, index,
                (TfItem){.partition = arena_copy(&step->session->scratch, &partition, 1, sizeof partition)});
    return NULL;
}

// Its own rows, and `others` in the place of the rest.
static Value *own_rows(Builder *builder, const TfPartition *partition, Value *others) {
    // Picking the numbers makes one that is out of range a status.
    Value *all = lower_positions(builder, ELEMENT_I32, 0, (Shape){1, {(int64_t)partition->count}});
    Value *numbers = tensor_gather(builder, all, flattened(builder, partition->numbers), 0);
    Value *is_own = lower_with_number(builder, OP_EQ, numbers, (double)partition->own);
    return lower_select(builder, lower_along(builder, is_own, 0, shape_of(partition->rows->type)), partition->rows,
                        others);
}

// ---- Gathering

static Value *gather_partition(const TfStep *step, TfPartition partition) {
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK);
    Value *indices = own_rows(step->builder, &partition, build_bits(step->builder, partition.rows->type, 0));
    partition.rows = tensor_gather(step->builder, x, indices, 0);
    return give_partition(step, 0, partition);
}

static Value *gather_in_batches(Builder *builder, Value *x, Value *indices, int axis, int batch_rank) {
    int rank = tensor_rank(x);
    Shape result = {0};
    append_axes(&result, x, 0, axis);
    append_axes(&result, indices, batch_rank, tensor_rank(indices));
    append_axes(&result, x, axis + 1, rank);
    Shape flat = {4,
                  {tensor_volume(x, 0, batch_rank), tensor_volume(x, batch_rank, axis), tensor_dimension(x, axis),
                   tensor_volume(x, axis + 1, rank)}};
    x = lower_reshape(builder, x, flat);
    flat.sizes[2] = tensor_volume(indices, batch_rank, tensor_rank(indices));
    indices =
        tensor_broadcast(builder, lower_to_matrix(builder, indices, batch_rank), (int64_t[]){0, 2}, flat.sizes, 4);
    return lower_reshape(builder, lower_gather_elements(builder, x, indices, 2), result);
}

// The parameter says whether there is an input for the axis.
static Value *gather(const TfStep *step) {
    TfItem x = tf_numbers_of_rank(step, 0, 1);
    int axis = step->parameter ? tf_axis_input(step, 2, tf_item_rank(x)) : 0;
    const TfPartition *partition = tf_item(step, 1).partition;
    if (partition && !axis && !tf_integer(step, "batch_dims", 0)) return gather_partition(step, *partition);
    Value *indices = tf_indices_input(step, 1);
    int64_t given = tf_integer(step, "batch_dims", 0), batch_rank = given < 0 ? given + tensor_rank(indices) : given;
    if (!batch_rank) return tf_give(step, 0, x, tensor_gather(step->builder, x.tensor, indices, axis));
    if (batch_rank < 0 || batch_rank > axis)
        session_fail(step->session, "'batch_dims' cannot be %" PRId64 " with axis %d", given, axis);
    expect_shared_axes(step, x, indices, (int)batch_rank);
    return tf_give(step, 0, x, gather_in_batches(step->builder, x.tensor, indices, axis, (int)batch_rank));
}

// The last axis holds coordinates in `x`.
static Value *points_input(const TfStep *step, size_t index, TfItem x) {
    Value *indices = tf_indices_input(step, index);
    int last = tensor_rank(indices) - 1;
    if (last < 0 || tensor_dimension(indices, last) > tf_item_rank(x))
        session_fail(step->session, "the indices %s do not fit %s", lower_type_text(indices),
                     lower_type_text(x.tensor));
    return indices;
}

static Value *gather_points(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Value *indices = points_input(step, 1, x);
    Shape shape = shape_of(indices->type);
    if (shape.sizes[--shape.rank]) return tf_give(step, 0, x, lower_gather_points(step->builder, x.tensor, indices, 0));
    append_axes(&shape, x.tensor, 0, tensor_rank(x.tensor));
    return tf_give(step, 0, x, lower_expand(step->builder, x.tensor, shape));
}

static Value *one_hot(const TfStep *step) {
    Value *indices = tf_indices_input(step, 0), *on = tf_scalar_input(step, 2), *off = tf_scalar_input(step, 3);
    int64_t depth = tf_known_integer(step, 1, "depth");
    if (depth < 0) session_fail(step->session, "'depth' is negative");
    int axis = checked_axis(step->session, tf_integer(step, "axis", -1), tensor_rank(indices) + 1);
    return lower_one_hot(step->builder, indices, axis, depth, on, off);
}

// The parameter says whether there is an input for the count.
static Value *top_k(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, MAX_RANK);
    int axis = tensor_rank(x) - 1;
    int64_t count = step->parameter ? tf_known_integer(step, 1, "k") : tf_integer(step, "k", 0);
    if (count < 0 || count > tensor_dimension(x, axis))
        session_fail(step->session, "cannot take the %" PRId64 " largest of each row of %s", count, lower_type_text(x));
    Value *positions = lower_sort(step->builder, x, axis, count, true);
    tf_set_output(step, 1, tensor_convert(step->builder, positions, tf_element(step, "index_type", TF_INT32)));
    return lower_gather_elements(step->builder, x, positions, axis);
}

// ---- Scattering

static Opcode combiner(const TfStep *step, TfItem x, Opcode code) {
    if (x.is_complex && code != OP_ADD && code != OP_COPY)
        session_fail(step->session, "it cannot take complex numbers");
    if (x.tensor->type->element != ELEMENT_BOOL || code == OP_COPY) return code;
    return code == OP_ADD || code == OP_MAX ? OP_OR : OP_AND;
}

// A vector of indices has one coordinate in each element.
static Value *scattered(const TfStep *step, Opcode code, TfItem x, size_t first) {
    Value *indices = tf_indices_input(step, first), *updates = tf_input_like(step, first + 1, x);
    if (tensor_rank(indices) == 1 && tensor_rank(updates) == tensor_rank(x.tensor) && tf_item_rank(x))
        indices = lower_stack(step->builder, &indices, 1, 1);
    else
        indices = points_input(step, first, x);
    if (code == OP_SUB) updates = tensor_unary(step->builder, OP_NEG, updates);
    code = combiner(step, x, code == OP_SUB ? OP_ADD : code);
    return tf_give(step, 0, x, lower_scatter_points(step->builder, code, x.tensor, indices, updates));
}

static Value *scatter_into_tensor(const TfStep *step) {
    return scattered(step, (Opcode)step->parameter, tf_numbers_input(step, 0), 1);
}

static Value *scatter_into_zeros(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 1);
    x.tensor = lower_number(step->builder, x.tensor->type->element, 0);
    x.tensor = tf_item_expand(step, x, tf_shape_input(step, 2, "shape"));
    return scattered(step, OP_ADD, x, 0);
}

// ---- Rows that each have an index

// Joins the axes that `x` shares with the indices.
static Value *rows_for(const TfStep *step, TfItem x, const Value *indices) {
    expect_shared_axes(step, x, indices, tensor_rank(indices));
    Shape shape = {1, {indices->type->element_count}};
    append_axes(&shape, x.tensor, tensor_rank(indices), tensor_rank(x.tensor));
    return lower_reshape(step->builder, x.tensor, shape);
}

// `count` rows like those of `rows`.
static Value *filled_rows(Builder *builder, const Value *rows, int64_t count, Scalar number) {
    Shape shape = shape_of(rows->type);
    shape.sizes[0] = count;
    return build_bits(builder, type_tensor(builder_module(builder), number.element, shape.sizes, shape.rank),
                      number.bits);
}

static int64_t rows_reached(const TfStep *step, size_t index, const char *name) {
    List indices = tf_known_integers(step, index, name);
    int64_t count = 0;
    for (size_t i = 0; i < indices.count; i++) {
        if (indices.items[i] < 0 || indices.items[i] >= INT32_MAX)
            session_fail(step->session, "'%s' cannot hold %" PRId64, name, indices.items[i]);
        count = larger(count, indices.items[i] + 1);
    }
    return count;
}

static Value *partition_rows(const TfStep *step) {
    enum { MAX_PARTITIONS = 4096 };
    Builder *builder = step->builder;
    Value *numbers = tf_indices_input(step, 1), *rows = rows_for(step, (TfItem){.tensor = tf_input(step, 0)}, numbers);
    int64_t count = tf_integer(step, "num_partitions", 0);
    if (count < 1 || count > MAX_PARTITIONS) session_fail(step->session, "'num_partitions' cannot be %" PRId64, count);
    if (!numbers->known) {
        for (size_t i = 0; i < (size_t)count; i++)
            give_partition(step, i, (TfPartition){rows, numbers, i, (size_t)count});
        return NULL;
    }
    if (rows_reached(step, 1, "partitions") > count)
        session_fail(step->session, "'partitions' holds a number that is too large");
    List known = tf_known_integers(step, 1, "partitions");
    ARRAY(int64_t) *picked = arena_allocate(&step->session->scratch, (size_t)count, sizeof *picked);
    for (size_t i = 0; i < known.count; i++) ARRAY_PUSH(&step->session->scratch, &picked[known.items[i]], (int64_t)i);
    for (size_t i = 0; i < (size_t)count; i++)
        tf_set_output(
            step, i,
            tensor_gather(builder, rows, lower_indices(builder, picked[i].items, (int64_t)picked[i].count), 0));
    return NULL;
}

// The rows of all the partitions that go by `like`'s numbers, which are the inputs from `first` on.
static Value *united_rows(const TfStep *step, size_t first, const TfPartition *like) {
    Value *rows = NULL;
    for (size_t i = 0; i < like->count; i++) {
        const TfPartition *part = tf_item(step, first + i).partition;
        if (!part || part->numbers != like->numbers || part->own != i || tf_input_count(step) != 2 * like->count ||
            (rows && rows->type != part->rows->type))
            session_fail(step->session, "its inputs are not all the parts of one partition, in their order");
        rows = !rows || rows == part->rows ? part->rows : own_rows(step->builder, part, rows);
    }
    return rows;
}

static Value *stitch(const TfStep *step);

// The same as stitching the whole indices and the whole data.
static Value *stitch_partitions(const TfStep *step, const TfPartition *like) {
    TfItem inputs[2] = {{.tensor = united_rows(step, 0, like)}};
    inputs[1].tensor = united_rows(step, like->count, like);
    TfNode node = *step->node;
    node.inputs.count = 2;
    TfStep whole = *step;
    whole.node = &node;
    whole.inputs = inputs;
    return stitch(&whole);
}

static Value *stitch(const TfStep *step) {
    if (tf_item(step, 0).partition) return stitch_partitions(step, tf_item(step, 0).partition);
    Builder *builder = step->builder;
    size_t count = tf_input_count(step) / 2;
    TfItem x = tf_numbers_input(step, count);
    Value **indices = NEW_ARRAY(&step->session->scratch, Value *, count);
    Value **parts = NEW_ARRAY(&step->session->scratch, Value *, count);
    int64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size = larger(size, rows_reached(step, i, "indices"));
        x.tensor = tf_input_like(step, count + i, x);
        parts[i] = rows_for(step, x, tf_input(step, i));
        indices[i] = flattened(builder, tf_input(step, i));
    }
    Value *rows = tensor_concat(builder, parts, count, 0);
    Value *zeros = filled_rows(builder, rows, size, (Scalar){rows->type->element, 0});
    return tf_give(step, 0, x,
                   tensor_scatter(builder, OP_COPY, zeros, tensor_concat(builder, indices, count, 0), rows));
}

// TensorFlow starts a minimum or maximum from the farthest finite number, which lies next to an infinity.
static Scalar first_of_segment(Opcode code, Element element) {
    Scalar identity = combine_identity(code, element);
    if (element_is_float(element) && (code == OP_MIN || code == OP_MAX)) identity.bits--;
    return identity;
}

// The rows with a negative index go to an extra one, and an index that is too large goes beyond that.
static Value *unsorted_segments(const TfStep *step) {
    Builder *builder = step->builder;
    TfItem x = tf_numbers_input(step, 0);
    Value *ids = tf_indices_input(step, 1), *rows = rows_for(step, x, ids);
    int64_t count = tf_known_integer(step, 2, "num_segments");
    if (count < 0 || count > INT32_MAX - 2) session_fail(step->session, "'num_segments' cannot be %" PRId64, count);
    Opcode code = combiner(step, x, (Opcode)step->parameter);
    ids = flattened(builder, ids);
    Value *extra = build_integer(builder, ids->type, count), *beyond = build_integer(builder, ids->type, count + 1);
    Value *inside = lower_select(builder, tensor_binary(builder, OP_LT, ids, extra), ids, beyond);
    ids = lower_select(builder, lower_with_number(builder, OP_LT, ids, 0), extra, inside);
    Value *y = filled_rows(builder, rows, count + 1, first_of_segment(code, rows->type->element));
    return tf_give(step, 0, x, lower_part(builder, tensor_scatter(builder, code, y, ids, rows), 0, 0, count));
}

// OP_DIV stands for the mean. The minimum, maximum and mean of no rows are 0.
static Value *sorted_segments(const TfStep *step) {
    Builder *builder = step->builder;
    TfItem x = tf_numbers_input(step, 0);
    Value *ids = tf_input_of_rank(step, 1, 1, 1), *rows = rows_for(step, x, ids);
    Element element = rows->type->element;
    int64_t count = rows_reached(step, 1, "segment_ids");
    Opcode code = combiner(step, x, step->parameter == OP_DIV ? OP_ADD : (Opcode)step->parameter);
    Value *y = filled_rows(builder, rows, count, combine_identity(code, element));
    y = tensor_scatter(builder, code, y, ids, rows);
    if (step->parameter == OP_ADD || step->parameter == OP_MUL) return tf_give(step, 0, x, y);

    Value *sizes = filled_rows(builder, ids, count, (Scalar){ids->type->element, 0});
    sizes = tensor_scatter(builder, OP_ADD, sizes, ids, build_integer(builder, ids->type, 1));
    Value *is_empty = lower_along(builder, lower_with_number(builder, OP_EQ, sizes, 0), 0, shape_of(y->type));
    if (step->parameter == OP_DIV)
        y = lower_with_vector(builder, OP_DIV, y, tensor_convert(builder, sizes, element), 0);
    return tf_give(step, 0, x, lower_select(builder, is_empty, build_integer(builder, y->type, 0), y));
}

static Value *sparse_to_dense(const TfStep *step) {
    Builder *builder = step->builder;
    Value *points = tf_input_of_rank(step, 0, 0, 2);
    int64_t count = tensor_rank(points) ? tensor_dimension(points, 0) : 1;
    if (tensor_rank(points) < 2) points = lower_reshape(builder, points, (Shape){2, {count, 1}});
    Value *values = lower_expand(builder, tf_input(step, 2), (Shape){1, {count}});
    Value *dense = lower_expand(builder, tf_scalar_input(step, 3), tf_shape_input(step, 1, "output_shape"));
    return lower_scatter_points(builder, OP_COPY, dense, points, values);
}

// Counts the boundaries that each element is not below.
static Value *bucketize(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    int rank = tensor_rank(x);
    size_t count;
    const double *numbers = tf_reals(step, "boundaries", &count);
    Element element = x->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    Value *boundaries = lower_numbers(builder, element, numbers, (int64_t)count);
    x = tensor_convert(builder, x, element);
    Value *is_below = tensor_binary(builder, OP_LT, lower_stack(builder, &x, 1, rank), boundaries);
    Value *above = tensor_reduce(builder, OP_ADD, tensor_convert(builder, is_below, ELEMENT_I32), (int64_t[]){rank}, 1);
    return tensor_binary(builder, OP_SUB, lower_number(builder, ELEMENT_I32, (double)count), above);
}

const TfOperator tf_indexing_operators[] = {
    {"Bucketize", bucketize, 0},
    {"DynamicPartition", partition_rows, 0},
    {"DynamicStitch", stitch, 0},
    {"Gather", gather, false},
    {"GatherNd", gather_points, 0},
    {"GatherV2", gather, true},
    {"OneHot", one_hot, 0},
    {"ParallelDynamicStitch", stitch, 0},
    {"ScatterNd", scatter_into_zeros, 0},
    {"SegmentMax", sorted_segments, OP_MAX},
    {"SegmentMean", sorted_segments, OP_DIV},
    {"SegmentMin", sorted_segments, OP_MIN},
    {"SegmentProd", sorted_segments, OP_MUL},
    {"SegmentSum", sorted_segments, OP_ADD},
    {"SparseToDense", sparse_to_dense, 0},
    {"TensorScatterAdd", scatter_into_tensor, OP_ADD},
    {"TensorScatterMax", scatter_into_tensor, OP_MAX},
    {"TensorScatterMin", scatter_into_tensor, OP_MIN},
    {"TensorScatterSub", scatter_into_tensor, OP_SUB},
    {"TensorScatterUpdate", scatter_into_tensor, OP_COPY},
    {"TopK", top_k, false},
    {"TopKV2", top_k, true},
    {"UnsortedSegmentMax", unsorted_segments, OP_MAX},
    {"UnsortedSegmentMin", unsorted_segments, OP_MIN},
    {"UnsortedSegmentProd", unsorted_segments, OP_MUL},
    {"UnsortedSegmentSum", unsorted_segments, OP_ADD},
    {0},
};
