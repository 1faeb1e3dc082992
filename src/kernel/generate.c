// A model's exported functions. Its context starts with the state, at fixed offsets; the scratch space follows, and is
// aligned at run time.
#include "base/integer.h"
#include "ir/model.h"
#include "kernel/calls.h"
#include "kernel/copies.h"
#include "kernel/generators.h"
#include "kernel/passes.h"
#include "kernel/saved.h"
#include "kernel/status.h"

#include <inttypes.h>
#include <string.h>

KernelGenerator *generator_of(const Group *group) {
    static KernelGenerator *const by_first_op[OP_COUNT] = {
        [OP_MATMUL] = generate_contraction_kernel, [OP_CONV] = generate_contraction_kernel,
        [OP_WINDOW] = generate_contraction_kernel, [OP_SCATTER] = generate_scatter_kernel,
        [OP_SCAN] = generate_scan_kernel,          [OP_SORT] = generate_sort_kernel,
    };
    return group->kind == GROUP_ROW ? generate_row_kernel : by_first_op[group->members.items[0].value->op->code];
}

static Function *add_export(Module *module, const char *suffix, Element result) {
    Function *function =
        module_add_function(module, arena_format(module->arena, "%s_%s", module->prefix, suffix), LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    function_add_result(function, NULL, type_scalar(module, result));
    return function;
}

static int64_t state_bytes(const Function *graph, size_t index) {
    return (int64_t)type_bytes(graph->parameters.items[graph->parameters.count - graph->state_count + index].type);
}

static Ports without_state(const Function *graph, Ports ports) {
    ports.count -= graph->state_count;
    return ports;
}

// The entry without a pool calls the one that has it.
static Function *add_serial_entry(Module *module, const char *suffix, Function *parallel) {
    Function *function = add_export(module, suffix, ELEMENT_I32);
    Builder builder = builder_at_end(function_entry(function));
    Value **arguments = NEW_ARRAY(module->scratch, Value *, parallel->parameters.count);
    for (size_t i = 0; i < parallel->parameters.count; i++) {
        Port port = parallel->parameters.items[i];
        arguments[i] = i && i <= POOL_ARGUMENTS ? build_integer(&builder, port.type, 0)
                                                : function_add_parameter(function, port.name, port.type);
    }
    Value *status = build_call(&builder, parallel, arguments, parallel->parameters.count);
    build_return(&builder, &status, 1);
    parallel->generated = true;
    return function;
}

// Kernels count in signed words, and C allows no larger object either.
static void require_addressable(const Module *module, int64_t bytes, const char *what) {
    if (has_narrow_pointers(module) && bytes > INT32_MAX)
        session_fail(module->session,
                     "%s would take %" PRId64 " bytes, and a 32-bit target allows less than 2 GB\n"
                     "Use smaller shapes, or a 64-bit target.",
                     what, bytes);
}

static void require_addressable_tensor(const Value *value) {
    int64_t bytes = value->type->element_count * (int64_t)element_bytes(value->type->element);
    require_addressable(value->block->function->module, bytes, "a tensor");
}

static void require_addressable_tensors(const Function *function) {
    if (!function->first) return;
    const Values *parameters = &function->first->parameters;
    for (size_t i = 0; i < parameters->count; i++) require_addressable_tensor(parameters->items[i]);
    EACH_VALUE (value, function->first) require_addressable_tensor(value);
}

static void fail_if_set(Builder *builder, Value *flag) {
    Module *module = builder_module(builder);
    Function *function = builder->block->function;
    Block *failed = block_create(function), *passed = block_create(function);
    Value *byte = build_load(builder, type_scalar(module, ELEMENT_U8), flag);
    build_branch(builder, build_binary(builder, OP_NE, byte, build_integer(builder, byte->type, 0)), failed, passed);
    builder->block = failed;
    write_return_status(builder, MODEL_ASSERTION_FAILED);
    builder->block = passed;
}

static void generate_entry(Generator *generator, const Function *graph, int64_t scratch_start) {
    Module *module = generator->module;
    const Schedule *schedule = schedule_require(graph, graph->schedule && graph->schedule->planned, "plan-memory");
    const Type *pointer = type_scalar(module, ELEMENT_PTR);
    const char *suffix = entry_suffix(graph);
    bool parallel = module->threads > 1;
    ModelEntry entry = {
        .function =
            add_export(module, parallel ? arena_format(module->arena, "%s_parallel", suffix) : suffix, ELEMENT_I32),
        .inputs = without_state(graph, graph->parameters),
        .outputs = without_state(graph, graph->results),
        .is_step = graph->is_step,
    };
    Value *context = function_add_parameter(entry.function, "context", pointer);
    Value **inputs = NEW_ARRAY(module->scratch, Value *, schedule->arguments.count),
          **outputs = inputs + graph->parameters.count;
    Caller caller = {.generator = generator, .builder = builder_at_end(entry.function->first), .arguments = inputs};
    add_pool_parameters(&caller);
    for (size_t i = 0; i < entry.inputs.count; i++)
        inputs[i] = function_add_parameter(entry.function, entry.inputs.items[i].name, pointer);
    for (size_t i = 0; i < entry.outputs.count; i++)
        outputs[i] = function_add_parameter(entry.function, entry.outputs.items[i].name, pointer);

    Builder *builder = &caller.builder;
    caller.scratch = build_offset(builder, context, scratch_start + STORAGE_ALIGNMENT - 1);
    caller.scratch = build_binary(builder, OP_AND, caller.scratch, build_integer(builder, pointer, -STORAGE_ALIGNMENT));
    // A new state that cannot be written in place is copied there at the end.
    int64_t used = schedule->context_bytes;
    for (size_t i = 0; i < graph->state_count; i++) {
        size_t old = entry.inputs.count + i, new = graph->parameters.count + entry.outputs.count + i;
        bool in_place = schedule->arguments.items[new]->host;
        inputs[old] = build_offset(builder, context, (int64_t)state_offset(graph, i));
        inputs[new] = in_place ? inputs[old] : build_offset(builder, caller.scratch, used);
        used += in_place ? 0 : round_up(state_bytes(graph, i), STORAGE_ALIGNMENT);
    }
    write_calls(&caller, schedule);
    for (size_t i = 0; i < graph->state_count; i++) {
        Value *old = inputs[entry.inputs.count + i], *new = outputs[entry.outputs.count + i];
        if (old != new) write_copy(builder, old, new, state_bytes(graph, i));
    }
    if (graph->asserts) fail_if_set(builder, context);
    end_calls(&caller);
    if (parallel) entry.function = add_serial_entry(module, suffix, entry.function);

    // Room to align the start, and for a vector that runs over the end of the last tensor.
    int64_t size = scratch_start + STORAGE_ALIGNMENT + used + round_up(module->traits.vector_bytes, STORAGE_ALIGNMENT);
    require_addressable(module, size, "the context");
    if ((uint64_t)size > SIZE_MAX / 4) session_fail_out_of_memory(module->session);
    module->context_size = (size_t)larger((int64_t)module->context_size, size);
    ARRAY_PUSH(module->arena, &module->entries, entry);
}

// The start of a fresh context, up to where only zeros follow. Null if that is nothing.
static Global *add_first_state(Module *module) {
    Buffer bytes = {.arena = module->arena};
    for (size_t i = 0; i < module->states.count; i++) {
        const ModelState *state = &module->states.items[i];
        if (!state->first) continue;
        size_t size = type_bytes(state->port.type), width = element_bytes(state->port.type->element);
        size_t start = state->offset, added = start + (size_t)round_up((int64_t)size, STATE_ALIGNMENT) - bytes.size;
        memset(buffer_extend(&bytes, added), 0, added);
        memcpy(bytes.bytes + start, state->first, size);
        if (module->traits.big_endian != HOST_IS_BIG_ENDIAN) swap_byte_order(bytes.bytes + start, size / width, width);
    }
    if (!bytes.size) return NULL;
    Global *global =
        module_add_global(module, module_fresh_name(module, "state"), LINKAGE_LOCAL, bytes.size, STATE_ALIGNMENT);
    global->bytes = bytes.bytes;
    return global;
}

// These run on any CPU of the architecture. So the state is written by words, and no optimization moves an op.
static void generate_context_functions(Module *module, Global *first, int64_t state_size) {
    Function *init = add_export(module, "init", ELEMENT_I32);
    Value *context = function_add_parameter(init, "context", type_scalar(module, ELEMENT_PTR));
    Builder builder = builder_at_end(init->first);
    init->generated = true;
    Block *supported = block_create(init), *unsupported = block_create(init);
    build_branch(&builder, build(&builder, OP_CPU_HAS_LEVEL, NULL, NULL, 0, NULL), supported, unsupported);
    builder.block = unsupported;
    write_return_status(&builder, MODEL_UNSUPPORTED_CPU);
    builder.block = supported;
    int64_t given = first ? (int64_t)first->size : 0;
    if (first) write_words(&builder, context, build_address(&builder, &first->symbol), given);
    write_words(&builder, first ? build_offset(&builder, context, given) : context, NULL, state_size - given);
    write_return_status(&builder, MODEL_OK);

    builder = builder_at_end(function_entry(add_export(module, "context_size", ELEMENT_PTR)));
    build_return(&builder, (Value *[]){build_bits(&builder, context->type, module->context_size)}, 1);
}

void generate_kernels(Module *module) {
    ARRAY(Function *) graphs = {0};
    size_t kept = 0;
    int64_t state_size = 0;
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *function = module->functions.items[i];
        if (function->stage == STAGE_TENSOR) require_addressable_tensors(function);
        if (function->stage != STAGE_TENSOR) {
            module->functions.items[kept++] = function;
        } else if (function->symbol.linkage == LINKAGE_EXPORTED) {
            ARRAY_PUSH(module->scratch, &graphs, function);
            state_size = larger(state_size, (int64_t)place_states(function));
        }
    }
    module->functions.count = kept;
    Generator generator = {module,
                           {.arena = module->arena},
                           {.arena = module->arena},
                           {.arena = module->arena},
                           session_add_arena(module->session)};
    for (size_t i = 0; i < graphs.count; i++) generate_entry(&generator, graphs.items[i], state_size);
    if (graphs.count) generate_context_functions(module, add_first_state(module), state_size);
    SavedForm form = saved_form(module);
    if (!form.count) return;
    write_save(add_export(module, "save", ELEMENT_I32), &form);
    write_restore(add_export(module, "restore", ELEMENT_I32), &form);
}
