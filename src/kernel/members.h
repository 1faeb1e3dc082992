// Computes the members of a group on one piece. `values` holds the vector of each member that is computed so far.
#ifndef INGOT_KERNEL_MEMBERS_H
#define INGOT_KERNEL_MEMBERS_H

#include "kernel/lanes.h"

Value *member_input(Kernel *kernel, const Member *member, size_t index, Piece piece, Value *const *values);
// The vector of an element-wise member.
Value *member_compute(Kernel *kernel, const Member *member, Piece piece, Value *const *values);
void member_store(Kernel *kernel, const Member *member, Piece piece, Value *vector);

// A rough count of the instructions that computing it takes.
int member_cost(const Member *member);

#endif
