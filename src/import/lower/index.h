// Picks and replaces elements by indices of one or more axes, and sorts.
//
// A negative index counts from the end. One that is out of range along its own axis is refused if it is known, and
// otherwise makes the model return MODEL_INDEX_OUT_OF_RANGE. `combine` is as for `tensor_scatter`.
#ifndef INGOT_IMPORT_LOWER_INDEX_H
#define INGOT_IMPORT_LOWER_INDEX_H

#include "import/lower/lower.h"

// The i64 multiples of `step` from 0 on, along `axis` of a shape, and repeated along the others.
Value *lower_count_along(Builder *builder, int axis, Shape shape, int64_t step);

// Each index stands for the element at its own place, but with `axis` replaced.
Value *lower_gather_elements(Builder *builder, Value *x, Value *indices, int axis);
Value *lower_scatter_elements(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates, int axis);

// Repeats indices for the first axes of `x` along its others.
Value *lower_for_whole_rows(Builder *builder, Value *indices, const Value *x);
// Reverses the first `lengths` elements along `axis`. They are i64, with the shape of the first axes of `x`.
Value *lower_reverse_sequences(Builder *builder, Value *x, Value *lengths, int axis);

// The last axis of `indices` holds coordinates for the first axes of `x`, after the `batch_rank` that the two share.
Value *lower_gather_points(Builder *builder, Value *x, Value *indices, int batch_rank);
Value *lower_scatter_points(Builder *builder, Opcode combine, Value *x, Value *indices, Value *updates);

// The i64 positions of the first `count` elements along `axis` in a stable order. A NaN is above every number.
Value *lower_sort(Builder *builder, Value *x, int axis, int64_t count, bool descending);

#endif
