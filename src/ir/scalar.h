// One number of any element type, and the arithmetic in which op meanings, guards and folding are computed.
// Nothing here is undefined or depends on the host's libm. Where arithmetic gives a NaN, it is the positive quiet one.
//
// What is inline lets a loop over `f32` elements compile to a few instructions.
#ifndef INGOT_IR_SCALAR_H
#define INGOT_IR_SCALAR_H

#include "ir/element.h"

#include <stdint.h>
#include <string.h>

// A signed integer's bits are sign-extended; all others are zero-extended.
typedef struct Scalar {
    Element element;
    uint64_t bits;
} Scalar;

// Keeps the bits that the element has.
static inline Scalar scalar_from_bits(Element element, uint64_t bits) {
    uint64_t top = element == ELEMENT_BOOL ? 1 : UINT64_C(1) << (element_bits(element) - 1);
    uint64_t sign = element_is_signed(element) ? top : 0;
    return (Scalar){element, ((bits & (2 * top - 1)) ^ sign) - sign};
}

static inline Scalar scalar_from_bool(bool truth) { return (Scalar){ELEMENT_BOOL, truth}; }

static inline Scalar scalar_from_f32(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (Scalar){ELEMENT_F32, __builtin_isnan(number) ? 0x7fc00000 : bits};
}

// For an `f32` only.
static inline float scalar_f32(Scalar x) {
    float number;
    memcpy(&number, &(uint32_t){(uint32_t)x.bits}, sizeof number);
    return number;
}

// These five convert as the `convert` op does.
Scalar scalar_convert(Element element, Scalar x);
Scalar scalar_from_integer(Element element, int64_t number);
Scalar scalar_from_double(Element element, double number);
double scalar_to_double(Scalar x);

static inline int64_t scalar_to_integer(Scalar x) {
    return (int64_t)(element_is_float(x.element) ? scalar_convert(ELEMENT_I64, x) : x).bits;
}

// An integer's bits with the highest as their sign, as a `ptr` that is a distance has it.
static inline int64_t scalar_to_offset(Scalar x) {
    uint64_t sign = UINT64_C(1) << (element_bits(x.element) - 1);
    return (int64_t)(((x.bits & (2 * sign - 1)) ^ sign) - sign);
}

// Element `index` of an array in the host's byte order, at any alignment. Any bool that is not zero reads as true.
Scalar scalar_load_any(Element element, const void *elements, size_t index);
void scalar_store_any(void *elements, size_t index, Scalar x);

static inline Scalar scalar_load(Element element, const void *elements, size_t index) {
    if (element != ELEMENT_F32) return scalar_load_any(element, elements, index);
    uint32_t bits;
    memcpy(&bits, (const uint8_t *)elements + index * sizeof bits, sizeof bits);
    return (Scalar){ELEMENT_F32, bits};
}

static inline void scalar_store(void *elements, size_t index, Scalar x) {
    uint32_t bits = (uint32_t)x.bits;
    if (x.element == ELEMENT_F32)
        memcpy((uint8_t *)elements + index * sizeof bits, &bits, sizeof bits);
    else
        scalar_store_any(elements, index, x);
}

// ---- The generic ops of the same names. Operands have one element type, but a shift's count may be any integer.

// `operation` is one of the characters `+`, `-`, `*` and `/`.
Scalar scalar_arithmetic_any(char operation, Scalar x, Scalar y);

static inline Scalar scalar_arithmetic(char operation, Scalar x, Scalar y) {
    if (x.element != ELEMENT_F32) return scalar_arithmetic_any(operation, x, y);
    switch (operation) {
    case '+': return scalar_from_f32(scalar_f32(x) + scalar_f32(y));
    case '-': return scalar_from_f32(scalar_f32(x) - scalar_f32(y));
    case '*': return scalar_from_f32(scalar_f32(x) * scalar_f32(y));
    default: return scalar_from_f32(scalar_f32(x) / scalar_f32(y));
    }
}

Scalar scalar_rem(Scalar x, Scalar y);
// Of a float, these two change the sign bit only.
Scalar scalar_neg(Scalar x);
Scalar scalar_abs(Scalar x);
Scalar scalar_min(Scalar x, Scalar y);
Scalar scalar_max(Scalar x, Scalar y);
Scalar scalar_fma(Scalar x, Scalar y, Scalar z);
Scalar scalar_sqrt(Scalar x);
Scalar scalar_floor(Scalar x);
Scalar scalar_ceil(Scalar x);
Scalar scalar_trunc(Scalar x);
Scalar scalar_round(Scalar x);

static inline Scalar scalar_and(Scalar x, Scalar y) { return (Scalar){x.element, x.bits & y.bits}; }
static inline Scalar scalar_or(Scalar x, Scalar y) { return (Scalar){x.element, x.bits | y.bits}; }
static inline Scalar scalar_xor(Scalar x, Scalar y) { return (Scalar){x.element, x.bits ^ y.bits}; }
static inline Scalar scalar_not(Scalar x) { return scalar_from_bits(x.element, ~x.bits); }
Scalar scalar_shl(Scalar x, Scalar count);
Scalar scalar_shr(Scalar x, Scalar count);
Scalar scalar_mul_high(Scalar x, Scalar y);
Scalar scalar_count_ones(Scalar x);
Scalar scalar_byte_swap(Scalar x);

typedef enum Order { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NONE = 8 } Order;
Order scalar_compare(Scalar x, Scalar y);

// ---- What else an expression may ask.

static inline bool scalar_is_nan(Scalar x) { return scalar_compare(x, x) == ORDER_NONE; }
// Whether an integer's value is in the range of a signed or an unsigned number of that many bits.
bool scalar_fits_signed(Scalar x, int64_t bits);
bool scalar_fits_unsigned(Scalar x, int64_t bits);
// False of a negative number.
bool scalar_is_power_of_two(Scalar x);
// The low N bits of `high * 2^N / divisor`, with both read as unsigned numbers of N bits. Zero for a divisor of zero.
Scalar scalar_divide_wide(Scalar high, Scalar divisor);
// The position of the highest bit that is set, or 0.
Scalar scalar_log2(Scalar x);

#endif
