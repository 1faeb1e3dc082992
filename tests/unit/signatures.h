// Finds the types at which an op of any table exists, by asking the op.
#ifndef INGOT_TESTS_SIGNATURES_H
#define INGOT_TESTS_SIGNATURES_H

#include "codegen/target.h"

typedef struct Signature {
    const Op *op;
    const Type *result, *operands[MAX_MACHINE_OPERANDS];
} Signature;
typedef ARRAY(Signature) Signatures;

// Adds those of the op's signatures that have at most two types, each of which fits a register of the module's target.
void signatures_find(Module *module, const Op *op, Signatures *signatures);

// Whether the op may have these attributes at this signature.
bool signature_allows(Module *module, const Signature *signature, const Attribute *attributes);

// The bits of a number that is often at an edge: of its own type, of another type's range, or of rounding.
uint64_t random_edge_bits(Element element, uint64_t *seed);

#endif
