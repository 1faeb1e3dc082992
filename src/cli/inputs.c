#include "inputs.h"

#include <string.h>

// What is said of an input that the cut has dropped is ignored, so that the same flags and data serve every cut.
static bool is_dropped(const Job *job, const char *name) {
    const Ports *all = &job->whole_inputs;
    return ports_find(all, name) < all->count && ports_find(&job->ports, name) == job->ports.count;
}

// ---- Shapes and state

static bool axis_is_named(const ingot_port *port, int axis, const char *name) {
    const char *own = ingot_port_dimension_name(port, axis);
    return own && !strcmp(own, name);
}

static bool has_dimension(Ports ports, const char *name) {
    for (size_t i = 0; i < ports.count; i++)
        for (int axis = 0; axis < ingot_port_rank(ports.items[i]); axis++)
            if (axis_is_named(ports.items[i], axis, name)) return true;
    return false;
}

static void fix_dimension(Job *job, const char *name, int64_t size) {
    for (size_t i = 0; i < job->ports.count; i++)
        for (int axis = 0; axis < job->inputs[i].shape.rank; axis++)
            if (axis_is_named(job->ports.items[i], axis, name)) job->inputs[i].shape.sizes[axis] = size;
}

static void set_dimension(Job *job, Assignment assignment) {
    Words words = split_words(assignment.value, ',');
    int64_t *sizes = allocate(words.count, sizeof *sizes);
    bool valid = words.count;
    for (size_t i = 0; i < words.count; i++) {
        sizes[i] = parse_count(words.items[i]);
        valid &= sizes[i] >= 0;
    }
    if (!valid) refuse_flag_value(FLAG_DIM, format("%s=%s", assignment.name, assignment.value));
    if (has_dimension(job->whole_inputs, assignment.name) && !has_dimension(job->ports, assignment.name)) return;
    check(ingot_options_set_dimension_sizes(job->options, assignment.name, sizes, words.count));
    fix_dimension(job, assignment.name, words.count == 1 ? sizes[0] : -1);
}

// Of a dimension's several sizes, keeps the one that the data has.
static void choose_size(Job *job, Assignment assignment) {
    Words sizes = split_words(assignment.value, ',');
    for (size_t i = 0; sizes.count > 1 && i < job->ports.count; i++) {
        const Input *input = &job->inputs[i];
        for (int axis = 0; input->data.elements && !input->constant && axis < input->shape.rank; axis++) {
            if (input->shape.sizes[axis] >= 0 || !axis_is_named(job->ports.items[i], axis, assignment.name)) continue;
            int64_t size = input->data.shape.sizes[axis];
            size_t index = 0;
            while (index < sizes.count && parse_count(sizes.items[index]) != size) index++;
            if (index == sizes.count)
                refuse("%s: the input '%s' is given as %s, which fits no entry point of --dim %s=%s\n"
                       "Pad the data to one of these sizes, or list its own.",
                       input->data.origin, shown(ingot_port_name(job->ports.items[i])), array_text(&input->data),
                       shown(assignment.name), assignment.value);
            check(ingot_options_set_dimension(job->options, assignment.name, size));
            sizes = (Words){sizes.items + index, 1};
        }
    }
}

static void set_shape(Job *job, Assignment assignment) {
    Words sizes = split_words(assignment.value, 'x');
    Shape shape = {0};
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t size = parse_count(sizes.items[i]);
        if (size < 0 || i == ARRAY_MAX_RANK)
            refuse_flag_value(FLAG_SHAPE, format("%s=%s", assignment.name, assignment.value));
        shape.sizes[shape.rank++] = size;
    }
    if (is_dropped(job, assignment.name)) return;
    job->inputs[ports_require(&job->ports, assignment.name, job->arguments->model)].shape = shape;
    check(ingot_options_set_shape(job->options, ports_own_name(&job->ports, assignment.name), shape.rank, shape.sizes));
}

static void set_state(Job *job, Assignment assignment) {
    job->inputs[ports_require(&job->ports, assignment.name, job->arguments->model)].state = true;
    Ports outputs = model_outputs(job->model);
    check(ingot_options_set_state(job->options, ports_own_name(&job->ports, assignment.name),
                                  ports_own_name(&outputs, assignment.value)));
}

// ---- Values

static const char *expected_text(const Job *job, size_t index) {
    const ingot_port *port = job->ports.items[index];
    return shape_text(ingot_port_type_name(port), &job->inputs[index].shape, port);
}

static ingot_type input_type(const Job *job, size_t index) {
    const ingot_port *port = job->ports.items[index];
    if (ingot_port_type(port) == INGOT_TYPE_UNSUPPORTED)
        refuse("%s: the input '%s' has the unsupported type %s\nExport the model with numeric tensors as its inputs.",
               job->arguments->model, shown(ingot_port_name(port)), shown(ingot_port_type_name(port)));
    return ingot_port_type(port);
}

static _Noreturn void refuse_repeated(const Array *array, const Array *earlier) {
    refuse("%s: the input '%s' is already given by %s\nGive each input once.", array->origin, shown(array->name),
           earlier->origin);
}

static void check_data(const Job *job, size_t index, const Array *array) {
    const Input *input = &job->inputs[index];
    if (input->data.elements) refuse_repeated(array, &input->data);
    if (!shape_fits(&array->shape, &input->shape))
        refuse("%s: the input '%s' is expected as %s but given as %s\nReshape the data to fit.", array->origin,
               shown(array->name), expected_text(job, index), array_text(array));
}

// With or without TensorFlow's `:0`.
static bool names_seed(const Job *job, const char *name) {
    const char *output = flag_value(job->arguments, FLAG_GRAD), *seed = output ? format("seed/%s", output) : NULL;
    return seed && (!strcmp(name, seed) || !strcmp(name, format("%s:0", seed)) || !strcmp(format("%s:0", name), seed));
}

// Keeps the data if it is for the seed, or may be a step's target, which can have any name but an input's.
static bool keep_added(Job *job, const Array *array, const char *list) {
    bool trains = asks_for_training(job->arguments);
    if (ports_find(&job->ports, array->name) < job->ports.count || !(trains || names_seed(job, array->name)))
        return false;
    if (job->added.name && trains) ports_require(&job->ports, array->name, array->origin);
    if (job->added.name) refuse_repeated(array, &job->added);
    job->added = *array;
    job->added_list = list;
    return true;
}

static void set_data(Job *job, const Array *array, bool constant) {
    if (is_dropped(job, array->name) || (!constant && keep_added(job, array, NULL))) return;
    size_t index = ports_require(&job->ports, array->name, array->origin);
    const char *name = ingot_port_name(job->ports.items[index]);
    Input *input = &job->inputs[index];
    if (input->constant && !constant) return;
    check_data(job, index, array);
    if (input->state) {
        for (size_t i = 0; i < array->count; i++)
            if (constant || array_get(array, i) != 0)
                refuse("%s: the input '%s' is state, which starts as zero\nGive it no value, or leave out its --state.",
                       array->origin, shown(array->name));
        check(ingot_options_set_shape(job->options, name, array->shape.rank, array->shape.sizes));
        return;
    }
    input->data = array_convert(array, input_type(job, index));
    input->constant = constant;
    check((constant ? ingot_options_set_constant : ingot_options_set_sample)(
        job->options, name, input->data.type, array->shape.rank, array->shape.sizes, input->data.elements));
}

// A list takes the input's shape. The last unknown dimension takes what is left of the count, and any others are 1.
static Shape shape_for_list(Shape shape, size_t count) {
    if (shape.rank < 0) return (Shape){count != 1, {(int64_t)count}};
    int64_t *open = NULL;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.sizes[axis] >= 0) continue;
        open = &shape.sizes[axis];
        *open = 1;
    }
    size_t rest = shape_count(&shape);
    if (open && rest) *open = (int64_t)(count / rest);
    return shape;
}

static Array parse_list(const Job *job, const char *name, Words numbers) {
    const char *model = job->arguments->model;
    size_t index = ports_require(&job->ports, name, model);
    Shape shape = shape_for_list(job->inputs[index].shape, numbers.count);
    if (shape_count(&shape) != numbers.count)
        refuse("%s: the input '%s' is expected as %s but given as a list of %zu\nGive a number for each element.",
               model, shown(name), expected_text(job, index), numbers.count);
    Array array = array_create("the command line", input_type(job, index), &shape);
    for (size_t i = 0; i < numbers.count; i++) {
        Number number;
        if (!parse_number(numbers.items[i], &number) || !array_set(&array, i, number))
            refuse("%s: the input '%s' is expected as %s, which cannot hold '%s'\n"
                   "Give numbers of that type, with commas between them.",
                   model, shown(name), expected_text(job, index), shown(numbers.items[i]));
    }
    return array;
}

// NAME=1,2,3 or NAME=FILE.npy.
static void set_assigned_data(Job *job, Assignment assignment, bool constant) {
    if (is_dropped(job, assignment.name)) return;
    Words numbers = split_words(assignment.value, ',');
    Number first;
    bool is_list = !numbers.count || parse_number(numbers.items[0], &first);
    if (is_list && !constant &&
        keep_added(job, &(Array){.name = assignment.name, .origin = "the command line"}, assignment.value))
        return;
    Array array = is_list ? parse_list(job, assignment.name, numbers) : data_read_array(assignment.value);
    array.name = assignment.name;
    set_data(job, &array, constant);
}

static void set_data_argument(Job *job, const char *argument) {
    Assignment assignment = split_assignment(argument);
    if (assignment.name && !path_exists(argument)) {
        set_assigned_data(job, assignment, false);
        return;
    }
    Arrays arrays = data_read(argument, &job->ports);
    for (size_t i = 0; i < arrays.count; i++) set_data(job, &arrays.items[i], false);
}

void set_input_flags(Job *job) {
    const Words *flags = job->arguments->flags;
    job->ports = model_inputs(job->model);
    job->inputs = allocate(job->ports.count + 1, sizeof(Input));
    for (size_t i = 0; i < job->ports.count; i++) job->inputs[i].shape = port_shape(job->ports.items[i]);

    for (size_t i = 0; i < flags[FLAG_DIM].count; i++) set_dimension(job, flag_assignment(job->arguments, FLAG_DIM, i));
    for (size_t i = 0; i < flags[FLAG_SHAPE].count; i++) set_shape(job, flag_assignment(job->arguments, FLAG_SHAPE, i));
    for (size_t i = 0; i < flags[FLAG_STATE].count; i++) set_state(job, flag_assignment(job->arguments, FLAG_STATE, i));
    for (size_t i = 0; i < flags[FLAG_CONST].count; i++)
        set_assigned_data(job, flag_assignment(job->arguments, FLAG_CONST, i), true);
}

void set_input_data(Job *job) {
    const Arguments *arguments = job->arguments;
    const Words *flags = arguments->flags;
    for (size_t i = 0; i < arguments->data.count; i++) set_data_argument(job, arguments->data.items[i]);
    for (size_t i = 0; i < flags[FLAG_DIM].count; i++) choose_size(job, flag_assignment(arguments, FLAG_DIM, i));
}

// ---- The input that compiling adds

static void bind_added(Job *job, const ingot_port *port) {
    Ports own = model_inputs(job->model);
    size_t index = own.count;
    const ingot_port **items = allocate(index + 1, sizeof *items);
    memcpy(items, own.items, index * sizeof *items);
    items[index] = port;
    job->ports = ports_create(job->ports.role, items, index + 1);
    job->inputs[index] = (Input){.shape = port_shape(port)};
    if (!job->added.name) return;
    Array array =
        job->added_list ? parse_list(job, ingot_port_name(port), split_words(job->added_list, ',')) : job->added;
    array.name = job->added.name;
    check_data(job, index, &array);
    job->inputs[index].data = array_convert(&array, input_type(job, index));
}

void bind_seed(Job *job) {
    Ports inputs = entry_inputs(job->entry), own = model_inputs(job->model);
    const char *output = flag_value(job->arguments, FLAG_GRAD), *name = format("seed/%s", output);
    size_t last = ports_find(&inputs, name);
    if (last < inputs.count && ports_find(&own, name) == own.count)
        bind_added(job, inputs.items[last]);
    else if (job->added.name)
        refuse("%s: '%s' has one element, so its gradient takes no seed\nLeave out '%s'.", job->added.origin,
               shown(output), shown(job->added.name));
}

void bind_step(Job *job) {
    job->entry = first_step(job->program);
    if (step_target(job->program))
        bind_added(job, step_target(job->program));
    else if (job->added.name)
        ports_require(&job->ports, job->added.name, job->added.origin);
}
