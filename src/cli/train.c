// `ingot train`: takes steps through the examples, reports each epoch, and saves the weights.
//
// Weights are good once a step has got a finite loss from them. Only good ones are saved, so the last update is
// followed by one more step, whose own update is dropped.
#include "batches.h"
#include "npz.h"
#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>

// One for full batches, and one each for what is left over of the examples and of the held-out ones.
enum { MOST_BATCHERS = 3, USUAL_BATCH = 32, USUAL_EPOCHS = 10 };
static const double seconds_between_bars = 0.1;

typedef struct Training {
    const Job *job;
    const char *path;
    Examples examples, held_out;
    Batcher batchers[MOST_BATCHERS];
    Batcher *current; // whose context has the latest weights
    void *saved;      // room for its state
    Arrays good, candidate;
    uint64_t steps, good_steps; // how many updates the latest weights have had, and the good ones
    int64_t epoch, epochs;
    uint64_t random;
} Training;

static volatile sig_atomic_t interruption;

static void on_signal(int number) { interruption = number; }

static int64_t count_flag(const Job *job, Flag flag, int64_t least, int64_t usual) {
    const char *text = flag_value(job->arguments, flag);
    int64_t count = text ? parse_count(text) : usual;
    if (text && count < least) refuse_flag_value(flag, text);
    return count;
}

// ---- Weights

// Room for those that are trained, followed by the others that `--weights` has given.
static Arrays make_weights(const Job *job, const ingot_program *program) {
    size_t count = ingot_program_weight_count(program);
    Arrays weights = {allocate(count + job->weights.count, sizeof(Array)), count};
    const ingot_port **ports = allocate(count, sizeof *ports);
    for (size_t i = 0; i < count; i++) weights.items[i] = array_for_port(ports[i] = ingot_program_weight(program, i));
    Ports trained = ports_create("weight", ports, count);
    for (size_t i = 0; i < job->weights.count; i++)
        if (ports_find(&trained, job->weights.items[i].name) == count)
            weights.items[weights.count++] = job->weights.items[i];
    return weights;
}

static bool is_finite(const Array *array) {
    bool finite = true;
    if (array->type == INGOT_TYPE_FLOAT32)
        for (size_t i = 0; i < array->count; i++) finite &= isfinite(((const float *)array->elements)[i]) != 0;
    else
        for (size_t i = 0; i < array->count; i++) finite &= isfinite(array_get(array, i)) != 0;
    return finite;
}

// Says what has become of the weights. Untrained ones replace no file.
static const char *save_good(const Training *training) {
    if (!training->good_steps) return format("No weights were saved to %s.", training->path);
    npz_write(training->path, training->good);
    return format("The weights after step %" PRIu64 " are in %s.", training->good_steps, training->path);
}

// ---- Steps

// Moves the weights to the batcher for the examples from `start` on, and loads them. If the model takes only full
// batches, the last is filled up from the first.
static void load_batch(Training *training, const Examples *examples, const size_t *order, size_t start) {
    Batcher *batcher = training->batchers, *from = training->current;
    size_t left = examples->count - start,
           size = left < batcher->size && !fixed_batch_size(training->job) ? left : batcher->size;
    while (batcher->program && batcher->size != size) batcher++;
    if (!batcher->program) batcher_create(batcher, training->job, examples, size);
    if (batcher != from) {
        void *saved = training->saved;
        ingot_program_save(from->program, from->context, saved);
        check(
            ingot_program_restore(batcher->program, batcher->context, saved, ingot_program_saved_size(from->program)));
    }
    training->current = batcher;
    batcher_load(batcher, examples, order, start);
}

static void erase_bar(void) {
    if (progress_is_wanted()) show_bar(0, NULL);
}

static float take_step(Training *training) {
    const Batcher *batcher = training->current;
    bool finite = true;
    for (size_t i = 0; i < ingot_program_weight_count(batcher->program); i++) {
        ingot_program_read_weight(batcher->program, batcher->context, i, training->candidate.items[i].elements);
        finite &= is_finite(&training->candidate.items[i]);
    }
    float loss = 0;
    ingot_error *error = batcher_step(batcher, &loss);
    if (error || !finite || !isfinite(loss)) {
        erase_bar();
        const char *model = training->job->arguments->model, *kept = save_good(training);
        const char *when = format("in step %" PRIu64 ", of epoch %" PRId64, training->steps + 1, training->epoch);
        if (error) {
            const char *message = format("%s", ingot_error_message(error));
            ingot_error_free(error);
            refuse("%s A target must be below the number of classes.\nThat was %s. %s", message, when, kept);
        }
        refuse("%s: %s %s\nUse a lower --learning-rate, and check that the data is finite. %s", model,
               isfinite(loss) ? "a weight is NaN or infinite"
               : isnan(loss)  ? "the loss is NaN"
                              : "the loss is infinite",
               when, kept);
    }
    Arrays older = training->good;
    training->good = training->candidate;
    training->candidate = older;
    training->good_steps = training->steps++;
    return loss;
}

static size_t *in_order(size_t count) {
    size_t *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++) order[i] = i;
    return order;
}

static void shuffle(uint64_t *random, size_t *order, size_t count) {
    for (; count > 1; count--) {
        *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        size_t other = (size_t)((*random >> 24) % count), last = order[count - 1];
        order[count - 1] = order[other];
        order[other] = last;
    }
}

// How many of a batch's examples are its own.
static size_t own_rows(const Batcher *batcher, const Examples *examples, size_t start) {
    return examples->count - start < batcher->size ? examples->count - start : batcher->size;
}

// Returns the mean loss.
static double run_epoch(Training *training, const size_t *order) {
    const Examples *examples = &training->examples;
    bool shows_bar = progress_is_wanted();
    double sum = 0, shown_at = 0;
    for (size_t done = 0; done < examples->count && !interruption;) {
        load_batch(training, examples, order, done);
        size_t rows = own_rows(training->current, examples, done);
        sum += (double)take_step(training) * (double)rows;
        done += rows;
        if (!shows_bar || now() - shown_at < seconds_between_bars) continue;
        char text[96];
        snprintf(text, sizeof text, "epoch %" PRId64 "/%" PRId64 "  loss %.4g", training->epoch, training->epochs,
                 sum / (double)done);
        show_bar((double)done / (double)examples->count, text);
        shown_at = now();
    }
    erase_bar();
    return sum / (double)examples->count;
}

// ---- Held-out examples

typedef struct Judge {
    size_t *order;
    void *saved;
    void **outputs;
    Array scores; // the output that has classes, for a full batch; without elements if none has
    size_t classes, stride;
    size_t right, counted;
} Judge;

// The classes lie along the last axis without which the output has the target's shape.
static void find_classes(Judge *judge, const Shape *target) {
    const Shape *shape = &judge->scores.shape;
    int axis = target->rank;
    judge->stride = 1;
    for (; axis && memcmp(shape->sizes, target->sizes, (size_t)axis * sizeof(int64_t)) != 0; axis--)
        judge->stride *= (size_t)shape->sizes[axis];
    judge->classes = (size_t)shape->sizes[axis];
}

static Judge make_judge(const Training *training) {
    const ingot_program *program = training->current->program;
    Ports outputs = entry_outputs(ingot_program_entry(program, 0));
    Judge judge = {in_order(training->held_out.count), allocate(ingot_program_saved_size(program), 1),
                   .outputs = allocate(outputs.count, sizeof(void *))};
    const ingot_port *target = step_target(program);
    for (size_t i = 0; i < outputs.count; i++) {
        Array output = array_for_port(outputs.items[i]);
        judge.outputs[i] = output.elements;
        if (!target || type_is_float(ingot_port_type(target)) ||
            strcmp(ingot_port_name(target), format("target/%s", output.name)) != 0)
            continue;
        Shape shape = port_shape(target);
        judge.scores = output;
        find_classes(&judge, &shape);
    }
    return judge;
}

static void count_right(Judge *judge, const Batcher *batcher, const Examples *examples, size_t rows) {
    check(ingot_entry_run_parallel(ingot_program_entry(batcher->program, 0), batcher->context, run_tasks, batcher->team,
                                   (const void *const *)batcher->inputs, judge->outputs));
    size_t last = examples->arrays.count - 1, stride = judge->stride;
    const int64_t *targets = batcher->inputs[last];
    for (size_t i = 0; i < examples->arrays.items[last].count / examples->count * rows; i++) {
        size_t first = i / stride * stride * judge->classes + i % stride, best = 0;
        for (size_t k = 1; k < judge->classes; k++)
            if (array_get(&judge->scores, first + k * stride) > array_get(&judge->scores, first + best * stride))
                best = k;
        judge->right += (int64_t)best == targets[i];
        judge->counted += targets[i] >= 0;
    }
}

// Only a step gives the loss, so what it changes is taken back.
static void report_held_out(Training *training, Judge *judge) {
    const Examples *examples = &training->held_out;
    ingot_program_save(training->current->program, training->current->context, judge->saved);
    double sum = 0;
    judge->right = judge->counted = 0;
    for (size_t done = 0, rows; done < examples->count; done += rows) {
        if (interruption) return;
        load_batch(training, examples, judge->order, done);
        const Batcher *batcher = training->current;
        rows = own_rows(batcher, examples, done);
        if (judge->scores.elements) count_right(judge, batcher, examples, rows);
        float loss;
        check(batcher_step(batcher, &loss));
        check(ingot_program_restore(batcher->program, batcher->context, judge->saved,
                                    ingot_program_saved_size(batcher->program)));
        sum += (double)loss * (double)rows;
    }
    printf("  held-out loss %.6g", sum / (double)examples->count);
    if (judge->counted) printf("  accuracy %.2f%%", 100 * (double)judge->right / (double)judge->counted);
}

// ---- The command

static size_t choose_batch_size(const Job *job, const Examples *examples) {
    size_t fixed = fixed_batch_size(job);
    uint64_t size = (uint64_t)count_flag(job, FLAG_BATCH_SIZE, 1, fixed ? (int64_t)fixed : USUAL_BATCH);
    if (fixed && size != fixed)
        refuse(
            "%s: its inputs take batches of %zu, and no other size\nLeave out --batch-size, or export the model with "
            "an open first axis.",
            job->arguments->model, fixed);
    return fixed || size < examples->count ? (size_t)size : examples->count;
}

static void prepare(Training *training, const Job *job) {
    const char *path = flag_value(job->arguments, FLAG_SAVE), *held_out = flag_value(job->arguments, FLAG_HELD_OUT);
    *training = (Training){job, path ? path : "weights.npz", .current = training->batchers};
    require_writable(training->path);
    training->epochs = count_flag(job, FLAG_EPOCHS, 1, USUAL_EPOCHS);
    training->random = (uint64_t)count_flag(job, FLAG_SEED, 0, 0);
    training->examples = examples_read(job, job->arguments->data.items[0]);
    Batcher *batcher = training->batchers;
    batcher_create(batcher, job, &training->examples, choose_batch_size(job, &training->examples));
    batcher_accept(batcher, &training->examples);
    if (held_out) {
        training->held_out = examples_read(job, held_out);
        batcher_accept(batcher, &training->held_out);
    }
    training->saved = allocate(ingot_program_saved_size(batcher->program), 1);
    training->good = make_weights(job, batcher->program);
    training->candidate = make_weights(job, batcher->program);
}

void command_train(Job *job) {
    static Training training; // so that a leak checker finds its programs after a refusal
    prepare(&training, job);
    Judge judge = training.held_out.count ? make_judge(&training) : (Judge){0};
    size_t *order = in_order(training.examples.count);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    while (training.epoch < training.epochs && !interruption) {
        if (training.epoch++) save_good(&training);
        if (!flag_value(job->arguments, FLAG_NO_SHUFFLE)) shuffle(&training.random, order, training.examples.count);
        double loss = run_epoch(&training, order);
        if (interruption) break;
        printf("epoch %" PRId64 "/%" PRId64 "  loss %.6g", training.epoch, training.epochs, loss);
        if (training.held_out.count) report_held_out(&training, &judge);
        putchar('\n');
        fflush(stdout);
    }
    load_batch(&training, &training.examples, order, 0);
    take_step(&training);
    printf("%s%s\n", interruption ? "Interrupted. " : "", shown(save_good(&training)));
    for (size_t i = 0; i < MOST_BATCHERS; i++) ingot_program_free(training.batchers[i].program);
    if (!interruption) return;
    fflush(stdout);
    signal(interruption, SIG_DFL);
    raise(interruption);
}
