// Vectors become lanes, and rules reduce float arithmetic to a few ops. Each of those becomes a call of the prelude's
// routine of the same name. What is left only moves floats about, and does the same with unsigned integers.
#include "codegen/soften.h"

#include "codegen/calls.h"
#include "codegen/lanes.h"
#include "codegen/machine.h"
#include "codegen/routines.h"
#include "generic_rules.h"
#include "ir/builder.h"
#include "rewrite/rewrite.h"
#include "soft_rules.h"
#include "widen_rules.h"

#include <string.h>

// Little survives a call, and no load costs anything beside one, so a tile needs no more than a single sum.
enum { FLOATS_IN_REGISTERS = 4 };

void configure_soft_float(Module *module) {
    Traits *traits = &module->traits;
    module->hardware = arena_copy(module->arena, traits, 1, sizeof *traits);
    module->soft_float = true;
    traits->vector_bytes = traits->smallest_vector_bytes = traits->loads_ahead = 0;
    traits->has_fma = traits->has_lane_factors = false;
    traits->has_byte_dots = traits->has_signed_dots = traits->has_mixed_dots = false;
    traits->rounds_addresses = traits->batches_loads = traits->loads_delay_products = false;
    traits->fma_latency = traits->loop_products = 1;
    traits->vector_registers = FLOATS_IN_REGISTERS;
}

void configure_abi(Module *module, const char *name) {
    const Abi *abi = module->target->abi;
    if (!abi->name) session_fail(module->session, "%s has only one ABI\nLeave out --abi.", module->target->name);
    module->soft_abi = !strcmp(name, abi->soft_name);
    if (!module->soft_abi && strcmp(name, abi->name) != 0)
        session_fail(module->session, "unknown ABI '%s' for %s\nThe ABIs are: %s, %s.", name, module->target->name,
                     abi->name, abi->soft_name);
    if (module->soft_abi && !module->soft_float)
        session_fail(module->session, "the ABI %s is for code without float registers\nAdd --soft-float.", name);
}

// ---- Signatures

static bool needs_hardware(const Module *module, const Passage *passage) {
    for (size_t i = 0; i < passage->pieces.count; i++) {
        const Piece *piece = &passage->pieces.items[i];
        if (piece->type->kind == TYPE_VECTOR ||
            (piece->place.kind == LOCATION_REGISTER && class_of_type(module, piece->type) != CLASS_GENERAL))
            return true;
    }
    return false;
}

// The first type that would travel otherwise between objects that use the hardware, or null.
static const Type *find_hard_type(Module *module, const Type *result, const Type *const *arguments, size_t count,
                                  size_t fixed) {
    Traits soft = module->traits;
    module->traits = *module->hardware;
    module->soft_float = false;
    Passing passing = passing_start(module, true);
    Passage passage = pass_result(&passing, result);
    const Type *found = needs_hardware(module, &passage) ? result : NULL;
    for (size_t i = 0; i < count && !found; i++) {
        passage = pass_argument(&passing, arguments[i], i >= fixed);
        if (needs_hardware(module, &passage)) found = arguments[i];
    }
    module->traits = soft;
    module->soft_float = true;
    return found;
}

static void refuse_hard_type(const Function *function, const Value *place, const Type *type, const char *what) {
    Module *module = function->module;
    if (!type) return;
    const char *remedy = "Pass an address, or the bits as an integer.", *soft_name = module->target->abi->soft_name;
    if (soft_name)
        remedy = arena_format(module->scratch, "%s Or build all of the program for --abi %s.", remedy, soft_name);
    refuse_value(function, place,
                 arena_format(module->scratch, "%s passes %s in registers that --soft-float cannot use on %s", what,
                              type_text(module, type), module->target->name),
                 remedy);
}

static void check_call(const Value *call) {
    const Function *function = call->block->function;
    Module *module = function->module;
    size_t first = !value_is(call, OP_CALL), count = call->operand_count - first;
    if (!first && call->attributes[CALL_CALLEE].symbol->linkage != LINKAGE_EXTERNAL) return;
    const Type **types = NEW_ARRAY(module->scratch, const Type *, count);
    for (size_t i = 0; i < count; i++) types[i] = operand(call, first + i)->type;
    refuse_hard_type(function, call, find_hard_type(module, call->type, types, count, call_fixed_count(call)),
                     first ? "an indirect call" : "a call of an extern function");
}

void check_soft_signatures(const Function *function) {
    Module *module = function->module;
    if (module->soft_abi) return;
    if (function->symbol.linkage == LINKAGE_EXPORTED || function->symbol.address_taken) {
        size_t count = function->parameters.count;
        const Type **types = NEW_ARRAY(module->scratch, const Type *, count);
        for (size_t i = 0; i < count; i++) types[i] = function->parameters.items[i].type;
        refuse_hard_type(function, &(Value){0},
                         find_hard_type(module, function_result_type(function), types, count, SIZE_MAX),
                         function->symbol.address_taken ? "a function whose address is taken" : "an exported function");
    }
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (value_is_call(value)) check_call(value);
}

// ---- Arithmetic

static bool is_float(const Type *type) { return type->kind == TYPE_SCALAR && element_is_float(type->element); }

// The prelude defines its ops for f32 and f64 only.
static void widen_prelude_op(Value *value) {
    if (!value_has(value, OP_FLAG_PRELUDE) || value->type->lane_bits > 16) return;
    Builder builder = builder_before(value);
    Value *operands[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++)
        operands[i] = build_convert(&builder, operand(value, i), ELEMENT_F32);
    Value *wide = build(&builder, value->op->code, NULL, operands, value->operand_count, NULL);
    value_change(value, &generic_ops[OP_CONVERT], &wide, 1, NULL);
}

static bool computes_with_floats(const Value *value) {
    return value_has(value, OP_FLAG_ELEMENTWISE) && value->operand_count && !value_is(value, OP_SELECT) &&
           !value_is(value, OP_BITCAST) && (is_float(value->type) || is_float(operand(value, 0)->type));
}

static void call_routine(Value *value) {
    Value *operands[MAX_MACHINE_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++) operands[i] = operand(value, i);
    Attribute callee = attribute_symbol(&routine_for(value)->symbol);
    value_change(value, &generic_ops[OP_CALL], operands, value->operand_count, &callee);
}

// ---- Types

static const Type *without_floats(Module *module, const Type *type) {
    if (is_float(type)) return type_scalar(module, element_unsigned(type->element));
    if (type->kind != TYPE_STRUCT) return type;
    const Type **fields = NEW_ARRAY(module->scratch, const Type *, type->field_count);
    for (size_t i = 0; i < type->field_count; i++) fields[i] = without_floats(module, type->fields[i]);
    return type_struct(module, fields, type->field_count);
}

static void retype(Function *function) {
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++)
            block->parameters.items[i]->type = without_floats(function->module, block->parameters.items[i]->type);
        EACH_VALUE (value, block) {
            value->type = without_floats(function->module, value->type);
            if (value_is(value, OP_BITCAST))
                value_change(value, &generic_ops[OP_CONVERT], (Value *[]){operand(value, 0)}, 1, NULL);
        }
    }
}

void soften(Function *function) {
    split_into_lanes(function);
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block) widen_prelude_op(value);
    rewrite_function(function, &generic_rules);
    rewrite_function(function, &widen_rules);
    rewrite_function(function, &soft_rules);
    Values calls = {0};
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!computes_with_floats(value)) continue;
            call_routine(value);
            ARRAY_PUSH(function->module->scratch, &calls, value);
        }
    }
    expand_further_calls(function, &calls);
    retype(function);
    rewrite_function(function, &generic_rules);
}
