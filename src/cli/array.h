// The arrays that go in and out of a model, and conversions between their element types.
#ifndef INGOT_CLI_ARRAY_H
#define INGOT_CLI_ARRAY_H

#include "support.h"

enum { ARRAY_MAX_RANK = 64 }; // NumPy's

// The rank or a dimension is -1 where a model leaves it open. An array's shape is always whole.
typedef struct Shape {
    int rank;
    int64_t sizes[ARRAY_MAX_RANK];
} Shape;

typedef struct Array {
    const char *name;   // or null
    const char *origin; // the file or argument that it came from, for messages
    ingot_type type;
    Shape shape;
    size_t count;
    void *elements; // dense, row-major and in the host's byte order
} Array;

typedef struct Arrays {
    Array *items;
    size_t count;
} Arrays;

// Holds any element exactly.
typedef long double Number;

// Reads a number, `true` or `false`.
bool parse_number(const char *text, Number *number);

Shape port_shape(const ingot_port *port);
// SIZE_MAX if memory could not hold so many elements.
size_t shape_count(const Shape *shape);
// Whether `shape` agrees with all that is known of `pattern`.
bool shape_fits(const Shape *shape, const Shape *pattern);
// `float32[1,3,?]`.
const char *shape_text(const char *type_name, const Shape *shape, const ingot_port *dimension_names);
const char *port_text(const ingot_port *port);
const char *array_text(const Array *array);

static inline bool type_is_float(ingot_type type) { return type >= INGOT_TYPE_FLOAT16 && type <= INGOT_TYPE_FLOAT64; }

// Filled with zeros.
Array array_create(const char *origin, ingot_type type, const Shape *shape);
Array array_for_port(const ingot_port *port);

Number array_get(const Array *array, size_t index);
// Stores the nearest number of a float type. Returns false if that overflows, or if another type lacks the number.
bool array_set(Array *array, size_t index, Number number);
// With just enough digits to read back as the same element.
const char *array_element_text(const Array *array, size_t index);

// One float type rounds to another. Any other change to a value is refused.
Array array_convert(const Array *array, ingot_type type);

#endif
