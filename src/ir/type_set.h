// Sets of elements and of shapes, in which op signatures and rules state their types.
#ifndef INGOT_IR_TYPE_SET_H
#define INGOT_IR_TYPE_SET_H

#include "ir/type.h"

// One bit for each Element.
enum {
    ELEMENTS_BOOL = 1 << ELEMENT_BOOL,
    ELEMENTS_SIGNED = (2 << ELEMENT_I64) - (1 << ELEMENT_I8),
    ELEMENTS_UNSIGNED = (2 << ELEMENT_PTR) - (1 << ELEMENT_U8),
    ELEMENTS_FLOAT = (2 << ELEMENT_F64) - (1 << ELEMENT_F16),
    ELEMENTS_INTEGER = ELEMENTS_SIGNED | ELEMENTS_UNSIGNED,
    ELEMENTS_NUMBER = ELEMENTS_INTEGER | ELEMENTS_FLOAT,
    ELEMENTS_ALL = ELEMENTS_NUMBER | ELEMENTS_BOOL,
};

// The bit of a scalar or a vector is its number of lanes.
enum {
    SHAPE_SCALAR = 1,
    SHAPES_VECTOR = 2 * MAX_LANES - 2,
    SHAPE_TENSOR = 2 * MAX_LANES,
    SHAPE_VOID = 4 * MAX_LANES,
    SHAPE_STRUCT = 8 * MAX_LANES,
    SHAPES_ALL = SHAPE_SCALAR | SHAPES_VECTOR | SHAPE_TENSOR, // those that have elements
};

static inline bool type_shape_in(const Type *type, unsigned shapes) {
    static const unsigned short bits[] = {
        [TYPE_VOID] = SHAPE_VOID, [TYPE_TENSOR] = SHAPE_TENSOR, [TYPE_STRUCT] = SHAPE_STRUCT};
    return shapes & ((unsigned)type->lanes | bits[type->kind]);
}

static inline bool type_same_shape(const Type *left, const Type *right) {
    return left->lanes == right->lanes && left->shape == right->shape;
}

#endif
