// Reverse-mode differentiation of tensor functions. docs/gradients.md states the conventions at ties and kinks.
//
// To differentiate a function: prepare it, build gradients before its `return`, make the `return` use them, and
// expand them.
#ifndef INGOT_TENSOR_GRADIENT_GRADIENT_H
#define INGOT_TENSOR_GRADIENT_GRADIENT_H

#include "ir/builder.h"

// Under `--fp fast`, takes the logarithms of softmax and sigmoid in a form whose gradient survives large inputs, and
// pools before a bias and a ReLU. Like `expand_gradients`, it removes every value that nothing uses.
void prepare_for_gradients(Function *function);

typedef struct Gradient {
    Value *value; // null if none arrives, or if a part of it would pass a quantized tensor
    // Then: an op through which the source does reach an output, but only as integers; or null.
    const Value *obstacle;
} Gradient;

// For each source, the gradient of the sum of all elements of `outputs[i] * seeds[i]`. All are values before the
// builder's place, and only float ones count. No source is known. The array is in the scratch arena.
Gradient *build_gradients(Builder *builder, Values outputs, Values seeds, Values sources);

// Replaces each `pullback` by what its rule says.
void expand_gradients(Function *function);

_Noreturn void refuse_gradient(const Value *value, const char *cause, const char *remedy);

#endif
