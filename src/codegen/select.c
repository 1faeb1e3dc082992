// The rules alone say what a target can do. Whatever vector op they leave is restated in simpler ones, and they run
// again.
#include "codegen/calls.h"
#include "codegen/halves.h"
#include "codegen/legalize.h"
#include "codegen/passes.h"
#include "codegen/routines.h"
#include "codegen/schedule.h"
#include "codegen/soften.h"
#include "codegen/switches.h"
#include "codegen/words.h"
#include "generic_rules.h"
#include "ir/builder.h"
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

static bool is_step_of(const Value *value, const Value *parameter) {
    return (value_is(value, OP_ADD) || value_is(value, OP_SUB)) && operand(value, 0) == parameter &&
           value_is(operand(value, 1), OP_CONST);
}

// The marks of the block's values must be their positions.
static bool is_used_between(const Value *value, const Value *start, const Value *end) {
    for (const Use *use = value->uses; use; use = use->next)
        if (use->user->block == start->block && use->user->mark > start->mark && use->user->mark < end->mark)
            return true;
    return false;
}

// A pointer that is advanced before its last access needs a second register and a move. Value numbering brings that
// about where a loop's step equals an offset. So the step is made again at the end of the block, just before the
// branch's condition, which leaves the early one to be folded into its address.
static void delay_steps(Block *block, const Edge *edge) {
    Value *end = block->last;
    if (value_is(end, OP_BRANCH) && operand(end, 0) == end->previous) end = end->previous;
    for (size_t i = 0; i < edge->argument_count; i++) {
        Value *early = edge->arguments[i].value, *parameter = edge->target->parameters.items[i];
        if (early->block != block || !is_step_of(early, parameter) || !is_used_between(parameter, early, end)) continue;
        Builder builder = builder_before(end);
        Value *late = build_binary(&builder, early->op->code, parameter, operand(early, 1));
        late->mark = end->mark;
        EACH_USE (use, early)
            if (use->user->block != block || use->user->mark >= end->mark) use_set(use, late);
    }
}

static void delay_all_steps(Function *function) {
    EACH_BLOCK (block, function) {
        uint32_t position = 0;
        EACH_VALUE (value, block) value->mark = position++;
        for (size_t i = 0; i < block->edge_count; i++) delay_steps(block, &block->edges[i]);
    }
}

static bool is_constant_index(const Value *value) {
    return !value->operand_count && !value->op->flags && value->op->attribute_count == 1 &&
           value->op->attributes[0].kind == ATTRIBUTE_NUMBER && element_is_pointer(value->type->element) &&
           value->type->kind == TYPE_SCALAR && value_has_one_use(value) && value_has(value->uses->user, OP_FLAG_FORM);
}

// A rule makes a constant where it is used. Those in addresses are defined once, at the entry, so that the allocator
// loads them before a loop that has room for them.
static void share_constant_indices(Function *function) {
    Table shared = {.arena = function->module->scratch};
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (block == function->first || !is_constant_index(value)) continue;
            Value *first = map_get(&shared, &value->attributes->bits, sizeof(uint64_t));
            if (!first) {
                Builder entry = builder_before(function->first->first);
                first = build(&entry, value->op->code, value->type, NULL, 0, value->attributes);
                map_set(&shared, &first->attributes->bits, sizeof(uint64_t), first);
            }
            value_replace(value, first);
            value_remove(value);
        }
    }
}

static bool is_extension(const Value *value) {
    const Type *to = value->type;
    return value_is(value, OP_CONVERT) && element_is_integer(to->element) &&
           to->lane_bits > operand(value, 0)->type->lane_bits;
}

// A rule can fold an extension only into a load that has no other use. So the widest one becomes its only use, and all
// others take the low bits of that.
static void extend_once(Value *load) {
    Value *widest = NULL;
    EACH_USE (use, load)
        if (is_extension(use->user) && (!widest || use->user->type->lane_bits > widest->type->lane_bits))
            widest = use->user;
    if (!widest) return;
    value_detach(widest);
    value_insert(widest, load->block, load->next);
    Value *narrow = NULL;
    EACH_USE (use, load) {
        Value *user = use->user;
        if (user == widest) continue;
        if (!is_extension(user)) {
            Builder builder = builder_before(widest->next);
            if (!narrow) narrow = build_convert(&builder, widest, load->type->element);
            use_set(use, narrow);
        } else if (user->type != widest->type) {
            use_set(use, widest);
        } else {
            value_replace(user, widest);
            value_remove(user);
        }
    }
}

static void extend_loads(Function *function) {
    EACH_BLOCK (block, function)
        for (Value *value = block->first; value; value = value->next)
            if (value_is(value, OP_LOAD) && value->type->kind == TYPE_SCALAR &&
                element_is_integer(value->type->element) && !value_has_one_use(value))
                extend_once(value);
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
