#include "claim.h"

static Pool *pool_of(const Claim *claim) { return &claim->translator->pool; }
static Arena *scratch_of(const Claim *claim) { return pool_of(claim)->module->scratch; }
static Formula *number(const Claim *claim, int64_t value) {
    return formula_integer(pool_of(claim), ELEMENT_U64, value);
}

static void compare(Claim *claim, const char *what, Formula *before, Formula *after) {
    ARRAY_PUSH(scratch_of(claim), &claim->comparisons, (Comparison){what, before, after});
}

// Any lane. Where all are treated alike, the first stands for them, and the claim is that of a scalar.
static Formula *some_lane(const Claim *claim, int lanes) {
    if (lanes <= 1 || !claim->translator->lanes_differ) return number(claim, 0);
    Pool *pool = pool_of(claim);
    return APPLY(pool, "&", formula_variable(pool, ELEMENT_U64, "lane"), number(claim, lanes - 1));
}

static void compare_results(Claim *claim) {
    Translator *translator = claim->translator;
    const TypedRule *rule = &translator->subject->typed;
    const Node *root = rule->pattern;
    bool branches = root->row->flags & ROW_TERMINATOR;
    for (size_t i = 0; i < (branches ? 1 : root->row->results.count); i++) {
        Formula *lane = some_lane(
            claim, translate_type(translator, root->fields.count ? root->fields.items[i] : root->type)->lanes);
        Formula *before = translate_node(translator, root, i, lane);
        Formula *after = translate_node(translator, rule->result, i, lane);
        const char *what = root->fields.count ? arena_format(scratch_of(claim), "result %zu", i) : "the result";
        compare(claim, branches ? "takes the first edge" : what, before,
                rule->rule->swapped ? APPLY(pool_of(claim), "!", after) : after);
    }
}

// ---- Memory

// The byte at `address` once a node has stored, given the one that was there.
static Formula *byte_after(const Claim *claim, const Node *node, Formula *address, Formula *old) {
    Pool *pool = pool_of(claim);
    Write write = translate_write(claim->translator, node, number(claim, 0));
    if (!write.address) session_fail(pool->module->session, "`%s` has no meaning", node->row->name);
    int64_t size = (int64_t)element_bytes(write.value->element);
    Formula *offset = APPLY(pool, "-", address, formula_convert(pool, ELEMENT_U64, write.address));
    Formula *lane = APPLY(pool, ">>", offset, number(claim, __builtin_ctzll((uint64_t)size)));
    Formula *bits = APPLY(pool, "as", number(claim, 0), translate_write(claim->translator, node, lane).value);
    Formula *shift = APPLY(pool, "<<", APPLY(pool, "&", offset, number(claim, size - 1)), number(claim, 3));
    return APPLY(pool, "?", APPLY(pool, "<", offset, number(claim, size * write.count)),
                 formula_convert(pool, ELEMENT_U8, APPLY(pool, ">>", bits, shift)), old);
}

// Two stores of as many numbers of one type are compared as they are, and anything else at an arbitrary byte.
static bool compare_stores(Claim *claim, const Node *pattern, const Node *result) {
    Formula *lane = some_lane(claim, MAX_LANES);
    Write before = translate_write(claim->translator, pattern, lane);
    Write after = translate_write(claim->translator, result, lane);
    if (before.count != after.count || before.value->element != after.value->element ||
        !before.address != !after.address)
        return false;
    if (before.address) compare(claim, "stores at", before.address, after.address);
    compare(claim, "stores", before.value, after.value);
    return true;
}

static void compare_memory(Claim *claim) {
    Translator *translator = claim->translator;
    const TypedRule *rule = &translator->subject->typed;
    Pool *pool = pool_of(claim);
    Nodes stores = {0};
    EACH_ITEM (Node *, node, rule->built) {
        if (stores.count && (*node)->row->flags & ROW_READS)
            session_fail(pool->module->session, "its result reads memory after it writes, which is not modelled");
        if (node_stores(translator, *node)) ARRAY_PUSH(scratch_of(claim), &stores, *node);
    }
    bool stored = node_stores(translator, rule->pattern);
    if (stored ? stores.count == 1 && compare_stores(claim, rule->pattern, stores.items[0]) : !stores.count) return;
    translator->lanes_differ = true;
    Formula *address = formula_variable(pool, ELEMENT_U64, "address");
    Formula *old = formula_make(pool, (Formula){FORMULA_LOAD, ELEMENT_U8, .arguments = &address, .count = 1});
    Formula *after = old;
    EACH_ITEM (Node *, node, stores) after = byte_after(claim, *node, address, after);
    compare(claim, "leaves at `address`", stored ? byte_after(claim, rule->pattern, address, old) : old, after);
}

static Claim translate(const Subject *subject, const Instance *instance, Setting setting, bool lanes_differ) {
    Claim claim = {.translator = translator_create(subject, instance, setting)};
    claim.translator->lanes_differ = lanes_differ;
    claim.guard = translate_guard(claim.translator);
    if (is_zero(claim.guard)) return claim;
    compare_results(&claim);
    compare_memory(&claim);
    return claim;
}

Claim claim_create(const Subject *subject, const Instance *instance, Setting setting) {
    Claim claim = translate(subject, instance, setting, false);
    return claim.translator->lanes_differ ? translate(subject, instance, setting, true) : claim;
}

// ---- Using a claim

Formulas claim_failure(const Claim *claim, bool any_zero) {
    Pool *pool = pool_of(claim);
    Formula *all_agree = formula_integer(pool, ELEMENT_BOOL, 1);
    EACH_ITEM (Comparison, one, claim->comparisons) {
        Formula *agree = APPLY(pool, "identical", one->before, one->after);
        if (element_is_float(one->before->element)) {
            Formula *is_nan = APPLY(pool, "is_nan", one->before);
            agree = APPLY(pool, "||", agree, APPLY(pool, "&&", is_nan, APPLY(pool, "is_nan", one->after)));
            if (any_zero) agree = APPLY(pool, "||", agree, APPLY(pool, "==", one->before, one->after));
        }
        all_agree = APPLY(pool, "&&", all_agree, agree);
    }
    return formula_parts(pool, APPLY(pool, "&&", claim->guard, APPLY(pool, "!", all_agree)));
}

Formulas claim_parts(const Claim *claim) {
    Formulas roots = {0};
    ARRAY_PUSH(scratch_of(claim), &roots, claim->guard);
    EACH_ITEM (Comparison, one, claim->comparisons) {
        if (one->before == one->after) continue;
        ARRAY_PUSH(scratch_of(claim), &roots, one->before);
        ARRAY_PUSH(scratch_of(claim), &roots, one->after);
    }
    Formula all = {FORMULA_VARIABLE, ELEMENT_BOOL, "all", .arguments = roots.items, .count = roots.count};
    Formulas parts = formula_parts(pool_of(claim), formula_make(pool_of(claim), all));
    parts.count--;
    return parts;
}

static void print_input(Buffer *text, const Formula *input, int lanes) {
    Scalar value = input->value;
    buffer_print(text, "\n    %s", input->name ? input->name : element_name(input->element));
    for (size_t i = 0; i < input->count; i++) {
        buffer_append_string(text, input->name ? "[" : " in memory[");
        print_number(text, input->arguments[i]->value);
        buffer_append_byte(text, ']');
    }
    if (input->name && same_text(input->name, "lane") && lanes) value.bits %= (uint64_t)lanes;
    buffer_append_string(text, " = ");
    print_number(text, value);
}

const char *claim_example(const Claim *claim) {
    const Translator *translator = claim->translator;
    const TypedRule *rule = &translator->subject->typed;
    Buffer text = {.arena = translator->pool.module->arena};
    const char *separator = "at ";
    int lanes = 0;
    EACH_ITEM (Node *, node, rule->typing.matched) {
        const Type *type = translate_type(translator, (*node)->type);
        if (type->kind == TYPE_VOID || (*node)->same) continue;
        if (!lanes && type->kind == TYPE_VECTOR) lanes = type->lanes;
        buffer_print(&text, "%s%s: ", separator, node_name(translator, *node));
        type_print(&text, type);
        separator = ", ";
    }
    Formulas parts = claim_parts(claim);
    EACH_ITEM (Formula *, part, parts)
        if ((*part)->kind != FORMULA_CALL && !is_constant(*part)) print_input(&text, *part, lanes);
    EACH_ITEM (Comparison, one, claim->comparisons) {
        if (one->before == one->after || numbers_agree(one->before->value, one->after->value, false)) continue;
        buffer_print(&text, "\n    %s: ", one->what);
        print_number(&text, one->before->value);
        buffer_append_string(&text, " before, ");
        print_number(&text, one->after->value);
        buffer_append_string(&text, " after");
    }
    return buffer_string(&text);
}
