#include "base/integer.h"
#include "kernel/generators.h"
#include "kernel/passes.h"
#include "kernel/weights.h"

#include <string.h>

typedef struct Generator {
    Module *module;
    Table weights;
    Table kernels; // by the hash of their code
} Generator;

// An entry point being written.
typedef struct Entry {
    Builder builder;
    Value *scratch; // the aligned start of the context
    Block *failure; // returns its parameter; made when first needed
} Entry;

static uint64_t hash_code(const Function *function) {
    uint64_t hash = function->value_count;
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (value_is(value, OP_CONST)) hash = hash_word(hash + value->id, value->attributes[CONST_VALUE].bits);
    return hash;
}

static bool same_uses(const Use *left, const Use *right, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (left[i].value->id != right[i].value->id || left[i].value->type != right[i].value->type) return false;
    return true;
}

static bool same_value(const Value *left, const Value *right) {
    if (left->id != right->id || left->op != right->op || left->type != right->type ||
        left->operand_count != right->operand_count)
        return false;
    if (value_is(left, OP_LITERAL))
        return !memcmp(left->attributes[0].data->bytes, right->attributes[0].data->bytes, type_bytes(left->type));
    for (size_t i = 0; i < left->op->attribute_count; i++)
        if (left->attributes[i].bits != right->attributes[i].bits) return false;
    return same_uses(left->operands, right->operands, left->operand_count);
}

static bool same_block(const Block *left, const Block *right) {
    const Value *other = right->first;
    EACH_VALUE (value, left) {
        if (!same_value(value, other)) return false;
        other = other->next;
    }
    for (size_t i = 0; i < left->edge_count; i++) {
        const Edge *edge = &left->edges[i], *twin = &right->edges[i];
        if (edge->target->id != twin->target->id || edge->argument_count != twin->argument_count ||
            !same_uses(edge->arguments, twin->arguments, edge->argument_count))
            return false;
    }
    return left->id == right->id && left->parameters.count == right->parameters.count;
}

// Kernels that a generator wrote in the same steps number their values alike.
static bool same_code(const void *entry, const void *key) {
    const Function *left = entry, *right = key;
    if (left->block_count != right->block_count) return false;
    const Block *other = right->first;
    EACH_BLOCK (block, left) {
        if (!same_block(block, other)) return false;
        other = other->next;
    }
    return true;
}

static Function *keep_once(Generator *generator, Function *kernel) {
    uint64_t hash = hash_code(kernel);
    Function *earlier = table_find(&generator->kernels, hash, same_code, kernel);
    if (earlier)
        module_remove_function(generator->module, kernel);
    else
        table_add(&generator->kernels, hash, kernel);
    return earlier ? earlier : kernel;
}

static Value *stream_address(Entry *entry, const Stream *stream) {
    Builder *builder = &entry->builder;
    const Storage *storage = stream->storage;
    if (storage->kind == STORAGE_CONTEXT) return build_offset(builder, entry->scratch, storage->place + stream->offset);
    Value *base = stream->weight ? build_address(builder, &weight_global(stream->weight)->symbol)
                                 : builder->block->function->first->parameters.items[1 + storage->place];
    return build_offset(builder, base, stream->offset);
}

static void leave_on_failure(Entry *entry, Value *status) {
    Builder *builder = &entry->builder;
    Block *block = builder->block, *next = block_create(block->function);
    if (!entry->failure) {
        entry->failure = block_create(block->function);
        Value *result = block_add_parameter(entry->failure, status->type);
        build_return(&(Builder){.block = entry->failure}, &result, 1);
    }
    build_branch(builder, build_binary(builder, OP_EQ, status, build_integer(builder, status->type, MODEL_OK)), next,
                 entry->failure);
    edge_add_argument(block, &block->edges[1], status);
    builder->block = next;
}

static void run_group(Generator *generator, Entry *entry, const Group *group) {
    ArenaMark mark = arena_mark(generator->module->scratch);
    Kernel kernel = kernel_begin(generator->module, group, &generator->weights);
    (group->kind == GROUP_ROW ? generate_row_kernel : generate_contraction_kernel)(&kernel);
    kernel_end(&kernel);

    Values arguments = {0};
    entry->builder.origin = group->members.items[0].value->origin;
    for (size_t i = 0; i < kernel.stream_count; i++)
        if (kernel.streams[i].is_parameter)
            ARRAY_PUSH(kernel.arena, &arguments, stream_address(entry, &kernel.streams[i]));
    Value *status =
        build_call(&entry->builder, keep_once(generator, kernel.function), arguments.items, arguments.count);
    if (kernel.out_of_range) leave_on_failure(entry, status);
    arena_release(generator->module->scratch, mark);
}

static Function *add_export(Module *module, const char *suffix, Element result) {
    Function *function =
        module_add_function(module, arena_format(module->arena, "%s_%s", module->prefix, suffix), LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    function_add_result(function, NULL, type_scalar(module, result));
    return function;
}

static void return_number(Block *block, int64_t number) {
    Builder builder = builder_at_end(block);
    Value *result = build_integer(&builder, block->function->results.items[0].type, number);
    build_return(&builder, &result, 1);
}

static void generate_entry(Generator *generator, const Function *graph) {
    Module *module = generator->module;
    const Schedule *schedule = schedule_require(graph, graph->schedule && graph->schedule->planned, "plan-memory");
    const Type *pointer = type_scalar(module, ELEMENT_PTR);
    bool is_main = !strcmp(graph->symbol.name, "main");
    Function *function =
        add_export(module, is_main ? "run" : arena_format(module->arena, "run_%s", graph->symbol.name), ELEMENT_I32);
    Value *context = function_add_parameter(function, "context", pointer);
    for (size_t i = 0; i < graph->parameters.count; i++)
        function_add_parameter(function, graph->parameters.items[i].name, pointer);
    for (size_t i = 0; i < graph->results.count; i++)
        function_add_parameter(function, graph->results.items[i].name, pointer);

    Entry entry = {.builder = builder_at_end(function->first)};
    context = build_offset(&entry.builder, context, STORAGE_ALIGNMENT - 1);
    entry.scratch =
        build_binary(&entry.builder, OP_AND, context, build_integer(&entry.builder, pointer, -STORAGE_ALIGNMENT));
    for (size_t i = 0; i < schedule->groups.count; i++) run_group(generator, &entry, schedule->groups.items[i]);
    return_number(entry.builder.block, MODEL_OK);
    if (entry.failure) block_move_after(entry.failure, entry.builder.block);

    // Room to align the start, and for a vector that runs over the end of the last tensor.
    int64_t size =
        STORAGE_ALIGNMENT + schedule->context_bytes + round_up(module->traits.vector_bytes, STORAGE_ALIGNMENT);
    if ((uint64_t)size > SIZE_MAX / 4) session_fail_out_of_memory(module->session);
    module->context_size = (size_t)larger((int64_t)module->context_size, size);
    ARRAY_PUSH(module->arena, &module->entries, (ModelEntry){function, graph->parameters, graph->results});
}

void generate_kernels(Module *module) {
    size_t already_lowered = module->entries.count;
    Generator generator = {module, {.arena = module->arena}, {.arena = module->arena}};
    for (size_t i = 0; i < module->functions.count;) {
        Function *function = module->functions.items[i];
        if (function->stage != STAGE_TENSOR) {
            i++;
            continue;
        }
        module_remove_function(module, function);
        if (function->symbol.linkage == LINKAGE_EXPORTED) generate_entry(&generator, function);
    }
    if (module->entries.count == already_lowered) return;
    Function *init = add_export(module, "init", ELEMENT_I32);
    function_add_parameter(init, "context", type_scalar(module, ELEMENT_PTR));
    return_number(init->first, MODEL_OK);
    return_number(function_entry(add_export(module, "context_size", ELEMENT_PTR)), (int64_t)module->context_size);
}
