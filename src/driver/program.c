#include "driver/program.h"

#include "driver/error.h"
#include "driver/interpretation.h"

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

// ---- Running

static ingot_error *check_status(const ingot_program *program, int32_t status) {
    return status == MODEL_OK ? NULL : error_from_status(program->path, (ModelStatus)status);
}

RemoteCall remote_call(const ProgramCall *call) {
    const ingot_entry *entry = call->entry;
    RemoteCall remote = {.function = entry ? entry->function : call->program->init,
                         .context = call->context,
                         .context_size = call->program->context_size,
                         .inputs = call->inputs,
                         .outputs = call->outputs};
    if (entry) {
        remote.input_ports = entry->inputs;
        remote.output_ports = entry->outputs;
    }
    return remote;
}

typedef struct Turn {
    ProgramCall call;
    int32_t status;
} Turn;

static void emulate_or_interpret(void *context) {
    Turn *turn = context;
    const ingot_program *program = turn->call.program;
    ArenaMark mark = arena_mark(&program->session->scratch);
    RemoteCall remote = remote_call(&turn->call);
    turn->status = program->emulation ? emulation_call(program->emulation, &remote) : interpret_call(&turn->call);
    arena_release(&program->session->scratch, mark);
}

// For a program whose code is not loaded. Such calls work in its session, so they come one at a time.
static ingot_error *take_turn(ProgramCall call) {
    const ingot_program *program = call.program;
    Turn turn = {call, MODEL_OK};
    pthread_mutex_lock(program->turn);
    ingot_error *error = session_attempt(program->session, emulate_or_interpret, &turn)
                             ? check_status(program, turn.status)
                             : error_from_failure(program->session, program->path);
    pthread_mutex_unlock(program->turn);
    return error;
}

ingot_error *ingot_program_init(const ingot_program *program, void *context) {
    if (program->loaded_init) return check_status(program, program->loaded_init(context));
    return program->init || program->context_size ? take_turn((ProgramCall){program, .context = context}) : NULL;
}

ingot_error *ingot_entry_run(const ingot_entry *entry, void *context, const void *const *inputs, void *const *outputs) {
    return ingot_entry_run_parallel(entry, context, NULL, NULL, inputs, outputs);
}

ingot_error *ingot_entry_run_parallel(const ingot_entry *entry, void *context, ingot_parallel_for *parallel_for,
                                      void *pool, const void *const *inputs, void *const *outputs) {
    if (entry->adapter)
        return check_status(entry->program, entry->adapter(context, inputs, outputs, parallel_for, pool));
    return take_turn((ProgramCall){entry->program, context, entry, inputs, outputs});
}

// ---- Trained weights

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
