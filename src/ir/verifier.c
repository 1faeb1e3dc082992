// Three walks, each of which relies on the ones before it: the links between blocks, values and uses; then each op's
// types and attributes; then dominance. The first defect ends them.
#include "ir/verifier.h"

#include "ir/control_flow.h"
#include "ir/flow.h"
#include "ir/scalar.h"
#include "ir/tensor_shape.h"

#include <inttypes.h>

typedef struct Record {
    const Value *value; // the one in the function that has this id
    size_t position;    // in its block; 0 for a parameter
    size_t uses;        // as operands and arguments of the function
} Record;

typedef struct Verifier {
    const Function *function;
    Module *module;
    Record *records;      // by value id
    const Block **blocks; // by block id
    Flow flow;
    Defect defect;
} Verifier;

static const Origin *origin_near(const Value *value) {
    const Value *start = value_is(value, OP_PARAMETER) && !value->origin && value->block ? value->block->first : value;
    return start ? start->origin : NULL;
}

// Always false, so that a check can return it. `value` may be null.
PRINTF_LIKE(3) static bool reject(Verifier *verifier, const Value *value, const char *format, ...) {
    Buffer message = {.arena = verifier->module->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&message, format, arguments);
    va_end(arguments);
    verifier->defect = (Defect){buffer_string(&message), value ? origin_near(value) : NULL};
    return false;
}

static const char *text(const Verifier *verifier, const Type *type) { return type_text(verifier->module, type); }
static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

typedef bool ValueCheck(Verifier *verifier, const Value *value);
typedef bool UseCheck(Verifier *verifier, const Value *user, const Use *use);

static bool check_values(Verifier *verifier, ValueCheck *check) {
    EACH_BLOCK (block, verifier->function) {
        for (size_t i = 0; i < block->parameters.count; i++)
            if (!check(verifier, block->parameters.items[i])) return false;
        EACH_VALUE (value, block)
            if (!check(verifier, value)) return false;
    }
    return true;
}

// The operands, and a terminator's arguments.
static bool check_uses(Verifier *verifier, const Value *user, UseCheck *check) {
    for (size_t i = 0; i < user->operand_count; i++)
        if (!check(verifier, user, &user->operands[i])) return false;
    const Block *block = user->block;
    for (size_t i = 0; i < block->edge_count && user == block->last; i++)
        for (size_t k = 0; k < block->edges[i].argument_count; k++)
            if (!check(verifier, user, &block->edges[i].arguments[k])) return false;
    return true;
}

// ---- Links

static bool record_value(Verifier *verifier, const Block *block, const Value *value, size_t position) {
    if (value->block != block || value->id >= verifier->function->value_count || verifier->records[value->id].value)
        return reject(verifier, value, "'%s' has the wrong block or id, or is listed twice", value->op->name);
    if (!value->type) return reject(verifier, value, "'%s' has no type", value->op->name);
    if (value_is(value, OP_PARAMETER) != (position == 0))
        return reject(verifier, value, "a 'parameter' can stand only in the head of a block, and nothing else can");
    verifier->records[value->id] = (Record){value, position, 0};
    return true;
}

static bool record_block(Verifier *verifier, const Block *block) {
    for (size_t i = 0; i < block->parameters.count; i++)
        if (!record_value(verifier, block, block->parameters.items[i], 0)) return false;
    const Value *previous = NULL;
    size_t position = 0;
    EACH_VALUE (value, block) {
        if (!record_value(verifier, block, value, ++position)) return false;
        if (value->previous != previous) return reject(verifier, value, "the list of instructions is broken");
        if (previous && value_has(previous, OP_FLAG_TERMINATOR))
            return reject(verifier, value, "'%s' follows '%s', which ends its block", value->op->name,
                          previous->op->name);
        previous = value;
    }
    if (block->last != previous) return reject(verifier, previous, "the list of instructions is broken");
    if (previous && value_has(previous, OP_FLAG_TERMINATOR)) return true;
    return reject(verifier, previous, "a block must end in a terminator, such as 'jump', 'branch' or 'return'");
}

static bool record_blocks(Verifier *verifier) {
    const Function *function = verifier->function;
    const Block *previous = NULL;
    EACH_BLOCK (block, function) {
        if (block->function != function || block->previous != previous || block->id >= function->block_count ||
            verifier->blocks[block->id] || (!block->next && block != function->last))
            return reject(verifier, block->first, "the list of blocks is broken");
        verifier->blocks[block->id] = previous = block;
        if (!record_block(verifier, block)) return false;
    }
    return true;
}

static bool count_use(Verifier *verifier, const Value *user, const Use *use) {
    const Value *value = use->value;
    if (!value || value->id >= verifier->function->value_count || verifier->records[value->id].value != value)
        return reject(verifier, user, "'%s' uses a value that is not in the function", user->op->name);
    if (use->user != user || !use->link || *use->link != use)
        return reject(verifier, user, "an operand of '%s' is not linked to its value", user->op->name);
    if (value->type->kind == TYPE_VOID)
        return reject(verifier, user, "'%s' uses '%s', which gives no value", user->op->name, value->op->name);
    verifier->records[value->id].uses++;
    return true;
}

static bool count_uses(Verifier *verifier, const Value *value) { return check_uses(verifier, value, count_use); }

static bool check_use_list(Verifier *verifier, const Value *value) {
    size_t left = verifier->records[value->id].uses;
    const Use *use = value->uses;
    for (; use && left && use->value == value; use = use->next) left--;
    return (!use && !left) || reject(verifier, value, "the list of the uses of '%s' is wrong", value->op->name);
}

// ---- Types

static bool is_register_type(const Type *type) { return type->kind == TYPE_SCALAR || type->kind == TYPE_VECTOR; }

static bool is_scalar(const Type *type, Element element) {
    return type->kind == TYPE_SCALAR && type->element == element;
}

static bool check_leaf_type(Verifier *verifier, const Value *value, const Type *type) {
    if (verifier->function->stage == STAGE_TENSOR)
        return type->kind == TYPE_TENSOR ||
               reject(verifier, value, "a function of tensors cannot hold %s", text(verifier, type));
    if (!is_register_type(type))
        return reject(verifier, value, "expected a scalar, a vector or a struct, not %s", text(verifier, type));
    if (type->kind == TYPE_SCALAR) return true;
    int lanes = type->lanes, bits = type->lane_bits;
    if (lanes >= 2 && lanes <= MAX_LANES && !(lanes & (lanes - 1)) && bits >= 8 && bits <= 64 && !(bits & (bits - 1)))
        return true;
    return reject(verifier, value, "%s needs 2 to %d lanes of 8 to 64 bits, both powers of two", text(verifier, type),
                  MAX_LANES);
}

// What can be passed to a block or a function.
static bool check_passed_type(Verifier *verifier, const Value *value, const Type *type) {
    if (verifier->function->stage == STAGE_TENSOR) return check_leaf_type(verifier, value, type);
    for (size_t i = 0; i < type_leaf_count(type); i++)
        if (!check_leaf_type(verifier, value, type_leaf(type, i).type)) return false;
    return true;
}

static bool check_type(Verifier *verifier, const Value *value) {
    return (value->type->kind == TYPE_VOID && !value_is(value, OP_PARAMETER)) || is_control_flow(value->op) ||
           check_passed_type(verifier, value, value->type);
}

// ---- Ops

static bool is_legal(Stage stage, const Op *op) {
    if (op->code == OP_PARAMETER || op->code == OP_RETURN) return true;
    switch (stage) {
    case STAGE_TENSOR:
        return op->code < OP_COUNT && !op_is_internal(op) &&
               (op->flags & OP_FLAG_ELEMENTWISE || op->code == OP_LITERAL || op->code == OP_FIELD ||
                is_tensor_primitive(op) || is_control_flow(op));
    case STAGE_SCALAR:
        return op->code < OP_COUNT && !op_is_internal(op) && !is_tensor_primitive(op) && !is_control_flow(op);
    default:
        return op->code >= OP_COUNT || op->code == OP_FIELD || op->code == OP_CALL || op->code == OP_CALL_INDIRECT ||
               op->code == OP_JUMP;
    }
}

static bool check_stage(Verifier *verifier, const Value *value) {
    static const char *const contents[] = {"tensors", "scalars and vectors", "machine ops", "machine ops"};
    Stage stage = verifier->function->stage;
    return is_legal(stage, value->op) ||
           reject(verifier, value, "'%s' cannot stand in a function of %s", value->op->name, contents[stage]);
}

// The op table knows only types that have elements.
static bool moves_struct(const Value *value) {
    if (value_is(value, OP_SELECT))
        return value->type->kind == TYPE_STRUCT && is_scalar(operand(value, 0)->type, ELEMENT_BOOL) &&
               operand(value, 1)->type == value->type && operand(value, 2)->type == value->type;
    bool loads = value_is(value, OP_LOAD) && value->type->kind == TYPE_STRUCT;
    bool stores =
        value_is(value, OP_STORE) && operand(value, 1)->type->kind == TYPE_STRUCT && value->type->kind == TYPE_VOID;
    return (loads || stores) && operand(value, 0)->type == type_scalar(value->block->function->module, ELEMENT_PTR);
}

static bool check_signature(Verifier *verifier, const Value *value) {
    const Op *op = value->op;
    bool variadic = op->flags & OP_FLAG_VARIADIC;
    if (variadic ? value->operand_count < op->operand_count : value->operand_count != op->operand_count)
        return reject(verifier, value, "'%s' takes %s%zu operand%s, not %" PRIu32, op->name,
                      variadic ? "at least " : "", op->operand_count, plural(op->operand_count), value->operand_count);
    if (moves_struct(value) || op->accepts(verifier->module, value)) return true;
    Buffer types = {.arena = verifier->module->scratch};
    for (size_t i = 0; i < value->operand_count; i++) {
        if (i) buffer_append_string(&types, ", ");
        type_print(&types, operand(value, i)->type);
    }
    return reject(verifier, value, "'%s' cannot take (%s) to %s%s\nIts signature is %s", op->name,
                  buffer_string(&types), text(verifier, value->type),
                  op->attribute_count ? " with these attributes" : "", op->signature);
}

// `what` is the kind of thing passed, and `count` and `expected` how many there are and should be.
static bool check_count(Verifier *verifier, const Value *value, const char *what, size_t count, size_t expected) {
    return count == expected || reject(verifier, value, "'%s' needs %zu %s%s, not %zu", value->op->name, expected, what,
                                       plural(expected), count);
}

static bool check_passed(Verifier *verifier, const Use *use, const char *what, size_t index, const Type *expected) {
    return use->value->type == expected ||
           reject(verifier, use->user, "%s %zu of '%s' must be %s, not %s", what, index + 1, use->user->op->name,
                  text(verifier, expected), text(verifier, use->value->type));
}

static bool check_ports(Verifier *verifier, const Value *value, const char *what, const Ports *ports, bool variadic) {
    bool has_more = variadic && value->operand_count > ports->count;
    if (!has_more && !check_count(verifier, value, what, value->operand_count, ports->count)) return false;
    for (size_t i = 0; i < ports->count; i++)
        if (!check_passed(verifier, &value->operands[i], what, i, ports->items[i].type)) return false;
    return true;
}

static bool check_result(Verifier *verifier, const Value *value, const Type *expected) {
    return value->type == expected || reject(verifier, value, "'%s' gives %s, not %s", value->op->name,
                                             text(verifier, expected), text(verifier, value->type));
}

static bool check_call(Verifier *verifier, const Value *value) {
    const Symbol *callee = value->attributes[CALL_CALLEE].symbol;
    if (!callee->function) return reject(verifier, value, "cannot call '%s', which is not a function", callee->name);
    if (verifier->function->stage >= STAGE_MACHINE) return true;
    return check_ports(verifier, value, "argument", &callee->function->parameters, callee->function->variadic) &&
           check_result(verifier, value, function_result_type(callee->function));
}

static bool check_field(Verifier *verifier, const Value *value) {
    const Type *aggregate = operand(value, 0)->type;
    int64_t index = value->attributes[FIELD_INDEX].integer;
    if ((uint64_t)index >= aggregate->field_count)
        return reject(verifier, value, "%s has no field %" PRId64, text(verifier, aggregate), index);
    if (value_is(value, OP_FIELD)) return check_result(verifier, value, aggregate->fields[index]);
    return check_passed(verifier, &value->operands[1], "operand", 1, aggregate->fields[index]) &&
           check_result(verifier, value, aggregate);
}

static bool check_aggregate(Verifier *verifier, const Value *value) {
    const Type *type = value->type;
    if (type->kind != TYPE_STRUCT)
        return reject(verifier, value, "'aggregate' gives a struct, not %s", text(verifier, type));
    if (!check_count(verifier, value, "field", value->operand_count, type->field_count)) return false;
    for (size_t i = 0; i < type->field_count; i++)
        if (!check_passed(verifier, &value->operands[i], "operand", i, type->fields[i])) return false;
    return true;
}

static bool check_cases(Verifier *verifier, const Value *value) {
    const List *cases = value->attributes[SWITCH_CASES].list;
    const Type *type = operand(value, 0)->type;
    Table seen = {.arena = verifier->module->scratch};
    for (const int64_t *key = cases->items; key != cases->items + cases->count; key++) {
        if ((int64_t)scalar_from_integer(type->element, *key).bits != *key)
            return reject(verifier, value, "the case %" PRId64 " does not fit in %s", *key, text(verifier, type));
        if (map_get(&seen, key, sizeof *key)) return reject(verifier, value, "the case %" PRId64 " stands twice", *key);
        map_set(&seen, key, sizeof *key, verifier);
    }
    return true;
}

static bool check_address(Verifier *verifier, const Value *value) {
    const Function *function = value->attributes[ADDRESS_SYMBOL].symbol->function;
    return !function || !function->first || function->stage != STAGE_TENSOR ||
           reject(verifier, value, "a tensor function has no address");
}

static bool check_slot(Verifier *verifier, const Value *value) {
    int64_t size = value->attributes[SLOT_SIZE].integer, alignment = value->attributes[SLOT_ALIGNMENT].integer;
    return (size >= 0 && alignment > 0 && !(alignment & (alignment - 1))) ||
           reject(verifier, value,
                  "a 'slot' needs a size that is not negative and an alignment that is a power of two");
}

static bool check_literal(Verifier *verifier, const Value *value) {
    const Data *data = value->attributes[0].data;
    uint64_t expected = (uint64_t)value->type->element_count * element_bytes(value->type->element);
    return data->size == expected || reject(verifier, value, "a literal of %s needs %" PRIu64 " bytes, not %zu",
                                            text(verifier, value->type), expected, data->size);
}

// What an op's signature cannot say.
static bool check_particulars(Verifier *verifier, const Value *value) {
    switch (value->op->code) {
    case OP_CALL: return check_call(verifier, value);
    case OP_CALL_VARIADIC:
        return value->attributes[CALL_VARIADIC_FIXED].bits < value->operand_count ||
               reject(verifier, value, "'call_variadic' needs an argument for each fixed parameter");
    case OP_RETURN:
        return verifier->function->stage >= STAGE_MACHINE ||
               check_ports(verifier, value, "result", &verifier->function->results, false);
    case OP_SWITCH: return check_cases(verifier, value);
    case OP_ADDRESS: return check_address(verifier, value);
    case OP_AGGREGATE: return check_aggregate(verifier, value);
    case OP_WITH_FIELD:
    case OP_FIELD: return check_field(verifier, value);
    case OP_SLOT: return check_slot(verifier, value);
    case OP_LITERAL: return check_literal(verifier, value);
    default: {
        const char *problem = (is_control_flow(value->op) ? control_flow_check : tensor_check)(verifier->module, value);
        return !problem || reject(verifier, value, "%s", problem);
    }
    }
}

static size_t expected_edges(const Value *terminator) {
    if (value_is(terminator, OP_SWITCH)) return terminator->attributes[SWITCH_CASES].list->count + 1;
    const List *targets = jump_table_targets(terminator);
    if (!targets) return value_is(terminator, OP_RETURN) ? 0 : value_is(terminator, OP_JUMP) ? 1 : 2;
    size_t last = 0;
    for (size_t i = 0; i < targets->count; i++)
        if ((size_t)targets->items[i] > last) last = (size_t)targets->items[i];
    return last + 1;
}

static bool check_edges(Verifier *verifier, const Value *terminator) {
    const Block *block = terminator->block;
    if (!check_count(verifier, terminator, "target", block->edge_count, expected_edges(terminator))) return false;
    for (size_t i = 0; i < block->edge_count; i++) {
        const Edge *edge = &block->edges[i];
        const Block *target = edge->target;
        if (!target || target->id >= verifier->function->block_count || verifier->blocks[target->id] != target)
            return reject(verifier, terminator, "'%s' leads to a block that is not in the function",
                          terminator->op->name);
        if (target == verifier->function->first)
            return reject(verifier, terminator, "'%s' cannot lead to the entry block", terminator->op->name);
        if (!check_count(verifier, terminator, "argument", edge->argument_count, target->parameters.count))
            return false;
        for (size_t k = 0; k < edge->argument_count; k++)
            if (!check_passed(verifier, &edge->arguments[k], "argument", k, target->parameters.items[k]->type))
                return false;
    }
    return true;
}

static bool check_op(Verifier *verifier, const Value *value) {
    return check_stage(verifier, value) && check_type(verifier, value) && check_signature(verifier, value) &&
           check_particulars(verifier, value) && (value != value->block->last || check_edges(verifier, value));
}

static bool check_entry(Verifier *verifier) {
    const Function *function = verifier->function;
    const Block *entry = function->first;
    bool fits = entry->parameters.count == function->parameters.count;
    for (size_t i = 0; fits && i < entry->parameters.count; i++)
        fits = entry->parameters.items[i]->type == function->parameters.items[i].type;
    if (!fits && function->stage < STAGE_MACHINE)
        return reject(verifier, entry->first, "the entry block's parameters are not those of the function");
    for (size_t i = 0; i < function->results.count; i++)
        if (!check_passed_type(verifier, entry->first, function->results.items[i].type)) return false;
    return function->stage != STAGE_TENSOR || !entry->next ||
           reject(verifier, entry->next->first, "a function of tensors can have only one block");
}

// ---- Dominance

static bool check_defined(Verifier *verifier, const Value *user, const Use *use) {
    const Value *value = use->value;
    const Flow *flow = &verifier->flow;
    // No path leads to an unreachable block, so anything in another block will do for it.
    bool defined = value->block == user->block
                       ? verifier->records[value->id].position < verifier->records[user->id].position
                       : !flow->blocks[user->block->id].reachable || flow_dominates(flow, value->block, user->block);
    return defined || reject(verifier, user, "'%s' uses a '%s' that is not computed before it on every path",
                             user->op->name, value->op->name);
}

static bool check_dominance(Verifier *verifier, const Value *value) {
    return check_uses(verifier, value, check_defined);
}

static bool check_function(Verifier *verifier) {
    const Function *function = verifier->function;
    if (!function->first) return reject(verifier, NULL, "the function has no body");
    if (!record_blocks(verifier) || !check_values(verifier, count_uses) || !check_values(verifier, check_use_list) ||
        !check_entry(verifier) || !check_values(verifier, check_op))
        return false;
    verifier->flow = flow_analyze(function);
    return check_values(verifier, check_dominance);
}

Defect function_find_defect(const Function *function) {
    if (function->symbol.linkage == LINKAGE_EXTERNAL) return (Defect){0};
    Arena *scratch = function->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    Verifier verifier = {.function = function,
                         .module = function->module,
                         .records = NEW_ARRAY(scratch, Record, function->value_count),
                         .blocks = NEW_ARRAY(scratch, const Block *, function->block_count)};
    check_function(&verifier);
    arena_release(scratch, mark);
    return verifier.defect;
}

void verify_function(Function *function) {
    Defect defect = function_find_defect(function);
    if (!defect.message) return;
    const Origin *origin = defect.origin;
    Buffer place = {.arena = function->module->arena};
    if (origin && origin->line) buffer_print(&place, ", from line %" PRIu32 ":%" PRIu32, origin->line, origin->column);
    if (origin && origin->kind) buffer_print(&place, ", from a %s node", origin->kind);
    if (origin && origin->name) buffer_print(&place, " '%s'", origin->name);
    session_fail_internal(function->module->session, "in '%s'%s: %s", function->symbol.name, buffer_string(&place),
                          defect.message);
}
