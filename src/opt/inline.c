// Functions are visited callees first, so a callee is measured after its own calls were inlined and it was tidied. Only
// the calls that a function had at the start are candidates, and none that closes a cycle, so inlining always ends. A
// caller may grow only in proportion to its own size.
#include "opt/passes.h"

#include "ir/clone.h"
#include "ir/remark.h"
#include "opt/blocks.h"

// In the units of `value_cost`. A callee as small as its call is always inlined.
enum {
    CALL_COST = 8,
    PLAIN_LIMIT = 30,
    LOOP_LIMIT = 120,
    ONLY_CALL_LIMIT = 400,
    CONSTANT_ARGUMENT_BONUS = 10,
    LEAST_GROWTH = 1000,
    GROWTH_FACTOR = 4,
    SLOT_BYTES_PER_UNIT = 16,
};

typedef enum Progress { PROGRESS_NONE, PROGRESS_STARTED, PROGRESS_DONE } Progress;

typedef struct Node {
    Values calls;
    size_t calls_followed;
    size_t callers; // one for each call in the module
    Progress progress;
    bool recursive;
    int64_t cost;
} Node;

static Function *callee_of(const Value *call) { return call->attributes[CALL_CALLEE].symbol->function; }

static int64_t measure(const Function *function) {
    int64_t cost = 0;
    EACH_BLOCK (block, function) {
        cost += block != function->first;
        EACH_VALUE (value, block) {
            cost += value_is(value, OP_CALL) ? CALL_COST : value_cost(value);
            if (value_is(value, OP_SLOT)) cost += (uint32_t)value->attributes[SLOT_SIZE].bits / SLOT_BYTES_PER_UNIT;
        }
    }
    return cost;
}

// ---- One call

static void return_by_jump(Block *block, Block *target) {
    Value *exit = block->last;
    Value **results = NEW_ARRAY(block->function->module->scratch, Value *, exit->operand_count);
    for (size_t i = 0; i < exit->operand_count; i++) results[i] = operand(exit, i);
    Builder builder = {block, .origin = exit->origin};
    value_remove(exit);
    build_jump(&builder, target, results, exit->operand_count);
}

static void replace_results(Value *call, const Values *results) {
    if (results->count > 1) {
        EACH_USE (use, call) {
            Value *field = use->user;
            if (!value_is(field, OP_FIELD)) continue;
            value_replace(field, results->items[field->attributes[FIELD_INDEX].integer]);
            value_remove(field);
        }
    }
    if (!call->uses) return;
    Builder builder = builder_before(results->items[0]->block->first);
    value_replace(call, results->count == 1
                            ? results->items[0]
                            : build(&builder, OP_AGGREGATE, call->type, results->items, results->count, NULL));
}

static void inline_call(Value *call) {
    const Function *callee = callee_of(call);
    Block *block = call->block, *rest = block_create(block->function);
    Arena *scratch = callee->module->scratch;
    ArenaMark mark = arena_mark(scratch);
    block_move_after(rest, block);
    move_tail(call->next, rest);
    for (size_t i = 0; i < callee->results.count; i++) block_add_parameter(rest, callee->results.items[i].type);

    Builder builder;
    Cloner cloner = cloner_create(&builder, callee);
    Flow flow = flow_analyze(callee);
    Block **copies = NEW_ARRAY(scratch, Block *, callee->block_count);
    copies[callee->first->id] = block;
    for (size_t i = 0; i < call->operand_count; i++)
        cloner.copies[callee->first->parameters.items[i]->id] = operand(call, i);
    for (size_t i = 1; i < flow.order.count; i++) {
        const Block *original = flow.order.items[i];
        Block *copy = copies[original->id] = block_create(block->function);
        block_move_after(copy, copies[flow.order.items[i - 1]->id]);
        for (size_t k = 0; k < original->parameters.count; k++) {
            const Value *parameter = original->parameters.items[k];
            cloner.copies[parameter->id] = block_add_parameter(copy, parameter->type);
        }
    }
    for (size_t i = 0; i < flow.order.count; i++) {
        builder = builder_at_end(copies[flow.order.items[i]->id]);
        clone_block(&cloner, flow.order.items[i], copies);
        if (value_is(builder.block->last, OP_RETURN)) return_by_jump(builder.block, rest);
    }
    replace_results(call, &rest->parameters);
    value_remove(call);
    arena_release(scratch, mark);
}

// ---- Which calls

static int64_t limit_for(const Node *node, const Value *call, bool in_loop) {
    const Symbol *symbol = &callee_of(call)->symbol;
    if (node->callers == 1 && symbol->linkage == LINKAGE_LOCAL && !symbol->address_taken) return ONLY_CALL_LIMIT;
    int64_t limit = in_loop ? LOOP_LIMIT : PLAIN_LIMIT;
    for (size_t i = 0; i < call->operand_count; i++)
        if (value_is_leaf(operand(call, i))) limit += CONSTANT_ARGUMENT_BONUS;
    return limit;
}

static bool decide(const Node *nodes, const Value *call, bool in_loop, int64_t *room) {
    const Function *callee = callee_of(call);
    const Node *node = &nodes[callee->symbol.id];
    const char *name = callee->symbol.name;
    long long cost = node->cost, limit = limit_for(node, call, in_loop);
    if (!callee->first) {
        remark(call, "did not inline @%s: it is defined elsewhere", name);
    } else if (callee->stage != STAGE_SCALAR) {
        remark(call, "did not inline @%s: it is machine code", name);
    } else if (node->recursive) {
        remark(call, "did not inline @%s: it is recursive", name);
    } else if (cost > limit) {
        remark(call, "did not inline @%s: its cost of %lld is above the limit of %lld", name, cost, limit);
    } else if (cost > CALL_COST && cost > *room) {
        remark(call, "did not inline @%s: the caller has grown too much", name);
    } else {
        remark(call, "inlined @%s: its cost of %lld is within the limit of %lld", name, cost, limit);
        if (cost > CALL_COST) *room -= cost;
        return true;
    }
    return false;
}

// Calls in loops have the first claim on the room. The last call of a block goes first, so no op moves twice.
static void inline_into(const Node *nodes, Function *function) {
    const Values *calls = &nodes[function->symbol.id].calls;
    if (!calls->count) return;
    Flow flow = flow_analyze(function);
    int64_t room = LEAST_GROWTH + GROWTH_FACTOR * measure(function);
    for (int in_loop = 2; in_loop--;) {
        for (size_t i = 0; i < calls->count; i++) {
            Value *call = calls->items[i];
            if ((flow_loop_depth(&flow, call->block) > 0) == in_loop) call->mark = decide(nodes, call, in_loop, &room);
        }
    }
    bool changed = false;
    for (size_t i = calls->count; i--;) {
        if (!calls->items[i]->mark) continue;
        inline_call(calls->items[i]);
        changed = true;
    }
    if (changed) fuse_blocks(function);
}

static void finish(Node *nodes, Function *function) {
    Node *node = &nodes[function->symbol.id];
    ArenaMark mark = arena_mark(function->module->scratch);
    inline_into(nodes, function);
    if (node->callers) {
        split_aggregates(function);
        promote_slots(function);
        simplify(function);
        fuse_blocks(function);
        node->cost = measure(function);
    }
    node->progress = PROGRESS_DONE;
    arena_release(function->module->scratch, mark);
}

static bool takes_part(const Function *function) {
    return function->first && function->stage == STAGE_SCALAR && !function->generated;
}

static void survey(Node *nodes, const Function *function) {
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!value_is(value, OP_CALL)) continue;
            nodes[callee_of(value)->symbol.id].callers++;
            ARRAY_PUSH(function->module->scratch, &nodes[function->symbol.id].calls, value);
        }
    }
}

void inline_calls(Module *module) {
    Node *nodes = NEW_ARRAY(module->scratch, Node, module->symbol_count);
    // A model's entry calls its kernels, each of which wants all the registers and may be shared.
    for (size_t i = 0; i < module->entries.count; i++) module->entries.items[i].function->generated = true;
    for (size_t i = 0; i < module->functions.count; i++)
        if (takes_part(module->functions.items[i])) survey(nodes, module->functions.items[i]);

    ARRAY(Function *) path = {0};
    for (size_t i = module->functions.count; i--;) ARRAY_PUSH(module->scratch, &path, module->functions.items[i]);
    while (path.count) {
        Function *function = ARRAY_LAST(&path);
        Node *node = &nodes[function->symbol.id];
        if (node->progress == PROGRESS_DONE || !takes_part(function)) {
            path.count--;
        } else if (node->calls_followed == node->calls.count) {
            finish(nodes, function);
        } else {
            node->progress = PROGRESS_STARTED;
            Function *callee = callee_of(node->calls.items[node->calls_followed++]);
            if (nodes[callee->symbol.id].progress == PROGRESS_STARTED)
                nodes[callee->symbol.id].recursive = true;
            else
                ARRAY_PUSH(module->scratch, &path, callee);
        }
    }
}
