// A division is judged by its slowest task: its share of the cycles, and the time to fetch all that it touches. Weights
// can be prefetched, but activations that change cores are waited for. So rows stay with one task from layer to layer,
// unless the weights are too large for each task to stream them all.
//
// A launcher puts the kernel's arguments in a record on its stack, and hands that to the caller's parallel-for. Without
// one, it runs the whole kernel as a single task.
#include "kernel/tasks.h"

#include "base/integer.h"
#include "kernel/same_code.h"

#include <float.h>
#include <stdlib.h>

enum {
    MEMORY_BYTES_PER_CYCLE = 3, // at which weights are prefetched beside the arithmetic
    CACHE_BYTES_PER_CYCLE = 16, // at which they are then read
    MOVED_BYTES_PER_CYCLE = 1,  // of activations, which another core may hold
    IN_PLACE_SPEEDUP = 4,
    SEAM_BYTES = 256, // that are fetched in vain at the ends of a part
};

// ---- Choosing

typedef struct Cut {
    const Divisible *divisible;
    int64_t parts;
} Cut;

static int64_t count_steps(const Divisible *divisible) { return divisible->axis->size + (divisible->rest > 0); }

// Part `i` starts at step `i * steps / parts`, so the last is a long one, and has the short step.
static double largest_share(Cut cut) {
    int64_t steps = count_steps(cut.divisible), longest = divide_up(steps, cut.parts);
    double rest = cut.divisible->rest, spared = rest > 0 && steps % cut.parts == 1 ? 1 - rest : 0;
    return ((double)longest - spared) / ((double)cut.divisible->axis->size + rest);
}

static bool shares_earlier_storage(const Kernel *kernel, size_t stream) {
    for (size_t i = 0; i < stream; i++)
        if (kernel->streams[i].storage == kernel->streams[stream].storage) return true;
    return false;
}

// The bytes that a stream moves over all parts; 0 if they share it.
static double span_of(Cut cut, size_t stream) {
    if (cut.parts < 2) return 0;
    const Axis *axis = cut.divisible->axis;
    return (double)llabs(axis->strides[stream]) * ((double)axis->size + cut.divisible->rest);
}

// Whether each task finds about the part that it had in an earlier kernel.
static bool stays_in_place(const Storage *storage, double span) {
    return span > 0.75 * (double)storage->divided_span && span < 1.25 * (double)storage->divided_span;
}

static double estimate(const Kernel *kernel, const Cut *cuts, double cycles) {
    double shares[MAX_RANGES], weights = 0, moved = 0;
    for (size_t k = 0; k < MAX_RANGES; k++) {
        shares[k] = cuts[k].parts > 1 ? largest_share(cuts[k]) : 1;
        cycles *= shares[k];
    }
    for (size_t i = 0; i < kernel->stream_count; i++) {
        const Storage *storage = kernel->streams[i].storage;
        if (!storage || shares_earlier_storage(kernel, i)) continue;
        double bytes = (double)type_bytes(storage->type);
        for (size_t k = 0; k < MAX_RANGES; k++)
            if (span_of(cuts[k], i) > 0) bytes *= shares[k] + SEAM_BYTES / span_of(cuts[k], i);
        if (storage->kind == STORAGE_KNOWN)
            weights += bytes;
        else
            moved += stays_in_place(storage, span_of(cuts[0], i)) ? bytes / IN_PLACE_SPEEDUP : bytes;
    }
    double fetch = weights / MEMORY_BYTES_PER_CYCLE;
    return (cycles > fetch ? cycles : fetch) + weights / CACHE_BYTES_PER_CYCLE + moved / MOVED_BYTES_PER_CYCLE;
}

void divide_kernel(Kernel *kernel, const Divisible *axes, size_t count, double cycles) {
    int64_t threads = kernel->module->threads, dispatch = kernel->module->traits.dispatch_cycles;
    // Each task must be worth a dispatch.
    if (cycles < (double)(threads * dispatch)) threads = (int64_t)(cycles / (double)dispatch);
    Cut best[MAX_RANGES] = {0};
    double best_cycles = DBL_MAX;
    for (const Divisible *first = axes; first < axes + count; first++) {
        for (int64_t parts = smaller(threads, count_steps(first)); parts > 1; parts--) {
            for (const Divisible *second = first; second < axes + count; second++) {
                Cut cuts[] = {{first, parts},
                              {second, second == first ? 1 : smaller(threads / parts, count_steps(second))}};
                double time = estimate(kernel, cuts, cycles);
                if (time >= best_cycles) continue;
                best[0] = cuts[0];
                best[1] = cuts[1];
                best_cycles = time;
            }
        }
    }
    for (size_t i = 0; i < kernel->stream_count; i++)
        if (kernel->streams[i].storage) kernel->streams[i].storage->divided_span = (int64_t)span_of(best[0], i);
    for (size_t k = 0; k < MAX_RANGES && best[k].parts > 1; k++) {
        Range *range = &kernel->ranges[kernel->range_count++];
        *range = (Range){.steps = count_steps(best[k].divisible), .parts = best[k].parts};
        best[k].divisible->axis->range = range;
    }
}

// ---- Blocks

Range blocks_open(Kernel *kernel, Loop *loop, const Range *range, int64_t steps) {
    Builder *builder = &kernel->builder;
    *loop = (Loop){.head = block_create(kernel->function), .end = range->end};
    build_jump(builder, loop->head, &range->first, 1);
    builder->block = loop->head;
    Range block = *range;
    block.first = block_add_parameter(loop->head, range->first->type);
    block.end = build_binary(builder, OP_MIN, build_offset(builder, block.first, steps), range->end);
    return block;
}

void blocks_close(Kernel *kernel, const Loop *loop, const Range *block) {
    Builder *builder = &kernel->builder;
    Block *tail = builder->block, *after = block_create(kernel->function);
    build_branch(builder, build_binary(builder, OP_NE, block->end, loop->end), loop->head, after);
    edge_add_argument(tail, &tail->edges[0], block->end);
    builder->block = after;
}

// ---- Launching

// The cells of the record that all tasks of one call share. They write only the status, atomically.
enum { CELL_BYTES = 8, CELL_STATUS = 0, CELL_PARTS, CELL_ADDRESSES = CELL_PARTS + MAX_RANGES };

static Value *cell(Builder *builder, Value *record, size_t index) {
    return build_offset(builder, record, (int64_t)index * CELL_BYTES);
}

static Builder start_function(const Kernel *kernel, const char *stem, size_t parameter_count) {
    Module *module = kernel->module;
    Function *function = module_add_function(module, module_fresh_name(module, stem), LINKAGE_LOCAL);
    function->stage = STAGE_SCALAR;
    function->generated = true;
    for (size_t i = 0; i < parameter_count; i++)
        function_add_parameter(function, NULL, type_scalar(module, ELEMENT_PTR));
    return (Builder){.block = function_entry(function), .origin = kernel->builder.origin};
}

static size_t count_addresses(const Kernel *kernel, const Function *code) {
    return code->parameters.count - 2 * kernel->range_count;
}

// `void task(void *record, size_t index)`.
static Function *write_task(const Kernel *kernel, Function *code) {
    Builder builder = start_function(kernel, "task", 2);
    Function *task = builder.block->function;
    Value *record = task->first->parameters.items[0];
    Value *index = build_convert(&builder, task->first->parameters.items[1], ELEMENT_I64);
    Values arguments = {0};
    for (size_t i = 0; i < count_addresses(kernel, code); i++)
        ARRAY_PUSH(kernel->arena, &arguments,
                   build_load(&builder, record->type, cell(&builder, record, CELL_ADDRESSES + i)));
    int64_t inner_parts = kernel->range_count > 1 ? kernel->ranges[1].parts : 1;
    for (size_t k = 0; k < kernel->range_count; k++) {
        Value *part = inner_parts == 1 ? index
                                       : build_binary(&builder, k ? OP_REM : OP_DIV, index,
                                                      build_integer(&builder, index->type, inner_parts));
        Value *parts = build_load(&builder, index->type, cell(&builder, record, CELL_PARTS + k));
        Value *steps = build_integer(&builder, index->type, kernel->ranges[k].steps);
        Value *scaled = build_binary(&builder, OP_MUL, part, steps);
        Value *first = build_binary(&builder, OP_DIV, scaled, parts);
        Value *end = build_binary(&builder, OP_DIV, build_binary(&builder, OP_ADD, scaled, steps), parts);
        ARRAY_PUSH(kernel->arena, &arguments, build_convert(&builder, first, index_element(kernel)));
        ARRAY_PUSH(kernel->arena, &arguments, build_convert(&builder, end, index_element(kernel)));
    }
    Value *status = build_call(&builder, code, arguments.items, arguments.count);
    if (code->results.count) {
        Block *failed = block_create(task), *done = block_create(task);
        build_branch(&builder, build_binary(&builder, OP_NE, status, build_integer(&builder, status->type, MODEL_OK)),
                     failed, done);
        builder.block = failed;
        build(&builder, OP_ATOMIC_STORE, NULL, (Value *[]){cell(&builder, record, CELL_STATUS), status}, 2, NULL);
        build_jump(&builder, done, NULL, 0);
        builder.block = done;
    }
    build_return(&builder, NULL, 0);
    return task;
}

// Returns the number of tasks.
static int64_t store_parts(Builder *builder, const Kernel *kernel, Value *record, bool divided) {
    int64_t tasks = 1;
    for (size_t k = 0; k < kernel->range_count; k++) {
        int64_t parts = divided ? kernel->ranges[k].parts : 1;
        Value *address = cell(builder, record, CELL_PARTS + k);
        build_store(builder, address, build_integer(builder, type_scalar(kernel->module, ELEMENT_I64), parts));
        tasks *= parts;
    }
    return tasks;
}

Function *write_launcher(Table *kernels, const Kernel *kernel, Function *code) {
    Module *module = kernel->module;
    Function *task = keep_kernel_once(kernels, write_task(kernel, code));
    size_t count = count_addresses(kernel, code);
    Builder builder = start_function(kernel, "launch", count + POOL_ARGUMENTS);
    Function *launcher = builder.block->function;
    launcher->hands_out_tasks = true;
    Value **parameters = launcher->first->parameters.items, *parallel_for = parameters[count];
    const Type *status_type = type_scalar(module, ELEMENT_I32);

    Attribute slot[] = {attribute_integer((int64_t)(CELL_ADDRESSES + count) * CELL_BYTES),
                        attribute_integer(CELL_BYTES)};
    Value *record = build(&builder, OP_SLOT, NULL, NULL, 0, slot), *status = cell(&builder, record, CELL_STATUS);
    for (size_t i = 0; i < count; i++) build_store(&builder, cell(&builder, record, CELL_ADDRESSES + i), parameters[i]);
    if (code->results.count) build_store(&builder, status, build_integer(&builder, status_type, MODEL_OK));
    Block *shared = block_create(launcher), *alone = block_create(launcher), *done = block_create(launcher);
    Value *zero = build_integer(&builder, record->type, 0);
    build_branch(&builder, build_binary(&builder, OP_NE, parallel_for, zero), shared, alone);

    builder.block = shared;
    Value *tasks = build_integer(&builder, record->type, store_parts(&builder, kernel, record, true));
    Value *address = build_address(&builder, &task->symbol);
    Value *flags = build_integer(&builder, type_scalar(module, ELEMENT_U32), 0);
    Value *operands[] = {parallel_for, parameters[count + 1], address, record, tasks, flags};
    build(&builder, OP_CALL_INDIRECT, type_void(module), operands, COUNT_OF(operands), NULL);
    build_jump(&builder, done, NULL, 0);

    builder.block = alone;
    store_parts(&builder, kernel, record, false);
    build_call(&builder, task, (Value *[]){record, zero}, 2);
    build_jump(&builder, done, NULL, 0);

    builder.block = done;
    if (code->results.count) {
        function_add_result(launcher, NULL, status_type);
        status = build_load(&builder, status_type, status);
    }
    build_return(&builder, &status, code->results.count);
    return keep_kernel_once(kernels, launcher);
}
