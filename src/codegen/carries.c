// To the rules a carry is a bool like any other. Here each op that leaves one in the flag is followed by a copy to a
// register, which takes over all its uses. An op that needs it in the flag then takes it from there if nothing has
// destroyed it since, and otherwise has it put back. Copies that end up unused are dropped.
#include "codegen/carries.h"

#include "codegen/machine.h"
#include "ir/builder.h"

static Value *first_form(Value *user) {
    while (user->previous && value_has(user->previous, OP_FLAG_FORM)) user = user->previous;
    return user;
}

static void take_carry(Value *user, const CarryFlag *flag, const Value *held) {
    Use *use = &user->operands[user->operand_count - 1];
    if (held && use->value == held && value_is(held, flag->save)) {
        use_set(use, operand(held, 0));
    } else {
        Builder builder = builder_before(first_form(user));
        use_set(use, build_unary(&builder, flag->restore, use->value));
    }
}

// Returns the copy. Nothing else uses the flag's value.
static Value *save_carry(Value *source, const CarryFlag *flag) {
    Builder builder = {source->block, source->next, source->origin};
    size_t index = result_count(source);
    Value *carry = source->type->kind == TYPE_STRUCT ? build_field(&builder, source, index) : source;
    Value *copy = build_unary(&builder, flag->save, carry);
    EACH_USE (use, source) {
        Value *user = use->user;
        if (user == copy || user == carry) continue;
        if (carry == source) {
            use_set(use, copy);
        } else if (value_is(user, OP_FIELD) && user->attributes[FIELD_INDEX].integer == (int64_t)index) {
            value_replace(user, copy);
            value_remove(user);
        }
    }
    return copy;
}

static bool keeps_carry(const Module *module, const Value *value) {
    if (value_has(value, OP_FLAG_FORM) || value_is(value, OP_FIELD)) return true;
    return value->op->code >= OP_COUNT && machine_constraints(module, value)->keeps_carry;
}

void place_carries(Function *function) {
    Module *module = function->module;
    Values copies = {0};
    EACH_BLOCK (block, function) {
        const Value *held = NULL; // the copy of what is in the flag
        for (Value *value = block->first; value; value = value->next) {
            const Constraints *constraints = value->op->code < OP_COUNT ? NULL : machine_constraints(module, value);
            if (constraints && constraints->carry_in) take_carry(value, constraints->carry_in, held);
            if (constraints && constraints->carry_out) {
                value = save_carry(value, constraints->carry_out);
                ARRAY_PUSH(module->scratch, &copies, value);
                held = keeps_carry(module, value) || value_has_one_use(value) ? value : NULL;
            } else if (held && (!keeps_carry(module, value) || (constraints && constraints->carry_in))) {
                held = NULL;
            }
        }
    }
    for (size_t i = 0; i < copies.count; i++) {
        if (copies.items[i]->uses) continue;
        Value *carry = operand(copies.items[i], 0);
        value_remove(copies.items[i]);
        if (!carry->uses && value_is(carry, OP_FIELD)) value_remove(carry);
    }
}
