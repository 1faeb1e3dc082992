// Compiling to memory.
#include "codegen/passes.h"
#include "driver/compilation.h"
#include "driver/error.h"
#include "driver/page.h"
#include "driver/passes.h"
#include "driver/program.h"
#include "driver/weight_cache.h"
#include "ir/model.h"
#include "output/description.h"
#include "target/targets.h"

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

static void compile_to_emulate(ingot_program *program, const Compilation *compilation, Module *module) {
    lower(program, compilation, module);
    size_t largest = 0;
    for (size_t i = 0; i < program->entries.count; i++) {
        RemoteCall call = remote_call(&(ProgramCall){program, .entry = &program->entries.items[i]});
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

static void *move_program(Session *session, const void *original) {
    Arena *arena = &session->arena;
    const ingot_program *old = original;
    const ingot_entry *entry = old->entries.items;
    ingot_program *program = NEW(arena, ingot_program);
    *program = (ingot_program){.session = session,
                               .path = old->path,
                               .has_graph = true,
                               .context_size = old->context_size,
                               .loaded_init = old->loaded_init,
                               .state_ports = ports_copy(arena, old->state_ports)};
    program->state_offsets = arena_copy(arena, old->state_offsets, old->state_ports.count, sizeof(size_t));
    ARRAY_PUSH(arena, &program->entries,
               (ingot_entry){program, arena_copy_string(arena, entry->name), ports_copy(arena, entry->inputs),
                             ports_copy(arena, entry->outputs), .adapter = entry->adapter});
    hand_over_image(old->loaded, session);
    return program;
}

// Programs that share weights are many, and each one's IR is far larger than its code. One that only runs a model needs
// none of that, and moves to a session of its own.
static ingot_program *leave_ir_behind(Compilation *compilation, ingot_program *program) {
    if (!program->loaded_init || program->entries.count != 1 || program->kernels.count) return program;
    ingot_error *error;
    ingot_program *moved = create_handle(move_program, program, &error);
    if (error) {
        ingot_error_free(error);
        session_fail_out_of_memory(compilation->session);
    }
    compilation->keep_session = false;
    return moved;
}

static void compile_program(Compilation *compilation) {
    const ingot_options *options = compilation->options;
    Session *session = compilation->session;
    bool interpreted = options->interpret, emulated = false;
    const char *default_cpu = !interpreted && target_is_host(target_find(session, options->target)) ? "native" : NULL;
    if (!interpreted) {
        Machine machine = choose_machine(session, options->target, options->cpu ? options->cpu : default_cpu);
        emulated =
            options->launcher && !machine.level->lacks_emulator && !target_runs_here(machine.target, machine.level);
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
