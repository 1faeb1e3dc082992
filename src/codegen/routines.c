#include "codegen/routines.h"

#include "codegen/registers.h"
#include "ir/builder.h"
#include "ir/prelude.h"

Function *routine_for(const Value *value) {
    Module *module = value->block->function->module;
    const char *name =
        arena_format(module->scratch, "%s.%s", value->op->name, element_name(operand(value, 0)->type->element));
    if (value_is(value, OP_CONVERT))
        name = arena_format(module->scratch, "%s.%s", name, element_name(value->type->element));
    return prelude_routine(module, name);
}

static Value *call_for_each_lane(Builder *builder, const Value *value) {
    Function *routine = routine_for(value);
    Value *result = operand(value, 0), *lanes[MAX_MACHINE_OPERANDS];
    bool scalar = value->type->kind == TYPE_SCALAR;
    for (int i = 0; i < value->type->lanes; i++) {
        Attribute index = attribute_integer(i);
        for (size_t k = 0; k < value->operand_count; k++) {
            lanes[k] = operand(value, k);
            if (!scalar) lanes[k] = build(builder, OP_EXTRACT, function_result_type(routine), &lanes[k], 1, &index);
        }
        Value *lane = build_call(builder, routine, lanes, value->operand_count);
        result = scalar ? lane : build(builder, OP_INSERT, value->type, (Value *[]){result, lane}, 2, &index);
    }
    return result;
}

static bool is_lacking(const Module *module, const Value *value) {
    if (value_is(value, OP_FMA)) return !module->traits.has_fma;
    return (value_is(value, OP_DIV) || value_is(value, OP_REM)) && has_narrow_pointers(module) &&
           element_is_integer(value->type->element) && value->type->lane_bits == 64;
}

void call_routines(Function *function) {
    if (function->module->traits.has_fma && !has_narrow_pointers(function->module)) return;
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!is_lacking(function->module, value)) continue;
            Builder builder = builder_before(value);
            value_replace(value, call_for_each_lane(&builder, value));
            value_remove(value);
        }
    }
}
