// The vocabulary of the op table's `encoding` and `evex` columns. Only `encode.c` includes it.
//
// An encoding is a list of steps, each one instruction. Of steps joined by OR, the first that fits the operands is
// taken: that is how one op serves registers, memory and immediates. A step has up to four variants, among which the
// type of one of its operands chooses.
//
// Without AVX2 a VEX step is written in its legacy form, after a copy if its first source is not its destination.
// With AVX-512 it is written in its EVEX form where a register needs that. An op with a step that has no such form says
// in its `evex` column what to do then.
// On 386 a step does not fit if it needs a REX prefix for its width.
#ifndef INGOT_TARGET_AMD64_ENCODING_H
#define INGOT_TARGET_AMD64_ENCODING_H

#include "target/amd64/x86.h"

// What a slot is filled from.
typedef enum Source {
    X, // the op's operands
    Y,
    Z,
    W,
    V,
    R,       // its result
    S,       // its second result
    T,       // its temporary register, as wide as the result, or else as the last operand
    A,       // its attribute
    SUM,     // the address X + Y, with Y shifted by the attribute if there is one
    TOP,     // the memory at the stack pointer
    FIXED,   // the general register that the slot's number names
    MASK,    // K1
    LITERAL, // the slot's own number
    SOURCE_COUNT,
} Source;

typedef enum Takes {
    TAKES_REGISTER = 1 << 0,
    TAKES_MEMORY = 1 << 1,
    TAKES_ADDRESS = 1 << 2,
    TAKES_IMMEDIATE = 1 << 3,
    TAKES_HIGH_PART = 1 << 4,
} Takes;

typedef struct Slot {
    uint8_t field, source, takes;
    uint8_t bytes;    // as which the operand is named; 0 for its type's size, but at least 4 or a whole XMM register
    uint8_t number;   // a literal, a register, how far an immediate is shifted left, or what is added to RSP
    bool exact;       // the type's size even below 4 bytes
    bool one_lane;    // is all that is touched in memory, though a register would be named whole
    bool doubled;     // is named as the register of twice its size
    bool tied;        // fits only the register that the result is in
    bool scalar_only; // is left out for a vector
    bool zero_extends;
    bool against_zero;    // fits only if Y is an immediate 0
    uint8_t vector_bytes; // fits only a vector of that size, unless it is 0
    bool destroys_carry;  // fits only if none is live
} Slot;

typedef enum StepKind {
    STEP_END,
    STEP_OR,
    STEP_NOTHING,   // always fits
    STEP_ONE,       // has one variant
    STEP_BY_WIDTH,  // lanes of 1, 2, 4 and 8 bytes
    STEP_BY_FORMAT, // vectors of f32 and of f64, then the scalars
    STEP_IF,        // a condition is added to the opcode and the mnemonic
    STEP_AGAIN,     // where a later jump goes
    STEP_JUMP_IF,   // there, or to a terminator's target, or else past the last step
} StepKind;

typedef struct Variant {
    const char *mnemonic;
    uint64_t opcode;
} Variant;

typedef struct Step {
    uint8_t kind;
    uint8_t key;           // the source whose type chooses
    uint8_t conditions[2]; // for other keys, and for a signed one
    Variant variants[4];
    Slot slots[X86_MAX_OPERANDS]; // the destination first
} Step;

enum { VEX = X86_VEX, W1 = X86_W, LOCK = X86_LOCK, W_GENERAL = 1 << 30 /* W if a general register has 8 bytes */ };
#define EVEX X86_EVEX
#define QUAD X86_EVEX_W
#define MASKED (X86_EVEX | X86_MASKED)
#define DIGIT X86_DIGIT

// clang-format off

// ---- Slots. Further members of a Slot may follow the source.

#define SLOT(where, what, ...) {.field = X86_##where, .takes = (what), .source = __VA_ARGS__}
#define EXACT .exact = true
#define REG(...)         SLOT(REG, TAKES_REGISTER, __VA_ARGS__)
#define VVVV(...)        SLOT(VVVV, TAKES_REGISTER, __VA_ARGS__)
#define IS4(...)         SLOT(IS4, TAKES_REGISTER, __VA_ARGS__)
#define IN_OPCODE(...)   SLOT(OPCODE, TAKES_REGISTER, __VA_ARGS__)
#define CL(from)         SLOT(IMPLIED, TAKES_REGISTER, from, .bytes = 1)
#define RM(...)          SLOT(RM, TAKES_REGISTER | TAKES_MEMORY, __VA_ARGS__)
#define RM_REGISTER(...) SLOT(RM, TAKES_REGISTER, __VA_ARGS__)
#define MEM(...)         SLOT(RM, TAKES_MEMORY, __VA_ARGS__)
#define ADDRESS(...)     SLOT(RM, TAKES_ADDRESS, __VA_ARGS__)
#define HIGH_PART(from)  SLOT(REG, TAKES_HIGH_PART, from)
#define IMM(...)         SLOT(IMMEDIATE, TAKES_IMMEDIATE, __VA_ARGS__)
#define IMM8(...)        IMM(__VA_ARGS__, .bytes = 1)
#define IMM64(from)      IMM(from, .bytes = 8)
#define UIMM32(from)     IMM(from, .zero_extends = true)
#define BYTE(literal)    IMM8(LITERAL, .number = (literal))
#define TIED(from)       REG(from, .tied = true)
#define UPPER_LANES(from) VVVV(from, .scalar_only = true)
#define THREE REG(R), VVVV(X), RM(Y)

// ---- Steps

#define STEPS(...) (const Step[]){__VA_ARGS__, {.kind = STEP_END}}
#define OR {.kind = STEP_OR}
#define AGAIN {.kind = STEP_AGAIN}
#define OR_NOTHING OR, {.kind = STEP_NOTHING}
#define VARIANTS(m0, o0, m1, o1, m2, o2, m3, o3) {{m0, o0}, {m1, o1}, {m2, o2}, {m3, o3}}
#define ONE(name, code, ...) {.kind = STEP_ONE, .key = R, .variants = {{name, code}}, .slots = {__VA_ARGS__}}
#define STORE(name, code, ...) {.kind = STEP_ONE, .key = Y, .variants = {{name, code}}, .slots = {__VA_ARGS__}}
#define BY_WIDTH(by, list, ...) {.kind = STEP_BY_WIDTH, .key = (by), .variants = VARIANTS list, .slots = {__VA_ARGS__}}
#define BY_FORMAT(by, list, ...) {.kind = STEP_BY_FORMAT, .key = (by), .variants = VARIANTS list, .slots = {__VA_ARGS__}}
#define JUMP_IF(other, sign) {.kind = STEP_JUMP_IF, .key = X, .conditions = {X86_##other, X86_##sign}}
#define IF(other, sign, name, code, ...) \
    {.kind = STEP_IF, .key = X, .conditions = {X86_##other, X86_##sign}, .variants = {{name, code}}, .slots = {__VA_ARGS__}}

// ---- Families of instructions

// In general registers: at the true width, and at no less than 32 bits.
#define SIZED(by, name, code, ...) \
    BY_WIDTH(by, (name "b", (code) - 1, name "w", 0x660000 | (code), name "l", code, name "q", W1 | (code)), __VA_ARGS__)
#define WIDE(by, name, code, ...) \
    BY_WIDTH(by, (name "l", code, name "l", code, name "l", code, name "q", W1 | (code)), __VA_ARGS__)

#define LANES(by, name, b, w, d, q, ...) \
    BY_WIDTH(by, (name "b", VEX | 0x660000 | (b), name "w", VEX | 0x660000 | (w), \
                  name "d", VEX | 0x660000 | (d), name "q", VEX | QUAD | 0x660000 | (q)), __VA_ARGS__)
#define FLOAT(by, name, code, ...) \
    BY_FORMAT(by, (name "ps", VEX | 0x000f00 | (code), name "pd", VEX | QUAD | 0x660f00 | (code), \
                   name "ss", VEX | 0xf30f00 | (code), name "sd", VEX | QUAD | 0xf20f00 | (code)), __VA_ARGS__)
#define FUSED(name, code, ...) \
    BY_FORMAT(R, (name "ps", VEX | 0x663800 | (code), name "pd", VEX | W1 | 0x663800 | (code), \
                  name "ss", VEX | 0x663801 | (code), name "sd", VEX | W1 | 0x663801 | (code)), __VA_ARGS__)

// ---- Steps that several ops share

#define ARITHMETIC(name, digit) \
    WIDE(R, name, (digit) << 3 | 3, TIED(X), RM(Y)), OR, WIDE(R, name, DIGIT(digit) | 0x81, RM(X, .tied = true), IMM(Y))
// The same at the true width, which a carry depends on, and in memory.
#define EXACT_ARITHMETIC(name, digit) \
    SIZED(R, name, (digit) << 3 | 3, REG(X, EXACT, .tied = true), RM(Y, EXACT)), OR, \
    SIZED(R, name, DIGIT(digit) | 0x81, RM(X, EXACT, .tied = true), IMM(Y, EXACT))
#define UPDATE(name, digit) \
    SIZED(Y, name, (digit) << 3 | 1, ADDRESS(X), REG(Y, EXACT)), OR, \
    SIZED(Y, name, DIGIT(digit) | 0x81, ADDRESS(X), IMM(Y, EXACT))
#define ADD_BY_ADDRESS WIDE(R, "lea", 0x8d, REG(R), ADDRESS(SUM))
#define ZERO_EXTEND(slot) \
    BY_WIDTH(X, ("movzbl", 0x0fb6, "movzwl", 0x0fb7, "movl", 0x8b, NULL, 0), REG(R, .bytes = 4), slot(X, EXACT))
#define TEST(from) WIDE(from, "test", 0x85, RM_REGISTER(from), REG(from))
#define DIVIDE(by) ONE("xorl", 0x33, REG(FIXED, .number = RDX), RM(FIXED, .number = RDX)), WIDE(by, "div", DIGIT(6) | 0xf7, RM(by))

// Asking the CPU, with the result in EAX. The temporary gathers what `cpuid` finds missing: leaf 7 itself; FMA, then
// POPCNT, OSXSAVE, AVX and F16C in leaf 1; BMI1, AVX2 and BMI2 in leaf 7; LZCNT in leaf 0x80000001.
#define WORD_OF(value) IMM(LITERAL, .bytes = 4, .number = (value))
#define SET_EAX(value) ONE("movl", 0xc7, RM(R), WORD_OF(value))
#define CPUID          ONE("cpuid", 0x0fa2, {0})
#define SWAP_ECX       ONE("xchgl %ecx, %eax", 0x91, {0})
#define SWAP_EBX       ONE("xchgl %ebx, %eax", 0x93, {0})
#define ASK_LEAF_7     SET_EAX(0), SWAP_ECX, SET_EAX(7), CPUID
#define INVERT_EAX     ONE("notl", DIGIT(2) | 0xf7, RM(R))
#define GATHER_BITS(shift, mask) \
    ONE("shrl", DIGIT(5) | 0xc1, RM(R), BYTE(shift)), ONE("andl", DIGIT(4) | 0x81, RM(R), WORD_OF(mask)), ONE("orl", 0x0b, REG(T), RM(R))
#define FIND_MISSING_V3 \
    SET_EAX(0), CPUID, ONE("cmpl", DIGIT(7) | 0x81, RM(R), WORD_OF(7)), ONE("sbbl", 0x1b, REG(T), RM(T)), \
    SET_EAX(1), CPUID, SWAP_ECX, INVERT_EAX, ONE("movl", 0x8b, REG(FIXED, .number = RDX), RM(R)), GATHER_BITS(12, 1), \
    ONE("movl", 0x8b, REG(R), RM(FIXED, .number = RDX)), GATHER_BITS(23, 0x71), \
    ASK_LEAF_7, SWAP_EBX, INVERT_EAX, GATHER_BITS(3, 0x25), \
    SET_EAX(1), ONE("btsl", DIGIT(5) | 0x0fba, RM(R), BYTE(31)), CPUID, SWAP_ECX, INVERT_EAX, GATHER_BITS(5, 1)
// And in leaf 7, of AVX-512: VNNI; F and DQ; CD, BW and VL.
#define FIND_MISSING_V4 \
    FIND_MISSING_V3, ASK_LEAF_7, SWAP_ECX, INVERT_EAX, GATHER_BITS(11, 1), \
    ONE("movl", 0x8b, REG(R), RM(FIXED, .number = RBX)), INVERT_EAX, GATHER_BITS(16, 3), \
    SWAP_EBX, INVERT_EAX, GATHER_BITS(28, 0x0d)
// Only if nothing is missing may `xgetbv`, whose last byte is a step of its own, ask whether the system saves these
// sets of registers.
#define TEST_SAVED_VECTORS(sets) \
    SET_EAX(0), JUMP_IF(NE, NE), SWAP_ECX, ONE("xgetbv", 0x0f01, {0}), ONE("", 0xd0, {0}), INVERT_EAX, \
    ONE("testl", 0xf7, RM(R), WORD_OF(sets)), SET_IF(E, E)

#define FENCE ONE("orl", LOCK | DIGIT(1) | 0x81, MEM(TOP), IMM(LITERAL, .bytes = 4))
#define CMPXCHG8B(pushed) ONE("cmpxchg8b", LOCK | DIGIT(1) | 0x0fc7, ADDRESS(X, .number = (pushed)))
#define PUSH(from) ONE("pushl", 0x50, IN_OPCODE(from))
#define POP(to) ONE("popl", 0x58, IN_OPCODE(to))
#define ADD_FROM_STACK(name, code, to, from, offset) \
    ONE("movl", 0x8b, REG(to), RM(from)), ONE(name, code, REG(to), MEM(TOP, .number = (offset)))

#define COMPARE_BITS \
    SIZED(X, "test", 0x85, RM(Y, EXACT), REG(X, EXACT)), OR, SIZED(X, "test", 0xf7, RM(X, EXACT), IMM(Y, EXACT))
#define COMPARE \
    SIZED(X, "test", 0x85, RM_REGISTER(X, EXACT, .against_zero = true), REG(X, EXACT)), OR, \
    SIZED(X, "cmp", 0x3b, REG(X, EXACT), RM(Y, EXACT)), OR, SIZED(X, "cmp", 0x39, MEM(X, EXACT), REG(Y, EXACT)), OR, \
    SIZED(X, "cmp", DIGIT(7) | 0x81, RM(X, EXACT), IMM(Y, EXACT))
#define COMPARE_FLOATS \
    BY_FORMAT(X, (NULL, 0, NULL, 0, "vucomiss", VEX | 0x0f2e, "vucomisd", VEX | QUAD | 0x660f2e), REG(X), RM(Y))
#define SET_IF(other, sign) IF(other, sign, "set", 0x0f90, RM(R, EXACT))
#define MOVE_IF(other, sign) IF(other, sign, "cmov", W_GENERAL | 0x0f40, TIED(W), RM_REGISTER(Z))

#define CLEAR(to) ONE("vxorps", VEX | 0x0f57, REG(to, .bytes = 16), VVVV(to, .bytes = 16), RM(to, .bytes = 16))
#define MOVE_VECTOR(by, code, ...) \
    BY_FORMAT(by, ("vmovups", VEX | 0x0f00 | (code), "vmovups", VEX | 0x0f00 | (code), \
                   "vmovss", VEX | 0xf30f00 | (code), "vmovsd", VEX | QUAD | 0xf20f00 | (code)), __VA_ARGS__)
#define MOVE_ACROSS(by, code, ...) \
    BY_WIDTH(by, ("vmovd", VEX | (code), "vmovd", VEX | (code), "vmovd", VEX | (code), "vmovq", VEX | W1 | (code)), __VA_ARGS__)
#define FROM_GENERAL(to, from) MOVE_ACROSS(from, 0x660f6e, REG(to, .bytes = 16), RM_REGISTER(from))
#define TO_GENERAL(to, from) MOVE_ACROSS(to, 0x660f7e, RM(to), REG(from))

#define MULTIPLY_ADD(name, code) \
    FUSED(name "231", (code) + 0x20, TIED(Z), VVVV(X), RM(Y)), OR, \
    FUSED(name "213", (code) + 0x10, TIED(X), VVVV(Y), RM(Z)), OR, \
    FUSED(name "132", code, TIED(X), VVVV(Z), RM(Y))
#define BLEND(...) \
    BY_WIDTH(R, ("vpblendvb", VEX | 0x663a4c, "vpblendvb", VEX | 0x663a4c, "vblendvps", VEX | 0x663a4a, \
                 "vblendvpd", VEX | 0x663a4b), REG(R), __VA_ARGS__)
#define BROADCAST(...) \
    BY_WIDTH(R, ("vpbroadcastb", VEX | 0x663878, "vpbroadcastw", VEX | 0x663879, "vbroadcastss", VEX | 0x663818, \
                 "vpbroadcastq", VEX | QUAD | 0x663859), REG(R), __VA_ARGS__)
#define PACK(by, name, words, dwords, ...) \
    BY_WIDTH(by, (NULL, 0, name "wb", VEX | 0x660000 | (words), name "dw", VEX | 0x660000 | (dwords), NULL, 0), __VA_ARGS__)
#define HIGH_HALF(to, from) ONE("vextractf128", VEX | 0x663a19, RM(to), REG(from), BYTE(1))

// AVX-512 compares into a mask register, and blends by one.
#define EVEX_LANES(by, name, flags, b, w, d, q, ...) \
    BY_WIDTH(by, (name "b", (flags) | (b), name "w", (flags) | (w), name "d", (flags) | (d), name "q", (flags) | W1 | (q)), __VA_ARGS__)
#define COMPARE_TO_MASK(predicate) \
    BY_FORMAT(X, ("vcmpps", EVEX | 0x0fc2, "vcmppd", EVEX | W1 | 0x660fc2, "vcmpss", EVEX | 0xf30fc2, "vcmpsd", EVEX | W1 | 0xf20fc2), \
              REG(MASK), VVVV(X), RM(Y), BYTE(predicate))
#define COMPARE_LANES_TO_MASK(name, b, w, d, q) EVEX_LANES(X, name, EVEX | 0x660000, b, w, d, q, REG(MASK), VVVV(X), RM(Y))
#define FROM_MASK(to) EVEX_LANES(to, "vpmovm2", EVEX | 0xf33800, 0x28, W1 | 0x28, 0x38, 0x38, REG(to), RM(MASK))
#define TO_MASK(from) \
    BY_WIDTH(from, ("vpmovb2m", EVEX | 0xf33829, "vpmovw2m", EVEX | W1 | 0xf33829, "vpmovd2m", EVEX | 0xf33839, \
                    "vpmovq2m", EVEX | W1 | 0xf33839), REG(MASK), RM_REGISTER(from))
#define BLEND_BY_MASK(...) EVEX_LANES(R, "vpblendm", MASKED | 0x663800, 0x66, W1 | 0x66, 0x64, 0x64, REG(R), __VA_ARGS__)
#define SHUFFLE_BLOCKS(second, order) ONE("vshuff32x4", EVEX | 0x663a23, REG(R), VVVV(X), RM(second), BYTE(order))

#define PSHUFD(to, from, order) ONE("pshufd", 0x660f70, REG(to), RM_REGISTER(from), BYTE(order))
#define SHIFT_BYTES(to, count) ONE("vpsrldq", VEX | DIGIT(3) | 0x660f73, VVVV(to), RM_REGISTER(X), count)
// The first lane to the first 4 bytes of the result, and 4 or 8 bytes to all.
#define SPREAD_NARROW \
    BY_WIDTH(R, ("punpcklbw", 0x660f60, NULL, 0, NULL, 0, NULL, 0), REG(R), RM(R)), OR_NOTHING, \
    BY_WIDTH(R, ("pshuflw", 0xf20f70, "pshuflw", 0xf20f70, NULL, 0, NULL, 0), REG(R), RM(R), BYTE(0)), OR_NOTHING
#define SPREAD(from) \
    BY_WIDTH(R, (NULL, 0, NULL, 0, NULL, 0, "pshufd", 0x660f70), REG(R), RM_REGISTER(from), BYTE(0x44)), OR, \
    PSHUFD(R, from, 0)

// clang-format on

#endif
