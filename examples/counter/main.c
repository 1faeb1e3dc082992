// Lets four threads advance one counter, in each of the ways that `counter.ir` has.
#include "counter.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, STEPS = 250000, WAYS = 3 };

typedef struct Way {
    const char *name;
    void (*add)(uint64_t step);
} Way;

static void *count(void *way) {
    for (int i = 0; i < STEPS; i++) ((const Way *)way)->add(1);
    return NULL;
}

int main(void) {
    Way ways[WAYS] = {{"add", counter_add}, {"swap", counter_add_by_swap}, {"lock", counter_add_locked}};
    for (Way *way = ways; way < ways + WAYS; way++) {
        uint64_t before = counter_read();
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&threads[i], NULL, count, way)) return 1;
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        printf("%s: %" PRIu64 "\n", way->name, counter_read() - before);
    }
    return 0;
}
