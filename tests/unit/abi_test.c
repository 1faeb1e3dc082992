// The description of an ABI must be able to say what other conventions do. The places that are expected here follow
// from each one's specification. amd64 is checked against a C compiler, in tests/python/test_abi.py.
#include "support.h"

#include "codegen/machine.h"
#include "ir/parser.h"

#include <string.h>

static RegisterClass class_of(const Traits *traits, const Type *type) {
    if (type->kind == TYPE_VECTOR) return register_bytes(type) == traits->vector_bytes ? CLASS_VECTOR : CLASS_COUNT;
    return element_is_float(type->element) ? CLASS_VECTOR : CLASS_GENERAL;
}

#define F(number) REGISTER(CLASS_VECTOR, number)
static const Register r[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
static const Register f[] = {F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13)};
static const Register v[] = {F(34), F(35)}, even[] = {F(0), F(2), F(4), F(6)};

static void print_passage(Buffer *text, Passage passage) {
    buffer_print(text, "%s%s", text->size ? " " : "", passage.by_reference ? "&" : "");
    for (size_t i = 0; i < passage.pieces.count; i++) {
        Location place = passage.pieces.items[i].place;
        if (i) buffer_append_byte(text, '+');
        if (place.kind == LOCATION_STACK)
            buffer_print(text, "[%d]", (int)place.offset);
        else
            buffer_print(text, "%c%d", register_class(place.reg) == CLASS_GENERAL ? 'r' : 'f',
                         register_number(place.reg));
    }
}

typedef struct Machine {
    Session *session;
    const Abi *abi;
    Traits traits;
} Machine;

// The places are the result's, if there is one, and then the arguments'. Those after the first `fixed` are unnamed.
static void expect(const Machine *machine, const char *signature, size_t fixed, const char *places) {
    static const InstructionSet instructions = {.class_of = class_of};
    Target target = {.instructions = &instructions, .abi = machine->abi};
    Module *module = module_create(machine->session);
    target_configure(module, &target, &(CpuLevel){.traits = machine->traits});
    const char *source = arena_format(module->arena, "extern function @f%s", signature);
    parse_module(module, "test", source, strlen(source));
    const Function *function = module->functions.items[0];
    Buffer text = {.arena = module->arena};
    Passing passing = passing_start(module, true);
    if (function->results.count) print_passage(&text, pass_result(&passing, function_result_type(function)));
    for (size_t i = 0; i < function->parameters.count; i++)
        print_passage(&text, pass_argument(&passing, function->parameters.items[i].type, i >= fixed));
    assert_string_equal(buffer_string(&text), places);
}

#define ALL SIZE_MAX

static void aapcs64(Module *module) {
    Convention both = {.registers = {{r, 8}, {f, 8}}, .members = 4, .small_bytes = 16};
    Abi abi = {.arguments = both,
               .results = both,
               .shortage = SHORTAGE_STACK_FOR_GOOD,
               .by_reference = true,
               .even_pairs = true,
               .unnamed_even_pairs = true,
               .unnamed_float_bytes = 16,
               .result_address = &r[8],
               .word_bytes = 8};
    Machine machine = {module->session, &abi, {.vector_bytes = 16, .vector_alignment = 16}};
    expect(&machine, "({f32, f32, f32}, {f32, i32}, {i64, i64, i64}) -> (i64, i64, i64)", ALL, "&r8 f0+f1+f2 r0 &r1");
    expect(&machine, "({f64, f64, f64, f64}, f32, {f64, f64, f64, f64}, f32)", ALL,
           "f0+f1+f2+f3 f4 [0]+[8]+[16]+[24] [32]");
    expect(&machine, "({f32, f64}) -> {f32x4, f32x4}", ALL, "f0+f1 r0+r1");
}

static void riscv64(Module *module) {
    Convention arguments = {.registers = {{r, 8}, {f, 8}}, .members = 2, .mixed_members = true, .small_bytes = 16};
    Convention results = arguments;
    results.registers[CLASS_GENERAL].count = results.registers[CLASS_VECTOR].count = 2;
    Abi abi = {.arguments = arguments,
               .results = results,
               .shortage = SHORTAGE_SPLIT,
               .by_reference = true,
               .unnamed_even_pairs = true,
               .extended_bytes = 8,
               .u32_extends_sign = true,
               .word_bytes = 8};
    Machine machine = {module->session, &abi, {.vector_alignment = 16}};
    expect(&machine, "({f32, i8}, {f32, f64}, {f32, f32, f32}) -> {i64, i64, i64}", ALL, "&r0 f0+r1 f1+f2 r2+r3");
    expect(&machine, "(i8, i8, i8, i8, i8, i8, i8, {i64, i64}, i8)", ALL, "r0 r1 r2 r3 r4 r5 r6 r7+[0] [8]");
    expect(&machine, "({f64, f64}, {f64, f64}, {f64, f64}, {f64, f64}, f64)", ALL, "f0+f1 f2+f3 f4+f5 f6+f7 r0");
    expect(&machine, "(ptr, f64, f32)", 1, "r0 r1 r2");
}

static void elf_v2(Module *module) {
    Convention arguments = {.registers = {{r + 3, 8}, {v, 2}, {f + 1, 13}}, .members = 8, .small_bytes = SIZE_MAX};
    Convention results = {.registers = {{r + 3, 2}, {v, 2}, {f + 1, 8}}, .members = 8, .small_bytes = 16};
    Abi abi = {.arguments = arguments,
               .results = results,
               .shortage = SHORTAGE_SPLIT,
               .save_area = true,
               .extended_bytes = 8,
               .word_bytes = 8,
               .linkage_bytes = 32};
    Machine machine = {module->session, &abi, {.vector_bytes = 16, .vector_alignment = 16}};
    expect(&machine, "(i32, f64, i32, f32x4, i32) -> (f32, f32, f32)", ALL, "f1+f2+f3 r3 f1 r5 f34 r9");
    expect(&machine, "({f64, f64, f64, f64, f64, f64}, {i64, i64, i64}, f64, i8)", ALL,
           "f1+f2+f3+f4+f5+f6 r9+r10+[96] f7 [112]");
    expect(&machine, "(ptr, f64) -> {i64, i64, i64}", 1, "&r3 r4 r5");
}

static void s390x(Module *module) {
    Convention arguments = {
        .registers = {{r + 2, 5}, {v, 2}, {even, 4}}, .members = 1, .small_bytes = 8, .small_power_of_two = true};
    Convention results = {.registers = {{r + 2, 1}, {v, 1}, {even, 1}}};
    Abi abi = {.arguments = arguments,
               .results = results,
               .shortage = SHORTAGE_STACK,
               .by_reference = true,
               .extended_bytes = 8,
               .unnamed_float_bytes = 8,
               .word_bytes = 8,
               .linkage_bytes = 160};
    Machine machine = {module->session, &abi, {.big_endian = true, .vector_bytes = 16, .vector_alignment = 8}};
    expect(&machine, "({f32}, {f32, f32}, {i8, i8, i8}, {i64, i64}) -> {i32}", ALL, "&r2 f0 r3 &r4 &r5");
    expect(&machine, "(f32, f32, f32, f32, f32, f32x4) -> f64", ALL, "f0 f0 f2 f4 f6 [164] f34");
}

static void intel386(Module *module) {
    Abi abi = {
        .results = {.registers = {{r, 2}}}, .extended_bytes = 4, .returns_result_address = true, .word_bytes = 4};
    Machine machine = {module->session, &abi, {.scalar_alignment = 4}};
    expect(&machine, "(i8, f64, {i8, f64}, i16) -> i64", ALL, "r0+r1 [0] [4] [12]+[16] [24]");
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(aapcs64), MODULE_TEST(riscv64), MODULE_TEST(elf_v2),
                                       MODULE_TEST(s390x), MODULE_TEST(intel386)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
