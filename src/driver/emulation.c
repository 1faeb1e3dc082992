// The server's room holds the context, a table of the buffers' addresses, and the buffers. All of it travels both ways
// in each call. The context stays in the target's byte order, since only the code looks inside it.
#include "driver/emulation.h"

#include "base/integer.h"
#include "driver/server.h"
#include "target/systems.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NOT_STARTED = -1, STOPPED = -2 };

struct Emulation {
    int socket;
    Module *module;
    Server server;
    ingot_launcher *launch;
    void *launch_context;
};

static size_t port_count(const RemoteCall *call) { return call->input_ports.count + call->output_ports.count; }

static const DeclaredPort *port_of(const RemoteCall *call, size_t index) {
    size_t inputs = call->input_ports.count;
    return &(index < inputs ? &call->input_ports.items[index] : &call->output_ports.items[index - inputs])->declared;
}

static size_t padded(size_t bytes) { return (size_t)round_up((int64_t)bytes, REQUEST_HEADER_BYTES); }
static size_t table_offset(const RemoteCall *call) { return padded(call->context_size); }

static size_t first_buffer_offset(const RemoteCall *call) {
    return table_offset(call) + padded(port_count(call) * sizeof(uint64_t));
}

size_t remote_call_bytes(const RemoteCall *call) {
    size_t bytes = first_buffer_offset(call);
    for (size_t i = 0; i < port_count(call); i++) bytes += padded(port_bytes(port_of(call, i)));
    return bytes;
}

static void stop(void *resource) {
    Emulation *emulation = resource;
    if (emulation->socket >= 0) close(emulation->socket);
    emulation->socket = STOPPED;
}

Emulation *emulation_create(Module *module, const ingot_options *options, size_t call_bytes) {
    Server server = server_create(module, call_bytes, options->verify);
    Emulation *emulation = session_defer(module->session, sizeof *emulation, stop);
    *emulation = (Emulation){NOT_STARTED, module, server, options->launcher, options->launcher_context};
    return emulation;
}

static void start(Emulation *emulation) {
    const System *system = system_of(emulation->module->target);
    const char *const command[] = {system->emulator, "-cpu", system->cpu, NULL};
    const Executable *executable = &emulation->server.executable;
    int socket = emulation->launch(emulation->launch_context, command, executable->bytes, executable->size);
    if (socket < 0)
        session_fail(emulation->module->session,
                     "running code for %s here takes the emulator %s, which cannot be started\n"
                     "Install it (on Debian and Ubuntu, the package qemu-user), or use --interpret.",
                     system->target, system->emulator);
    emulation->socket = socket;
}

static void transfer(Emulation *emulation, uint8_t *bytes, size_t size, bool sends) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = sends ? send(emulation->socket, bytes + done, size - done, MSG_NOSIGNAL)
                              : recv(emulation->socket, bytes + done, size - done, 0);
        if (moved > 0) {
            done += (size_t)moved;
        } else if (!moved || errno != EINTR) {
            stop(emulation);
            session_fail(emulation->module->session,
                         "%s stopped before the code returned\n"
                         "Check that it is QEMU 7.2 or later, and that the code touches only memory of its own.",
                         system_of(emulation->module->target)->emulator);
        }
    }
}

static void copy_buffer(const Traits *traits, const DeclaredPort *port, void *to, const void *from) {
    size_t bytes = port_bytes(port), size = element_bytes(port->element);
    if (bytes) memcpy(to, from, bytes);
    if (traits->big_endian != HOST_IS_BIG_ENDIAN) swap_byte_order(to, bytes / size, size);
}

int32_t emulation_call(Emulation *emulation, const RemoteCall *call) {
    if (emulation->socket == NOT_STARTED) start(emulation);
    const Module *module = emulation->module;
    const Server *server = &emulation->server;
    size_t size = remote_call_bytes(call), word = (size_t)module->traits.pointer_bytes, table = table_offset(call);
    size_t inputs = call->input_ports.count, offset = first_buffer_offset(call);
    uint8_t *header = arena_allocate(module->scratch, REQUEST_HEADER_BYTES + size, 1);
    uint8_t *room = header + REQUEST_HEADER_BYTES, **buffers = NEW_ARRAY(module->scratch, uint8_t *, port_count(call));
    uint64_t arguments[REQUEST_ARGUMENTS] = {server->room, server->room + table, server->room + table + inputs * word};
    write_request_header(server, header, call->function, arguments, size);
    if (call->context_size) memcpy(room, call->context, call->context_size);
    for (size_t i = 0; i < port_count(call); i++) {
        buffers[i] = room + offset;
        write_integer(room + table + i * word, word, module->traits.big_endian, server->room + offset);
        if (i < inputs) copy_buffer(&module->traits, port_of(call, i), buffers[i], call->inputs[i]);
        offset += padded(port_bytes(port_of(call, i)));
    }

    transfer(emulation, header, REQUEST_HEADER_BYTES + size, true);
    transfer(emulation, header, REQUEST_HEADER_BYTES + size, false);

    if (call->context_size) memcpy(call->context, room, call->context_size);
    for (size_t i = inputs; i < port_count(call); i++)
        copy_buffer(&module->traits, port_of(call, i), call->outputs[i - inputs], buffers[i]);
    return read_request_result(server, header);
}
