#include "codegen/parts.h"

Value *build_part(Builder *builder, const Parting *parting, const Type *type, Value *whole, size_t side) {
    if (value_is(whole, parting->join)) return operand(whole, side);
    return build(builder, parting->parts[side], type, &whole, 1, NULL);
}

bool part_parameters(const Parting *parting, Block *block) {
    Module *module = block->function->module;
    Values before = block->parameters;
    bool any = false;
    for (size_t i = 0; i < before.count; i++) any = any || parting->part_type(module, before.items[i]->type);
    if (!any) return false;
    block->parameters = (Values){0};
    Builder builder = builder_before(block->first);
    for (size_t i = 0; i < before.count; i++) {
        Value *parameter = before.items[i], *parts[2];
        const Type *type = parting->part_type(module, parameter->type);
        if (!type) {
            ARRAY_PUSH(module->arena, &block->parameters, parameter);
            continue;
        }
        for (size_t side = 0; side < 2; side++) parts[side] = block_add_parameter(block, type);
        value_replace(parameter, build(&builder, parting->join, parameter->type, parts, 2, NULL));
        parameter->block = NULL;
    }
    return true;
}

void part_arguments(const Parting *parting, Block *block) {
    Builder builder = builder_before(block->last);
    for (size_t i = 0; i < block->edge_count; i++) {
        Edge *edge = &block->edges[i], before = *edge;
        *edge = (Edge){.target = before.target};
        for (size_t k = 0; k < before.argument_count; k++) {
            Value *argument = before.arguments[k].value;
            const Type *type = parting->part_type(block->function->module, argument->type);
            edge_add_argument(block, edge, type ? build_part(&builder, parting, type, argument, 0) : argument);
            if (type) edge_add_argument(block, edge, build_part(&builder, parting, type, argument, 1));
            use_set(&before.arguments[k], NULL);
        }
    }
}
