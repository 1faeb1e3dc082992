// Calls the functions of a program for another machine, through a server that runs under an emulator.
#ifndef INGOT_DRIVER_EMULATION_H
#define INGOT_DRIVER_EMULATION_H

#include "driver/options.h"
#include "driver/port.h"
#include "ir/function.h"

typedef struct Emulation Emulation;

// A call of an adapter, or without ports of a function that takes only the context.
typedef struct RemoteCall {
    const Function *function;
    PortList input_ports, output_ports;
    void *context;
    size_t context_size;
    const void *const *inputs;
    void *const *outputs;
} RemoteCall;

// What the call's context and buffers take up in the emulator. It looks only at their sizes.
size_t remote_call_bytes(const RemoteCall *call);

// Takes a module that is ready for `emit_module`, and the largest `remote_call_bytes` that it will be given.
Emulation *emulation_create(Module *module, const ingot_options *options, size_t call_bytes);

// Gives the function's status. The first call starts the emulator, which ends with the session. Uses scratch memory and
// does not release it.
int32_t emulation_call(Emulation *emulation, const RemoteCall *call);

#endif
