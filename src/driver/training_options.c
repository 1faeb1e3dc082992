#include "driver/error.h"
#include "driver/options.h"

ingot_error *ingot_options_set_optimizer(ingot_options *options, ingot_optimizer optimizer) {
    if ((unsigned)optimizer >= OPTIMIZER_COUNT)
        return error_create(INGOT_ERROR_USAGE, "there is no optimizer %d", (int)optimizer);
    options->training.optimizer.kind = (OptimizerKind)optimizer;
    return NULL;
}

typedef struct NamesChange {
    ingot_options *options;
    const char *const *names;
    size_t count;
} NamesChange;

static void store_names(void *context) {
    const NamesChange *change = context;
    Arena *arena = &change->options->session->arena;
    Names names = {0};
    for (size_t i = 0; i < change->count; i++) ARRAY_PUSH(arena, &names, arena_format(arena, "%s", change->names[i]));
    change->options->training.weights = names;
}

ingot_error *ingot_options_set_trained_weights(ingot_options *options, const char *const *names, size_t count) {
    return attempt(options->session, store_names, &(NamesChange){options, names, count});
}

typedef struct LossChange {
    ingot_options *options;
    LossKind kind;
    const char *output;
} LossChange;

static void store_loss(void *context) {
    const LossChange *change = context;
    ingot_options *options = change->options;
    options->training.output = change->output ? arena_format(&options->session->arena, "%s", change->output) : NULL;
    options->training.loss = change->kind;
}

ingot_error *ingot_options_set_loss(ingot_options *options, ingot_loss loss, const char *output) {
    if ((unsigned)loss >= LOSS_COUNT) return error_create(INGOT_ERROR_USAGE, "there is no loss %d", (int)loss);
    return attempt(options->session, store_loss, &(LossChange){options, (LossKind)loss, output});
}

static bool is_decay(double number) { return number >= 0 && number < 1; }

ingot_error *ingot_options_set_momentum(ingot_options *options, double momentum) {
    if (!is_decay(momentum))
        return error_create(INGOT_ERROR_USAGE, "the momentum is out of range\nGive one from 0 to below 1.");
    options->training.optimizer.momentum = momentum;
    return NULL;
}

ingot_error *ingot_options_set_betas(ingot_options *options, double first, double second) {
    if (!is_decay(first) || !is_decay(second))
        return error_create(INGOT_ERROR_USAGE, "a beta is out of range\nGive two from 0 to below 1.");
    options->training.optimizer.betas[0] = first;
    options->training.optimizer.betas[1] = second;
    return NULL;
}

// One that rounds to zero would turn a weight without a gradient into NaN.
ingot_error *ingot_options_set_epsilon(ingot_options *options, double epsilon) {
    if (!is_decay(epsilon) || epsilon < 1e-30)
        return error_create(INGOT_ERROR_USAGE, "epsilon is out of range\nGive one from 1e-30 to below 1.");
    options->training.optimizer.epsilon = epsilon;
    return NULL;
}
