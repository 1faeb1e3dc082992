// Random programs go through the whole pass table, with the verifier and the allocation checker on, and must then leave
// the same memory as the interpreter does on the program as it was written. Every other one is first printed and
// parsed. The first quarter then runs again under --soft-float.
//
// `program_test COUNT FIRST_SEED` chooses the programs. A failure prints the seed and the program.
#include "base/integer.h"
#include "codegen/routines.h"
#include "codegen/soften.h"
#include "codegen/words.h"
#include "driver/passes.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/prelude.h"
#include "ir/printer.h"
#include "ir/scalar.h"
#include "opt/passes.h"
#include "random_program.h"
#include "runner.h"
#include "signatures.h"
#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Seeds {
    uint64_t count, first; // a count of 0 asks for the default
} Seeds;

typedef struct Trial {
    Session *session;
    const Toolchain *toolchain;
    uint64_t seed;
    bool soft_float;
} Trial;

static Buffer text_of(const Module *module) {
    Buffer text = {.arena = module->arena};
    print_module(&text, module);
    return text;
}

static void fill_memory(const Module *module, uint64_t *words, uint64_t seed) {
    for (size_t i = 0; i < RANDOM_PROGRAM_BYTES / 8; i++) {
        Element element = i < 8 ? (Element)(1 + random_next(&seed) % (ELEMENT_COUNT - 1)) : ELEMENT_U64;
        for (size_t k = 0; k < 8 / element_bytes(element); k++)
            scalar_store(&words[i], k, (Scalar){element, i < 8 ? random_edge_bits(element, &seed) : seed + i});
        if (module->traits.big_endian != HOST_IS_BIG_ENDIAN)
            swap_byte_order(&words[i], 8 / element_bytes(element), element_bytes(element));
    }
}

static void run_trial(void *context) {
    const Trial *trial = context;
    Module *module = toolchain_module(trial->toolchain, trial->session);
    const Function *function = random_program(module, trial->seed, DIALECT_FULL);
    verify_module(module);
    uint64_t expected[RANDOM_PROGRAM_BYTES / 8], actual[RANDOM_PROGRAM_BYTES / 8];
    fill_memory(module, expected, trial->seed);
    memcpy(actual, expected, sizeof actual);
    interpret(function, (const void *[]){pointer_argument(module, expected, sizeof expected)}, NULL);

    if (trial->seed % 2) {
        Buffer text = text_of(module);
        module = toolchain_module(trial->toolchain, trial->session);
        parse_module(module, "random.ir", (const char *)text.bytes, text.size);
    }
    if (trial->soft_float) configure_soft_float(module);
    module->soft_abi = trial->soft_float; // no call leaves the program
    run_passes(module, passes, pass_count, true);
    Call call = {module_find_symbol(module, "random")->function, actual, sizeof actual};
    run_calls(trial->toolchain, module, &call, 1);
    const uint8_t *ours = (const uint8_t *)actual, *right = (const uint8_t *)expected;
    for (size_t i = 0; i < RANDOM_PROGRAM_BYTES; i++)
        if (ours[i] != right[i]) session_fail(trial->session, "byte %zu is %#x, not %#x", i, ours[i], right[i]);
}

static void print_program(void *context) {
    const Trial *trial = context;
    Module *module = toolchain_module(trial->toolchain, trial->session);
    random_program(module, trial->seed, DIALECT_FULL);
    Buffer text = text_of(module);
    fprintf(stderr, "# Seed %" PRIu64 "\n%.*s", trial->seed, (int)text.size, (const char *)text.bytes);
}

// What the test and its teardown share. cmocka runs the latter after a crash too.
typedef struct Run {
    Seeds seeds;
    Trial trial;
} Run;

static void programs_agree_with_the_interpreter(void **state) {
    Run *run = *state;
    EACH_TOOLCHAIN (toolchain) {
        uint64_t count = run->seeds.count      ? run->seeds.count
                         : wants_every_case()  ? 400
                         : toolchain->emulated ? 32
                                               : 200;
        for (uint64_t i = 0; i < count + (count + 3) / 4; i++) {
            run->trial = (Trial){session_create(), toolchain, run->seeds.first + i % count, i >= count};
            if (!session_attempt(run->trial.session, run_trial, &run->trial))
                fail_msg("%s", run->trial.session->message);
            session_destroy(run->trial.session);
            run->trial.session = NULL;
        }
    }
}

static int report_unfinished_trial(void **state) {
    Trial *trial = &((Run *)*state)->trial;
    if (!trial->session) return 0;
    print_error("The program of seed %" PRIu64 " failed on %s %s%s.\n", trial->seed, trial->toolchain->target->name,
                trial->toolchain->level->name, trial->soft_float ? " with --soft-float" : "");
    session_destroy(trial->session);
    trial->session = session_create();
    session_attempt(trial->session, print_program, trial);
    session_destroy(trial->session);
    return 0;
}

static bool is_pair(const Type *type) {
    return type->kind == TYPE_SCALAR && element_is_integer(type->element) && type->lane_bits == 64;
}

// Whether something else than `split_into_words` takes the op's 64-bit operands and result apart.
static bool stays_whole(const Value *value) {
    bool accesses = value_is(value, OP_LOAD) || value_is(value, OP_STORE);
    if (op_is_internal(value->op) || (!accesses && value_has(value, OP_FLAG_WRITES | OP_FLAG_TERMINATOR))) return true;
    if (value_is(value, OP_CONVERT) && element_is_float(value->type->element)) return value->type->lane_bits == 16;
    if (value_is(value, OP_FIELD)) return !operand(value, 0)->op->evaluate;
    const Type *vector = value_is(value, OP_EXTRACT) ? operand(value, 0)->type : value->type;
    return vector->lanes > 2 || value_is(value, OP_CONST) || value_is(value, OP_AGGREGATE) ||
           value_is(value, OP_JOIN) || value_is(value, OP_LOW_HALF) || value_is(value, OP_HIGH_HALF);
}

static void split_function(Function *function) {
    if (!function->first) return;
    split_aggregates(function);
    call_routines(function);
    split_into_words(function);
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            bool wide = is_pair(value->type);
            for (size_t i = 0; i < value->operand_count; i++) wide = wide || is_pair(operand(value, i)->type);
            if (wide && !stays_whole(value)) fail_msg("a 64-bit '%s' is left", value->op->name);
        }
    }
}

// With 4-byte pointers, in either byte order, which needs no such target.
static void programs_agree_once_split_into_words(Module *outer) {
    for (uint64_t seed = 1; seed <= (wants_every_case() ? 3000 : 300); seed++) {
        Module *module = toolchain_module(first_toolchain(), outer->session);
        module->traits.pointer_bytes = 4;
        module->traits.big_endian = seed % 2;
        const Function *function = random_program(module, seed, DIALECT_FULL);
        verify_module(module);
        uint64_t memories[2][RANDOM_PROGRAM_BYTES / 8];
        for (size_t run = 0; run < 2; run++) {
            if (run && seed % 4 < 2) run_passes(module, passes, (size_t)(find_pass("select") - passes), true);
            for (size_t i = 0; run && i < module->functions.count; i++) split_function(module->functions.items[i]);
            fill_memory(module, memories[run], seed);
            interpret(function, (const void *[]){pointer_argument(module, memories[run], RANDOM_PROGRAM_BYTES)}, NULL);
        }
        if (memcmp(memories[0], memories[1], RANDOM_PROGRAM_BYTES) != 0) fail_msg("seed %" PRIu64 " differs", seed);
    }
}

static void division_routines_agree_with_the_ops(Module *module) {
    static const char *const names[] = {"div.u64", "rem.u64", "div.i64", "rem.i64"};
    uint64_t seed = 1;
    for (size_t i = 0; i < 20000; i++) {
        Scalar x = {i & 2 ? ELEMENT_I64 : ELEMENT_U64, random_edge_bits(ELEMENT_U64, &seed)};
        Scalar y = {x.element, random_edge_bits(ELEMENT_U64, &seed)};
        uint64_t result = 0;
        interpret(prelude_routine(module, names[i % 4]), (const void *[]){&x.bits, &y.bits}, (void *[]){&result});
        assert_int_equal(result, (i & 1 ? scalar_rem(x, y) : scalar_arithmetic('/', x, y)).bits);
    }
}

static void programs_use_every_op(Module *outer) {
    bool used[OP_COUNT] = {0};
    for (uint64_t seed = 1; seed <= 1000; seed++) {
        Module *module = toolchain_module(first_toolchain(), outer->session);
        random_program(module, seed, DIALECT_FULL);
        for (size_t i = 0; i < module->functions.count; i++)
            EACH_BLOCK (block, module->functions.items[i])
                EACH_VALUE (value, block) used[value->op->code] = true;
    }
    for (int code = 0; code < OP_COUNT; code++)
        if (!used[code] && is_drawn(&generic_ops[code])) fail_msg("no program has '%s'", generic_ops[code].name);
    assert_true(used[OP_SWITCH] && used[OP_CALL_INDIRECT] && used[OP_AGGREGATE]);
}

int main(int count, char **arguments) {
    Run run = {
        .seeds = {count > 1 ? strtoull(arguments[1], NULL, 10) : 0, count > 2 ? strtoull(arguments[2], NULL, 10) : 1}};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate_setup_teardown(programs_agree_with_the_interpreter, NULL, report_unfinished_trial,
                                                 &run),
        MODULE_TEST(programs_agree_once_split_into_words),
        MODULE_TEST(division_routines_agree_with_the_ops),
        MODULE_TEST(programs_use_every_op),
    };
    if (count > 1) cmocka_set_test_filter("programs_agree_with_the_interpreter");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
