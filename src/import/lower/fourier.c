// Mixed-radix Cooley-Tukey in Stockham's order, which needs no final permutation. A stage is a `matmul` with the known
// matrix of a small transform, where a complex number is a real 2x2 block, and then an element-wise product with the
// twiddles. The first stage leaves out what only meets zeros, such as the imaginary part of a real signal, and the last
// leaves out what nobody wants. A length with a large prime factor becomes a convolution of a smooth length
// (Bluestein).
#include "import/lower/fourier.h"

#include "base/integer.h"
#include "ir/evaluate.h"

// A larger radix multiplies more, and a smaller one passes over memory more often.
enum { USUAL_RADIX = 20, LONGEST_SINGLE_STAGE = 32, MAX_RADIX = 128 };

// ---- Roots of unity

typedef struct Complex {
    double real, imaginary;
} Complex;

// An angle within a quarter turn is the sum of a coarse and a fine one, so few sines serve a long transform.
typedef struct Roots {
    int64_t order, fine_count;
    const double *cosines, *sines; // the fine ones, then the coarse ones
} Roots;

static Roots roots_of_order(Builder *builder, int64_t order) {
    static const double QUARTER_TURN = 0x1.921fb54442d18p0;
    int64_t count = 1;
    while (count * count < order) count++;
    double *angles = lower_allocate_table(builder, 2 * count);
    for (int64_t i = 0; i < count; i++) {
        angles[i] = QUARTER_TURN * (double)i / (double)order;
        angles[count + i] = QUARTER_TURN * (double)(i * count) / (double)order;
    }
    Value *table = lower_numbers(builder, ELEMENT_F64, angles, 2 * count);
    const double *cosines = evaluate_known(tensor_unary(builder, OP_COS, table));
    return (Roots){order, count, cosines, evaluate_known(tensor_unary(builder, OP_SIN, table))};
}

// exp(2 pi i power / order), which is exact at each quarter turn.
static Complex root(const Roots *roots, int64_t power) {
    int64_t quarters = 4 * (power - divide_down(power, roots->order) * roots->order), rest = quarters % roots->order;
    int64_t fine = rest % roots->fine_count, coarse = roots->fine_count + rest / roots->fine_count;
    Complex z = {roots->cosines[coarse] * roots->cosines[fine] - roots->sines[coarse] * roots->sines[fine],
                 roots->sines[coarse] * roots->cosines[fine] + roots->cosines[coarse] * roots->sines[fine]};
    for (int64_t turn = quarters / roots->order; turn--;) z = (Complex){-z.imaginary, z.real};
    return z;
}

// ---- Complex tensors, which are [batch, part, ...] with one part or two

// exp(2 pi i power / order) for each of the powers, as [1, 2, count].
static Value *root_table(Builder *builder, Element element, const Roots *roots, const int64_t *powers, int64_t count) {
    double *numbers = lower_allocate_table(builder, 2 * count);
    for (int64_t i = 0; i < count; i++) {
        Complex z = root(roots, powers[i]);
        numbers[i] = z.real;
        numbers[count + i] = z.imaginary;
    }
    return lower_reshape(builder, lower_numbers(builder, element, numbers, 2 * count), (Shape){3, {1, 2, count}});
}

// `y` has both parts.
static Value *multiply(Builder *builder, Value *x, Value *y) {
    if (tensor_dimension(x, 1) == 1) return tensor_binary(builder, OP_MUL, x, y);
    Value *left[2], *right[2], *parts[2];
    for (int part = 0; part < 2; part++) {
        left[part] = lower_slice_along(builder, x, 1, part, 1, 1);
        right[part] = lower_slice_along(builder, y, 1, part, 1, 1);
    }
    for (int part = 0; part < 2; part++) {
        Value *first = tensor_binary(builder, OP_MUL, left[0], right[part]);
        Value *second = tensor_binary(builder, OP_MUL, left[1], right[!part]);
        parts[part] = tensor_binary(builder, part ? OP_ADD : OP_SUB, first, second);
    }
    return tensor_concat(builder, parts, 2, 1);
}

// ---- Transforms from [batch, part, at most `length`] to [batch, `parts`, `count`]

typedef struct Transform {
    int64_t length;
    int64_t sign; // of the exponent
    double scale;
    int64_t parts, count;
} Transform;

// Spreads the length evenly over as few stages of the usual radix as it needs. Gives 1 if no radix divides it.
static int64_t choose_radix(int64_t length) {
    if (length <= LONGEST_SINGLE_STAGE) return length;
    int64_t best = 1;
    for (int64_t radix = 2; radix <= MAX_RADIX; radix++) {
        if (length % radix) continue;
        best = radix;
        int64_t reach = 1;
        for (int64_t usual = 1; usual < length; usual *= USUAL_RADIX) reach *= radix;
        if (reach >= length) break;
    }
    return best;
}

static bool is_smooth(int64_t length) {
    for (int64_t radix; (radix = choose_radix(length)) > 1;) length /= radix;
    return length == 1;
}

// [(part, bin), (part, sample)] for a transform of one stage, whose length divides the order of the roots.
static Value *stage_matrix(Builder *builder, const Value *x, const Roots *roots, Transform stage) {
    int64_t parts = tensor_dimension(x, 1), samples = tensor_dimension(x, 2);
    Shape shape = {2, {stage.parts * stage.count, parts * samples}};
    int64_t count = shape.sizes[0] * shape.sizes[1];
    double *numbers = lower_allocate_table(builder, count), *next = numbers;
    for (int64_t row = 0; row < shape.sizes[0]; row++) {
        for (int64_t column = 0; column < shape.sizes[1]; column++) {
            Complex z =
                root(roots, stage.sign * (row % stage.count) * (column % samples) * (roots->order / stage.length));
            int64_t turn = row / stage.count - column / samples;
            *next++ = stage.scale * (turn ? (double)turn * z.imaginary : z.real);
        }
    }
    return lower_reshape(builder, lower_numbers(builder, x->type->element, numbers, count), shape);
}

// From [batch, part, sample, column] to [batch, part, bin, column]. Vectors run along the bins in the first stage, and
// afterwards along the columns, whose innermost digits are the bins so far.
static Value *apply_stage(Builder *builder, Value *x, Value *matrix, int64_t parts, bool first) {
    int64_t batch = tensor_dimension(x, 0), columns = tensor_dimension(x, 3), rows = tensor_dimension(matrix, 0);
    x = lower_merge_axes(builder, x, 1);
    Value *y;
    if (first) {
        x = lower_move_axis(builder, x, 1, 2);
        matrix = lower_move_axis(builder, matrix, 0, 1);
        Shape each = {3, {batch, tensor_dimension(matrix, 0), rows}};
        y = columns == 1 ? lower_matmul(builder, x, matrix)
                         : tensor_matmul(builder, x, lower_expand(builder, matrix, each));
        y = lower_move_axis(builder, y, 2, 1);
    } else {
        y = lower_matmul(builder, matrix, x);
    }
    return lower_split_axis(builder, y, 1, parts, rows / parts);
}

static Value *cooley_tukey(Builder *builder, Value *x, Transform transform) {
    Roots roots = roots_of_order(builder, transform.length);
    int64_t batch = tensor_dimension(x, 0);
    // Between stages, `x` is [batch, part, (sample that is left, bin that is done)].
    for (int64_t done = 1;;) {
        int64_t radix = choose_radix(transform.length / done), left = transform.length / done / radix;
        int64_t columns = left * done, samples = divide_up(tensor_dimension(x, 2), columns);
        x = lower_split_axis(builder, lower_fit_along(builder, x, 2, samples * columns), 2, samples, columns);
        Transform stage = {radix, transform.sign, 1, 2, radix};
        if (left == 1)
            stage =
                (Transform){radix, transform.sign, transform.scale, transform.parts, divide_up(transform.count, done)};
        x = apply_stage(builder, x, stage_matrix(builder, x, &roots, stage), stage.parts, done == 1);
        if (left == 1) return lower_fit_along(builder, lower_merge_axes(builder, x, 2), 2, transform.count);

        int64_t *powers = lower_allocate_table(builder, left * radix);
        for (int64_t i = 0; i < left * radix; i++) powers[i] = transform.sign * (i / radix) * (i % radix) * done;
        Value *twiddles = root_table(builder, x->type->element, &roots, powers, left * radix);
        twiddles = lower_reshape(builder, twiddles, (Shape){5, {1, 2, left, radix, 1}});
        x = lower_move_axis(builder, lower_split_axis(builder, x, 3, left, done), 3, 2);
        x = lower_reshape(builder, multiply(builder, x, twiddles), (Shape){3, {batch, 2, transform.length}});
        done *= radix;
    }
}

// exp(sign pi i k^2 / length) for `count` values of k from `first`.
static Value *chirp(Builder *builder, Element element, const Roots *roots, int64_t sign, int64_t first, int64_t count) {
    int64_t *powers = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) powers[i] = sign * (first + i) * (first + i);
    return root_table(builder, element, roots, powers, count);
}

// Since 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp, between two products with one.
static Value *bluestein(Builder *builder, Value *x, Transform transform) {
    Element element = x->type->element;
    Roots roots = roots_of_order(builder, 2 * transform.length);
    int64_t samples = tensor_dimension(x, 2), span = samples + transform.count - 1, unit = 1;
    while (8 * unit < span) unit *= 2;
    int64_t length = round_up(span, unit);
    Transform forward = {length, -1, 1, 2, length}, backward = {length, 1, 1, 2, transform.count};

    Value *filter = chirp(builder, ELEMENT_F64, &roots, -transform.sign, 0, length - samples + 1);
    Value *wrapped = chirp(builder, ELEMENT_F64, &roots, -transform.sign, 1 - samples, samples - 1);
    filter = cooley_tukey(builder, tensor_concat(builder, (Value *[]){filter, wrapped}, 2, 2), forward);
    filter = tensor_convert(builder, lower_scale(builder, filter, transform.scale / (double)length), element);
    // Otherwise it would be transformed again for each part that a kernel packs.
    filter = build_literal_copy(builder, filter->type, evaluate_known(filter));

    x = multiply(builder, x, chirp(builder, element, &roots, transform.sign, 0, samples));
    x = cooley_tukey(builder, multiply(builder, cooley_tukey(builder, x, forward), filter), backward);
    x = multiply(builder, x, chirp(builder, element, &roots, transform.sign, 0, transform.count));
    return lower_fit_along(builder, x, 1, transform.parts);
}

// A bin of a one-sided spectrum stands for its mirror image too, unless it is its own.
static Value *count_mirror_images(Builder *builder, Value *x, int64_t length) {
    int64_t count = tensor_dimension(x, 2);
    double *factors = lower_allocate_table(builder, count);
    for (int64_t i = 0; i < count; i++) factors[i] = 2 * i % length ? 2 : 1;
    return lower_with_vector(builder, OP_MUL, x, lower_numbers(builder, x->type->element, factors, count), 2);
}

Value *lower_fourier(Builder *builder, Value *x, int axis, Fourier fourier) {
    Element element = x->type->element;
    int last = tensor_rank(x) - 1;
    int64_t length = fourier.length, bins = fourier.one_sided ? length / 2 + 1 : length;
    bool to_real = fourier.inverse && fourier.one_sided;
    Transform transform = fourier.inverse ? (Transform){length, 1, 1 / (double)length, to_real ? 1 : 2, length}
                                          : (Transform){length, -1, 1, 2, bins};
    x = lower_move_axis(builder, x, axis, last);
    Shape shape = shape_of(x->type);
    int64_t parts = shape.sizes[last - 1], samples = smaller(shape.sizes[last], fourier.inverse ? bins : length);
    shape.sizes[last - 1] = transform.parts;
    shape.sizes[last] = transform.count;
    if (!x->type->element_count) return lower_move_axis(builder, lower_filled(builder, element, 0, shape), last, axis);

    x = lower_fit_along(builder, x, last, samples);
    x = lower_reshape(builder, x, (Shape){3, {x->type->element_count / parts / samples, parts, samples}});
    x = tensor_convert(builder, x, lower_working_element(element));
    if (to_real) x = count_mirror_images(builder, x, length);
    x = (is_smooth(length) ? cooley_tukey : bluestein)(builder, x, transform);
    return lower_move_axis(builder, lower_reshape(builder, tensor_convert(builder, x, element), shape), last, axis);
}

// ---- Frames and windows

// The signal is cut into rows of one step, and a frame gathers the rows that it overlaps.
Value *lower_frames(Builder *builder, Value *signal, int64_t length, int64_t step, Value *window) {
    int64_t frames = (tensor_dimension(signal, 1) - length) / step + 1;
    if (frames == 1) step = length;
    int64_t overlap = divide_up(length, step), width = smaller(step, length), rows = frames + overlap - 1;
    int64_t *indices = lower_allocate_table(builder, smaller(frames, INT32_MAX) * overlap);
    for (int64_t i = 0; i < frames * overlap; i++) indices[i] = i / overlap + i % overlap;
    Value *x = lower_split_axis(builder, lower_fit_along(builder, signal, 1, rows * step), 1, rows, step);
    x = lower_fit_along(builder, x, 2, width);
    x = tensor_gather(builder, x, lower_literal(builder, ELEMENT_I64, (Shape){2, {frames, overlap}}, indices), 1);
    x = lower_merge_axes(builder, x, 2);
    if (window) x = lower_with_vector(builder, OP_MUL, x, lower_fit_along(builder, window, 0, overlap * width), 2);
    return lower_fit_along(builder, x, 2, length);
}

Value *lower_cosine_window(Builder *builder, Element element, int64_t size, int64_t period, const double terms[3]) {
    double *numbers = lower_allocate_table(builder, size);
    Roots roots = roots_of_order(builder, larger(period, 1));
    for (int64_t i = 0; i < size; i++)
        numbers[i] = terms[0] + terms[1] * root(&roots, i).real + terms[2] * root(&roots, 2 * i).real;
    return lower_numbers(builder, element, numbers, size);
}
