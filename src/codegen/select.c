// The rules alone say what a target can do. Whatever vector op they leave is restated in simpler ones, and they run
// again.
#include "codegen/arrange.h"
#include "codegen/calls.h"
#include "codegen/halves.h"
#include "codegen/lanes.h"
#include "codegen/passes.h"
#include "codegen/routines.h"
#include "codegen/schedule.h"
#include "codegen/slots.h"
#include "codegen/soften.h"
#include "codegen/switches.h"
#include "codegen/words.h"
#include "generic_rules.h"
#include "opt/passes.h"
#include "rewrite/rewrite.h"

// An op may become lanes, a mask's lanes a `select`, that again lanes, and a lane an access to memory.
enum { MAX_SPLITS = 3 };

static bool is_selected(const Value *value) {
    int code = value->op->code;
    return code >= OP_COUNT || value_is_call(value) || code == OP_JUMP || code == OP_RETURN ||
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

// A target whose rules do not ask the CPU has no way to.
static void assume_level(Function *function) {
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (value_is(value, OP_CPU_HAS_LEVEL))
                value_change(value, &generic_ops[OP_CONST], NULL, 0, &(Attribute){1});
}

// Many words are constant, or unused.
static void simplify_words(Function *function) {
    rewrite_function(function, &generic_rules);
    number_values(function);
    remove_dead_code(function);
}

void select_instructions(Function *function) {
    const Module *module = function->module;
    function->machine = NEW(function->module->arena, MachineCode);
    bool narrow = has_narrow_pointers(module);
    lower_switches(function);
    if (module->soft_float) check_soft_signatures(function);
    call_routines(function);
    expand_calls(function);
    if (module->soft_float) soften(function);
    place_slots(function);
    split_into_halves(function);
    if (narrow && split_into_words(function)) simplify_words(function);
    delay_all_steps(function);
    for (int splits = 0;; splits++) {
        for (size_t i = 0; i < module->machine_rule_set_count; i++) {
            if (narrow) split_into_words(function);
            if (i + 1 == module->machine_rule_set_count && !function->generated) extend_loads(function);
            rewrite_function(function, module->machine_rules[i]);
        }
        const Value *unselected = find_unselected(function);
        if (!unselected) break;
        if (splits == MAX_SPLITS) refuse_unselected(function, unselected);
        assume_level(function);
        split_into_lanes(function);
    }
    share_constant_indices(function);
    schedule_in_order(function);
    function->stage = STAGE_MACHINE;
}
