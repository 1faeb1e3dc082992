#include "ir/reference.h"

#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/strided.h"
#include "ir/tensor_builder.h"

#include <stdlib.h>
#include <string.h>

enum { REDUCTION_LANES = 16, PANEL_BYTES = 16 * 1024 };

enum { FLOAT_LANES = 4, WIDEST_SUM = 4 };
typedef float Floats __attribute__((vector_size(FLOAT_LANES * sizeof(float))));
typedef int32_t FloatBits __attribute__((vector_size(sizeof(Floats))));

// A place for each index of a tensor, in bytes from the start of some storage.
typedef struct Layout {
    ptrdiff_t offset, strides[MAX_RANK];
} Layout;

// One op at work.
typedef struct Job {
    Module *module;
    const Value *value;
    const void *const *operands;
    char *result;
    ptrdiff_t size; // of an element
    Opcode combine; // of an op that combines elements
    Scalar identity;
} Job;

static ptrdiff_t dimension(const Value *x, int axis) { return (ptrdiff_t)tensor_dimension(x, axis); }
static const int64_t *items(const Job *job, int attribute) { return job->value->attributes[attribute].list->items; }

static ptrdiff_t volume(const Value *x, int first, int end) { return (ptrdiff_t)tensor_volume(x, first, end); }

// Steps to the next index in row-major order. After the last it returns false, and is back at the first.
static bool advance(int64_t *index, const int64_t *sizes, int rank) {
    for (int axis = rank; axis--; index[axis] = 0)
        if (++index[axis] < sizes[axis]) return true;
    return false;
}

// ---- Moving elements

static Layout dense(const Job *job, const int64_t *sizes, int rank) {
    Layout layout = {0};
    ptrdiff_t stride = job->size;
    for (int axis = rank; axis--; stride *= (ptrdiff_t)sizes[axis]) layout.strides[axis] = stride;
    return layout;
}

static Layout layout_of(const Job *job, const Value *x) { return dense(job, x->type->shape->items, tensor_rank(x)); }

static void copy(const Job *job, char *to, Layout to_layout, const char *from, Layout from_layout, const List *shape) {
    CopyAxis axes[MAX_RANK] = {0};
    for (size_t i = 0; i < shape->count; i++)
        axes[i] = (CopyAxis){(ptrdiff_t)shape->items[i], to_layout.strides[i], from_layout.strides[i]};
    copy_strided(to + to_layout.offset, from + from_layout.offset, axes, (int)shape->count, (size_t)job->size);
}

// Makes the result from a view of an operand.
static void read_view(const Job *job, size_t index, Layout view) {
    copy(job, job->result, layout_of(job, job->value), job->operands[index], view, job->value->type->shape);
}

// Puts an operand into a view of the result.
static void write_view(const Job *job, size_t index, Layout view) {
    const Value *x = operand(job->value, index);
    if (x->type->element_count) copy(job, job->result, view, job->operands[index], layout_of(job, x), x->type->shape);
}

// Writes the first operand with its axes in another order.
static void permute(const Job *job, const int64_t *permutation, char *to) {
    const Value *x = operand(job->value, 0);
    Layout source = layout_of(job, x), view = {0};
    int rank = tensor_rank(x);
    int64_t sizes[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        view.strides[axis] = source.strides[permutation[axis]];
        sizes[axis] = tensor_dimension(x, (int)permutation[axis]);
    }
    copy(job, to, dense(job, sizes, rank), job->operands[0], view, &(List){(size_t)rank, sizes});
}

static void broadcast(const Job *job) {
    const Value *x = operand(job->value, 0);
    Layout source = layout_of(job, x), view = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++)
        view.strides[items(job, BROADCAST_AXES)[axis]] = source.strides[axis];
    read_view(job, 0, view);
}

static void slice(const Job *job) {
    Layout view = layout_of(job, operand(job->value, 0));
    for (int axis = 0; axis < tensor_rank(job->value); axis++) {
        view.offset += view.strides[axis] * (ptrdiff_t)items(job, SLICE_STARTS)[axis];
        // A step that is never taken may be of any size.
        if (dimension(job->value, axis) > 1) view.strides[axis] *= (ptrdiff_t)items(job, SLICE_STEPS)[axis];
    }
    read_view(job, 0, view);
}

static void pad(const Job *job) {
    read_view(job, 1, (Layout){0});
    Layout inside = layout_of(job, job->value);
    for (int axis = 0; axis < tensor_rank(job->value); axis++)
        inside.offset += inside.strides[axis] * (ptrdiff_t)items(job, PAD_LOW)[axis];
    write_view(job, 0, inside);
}

static void concat(const Job *job) {
    int axis = (int)job->value->attributes[CONCAT_AXIS].integer;
    Layout place = layout_of(job, job->value);
    for (size_t i = 0; i < job->value->operand_count; i++) {
        write_view(job, i, place);
        place.offset += place.strides[axis] * dimension(operand(job->value, i), axis);
    }
}

// Of the indices in the second operand. Negative if it is out of range.
static ptrdiff_t position_at(const Job *job, size_t i, ptrdiff_t size) {
    int64_t index = scalar_to_integer(scalar_load(operand(job->value, 1)->type->element, job->operands[1], i));
    if (index < -size || index >= size) return -1;
    return (ptrdiff_t)(index < 0 ? index + size : index);
}

static ModelStatus gather(const Job *job) {
    const Value *x = operand(job->value, 0);
    const Type *indices = operand(job->value, 1)->type;
    int axis = (int)job->value->attributes[GATHER_AXIS].integer;
    ptrdiff_t size = dimension(x, axis), item = volume(x, axis + 1, tensor_rank(x)) * job->size;
    char *to = job->result;
    for (ptrdiff_t outer = 0, end = volume(x, 0, axis); outer < end; outer++) {
        for (size_t i = 0; i < (size_t)indices->element_count; i++, to += item) {
            ptrdiff_t index = position_at(job, i, size);
            if (index < 0) return MODEL_INDEX_OUT_OF_RANGE;
            memcpy(to, (const char *)job->operands[0] + (outer * size + index) * item, (size_t)item);
        }
    }
    return MODEL_OK;
}

typedef struct Ranked {
    int64_t key, position;
} Ranked;

static int compare_ranked(const void *left, const void *right) {
    const Ranked *x = left, *y = right;
    if (x->key != y->key) return x->key < y->key ? -1 : 1;
    return (x->position > y->position) - (x->position < y->position);
}

static void sort(const Job *job) {
    Element element = job->value->type->element;
    int last = tensor_rank(job->value) - 1;
    size_t length = (size_t)dimension(operand(job->value, 0), last), kept = (size_t)dimension(job->value, last);
    ArenaMark mark = arena_mark(job->module->scratch);
    Ranked *ranked = NEW_ARRAY(job->module->scratch, Ranked, length);
    for (size_t row = 0, end = (size_t)volume(job->value, 0, last); row < end; row++) {
        for (size_t i = 0; i < length; i++)
            ranked[i] =
                (Ranked){scalar_to_integer(scalar_load(element, job->operands[0], row * length + i)), (int64_t)i};
        qsort(ranked, length, sizeof *ranked, compare_ranked);
        for (size_t i = 0; i < kept; i++)
            scalar_store(job->result, row * kept + i, scalar_from_integer(element, ranked[i].position));
    }
    arena_release(job->module->scratch, mark);
}

// ---- Arithmetic

static Scalar load(const Job *job, const char *place) { return scalar_load(job->value->type->element, place, 0); }

static float load_f32(const char *place) { return scalar_f32(scalar_load(ELEMENT_F32, place, 0)); }

static Scalar combine(Opcode code, Scalar x, Scalar y) {
    switch (code) {
    case OP_COPY: return y;
    case OP_ADD: return scalar_arithmetic('+', x, y);
    case OP_MUL: return scalar_arithmetic('*', x, y);
    case OP_MIN: return scalar_min(x, y);
    case OP_MAX: return scalar_max(x, y);
    case OP_AND: return scalar_and(x, y);
    default: return scalar_or(x, y);
    }
}

// Pairs of elements to multiply.
typedef struct Pairs {
    ptrdiff_t count, x_stride, y_stride;
} Pairs;

// Adds the products to `sum` one after another, rounding each product and each sum.
static Scalar add_products(Scalar sum, const char *x, const char *y, Pairs pairs) {
    if (sum.element == ELEMENT_F32) { // the same loop, several times as fast
        float total = scalar_f32(sum);
        for (ptrdiff_t i = 0; i < pairs.count; i++)
            total += (float)(load_f32(x + i * pairs.x_stride) * load_f32(y + i * pairs.y_stride));
        return scalar_from_f32(total);
    }
    for (ptrdiff_t i = 0; i < pairs.count; i++) {
        Scalar left = scalar_load(sum.element, x + i * pairs.x_stride, 0);
        Scalar right = scalar_load(sum.element, y + i * pairs.y_stride, 0);
        sum = combine(OP_ADD, sum, combine(OP_MUL, left, right));
    }
    return sum;
}

// ---- Combining rows in order

static void combine_rows(const Job *job, Opcode code, char *to, const char *x, const char *y, ptrdiff_t bytes) {
    for (ptrdiff_t i = 0; i < bytes; i += job->size)
        scalar_store(to + i, 0, combine(code, load(job, x + i), load(job, y + i)));
}

static ModelStatus scatter(const Job *job) {
    ptrdiff_t row = volume(job->value, 1, tensor_rank(job->value)) * job->size;
    memcpy(job->result, job->operands[0], type_bytes(job->value->type));
    for (ptrdiff_t i = 0; i < dimension(operand(job->value, 1), 0); i++) {
        ptrdiff_t index = position_at(job, (size_t)i, dimension(job->value, 0));
        if (index < 0) return MODEL_INDEX_OUT_OF_RANGE;
        char *to = job->result + index * row;
        combine_rows(job, (Opcode)job->value->attributes[SCATTER_COMBINE].integer, to, to,
                     (const char *)job->operands[2] + i * row, row);
    }
    return MODEL_OK;
}

static void scan(const Job *job) {
    int axis = (int)job->value->attributes[SCAN_AXIS].integer;
    ptrdiff_t row = volume(job->value, axis + 1, tensor_rank(job->value)) * job->size;
    memcpy(job->result, job->operands[0], type_bytes(job->value->type));
    for (ptrdiff_t i = 0, end = volume(job->value, 0, axis + 1); i < end; i++) {
        char *to = job->result + i * row;
        if (i % dimension(job->value, axis))
            combine_rows(job, (Opcode)job->value->attributes[SCAN_COMBINE].integer, to, to - row, to, row);
    }
}

// ---- Combining elements. The first operand is not empty.

static void reduce(const Job *job) {
    const Value *x = operand(job->value, 0);
    const List *axes = job->value->attributes[REDUCE_AXES].list;

    // With the reduced axes last, each result takes a run of whole rows.
    int64_t permutation[MAX_RANK] = {0};
    int placed = 0;
    for (int axis = 0; axis < tensor_rank(x); axis++)
        if (list_find(axes, axis) < 0) permutation[placed++] = axis;
    for (size_t i = 0; i < axes->count; i++) permutation[placed++] = axes->items[i];
    char *next = arena_allocate_uninitialized(job->module->scratch, (size_t)x->type->element_count, (size_t)job->size);
    permute(job, permutation, next);
    ptrdiff_t length = dimension(x, (int)axes->items[axes->count - 1]);
    int64_t results = job->value->type->element_count, rows = x->type->element_count / results / length;

    for (size_t i = 0; i < (size_t)results; i++) {
        Scalar lanes[REDUCTION_LANES];
        for (int k = 0; k < REDUCTION_LANES; k++) lanes[k] = job->identity;
        for (int64_t row = 0; row < rows; row++)
            for (ptrdiff_t k = 0; k < length; k++, next += job->size)
                lanes[k % REDUCTION_LANES] = combine(job->combine, lanes[k % REDUCTION_LANES], load(job, next));
        for (int half = REDUCTION_LANES / 2; half; half /= 2)
            for (int k = 0; k < half; k++) lanes[k] = combine(job->combine, lanes[k], lanes[k + half]);
        scalar_store(job->result, i, lanes[0]);
    }
}

// Sums `count` vectors of neighbouring results at once, each in the order of `add_products`.
static inline __attribute__((always_inline)) void sum_vectors(char *sums, const char *x, const char *y, Pairs pairs,
                                                              int count) {
    Floats totals[WIDEST_SUM] = {0};
    for (ptrdiff_t i = 0; i < pairs.count; i++) {
        float factor = load_f32(x + i * pairs.x_stride);
#pragma GCC unroll 4
        for (int k = 0; k < count; k++) {
            Floats others;
            memcpy(&others, y + i * pairs.y_stride + k * (ptrdiff_t)sizeof others, sizeof others);
            totals[k] += factor * others;
        }
    }
#pragma GCC unroll 4
    for (int k = 0; k < count; k++) {
        FloatBits is_number = totals[k] == totals[k]; // NOLINT(misc-redundant-expression)
        FloatBits bits =
            ((FloatBits)totals[k] & is_number) | ((int32_t)scalar_from_f32(__builtin_nanf("")).bits & ~is_number);
        memcpy(sums + k * (ptrdiff_t)sizeof bits, &bits, sizeof bits);
    }
}

static void multiply_row(const Job *job, char *sums, const char *x, const char *y, ptrdiff_t bytes, Pairs pairs) {
    const ptrdiff_t narrow = sizeof(Floats), wide = WIDEST_SUM * narrow;
    ptrdiff_t done = 0;
    if (job->identity.element == ELEMENT_F32) {
        for (; done + wide <= bytes; done += wide) sum_vectors(sums + done, x, y + done, pairs, WIDEST_SUM);
        for (; done + narrow <= bytes; done += narrow) sum_vectors(sums + done, x, y + done, pairs, 1);
    }
    for (; done < bytes; done += job->size)
        scalar_store(sums + done, 0, add_products(job->identity, x, y + done, pairs));
}

// Every row meets one panel of columns at a time, which is copied together so that it stays in the cache.
static void matmul(const Job *job) {
    int rank = tensor_rank(job->value);
    ptrdiff_t rows = dimension(job->value, rank - 2), depth = dimension(operand(job->value, 0), rank - 1);
    ptrdiff_t size = job->size, row_bytes = dimension(job->value, rank - 1) * size;
    ptrdiff_t width =
        (ptrdiff_t)smaller(row_bytes, round_up(divide_up(PANEL_BYTES, depth), WIDEST_SUM * sizeof(Floats)));
    char *panel = arena_allocate_uninitialized(job->module->scratch, (size_t)depth, (size_t)width);
    for (ptrdiff_t batch = 0, end = volume(job->value, 0, rank - 2); batch < end; batch++) {
        const char *x = job->operands[0], *y = (const char *)job->operands[1] + batch * depth * row_bytes;
        for (ptrdiff_t start = 0; start < row_bytes; start += width) {
            ptrdiff_t bytes = (ptrdiff_t)smaller(width, row_bytes - start);
            copy_strided(panel, y + start, (CopyAxis[]){{depth, bytes, row_bytes}, {bytes, 1, 1}}, 2, 1);
            for (ptrdiff_t row = batch * rows; row < (batch + 1) * rows; row++)
                multiply_row(job, job->result + row * row_bytes + start, x + row * depth * size, panel, bytes,
                             (Pairs){depth, size, bytes});
        }
    }
}

// A place of a window that is not padding, in bytes from the start of the input's channel and of the window.
typedef struct Tap {
    ptrdiff_t input, window;
} Tap;

// A window on its way over the spatial axes.
typedef struct Slider {
    const int64_t *window;
    const Attribute *sliding; // the strides, the dilations and the low padding
    int64_t position[MAX_RANK];
    ARRAY(Tap) taps; // at that position, in row-major order
} Slider;

static void find_taps(const Job *job, Slider *slider) {
    const int64_t *strides = slider->sliding[0].list->items, *dilations = slider->sliding[1].list->items;
    const int64_t *low = slider->sliding[2].list->items, *sizes = operand(job->value, 0)->type->shape->items + 2;
    int spatial = tensor_rank(job->value) - 2;
    int64_t corner[MAX_RANK], first[MAX_RANK], counts[MAX_RANK], index[MAX_RANK] = {0};
    slider->taps.count = 0;
    for (int i = 0; i < spatial; i++) {
        corner[i] = slider->position[i] * strides[i] - low[i];
        first[i] = larger(0, divide_up(-corner[i], dilations[i]));
        counts[i] = smaller(slider->window[i], divide_up(sizes[i] - corner[i], dilations[i])) - first[i];
        if (counts[i] <= 0) return;
    }
    do {
        int64_t input = 0, window = 0;
        for (int i = 0; i < spatial; i++) {
            input = input * sizes[i] + corner[i] + (first[i] + index[i]) * dilations[i];
            window = window * slider->window[i] + first[i] + index[i];
        }
        ARRAY_PUSH(job->module->scratch, &slider->taps,
                   (Tap){(ptrdiff_t)input * job->size, (ptrdiff_t)window * job->size});
    } while (advance(index, counts, spatial));
}

static bool slide_on(const Job *job, Slider *slider) {
    return advance(slider->position, job->value->type->shape->items + 2, tensor_rank(job->value) - 2);
}

static ptrdiff_t channel_bytes(const Job *job, const Value *x) { return volume(x, 2, tensor_rank(x)) * job->size; }

static void window(const Job *job) {
    ptrdiff_t input_bytes = channel_bytes(job, operand(job->value, 0)), output_bytes = channel_bytes(job, job->value);
    Slider slider = {.window = items(job, WINDOW_SIZES), .sliding = &job->value->attributes[WINDOW_STRIDES]};
    char *pixel = job->result;
    do {
        find_taps(job, &slider);
        for (ptrdiff_t channel = 0, end = volume(job->value, 0, 2); channel < end; channel++) {
            const char *input = (const char *)job->operands[0] + channel * input_bytes;
            Scalar total = job->identity;
            for (size_t i = 0; i < slider.taps.count; i++)
                total = combine(job->combine, total, load(job, input + slider.taps.items[i].input));
            scalar_store(pixel + channel * output_bytes, 0, total);
        }
        pixel += job->size;
    } while (slide_on(job, &slider));
}

static void conv(const Job *job) {
    const Value *x = operand(job->value, 0), *weights = operand(job->value, 1);
    ptrdiff_t groups = (ptrdiff_t)job->value->attributes[CONV_GROUPS].integer;
    ptrdiff_t outputs = dimension(weights, 0), group_outputs = outputs / groups, group_inputs = dimension(weights, 1);
    ptrdiff_t input_bytes = channel_bytes(job, x), output_bytes = channel_bytes(job, job->value);
    ptrdiff_t window_bytes = channel_bytes(job, weights);
    Pairs pairs = {group_inputs, input_bytes, window_bytes};
    Slider slider = {.window = weights->type->shape->items + 2, .sliding = &job->value->attributes[CONV_STRIDES]};
    char *pixel = job->result;
    do {
        find_taps(job, &slider);
        // `channel` runs through all images of the batch.
        for (ptrdiff_t channel = 0, end = volume(job->value, 0, 2); channel < end; channel++) {
            const char *input = (const char *)job->operands[0] + channel / group_outputs * group_inputs * input_bytes;
            const char *filter = (const char *)job->operands[1] + channel % outputs * group_inputs * window_bytes;
            Scalar sum = job->identity;
            for (size_t i = 0; i < slider.taps.count; i++)
                sum =
                    add_products(sum, input + slider.taps.items[i].input, filter + slider.taps.items[i].window, pairs);
            scalar_store(pixel + channel * output_bytes, 0, sum);
        }
        pixel += job->size;
    } while (slide_on(job, &slider));
}

static void convert_all(Element from, const void *source, Element to, void *result, int64_t count) {
    for (size_t i = 0; i < (size_t)count; i++)
        scalar_store(result, i, scalar_convert(to, scalar_load(from, source, i)));
}

// Sixteen-bit floats are combined in f32, and rounded once.
static void combine_halves(const Job *job, void (*loop)(const Job *job)) {
    Arena *scratch = job->module->scratch;
    const Type *type = job->value->type;
    Value value = *job->value;
    value.type = type_with_element(job->module, type, ELEMENT_F32);
    void *operands[2] = {0};
    for (size_t i = 0; i < value.operand_count; i++) {
        int64_t count = operand(&value, i)->type->element_count;
        operands[i] = NEW_ARRAY(scratch, float, (size_t)count);
        convert_all(type->element, job->operands[i], ELEMENT_F32, operands[i], count);
    }
    Job wide = {job->module,
                &value,
                (const void *const *)operands,
                arena_allocate(scratch, 1, type_bytes(value.type)),
                sizeof(float),
                job->combine,
                scalar_convert(ELEMENT_F32, job->identity)};
    loop(&wide);
    convert_all(ELEMENT_F32, wide.result, type->element, job->result, type->element_count);
}

static void combine_with(Job *job, int64_t code, void (*loop)(const Job *job)) {
    const Type *type = job->value->type;
    job->combine = (Opcode)code;
    job->identity = combine_identity(job->combine, type->element);
    if (!operand(job->value, 0)->type->element_count) {
        for (size_t i = 0; i < (size_t)type->element_count; i++) scalar_store(job->result, i, job->identity);
        return;
    }
    ArenaMark mark = arena_mark(job->module->scratch);
    if (type->element == ELEMENT_F16 || type->element == ELEMENT_BF16)
        combine_halves(job, loop);
    else
        loop(job);
    arena_release(job->module->scratch, mark);
}

ModelStatus reference_compute(Module *module, const Value *value, const void *const *operands, void *result) {
    if (!value->type->element_count) return MODEL_OK;
    Job job = {module, value, operands, result, .size = (ptrdiff_t)element_bytes(value->type->element)};
    switch (value->op->code) {
    case OP_RESHAPE: memcpy(result, operands[0], type_bytes(value->type)); break;
    case OP_TRANSPOSE: permute(&job, items(&job, TRANSPOSE_PERMUTATION), result); break;
    case OP_BROADCAST: broadcast(&job); break;
    case OP_SLICE: slice(&job); break;
    case OP_PAD: pad(&job); break;
    case OP_CONCAT: concat(&job); break;
    case OP_GATHER: return gather(&job);
    case OP_SCATTER: return scatter(&job);
    case OP_SCAN: scan(&job); break;
    case OP_SORT: sort(&job); break;
    case OP_REDUCE: combine_with(&job, value->attributes[REDUCE_COMBINE].integer, reduce); break;
    case OP_WINDOW: combine_with(&job, value->attributes[WINDOW_COMBINE].integer, window); break;
    case OP_MATMUL: combine_with(&job, OP_ADD, matmul); break;
    case OP_CONV: combine_with(&job, OP_ADD, conv); break;
    default: session_fail_internal(module->session, "'%s' has no reference loop", value->op->name);
    }
    return MODEL_OK;
}
