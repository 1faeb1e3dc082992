#include "support.h"

#include "ir/notation.h"
#include "ir/parser.h"
#include "ir/printer.h"

#include <string.h>

static const char *reprint(Session *session, const char *text) {
    Module *module = module_create(session);
    parse_module(module, "test.ir", text, strlen(text));
    Buffer printed = {.arena = module->arena};
    print_module(&printed, module);
    return buffer_string(&printed);
}

static const char printed_program[] =
    "version 1\n"
    "\n"
    "data @table align 16 = hex \"0100ff\"\n"
    "export writable data @\"a b\" align 8 = zeros 64\n"
    "extern data @elsewhere\n"
    "\n"
    "extern function @divide(i32, by: i32) -> (i32, i32)\n"
    "\n"
    "export function @main(%x: f32[2,2], %0 \"\\\"\\\\\\n\\x01\\xff#\": bool[], %1 \"1\": i64[0]) -> (\"y:0\": f32[2]) "
    "{\n"
    "    %2: f32[2,2] = literal (-0.0, 1e-45, nan.0x1, -inf) from \"a\\tb\" (Constant)\n"
    "    %3: f32[2,2] = add %x, %2 from (\"tf::Add\")\n"
    "    %4: f32[2] = reduce [combine = max, axes = (1)] %3 from \"\"\n"
    "    return %4\n"
    "}\n"
    "\n"
    "export function @model_run(%0: ptr, %1: ptr, %2: ptr) -> i32 {\n"
    "    %3: i32 = const -2147483648\n"
    "    jump b2\n"
    "b1(%4: i32):\n"
    "    %5: i32 = field [1] %6\n"
    "    return %5\n"
    "b2:\n"
    "    %6: {i32, i32} = call @divide(%3, %3)\n"
    "    %7: ptr = address @\"a b\"\n"
    "    %8: f32x8 = load %7\n"
    "    %9: mask32x8 = lt %8, %8\n"
    "    %10: bool = extract [7] %9\n"
    "    store %7, %8\n"
    "    branch %10, b1(%3), b2\n"
    "}\n"
    "\n"
    "function @namesakes(%x: i32, %0 \"x\": i32) {\n"
    "    return\n"
    "}\n"
    "\n"
    "context 128\n"
    "entry @model_run(x: f32[2]) -> (y: f32[2])\n";

static void printed_text_reads_back(Module *module) {
    assert_string_equal(reprint(module->session, printed_program), printed_program);
}

static void a_lone_result_keeps_its_scaling(Module *module) {
    static const char printed[] = "version 1\n\nextern function @f() -> (i8 scale 0.5 zero -128)\n";
    assert_string_equal(reprint(module->session, "extern function @f() -> i8 scale 0.5 zero -128"), printed);
    assert_string_equal(reprint(module->session, printed), printed);
}

static void windows_text_reads_the_same(Module *module) {
    Buffer text = {.arena = module->arena};
    buffer_append_string(&text, "\xef\xbb\xbf# caf\xc3\xa9\r\n");
    for (const char *next = printed_program; next[1]; next++) {
        if (*next == '\n') buffer_append_string(&text, "\t\r");
        buffer_append_byte(&text, (uint8_t)*next);
    }
    assert_true(is_ir_text(buffer_string(&text), text.size));
    assert_string_equal(reprint(module->session, buffer_string(&text)), printed_program);
}

static void a_lone_carriage_return_ends_a_comment(Module *module) {
    assert_string_equal(reprint(module->session, "# a\rextern data @a # b\rextern data @b\r"),
                        "version 1\n\nextern data @a\nextern data @b\n");
}

static Scalar read_number(Module *module, const char *text, Element element) {
    Lexer lexer = lexer_create(module, "test.ir", text, strlen(text));
    assert_int_equal(lexer.token.length, strlen(text));
    return token_to_number(&lexer, &lexer.token, element);
}

static void every_number_reads_back(Module *module) {
    uint64_t seed = 0;
    for (Element element = 0; element < ELEMENT_COUNT; element++) {
        for (int i = 0; i < 2000; i++) {
            uint64_t bits = random_next(&seed);
            Scalar number = i % 2 ? scalar_from_bits(element, bits)
                                  : scalar_from_double(element, (double)(bits % 100000) / (double)(1U << i % 31));
            Buffer text = {.arena = module->arena};
            write_number(&text, number);
            assert_int_equal(read_number(module, buffer_string(&text), element).bits, number.bits);
        }
    }
}

static void floats_are_rounded_once(Module *module) {
    assert_int_equal(read_number(module, "1.00000005960464477539062500000001", ELEMENT_F32).bits, 0x3f800001);
    assert_int_equal(read_number(module, "0x1.8p+1", ELEMENT_F32).bits, 0x40400000);
    assert_int_equal(read_number(module, "-.5E1", ELEMENT_F16).bits, 0xc500);
    assert_int_equal(read_number(module, "1e-99999999999999999999", ELEMENT_F64).bits, 0);
}

typedef struct Reading {
    Session *session;
    const char *text;
} Reading;

static void read_text(void *context) {
    const Reading *reading = context;
    reprint(reading->session, reading->text);
}

static void assert_error(Module *module, const char *text, const char *expected) {
    Session *session = module->session;
    if (session_attempt(session, read_text, &(Reading){session, text})) fail_msg("accepted: %s", text);
    if (session->failure != FAILURE_REFUSED || !strstr(session->message, expected))
        fail_msg("'%s' lacks '%s'", session->message, expected);
}

static void mistakes_in_a_body_are_placed(Module *module) {
    static const char *const mistakes[][2] = {
        {"%y = frob %x", "test.ir:2:6: there is no op 'frob'\n  %y = frob %x\n       ^"},
        {"\t%y = add %x, %z", "2:15: '%z' is not defined\n  \t%y = add %x, %z\n  \t             ^"},
        {"%x = neg %x", "2:1: '%x' is already defined on line 1"},
        {"%y = neg %z\n%z = neg %y", "3:10: '%y' is computed from itself"},
        {"%y = neg %z\n%z = neg %x", "test.ir:2:6: "},
        {"%y = add %x, %p", "test.ir:2:6: "},
        {"%y = add %x", "'add' takes 2 operands"},
        {"%y = add %x %x", "2:13: expected ',' or the end of the line"},
        {"%y = add %x, 1.5", "'1.5' is not a number of type i32"},
        {"%y = add %x, 2147483648", "does not fit in i32"},
        {"%y: u8 = const -1", "does not fit in u8"},
        {"%y: f16 = const 1e5", "does not fit in f16"},
        {"%y = load %p", "the operands do not decide the type of this 'load'"},
        {"store %p, 0", "2:11: nothing decides the type of '0'"},
        {"%m: mask32x4 = const true\n%y = select %m, 1, 0", "3:17: nothing decides the type of '1'"},
        {"%y = store %p, %x", "has no result to name"},
        {"%y = slot [size = 4]", "'slot' takes 2 attributes"},
        {"%y = slot [alignment = 4, size = 4]", "expected 'size'"},
        {"%y: f32x3 = const 1", "is not a type"},
        {"%y: f32[-1] = const 1", "2:5: a tensor would have the size -1"},
        {"%y: i32x4 = literal (1, 2)", "i32x4 has 4 elements, and this is 2"},
        {"%y: i32x4 = literal ...", "left out"},
        {"call @g()", "'@g' is not defined"},
        {"call @f(1)", "needs 2 operands, and has 1"},
        {"jump nowhere\nnext:", "there is no block 'nowhere'"},
        {"jump next(1)\nnext:", "'next' takes 0 arguments, and is given 1"},
        {"%y = neg %x\nnext:", "3:1: the block before this does not end"},
        {"start:", "the first block has no name"},
        {"return", "3:1: expected '}' or a label"},
        {"%y = neg %x; ", "a comment starts with '#'"},
        {"%y = neg %x from \"\xc3\xa9\\q\"", "2:20: unknown escape"},
        {"%y = neg %x from \"a", "does not end on its line"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_error(module,
                     arena_format(module->arena, "function @f(%%x: i32, %%p: ptr) {\n%s\nreturn\n}", mistakes[i][0]),
                     mistakes[i][1]);
}

static void mistakes_at_the_top_are_placed(Module *module) {
    assert_error(module, "function @f() {\nreturn\n", "1:15: this '{' is never closed");
    assert_error(module, "data @a = zeros 1\ndata @a = zeros 1", "2:6: '@a' is already defined");
    assert_error(module, "data @a align 3 = zeros 1", "power of two");
    assert_error(module, "data @a = hex \"123\"", "1:18: expected two hexadecimal digits");
    assert_error(module, "data @a = zeros 1\nentry @a()", "an entry is an exported function");
    assert_error(module, "\xff\xfe", "UTF-16");

    Buffer deep = {.arena = module->arena};
    buffer_append_string(&deep, "extern function @f() -> ");
    memset(buffer_extend(&deep, 100000), '{', 100000);
    assert_error(module, buffer_string(&deep), "structs nest more than");
    assert_true(strlen(module->session->message) < 400);
}

static void damaged_text_is_read_or_refused(Module *module) {
    uint64_t seed = 0;
    for (size_t i = 0; i < 3 * (sizeof printed_program - 1); i++) {
        char *text = arena_copy(module->arena, printed_program, sizeof printed_program, 1);
        text[i / 3] = printed_program[i % 3 ? random_next(&seed) % sizeof printed_program : sizeof printed_program - 1];
        Session *session = session_create();
        if (!session_attempt(session, read_text, &(Reading){session, text}))
            assert_int_equal(session->failure, FAILURE_REFUSED);
        session_destroy(session);
    }
}

static void a_long_chain_of_forward_references_is_read(Module *module) {
    enum { LENGTH = 50000 };
    Buffer text = {.arena = module->arena};
    buffer_print(&text, "function @f(%%0: i32) -> i32 {\njump b1\nb%d: return %%%d\n", LENGTH + 1, LENGTH);
    for (int i = LENGTH; i; i--) buffer_print(&text, "b%d: %%%d = neg %%%d\njump b%d\n", i, i, i - 1, i + 1);
    buffer_append_string(&text, "}");
    parse_module(module, "test.ir", buffer_string(&text), text.size);
    assert_int_equal(module->functions.items[0]->block_count, LENGTH + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(printed_text_reads_back),         MODULE_TEST(a_lone_result_keeps_its_scaling),
        MODULE_TEST(windows_text_reads_the_same),     MODULE_TEST(a_lone_carriage_return_ends_a_comment),
        MODULE_TEST(every_number_reads_back),         MODULE_TEST(floats_are_rounded_once),
        MODULE_TEST(mistakes_in_a_body_are_placed),   MODULE_TEST(mistakes_at_the_top_are_placed),
        MODULE_TEST(damaged_text_is_read_or_refused), MODULE_TEST(a_long_chain_of_forward_references_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
