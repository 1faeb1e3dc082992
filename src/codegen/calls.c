#include "codegen/calls.h"

#include "base/integer.h"

Passing passing_arguments(const Module *module) {
    const Abi *abi = module->target->abi;
    return (Passing){.module = module, .registers = abi->arguments, .stack_bytes = abi->linkage_bytes};
}

Passing passing_results(const Module *module) {
    return (Passing){.module = module, .registers = module->target->abi->results};
}

Location passing_next(Passing *passing, const Type *type) {
    const Abi *abi = passing->module->target->abi;
    RegisterClass kind = class_of_type(passing->module, type);
    if (passing->taken[kind] < passing->registers[kind].count)
        return in_register(passing->registers[kind].items[passing->taken[kind]++]);
    int64_t bytes = register_bytes(type), room = round_up(bytes, abi->word_bytes);
    int64_t offset = round_up(passing->stack_bytes, room);
    passing->stack_bytes = (int32_t)(offset + room);
    return on_stack((int32_t)(passing->module->traits.big_endian ? offset + room - bytes : offset));
}

static void pass_or_refuse(Passing *passing, const Function *function, const Value *value, const Type *type) {
    Module *module = function->module;
    if (class_of_type(module, type) == CLASS_COUNT)
        refuse_value(function, value,
                     arena_format(module->scratch, "%s cannot pass a value of type %s", module->target->name,
                                  type_text(module, type)),
                     "Pass its address instead.");
    passing_next(passing, type);
}

static void check_results(const Function *function, const Value *value, const Ports *results) {
    Passing passing = passing_results(function->module);
    for (size_t i = 0; i < results->count; i++) pass_or_refuse(&passing, function, value, results->items[i].type);
    if (passing.stack_bytes)
        refuse_value(function, value, "the results do not fit in the registers that the ABI returns them in",
                     "Store some of them through a pointer instead.");
}

void plan_calls(Function *function) {
    MachineCode *code = function->machine;
    Passing incoming = passing_arguments(function->module);
    const Values *parameters = &function->first->parameters;
    for (size_t i = 0; i < parameters->count; i++)
        pass_or_refuse(&incoming, function, parameters->items[i], parameters->items[i]->type);
    EACH_BLOCK (block, function) {
        if (value_is(block->last, OP_RETURN)) check_results(function, block->last, &function->results);
        EACH_VALUE (value, block) {
            if (!value_is(value, OP_CALL)) continue;
            Passing outgoing = passing_arguments(function->module);
            for (size_t i = 0; i < value->operand_count; i++)
                pass_or_refuse(&outgoing, function, value, operand(value, i)->type);
            check_results(function, value, &value->attributes[CALL_CALLEE].symbol->function->results);
            code->outgoing_bytes = (int32_t)larger(code->outgoing_bytes, outgoing.stack_bytes);
            code->frame.makes_calls = true;
        }
    }
    code->reserved_bytes = code->outgoing_bytes;
}
