#include "job.h"

#include "inputs.h"
#include "progress.h"

#include <limits.h>
#include <string.h>

static void print_remark(void *stream, const char *line) { fprintf(stream, "remark: %s\n", line); }

static void set_threads(Job *job) {
    const char *text = flag_value(job->arguments, FLAG_THREADS);
    int64_t threads = text ? parse_count(text) : 1;
    if (threads < 0 || threads > INT_MAX) refuse_flag_value(FLAG_THREADS, text);
    job->threads = (int)threads;
    check(ingot_options_set_threads(job->options, job->threads));
}

static void set_plain_options(const Job *job) {
    const Arguments *arguments = job->arguments;
    const char *fp = flag_value(arguments, FLAG_FP), *prefix = flag_value(arguments, FLAG_NAME);
    if (fp && strcmp(fp, "fast") != 0) {
        if (strcmp(fp, "strict") != 0) refuse_flag_value(FLAG_FP, fp);
        check(ingot_options_set_fp(job->options, INGOT_FP_STRICT));
    }
    check(ingot_options_set_soft_float(job->options, flag_value(arguments, FLAG_SOFT_FLOAT)));
    check(ingot_options_set_winograd(job->options, !flag_value(arguments, FLAG_NO_WINOGRAD)));
    if (prefix) check(ingot_options_set_prefix(job->options, prefix));
    const char *target = flag_value(arguments, FLAG_TARGET), *cpu = flag_value(arguments, FLAG_CPU);
    if (target || cpu) check(ingot_options_set_target(job->options, target, cpu));
    check(ingot_options_set_abi(job->options, flag_value(arguments, FLAG_ABI)));
    // An emulator's timings would say nothing of the machine.
    if (arguments->command != COMMAND_BENCH) check(ingot_options_set_launcher(job->options, launch_emulator, NULL));
    check(ingot_options_set_interpret(job->options, flag_value(arguments, FLAG_INTERPRET)));
    check(ingot_options_set_omit_weights(job->options, flag_value(arguments, FLAG_OMIT_WEIGHTS)));
    check(ingot_options_set_verify(job->options, flag_value(arguments, FLAG_VERIFY)));
    if (flag_value(arguments, FLAG_REMARKS)) check(ingot_options_set_remarks(job->options, print_remark, stderr));
}

// `bench` measures latency without marks between the kernels, and adds them afterwards.
static void watch_timeline(Job *job) {
    Timeline *timeline = &job->timeline;
    timeline->keeps_steps = flag_value(job->arguments, FLAG_TRACE);
    timeline->shows_progress = progress_is_wanted() && !flag_value(job->arguments, FLAG_REMARKS);
    check(ingot_options_set_step_handler(job->options, timeline_on_step, timeline));
    if (timeline->keeps_steps && job->arguments->command == COMMAND_RUN)
        check(ingot_options_set_kernel_handler(job->options, timeline_on_kernel, timeline));
}

static bool has_word(Words words, const char *word) {
    for (size_t i = 0; i < words.count; i++)
        if (!strcmp(words.items[i], word)) return true;
    return false;
}

static void select_signature(Job *job) {
    const char *name = flag_value(job->arguments, FLAG_SIGNATURE);
    if (!name) return;
    job->file = job->model;
    check(ingot_model_select_signature(job->file, name, &job->model));
}

// An input whose gradient is asked for stays, after the others, even if the cut leaves nothing that reads it.
static void keep_differentiated_inputs(Job *job, Words outputs) {
    Words sources = job->arguments->flags[FLAG_WRT];
    Ports all = job->whole_inputs, kept = model_inputs(job->model);
    Words inputs = {allocate(kept.count + sources.count, sizeof(char *)), 0};
    for (size_t i = 0; i < kept.count; i++) inputs.items[inputs.count++] = format("%s", ingot_port_name(kept.items[i]));
    for (size_t i = 0; i < sources.count; i++) {
        const char *name = ports_own_name(&all, sources.items[i]);
        if (ports_find(&all, name) < all.count && ports_find(&kept, name) == kept.count)
            inputs.items[inputs.count++] = name;
    }
    if (inputs.count == kept.count) return;
    ingot_model_free(job->model);
    check(ingot_model_cut(job->whole, inputs.items, inputs.count, outputs.items, outputs.count, &job->model));
}

// A state's output need not be named again with `--output`.
static void cut_model(Job *job) {
    const Words *flags = job->arguments->flags;
    Words inputs = flags[FLAG_INPUT], named = flags[FLAG_OUTPUT];
    if (!inputs.count && !named.count) return;
    Words outputs = {allocate(named.count + flags[FLAG_STATE].count, sizeof(char *)), 0};
    for (size_t i = 0; i < named.count; i++) outputs.items[outputs.count++] = named.items[i];
    for (size_t i = 0; named.count && i < flags[FLAG_STATE].count; i++) {
        const char *name = flag_assignment(job->arguments, FLAG_STATE, i).value;
        if (!has_word(outputs, name)) outputs.items[outputs.count++] = name;
    }
    job->whole = job->model;
    job->whole_inputs = model_inputs(job->whole);
    check(ingot_model_cut(job->whole, inputs.items, inputs.count, outputs.items, outputs.count, &job->model));
    if (flags[FLAG_GRAD].count) keep_differentiated_inputs(job, outputs);
}

// No flag or data can fit a SavedModel that lacks a signature, and the compiler says why.
static void require_ports(const Job *job) {
    const ingot_model *model = job->model;
    bool has_ports = ingot_model_input_count(model) || ingot_model_output_count(model);
    if (has_ports || !ingot_model_has_graph(model) || job->arguments->command == COMMAND_INFO) return;
    char *text;
    check(ingot_ir_after(model, job->options, NULL, 0, &text));
    ingot_text_free(text);
}

void job_open(Job *job, const Arguments *arguments) {
    *job = (Job){.arguments = arguments};
    check(ingot_options_create(&job->options));
    set_plain_options(job);
    watch_timeline(job);
    set_threads(job);
    const Words *flags = arguments->flags;
    if (flags[FLAG_GRAD].count)
        check(ingot_options_set_gradient(job->options, flag_value(arguments, FLAG_GRAD), flags[FLAG_WRT].items,
                                         flags[FLAG_WRT].count));
    check(ingot_model_from_file(arguments->model, &job->model));
    select_signature(job);
    cut_model(job);
    require_ports(job);
    set_training_options(job);
    set_input_flags(job);
    if (!ingot_model_has_graph(job->model)) {
        resolve_in_c_library(job);
        return;
    }
    if (flag_value(arguments, FLAG_FUNCTION))
        refuse("%s: --function does not apply to a model\nLeave it out.", arguments->model);
    // Such a model is refused whatever its data, and the compiler says more of why.
    for (size_t i = 0; i < job->ports.count; i++)
        if (arguments->data.count && ingot_port_type(job->ports.items[i]) == INGOT_TYPE_UNSUPPORTED) job_compile(job);
    if (arguments->command != COMMAND_TRAIN) set_input_data(job);
}

void job_compile(Job *job) {
    check(ingot_compile(job->model, job->options, &job->program));
    job->timeline.kernels = allocate(ingot_program_kernel_count(job->program), sizeof(Span));
    if (ingot_model_has_graph(job->model))
        job->entry = ingot_program_entry(job->program, 0);
    else
        bind_function(job);
    if (flag_value(job->arguments, FLAG_GRAD)) bind_seed(job);
    if (asks_for_training(job->arguments)) bind_step(job);
}

void job_close(Job *job) {
    ingot_program_free(job->program);
    ingot_model_free(job->model);
    ingot_model_free(job->whole);
    ingot_model_free(job->file);
    ingot_options_free(job->options);
    ingot_page_free(job->page);
}
