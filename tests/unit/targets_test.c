#include "support.h"

#include "target/targets.h"

static void names_aliases_and_triples_find_a_target(Module *module) {
    static const char *const names[] = {"amd64", "x86_64", "x86-64", "x86_64-linux-gnu", "x86_64-unknown-linux-musl"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(target_find(module->session, names[i])->name, "amd64");
    const Target *target = target_find(module->session, "amd64");
    assert_string_equal(target_find_level(module->session, target, NULL)->name, "v3");
    assert_string_equal(target_find_level(module->session, target, "v3")->name, "v3");
    assert_string_equal(target_find(module->session, "i686-linux-gnu")->name, "386");
}

static void windows(Module *module) { target_find(module->session, "x86_64-pc-windows-msvc"); }
static void apple(Module *module) { target_find(module->session, "x86_64-apple-darwin"); }
static void other_abi(Module *module) { target_find(module->session, "x86_64-linux-gnux32"); }
static void unknown(Module *module) { target_find(module->session, "amd6"); }
static void find_level(Module *module, const char *name) {
    target_find_level(module->session, target_find(module->session, "amd64"), name);
}
static void unknown_level(Module *module) { find_level(module, ""); }

static void level_beyond_the_host(Module *module) {
    CpuLevel level = {"beyond", .traits = {.features = UINT64_MAX}};
    target_require_host(module->session, target_find(module->session, NULL), &level);
}

static void refusals_say_why(Module *module) {
    assert_refused(module, windows, "Windows");
    assert_refused(module, apple, "Apple");
    assert_refused(module, other_abi, "not supported");
    assert_refused(module, unknown, "unknown target 'amd6'");
    assert_refused(module, unknown_level, "The levels are: v3, v4, v1, native");
    assert_refused(module, level_beyond_the_host, "this CPU lacks");
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(names_aliases_and_triples_find_a_target),
                                       MODULE_TEST(refusals_say_why)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
