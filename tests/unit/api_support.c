#include "api_support.h"

#include <stdlib.h>
#include <string.h>

void assert_success(ingot_error *error) {
    if (error) fail_msg("%s", ingot_error_message(error));
}

void assert_error(ingot_error *error, ingot_error_kind kind, const char *expected) {
    if (!error) fail_msg("no error, instead of: %s", expected);
    if (!strstr(ingot_error_message(error), expected)) fail_msg("%s", ingot_error_message(error));
    assert_int_equal(ingot_error_get_kind(error), kind);
    ingot_error_free(error);
}

static size_t port_size(const ingot_port *port) {
    size_t size = ingot_type_size(ingot_port_type(port));
    for (int axis = 0; axis < ingot_port_rank(port); axis++) size *= (size_t)ingot_port_dimension(port, axis);
    return size;
}

// Not by `malloc`, which a test may make fail.
static void *zeros(size_t size) {
    size = size / 64 * 64 + 64;
    return memset(aligned_alloc(64, size), 0, size);
}

static void *input_for(const ingot_port *port) {
    float *input = zeros(port_size(port));
    for (size_t i = 0; ingot_port_type(port) == INGOT_TYPE_FLOAT32 && i < port_size(port) / sizeof *input; i++)
        input[i] = (float)(i % 7 + 1) / 8;
    return input;
}

ingot_error *run_and_hash(const ingot_program *program, uint64_t *hash) {
    const ingot_entry *entry = ingot_program_entry(program, 0);
    size_t inputs = ingot_entry_input_count(entry), count = inputs + ingot_entry_output_count(entry);
    void *context = zeros(ingot_program_context_size(program)), **buffers = zeros(count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        buffers[i] = i < inputs ? input_for(ingot_entry_input(entry, i))
                                : zeros(port_size(ingot_entry_output(entry, i - inputs)));
    ingot_error *error = ingot_program_init(program, context);
    if (!error) error = ingot_entry_run(entry, context, (const void *const *)buffers, buffers + inputs);
    *hash = 0;
    for (size_t i = inputs; i < count; i++)
        *hash = hash_bytes(*hash, buffers[i], port_size(ingot_entry_output(entry, i - inputs)));
    for (size_t i = 0; i < count; i++) free(buffers[i]);
    free(buffers);
    free(context);
    return error;
}

// Gives 100 from behind an address in data, 10 from a literal and 1000 from a float, as a struct's field.
static void build_start(ingot_builder *builder) {
    ingot_block entry = ingot_builder_add_function(builder, "the start", INGOT_LINKAGE_LOCAL);
    ingot_builder_add_result(builder, entry, NULL, "$pair");
    ingot_value table = OP(entry, "address", NULL, NONE, ATTRIBUTE(.name = "table"));
    ingot_value place = OP(entry, "load", "ptr", &table, 1, NONE), hundred = OP(entry, "load", "i32", &place, 1, NONE);
    ingot_value lanes = ingot_builder_add_literal(builder, entry, "i32x4", (int32_t[]){1, 2, 10, 4}, 4);
    ingot_value ten = OP(entry, "extract", NULL, &lanes, 1, ATTRIBUTE(.integer = 2));
    ingot_value sum = OP(entry, "add", NULL, VALUES(hundred, ten), NONE);
    ingot_value thousand = ingot_builder_add_float(builder, entry, "i32", 1000.5);
    sum = OP(entry, "add", NULL, VALUES(sum, thousand), NONE);
    ingot_value pair = OP(entry, "aggregate", "$pair", VALUES(place, sum), NONE);
    OP(entry, "return", NULL, &pair, 1, NONE);

    ingot_data pointers = ingot_builder_add_data(builder, "table", INGOT_LINKAGE_LOCAL, false, 0);
    ingot_data numbers = ingot_builder_add_data(builder, "numbers", INGOT_LINKAGE_EXPORT, true, 16);
    ingot_builder_add_address(builder, pointers, "numbers", 12);
    ingot_builder_add_elements(builder, pointers, "ptr", NULL, 2);
    ingot_builder_add_elements(builder, numbers, "i16", NULL, 4);
    ingot_builder_add_elements(builder, numbers, "i32", (int32_t[]){-1, 100}, 2);
}

void build_counter(ingot_builder *builder) {
    ingot_builder_add_type(builder, "$pair = {place: ptr, sum: i32}");
    ingot_block entry = ingot_builder_add_function(builder, "count", INGOT_LINKAGE_EXPORT);
    ingot_block loop = ingot_builder_add_block(builder, entry), done = ingot_builder_add_block(builder, loop);
    ingot_value n = ingot_builder_add_parameter(builder, entry, "n", "i32");
    ingot_builder_add_result(builder, entry, "total", "i32");
    ingot_value pair = OP(entry, "call", NULL, NONE, ATTRIBUTE(.name = "the start"));
    ingot_value start = OP(entry, "field", NULL, &pair, 1, ATTRIBUTE(.name = "sum"));
    OP(entry, "switch", NULL, &n, 1, ATTRIBUTE(.items = (int64_t[]){0}, .count = 1));
    ingot_value zero = ingot_builder_add_integer(builder, entry, "i32", 0);
    ingot_builder_add_edge(builder, entry, done, &start, 1);
    ingot_builder_add_edge(builder, entry, loop, VALUES(zero, start));

    build_start(builder);

    ingot_value i = ingot_builder_add_parameter(builder, loop, NULL, "i32");
    ingot_value total = ingot_builder_add_parameter(builder, loop, NULL, "i32");
    ingot_value one = ingot_builder_add_integer(builder, loop, "i32", 1);
    ingot_value sum = OP(loop, "add", NULL, VALUES(total, i), NONE), next = OP(loop, "add", NULL, VALUES(i, one), NONE);
    ingot_value more = OP(loop, "lt", NULL, VALUES(next, n), NONE);
    OP(loop, "branch", NULL, &more, 1, NONE);
    ingot_builder_add_edge(builder, loop, loop, VALUES(next, sum));
    ingot_builder_add_edge(builder, loop, done, &sum, 1);

    ingot_value result = ingot_builder_add_parameter(builder, done, NULL, "i32");
    OP(done, "return", NULL, &result, 1, NONE);
}
