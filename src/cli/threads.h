// The parallel-for that the command gives to a model.
#ifndef INGOT_CLI_THREADS_H
#define INGOT_CLI_THREADS_H

#include "ingot.h"

// The pool points to the number of threads, an `int`. Built without OpenMP, it runs the tasks in turn.
ingot_parallel_for run_tasks;

#endif
