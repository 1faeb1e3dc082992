#include "ir/builder.h"

#include "base/integer.h"
#include "ir/scalar.h"

Value *build(Builder *builder, int code, const Type *type, Value *const *operands, size_t operand_count,
             const Attribute *attributes) {
    Module *module = builder_module(builder);
    const Op *op = module_op(module, code);
    if (!type) type = op->infer(module, operands);
    Value *value = value_create(builder->block->function, op, type, operands, operand_count, attributes);
    value->origin = builder->origin;
    value_insert(value, builder->block, builder->before);
    return value;
}

Value *build_unary(Builder *builder, int code, Value *x) { return build(builder, code, NULL, &x, 1, NULL); }

Value *build_binary(Builder *builder, int code, Value *x, Value *y) {
    return build(builder, code, NULL, (Value *[]){x, y}, 2, NULL);
}

Value *build_ternary(Builder *builder, int code, Value *x, Value *y, Value *z) {
    return build(builder, code, NULL, (Value *[]){x, y, z}, 3, NULL);
}

Value *build_convert(Builder *builder, Value *x, Element element) {
    if (x->type->element == module_element(builder_module(builder), element)) return x;
    return build(builder, OP_CONVERT, type_with_element(builder_module(builder), x->type, element), &x, 1, NULL);
}

Value *build_bits(Builder *builder, const Type *type, uint64_t bits) {
    return build(builder, OP_CONST, type, NULL, 0, &(Attribute){.bits = scalar_from_bits(type->element, bits).bits});
}

Value *build_integer(Builder *builder, const Type *type, int64_t number) {
    return build_bits(builder, type, scalar_from_integer(type->element, number).bits);
}

Value *build_float(Builder *builder, const Type *type, double number) {
    return build_bits(builder, type, scalar_from_double(type->element, number).bits);
}

Value *build_literal(Builder *builder, const Type *type, const void *bytes) {
    Data *data = NEW(builder_module(builder)->arena, Data);
    *data = (Data){bytes, type_bytes(type)};
    return build(builder, OP_LITERAL, type, NULL, 0, (Attribute[]){attribute_data(data)});
}

Value *build_literal_copy(Builder *builder, const Type *type, const void *elements) {
    void *bytes = arena_copy(builder_module(builder)->arena, elements, type_bytes(type), 1);
    if (HOST_IS_BIG_ENDIAN) swap_byte_order(bytes, (size_t)type->element_count, element_bytes(type->element));
    return build_literal(builder, type, bytes);
}

Value *build_offset(Builder *builder, Value *address, int64_t bytes) {
    return bytes ? build_binary(builder, OP_ADD, address, build_integer(builder, address->type, bytes)) : address;
}

Value *build_address(Builder *builder, Symbol *symbol) {
    symbol->address_taken = true;
    const Type *pointer = type_scalar(builder_module(builder), ELEMENT_PTR);
    return build(builder, OP_ADDRESS, pointer, NULL, 0, (Attribute[]){attribute_symbol(symbol)});
}

Value *build_load(Builder *builder, const Type *type, Value *address) {
    return build(builder, OP_LOAD, type, &address, 1, NULL);
}

void build_store(Builder *builder, Value *address, Value *x) { build_binary(builder, OP_STORE, address, x); }

Value *build_field(Builder *builder, Value *aggregate, size_t index) {
    return build(builder, OP_FIELD, aggregate->type->fields[index], &aggregate, 1, &(Attribute){.bits = index});
}

void build_leaves(Builder *builder, Value *value, Value **leaves) {
    const Type *type = value->type;
    if (type->kind != TYPE_STRUCT) *leaves = value;
    for (size_t i = 0; i < type->field_count; i++)
        build_leaves(builder, build_field(builder, value, i), leaves + type->layout->first_leaves[i]);
}

Value *build_from_leaves(Builder *builder, const Type *type, Value *const *leaves) {
    if (type->kind != TYPE_STRUCT) return *leaves;
    Value **fields = NEW_ARRAY(builder_module(builder)->scratch, Value *, type->field_count);
    for (size_t i = 0; i < type->field_count; i++)
        fields[i] = build_from_leaves(builder, type->fields[i], leaves + type->layout->first_leaves[i]);
    return build(builder, OP_AGGREGATE, type, fields, type->field_count, NULL);
}

Value *build_call(Builder *builder, Function *callee, Value *const *arguments, size_t count) {
    Attribute symbol = attribute_symbol(&callee->symbol);
    return build(builder, OP_CALL, function_result_type(callee), arguments, count, &symbol);
}

void build_jump(Builder *builder, Block *target, Value *const *arguments, size_t count) {
    Block *block = builder->block;
    build(builder, OP_JUMP, NULL, NULL, 0, NULL);
    block_reset_edges(block, 1);
    block->edges[0].target = target;
    for (size_t i = 0; i < count; i++) edge_add_argument(block, &block->edges[0], arguments[i]);
}

void build_branch(Builder *builder, Value *condition, Block *if_true, Block *if_false) {
    Block *block = builder->block;
    build_unary(builder, OP_BRANCH, condition);
    block_reset_edges(block, 2);
    block->edges[0].target = if_true;
    block->edges[1].target = if_false;
}

void build_return(Builder *builder, Value *const *results, size_t count) {
    build(builder, OP_RETURN, NULL, results, count, NULL);
    block_reset_edges(builder->block, 0);
}
