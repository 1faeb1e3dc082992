#include "formula.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_ARGUMENTS = 8 };

static Scalar compute(const Pool *pool, const Formula *call) {
    Concrete arguments[MAX_ARGUMENTS] = {0}, result = {0};
    for (size_t i = 0; i < call->count; i++)
        arguments[i] = (Concrete){call->arguments[i]->value, type_scalar(pool->module, call->arguments[i]->element), 0};
    if (!fold_builtin(pool->module, call->builtin, call->element, arguments, &result))
        session_fail(pool->module->session, "the prover cannot compute `%s`", call->builtin->name);
    return result.number;
}

// ---- Building

static uint64_t hash_name(const char *name) { return name ? hash_bytes(0, name, strlen(name)) : 0; }

static bool same_formula(const void *entry, const void *key) {
    const Formula *left = entry, *right = key;
    if (left->kind != right->kind || left->element != right->element || left->builtin != right->builtin ||
        left->count != right->count || (left->name && !same_text(left->name, right->name)))
        return false;
    for (size_t i = 0; i < left->count; i++)
        if (left->arguments[i] != right->arguments[i]) return false;
    return !is_constant(left) || left->value.bits == right->value.bits;
}

Formula *formula_make(Pool *pool, Formula wanted) {
    uint64_t hash = hash_word(hash_name(wanted.builtin ? wanted.builtin->name : wanted.name), wanted.value.bits);
    for (size_t i = 0; i < wanted.count; i++) hash = hash_word(hash, wanted.arguments[i]->id);
    Formula *formula = table_find(&pool->table, hash, same_formula, &wanted);
    if (formula) return formula;
    wanted.id = pool->count++;
    if (wanted.count)
        wanted.arguments = arena_copy(pool->module->scratch, wanted.arguments, wanted.count, sizeof(Formula *));
    formula = arena_copy(pool->module->scratch, &wanted, 1, sizeof wanted);
    table_add(&pool->table, hash, formula);
    return formula;
}

Formula *formula_constant(Pool *pool, Scalar value) {
    return formula_make(pool, (Formula){FORMULA_CONSTANT, value.element, .value = value});
}

Formula *formula_integer(Pool *pool, Element element, int64_t number) {
    return formula_constant(pool, scalar_from_integer(element, number));
}

Formula *formula_variable(Pool *pool, Element element, const char *name) {
    return formula_make(pool, (Formula){FORMULA_VARIABLE, element, .name = name});
}

// Identities after which the two sides of most selection rules are one formula. Null if none applies.
static Formula *simplified(Pool *pool, const Formula *call) {
    const char *name = call->builtin->name;
    Formula **arguments = call->arguments;
    if (call->count == 3 && same_text(name, "?") && is_constant(arguments[0]))
        return arguments[is_zero(arguments[0]) ? 2 : 1];
    if (same_text(name, "-") && call->count == 1 && arguments[0]->builtin == call->builtin)
        return arguments[0]->arguments[0];
    if (call->count != 2) return NULL;
    if (same_text(name, "convert") && arguments[1]->element == call->element) return arguments[1];
    if (same_text(name, "identical") && arguments[0] == arguments[1]) return formula_integer(pool, ELEMENT_BOOL, 1);
    if (same_text(name, "-") && element_is_float(call->element))
        return APPLY(pool, "+", arguments[0], APPLY(pool, "-", arguments[1]));
    for (size_t i = 0; i < 2; i++) {
        if (!is_constant(arguments[i])) continue;
        bool zero = is_zero(arguments[i]);
        if (same_text(name, "&&")) return arguments[zero ? i : 1 - i];
        if (same_text(name, "||")) return arguments[zero ? 1 - i : i];
        if (same_text(name, "+") && zero && element_is_integer(call->element)) return arguments[1 - i];
    }
    return NULL;
}

Formula *formula_call(Pool *pool, const Builtin *builtin, Element element, Formula **arguments, size_t count) {
    Formula call = {FORMULA_CALL, element, NULL, builtin, arguments, .count = count};
    bool constant = true;
    for (size_t i = 0; i < call.count; i++) constant &= is_constant(arguments[i]);
    if (constant) return formula_constant(pool, compute(pool, &call));
    if (count >= 2 && builtin->smt.commutes && arguments[0]->id > arguments[1]->id) {
        Formula *first = arguments[0];
        arguments[0] = arguments[1];
        arguments[1] = first;
    }
    Formula *simple = simplified(pool, &call);
    return simple ? simple : formula_make(pool, call);
}

Formula *formula_apply(Pool *pool, const char *name, Formula **arguments, size_t count) {
    const Builtin *builtin = find_builtin(name, count);
    size_t typed = builtin->result == 'x' ? strcspn(builtin->parameters, "x") : 0;
    return formula_call(pool, builtin, builtin->result == 'b' ? ELEMENT_BOOL : arguments[typed]->element, arguments,
                        count);
}

Formula *formula_convert(Pool *pool, Element element, Formula *x) {
    return APPLY(pool, "convert", formula_integer(pool, element, 0), x);
}

static void collect(Arena *arena, Formula *formula, bool *seen, Formulas *parts) {
    if (seen[formula->id]) return;
    seen[formula->id] = true;
    for (size_t i = 0; i < formula->count; i++) collect(arena, formula->arguments[i], seen, parts);
    ARRAY_PUSH(arena, parts, formula);
}

Formulas formula_parts(const Pool *pool, Formula *root) {
    Formulas parts = {0};
    collect(pool->module->scratch, root, NEW_ARRAY(pool->module->scratch, bool, pool->count), &parts);
    return parts;
}

// ---- Evaluating

Scalar sample_number(Element element, uint64_t seed, bool tame) {
    static const double edges[] = {0, -0.0, 1, -1, 0.5, -1.5, 2.5, INFINITY, -INFINITY, NAN};
    uint64_t choice = hash_word(seed, 0), bits = hash_word(seed, 1);
    int shift = (int)((choice >> 8) % (uint64_t)element_bits(element));
    bool is_float = element_is_float(element);
    if (element == ELEMENT_BOOL) return scalar_from_bool(bits & 1);
    if (tame) return scalar_from_double(element, ((double)(bits % 13) - 6) / (is_float ? 2 : 1));
    uint64_t power = is_float ? scalar_from_double(element, ldexp(choice >> 32 & 1 ? 1 : -1, (int)(bits % 66))).bits
                              : (choice >> 32 & 3 ? UINT64_C(1) : UINT64_MAX) << shift;
    switch (choice % 6) {
    case 0: return is_float ? scalar_from_double(element, edges[bits % COUNT_OF(edges)]) : (Scalar){element, 0};
    case 1: return scalar_from_integer(element, (int64_t)(bits % 11) - 2);
    case 2: return scalar_from_bits(element, power + (choice >> 40) % 3 - 1);
    case 3: return scalar_convert(element, (Scalar){ELEMENT_I64, (uint64_t)((int64_t)bits >> (choice >> 8) % 64)});
    default: return scalar_from_bits(element, bits);
    }
}

static Scalar sample_memory(const Formula *load, uint64_t seed) {
    uint64_t bits = 0;
    for (size_t i = 0; i < element_bytes(load->element); i++)
        bits |= (hash_word(seed, load->arguments[0]->value.bits + i) & 0xff) << 8 * i;
    return scalar_from_bits(load->element, bits);
}

void formulas_sample(const Pool *pool, const Formulas *parts, uint64_t seed, bool tame) {
    EACH_ITEM (Formula *, part, *parts) {
        Formula *formula = *part;
        if (formula->kind == FORMULA_CALL) formula->value = compute(pool, formula);
        if (formula->kind == FORMULA_LOAD) formula->value = sample_memory(formula, seed);
        if (!formula->name) continue;
        uint64_t hash = hash_word(hash_name(formula->name), seed);
        for (size_t i = 0; i < formula->count; i++) hash = hash_word(hash, formula->arguments[i]->value.bits);
        formula->value = sample_number(formula->element, hash, tame);
    }
}

void formulas_recompute(const Pool *pool, const Formulas *parts) {
    EACH_ITEM (Formula *, part, *parts)
        if ((*part)->kind == FORMULA_CALL) (*part)->value = compute(pool, *part);
}

bool numbers_agree(Scalar left, Scalar right, bool roughly) {
    if (left.bits == right.bits || (scalar_is_nan(left) && scalar_is_nan(right))) return true;
    if (!roughly || !element_is_float(left.element)) return false;
    double x = scalar_to_double(left), y = scalar_to_double(right);
    return fabs(x - y) <= (element_bits(left.element) == 16 ? 0.25 : 1e-4) * (1 + fmin(fabs(x), fabs(y)));
}

void print_number(Buffer *text, Scalar number) {
    if (number.element == ELEMENT_BOOL)
        buffer_append_string(text, number.bits ? "true" : "false");
    else if (element_is_float(number.element))
        buffer_print(text, "%.*g (0x%" PRIx64 ")", number.element == ELEMENT_F64 ? 17 : 9, scalar_to_double(number),
                     number.bits);
    else
        buffer_print(text, element_is_signed(number.element) ? "%" PRId64 : "%" PRIu64, number.bits);
}
