// The public API, as a program that embeds Ingot uses it.
#include "ingot.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char source[] = "export function @main(%x: f32[2,2], %y: f32[2,2]) -> (sum: f32[2,2]) {\n"
                             "    %sum = add %x, %y\n"
                             "    return %sum\n"
                             "}\n";

// The linker sends the library's allocations here. The one that brings the count to 0 fails.
static long allocations_left;
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size) { return --allocations_left ? __real_malloc(size) : NULL; }
void *__wrap_calloc(size_t count, size_t size) { return --allocations_left ? __real_calloc(count, size) : NULL; }

static void assert_success(ingot_error *error) {
    if (error) fail_msg("%s", ingot_error_message(error));
}

static void assert_error(ingot_error *error, ingot_error_kind kind, const char *expected) {
    assert_non_null(error);
    if (!strstr(ingot_error_message(error), expected)) fail_msg("%s", ingot_error_message(error));
    assert_int_equal(ingot_error_get_kind(error), kind);
    ingot_error_free(error);
}

static ingot_model *open_text(const char *text) {
    ingot_model *model;
    assert_success(ingot_model_from_memory(text, strlen(text), "text.ir", &model));
    return model;
}

static void assert_adds(const ingot_program *program) {
    const float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40}, expected[] = {11, 22, 33, 44};
    float sum[4];
    void *context = __real_malloc(ingot_program_context_size(program));
    assert_success(ingot_program_init(program, context));
    assert_success(ingot_entry_run(ingot_program_entry(program, 0), context, (const void *[]){x, y}, (void *[]){sum}));
    assert_memory_equal(sum, expected, sizeof sum);
    free(context);
}

static void describes_a_model(void **state) {
    ingot_model *model = open_text(source);
    assert_int_equal(ingot_model_input_count(model), 2);
    assert_null(ingot_model_input(model, 2));
    const ingot_port *port = ingot_model_output(model, 0);
    assert_string_equal(ingot_port_name(port), "sum");
    assert_int_equal(ingot_port_type(port), INGOT_TYPE_FLOAT32);
    assert_int_equal(ingot_port_rank(port), 2);
    assert_int_equal(ingot_port_dimension(port, 1), 2);
    assert_int_equal(ingot_port_dimension(port, 2), -1);
    assert_string_equal(ingot_model_operator_name(model, 0), "add");
    assert_null(ingot_model_operator_name(model, 1));
    ingot_model_free(model);
}

static void runs_compiled_and_interpreted(void **state) {
    ingot_model *model = open_text(source);
    for (int interpret = 0; interpret <= 1; interpret++) {
        ingot_options *options;
        ingot_program *program;
        assert_success(ingot_options_create(&options));
        assert_success(ingot_options_set_interpret(options, interpret));
        assert_success(ingot_compile(model, options, &program));
        ingot_options_free(options);
        assert_int_equal(ingot_program_entry_count(program), 1);
        assert_string_equal(ingot_entry_name(ingot_program_entry(program, 0)), "run");
        assert_adds(program);
        ingot_program_free(program);
    }
    ingot_model_free(model);
}

static void reports_a_status(void **state) {
    ingot_model *model = open_text("export function @main(%x: f32[2], %i: i32[1]) -> (y: f32[1]) {\n"
                                   "    %y: f32[1] = gather [0] %x, %i\n"
                                   "    return %y\n"
                                   "}\n");
    ingot_program *program;
    assert_success(ingot_compile(model, NULL, &program));
    void *context = malloc(ingot_program_context_size(program));
    assert_success(ingot_program_init(program, context));
    const void *inputs[] = {(float[]){1, 2}, (int32_t[]){2}};
    ingot_error *error = ingot_entry_run(ingot_program_entry(program, 0), context, inputs, (void *[]){(float[1]){0}});
    assert_non_null(error);
    assert_int_equal(ingot_error_status(error), 1);
    assert_error(error, INGOT_ERROR_STATUS, "text.ir: the model stopped with status 1: an index is out of range");
    free(context);
    ingot_program_free(program);
    ingot_model_free(model);
}

static void tells_kinds_of_error_apart(void **state) {
    ingot_model *model = open_text(source), *missing = model;
    assert_error(ingot_model_from_file("no such model", &missing), INGOT_ERROR_REFUSED, "no such model");
    assert_null(missing);
    assert_error(ingot_model_from_memory(NULL, 0, "nothing", &missing), INGOT_ERROR_REFUSED, "empty");

    ingot_options *options;
    assert_success(ingot_options_create(&options));
    assert_error(ingot_options_set_target(options, "vax", NULL), INGOT_ERROR_USAGE, "vax");
    assert_error(ingot_options_set_prefix(options, "a b"), INGOT_ERROR_USAGE, "not a C identifier");
    assert_error(ingot_options_set_shape(options, "x", 1, (int64_t[]){-1}), INGOT_ERROR_USAGE, "negative");
    assert_error(ingot_options_set_fp(options, (ingot_fp)7), INGOT_ERROR_USAGE, "mode");
    char *text;
    assert_error(ingot_ir_until(model, options, "nothing", &text), INGOT_ERROR_USAGE, "unknown pass");

    ingot_program *program;
    assert_success(ingot_options_set_sample(options, "x", INGOT_TYPE_INT8, 2, (int64_t[]){2, 2}, "abcd"));
    assert_error(ingot_compile(model, options, &program), INGOT_ERROR_REFUSED, "expected as float32 but given as int8");
    assert_success(ingot_options_set_shape(options, "x", 2, (int64_t[]){2, 2}));
    assert_success(ingot_compile(model, options, &program));
    ingot_program_free(program);
    ingot_options_free(options);
    ingot_model_free(model);
}

static ingot_error *use_everything(const char *object) {
    ingot_model *model = NULL;
    ingot_options *options = NULL;
    ingot_program *program = NULL;
    char *text = NULL;
    ingot_error *error = ingot_model_from_memory(source, strlen(source), "text.ir", &model);
    if (!error) error = ingot_options_create(&options);
    if (!error) error = ingot_options_set_target(options, NULL, "native");
    if (!error) error = ingot_ir_after(model, options, NULL, 0, &text);
    if (!error) error = ingot_compile(model, options, &program);
    if (!error) assert_adds(program);
    if (!error) error = ingot_build(model, options, object);
    ingot_text_free(text);
    ingot_program_free(program);
    ingot_options_free(options);
    ingot_model_free(model);
    return error;
}

// A build with sanitizers also sees whether anything leaks.
static void survives_each_failed_allocation(void **state) {
    char folder[] = "api_test.XXXXXX", object[64], header[64];
    assert_non_null(mkdtemp(folder));
    snprintf(object, sizeof object, "%s/m.o", folder);
    snprintf(header, sizeof header, "%s/m.h", folder);
    long failures = 0;
    for (ingot_error *error; allocations_left = failures + 1, (error = use_everything(object)); failures++)
        assert_error(error, INGOT_ERROR_MEMORY, "out of memory");
    assert_true(allocations_left > 0);
    allocations_left = 0;
    assert_true(failures >= 10);
    assert_int_equal(remove(object), 0);
    assert_int_equal(remove(header), 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_a_model),
        cmocka_unit_test(runs_compiled_and_interpreted),
        cmocka_unit_test(reports_a_status),
        cmocka_unit_test(tells_kinds_of_error_apart),
        cmocka_unit_test(survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
