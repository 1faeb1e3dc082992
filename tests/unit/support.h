// What every unit test needs: cmocka, tests that run inside a session, and seeded random numbers.
#ifndef INGOT_TESTS_SUPPORT_H
#define INGOT_TESTS_SUPPORT_H

#include "ir/module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef void ModuleTest(Module *module);

// Runs `test` on a fresh module. If the session fails, so does the test, with the session's message.
#define MODULE_TEST(test)                                                                                              \
    {                                                                                                                  \
#test, run_module_test, NULL, NULL, &(ModuleTest *) { test }                                                   \
    }
void run_module_test(void **state);

// Asserts that `work` fails with a message that contains `expected`.
void assert_refused(Module *module, ModuleTest *work, const char *expected);

uint64_t random_next(uint64_t *seed);

#endif
