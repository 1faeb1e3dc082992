// What the pass `integer-products` and the contraction generator agree on.
#ifndef INGOT_TENSOR_INTEGER_PRODUCTS_H
#define INGOT_TENSOR_INTEGER_PRODUCTS_H

#include "ir/function.h"

// Whether the target multiplies unsigned bytes with these i8 weights in fours, and exactly. With only `dot_bytes`,
// which saturates, they must all lie from -64 to 64.
bool suits_byte_dots(const Traits *traits, const Value *weights);

#endif
