// Integers that are computed at run time, but follow from one another by known sums and products.
#ifndef INGOT_IMPORT_LOWER_LINE_H
#define INGOT_IMPORT_LOWER_LINE_H

#include "import/lower/lower.h"

// `slope * variable + offset`.
typedef struct Line {
    const Value *variable;
    int64_t slope, offset;
} Line;

// So small that no product or sum of them overflows.
static inline bool line_number_is_small(int64_t number) { return number > INT32_MIN && number < INT32_MAX; }

// Of one integer. Where the arithmetic is of another kind, the value itself is the variable.
Line line_of(const Value *x);
// Whether `end - start` is always the same small number.
bool line_distance(const Value *start, const Value *end, int64_t *distance);

#endif
