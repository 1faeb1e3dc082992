// What the passes and the kernel generators ask about `matmul`, `conv` and `window`, and about their operands.
#ifndef INGOT_TENSOR_CONTRACTIONS_H
#define INGOT_TENSOR_CONTRACTIONS_H

#include "ir/tensor_builder.h"

static inline bool is_contraction(const Value *value) {
    return value_is(value, OP_MATMUL) || value_is(value, OP_CONV) || value_is(value, OP_WINDOW);
}

// Whether the value is its operand's memory as it is: an `opaque`, or a widening `convert` that its users do as they
// load.
bool is_absorbed(const Value *value);

// Whether the value is a `conv` of two computed images, with few results: the gradient of a convolution's weights.
bool correlates_images(const Value *value);

// Which operand of a matmul is read as vectors; the elements of the other are broadcast.
size_t matmul_vector_operand(const Value *matmul);

// Whether the value is a `transpose` whose rows were the last axis before.
bool is_transposed(const Value *matrix);

// Of a `conv` or a `window`. Only the spatial axes count.
const int64_t *window_sizes_of(const Value *value);

#endif
