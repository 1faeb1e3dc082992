#include "ir/model.h"

#include "base/integer.h"

#include <string.h>

const char *entry_suffix(const Function *graph) {
    const char *name = graph->symbol.name;
    if (graph->is_step) return name;
    return strcmp(name, "main") ? arena_format(graph->module->arena, "run_%s", name) : "run";
}

size_t place_states(const Function *graph) {
    Module *module = graph->module;
    size_t end = graph->asserts ? STATE_ALIGNMENT : 0;
    for (size_t i = 0; i < module->states.count; i++) {
        module->states.items[i].offset = end;
        end += (size_t)round_up((int64_t)type_bytes(module->states.items[i].port.type), STATE_ALIGNMENT);
        if (end > SIZE_MAX / 4) session_fail_out_of_memory(module->session);
    }
    return end;
}
