// What the tests of the public API share.
#ifndef INGOT_TESTS_API_SUPPORT_H
#define INGOT_TESTS_API_SUPPORT_H

#include "ingot.h"
#include "support.h"

void assert_success(ingot_error *error);
// Frees the error.
void assert_error(ingot_error *error, ingot_error_kind kind, const char *expected);

// Runs a program's first entry in a new context, on inputs that depend on nothing but their ports, and hashes the
// outputs. It asserts nothing, so any thread may call it.
ingot_error *run_and_hash(const ingot_program *program, uint64_t *hash);

// Shorthand for the arguments of `ingot_builder_add_op`, and for a call of it.
#define VALUES(...) (ingot_value[]){__VA_ARGS__}, sizeof((ingot_value[]){__VA_ARGS__}) / sizeof(ingot_value)
#define ATTRIBUTE(...) &(ingot_attribute){__VA_ARGS__}, 1
#define NONE NULL, 0
#define OP(block, ...) ingot_builder_add_op(builder, block, __VA_ARGS__)

// Adds `i32 @count(i32 n)`, with something of each kind that a builder takes. It gives 1110 + n * (n - 1) / 2.
void build_counter(ingot_builder *builder);

#endif
