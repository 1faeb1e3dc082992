// Discrete Fourier transforms of any length, in O(n log n).
#ifndef INGOT_IMPORT_LOWER_FOURIER_H
#define INGOT_IMPORT_LOWER_FOURIER_H

#include "import/lower/lower.h"

typedef struct Fourier {
    int64_t length; // from 1 to MAX_FOURIER_LENGTH. The operand is cut to it, or filled up with zeros
    bool inverse;   // which divides by the length
    bool one_sided; // the spectrum has only its first `length / 2 + 1` bins, and the inverse gives real numbers
} Fourier;

// The last axis of `x` holds a real number, or a real and an imaginary part. So does that of the result.
Value *lower_fourier(Builder *builder, Value *x, int axis, Fourier fourier);

// From [batch, sample, part] to [batch, frame, `length`, part], times the window unless that is null. There are at
// least `length` samples.
Value *lower_frames(Builder *builder, Value *signal, int64_t length, int64_t step, Value *window);

// Element `i` is the sum of `terms[k] * cos(2 pi k i / period)`.
Value *lower_cosine_window(Builder *builder, Element element, int64_t size, int64_t period, const double terms[3]);

#endif
