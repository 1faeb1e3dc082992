// The allocator and its checker, on a made-up machine that has few registers and every kind of constraint.
#include "codegen/calls.h"
#include "codegen/passes.h"
#include "ir/builder.h"
#include "random_program.h"
#include "support.h"

typedef enum Shape {
    FREE,
    TIED,
    TIED_EITHER,
    EARLY,
    TIED_EARLY,
    SUBSETS,
    FIXED_COUNT,
    FIXED_RESULT,
    DIVIDE,
    TEMPORARIES,
    PAIR,
    TWO_RESULTS,
    BINARY_COUNT,
    STORE = BINARY_COUNT,
    LOAD,
    BRANCH,
    FORM,
    SHAPE_COUNT
} Shape;

#define ROW(shape, op_flags) [shape] = {.name = #shape, .code = OP_COUNT + (shape), .flags = (op_flags)}
static const Op ops[SHAPE_COUNT] = {
    ROW(FREE, 0),
    ROW(TIED, 0),
    ROW(TIED_EITHER, 0),
    ROW(EARLY, 0),
    ROW(TIED_EARLY, 0),
    ROW(SUBSETS, 0),
    ROW(FIXED_COUNT, 0),
    ROW(FIXED_RESULT, 0),
    ROW(DIVIDE, 0),
    ROW(TEMPORARIES, 0),
    ROW(PAIR, 0),
    ROW(TWO_RESULTS, 0),
    ROW(STORE, OP_FLAG_WRITES),
    ROW(LOAD, OP_FLAG_READS),
    ROW(BRANCH, OP_FLAG_TERMINATOR),
    ROW(FORM, OP_FLAG_FORM),
};

static const Constraints constraints[SHAPE_COUNT] = {
    [TIED] = {.tied = OPERAND(0)},
    [TIED_EITHER] = {.tied = OPERAND(0) | OPERAND(1) | OPERAND(2)},
    [EARLY] = {.early = true},
    [TIED_EARLY] = {.tied = OPERAND(0), .early = true},
    [SUBSETS] = {.operands = {0x0e, 0x1c}, .results = {0x26}},
    [FIXED_COUNT] = {.tied = OPERAND(0), .operands[1] = ONLY(1)},
    [FIXED_RESULT] = {.tied = OPERAND(0), .results = {ONLY(3)}},
    [DIVIDE] = {.operands = {ONLY(0)}, .results = {ONLY(2)}, .clobbers = {ONLY(0) | ONLY(2), ONLY(0) | ONLY(2)}},
    [TEMPORARIES] = {.temporaries = {2, 1, 1}},
    [PAIR] = {.paired = true},
    [TWO_RESULTS] = {.operands = {ONLY(0)}, .results = {ONLY(0), ONLY(2)}},
    [FORM] = {.operands = {~ONLY(0)}},
};

static RegisterClass class_of(const Traits *traits, const Type *type) {
    (void)traits;
    return type->kind == TYPE_VECTOR ? CLASS_VECTOR : element_is_float(type->element) ? CLASS_FLOAT : CLASS_GENERAL;
}

static const InstructionSet instructions = {
    .ops = ops,
    .op_count = SHAPE_COUNT,
    .constraints = constraints,
    .registers = {{.allocatable = 0x7f}, {.allocatable = 0xc00000000000003f}, {.allocatable = 0x3f}},
    .class_of = class_of,
};

static const Register general[] = {2, 0, 1}, vector[] = {REGISTER(CLASS_VECTOR, 1), REGISTER(CLASS_VECTOR, 0)},
                      floats[] = {REGISTER(CLASS_FLOAT, 0)};

// A call preserves only the low half of a vector register.
static const Abi abi = {
    .arguments = {.registers = {{general, 3}, {vector, 2}, {floats, 1}}},
    .results = {.registers = {{general, 2}, {vector, 1}, {floats, 1}}, .members = 2, .mixed_members = true},
    .callee = &(const Register){3},
    .preserved = {0x70, 0xc000000000000000, 0},
    .preserved_bytes = {8, 16, 0},
    .word_bytes = 8,
    .stack_alignment = 16,
    .linkage_bytes = 32,
};

static const Target target = {.name = "made-up", .instructions = &instructions, .abi = &abi};

static Value *build_shape(Builder *builder, Shape shape, const Type *type, Value *const *operands, size_t count) {
    return build(builder, OP_COUNT + (int)shape, type, operands, count, NULL);
}

// Gives an op some constraints at random. What it computes does not matter to the checker.
static void select_at_random(Value *value, uint64_t *seed) {
    Builder builder = builder_before(value);
    Value *operands[3] = {0};
    size_t count = value->operand_count;
    for (size_t i = 0; i < count; i++) operands[i] = operand(value, i);
    bool alike = true;
    for (size_t i = 0; i < count; i++) alike &= operands[i]->type == value->type;
    Shape shape = count == 3 && alike ? TIED_EITHER : FREE;
    if (count == 2 && alike) shape = (Shape)(random_next(seed) % BINARY_COUNT);
    if (value_is(value, OP_BRANCH)) shape = BRANCH;
    if (count && (value_is(value, OP_LOAD) || value_is(value, OP_STORE))) {
        shape = value_is(value, OP_LOAD) ? LOAD : STORE;
        operands[0] = build_shape(&builder, FORM, operands[0]->type, operands, 1);
    }
    if (shape != PAIR && shape != TWO_RESULTS) {
        value_change(value, &ops[shape], operands, count, NULL);
        return;
    }
    const Type *pair = type_struct(builder_module(&builder), (const Type *[]){value->type, value->type}, 2);
    Value *both = build_shape(&builder, shape, pair, operands, count);
    for (size_t i = 0; i < count; i++) operands[i] = build_field(&builder, both, random_next(seed) % 2);
    value_change(value, &ops[FREE], operands, count, NULL);
}

static Module *allocate_program(Session *session, uint64_t seed) {
    Module *module = module_create(session);
    target_configure(module, &target, &(CpuLevel){.traits = {.big_endian = seed % 2}});
    random_program(module, seed, DIALECT_PLAIN);
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *function = module->functions.items[i];
        ArenaMark mark = arena_mark(module->scratch);
        function->machine = NEW(module->arena, MachineCode);
        expand_calls(function);
        EACH_BLOCK (block, function)
            EACH_VALUE (value, block)
                if (!value_has(value, OP_FLAG_VARIADIC) && !value_is(value, OP_JUMP) && !value_is(value, OP_FIELD))
                    select_at_random(value, &seed);
        allocate_registers(function);
        check_allocation(function);
        arena_release(module->scratch, mark);
    }
    return module;
}

static void random_programs_pass_the_checker(Module *module) {
    MoveCounts total = {0};
    for (uint64_t seed = 1; seed <= 150; seed++) {
        module = allocate_program(module->session, seed);
        MoveCounts counts = count_inner_loop_moves(ARRAY_LAST(&module->functions), "");
        total = (MoveCounts){total.moves + counts.moves, total.spills + counts.spills, total.reloads + counts.reloads};
    }
    assert_true(total.moves && total.spills && total.reloads);
}

static void check_last(Module *module) { check_allocation(ARRAY_LAST(&module->functions)); }

// Returns false if the step is not of the kind that it spoils.
typedef bool Corruption(Step *step);

static bool is_op(const Step *step, Shape shape) { return !step->is_move && step->value->op == &ops[shape]; }
static Register neighbour(Register reg) { return REGISTER(register_class(reg), register_number(reg) == 5 ? 4 : 5); }

static bool read_elsewhere(Step *step) {
    if (!is_op(step, STORE)) return false;
    step->inputs[0] = REGISTER(CLASS_GENERAL, 40);
    return true;
}

static bool swap_operands(Step *step) {
    if (!is_op(step, EARLY) || step->inputs[0] == step->inputs[1]) return false;
    Register first = step->inputs[0];
    step->inputs[0] = step->inputs[1];
    step->inputs[1] = first;
    return true;
}

static bool drop_reload(Step *step) {
    if (!step->is_move || step->from.kind != LOCATION_STACK || !is_op(step + 1, STORE)) return false;
    step->from = step->to;
    return true;
}

static bool misplace_spill(Step *step) {
    if (!step->is_move || step->to.kind != LOCATION_STACK) return false;
    step->to.offset += 1 << 20;
    return true;
}

static bool break_tie(Step *step) {
    if (!is_op(step, TIED)) return false;
    step->results[0] = neighbour(step->results[0]);
    return true;
}

static bool write_early_over_operand(Step *step) {
    if (!is_op(step, EARLY)) return false;
    step->results[0] = step->inputs[1];
    return true;
}

static bool leave_subset(Step *step) {
    if (!is_op(step, SUBSETS)) return false;
    step->results[0] = REGISTER(register_class(step->results[0]), 0);
    return true;
}

static bool split_pair(Step *step) {
    if (!is_op(step, PAIR)) return false;
    step->results[1] = neighbour(step->results[1]);
    return true;
}

static bool share_temporary(Step *step) {
    if (!is_op(step, TEMPORARIES)) return false;
    step->temporaries[1] = step->temporaries[0];
    return true;
}

static bool drop_store(Step *step) {
    if (!is_op(step, STORE)) return false;
    Location place = in_register(step->inputs[0]);
    *step = (Step){.value = operand(operand(step->value, 0), 0), .is_move = true, .to = place, .from = place};
    return true;
}

static void the_checker_catches_corruption(Module *module) {
    static const struct {
        Corruption *corrupt;
        const char *complaint;
    } cases[] = {
        {read_elsewhere, "an operand is not there"},     {swap_operands, "an operand is not there"},
        {drop_reload, "an operand is not there"},        {misplace_spill, "a spill slot outside its area"},
        {break_tie, "not in a tied operand's register"}, {write_early_over_operand, "an early result shares"},
        {leave_subset, "outside the allowed set"},       {split_pair, "not a pair"},
        {share_temporary, "a temporary is shared"},      {drop_store, "an effect is"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (uint64_t seed = 1, caught = 0; caught < 10; seed++) {
            assert_true(seed < 100);
            module = allocate_program(module->session, seed);
            Function *function = ARRAY_LAST(&module->functions);
            EACH_BLOCK (block, function) {
                BlockCode *code = &function->machine->blocks[block->id];
                for (size_t k = 0; k + 1 < code->step_count && caught < 10; k++) {
                    Step intact = code->steps[k];
                    if (!cases[i].corrupt(&code->steps[k])) continue;
                    assert_refused(module, check_last, cases[i].complaint);
                    code->steps[k] = intact;
                    caught++;
                }
            }
        }
    }
}

static void the_checker_catches_an_unsaved_register(Module *module) {
    module = allocate_program(module->session, 1);
    ARRAY_LAST(&module->functions)->machine->frame.saved[CLASS_GENERAL] = 0;
    assert_refused(module, check_last, "a preserved register is not saved");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(random_programs_pass_the_checker),
        MODULE_TEST(the_checker_catches_corruption),
        MODULE_TEST(the_checker_catches_an_unsaved_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
