// Resamples a tensor along any of its axes.
#ifndef INGOT_IMPORT_LOWER_RESIZE_H
#define INGOT_IMPORT_LOWER_RESIZE_H

#include "import/lower/lower.h"

typedef enum Filter { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC } Filter;

// Where element `i` of the result lies in the operand.
typedef enum Mapping {
    MAPPING_HALF_PIXEL,           // (i + 0.5) / scale - 0.5
    MAPPING_HALF_PIXEL_SYMMETRIC, // the same, centred where the scale does not give a whole size
    MAPPING_HALF_PIXEL_OR_FIRST,  // the same as the first, but 0 in a result of one element
    MAPPING_HALF_PIXEL_UNSHIFTED, // (i + 0.5) / scale
    MAPPING_ALIGN_CORNERS,        // evenly from the first element to the last
    MAPPING_ASYMMETRIC,           // i / scale
    MAPPING_CROP,                 // evenly from `start` to `end`
} Mapping;

typedef enum Rounding {
    ROUNDING_HALF_DOWN,
    ROUNDING_HALF_UP,
    ROUNDING_DOWN,
    ROUNDING_UP,
    ROUNDING_UP_IF_SHRINKING, // and otherwise down
} Rounding;

// Kept apart, so that a coordinate which should be whole comes out whole.
typedef struct Ratio {
    double numerator, denominator;
} Ratio;

typedef struct ResizeAxis {
    int64_t size; // of the result
    Ratio scale;
    double start, end; // 0 is the first element, and 1 the last
} ResizeAxis;

typedef struct Resize {
    Filter filter;
    Mapping mapping;
    Rounding rounding; // of FILTER_NEAREST
    double cubic_coefficient;
    int phases;           // unless 0, coordinates are rounded to so many steps between two elements
    bool antialias;       // widen the filter along an axis that shrinks
    bool exclude_outside; // drop the filter's taps beyond an edge, which otherwise read the edge
    double outside_value; // for what MAPPING_CROP puts beyond an edge
    ResizeAxis axes[MAX_RANK];
} Resize;

// One that leaves `x` as it is.
Resize resize_of_nothing(const Value *x);
Value *lower_resize(Builder *builder, Value *x, const Resize *resize);

#endif
