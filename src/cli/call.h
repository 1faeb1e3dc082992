// A call of a compiled job: its context, and a buffer for each port.
#ifndef INGOT_CLI_CALL_H
#define INGOT_CLI_CALL_H

#include "job.h"

typedef struct Call {
    const ingot_entry *entry;
    void *context;
    Team *team;
    Arrays outputs;
    const void **input_buffers;
    void **output_buffers;
} Call;

// The context is initialized. An input for which no data was given gets seeded numbers.
Call call_prepare(const Job *job);

static inline void call_run(const Call *call) {
    check(ingot_entry_run_parallel(call->entry, call->context, run_tasks, call->team, call->input_buffers,
                                   call->output_buffers));
}

#endif
