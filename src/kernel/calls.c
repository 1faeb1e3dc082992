#include "kernel/calls.h"

#include "ir/control_flow.h"
#include "kernel/copies.h"
#include "kernel/generators.h"
#include "kernel/profile.h"
#include "kernel/same_code.h"
#include "kernel/status.h"
#include "kernel/weights.h"

static const Type *scalar_type(const Caller *caller, Element element) {
    return type_scalar(caller->generator->module, element);
}

static Value *storage_address(Caller *caller, const Storage *storage, int64_t offset) {
    if (storage->kind == STORAGE_CONTEXT)
        return build_offset(&caller->builder, caller->scratch, storage->place + offset);
    return build_offset(&caller->builder, caller->arguments[storage->place], offset);
}

static void leave_on_failure(Caller *caller, Value *status) {
    Builder *builder = &caller->builder;
    Block *block = builder->block, *next = block_create(block->function);
    if (!caller->failure) {
        caller->failure = block_create(block->function);
        Value *result = block_add_parameter(caller->failure, status->type);
        build_return(&(Builder){.block = caller->failure}, &result, 1);
    }
    build_branch(builder, build_binary(builder, OP_EQ, status, build_integer(builder, status->type, MODEL_OK)), next,
                 caller->failure);
    edge_add_argument(block, &block->edges[1], status);
    builder->block = next;
}

void add_pool_parameters(Caller *caller) {
    static const char *const names[POOL_ARGUMENTS] = {"parallel_for", "pool"};
    for (size_t i = 0; i < POOL_ARGUMENTS && caller->generator->module->threads > 1; i++)
        caller->pool[i] =
            function_add_parameter(caller->builder.block->function, names[i], scalar_type(caller, ELEMENT_PTR));
}

static Value *call_with_pool(Caller *caller, Function *callee, Value *const *arguments, size_t count) {
    Value **all = NEW_ARRAY(caller->generator->module->scratch, Value *, count + POOL_ARGUMENTS);
    for (size_t i = 0; i < count; i++) all[i] = arguments[i];
    for (size_t i = 0; i < POOL_ARGUMENTS && caller->pool[i]; i++) all[count++] = caller->pool[i];
    return build_call(&caller->builder, callee, all, count);
}

// ---- Kernels

static void call_kernel(Caller *caller, Group *group) {
    Generator *generator = caller->generator;
    Builder *builder = &caller->builder;
    ArenaMark mark = arena_mark(generator->drafts);
    Kernel kernel = kernel_begin(generator->module, group, &generator->weights, generator->drafts);
    generator_of(group)(&kernel);
    kernel_end(&kernel);

    Values arguments = {0};
    for (const Stream *stream = kernel.streams; stream < kernel.streams + kernel.stream_count; stream++) {
        if (!stream->is_parameter) continue;
        Value *address =
            stream->weight
                ? build_offset(builder, build_address(builder, &weight_global(stream->weight)->symbol), stream->offset)
                : storage_address(caller, stream->storage, stream->offset);
        ARRAY_PUSH(kernel.arena, &arguments, address);
    }
    Function *code = keep_kernel_once(&generator->kernels, kernel.function);
    group->code = code;
    Value *status = kernel.range_count ? call_with_pool(caller, write_launcher(&generator->kernels, &kernel, code),
                                                        arguments.items, arguments.count)
                                       : build_call(builder, code, arguments.items, arguments.count);
    if (kernel.out_of_range) leave_on_failure(caller, status);
    kernel.function->arena = generator->module->arena;
    if (code == kernel.function) return;
    *kernel.function = (Function){.symbol = kernel.function->symbol, .module = generator->module};
    arena_release(generator->drafts, mark);
}

// ---- Control flow

// A body's function takes its part of the context, then its inputs and outputs, then any pool.
static Function *code_of_body(Generator *generator, const Function *body) {
    Schedule *schedule = body->schedule;
    if (schedule->code) return schedule->code;
    Module *module = generator->module;
    const Type *pointer = type_scalar(module, ELEMENT_PTR);
    Function *code = schedule->code = module_add_function(module, module_fresh_name(module, "body"), LINKAGE_LOCAL);
    code->stage = STAGE_SCALAR;
    code->generated = true;
    function_add_result(code, NULL, type_scalar(module, ELEMENT_I32));
    for (size_t i = 0; i <= schedule->arguments.count; i++) function_add_parameter(code, NULL, pointer);
    Caller caller = {.generator = generator, .builder = builder_at_end(code->first)};
    add_pool_parameters(&caller);
    caller.scratch = code->first->parameters.items[0];
    caller.arguments = code->first->parameters.items + 1;
    write_calls(&caller, schedule);
    end_calls(&caller);
    return code;
}

static Value **access_addresses(Caller *caller, const Group *group) {
    Value **addresses = NEW_ARRAY(caller->generator->module->scratch, Value *, group->accesses.count);
    for (size_t i = 0; i < group->accesses.count; i++) {
        const View *view = &group->accesses.items[i];
        if (view->storage->kind == STORAGE_KNOWN) continue;
        addresses[i] =
            storage_address(caller, view->storage, view->offset * (int64_t)element_bytes(view->storage->type->element));
    }
    return addresses;
}

// The condition of an `if`, or the trips of a `loop`.
static Value *read_control(Caller *caller, const Value *value, Value *address) {
    const Value *control = operand(value, 0);
    const Type *type = scalar_type(caller, control->type->element);
    return address ? build_load(&caller->builder, type, address)
                   : build_bits(&caller->builder, type, control->attributes[CONST_VALUE].bits);
}

static void call_branches(Caller *caller, const Group *group, const Value *value) {
    Builder *builder = &caller->builder;
    Function *function = builder->block->function;
    Value **addresses = access_addresses(caller, group);
    size_t count = value->operand_count + value->type->field_count;
    Block *branches[2];
    for (size_t i = 0; i < 2; i++) branches[i] = block_create(function);
    Block *after = block_create(function);
    build_branch(builder, read_control(caller, value, addresses[0]), branches[0], branches[1]);
    addresses[0] = addresses[count];
    for (size_t i = 0; i < 2; i++) {
        builder->block = branches[i];
        Value *status = call_with_pool(caller, code_of_body(caller->generator, body_of(value, i)), addresses, count);
        build_jump(builder, after, &status, 1);
    }
    builder->block = after;
    leave_on_failure(caller, block_add_parameter(after, scalar_type(caller, ELEMENT_I32)));
}

static Value *nth_slice(Builder *builder, const View *view, Value *start, Value *index) {
    int64_t step = view->strides[0] * (int64_t)element_bytes(view->storage->type->element);
    index = build_convert(builder, index, ELEMENT_PTR);
    return build_binary(builder, OP_ADD, start,
                        build_binary(builder, OP_MUL, index, build_integer(builder, index->type, step)));
}

// Each carried value has two places, its result and a spare one, which the rounds write in turn. The first round reads
// the operand where it is.
static void call_loop(Caller *caller, const Group *group, const Value *value) {
    Builder *builder = &caller->builder;
    Function *function = builder->block->function;
    Arena *scratch = function->module->scratch;
    LoopParts parts = loop_parts(value);
    size_t inputs = value->operand_count, outputs = value->type->field_count;
    Value **operands = access_addresses(caller, group), **results = operands + inputs, **spares = results + outputs;
    Value *index_cell = spares[parts.carried], *go_on_cell = build_offset(builder, index_cell, sizeof(int64_t));
    Value *trips = read_control(caller, value, operands[0]);

    Block *head = block_create(function), *round = block_create(function), *after = block_create(function);
    Value **state = NEW_ARRAY(scratch, Value *, 2 + parts.carried);
    state[0] = build_integer(builder, trips->type, 0);
    state[1] = build_integer(builder, scalar_type(caller, ELEMENT_BOOL), true);
    for (size_t i = 0; i < parts.carried; i++) state[2 + i] = operands[1 + i];
    for (size_t i = 0; i < 2 + parts.carried; i++) block_add_parameter(head, state[i]->type);
    build_jump(builder, head, state, 2 + parts.carried);
    Value *index = head->parameters.items[0], **current = head->parameters.items + 2;
    builder->block = head;
    build_branch(builder,
                 build_binary(builder, OP_AND, build_binary(builder, OP_LT, index, trips), head->parameters.items[1]),
                 round, after);

    builder->block = round;
    build_store(builder, index_cell, index);
    Values arguments = {0};
    ARRAY_PUSH(scratch, &arguments, spares[parts.carried + 1]);
    ARRAY_PUSH(scratch, &arguments, index_cell);
    for (size_t i = 1; i < inputs; i++) {
        bool scanned = i > parts.carried && i <= parts.carried + parts.scanned;
        ARRAY_PUSH(scratch, &arguments,
                   i <= parts.carried ? current[i - 1]
                   : scanned          ? nth_slice(builder, &group->accesses.items[i], operands[i], index)
                                      : operands[i]);
    }
    if (parts.stops) ARRAY_PUSH(scratch, &arguments, go_on_cell);
    for (size_t i = 0; i < parts.carried; i++) {
        state[2 + i] = build_ternary(builder, OP_SELECT, build_binary(builder, OP_EQ, current[i], results[i]),
                                     spares[i], results[i]);
        ARRAY_PUSH(scratch, &arguments, state[2 + i]);
    }
    for (size_t i = parts.carried; i < outputs; i++)
        ARRAY_PUSH(scratch, &arguments, nth_slice(builder, &group->accesses.items[inputs + i], results[i], index));
    leave_on_failure(
        caller, call_with_pool(caller, code_of_body(caller->generator, parts.body), arguments.items, arguments.count));
    state[0] = build_offset(builder, index, 1);
    if (parts.stops) state[1] = build_load(builder, state[1]->type, go_on_cell);
    build_jump(builder, head, state, 2 + parts.carried);

    // A value that ended in its result is copied onto itself.
    builder->block = after;
    for (size_t i = 0; i < parts.carried; i++)
        write_copy(builder, results[i], current[i], (int64_t)type_bytes(value->type->fields[i]));
}

void write_calls(Caller *caller, const Schedule *schedule) {
    Arena *scratch = caller->generator->module->scratch;
    number_known_values(&caller->generator->known, schedule->function);
    for (size_t i = 0; i < schedule->groups.count; i++) {
        Group *group = schedule->groups.items[i];
        const Value *first = group->members.items[0].value;
        ArenaMark mark = arena_mark(scratch);
        caller->builder.origin = first->origin;
        write_profile_mark(&caller->builder, schedule, i);
        if (value_is(first, OP_IF))
            call_branches(caller, group, first);
        else if (value_is(first, OP_LOOP))
            call_loop(caller, group, first);
        else
            call_kernel(caller, group);
        arena_release(scratch, mark);
    }
    write_profile_mark(&caller->builder, schedule, schedule->groups.count);
}

void end_calls(Caller *caller) {
    write_return_status(&caller->builder, MODEL_OK);
    if (caller->failure) block_move_after(caller->failure, caller->builder.block);
}
