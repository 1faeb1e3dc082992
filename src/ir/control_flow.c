#include "ir/control_flow.h"

#include "ir/tensor_shape.h"

LoopParts loop_parts(const Value *loop) {
    LoopParts parts = {.body = loop->attributes[LOOP_BODY].symbol->function,
                       .carried = (size_t)loop->attributes[LOOP_CARRIED].integer,
                       .scanned = (size_t)loop->attributes[LOOP_SCANNED].integer,
                       .stops = loop->attributes[LOOP_STOPS].integer};
    parts.stacked = loop->type->field_count - parts.carried;
    return parts;
}

size_t body_count(const Value *value) { return value_is(value, OP_IF) ? 2 : value_is(value, OP_LOOP); }

static const Type *slice_type(Module *module, const Type *whole) {
    return type_tensor(module, whole->element, whole->shape->items + 1, type_rank(whole) - 1);
}

static const Type *stack_type(Module *module, const Type *slice, int64_t count) {
    int64_t sizes[MAX_RANK + 1] = {count};
    for (int axis = 0; axis < type_rank(slice); axis++) sizes[axis + 1] = type_dimension(slice, axis);
    return type_tensor(module, slice->element, sizes, type_rank(slice) + 1);
}

// ---- Checking

// How deep the bodies inside a function nest, or more than `room` if they do not fit it or form a cycle.
static size_t nesting_of(Table *seen, const Function *function, size_t room) {
    size_t *depth = map_get(seen, &function->symbol.id, sizeof function->symbol.id);
    if (depth) return *depth;
    depth = NEW(seen->arena, size_t);
    *depth = MAX_NESTING + 1;
    map_set(seen, &function->symbol.id, sizeof function->symbol.id, depth);
    if (!room) return *depth;
    size_t deepest = 0;
    for (const Value *value = function->first ? function->first->first : NULL; value; value = value->next) {
        for (size_t i = 0; i < body_count(value); i++) {
            size_t inner = body_of(value, i) ? nesting_of(seen, body_of(value, i), room - 1) : 0;
            if (inner > deepest) deepest = inner;
        }
    }
    return *depth = deepest + 1;
}

static bool is_stack_of(const Type *whole, const Type *slice, int64_t count) {
    if (whole->kind != TYPE_TENSOR || whole->element != slice->element || type_rank(whole) != type_rank(slice) + 1)
        return false;
    for (int axis = 0; axis < type_rank(slice); axis++)
        if (type_dimension(whole, axis + 1) != type_dimension(slice, axis)) return false;
    return type_dimension(whole, 0) == count;
}

static bool fits_branch(const Value *value, const Function *body) {
    bool fits = body->parameters.count + 1 == value->operand_count && body->results.count == value->type->field_count;
    for (size_t i = 0; fits && i < body->parameters.count; i++)
        fits = body->parameters.items[i].type == operand(value, i + 1)->type;
    for (size_t i = 0; fits && i < body->results.count; i++)
        fits = body->results.items[i].type == value->type->fields[i];
    return fits;
}

static const char *check_loop(Module *module, const Value *value) {
    LoopParts parts = loop_parts(value);
    const Ports *parameters = &parts.body->parameters, *results = &parts.body->results;
    if (parts.carried >= value->operand_count || parts.scanned >= value->operand_count - parts.carried ||
        parts.carried > value->type->field_count)
        return "'loop' has too few arguments or results for what it carries and scans";
    const Value *trips = operand(value, 0);
    int64_t count = value_is(trips, OP_CONST) && !parts.stops ? trips->attributes[CONST_VALUE].integer : 0;
    if ((parts.scanned || parts.stacked) && count <= 0)
        return "a 'loop' that scans or stacks needs a positive constant number of trips, and cannot stop early";

    bool fits = parameters->count == value->operand_count && results->count == value->type->field_count + parts.stops &&
                (!parts.stops || results->items[0].type == type_tensor(module, ELEMENT_BOOL, NULL, 0));
    for (size_t i = 0; fits && i < parameters->count; i++) {
        const Type *given = operand(value, i)->type, *taken = parameters->items[i].type;
        fits =
            i > parts.carried && i <= parts.carried + parts.scanned ? is_stack_of(given, taken, count) : given == taken;
    }
    for (size_t i = 0; fits && i < value->type->field_count; i++) {
        const Type *given = results->items[i + parts.stops].type, *field = value->type->fields[i];
        fits = i < parts.carried ? given == field && field == operand(value, i + 1)->type
                                 : is_stack_of(field, given, count);
    }
    return fits ? NULL : "the arguments and results of 'loop' do not fit its body";
}

static bool holds_tensors(const Ports *ports) {
    for (size_t i = 0; i < ports->count; i++)
        if (ports->items[i].type->kind != TYPE_TENSOR) return false;
    return true;
}

const char *control_flow_check(Module *module, const Value *value) {
    if (type_rank(operand(value, 0)->type)) return "the first operand of 'if' and of 'loop' has rank 0";
    if (value->type->kind != TYPE_STRUCT) return "'if' and 'loop' give a struct of tensors";
    Table seen = {.arena = module->scratch};
    for (size_t i = 0; i < body_count(value); i++) {
        const Function *body = body_of(value, i);
        if (!body || body->stage != STAGE_TENSOR || body->symbol.linkage != LINKAGE_LOCAL ||
            !holds_tensors(&body->parameters) || !holds_tensors(&body->results))
            return "a body of 'if' or 'loop' must be a local function of tensors";
        if (nesting_of(&seen, body, MAX_NESTING) > MAX_NESTING)
            return arena_format(module->arena, "bodies are recursive, or nest deeper than the limit of %d",
                                MAX_NESTING);
        if (value_is(value, OP_IF) && !fits_branch(value, body))
            return "the arguments and results of 'if' do not fit its branches";
    }
    return value_is(value, OP_LOOP) ? check_loop(module, value) : NULL;
}

// ---- Closing bodies over the values around them

// What the outer values that one body uses have become inside it.
typedef struct Closure {
    Function *body;
    Table inner;  // by the address of the outer value
    Value *first; // known values are copied in before it
} Closure;

static Value *inside(const Closure *closure, const Value *outer) {
    return map_get(&closure->inner, &outer, sizeof(Value *));
}

static void set_inside(Closure *closure, Value *outer, Value *inner) {
    map_set(&closure->inner, arena_copy(closure->inner.arena, &outer, 1, sizeof(Value *)), sizeof(Value *), inner);
}

static void copy_known(Closure *closure, Value *root) {
    Arena *scratch = closure->inner.arena;
    Values pending = {0};
    ARRAY_PUSH(scratch, &pending, root);
    while (pending.count) {
        Value *value = ARRAY_LAST(&pending);
        size_t waiting = pending.count;
        Value **operands = NEW_ARRAY(scratch, Value *, value->operand_count);
        for (size_t i = 0; i < value->operand_count; i++)
            if (!(operands[i] = inside(closure, operand(value, i)))) ARRAY_PUSH(scratch, &pending, operand(value, i));
        if (pending.count > waiting) continue;
        pending.count--;
        Builder builder = {closure->body->first, closure->first, value->origin};
        if (!inside(closure, value))
            set_inside(
                closure, value,
                build(&builder, value->op->code, value->type, operands, value->operand_count, value->attributes));
    }
}

Value *build_known_copy(const Builder *builder, Value *known) {
    Closure closure = {builder->block->function, {.arena = builder_module(builder)->scratch}, builder->before};
    copy_known(&closure, known);
    return inside(&closure, known);
}

// The bodies all get the same further parameters, whose arguments are appended to `operands`.
static void close_bodies(Function *const *bodies, size_t count, Values *operands) {
    Module *module = bodies[0]->module;
    ArenaMark mark = arena_mark(module->scratch);
    Closure closures[2];
    for (size_t i = 0; i < count; i++)
        closures[i] = (Closure){bodies[i], {.arena = module->scratch}, bodies[i]->first->first};
    for (Closure *closure = closures; closure < closures + count; closure++) {
        for (Value *value = closure->first; value; value = value->next) {
            for (Use *use = value->operands; use != value->operands + value->operand_count; use++) {
                Value *outer = use->value;
                if (outer->block->function == closure->body) continue;
                if (outer->known && !inside(closure, outer)) copy_known(closure, outer);
                if (!inside(closure, outer)) {
                    ARRAY_PUSH(module->arena, operands, outer);
                    for (size_t i = 0; i < count; i++)
                        set_inside(&closures[i], outer, function_add_parameter(bodies[i], NULL, outer->type));
                }
                use_set(use, inside(closure, outer));
            }
        }
    }
    arena_release(module->scratch, mark);
}

// ---- Building

static Builder begin_body(const Builder *outer, const char *stem) {
    Module *module = builder_module(outer);
    Function *body = module_add_function(module, module_fresh_name(module, stem), LINKAGE_LOCAL);
    return (Builder){.block = function_entry(body), .origin = outer->origin};
}

static Function *end_body(Builder *builder, Value *const *results, size_t count) {
    Function *body = builder->block->function;
    for (size_t i = 0; i < count; i++) function_add_result(body, NULL, results[i]->type);
    build_return(builder, results, count);
    return body;
}

static void build_control_flow(Builder *builder, Opcode code, const Values *operands, const Attribute *attributes,
                               const Type *type, Value **results) {
    Module *module = builder_module(builder);
    Value *value = build(builder, (int)code, type, operands->items, operands->count, attributes);
    const char *problem = value->op->accepts(module, value)
                              ? control_flow_check(module, value)
                              : "a condition must be a bool, and a number of trips an i64";
    if (problem) session_fail(module->session, "%s", problem);
    for (size_t i = 0; i < type->field_count; i++)
        results[i] =
            type->fields[i]->element_count ? build_field(builder, value, i) : build_bits(builder, type->fields[i], 0);
}

Builder branch_begin(const Builder *outer) { return begin_body(outer, "branch"); }

void tensor_if(Builder *builder, Value *condition, Branch if_true, Branch if_false, size_t count, Value **results) {
    Module *module = builder_module(builder);
    const Type **fields = NEW_ARRAY(module->arena, const Type *, count);
    for (size_t i = 0; i < count; i++) fields[i] = if_true.results[i]->type;
    Function *bodies[2];
    bodies[0] = end_body(if_true.builder, if_true.results, count);
    bodies[1] = end_body(if_false.builder, if_false.results, count);
    Values operands = {0};
    ARRAY_PUSH(module->arena, &operands, condition);
    close_bodies(bodies, 2, &operands);
    Attribute attributes[] = {attribute_symbol(&bodies[0]->symbol), attribute_symbol(&bodies[1]->symbol)};
    build_control_flow(builder, OP_IF, &operands, attributes, type_struct(module, fields, count), results);
}

TensorLoop tensor_loop_begin(Builder *builder, Value *trips, Value *const *initial, size_t carried_count,
                             Value *const *scanned, size_t scanned_count) {
    Module *module = builder_module(builder);
    TensorLoop loop = {
        .body = begin_body(builder, "loop"), .carried_count = carried_count, .scanned_count = scanned_count};
    Function *body = loop.body.block->function;
    loop.index = function_add_parameter(body, NULL, trips->type);
    loop.carried = NEW_ARRAY(module->arena, Value *, carried_count);
    loop.slices = NEW_ARRAY(module->arena, Value *, scanned_count);
    ARRAY_PUSH(module->arena, &loop.operands, trips);
    for (size_t i = 0; i < carried_count; i++) {
        loop.carried[i] = function_add_parameter(body, NULL, initial[i]->type);
        ARRAY_PUSH(module->arena, &loop.operands, initial[i]);
    }
    for (size_t i = 0; i < scanned_count; i++) {
        if (!type_rank(scanned[i]->type)) session_fail(module->session, "cannot scan a tensor of rank 0");
        loop.slices[i] = function_add_parameter(body, NULL, slice_type(module, scanned[i]->type));
        ARRAY_PUSH(module->arena, &loop.operands, scanned[i]);
    }
    return loop;
}

void tensor_loop_end(Builder *builder, TensorLoop *loop, Value *go_on, Value *const *outputs, size_t stacked_count,
                     Value **results) {
    Module *module = builder_module(builder);
    const Value *trips = loop->operands.items[0];
    size_t count = loop->carried_count + stacked_count;
    bool stops = go_on && !(value_is(go_on, OP_CONST) && go_on->attributes[CONST_VALUE].bits);
    int64_t rounds = value_is(trips, OP_CONST) ? trips->attributes[CONST_VALUE].integer : 0;
    Value **returned = NEW_ARRAY(module->arena, Value *, count + 1);
    const Type **fields = NEW_ARRAY(module->arena, const Type *, count);
    returned[0] = go_on;
    for (size_t i = 0; i < count; i++) {
        returned[i + stops] = outputs[i];
        fields[i] = i < loop->carried_count ? outputs[i]->type : stack_type(module, outputs[i]->type, rounds);
    }
    Function *body = end_body(&loop->body, returned, count + stops);
    close_bodies(&body, 1, &loop->operands);
    Attribute attributes[] = {
        attribute_symbol(&body->symbol), {.bits = loop->carried_count}, {.bits = loop->scanned_count}, {.bits = stops}};
    build_control_flow(builder, OP_LOOP, &loop->operands, attributes, type_struct(module, fields, count), results);
}
