// Generates one tile of a contraction: the sum over all taps, then the group's other members, then the stores.
#ifndef INGOT_KERNEL_TILE_H
#define INGOT_KERNEL_TILE_H

#include "kernel/contraction.h"

// `first_row` is the tile's place along the row axis; in a loop, that of any of its rounds.
void generate_tile(const Contraction *contraction, Cursor cursor, int64_t first_row, int rows, int64_t columns);

#endif
