// One number of any element type, and the arithmetic in which op meanings, guards and folding are computed.
// Nothing here is undefined or depends on the host's libm.
#ifndef INGOT_IR_SCALAR_H
#define INGOT_IR_SCALAR_H

#include "ir/element.h"

#include <stdint.h>

// A signed integer's bits are sign-extended; all others are zero-extended.
typedef struct Scalar {
    Element element;
    uint64_t bits;
} Scalar;

// Keeps the bits that the element has.
Scalar scalar_from_bits(Element element, uint64_t bits);
// These four convert as the `convert` op does.
Scalar scalar_from_integer(Element element, int64_t number);
Scalar scalar_from_double(Element element, double number);
int64_t scalar_to_integer(Scalar x);
double scalar_to_double(Scalar x);

// Element `index` of an array in the host's byte order, at any alignment.
Scalar scalar_load(Element element, const void *elements, size_t index);
void scalar_store(void *elements, size_t index, Scalar x);

#endif
