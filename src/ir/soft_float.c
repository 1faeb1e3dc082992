#include "ir/soft_float.h"

typedef struct Format {
    int fraction_bits;
    int least_exponent; // of the lowest bit of a subnormal number
    uint64_t sign, infinity;
} Format;

static const Format *format_of(Element element) {
    static const Format formats[] = {{10, -24, 0x8000, 0x7c00},
                                     {7, -133, 0x8000, 0x7f80},
                                     {23, -149, 0x80000000, 0x7f800000},
                                     {52, -1074, UINT64_C(1) << 63, UINT64_C(0x7ff) << 52}};
    return &formats[element - ELEMENT_F16];
}

static Scalar from_f64(double x) {
    Scalar result = {ELEMENT_F64, 0};
    memcpy(&result.bits, &x, sizeof x);
    return result;
}

static double to_f64(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// For a finite number.
static Unpacked unpack(Scalar x) {
    const Format *format = format_of(x.element);
    uint64_t magnitude = x.bits & ~format->sign, field = magnitude >> format->fraction_bits;
    uint64_t scale = field ? field - 1 : 0;
    return (Unpacked){x.bits & format->sign, magnitude - (scale << format->fraction_bits),
                      format->least_exponent + (int)scale};
}

// Moves the highest bit of a significand that is not zero up to position `top`.
static Unpacked normalize(Unpacked x, int top) {
    int shift = top - 63 + __builtin_clzll(x.significand);
    return (Unpacked){x.negative, x.significand << shift, x.exponent - shift};
}

Scalar float_pack(Element element, Unpacked x) {
    const Format *format = format_of(element);
    uint64_t sign = x.negative ? format->sign : 0, half = UINT64_C(1) << 63;
    if (!x.significand) return (Scalar){element, sign};
    x = normalize(x, 63);
    int dropped = 63 - format->fraction_bits, scale = x.exponent + dropped - format->least_exponent;
    if (scale < 0) {
        dropped -= scale;
        scale = 0;
    }
    if (dropped > 64) return (Scalar){element, sign};
    uint64_t kept = x.significand >> 1 >> (dropped - 1), rest = x.significand << (64 - dropped);
    kept += rest > half || (rest == half && kept & 1);
    // The leading bit of a normal number, and a carry out of rounding, add themselves to the exponent field.
    uint64_t magnitude = ((uint64_t)scale << format->fraction_bits) + kept;
    return (Scalar){element, sign | (magnitude < format->infinity ? magnitude : format->infinity)};
}

Scalar float_narrow(Element element, double x) {
    const Format *format = format_of(element);
    if (__builtin_isnan(x)) return (Scalar){element, format->infinity | UINT64_C(1) << (format->fraction_bits - 1)};
    if (element == ELEMENT_F64) return from_f64(x);
    if (element == ELEMENT_F32) return scalar_from_f32((float)x);
    // An infinity unpacks as 2^1024, which overflows again.
    return float_pack(element, unpack(from_f64(x)));
}

double float_widen(Scalar x) {
    if (x.element == ELEMENT_F64) return to_f64(x.bits);
    if (x.element == ELEMENT_F32) return scalar_f32(x);
    const Format *format = format_of(x.element);
    uint64_t magnitude = x.bits & ~format->sign;
    if (magnitude > format->infinity) return __builtin_nan("");
    if (magnitude == format->infinity) return x.bits & format->sign ? -__builtin_inf() : __builtin_inf();
    return to_f64(float_pack(ELEMENT_F64, unpack(x)).bits);
}

// One bit of the root for two of the operand, as in long division.
double float_sqrt(double x) {
    if (x < 0) return __builtin_nan("");
    if (x == 0 || !__builtin_isfinite(x)) return x;
    Unpacked square = normalize(unpack(from_f64(x)), 63);
    if (square.exponent % 2) square = (Unpacked){false, square.significand >> 1, square.exponent + 1};
    enum { ROOT_BITS = 56 };
    uint64_t root = 0, remainder = 0;
    for (int i = 0; i < ROOT_BITS; i++, square.significand <<= 2) {
        remainder = remainder << 2 | square.significand >> 62;
        uint64_t trial = root << 2 | 1, fits = remainder >= trial;
        remainder -= trial & -fits;
        root = root << 1 | fits;
    }
    Unpacked result = {false, root | (remainder != 0), square.exponent / 2 + 32 - ROOT_BITS};
    return to_f64(float_pack(ELEMENT_F64, result).bits);
}

double float_trunc(double x) {
    uint64_t bits = from_f64(x).bits;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent >= 52) return x;
    return to_f64(bits & UINT64_MAX << (exponent < 0 ? 63 : 52 - exponent));
}

// A product of floats is exact in a double. Rounding the sum to an odd double, with the help of its exact error, keeps
// the second rounding right (Boldo and Melquiond).
static Scalar fma_f32(double product, double z) {
    double sum = product + z, part = sum - product, error = (product - (sum - part)) + (z - part);
    uint64_t bits = from_f64(sum).bits;
    if (error != 0 && !(bits & 1)) bits = (error > 0) == (sum > 0) ? bits + 1 : bits - 1;
    return scalar_from_f32((float)to_f64(bits));
}

// An Unpacked with a significand of 128 bits.
typedef struct Wide {
    bool negative;
    uint64_t high, low;
    int exponent;
} Wide;

static Wide multiply(Unpacked x, Unpacked y) {
    uint64_t x0 = (uint32_t)x.significand, x1 = x.significand >> 32;
    uint64_t y0 = (uint32_t)y.significand, y1 = y.significand >> 32;
    uint64_t middle = (x0 * y0 >> 32) + (uint32_t)(x0 * y1) + (uint32_t)(x1 * y0);
    return (Wide){x.negative != y.negative, x1 * y1 + (x0 * y1 >> 32) + (x1 * y0 >> 32) + (middle >> 32),
                  x.significand * y.significand, x.exponent + y.exponent};
}

// Shifts right until `x` has at least that exponent. Bits that fall off set the lowest one.
static Wide raise_exponent(Wide x, int exponent) {
    if (exponent - x.exponent >= 128) return (Wide){x.negative, 0, 1, exponent};
    while (x.exponent < exponent) {
        int shift = exponent - x.exponent < 63 ? exponent - x.exponent : 63;
        x.low = x.high << (64 - shift) | x.low >> shift | (x.low << (64 - shift) != 0);
        x.high >>= shift;
        x.exponent += shift;
    }
    return x;
}

static Wide add(Wide x, Wide y) {
    x = raise_exponent(x, y.exponent);
    y = raise_exponent(y, x.exponent);
    if (x.negative == y.negative)
        return (Wide){x.negative, x.high + y.high + (x.low + y.low < x.low), x.low + y.low, x.exponent};
    bool less = x.high != y.high ? x.high < y.high : x.low < y.low;
    Wide big = less ? y : x, small = less ? x : y;
    return (Wide){big.negative, big.high - small.high - (big.low < small.low), big.low - small.low, big.exponent};
}

Scalar float_fma(Element element, double x, double y, double z) {
    if (x == 0 || y == 0 || !__builtin_isfinite(x) || !__builtin_isfinite(y)) return float_narrow(element, x * y + z);
    if (!__builtin_isfinite(z)) return float_narrow(element, z);
    if (element == ELEMENT_F32) return fma_f32(x * y, z);
    Wide sum = multiply(normalize(unpack(from_f64(x)), 62), normalize(unpack(from_f64(y)), 62));
    if (z != 0) {
        Unpacked addend = normalize(unpack(from_f64(z)), 61);
        sum = add(sum, (Wide){addend.negative, addend.significand, 0, addend.exponent - 64});
    }
    if (sum.high) sum = raise_exponent(sum, sum.exponent + 64 - __builtin_clzll(sum.high));
    return float_pack(element, (Unpacked){sum.negative && sum.low, sum.low, sum.exponent});
}
