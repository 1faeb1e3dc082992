// Every generic op, at every type that fits a register, is compiled for each level and run on edge and random
// operands. The result must be what the op's meaning gives, and so must what the meanings of the selected ops give.
#include "assembler.h"
#include "runner.h"
#include "signatures.h"
#include "support.h"

#include "base/integer.h"
#include "codegen/machine.h"
#include "codegen/passes.h"
#include "driver/passes.h"
#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_OPERANDS = 3,
    RUNS = 300,
    EMULATED_RUNS = 32,
    INTERPRET_EVERY = 4,
    CONSTANTS = 6,
    ROOM = 64 + 8, // the widest vector, and bytes that must stay untouched
    UNTOUCHED = 0xa5
};

// How the op meets its surroundings, which decides the rules that fire.
typedef enum Setting {
    FROM_MEMORY,    // loads that may be folded
    FROM_REGISTERS, // each operand has another use after the op
    WITH_CONSTANT,
    INTO_BRANCH,
    INTO_SELECT,
    SETTING_COUNT,
} Setting;

// The memory that a compiled case works on.
typedef struct Cells {
    _Alignas(8) uint8_t operands[MAX_OPERANDS][ROOM], result[ROOM], spare[ROOM];
} Cells;

typedef struct Case {
    Signature signature;
    Setting setting;
    Attribute attribute;
    size_t constant; // which operand, under WITH_CONSTANT
    uint64_t bits;
    bool same_operands; // the first two are one value
    Function *function;
    Cells *given, *executed; // one for each run
    size_t runs;
} Case;
typedef ARRAY(Case) Cases;

static bool is_half(const Type *type) { return type->element == ELEMENT_F16 || type->element == ELEMENT_BF16; }

// Arithmetic on 16-bit floats is widened before code generation, and an `fma` may become a call.
static bool reaches_selection(const Module *module, const Signature *signature) {
    int code = signature->op->code;
    if (code == OP_FMA) return module->traits.has_fma;
    return !(signature->op->flags & OP_FLAG_ELEMENTWISE) || code == OP_CONST || code == OP_CONVERT ||
           code == OP_BITCAST || !is_half(signature->operands[0]);
}

static void store_by_branch(Builder *builder, Value *condition, Value *address) {
    Block *ways[2];
    for (int truth = 0; truth < 2; truth++) {
        Builder way = builder_at_end(ways[truth] = block_create(builder->block->function));
        build_store(&way, address, build_integer(&way, condition->type, truth));
        build_return(&way, NULL, 0);
    }
    build_branch(builder, condition, ways[1], ways[0]);
}

// The same truth, by way of a choice between two numbers.
static Value *pass_through_select(Builder *builder, Value *condition, const Type *type) {
    Value *yes = build_integer(builder, type, 3);
    Value *no = build_integer(builder, type, 0);
    return build_convert(builder, build_ternary(builder, OP_SELECT, condition, yes, no), ELEMENT_BOOL);
}

// Several results lie end to end, as their op's meaning writes them.
static void store_result(Builder *builder, Value *address, Value *result) {
    if (result->type->kind != TYPE_STRUCT) build_store(builder, address, result);
    for (size_t i = 0; i < result->type->field_count; i++) {
        build_store(builder, address, build_field(builder, result, i));
        address = build_offset(builder, address, (int64_t)type_bytes(result->type->fields[i]));
    }
}

static Function *build_case(Module *module, const Case *test) {
    const Signature *signature = &test->signature;
    size_t count = signature->op->operand_count;
    Function *function = module_add_function(module, module_fresh_name(module, "case"), LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    Value *cells = function_add_parameter(function, "cells", type_scalar(module, ELEMENT_PTR));
    Builder builder = builder_at_end(function->first);
    Value *spare = build_offset(&builder, cells, offsetof(Cells, spare));
    Value *destination = build_offset(&builder, cells, offsetof(Cells, result));
    Value *operands[MAX_OPERANDS];
    for (size_t i = 0; i < count; i++)
        operands[i] =
            test->setting == WITH_CONSTANT && i == test->constant
                ? build_bits(&builder, signature->operands[i], test->bits)
                : build_load(&builder, signature->operands[i], build_offset(&builder, cells, (int64_t)i * ROOM));
    if (test->same_operands) operands[1] = operands[0];
    Value *result = build(&builder, signature->op->code, signature->result, operands, count, &test->attribute);
    for (size_t i = 0; test->setting == FROM_REGISTERS && i < count; i++) build_store(&builder, spare, operands[i]);
    if (test->setting == INTO_BRANCH) {
        store_by_branch(&builder, result, destination);
    } else {
        if (test->setting == INTO_SELECT) result = pass_through_select(&builder, result, signature->operands[0]);
        store_result(&builder, destination, result);
        build_return(&builder, NULL, 0);
    }
    size_t first_routine = module->functions.count;
    select_instructions(function);
    allocate_registers(function);
    for (size_t i = first_routine; i < module->functions.count; i++)
        if (module->functions.items[i]->stage != STAGE_ALLOCATED)
            run_passes_on_function(module->functions.items[i], true);
    return function;
}

static void add_cases(Module *module, const Signature *signature, Cases *cases, uint64_t *seed) {
    const Op *op = signature->op;
    bool compares = op->code == OP_EQ || op->code == OP_NE || op->code == OP_LT || op->code == OP_LE;
    size_t counts[SETTING_COUNT] = {
        [FROM_MEMORY] = op->attribute_count ? CONSTANTS : 1,
        [FROM_REGISTERS] = op->attribute_count ? CONSTANTS : 1,
        [WITH_CONSTANT] = op->operand_count > 1 ? CONSTANTS : 0,
        [INTO_BRANCH] = signature->result == type_scalar(module, ELEMENT_BOOL),
        [INTO_SELECT] = compares,
    };
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        for (size_t i = 0; i < counts[setting]; i++) {
            Case test = {.signature = *signature, .setting = setting};
            random_attributes(module, signature, &test.attribute, seed);
            test.same_operands = op->code == OP_SHUFFLE && setting != WITH_CONSTANT && i % 3 == 2;
            if (setting == WITH_CONSTANT) {
                // The two zeros have rules of their own.
                test.constant = (op->operand_count - 1 + i / 2) % op->operand_count;
                Element element = signature->operands[test.constant]->element;
                test.bits = i < 2 ? scalar_from_double(element, i ? -0.0 : 0.0).bits : random_edge_bits(element, seed);
            }
            test.function = build_case(module, &test);
            ARRAY_PUSH(module->arena, cases, test);
        }
    }
}

static void fill_operands(const Case *test, Cells *cells, uint64_t *seed) {
    memset(cells, UNTOUCHED, sizeof *cells);
    for (size_t i = 0; i < test->signature.op->operand_count; i++) {
        const Type *type = test->signature.operands[i];
        for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
            bool constant = test->setting == WITH_CONSTANT && i == test->constant;
            uint64_t bits = constant ? test->bits : random_edge_bits(type->element, seed);
            scalar_store(cells->operands[i], lane, scalar_from_bits(type->element, bits));
        }
    }
    if (test->same_operands) memcpy(cells->operands[1], cells->operands[0], ROOM);
}

static void evaluate_case(const Case *test, Cells *cells) {
    Value operands[MAX_OPERANDS];
    Use uses[MAX_OPERANDS];
    const void *elements[MAX_OPERANDS];
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        operands[i] = (Value){.type = test->signature.operands[i]};
        uses[i] = (Use){.value = &operands[i]};
        elements[i] = cells->operands[i];
    }
    Attribute attribute = test->attribute;
    Value value = {
        .op = test->signature.op, .type = test->signature.result, .operands = uses, .attributes = &attribute};
    value.op->evaluate(&value, elements, cells->result, (size_t)value.type->lanes);
}

static void compare(Module *module, const Case *test, const Cells *given, const Cells *expected, const char *how) {
    const Signature *signature = &test->signature;
    const Type *type = signature->result;
    if (type->kind == TYPE_STRUCT) {
        if (memcmp(given->result, expected->result, ROOM) != 0)
            session_fail(module->session, "-> %s, %s in setting %d, is wrong", type_text(module, type), how,
                         (int)test->setting);
        return;
    }
    assert_int_equal(given->result[type_bytes(type)], UNTOUCHED);
    for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
        Scalar x = scalar_load(type->element, given->result, lane);
        Scalar y = scalar_load(type->element, expected->result, lane);
        if (type->element == ELEMENT_BOOL) x.bits = given->result[lane];
        if (scalars_agree(x, y, module->relaxed)) continue;
        for (size_t i = 0; i < signature->op->operand_count; i++)
            print_error("operand %s %#" PRIx64 "\n", type_text(module, signature->operands[i]),
                        scalar_load(signature->operands[i]->element, given->operands[i], lane).bits);
        session_fail(module->session,
                     "%s[%" PRId64 "] -> %s, %s in setting %d: lane %zu is %#" PRIx64 ", not %#" PRIx64,
                     signature->op->name, test->attribute.integer, type_text(module, type), how, (int)test->setting,
                     lane, x.bits, y.bits);
    }
}

static void swap_cells(const Module *module, const Case *test, Cells *cells) {
    const Signature *signature = &test->signature;
    for (size_t i = 0; i < signature->op->operand_count; i++)
        swap_for_target(module, signature->operands[i], cells->operands[i]);
    if (signature->result->kind != TYPE_STRUCT) swap_for_target(module, signature->result, cells->result);
    for (size_t i = 0, offset = 0; i < signature->result->field_count; i++) {
        swap_for_target(module, signature->result->fields[i], cells->result + offset);
        offset += type_bytes(signature->result->fields[i]);
    }
}

static void prepare_case(Module *module, Case *test, int runs, Calls *calls, uint64_t *seed) {
    test->runs = (size_t)larger(runs / larger(test->signature.result->lanes, 1), 1);
    test->given = NEW_ARRAY(module->arena, Cells, test->runs);
    test->executed = NEW_ARRAY(module->arena, Cells, test->runs);
    for (size_t run = 0; run < test->runs; run++) {
        fill_operands(test, &test->given[run], seed);
        test->executed[run] = test->given[run];
        swap_cells(module, test, &test->executed[run]);
        ARRAY_PUSH(module->arena, calls, (Call){test->function, &test->executed[run], sizeof(Cells)});
    }
}

static void compare_case(Module *module, const Case *test) {
    for (size_t run = 0; run < test->runs; run++) {
        Cells expected = test->given[run], interpreted = expected;
        evaluate_case(test, &expected);
        swap_cells(module, test, &test->executed[run]);
        compare(module, test, &test->executed[run], &expected, "executed");
        if (run % INTERPRET_EVERY || test->function->machine->frame.makes_calls) continue;
        swap_cells(module, test, &interpreted);
        interpret(test->function, (const void *[]){pointer_argument(module, &interpreted, sizeof interpreted)}, NULL);
        swap_cells(module, test, &interpreted);
        compare(module, test, &interpreted, &expected, "interpreted");
    }
}

typedef enum Mode { STRICT, RELAXED } Mode;

typedef struct Job {
    const Toolchain *toolchain;
    const Op *op;
    Mode mode;
    Session *session;
    size_t count; // of the cases, which is 0 for an op on tensors alone
} Job;

// The emulated levels of a target share out the signatures.
static void run_job(void *context) {
    Job *job = context;
    const Toolchain *toolchain = job->toolchain;
    Module *module = toolchain_module(toolchain, job->session);
    module->relaxed = job->mode == RELAXED;

    bool sampled = toolchain->emulated && !wants_every_case();
    size_t step = sampled && job->mode == STRICT ? toolchain->target->instructions->level_count : 1;
    uint64_t seed = (uint64_t)job->op->code;
    Signatures signatures = {0};
    signatures_find(module, job->op, &signatures);
    Cases cases = {0};
    for (size_t i = (size_t)(toolchain - toolchain->richest) % step; i < signatures.count; i += step)
        if (reaches_selection(module, &signatures.items[i])) add_cases(module, &signatures.items[i], &cases, &seed);
    Calls calls = {0};
    for (size_t i = 0; i < cases.count; i++)
        prepare_case(module, &cases.items[i], sampled ? EMULATED_RUNS : RUNS, &calls, &seed);
    run_calls(toolchain, module, calls.items, calls.count);
    for (size_t i = 0; i < cases.count; i++) compare_case(module, &cases.items[i]);
    // QEMU's models also run some instructions of later levels.
    if (cases.count && wants_every_case()) assemble_listing(emit_module(module, true), toolchain, "true");
    job->count = cases.count;
}

static size_t check_op(const Toolchain *toolchain, const Op *op, Mode mode) {
    Job job = {toolchain, op, mode, session_create(), 0};
    if (!session_attempt(job.session, run_job, &job))
        fail_msg("%s %s, %s: %s", toolchain->target->name, toolchain->level->name, op->name, job.session->message);
    session_destroy(job.session);
    return job.count;
}

static void each_op_computes_its_meaning(void **state) {
    EACH_TOOLCHAIN (toolchain) {
        size_t count = 0;
        for (const Op *op = generic_ops; op < generic_ops + OP_COUNT; op++)
            if (op->evaluate && !op_is_internal(op) &&
                !(op->flags & (OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_TERMINATOR | OP_FLAG_PRELUDE)))
                count += check_op(toolchain, op, STRICT);
        assert_true(count > (toolchain->emulated ? 1000 : 5000));
    }
}

static void relaxed_extremes_keep_a_nan(void **state) {
    EACH_TOOLCHAIN (toolchain) {
        assert_true(check_op(toolchain, &generic_ops[OP_MIN], RELAXED) > 0);
        assert_true(check_op(toolchain, &generic_ops[OP_MAX], RELAXED) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_op_computes_its_meaning),

                                       cmocka_unit_test(relaxed_extremes_keep_a_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
