// The options' handle, and the setters that need no model to make sense. `tensor_options.c` and `training_options.c`
// have the others.
#include "driver/options.h"

#include "driver/compilation.h"
#include "driver/error.h"
#include "output/c_names.h"

static void *create_options(Session *session, const void *unused) {
    (void)unused;
    ingot_options *options = NEW(&session->arena, ingot_options);
    options->session = session;
    options->input_positions.arena = &session->arena;
    options->training.optimizer = (OptimizerSettings){.momentum = 0.9, .betas = {0.9, 0.999}, .epsilon = 1e-8};
    return options;
}

ingot_error *ingot_options_create(ingot_options **options) {
    ingot_error *error;
    *options = create_handle(create_options, NULL, &error);
    return error;
}

void ingot_options_free(ingot_options *options) {
    if (options) session_destroy(options->session);
}

typedef struct Copying {
    Arena *arena;
    const char *const *names;
    size_t count;
    Names copies;
} Copying;

static void copy_names(void *context) {
    Copying *copying = context;
    for (size_t i = 0; i < copying->count; i++)
        ARRAY_PUSH(copying->arena, &copying->copies, arena_copy_string(copying->arena, copying->names[i]));
}

ingot_error *options_keep_names(ingot_options *options, const char *const *names, size_t count, Names *kept) {
    Copying copying = {.arena = &options->session->arena, .names = names, .count = count};
    ingot_error *error = attempt(options->session, copy_names, &copying);
    if (!error) *kept = copying.copies;
    return error;
}

ingot_error *options_keep_name(ingot_options *options, const char *name, const char **kept) {
    Names copies = {0};
    ingot_error *error = options_keep_names(options, &name, 1, &copies);
    if (copies.count) *kept = copies.items[0];
    return error;
}

typedef struct TargetChange {
    ingot_options *options;
    const char *target, *cpu;
} TargetChange;

static void store_target(void *context) {
    const TargetChange *change = context;
    ingot_options *options = change->options;
    choose_machine(options->session, change->target, change->cpu);
    const char *target = arena_copy_string(&options->session->arena, change->target);
    options->cpu = arena_copy_string(&options->session->arena, change->cpu);
    options->target = target;
}

ingot_error *ingot_options_set_target(ingot_options *options, const char *target, const char *cpu) {
    Session *session = options->session;
    if (session_attempt(session, store_target, &(TargetChange){options, target, cpu})) return NULL;
    return error_create(session->failure == FAILURE_MEMORY ? INGOT_ERROR_MEMORY : INGOT_ERROR_USAGE, "%s",
                        session->message);
}

ingot_error *ingot_options_set_abi(ingot_options *options, const char *abi) {
    return options_keep_name(options, abi, &options->abi);
}

ingot_error *ingot_options_set_prefix(ingot_options *options, const char *prefix) {
    if (prefix && !is_c_identifier(prefix))
        return error_create(INGOT_ERROR_USAGE,
                            "the prefix '%s' is not a C identifier\nUse letters, digits and '_', with no digit first.",
                            prefix);
    return options_keep_name(options, prefix, &options->prefix);
}

ingot_error *ingot_options_set_fp(ingot_options *options, ingot_fp mode) {
    if (mode != INGOT_FP_FAST && mode != INGOT_FP_STRICT)
        return error_create(INGOT_ERROR_USAGE, "%d is not a floating-point mode", (int)mode);
    options->strict = mode == INGOT_FP_STRICT;
    return NULL;
}

ingot_error *ingot_options_set_soft_float(ingot_options *options, bool soft) {
    options->soft_float = soft;
    return NULL;
}

ingot_error *ingot_options_set_winograd(ingot_options *options, bool allow) {
    options->no_winograd = !allow;
    return NULL;
}

ingot_error *ingot_options_set_threads(ingot_options *options, int threads) {
    enum { MAX_THREADS = 1024 };
    if (threads < 1 || threads > MAX_THREADS)
        return error_create(INGOT_ERROR_USAGE, "the number of threads is out of range\nGive one from 1 to %d.",
                            MAX_THREADS);
    options->threads = threads;
    return NULL;
}

ingot_error *ingot_options_set_interpret(ingot_options *options, bool interpret) {
    options->interpret = interpret;
    return NULL;
}

ingot_error *ingot_options_set_resolver(ingot_options *options, ingot_resolver *resolver, void *context) {
    options->resolver = resolver;
    options->resolver_context = context;
    return NULL;
}

ingot_error *ingot_options_set_weight_cache(ingot_options *options, ingot_weight_cache *cache) {
    options->weight_cache = cache;
    return NULL;
}

ingot_error *ingot_options_set_launcher(ingot_options *options, ingot_launcher *launcher, void *context) {
    options->launcher = launcher;
    options->launcher_context = context;
    return NULL;
}

ingot_error *ingot_options_set_verify(ingot_options *options, bool verify) {
    options->verify = verify;
    return NULL;
}

ingot_error *ingot_options_set_remarks(ingot_options *options, ingot_remark_handler *handler, void *context) {
    options->on_remark = handler;
    options->remark_context = context;
    return NULL;
}

ingot_error *ingot_options_set_file_handler(ingot_options *options, ingot_file_handler *handler, void *context) {
    options->request.watcher = (FileWatcher){handler, context};
    return NULL;
}

ingot_error *ingot_options_set_step_handler(ingot_options *options, ingot_step_handler *handler, void *context) {
    options->on_step = handler;
    options->step_context = context;
    return NULL;
}

ingot_error *ingot_options_set_kernel_handler(ingot_options *options, ingot_kernel_handler *handler, void *context) {
    options->on_kernel = handler;
    options->kernel_context = context;
    return NULL;
}

ingot_error *ingot_options_set_omit_weights(ingot_options *options, bool omit) {
    options->omit_weights = omit;
    return NULL;
}
