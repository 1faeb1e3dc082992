// Tensors that may be complex, and the inputs that give indices, axes and shapes. A complex number's two parts are a
// last axis, which the ops that only move numbers leave alone.
#ifndef INGOT_IMPORT_TENSORFLOW_ITEM_H
#define INGOT_IMPORT_TENSORFLOW_ITEM_H

#include "import/tensorflow/node.h"

// As TensorFlow sees them.
static inline int tf_item_rank(TfItem x) { return tensor_rank(x.tensor) - x.is_complex; }
Shape tf_item_shape(TfItem x);

// These take a shape as TensorFlow sees it.
Value *tf_item_reshape(const TfStep *step, TfItem x, Shape shape);
Value *tf_item_expand(const TfStep *step, TfItem x, Shape shape);

// Of a complex tensor.
Value *tf_conjugate(Builder *builder, Value *x);

// Sets an output that is complex if `like` is, and returns null.
Value *tf_give(const TfStep *step, size_t index, TfItem like, Value *tensor);
static inline Value *tf_give_complex(const TfStep *step, Value *tensor) {
    return tf_give(step, 0, (TfItem){.is_complex = true}, tensor);
}

// Refuses an input whose rank is below `least`.
TfItem tf_numbers_of_rank(const TfStep *step, size_t index, int least);
// Refuses an input that is complex unless `like` is, and the reverse.
Value *tf_input_like(const TfStep *step, size_t index, TfItem like);
// As i32 or i64. Refuses what is not of integers.
Value *tf_indices_input(const TfStep *step, size_t index);

// Known inputs: exactly `count` integers, the sizes of a shape, and an axis, which may count from the end.
const int64_t *tf_counted_integers(const TfStep *step, size_t index, const char *name, int count);
Shape tf_shape_input(const TfStep *step, size_t index, const char *name);
int tf_axis_input(const TfStep *step, size_t index, int rank);

// A literal of the type that the attribute names, by default i32. Refuses a number that does not fit.
Value *tf_integers_literal(const TfStep *step, const char *attribute, Shape shape, const int64_t *numbers);

#endif
