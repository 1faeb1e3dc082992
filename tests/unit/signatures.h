// Finds the types at which an op of any table exists, by asking the op.
#ifndef INGOT_TESTS_SIGNATURES_H
#define INGOT_TESTS_SIGNATURES_H

#include "codegen/target.h"
#include "ir/scalar.h"

enum { MAX_TEST_ATTRIBUTES = 4 };
#define SOME_SYMBOL "some data"

typedef struct Signature {
    const Op *op;
    const Type *result, *operands[MAX_MACHINE_OPERANDS];
} Signature;
typedef ARRAY(Signature) Signatures;

// Adds those of the op's signatures that have at most two types, each of which fits a register of the module's target.
void signatures_find(Module *module, const Op *op, Signatures *signatures);

// Whether the op may have these attributes at this signature.
bool signature_allows(Module *module, const Signature *signature, const Attribute *attributes);

// Attributes that it may have. A symbol is the module's SOME_SYMBOL.
void random_attributes(Module *module, const Signature *signature, Attribute *attributes, uint64_t *seed);

// One of the signatures with that result, or null.
const Signature *random_signature(const Signatures *signatures, const Type *result, uint64_t *seed);

// A NaN's sign and payload are free, and under `relaxed` so is the sign of a zero.
bool scalars_agree(Scalar x, Scalar y, bool relaxed);

// The bits of a number that is often at an edge: of its own type, of another type's range, or of rounding.
uint64_t random_edge_bits(Element element, uint64_t *seed);

#endif
