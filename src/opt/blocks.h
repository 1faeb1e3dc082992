// Changes to blocks that several passes make. Both keep `flow` valid.
#ifndef INGOT_OPT_BLOCKS_H
#define INGOT_OPT_BLOCKS_H

#include "ir/flow.h"

void remove_unreachable_blocks(Function *function, const Flow *flow);

// Takes out the parameters whose `block` the caller has cleared, with their arguments. No block may be unreachable.
void drop_cleared_parameters(Block *block, const Flow *flow);

#endif
