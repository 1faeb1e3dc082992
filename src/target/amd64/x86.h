// One x86 instruction, with a VEX or EVEX prefix or neither, and its two renderings: bytes, and a line for GNU as.
// Nothing here knows of the IR.
#ifndef INGOT_TARGET_AMD64_X86_H
#define INGOT_TARGET_AMD64_X86_H

#include "base/buffer.h"

enum { X86_MAX_BYTES = 15, X86_MAX_OPERANDS = 4 };

// In the order of their encoding.
typedef enum X86Register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    XMM0,
    XMM15 = XMM0 + 15,
    XMM16,
    XMM31 = XMM0 + 31,
    RIP,
    X86_NO_REGISTER,
    GOT =
        RIP + RBP, // EBP where it holds the address of 386's global offset table, and so has a displacement of 4 bytes
    K1 = RIP + 17, // the one mask register in use, which holds nothing between ops
} X86Register;

// An opcode reads 0xPPMMOO: the mandatory prefix (66, F2, F3 or 00), the last byte of the escape (0F, 38, 3A or 00),
// and the opcode byte. These may be added.
enum { X86_W = 1 << 24, X86_VEX = 1 << 25, X86_LOCK = 1 << 29 };
#define X86_EVEX (UINT64_C(1) << 31)
#define X86_EVEX_W (UINT64_C(1) << 32)   // W, but only in an EVEX prefix
#define X86_MASKED (UINT64_C(1) << 33)   // by K1
#define X86_DIGIT(digit) ((digit) << 26) // ModRM.reg, where no operand takes it
enum { X86_CALL_INDIRECT = X86_DIGIT(2) | 0xff, X86_JUMP_INDIRECT = X86_DIGIT(4) | 0xff };

// In the order of their encoding, so that the lowest bit negates.
typedef enum X86Condition {
    X86_O,
    X86_NO,
    X86_B,
    X86_AE,
    X86_E,
    X86_NE,
    X86_BE,
    X86_A,
    X86_S,
    X86_NS,
    X86_P,
    X86_NP,
    X86_L,
    X86_GE,
    X86_LE,
    X86_G,
    X86_ALWAYS,
} X86Condition;

// Where in the instruction an operand goes.
typedef enum X86Field {
    X86_NONE,
    X86_REG,       // ModRM.reg
    X86_RM,        // ModRM.rm: a register or memory
    X86_VVVV,      // the register in a VEX prefix
    X86_IS4,       // a register in the high half of an immediate byte
    X86_OPCODE,    // a register in the low bits of the opcode
    X86_IMPLIED,   // a register that only the listing shows
    X86_IMMEDIATE, // `bytes` long
    X86_RELATIVE,  // a call's distance from the end of the instruction, `bytes` long
} X86Field;

typedef struct X86Operand {
    X86Field field;
    int bytes; // of a register as it is named: 1 to 8, 16, 32 or 64
    bool memory;
    X86Register base, index; // a register operand is `base`
    int shift;               // of the index
    int memory_bytes;        // that are read or written; only EVEX needs to know
    int64_t number;          // an immediate, a displacement or a distance
} X86Operand;

typedef struct X86Instruction {
    const char *mnemonic, *suffix; // the second may be null
    uint64_t opcode;
    int count;
    X86Operand operands[X86_MAX_OPERANDS]; // the destination first
} X86Instruction;

typedef struct X86Code {
    uint8_t bytes[X86_MAX_BYTES];
    size_t size;
    size_t relative; // where a distance or a displacement from RIP or GOT starts, or 0
} X86Code;

static inline X86Operand x86_register(X86Field field, X86Register number, int bytes) {
    return (X86Operand){.field = field, .bytes = bytes, .base = number};
}

static inline X86Operand x86_memory(X86Register base, int64_t displacement) {
    return (X86Operand){
        .field = X86_RM, .memory = true, .base = base, .index = X86_NO_REGISTER, .number = displacement};
}

// Changes a VEX instruction to its legacy form, which overwrites its first source. Returns that register, which the
// caller must first copy to the destination, or X86_NO_REGISTER if there is none.
X86Register x86_drop_vex(X86Instruction *instruction);
// Whether only an EVEX prefix can name this register.
static inline bool x86_needs_evex(X86Register number, int bytes) {
    return number >= XMM0 && number <= XMM31 && (number >= XMM16 || bytes == 64);
}
// Changes a VEX instruction to its EVEX form, if one of its registers needs that. It must have such a form.
void x86_extend_vex(X86Instruction *instruction);
// Changes an instruction in its general encoding to the shortest one, which is also the one that GNU as picks.
void x86_shorten(X86Instruction *instruction);
X86Code x86_encode(const X86Instruction *instruction);
// What follows `set` or `cmov`, and the `j` of a jump.
const char *x86_condition_name(X86Condition condition);
// Without indentation or a line break. A distance or a displacement counts from `symbol`, unless that is null.
void x86_print(Buffer *text, const X86Instruction *instruction, const char *symbol, int address_bytes);

#endif
