#include "import/weights.h"

#include "import/inputs.h"
#include "import/wording.h"
#include "ir/tensor_builder.h"

#include <string.h>

static void *get_loosely(const Table *table, const char *name) {
    size_t length = strlen(name);
    void *found = map_get(table, name, length);
    if (found || !table->count) return found;
    if (length > 2 && !strcmp(name + length - 2, ":0")) return map_get(table, name, length - 2);
    return map_get(table, arena_format(table->arena, "%s:0", name), length + 2);
}

Weight *weights_find(const Weights *weights, const char *name) {
    Weight *weight = get_loosely(&weights->by_name, name);
    return weight && weight->first ? weight : NULL;
}

const char *weights_text(Session *session, const Weights *weights) {
    enum { MOST_LISTED = 50 };
    Buffer text = {.arena = &session->arena};
    size_t count = 0;
    for (size_t i = 0; i < weights->all.count; i++) {
        const Weight *weight = weights->all.items[i];
        if (!weight->first || !element_is_float(weight->first->type->element) || !tensor_rank(weight->first)) continue;
        if (++count <= MOST_LISTED)
            buffer_print(&text, "%s'%s'", text.size ? ", " : "", printable(session, weight->name));
    }
    if (count > MOST_LISTED) buffer_print(&text, " and %zu more", count - MOST_LISTED);
    return count ? buffer_string(&text) : "none";
}

void weights_fix_all(const Weights *weights) {
    Block *block = NULL;
    for (size_t i = 0; i < weights->all.count; i++) {
        Weight *weight = weights->all.items[i];
        if (weight->value && weight->value->block) {
            block = weight->value->block;
            value_replace(weight->value, operand(weight->value, 0));
            value_remove(weight->value);
        }
        weight->value = NULL;
    }
    if (block)
        EACH_VALUE (value, block) value_update_known(value);
}

// ---- The hook

Weights *weights_create(Session *session, const ImportRequest *request) {
    Weights *weights = NEW(&session->arena, Weights);
    Table empty = {.arena = &session->arena};
    *weights =
        (Weights){arena_copy(empty.arena, request, 1, sizeof *request),
                  .by_key = empty,
                  .by_name = empty,
                  .freed = empty,
                  .given = empty,
                  .are_watched = request->free_names.count || request->frees_trainable || request->weights.count};
    for (size_t i = 0; i < request->free_names.count; i++)
        map_set(&weights->freed, request->free_names.items[i], strlen(request->free_names.items[i]), weights);
    for (WeightRequest *given = request->weights.items; given != request->weights.items + request->weights.count;
         given++)
        map_set(&weights->given, given->name, strlen(given->name), given);
    return weights;
}

static Weight *add_weight(Weights *weights, const void *key, const char *name) {
    Arena *arena = weights->by_key.arena;
    Weight *weight = NEW(arena, Weight), *namesake = map_get(&weights->by_name, name, strlen(name));
    name = namesake ? arena_format(arena, "%s#%zu", name, ++namesake->namesakes + 1)
                    : arena_string(arena, name, strlen(name));
    *weight = (Weight){name, .is_named = get_loosely(&weights->freed, name), .key = key};
    map_set(&weights->by_key, &weight->key, sizeof key, weight);
    map_set(&weights->by_name, name, strlen(name), weight);
    ARRAY_PUSH(arena, &weights->all, weight);
    return weight;
}

static Value *build_given(Builder *builder, const WeightRequest *given, const Type *own) {
    Module *module = builder_module(builder);
    const Type *type = type_tensor(module, given->element, given->sizes, given->rank);
    bool converts = element_is_float(own->element) && element_is_float(type->element);
    if (own != (converts ? type_with_element(module, type, own->element) : type))
        session_fail(module->session,
                     "the weight '%s' is expected as %s but given as %s\nGive weights that were saved from this model.",
                     printable(module->session, given->name), type_text(module, own), type_text(module, type));
    if (!own->element_count) return build_bits(builder, own, 0);
    return tensor_convert(builder, build_literal_copy(builder, type, given->elements), own->element);
}

// One number is a weight only as the bias of a layer with one output.
static bool is_trainable(const Weights *weights, const Weight *weight) {
    if (weight->kind == WEIGHT_VARIABLE) return !weight->is_fixed;
    bool is_kind = weight->kind == WEIGHT_STORED || (weight->kind == WEIGHT_CONSTANT && weights->trains_constants);
    return is_kind && !weight->is_fixed && (weight->first->type->element_count > 1 || tensor_rank(weight->first) == 1);
}

Value *weights_pass(Weights *weights, const void *key, const char *name, WeightKind kind, Value *first) {
    if (!weights->are_watched) return first;
    Weight *weight = map_get(&weights->by_key, &key, sizeof key);
    if (!weight) weight = add_weight(weights, key, name);
    if (weight->first) return weight->value ? weight->value : weight->first;

    Builder builder = {.block = first->block, .origin = first->origin};
    const WeightRequest *given = get_loosely(&weights->given, weight->name);
    weight->kind = kind;
    weight->first = given ? build_given(&builder, given, first->type) : first;
    bool can_be_free = kind != WEIGHT_WRITTEN && element_is_float(first->type->element) && first->type->element_count;
    if (!can_be_free || !(weight->is_named || (weights->request->frees_trainable && is_trainable(weights, weight))))
        return weight->first;
    return weight->value = build_unary(&builder, OP_OPAQUE, weight->first);
}

bool weights_mention(const Weights *weights, const char *name) {
    return get_loosely(&weights->freed, name) || get_loosely(&weights->given, name);
}

void weights_reset(const Weights *weights) {
    for (size_t i = 0; i < weights->all.count; i++) weights->all.items[i]->first = weights->all.items[i]->value = NULL;
}

// ---- Weights that are not to be trained

// The free weights by the ids of their values.
static Weight **index_free(const Weights *weights, const Function *function) {
    Weight **by_id = NEW_ARRAY(function->module->scratch, Weight *, function->value_count);
    for (size_t i = 0; i < weights->all.count; i++)
        if (weights->all.items[i]->value) by_id[weights->all.items[i]->value->id] = weights->all.items[i];
    return by_id;
}

bool weights_fix_for(const Weights *weights, const Value *needed) {
    const Function *function = NULL;
    for (size_t i = 0; i < weights->all.count; i++)
        if (weights->all.items[i]->value) function = weights->all.items[i]->value->block->function;
    if (!function) return false;
    Session *session = function->module->session;
    Weight **by_id = index_free(weights, function);
    Sources sources = value_sources(needed);
    bool any = false;
    for (size_t i = 0; i < sources.count; i++) {
        Weight *weight = sources.items[i]->block->function == function ? by_id[sources.items[i]->id] : NULL;
        if (weight && weight->is_named)
            session_fail(session,
                         "the weight '%s' must be known when compiling, so it has no gradient\nLeave it out of --wrt.",
                         printable(session, weight->name));
        if (weight) any = weight->is_fixed = true;
    }
    return any;
}

static const Value *behind_views(const Value *x) {
    enum { MOST_VIEWS = 8 };
    for (int i = 0; i < MOST_VIEWS && (value_has(x, OP_FLAG_VIEW) || value_is(x, OP_CONVERT)); i++) x = operand(x, 0);
    return x;
}

// The weight `w` of `sqrt(w + epsilon)`, or null.
static Weight *variance_of(Weight *const *by_id, const Value *root) {
    const Value *sum = value_is(root, OP_SQRT) ? behind_views(operand(root, 0)) : NULL;
    if (!sum || !value_is(sum, OP_ADD) || operand(sum, 0)->known == operand(sum, 1)->known) return NULL;
    return by_id[behind_views(operand(sum, operand(sum, 0)->known))->id];
}

static bool has_deviation_as_factor(Weight *const *by_id, const Value *x, int depth) {
    x = behind_views(x);
    if (!depth || !(value_is(x, OP_MUL) || value_is(x, OP_DIV))) return variance_of(by_id, x);
    return has_deviation_as_factor(by_id, operand(x, 0), depth - 1) ||
           has_deviation_as_factor(by_id, operand(x, 1), depth - 1);
}

// The weight `w` of `(x - w) * scale`, `x - w * scale` or `-w * scale`, where the scale comes from a variance; or null.
static Weight *mean_of(Weight *const *by_id, const Value *value) {
    enum { DEEPEST_PRODUCT = 3 };
    bool subtracts = value_is(value, OP_SUB);
    const Value *product = subtracts ? behind_views(operand(value, 1)) : value;
    if (!value_is(product, OP_MUL) && !value_is(product, OP_DIV)) return NULL;
    if (!has_deviation_as_factor(by_id, operand(product, 1), DEEPEST_PRODUCT)) return NULL;
    const Value *x = behind_views(operand(product, 0));
    if (value_is(x, OP_SUB) || value_is(x, OP_NEG)) return by_id[behind_views(operand(x, x->operand_count - 1))->id];
    return subtracts ? by_id[x->id] : NULL;
}

// A batch normalization's statistics are told by their arithmetic, since many files spell it out.
bool weights_review(Weights *weights, const Function *function) {
    if (!weights->request->frees_trainable) return false;
    bool stores = false, learnt = false;
    for (size_t i = 0; i < weights->all.count; i++) {
        const Weight *weight = weights->all.items[i];
        stores |=
            weight->first && (weight->kind == WEIGHT_FROZEN || (weight->kind != WEIGHT_CONSTANT && weight->value));
    }
    if (!stores && !weights->trains_constants) return weights->trains_constants = true;

    Weight **by_id = index_free(weights, function);
    EACH_VALUE (value, function->first) {
        Weight *statistic = value_is(value, OP_SQRT) ? variance_of(by_id, value) : mean_of(by_id, value);
        if (statistic && !statistic->is_named) learnt = statistic->is_fixed = true;
    }
    return learnt;
}
