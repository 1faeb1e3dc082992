// One instruction of z/Architecture, as bytes and as text.
#ifndef INGOT_TARGET_S390X_INSTRUCTION_H
#define INGOT_TARGET_S390X_INSTRUCTION_H

#include "codegen/emitter.h"

// R0 and R1 hold no value: they are the encoder's own, and the pair that wide products and divisions need.
enum { S390X_SCRATCH = 1, S390X_CALLEE = 13, S390X_LINK = 14, S390X_STACK = 15, S390X_MAX_FIELDS = 6 };
enum { S390X_RELOCATION_DATA, S390X_RELOCATION_CALL, S390X_RELOCATION_LINKED, S390X_RELOCATION_POINTER };

typedef enum S390xMnemonic {
    I_none,
#define ROW(name, format, bits) I_##name,
#include "target/s390x/instructions.inc"
#undef ROW
} S390xMnemonic;

typedef enum S390xKind { S390X_NOTHING, S390X_REGISTER, S390X_NUMBER, S390X_MEMORY, S390X_ADDRESS } S390xKind;

// Only S390X_MEMORY fills an address field; an S390X_ADDRESS fits no field until it is made one.
typedef struct S390xOperand {
    S390xKind kind;
    Register reg, index;  // of an address, in which 0 stands for none
    int bytes;            // of a number, which is extended from there as its field asks
    int64_t number;       // or the displacement
    const Symbol *symbol; // in place of a base register
} S390xOperand;

static inline S390xOperand s390x_register(int reg) { return (S390xOperand){S390X_REGISTER, .reg = (Register)reg}; }
static inline S390xOperand s390x_number(int64_t number) {
    return (S390xOperand){S390X_NUMBER, .bytes = 8, .number = number};
}
static inline S390xOperand s390x_memory(int base, int64_t offset) {
    return (S390xOperand){S390X_MEMORY, .reg = (Register)base, .number = offset};
}
static inline S390xOperand s390x_symbol(const Symbol *symbol, int64_t offset) {
    return (S390xOperand){S390X_MEMORY, .number = offset, .symbol = symbol};
}

// Emits nothing and returns false unless the operands, in the assembler's order, fit the fields. Any address fits: what
// the format has no room for is first added up in R1, which leaves the condition code alone.
bool s390x_emit(Emitter *emitter, S390xMnemonic mnemonic, const S390xOperand *operands);
#define S390X_EMIT(emitter, name, ...) s390x_emit(emitter, I_##name, (S390xOperand[S390X_MAX_FIELDS]){__VA_ARGS__})

#endif
