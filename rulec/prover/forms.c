// A proof is about the SMT forms and the compiler runs the C code, so the two are compared on edge and random
// arguments.
#include "judge.h"

enum { SAMPLES = 24 };

// Says that the SMT form gives what the C code does. The call is made by hand, since it must not be folded.
static Formula *forms_agree(Pool *pool, const Builtin *builtin, Element element, Element type, uint64_t seed) {
    size_t count = strlen(builtin->parameters);
    Formula **arguments = NEW_ARRAY(pool->module->scratch, Formula *, count);
    for (size_t i = 0; i < count; i++) {
        char letter = builtin->parameters[i];
        Element own = letter == 'x' ? element : letter == 'T' ? type : letter == 'b' ? ELEMENT_BOOL : ELEMENT_I8;
        arguments[i] = formula_constant(pool, sample_number(own, hash_word(hash_word(seed, i), element), false));
    }
    Formula *wanted = formula_apply(pool, builtin->name, arguments, count);
    Formula *call =
        formula_make(pool, (Formula){FORMULA_CALL, wanted->element, NULL, builtin, arguments, .count = count});
    return APPLY(pool, "identical", call, wanted);
}

static bool holds(Module *module, Oracle *oracle, const Builtin *builtin, unsigned elements) {
    Pool pool = pool_create(module);
    Formula *all = formula_integer(&pool, ELEMENT_BOOL, 1);
    int types = strchr(builtin->parameters, 'T') ? ELEMENT_COUNT : 1;
    for (int element = 0; element < ELEMENT_COUNT; element++) {
        if (!(elements >> element & 1) || !smt_form(builtin, (Element)element)) continue;
        for (int type = 0; type < types; type++) {
            if (types > 1 && type == element) continue;
            for (uint64_t seed = 0; seed < SAMPLES; seed++)
                all = APPLY(&pool, "&&", all, forms_agree(&pool, builtin, (Element)element, (Element)type, seed));
        }
    }
    Formulas parts = formula_parts(&pool, APPLY(&pool, "!", all));
    return is_constant(all) || oracle_ask(oracle, &pool, &parts, THEORY_EXACT) == ANSWER_NEVER;
}

Judgement check_builtin_forms(Module *module, Oracle *oracle, const Builtin *builtin) {
    unsigned elements = builtin->elements ? builtin->elements : ELEMENTS_BOOL;
    if (holds(module, oracle, builtin, elements)) return (Judgement){VERDICT_PROVED, NULL};
    Buffer reason = {.arena = module->arena};
    buffer_append_string(&reason, "they are not found equal at");
    for (int element = 0; element < ELEMENT_COUNT; element++)
        if (!holds(module, oracle, builtin, elements & 1U << element))
            buffer_print(&reason, " %s", element_name((Element)element));
    return (Judgement){VERDICT_REFUTED, buffer_string(&reason)};
}
