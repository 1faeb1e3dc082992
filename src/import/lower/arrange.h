// Repeats, masks and rearranges elements by their positions alone.
#ifndef INGOT_IMPORT_LOWER_ARRANGE_H
#define INGOT_IMPORT_LOWER_ARRANGE_H

#include "import/lower/lower.h"

// `repeats` has a number for each axis.
Value *lower_tile(Builder *builder, Value *x, const int64_t *repeats);
// The first `rank` axes without those listed, which must have size 1. An empty list means all of that size.
Shape lower_squeezed_shape(Session *session, const Value *x, int rank, List list);
// Reshapes to `split`, transposes, and reshapes to `joined`.
Value *lower_rearrange(Builder *builder, Value *x, Shape split, const int64_t *permutation, Shape joined);
// `count` numbers from `start` on, `step` apart. Both have rank 0.
Value *lower_range(Builder *builder, Value *start, Value *step, int64_t count);

// Has a new axis of `depth`, and is `on` where the position along that is the index, and otherwise `off`.
Value *lower_one_hot(Builder *builder, Value *indices, int along, int64_t depth, Value *on, Value *off);
// Keeps `x` where `code(row + k, column)` holds of the last two axes, or `code(column, row + k)` if `swapped`.
// `k` is an i64 of rank 0.
Value *lower_keep_diagonals(Builder *builder, Value *x, Opcode code, bool swapped, Value *k);

#endif
