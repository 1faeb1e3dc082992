// Verdicts, which `docs/proofs.md` defines, and the two ways to reach one.
#ifndef INGOT_PROVER_JUDGE_H
#define INGOT_PROVER_JUDGE_H

#include "oracle.h"
#include "translate.h"

// From the strongest to the weakest. A rule has the weakest of its instances.
typedef enum Verdict {
    VERDICT_PROVED,
    VERDICT_BOUNDED,
    VERDICT_REAL_ONLY,
    VERDICT_TESTED,
    VERDICT_UNCHECKED,
    VERDICT_REFUTED,
    VERDICT_COUNT
} Verdict;

typedef struct Judgement {
    Verdict verdict;
    const char *reason; // null if proved
} Judgement;

// So many cases must meet a rule's guard for it to count as tested.
enum { MIN_TESTS = 20 };

// Whether the rule names a tensor primitive, which has a reference loop in place of a meaning, or asks about a shape.
bool is_tensor_rule(const TypedRule *rule);

Judgement prove_rule(Module *module, Oracle *oracle, const Subject *subject);
Judgement test_tensor_rule(Module *module, const Subject *subject);

// Refuted if the builtin's SMT form and its C code differ on seeded arguments of some type.
Judgement check_builtin_forms(Module *module, Oracle *oracle, const Builtin *builtin);

#endif
