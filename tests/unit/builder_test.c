// Building IR through the public API.
#include "api_support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ingot_builder *create(void) {
    ingot_builder *builder;
    assert_success(ingot_builder_create("made", &builder));
    return builder;
}

static ingot_model *finish(ingot_builder *builder) {
    ingot_model *model;
    assert_success(ingot_builder_finish(builder, &model));
    ingot_builder_free(builder);
    return model;
}

static void run(ingot_model *model, const ingot_options *options, const void *const *inputs, void *output) {
    ingot_program *program;
    assert_success(ingot_compile(model, options, &program));
    void *context = malloc(ingot_program_context_size(program) + 1);
    assert_success(ingot_program_init(program, context));
    assert_success(ingot_entry_run(ingot_program_entry(program, 0), context, inputs, &output));
    free(context);
    ingot_program_free(program);
    ingot_model_free(model);
}

static void builds_functions_and_data(void **state) {
    ingot_builder *builder = create();
    build_counter(builder);
    int32_t total;
    run(finish(builder), NULL, (const void *[]){&(int32_t){5}}, &total);
    assert_int_equal(total, 1120);
}

static void one_model_serves_every_target(void **state) {
    ingot_builder *builder = create();
    build_counter(builder);
    ingot_model *model = finish(builder);
    const char *cases[][2] = {{"386", "hex \"0000000000000000\"\n"},
                              {"s390x", "hex \"0000000000000000ffffffff00000064\""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ingot_options *options;
        char *text;
        assert_success(ingot_options_create(&options));
        assert_success(ingot_options_set_target(options, cases[i][0], NULL));
        assert_success(ingot_ir_after(model, options, NULL, 0, &text));
        if (!strstr(text, cases[i][1])) fail_msg("%s", text);
        assert_success(ingot_build(model, options, "builder_test.so"));
        assert_int_equal(remove("builder_test.so") | remove("builder_test.h"), 0);
        ingot_text_free(text);
        ingot_options_free(options);
    }
    ingot_model_free(model);
}

static void builds_a_model_of_tensors(void **state) {
    ingot_builder *builder = create();
    ingot_block graph = ingot_builder_add_function(builder, "main", INGOT_LINKAGE_EXPORT);
    ingot_value x = ingot_builder_add_parameter(builder, graph, "in \"put\"\n", "f32[2,2]");
    ingot_builder_add_result(builder, graph, "sums:0", "f32[2]");
    ingot_value weights = ingot_builder_add_literal(builder, graph, "f32[2,3]", (float[]){1, 2, 3, 4, 5, 6}, 6);
    ingot_value product = OP(graph, "matmul", "f32[2,3]", VALUES(x, weights), NONE);
    ingot_value half = ingot_builder_add_float(builder, graph, "f32[2,3]", 0.5);
    ingot_value scaled = OP(graph, "mul", NULL, VALUES(product, half), NONE);
    ingot_attribute attributes[] = {{.name = "add"}, {.items = (int64_t[]){1}, .count = 1}};
    ingot_value sums = OP(graph, "reduce", "f32[2]", &scaled, 1, attributes, 2);
    OP(graph, "return", NULL, &sums, 1, NONE);
    ingot_model *model = finish(builder);
    assert_true(ingot_model_has_graph(model));
    assert_string_equal(ingot_port_name(ingot_model_input(model, 0)), "in \"put\"\n");
    assert_string_equal(ingot_port_name(ingot_model_output(model, 0)), "sums:0");
    float output[2];
    run(model, NULL, (const void *[]){(float[]){1, 0, 2, 2}}, output);
    assert_memory_equal(output, ((float[]){3, 21}), sizeof output);
}

static uintptr_t resolve(void *context, const char *name) { return strcmp(name, "sprintf") ? 0 : (uintptr_t)sprintf; }

static void calls_a_variadic_function(void **state) {
    ingot_builder *builder = create();
    ingot_block external = ingot_builder_add_function(builder, "sprintf", INGOT_LINKAGE_EXTERN);
    ingot_builder_add_parameter(builder, external, "text", "ptr");
    ingot_builder_add_parameter(builder, external, NULL, "ptr");
    ingot_builder_add_parameter(builder, external, NULL, "...");
    ingot_builder_add_result(builder, external, NULL, "i32");
    ingot_builder_add_elements(builder, ingot_builder_add_data(builder, "format", INGOT_LINKAGE_LOCAL, false, 0), "u8",
                               "%g", 3);
    ingot_block entry = ingot_builder_add_function(builder, "show", INGOT_LINKAGE_EXPORT);
    ingot_value text = ingot_builder_add_parameter(builder, entry, NULL, "ptr");
    ingot_value format = OP(entry, "address", NULL, NONE, ATTRIBUTE(.name = "format"));
    ingot_value number = ingot_builder_add_float(builder, entry, "f64", -2.5);
    OP(entry, "call", NULL, VALUES(text, format, number), ATTRIBUTE(.name = "sprintf"));
    OP(entry, "return", NULL, NONE, NONE);
    ingot_options *options;
    assert_success(ingot_options_create(&options));
    assert_success(ingot_options_set_resolver(options, resolve, NULL));
    char shown[16];
    run(finish(builder), options, (const void *[]){&(uint64_t){(uintptr_t)shown}}, NULL);
    assert_string_equal(shown, "-2.5");
    ingot_options_free(options);
}

// Makes a mistake in `f(x: f32, p: ptr)`, beside an external `g(y: f32)`.
#define MISTAKE(kind, message, ...)                                                                                    \
    do {                                                                                                               \
        ingot_builder *builder = create();                                                                             \
        ingot_block f = ingot_builder_add_function(builder, "f", INGOT_LINKAGE_EXPORT);                                \
        ingot_block g = ingot_builder_add_function(builder, "g", INGOT_LINKAGE_EXTERN);                                \
        __attribute__((unused)) ingot_value x = ingot_builder_add_parameter(builder, f, "x", "f32"),                   \
                                            p = ingot_builder_add_parameter(builder, f, "p", "ptr"),                   \
                                            y = ingot_builder_add_parameter(builder, g, "y", "f32");                   \
        __VA_ARGS__;                                                                                                   \
        OP(f, "return", NULL, NONE, NONE);                                                                             \
        ingot_model *model;                                                                                            \
        assert_error(ingot_builder_finish(builder, &model), INGOT_ERROR_##kind, message);                              \
        assert_null(model);                                                                                            \
        ingot_builder_free(builder);                                                                                   \
    } while (0)

static void reports_the_first_mistake(void **state) {
    MISTAKE(USAGE, "made: ingot_builder_add_op: there is no op 'ad'", OP(f, "ad", NULL, NONE, NONE),
            OP(f, "su", NULL, NONE, NONE));
    MISTAKE(USAGE, "operands: 1\nIts form is: ", OP(f, "add", NULL, &x, 1, NONE));
    MISTAKE(USAGE, "number of attributes: 0", OP(f, "extract", NULL, &x, 1, NONE));
    MISTAKE(USAGE, "values are null", OP(f, "neg", NULL, NULL, 1, NONE));
    MISTAKE(USAGE, "has no value 99", OP(f, "neg", NULL, VALUES({99}), NONE));
    MISTAKE(USAGE, "has no block 0", OP((ingot_block){0}, "neg", NULL, &x, 1, NONE));
    MISTAKE(USAGE, "value 3 belongs to @g, not to @f", OP(f, "neg", NULL, &y, 1, NONE));
    MISTAKE(USAGE, "@g is external", OP(g, "neg", NULL, &y, 1, NONE));
    MISTAKE(USAGE, "ingot_builder_add_integer", OP(f, "const", "i32", NONE, ATTRIBUTE(.integer = 1)));
    MISTAKE(USAGE, "symbol's name is missing", OP(f, "address", NULL, NONE, ATTRIBUTE(.integer = 1)));
    MISTAKE(USAGE, "expected a type", ingot_builder_add_integer(builder, f, "int", 1));
    MISTAKE(USAGE, "the end of the type", ingot_builder_add_integer(builder, f, "i32 = const 1\n%9: i32", 1));
    MISTAKE(USAGE, "has 4 elements, not 3", ingot_builder_add_literal(builder, f, "u8x4", "abc", 3));
    MISTAKE(USAGE, "has not ended", ingot_builder_add_edge(builder, f, f, NONE));
    MISTAKE(USAGE, "cannot follow the 'return'", OP(f, "return", NULL, NONE, NONE));
    MISTAKE(REFUSED, "block 3 of @f has no end", ingot_builder_add_block(builder, f));
    MISTAKE(REFUSED, "'add' cannot take (f32, ptr)", OP(f, "add", NULL, VALUES(x, p), NONE));
    MISTAKE(REFUSED, "%4 = add %1, %2", OP(f, "add", NULL, VALUES(x, p), NONE));
    MISTAKE(REFUSED, "do not decide the type", OP(f, "load", NULL, &p, 1, NONE));
    MISTAKE(REFUSED, "'@h' is not defined", OP(f, "call", NULL, NONE, ATTRIBUTE(.name = "h")));
    MISTAKE(REFUSED, "'@f' is already defined", ingot_builder_add_data(builder, "f", INGOT_LINKAGE_LOCAL, false, 0));

    ingot_model *model;
    build_counter(NULL);
    assert_error(ingot_builder_finish(NULL, &model), INGOT_ERROR_USAGE, "null");
}

// Any op on any values of any types is refused or compiled, and is never a bug of Ingot's.
static void survives_random_calls(void **state) {
    static const char *const types[] = {"f32",        "i32",    "ptr",   "bool",    "i32x4",
                                        "{i32, f32}", "f32[2]", "i64[]", "(f32[2])"};
    static const char *const names[] = {"f", "add", "nothing", "", NULL, NULL};
    uint64_t seed = 1;
    int compiled = 0;
    for (int round = 0; round < 4000; round++) {
#define PICK(count) (random_next(&seed) % (count))
        ingot_builder *builder = create();
        ingot_block entry = ingot_builder_add_function(builder, round % 2 ? "f" : "main", INGOT_LINKAGE_EXPORT);
        size_t first = round % 2 ? 0 : 6, kinds = round % 2 ? 6 : 3;
        ingot_value operands[4];
        for (size_t i = 0; i < 2; i++) ingot_builder_add_parameter(builder, entry, NULL, types[first + PICK(kinds)]);
        const Op *op = &generic_ops[PICK(OP_COUNT)];
        ingot_attribute attributes[8] = {0};
        for (size_t i = 0; i < COUNT_OF(operands); i++) operands[i].id = 1 + (uint32_t)PICK(2);
        for (size_t i = 0; i < op->attribute_count; i++) {
            attributes[i].integer = (int64_t)PICK(4) - 1;
            attributes[i].name = names[PICK(COUNT_OF(names))];
            attributes[i].items = &attributes[i].integer;
            attributes[i].count = PICK(2);
        }
        const char *type = types[first + PICK(kinds)];
        size_t count = op->operand_count + (op->flags & OP_FLAG_VARIADIC ? PICK(2) : 0);
        ingot_value value =
            OP(entry, op->name, PICK(2) ? type : NULL, operands, count, attributes, op->attribute_count);
        ingot_builder_add_result(builder, entry, NULL, type);
        OP(entry, "return", NULL, &value, 1, NONE);
#undef PICK
        ingot_model *model;
        ingot_program *program = NULL;
        ingot_error *error = ingot_builder_finish(builder, &model);
        if (!error) error = ingot_compile(model, NULL, &program);
        if (error && ingot_error_get_kind(error) > INGOT_ERROR_USAGE) fail_msg("%s", ingot_error_message(error));
        compiled += !error;
        ingot_error_free(error);
        ingot_program_free(program);
        ingot_model_free(model);
        ingot_builder_free(builder);
    }
    assert_in_range(compiled, 100, 2000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_functions_and_data), cmocka_unit_test(one_model_serves_every_target),
        cmocka_unit_test(builds_a_model_of_tensors), cmocka_unit_test(calls_a_variadic_function),
        cmocka_unit_test(reports_the_first_mistake), cmocka_unit_test(survives_random_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
