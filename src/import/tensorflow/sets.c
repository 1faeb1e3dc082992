// The ops whose result's size depends on their operands' values, which must therefore be known.
#include "import/lower/index.h"
#include "import/tensorflow/item.h"
#include "ir/evaluate.h"

static Value *indices_literal(const TfStep *step, const int64_t *indices, int64_t count) {
    return tf_integers_literal(step, "out_idx", (Shape){1, {count}}, indices);
}

static Value *where(const TfStep *step) {
    Value *x = tf_input(step, 0);
    int64_t total = x->type->element_count, count = 0;
    int rank = tensor_rank(x);
    int64_t *found = lower_allocate_table(step->builder, total);
    const void *elements = tf_known_elements(step, x, "condition");
    for (int64_t i = 0; i < total; i++)
        if (scalar_convert(ELEMENT_BOOL, scalar_load(x->type->element, elements, (size_t)i)).bits) found[count++] = i;
    int64_t *points = lower_allocate_table(step->builder, count * rank);
    for (int64_t i = 0; i < count; i++) {
        for (int axis = rank; axis--; found[i] /= tensor_dimension(x, axis))
            points[i * rank + axis] = found[i] % tensor_dimension(x, axis);
    }
    return lower_literal(step->builder, ELEMENT_I64, (Shape){2, {count, rank}}, points);
}

// For each element of a vector, the position of the first that equals it.
static int64_t *first_occurrences(const TfStep *step, Value *x) {
    Builder *builder = step->builder;
    int64_t count = x->type->element_count, *first = lower_allocate_table(builder, count);
    if (!count) return first;
    tf_known_elements(step, x, "x");
    Value *positions = lower_sort(builder, x, 0, count, false), *sorted = tensor_gather(builder, x, positions, 0);
    Value *later = lower_part(builder, sorted, 0, 1, count - 1);
    const uint8_t *repeats =
        evaluate_known(tensor_binary(builder, OP_EQ, lower_part(builder, sorted, 0, 0, count - 1), later));
    const int64_t *order = evaluate_known(positions);
    for (int64_t i = 0; i < count; i++) first[order[i]] = i && repeats[i - 1] ? first[order[i - 1]] : order[i];
    return first;
}

// The parameter says whether it counts them too.
static Value *unique(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, 1);
    int64_t total = x->type->element_count, count = 0, *groups = first_occurrences(step, x);
    int64_t *kept = lower_allocate_table(step->builder, total), *sizes = lower_allocate_table(step->builder, total);
    for (int64_t i = 0; i < total; i++) {
        bool is_first = groups[i] == i;
        if (is_first) kept[count] = i;
        groups[i] = is_first ? count++ : groups[groups[i]];
        sizes[groups[i]]++;
    }
    tf_set_output(step, 1, indices_literal(step, groups, total));
    if (step->parameter) tf_set_output(step, 2, indices_literal(step, sizes, count));
    return tensor_gather(step->builder, x, lower_indices(step->builder, kept, count), 0);
}

static Value *difference(const TfStep *step) {
    Value *x = tf_input_of_rank(step, 0, 1, 1), *y = tf_input_of_rank(step, 1, 1, 1);
    const int64_t *first = first_occurrences(step, tensor_concat(step->builder, (Value *[]){y, x}, 2, 0));
    int64_t excluded = y->type->element_count, count = 0;
    int64_t *kept = lower_allocate_table(step->builder, x->type->element_count);
    for (int64_t i = 0; i < x->type->element_count; i++)
        if (first[excluded + i] >= excluded) kept[count++] = i;
    tf_set_output(step, 1, indices_literal(step, kept, count));
    return tensor_gather(step->builder, x, lower_indices(step->builder, kept, count), 0);
}

const TfOperator tf_sets_operators[] = {
    {"ListDiff", difference, 0},
    {"Unique", unique, false},
    {"UniqueWithCounts", unique, true},
    {"Where", where, 0},
    {0},
};
