#include "oracle.h"

#include <z3.h>

enum { KEY_LENGTH = 32, MAX_ENUMERATED_BITS = 18 };

// ---- Trying every value, which beats a solver on dividers and on 16-bit floats

static bool is_input(const Formula *part) { return part->kind != FORMULA_CALL && !is_constant(part); }

// Unknown if there are too many. Leaves the values of an example.
static Answer enumerate(const Pool *pool, const Formulas *parts) {
    int bits = 0;
    EACH_ITEM (Formula *, part, *parts) {
        if (is_input(*part)) bits += smt_width((*part)->element);
        if (bits > MAX_ENUMERATED_BITS || (is_input(*part) && (*part)->count)) return ANSWER_UNKNOWN;
    }
    // Without inputs the question is about the SMT forms themselves.
    if (!bits) return ANSWER_UNKNOWN;
    for (uint64_t values = 0; !(values >> bits); values++) {
        uint64_t rest = values;
        EACH_ITEM (Formula *, part, *parts) {
            if (!is_input(*part)) continue;
            (*part)->value = scalar_from_bits((*part)->element, rest);
            rest >>= smt_width((*part)->element);
        }
        formulas_recompute(pool, parts);
        if (ARRAY_LAST(parts)->value.bits) return ANSWER_POSSIBLE;
    }
    return ANSWER_NEVER;
}

// ---- Z3

enum { HARD_FACTOR = 100 };

static unsigned effort_for(const Oracle *oracle, const Pool *pool) {
    uint64_t effort = (uint64_t)oracle->effort * (pool->hard ? HARD_FACTOR : 1);
    return effort < UINT32_MAX ? (unsigned)effort : UINT32_MAX;
}

static Z3_tactic keep(Z3_context z3, Z3_tactic tactic) {
    Z3_tactic_inc_ref(z3, tactic);
    return tactic;
}

static Z3_solver make_solver(Z3_context z3, Theory theory, unsigned effort) {
    static const char *const steps[] = {"propagate-values", "solve-eqs", "fpa2bv",   "simplify",
                                        "ackermannize_bv",  "simplify",  "bit-blast"};
    // As sums of monomials, two sides that differ by the distributive law are the same.
    Z3_params expand = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, expand);
    Z3_params_set_bool(z3, expand, Z3_mk_string_symbol(z3, "som"), true);
    Z3_tactic tactic = keep(z3, Z3_tactic_using_params(z3, keep(z3, Z3_mk_tactic(z3, "simplify")), expand));
    for (size_t i = 0; i < (theory == THEORY_REAL ? 2 : COUNT_OF(steps)); i++)
        tactic = keep(z3, Z3_tactic_and_then(z3, tactic, keep(z3, Z3_mk_tactic(z3, steps[i]))));
    Z3_tactic last = keep(z3, Z3_mk_tactic(z3, theory == THEORY_REAL ? "smt" : "sat"));
    Z3_solver solver = Z3_mk_solver_from_tactic(z3, keep(z3, Z3_tactic_and_then(z3, tactic, last)));
    Z3_solver_inc_ref(z3, solver);
    Z3_params parameters = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, parameters);
    Z3_params_set_uint(z3, parameters, Z3_mk_string_symbol(z3, "rlimit"), effort);
    Z3_solver_set_params(z3, solver, parameters);
    return solver;
}

static void read_model(Z3_context z3, Z3_model model, const Formulas *parts, Theory theory) {
    Z3_model_inc_ref(z3, model);
    for (size_t i = 0; i < parts->count; i++) {
        Formula *part = parts->items[i];
        if (!is_input(part)) continue;
        char name[KEY_LENGTH];
        (void)snprintf(name, sizeof name, "v%zu", i);
        bool real = theory == THEORY_REAL && element_is_float(part->element);
        Z3_sort sort = real ? Z3_mk_real_sort(z3) : Z3_mk_bv_sort(z3, (unsigned)smt_width(part->element));
        Z3_ast value = NULL;
        uint64_t bits = 0;
        Z3_model_eval(z3, model, Z3_mk_const(z3, Z3_mk_string_symbol(z3, name), sort), true, &value);
        if (!real) Z3_get_numeral_uint64(z3, value, &bits);
        part->value = real ? scalar_from_double(part->element, Z3_get_numeral_double(z3, value))
                           : scalar_from_bits(part->element, bits);
    }
}

// Each query has a context of its own, so that the steps it takes do not depend on those before it.
static Answer solve(const Oracle *oracle, const Pool *pool, const char *text, Theory theory, const Formulas *example) {
    Z3_config config = Z3_mk_config();
    Z3_context z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(z3, NULL);
    Z3_solver solver = make_solver(z3, theory, effort_for(oracle, pool));
    Z3_solver_from_string(z3, solver, text);
    const char *error = NULL;
    if (Z3_get_error_code(z3) != Z3_OK)
        error = arena_format(pool->module->scratch, "%s", Z3_get_error_msg(z3, Z3_get_error_code(z3)));
    Z3_lbool result = error ? Z3_L_UNDEF : Z3_solver_check(z3, solver);
    if (example && result == Z3_L_TRUE) read_model(z3, Z3_solver_get_model(z3, solver), example, theory);
    Z3_del_context(z3);
    if (error) session_fail(pool->module->session, "Z3 refuses a query: %s", error);
    return result == Z3_L_FALSE ? ANSWER_NEVER : result == Z3_L_TRUE ? ANSWER_POSSIBLE : ANSWER_UNKNOWN;
}

// ---- Remembering. A line of the cache is a key, and then the answer's letter.

static void remember(Oracle *oracle, const char *line) {
    char *copy = arena_string(oracle->answers.arena, line, KEY_LENGTH + 1);
    map_set(&oracle->answers, copy, KEY_LENGTH, copy + KEY_LENGTH);
}

static void close_cache(void *resource) {
    const Oracle *oracle = resource;
    if (oracle->cache) (void)fclose(oracle->cache);
}

Oracle *oracle_create(Session *session, const char *cache, unsigned effort) {
    Oracle *oracle = session_defer(session, sizeof *oracle, close_cache);
    *oracle = (Oracle){{.arena = &session->arena}, cache ? fopen(cache, "a+") : NULL, effort};
    if (cache && !oracle->cache) session_fail(session, "cannot open %s", cache);
    // The SMT forms never use a result that the standard leaves open, and this keeps Z3 from modelling those.
    Z3_global_param_set("rewriter.hi_fp_unspecified", "true");
    if (!oracle->cache) return oracle;
    (void)fseek(oracle->cache, 0, SEEK_SET);
    for (char line[2 * KEY_LENGTH]; fgets(line, sizeof line, oracle->cache);)
        if (strlen(line) == KEY_LENGTH + 2 && strchr("npu", line[KEY_LENGTH])) remember(oracle, line);
    return oracle;
}

Answer oracle_ask(Oracle *oracle, const Pool *pool, const Formulas *parts, Theory theory) {
    const char *text = smt_text(pool, parts, theory), *known = NULL;
    if (!text) return ANSWER_UNKNOWN;
    const char *query =
        arena_format(pool->module->scratch, "%s %u %s", Z3_get_full_version(), effort_for(oracle, pool), text);
    char *line = arena_format(pool->module->scratch, "%016llx%016llx?\n",
                              (unsigned long long)hash_bytes(1, query, strlen(query)),
                              (unsigned long long)hash_bytes(UINT64_MAX / 3, query, strlen(query)));
#pragma omp critical(answers)
    known = map_get(&oracle->answers, line, KEY_LENGTH);
    if (known) return (Answer)*known;
    Answer answer = theory == THEORY_EXACT ? enumerate(pool, parts) : ANSWER_UNKNOWN;
    if (answer == ANSWER_UNKNOWN) answer = solve(oracle, pool, text, theory, NULL);
    line[KEY_LENGTH] = (char)answer;
#pragma omp critical(answers)
    {
        remember(oracle, line);
        if (oracle->cache && fputs(line, oracle->cache) >= 0) (void)fflush(oracle->cache);
    }
    return answer;
}

void oracle_find_example(const Oracle *oracle, const Pool *pool, const Formulas *parts, Theory theory) {
    if (theory == THEORY_EXACT && enumerate(pool, parts) == ANSWER_POSSIBLE) return;
    if (solve(oracle, pool, smt_text(pool, parts, theory), theory, parts) != ANSWER_POSSIBLE)
        session_fail(pool->module->session, "Z3 does not repeat an answer that is in the cache");
    formulas_recompute(pool, parts);
}
