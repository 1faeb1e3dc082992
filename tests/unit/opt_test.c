// Random expressions, drawn so that the generic rules often fit, must mean the same after the passes as before.
#include "support.h"

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"
#include "ir/verifier.h"
#include "opt/passes.h"
#include "opt/value_numbering.h"

#include <math.h>
#include <stdlib.h>

enum { PARAMETERS = 2, LANES = 4, TRIALS = 4 };

typedef struct Generator {
    Builder builder;
    const Type *type;
    uint64_t seed;
} Generator;

static size_t choose(Generator *generator, size_t count) { return (size_t)(random_next(&generator->seed) % count); }

static Scalar random_number(Generator *generator) {
    static const double common[] = {0, -0.0, 1, -1, 2, 3, 4, 7, 8, 31, 64, -128, INFINITY, -INFINITY, NAN};
    size_t index = choose(generator, COUNT_OF(common) + 2);
    Element element = generator->type->element;
    if (index >= COUNT_OF(common)) return scalar_from_bits(element, random_next(&generator->seed));
    return scalar_from_double(element, common[index]);
}

static Value *move_lanes(Generator *generator, Value *x, Value *y) {
    Builder *builder = &generator->builder;
    const Type *lane_type = type_scalar(builder_module(builder), x->type->element);
    if (choose(generator, 2)) {
        Value *low = build_unary(builder, choose(generator, 2) ? OP_LOW_HALF : OP_HIGH_HALF, x);
        Value *high = build_unary(builder, choose(generator, 2) ? OP_LOW_HALF : OP_HIGH_HALF, y);
        return build(builder, OP_JOIN, x->type, (Value *[]){low, high}, 2, NULL);
    }
    Value *lane = build(builder, OP_EXTRACT, lane_type, &y, 1, &(Attribute){.bits = choose(generator, LANES)});
    if (choose(generator, 2)) return build(builder, OP_SPLAT, x->type, &lane, 1, NULL);
    return build(builder, OP_INSERT, x->type, (Value *[]){x, lane}, 2, &(Attribute){.bits = choose(generator, LANES)});
}

static Value *random_expression(Generator *generator, int depth) {
    static const Opcode codes[] = {OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_MIN, OP_MAX, OP_NEG, OP_ABS, OP_SELECT,
                                   OP_AND, OP_OR,  OP_XOR, OP_NOT, OP_SHL, OP_SHL, OP_SHR, OP_REM, OP_ADD, OP_MUL};
    enum { FLOAT_CODES = 10 };
    Builder *builder = &generator->builder;
    if (!depth || !choose(generator, 3))
        return choose(generator, 2) ? builder->block->parameters.items[choose(generator, PARAMETERS)]
                                    : build_bits(builder, generator->type, random_number(generator).bits);
    Value *x = random_expression(generator, depth - 1);
    Value *y = random_expression(generator, depth - 1);
    if (x->type->kind == TYPE_VECTOR && choose(generator, 2)) return move_lanes(generator, x, y);
    Opcode code = codes[choose(generator, element_is_float(x->type->element) ? FLOAT_CODES : COUNT_OF(codes))];
    if (code != OP_SELECT)
        return build(builder, (int)code, NULL, (Value *[]){x, y}, generic_ops[code].operand_count, NULL);
    Value *condition = build_binary(builder, OP_LT, x, random_expression(generator, 0));
    return build_ternary(builder, OP_SELECT, choose(generator, 2) ? build_unary(builder, OP_NOT, condition) : condition,
                         x, y);
}

static void check_expression(Module *module, const Type *type, uint64_t seed) {
    Function *function = module_add_function(module, module_fresh_name(module, "f"), LINKAGE_LOCAL);
    function->stage = STAGE_SCALAR;
    for (int i = 0; i < PARAMETERS; i++) function_add_parameter(function, NULL, type);
    function_add_result(function, NULL, type);
    Generator generator = {builder_at_end(function->first), type, seed << 20};
    Value *result = random_expression(&generator, 4);
    build_return(&generator.builder, &result, 1);

    uint64_t inputs[TRIALS][PARAMETERS][LANES], before[TRIALS][LANES], after[LANES];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        for (size_t i = 0; i < (size_t)PARAMETERS * LANES; i++)
            scalar_store(inputs[trial][i / LANES], i % LANES, random_number(&generator));
        interpret(function, (const void *[]){inputs[trial][0], inputs[trial][1]}, (void *[]){before[trial]});
    }
    simplify(function);
    number_values(function);
    simplify(function);
    remove_dead_code(function);
    verify_function(function);
    for (size_t trial = 0; trial < TRIALS; trial++) {
        interpret(function, (const void *[]){inputs[trial][0], inputs[trial][1]}, (void *[]){after});
        for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
            Scalar x = scalar_load(type->element, before[trial], lane), y = scalar_load(type->element, after, lane);
            if (x.bits != y.bits && !(isnan(scalar_to_double(x)) && isnan(scalar_to_double(y))))
                fail_msg("seed %d on %s changes its result", (int)seed, type_text(module, type));
        }
    }
}

static void passes_keep_the_meaning(Module *module) {
    static const Element elements[] = {ELEMENT_I8, ELEMENT_U8, ELEMENT_I32, ELEMENT_U64, ELEMENT_PTR, ELEMENT_F32};
    for (uint64_t seed = 0; seed < 15000; seed++) {
        ArenaMark mark = arena_mark(module->scratch);
        check_expression(module, type_vector(module, elements[seed % COUNT_OF(elements)], seed % 5 ? 1 : LANES), seed);
        arena_release(module->scratch, mark);
    }
}

static Builder start_function(Module *module, const Type *type) {
    Function *function = module_add_function(module, module_fresh_name(module, "f"), LINKAGE_LOCAL);
    function->stage = STAGE_SCALAR;
    function_add_parameter(function, NULL, type);
    function_add_result(function, NULL, type);
    return builder_at_end(function->first);
}

// A wrong magic number shows first at the multiples of the divisor that are farthest from zero.
static void check_division(Module *module, Opcode code, Scalar divisor) {
    Element element = divisor.element;
    Builder builder = start_function(module, type_scalar(module, element));
    Function *function = builder.block->function;
    Value *x = function->first->parameters.items[0];
    Value *result = build_binary(&builder, (int)code, x, build_bits(&builder, x->type, divisor.bits));
    build_return(&builder, &result, 1);
    simplify(function);
    EACH_VALUE (value, function->first) assert_false(value_is(value, OP_DIV) || value_is(value, OP_REM));

    uint64_t top = UINT64_C(1) << (element_bits(element) - 1), ends[] = {0, top - 1, top, UINT64_MAX};
    for (size_t i = 0; i < 4 * COUNT_OF(ends); i++) {
        Scalar end = scalar_from_bits(element, ends[i / 4]);
        Scalar dividend = i % 4 ? scalar_from_bits(element, end.bits - scalar_rem(end, divisor).bits + i % 4 - 2) : end;
        uint64_t argument, answer;
        scalar_store(&argument, 0, dividend);
        interpret(function, (const void *[]){&argument}, (void *[]){&answer});
        Scalar expected = code == OP_DIV ? scalar_arithmetic('/', dividend, divisor) : scalar_rem(dividend, divisor);
        assert_int_equal(scalar_load(element, &answer, 0).bits, expected.bits);
    }
}

static void divides_by_constants(Module *module) {
    uint64_t seed = 1;
    for (Element element = ELEMENT_I8; element <= ELEMENT_PTR; element++) {
        for (uint64_t i = 0; i < 256; i++) {
            ArenaMark mark = arena_mark(module->scratch);
            uint64_t divisors[] = {i - 128, (UINT64_C(1) << i / 4) + i % 4 - 2, random_next(&seed) >> i % 64};
            for (size_t k = 0; k < 2 * COUNT_OF(divisors); k++)
                check_division(module, k % 2 ? OP_REM : OP_DIV, scalar_from_bits(element, divisors[k / 2]));
            arena_release(module->scratch, mark);
        }
    }
}

enum { SIDE = 64, PATTERN_SIZE = SIDE * SIDE, BUCKETS = 2 * PATTERN_SIZE, PATTERNS = 8 };

static uint64_t hash_in_pattern(Builder *builder, Value *const *leaves, int pattern, uint32_t i) {
    const Type *real = type_scalar(builder_module(builder), ELEMENT_F64);
    switch (pattern) {
    case 0: return hash_value(build_integer(builder, leaves[0]->type, i), 1);
    case 1: return hash_value(build_integer(builder, leaves[0]->type, (int64_t)i << 12), 1);
    case 2: return hash_value(build_integer(builder, leaves[0]->type, (int64_t)i << 48), 1);
    case 3: return hash_value(build_float(builder, real, i), 1);
    case 4: return hash_value(build_binary(builder, OP_ADD, leaves[0], leaves[i]), 1);
    case 5: return hash_value(build_binary(builder, OP_XOR, leaves[i], leaves[i + 1]), 1);
    case 6: return hash_value(build_binary(builder, i % 2 ? OP_SUB : OP_SHL, leaves[i / SIDE], leaves[i % SIDE]), 1);
    default: return hash_value(leaves[i % SIDE], i / SIDE);
    }
}

static int compare_hashes(const void *left, const void *right) {
    uint64_t x = *(const uint64_t *)left, y = *(const uint64_t *)right;
    return (x > y) - (x < y);
}

// Runs of offsets and of floats, one base with many indices, chains, grids of operands, and constants in many regions.
// With a random hash, a search in a half-full table takes 1.5 probes on average.
static void hash_spreads_regular_patterns(Module *module) {
    const Type *type = type_scalar(module, ELEMENT_I64);
    Builder builder = start_function(module, type);
    Value **leaves = NEW_ARRAY(module->arena, Value *, PATTERN_SIZE + 1);
    for (int i = 0; i <= PATTERN_SIZE; i++) leaves[i] = build_integer(&builder, type, i);
    for (int pattern = 0; pattern < PATTERNS; pattern++) {
        uint64_t *hashes = NEW_ARRAY(module->arena, uint64_t, PATTERN_SIZE);
        bool *taken = NEW_ARRAY(module->arena, bool, BUCKETS);
        size_t probes = 0;
        for (uint32_t i = 0; i < PATTERN_SIZE; i++) {
            uint64_t place = hashes[i] = hash_in_pattern(&builder, leaves, pattern, i);
            for (probes++; taken[place % BUCKETS]; probes++) place++;
            taken[place % BUCKETS] = true;
        }
        assert_in_range(probes, PATTERN_SIZE, 2 * PATTERN_SIZE);
        qsort(hashes, PATTERN_SIZE, sizeof *hashes, compare_hashes);
        for (size_t i = 1; i < PATTERN_SIZE; i++) assert_int_not_equal(hashes[i - 1], hashes[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(passes_keep_the_meaning), MODULE_TEST(divides_by_constants),
                                       MODULE_TEST(hash_spreads_regular_patterns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
