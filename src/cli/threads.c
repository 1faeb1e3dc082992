// One parallel region lasts for all kernels, since starting one takes microseconds and waits for every thread. Each
// helper polls a mailbox of its own, and so keeps its task indices and what they have left in its cache. The leader
// takes back what a helper has not begun, so a busy machine does not stall it.
#include "threads.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_TEAM = 256, MAILBOX_ALIGNMENT = 128 };
typedef enum State { STATE_EMPTY, STATE_POSTED, STATE_TAKEN, STATE_CLOSED } State;

typedef struct Mailbox {
    alignas(MAILBOX_ALIGNMENT) _Atomic State state;
    ingot_task *task;
    void *argument;
    size_t range;
} Mailbox;

struct Team {
    Mailbox mailboxes[MAX_TEAM]; // by thread; the leader's is the first
    size_t size;
};

// Spins at first, then lets others run, and at last sleeps.
static void wait_a_little(uint64_t rounds) {
    enum { SPINS = 2000, YIELDS = 20000, SLEEP_NANOSECONDS = 200000 };
    if (rounds > SPINS + YIELDS) nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    if (rounds > SPINS) sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static bool run_if_posted(Mailbox *mailbox, size_t thread, size_t team_size) {
    State posted = STATE_POSTED;
    if (mailbox->state != posted || !atomic_compare_exchange_strong(&mailbox->state, &posted, STATE_TAKEN))
        return false;
    for (size_t index = thread; index < mailbox->range; index += team_size) mailbox->task(mailbox->argument, index);
    atomic_store_explicit(&mailbox->state, STATE_EMPTY, memory_order_release);
    return true;
}

void run_tasks(void *pool, ingot_task *task, void *argument, size_t range, uint32_t flags) {
    (void)flags;
    Team *team = pool;
    size_t count = range < team->size ? range : team->size;
    for (Mailbox *mailbox = team->mailboxes + count; mailbox != team->mailboxes;) {
        mailbox--;
        mailbox->task = task;
        mailbox->argument = argument;
        mailbox->range = range;
        atomic_store_explicit(&mailbox->state, STATE_POSTED, memory_order_release);
    }
    for (size_t i = 0; i < count; i++) run_if_posted(&team->mailboxes[i], i, team->size);
    for (size_t i = 0; i < count; i++)
        for (uint64_t rounds = 0; team->mailboxes[i].state != STATE_EMPTY; rounds++) wait_a_little(rounds);
}

static void take_part(Team *team, size_t thread, size_t size, void (*work)(Team *, void *), void *context) {
    if (thread) {
        Mailbox *mailbox = &team->mailboxes[thread];
        for (uint64_t rounds = 0; mailbox->state != STATE_CLOSED; wait_a_little(rounds++))
            if (run_if_posted(mailbox, thread, size)) rounds = 0;
        return;
    }
    team->size = size;
    work(team, context);
    for (size_t i = 1; i < size; i++) team->mailboxes[i].state = STATE_CLOSED;
}

void lead_team(int threads, void (*work)(Team *team, void *context), void *context) {
    Team team = {0};
#ifdef _OPENMP
    if (threads > MAX_TEAM) threads = MAX_TEAM;
    if (threads > 1 && omp_get_num_procs() > 1) {
#pragma omp parallel num_threads(threads < omp_get_num_procs() ? threads : omp_get_num_procs())
        take_part(&team, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads(), work, context);
        return;
    }
#else
    (void)threads;
#endif
    take_part(&team, 0, 1, work, context);
}
