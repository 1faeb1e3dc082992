// Division by constants is exact, and the hash of value numbering spreads regular patterns.
#include "support.h"

#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"
#include "opt/passes.h"
#include "opt/value_numbering.h"

#include <stdlib.h>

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
    const struct CMUnitTest tests[] = {MODULE_TEST(divides_by_constants), MODULE_TEST(hash_spreads_regular_patterns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
