// The vocabulary of the `encoding` column. An op is a row of steps, most of which are one instruction with its operands
// in the assembler's order. Every op exists at every level, and a step may be for some levels only.
//
// An op's key is the type of its first operand; of an op that has none or touches memory, the type that it gives or
// stores. The width of the key's lanes chooses among a step's mnemonics.
#ifndef INGOT_TARGET_PPC64LE_ENCODING_H
#define INGOT_TARGET_PPC64LE_ENCODING_H

#include "ppc64le_ops.h"
#include "target/ppc64le/power.h"

// Besides these, an operand may be a number or a fixed register.
typedef enum Source {
    X = 2 * POWER_REGISTER, // the op's operands
    Y,
    Z,
    W,
    R,          // its result
    T,          // its temporary
    N,          // its attribute, or 0
    N_BACK,     // -N, modulo 64
    N_LAST,     // 63 - N
    N_ABOVE,    // N and the number of bits above the key's width
    ABOVE,      // the latter alone
    LANE_BYTES, // of the key
    LANE_START, // the rotation by bytes that takes lane 0 to lane N,
    LANE_FIRST, // lane N to the register's left end,
    LANE_WORD,  // and lane N to the right end of the left doubleword
    HALF_FIRST, // the upper half of the lanes to lane 0
    SOURCE_END
} Source;

typedef enum StepKind {
    STEP_END,
    STEP_INSTRUCTION,
    STEP_ACCESS, // a load or store of its operand, at the op's address
    STEP_LOAD,   // the same for a vector of the key's size
    STEP_STORE,
    STEP_ADDRESS,  // puts the op's address in its operand
    STEP_COMPARE,  // X with Y, into cr0
    STEP_JUMP,     // takes the first edge if this bit of cr0 is set
    STEP_CONSTANT, // puts what the op's attribute says in its operand
    STEP_POOLED,   // the same for the constant that its form stands for
    STEP_ORDER,    // the same for the bytes with which `vperm` moves lanes
} StepKind;

typedef struct Step {
    uint8_t kind;
    uint8_t needs, lacks; // features
    bool by_result;       // which chooses the mnemonic in place of the key
    uint16_t mnemonics[4];
    int32_t operands[POWER_MAX_OPERANDS];
} Step;

// clang-format off
#define STEPS(...) (const Step[]){__VA_ARGS__, {.kind = STEP_END}}
#define FIELDS(step, b, h, w, d, ...) .kind = step, .mnemonics = {POWER_##b, POWER_##h, POWER_##w, POWER_##d}, .operands = {__VA_ARGS__}
#define PLAIN(name, ...) FIELDS(STEP_INSTRUCTION, name, name, name, name, __VA_ARGS__)
#define SPECIAL(step, operand) {.kind = STEP_##step, .operands = {operand}}

#define I(name, ...) {PLAIN(name, __VA_ARGS__)}
#define SINCE(level, ...) {.needs = PPC64LE_FEATURE_POWER##level, __VA_ARGS__}
#define BEFORE(level, ...) {.lacks = PPC64LE_FEATURE_POWER##level, __VA_ARGS__}
#define BY_WIDTH(b, h, w, d, ...) {FIELDS(STEP_INSTRUCTION, b, h, w, d, __VA_ARGS__)}
#define EITHER(w, d, ...) BY_WIDTH(w, w, w, d, __VA_ARGS__)
#define BY_RESULT(w, d, ...) {.by_result = true, FIELDS(STEP_INSTRUCTION, w, w, w, d, __VA_ARGS__)}
#define FLOAT(name, ...) EITHER(name##s, name, __VA_ARGS__)
#define VSX(name, ...) EITHER(name##sp, name##dp, __VA_ARGS__)
#define VMX(name, suffix, ...) BY_WIDTH(name##b##suffix, name##h##suffix, name##w##suffix, name##d##suffix, __VA_ARGS__)
#define MEMORY(name, operand) FIELDS(STEP_ACCESS, name, name, name, name, operand)
#define ACCESS(b, h, w, d, operand) {FIELDS(STEP_ACCESS, b, h, w, d, operand)}
#define COMPARE SPECIAL(COMPARE, 0)

// An atomic update is a loop from RESERVE to COMMIT, which goes back so many bytes.
#define RESERVE SPECIAL(ADDRESS, R11), I(sync, 0), BY_WIDTH(lbarx, lharx, lwarx, ldarx, R, 0, R11)
#define COMMIT(new, back) BY_WIDTH(stbcx, sthcx, stwcx, stdcx, new, 0, R11), I(bc, IF_CLEAR, EQUAL, -(back)), I(isync, 0)

// Lane N of X gives way to the left end of T.
#define INSERT I(vsldoi, V0, X, X, LANE_FIRST), I(vsldoi, V0, V0, T, LANE_BYTES), I(vsldoi, R, V0, V0, LANE_START)
// clang-format on

#endif
