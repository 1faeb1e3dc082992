#include "tensors.h"

#include "ir/verifier.h"

Builder start_function(Module *module, Stage stage) {
    Function *function = module_add_function(module, module_fresh_name(module, "test"), LINKAGE_LOCAL);
    function->stage = stage;
    return builder_at_end(function_entry(function));
}

Function *finish_function(Builder *builder, Value *const *results, size_t count) {
    Function *function = builder->block->function;
    for (size_t i = 0; i < count; i++) function_add_result(function, "result", results[i]->type);
    build_return(builder, results, count);
    verify_function(function);
    return function;
}

Value *tensor_input(Builder *builder, Element element, const int64_t *sizes, int rank) {
    const Type *type = type_tensor(builder_module(builder), element, sizes, rank);
    return function_add_parameter(builder->block->function, "input", type);
}

Value *tensor_of(Builder *builder, Element element, const double *numbers, const int64_t *sizes, int rank) {
    Module *module = builder_module(builder);
    const Type *type = type_tensor(module, element, sizes, rank);
    void *elements = arena_allocate(module->arena, type_bytes(type), 1);
    for (size_t i = 0; i < (size_t)type->element_count; i++)
        scalar_store(elements, i, scalar_from_double(element, numbers ? numbers[i] : (double)i));
    return build_literal_copy(builder, type, elements);
}

Sliding plain_sliding(void) {
    Sliding sliding = {0};
    for (int i = 0; i < MAX_RANK; i++) sliding.strides[i] = sliding.dilations[i] = 1;
    return sliding;
}

void assert_type(const Value *value, const char *expected) {
    assert_string_equal(type_text(value->block->function->module, value->type), expected);
}

void assert_elements(const Value *known, const char *type, const double *expected, size_t count) {
    assert_type(known, type);
    assert_int_equal(known->type->element_count, count);
    const void *elements = evaluate_known(known);
    for (size_t i = 0; i < count; i++) {
        double found = scalar_to_double(scalar_load(known->type->element, elements, i));
        if (found != expected[i]) fail_msg("element %zu of %s is %.9g, not %.9g", i, type, found, expected[i]);
    }
}
