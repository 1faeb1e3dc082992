#include "timeline.h"

#include "progress.h"

#include <string.h>
#include <time.h>

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void timeline_on_step(void *context, const char *step, const char *function) {
    Timeline *timeline = context;
    if (timeline->shows_progress) show_progress(step);
    if (!timeline->keeps_steps) return;
    Step *last = timeline->step_count ? &timeline->steps[timeline->step_count - 1] : NULL;
    if (last && last->span.end == 0) last->span.end = now();
    if (!step) return;
    if (function)
        function =
            last && last->function && !strcmp(last->function, function) ? last->function : format("%s", function);
    if (!last || timeline->step_count == timeline->step_capacity) {
        timeline->step_capacity = 2 * timeline->step_capacity + 256;
        Step *steps = allocate(timeline->step_capacity, sizeof *steps);
        if (last) memcpy(steps, timeline->steps, timeline->step_count * sizeof *steps);
        timeline->steps = steps;
    }
    timeline->steps[timeline->step_count++] = (Step){step, function, {now(), 0}};
}

void timeline_on_kernel(void *context, size_t kernel) {
    Timeline *timeline = context;
    double time = now();
    if (timeline->running) timeline->running->end = time;
    timeline->running = kernel == INGOT_NO_KERNEL ? NULL : &timeline->kernels[kernel];
    if (timeline->running) timeline->running->start = time;
}

void write_kernel_members(FILE *stream, const ingot_kernel *kernel) {
    fputs("\"summary\": ", stream);
    write_json_string(stream, ingot_kernel_summary(kernel));
    fputs(", \"nodes\": [", stream);
    for (size_t i = 0; i < ingot_kernel_node_count(kernel); i++) {
        fputs(i ? ", {\"operator\": " : "{\"operator\": ", stream);
        write_json_string(stream, ingot_kernel_node_operator(kernel, i));
        fputs(", \"name\": ", stream);
        write_json_string(stream, ingot_kernel_node_name(kernel, i));
        fputc('}', stream);
    }
    fprintf(stream, "], \"operations\": %.15g, \"bytes\": %.15g", ingot_kernel_operations(kernel),
            ingot_kernel_bytes(kernel));
}

// Leaves the event's `args` open. Times are whole nanoseconds, so that rounding cannot make neighbours overlap.
static void begin_event(FILE *stream, const char *category, const char *name, Span span, double origin) {
    int64_t start = (int64_t)((span.start - origin) * 1e9), end = (int64_t)((span.end - origin) * 1e9);
    fprintf(stream,
            ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": 1, \"ts\": %.3f, \"dur\": %.3f, \"cat\": \"%s\", \"name\": ",
            (double)start / 1e3, (double)(end - start) / 1e3, category);
    write_json_string(stream, name);
    fputs(", \"args\": {", stream);
}

static void write_events(FILE *stream, const Timeline *timeline, const ingot_program *program) {
    double origin = timeline->step_count ? timeline->steps[0].span.start : 0;
    fputs(
        "{\"traceEvents\": [\n{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", \"args\": {\"name\": \"ingot\"}}",
        stream);
    for (size_t i = 0; i < timeline->step_count; i++) {
        const Step *step = &timeline->steps[i];
        begin_event(stream, "pass", step->name, step->span, origin);
        if (step->function) {
            fputs("\"function\": ", stream);
            write_json_string(stream, step->function);
        }
        fputs("}}", stream);
    }
    for (size_t i = 0; program && i < ingot_program_kernel_count(program); i++) {
        if (timeline->kernels[i].end == 0) continue;
        const ingot_kernel *kernel = ingot_program_kernel(program, i);
        begin_event(stream, "kernel", ingot_kernel_summary(kernel), timeline->kernels[i], origin);
        write_kernel_members(stream, kernel);
        fputs("}}", stream);
    }
    fputs("\n]}\n", stream);
}

void timeline_write(const Timeline *timeline, const ingot_program *program, const char *path) {
    Output output = output_open(path);
    write_events(output.stream, timeline, program);
    output_close(&output);
}
