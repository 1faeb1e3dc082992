// The geometry of TFLite's layers, whatever their arithmetic.
#ifndef INGOT_IMPORT_TFLITE_LAYERS_H
#define INGOT_IMPORT_TFLITE_LAYERS_H

#include "import/tensorflow/node.h"

static inline Value *channels_first(Builder *builder, Value *x) {
    return lower_move_axis(builder, x, tensor_rank(x) - 1, 1);
}
static inline Value *channels_last(Builder *builder, Value *x) {
    return lower_move_axis(builder, x, 1, tensor_rank(x) - 1);
}

// The window that the options describe, over an `x` with its channels first. A pool's options give its `sizes` too, so
// they are null.
Window lite_window(const TfStep *step, const Value *x, const int64_t *sizes);

// `x` as a matrix with a column for each of the `weights`, which are [units, columns].
Value *lite_rows(const TfStep *step, Value *x, const Value *weights);

// An SVDF's filters each remember their last responses, and weigh them over time. A unit is the sum of `rank` filters.
// The first of these takes in [batch, filter], sets the next state, and gives that as [batch, filter, time].
Value *lite_svdf_remember(const TfStep *step, Value *responses);
Value *lite_svdf_weigh(const TfStep *step, Value *state, Value *times);

#endif
