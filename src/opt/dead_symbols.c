#include "opt/passes.h"

typedef struct Search {
    Arena *scratch;
    bool *reached; // by id
    ARRAY(const Symbol *) pending;
} Search;

static void reach(Search *search, const Symbol *symbol) {
    if (search->reached[symbol->id]) return;
    search->reached[symbol->id] = true;
    ARRAY_PUSH(search->scratch, &search->pending, symbol);
}

static void reach_named_symbols(Search *search, const Symbol *symbol) {
    if (symbol->global) {
        for (size_t i = 0; i < symbol->global->addresses.count; i++)
            reach(search, symbol->global->addresses.items[i].symbol);
        return;
    }
    EACH_BLOCK (block, symbol->function)
        EACH_VALUE (value, block)
            for (size_t i = 0; i < value->op->attribute_count; i++)
                if (value->op->attributes[i].kind == ATTRIBUTE_SYMBOL) reach(search, value->attributes[i].symbol);
}

void remove_dead_symbols(Module *module) {
    Search search = {module->scratch, .reached = NEW_ARRAY(module->scratch, bool, module->symbol_count)};
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->symbol.linkage == LINKAGE_EXPORTED)
            reach(&search, &module->functions.items[i]->symbol);
    for (size_t i = 0; i < module->globals.count; i++)
        if (module->globals.items[i]->symbol.linkage == LINKAGE_EXPORTED)
            reach(&search, &module->globals.items[i]->symbol);
    while (search.pending.count) reach_named_symbols(&search, ARRAY_POP(&search.pending));

    size_t kept = 0;
    for (size_t i = 0; i < module->functions.count; i++) {
        Function *function = module->functions.items[i];
        if (search.reached[function->symbol.id]) module->functions.items[kept++] = function;
    }
    module->functions.count = kept;

    kept = 0;
    for (size_t i = 0; i < module->globals.count; i++) {
        Global *global = module->globals.items[i];
        if (search.reached[global->symbol.id]) module->globals.items[kept++] = global;
    }
    module->globals.count = kept;
}
