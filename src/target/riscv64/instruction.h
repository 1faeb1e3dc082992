// One RISC-V instruction as bytes and as text, compressed if it can be.
#ifndef INGOT_TARGET_RISCV64_INSTRUCTION_H
#define INGOT_TARGET_RISCV64_INSTRUCTION_H

#include "codegen/emitter.h"

typedef enum Mnemonic {
#define ROW(NAME, word, text, kinds) RV_##NAME,
#include "target/riscv64/instructions.inc"
#undef ROW
    RV_MNEMONIC_COUNT
} Mnemonic;

// T0 to T2 and V0 are the encoder's, and never hold a value.
enum { ZERO, RA, SP, T0 = 5, T1, T2, T3 = 28, V0 = REGISTER(CLASS_VECTOR, 0) };

// A number from -16 to 15 that stands where a vector instruction also takes a register.
#define SMALL(number) (2 * REGISTER_COUNT + (number))

// An instruction, and its arguments in the order of its text.
typedef struct RiscvInstruction {
    int mnemonic;
    int32_t arguments[5];
} RiscvInstruction;

extern const char *const riscv_register_names[CLASS_COUNT][32];

static inline const char *riscv_name(int32_t reg) { return riscv_register_names[reg / CLASS_SIZE][reg % CLASS_SIZE]; }

// Whether a compressed instruction's field of three bits can name the register.
static inline bool riscv_is_popular(int32_t reg) { return reg % CLASS_SIZE / 8 == 1; }

// The bits of `number` that `order` lists, from the highest place down to `last`. A letter is a bit from 10 up, and a
// dash leaves a place empty.
uint32_t riscv_scatter(int64_t number, const char *order, int last);

void riscv_emit(Emitter *emitter, RiscvInstruction instruction);
#define RISCV(emitter, name, ...) riscv_emit(emitter, (RiscvInstruction){name, {__VA_ARGS__}})

#endif
