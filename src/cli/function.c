// Calling an ordinary function of IR text with arguments from the command line.
#include "job.h"

#include <dlfcn.h>
#include <string.h>

static uintptr_t find_symbol(void *context, const char *name) {
    (void)context;
    // The command itself may have started without the math library.
    static const char *const libraries[] = {NULL, "libm.so.6"};
    void *address = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries) && !address; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        if (library) address = dlsym(library, name);
    }
    return (uintptr_t)address;
}

void resolve_in_c_library(const Job *job) { check(ingot_options_set_resolver(job->options, find_symbol, NULL)); }

const ingot_entry *choose_function(const Job *job) {
    const char *wanted = flag_value(job->arguments, FLAG_FUNCTION);
    Listing names = {"", .separator = ", "};
    size_t count = ingot_program_entry_count(job->program);
    for (size_t i = 0; i < count; i++) {
        const ingot_entry *entry = ingot_program_entry(job->program, i);
        const char *name = ingot_entry_name(entry);
        if (!strcmp(name, wanted ? wanted : "main") || (!wanted && count == 1)) return entry;
        listing_add(&names, shown(name));
    }
    if (!wanted && job->arguments->command == COMMAND_INFO) return ingot_program_entry(job->program, 0);
    refuse("%s: it exports no function '%s'\nChoose one with --function: %s.", job->arguments->model,
           wanted ? shown(wanted) : "main", names.text);
}

static _Noreturn void refuse_arguments(const Job *job, const char *cause) {
    Listing list = {job->ports.count ? "" : "no arguments", .separator = ", "};
    for (size_t i = 0; i < job->ports.count; i++) {
        const ingot_port *port = job->ports.items[i];
        const char *type = ingot_port_rank(port) ? port_text(port) : ingot_port_type_name(port);
        listing_add(&list, format("%s (%s)", shown(ingot_port_name(port)), type));
    }
    refuse("%s: %s\n'%s' takes %s.", job->arguments->model, cause, shown(ingot_entry_name(job->entry)), list.text);
}

// A struct's name stands for its first field.
static size_t find_parameter(const Job *job, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < job->ports.count; i++) {
        const char *port = ingot_port_name(job->ports.items[i]);
        if (!strncmp(port, name, length) && (!port[length] || port[length] == '.')) return i;
    }
    refuse_arguments(job, format("there is no parameter '%s'", shown(name)));
}

// Fills the ports from `next` on, and returns the one after the last that it filled.
static size_t bind_numbers(Job *job, size_t next, Words numbers) {
    for (size_t used = 0; used < numbers.count; next++) {
        if (next == job->ports.count)
            refuse_arguments(job, format("the argument '%s' is one too many", shown(numbers.items[used])));
        Array *array = &job->inputs[next].data;
        const char *name = shown(ingot_port_name(job->ports.items[next]));
        if (array->elements) refuse_arguments(job, format("'%s' is given twice", name));
        *array = array_for_port(job->ports.items[next]);
        if (numbers.count - used < array->count)
            refuse_arguments(job, format("'%s' needs %zu numbers, with commas between them", name, array->count));
        for (size_t i = 0; i < array->count; i++, used++) {
            Number number;
            if (!parse_number(numbers.items[used], &number) || !array_set(array, i, number))
                refuse_arguments(job, format("'%s' cannot hold '%s'", name, shown(numbers.items[used])));
        }
    }
    return next;
}

void bind_function(Job *job) {
    job->entry = choose_function(job);
    job->ports = entry_inputs(job->entry);
    job->inputs = allocate(job->ports.count, sizeof(Input));
    for (size_t i = 0, next = 0; i < job->arguments->data.count; i++) {
        const char *word = job->arguments->data.items[i];
        Assignment assignment = split_assignment(word);
        if (assignment.name) next = find_parameter(job, assignment.name);
        next = bind_numbers(job, next, split_words(assignment.name ? assignment.value : word, ','));
    }
    for (size_t i = 0; i < job->ports.count; i++)
        if (!job->inputs[i].data.elements)
            refuse_arguments(job, format("no argument is given for '%s'", shown(ingot_port_name(job->ports.items[i]))));
}
