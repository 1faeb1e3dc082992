// What the tensor passes decide about a function: where each tensor lies, and which ops run together as one kernel.
#ifndef INGOT_TENSOR_SCHEDULE_H
#define INGOT_TENSOR_SCHEDULE_H

#include "base/integer.h"
#include "tensor/contractions.h"
#include "tensor/view.h"

typedef ARRAY(View) Views;

// The layout of one value.
typedef struct Placement {
    View home;           // where its users find it
    Views destinations;  // where else it is written: its part of an output or of a `concat`
    Views results;       // of an op with several
    bool absorbed;       // as `is_absorbed` says, which looks at all its users
    bool accumulates;    // a contraction that keeps partial sums at home, and so has a kernel to itself
    int64_t panel_width; // not 0 for a contraction whose computed weights lie in panels, one after the other
} Placement;

enum { MAX_MEMBER_INPUTS = 3 };

typedef enum InputKind { INPUT_MEMBER, INPUT_ACCESS, INPUT_CONSTANT } InputKind;

typedef struct Input {
    InputKind kind;
    uint64_t index; // of the member or the access, or the constant's bits
} Input;

// One op of a group.
typedef struct Member {
    Value *value;
    Input inputs[MAX_MEMBER_INPUTS]; // of an element-wise op or a reduction
    ARRAY(size_t) stores;            // accesses
    bool per_row;                    // a reduction, or computed from those alone
} Member;

typedef enum GroupKind {
    GROUP_ROW,         // element-wise ops, and reductions along one set of axes; the first member may be a gather
    GROUP_CONTRACTION, // a matmul, conv or window, then element-wise ops on its result
    // One other op, on dense tensors. The accesses are its operands and then its results. A `loop` goes on with a spare
    // place for each carried value, and one for its index and condition; it and an `if` end with the scratch space of
    // the bodies.
    GROUP_WHOLE,
} GroupKind;

// Ops that become one kernel. They share the axes of the group's domain, and pass values to each other in registers.
typedef struct Group {
    GroupKind kind;
    const List *domain;
    unsigned reduced_axes; // a bit for each axis of the domain that is longer than 1
    bool reduces;
    bool accumulates; // this and the next as its first member has them
    int64_t panel_width;
    int lane_axis; // the axis whose index picks a reduction's lane; -1 if its size is 1
    int lane_bits; // the width that all its numbers have; 0 if they differ, or if there are only bools
    ARRAY(Member) members;
    Views accesses;       // what the members load and store, with strides along the domain
    size_t pointer_count; // accesses that keep their distance share one
    View sources[2];      // the operands of a first member that is a contraction or a gather, along their own axes
    size_t source_count;
    const Function *code; // its kernel, once generated; equal groups share one
} Group;

typedef struct Schedule {
    Function *function;
    ARRAY(Placement *) placements; // by value id
    ARRAY(Storage *) storages;     // in the context
    ARRAY(Storage *) arguments;    // the inputs, then the outputs
    ARRAY(Group *) groups;         // in the order in which they run
    bool fused, planned;
    int64_t context_bytes;
    int64_t alive_bytes; // the most that are alive at once, which no plan can go below
    Function *code;      // of a body, once generated
} Schedule;

enum { STORAGE_ALIGNMENT = 64 };

static inline int64_t storage_room(const Storage *storage) {
    return round_up(storage->type->element_count * (int64_t)element_bytes(storage->type->element), STORAGE_ALIGNMENT);
}

static inline Placement *placement_of(const Schedule *schedule, const Value *value) {
    return schedule->placements.items[value->id];
}

// Whether the op has a kernel to itself, which takes dense tensors.
static inline bool runs_whole(const Value *value) {
    return !value_has(value, OP_FLAG_ELEMENTWISE | OP_FLAG_VIEW | OP_FLAG_TERMINATOR) && !is_contraction(value) &&
           !value_is(value, OP_REDUCE) && !value_is(value, OP_GATHER) && !value_is(value, OP_CONCAT) &&
           !value_is(value, OP_PAD) && !value_is(value, OP_FIELD) && !value_is(value, OP_PARAMETER);
}

// A new storage, whose view has its axes in the given order.
View schedule_add_storage(Schedule *schedule, StorageKind kind, const Type *type, Value *value, AxisOrder order);

// The function's schedule. Refuses a list of passes in which `earlier_pass`, which makes `done` true, has not run.
Schedule *schedule_require(const Function *function, bool done, const char *earlier_pass);

// Describes the schedule in comment lines of IR text.
void schedule_print(Buffer *text, const Schedule *schedule);

#endif
