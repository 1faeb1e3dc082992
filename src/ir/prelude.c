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

Value *build_prelude(Builder *builder, Opcode code, Value *const *operands) {
    Module *module = builder_module(builder);
    const Type *type = operands[0]->type;
    Element working = type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    const Function *definition = prelude_function(module, code, working);

    ArenaMark mark = arena_mark(module->scratch);
    Value **arguments = NEW_ARRAY(module->scratch, Value *, definition->parameters.count), *result;
    for (size_t i = 0; i < definition->parameters.count; i++)
        arguments[i] = build_convert(builder, operands[i], working);
    Cloner cloner = cloner_create(builder, definition);
    cloner.shape = arguments[0]->type;
    clone_body(&cloner, definition, arguments, &result);
    arena_release(module->scratch, mark);
    return build_convert(builder, result, type->element);
}

void expand_prelude_ops(Function *function) {
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!value_has(value, OP_FLAG_PRELUDE)) continue;
            Value **operands = NEW_ARRAY(function->module->scratch, Value *, value->operand_count);
            for (size_t i = 0; i < value->operand_count; i++) operands[i] = operand(value, i);
            Builder builder = builder_before(value);
            value_replace(value, build_prelude(&builder, (Opcode)value->op->code, operands));
            value_remove(value);
        }
    }
}
