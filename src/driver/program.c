// Compiling to memory, and running the result.
#include "codegen/passes.h"
#include "driver/adapter.h"
#include "driver/compilation.h"
#include "driver/emulation.h"
#include "driver/error.h"
#include "driver/page.h"
#include "driver/passes.h"
#include "driver/profile.h"
#include "driver/trained.h"
#include "driver/weight_cache.h"
#include "ir/interpreter.h"
#include "ir/model.h"
#include "output/description.h"
#include "output/loader.h"
#include "target/targets.h"

#include <pthread.h>
#include <string.h>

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
    const Function *init; // or null
    InitFunction *loaded_init;
    const LoadedImage *loaded; // or null
    Emulation *emulation;      // null unless the code is for another machine
    ARRAY(ingot_entry) entries;
    KernelList kernels;
    pthread_mutex_t *turn; // held by the call that works in the session, to interpret or emulate
    size_t *state_offsets;
    PortList state_ports;
    Trained trained;
};

static void add_entry(ingot_program *program, const char *name, const ModelEntry *model) {
    Arena *arena = &program->session->arena;
    ingot_entry entry = {.program = program, .name = name, .function = model->function};
    entry.inputs = ports_from_ir(arena, &model->inputs);
    entry.outputs = ports_from_ir(arena, &model->outputs);
    ARRAY_PUSH(arena, &program->entries, entry);
}

static void add_lowered_entries(ingot_program *program, const Module *module) {
    if (!module->entries.count)
        session_fail(module->session, "it has no model to run\n"
                                      "Export a tensor function named @main, or build an object and call it from C.");
    program->context_size = module->context_size;
    for (size_t i = 0; i < module->entries.count; i++)
        add_entry(program, entry_short_name(&module->entries.items[i]), &module->entries.items[i]);
}

static bool are_tensors(const Ports *ports) {
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i].type->kind != TYPE_TENSOR) return false;
    return true;
}

static void add_graph_entry(ingot_program *program, Function *graph) {
    ModelEntry entry = {.function = graph, .inputs = graph->parameters, .outputs = graph->results};
    entry.inputs.count -= graph->state_count;
    entry.outputs.count -= graph->state_count;
    add_entry(program, entry_suffix(graph), &entry);
    program->context_size = place_states(graph);
}

// IR text may hold a model that is already lowered.
static void prepare_to_interpret(ingot_program *program, const Module *module) {
    const Symbol *only = module_find_symbol(module, "main");
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *graph = module->functions.items[i];
        bool is_entry = only ? only->function == graph || graph->is_step : graph->symbol.linkage == LINKAGE_EXPORTED;
        if (is_entry && graph->first && graph->stage == STAGE_TENSOR && are_tensors(&graph->parameters) &&
            are_tensors(&graph->results))
            add_graph_entry(program, graph);
    }
    if (!program->entries.count) add_lowered_entries(program, module);
}

static void add_function_entries(ingot_program *program, Module *module) {
    for (size_t i = 0, count = module->functions.count; i < count; i++) {
        Function *function = module->functions.items[i];
        if (function->symbol.linkage != LINKAGE_EXPORTED) continue;
        ModelEntry entry = adapt_function(function);
        add_entry(program, function->symbol.name, &entry);
    }
    if (!program->entries.count) session_fail(module->session, "it exports no function\nWrite 'export' before one.");
}

static void lower(ingot_program *program, const Compilation *compilation, Module *module) {
    compilation_lower(compilation, module);
    program->kernels = profiled_kernels(module);
    if (program->has_graph) add_lowered_entries(program, module);
    for (size_t i = 0; i < module->entries.count; i++) {
        Function *adapter = adapt_model(module, &module->entries.items[i]);
        run_passes_on_function(adapter, compilation->options->verify);
        program->entries.items[i].function = adapter;
    }
    if (program->has_graph) program->init = find_model_function(module, "init");
}

static bool has_open_shape(const PortList *ports) {
    for (const ingot_port *port = ports->items; port != ports->items + ports->count; port++)
        for (int axis = 0; axis != ingot_port_rank(port); axis++)
            if (ingot_port_dimension(port, axis) < 0) return true;
    return false;
}

static void compile_and_load(ingot_program *program, const Compilation *compilation, Module *module) {
    const ingot_options *options = compilation->options;
    module->soft_abi = false; // whatever was asked, the code meets that of this process
    module->external_weights = options->weight_cache;
    module->shapes_vary = options->weight_cache && has_open_shape(&compilation->model->inputs);
    request_profile(module, options);
    lower(program, compilation, module);
    announce_step(module, "emit", NULL);
    const Image *image = emit_module(module, false);
    announce_step(module, "load", NULL);
    const LoadedImage *loaded = program->loaded =
        options->weight_cache
            ? load_image_with_cache(image, options->weight_cache, options->resolver, options->resolver_context)
            : load_image(image, options->resolver, options->resolver_context);
    for (ingot_entry *entry = program->entries.items; entry != program->entries.items + program->entries.count; entry++)
        entry->adapter = (AdapterFunction *)loaded_function(loaded, &entry->function->symbol);
    if (program->init) program->loaded_init = (InitFunction *)loaded_function(loaded, &program->init->symbol);
}

static RemoteCall remote_call(const ingot_entry *entry, void *context, const void *const *inputs,
                              void *const *outputs) {
    return (RemoteCall){entry->function, entry->inputs, entry->outputs, context, entry->program->context_size,
                        inputs,          outputs};
}

static void compile_to_emulate(ingot_program *program, const Compilation *compilation, Module *module) {
    lower(program, compilation, module);
    size_t largest = 0;
    for (size_t i = 0; i < program->entries.count; i++) {
        RemoteCall call = remote_call(&program->entries.items[i], NULL, NULL, NULL);
        size_t bytes = remote_call_bytes(&call);
        if (bytes > largest) largest = bytes;
    }
    program->emulation = emulation_create(module, compilation->options, largest);
}

static void destroy_mutex(void *mutex) { pthread_mutex_destroy(mutex); }

static void list_states(ingot_program *program, const Module *module) {
    Ports ports = {0};
    program->state_offsets = NEW_ARRAY(module->arena, size_t, module->states.count);
    for (size_t i = 0; i < module->states.count && !state_is_saved(&module->states.items[i]); i++) {
        ARRAY_PUSH(module->arena, &ports, module->states.items[i].port);
        program->state_offsets[i] = module->states.items[i].offset;
    }
    program->state_ports = ports_from_ir(module->arena, &ports);
}

typedef struct Move {
    Session *session;
    ingot_program *program;
} Move;

static void move_program(void *context) {
    Move *move = context;
    Arena *arena = &move->session->arena;
    const ingot_program *old = move->program;
    const ingot_entry *entry = old->entries.items;
    ingot_program *program = NEW(arena, ingot_program);
    *program = (ingot_program){.session = move->session,
                               .path = old->path,
                               .has_graph = true,
                               .context_size = old->context_size,
                               .loaded_init = old->loaded_init,
                               .state_ports = ports_copy(arena, old->state_ports)};
    program->state_offsets = arena_copy(arena, old->state_offsets, old->state_ports.count, sizeof(size_t));
    ARRAY_PUSH(arena, &program->entries,
               (ingot_entry){program, arena_string(arena, entry->name, strlen(entry->name)),
                             ports_copy(arena, entry->inputs), ports_copy(arena, entry->outputs),
                             .adapter = entry->adapter});
    hand_over_image(old->loaded, move->session);
    move->program = program;
}

// Programs that share weights are many, and each one's IR is far larger than its code. One that only runs a model needs
// none of that, and moves to a session of its own.
static ingot_program *leave_ir_behind(Compilation *compilation, ingot_program *program) {
    if (!program->loaded_init || program->entries.count != 1 || program->kernels.count) return program;
    Move move = {.program = program};
    ingot_error *error = attempt_in_new_session(&move.session, move_program, &move);
    if (error) {
        ingot_error_free(error);
        session_fail_out_of_memory(compilation->session);
    }
    compilation->keep_session = false;
    return move.program;
}

static void compile_program(Compilation *compilation) {
    const ingot_options *options = compilation->options;
    Session *session = compilation->session;
    bool interpreted = options->interpret, emulated = false;
    const char *default_cpu = !interpreted && target_is_host(target_find(session, options->target)) ? "native" : NULL;
    if (!interpreted) {
        Machine machine = choose_machine(session, options->target, options->cpu ? options->cpu : default_cpu);
        emulated = options->launcher && !target_runs_here(machine.target, machine.level);
        if (!emulated) target_require_host(session, machine.target, machine.level);
    }
    compilation->host_byte_order = interpreted;
    Module *module = compilation_import(compilation, default_cpu, NULL);
    ingot_program *program = NEW(module->arena, ingot_program);
    *program = (ingot_program){.session = module->session, .path = compilation->model->source.path};
    program->turn = session_defer(session, sizeof(pthread_mutex_t), destroy_mutex);
    pthread_mutex_init(program->turn, NULL);
    program->has_graph = ingot_model_has_graph(compilation->model);
    if (!program->has_graph) add_function_entries(program, module);
    if (emulated)
        compile_to_emulate(program, compilation, module);
    else if (!interpreted)
        compile_and_load(program, compilation, module);
    else if (program->has_graph)
        prepare_to_interpret(program, module);
    list_states(program, module);
    fill_page(options->page, module);
    program->trained = trained_create(module);
    arena_destroy(module->scratch);
    *(ingot_program **)compilation->request = options->weight_cache ? leave_ir_behind(compilation, program) : program;
}

ingot_error *ingot_compile(const ingot_model *model, const ingot_options *options, ingot_program **program) {
    *program = NULL;
    return compilation_run((Compilation){model, options, compile_program, .request = program, .keep_session = true});
}

void ingot_program_free(ingot_program *program) {
    if (program) session_destroy(program->session);
}

size_t ingot_program_context_size(const ingot_program *program) { return program->context_size; }
size_t ingot_program_entry_count(const ingot_program *program) { return program->entries.count; }

const ingot_entry *ingot_program_entry(const ingot_program *program, size_t index) {
    return index < program->entries.count ? &program->entries.items[index] : NULL;
}

size_t ingot_program_state_count(const ingot_program *program) { return program->state_ports.count; }

const ingot_port *ingot_program_state(const ingot_program *program, size_t index) {
    return port_at(&program->state_ports, index);
}

size_t ingot_program_state_offset(const ingot_program *program, size_t index) {
    return index < program->state_ports.count ? program->state_offsets[index] : 0;
}

size_t ingot_program_kernel_count(const ingot_program *program) { return program->kernels.count; }

const ingot_kernel *ingot_program_kernel(const ingot_program *program, size_t index) {
    return index < program->kernels.count ? &program->kernels.items[index] : NULL;
}

const char *ingot_entry_name(const ingot_entry *entry) { return entry->name; }
size_t ingot_entry_input_count(const ingot_entry *entry) { return entry->inputs.count; }
const ingot_port *ingot_entry_input(const ingot_entry *entry, size_t index) { return port_at(&entry->inputs, index); }
size_t ingot_entry_output_count(const ingot_entry *entry) { return entry->outputs.count; }
const ingot_port *ingot_entry_output(const ingot_entry *entry, size_t index) { return port_at(&entry->outputs, index); }

static ingot_error *check_status(const ingot_program *program, int32_t status) {
    return status == MODEL_OK ? NULL : error_from_status(program->path, (ModelStatus)status);
}

// `status` is where `work` leaves the model's.
static ingot_error *take_turn(const ingot_program *program, void (*work)(void *context), void *context,
                              const int32_t *status) {
    pthread_mutex_lock(program->turn);
    ingot_error *error = session_attempt(program->session, work, context)
                             ? check_status(program, *status)
                             : error_from_failure(program->session, program->path);
    pthread_mutex_unlock(program->turn);
    return error;
}

size_t ingot_program_saved_size(const ingot_program *program) { return program->trained.form.bytes; }

void ingot_program_save(const ingot_program *program, const void *context, void *saved) {
    trained_save(&program->trained, context, saved);
}

ingot_error *ingot_program_restore(const ingot_program *program, void *context, const void *saved, size_t size) {
    return check_status(program, (int32_t)trained_restore(&program->trained, context, saved, size));
}

size_t ingot_program_weight_count(const ingot_program *program) { return program->trained.weights.count; }

const ingot_port *ingot_program_weight(const ingot_program *program, size_t index) {
    return port_at(&program->trained.weights, index);
}

void ingot_program_read_weight(const ingot_program *program, const void *context, size_t index, void *elements) {
    trained_read_weight(&program->trained, context, index, elements);
}

typedef struct Errand {
    Emulation *emulation;
    RemoteCall call;
    int32_t status;
} Errand;

static void run_errand(void *context) {
    Errand *errand = context;
    errand->status = emulation_call(errand->emulation, &errand->call);
}

static ingot_error *call_emulated(const ingot_program *program, RemoteCall call) {
    Errand errand = {program->emulation, call, MODEL_OK};
    return take_turn(program, run_errand, &errand, &errand.status);
}

static void start_states(const Module *module, uint8_t *context) {
    for (size_t i = 0; i < module->states.count; i++) {
        const ModelState *state = &module->states.items[i];
        if (state->first) memcpy(context + state->offset, state->first, type_bytes(state->port.type));
    }
}

typedef struct Start {
    const ingot_program *program;
    void *context;
} Start;

// A model that is already lowered has an `init` of its own.
static void start_interpreted(void *argument) {
    const Start *start = argument;
    const Function *entry = start->program->entries.items[0].function;
    Module *module = entry->module;
    memset(start->context, 0, start->program->context_size);
    if (entry->stage == STAGE_TENSOR) {
        start_states(module, start->context);
        return;
    }
    ArenaMark mark = arena_mark(module->scratch);
    const void *context = pointer_argument(module, start->context, start->program->context_size);
    interpret(find_model_function(module, "init"), &context, (void *[]){&(int32_t){0}});
    arena_release(module->scratch, mark);
}

ingot_error *ingot_program_init(const ingot_program *program, void *context) {
    if (program->loaded_init) return check_status(program, program->loaded_init(context));
    if (program->init)
        return call_emulated(program,
                             (RemoteCall){program->init, .context = context, .context_size = program->context_size});
    if (!program->context_size) return NULL;
    return take_turn(program, start_interpreted, &(Start){program, context}, &(int32_t){MODEL_OK});
}

typedef struct Interpretation {
    const ingot_entry *entry;
    void *context;
    const void *const *inputs;
    void *const *outputs;
    int32_t status;
} Interpretation;

static const void *buffer_argument(const Interpretation *call, size_t index) {
    const ingot_entry *entry = call->entry;
    Module *module = entry->function->module;
    if (index < entry->inputs.count)
        return pointer_argument(module, call->inputs[index], port_bytes(&entry->inputs.items[index].declared));
    index -= entry->inputs.count;
    return pointer_argument(module, call->outputs[index], port_bytes(&entry->outputs.items[index].declared));
}

static int32_t interpret_lowered(const Interpretation *call) {
    Module *module = call->entry->function->module;
    size_t count = call->entry->inputs.count + call->entry->outputs.count;
    ArenaMark mark = arena_mark(module->scratch);
    const void **arguments = NEW_ARRAY(module->scratch, const void *, 1 + count);
    arguments[0] = pointer_argument(module, call->context, call->entry->program->context_size);
    for (size_t i = 0; i < count; i++) arguments[1 + i] = buffer_argument(call, i);
    int32_t result = MODEL_OK;
    ModelStatus status = interpret(call->entry->function, arguments, (void *[]){&result});
    arena_release(module->scratch, mark);
    return status == MODEL_OK ? result : (int32_t)status;
}

static int32_t interpret_graph(const Interpretation *call) {
    const ingot_entry *entry = call->entry;
    const Function *graph = entry->function;
    Arena *scratch = &entry->program->session->scratch;
    ArenaMark mark = arena_mark(scratch);
    const void **inputs = NEW_ARRAY(scratch, const void *, graph->parameters.count);
    void **outputs = NEW_ARRAY(scratch, void *, graph->results.count);
    for (size_t i = 0; i < entry->inputs.count; i++) inputs[i] = call->inputs[i];
    for (size_t i = 0; i < entry->outputs.count; i++) outputs[i] = call->outputs[i];
    size_t size = entry->program->context_size;
    uint8_t *next_state = (uint8_t *)NEW_ARRAY(scratch, uint64_t, size / 8 + 1);
    for (size_t i = 0; i < graph->state_count; i++) {
        inputs[entry->inputs.count + i] = (uint8_t *)call->context + state_offset(graph, i);
        outputs[entry->outputs.count + i] = next_state + state_offset(graph, i);
    }
    ModelStatus status = interpret(graph, inputs, outputs);
    if (size && status == MODEL_OK) memcpy(call->context, next_state, size);
    if (status == MODEL_OK && graph->asserts && *next_state) status = MODEL_ASSERTION_FAILED;
    arena_release(scratch, mark);
    return (int32_t)status;
}

// An array of the addresses of some buffers.
static const void *table_argument(const Interpretation *call, size_t first, size_t count) {
    Module *module = call->entry->function->module;
    size_t word = element_bytes(module_element(module, ELEMENT_PTR));
    uint8_t *table = arena_allocate(module->scratch, count, word);
    for (size_t i = 0; i < count; i++) memcpy(table + i * word, buffer_argument(call, first + i), word);
    return pointer_argument(module, table, count * word);
}

static int32_t interpret_adapter(const Interpretation *call) {
    const ingot_entry *entry = call->entry;
    ArenaMark mark = arena_mark(&entry->program->session->scratch);
    const uint64_t unused = 0;
    const void *inputs = table_argument(call, 0, entry->inputs.count);
    const void *outputs = table_argument(call, entry->inputs.count, entry->outputs.count);
    int32_t status = MODEL_OK;
    interpret(entry->function, (const void *[]){&unused, inputs, outputs, &unused, &unused}, (void *[]){&status});
    arena_release(&entry->program->session->scratch, mark);
    return status;
}

static void interpret_entry(void *context) {
    Interpretation *call = context;
    const Function *function = call->entry->function;
    call->status = !call->entry->program->has_graph  ? interpret_adapter(call)
                   : function->stage == STAGE_TENSOR ? interpret_graph(call)
                                                     : interpret_lowered(call);
}

ingot_error *ingot_entry_run(const ingot_entry *entry, void *context, const void *const *inputs, void *const *outputs) {
    return ingot_entry_run_parallel(entry, context, NULL, NULL, inputs, outputs);
}

ingot_error *ingot_entry_run_parallel(const ingot_entry *entry, void *context, ingot_parallel_for *parallel_for,
                                      void *pool, const void *const *inputs, void *const *outputs) {
    if (entry->adapter)
        return check_status(entry->program, entry->adapter(context, inputs, outputs, parallel_for, pool));
    if (entry->program->emulation) return call_emulated(entry->program, remote_call(entry, context, inputs, outputs));
    Interpretation call = {entry, context, inputs, outputs, MODEL_OK};
    return take_turn(entry->program, interpret_entry, &call, &call.status);
}
