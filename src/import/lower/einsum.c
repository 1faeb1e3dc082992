// Each operand first loses its axes of size 1, which settles broadcasting, and its repeated labels, by taking
// diagonals. Then each product is one `matmul`, and a label is summed away as soon as nothing later has it.
#include "import/lower/math.h"

#include <string.h>

// The labels below MAX_RANK are the axes of an ellipsis, aligned at the last. The letters follow, in ASCII's order.
enum { LETTERS = 26, LABEL_COUNT = MAX_RANK + 2 * LETTERS };
typedef uint64_t LabelSet;
_Static_assert(LABEL_COUNT <= 64, "a set of labels is one word");

typedef struct Labels {
    int count;
    int items[MAX_RANK];
} Labels;

typedef struct Term {
    Value *value;
    Labels labels;
} Term;

typedef struct Einsum {
    Builder *builder;
    const char *next; // in the equation
    int64_t sizes[LABEL_COUNT];
    LabelSet seen, repeated;
} Einsum;

static LabelSet only(int label) { return (LabelSet)1 << label; }

static void require(const Einsum *einsum, bool holds, const char *problem) {
    if (!holds) session_fail(builder_module(einsum->builder)->session, "the equation %s", problem);
}

static void add_label(const Einsum *einsum, Labels *labels, int label) {
    require(einsum, labels->count < MAX_RANK, "needs a tensor with too many axes");
    labels->items[labels->count++] = label;
}

static LabelSet set_of(Labels labels) {
    LabelSet set = 0;
    for (int i = 0; i < labels.count; i++) set |= only(labels.items[i]);
    return set;
}

// `labels.count` if it is not there.
static int place_of(Labels labels, int label) {
    int place = 0;
    while (place < labels.count && labels.items[place] != label) place++;
    return place;
}

static Labels among(Labels labels, LabelSet set) {
    Labels result = {0};
    for (int i = 0; i < labels.count; i++)
        if (set & only(labels.items[i])) result.items[result.count++] = labels.items[i];
    return result;
}

static Labels joined(const Einsum *einsum, Labels left, Labels right) {
    for (int i = 0; i < right.count; i++) add_label(einsum, &left, right.items[i]);
    return left;
}

static Shape shape_for(const Einsum *einsum, Labels labels) {
    Shape shape = {0};
    for (int i = 0; i < labels.count; i++) shape_append(&shape, einsum->sizes[labels.items[i]]);
    return shape;
}

// ---- The equation

static bool take(Einsum *einsum, const char *token) {
    einsum->next += strspn(einsum->next, " ");
    if (strncmp(einsum->next, token, strlen(token)) != 0) return false;
    einsum->next += strlen(token);
    return true;
}

static Labels read_letters(Einsum *einsum) {
    Labels labels = {0};
    for (;; einsum->next++) {
        char letter = *einsum->next;
        if (letter >= 'A' && letter <= 'Z')
            add_label(einsum, &labels, MAX_RANK + letter - 'A');
        else if (letter >= 'a' && letter <= 'z')
            add_label(einsum, &labels, MAX_RANK + LETTERS + letter - 'a');
        else if (letter != ' ')
            return labels;
    }
}

// An ellipsis fills an operand's labels up to its rank. In the result, for which `x` is null, it is all that were seen.
static Labels read_labels(Einsum *einsum, const Value *x) {
    Labels labels = read_letters(einsum);
    if (!take(einsum, "...")) return labels;
    Labels after = read_letters(einsum);
    int width = x ? tensor_rank(x) - labels.count - after.count : __builtin_popcountll(einsum->seen % only(MAX_RANK));
    for (int label = MAX_RANK - width; label < MAX_RANK; label++) add_label(einsum, &labels, label);
    return joined(einsum, labels, after);
}

static Term read_operand(Einsum *einsum, Value *x) {
    Labels labels = read_labels(einsum, x);
    require(einsum, labels.count == tensor_rank(x), "does not have one label for each axis of an operand");
    for (int axis = 0; axis < labels.count; axis++) {
        int label = labels.items[axis];
        int64_t size = tensor_dimension(x, axis), *known = &einsum->sizes[label];
        if (!(einsum->seen & only(label)) || *known == 1) *known = size;
        require(einsum, size == *known || size == 1, "gives one label to axes of different sizes");
        einsum->repeated |= einsum->seen & only(label);
        einsum->seen |= only(label);
    }
    return (Term){x, labels};
}

static Labels read_result(Einsum *einsum) {
    Labels labels = {0};
    if (take(einsum, "->")) {
        labels = read_labels(einsum, NULL);
    } else {
        for (int label = 0; label < LABEL_COUNT; label++)
            if (einsum->seen & only(label) && (label < MAX_RANK || !(einsum->repeated & only(label))))
                add_label(einsum, &labels, label);
    }
    require(einsum, !*einsum->next, "is malformed, or has more terms than there are operands");
    LabelSet set = set_of(labels);
    require(einsum, !(set & ~einsum->seen), "gives the result a label that no operand has");
    require(einsum, __builtin_popcountll(set) == labels.count, "repeats a label in the result");
    return labels;
}

// ---- The terms

static Term simplified(const Einsum *einsum, Term term) {
    Builder *builder = einsum->builder;
    Labels wide = {0}, distinct = {0};
    for (int axis = 0; axis < term.labels.count; axis++)
        if (tensor_dimension(term.value, axis) != 1) add_label(einsum, &wide, term.labels.items[axis]);
    Value *x = lower_reshape(builder, lower_widen(builder, term.value), shape_for(einsum, wide));
    for (int i = 0; i < wide.count; i++) {
        int label = wide.items[i], place = place_of(distinct, label);
        if (place == distinct.count) {
            add_label(einsum, &distinct, label);
            continue;
        }
        x = lower_merge_axes(builder, lower_move_axis(builder, x, distinct.count, place + 1), place);
        x = lower_slice_along(builder, x, place, 0, einsum->sizes[label] + 1, einsum->sizes[label]);
    }
    return (Term){x, distinct};
}

static Term summed_to(const Einsum *einsum, Term term, LabelSet kept) {
    bool reduced[MAX_RANK] = {0};
    for (int axis = 0; axis < term.labels.count; axis++) reduced[axis] = !(kept & only(term.labels.items[axis]));
    return (Term){lower_reduce(einsum->builder, REDUCE_SUM, term.value, reduced, false), among(term.labels, kept)};
}

static Value *arranged(const Einsum *einsum, Term term, Labels order) {
    int64_t permutation[MAX_RANK] = {0};
    for (int axis = 0; axis < order.count; axis++) permutation[axis] = place_of(term.labels, order.items[axis]);
    return tensor_transpose(einsum->builder, term.value, permutation);
}

static int64_t size_of(const Einsum *einsum, Labels labels) {
    int64_t size = 1;
    for (int i = 0; i < labels.count; i++) size *= einsum->sizes[labels.items[i]];
    return size;
}

// The batch axes stay apart where there is room, since merging them may take a copy.
static Value *as_matrices(const Einsum *einsum, Term term, Labels batch, Labels rows, Labels columns) {
    Shape shape = batch.count + 2 <= MAX_RANK ? shape_for(einsum, batch) : (Shape){1, {size_of(einsum, batch)}};
    shape_append(&shape, size_of(einsum, rows));
    shape_append(&shape, size_of(einsum, columns));
    Labels order = joined(einsum, joined(einsum, batch, rows), columns);
    return lower_reshape(einsum->builder, arranged(einsum, term, order), shape);
}

static Term product(const Einsum *einsum, Term left, Term right, LabelSet kept) {
    Builder *builder = einsum->builder;
    LabelSet shared = set_of(left.labels) & set_of(right.labels);
    left = summed_to(einsum, left, kept | shared);
    right = summed_to(einsum, right, kept | shared);
    Labels batch = among(left.labels, shared & kept), inner = among(left.labels, shared & ~kept);
    Labels rows = among(left.labels, ~shared), columns = among(right.labels, ~shared);
    Value *x = as_matrices(einsum, left, batch, rows, inner), *y = as_matrices(einsum, right, batch, inner, columns);
    Value *result = inner.count ? tensor_matmul(builder, x, y) : tensor_binary(builder, OP_MUL, x, y);
    Labels labels = joined(einsum, joined(einsum, batch, rows), columns);
    return (Term){lower_reshape(builder, result, shape_for(einsum, labels)), labels};
}

Value *lower_einsum(Builder *builder, const char *equation, Value *const *operands, size_t count) {
    Arena *scratch = builder_module(builder)->scratch;
    Einsum einsum = {.builder = builder, .next = equation};
    Term *terms = NEW_ARRAY(scratch, Term, count);
    for (size_t i = 0; i < count; i++) {
        require(&einsum, !i || take(&einsum, ","), "is malformed, or has fewer terms than there are operands");
        terms[i] = read_operand(&einsum, operands[i]);
    }
    Labels labels = read_result(&einsum);

    LabelSet *needed_after = NEW_ARRAY(scratch, LabelSet, count), needed = set_of(labels);
    for (size_t i = count; i--;) {
        terms[i] = simplified(&einsum, terms[i]);
        needed_after[i] = needed;
        needed |= set_of(terms[i].labels);
    }
    Term result = summed_to(&einsum, terms[0], needed_after[0]);
    for (size_t i = 1; i < count; i++) result = product(&einsum, result, terms[i], needed_after[i]);
    Value *y = arranged(&einsum, result, among(labels, set_of(result.labels)));
    return tensor_convert(builder, lower_reshape(builder, y, shape_for(&einsum, labels)), operands[0]->type->element);
}
