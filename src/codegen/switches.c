// The sorted cases are gathered into clusters, each a single case or a stretch that is dense enough for a table, and a
// balanced tree of comparisons finds the cluster. A table's bounds take one unsigned comparison, or none where the
// tree, the key's type or a mask has settled them.
#include "codegen/switches.h"

#include "ir/builder.h"

#include <stdlib.h>

enum { FEWEST_TABLE_CASES = 4, MOST_ENTRIES_PER_CASE = 8, LONGEST_CHAIN = 3 };

// A rank is a key with its sign flipped if it has one, so that unsigned order is the key's own.
typedef struct Case {
    uint64_t rank;
    Block *target;
} Case;

typedef struct Cluster {
    const Case *cases;
    size_t count;
} Cluster;

// The ranks that the key may still have.
typedef struct Bounds {
    uint64_t low, high;
} Bounds;

typedef struct Lowering {
    Function *function;
    Value *key;
    uint64_t sign;
    Block *fallback;
    const Origin *origin;
    size_t *edge_numbers; // by block id: 1 more than its edge in the table that is being built, or 0
} Lowering;

static Builder new_block(const Lowering *lowering) {
    return (Builder){.block = block_create(lowering->function), .origin = lowering->origin};
}

// Several ways may lead to one edge's target, so its arguments get a block of their own.
static Block *without_arguments(const Lowering *lowering, const Edge *edge) {
    if (!edge->argument_count) return edge->target;
    Builder builder = new_block(lowering);
    build_jump(&builder, edge->target, NULL, 0);
    for (size_t i = 0; i < edge->argument_count; i++)
        edge_add_argument(builder.block, builder.block->edges, edge->arguments[i].value);
    return builder.block;
}

static Value *build_key(const Lowering *lowering, Builder *builder, uint64_t rank) {
    return build_bits(builder, lowering->key->type, rank ^ lowering->sign);
}

static void build_table(const Lowering *lowering, Builder builder, Cluster cluster, Bounds bounds, Block *miss) {
    Module *module = lowering->function->module;
    Bounds table = {cluster.cases[0].rank, cluster.cases[cluster.count - 1].rank};
    // A few more entries are cheaper than a comparison or a subtraction.
    if (miss == lowering->fallback && bounds.high - bounds.low < MOST_ENTRIES_PER_CASE * cluster.count) table = bounds;
    if (miss == lowering->fallback && table.low - lowering->sign < FEWEST_TABLE_CASES) table.low = lowering->sign;
    size_t size = (size_t)(table.high - table.low) + 1;

    Value *index = lowering->key;
    if (table.low != lowering->sign)
        index = build_binary(&builder, OP_SUB, index, build_key(lowering, &builder, table.low));
    if (lowering->sign) index = build_convert(&builder, index, index->type->element - ELEMENT_I8 + ELEMENT_U8);
    if (table.low > bounds.low || table.high < bounds.high) {
        Builder inside = new_block(lowering);
        Value *fits = build_binary(&builder, OP_LE, index, build_bits(&builder, index->type, size - 1));
        build_branch(&builder, fits, inside.block, miss);
        builder = inside;
    }

    int64_t *entries = NEW_ARRAY(module->scratch, int64_t, size);
    ARRAY(Block *) targets = {0};
    for (size_t i = 0, next = 0; i < size; i++) {
        bool listed = next < cluster.count && cluster.cases[next].rank == table.low + i;
        Block *target = listed ? cluster.cases[next++].target : lowering->fallback;
        size_t *number = &lowering->edge_numbers[target->id];
        if (!*number) {
            ARRAY_PUSH(module->scratch, &targets, target);
            *number = targets.count;
        }
        entries[i] = (int64_t)*number - 1;
    }
    index = build_convert(&builder, index, ELEMENT_PTR);
    build(&builder, OP_JUMP_TABLE, NULL, &index, 1, (Attribute[]){attribute_list(list_intern(module, entries, size))});
    block_reset_edges(builder.block, targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        builder.block->edges[i].target = targets.items[i];
        lowering->edge_numbers[targets.items[i]->id] = 0;
    }
}

static void build_search(const Lowering *lowering, Builder builder, const Cluster *clusters, size_t count,
                         Bounds bounds) {
    if (count > LONGEST_CHAIN) {
        size_t half = count / 2;
        uint64_t pivot = clusters[half].cases->rank;
        Builder below = new_block(lowering), above = new_block(lowering);
        Value *less = build_binary(&builder, OP_LT, lowering->key, build_key(lowering, &builder, pivot));
        build_branch(&builder, less, below.block, above.block);
        build_search(lowering, below, clusters, half, (Bounds){bounds.low, pivot - 1});
        build_search(lowering, above, clusters + half, count - half, (Bounds){pivot, bounds.high});
        return;
    }
    if (!count) build_jump(&builder, lowering->fallback, NULL, 0);
    for (size_t i = 0; i < count; i++) {
        Builder next = i + 1 < count ? new_block(lowering) : builder_at_end(lowering->fallback);
        if (clusters[i].count > 1) {
            build_table(lowering, builder, clusters[i], bounds, next.block);
        } else {
            Value *key = build_key(lowering, &builder, clusters[i].cases->rank);
            build_branch(&builder, build_binary(&builder, OP_EQ, lowering->key, key), clusters[i].cases->target,
                         next.block);
        }
        builder = next;
    }
}

static int compare_cases(const void *left, const void *right) {
    const Case *x = left, *y = right;
    return (x->rank > y->rank) - (x->rank < y->rank);
}

// The cases from the first on that stay dense enough for a table, or else that one alone.
static Cluster first_cluster(const Case *cases, size_t count) {
    size_t taken = 1;
    while (taken < count && cases[taken].rank - cases->rank < MOST_ENTRIES_PER_CASE * (taken + 1)) taken++;
    return (Cluster){cases, taken < FEWEST_TABLE_CASES ? 1 : taken};
}

static Bounds bounds_of(const Value *key, uint64_t sign) {
    uint64_t half = UINT64_C(1) << (element_bits(key->type->element) - 1);
    Bounds bounds = sign ? (Bounds){sign - half, sign + half - 1} : (Bounds){0, half - 1 + half};
    for (size_t i = 0; i < 2 && value_is(key, OP_AND); i++) {
        const Value *mask = operand(key, i);
        if (value_is(mask, OP_CONST) && !(mask->attributes[0].bits & sign))
            bounds = (Bounds){sign, sign + mask->attributes[0].bits};
    }
    return bounds;
}

static void lower_switch(Lowering *lowering, Block *block) {
    Arena *scratch = lowering->function->module->scratch;
    const List *keys = block->last->attributes[SWITCH_CASES].list;
    lowering->key = operand(block->last, 0);
    lowering->sign = (uint64_t)element_is_signed(lowering->key->type->element) << 63;
    lowering->origin = block->last->origin;
    lowering->fallback = without_arguments(lowering, &block->edges[keys->count]);
    Bounds bounds = bounds_of(lowering->key, lowering->sign);
    Case *cases = NEW_ARRAY(scratch, Case, keys->count);
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++) {
        uint64_t rank = (uint64_t)keys->items[i] ^ lowering->sign;
        if (rank >= bounds.low && rank <= bounds.high)
            cases[count++] = (Case){rank, without_arguments(lowering, &block->edges[i])};
    }
    if (count) qsort(cases, count, sizeof *cases, compare_cases);
    ARRAY(Cluster) clusters = {0};
    for (size_t done = 0; done < count; done += ARRAY_LAST(&clusters).count)
        ARRAY_PUSH(scratch, &clusters, first_cluster(cases + done, count - done));
    block_reset_edges(block, 0);
    value_remove(block->last);
    build_search(lowering, (Builder){.block = block, .origin = lowering->origin}, clusters.items, clusters.count,
                 bounds);
}

void lower_switches(Function *function) {
    // An edge gains a block for its arguments, and a case at most three more in the tree.
    size_t most_blocks = 0;
    EACH_BLOCK (block, function)
        if (value_is(block->last, OP_SWITCH)) most_blocks += 4 * (size_t)block->edge_count;
    if (!most_blocks) return;
    Lowering lowering = {
        function, .edge_numbers = NEW_ARRAY(function->module->scratch, size_t, function->block_count + most_blocks)};
    EACH_BLOCK (block, function)
        if (value_is(block->last, OP_SWITCH)) lower_switch(&lowering, block);
}
