// The setters for what a model names: the sizes of its dimensions, its inputs' shapes and values, its state and
// weights.
#include "driver/error.h"
#include "driver/options.h"

#include <string.h>

// The arguments of whichever setter is at work.
typedef struct Change {
    ingot_options *options;
    DimensionRequest dimension;
    StateRequest state;
    InputRequest tensor; // an input or a weight
    bool is_weight;
    ingot_type type; // unsupported if only a shape is given
    size_t bytes;    // of the elements
} Change;

static Arena *arena_of(const Change *change) { return &change->options->session->arena; }

// Unlike the other options' texts, these are never null.
static const char *copy_name(Arena *arena, const char *name) { return arena_string(arena, name, strlen(name)); }

// Puts `item` in the place of the one whose string `key` is the same, or else at the end.
#define PUT_BY_KEY(arena, array, key, item)                                                                            \
    do {                                                                                                               \
        size_t place = 0;                                                                                              \
        while (place < (array)->count && strcmp((array)->items[place].key, (item).key) != 0) place++;                  \
        if (place == (array)->count) ARRAY_PUSH(arena, array, item);                                                   \
        (array)->items[place] = (item);                                                                                \
    } while (0)

// ---- Dimensions and state

static void store_dimension(void *context) {
    const Change *change = context;
    Arena *arena = arena_of(change);
    DimensionRequest dimension = change->dimension;
    dimension.name = copy_name(arena, dimension.name);
    dimension.sizes = arena_copy(arena, dimension.sizes, dimension.count, sizeof *dimension.sizes);
    PUT_BY_KEY(arena, &change->options->request.dimensions, name, dimension);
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
    Arena *arena = arena_of(change);
    StateRequest state = {copy_name(arena, change->state.input), copy_name(arena, change->state.output)};
    PUT_BY_KEY(arena, &change->options->request.states, input, state);
}

ingot_error *ingot_options_set_state(ingot_options *options, const char *input, const char *output) {
    return attempt(options->session, store_state, &(Change){options, .state = {input, output}});
}

// ---- Inputs and weights

size_t options_find_input(const ingot_options *options, const char *name) {
    const size_t *position = map_get(&options->input_positions, name, strlen(name));
    return position ? *position : options->request.inputs.count;
}

static void store_input(void *context) {
    const Change *change = context;
    ingot_options *options = change->options;
    Arena *arena = arena_of(change);
    InputRequest input = change->tensor;
    input.name = copy_name(arena, input.name);
    if (change->type != INGOT_TYPE_UNSUPPORTED) input.elements = arena_copy(arena, input.elements, change->bytes, 1);

    size_t count = options->request.inputs.count, index = options_find_input(options, input.name);
    if (index == options->element_types.count) ARRAY_PUSH(arena, &options->element_types, change->type);
    if (index == count) {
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
    Arena *arena = arena_of(change);
    const InputRequest *given = &change->tensor;
    WeightRequest weight = {copy_name(arena, given->name), element_of_type(change->type), given->rank,
                            .elements = arena_copy(arena, given->elements, change->bytes, 1)};
    memcpy(weight.sizes, given->sizes, sizeof weight.sizes);
    PUT_BY_KEY(arena, &change->options->request.weights, name, weight);
}

static ingot_error *set_tensor(Change change, int rank, const int64_t *dimensions) {
    const char *name = change.tensor.name, *role = change.is_weight ? "weight" : "input";
    if (rank < 0 || rank > MAX_RANK)
        return error_create(rank < 0 ? INGOT_ERROR_USAGE : INGOT_ERROR_REFUSED,
                            "the %s '%s' is given rank %d\nIngot takes ranks from 0 to %d.", role, name, rank,
                            MAX_RANK);
    change.tensor.has_shape = true;
    change.tensor.rank = rank;
    change.bytes = ingot_type_size(change.type);
    for (int axis = 0; axis < rank; axis++) {
        if (dimensions[axis] < 0)
            return error_create(INGOT_ERROR_USAGE, "the %s '%s' is given a negative size", role, name);
        change.tensor.sizes[axis] = dimensions[axis];
        if (__builtin_mul_overflow(change.bytes, dimensions[axis], &change.bytes)) change.bytes = SIZE_MAX;
    }
    if (change.bytes && !change.tensor.elements)
        return error_create(INGOT_ERROR_USAGE, "the %s '%s' is given no elements", role, name);
    return attempt(change.options->session, change.is_weight ? store_weight : store_input, &change);
}

static ingot_error *set_tensor_with_elements(Change change, int rank, const int64_t *dimensions) {
    if (ingot_type_size(change.type)) return set_tensor(change, rank, dimensions);
    return error_create(INGOT_ERROR_USAGE, "'%s' is given an unsupported type", change.tensor.name);
}

ingot_error *ingot_options_set_shape(ingot_options *options, const char *input, int rank, const int64_t *dimensions) {
    return set_tensor((Change){options, .tensor.name = input}, rank, dimensions);
}

ingot_error *ingot_options_set_constant(ingot_options *options, const char *input, ingot_type type, int rank,
                                        const int64_t *dimensions, const void *elements) {
    Change change = {options, .tensor = {.name = input, .elements = elements, .constant = true}, .type = type};
    return set_tensor_with_elements(change, rank, dimensions);
}

ingot_error *ingot_options_set_weight(ingot_options *options, const char *name, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements) {
    Change change = {options, .tensor = {.name = name, .elements = elements}, .is_weight = true, .type = type};
    return set_tensor_with_elements(change, rank, dimensions);
}

ingot_error *ingot_options_set_sample(ingot_options *options, const char *input, ingot_type type, int rank,
                                      const int64_t *dimensions, const void *elements) {
    Change change = {options, .tensor = {.name = input, .elements = elements}, .type = type};
    return set_tensor_with_elements(change, rank, dimensions);
}
