// Restates in simpler generic ops what a target's rules are not asked, or not able, to select.
#ifndef INGOT_CODEGEN_LEGALIZE_H
#define INGOT_CODEGEN_LEGALIZE_H

#include "ir/function.h"

// Gives each `slot` its place in the frame, and replaces it by that address.
void place_slots(Function *function);

// Does each generic vector op lane by lane, and an `extract` or `insert` through memory. A block takes the lanes of a
// vector that fits no register.
void split_into_lanes(Function *function);

#endif
