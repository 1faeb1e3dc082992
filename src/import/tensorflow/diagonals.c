// The ops on the diagonals of matrices, which are the last two axes. Diagonal `k` has the elements whose column is
// their row plus `k`.
#include "base/integer.h"
#include "import/lower/arrange.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

// The diagonals from `highest` down to `lowest`, packed as rows of one length.
typedef struct Band {
    int64_t lowest, highest;
    int64_t rows, columns;         // of a matrix
    bool upper_right, lower_right; // where in its row a shorter diagonal lies
} Band;

static int64_t band_count(const Band *band) { return band->highest - band->lowest + 1; }

static int64_t diagonal_length(const Band *band, int64_t k) {
    return smaller(band->rows + smaller(k, 0), band->columns - larger(k, 0));
}

static int64_t band_length(const Band *band) {
    return smaller(band->rows + smaller(band->highest, 0), band->columns - larger(band->lowest, 0));
}

// The parameter is the op's version. The first has only the main diagonal.
static Band band_input(const TfStep *step, size_t index) {
    static const char *const alignments[] = {"RIGHT_LEFT", "RIGHT_RIGHT", "LEFT_LEFT", "LEFT_RIGHT", NULL};
    if (step->parameter == 1) return (Band){0};
    List k = tf_known_integers(step, index, "k");
    if (k.count < 1 || k.count > 2 || k.items[0] > k.items[k.count - 1] || k.items[0] < -INT32_MAX ||
        k.items[k.count - 1] > INT32_MAX)
        session_fail(step->session, "'k' is no range of diagonals");
    int alignment = step->parameter == 2 ? 2 : tf_choice(step, "align", alignments);
    return (Band){k.items[0], k.items[k.count - 1], .upper_right = alignment < 2, .lower_right = alignment % 2};
}

// Takes the size of a matrix from `x`, and returns the shape of the packed diagonals.
static Shape fit_band(const TfStep *step, Band *band, const Value *x) {
    Shape shape = shape_of(x->type);
    band->columns = shape.sizes[--shape.rank];
    band->rows = shape.sizes[--shape.rank];
    if ((band->lowest && band->lowest <= -band->rows) || (band->highest && band->highest >= band->columns))
        session_fail(step->session, "%s has no diagonals from %" PRId64 " to %" PRId64, lower_type_text(x),
                     band->lowest, band->highest);
    if (band_count(band) > 1) shape_append(&shape, band_count(band));
    shape_append(&shape, band_length(band));
    return shape;
}

// For each packed element its place in a matrix, or the place after the last if it only fills up its row.
static int64_t *band_places(Builder *builder, const Band *band) {
    int64_t length = band_length(band), *places = lower_allocate_table(builder, band_count(band) * length),
            *next = places;
    for (int64_t k = band->highest; k >= band->lowest; k--) {
        int64_t own = diagonal_length(band, k), first = k < 0 ? -k * band->columns : k;
        int64_t gap = (k < 0 ? band->lower_right : band->upper_right) ? length - own : 0;
        for (int64_t i = -gap; i < length - gap; i++)
            *next++ = i < 0 || i >= own ? band->rows * band->columns : first + i * (band->columns + 1);
    }
    return places;
}

static Value *get_band(const TfStep *step, Value *x, Band band, Value *fill) {
    Builder *builder = step->builder;
    Shape shape = fit_band(step, &band, x);
    if (!x->type->element_count) return lower_expand(builder, lower_number(builder, x->type->element, 0), shape);
    x = lower_to_matrix(builder, x, tensor_rank(x) - 2);
    if (band_count(&band) > 1) x = tensor_pad(builder, x, fill, (int64_t[]){0, 0}, (int64_t[]){0, 1});
    Value *places = lower_indices(builder, band_places(builder, &band), band_count(&band) * band_length(&band));
    return lower_reshape(builder, tensor_gather(builder, x, places, 1), shape);
}

// Gathers from each matrix followed by its diagonals.
static Value *set_band(const TfStep *step, Value *x, Band band, Value *diagonals) {
    Builder *builder = step->builder;
    Shape shape = fit_band(step, &band, x);
    if (diagonals->type != type_tensor(builder_module(builder), x->type->element, shape.sizes, shape.rank))
        session_fail(step->session, "the diagonals %s do not fit %s", lower_type_text(diagonals), lower_type_text(x));
    if (!x->type->element_count) return x;
    int64_t area = band.rows * band.columns, *sources = lower_allocate_table(builder, area + 1);
    const int64_t *places = band_places(builder, &band);
    for (int64_t i = 0; i < area; i++) sources[i] = i;
    for (int64_t i = 0; i < band_count(&band) * band_length(&band); i++) sources[places[i]] = area + i;
    Value *parts[2] = {lower_to_matrix(builder, x, tensor_rank(x) - 2)};
    parts[1] = lower_to_matrix(builder, diagonals, tensor_rank(x) - 2);
    Value *both = tensor_concat(builder, parts, 2, 1);
    return lower_reshape(builder, tensor_gather(builder, both, lower_indices(builder, sources, area), 1),
                         shape_of(x->type));
}

static Value *matrix_diagonal_part(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 2, MAX_RANK);
    Band band = band_input(step, 1);
    return get_band(step, x, band, step->parameter > 1 ? tf_scalar_input(step, 2) : NULL);
}

static Value *matrix_set_diagonal(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 2, MAX_RANK), *diagonals = tf_input(step, 1);
    return set_band(step, x, band_input(step, 2), diagonals);
}

// A size of -1 is the least that holds the diagonals. If both are, the matrix is square.
static Value *matrix_of_diagonals(const TfStep *step) {
    Band band = band_input(step, 1);
    int own_axes = band_count(&band) > 1 ? 2 : 1;
    Value *diagonals = tf_input_of_rank(step, 0, own_axes, MAX_RANK);
    bool plain = step->parameter == 1;
    int64_t rows = plain ? -1 : tf_known_integer(step, 2, "num_rows");
    int64_t columns = plain ? -1 : tf_known_integer(step, 3, "num_cols");
    Shape shape = shape_of(diagonals->type);
    int64_t length = shape.sizes[shape.rank - 1];
    int64_t least_rows = length - smaller(band.highest, 0), least_columns = length + larger(band.lowest, 0);
    if (rows == -1 && columns == -1) rows = columns = larger(least_rows, least_columns);
    shape.rank -= own_axes;
    shape_append(&shape, rows == -1 ? least_rows : rows);
    shape_append(&shape, columns == -1 ? least_columns : columns);
    Value *fill = plain ? lower_number(step->builder, diagonals->type->element, 0) : tf_scalar_input(step, 4);
    return set_band(step, lower_expand(step->builder, fill, shape), band, diagonals);
}

static Shape twice(Shape shape) {
    for (int axis = 0, rank = shape.rank; axis < rank; axis++) shape_append(&shape, shape.sizes[axis]);
    return shape;
}

static Value *tensor_of_diagonal(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    Shape flat = {1, {x->type->element_count}};
    Value *rows = lower_expand(builder, lower_reshape(builder, x, flat), twice(flat));
    Value *y = lower_keep_diagonals(builder, rows, OP_EQ, false, lower_number(builder, ELEMENT_I64, 0));
    return lower_reshape(builder, y, twice(shape_of(x->type)));
}

static Value *diagonal_of_tensor(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input(step, 0);
    Shape half = shape_of(x->type);
    half.rank /= 2;
    if (x->type != type_tensor(builder_module(builder), x->type->element, twice(half).sizes, 2 * half.rank))
        session_fail(step->session, "%s has no diagonal", lower_type_text(x));
    return lower_reshape(builder, get_band(step, lower_to_matrix(builder, x, half.rank), (Band){0}, NULL), half);
}

// A negative number of diagonals means all on that side.
static Value *band_part(const TfStep *step) {
    Builder *builder = step->builder;
    Value *x = tf_input_of_rank(step, 0, 2, MAX_RANK);
    for (size_t upper = 0; upper < 2; upper++) {
        Value *count = tensor_convert(builder, tf_scalar_input(step, 1 + upper), ELEMENT_I64);
        Scalar number;
        if (tensor_is_uniform(count, &number) && scalar_to_integer(number) < 0) continue;
        Value *all = build_integer(builder, count->type, INT64_MAX);
        count = lower_select(builder, lower_with_number(builder, OP_LT, count, 0), all, count);
        x = lower_keep_diagonals(builder, x, OP_LE, upper, upper ? count : tensor_unary(builder, OP_NEG, count));
    }
    return x;
}

const TfOperator tf_diagonals_operators[] = {
    {"Diag", tensor_of_diagonal, 0},
    {"DiagPart", diagonal_of_tensor, 0},
    {"MatrixBandPart", band_part, 0},
    {"MatrixDiag", matrix_of_diagonals, 1},
    {"MatrixDiagPart", matrix_diagonal_part, 1},
    {"MatrixDiagPartV2", matrix_diagonal_part, 2},
    {"MatrixDiagPartV3", matrix_diagonal_part, 3},
    {"MatrixDiagV2", matrix_of_diagonals, 2},
    {"MatrixDiagV3", matrix_of_diagonals, 3},
    {"MatrixSetDiag", matrix_set_diagonal, 1},
    {"MatrixSetDiagV2", matrix_set_diagonal, 2},
    {"MatrixSetDiagV3", matrix_set_diagonal, 3},
    {0},
};
