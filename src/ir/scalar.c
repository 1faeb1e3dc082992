#include "ir/scalar.h"

#include "ir/soft_float.h"

static uint64_t top_bit(Element element) { return UINT64_C(1) << (element_bits(element) - 1); }
static bool is_negative_integer(Scalar x) { return element_is_signed(x.element) && x.bits >> 63; }
static uint64_t magnitude(Scalar x) { return is_negative_integer(x) ? -x.bits : x.bits; }

Scalar scalar_from_double(Element element, double number) {
    if (element_is_float(element)) return float_narrow(element, number);
    if (element == ELEMENT_BOOL) return scalar_from_bool(number != 0);
    if (__builtin_isnan(number)) return (Scalar){element, 0};
    uint64_t top = top_bit(element);
    if (element_is_unsigned(element))
        return (Scalar){element, number <= 0 ? 0 : number >= 2 * (double)top ? 2 * top - 1 : (uint64_t)number};
    if (number >= (double)top) return (Scalar){element, top - 1};
    return (Scalar){element, number <= -(double)top ? -top : (uint64_t)(int64_t)number};
}

double scalar_to_double(Scalar x) {
    return float_widen(element_is_float(x.element) ? x : scalar_convert(ELEMENT_F64, x));
}

Scalar scalar_convert(Element element, Scalar x) {
    if (element == x.element) return x;
    if (element_is_float(x.element)) return scalar_from_double(element, float_widen(x));
    if (element_is_float(element)) return float_pack(element, (Unpacked){is_negative_integer(x), magnitude(x), 0});
    return scalar_from_bits(element, element == ELEMENT_BOOL ? x.bits != 0 : x.bits);
}

Scalar scalar_from_integer(Element element, int64_t number) {
    return scalar_convert(element, (Scalar){ELEMENT_I64, (uint64_t)number});
}

Scalar scalar_load_any(Element element, const void *elements, size_t index) {
    const uint8_t *bytes = elements;
    uint64_t bits;
    switch (element_bytes(element)) {
    case 1: bits = bytes[index]; break;
    case 2: bits = *(const uint16_t *)memcpy(&(uint16_t){0}, bytes + 2 * index, 2); break;
    case 4: bits = *(const uint32_t *)memcpy(&(uint32_t){0}, bytes + 4 * index, 4); break;
    default: memcpy(&bits, bytes + 8 * index, 8); break;
    }
    return scalar_from_bits(element, element == ELEMENT_BOOL ? bits != 0 : bits);
}

void scalar_store_any(void *elements, size_t index, Scalar x) {
    uint8_t *bytes = elements;
    switch (element_bytes(x.element)) {
    case 1: bytes[index] = (uint8_t)x.bits; break;
    case 2: memcpy(bytes + 2 * index, &(uint16_t){(uint16_t)x.bits}, 2); break;
    case 4: memcpy(bytes + 4 * index, &(uint32_t){(uint32_t)x.bits}, 4); break;
    default: memcpy(bytes + 8 * index, &x.bits, 8); break;
    }
}

static uint64_t integer_arithmetic(char operation, Scalar x, Scalar y) {
    switch (operation) {
    case '+': return x.bits + y.bits;
    case '-': return x.bits - y.bits;
    case '*': return x.bits * y.bits;
    default: break;
    }
    uint64_t quotient = y.bits ? magnitude(x) / magnitude(y) : 0;
    return is_negative_integer(x) != is_negative_integer(y) ? -quotient : quotient;
}

static double double_arithmetic(char operation, double x, double y) {
    switch (operation) {
    case '+': return x + y;
    case '-': return x - y;
    case '*': return x * y;
    default: return x / y;
    }
}

Scalar scalar_arithmetic_any(char operation, Scalar x, Scalar y) {
    if (!element_is_float(x.element)) return scalar_from_bits(x.element, integer_arithmetic(operation, x, y));
    double result = double_arithmetic(operation, float_widen(x), float_widen(y));
    // A double has so many more bits that this is the result of computing in `f32`.
    return float_narrow(x.element, x.element == ELEMENT_F64 ? result : (double)(float)result);
}

Scalar scalar_rem(Scalar x, Scalar y) {
    return scalar_from_bits(x.element, x.bits - integer_arithmetic('/', x, y) * y.bits);
}

Scalar scalar_neg(Scalar x) {
    return scalar_from_bits(x.element, element_is_float(x.element) ? x.bits ^ top_bit(x.element) : -x.bits);
}

Scalar scalar_abs(Scalar x) {
    return scalar_from_bits(x.element, element_is_float(x.element) ? x.bits & ~top_bit(x.element) : magnitude(x));
}

Order scalar_compare(Scalar x, Scalar y) {
    if (element_is_float(x.element)) {
        double left = float_widen(x), right = float_widen(y);
        return left < right ? ORDER_LESS : left > right ? ORDER_GREATER : left == right ? ORDER_EQUAL : ORDER_NONE;
    }
    if (x.bits == y.bits) return ORDER_EQUAL;
    bool less = element_is_signed(x.element) ? (int64_t)x.bits < (int64_t)y.bits : x.bits < y.bits;
    return less ? ORDER_LESS : ORDER_GREATER;
}

// Equal numbers differ at most in the sign bit of a zero.
static Scalar extreme(Order wanted, Scalar x, Scalar y) {
    Order order = scalar_compare(x, y);
    if (order == ORDER_NONE) return float_narrow(x.element, __builtin_nan(""));
    if (order == ORDER_EQUAL) return wanted == ORDER_LESS ? scalar_or(x, y) : scalar_and(x, y);
    return order == wanted ? x : y;
}

Scalar scalar_min(Scalar x, Scalar y) { return extreme(ORDER_LESS, x, y); }
Scalar scalar_max(Scalar x, Scalar y) { return extreme(ORDER_GREATER, x, y); }

Scalar scalar_fma(Scalar x, Scalar y, Scalar z) {
    return float_fma(x.element, float_widen(x), float_widen(y), float_widen(z));
}

Scalar scalar_sqrt(Scalar x) { return float_narrow(x.element, float_sqrt(float_widen(x))); }
Scalar scalar_trunc(Scalar x) { return float_narrow(x.element, float_trunc(float_widen(x))); }

Scalar scalar_floor(Scalar x) {
    double number = float_widen(x), whole = float_trunc(number);
    return float_narrow(x.element, whole > number ? whole - 1 : whole);
}

Scalar scalar_ceil(Scalar x) {
    double number = float_widen(x), whole = float_trunc(number);
    return float_narrow(x.element, whole < number ? whole + 1 : whole);
}

Scalar scalar_round(Scalar x) {
    double number = float_widen(x), whole = float_trunc(number), rest = number < 0 ? whole - number : number - whole;
    bool away = rest > 0.5 || (rest == 0.5 && (int64_t)whole % 2);
    return float_narrow(x.element, !away ? whole : number < 0 ? whole - 1 : whole + 1);
}

static uint64_t shift_count(Scalar x, Scalar count) { return count.bits & (uint64_t)(element_bits(x.element) - 1); }

Scalar scalar_shl(Scalar x, Scalar count) { return scalar_from_bits(x.element, x.bits << shift_count(x, count)); }

Scalar scalar_shr(Scalar x, Scalar count) {
    uint64_t fill = is_negative_integer(x) ? UINT64_MAX : 0;
    return (Scalar){x.element, ((x.bits ^ fill) >> shift_count(x, count)) ^ fill};
}

Scalar scalar_mul_high(Scalar x, Scalar y) {
    int width = element_bits(x.element);
    if (width < 64) return scalar_from_bits(x.element, x.bits * y.bits >> width);
    uint64_t x_low = x.bits & UINT32_MAX, x_high = x.bits >> 32, y_low = y.bits & UINT32_MAX, y_high = y.bits >> 32;
    uint64_t first = x_high * y_low + (x_low * y_low >> 32), second = x_low * y_high + (first & UINT32_MAX);
    uint64_t high = x_high * y_high + (first >> 32) + (second >> 32);
    // Read as unsigned, a negative factor is too large by 2^64.
    return (Scalar){x.element, high - (is_negative_integer(x) ? y.bits : 0) - (is_negative_integer(y) ? x.bits : 0)};
}

Scalar scalar_divide_wide(Scalar high, Scalar divisor) {
    uint64_t top = top_bit(high.element), all = 2 * top - 1, by = divisor.bits & all, quotient = 0;
    if (!by) return divisor;
    uint64_t rest = (high.bits & all) % by;
    for (uint64_t bit = top; bit; bit >>= 1) {
        bool fits = rest >= by - rest;
        rest = fits ? rest - (by - rest) : 2 * rest;
        if (fits) quotient |= bit;
    }
    return scalar_from_bits(high.element, quotient);
}

Scalar scalar_count_ones(Scalar x) {
    return (Scalar){x.element, (uint64_t)__builtin_popcountll(x.bits & (2 * top_bit(x.element) - 1))};
}

Scalar scalar_byte_swap(Scalar x) {
    return scalar_from_bits(x.element, __builtin_bswap64(x.bits) >> (64 - element_bits(x.element)));
}

static bool fits(uint64_t number, int64_t bits) { return bits >= 64 || (bits >= 0 && !(number >> bits)); }

bool scalar_fits_signed(Scalar x, int64_t bits) {
    return bits > 0 && fits(is_negative_integer(x) ? ~x.bits : x.bits, bits - 1);
}

bool scalar_fits_unsigned(Scalar x, int64_t bits) { return !is_negative_integer(x) && fits(x.bits, bits); }

bool scalar_is_power_of_two(Scalar x) { return !is_negative_integer(x) && x.bits && !(x.bits & (x.bits - 1)); }

Scalar scalar_log2(Scalar x) {
    uint64_t bits = x.bits & (2 * top_bit(x.element) - 1);
    return (Scalar){x.element, (uint64_t)(63 - __builtin_clzll(bits | 1))};
}
