// The geometry of TFLite's layers, whatever their arithmetic.
#ifndef INGOT_IMPORT_TFLITE_LAYERS_H
#define INGOT_IMPORT_TFLITE_LAYERS_H

#include "import/tensorflow/node.h"

// The window that the options describe, over an `x` with its channels first. The `weights` are as for `tensor_conv`, or
// null for a pool.
Window lite_window(const TfStep *step, const Value *x, const Value *weights);

// `x` as a matrix with a column for each of the `weights`, which are [units, columns].
Value *lite_rows(const TfStep *step, Value *x, const Value *weights);

#endif
