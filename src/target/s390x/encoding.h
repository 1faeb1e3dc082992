// The vocabulary of the `encoding` column: an op is a row of steps, most of them one instruction with its operands in
// the assembler's order. Of steps that `OR` joins, the first whose fields take the operands is used.
#ifndef INGOT_TARGET_S390X_ENCODING_H
#define INGOT_TARGET_S390X_ENCODING_H

#include "target/s390x/instruction.h"

// An operand is a number as written, or one of these.
// clang-format off
enum {
    FIRST_DISPLACEMENT = 1 << 29,
    FIRST_SOURCE = 1 << 30,
    X = FIRST_SOURCE, Y, Z, W, // the op's operands
    R, S,                      // its results
    T, U,                      // its temporaries
    A,                         // its first attribute
    R0, R1,
    POOLED,                    // in memory: the constant that it makes, or the bytes that its shuffle picks
    FACILITY_0, FACILITY_128,  // in memory: room for the list of facilities, where the caller would let R2 to R4 be saved
    SOURCE_END,
    VIEW = 1 << 8
};

// Views of a source.
enum { AS_IS, AS_ADDRESS, AS_LANE, AS_SIZE, AS_SINGLE, AS_HALF_BYTES, AS_HIGH, AS_LOW, AS_FIRST_BIT, AS_LAST_BIT };
#define AT(source) ((source) + AS_ADDRESS * VIEW)            // an address, register or number in an address field
#define AT_NUMBER(number) ((number) + FIRST_DISPLACEMENT)
#define LANE(source) ((source) + AS_LANE * VIEW)             // the logarithm of a lane's bytes
#define SIZE(source) ((source) + AS_SIZE * VIEW)             // the same for all lanes
#define SINGLE(source) ((source) + AS_SINGLE * VIEW)         // the control that confines a float op to one lane
#define HALF_BYTES(source) ((source) + AS_HALF_BYTES * VIEW)
#define HIGH(source) ((source) + AS_HIGH * VIEW)             // 32 bits of a number
#define LOW(source) ((source) + AS_LOW * VIEW)
#define FIRST_BIT(source) ((source) + AS_FIRST_BIT * VIEW)   // from the left, of a number whose ones stand together
#define LAST_BIT(source) ((source) + AS_LAST_BIT * VIEW)

typedef enum StepKind {
    STEP_END, STEP_OR, STEP_BY_LANE, STEP_BY_SIZE, STEP_BY_SIGN,
    STEP_JUMP_IF, STEP_COMPARE_AND_JUMP, STEP_TARGET, STEP_LOOP, STEP_REPEAT_IF
} StepKind;

// The type of the source `key` chooses the mnemonic. In a jump, `key` is the condition.
typedef struct Step {
    uint8_t kind;
    uint16_t mnemonics[5];
    int32_t key, operands[S390X_MAX_FIELDS];
} Step;

#define STEPS(...) (const Step[]){__VA_ARGS__, {.kind = STEP_END}}
#define OR {.kind = STEP_OR}
#define BY_LANE(key, b, h, f, g, ...) {STEP_BY_LANE, {I_##b, I_##h, I_##f, I_##g}, key, {__VA_ARGS__}}
#define BY_SIZE(key, b, h, f, g, q, ...) {STEP_BY_SIZE, {I_##b, I_##h, I_##f, I_##g, I_##q}, key, {__VA_ARGS__}}
#define BY_SIGN(key, u32, u64, i32, i64, ...) {STEP_BY_SIGN, {I_##u32, I_##u64, I_##i32, I_##i64}, key, {__VA_ARGS__}}
#define ONE(name, ...) BY_LANE(R0, name, name, name, name, __VA_ARGS__)
#define WIDE(key, narrow, wide, ...) BY_LANE(key, narrow, narrow, narrow, wide, __VA_ARGS__)
#define WORDS(key, narrow, wide, ...) BY_LANE(key, none, none, narrow, wide, __VA_ARGS__)
#define SIGN(key, logical, arithmetic, ...) BY_SIGN(key, logical, logical, arithmetic, arithmetic, __VA_ARGS__)

// A condition has a bit for each condition code.
enum { EQ = 8, LT = 4, GT = 2, UNORDERED = 1, NE = 7, LE = 12, GE = 10, ALWAYS = 15, CARRY = 3, BORROW = 12 };

// Goes to TARGET, or takes a terminator's first edge.
#define JUMP_IF(condition) {.kind = STEP_JUMP_IF, .key = (condition)}
// Does all the work of a terminator in one instruction if X and Y allow, and else leaves it to the steps that follow.
#define COMPARE_AND_JUMP(condition) {.kind = STEP_COMPARE_AND_JUMP, .key = (condition)}
#define TARGET {.kind = STEP_TARGET}
#define LOOP {.kind = STEP_LOOP}
#define REPEAT_IF(condition) {.kind = STEP_REPEAT_IF, .key = (condition)}

#define COMPARE_INTEGERS \
    BY_SIGN(X, clr, clgr, cr, cgr, X, Y), OR, BY_SIGN(X, none, none, chi, cghi, X, Y), OR, \
    BY_SIGN(X, clfi, clgfi, cfi, cgfi, X, Y), OR, BY_SIGN(X, cly, clg, cy, cg, X, Y)
#define COMPARE_FLOATS WORDS(X, cebr, cdbr, X, Y)
#define BRANCH_INTEGERS(condition) COMPARE_AND_JUMP(condition), COMPARE_INTEGERS, JUMP_IF(condition)
#define BRANCH_FLOATS(condition) COMPARE_FLOATS, JUMP_IF(condition)
#define SET_IF(condition) ONE(lghi, R, 0), ONE(locghi, R, 1, condition)
#define MOVE_IF(condition, source) ONE(locgr, R, source, condition)
#define MOVE_FLOAT_IF(condition, source) JUMP_IF(ALWAYS ^ (condition)), ONE(vlr, R, source), TARGET

// An atomic op on part of a word. The word is rotated to have the part lowest, in R, and the steps put the new one in R1.
#define UPDATE_PART(bits, ...) \
    ONE(lay, T, AT(X)), ONE(sllg, U, T, AT_NUMBER(3)), ONE(aghi, U, bits), ONE(nill, T, 0xfffc), ONE(ly, R0, AT(T)), \
    LOOP, ONE(rll, R, R0, AT(U)), __VA_ARGS__, ONE(risbg, R1, R, 32, 63 - (bits), 0), \
    ONE(lcr, U, U), ONE(rll, R1, R1, AT(U)), ONE(lcr, U, U), ONE(csy, R0, R1, AT(T)), REPEAT_IF(LT)
// clang-format on

#endif
