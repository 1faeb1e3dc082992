// A store is dead if later stores of its block overwrite it before anything may read it, if it goes to a slot and the
// function returns before anything may read it, or if it goes to a slot that is never read.
#include "opt/passes.h"

#include "opt/alias.h"
#include "opt/blocks.h"

enum { MOST_EXTENTS = 24 };

// What is known while walking backward through a block.
typedef struct Future {
    Extent overwritten[MOST_EXTENTS];
    size_t count;
    bool returns_unread;
} Future;

static bool is_dead(const Future *future, const Extent *extent) {
    const Object *object = extent->object;
    if (object && !object->global && (future->returns_unread || (!object->escaped && !object->loaded))) return true;
    for (size_t i = 0; i < future->count; i++)
        if (extent_covers(&future->overwritten[i], extent)) return true;
    return false;
}

static void note_load(Future *future, const Extent *extent) {
    size_t kept = 0;
    for (size_t i = 0; i < future->count; i++)
        if (!extents_may_overlap(&future->overwritten[i], extent)) future->overwritten[kept++] = future->overwritten[i];
    future->count = kept;
    future->returns_unread = false;
}

static void sweep_block(const Aliases *aliases, Block *block) {
    Future future = {.returns_unread = value_is(block->last, OP_RETURN)};
    EACH_VALUE_BACKWARD (value, block) {
        if (is_barrier(value)) {
            future.count = 0;
            future.returns_unread = false;
        }
        if (!is_access(value)) continue;
        Extent extent = extent_of(aliases, value);
        if (value_is(value, OP_LOAD))
            note_load(&future, &extent);
        else if (is_dead(&future, &extent))
            value_remove(value);
        else
            future.overwritten[future.count < MOST_EXTENTS ? future.count++ : MOST_EXTENTS - 1] = extent;
    }
}

void remove_dead_stores(Function *function) {
    if (!function_has_op(function, OP_STORE)) return;
    Flow flow = flow_analyze(function);
    remove_unreachable_blocks(function, &flow);
    Aliases aliases = aliases_analyze(function, &flow);
    EACH_BLOCK (block, function) sweep_block(&aliases, block);
}
