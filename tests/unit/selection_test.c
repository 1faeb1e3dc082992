// Every generic op, at every type that fits a register, is compiled for this machine and run on edge and random
// operands. The result must be what the op's meaning gives, and so must what the meanings of the selected ops give.
#include "signatures.h"
#include "support.h"

#include "base/integer.h"
#include "codegen/passes.h"
#include "ir/builder.h"
#include "ir/interpreter.h"
#include "ir/scalar.h"
#include "output/loader.h"
#include "target/targets.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_OPERANDS = 3, RUNS = 300, INTERPRET_EVERY = 4, CONSTANTS = 6, ROOM = 64, UNTOUCHED = 0xa5 };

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
} Case;
typedef ARRAY(Case) Cases;

static bool is_half(const Type *type) { return type->element == ELEMENT_F16 || type->element == ELEMENT_BF16; }

// Arithmetic on 16-bit floats is widened before code generation.
static bool reaches_selection(const Signature *signature) {
    int code = signature->op->code;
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
    select_instructions(function);
    allocate_registers(function);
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
            fail_msg("%s -> %s, %s in setting %d, is wrong", signature->op->name, type_text(module, type), how,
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
        fail_msg("%s[%" PRId64 "] -> %s, %s in setting %d: lane %zu is %#" PRIx64 ", not %#" PRIx64,
                 signature->op->name, test->attribute.integer, type_text(module, type), how, (int)test->setting, lane,
                 x.bits, y.bits);
    }
}

static void run_case(Module *module, const Case *test, const LoadedImage *loaded, uint64_t *seed) {
    void (*code)(Cells *) = (void (*)(Cells *))loaded_function(loaded, &test->function->symbol);
    for (int run = 0; run < RUNS / larger(test->signature.result->lanes, 1); run++) {
        Cells expected;
        fill_operands(test, &expected, seed);
        Cells executed = expected, interpreted = expected;
        evaluate_case(test, &expected);
        code(&executed);
        compare(module, test, &executed, &expected, "executed");
        if (run % INTERPRET_EVERY) continue;
        interpret(test->function, (const void *[]){&(uint64_t){(uintptr_t)&interpreted}}, NULL);
        compare(module, test, &interpreted, &expected, "interpreted");
    }
}

// Without features, scalars get the plain instructions that stand beside those of a CPU level.
typedef enum Mode { STRICT, RELAXED, WITHOUT_FEATURES } Mode;

// Returns the number of cases, which is 0 for an op on tensors alone.
static size_t check_op(Session *session, const Op *op, Mode mode) {
    Module *module = module_create(session);
    const Target *target = target_find(session, NULL);
    target_configure(module, target, target_find_level(session, target, "native"));
    module->relaxed = mode == RELAXED;
    if (mode == WITHOUT_FEATURES) module->traits.features = 0;
    uint64_t seed = (uint64_t)op->code;
    Signatures signatures = {0};
    signatures_find(module, op, &signatures);
    Cases cases = {0};
    for (size_t i = 0; i < signatures.count; i++)
        if (reaches_selection(&signatures.items[i]) &&
            (mode != WITHOUT_FEATURES || signatures.items[i].result->kind != TYPE_VECTOR))
            add_cases(module, &signatures.items[i], &cases, &seed);
    const LoadedImage *loaded = load_image(emit_module(module, false), NULL, NULL);
    for (size_t i = 0; i < cases.count; i++) run_case(module, &cases.items[i], loaded, &seed);
    return cases.count;
}

static void each_op_computes_its_meaning(Module *module) {
    size_t count = 0;
    for (const Op *op = generic_ops; op < generic_ops + OP_COUNT; op++)
        if (op->evaluate && !(op->flags & (OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_TERMINATOR | OP_FLAG_PRELUDE)))
            count += check_op(module->session, op, STRICT);
    assert_true(count > 5000);
}

static void relaxed_extremes_keep_a_nan(Module *module) {
    assert_true(check_op(module->session, &generic_ops[OP_MIN], RELAXED) > 0);
    assert_true(check_op(module->session, &generic_ops[OP_MAX], RELAXED) > 0);
}

static void scalars_need_no_feature(Module *module) {
    static const Opcode gated[] = {OP_SHL,        OP_SHR,      OP_ROTL,    OP_ROTR, OP_LEADING_ZEROS, OP_TRAILING_ZEROS,
                                   OP_COUNT_ONES, OP_MUL_HIGH, OP_MUL_WIDE};
    for (size_t i = 0; i < COUNT_OF(gated); i++)
        assert_true(check_op(module->session, &generic_ops[gated[i]], WITHOUT_FEATURES) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(each_op_computes_its_meaning), MODULE_TEST(scalars_need_no_feature),
                                       MODULE_TEST(relaxed_extremes_keep_a_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
