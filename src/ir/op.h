// One row of an op table, as `rulec` writes it from an `.ops` file.
#ifndef INGOT_IR_OP_H
#define INGOT_IR_OP_H

#include "ir/type.h"

typedef struct Value Value;

typedef enum OpFlag {
    OP_FLAG_COMMUTATIVE = 1 << 0, // in its first two operands
    OP_FLAG_ELEMENTWISE = 1 << 1, // the same op on scalars, vectors and tensors
    OP_FLAG_VIEW = 1 << 2,        // a tensor op that only renumbers the elements of its operand
    OP_FLAG_READS = 1 << 3,       // reads memory
    OP_FLAG_WRITES = 1 << 4,      // writes memory or has another effect: it is never dropped or reordered
    OP_FLAG_TERMINATOR = 1 << 5,
    OP_FLAG_VARIADIC = 1 << 6, // any number of operands follow the `operand_count` fixed ones
    OP_FLAG_PRELUDE = 1 << 7,  // means the prelude function of its name
    OP_FLAG_UNIQUE = 1 << 8,   // never merged with an equal value
    OP_FLAG_FORM = 1 << 9,     // an address, memory or immediate operand, which is encoded inside its user
} OpFlag;

typedef enum AttributeKind {
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_NUMBER, // a number of the result's element type, as the bits of a Scalar
    ATTRIBUTE_LIST,
    ATTRIBUTE_DATA,
    ATTRIBUTE_SYMBOL,
    ATTRIBUTE_OP, // a generic opcode, as an integer
} AttributeKind;

typedef struct AttributeInfo {
    const char *name;
    AttributeKind kind;
} AttributeInfo;

typedef struct Op {
    const char *name;
    int code; // an Opcode; the ops of a target are numbered from OP_COUNT
    unsigned flags;
    size_t operand_count;
    size_t attribute_count;
    const AttributeInfo *attributes;
    const char *signature; // as the table has it, for messages
    // Whether the types of the value and its operands fit the signature.
    bool (*accepts)(Module *module, const Value *value);
    // The result's type where the operands decide it; otherwise this field is null.
    const Type *(*infer)(Module *module, Value *const *operands);
    // The op's meaning, or null if the table gives it no expression. Operands and result are dense elements in the
    // host's byte order. `count` is the number of result elements; an element-wise op may be given any count, and
    // may write over an operand whose elements have the result's size. Nothing needs to be aligned.
    void (*evaluate)(const Value *value, const void *const *operands, void *result, size_t count);
} Op;

// `enum Opcode { OP_CONST, ..., OP_COUNT }`, `generic_ops[]`, and the index of each attribute, such as `CONV_STRIDES`.
#include "generic_ops.h"

#endif
