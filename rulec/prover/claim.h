// What one instance of a rule claims: where the guard holds, the two sides agree in each result and in what they write.
#ifndef INGOT_PROVER_CLAIM_H
#define INGOT_PROVER_CLAIM_H

#include "translate.h"

typedef struct Comparison {
    const char *what;
    Formula *before, *after;
} Comparison;

typedef struct Claim {
    Translator *translator;
    Formula *guard;
    ARRAY(Comparison) comparisons; // none if the guard is false
} Claim;

Claim claim_create(const Subject *subject, const Instance *instance, Setting setting);

// The parts of the formula that says that the claim fails. A NaN agrees with any other; if `any_zero`, so does a zero.
Formulas claim_failure(const Claim *claim, bool any_zero);
// The parts of the guard and of all that is compared.
Formulas claim_parts(const Claim *claim);

// Shows the latest values of those parts.
const char *claim_example(const Claim *claim);

#endif
