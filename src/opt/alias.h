// Which loads and stores may touch the same bytes.
//
// An address is a base plus a constant. Accesses with one base are compared by their offsets. Otherwise they are apart
// if they lie in different objects, which are slots and data, or if one lies in a slot whose address has not escaped.
// Any other op that reads or writes memory, such as a call, an atomic op or a fence, is a barrier to all of them.
#ifndef INGOT_OPT_ALIAS_H
#define INGOT_OPT_ALIAS_H

#include "ir/builder.h"
#include "ir/flow.h"

typedef struct Object {
    const Global *global; // null for a slot
    uint64_t size;
    bool escaped; // it may be reached through an address that is not known to lie in it
    bool loaded;  // through one that is
} Object;

typedef struct Extent {
    const Object *object; // or null
    const Value *base;    // null for the start of the object
    uint64_t offset, size;
} Extent;

typedef struct Pointee Pointee;
typedef struct Aliases {
    Pointee *pointees; // by value id
    uint32_t count;
} Aliases;

// In the scratch arena. No block may be unreachable.
Aliases aliases_analyze(const Function *function, const Flow *flow);
Extent extent_of(const Aliases *aliases, const Value *access);

// Read-only data overlaps nothing unknown, since one of the two accesses is taken to be a store.
bool extents_may_overlap(const Extent *left, const Extent *right);
bool extent_covers(const Extent *outer, const Extent *inner);
// Whether it is sure to be inside its object, so that to load from it cannot fault.
bool extent_is_in_bounds(const Extent *extent);

static inline bool extent_is_read_only(const Extent *extent) {
    return extent->object && extent->object->global && !extent->object->global->writable;
}

static inline const Type *access_type(const Value *access) {
    return (value_is(access, OP_STORE) ? operand(access, 1) : access)->type;
}

static inline bool is_access(const Value *value) {
    return (value_is(value, OP_LOAD) || value_is(value, OP_STORE)) && access_type(value)->kind != TYPE_STRUCT;
}

static inline bool is_address_of_access(const Use *use) { return is_access(use->user) && use == use->user->operands; }

static inline bool is_barrier(const Value *value) {
    return value_has(value, OP_FLAG_READS | OP_FLAG_WRITES) && !is_access(value);
}

// If `sum` is a value plus or minus a constant, gives that value and adds the constant to `offset`. Otherwise null.
Value *strip_offset(const Value *sum, uint64_t *offset);

// Whether to store one type and load the other is at most a `bitcast`, and that cast, which is put before `place`.
bool can_reinterpret(const Type *from, const Type *to);
Value *reinterpret(Value *place, Value *x, const Type *type);

#endif
