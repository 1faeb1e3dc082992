// The threads that the command and the Python module give to a model. They come from OpenMP; built without it, a team
// has one thread.
#ifndef INGOT_CLI_THREADS_H
#define INGOT_CLI_THREADS_H

#include "ingot.h"

typedef struct Team Team;

// Calls `work` on this thread, as the leader of a team of at most `threads` that lasts for the call.
void lead_team(int threads, void (*work)(Team *team, void *context), void *context);

// The pool is a team, whose leader calls this.
ingot_parallel_for run_tasks;

#endif
