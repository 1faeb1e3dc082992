// Turns `--weights`, `--train` and the flags that go with it into options.
#include "job.h"

#include <float.h>
#include <string.h>

static void set_weights(Job *job) {
    const char *path = flag_value(job->arguments, FLAG_WEIGHTS);
    if (!path) return;
    static const char refusal[] =
        "it is no archive of named weights\nGive a .npz file from `ingot train` or numpy.savez.";
    job->weights = data_read_archive(path, refusal);
    if (!job->weights.count) refuse("%s: %s", path, refusal);
    for (const Array *array = job->weights.items; array < job->weights.items + job->weights.count; array++)
        check(ingot_options_set_weight(job->options, array->name, array->type, array->shape.rank, array->shape.sizes,
                                       array->elements));
}

static ingot_optimizer find_optimizer(const char *name) {
    static const char *const names[] = {[INGOT_OPTIMIZER_SGD] = "sgd",
                                        [INGOT_OPTIMIZER_MOMENTUM] = "momentum",
                                        [INGOT_OPTIMIZER_NESTEROV] = "nesterov",
                                        [INGOT_OPTIMIZER_ADAM] = "adam"};
    for (size_t i = INGOT_OPTIMIZER_SGD; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) return (ingot_optimizer)i;
    refuse_usage("'%s' is not a value for --train\nWrite sgd, momentum, nesterov or adam.", shown(name));
}

static void set_loss(const Job *job, const char *text) {
    static const char *const names[] = {
        [INGOT_LOSS_MSE] = "mse", [INGOT_LOSS_CROSS_ENTROPY] = "cross-entropy", [INGOT_LOSS_OUTPUT] = "output"};
    ingot_loss loss = INGOT_LOSS_OUTPUT;
    const char *output = text;
    size_t length = strcspn(text, "=");
    for (size_t i = INGOT_LOSS_MSE; i < COUNT_OF(names); i++) {
        if (strlen(names[i]) != length || strncmp(text, names[i], length) != 0) continue;
        if (i == INGOT_LOSS_OUTPUT && !text[length]) continue; // a common name for one
        loss = (ingot_loss)i;
        output = text[length] ? text + length + 1 : NULL;
    }
    Ports outputs = model_outputs(job->model);
    check(ingot_options_set_loss(job->options, loss, output ? ports_own_name(&outputs, output) : NULL));
}

// Returns whether the flag is given. None of its numbers is negative.
static bool read_numbers(const Job *job, Flag flag, double *numbers, size_t count) {
    const char *text = flag_value(job->arguments, flag);
    if (!text) return false;
    Words words = split_words(text, ',');
    for (size_t i = 0; i < count; i++) {
        Number number;
        if (words.count != count || !parse_number(words.items[i], &number) || !(number >= 0 && number <= FLT_MAX))
            refuse_flag_value(flag, text);
        numbers[i] = (double)number;
    }
    return true;
}

static void set_optimizer(const Job *job) {
    const Words *flags = job->arguments->flags;
    const char *name = flags[FLAG_TRAIN].count ? flag_value(job->arguments, FLAG_TRAIN) : "adam";
    ingot_optimizer optimizer = find_optimizer(name);
    if (flags[FLAG_MOMENTUM].count && optimizer != INGOT_OPTIMIZER_MOMENTUM && optimizer != INGOT_OPTIMIZER_NESTEROV)
        refuse_usage("--momentum does not apply to %s\nUse --train momentum or --train nesterov.", name);
    if ((flags[FLAG_BETAS].count || flags[FLAG_EPSILON].count) && optimizer != INGOT_OPTIMIZER_ADAM)
        refuse_usage("--betas and --epsilon do not apply to %s\nUse --train adam.", name);
    check(ingot_options_set_optimizer(job->options, optimizer));
    double numbers[2];
    if (read_numbers(job, FLAG_MOMENTUM, numbers, 1)) check(ingot_options_set_momentum(job->options, numbers[0]));
    if (read_numbers(job, FLAG_BETAS, numbers, 2)) check(ingot_options_set_betas(job->options, numbers[0], numbers[1]));
    if (read_numbers(job, FLAG_EPSILON, numbers, 1)) check(ingot_options_set_epsilon(job->options, numbers[0]));
}

void set_training_options(Job *job) {
    set_weights(job);
    if (!asks_for_training(job->arguments)) return;
    set_optimizer(job);
    Words names = job->arguments->flags[FLAG_WRT];
    check(ingot_options_set_trained_weights(job->options, names.items, names.count));
    const char *loss = flag_value(job->arguments, FLAG_LOSS);
    if (loss) set_loss(job, loss);
    double rate = 1e-3;
    read_numbers(job, FLAG_LEARNING_RATE, &rate, 1);
    job->learning_rate = (float)rate;
}

const ingot_entry *first_step(const ingot_program *program) {
    return ingot_program_entry(program, ingot_program_entry_count(program) / 2);
}

const ingot_port *step_target(const ingot_program *program) {
    size_t own = ingot_entry_input_count(ingot_program_entry(program, 0));
    const ingot_entry *step = first_step(program);
    return ingot_entry_input_count(step) > own + 1 ? ingot_entry_input(step, own) : NULL;
}
