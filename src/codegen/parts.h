// Passes a value between blocks as two parts, for the passes that cut vectors into halves and integers into words.
#ifndef INGOT_CODEGEN_PARTS_H
#define INGOT_CODEGEN_PARTS_H

#include "ir/builder.h"

typedef struct Parting {
    const Type *(*part_type)(Module *module, const Type *whole); // null for a type that stays whole
    int join, parts[2]; // the op that puts the parts together, and those that give the low and the high one
} Parting;

// The low part if `side` is 0, and the high one if it is 1.
Value *build_part(Builder *builder, const Parting *parting, const Type *type, Value *whole, size_t side);

// Both must be done, for all blocks. The first returns whether the block had a parameter to part.
bool part_parameters(const Parting *parting, Block *block);
void part_arguments(const Parting *parting, Block *block);

#endif
