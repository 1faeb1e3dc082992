// The vocabulary of the `encoding` column. An op is a list of steps, and most are one instruction: its word without
// operands, and its text, in which capitals stand for what the encoder puts in both.
//
//   R        the result        X Y Z W  the operands         T  the temporary, which has the result's type
//   A        the attribute     B        the width less A     P  the register that BASE left the address in
//
// A register is named by its type: `w3`, `x3`, `s3`, `v3.4s`. With `/` after it that is the low half (`v3.2s`), and
// with `[` one lane (`v3.s`). After a small letter it is only the number. A named `x` register sets the word's top bit.
// `=` stands for `#`, which would start a comment in the table.
#ifndef INGOT_TARGET_ARM64_ENCODING_H
#define INGOT_TARGET_ARM64_ENCODING_H

#include <stdint.h>

typedef enum StepKind {
    END,
    // An instruction, and what else goes into its word. The lane size is the smallest of its named vector registers.
    PLAIN,
    ARITHMETIC,   // Y may be `imm`, shifted or extended
    LOGICAL,      // Y may be `bitmask` or shifted
    SHIFT_LEFT,   // by A, as are the next two
    SHIFT_RIGHT,  //
    ROTATE,       //
    FLOAT,        // the precision
    MULTIPLY_ADD, // the same, and Y may be one lane
    LANES,        // the lane size
    LANES_LEFT,   // the lane size and the count A, as in the next
    LANES_RIGHT,  //
    ELEMENT,      // the lane size and the index A
    ONE_LANE,     // the precision, and the index A of a factor
                  // What takes a choice of instructions. An address is X.
    CONSTANT,
    VECTOR_CONSTANT,
    INDICES,        // puts in T the bytes that the list picks from either operand
    SECOND_INDICES, // the same for the second operand alone
    LOCAL_ADDRESS,
    LINKED_ADDRESS,
    ADDRESS,
    BASE,
    LOAD, // as many bytes as the word says, or else the whole result
    LOAD_SIGNED,
    STORE,
    PREFETCH,
    JUMP, // on the condition in the word
    JUMP_IF_ZERO,
} StepKind;

typedef struct EncodingStep {
    StepKind kind;
    const char *text;
    uint32_t word;
    const char *fields;   // where the registers go, in the order of the text; "dnma" if null
    uint64_t features;    // that the instruction needs
    uint32_t vector_word; // takes the place of `word` if the result is a vector
} EncodingStep;

// clang-format off
#define STEPS(...) (const EncodingStep[]){__VA_ARGS__, {.kind = END}}
#define ONE(step_kind, ...) {.kind = step_kind, __VA_ARGS__}
#define DO(step_kind) {.kind = step_kind}
#define FLOATS(text, scalar, vector) ONE(FLOAT, text, scalar, .vector_word = (vector))
#define JUMP_IF(condition) {.kind = JUMP, .word = (condition)}
// clang-format on

#define CMP ONE(ARITHMETIC, "cmp X, Y", 0x6b00001f, "nm")
#define TST ONE(LOGICAL, "tst X, Y", 0x6a00001f, "nm")
#define FCMP ONE(FLOAT, "fcmp X, Y", 0x1e202000, "nm")
#define TEST_BOOL ONE(PLAIN, "tst X, =1", 0x7200001f, "n")

// The two ends of an exclusive access to 2^order bytes. The second leaves w17 zero if it succeeds.
#define RESERVE(suffix, order) DO(BASE), ONE(PLAIN, "ldaxr" suffix " R, [xP]", (order) << 30 | 0x085ffc00)
#define COMMIT(suffix, order, source) ONE(PLAIN, "stlxr" suffix " w17, " source ", [xP]", (order) << 30 | 0x0811fc00)

#endif
