#include "ir/module.h"

#include "ir/function.h"

#include <string.h>

Module *module_create(Session *session) {
    Module *module = NEW(&session->arena, Module);
    module->session = session;
    module->arena = module->symbols.arena = module->types.arena = module->lists.arena = &session->arena;
    module->type_names.arena = module->routines.arena = module->arena;
    module->scratch = &session->scratch;
    module->prefix = "model";
    return module;
}

Symbol *module_find_symbol(const Module *module, const char *name) {
    return map_get(&module->symbols, name, strlen(name));
}

static void add_symbol(Module *module, Symbol *symbol) {
    if (module_find_symbol(module, symbol->name))
        session_fail(module->session, "the symbol '%s' is defined twice", symbol->name);
    symbol->id = module->symbol_count++;
    map_set(&module->symbols, symbol->name, strlen(symbol->name), symbol);
}

Function *module_add_function(Module *module, const char *name, Linkage linkage) {
    Function *function = NEW(module->arena, Function);
    function->symbol = (Symbol){.name = name, .linkage = linkage, .function = function};
    function->module = module;
    function->arena = module->arena;
    add_symbol(module, &function->symbol);
    ARRAY_PUSH(module->arena, &module->functions, function);
    return function;
}

Global *module_add_global(Module *module, const char *name, Linkage linkage, size_t size, size_t alignment) {
    budget_spend_constant(module->session, (int64_t)size);
    Global *global = NEW(module->arena, Global);
    *global =
        (Global){.symbol = {.name = name, .linkage = linkage, .global = global}, .size = size, .alignment = alignment};
    add_symbol(module, &global->symbol);
    ARRAY_PUSH(module->arena, &module->globals, global);
    return global;
}

void module_remove_function(Module *module, const Function *function) {
    size_t index = module->functions.count - 1;
    while (module->functions.items[index] != function) index--;
    for (module->functions.count--; index < module->functions.count; index++)
        module->functions.items[index] = module->functions.items[index + 1];
}

const char *module_fresh_name(Module *module, const char *stem) {
    for (unsigned number = module->symbol_count;; number++) {
        const char *name = arena_format(module->arena, "%s.%u", stem, number);
        if (!module_find_symbol(module, name)) return name;
    }
}

void global_write(const Global *global, uint8_t *destination) {
    if (global->produce)
        global->produce(global, destination);
    else if (global->bytes)
        memcpy(destination, global->bytes, global->size);
    else
        memset(destination, 0, global->size);
}
