// The ops that join, part, surround and reverse tensors.
#include "base/integer.h"
#include "import/lower/index.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

enum { MAX_PARTS = 1 << 17 };

// ---- Joining

static Value **parts_like(const TfStep *step, size_t first, size_t count, TfItem like) {
    Value **parts = NEW_ARRAY(&step->session->scratch, Value *, count);
    for (size_t i = 0; i < count; i++) parts[i] = tf_input_like(step, first + i, like);
    return parts;
}

// The parameter says whether the axis comes before the parts.
static Value *concat(const TfStep *step) {
    size_t first = (size_t)step->parameter;
    TfItem x = tf_numbers_input(step, first);
    size_t count = tf_input_count(step) - 1;
    int axis = tf_axis_input(step, first ? 0 : count, tf_item_rank(x));
    return tf_give(step, 0, x, tensor_concat(step->builder, parts_like(step, first, count, x), count, axis));
}

static Value *concat_offset(const TfStep *step) {
    Shape offset = {.rank = tf_shape_input(step, 1, "shape").rank};
    int axis = tf_axis_input(step, 0, offset.rank);
    for (size_t i = 1; i < tf_input_count(step); i++) {
        tf_set_output(step, i - 1, tf_integers_literal(step, "shape_type", (Shape){1, {offset.rank}}, offset.sizes));
        int64_t size = tf_counted_integers(step, i, "shape", offset.rank)[axis];
        if (__builtin_add_overflow(offset.sizes[axis], size, &offset.sizes[axis]))
            session_fail(step->session, "its shapes are too large");
    }
    return NULL;
}

static Value *pack(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    size_t count = tf_input_count(step);
    int axis = checked_axis(step->session, tf_integer(step, "axis", 0), tf_item_rank(x) + 1);
    return tf_give(step, 0, x, lower_stack(step->builder, parts_like(step, 0, count, x), count, axis));
}

// ---- Parting

_Noreturn static void refuse_parts(const TfStep *step, TfItem x, int axis, int64_t count) {
    session_fail(step->session, "cannot split axis %d of %s into these %" PRId64 " parts", axis,
                 lower_type_text(x.tensor), count);
}

static Value *unpack(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    int axis = checked_axis(step->session, tf_integer(step, "axis", 0), tf_item_rank(x));
    int64_t size = tensor_dimension(x.tensor, axis), count = tf_integer(step, "num", size);
    if (count != size || count > MAX_PARTS) refuse_parts(step, x, axis, count);
    for (int64_t i = 0; i < count; i++) tf_give(step, (size_t)i, x, lower_element(step->builder, x.tensor, axis, i));
    return NULL;
}

static Value *split(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 1);
    int axis = tf_axis_input(step, 0, tf_item_rank(x));
    int64_t total = tensor_dimension(x.tensor, axis), count = tf_integer(step, "num_split", 0);
    if (count < 1 || count > MAX_PARTS || total % count) refuse_parts(step, x, axis, count);
    for (int64_t i = 0, size = total / count; i < count; i++)
        tf_give(step, (size_t)i, x, lower_part(step->builder, x.tensor, axis, i * size, size));
    return NULL;
}

// One size may be -1, for what the others leave.
static Value *split_by_sizes(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    List sizes = tf_known_integers(step, 1, "size_splits");
    int axis = tf_axis_input(step, 2, tf_item_rank(x)), open = 0;
    int64_t rest = tensor_dimension(x.tensor, axis), start = 0;
    for (size_t i = 0; i < sizes.count; i++) {
        open += sizes.items[i] == -1;
        if (sizes.items[i] < -1 || sizes.items[i] > rest || open > 1) refuse_parts(step, x, axis, (int64_t)sizes.count);
        rest -= larger(sizes.items[i], 0);
    }
    if ((rest && !open) || sizes.count > MAX_PARTS) refuse_parts(step, x, axis, (int64_t)sizes.count);
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t size = sizes.items[i] < 0 ? rest : sizes.items[i];
        tf_give(step, i, x, lower_part(step->builder, x.tensor, axis, start, size));
        start += size;
    }
    return NULL;
}

// ---- Surrounding

static Value *padded(const TfStep *step, PadMode mode, Value *fill) {
    TfItem x = tf_numbers_input(step, 0);
    const int64_t *amounts = tf_counted_integers(step, 1, "paddings", 2 * tf_item_rank(x));
    int64_t low[MAX_RANK] = {0}, high[MAX_RANK] = {0};
    for (int axis = 0; axis < tf_item_rank(x); axis++) {
        low[axis] = *amounts++;
        high[axis] = *amounts++;
        if (smaller(low[axis], high[axis]) < 0) session_fail(step->session, "'paddings' holds a negative number");
    }
    if (!fill) fill = lower_number(step->builder, x.tensor->type->element, 0);
    return tf_give(step, 0, x, lower_pad(step->builder, x.tensor, mode, fill, low, high));
}

static Value *pad(const TfStep *step) {
    return padded(step, PAD_CONSTANT, tf_optional_input(step, 2) ? tf_scalar_input(step, 2) : NULL);
}

static Value *mirror_pad(const TfStep *step) {
    static const char *const modes[] = {"REFLECT", "SYMMETRIC", NULL};
    return padded(step, tf_choice(step, "mode", modes) ? PAD_SYMMETRIC : PAD_REFLECT, NULL);
}

// ---- Reversing and rolling

static Value *reversed(const TfStep *step, TfItem x, const bool *along) {
    for (int axis = 0; axis < tf_item_rank(x); axis++)
        if (along[axis]) x.tensor = lower_reverse(step->builder, x.tensor, axis);
    return tf_give(step, 0, x, x.tensor);
}

static Value *reverse_by_flags(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Value *flags = tf_input(step, 1);
    if (flags->type->element != ELEMENT_BOOL || flags->type->element_count != tf_item_rank(x))
        session_fail(step->session, "'dims' cannot be %s", lower_type_text(flags));
    const uint8_t *bytes = tf_known_elements(step, flags, "dims");
    bool along[MAX_RANK] = {0};
    for (int axis = 0; axis < tf_item_rank(x); axis++) along[axis] = bytes[axis];
    return reversed(step, x, along);
}

static Value *reverse(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Axes axes = checked_axes(step->session, tf_known_integers(step, 1, "axis"), tf_item_rank(x));
    return reversed(step, x, axes.has);
}

static Value *reverse_sequence(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    Shape shape = tf_item_shape(x);
    int time = checked_axis(step->session, tf_integer(step, "seq_dim", 0), shape.rank);
    int batch = checked_axis(step->session, tf_integer(step, "batch_dim", 0), shape.rank);
    if (time == batch) session_fail(step->session, "'seq_dim' and 'batch_dim' are the same axis");
    shape.rank = (int)larger(time, batch) + 1;
    Value *lengths = tensor_convert(step->builder, tf_input_of_rank(step, 1, 1, 1), ELEMENT_I64);
    lengths = lower_along(step->builder, lengths, batch, shape);
    return tf_give(step, 0, x, lower_reverse_sequences(step->builder, x.tensor, lengths, time));
}

// A negative remainder counts from the end, as the modulus does.
static Value *roll(const TfStep *step) {
    Builder *builder = step->builder;
    TfItem x = tf_numbers_input(step, 0);
    List axes = tf_known_integers(step, 2, "axis");
    Value *shifts = tensor_convert(builder, tf_indices_input(step, 1), ELEMENT_I64);
    shifts = lower_reshape(builder, shifts, (Shape){1, {(int64_t)axes.count}});
    for (size_t i = 0; i < axes.count && x.tensor->type->element_count; i++) {
        int axis = checked_axis(step->session, axes.items[i], tf_item_rank(x));
        int64_t size = tensor_dimension(x.tensor, axis);
        Value *places = lower_count_along(builder, 0, (Shape){1, {size}}, 1);
        places = tensor_binary(builder, OP_SUB, places, lower_element(builder, shifts, 0, (int64_t)i));
        x.tensor = tensor_gather(builder, x.tensor, lower_with_number(builder, OP_REM, places, (double)size), axis);
    }
    return tf_give(step, 0, x, x.tensor);
}

const TfOperator tf_joining_operators[] = {
    {"Concat", concat, true},
    {"ConcatOffset", concat_offset, 0},
    {"ConcatV2", concat, false},
    {"MirrorPad", mirror_pad, 0},
    {"Pack", pack, 0},
    {"Pad", pad, 0},
    {"PadV2", pad, 0},
    {"Reverse", reverse_by_flags, 0},
    {"ReverseSequence", reverse_sequence, 0},
    {"ReverseV2", reverse, 0},
    {"Roll", roll, 0},
    {"Split", split, 0},
    {"SplitV", split_by_sizes, 0},
    {"Unpack", unpack, 0},
    {0},
};
