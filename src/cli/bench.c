// `ingot bench`: times compilation, then calls of the model.
//
// Calls are timed in batches that are long beside the clock's own cost. Each batch gives one sample.
#include "call.h"
#include "profile.h"

enum { LEAST_SAMPLES = 5, MOST_SAMPLES = 10000 };
static const double warm_up_seconds = 0.1, batch_seconds = 1e-4, total_seconds = 1;

static double time_batch(const Call *call, size_t calls) {
    double start = now();
    for (size_t i = 0; i < calls; i++) call_run(call);
    return now() - start;
}

// Returns the size of a batch.
static size_t warm_up(const Call *call) {
    size_t calls = 1;
    double fastest = warm_up_seconds; // a call, so that one disturbed batch does not decide
    for (double start = now(); now() - start < warm_up_seconds;) {
        double seconds = time_batch(call, calls) / (double)calls;
        if (seconds > 0 && seconds < fastest) fastest = seconds;
        calls = (size_t)(batch_seconds / fastest) + 1;
    }
    return calls;
}

void command_bench(Job *job) {
    double start = now();
    job_compile(job);
    double compile = now() - start;

    Call call = call_prepare(job);
    size_t batch = warm_up(&call), count = 0;
    double *samples = allocate(MOST_SAMPLES, sizeof *samples);
    for (start = now(); count < LEAST_SAMPLES || (count < MOST_SAMPLES && now() - start < total_seconds);)
        samples[count++] = time_batch(&call, batch) / (double)batch;
    sort_seconds(samples, count);

    double median = samples[count / 2], low = samples[count / 10], high = samples[count - 1 - count / 10];
    size_t context = ingot_program_context_size(job->program);
    bool profiled = flag_value(job->arguments, FLAG_PROFILE);
    Profile profile = profiled || flag_value(job->arguments, FLAG_TRACE) ? profile_measure(job) : (Profile){0};
    if (flag_value(job->arguments, FLAG_JSON)) {
        printf("{\"median_ms\": %.6g, \"min_ms\": %.6g, \"p10_ms\": %.6g, \"p90_ms\": %.6g, \"calls\": %zu, "
               "\"compile_ms\": %.6g, \"context_bytes\": %zu",
               median * 1e3, samples[0] * 1e3, low * 1e3, high * 1e3, count * batch, compile * 1e3, context);
        if (profiled) profile_print_json(&profile);
        puts("}");
        return;
    }
    printf("latency  %s (median; %zu calls)\n", duration_text(median), count * batch);
    printf("spread   %s to %s (10th to 90th percentile), fastest %s\n", duration_text(low), duration_text(high),
           duration_text(samples[0]));
    printf("compile  %s\ncontext  %zu bytes\n", duration_text(compile), context);
    if (profiled) profile_print(&profile);
}
