#include "ir/prelude.h"

#include "ir/clone.h"
#include "ir/parser.h"

#include <string.h>

static const char prelude_text[] = {
#include "prelude_text.inc"
    0};

static void read_definition(Function *function, const char *name) {
    const char *heading = arena_format(function->module->arena, "function @%s(", name);
    const char *start = strstr(prelude_text, heading);
    if (!start) session_fail_internal(function->module->session, "the prelude lacks @%s", name);
    parse_prelude_function(function, start, prelude_routine);
}

const Function *prelude_function(Module *module, Opcode code, Element element) {
    const Function **cached = &module->prelude[code][element == ELEMENT_F64];
    if (*cached) return *cached;
    const char *name = arena_format(module->arena, "%s.%s", generic_ops[code].name, element_name(element));
    Function *function = NEW(module->arena, Function);
    *function = (Function){.symbol = {.name = name, .function = function}, .module = module, .arena = module->arena};
    read_definition(function, name);
    expand_prelude_ops(function);
    return *cached = function;
}

Function *prelude_routine(Module *module, const char *name) {
    size_t length = strlen(name);
    Function *function = map_get(&module->routines, name, length);
    if (function) return function;
    const char *symbol = arena_format(module->arena, "ingot.%s", name);
    if (module_find_symbol(module, symbol)) symbol = module_fresh_name(module, symbol);
    function = module_add_function(module, symbol, LINKAGE_LOCAL);
    map_set(&module->routines, arena_string(module->arena, name, length), length, function);
    read_definition(function, name);
    // An origin would be taken for a line of the user's file.
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block) value->origin = NULL;
    return function;
}

// The latest expansion in a block, whose constants the next one shares if it is of the same kind.
typedef struct Expansion {
    Builder builder;
    const Function *definition;
    Cloner cloner;
} Expansion;

static Value *expand(Expansion *expansion, Value *value) {
    Builder *builder = &expansion->builder;
    *builder = builder_before(value);
    Module *module = builder_module(builder);
    Element working = value->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    const Function *definition = prelude_function(module, (Opcode)value->op->code, working);
    const Type *shape = type_with_element(module, value->type, working);
    if (definition != expansion->definition || shape != expansion->cloner.shape) {
        expansion->definition = definition;
        expansion->cloner = cloner_create(builder, definition);
        expansion->cloner.shape = shape;
    }
    Value **arguments = NEW_ARRAY(module->scratch, Value *, value->operand_count), *result;
    for (size_t i = 0; i < value->operand_count; i++) arguments[i] = build_convert(builder, operand(value, i), working);
    clone_body(&expansion->cloner, definition, arguments, &result);
    return build_convert(builder, result, value->type->element);
}

enum { MAX_INTERLEAVED = 4 };

// Whether an op is of the same kind as those before it, and needs none of them.
static bool continues_run(Value *const *run, size_t count, const Value *value) {
    if (!value || value->op != run[0]->op || value->type != run[0]->type) return false;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < value->operand_count; k++)
            if (operand(value, k) == run[i]) return false;
    return true;
}

// Each op's expansion stands just before it. A definition is one long chain, and a processor looks too few instructions
// ahead to overlap enough of those, so the chains take turns. The first one has the constants that they share.
static void interleave(Value *const *run, Value **next, size_t count) {
    Value *end = run[count - 1]->next;
    for (bool any = count > 1; any;) {
        any = false;
        for (size_t i = 0; i < count; i++) {
            for (bool constant = true; constant && next[i] != run[i]; any = true) {
                Value *value = next[i];
                next[i] = value->next;
                constant = value_is(value, OP_CONST);
                value_detach(value);
                value_insert(value, end->block, end);
            }
        }
    }
}

// Expands the op and its like neighbours, and returns what follows them.
static Value *expand_run(Expansion *expansion, Value *first) {
    Value *run[MAX_INTERLEAVED] = {first}, *starts[MAX_INTERLEAVED], *after = first->next;
    size_t count = 1;
    for (; count < MAX_INTERLEAVED && continues_run(run, count, after); after = after->next) run[count++] = after;
    for (size_t i = 0; i < count; i++) {
        Value *previous = run[i]->previous;
        value_replace(run[i], expand(expansion, run[i]));
        starts[i] = previous ? previous->next : first->block->first;
    }
    interleave(run, starts, count);
    for (size_t i = 0; i < count; i++) value_remove(run[i]);
    return after;
}

void expand_prelude_ops(Function *function) {
    EACH_BLOCK (block, function) {
        Expansion expansion = {0};
        for (Value *value = block->first; value;)
            value = value_has(value, OP_FLAG_PRELUDE) ? expand_run(&expansion, value) : value->next;
    }
}
