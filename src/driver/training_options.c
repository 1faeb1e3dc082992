// The setters for gradients and training. Optimizers and losses have the same numbers in the API as inside.
#include "driver/error.h"
#include "driver/options.h"

ingot_error *ingot_options_set_gradient(ingot_options *options, const char *output, const char *const *names,
                                        size_t count) {
    if (!output != !count)
        return error_create(INGOT_ERROR_USAGE, "a gradient needs both an output and at least one input or weight");
    GradientRequest gradient = {0};
    ingot_error *error = options_keep_name(options, output, &gradient.output);
    if (!error) error = options_keep_names(options, names, count, &gradient.sources);
    if (!error) options->gradient = gradient;
    return error;
}

ingot_error *ingot_options_set_optimizer(ingot_options *options, ingot_optimizer optimizer) {
    if ((unsigned)optimizer >= OPTIMIZER_COUNT)
        return error_create(INGOT_ERROR_USAGE, "there is no optimizer %d", (int)optimizer);
    options->training.optimizer.kind = (OptimizerKind)optimizer;
    return NULL;
}

ingot_error *ingot_options_set_trained_weights(ingot_options *options, const char *const *names, size_t count) {
    return options_keep_names(options, names, count, &options->training.weights);
}

ingot_error *ingot_options_set_loss(ingot_options *options, ingot_loss loss, const char *output) {
    if ((unsigned)loss >= LOSS_COUNT) return error_create(INGOT_ERROR_USAGE, "there is no loss %d", (int)loss);
    ingot_error *error = options_keep_name(options, output, &options->training.output);
    if (!error) options->training.loss = (LossKind)loss;
    return error;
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
