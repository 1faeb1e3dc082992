#include "ir/clone.h"

Cloner cloner_create(Builder *builder, const Function *source) {
    return (Cloner){builder, .copies = NEW_ARRAY(source->module->scratch, Value *, source->value_count)};
}

Value *clone_value(Cloner *cloner, const Value *value) {
    Module *module = builder_module(cloner->builder);
    Value **operands = NEW_ARRAY(module->scratch, Value *, value->operand_count);
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = cloner->copies[operand(value, i)->id];
    const Type *type = value->type;
    if (cloner->shape) {
        // A mask is as wide as what was compared.
        bool compares = type->element == ELEMENT_BOOL && value->operand_count;
        type = type_with_element(module, compares ? operands[0]->type : cloner->shape, type->element);
    }
    return cloner->copies[value->id] =
               build(cloner->builder, value->op->code, type, operands, value->operand_count, value->attributes);
}

void clone_block(Cloner *cloner, const Block *block, Block *const *targets) {
    EACH_VALUE (value, block) clone_value(cloner, value)->origin = value->origin;
    Block *copy = cloner->builder->block;
    block_reset_edges(copy, block->edge_count);
    for (size_t i = 0; i < block->edge_count; i++) {
        const Edge *edge = &block->edges[i];
        copy->edges[i].target = targets ? targets[edge->target->id] : edge->target;
        for (size_t k = 0; k < edge->argument_count; k++)
            edge_add_argument(copy, &copy->edges[i], cloner->copies[edge->arguments[k].value->id]);
    }
}

void clone_body(Cloner *cloner, const Function *source, Value *const *arguments, Value **results) {
    const Block *block = source->first;
    for (size_t i = 0; i < block->parameters.count; i++) cloner->copies[block->parameters.items[i]->id] = arguments[i];
    for (const Value *value = block->first; value != block->last; value = value->next)
        if (!value_is(value, OP_CONST) || !cloner->copies[value->id]) clone_value(cloner, value);
    for (size_t i = 0; i < block->last->operand_count; i++) results[i] = cloner->copies[operand(block->last, i)->id];
}
