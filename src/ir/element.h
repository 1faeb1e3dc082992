// The types of single numbers, of which scalars, vectors and tensors are made.
//
// Signedness is part of the type, so `div`, `shr`, `lt` and `convert` are one op each. `ptr` is an unsigned integer of
// an address's width, and serves for sizes and offsets too.
#ifndef INGOT_IR_ELEMENT_H
#define INGOT_IR_ELEMENT_H

#include <stdbool.h>
#include <stddef.h>

typedef enum Element {
    ELEMENT_BOOL,
    ELEMENT_I8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_U64,
    ELEMENT_PTR,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_COUNT,
    // What a module with 4-byte pointers has wherever ELEMENT_PTR is asked for: see `module_element`.
    ELEMENT_NARROW_PTR = ELEMENT_COUNT
} Element;

static inline const char *element_name(Element element) {
    static const char *const names[] = {"bool", "i8",  "i16", "i32",  "i64", "u8",  "u16", "u32",
                                        "u64",  "ptr", "f16", "bf16", "f32", "f64", "ptr"};
    return names[element];
}

static inline size_t element_bytes(Element element) {
    static const unsigned char sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 8, 2, 2, 4, 8, 4};
    return sizes[element];
}

static inline int element_bits(Element element) { return 8 * (int)element_bytes(element); }
static inline bool element_is_signed(Element element) { return element >= ELEMENT_I8 && element <= ELEMENT_I64; }
static inline bool element_is_pointer(Element element) {
    return element == ELEMENT_PTR || element == ELEMENT_NARROW_PTR;
}
static inline bool element_is_float(Element element) { return element >= ELEMENT_F16 && element <= ELEMENT_F64; }
static inline bool element_is_integer(Element element) { return element != ELEMENT_BOOL && !element_is_float(element); }
static inline bool element_is_unsigned(Element element) { return element >= ELEMENT_U8 && !element_is_float(element); }

// The unsigned integer of the same width.
static inline Element element_unsigned(Element element) {
    Element like = ELEMENT_U8;
    while (element_bytes(like) < element_bytes(element)) like++;
    return like;
}

#endif
