// Kernels are timed within whole calls, so each finds the caches as its predecessors leave them.
#include "profile.h"

#include "call.h"

#include <stdlib.h>

enum { LEAST_CALLS = 5, MOST_CALLS = 501, SHOWN_NODES = 6 };
static const double total_seconds = 0.5;

static int compare_seconds(const void *left, const void *right) {
    double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

void sort_seconds(double *seconds, size_t count) { qsort(seconds, count, sizeof *seconds, compare_seconds); }

const char *duration_text(double seconds) {
    if (seconds >= 1) return format("%.3f s", seconds);
    return seconds >= 1e-3 ? format("%.4g ms", seconds * 1e3) : format("%.4g us", seconds * 1e6);
}

Profile profile_measure(Job *job) {
    Timeline *timeline = &job->timeline;
    ingot_program_free(job->program);
    job->program = NULL;
    timeline->keeps_steps = false;
    check(ingot_options_set_remarks(job->options, NULL, NULL));
    check(ingot_options_set_page(job->options, NULL));
    check(ingot_options_set_kernel_handler(job->options, timeline_on_kernel, timeline));
    job_compile(job);

    Call call = call_prepare(job);
    call_run(&call);
    size_t count = ingot_program_kernel_count(job->program), calls = 0;
    double *samples = allocate(count, MOST_CALLS * sizeof *samples);
    for (double start = now(); calls < LEAST_CALLS || (calls < MOST_CALLS && now() - start < total_seconds); calls++) {
        call_run(&call);
        for (size_t i = 0; i < count; i++)
            samples[i * MOST_CALLS + calls] = timeline->kernels[i].end - timeline->kernels[i].start;
    }

    Profile profile = {.kernels = allocate(count, sizeof(KernelTime)), .peak = measure_peak(job) * job->threads};
    double *seconds = allocate(count, sizeof *seconds);
    if (flag_value(job->arguments, FLAG_PROFILE)) job->kernel_seconds = seconds;
    for (size_t i = 0; i < count; i++) {
        seconds[i] = -1;
        if (timeline->kernels[i].end == 0) continue; // it belongs to another entry
        double *own = samples + i * MOST_CALLS;
        sort_seconds(own, calls);
        profile.kernels[profile.count++] =
            (KernelTime){ingot_program_kernel(job->program, i), i, own[calls / 2], own[0]};
        profile.seconds += seconds[i] = own[calls / 2];
    }
    return profile;
}

static double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

static const char *size_text(double bytes) {
    if (bytes < 1e3) return format("%.0f B", bytes);
    return bytes < 1e6 ? format("%.1f kB", bytes / 1e3) : format("%.1f MB", bytes / 1e6);
}

static void print_figures(const Profile *profile, const char *label, double seconds, double operations, double bytes) {
    double rate = ratio(operations, seconds);
    printf("%6s %10s %5.1f%% %8.1f %4.0f%% %9s %6.1f", label, duration_text(seconds),
           100 * ratio(seconds, profile->seconds), rate / 1e9, 100 * rate / profile->peak, size_text(bytes),
           ratio(bytes, seconds) / 1e9);
}

static void print_nodes(const ingot_kernel *kernel) {
    size_t count = ingot_kernel_node_count(kernel), printed = 0;
    for (size_t i = 0; i < count; i++) {
        const char *kind = ingot_kernel_node_operator(kernel, i), *name = ingot_kernel_node_name(kernel, i);
        if (!*kind && !*name) continue;
        if (printed == SHOWN_NODES) {
            printf(" and %zu more", count - i);
            break;
        }
        printf("%s%s", printed++ ? ", " : ": ", *kind ? shown(kind) : "node");
        if (*name) printf(" '%s'", shown(name));
    }
}

static int compare_slowest_first(const void *left, const void *right) {
    const KernelTime *x = left, *y = right;
    int order = compare_seconds(&y->median, &x->median);
    return order ? order : (x->index > y->index) - (x->index < y->index);
}

void profile_print(const Profile *profile) {
    KernelTime *sorted = allocate(profile->count, sizeof *sorted);
    for (size_t i = 0; i < profile->count; i++) sorted[i] = profile->kernels[i];
    qsort(sorted, profile->count, sizeof *sorted, compare_slowest_first);

    printf("peak     %.1f GFLOP/s\n\n", profile->peak / 1e9);
    puts("kernel       time  share  GFLOP/s  peak     moved   GB/s  work and nodes");
    double operations = 0, bytes = 0;
    for (const KernelTime *time = sorted; time < sorted + profile->count; time++) {
        const ingot_kernel *kernel = time->kernel;
        print_figures(profile, format("%zu", time->index), time->median, ingot_kernel_operations(kernel),
                      ingot_kernel_bytes(kernel));
        printf("  %s", ingot_kernel_summary(kernel));
        print_nodes(kernel);
        putchar('\n');
        operations += ingot_kernel_operations(kernel);
        bytes += ingot_kernel_bytes(kernel);
    }
    print_figures(profile, "all", profile->seconds, operations, bytes);
    putchar('\n');
}

void profile_print_json(const Profile *profile) {
    printf(", \"peak_gflops\": %.6g, \"kernels\": [", profile->peak / 1e9);
    for (size_t i = 0; i < profile->count; i++) {
        const KernelTime *time = &profile->kernels[i];
        double rate = ratio(ingot_kernel_operations(time->kernel), time->median);
        printf("%s\n{\"median_ms\": %.6g, \"min_ms\": %.6g, \"gflops\": %.6g, \"share_of_peak\": %.6g, ", i ? "," : "",
               time->median * 1e3, time->fastest * 1e3, rate / 1e9, rate / profile->peak);
        write_kernel_members(stdout, time->kernel);
        putchar('}');
    }
    putchar(']');
}
