// Computes the members of a group on one piece. `values` holds the vector of each member that is computed so far.
#ifndef INGOT_KERNEL_MEMBERS_H
#define INGOT_KERNEL_MEMBERS_H

#include "kernel/lanes.h"

Value *member_input(Kernel *kernel, const Member *member, size_t index, Piece piece, Value *const *values);
void member_store(Kernel *kernel, const Member *member, Piece piece, Value *vector);

// A piece with the vectors of its members. Several are computed side by side where a member is a long chain.
typedef struct Strand {
    Piece piece;
    Value **values;
} Strand;

enum { MAX_STRANDS = 4 };

// Computes an element-wise member of the kernel's group on each strand, in adjacent ops.
void member_compute(Kernel *kernel, size_t index, const Strand *strands, int count);
bool group_has_long_chain(const Group *group);

// A rough count of the instructions that computing it takes.
int member_cost(const Member *member);

#endif
