// The IR's types. They are interned in their module, so equal types are equal pointers.
#ifndef INGOT_IR_TYPE_H
#define INGOT_IR_TYPE_H

#include "base/array.h"
#include "base/buffer.h"
#include "ir/element.h"

typedef struct Module Module;

enum { MAX_LANES = 64 };

// An interned list of integers: a shape, a permutation, strides.
typedef struct List {
    size_t count;
    const int64_t *items;
} List;

typedef enum TypeKind { TYPE_VOID, TYPE_SCALAR, TYPE_VECTOR, TYPE_TENSOR, TYPE_STRUCT } TypeKind;

typedef struct Type Type;

// A scalar or vector inside a struct, at any depth.
typedef struct Leaf {
    const Type *type;
    size_t offset;
} Leaf;

// Where C puts the fields of a struct.
typedef struct StructLayout {
    size_t size, alignment;
    int depth;            // 1 if no field is a struct
    size_t *offsets;      // by field
    size_t *first_leaves; // by field
    ARRAY(Leaf) leaves;
} StructLayout;

struct Type {
    TypeKind kind;
    Element element; // of a scalar, vector or tensor
    int lanes;       // of a vector: a power of two from 2. It is 1 for a scalar
    int lane_bits;   // the element's width; in a mask (a vector of bool), the width of the lanes that it selects
    const List *shape;
    int64_t element_count;
    size_t field_count;
    const Type *const *fields;
    const StructLayout *layout;
    const char *name;               // of a struct that differs from all others, as the text has it: `$point`, `slice`
    const char *const *field_names; // of such a struct; each may be null
};

const List *list_intern(Module *module, const int64_t *items, size_t count);
// The position of `item`, or -1.
int list_find(const List *list, int64_t item);

const Type *type_void(Module *module);
const Type *type_scalar(Module *module, Element element);
// One lane gives the scalar type. For bool use `type_mask`.
const Type *type_vector(Module *module, Element element, int lanes);
// Refuses a rank above MAX_RANK, a negative size, and a tensor above MAX_TENSOR_BYTES.
const Type *type_tensor(Module *module, Element element, const int64_t *sizes, int rank);
// Also the type of an op or a call with several results.
const Type *type_struct(Module *module, const Type *const *fields, size_t count);
// A new type, which `type_find` gives from now on. The names must outlive the module.
const Type *type_named_struct(Module *module, const char *name, const Type *const *fields,
                              const char *const *field_names, size_t count);
// The struct of that name, or null. `slice` is always there: a pointer, a length and a capacity.
const Type *type_find(Module *module, const char *name);

// The same lanes or shape with another element. With bool, this is the type that comparing `type` gives.
const Type *type_with_element(Module *module, const Type *type, Element element);
static inline const Type *type_mask(Module *module, const Type *type) {
    return type_with_element(module, type, ELEMENT_BOOL);
}
// The same element and lane width with another number of lanes.
const Type *type_with_lanes(Module *module, const Type *type, int lanes);

static inline int type_rank(const Type *tensor) { return (int)tensor->shape->count; }
static inline int64_t type_dimension(const Type *tensor, int axis) { return tensor->shape->items[axis]; }

// Bytes in memory: dense elements, or a struct with its padding. A bool takes one byte, in a mask too.
static inline size_t type_bytes(const Type *type) {
    return type->layout ? type->layout->size : (size_t)type->element_count * element_bytes(type->element);
}
// As the field of a struct.
size_t type_alignment(const Module *module, const Type *type);

// What is no struct is its own only leaf.
static inline size_t type_leaf_count(const Type *type) { return type->layout ? type->layout->leaves.count : 1; }
static inline Leaf type_leaf(const Type *type, size_t index) {
    return type->layout ? type->layout->leaves.items[index] : (Leaf){type, 0};
}

// `f32`, `f32x8`, `mask32x8`, `f32[1,3,224,224]`, `{ptr, u64}`.
void type_print(Buffer *text, const Type *type);
// A struct in full, even if it has a name.
void type_print_fields(Buffer *text, const Type *type);
const char *type_text(Module *module, const Type *type);

#endif
