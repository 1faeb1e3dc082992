// `ingot info`: what a model declares, and whether it compiles. If it does, the ports shown are the compiled ones.
#include "job.h"

#include <inttypes.h>
#include <string.h>

typedef struct Report {
    const ingot_model *model;
    Ports inputs, outputs;
    const char *obstacle; // null if the model compiles
    size_t context_size;
} Report;

static Report make_report(Job *job) {
    Report report = {job->model, model_inputs(job->model), model_outputs(job->model), NULL, 0};
    ingot_error *error = ingot_compile(job->model, job->options, &job->program);
    if (error) {
        if (ingot_error_get_kind(error) != INGOT_ERROR_REFUSED) check(error);
        report.obstacle = format("%s", ingot_error_message(error));
        ingot_error_free(error);
        return report;
    }
    const ingot_entry *entry =
        ingot_model_has_graph(job->model) ? ingot_program_entry(job->program, 0) : choose_function(job);
    report.inputs = entry_inputs(entry);
    report.outputs = entry_outputs(entry);
    report.context_size = ingot_program_context_size(job->program);
    return report;
}

static void print_ports(const Ports *ports) {
    enum { WIDEST_ALIGNED = 40 };
    int width = 0;
    for (size_t i = 0; i < ports->count; i++) {
        size_t length = strlen(shown(ingot_port_name(ports->items[i])));
        if (length <= WIDEST_ALIGNED && (int)length > width) width = (int)length;
    }
    printf("%ss\n", ports->role);
    for (size_t i = 0; i < ports->count; i++) {
        const ingot_port *port = ports->items[i];
        printf("  %-*s  %s", width, shown(ingot_port_name(port)), port_text(port));
        if (ingot_port_scale(port) != 0)
            printf(", scale %.9g, zero point %" PRId64, (double)ingot_port_scale(port), ingot_port_zero_point(port));
        putchar('\n');
    }
}

static void print_text(const Report *report, const char *path) {
    const ingot_model *model = report->model;
    printf("%s: %s, %zu bytes of weights\n", shown(path), shown(ingot_model_format(model)),
           ingot_model_weight_bytes(model));
    for (size_t i = 0; i < ingot_model_signature_count(model); i++)
        printf("%s  %s\n", i ? "" : "signatures\n", shown(ingot_model_signature_name(model, i)));
    print_ports(&report->inputs);
    print_ports(&report->outputs);
    puts("ops");
    for (size_t i = 0; i < ingot_model_operator_count(model); i++)
        printf("%7zu  %s%s\n", ingot_model_operator_uses(model, i), shown(ingot_model_operator_name(model, i)),
               ingot_model_operator_is_supported(model, i) ? "" : "  (unsupported)");
    if (report->obstacle)
        printf("\nIt does not compile as it is:\n%s\n", shown_lines(report->obstacle));
    else
        printf("\nIt compiles, and its context takes %zu bytes.\n", report->context_size);
}

static void print_json_text(const char *before, const char *text) {
    fputs(before, stdout);
    if (text)
        write_json_string(stdout, text);
    else
        fputs("null", stdout);
}

static void print_json_shape(const ingot_port *port) {
    int rank = ingot_port_rank(port);
    fputs(rank < 0 ? "null" : "[", stdout);
    for (int axis = 0; axis < rank; axis++) {
        const char *separator = axis ? ", " : "";
        if (ingot_port_dimension(port, axis) < 0)
            print_json_text(separator, ingot_port_dimension_name(port, axis));
        else
            printf("%s%" PRId64, separator, ingot_port_dimension(port, axis));
    }
    if (rank >= 0) putchar(']');
}

static void print_json_ports(const Ports *ports) {
    printf(",\n \"%ss\": [", ports->role);
    for (size_t i = 0; i < ports->count; i++) {
        print_json_text(i ? ",\n  {\"name\": " : "\n  {\"name\": ", ingot_port_name(ports->items[i]));
        print_json_text(", \"type\": ", ingot_port_type_name(ports->items[i]));
        fputs(", \"shape\": ", stdout);
        print_json_shape(ports->items[i]);
        double scale = (double)ingot_port_scale(ports->items[i]);
        if (scale != 0)
            printf(", \"scale\": %.9g, \"zero_point\": %" PRId64, scale, ingot_port_zero_point(ports->items[i]));
        putchar('}');
    }
    putchar(']');
}

static void print_json(const Report *report) {
    const ingot_model *model = report->model;
    print_json_text("{\"format\": ", ingot_model_format(model));
    printf(",\n \"weight_bytes\": %zu", ingot_model_weight_bytes(model));
    fputs(",\n \"signatures\": [", stdout);
    for (size_t i = 0; i < ingot_model_signature_count(model); i++)
        print_json_text(i ? ", " : "", ingot_model_signature_name(model, i));
    putchar(']');
    print_json_ports(&report->inputs);
    print_json_ports(&report->outputs);
    fputs(",\n \"ops\": [", stdout);
    for (size_t i = 0; i < ingot_model_operator_count(model); i++) {
        print_json_text(i ? ",\n  {\"name\": " : "\n  {\"name\": ", ingot_model_operator_name(model, i));
        printf(", \"count\": %zu, \"supported\": %s}", ingot_model_operator_uses(model, i),
               ingot_model_operator_is_supported(model, i) ? "true" : "false");
    }
    printf("],\n \"compiles\": %s", report->obstacle ? "false" : "true");
    print_json_text(",\n \"refusal\": ", report->obstacle);
    printf(",\n \"context_bytes\": %s}\n", report->obstacle ? "null" : format("%zu", report->context_size));
}

void command_info(Job *job) {
    Report report = make_report(job);
    if (flag_value(job->arguments, FLAG_JSON))
        print_json(&report);
    else
        print_text(&report, job->arguments->model);
}
