#include "driver/compilation.h"

#include "base/integer.h"
#include "codegen/soften.h"
#include "driver/coverage.h"
#include "driver/error.h"
#include "driver/passes.h"
#include "page/recording.h"
#include "target/targets.h"

#include <string.h>

Machine choose_machine(Session *session, const char *target, const char *cpu) {
    Machine machine = {.target = target_find(session, target)};
    machine.level = target_find_level(session, machine.target, cpu);
    return machine;
}

static void work(void *context) {
    Compilation *compilation = context;
    compilation->work(compilation);
    budget_close(compilation->session);
}

static bool starts_with_file(const char *message, const char *path) {
    size_t length = strlen(path);
    return !strncmp(message, path, length) && message[length] == ':';
}

// Passes do not know the file that they work on.
static void work_and_name_file(void *context) {
    const Compilation *compilation = context;
    Session *session = compilation->session;
    if (session_attempt(session, work, context)) return;
    const char *path = compilation->model->source.path;
    budget_close(session);
    if (session->failure != FAILURE_MEMORY && !starts_with_file(session->message, path))
        session->message = arena_format(&session->arena, "%s: %s", path, session->message);
    session_fail_again(session);
}

ingot_error *compilation_run(Compilation compilation) {
    static const ingot_options defaults;
    if (!compilation.options) compilation.options = &defaults;
    ingot_error *error = attempt_in_new_session(&compilation.session, work_and_name_file, &compilation);
    if (!compilation.keep_session) session_destroy(compilation.session);
    if (compilation.options->on_step) compilation.options->on_step(compilation.options->step_context, NULL, NULL);
    return error;
}

// The importer takes given elements to be of the input's own type.
static void check_element_types(const Compilation *compilation) {
    const ingot_options *options = compilation->options;
    const PortList *ports = &compilation->model->inputs;
    for (size_t i = 0; i < ports->count; i++) {
        const ingot_port *port = &ports->items[i];
        size_t index = options_find_input(options, ingot_port_name(port));
        if (index == options->request.inputs.count || !options->request.inputs.items[index].elements) continue;
        ingot_type type = options->element_types.items[index];
        if (ingot_port_type(port) != type)
            session_fail(compilation->session, "the input '%s' is expected as %s but given as %s\nConvert it first.",
                         ingot_port_name(port), ingot_port_type_name(port), ingot_type_name(type));
    }
}

static void import_with_steps(Module *module, const ingot_model *model, const ingot_options *options) {
    if (options->gradient.output)
        session_fail(module->session,
                     "it cannot both be trained and give gradients\nBuild it twice: with --train, and with --grad.");
    ImportRequest request = options->request;
    request.free_names = options->training.weights;
    request.frees_trainable = !request.free_names.count;
    add_training(module, import_model(module, &model->source, &model->cut, &request), &options->training);
}

Module *compilation_import(const Compilation *compilation, const char *default_cpu, const char *default_prefix) {
    const ingot_options *options = compilation->options;
    Module *module = module_create(compilation->session);
    cover_rules(module);
    Machine machine = choose_machine(module->session, options->target, options->cpu ? options->cpu : default_cpu);
    target_configure(module, machine.target, machine.level);
    if (options->page) recording_start(module, compilation->model->source.path, machine.level->name);
    if (options->soft_float) configure_soft_float(module);
    if (options->abi) configure_abi(module, options->abi);
    if (compilation->host_byte_order) module->traits.big_endian = HOST_IS_BIG_ENDIAN;
    module->relaxed = !options->strict;
    module->no_winograd = options->no_winograd;
    module->threads = options->threads;
    module->on_remark = options->on_remark;
    module->remark_context = options->remark_context;
    module->on_step = options->on_step;
    module->step_context = options->step_context;
    const char *prefix = options->prefix ? options->prefix : default_prefix;
    if (prefix) module->prefix = arena_copy_string(module->arena, prefix);

    announce_step(module, "import", NULL);
    const FileWatcher *watcher = &options->request.watcher;
    if (watcher->handler && compilation->model->source.is_file)
        watcher->handler(watcher->context, compilation->model->source.path);
    check_element_types(compilation);
    ArenaMark mark = arena_mark(module->scratch);
    if (options->training.optimizer.kind)
        import_with_steps(module, compilation->model, options);
    else if (options->gradient.output)
        import_with_gradients(module, compilation->model, options->request, &options->gradient);
    else
        import_model(module, &compilation->model->source, &compilation->model->cut, &options->request);
    arena_release(module->scratch, mark);
    if (INGOT_CHECKED || options->verify) verify_module(module);
    if (module->recording) record_step(module->recording, "import", "The model as it was read", NULL);
    return module;
}

void compilation_lower(const Compilation *compilation, Module *module) {
    run_passes(module, passes, pass_count, compilation->options->verify);
    for (size_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        if (function->first && function->stage == STAGE_TENSOR)
            session_fail(module->session,
                         "the tensor function @%s cannot be compiled\nExport one tensor function, and name it @main.",
                         function->symbol.name);
    }
}
