// How generated code checks a condition, and how it returns a status.
#ifndef INGOT_KERNEL_STATUS_H
#define INGOT_KERNEL_STATUS_H

#include "ir/builder.h"

// Leaves the builder in a new block, which is reached if the condition holds.
static inline void write_guard(Builder *builder, Value *condition, Block *otherwise) {
    Block *next = block_create(builder->block->function);
    build_branch(builder, condition, next, otherwise);
    builder->block = next;
}

static inline void write_return_status(Builder *builder, ModelStatus status) {
    Value *result = build_integer(builder, type_scalar(builder_module(builder), ELEMENT_I32), status);
    build_return(builder, &result, 1);
}

#endif
