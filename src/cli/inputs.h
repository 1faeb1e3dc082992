// Turns what the command line says of a model's inputs into the job's `inputs`, and into options.
#ifndef INGOT_CLI_INPUTS_H
#define INGOT_CLI_INPUTS_H

#include "job.h"

// Lists the job's ports, and applies `--dim`, `--shape`, `--state` and `--const`.
void set_input_flags(Job *job);
// After that, reads DATA.
void set_input_data(Job *job);

// Once the job is compiled, these add a gradient's seed or a step's target to its ports, if there is one. The second
// also makes the step the entry.
void bind_seed(Job *job);
void bind_step(Job *job);

#endif
