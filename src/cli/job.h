// What all commands share: the model, the options that the flags and the data add up to, and the compiled program.
#ifndef INGOT_CLI_JOB_H
#define INGOT_CLI_JOB_H

#include "arguments.h"
#include "data.h"
#include "threads.h"
#include "timeline.h"

// What the command line says of one of the model's inputs.
typedef struct Input {
    Shape shape; // as declared, and then as fixed by `--dim` and `--shape`
    Array data;  // in the input's own type; without elements if none is given
    bool constant, state;
} Input;

typedef struct Job {
    const Arguments *arguments;
    ingot_options *options;
    ingot_model *file;  // null unless a signature is selected from it
    ingot_model *whole; // null unless `model` is cut from it
    Ports whole_inputs; // empty without it
    ingot_model *model;
    ingot_program *program;   // once a command has compiled it
    const ingot_entry *entry; // the one to call
    Ports ports;              // the model's inputs, or once it is compiled those of a function
    Input *inputs;            // one for each
    // What is given for a seed or a target, which joins the ports only once the model is compiled: an array, or a list.
    Array added;
    const char *added_list;
    Arrays weights; // from `--weights`
    float learning_rate;
    Timeline timeline;
    ingot_page *page;       // null without `--html`
    double *kernel_seconds; // by the program's numbers, for the page; null without `--profile`
    int threads;
    Team *team; // while the command runs
} Job;

void job_open(Job *job, const Arguments *arguments);
void job_close(Job *job);
// Compiles, and chooses the entry.
void job_compile(Job *job);

ingot_launcher launch_emulator;

// Passes on `--weights`, `--train` and the flags that go with it.
void set_training_options(Job *job);
// The program's first step, and a step's target or null.
const ingot_entry *first_step(const ingot_program *program);
const ingot_port *step_target(const ingot_program *program);

// ---- IR text without a graph

// Lets its externs be the symbols of the C library.
void resolve_in_c_library(const Job *job);
// The function that `--function` names, or else `main` or the only one.
const ingot_entry *choose_function(const Job *job);
// Chooses the entry of a compiled job, and takes its inputs from the command line.
void bind_function(Job *job);

// The commands. One that returns has succeeded.
void command_info(Job *job);
void command_run(Job *job);
void command_bench(Job *job);
void command_train(Job *job);

#endif
