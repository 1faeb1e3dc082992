#include "call.h"

#include <unistd.h>

// Floats lie in [0, 1) and bytes in [0, 127]. Wider integers are often indices, so they stay 0.
static Array seeded_array(const ingot_port *port, uint64_t seed) {
    Array array = array_for_port(port);
    if (!type_is_float(array.type) && ingot_type_size(array.type) > 1) return array;
    for (size_t i = 0; i < array.count; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        Number integer = (unsigned)(seed >> (array.type == INGOT_TYPE_BOOL ? 63 : 57));
        array_set(&array, i, type_is_float(array.type) ? (Number)(seed >> 40) / 0x1p24L : integer);
    }
    return array;
}

static double port_bytes(Ports ports) {
    double bytes = 0;
    for (size_t i = 0; i < ports.count; i++) {
        Shape shape = port_shape(ports.items[i]);
        bytes += (double)shape_count(&shape) * (double)ingot_type_size(ingot_port_type(ports.items[i]));
    }
    return bytes;
}

// The system would hand the memory out, and kill the process, or another, once it is used.
static void require_memory(const Job *job) {
    double needed = (double)ingot_program_context_size(job->program) + port_bytes(entry_inputs(job->entry)) +
                    port_bytes(entry_outputs(job->entry));
    double present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (present > 0 && needed > 0.75 * present)
        refuse("%s: a call needs %.1f GB of memory, and this machine has %.1f GB in all\nUse smaller shapes, or `ingot "
               "build` for a larger machine.",
               job->arguments->model, needed / 1e9, present / 1e9);
}

Call call_prepare(const Job *job) {
    require_memory(job);
    const ingot_entry *entry = job->entry;
    size_t input_count = ingot_entry_input_count(entry), output_count = ingot_entry_output_count(entry);
    Call call = {
        .entry = entry,
        .team = job->team,
        .context = allocate(ingot_program_context_size(job->program), 1),
        .outputs = {allocate(output_count, sizeof(Array)), output_count},
        .input_buffers = allocate(input_count, sizeof(void *)),
        .output_buffers = allocate(output_count, sizeof(void *)),
    };
    if (asks_for_training(job->arguments)) call.input_buffers[--input_count] = &job->learning_rate;
    for (size_t i = 0; i < input_count; i++) {
        const ingot_port *port = ingot_entry_input(entry, i);
        size_t index = ingot_model_has_graph(job->model)
                           ? ports_require(&job->ports, ingot_port_name(port), job->arguments->model)
                           : i;
        const Array *data = &job->inputs[index].data;
        call.input_buffers[i] = data->elements ? data->elements : seeded_array(port, i + 1).elements;
    }
    for (size_t i = 0; i < output_count; i++) {
        call.outputs.items[i] = array_for_port(ingot_entry_output(entry, i));
        call.output_buffers[i] = call.outputs.items[i].elements;
    }
    check(ingot_program_init(job->program, call.context));
    return call;
}
