#include "batches.h"

#include <string.h>

static const Array *find_input(const Job *job, Arrays arrays, size_t index, const char *path) {
    const ingot_port *port = job->ports.items[index];
    for (size_t i = 0; i < arrays.count; i++)
        if (ports_find(&job->ports, arrays.items[i].name) == index) return &arrays.items[i];
    refuse("%s: it has no examples for the input '%s' (%s)\nSave them under that name, or fix the input with --const.",
           path, shown(ingot_port_name(port)), port_text(port));
}

// The one array that is no input's, or null.
static const Array *find_target(const Job *job, Arrays arrays) {
    const Array *target = NULL;
    for (const Array *array = arrays.items; array < arrays.items + arrays.count; array++) {
        if (ports_find(&job->ports, array->name) < job->ports.count) continue;
        if (target)
            refuse("%s: neither '%s' nor '%s' is an input, and only one can be the target\nSave the inputs under the "
                   "names that `ingot info` shows, and one array more.",
                   array->origin, shown(target->name), shown(array->name));
        target = array;
    }
    return target;
}

Examples examples_read(const Job *job, const char *path) {
    Arrays all = data_read_archive(path, "it is no .npz file\nSave the inputs and the targets with numpy.savez.");
    Arrays arrays = {allocate(job->ports.count + 1, sizeof(Array)), 0};
    const Array *target = find_target(job, all);
    for (size_t i = 0; i < job->ports.count; i++) {
        if (job->inputs[i].constant) continue;
        arrays.items[arrays.count] = *find_input(job, all, i, path);
        arrays.items[arrays.count++].name = ingot_port_name(job->ports.items[i]);
    }
    if (!arrays.count)
        refuse("%s: it has no input that takes examples\nUse `ingot build --train`.", job->arguments->model);
    if (target) arrays.items[arrays.count++] = *target;
    for (const Array *array = arrays.items; array < arrays.items + arrays.count; array++) {
        if (!array->shape.rank || !array->count)
            refuse("%s: '%s' is %s, so it holds no examples\nPut them along the first axis.", path, shown(array->name),
                   array_text(array));
        if (array->shape.sizes[0] != arrays.items->shape.sizes[0])
            refuse("%s: '%s' is %s but '%s' is %s\nGive each array the same examples, along its first axis.", path,
                   shown(arrays.items->name), array_text(arrays.items), shown(array->name), array_text(array));
    }
    return (Examples){path, arrays, (size_t)arrays.items->shape.sizes[0]};
}

size_t fixed_batch_size(const Job *job) {
    for (const Input *input = job->inputs; input < job->inputs + job->ports.count; input++)
        if (!input->constant && input->shape.rank > 0 && input->shape.sizes[0] > 0)
            return (size_t)input->shape.sizes[0];
    return 0;
}

static _Noreturn void refuse_shape(const Array *array, const char *expected) {
    refuse("%s: '%s' is %s, but a batch of it is expected as %s\nPut the examples along the first axis.", array->origin,
           shown(array->name), array_text(array), expected);
}

void batcher_create(Batcher *batcher, const Job *job, const Examples *examples, size_t size) {
    const Array *array = examples->arrays.items;
    for (size_t i = 0; i < job->ports.count; i++) {
        if (job->inputs[i].constant) continue;
        Shape shape = array->shape;
        shape.sizes[0] = (int64_t)size;
        if (!shape_fits(&shape, &job->inputs[i].shape))
            refuse_shape(array, shape_text(ingot_port_type_name(job->ports.items[i]), &job->inputs[i].shape,
                                           job->ports.items[i]));
        check(ingot_options_set_shape(job->options, array++->name, shape.rank, shape.sizes));
    }
    *batcher = (Batcher){.size = size, .team = job->team, .rate = job->learning_rate};
    check(ingot_compile(job->model, job->options, &batcher->program));
    batcher->context = allocate(ingot_program_context_size(batcher->program), 1);
    check(ingot_program_init(batcher->program, batcher->context));
    Ports ports = entry_inputs(first_step(batcher->program));
    batcher->inputs = allocate(ports.count, sizeof(void *));
    for (size_t i = 0; i + 1 < ports.count; i++) batcher->inputs[i] = array_for_port(ports.items[i]).elements;
    batcher->inputs[ports.count - 1] = &batcher->rate;
}

// So that targets of [n] and of [n, 1] serve alike.
static Shape without_ones(Shape shape) {
    int rank = shape.rank;
    shape.rank = 0;
    for (int axis = 0; axis < rank; axis++)
        if (shape.sizes[axis] != 1) shape.sizes[shape.rank++] = shape.sizes[axis];
    return shape;
}

void batcher_accept(const Batcher *batcher, Examples *examples) {
    Ports ports = entry_inputs(first_step(batcher->program));
    const ingot_port *target = step_target(batcher->program);
    if (examples->arrays.count >= ports.count)
        refuse("%s: '%s' is no input, and this loss takes no target\nLeave it out.", examples->path,
               shown(examples->arrays.items[examples->arrays.count - 1].name));
    if (examples->arrays.count + 1 < ports.count)
        refuse("%s: it has no targets\nAdd one more array, of which a batch is %s.", examples->path, port_text(target));
    for (size_t i = 0; i < examples->arrays.count; i++) {
        Array *array = &examples->arrays.items[i];
        Shape given = array->shape, expected = without_ones(port_shape(ports.items[i]));
        given.sizes[0] = (int64_t)batcher->size;
        given = without_ones(given);
        if (!shape_fits(&given, &expected)) refuse_shape(array, port_text(ports.items[i]));
        *array = array_convert(array, ingot_port_type(ports.items[i]));
    }
}

void batcher_load(const Batcher *batcher, const Examples *examples, const size_t *order, size_t start) {
    for (size_t i = 0; i < examples->arrays.count; i++) {
        const Array *array = &examples->arrays.items[i];
        size_t bytes = array->count / examples->count * ingot_type_size(array->type);
        for (size_t row = 0; row < batcher->size; row++)
            memcpy((char *)batcher->inputs[i] + row * bytes,
                   (const char *)array->elements + order[(start + row) % examples->count] * bytes, bytes);
    }
}

ingot_error *batcher_step(const Batcher *batcher, float *loss) {
    return ingot_entry_run_parallel(first_step(batcher->program), batcher->context, run_tasks, batcher->team,
                                    (const void *const *)batcher->inputs, (void *[]){loss});
}
