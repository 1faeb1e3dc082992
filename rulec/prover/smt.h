// Formulas as SMT-LIB text, which depends on neither names nor signedness where those do not matter.
#ifndef INGOT_PROVER_SMT_H
#define INGOT_PROVER_SMT_H

#include "formula.h"

typedef enum Theory {
    THEORY_EXACT,
    THEORY_ABSTRACT, // costly builtins are uninterpreted, so only `unsat` means anything
    THEORY_WORDS,    // so too, but only products of words are, of which long multiplication makes the widest
    THEORY_REAL,     // floats are real numbers
} Theory;

// Asserts the last of the parts. A model has `vN` for part N, unless that is a call or a constant. Null if the theory
// cannot express a part.
const char *smt_text(const Pool *pool, const Formulas *parts, Theory theory);

// For these `x` arguments; null if it has none.
const char *smt_form(const Builtin *builtin, Element element);

static inline int smt_width(Element element) { return element == ELEMENT_BOOL ? 1 : element_bits(element); }

#endif
