#include "support.h"

#include "driver/coverage.h"

#include <string.h>

typedef struct Attempt {
    Session *session;
    Module *module;
    ModuleTest *test;
} Attempt;

static void attempt_test(void *context) {
    Attempt *attempt = context;
    if (!attempt->module) {
        attempt->module = module_create(attempt->session);
        cover_rules(attempt->module);
    }
    attempt->test(attempt->module);
}

void run_module_test(void **state) {
    Attempt attempt = {.session = session_create(), .test = *(ModuleTest **)*state};
    if (!session_attempt(attempt.session, attempt_test, &attempt)) fail_msg("%s", attempt.session->message);
    session_destroy(attempt.session);
}

void assert_refused(Module *module, ModuleTest *work, const char *expected) {
    assert_false(session_attempt(module->session, attempt_test, &(Attempt){module->session, module, work}));
    if (!strstr(module->session->message, expected)) fail_msg("'%s' lacks '%s'", module->session->message, expected);
}

uint64_t random_next(uint64_t *seed) { return hash_word(0, ++*seed); }
