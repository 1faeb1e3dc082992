// The vocabulary of the `encoding` column. An op is a list of steps, each an instruction of `instructions.inc` or one
// of the few others below. An argument is a number, a register, or stands for a part of the op.
#ifndef INGOT_TARGET_RISCV64_ENCODING_H
#define INGOT_TARGET_RISCV64_ENCODING_H

#include "target/riscv64/encode.h"

enum {
    // The operands. A form gives the zero register, its scalar, or its small number.
    X = 1 << 20,
    Y,
    Z,
    W,
    R, // the results
    S,
    T, // the temporaries
    U,
    A, // the attributes
    B,
    P,         // the register that BASE left the address in
    SMALL_A,   // where a vector instruction also takes a register
    TO_TOP,    // the shift that takes X to the top of its register, and then A further
    HALF,      // of the lanes of the widest vector
    LAST_LANE, // as a small number
};

// An address is X.
enum {
    RV_END = RV_MNEMONIC_COUNT,
    RV_CONSTANT,
    RV_TABLE, // register: gives it the op's elements, or its indices
    RV_LOCAL_ADDRESS,
    RV_LINKED_ADDRESS,
    RV_ADDRESS,
    RV_BASE,
    RV_LOAD,
    RV_STORE,
    RV_EXTENDING_LOAD, // mnemonic
    RV_MULTIPLY_ADD,   // the mnemonic that overwrites Z, which is followed by the one that overwrites X
    RV_AGAIN,          // where REPEAT_IF goes
    // These take a condition and two registers.
    RV_JUMP_IF,
    RV_SKIP_IF, // to the end of the op
    RV_REPEAT_IF,
    RV_PICK_IF, // and two more, of which the result is one
};

// What the vector unit is set to before the steps, if the op has a vector.
typedef enum ModeChoice {
    OF_RESULT, // or else of the first operand that is a vector
    OF_OPERAND,
    OF_ANY_WIDTH, // with as many lanes
} ModeChoice;

typedef struct Encoding {
    const RiscvInstruction *steps; // null if the op only gives its tied register another type
    ModeChoice mode;
    unsigned forms; // the operands that may be `zero`, `by_scalar` or `by_number`
} Encoding;

// clang-format off
#define STEPS(...) .steps = (const RiscvInstruction[]){__VA_ARGS__, {.mnemonic = RV_END}}
#define I(name, ...) {RV_##name, {__VA_ARGS__}}
#define DO(name) {.mnemonic = RV_##name}
// clang-format on

// The two ends of an atomic change to `width` bits of a word, from R to `new`.
#define RESERVE_PART DO(BASE), I(SLLI, T1, P, 3), I(ANDI, T0, P, -4), DO(AGAIN), I(LR_W, T2, T0), I(SRLW, R, T2, T1)
#define COMMIT_PART(width, new)                                                                                        \
    I(XOR, T, new, R), I(SLLI, T, T, 64 - (width)), I(SRLI, T, T, 64 - (width)), I(SLLW, T, T, T1), I(XOR, T, T, T2),  \
        I(SC_W, T, T, T0), I(REPEAT_IF, IF_NE, T, ZERO)

// A vector conversion of X in one of these rounding modes. QEMU 7.2 aborts on the instruction that always truncates.
enum { TO_NEAREST, TO_ZERO, DOWNWARD, UPWARD };
#define ROUNDING(rounding, name, to) I(FSRMI, T0, rounding), I(name, to, X), I(FSRM, T0)

#endif
