// When each step of a compilation and each kernel of a call ran: for the profile, for `--trace`, and to show progress.
#ifndef INGOT_CLI_TIMELINE_H
#define INGOT_CLI_TIMELINE_H

#include "support.h"

// In seconds, from an arbitrary start.
double now(void);

typedef struct Span {
    double start, end;
} Span;

typedef struct Step {
    const char *name, *function;
    Span span;
} Step;

typedef struct Timeline {
    bool keeps_steps, shows_progress;
    Step *steps;
    size_t step_count, step_capacity;
    Span *kernels; // of the latest call, by the program's numbers; zero for those that have not run
    Span *running;
} Timeline;

// The library's handlers. Their context is a timeline, whose `kernels` must have room before a call.
ingot_step_handler timeline_on_step;
ingot_kernel_handler timeline_on_kernel;

// In Chrome's trace event format. `program` is null if nothing ran.
void timeline_write(const Timeline *timeline, const ingot_program *program, const char *path);

// The members of a JSON object that say what a kernel is.
void write_kernel_members(FILE *stream, const ingot_kernel *kernel);

#endif
