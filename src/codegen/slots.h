// Room in the frame for what a function reaches by address. It lies between the stack arguments and the spill slots.
#ifndef INGOT_CODEGEN_SLOTS_H
#define INGOT_CODEGEN_SLOTS_H

#include "ir/builder.h"

// Gives the address of so many new bytes. A frame that grows too large is refused for `cause`.
Value *reserve_in_frame(Builder *builder, const Value *cause, int64_t size, int64_t alignment);

// Gives each `slot` its place in the frame, and replaces it by that address.
void place_slots(Function *function);

#endif
