// Copies instructions from one place to another, in the same function or a different one.
#ifndef INGOT_IR_CLONE_H
#define INGOT_IR_CLONE_H

#include "ir/builder.h"

typedef struct Cloner {
    Builder *builder;
    Value **copies;    // by the id of an original; the caller fills in what is used but not copied
    const Type *shape; // if not null, scalars become vectors or tensors like this one, so all ops must be element-wise
} Cloner;

// Its table is in the scratch arena.
Cloner cloner_create(Builder *builder, const Function *source);

// Copies an instruction, without edges, onto the copies of its operands. It takes the builder's origin.
Value *clone_value(Cloner *cloner, const Value *value);

// Copies all of a block's instructions, with their origins, and its edges. `targets` gives the copy of each block by
// id; if it is null, the edges keep their targets.
void clone_block(Cloner *cloner, const Block *block, Block *const *targets);

// Copies a function of one block but for its `return`, and gives the values that it returns. A `const` that has a
// copy already keeps it, so a cloner may be used again only where its earlier copies dominate.
void clone_body(Cloner *cloner, const Function *source, Value *const *arguments, Value **results);

#endif
