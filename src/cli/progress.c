// A timer writes the line, since one step can take most of the time.
#include "progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static const char *_Atomic current_step;
static atomic_uint ticks;

bool progress_is_wanted(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

static void put(const char *text) { (void)!write(STDERR_FILENO, text, strlen(text)); }

static void on_tick(int number) {
    static const char *const spinner[] = {"| ", "/ ", "- ", "\\ "};
    (void)number;
    const char *step = current_step;
    if (!step) return;
    put("\r");
    put(spinner[ticks++ % 4]);
    put("compiling: ");
    put(step);
    put("\033[K");
}

void show_progress(const char *step) {
    bool was_running = atomic_exchange(&current_step, step);
    if (!step) {
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
        if (atomic_exchange(&ticks, 0)) put("\r\033[K");
    } else if (!was_running) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = 1, .it_interval.tv_usec = 200000}, NULL);
    }
}

void show_bar(double share, const char *text) {
    enum { WIDTH = 20 };
    char bar[] = "\r[....................] ";
    memset(bar + 2, '#', (size_t)(share * WIDTH));
    put(text ? bar : "\r");
    if (text) put(text);
    put("\033[K");
}
