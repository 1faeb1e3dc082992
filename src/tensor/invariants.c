// Moves out of a loop's body the float arithmetic that is the same in every round, and the transposes that a product
// would have to copy in each. Both arise where a recurrent layer's weights are not known.
//
// Integers stay, so that a body keeps its quantized weights narrow and checks an index only if it runs.
#include "ir/clone.h"
#include "ir/control_flow.h"
#include "tensor/passes.h"

// INVARIANT is a view, which costs nothing where it is. A COPIED one is needed outside too.
typedef enum Motion { VARIES, INVARIANT, COPIED, MOVED } Motion;

static bool holds_floats(const Value *value) {
    return value->type->kind == TYPE_TENSOR && element_is_float(value->type->element);
}

static Motion motion_of(const Value *value, const Motion *motions) {
    if (value->known || !holds_floats(value) || value_is(value, OP_OPAQUE)) return VARIES;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Value *x = operand(value, i);
        if (!holds_floats(x) || !(x->known || motions[x->id])) return VARIES;
    }
    if (!value_has(value, OP_FLAG_VIEW)) return MOVED;
    for (const Use *use = value->uses; use && value_is(value, OP_TRANSPOSE); use = use->next)
        if (value_is(use->user, OP_MATMUL) && use == &use->user->operands[1]) return MOVED;
    return INVARIANT;
}

static void hoist_from(Value *loop) {
    LoopParts parts = loop_parts(loop);
    Arena *scratch = parts.body->module->scratch;
    Block *block = parts.body->first;
    Builder builder = builder_before(loop);
    Cloner cloner = cloner_create(&builder, parts.body);
    Motion *motions = NEW_ARRAY(scratch, Motion, parts.body->value_count);
    Values arguments = {0};
    for (size_t i = 0; i < loop->operand_count; i++) {
        ARRAY_PUSH(scratch, &arguments, operand(loop, i));
        if (i <= parts.carried + parts.scanned) continue;
        motions[block->parameters.items[i]->id] = COPIED;
        cloner.copies[block->parameters.items[i]->id] = operand(loop, i);
    }
    EACH_VALUE (value, block) motions[value->id] = motion_of(value, motions);
    EACH_VALUE_BACKWARD (value, block)
        for (size_t i = 0; motions[value->id] >= COPIED && i < value->operand_count; i++)
            if (motions[operand(value, i)->id] == INVARIANT) motions[operand(value, i)->id] = COPIED;

    EACH_VALUE (value, block) {
        if (motions[value->id] < COPIED) continue;
        builder.origin = value->origin;
        for (size_t i = 0; i < value->operand_count; i++)
            if (!cloner.copies[operand(value, i)->id])
                cloner.copies[operand(value, i)->id] = build_known_copy(&builder, operand(value, i));
        clone_value(&cloner, value);
    }
    // Backward, so that what only moved ops have used is seen to be unused.
    EACH_VALUE_BACKWARD (value, block) {
        if (!motions[value->id] || (value->uses && motions[value->id] != MOVED)) continue;
        if (value->uses) {
            ARRAY_PUSH(scratch, &arguments, cloner.copies[value->id]);
            value_replace(value, function_add_parameter(parts.body, NULL, value->type));
        }
        value_remove(value);
    }
    if (arguments.count > loop->operand_count)
        value_change(loop, loop->op, arguments.items, arguments.count, loop->attributes);
}

void hoist_tensors(Module *module) {
    // A body that two ops share keeps its parameters.
    Table users = {.arena = module->scratch};
    Values loops = {0};
    for (size_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        if (function->stage != STAGE_TENSOR || !function->first || function->schedule) continue;
        EACH_VALUE (value, function->first) {
            if (value_is(value, OP_LOOP)) ARRAY_PUSH(module->scratch, &loops, value);
            for (size_t k = 0; k < body_count(value); k++) {
                const Symbol *body = &body_of(value, k)->symbol;
                bool shared = map_get(&users, &body->id, sizeof body->id);
                map_set(&users, &body->id, sizeof body->id, shared ? (void *)module : value);
            }
        }
    }
    // Inner loops mostly come later.
    while (loops.count) {
        Value *loop = ARRAY_POP(&loops);
        const Symbol *body = &body_of(loop, 0)->symbol;
        if (map_get(&users, &body->id, sizeof body->id) == loop) hoist_from(loop);
    }
}
