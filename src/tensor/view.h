// Where a tensor's elements lie: a storage, and a strided view of it.
#ifndef INGOT_TENSOR_VIEW_H
#define INGOT_TENSOR_VIEW_H

#include "ir/function.h"

typedef enum StorageKind {
    STORAGE_CONTEXT,  // an intermediate result
    STORAGE_ARGUMENT, // an input or an output of the model
    STORAGE_KNOWN,    // the row-major elements of a known value, which each kernel packs as it likes
} StorageKind;

typedef struct Storage {
    StorageKind kind;
    const Type *type;
    Value *value;  // that it was made for; null for an output
    int64_t place; // the argument's number, or the offset in the context; until that is planned, its number there
    bool read;     // by some kernel
    size_t ready;  // the number of the last group that writes it, from 1
    size_t first_use, last_use; // the groups between which it is alive; 0 if none touches it
    struct Storage *host;       // whose bytes it takes over, or null
    struct Storage *previous;   // of a new state: the old one, which is its `host` if it can be written in place
    int64_t divided_span;       // in bytes, of the axis along which the latest kernel gave it to its tasks; or 0
} Storage;

// In elements. An axis of size 1 has stride 0.
typedef struct View {
    Storage *storage;
    int64_t offset;
    int64_t strides[MAX_RANK];
} View;

// A tensor's axes from the outermost in memory to the innermost.
typedef struct AxisOrder {
    int axes[MAX_RANK];
} AxisOrder;

AxisOrder order_row_major(void);
// Row-major but for one axis, which goes innermost.
AxisOrder order_with_innermost(int rank, int axis);
// The order that strides follow. Axes of stride 0 go outermost.
AxisOrder order_of_strides(const int64_t *strides, int rank);

void strides_dense(const List *shape, AxisOrder order, int64_t *strides);
bool strides_equal(const int64_t *left, const int64_t *right, int rank);

// Two shapes can index the same elements in different ways. A numbering says how: the element at an index has the
// number that is the index's dot product with `keys`.
typedef struct Numbering {
    const List *shape;
    int64_t keys[MAX_RANK];
} Numbering;

Numbering numbering_row_major(const List *shape);

// Expresses `strides`, which go with the axes of `from`, along the axes of `to`, so that elements with the same number
// keep their address. Axes that `from` does not span get stride 0. Fails where no strides can do that.
bool strides_renumber(const Numbering *from, const int64_t *strides, const Numbering *to, int64_t *result);

// Carries a view from the operand of a view op to its result. Fails for a reshape that strides cannot express.
bool view_through(const Value *op, View *view);
// Carries a view from the result of a reshape or transpose to its operand. Fails for other ops too.
bool view_back_through(const Value *op, View *view);

#endif
