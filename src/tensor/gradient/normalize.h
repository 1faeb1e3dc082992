// Recognises a softmax among the primitives that it is made of, for its gradient and for the loss.
#ifndef INGOT_TENSOR_GRADIENT_NORMALIZE_H
#define INGOT_TENSOR_GRADIENT_NORMALIZE_H

#include "ir/function.h"

typedef struct Softmax {
    Value *logits;    // null if there is no softmax
    const List *axes; // of its sum
    bool logarithm;
} Softmax;

// Knows `exp(x) / total`, `exp(x) * (1 / total)` and `x - log(total)`, where each element meets the total of its own
// row.
Softmax find_softmax(const Value *z);

#endif
