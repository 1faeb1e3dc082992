#include "threads.h"

void run_tasks(void *pool, ingot_task *task, void *argument, size_t range, uint32_t flags) {
    (void)flags;
#ifdef _OPENMP
    // The team keeps one size, since OpenMP ends and starts threads when that changes. An index keeps its thread.
    int threads = *(const int *)pool;
#pragma omp parallel for num_threads(threads) schedule(static, 1)
#else
    (void)pool;
#endif
    for (size_t index = 0; index < range; index++) task(argument, index);
}
