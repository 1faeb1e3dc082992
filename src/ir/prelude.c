#include "ir/prelude.h"

#include "ir/clone.h"
#include "ir/parser.h"

#include <string.h>

static const char prelude_text[] = {
#include "prelude_text.inc"
    0};

const Function *prelude_function(Module *module, Opcode code, Element element) {
    const Function **cached = &module->prelude[code][element == ELEMENT_F64];
    if (*cached) return *cached;
    const char *heading =
        arena_format(module->arena, "function @%s.%s(", generic_ops[code].name, element_name(element));
    const char *start = strstr(prelude_text, heading);
    if (!start) session_fail_internal(module->session, "the prelude lacks '%s'", heading);
    Function *function = parse_detached_function(module, "prelude", start, strlen(start));
    expand_prelude_ops(function);
    return *cached = function;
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

void expand_prelude_ops(Function *function) {
    EACH_BLOCK (block, function) {
        Expansion expansion = {0};
        EACH_VALUE (value, block) {
            if (!value_has(value, OP_FLAG_PRELUDE)) continue;
            value_replace(value, expand(&expansion, value));
            value_remove(value);
        }
    }
}
