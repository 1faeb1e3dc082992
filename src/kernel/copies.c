#include "kernel/copies.h"

#include "base/integer.h"

static void move_once(Builder *builder, const Type *type, Value *to, Value *from, Value *offset, bool swaps) {
    Value *x =
        from ? build_load(builder, type, build_binary(builder, OP_ADD, from, offset)) : build_bits(builder, type, 0);
    if (swaps) x = build_unary(builder, OP_BYTE_SWAP, x);
    build_store(builder, build_binary(builder, OP_ADD, to, offset), x);
}

static void copy_by(Builder *builder, const Type *widest, Value *to, Value *from, int64_t bytes, bool swaps) {
    Module *module = builder_module(builder);
    Function *function = builder->block->function;
    const Type *widths[] = {widest, type_scalar(module, ELEMENT_U32), type_scalar(module, ELEMENT_U8)};
    int64_t done = 0;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        int64_t step = (int64_t)type_bytes(widths[i]), end = bytes - (bytes - done) % step;
        if (end == done) continue;
        Block *head = block_create(function), *after = block_create(function);
        Value *offset = block_add_parameter(head, to->type), *start = build_integer(builder, to->type, done);
        build_jump(builder, head, &start, 1);
        builder->block = head;
        move_once(builder, widths[i], to, from, offset, swaps);
        Value *next = build_offset(builder, offset, step);
        build_branch(builder, build_binary(builder, OP_NE, next, build_integer(builder, to->type, end)), head, after);
        edge_add_argument(head, &head->edges[0], next);
        builder->block = after;
        done = end;
    }
}

void write_copy(Builder *builder, Value *to, Value *from, int64_t bytes) {
    Module *module = builder_module(builder);
    copy_by(builder, type_vector(module, ELEMENT_U32, (int)larger(module->traits.vector_bytes / 4, 1)), to, from, bytes,
            false);
}

void write_words(Builder *builder, Value *to, Value *from, int64_t bytes) {
    copy_by(builder, to->type, to, from, bytes, false);
}

void write_little_endian_copy(Builder *builder, Value *to, Value *from, int64_t bytes, size_t width) {
    Module *module = builder_module(builder);
    Element element = width == 2 ? ELEMENT_U16 : width == 4 ? ELEMENT_U32 : ELEMENT_U64;
    if (module->traits.big_endian)
        copy_by(builder, type_scalar(module, element), to, from, bytes, true);
    else
        write_copy(builder, to, from, bytes);
}
