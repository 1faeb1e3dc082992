// The exact floating-point operations that C offers only through libm, and rounding to any format.
#ifndef INGOT_IR_SOFT_FLOAT_H
#define INGOT_IR_SOFT_FLOAT_H

#include "ir/scalar.h"

// `significand * 2^exponent`. A significand of 56 bits or more may have its lowest bit set to stand for further bits.
typedef struct Unpacked {
    bool negative;
    uint64_t significand;
    int exponent;
} Unpacked;

// Rounds to the nearest number of a float element, a tie to the even one.
Scalar float_pack(Element element, Unpacked x);
// The same for any double, be it infinite or a NaN.
Scalar float_narrow(Element element, double x);
double float_widen(Scalar x);

double float_sqrt(double x);
double float_trunc(double x);
// `x * y + z`, rounded once to the element.
Scalar float_fma(Element element, double x, double y, double z);

#endif
