// Each instance of a rule goes down a ladder until a step decides it: the two sides are one formula; seeded operands
// tell them apart; Z3 proves it with costly builtins uninterpreted, or exactly; under `relaxed`, up to the sign of zero
// or over the reals; at narrower widths; and last, many more seeded operands.
#include "judge.h"

#include "claim.h"

enum { QUICK_SAMPLES = 100, LONG_SAMPLES = 20000 };

typedef struct Judge {
    Module *module;
    Oracle *oracle;
    const Subject *subject;
    Judgement judgement;
    Table seen;   // the texts of the claims so far
    bool applies; // some instance's guard can hold
    int too_wide; // the narrowest width at which Z3 gave up, or 0
} Judge;

static void conclude(Judge *judge, Verdict verdict, const char *reason) {
    if (verdict > judge->judgement.verdict) judge->judgement = (Judgement){verdict, reason};
}

static Pool *pool_of(const Claim *claim) { return &claim->translator->pool; }

// Bits of the widest matched number.
static int width_of(const Claim *claim) {
    int widest = 0;
    EACH_ITEM (Node *, node, claim->translator->subject->typed.typing.matched) {
        const Type *type = translate_type(claim->translator, (*node)->type);
        if (type->kind != TYPE_VOID && element_bits(type->element) > widest) widest = element_bits(type->element);
    }
    return widest;
}

// An op without a meaning could be anything, so an example that rests on one shows nothing.
static void refute(Judge *judge, const Claim *claim) {
    Formulas parts = claim_parts(claim);
    EACH_ITEM (Formula *, part, parts) {
        if ((*part)->kind != FORMULA_OPAQUE) continue;
        conclude(judge, VERDICT_UNCHECKED,
                 arena_format(judge->module->arena,
                              "it depends on what `%s` does, which has no meaning; see `alias` in docs/rules.md",
                              (*part)->name));
        return;
    }
    conclude(judge, VERDICT_REFUTED, claim_example(claim));
}

// The number of samples that meet the guard; or -1 at one that breaks the claim, whose values then stay.
static int run_samples(const Claim *claim, int samples, bool roughly) {
    Formulas parts = claim_parts(claim);
    int met = 0;
    for (int seed = 0; seed < samples; seed++) {
        formulas_sample(pool_of(claim), &parts, (uint64_t)seed, roughly);
        if (!claim->guard->value.bits) continue;
        met++;
        EACH_ITEM (Comparison, one, claim->comparisons) {
            if (one->before == one->after || (roughly && !is_finite(one->before->value))) continue;
            if (!numbers_agree(one->before->value, one->after->value, roughly)) return -1;
        }
    }
    return met;
}

static bool can_hold(Judge *judge, const Claim *claim) {
    Formulas parts = formula_parts(pool_of(claim), claim->guard);
    for (uint64_t seed = 0; seed < QUICK_SAMPLES; seed++) {
        formulas_sample(pool_of(claim), &parts, seed, false);
        if (claim->guard->value.bits) return true;
    }
    return !is_zero(claim->guard) && oracle_ask(judge->oracle, pool_of(claim), &parts, THEORY_EXACT) == ANSWER_POSSIBLE;
}

static Answer can_fail(Judge *judge, const Claim *claim, const Formulas *failure) {
    if (is_zero(ARRAY_LAST(failure))) return ANSWER_NEVER;
    if (!claim->translator->setting.narrowed && judge->too_wide && width_of(claim) >= judge->too_wide)
        return ANSWER_UNKNOWN;
    if (oracle_ask(judge->oracle, pool_of(claim), failure, THEORY_ABSTRACT) == ANSWER_NEVER) return ANSWER_NEVER;
    Answer answer = oracle_ask(judge->oracle, pool_of(claim), failure, THEORY_EXACT);
    if (answer != ANSWER_UNKNOWN) return answer;
    return oracle_ask(judge->oracle, pool_of(claim), failure, THEORY_WORDS) == ANSWER_NEVER ? ANSWER_NEVER : answer;
}

static void refute_by_solver(Judge *judge, const Claim *claim, const Formulas *failure, Theory theory) {
    oracle_find_example(judge->oracle, pool_of(claim), failure, theory);
    if (theory == THEORY_EXACT && !ARRAY_LAST(failure)->value.bits)
        session_fail(judge->module->session, "the interpreter does not confirm Z3's counterexample %s",
                     claim_example(claim));
    refute(judge, claim);
}

// As where a guard asks for a CPU that lacks a feature, at a type that needs it.
static bool never_holds(Judge *judge, const Claim *claim) {
    Formulas parts = formula_parts(pool_of(claim), claim->guard);
    return oracle_ask(judge->oracle, pool_of(claim), &parts, THEORY_EXACT) == ANSWER_NEVER;
}

static void fall_back_on_tests(Judge *judge, const Claim *claim, bool roughly, const char *why) {
    int met = run_samples(claim, LONG_SAMPLES, roughly);
    if (met < 0)
        refute(judge, claim);
    else if (met || !never_holds(judge, claim))
        conclude(judge, met >= MIN_TESTS ? VERDICT_TESTED : VERDICT_UNCHECKED,
                 arena_format(judge->module->arena, "%s; %d seeded cases met the guard and agree", why, met));
}

// For a claim under `relaxed` that is not bit-exact.
static void judge_over_reals(Judge *judge, const Claim *claim) {
    Formulas failure = claim_failure(claim, true), parts = claim_parts(claim);
    Answer answer = oracle_ask(judge->oracle, pool_of(claim), &failure, THEORY_REAL);
    if (run_samples(claim, QUICK_SAMPLES, true) < 0) {
        refute(judge, claim);
    } else if (answer == ANSWER_NEVER) {
        conclude(judge, VERDICT_REAL_ONLY, "floats round otherwise, or differ in a zero's sign");
    } else if (answer == ANSWER_POSSIBLE) {
        formulas_sample(pool_of(claim), &parts, 0, true);
        refute_by_solver(judge, claim, &failure, THEORY_REAL);
    } else if (can_fail(judge, claim, &failure) == ANSWER_NEVER) {
        conclude(judge, VERDICT_REAL_ONLY, "exact but for the sign of a zero");
    } else {
        fall_back_on_tests(judge, claim, true, "not exact, and Z3 cannot decide it over the reals");
    }
}

static bool has_floats(const Formulas *parts) {
    EACH_ITEM (Formula *, part, *parts)
        if (element_is_float((*part)->element)) return true;
    return false;
}

// The widths of the integers among the nodes, each of which is a bit.
static unsigned integer_widths(const Translator *translator, const Nodes *nodes) {
    unsigned widths = 0;
    EACH_ITEM (Node *, node, *nodes) {
        const Type *type = translate_type(translator, (*node)->fields.count ? (*node)->fields.items[0] : (*node)->type);
        if (type->kind != TYPE_VOID && element_is_integer(type->element))
            widths |= (unsigned)element_bits(type->element);
    }
    return widths;
}

// Widths that differ must still differ and masks must still fit, or the narrow claim would say nothing of the rule.
static bool holds_narrowed(Judge *judge, const Claim *wide) {
    const Translator *translator = wide->translator;
    const TypedRule *rule = &judge->subject->typed;
    unsigned widths = integer_widths(translator, &rule->typing.matched) | integer_widths(translator, &rule->built);
    if (!widths || __builtin_popcount(widths) > 2) return false;
    int bits = 2 << __builtin_ctz(widths);
    Claim claim = claim_create(judge->subject, translator->instance, (Setting){translator->setting.relaxed, bits});
    Formulas failure = claim_failure(&claim, false);
    return !claim.translator->cut_number && can_hold(judge, &claim) && run_samples(&claim, QUICK_SAMPLES, false) >= 0 &&
           can_fail(judge, &claim, &failure) == ANSWER_NEVER;
}

static void judge_undecided(Judge *judge, const Claim *claim, const Formulas *failure) {
    Arena *arena = judge->module->arena;
    if (!smt_text(pool_of(claim), failure, THEORY_EXACT)) {
        fall_back_on_tests(judge, claim, false, "a builtin has no SMT form");
        return;
    }
    if (!judge->too_wide || width_of(claim) < judge->too_wide) judge->too_wide = width_of(claim);
    const char *why = arena_format(arena, "Z3 reaches its limit at %d bits", judge->too_wide);
    if (has_floats(failure) || !holds_narrowed(judge, claim))
        fall_back_on_tests(judge, claim, false, why);
    else if (run_samples(claim, LONG_SAMPLES, false) < 0)
        refute(judge, claim);
    else
        conclude(judge, VERDICT_BOUNDED, arena_format(arena, "%s; proved with its narrowest integers at 8", why));
}

static bool is_new(Judge *judge, const char *text) {
    if (!text) return true;
    if (map_get(&judge->seen, text, strlen(text))) return false;
    map_set(&judge->seen, arena_string(judge->module->arena, text, strlen(text)), strlen(text), judge);
    return true;
}

static void judge_claim(Judge *judge, const Claim *claim) {
    judge->applies = judge->applies || can_hold(judge, claim);
    Formulas failure = claim_failure(claim, false);
    if (is_zero(ARRAY_LAST(&failure)) || !is_new(judge, smt_text(pool_of(claim), &failure, THEORY_EXACT))) return;
    bool sampled = run_samples(claim, QUICK_SAMPLES, false) < 0;
    Answer answer = sampled ? ANSWER_POSSIBLE : can_fail(judge, claim, &failure);
    if (answer == ANSWER_NEVER) return;
    if (claim->translator->setting.relaxed && has_floats(&failure))
        judge_over_reals(judge, claim);
    else if (sampled)
        refute(judge, claim);
    else if (answer == ANSWER_POSSIBLE)
        refute_by_solver(judge, claim, &failure, THEORY_EXACT);
    else
        judge_undecided(judge, claim, &failure);
}

static bool has_pointer(const Instance *instance) {
    for (size_t i = 0; i < instance->solver->classes.count; i++)
        if (instance->types[i] && element_is_pointer(instance->types[i]->element)) return true;
    return false;
}

static bool judge_instance(void *context, const Instance *instance) {
    Judge *judge = context;
    if (has_narrow_pointers(instance->module) && !has_pointer(instance)) return true;
    Claim strict = claim_create(judge->subject, instance, (Setting){.relaxed = false});
    judge_claim(judge, &strict);
    if (strict.translator->asked_relaxed) {
        Claim relaxed = claim_create(judge->subject, instance, (Setting){.relaxed = true});
        judge_claim(judge, &relaxed);
    }
    return judge->judgement.verdict != VERDICT_REFUTED;
}

Judgement prove_rule(Module *module, Oracle *oracle, const Subject *subject) {
    Judge judge = {module, oracle, subject, .seen = {.arena = module->arena}};
    each_instance(module, &subject->typed.typing.needed, judge_instance, &judge);
    if (subject->narrow_pointers && judge.judgement.verdict != VERDICT_REFUTED) {
        module->traits.pointer_bytes = 4;
        each_instance(module, &subject->typed.typing.needed, judge_instance, &judge);
    }
    if (!judge.applies) conclude(&judge, VERDICT_UNCHECKED, "it never applies: its guard holds at no type");
    return judge.judgement;
}
