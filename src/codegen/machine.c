#include "codegen/machine.h"

#include "ir/remark.h"

#include <string.h>

void target_configure(Module *module, const Target *target, const CpuLevel *level) {
    module->target = target;
    module->traits = level->traits;
    module->machine_ops = target->instructions->ops;
    module->machine_op_count = target->instructions->op_count;
    module->machine_constraints = level->constraints ? level->constraints : target->instructions->constraints;
    module->machine_rules = level->rules ? level->rules : target->instructions->rules;
    module->machine_rule_set_count = level->rules ? level->rule_set_count : target->instructions->rule_set_count;
    module->machine_registers = level->registers ? level->registers : target->instructions->registers;
}

static size_t add_inputs(const Module *module, const Value *value, MachineInput *inputs, size_t count) {
    const Constraints *constraints = machine_constraints(module, value);
    for (size_t i = 0; i < value->operand_count - (constraints->carry_in != NULL); i++) {
        Value *input = operand(value, i);
        if (i == MAX_MACHINE_OPERANDS || count == MAX_INPUTS)
            session_fail_internal(module->session, "%s has too many operands", value->op->name);
        RegisterSet allowed = constraints->operands[i];
        if (constraints->bytes && !allowed && register_bytes(input->type) == 1) allowed = constraints->bytes;
        while (is_read_through(module, input)) input = operand(input, 0);
        if (value_has(input, OP_FLAG_FORM))
            count = add_inputs(module, input, inputs, count);
        else
            inputs[count++] = (MachineInput){input, allowed, constraints->tied & OPERAND(i)};
    }
    return count;
}

size_t machine_inputs(const Module *module, const Value *value, MachineInput inputs[MAX_INPUTS]) {
    return add_inputs(module, value, inputs, 0);
}

const Value *result_value(const Value *value, size_t index) {
    if (value->type->kind != TYPE_STRUCT) return value;
    for (const Use *use = value->uses; use; use = use->next)
        if (use->user->attributes[FIELD_INDEX].integer == (int64_t)index) return use->user;
    return NULL;
}

void refuse_value(const Function *function, const Value *value, const char *cause, const char *remedy) {
    Buffer place = {.arena = function->module->scratch};
    if (value->origin) {
        describe_origin(&place, value->origin);
    } else {
        buffer_append_string(&place, "function ");
        print_escaped(&place, function->symbol.name);
    }
    session_fail(function->module->session, "%s: %s\n%s", buffer_string(&place), cause, remedy);
}
