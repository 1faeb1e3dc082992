#include "driver/interrupts.h"

#include "base/array.h"

#include <signal.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};

struct Interrupts {
    Session *session;
    sigset_t held;
};

static void let_through(void *resource) { sigprocmask(SIG_UNBLOCK, &((const Interrupts *)resource)->held, NULL); }

const Interrupts *interrupts_hold(Session *session) {
    Interrupts *interrupts = session_defer(session, sizeof *interrupts, let_through);
    interrupts->session = session;
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(&interrupts->held);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction action;
        if (!sigaction(ending_signals[i], NULL, &action) && action.sa_handler == SIG_DFL &&
            !sigismember(&blocked, ending_signals[i]))
            sigaddset(&interrupts->held, ending_signals[i]);
    }
    sigprocmask(SIG_BLOCK, &interrupts->held, NULL);
    return interrupts;
}

void interrupts_check(const Interrupts *interrupts) {
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (sigismember(&interrupts->held, ending_signals[i]) && sigismember(&pending, ending_signals[i]))
            session_fail(interrupts->session, "interrupted");
}
