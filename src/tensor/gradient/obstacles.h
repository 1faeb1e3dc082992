// Finds where integers stand between a source and the outputs, so that a gradient would silently lack that part.
#ifndef INGOT_TENSOR_GRADIENT_OBSTACLES_H
#define INGOT_TENSOR_GRADIENT_OBSTACLES_H

#include "ir/function.h"

// For each source, the op that quantizes it on the way to an output; or else, if no gradient reaches it, one that makes
// other integers on that way; or else null. The op may be in a body. The array is in the scratch arena.
const Value **find_obstacles(const Function *function, Values outputs, Values sources);

#endif
