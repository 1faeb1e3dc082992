// The `ingot` command.
#include "depfile.h"
#include "job.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static void command_build(Job *job) {
    check(ingot_options_set_file_handler(job->options, depfile_add, NULL));
    check(ingot_build(job->model, job->options, flag_value(job->arguments, FLAG_OUTPUT_FILE)));
    depfile_write();
}

static void command_opt(Job *job) {
    const char *list = flag_value(job->arguments, FLAG_PASSES), *last = flag_value(job->arguments, FLAG_UNTIL);
    Words passes = split_words(list ? list : "", ',');
    char *text;
    check(last ? ingot_ir_until(job->model, job->options, last, &text)
               : ingot_ir_after(job->model, job->options, passes.items, passes.count, &text));
    fputs(text, stdout);
    ingot_text_free(text);
}

static void write_page(const Job *job, const char *path) {
    char *text;
    check(ingot_page_html(job->page, job->kernel_seconds ? job->program : NULL, job->kernel_seconds, &text));
    Output output = output_open(path);
    fputs(text, output.stream);
    ingot_text_free(text);
    output_close(&output);
}

static void run_command(Team *team, void *context) {
    static void (*const commands[COMMAND_COUNT])(Job *) = {
        [COMMAND_INFO] = command_info,   [COMMAND_RUN] = command_run,     [COMMAND_BUILD] = command_build,
        [COMMAND_BENCH] = command_bench, [COMMAND_TRAIN] = command_train, [COMMAND_OPT] = command_opt,
    };
    Job *job = context;
    job->team = team;
    const char *html = flag_value(job->arguments, FLAG_HTML);
    if (html) check(ingot_page_create(&job->page));
    check(ingot_options_set_page(job->options, job->page));
    commands[job->arguments->command](job);
    if (html) write_page(job, html);
}

// Before any work, so that a wrong path costs no time, and is not found after another file has been replaced.
static void try_outputs(const Arguments *arguments) {
    static const Flag flags[] = {FLAG_DEPFILE, FLAG_SAVE, FLAG_HTML, FLAG_TRACE};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flag_value(arguments, flags[i])) require_writable(flag_value(arguments, flags[i]));
}

int main(int count, char **words) {
    // Static, so that a leak checker finds the job's handles when a refusal ends the process.
    static Job job;
    static Arguments arguments;

    signal(SIGXFSZ, SIG_IGN); // a limit on file size is then an error like a full disk, and is cleaned up
    signal(SIGPIPE, SIG_DFL); // a reader that has seen enough ends the program quietly
    if (arguments_parse(&arguments, (Words){(const char **)words + 1, count ? (size_t)count - 1 : 0})) {
        try_outputs(&arguments);
        if (flag_value(&arguments, FLAG_DEPFILE))
            depfile_start(flag_value(&arguments, FLAG_DEPFILE), flag_value(&arguments, FLAG_OUTPUT_FILE));
        job_open(&job, &arguments);
        bool runs = arguments.command == COMMAND_RUN || arguments.command == COMMAND_BENCH ||
                    arguments.command == COMMAND_TRAIN;
        lead_team(runs ? job.threads : 1, run_command, &job);
        const char *trace = flag_value(&arguments, FLAG_TRACE);
        if (trace) timeline_write(&job.timeline, job.program, trace);
        job_close(&job);
    }
    if (fflush(stdout) || ferror(stdout)) refuse("cannot write to standard output: %s", strerror(errno));
    return 0;
}
