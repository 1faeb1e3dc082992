// Adds instructions to a function. The tensor primitives have their own helpers in `tensor_builder.h`.
#ifndef INGOT_IR_BUILDER_H
#define INGOT_IR_BUILDER_H

#include "ir/function.h"

typedef struct Builder {
    Block *block;
    Value *before;        // null to append
    const Origin *origin; // given to each new value
} Builder;

static inline Builder builder_at_end(Block *block) { return (Builder){.block = block}; }
static inline Builder builder_before(Value *value) { return (Builder){value->block, value, value->origin}; }
static inline Module *builder_module(const Builder *builder) { return builder->block->function->module; }

// Any op, generic or the target's. `type` may be null where the operands decide it. Nothing is checked or folded.
Value *build(Builder *builder, int code, const Type *type, Value *const *operands, size_t operand_count,
             const Attribute *attributes);

Value *build_unary(Builder *builder, int code, Value *x);
Value *build_binary(Builder *builder, int code, Value *x, Value *y);
Value *build_ternary(Builder *builder, int code, Value *x, Value *y, Value *z);
// `x` itself if it has that element already.
Value *build_convert(Builder *builder, Value *x, Element element);

// Constants of any scalar, vector or tensor type, with every element the same. Numbers are converted to the type.
Value *build_bits(Builder *builder, const Type *type, uint64_t bits);
Value *build_integer(Builder *builder, const Type *type, int64_t number);
Value *build_float(Builder *builder, const Type *type, double number);
// A vector or tensor of little-endian elements, which are not copied.
Value *build_literal(Builder *builder, const Type *type, const void *bytes);
// The same from elements in the host's byte order, which are copied.
Value *build_literal_copy(Builder *builder, const Type *type, const void *elements);

// `address + bytes`.
Value *build_offset(Builder *builder, Value *address, int64_t bytes);
Value *build_address(Builder *builder, Symbol *symbol);
Value *build_load(Builder *builder, const Type *type, Value *address);
void build_store(Builder *builder, Value *address, Value *x);
Value *build_field(Builder *builder, Value *aggregate, size_t index);
// Takes a value apart into its `type_leaf_count` leaves, and puts one together from them.
void build_leaves(Builder *builder, Value *value, Value **leaves);
Value *build_from_leaves(Builder *builder, const Type *type, Value *const *leaves);
Value *build_call(Builder *builder, Function *callee, Value *const *arguments, size_t count);

// Terminators. Add a branch's arguments to the block's edges, the true one first, with `edge_add_argument`.
void build_jump(Builder *builder, Block *target, Value *const *arguments, size_t count);
void build_branch(Builder *builder, Value *condition, Block *if_true, Block *if_false);
void build_return(Builder *builder, Value *const *results, size_t count);

#endif
