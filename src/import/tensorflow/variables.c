#include "import/tensorflow/variables.h"

#include "import/tensorflow/checkpoint.h"
#include "import/wording.h"
#include "ir/evaluate.h"

#include <string.h>

// A first value is built in the main function wherever the variable is met, and bears its name.
static Builder main_builder(const TfScope *scope, const TfVariable *variable) {
    Walk *walk = scope->walk;
    const Place *place = walk->place;
    const Origin *origin =
        &walk_add_place(walk, (Place){.origin = {.name = variable->name, .kind = "variable"}})->origin;
    walk->place = place;
    return (Builder){.block = walk->builder.block, .origin = origin};
}

static void set_first(const TfScope *scope, TfVariable *variable, Value *first) {
    variable->first = variable->value = first;
    if (!first || variable->is_temporary || scope->variables->are_starting) return;
    WeightKind kind = variable->is_state ? WEIGHT_WRITTEN : variable->is_frozen ? WEIGHT_FROZEN : WEIGHT_VARIABLE;
    variable->value = weights_pass(scope->walk->inputs.weights, variable, variable->name, kind, first);
    if (!variable->is_state) return;
    variable->first = variable->value;
    variable->value = function_add_parameter(scope->walk->builder.block->function, variable->name, first->type);
    ARRAY_PUSH(&scope->part->session->arena, &scope->variables->states, variable);
}

void tf_variables_reset(const TfScope *scope) {
    TfVariables *variables = scope->variables;
    for (size_t i = 0; i < variables->all.count; i++) {
        TfVariable *variable = variables->all.items[i];
        variable->first = variable->value = NULL;
        variable->is_replaced = false;
    }
    variables->log.count = variables->states.count = 0;
    variables->failed = (TfVariable){"assertion_failed", .is_state = variables->failed.is_state};
    variables->are_starting = true;
}

void tf_variables_start(const TfScope *scope) {
    TfVariables *variables = scope->variables;
    variables->are_starting = false;
    TfVariable *failed = &variables->failed;
    set_first(scope, failed, failed->is_state ? lower_number(scope->builder, ELEMENT_BOOL, 0) : NULL);
    failed->value = failed->first;
    for (size_t i = 0; i < variables->all.count; i++) {
        TfVariable *variable = variables->all.items[i];
        set_first(scope, variable, variable->value && variable->value->known ? variable->value : NULL);
    }
}

// Null for zeros.
static const void *first_elements(Module *module, const Value *first) {
    Scalar number;
    if (!first->type->element_count || (tensor_is_uniform(first, &number) && !number.bits)) return NULL;
    const uint8_t *bytes = evaluate_known_unaligned(first);
    size_t size = type_bytes(first->type), zeros = 0;
    while (zeros < size && !bytes[zeros]) zeros++;
    return zeros == size ? NULL : arena_copy(module->arena, bytes, size, 1);
}

void tf_variables_finish(const TfScope *scope, Values *results) {
    Module *module = scope->walk->module;
    Function *function = scope->builder->block->function;
    const TfVariables *variables = scope->variables;
    if (scope->walk->is_stale) return;
    function->asserts = variables->failed.is_state;
    function->state_count = variables->states.count;
    for (size_t i = 0; i < variables->states.count; i++) {
        const TfVariable *variable = variables->states.items[i];
        const Type *type = variable->first->type;
        if (variable->value->type != type)
            session_fail(module->session,
                         "the variable '%s' changes from %s to %s\nExport the model with variables of fixed shapes.",
                         printable(module->session, variable->name), lower_type_text(variable->first),
                         lower_type_text(variable->value));
        ARRAY_PUSH(module->scratch, results, variable->value);
        function_add_result(function, variable->name, type);
        if (variable != &variables->failed)
            ARRAY_PUSH(module->arena, &module->states,
                       (ModelState){{variable->name, .type = type},
                                    first_elements(module, variable->first),
                                    .kind = STATE_VARIABLE});
    }
}

TfVariable *tf_declare_variable(const TfStep *step, bool is_reference) {
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    Arena *arena = &step->session->arena;
    TfVariables *variables = step->scope->variables;
    const char *name = tf_text(step, "shared_name"), *container = tf_text(step, "container");
    if (!*name || !strcmp(name, anonymous)) name = step->node->name;
    const char *key = arena_format(arena, "%zu:%s%s", strlen(container), container, name);
    TfVariable *variable = map_get(&variables->by_name, key, strlen(key));
    if (!variable) {
        variable = NEW(arena, TfVariable);
        *variable =
            (TfVariable){name, .is_reference = is_reference, .is_temporary = tf_integer(step, "_temporary", false),
                         .is_frozen = tf_integer(step, "_frozen", false)};
        map_set(&variables->by_name, key, strlen(key), variable);
        ARRAY_PUSH(arena, &variables->all, variable);
    }
    const TfAttribute *first = tf_attribute(step->node, "initial_value");
    if (variable->value || variable->is_replaced || !first || first->kind != TF_KIND_TENSOR) return variable;
    if (step->node->stored) checkpoint_verify(step->node->stored);
    Builder builder = main_builder(step->scope, variable);
    TfItem item = tf_build_tensor(&builder, first->tensor);
    if (!item.is_complex) set_first(step->scope, variable, item.tensor);
    return variable;
}

TfVariable *tf_variable_input(const TfStep *step, size_t index) {
    TfItem item = tf_item(step, index);
    if (!item.variable)
        session_fail(step->session, "input %zu is %s, but should be a variable", index, tf_item_text(item));
    return item.variable;
}

Value *tf_read_variable(const TfStep *step, const TfVariable *variable) {
    const char *obstacle = step->scope->variables->obstacle;
    if (!variable->value)
        session_fail(step->session,
                     "the variable '%s' has no value%s%s\nFreeze the graph, or export it as a SavedModel, which holds "
                     "its variables.",
                     printable(step->session, variable->name), obstacle ? ", and an initializer is refused: " : "",
                     obstacle ? obstacle : "");
    return variable->value;
}

static void default_to_zeros(const TfScope *scope, TfVariable *variable, const Type *type) {
    if (variable->value) return;
    Builder builder = main_builder(scope, variable);
    set_first(scope, variable, build_bits(&builder, type, 0));
}

void tf_write_variable(const TfStep *step, TfVariable *variable, Value *value) {
    TfVariables *variables = step->scope->variables;
    variable->is_replaced |= variables->are_starting;
    if (!variables->are_starting && !variable->is_state && !variable->is_temporary)
        variable->is_state = step->scope->walk->is_stale = true;
    if (!variables->are_starting && variable->is_state && !variable->value) variable->late_type = value->type;
    default_to_zeros(step->scope, variable, value->type);
    ARRAY_PUSH(&step->session->arena, &variables->log, (TfWrite){variable, variable->value});
    variable->value = value;
}

void tf_assign_variable(const TfStep *step, TfVariable *variable, Value *value) {
    tf_write_variable(step, variable, value);
    if (!step->scope->variables->are_starting && variable->initialized)
        tf_write_variable(step, variable->initialized, lower_number(step->builder, ELEMENT_BOOL, 1));
}

Value *tf_is_initialized(const TfStep *step, TfVariable *variable) {
    Arena *arena = &step->session->arena;
    TfVariables *variables = step->scope->variables;
    Value *has_value = lower_number(step->builder, ELEMENT_BOOL, variable->value != NULL);
    if (variables->are_starting || !variable->late_type) return has_value;
    if (!variable->initialized) {
        variable->initialized = NEW(arena, TfVariable);
        *variable->initialized = (TfVariable){arena_format(arena, "%s/initialized", variable->name), .is_state = true};
        ARRAY_PUSH(arena, &variables->all, variable->initialized);
        step->scope->walk->is_stale = true;
    }
    default_to_zeros(step->scope, variable, variable->late_type);
    default_to_zeros(step->scope, variable->initialized, has_value->type);
    return variable->initialized->value;
}

TfWrites tf_take_back_writes(const TfStep *step, size_t count) {
    TfVariables *variables = step->scope->variables;
    TfWrites writes = {0};
    variables->marks++;
    while (variables->log.count > count) {
        TfWrite before = ARRAY_POP(&variables->log);
        if (before.variable->mark != variables->marks)
            ARRAY_PUSH(&step->session->scratch, &writes, (TfWrite){before.variable, before.variable->value});
        before.variable->mark = variables->marks;
        before.variable->value = before.value;
    }
    return writes;
}
