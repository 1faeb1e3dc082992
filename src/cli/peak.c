// The peak is the best rate of a few loops of independent multiply-adds, which Ingot compiles from IR text. Trying
// each vector width, fused and not, spares this file any knowledge of the target.
#include "profile.h"

#include <string.h>

// Enough to hide the latency of two pipelines, and few enough for sixteen registers.
enum { CHAINS = 12, SAMPLES = 40 };
static const double sample_seconds = 1e-4;

// Without `fused`, half of the chains add and half multiply.
static const char *loop_text(int lanes, bool fused) {
    const char *type = format("f32x%d", lanes), *starts = "", *parameters = "", *steps = "", *nexts = "", *sums = "";
    for (int i = 0; i < CHAINS; i++) {
        starts = format("%s, %d.0", starts, i + 1);
        parameters = format("%s, %%chain%d: %s", parameters, i, type);
        steps = fused ? format("%s%%next%d = fma %%x, %%x, %%chain%d\n", steps, i, i)
                      : format("%s%%next%d = %s %%x, %%chain%d\n", steps, i, i % 2 ? "add" : "mul", i);
        nexts = format("%s, %%next%d", nexts, i);
        sums = format("%s%%sum%d = add %%sum%d, %%next%d\n", sums, i + 1, i, i);
    }
    return format("export function @peak(%%rounds: i32, %%x: %s) -> %s {\n"
                  "jump loop(%%rounds%s)\n"
                  "loop(%%left: i32%s):\n%s"
                  "%%fewer = sub %%left, 1\n%%more = ne %%fewer, 0\n"
                  "branch %%more, loop(%%fewer%s), done\n"
                  "done:\n%%sum0: %s = const 0\n%sreturn %%sum%d\n}\n",
                  type, type, starts, parameters, steps, nexts, type, sums, CHAINS);
}

static double measure_loop(const ingot_options *options, int lanes, bool fused) {
    const char *text = loop_text(lanes, fused);
    ingot_model *model;
    ingot_program *program;
    check(ingot_model_from_memory(text, strlen(text), "peak.ir", &model));
    check(ingot_compile(model, options, &program));
    float *ones = allocate((size_t)lanes, sizeof *ones), *sum = allocate((size_t)lanes, sizeof *sum);
    for (int i = 0; i < lanes; i++) ones[i] = 1;

    double best = 0;
    int32_t rounds = 64;
    for (int sample = 0; sample < SAMPLES;) {
        double start = now();
        check(ingot_entry_run(ingot_program_entry(program, 0), NULL, (const void *[]){&rounds, ones}, (void *[]){sum}));
        double seconds = now() - start, operations = (double)rounds * CHAINS * lanes * (fused ? 2 : 1);
        if (seconds < sample_seconds) {
            rounds *= 2;
            continue;
        }
        if (operations / seconds > best) best = operations / seconds;
        sample++;
    }
    ingot_program_free(program);
    ingot_model_free(model);
    return best;
}

double measure_peak(const Job *job) {
    ingot_options *options;
    check(ingot_options_create(&options));
    const char *target = flag_value(job->arguments, FLAG_TARGET), *cpu = flag_value(job->arguments, FLAG_CPU);
    if (target || cpu) check(ingot_options_set_target(options, target, cpu));
    double peak = 0;
    for (int lanes = 4; lanes <= 16; lanes *= 2) {
        for (int fused = 0; fused < 2; fused++) {
            double rate = measure_loop(options, lanes, fused);
            if (rate > peak) peak = rate;
        }
    }
    ingot_options_free(options);
    return peak;
}
