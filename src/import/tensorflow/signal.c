// Fourier transforms, and the ops that make complex numbers and take them apart.
#include "import/lower/fourier.h"
#include "import/lower/math.h"
#include "import/tensorflow/item.h"

#include <inttypes.h>

// A transform's parameter is the number of its axes, with these.
enum { AXES = 3, INVERSE = 4, ONE_SIDED = 8 };

static Value *float_input(const TfStep *step, TfItem x) {
    if (!element_is_float(x.tensor->type->element))
        session_fail(step->session, "it needs floats, not %s", lower_type_text(x.tensor));
    return x.tensor;
}

// The innermost axis is the one-sided one. It goes first, or in the inverse last.
static Value *transform(const TfStep *step) {
    int count = step->parameter & AXES;
    bool inverse = step->parameter & INVERSE, one_sided = step->parameter & ONE_SIDED;
    TfItem x = tf_numbers_of_rank(step, 0, count);
    Value *y = float_input(step, x);
    int first = tf_item_rank(x) - count;
    const int64_t *lengths =
        one_sided ? tf_counted_integers(step, 1, "fft_length", count) : y->type->shape->items + first;
    if (!x.is_complex) y = lower_stack(step->builder, &y, 1, tensor_rank(y));
    for (int done = 0; done < count; done++) {
        int i = inverse ? done : count - 1 - done;
        if (lengths[i] < 1 || lengths[i] > MAX_FOURIER_LENGTH)
            session_fail(step->session, "the length %" PRId64 " is not from 1 to %d", lengths[i], MAX_FOURIER_LENGTH);
        y = lower_fourier(step->builder, y, first + i, (Fourier){lengths[i], inverse, one_sided && i == count - 1});
    }
    return inverse && one_sided ? lower_element(step->builder, y, tensor_rank(y) - 1, 0) : tf_give_complex(step, y);
}

static Value *make_complex(const TfStep *step) {
    Value *parts[2] = {float_input(step, (TfItem){.tensor = tf_input(step, 0)})};
    parts[1] = tf_input(step, 1);
    Shape shape = shape_broadcast(shape_of(parts[0]->type), shape_of(parts[1]->type));
    for (int i = 0; i < 2; i++) parts[i] = lower_expand(step->builder, parts[i], shape);
    return tf_give_complex(step, lower_stack(step->builder, parts, 2, shape.rank));
}

static Value *part_of_input(const TfStep *step, int imaginary) {
    TfItem x = tf_numbers_input(step, 0);
    if (x.is_complex) return lower_element(step->builder, x.tensor, tf_item_rank(x), imaginary);
    return imaginary ? build_integer(step->builder, x.tensor->type, 0) : x.tensor;
}

static Value *part(const TfStep *step) { return part_of_input(step, step->parameter); }

// From the ratio of the parts, so that no step overflows.
static Value *magnitude(const TfStep *step) {
    Builder *builder = step->builder;
    Value *real = tensor_unary(builder, OP_ABS, part_of_input(step, 0));
    Value *imaginary = tensor_unary(builder, OP_ABS, part_of_input(step, 1));
    Value *least = tensor_binary(builder, OP_MIN, real, imaginary),
          *most = tensor_binary(builder, OP_MAX, real, imaginary);
    Value *differ = tensor_binary(builder, OP_LT, least, most), *ratio = tensor_binary(builder, OP_DIV, least, most);
    ratio = lower_select(builder, differ, ratio, build_integer(builder, ratio->type, 1));
    Value *factor = tensor_unary(builder, OP_SQRT, lower_with_number(builder, OP_ADD, lower_square(builder, ratio), 1));
    Value *size = tensor_binary(builder, OP_MUL, most, factor);
    // The ratio has no gradient where the parts tie. At the origin, `abs` stops the NaN of these slopes.
    Value *by_real = lower_with_slope(builder, size, real, tensor_binary(builder, OP_DIV, real, size));
    Value *by_imaginary = lower_with_slope(builder, size, imaginary, tensor_binary(builder, OP_DIV, imaginary, size));
    return lower_surrogate(builder, size, tensor_binary(builder, OP_ADD, by_real, by_imaginary));
}

static Value *angle(const TfStep *step) {
    Value *real = part_of_input(step, 0);
    return lower_angle(step->builder, part_of_input(step, 1), real);
}

static Value *conjugate(const TfStep *step) {
    TfItem x = tf_numbers_input(step, 0);
    return tf_give(step, 0, x, x.is_complex ? tf_conjugate(step->builder, x.tensor) : x.tensor);
}

const TfOperator tf_signal_operators[] = {
    {"Angle", angle, 0},
    {"Complex", make_complex, 0},
    {"ComplexAbs", magnitude, 0},
    {"Conj", conjugate, 0},
    {"FFT", transform, 1},
    {"FFT2D", transform, 2},
    {"FFT3D", transform, 3},
    {"IFFT", transform, 1 | INVERSE},
    {"IFFT2D", transform, 2 | INVERSE},
    {"IFFT3D", transform, 3 | INVERSE},
    {"IRFFT", transform, 1 | INVERSE | ONE_SIDED},
    {"IRFFT2D", transform, 2 | INVERSE | ONE_SIDED},
    {"IRFFT3D", transform, 3 | INVERSE | ONE_SIDED},
    {"Imag", part, 1},
    {"RFFT", transform, 1 | ONE_SIDED},
    {"RFFT2D", transform, 2 | ONE_SIDED},
    {"RFFT3D", transform, 3 | ONE_SIDED},
    {"Real", part, 0},
    {0},
};
