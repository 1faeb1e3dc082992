// What every kernel generator builds with: streams of memory, axes along which they advance, and loops.
//
// A stream is one pointer that the kernel's loops move. The first ones are the group's accesses, in their order.
#ifndef INGOT_KERNEL_KERNEL_H
#define INGOT_KERNEL_KERNEL_H

#include "ir/builder.h"
#include "tensor/schedule.h"

typedef struct Weight Weight;

typedef struct Stream {
    Storage *storage; // null for one that the kernel sets up itself
    Weight *weight;   // the packed form of a known storage
    int64_t offset;   // in bytes
    Element element;
    Element loaded_as; // what a load converts it to
    // Not 0 if each element is two or four narrow numbers, for a dot product. In the storage they lie `part_distance`
    // apart.
    int parts;
    int64_t part_distance;
    bool is_aligned;   // every vector of it lies at a multiple of the widest one's size
    bool is_parameter; // or else it has no storage, or lies at a fixed distance from an earlier stream
    Value *start;      // the address in the kernel
} Stream;

// The limits that an input's edges put on a sliding window. The axis of positions and that of taps share one.
typedef struct Border Border;

// The steps of an outer loop that one task takes (see tasks.h). There is at least one.
typedef struct Range {
    int64_t steps, parts; // of all tasks together
    Value *first, *end;   // of `index_element`
} Range;

enum { MAX_RANGES = 2 };

typedef struct Axis {
    int64_t size;
    int64_t *strides; // in bytes, by stream
    Border *border;
    const Range *range; // or null; a loop takes only the steps that lie in it, and then carries no values
    int64_t first_step; // the range's number for the first step of this axis
} Axis;

typedef ARRAY(Axis) Axes;

typedef struct Pointer {
    Value *base;
    int64_t offset;
} Pointer;

// Where each stream stands. A cursor never changes: moving gives a new one.
typedef const Pointer *Cursor;

typedef struct Kernel {
    Module *module;
    Arena *arena; // scratch
    const Group *group;
    Table *weights; // of the whole module
    Function *function;
    Builder builder;
    Stream *streams;
    size_t stream_count, stream_capacity;
    int lanes;                   // of every vector in the kernel; 1 for scalar code
    const int64_t *lane_strides; // by stream, from one lane to the next
    ARRAY(struct Loaded) loaded; // see lanes.h
    // Both are for transposing in registers: see lanes.h.
    Axis ahead;
    ARRAY(struct Loaded) held;
    Block *out_of_range; // returns that status; made when first needed
    Range ranges[MAX_RANGES];
    size_t range_count;
} Kernel;

// Starts a local function for the group, with a stream for each access.
Kernel kernel_begin(Module *module, const Group *group, Table *weights, Arena *drafts);
size_t kernel_add_stream(Kernel *kernel, const View *view, Element element);
// Gives the kernel a parameter for each storage and two for each range, and returns where all start.
Cursor kernel_bind(Kernel *kernel);
void kernel_end(Kernel *kernel);

// The widest vector that is worth using for `count` elements of the group.
int kernel_lanes_for(const Kernel *kernel, int64_t count);
// In a vector, a number narrower than 32 bits is held as an i32 or an f32 of the same value.
const Type *kernel_vector_type(const Kernel *kernel, Element element);
Value *kernel_integer(Kernel *kernel, Element element, int64_t number);
// The signed integer of an address's width, in which ranges and positions are counted.
static inline Element index_element(const Kernel *kernel) {
    return has_narrow_pointers(kernel->module) ? ELEMENT_I32 : ELEMENT_I64;
}

// An axis along which nothing moves yet.
Axis axis_create(Kernel *kernel, int64_t size);
// An axis of the group's domain.
Axis axis_of_domain(Kernel *kernel, int index);
// Sets a stream's stride from one in elements.
void axis_set_stride(const Kernel *kernel, Axis axis, size_t stream, int64_t elements);
// `size` steps, each `factor` of the axis's own.
Axis axis_scaled(Kernel *kernel, Axis axis, int64_t factor, int64_t size);
// Makes `axis` stand for the steps from `first_step` on of one that may have a range.
Axis axis_within(Axis axis, const Range *range, int64_t first_step);
// Drops axes of size 1, and joins neighbours that every stream walks as one.
void axes_merge(const Kernel *kernel, Axes *axes);
// Puts the axes along which the streams move furthest first.
void axes_sort(const Kernel *kernel, Axes *axes);

Cursor cursor_advance(Kernel *kernel, Cursor cursor, Axis axis, int64_t steps);
// The same for a number of steps, of type `ptr`, that is known only at run time.
Cursor cursor_advance_by(Kernel *kernel, Cursor cursor, Axis axis, Value *steps);
Value *pointer_address(Kernel *kernel, Pointer pointer);

// A loop that runs at least once, unless it lies outside its range. One of a single round has no head.
typedef struct Loop {
    Value *rounds;   // of type `ptr`, in place of the axis's size; or null
    Value **carried; // updated in place: by `loop_open` to the loop's parameters, and by its body to their next values
    size_t carried_count;
    // Set by `loop_open`.
    Block *head;
    Block *skipped; // follows a loop that may lie outside its range
    int64_t *steps; // by parameter
    Value *end;     // it ends when its last parameter gets here
} Loop;

// Returns the cursor for the loop's body.
Cursor loop_open(Kernel *kernel, Loop *loop, Cursor cursor, Axis axis);
// The same for the one step that follows the last of the axis.
Cursor loop_open_rest(Kernel *kernel, Loop *loop, Cursor cursor, Axis axis);
void loop_close(Kernel *kernel, Loop *loop);

// A nest of loops over `count` axes, the first outermost.
typedef struct Nest {
    Loop *loops;
    size_t count;
    Cursor cursor; // for its body
} Nest;

Nest nest_open(Kernel *kernel, Cursor cursor, const Axis *axes, size_t count, Value **carried, size_t carried_count);
void nest_close(Kernel *kernel, Nest nest);

#endif
