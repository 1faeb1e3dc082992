#include "driver/server.h"

#include "base/integer.h"
#include "codegen/passes.h"
#include "driver/passes.h"
#include "ir/builder.h"
#include "target/systems.h"

// The fields of a header, in the target's byte order. Each is a u64 but the result.
enum { FIELD_FUNCTION, FIELD_SIZE, FIELD_RESULT, FIELD_ARGUMENTS, FIELD_BYTES = 8 };
enum { STANDARD_INPUT, STANDARD_OUTPUT };

typedef struct Start {
    Builder builder;
    const Type *pointer;
    Function *system_call;
    Block *stop;
} Start;

static Function *add_function(Module *module, const char *stem, Linkage linkage) {
    Function *function = module_add_function(module, module_fresh_name(module, stem), linkage);
    function->stage = STAGE_SCALAR;
    return function;
}

static Value *call_system(Start *start, int number, int first, Value *second, Value *third) {
    Value *arguments[] = {build_integer(&start->builder, start->pointer, first), second, third, NULL};
    arguments[3] = build_integer(&start->builder, start->pointer, number);
    return build_call(&start->builder, start->system_call, arguments, COUNT_OF(arguments));
}

// Reads or writes all the bytes, or else stops.
static void transfer(Start *start, int number, int file, Value *address, Value *size) {
    Builder *builder = &start->builder;
    Function *function = builder->block->function;
    Block *head = block_create(function), *body = block_create(function), *after = block_create(function);
    Value *done = block_add_parameter(head, start->pointer), *zero = build_integer(builder, start->pointer, 0);
    build_jump(builder, head, &zero, 1);
    builder->block = head;
    build_branch(builder, build_binary(builder, OP_LT, done, size), body, after);

    builder->block = body;
    Value *next = build_binary(builder, OP_ADD, address, done), *left = build_binary(builder, OP_SUB, size, done);
    Value *moved = call_system(start, number, file, next, left);
    Value *sum = build_binary(builder, OP_ADD, done, moved);
    // Without a sign, this holds only for a count from 1 to `left`.
    build_branch(builder, build_binary(builder, OP_LT, build_offset(builder, moved, -1), left), head, start->stop);
    edge_add_argument(body, &body->edges[0], sum);
    builder->block = after;
}

static Value *load_field(Builder *builder, Value *header, int field) {
    const Type *type = type_scalar(builder_module(builder), ELEMENT_U64);
    Value *address = build_offset(builder, header, (int64_t)field * FIELD_BYTES);
    return build_convert(builder, build_load(builder, type, address), ELEMENT_PTR);
}

static Function *add_start(Module *module, const System *system, Function *system_call, Global *room) {
    Function *function = add_function(module, "start", LINKAGE_EXPORTED);
    Start start = {builder_at_end(function_entry(function)), type_scalar(module, ELEMENT_PTR), system_call, NULL};
    Builder *builder = &start.builder;
    Block *serve = block_create(function);
    start.stop = block_create(function);
    Value *header = build_address(builder, &room->symbol);
    build_jump(builder, serve, NULL, 0);

    builder->block = serve;
    transfer(&start, system->read, STANDARD_INPUT, header, build_integer(builder, start.pointer, REQUEST_HEADER_BYTES));
    Value *size = load_field(builder, header, FIELD_SIZE);
    transfer(&start, system->read, STANDARD_INPUT, build_offset(builder, header, REQUEST_HEADER_BYTES), size);
    Value *operands[1 + REQUEST_ARGUMENTS] = {load_field(builder, header, FIELD_FUNCTION)};
    for (int i = 0; i < REQUEST_ARGUMENTS; i++) operands[1 + i] = load_field(builder, header, FIELD_ARGUMENTS + i);
    Value *result =
        build(builder, OP_CALL_INDIRECT, type_scalar(module, ELEMENT_I32), operands, COUNT_OF(operands), NULL);
    build_store(builder, build_offset(builder, header, (int64_t)FIELD_RESULT * FIELD_BYTES), result);
    transfer(&start, system->write, STANDARD_OUTPUT, header, build_offset(builder, size, REQUEST_HEADER_BYTES));
    build_jump(builder, serve, NULL, 0);

    builder->block = start.stop;
    call_system(&start, system->exit, 0, header, header);
    build_return(builder, NULL, 0);
    return function;
}

Server server_create(Module *module, size_t room_bytes, bool verify) {
    const System *system = system_of(module->target);
    if (!system)
        session_fail(module->session, "Ingot knows no emulator for %s\nUse --interpret, or `ingot build`.",
                     module->target->name);
    Port word = {.type = type_scalar(module, ELEMENT_PTR)};
    Function *system_call = add_function(module, "system_call", LINKAGE_EXTERNAL);
    for (int i = 0; i < 4; i++) ARRAY_PUSH(module->arena, &system_call->parameters, word);
    function_add_result(system_call, NULL, word.type);
    Global *room = module_add_global(module, module_fresh_name(module, "room"), LINKAGE_LOCAL,
                                     REQUEST_HEADER_BYTES + room_bytes, REQUEST_HEADER_BYTES);
    room->writable = true;
    Function *start = add_start(module, system, system_call, room);
    run_passes_on_function(start, verify);

    announce_step(module, "emit", NULL);
    const Image *image = emit_module(module, false);
    announce_step(module, "link", NULL);
    Routine routine = {&system_call->symbol, system->system_call, system->system_call_bytes};
    Executable executable = link_executable(image, system->entry, &start->symbol, routine);
    return (Server){executable, executable_address(&executable, &room->symbol) + REQUEST_HEADER_BYTES};
}

static bool is_big_endian(const Server *server) { return server->executable.image->module->traits.big_endian; }

void write_request_header(const Server *server, uint8_t *header, const Function *function,
                          const uint64_t arguments[REQUEST_ARGUMENTS], size_t size) {
    uint64_t fields[REQUEST_HEADER_BYTES / FIELD_BYTES] = {
        [FIELD_FUNCTION] = executable_address(&server->executable, &function->symbol), [FIELD_SIZE] = size};
    for (size_t i = 0; i < REQUEST_ARGUMENTS; i++) fields[FIELD_ARGUMENTS + i] = arguments[i];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        write_integer(header + i * FIELD_BYTES, FIELD_BYTES, is_big_endian(server), fields[i]);
}

int32_t read_request_result(const Server *server, const uint8_t *header) {
    return (int32_t)read_integer(header + (size_t)FIELD_RESULT * FIELD_BYTES, sizeof(int32_t), is_big_endian(server));
}
