// One stack holds the values that a rule might fit. It starts with all of them, in the set's direction. A rewrite puts
// back only what it could have made fit: its own result, and users no further away than a pattern is deep.
//
// Above its two flags, a value's mark counts the writes to memory and the starts of blocks before it. So two values
// with the same count see the same memory.
#include "ir/evaluate.h"
#include "rewrite/matcher.h"

enum {
    MARK_PENDING = 1, // it is on the stack
    MARK_AHEAD = 2,   // and so is all that depends on it, since a forward walk through one block has not come so far
    MARK_STEP = 4,
    MAX_REWRITES_PER_VALUE = 200,
};

struct Rewriter {
    Function *function;
    Arena *scratch;
    const RuleSet *rules;
    Value *root;
    Values pending;
    Values built;     // by the current rule, in order
    Values released;  // may have lost a use
    Values spare;     // removed, and no longer pending
    Values spreading; // their `known` changed
};

static bool is_form(const Value *value) { return value_has(value, OP_FLAG_FORM); }

static void enqueue(Rewriter *rewriter, Value *value) {
    if (value->mark & MARK_PENDING) return;
    value->mark |= MARK_PENDING;
    ARRAY_PUSH(rewriter->scratch, &rewriter->pending, value);
}

// Without MARK_AHEAD, each of a concat's many parts would cost a look at all its many slices.
static void enqueue_users(Rewriter *rewriter, const Value *value, int levels) {
    if (!levels || value->mark & MARK_AHEAD) return;
    for (const Use *use = value->uses; use; use = use->next) {
        enqueue_users(rewriter, use->user, levels - 1);
        enqueue(rewriter, use->user);
    }
}

// Enqueues a value that changed, or whose operands did, and each root whose pattern could reach it.
static void revisit(Rewriter *rewriter, Value *value) {
    const RuleSet *rules = rewriter->rules;
    size_t code = (size_t)value->op->code;
    if (rules->backward) enqueue(rewriter, value);
    enqueue_users(rewriter, value, code < rules->depth_count ? rules->depths[code] : 0);
    enqueue(rewriter, value);
}

static void release_operands(Rewriter *rewriter, const Value *value) {
    for (size_t i = 0; i < value->operand_count; i++)
        ARRAY_PUSH(rewriter->scratch, &rewriter->released, operand(value, i));
}

static void discard(Rewriter *rewriter, Value *value) {
    release_operands(rewriter, value);
    value_remove(value);
}

static void remove_dead(Rewriter *rewriter) {
    while (rewriter->released.count) {
        Value *value = ARRAY_POP(&rewriter->released);
        if (!value->block) continue;
        if (!value->uses && value_is_removable(value))
            discard(rewriter, value);
        else if (value_has_one_use(value))
            revisit(rewriter, value->uses->user);
    }
}

// Follows a change in whether an operand of `user` is known.
static void spread_known(Rewriter *rewriter, Value *user) {
    ARRAY_PUSH(rewriter->scratch, &rewriter->spreading, user);
    while (rewriter->spreading.count) {
        Value *value = ARRAY_POP(&rewriter->spreading);
        revisit(rewriter, value);
        if (!value_update_known(value)) continue;
        EACH_USE (use, value) ARRAY_PUSH(rewriter->scratch, &rewriter->spreading, use->user);
    }
}

// ---- Forms

static bool reads_memory(const Value *value) {
    for (size_t i = 0; i < value->operand_count; i++)
        if (is_form(operand(value, i)) && reads_memory(operand(value, i))) return true;
    return value_has(value, OP_FLAG_READS);
}

bool rewrite_can_absorb(const Value *root, const Value *node) {
    return !reads_memory(node) || (value_has_one_use(node) && root->mark / MARK_STEP == node->mark / MARK_STEP);
}

static Value *create(Rewriter *rewriter, const Op *op, const Type *type, Value *const *operands, size_t operand_count,
                     const Attribute *attributes, Value *before) {
    Value *value = rewriter->spare.count ? ARRAY_POP(&rewriter->spare) : NULL;
    if (value) {
        value->type = type;
        value_insert(value, before->block, before);
        value_change(value, op, operands, operand_count, attributes);
    } else {
        value = value_create(rewriter->function, op, type, operands, operand_count, attributes);
        value_insert(value, before->block, before);
    }
    value->origin = before->origin;
    value->mark = before->mark / MARK_STEP * MARK_STEP;
    return value;
}

// Gives `user` its own forms, in the order of its operands, just before `before`. Returns the first of them.
static Value *gather_forms(Rewriter *rewriter, Value *user, Value *before) {
    for (size_t i = user->operand_count; i--;) {
        Value *form = operand(user, i);
        if (!is_form(form)) continue;
        if (!value_has_one_use(form)) {
            Value *const *operands = rewrite_join_operands(rewriter, NULL, 0, form, 0);
            form = create(rewriter, form->op, form->type, operands, form->operand_count, form->attributes, before);
            use_set(&user->operands[i], form);
            enqueue(rewriter, form);
        } else if (form->next != before) {
            value_detach(form);
            value_insert(form, before->block, before);
            form->mark = before->mark / MARK_STEP * MARK_STEP | (form->mark & MARK_PENDING);
        }
        before = gather_forms(rewriter, form, form);
    }
    return before;
}

static void gather_around(Rewriter *rewriter, Value *value) {
    while (is_form(value) && value->uses) value = value->uses->user;
    if (value->block) gather_forms(rewriter, value, value);
}

// ---- Results

Value *const *rewrite_join_operands(Rewriter *rewriter, Value *const *operands, size_t count, const Value *source,
                                    size_t first) {
    Value **all = NEW_ARRAY(rewriter->scratch, Value *, count + source->operand_count - first);
    for (size_t i = 0; i < count; i++) all[i] = operands[i];
    for (size_t i = first; i < source->operand_count; i++) all[count + i - first] = operand(source, i);
    return all;
}

Value *rewrite_build(Rewriter *rewriter, int code, const Type *type, Value *const *operands, size_t operand_count,
                     const Attribute *attributes) {
    const Op *op = module_op(rewriter->function->module, code);
    Value *value = create(rewriter, op, type, operands, operand_count, attributes, rewriter->root);
    ARRAY_PUSH(rewriter->scratch, &rewriter->built, value);
    if (rewriter->rules->backward) enqueue(rewriter, value);
    return value;
}

// `survivor` is the root, or else what used it.
static void finish(Rewriter *rewriter, Value *survivor) {
    remove_dead(rewriter);
    if (survivor && !rewriter->rules->generic) gather_around(rewriter, survivor);
    while (rewriter->built.count) {
        Value *value = ARRAY_POP(&rewriter->built);
        if (!is_form(value) && !rewriter->rules->generic) gather_around(rewriter, value);
        enqueue(rewriter, value);
    }
}

void rewrite_change(Rewriter *rewriter, int code, Value *const *operands, size_t operand_count,
                    const Attribute *attributes) {
    Value *root = rewriter->root;
    bool known = root->known;
    release_operands(rewriter, root);
    value_change(root, module_op(rewriter->function->module, code), operands, operand_count, attributes);
    if (root->known != known && rewriter->rules->generic)
        EACH_USE (use, root) spread_known(rewriter, use->user);
    revisit(rewriter, root);
    finish(rewriter, root);
}

void rewrite_replace(Rewriter *rewriter, Value *replacement) {
    Value *root = rewriter->root, *user = NULL;
    EACH_USE (use, root) {
        user = use->user;
        use_set(use, replacement);
        spread_known(rewriter, user);
    }
    discard(rewriter, root);
    finish(rewriter, user);
}

void rewrite_swap_edges(Rewriter *rewriter) {
    Block *block = rewriter->root->block;
    if (block->edge_count != 2)
        session_fail_internal(rewriter->function->module->session, "a rule swaps the edges of `%s`, which has %u",
                              rewriter->root->op->name, (unsigned)block->edge_count);
    Edge first = block->edges[0];
    block->edges[0] = block->edges[1];
    block->edges[1] = first;
}

// ---- The walk

static bool fold(Rewriter *rewriter, const Value *value) {
    if (!can_evaluate_lane(value)) return false;
    uint64_t operands[MAX_LANE_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++) {
        if (!value_is(operand(value, i), OP_CONST)) return false;
        operands[i] = operand(value, i)->attributes[CONST_VALUE].bits;
    }
    rewrite_change(rewriter, OP_CONST, NULL, 0, &(Attribute){.bits = evaluate_lane(value, operands)});
    return true;
}

static void enqueue_all(Rewriter *rewriter) {
    Values *pending = &rewriter->pending;
    pending->capacity = (size_t)rewriter->function->value_count + 1;
    pending->items = arena_allocate_uninitialized(rewriter->scratch, pending->capacity, sizeof(Value *));
    bool users_follow = !rewriter->rules->backward && rewriter->function->first == rewriter->function->last;
    uint32_t mark = MARK_PENDING | (users_follow ? MARK_AHEAD : 0);
    EACH_BLOCK (block, rewriter->function) {
        mark += MARK_STEP;
        EACH_VALUE (value, block) {
            value->mark = mark;
            pending->items[pending->count++] = value;
            if (value_has(value, OP_FLAG_WRITES)) mark += MARK_STEP;
        }
    }
    for (size_t low = 0, high = pending->count; !rewriter->rules->backward && low + 1 < high; low++) {
        Value *first = pending->items[low];
        pending->items[low] = pending->items[--high];
        pending->items[high] = first;
    }
}

static void note_fired(Module *module, const char *name) {
    FiredRules *fired = module->fired;
    size_t length = strlen(name);
    FiredRule *rule = map_get(&fired->seen, name, length);
    if (!rule) {
        rule = arena_copy(module->arena, &(FiredRule){name, name + length + 1, 0}, 1, sizeof *rule);
        map_set(&fired->seen, name, length, rule);
        ARRAY_PUSH(module->arena, &fired->rules, rule);
    }
    rule->count++;
}

void rewrite_function(Function *function, const RuleSet *rules) {
    Module *module = function->module;
    Rewriter rewriter = {.function = function, .scratch = module->scratch, .rules = rules};
    enqueue_all(&rewriter);
    // `rulec` cannot see a loop that depends on guards.
    uint64_t budget = (uint64_t)rewriter.pending.count * MAX_REWRITES_PER_VALUE;
    while (rewriter.pending.count) {
        Value *root = rewriter.root = ARRAY_POP(&rewriter.pending);
        root->mark -= root->mark % MARK_STEP;
        if (!root->block) {
            // Selection builds about as much as it removes, and fresh memory costs more than matching does.
            if (rules->generic) continue;
            ARRAY_PUSH(rewriter.scratch, &rewriter.spare, root);
            if (module->fired) ARRAY_PUSH(module->arena, &module->fired->recycled, root);
        } else if (!root->uses && value_is_removable(root)) {
            discard(&rewriter, root);
            remove_dead(&rewriter);
        } else if (!(rules->generic && root->known && fold(&rewriter, root))) {
            const char *rule = rules->apply(&rewriter, module, root);
            if (rule && module->fired) note_fired(module, rule);
            if (rule && !budget--)
                session_fail_internal(module->session, "rewriting '%s' does not end; the last rule is at %s",
                                      function->symbol.name, rule);
        }
    }
}
