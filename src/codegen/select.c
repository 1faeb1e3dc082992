// The rules alone say what a target can do. Whatever vector op they leave is restated in simpler ones, and they run
// again.
#include "codegen/calls.h"
#include "codegen/legalize.h"
#include "codegen/passes.h"
#include "rewrite/rewrite.h"

// An op may become lanes, a mask's lanes a `select`, that again lanes, and a lane an access to memory.
enum { MAX_SPLITS = 3 };

static bool is_selected(const Value *value) {
    int code = value->op->code;
    return code >= OP_COUNT || code == OP_CALL || code == OP_JUMP || code == OP_RETURN ||
           (code == OP_FIELD && !value_is(operand(value, 0), OP_PARAMETER));
}

static const Value *find_unselected(const Function *function) {
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (!is_selected(value)) return value;
    return NULL;
}

static _Noreturn void refuse_unselected(const Function *function, const Value *value) {
    Module *module = function->module;
    Buffer cause = {.arena = module->scratch};
    buffer_print(&cause, "%s has no instruction for %s(", module->target->name, value->op->name);
    for (size_t i = 0; i < value->operand_count; i++)
        buffer_print(&cause, "%s%s", i ? ", " : "", type_text(module, operand(value, i)->type));
    buffer_print(&cause, ") -> %s", type_text(module, value->type));
    refuse_value(function, value, buffer_string(&cause), "Compute it in another type, such as f32 or i32.");
}

void select_instructions(Function *function) {
    const InstructionSet *instructions = function->module->target->instructions;
    function->machine = NEW(function->module->arena, MachineCode);
    plan_calls(function);
    place_slots(function);
    for (int splits = 0;; splits++) {
        for (size_t i = 0; i < instructions->rule_set_count; i++) rewrite_function(function, instructions->rules[i]);
        const Value *unselected = find_unselected(function);
        if (!unselected) break;
        if (splits == MAX_SPLITS) refuse_unselected(function, unselected);
        split_into_lanes(function);
    }
    function->stage = STAGE_MACHINE;
}
