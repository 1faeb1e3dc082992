// Gathers and scatters whose indices are known. Most are regular, and then need neither a table nor a kernel.
#ifndef INGOT_IR_KNOWN_INDICES_H
#define INGOT_IR_KNOWN_INDICES_H

#include "ir/builder.h"

// The place along `axis` of `x` that an index means. Refuses one that is out of range.
int64_t index_position(const Value *x, int axis, int64_t index);

// The same result from views and concats, or null if the indices, of which there must be some, are not regular. Refuses
// an index that is out of range.
Value *gather_as_views(Builder *builder, const Value *gather);
Value *scatter_as_views(Builder *builder, const Value *scatter);

#endif
