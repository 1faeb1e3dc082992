#include "driver/options.h"

#include "driver/compilation.h"
#include "driver/error.h"
#include "output/c_names.h"

#include <string.h>

// The arguments of whichever setter is at work.
typedef struct Change {
    ingot_options *options;
    InputRequest input;
    bool is_weight; // and not an input
    ingot_type type;
    size_t bytes; // of the input's elements
    DimensionRequest dimension;
    StateRequest state;
    const char *output, *const *names;
    size_t name_count;
    const char *target, *cpu, *abi, *prefix;
} Change;

typedef struct Creation {
    Session *session;
    ingot_options **options;
} Creation;

static void create_options(void *context) {
    const Creation *creation = context;
    *creation->options = NEW(&creation->session->arena, ingot_options);
    (*creation->options)->session = creation->session;
    (*creation->options)->training.optimizer = (OptimizerSettings){OPTIMIZER_NONE, 0.9, {0.9, 0.999}, 1e-8};
}

ingot_error *ingot_options_create(ingot_options **options) {
    *options = NULL;
    Creation creation = {.options = options};
    return attempt_in_new_session(&creation.session, create_options, &creation);
}

void ingot_options_free(ingot_options *options) {
    if (options) session_destroy(options->session);
}

static const char *keep_string(ingot_options *options, const char *text) {
    return text ? arena_string(&options->session->arena, text, strlen(text)) : NULL;
}

static void store_dimension(void *context) {
    const Change *change = context;
    ImportRequest *request = &change->options->request;
    DimensionRequest dimension = change->dimension;
    dimension.name = keep_string(change->options, dimension.name);
    dimension.sizes = arena_copy(&change->options->session->arena, dimension.sizes, dimension.count, sizeof(int64_t));
    for (size_t i = 0; i < request->dimensions.count; i++) {
        if (strcmp(request->dimensions.items[i].name, dimension.name) != 0) continue;
        request->dimensions.items[i] = dimension;
        return;
    }
    ARRAY_PUSH(&change->options->session->arena, &request->dimensions, dimension);
}

ingot_error *ingot_options_set_dimension_sizes(ingot_options *options, const char *name, const int64_t *sizes,
                                               size_t count) {
    if (!count) return error_create(INGOT_ERROR_USAGE, "the dimension '%s' is given no size", name);
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] < 0) return error_create(INGOT_ERROR_USAGE, "the dimension '%s' is given a negative size", name);
        for (size_t k = 0; k < i; k++)
            if (sizes[k] == sizes[i])
                return error_create(INGOT_ERROR_USAGE, "the dimension '%s' is given a size twice\nList each once.",
                                    name);
    }
    return attempt(options->session, store_dimension, &(Change){options, .dimension = {name, sizes, count}});
}

ingot_error *ingot_options_set_dimension(ingot_options *options, const char *name, int64_t size) {
    return ingot_options_set_dimension_sizes(options, name, &size, 1);
}

static void store_state(void *context) {
    const Change *change = context;
    ImportRequest *request = &change->options->request;
    Arena *arena = &change->options->session->arena;
    StateRequest state = {arena_format(arena, "%s", change->state.input),
                          arena_format(arena, "%s", change->state.output)};
    size_t index = 0;
    while (index < request->states.count && strcmp(request->states.items[index].input, state.input) != 0) index++;
    if (index == request->states.count) ARRAY_PUSH(arena, &request->states, state);
    request->states.items[index] = state;
}

ingot_error *ingot_options_set_state(ingot_options *options, const char *input, const char *output) {
    return attempt(options->session, store_state, &(Change){options, .state = {input, output}});
}

static void store_gradient(void *context) {
    const Change *change = context;
    ingot_options *options = change->options;
    GradientRequest gradient = {.output = keep_string(options, change->output)};
    for (size_t i = 0; i < change->name_count; i++)
        ARRAY_PUSH(&options->session->arena, &gradient.sources, keep_string(options, change->names[i]));
    options->gradient = gradient;
}

ingot_error *ingot_options_set_gradient(ingot_options *options, const char *output, const char *const *names,
                                        size_t count) {
    if (!output != !count)
        return error_create(INGOT_ERROR_USAGE, "a gradient needs both an output and at least one input or weight");
    return attempt(options->session, store_gradient,
                   &(Change){options, .output = output, .names = names, .name_count = count});
}

size_t options_find_input(const ingot_options *options, const char *name) {
    const size_t *position = map_get(&options->input_positions, name, strlen(name));
    return position ? *position : options->request.inputs.count;
}

static void store_input(void *context) {
    const Change *change = context;
    ingot_options *options = change->options;
    Arena *arena = &options->session->arena;
    InputRequest input = change->input;
    input.name = keep_string(options, input.name);
    if (change->type != INGOT_TYPE_UNSUPPORTED) input.elements = arena_copy(arena, input.elements, change->bytes, 1);

    size_t count = options->request.inputs.count, index = options_find_input(options, input.name);
    if (index == options->element_types.count) ARRAY_PUSH(arena, &options->element_types, change->type);
    if (index == count) {
        options->input_positions.arena = arena;
        ARRAY_PUSH(arena, &options->request.inputs, input);
        options->request.inputs.count--; // until nothing more can fail
        map_set(&options->input_positions, input.name, strlen(input.name), arena_copy(arena, &index, 1, sizeof index));
        options->request.inputs.count++;
    }
    options->element_types.items[index] = change->type;
    options->request.inputs.items[index] = input;
}

static void store_weight(void *context) {
    const Change *change = context;
    ImportRequest *request = &change->options->request;
    Arena *arena = &change->options->session->arena;
    WeightRequest weight = {arena_format(arena, "%s", change->input.name), element_of_type(change->type),
                            change->input.rank,
                            .elements = arena_copy(arena, change->input.elements, change->bytes, 1)};
    memcpy(weight.sizes, change->input.sizes, sizeof weight.sizes);
    size_t index = 0;
    while (index < request->weights.count && strcmp(request->weights.items[index].name, weight.name) != 0) index++;
    if (index == request->weights.count) ARRAY_PUSH(arena, &request->weights, weight);
    request->weights.items[index] = weight;
}

static ingot_error *set_input(Change change, int rank, const int64_t *dimensions) {
    const char *name = change.input.name, *role = change.is_weight ? "weight" : "input";
    if (rank < 0 || rank > MAX_RANK)
        return error_create(rank < 0 ? INGOT_ERROR_USAGE : INGOT_ERROR_REFUSED,
                            "the %s '%s' is given rank %d\nIngot takes ranks from 0 to %d.", role, name, rank,
                            MAX_RANK);
    change.input.has_shape = true;
    change.input.rank = rank;
    change.bytes = ingot_type_size(change.type);
    for (int axis = 0; axis < rank; axis++) {
        if (dimensions[axis] < 0)
            return error_create(INGOT_ERROR_USAGE, "the %s '%s' is given a negative size", role, name);
        change.input.sizes[axis] = dimensions[axis];
        if (__builtin_mul_overflow(change.bytes, dimensions[axis], &change.bytes)) change.bytes = SIZE_MAX;
    }
    if (change.bytes && !change.input.elements)
        return error_create(INGOT_ERROR_USAGE, "the %s '%s' is given no elements", role, name);
    return attempt(change.options->session, change.is_weight ? store_weight : store_input, &change);
}

static ingot_error *set_input_with_elements(Change change, int rank, const int64_t *dimensions) {
    if (ingot_type_size(change.type)) return set_input(change, rank, dimensions);
    return error_create(INGOT_ERROR_USAGE, "'%s' is given an unsupported type", change.input.name);
}

ingot_error *ingot_options_set_shape(ingot_options *options, const char *input, int rank, const int64_t *dimensions) {
    return set_input((Change){options, .input.name = input}, rank, dimensions);
}

ingot_error *ingot_options_set_constant(ingot_options *options, const char *input, ingot_type type, int rank,
                                        const int64_t *dimensions, const void *elements) {
    Change change = {options, {.name = input, .elements = elements, .constant = true}, .type = type};
    return set_input_with_elements(change, rank, dimensions);
}

ingot_error *ingot_options_set_weight(ingot_options *options, const char *name, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements) {
    Change change = {options, {.name = name, .elements = elements}, .is_weight = true, .type = type};
    return set_input_with_elements(change, rank, dimensions);
}

ingot_error *ingot_options_set_sample(ingot_options *options, const char *input, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements) {
    Change change = {options, {.name = input, .elements = elements}, .type = type};
    return set_input_with_elements(change, rank, dimensions);
}

static void store_target(void *context) {
    const Change *change = context;
    choose_machine(change->options->session, change->target, change->cpu);
    const char *target = keep_string(change->options, change->target);
    change->options->cpu = keep_string(change->options, change->cpu);
    change->options->target = target;
}

ingot_error *ingot_options_set_target(ingot_options *options, const char *target, const char *cpu) {
    Session *session = options->session;
    if (session_attempt(session, store_target, &(Change){options, .target = target, .cpu = cpu})) return NULL;
    return error_create(session->failure == FAILURE_MEMORY ? INGOT_ERROR_MEMORY : INGOT_ERROR_USAGE, "%s",
                        session->message);
}

static void store_abi(void *context) {
    const Change *change = context;
    change->options->abi = keep_string(change->options, change->abi);
}

ingot_error *ingot_options_set_abi(ingot_options *options, const char *abi) {
    return attempt(options->session, store_abi, &(Change){options, .abi = abi});
}

static void store_prefix(void *context) {
    const Change *change = context;
    change->options->prefix = keep_string(change->options, change->prefix);
}

ingot_error *ingot_options_set_prefix(ingot_options *options, const char *prefix) {
    if (prefix && !is_c_identifier(prefix))
        return error_create(INGOT_ERROR_USAGE,
                            "the prefix '%s' is not a C identifier\nUse letters, digits and '_', with no digit first.",
                            prefix);
    return attempt(options->session, store_prefix, &(Change){options, .prefix = prefix});
}

ingot_error *ingot_options_set_fp(ingot_options *options, ingot_fp mode) {
    if (mode != INGOT_FP_FAST && mode != INGOT_FP_STRICT)
        return error_create(INGOT_ERROR_USAGE, "%d is not a floating-point mode", (int)mode);
    options->strict = mode == INGOT_FP_STRICT;
    return NULL;
}

ingot_error *ingot_options_set_soft_float(ingot_options *options, bool soft) {
    options->soft_float = soft;
    return NULL;
}

ingot_error *ingot_options_set_winograd(ingot_options *options, bool allow) {
    options->no_winograd = !allow;
    return NULL;
}

ingot_error *ingot_options_set_threads(ingot_options *options, int threads) {
    enum { MAX_THREADS = 1024 };
    if (threads < 1 || threads > MAX_THREADS)
        return error_create(INGOT_ERROR_USAGE, "the number of threads is out of range\nGive one from 1 to %d.",
                            MAX_THREADS);
    options->threads = threads;
    return NULL;
}

ingot_error *ingot_options_set_interpret(ingot_options *options, bool interpret) {
    options->interpret = interpret;
    return NULL;
}

ingot_error *ingot_options_set_resolver(ingot_options *options, ingot_resolver *resolver, void *context) {
    options->resolver = resolver;
    options->resolver_context = context;
    return NULL;
}

ingot_error *ingot_options_set_weight_cache(ingot_options *options, ingot_weight_cache *cache) {
    options->weight_cache = cache;
    return NULL;
}

ingot_error *ingot_options_set_launcher(ingot_options *options, ingot_launcher *launcher, void *context) {
    options->launcher = launcher;
    options->launcher_context = context;
    return NULL;
}

ingot_error *ingot_options_set_verify(ingot_options *options, bool verify) {
    options->verify = verify;
    return NULL;
}

ingot_error *ingot_options_set_remarks(ingot_options *options, ingot_remark_handler *handler, void *context) {
    options->on_remark = handler;
    options->remark_context = context;
    return NULL;
}

ingot_error *ingot_options_set_file_handler(ingot_options *options, ingot_file_handler *handler, void *context) {
    options->request.watcher = (FileWatcher){handler, context};
    return NULL;
}

ingot_error *ingot_options_set_step_handler(ingot_options *options, ingot_step_handler *handler, void *context) {
    options->on_step = handler;
    options->step_context = context;
    return NULL;
}

ingot_error *ingot_options_set_kernel_handler(ingot_options *options, ingot_kernel_handler *handler, void *context) {
    options->on_kernel = handler;
    options->kernel_context = context;
    return NULL;
}

ingot_error *ingot_options_set_omit_weights(ingot_options *options, bool omit) {
    options->omit_weights = omit;
    return NULL;
}
