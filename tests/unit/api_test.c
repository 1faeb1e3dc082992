// The public API, as a program that embeds Ingot uses it.
#include "api_support.h"

#include <stdlib.h>
#include <string.h>

static const char source[] = "export function @main(%x: f32[2,2], %y: f32[2,2]) -> (sum: f32[2,2]) {\n"
                             "    %sum = add %x, %y\n"
                             "    return %sum\n"
                             "}\n";

static ingot_model *open_text(const char *text) {
    ingot_model *model;
    assert_success(ingot_model_from_memory(text, strlen(text), "text.ir", &model));
    return model;
}

static void assert_adds(const ingot_program *program) {
    const float x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40}, expected[] = {11, 22, 33, 44};
    float sum[4];
    void *context = malloc(ingot_program_context_size(program));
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_a_model),
        cmocka_unit_test(runs_compiled_and_interpreted),
        cmocka_unit_test(reports_a_status),
        cmocka_unit_test(tells_kinds_of_error_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
