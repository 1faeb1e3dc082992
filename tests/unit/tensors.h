// Short ways to make and look at tensors in tests.
#ifndef INGOT_TESTS_TENSORS_H
#define INGOT_TESTS_TENSORS_H

#include "ir/evaluate.h"
#include "ir/tensor_builder.h"
#include "support.h"

#define INTEGERS(...) ((const int64_t[]){__VA_ARGS__})
#define NUMBERS(...) ((const double[]){__VA_ARGS__})
// Two arguments: the integers and their number.
#define SIZES(...) INTEGERS(__VA_ARGS__), (int)COUNT_OF(INTEGERS(__VA_ARGS__))

// At the end of a new function.
Builder start_function(Module *module, Stage stage);
// Declares the results, returns them, and verifies the function.
Function *finish_function(Builder *builder, Value *const *results, size_t count);

Value *tensor_input(Builder *builder, Element element, const int64_t *sizes, int rank);
// A literal of `numbers`, or of 0, 1, 2 and so on if that is null.
Value *tensor_of(Builder *builder, Element element, const double *numbers, const int64_t *sizes, int rank);

// A Sliding with strides and dilations of 1, and no padding.
Sliding plain_sliding(void);

void assert_type(const Value *value, const char *expected);
#define assert_tensor(value, type, ...)                                                                                \
    assert_elements(value, type, NUMBERS(__VA_ARGS__), COUNT_OF(NUMBERS(__VA_ARGS__)))
void assert_elements(const Value *known, const char *type, const double *expected, size_t count);

#endif
