// What follows from pointers of 4 bytes before any code is generated.
#include "codegen/passes.h"
#include "driver/passes.h"
#include "ir/interpreter.h"
#include "ir/parser.h"
#include "runner.h"
#include "support.h"

#include <string.h>

static Module *narrow_module(const Module *outer, const char *text) {
    Module *module = toolchain_module(first_toolchain(), outer->session);
    module->traits.pointer_bytes = 4;
    parse_module(module, "narrow.ir", text, strlen(text));
    return module;
}

static void optimize(Module *module) { run_passes(module, passes, (size_t)(find_pass("select") - passes), true); }

static void pointers_have_32_bits(Module *outer) {
    Module *module = narrow_module(outer, "data @numbers = u32 (5, 6)\n"
                                          "data @table = ptr (-1, @numbers + 4)\n"
                                          "export function @f() -> (u64, u32) {\n"
                                          "    %table = address @table\n"
                                          "    %both: {ptr, ptr} = load %table\n"
                                          "    %ones = field [0] %both\n"
                                          "    %twice = add %ones, %ones\n"
                                          "    %wide: u64 = convert %twice\n"
                                          "    %place = field [1] %both\n"
                                          "    %six: u32 = load %place\n"
                                          "    return %wide, %six\n"
                                          "}\n");
    assert_int_equal(type_bytes(type_find(module, "slice")), 12);
    assert_int_equal(module_find_symbol(module, "table")->global->size, 8);
    for (int run = 0; run < 2; run++) {
        if (run) optimize(module);
        uint64_t wide = 0;
        uint32_t six = 0;
        interpret(module_find_symbol(module, "f")->function, NULL, (void *[]){&wide, &six});
        assert_int_equal(wide, 0xfffffffe);
        assert_int_equal(six, 6);
    }
}

static void compile_large_tensor(Module *outer) {
    optimize(narrow_module(outer, "export function @main(%x: f32[600000000]) -> f32[600000000] {\n"
                                  "    %y = neg %x\n"
                                  "    return %y\n"
                                  "}\n"));
}

static void compile_large_context(Module *outer) {
    optimize(narrow_module(outer, "export function @main(%x: f32[20000,20000]) -> f32[20000,20000] {\n"
                                  "    %a: f32[20000,20000] = matmul %x, %x\n"
                                  "    %b: f32[20000,20000] = matmul %a, %x\n"
                                  "    %c: f32[20000,20000] = matmul %a, %b\n"
                                  "    return %c\n"
                                  "}\n"));
}

static void emit_large_data(Module *outer) {
    Module *module = narrow_module(outer, "version 1\n");
    module_add_global(module, "large", LINKAGE_EXPORTED, (size_t)INT32_MAX + 1, 1)->writable = true;
    emit_module(module, false);
}

static void two_gigabytes_are_refused(Module *module) {
    assert_refused(module, compile_large_tensor, "a tensor would take 2400000000 bytes");
    assert_refused(module, compile_large_context, "the context would take");
    assert_refused(module, emit_large_data, "the code and its data would take");
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(pointers_have_32_bits), MODULE_TEST(two_gigabytes_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
