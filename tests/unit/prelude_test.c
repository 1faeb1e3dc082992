// Measures the prelude against the host's long double functions. INGOT_FULL=1 takes many more samples.
#include "support.h"

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"
#include "ir/verifier.h"
#include "opt/passes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BATCH = 4096 };

static long double sigmoidl(long double x) { return x > 0 ? 1 / (1 + expl(-x)) : expl(x) / (1 + expl(x)); }

// The bounds, in ulps, are those of docs/prelude.md.
static const struct Subject {
    Opcode code;
    long double (*exact)(long double);
    double f32_bound, f64_bound;
    double lowest, highest; // of the results
} subjects[] = {
    {OP_EXP, expl, 4, 4, 0, INFINITY},
    {OP_LOG, logl, 2, 2, -INFINITY, INFINITY},
    {OP_TANH, tanhl, 4, 4, -1, 1},
    {OP_SIGMOID, sigmoidl, 6, 6, 0, 1},
    {OP_ERF, erfl, 14, 12, -1, 1},
    {OP_EXPM1, expm1l, 7, 7, -1, INFINITY},
    {OP_LOG1P, log1pl, 3, 3, -INFINITY, INFINITY},
    {OP_SIN, sinl, 4, 4, -1, 1},
    {OP_COS, cosl, 4, 4, -1, 1},
    {OP_ATAN, atanl, 3, 3, -2, 2},
};
typedef struct Subject Subject;

// The op on a vector, after the passes that a kernel goes through.
static Function *instantiate(Module *module, Opcode code, Element element) {
    const Type *type = type_vector(module, element, MAX_LANES);
    Function *function = module_add_function(module, module_fresh_name(module, "subject"), LINKAGE_LOCAL);
    function->stage = STAGE_SCALAR;
    Value *x = function_add_parameter(function, "x", type);
    Value *exponent = code == OP_POW ? function_add_parameter(function, "exponent", type) : NULL;
    function_add_result(function, "y", type);
    Builder builder = builder_at_end(function->first);
    Value *y = exponent ? build_binary(&builder, (int)code, x, exponent) : build_unary(&builder, (int)code, x);
    build_return(&builder, &y, 1);
    expand_prelude(function);
    simplify(function);
    verify_function(function);
    bool contracted = false;
    EACH_VALUE (value, function->first) contracted |= value_is(value, OP_FMA);
    assert_int_equal(contracted, module->relaxed && module->traits.has_fma);
    return function;
}

static double error_in_ulps(Element element, double computed, long double exact) {
    bool single = element == ELEMENT_F32;
    double rounded = single ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(computed)) return isnan(rounded) && isnan(computed) ? 0 : INFINITY;
    if (!signbit(rounded) != !signbit(computed)) return INFINITY;
    if (isinf(rounded) || isinf(computed) || exact == 0) return rounded == computed ? 0 : INFINITY;
    int exponent = ilogbl(exact) + 1, least = single ? FLT_MIN_EXP : DBL_MIN_EXP;
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    return (double)ldexpl(fabsl(computed - exact), digits - (exponent > least ? exponent : least));
}

// Any bits at all, or a number from a range where something happens.
static Scalar random_input(Element element, uint64_t *seed) {
    static const double reaches[] = {0.25, 1, 2, 7, 24, 110, 760};
    uint64_t kind = random_next(seed) % (COUNT_OF(reaches) + 2), bits = random_next(seed);
    if (kind >= COUNT_OF(reaches)) return scalar_from_bits(element, bits);
    return scalar_from_double(element, (ldexp((double)bits, -63) - 1) * reaches[kind]);
}

// Zeros, the ends of the subnormal and finite ranges, and the inputs at which exp crosses them, with their neighbours.
static void store_edge_inputs(Element element, void *inputs) {
    bool single = element == ELEMENT_F32;
    double least = single ? FLT_TRUE_MIN : DBL_TRUE_MIN, normal = single ? FLT_MIN : DBL_MIN;
    double most = single ? FLT_MAX : DBL_MAX;
    const double edges[] = {0,   1,         sqrt(2),     normal,     INFINITY,
                            NAN, log(most), log(normal), log(least), log(least) - log(2)};
    size_t count = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(edges); i++) {
        Scalar edge = scalar_from_double(element, i % 2 ? -edges[i / 2] : edges[i / 2]);
        for (uint64_t step = 0; step <= 8; step++)
            scalar_store(inputs, count++, scalar_from_bits(element, edge.bits + step - 4));
    }
}

static void check_bound(Module *module, const Subject *subject, Element element) {
    const Function *function = instantiate(module, subject->code, element);
    char *inputs = arena_allocate(module->arena, BATCH, element_bytes(element));
    char *outputs = arena_allocate(module->arena, BATCH, element_bytes(element));
    double bound = element == ELEMENT_F32 ? subject->f32_bound : subject->f64_bound, worst = 0;
    if (element == ELEMENT_F64 && LDBL_MANT_DIG == DBL_MANT_DIG) bound += 2; // the reference's own error
    uint64_t seed = 0;
    for (int batch = getenv("INGOT_FULL") ? 50 : 8; batch--;) {
        for (size_t i = 0; i < BATCH; i++) scalar_store(inputs, i, random_input(element, &seed));
        if (!batch) store_edge_inputs(element, inputs);
        for (size_t i = 0; i < BATCH * element_bytes(element); i += MAX_LANES * element_bytes(element))
            assert_int_equal(interpret(function, (const void *[]){inputs + i}, (void *[]){outputs + i}), MODEL_OK);
        for (size_t i = 0; i < BATCH; i++) {
            double x = scalar_to_double(scalar_load(element, inputs, i));
            double y = scalar_to_double(scalar_load(element, outputs, i));
            long double exact = subject->exact(x);
            double error = error_in_ulps(element, y, exact);
            bool misses_limit = fabs(x) > 1000 && (exact == subject->lowest || exact == subject->highest) && y != exact;
            if (error > bound || y < subject->lowest || y > subject->highest || misses_limit)
                fail_msg("%s.%s(%a) is %a, %g ulps off", generic_ops[subject->code].name, element_name(element), x, y,
                         error);
            worst = fmax(worst, error);
        }
    }
    print_message("%s.%s: %.2f ulps\n", generic_ops[subject->code].name, element_name(element), worst);
}

// Every pair of special numbers first. Then any base, with an exponent that keeps the result in range or nearly so.
static void choose_power(Element element, size_t index, uint64_t *seed, Scalar *x, Scalar *y) {
    static const double special[] = {0,   -0.0, 1,  -1,   2,     -2,       3,         -3,
                                     0.5, -0.5, 10, 1e30, -1e30, INFINITY, -INFINITY, NAN};
    size_t count = COUNT_OF(special);
    if (index < count * count) {
        *x = scalar_from_double(element, special[index / count]);
        *y = scalar_from_double(element, special[index % count]);
        return;
    }
    *x = random_input(element, seed);
    double base = scalar_to_double(*x), reach = element == ELEMENT_F32 ? 110 : 760;
    double exponent = (ldexp((double)random_next(seed), -63) - 1) * reach / log(fabs(base));
    *y = scalar_from_double(element, base < 0 ? round(exponent) : exponent);
}

static void check_pow(Module *module, Element element, double bound) {
    const Function *function = instantiate(module, OP_POW, element);
    uint64_t seed = 0, bases[MAX_LANES], exponents[MAX_LANES], results[MAX_LANES];
    double worst = 0;
    for (size_t done = 0; done < (size_t)BATCH * (getenv("INGOT_FULL") ? 50 : 8); done += MAX_LANES) {
        Scalar x[MAX_LANES], y[MAX_LANES];
        for (size_t i = 0; i < MAX_LANES; i++) {
            choose_power(element, done + i, &seed, &x[i], &y[i]);
            scalar_store(bases, i, x[i]);
            scalar_store(exponents, i, y[i]);
        }
        assert_int_equal(interpret(function, (const void *[]){bases, exponents}, (void *[]){results}), MODEL_OK);
        for (size_t i = 0; i < MAX_LANES; i++) {
            double base = scalar_to_double(x[i]), exponent = scalar_to_double(y[i]);
            double result = scalar_to_double(scalar_load(element, results, i));
            double error = error_in_ulps(element, result, powl(base, exponent));
            if (error > bound) fail_msg("pow(%a, %a) is %a, %g ulps off", base, exponent, result, error);
            worst = fmax(worst, error);
        }
    }
    print_message("pow.%s: %.2f ulps\n", element_name(element), worst);
}

static void bounds_hold(Module *module) {
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        check_bound(module, &subjects[i], ELEMENT_F32);
        check_bound(module, &subjects[i], ELEMENT_F64);
    }
    check_pow(module, ELEMENT_F32, 6);
    check_pow(module, ELEMENT_F64, 40);
}

static void bounds_hold_when_contracted(Module *module) {
    module->relaxed = module->traits.has_fma = true;
    bounds_hold(module);
}

static void nothing_is_contracted_without_the_instruction(Module *module) {
    module->relaxed = true;
    instantiate(module, OP_EXP, ELEMENT_F32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(bounds_hold),
        MODULE_TEST(bounds_hold_when_contracted),
        MODULE_TEST(nothing_is_contracted_without_the_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
