// Compiling to memory, and running the result.
#include "codegen/passes.h"
#include "driver/compilation.h"
#include "driver/error.h"
#include "driver/passes.h"
#include "ir/builder.h"
#include "ir/interpreter.h"
#include "output/description.h"
#include "output/loader.h"
#include "target/targets.h"

typedef int32_t InitFunction(void *context);
typedef int32_t AdapterFunction(void *context, const void *const *inputs, void *const *outputs);

struct ingot_entry {
    const ingot_program *program;
    const char *name;
    PortList inputs, outputs;
    const Function *function;
    AdapterFunction *adapter; // null if the function is interpreted
};

struct ingot_program {
    Session *session;
    const char *path;
    size_t context_size;
    InitFunction *init; // or null
    ARRAY(ingot_entry) entries;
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

// IR text may hold a model that is already lowered.
static void prepare_to_interpret(ingot_program *program, const Module *module) {
    const Symbol *symbol = module_find_symbol(module, "main");
    Function *graph = symbol ? symbol->function : NULL;
    if (graph && graph->first && graph->stage == STAGE_TENSOR && are_tensors(&graph->parameters) &&
        are_tensors(&graph->results))
        add_entry(program, "run",
                  &(ModelEntry){.function = graph, .inputs = graph->parameters, .outputs = graph->results});
    else
        add_lowered_entries(program, module);
}

// C cannot make a call whose number of arguments is known only now, so a generated function unpacks them.
static Function *add_adapter(Module *module, const ModelEntry *entry) {
    const Type *pointer = type_scalar(module, ELEMENT_PTR);
    Function *adapter = module_add_function(module, module_fresh_name(module, "adapter"), LINKAGE_LOCAL);
    adapter->stage = STAGE_SCALAR;
    function_add_result(adapter, "status", type_scalar(module, ELEMENT_I32));
    Builder builder = builder_at_end(function_entry(adapter));

    Values arguments = {0};
    Value *context = function_add_parameter(adapter, "context", pointer);
    ARRAY_PUSH(module->arena, &arguments, context);
    for (int outputs = 0; outputs <= 1; outputs++) {
        Value *buffers = function_add_parameter(adapter, outputs ? "outputs" : "inputs", pointer);
        for (size_t i = 0; i < (outputs ? entry->outputs : entry->inputs).count; i++) {
            Value *buffer =
                build_load(&builder, pointer, build_offset(&builder, buffers, (int64_t)(i * sizeof(void *))));
            ARRAY_PUSH(module->arena, &arguments, buffer);
        }
    }
    Value *status = build_call(&builder, entry->function, arguments.items, arguments.count);
    build_return(&builder, &status, 1);
    return adapter;
}

static void compile_and_load(ingot_program *program, const Compilation *compilation, Module *module) {
    compilation_lower(compilation, module);
    add_lowered_entries(program, module);
    Function **adapters = NEW_ARRAY(module->arena, Function *, module->entries.count);
    for (size_t i = 0; i < module->entries.count; i++) {
        adapters[i] = add_adapter(module, &module->entries.items[i]);
        run_passes_on_function(adapters[i], compilation->options->verify);
    }

    const LoadedImage *loaded = load_image(emit_module(module, false), NULL, NULL);
    for (size_t i = 0; i < module->entries.count; i++)
        program->entries.items[i].adapter = (AdapterFunction *)loaded_function(loaded, &adapters[i]->symbol);
    const Function *init = find_model_function(module, "init");
    if (init) program->init = (InitFunction *)loaded_function(loaded, &init->symbol);
}

static void require_host(Session *session, const ingot_options *options) {
    Machine machine = choose_machine(session, options->target, options->cpu ? options->cpu : "native");
    target_require_host(session, machine.target, machine.level);
}

static void compile_program(Compilation *compilation) {
    bool interpreted = compilation->options->interpret;
    if (!interpreted) require_host(compilation->session, compilation->options);
    Module *module = compilation_import(compilation, interpreted ? NULL : "native", NULL);
    ingot_program *program = NEW(module->arena, ingot_program);
    *program = (ingot_program){.session = module->session, .path = compilation->model->source.path};
    if (interpreted)
        prepare_to_interpret(program, module);
    else
        compile_and_load(program, compilation, module);
    arena_destroy(module->scratch);
    *(ingot_program **)compilation->request = program;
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

const char *ingot_entry_name(const ingot_entry *entry) { return entry->name; }
size_t ingot_entry_input_count(const ingot_entry *entry) { return entry->inputs.count; }
const ingot_port *ingot_entry_input(const ingot_entry *entry, size_t index) { return port_at(&entry->inputs, index); }
size_t ingot_entry_output_count(const ingot_entry *entry) { return entry->outputs.count; }
const ingot_port *ingot_entry_output(const ingot_entry *entry, size_t index) { return port_at(&entry->outputs, index); }

static ingot_error *check_status(const ingot_program *program, int32_t status) {
    return status == MODEL_OK ? NULL : error_from_status(program->path, (ModelStatus)status);
}

ingot_error *ingot_program_init(const ingot_program *program, void *context) {
    return program->init ? check_status(program, program->init(context)) : NULL;
}

typedef struct Interpretation {
    const ingot_entry *entry;
    void *context;
    const void *const *inputs;
    void *const *outputs;
    int32_t status;
} Interpretation;

static int32_t interpret_lowered(const Interpretation *call) {
    Arena *scratch = &call->entry->program->session->scratch;
    size_t input_count = call->entry->inputs.count, count = 1 + input_count + call->entry->outputs.count;
    ArenaMark mark = arena_mark(scratch);
    uint64_t *addresses = NEW_ARRAY(scratch, uint64_t, count);
    const void **arguments = NEW_ARRAY(scratch, const void *, count);
    addresses[0] = (uintptr_t)call->context;
    for (size_t i = 0; i + 1 < count; i++)
        addresses[i + 1] = (uintptr_t)(i < input_count ? call->inputs[i] : call->outputs[i - input_count]);
    for (size_t i = 0; i < count; i++) arguments[i] = &addresses[i];
    int32_t result = MODEL_OK;
    ModelStatus status = interpret(call->entry->function, arguments, (void *[]){&result});
    arena_release(scratch, mark);
    return status == MODEL_OK ? result : (int32_t)status;
}

static void interpret_entry(void *context) {
    Interpretation *call = context;
    const Function *function = call->entry->function;
    call->status = function->stage == STAGE_TENSOR ? (int32_t)interpret(function, call->inputs, call->outputs)
                                                   : interpret_lowered(call);
}

ingot_error *ingot_entry_run(const ingot_entry *entry, void *context, const void *const *inputs, void *const *outputs) {
    if (entry->adapter) return check_status(entry->program, entry->adapter(context, inputs, outputs));
    Interpretation call = {entry, context, inputs, outputs, MODEL_OK};
    ingot_error *error = attempt(entry->program->session, interpret_entry, &call);
    return error ? error : check_status(entry->program, call.status);
}
