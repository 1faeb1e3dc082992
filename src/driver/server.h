// A program that calls a module's functions on request, so that they can run under an emulator.
//
// A request on its standard input is a header and then some bytes, which it puts in its room. It makes the call, and
// answers on its standard output with the header and the bytes as they are then. It ends when its input does.
#ifndef INGOT_DRIVER_SERVER_H
#define INGOT_DRIVER_SERVER_H

#include "ir/function.h"
#include "output/executable.h"

enum { REQUEST_HEADER_BYTES = 64, REQUEST_ARGUMENTS = 5 };

typedef struct Server {
    Executable executable;
    uint64_t room; // the address of a request's bytes, aligned to REQUEST_HEADER_BYTES
} Server;

// Takes a module that is ready for `emit_module`, and the most bytes that a request will have.
Server server_create(Module *module, size_t room_bytes, bool verify);

// The function takes up to REQUEST_ARGUMENTS pointers, and returns an i32 or nothing.
void write_request_header(const Server *server, uint8_t *header, const Function *function,
                          const uint64_t arguments[REQUEST_ARGUMENTS], size_t size);
int32_t read_request_result(const Server *server, const uint8_t *header);

#endif
