// Fetches the next block of a contraction's weights while the current one is in use.
//
// A large model's weights come from main memory on every run. The first tile of a block would wait for all of them, and
// the others for none. So one more stream moves through the next block at the pace that gets it to the end with the
// last tile. What follows the last block is the next kernel's weights.
#ifndef INGOT_KERNEL_PREFETCH_H
#define INGOT_KERNEL_PREFETCH_H

#include "kernel/contraction.h"

// Adds the stream, if it pays, and its strides to the contraction's axes, to `panel` and to `block`, the steps between
// panels and between their blocks. Call it once the weights are packed and the axes have their ranges.
void plan_prefetch(Contraction *contraction, Axis panel, Axis block);
// The same for both operands of the next `pass` of a sum that takes several, where one task does all the work.
void plan_pass_prefetch(Contraction *contraction, Axis panel, Axis pass);

// Tasks that share their weights each fetch all of them, and so start at the same place. Call it on the first cursor.
Cursor prefetch_rewind(const Contraction *contraction, Cursor cursor);

// Fetches the share of `steps` steps of the sum.
void prefetch_share(const Contraction *contraction, Cursor cursor, int64_t steps);

#endif
