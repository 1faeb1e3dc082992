// What the pass `integer-products` and the contraction generator agree on.
#ifndef INGOT_TENSOR_INTEGER_PRODUCTS_H
#define INGOT_TENSOR_INTEGER_PRODUCTS_H

#include "ir/function.h"

// Whether known i8 weights all lie from -64 to 64, so that no `dot_bytes` with them saturates.
bool suits_byte_dots(const Value *weights);

#endif
