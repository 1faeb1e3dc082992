#include "array.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a Number must hold every 64-bit integer");

bool parse_number(const char *text, Number *number) {
    *number = !strcmp(text, "true");
    if (*number != 0 || !strcmp(text, "false")) return true;
    char *end;
    errno = 0;
    *number = strtold(text, &end);
    // Digits past a Number's range stay finite, so that an element refuses them as it does any that are too large.
    if (errno == ERANGE && isinf(*number)) *number = *number < 0 ? -LDBL_MAX : LDBL_MAX;
    return end != text && !end[strspn(end, " ")];
}

Shape port_shape(const ingot_port *port) {
    Shape shape = {.rank = ingot_port_rank(port)};
    for (int axis = 0; axis < shape.rank; axis++) shape.sizes[axis] = ingot_port_dimension(port, axis);
    return shape;
}

size_t shape_count(const Shape *shape) {
    size_t count = 1;
    bool too_large = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!shape->sizes[axis]) return 0;
        too_large |= __builtin_mul_overflow(count, shape->sizes[axis], &count);
    }
    return too_large || count > SIZE_MAX / 32 ? SIZE_MAX : count;
}

bool shape_fits(const Shape *shape, const Shape *pattern) {
    if (pattern->rank >= 0 && pattern->rank != shape->rank) return false;
    for (int axis = 0; axis < pattern->rank; axis++)
        if (pattern->sizes[axis] >= 0 && pattern->sizes[axis] != shape->sizes[axis]) return false;
    return true;
}

const char *shape_text(const char *type_name, const Shape *shape, const ingot_port *dimension_names) {
    const char *sizes = shape->rank < 0 ? "..." : "";
    for (int axis = 0; axis < shape->rank; axis++) {
        const char *name = dimension_names ? ingot_port_dimension_name(dimension_names, axis) : NULL;
        const char *size = shape->sizes[axis] >= 0 ? format("%" PRId64, shape->sizes[axis]) : shown(name ? name : "?");
        sizes = format("%s%s%s", sizes, axis ? "," : "", size);
    }
    return format("%s[%s]", shown(type_name), sizes);
}

const char *port_text(const ingot_port *port) {
    Shape shape = port_shape(port);
    return shape_text(ingot_port_type_name(port), &shape, port);
}

const char *array_text(const Array *array) { return shape_text(ingot_type_name(array->type), &array->shape, NULL); }

Array array_create(const char *origin, ingot_type type, const Shape *shape) {
    size_t count = shape_count(shape);
    return (Array){NULL, origin, type, *shape, count, allocate(count, ingot_type_size(type))};
}

Array array_for_port(const ingot_port *port) {
    Shape shape = port_shape(port);
    Array array = array_create(ingot_port_name(port), ingot_port_type(port), &shape);
    array.name = ingot_port_name(port);
    return array;
}

// The two 16-bit floats differ only in where the exponent ends.
typedef struct HalfFormat {
    int fraction_bits, bias;
    unsigned infinity;
} HalfFormat;

enum { HALF_SIGN = 0x8000 };

static HalfFormat half_format(ingot_type type) {
    return type == INGOT_TYPE_FLOAT16 ? (HalfFormat){10, 15, 0x7c00} : (HalfFormat){7, 127, 0x7f80};
}

static Number half_decode(HalfFormat half, unsigned bits) {
    unsigned magnitude = bits % HALF_SIGN, one = 1U << half.fraction_bits;
    int exponent = (int)(magnitude / one);
    Number number = exponent ? ldexpl(one + magnitude % one, exponent - half.bias - half.fraction_bits)
                             : ldexpl(magnitude, 1 - half.bias - half.fraction_bits);
    if (magnitude >= half.infinity) number = magnitude == half.infinity ? INFINITY : NAN;
    return bits & HALF_SIGN ? -number : number;
}

static uint16_t half_encode(HalfFormat half, Number number) {
    unsigned magnitude = isnan(number) ? HALF_SIGN - 1 : half.infinity;
    if (fabsl(number) < ldexpl(2, half.bias)) {
        int exponent = 2 - half.bias;
        if (fabsl(number) >= ldexpl(1, 1 - half.bias)) frexpl(number, &exponent);
        exponent--;
        // The leading one adds itself to the exponent, as does a carry out of the fraction.
        magnitude = ((unsigned)(exponent + half.bias - 1) << half.fraction_bits) +
                    (unsigned)rintl(ldexpl(fabsl(number), half.fraction_bits - exponent));
    }
    return (uint16_t)(signbit(number) ? HALF_SIGN | magnitude : magnitude);
}

// The type, its C type, and its least and greatest values.
#define EACH_INTEGER_TYPE(X)                                                                                           \
    X(BOOL, uint8_t, 0, 1)                                                                                             \
    X(INT8, int8_t, INT8_MIN, INT8_MAX)                                                                                \
    X(INT16, int16_t, INT16_MIN, INT16_MAX)                                                                            \
    X(INT32, int32_t, INT32_MIN, INT32_MAX)                                                                            \
    X(INT64, int64_t, INT64_MIN, INT64_MAX)                                                                            \
    X(UINT8, uint8_t, 0, UINT8_MAX)                                                                                    \
    X(UINT16, uint16_t, 0, UINT16_MAX)                                                                                 \
    X(UINT32, uint32_t, 0, UINT32_MAX)                                                                                 \
    X(UINT64, uint64_t, 0, UINT64_MAX)

Number array_get(const Array *array, size_t index) {
    switch (array->type) {
#define GET(name, c_type, least, greatest)                                                                             \
    case INGOT_TYPE_##name: return ((const c_type *)array->elements)[index];
        EACH_INTEGER_TYPE(GET)
    case INGOT_TYPE_FLOAT32: return ((const float *)array->elements)[index];
    case INGOT_TYPE_FLOAT64: return ((const double *)array->elements)[index];
    default: return half_decode(half_format(array->type), ((const uint16_t *)array->elements)[index]);
    }
}

bool array_set(Array *array, size_t index, Number number) {
    switch (array->type) {
#define SET(name, c_type, least, greatest)                                                                             \
    case INGOT_TYPE_##name:                                                                                            \
        return number >= (least) && number <= (greatest) &&                                                            \
               (((c_type *)array->elements)[index] = (c_type)number) == number;
        EACH_INTEGER_TYPE(SET)
    case INGOT_TYPE_FLOAT32: ((float *)array->elements)[index] = (float)number; break;
    case INGOT_TYPE_FLOAT64: ((double *)array->elements)[index] = (double)number; break;
    default: ((uint16_t *)array->elements)[index] = half_encode(half_format(array->type), number);
    }
    return isfinite(array_get(array, index)) || !isfinite(number);
}

const char *array_element_text(const Array *array, size_t index) {
    Number number = array_get(array, index);
    if (array->type == INGOT_TYPE_BOOL) return number != 0 ? "true" : "false";
    if (isnan(number)) return "nan";
    if (fabsl(number) < 1e9 ? number == rintl(number) : !type_is_float(array->type)) return format("%.0Lf", number);
    Array trial = array_create(NULL, array->type, &(Shape){0});
    for (int digits = 1;; digits++) {
        const char *text = format("%.*Lg", digits, number);
        if (array_set(&trial, 0, strtold(text, NULL)) && array_get(&trial, 0) == number) return text;
    }
}

Array array_convert(const Array *array, ingot_type type) {
    if (array->type == type) return *array;
    Array converted = array_create(array->origin, type, &array->shape);
    converted.name = array->name;
    for (size_t i = 0; i < array->count; i++) {
        Number number = array_get(array, i);
        if (array_set(&converted, i, number) && (type_is_float(array->type) || array_get(&converted, i) == number))
            continue;
        const char *wanted = ingot_type_name(type);
        refuse("%s: '%s' is expected as %s but given as %s, and element %zu, %s, would change\n"
               "Convert the data to %s first.",
               array->origin, shown(array->name), array_text(&converted), array_text(array), i,
               array_element_text(array, i), wanted);
    }
    return converted;
}
