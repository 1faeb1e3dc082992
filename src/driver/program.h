// A model that is compiled in memory. `compile.c` makes one, and `program.c` runs it: its code is loaded into this
// process, or it is called under an emulator, or the interpreter stands in for it.
#ifndef INGOT_DRIVER_PROGRAM_H
#define INGOT_DRIVER_PROGRAM_H

#include "driver/adapter.h"
#include "driver/emulation.h"
#include "driver/profile.h"
#include "driver/trained.h"
#include "output/loader.h"

#include <pthread.h>

typedef int32_t InitFunction(void *context);

struct ingot_entry {
    const ingot_program *program;
    const char *name;
    PortList inputs, outputs;
    const Function *function; // the adapter, except for a model that is interpreted
    AdapterFunction *adapter; // null if the function is interpreted or emulated
};

struct ingot_program {
    Session *session;
    const char *path;
    bool has_graph;
    size_t context_size;
    const Function *init;      // null if the program is interpreted or has no graph
    InitFunction *loaded_init; // null unless that is loaded
    const LoadedImage *loaded; // or null
    Emulation *emulation;      // null unless the code is for another machine
    ARRAY(ingot_entry) entries;
    KernelList kernels;
    pthread_mutex_t *turn; // held by the call that works in the session, to interpret or emulate
    size_t *state_offsets;
    PortList state_ports;
    Trained trained;
};

// The arguments of a run, or without an entry and buffers those of `init`.
typedef struct ProgramCall {
    const ingot_program *program;
    void *context;
    const ingot_entry *entry;
    const void *const *inputs;
    void *const *outputs;
} ProgramCall;

RemoteCall remote_call(const ProgramCall *call);

#endif
