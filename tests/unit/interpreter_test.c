#include "ir/interpreter.h"
#include "tensors.h"

#include <math.h>

static Value *add_parameter(Builder *at, const Type *type) {
    return function_add_parameter(at->block->function, "input", type);
}

static void gathers_or_reports_the_index(Module *module) {
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = tensor_input(&at, ELEMENT_F32, SIZES(3)), *indices = tensor_input(&at, ELEMENT_I64, SIZES(2));
    Value *picked = tensor_gather(&at, x, indices, 0);
    Function *function = finish_function(&at, (Value *[]){picked, tensor_unary(&at, OP_NEG, picked)}, 2);
    float table[] = {10, 20, 30}, first[2], second[2];
    void *results[] = {first, second};
    assert_int_equal(interpret(function, (const void *[]){table, INTEGERS(-1, 1)}, results), MODEL_OK);
    assert_true(first[0] == 30 && first[1] == 20 && second[0] == -30 && second[1] == -20);
    assert_int_equal(interpret(function, (const void *[]){table, INTEGERS(0, 3)}, results), MODEL_INDEX_OUT_OF_RANGE);
    assert_true(first[0] == 30);
}

static void computes_prelude_ops_across_chunks(Module *module) {
    enum { COUNT = 700 };
    Builder at = start_function(module, STAGE_TENSOR);
    Value *x = tensor_input(&at, ELEMENT_F32, SIZES(COUNT));
    Value *y = tensor_unary(&at, OP_EXP, tensor_unary(&at, OP_NEG, x));
    float inputs[COUNT], outputs[COUNT];
    for (int i = 0; i < COUNT; i++) inputs[i] = (float)i / 64;
    interpret(finish_function(&at, &y, 1), (const void *[]){inputs}, (void *[]){outputs});
    for (int i = 0; i < COUNT; i++) assert_true(fabs(outputs[i] * exp(inputs[i]) - 1) < 1e-6);

    at = start_function(module, STAGE_TENSOR);
    assert_tensor(tensor_unary(&at, OP_EXP, tensor_of(&at, ELEMENT_F16, NULL, SIZES(2))), "f16[2]", 1, 2.71875);
}

// Euclid's algorithm, whose back edge passes one parameter to another.
static void passes_block_arguments_at_once(Module *module) {
    const Type *i32 = type_scalar(module, ELEMENT_I32);
    Builder at = start_function(module, STAGE_SCALAR);
    Value *left = add_parameter(&at, i32), *right = add_parameter(&at, i32);
    Block *loop = block_create(at.block->function), *done = block_create(at.block->function);
    Value *divisor = block_add_parameter(loop, i32), *dividend = block_add_parameter(loop, i32);
    build_jump(&at, loop, (Value *[]){left, right}, 2);
    at = builder_at_end(loop);
    Value *rest = build_binary(&at, OP_REM, dividend, divisor);
    build_branch(&at, build_binary(&at, OP_NE, rest, build_integer(&at, i32, 0)), loop, done);
    edge_add_argument(loop, &loop->edges[0], rest);
    edge_add_argument(loop, &loop->edges[0], divisor);
    at = builder_at_end(done);
    int32_t result;
    interpret(finish_function(&at, &divisor, 1), (const void *[]){&(int32_t){462}, &(int32_t){1071}},
              (void *[]){&result});
    assert_int_equal(result, 21);
}

static void calls_with_several_results(Module *module) {
    Builder at = start_function(module, STAGE_SCALAR);
    Value *x = add_parameter(&at, type_scalar(module, ELEMENT_I8));
    Value *negated = build_unary(&at, OP_NEG, x), *wide = build_convert(&at, x, ELEMENT_F64);
    Function *callee = finish_function(&at, (Value *[]){negated, wide}, 2);

    at = start_function(module, STAGE_SCALAR);
    Value *first = build_call(&at, callee, (Value *[]){build_integer(&at, x->type, 5)}, 1);
    Value *second = build_call(&at, callee, (Value *[]){build_field(&at, first, 0)}, 1);
    Value *results[] = {build_field(&at, first, 1), build_field(&at, second, 1)};
    double found[2];
    interpret(finish_function(&at, results, 2), NULL, (void *[]){&found[0], &found[1]});
    assert_true(found[0] == 5 && found[1] == -5);
}

static void reads_and_writes_memory(Module *module) {
    static const float weights[] = {1, 2, 3, 4};
    Global *global = module_add_global(module, "weights", LINKAGE_LOCAL, sizeof weights, 16);
    global->bytes = (const uint8_t *)weights;
    const Type *pointer = type_scalar(module, ELEMENT_PTR), *vector = type_vector(module, ELEMENT_F32, 4);
    Builder at = start_function(module, STAGE_SCALAR);
    Value *data = add_parameter(&at, pointer);
    Value *slot = build(&at, OP_SLOT, pointer, NULL, 0, (Attribute[]){{.integer = 16}, {.integer = 256}});
    build_store(&at, slot, build_load(&at, vector, build_address(&at, &global->symbol)));
    Value *x = build_load(&at, vector, build_offset(&at, data, 4));
    build_store(&at, data, build_binary(&at, OP_MUL, x, build_load(&at, vector, slot)));

    float numbers[] = {0, 10, 20, 30, 40};
    uint64_t address = (uintptr_t)numbers, slot_address;
    interpret(finish_function(&at, &slot, 1), (const void *[]){&address}, (void *[]){&slot_address});
    assert_memory_equal(numbers, ((float[]){10, 40, 90, 160, 40}), sizeof numbers);
    assert_int_equal(slot_address % 256, 0);
}

static void recurse_for_ever(Module *module) {
    Builder at = start_function(module, STAGE_SCALAR);
    build_call(&at, at.block->function, NULL, 0);
    interpret(finish_function(&at, NULL, 0), NULL, NULL);
}

static void call_external_function(Module *module) {
    Builder at = start_function(module, STAGE_SCALAR);
    build_call(&at, module_add_function(module, "elsewhere", LINKAGE_EXTERNAL), NULL, 0);
    interpret(finish_function(&at, NULL, 0), NULL, NULL);
}

static void refuses_what_it_cannot_run(Module *module) {
    assert_refused(module, recurse_for_ever, "calls nest more than");
    assert_refused(module, call_external_function, "'elsewhere', which is defined elsewhere");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(gathers_or_reports_the_index),   MODULE_TEST(computes_prelude_ops_across_chunks),
        MODULE_TEST(passes_block_arguments_at_once), MODULE_TEST(calls_with_several_results),
        MODULE_TEST(reads_and_writes_memory),        MODULE_TEST(refuses_what_it_cannot_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
