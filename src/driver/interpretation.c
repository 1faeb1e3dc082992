// An entry's function is one of three kinds: a graph of tensors, whose state is its last parameters and results; a
// model that IR text holds already lowered, which takes a context and buffers; or the adapter of an ordinary function.
#include "driver/interpretation.h"

#include "ir/interpreter.h"
#include "ir/model.h"
#include "output/description.h"

#include <string.h>

static void start_states(const Module *module, uint8_t *context) {
    for (size_t i = 0; i < module->states.count; i++) {
        const ModelState *state = &module->states.items[i];
        if (state->first) memcpy(context + state->offset, state->first, type_bytes(state->port.type));
    }
}

static void interpret_init(const ProgramCall *call) {
    const Function *entry = call->program->entries.items[0].function;
    Module *module = entry->module;
    memset(call->context, 0, call->program->context_size);
    if (entry->stage == STAGE_TENSOR) {
        start_states(module, call->context);
        return;
    }
    const void *context = pointer_argument(module, call->context, call->program->context_size);
    interpret(find_model_function(module, "init"), &context, (void *[]){&(int32_t){0}});
}

static const void *buffer_argument(const ProgramCall *call, size_t index) {
    const ingot_entry *entry = call->entry;
    Module *module = entry->function->module;
    if (index < entry->inputs.count)
        return pointer_argument(module, call->inputs[index], port_bytes(&entry->inputs.items[index].declared));
    index -= entry->inputs.count;
    return pointer_argument(module, call->outputs[index], port_bytes(&entry->outputs.items[index].declared));
}

static int32_t interpret_lowered(const ProgramCall *call) {
    Module *module = call->entry->function->module;
    size_t count = call->entry->inputs.count + call->entry->outputs.count;
    const void **arguments = NEW_ARRAY(module->scratch, const void *, 1 + count);
    arguments[0] = pointer_argument(module, call->context, call->program->context_size);
    for (size_t i = 0; i < count; i++) arguments[1 + i] = buffer_argument(call, i);
    int32_t result = MODEL_OK;
    ModelStatus status = interpret(call->entry->function, arguments, (void *[]){&result});
    return status == MODEL_OK ? result : (int32_t)status;
}

static int32_t interpret_graph(const ProgramCall *call) {
    const ingot_entry *entry = call->entry;
    const Function *graph = entry->function;
    Arena *scratch = &call->program->session->scratch;
    const void **inputs = NEW_ARRAY(scratch, const void *, graph->parameters.count);
    void **outputs = NEW_ARRAY(scratch, void *, graph->results.count);
    for (size_t i = 0; i < entry->inputs.count; i++) inputs[i] = call->inputs[i];
    for (size_t i = 0; i < entry->outputs.count; i++) outputs[i] = call->outputs[i];
    size_t size = call->program->context_size;
    uint8_t *next_state = (uint8_t *)NEW_ARRAY(scratch, uint64_t, size / sizeof(uint64_t) + 1);
    for (size_t i = 0; i < graph->state_count; i++) {
        inputs[entry->inputs.count + i] = (uint8_t *)call->context + state_offset(graph, i);
        outputs[entry->outputs.count + i] = next_state + state_offset(graph, i);
    }
    ModelStatus status = interpret(graph, inputs, outputs);
    if (size && status == MODEL_OK) memcpy(call->context, next_state, size);
    if (status == MODEL_OK && graph->asserts && *next_state) status = MODEL_ASSERTION_FAILED;
    return (int32_t)status;
}

// An array of the addresses of some buffers.
static const void *table_argument(const ProgramCall *call, size_t first, size_t count) {
    Module *module = call->entry->function->module;
    size_t word = element_bytes(module_element(module, ELEMENT_PTR));
    uint8_t *table = arena_allocate(module->scratch, count, word);
    for (size_t i = 0; i < count; i++) memcpy(table + i * word, buffer_argument(call, first + i), word);
    return pointer_argument(module, table, count * word);
}

static int32_t interpret_adapter(const ProgramCall *call) {
    const ingot_entry *entry = call->entry;
    const uint64_t unused = 0;
    const void *inputs = table_argument(call, 0, entry->inputs.count);
    const void *outputs = table_argument(call, entry->inputs.count, entry->outputs.count);
    int32_t status = MODEL_OK;
    interpret(entry->function, (const void *[]){&unused, inputs, outputs, &unused, &unused}, (void *[]){&status});
    return status;
}

int32_t interpret_call(const ProgramCall *call) {
    if (!call->entry) {
        interpret_init(call);
        return MODEL_OK;
    }
    if (!call->program->has_graph) return interpret_adapter(call);
    return call->entry->function->stage == STAGE_TENSOR ? interpret_graph(call) : interpret_lowered(call);
}
