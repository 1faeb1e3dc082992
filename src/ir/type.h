// The IR's types. They are interned in their module, so equal types are equal pointers.
#ifndef INGOT_IR_TYPE_H
#define INGOT_IR_TYPE_H

#include "base/buffer.h"
#include "ir/element.h"

typedef struct Module Module;

enum { MAX_RANK = 12, MAX_LANES = 64 };

// An interned list of integers: a shape, a permutation, strides.
typedef struct List {
    size_t count;
    const int64_t *items;
} List;

typedef enum TypeKind { TYPE_VOID, TYPE_SCALAR, TYPE_VECTOR, TYPE_TENSOR, TYPE_STRUCT } TypeKind;

typedef struct Type Type;
struct Type {
    TypeKind kind;
    Element element; // of a scalar, vector or tensor
    int lanes;       // of a vector: a power of two from 2. It is 1 for a scalar
    int lane_bits;   // the element's width; in a mask (a vector of bool), the width of the lanes that it selects
    const List *shape;
    int64_t element_count;
    size_t field_count;
    const Type *const *fields;
};

const List *list_intern(Module *module, const int64_t *items, size_t count);
// The position of `item`, or -1.
int list_find(const List *list, int64_t item);

const Type *type_void(Module *module);
const Type *type_scalar(Module *module, Element element);
// One lane gives the scalar type. For bool use `type_mask`.
const Type *type_vector(Module *module, Element element, int lanes);
// Refuses a rank above MAX_RANK, a negative size, and a tensor too large to address.
const Type *type_tensor(Module *module, Element element, const int64_t *sizes, int rank);
// Also the type of an op or a call with several results.
const Type *type_struct(Module *module, const Type *const *fields, size_t count);

// The same lanes or shape with another element. With bool, this is the type that comparing `type` gives.
const Type *type_with_element(Module *module, const Type *type, Element element);
static inline const Type *type_mask(Module *module, const Type *type) {
    return type_with_element(module, type, ELEMENT_BOOL);
}
// The same element and lane width with another number of lanes.
const Type *type_with_lanes(Module *module, const Type *type, int lanes);

static inline int type_rank(const Type *tensor) { return (int)tensor->shape->count; }
static inline int64_t type_dimension(const Type *tensor, int axis) { return tensor->shape->items[axis]; }

// Bytes of a scalar, vector or tensor as dense elements. A bool takes one byte, in a mask too.
static inline size_t type_bytes(const Type *type) { return (size_t)type->element_count * element_bytes(type->element); }

// `f32`, `f32x8`, `mask32x8`, `f32[1,3,224,224]`, `{ptr, u64}`.
void type_print(Buffer *text, const Type *type);
const char *type_text(Module *module, const Type *type);

#endif
