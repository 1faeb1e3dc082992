// The steps that building, running and printing share: from a model and its options to a module, and on to an image.
#ifndef INGOT_DRIVER_COMPILATION_H
#define INGOT_DRIVER_COMPILATION_H

#include "codegen/image.h"
#include "driver/model.h"
#include "driver/options.h"

typedef struct Machine {
    const Target *target;
    const CpuLevel *level;
} Machine;

// A null `target` is the host's, and a null `cpu` the target's default level.
Machine choose_machine(Session *session, const char *target, const char *cpu);

typedef struct Compilation Compilation;
struct Compilation {
    const ingot_model *model;
    const ingot_options *options; // null stands for the defaults until the work starts
    void (*work)(Compilation *compilation);
    void *request; // for `work`
    bool keep_session;
    bool host_byte_order; // whatever the target's, since the interpreter is to work on the caller's buffers
    Session *session;
};

// Does the work in a new session. A refusal always names the model's file.
ingot_error *compilation_run(Compilation compilation);

// The defaults apply where the options say nothing, and may be null.
Module *compilation_import(const Compilation *compilation, const char *default_cpu, const char *default_prefix);

// Runs every pass, so that the module is ready for `emit_module`.
void compilation_lower(const Compilation *compilation, Module *module);

#endif
