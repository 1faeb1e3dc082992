// The rules are proved against the meanings of the machine ops, and this holds the meanings against the machine. Every
// op of every target is compiled alone, at each of its types and with random forms and attributes. It is run on edge
// and random operands, and must leave what interpreting it does. An op that says it keeps the carry is run inside a
// carry chain. The test fails if it misses an op or a form that has a meaning.
#include "runner.h"
#include "signatures.h"
#include "support.h"

#include "base/integer.h"
#include "codegen/machine.h"
#include "codegen/passes.h"
#include "ir/builder.h"
#include "ir/interpreter.h"
#include "target/targets.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLES = 3, TRIES = 400, RUNS = 32, FORM_DEPTH = 2, MAX_CELLS = 12, ROOM = 64, UNTOUCHED = 0xa5 };

// Each input, result and place in memory of a case has a cell.
typedef struct Cells {
    _Alignas(8) uint8_t bytes[MAX_CELLS][ROOM];
} Cells;

typedef struct Case {
    const Signature *signature;
    uint64_t seed;
    bool plain; // has no form but an address
    const Type *types[MAX_CELLS];
    size_t cell_count, first_result;
    Function *function;
    Value *subject;
    Cells *expected, *given; // one for each run
    size_t runs;
} Case;
typedef ARRAY(Case) Cases;

typedef struct Tester {
    Module *module;
    const InstructionSet *set;
    Signatures forms;
    bool *covered; // by op
    Case *test;
    uint64_t seed;
    Builder inputs, builder; // the first adds to the entry block, so that no load is folded into the op
    Value *cells;
} Tester;

// ---- Building a case

static Value *add_cell(Tester *tester, Builder *builder, const Type *type) {
    Case *test = tester->test;
    assert_true(test->cell_count < MAX_CELLS);
    test->types[test->cell_count] = type;
    return build_offset(builder, tester->cells, (int64_t)test->cell_count++ * ROOM);
}

// A narrow integer is cut from a wide one, which leaves rubbish above it where the target allows that.
static Value *build_input(Tester *tester, const Type *type) {
    Builder *builder = &tester->inputs;
    Value *input = build_load(builder, type, add_cell(tester, builder, type));
    bool is_integer = type->kind == TYPE_SCALAR && type->element != ELEMENT_BOOL && !element_is_float(type->element);
    if (!is_integer || register_bytes(type) >= tester->module->traits.pointer_bytes) return input;
    Value *rubbish = build_bits(builder, tester->cells->type, UINT64_C(0x5a5a5a5a5a5a5a5a) << type->lane_bits);
    return build_convert(builder, build_binary(builder, OP_XOR, build_convert(builder, input, ELEMENT_PTR), rubbish),
                         type->element);
}

static uint64_t evaluate_address(const Value *address) {
    if (!value_has(address, OP_FLAG_FORM)) return address->attributes[CONST_VALUE].bits;
    uint64_t parts[MAX_MACHINE_OPERANDS], result = 0;
    const void *operands[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < address->operand_count; i++) {
        parts[i] = evaluate_address(operand(address, i));
        operands[i] = &parts[i];
    }
    address->op->evaluate(address, operands, &result, 1);
    return result;
}

// A form that points at a new cell: its first operand makes up for whatever it adds.
static Value *build_cell_address(Tester *tester, const Type *type) {
    const Type *pointer = tester->cells->type;
    const Signature *form;
    do form = random_signature(&tester->forms, pointer, &tester->seed);
    while (!form->op->operand_count || form->op->flags & OP_FLAG_READS);
    Attribute attributes[MAX_TEST_ATTRIBUTES];
    random_attributes(tester->module, form, attributes, &tester->seed);
    Value *operands[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < form->op->operand_count; i++)
        operands[i] = build_bits(&tester->inputs, form->operands[i], i ? random_next(&tester->seed) % 100 : 0);
    Value *address = build(&tester->builder, form->op->code, pointer, operands, form->op->operand_count, attributes);
    Value *cell = add_cell(tester, &tester->inputs, type);
    Value *base = build_offset(&tester->inputs, cell, (int64_t)-evaluate_address(address));
    // By way of memory, or selection would fold the difference back in.
    Value *spare = build(&tester->inputs, OP_SLOT, pointer, NULL, 0, (Attribute[]){{8}, {8}});
    for (size_t i = 0; i < form->op->operand_count; i++) {
        build_store(&tester->inputs, spare, i ? operands[i] : base);
        use_set(&address->operands[i], build_load(&tester->inputs, form->operands[i], spare));
    }
    return address;
}

static bool needs_register(const Constraints *constraints, const Op *op, size_t index) {
    return constraints->operands[index] || (constraints->carry_in && index + 1 == op->operand_count) ||
           (constraints->tied & -constraints->tied & OPERAND(index));
}

// An op that touches memory has the address first.
static Value *build_tree(Tester *tester, const Signature *signature, int depth) {
    const Op *op = signature->op;
    Value *operands[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < op->operand_count; i++) {
        const Type *type = signature->operands[i];
        bool in_register = needs_register(&tester->module->machine_constraints[op->code - OP_COUNT], op, i) ||
                           tester->test->plain || depth == FORM_DEPTH || random_next(&tester->seed) % 2;
        const Signature *form = in_register ? NULL : random_signature(&tester->forms, type, &tester->seed);
        if (i == 0 && op->flags & (OP_FLAG_READS | OP_FLAG_WRITES))
            operands[i] =
                build_cell_address(tester, op->operand_count > 1 ? signature->operands[1] : signature->result);
        else
            operands[i] = form ? build_tree(tester, form, depth + 1) : build_input(tester, type);
    }
    Attribute attributes[MAX_TEST_ATTRIBUTES];
    random_attributes(tester->module, signature, attributes, &tester->seed);
    return build(&tester->builder, op->code, signature->result, operands, op->operand_count, attributes);
}

static void store_results(Tester *tester, Value *value) {
    Builder *builder = &tester->builder;
    if (value->type->kind == TYPE_SCALAR || value->type->kind == TYPE_VECTOR)
        build_store(builder, add_cell(tester, builder, value->type), value);
    for (size_t i = 0; i < value->type->field_count; i++) store_results(tester, build_field(builder, value, i));
}

static void store_condition(Tester *tester, Block *block) {
    const Type *truth = type_scalar(tester->module, ELEMENT_BOOL);
    Value *cell = add_cell(tester, &tester->inputs, truth);
    block_reset_edges(block, 2);
    for (size_t i = 0; i < 2; i++) {
        Builder way = builder_at_end(block->edges[i].target = block_create(block->function));
        build_store(&way, cell, build_integer(&way, truth, i == 0));
        build_return(&way, NULL, 0);
    }
}

static void build_case(Tester *tester, Case *test) {
    Module *module = tester->module;
    const Op *op = test->signature->op;
    tester->test = test;
    tester->seed = test->seed;
    test->cell_count = 0;
    Function *function = test->function =
        module_add_function(module, module_fresh_name(module, "case"), LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    tester->cells = function_add_parameter(function, "cells", type_scalar(module, ELEMENT_PTR));
    tester->inputs = builder_at_end(function->first);
    Builder *builder = &tester->builder;
    *builder = builder_at_end(block_create(function));

    const Constraints *constraints = &tester->module->machine_constraints[op->code - OP_COUNT];
    Value *word = constraints->keeps_carry ? build_input(tester, tester->cells->type) : NULL, *carry = NULL;
    if (word) {
        Value *none = build_integer(builder, type_scalar(module, ELEMENT_BOOL), 0);
        carry = build_field(builder, build_ternary(builder, OP_ADD_CARRY, word, word, none), 1);
    }
    test->subject = build_tree(tester, test->signature, 0);
    test->first_result = test->cell_count;
    if (op->flags & OP_FLAG_TERMINATOR) {
        store_condition(tester, builder->block);
    } else {
        store_results(tester, test->subject);
        if (word) store_results(tester, build_ternary(builder, OP_ADD_CARRY, word, word, carry));
        build_return(builder, NULL, 0);
    }
    build_jump(&tester->inputs, builder->block, NULL, 0);
}

static void compile_case(const Case *test) {
    select_instructions(test->function);
    assert_ptr_equal(test->subject->op, test->signature->op);
    allocate_registers(test->function);
}

static void emit_code(void *module) { emit_module(module, false); }

// Only the encoder knows which forms an op takes.
static bool can_encode(Tester *tester, Case *test) {
    build_case(tester, test);
    compile_case(test);
    bool encoded = session_attempt(tester->module->session, emit_code, tester->module);
    module_remove_function(tester->module, test->function);
    return encoded;
}

// ---- Running it

static void fill_cells(const Case *test, Cells *cells, uint64_t *seed) {
    memset(cells, UNTOUCHED, sizeof *cells);
    for (size_t i = 0; i < test->first_result; i++) {
        const Type *type = test->types[i];
        for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
            Scalar number = scalar_from_bits(type->element, random_edge_bits(type->element, seed));
            if (i && test->types[i - 1] == type && random_next(seed) % 4 == 0)
                number = scalar_load(type->element, cells->bytes[i - 1], lane);
            scalar_store(cells->bytes[i], lane, number);
        }
    }
}

static void swap_cells(const Module *module, const Case *test, Cells *cells) {
    for (size_t i = 0; i < test->cell_count; i++) swap_for_target(module, test->types[i], cells->bytes[i]);
}

static void mark_covered(Tester *tester, const Value *value) {
    tester->covered[value->op->code - OP_COUNT] = true;
    for (size_t i = 0; i < value->operand_count; i++)
        if (value_has(operand(value, i), OP_FLAG_FORM)) mark_covered(tester, operand(value, i));
}

static void prepare_case(Tester *tester, Case *test, Calls *calls) {
    Module *module = tester->module;
    build_case(tester, test);
    mark_covered(tester, test->subject);
    test->runs = RUNS / (size_t)smaller(larger(test->signature->result->lanes, 1), 8);
    test->expected = NEW_ARRAY(module->arena, Cells, test->runs);
    test->given = NEW_ARRAY(module->arena, Cells, test->runs);
    for (size_t i = 0; i < test->runs; i++) {
        fill_cells(test, &test->expected[i], &tester->seed);
        swap_cells(module, test, &test->expected[i]);
        test->given[i] = test->expected[i];
        ARRAY_PUSH(module->arena, calls, (Call){test->function, &test->given[i], sizeof(Cells)});
        interpret(test->function, (const void *[]){pointer_argument(module, &test->expected[i], sizeof(Cells))}, NULL);
    }
    compile_case(test);
}

static void report(Module *module, const Case *test, size_t run, size_t wrong) {
    Buffer text = {.arena = module->arena};
    print_allocation(&text, test->function);
    for (size_t i = 0; i < test->cell_count; i++) {
        buffer_print(&text, "cell %zu, %s:", i, type_text(module, test->types[i]));
        for (size_t lane = 0; lane < (size_t)test->types[i]->lanes; lane++) {
            uint64_t given = scalar_load(test->types[i]->element, test->given[run].bytes[i], lane).bits;
            uint64_t expected = scalar_load(test->types[i]->element, test->expected[run].bytes[i], lane).bits;
            buffer_print(&text, " %#" PRIx64, given);
            if (given != expected) buffer_print(&text, " (not %#" PRIx64 ")", expected);
        }
        buffer_append_byte(&text, '\n');
    }
    session_fail(module->session, "%s differs from its meaning in cell %zu\n%s", test->signature->op->name, wrong,
                 buffer_string(&text));
}

static bool cells_agree(const Type *type, const uint8_t *given, const uint8_t *expected) {
    size_t floats = element_is_float(type->element) ? (size_t)type->lanes : 0;
    for (size_t lane = 0; lane < floats; lane++)
        if (!scalars_agree(scalar_load(type->element, given, lane), scalar_load(type->element, expected, lane), false))
            return false;
    size_t start = floats * element_bytes(type->element);
    return !memcmp(given + start, expected + start, ROOM - start);
}

static void compare_case(Module *module, const Case *test) {
    for (size_t run = 0; run < test->runs; run++) {
        swap_cells(module, test, &test->given[run]);
        swap_cells(module, test, &test->expected[run]);
        for (size_t i = 0; i < test->cell_count; i++)
            if (!cells_agree(test->types[i], test->given[run].bytes[i], test->expected[run].bytes[i]))
                report(module, test, run, i);
    }
}

// ---- All ops

// First without forms, if the op can do without, and then with random ones. False if the encoder takes none.
static bool choose_cases(Tester *tester, const Signature *signature, Cases *cases, uint64_t *seed) {
    int found = 0;
    for (int i = 0; found < SAMPLES && i < (found ? 2 * SAMPLES : TRIES); i++) {
        Case test = {.signature = signature, .seed = random_next(seed), .plain = i == 0};
        if (!can_encode(tester, &test)) continue;
        ARRAY_PUSH(tester->module->arena, cases, test);
        found++;
    }
    return found;
}

typedef struct Job {
    Session *session;
    const Toolchain *toolchain;
    const Op *op;
    bool *covered;
} Job;

// A level's code may be given ops of a later one, so it runs on the richest CPU.
static void check_op(void *context) {
    const Job *job = context;
    const Toolchain *richest = job->toolchain->richest;
    Module *module = toolchain_module(job->toolchain, job->session);
    Tester tester = {.module = module, .set = module->target->instructions, .covered = job->covered};
    for (const Op *op = tester.set->ops; op < tester.set->ops + tester.set->op_count; op++)
        if (op->flags & OP_FLAG_FORM && op->evaluate) signatures_find(module, op, &tester.forms);
    Signatures signatures = {0};
    signatures_find(module, job->op, &signatures);
    Cases cases = {0};
    Calls calls = {0};
    uint64_t seed = (uint64_t)job->op->code;
    for (size_t i = 0; i < signatures.count; i++)
        if (!choose_cases(&tester, &signatures.items[i], &cases, &seed) && job->toolchain == richest)
            session_fail(job->session, "%s has no encoding at %s", job->op->name,
                         type_text(module, signatures.items[i].result));
    for (size_t i = 0; i < cases.count; i++) prepare_case(&tester, &cases.items[i], &calls);
    run_calls(richest, module, calls.items, calls.count);
    for (size_t i = 0; i < cases.count; i++) compare_case(module, &cases.items[i]);
}

// Only what names a symbol, data or a place, or passes control, may go without a meaning. A fence must just change
// nothing.
static bool must_be_covered(const Op *op) {
    bool names =
        op->attribute_count && (op->attributes[0].kind == ATTRIBUTE_SYMBOL || op->attributes[0].kind == ATTRIBUTE_DATA);
    return op->evaluate || !(names || op->flags & (OP_FLAG_FORM | OP_FLAG_TERMINATOR));
}

// An op that a richer level has run is only sampled.
static size_t count_failures(Job job) {
    const InstructionSet *set = job.toolchain->target->instructions;
    size_t failures = 0;
    for (size_t i = 0; i < set->op_count; i++) {
        job.op = &set->ops[i];
        if (job.op->flags & OP_FLAG_FORM || !must_be_covered(job.op)) continue;
        if (job.covered[i] && !wants_every_case() && (i + (size_t)(job.toolchain->level - set->levels)) % 6) continue;
        assert_non_null(job.session = session_create());
        if (!session_attempt(job.session, check_op, &job)) {
            print_error("%s %s, %s: %s\n", set->name, job.toolchain->level->name, job.op->name, job.session->message);
            failures++;
        }
        session_destroy(job.session);
    }
    return failures;
}

// Targets may share a table. `encoding_test` sees to it that each op has a signature on some.
static bool exists_on(Session *session, const InstructionSet *set, const Op *op) {
    Signatures signatures = {0};
    EACH_TOOLCHAIN (toolchain)
        if (toolchain->target->instructions == set)
            signatures_find(toolchain_module(toolchain, session), op, &signatures);
    return signatures.count;
}

static size_t count_missed(Session *session, const InstructionSet *set, const bool *covered) {
    size_t missed = 0;
    for (size_t i = 0; i < set->op_count; i++) {
        if (covered[i] || !must_be_covered(&set->ops[i]) || !exists_on(session, set, &set->ops[i])) continue;
        print_error("%s of %s was not run\n", set->ops[i].name, set->name);
        missed++;
    }
    return missed;
}

static void each_machine_op_does_what_it_means(Module *module) {
    size_t failures = 0;
    for (size_t i = 0; target_at(i); i++) {
        const InstructionSet *set = target_at(i)->instructions;
        bool *covered = NEW_ARRAY(module->arena, bool, set->op_count);
        bool had_richest = false;
        EACH_TOOLCHAIN (toolchain) {
            if (toolchain->target != target_at(i)) continue;
            failures += count_failures((Job){.toolchain = toolchain, .covered = covered});
            had_richest |= toolchain == toolchain->richest;
        }
        if (had_richest) failures += count_missed(module->session, set, covered);
    }
    assert_int_equal(failures, 0);
}

// The allocator puts such an op wherever its value is needed, and so inside a carry chain too.
static void each_constant_keeps_the_carry(Module *module) {
    (void)module;
    for (size_t i = 0; target_at(i); i++) {
        const InstructionSet *set = target_at(i)->instructions;
        for (size_t k = 0; k < set->op_count; k++)
            if (!set->ops[k].operand_count && !set->ops[k].flags && !set->constraints[k].keeps_carry)
                fail_msg("%s does not keep the carry", set->ops[k].name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(each_machine_op_does_what_it_means),
                                       MODULE_TEST(each_constant_keeps_the_carry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
