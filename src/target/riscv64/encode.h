// The encoder of riscv64: `encode.c` follows the op table, `access.c` makes constants and reaches memory, and
// `control.c` has jumps, calls and frames.
#ifndef INGOT_TARGET_RISCV64_ENCODE_H
#define INGOT_TARGET_RISCV64_ENCODE_H

#include "target/riscv64/instruction.h"

enum { RISCV_PAGE_BYTES = 4096 };

// All but the last patch an `auipc` and the instruction after it.
enum { RISCV_RELOCATION_LOCAL, RISCV_RELOCATION_LINKED, RISCV_RELOCATION_CALL, RISCV_RELOCATION_POINTER };

// As a branch holds them. The lowest bit gives the opposite.
typedef enum RiscvCondition { IF_EQ, IF_NE, IF_LT = 4, IF_GE, IF_LTU, IF_GEU } RiscvCondition;

typedef struct RiscvAddress {
    int32_t base;
    int64_t offset;
} RiscvAddress;

// What an instruction of 12 bits adds to a `lui` or an `auipc`, and what is left for that.
static inline int32_t riscv_low_part(uint64_t number) { return (int32_t)((number & 0xfff) ^ 0x800) - 0x800; }
static inline uint32_t riscv_high_part(uint64_t number) { return (uint32_t)(number + 0x800) >> 12; }

// The vector unit's mode is a number of lanes and their width.
MachineMode riscv_mode(const Type *vector);
void riscv_set_mode(Emitter *emitter, MachineMode mode);
// For what any width will do: loads, stores and the logic of masks.
void riscv_set_lanes(Emitter *emitter, const Type *vector);

// A register of any class. These may destroy T0.
void riscv_constant(Emitter *emitter, int32_t to, const Type *type, uint64_t bits);
void riscv_symbol_address(Emitter *emitter, int32_t to, const Symbol *symbol, int64_t addend);
void riscv_linked_address(Emitter *emitter, int32_t to, const Symbol *symbol);
void riscv_address(Emitter *emitter, int32_t to, RiscvAddress address);
// The register that then holds the address: its base, or T0.
int32_t riscv_base(Emitter *emitter, RiscvAddress address);
// A load or store of a scalar.
void riscv_access(Emitter *emitter, int mnemonic, int32_t reg, RiscvAddress address);
void riscv_load(Emitter *emitter, int32_t to, const Type *type, RiscvAddress address);
void riscv_store(Emitter *emitter, int32_t from, const Type *type, RiscvAddress address);
void riscv_move(Emitter *emitter, const Type *type, Location to, Location from);

MachineMode riscv_mode_of(const Value *value);
void riscv_encode(Emitter *emitter, const Instruction *instruction);
void riscv_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target);

void riscv_jump(Emitter *emitter, Label target);
void riscv_jump_if(Emitter *emitter, int32_t condition, int32_t x, int32_t y, Label target);
void riscv_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
void riscv_call(Emitter *emitter, const Value *call);
void riscv_enter(Emitter *emitter);
void riscv_leave(Emitter *emitter);
// Fills in an `auipc` and the instruction after it. False if the distance is too large.
bool riscv_apply_pair(uint8_t *place, uint64_t from, uint64_t to);
size_t riscv_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
void riscv_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size);
void riscv_write_far_jump(uint8_t *bytes, uint64_t address);
void riscv_write_padding(uint8_t *bytes, size_t size);

#endif
