#include "import/ir_text.h"

#include "import/inputs.h"
#include "import/wording.h"

static DeclaredPort declare_port(Module *module, const Port *port) {
    const Type *type = port->type;
    bool is_tensor = type->kind == TYPE_TENSOR;
    DeclaredPort declared = {.name = port->name ? port->name : "",
                             .type_name = is_tensor ? element_name(type->element) : type_text(module, type),
                             .has_element = is_tensor,
                             .element = type->element,
                             .scaling = port->scaling,
                             .rank = is_tensor ? type_rank(type) : 0};
    for (int axis = 0; axis < declared.rank; axis++) declared.sizes[axis] = type_dimension(type, axis);
    return declared;
}

Survey ir_text_survey(Module *module) {
    Survey survey = {.format = "Ingot IR", .only_functions = !module->entries.count};
    for (size_t i = 0; i < module->functions.count; i++)
        survey.only_functions &= module->functions.items[i]->stage != STAGE_TENSOR;
    const Symbol *symbol = module_find_symbol(module, "main");
    const Function *function = symbol ? symbol->function : NULL;
    ModelEntry entry = {0};
    if (function) entry = (ModelEntry){.inputs = function->parameters, .outputs = function->results};
    if (module->entries.count) entry = module->entries.items[0];
    for (size_t i = 0; i < entry.inputs.count; i++)
        ARRAY_PUSH(module->arena, &survey.inputs, declare_port(module, &entry.inputs.items[i]));
    for (size_t i = 0; i < entry.outputs.count; i++)
        ARRAY_PUSH(module->arena, &survey.outputs, declare_port(module, &entry.outputs.items[i]));
    if (!function) return survey;

    size_t counts[OP_COUNT] = {0};
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (value_is(value, OP_LITERAL)) survey.weight_bytes += type_bytes(value->type);
            if (value->op->code < OP_COUNT && !value_has(value, OP_FLAG_TERMINATOR)) counts[value->op->code]++;
        }
    }
    for (size_t code = 0; code < OP_COUNT; code++)
        if (counts[code])
            ARRAY_PUSH(module->arena, &survey.operators,
                       (OperatorCount){generic_ops[code].name, counts[code], true, .first_node = ""});
    return survey;
}

void ir_text_apply_inputs(Module *module, const ImportRequest *request) {
    if (!request->inputs.count && !request->dimensions.count) return;
    Survey survey = ir_text_survey(module);
    Inputs inputs = inputs_settle(module, &survey, request);
    if (!inputs.count) return;
    if (module->entries.count) {
        for (size_t i = 0; i < inputs.count; i++)
            if (inputs.items[i].constant)
                session_fail(module->session,
                             "input '%s' cannot be made constant, since the model is already lowered\nGive --const "
                             "with the model's own file.",
                             printable(module->session, inputs.items[i].name));
        return;
    }
    Function *function = module_find_symbol(module, "main")->function;
    Block *entry = function->first;
    Values before = entry->parameters;
    entry->parameters = (Values){0};
    function->parameters = (Ports){0};
    inputs_build(&inputs, &(Builder){.block = entry, .before = entry->first});
    for (size_t i = 0; i < inputs.count; i++) value_replace(before.items[i], inputs.items[i].value);
    EACH_VALUE (value, entry) value_update_known(value);
}
