// The encoder of arm64: `encode.c` follows the op table, `access.c` makes constants and reaches memory, and `control.c`
// has jumps, calls and frames.
#ifndef INGOT_TARGET_ARM64_ENCODE_H
#define INGOT_TARGET_ARM64_ENCODE_H

#include "codegen/emitter.h"

// The two scratch registers never hold a value. Nor do x18, which some systems own, the frame pointer and the link.
enum { ARM64_CALLEE = 9, ARM64_SCRATCH = 16, ARM64_SECOND_SCRATCH = 17, ARM64_STACK = 31, ARM64_PAGE_BYTES = 4096 };

enum {
    ARM64_RELOCATION_PAGE,
    ARM64_RELOCATION_ADD,
    ARM64_RELOCATION_LOAD16,
    ARM64_RELOCATION_LINKED_PAGE,
    ARM64_RELOCATION_LINKED_LOAD,
    ARM64_RELOCATION_CALL,
    ARM64_RELOCATION_POINTER,
};

// One instruction, and a format for its text, whose arguments are evaluated only for a listing.
#define ARM64_EMIT(emitter, word, ...)                                                                                 \
    (emit_integer(emitter, 4, word), (emitter)->listing ? emit_text(emitter, __VA_ARGS__) : (void)0)

// `base + offset`, or `base + (index << shift)`.
typedef struct Arm64Address {
    uint32_t base;
    int64_t offset;
    bool indexed;
    uint32_t index, shift;
} Arm64Address;

typedef enum Arm64Access { ARM64_STORE, ARM64_LOAD, ARM64_LOAD_SIGNED, ARM64_PREFETCH } Arm64Access;

typedef struct Arm64Transfer {
    Arm64Access access;
    Register reg;
    int bytes;
    Arm64Address address;
} Arm64Transfer;

extern const char *const arm64_general_names[32];

// The fields N, immr and imms for a pattern of 64 bits, which must be a bitmask.
uint32_t arm64_bitmask(uint64_t pattern);
void arm64_constant(Emitter *emitter, uint32_t to, uint64_t bits, bool wide);
// Fills a vector register with 16 bytes.
void arm64_vector_constant(Emitter *emitter, Register to, const uint8_t *bytes);
void arm64_symbol_address(Emitter *emitter, uint32_t to, const Symbol *symbol, int64_t addend);
void arm64_linked_address(Emitter *emitter, uint32_t to, const Symbol *symbol);
void arm64_address(Emitter *emitter, uint32_t to, Arm64Address address);
void arm64_access(Emitter *emitter, Arm64Access access, Register reg, int bytes, Arm64Address address);
// These two write one instruction for two, or return false: for two accesses, or for one and a step of its base.
bool arm64_pair(Emitter *emitter, Arm64Transfer first, Arm64Transfer second);
bool arm64_post_index(Emitter *emitter, Arm64Transfer transfer, int64_t step);
void arm64_move(Emitter *emitter, const Type *type, Location to, Location from);

void arm64_encode(Emitter *emitter, const Instruction *instruction);
bool arm64_encode_both(Emitter *emitter, const Instruction *first, const Instruction *second);
void arm64_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target);

void arm64_jump(Emitter *emitter, Label target);
void arm64_jump_if(Emitter *emitter, uint32_t condition, Label target);
void arm64_jump_if_zero(Emitter *emitter, const Operand *tested, bool when, Label target);
void arm64_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
void arm64_call(Emitter *emitter, const Value *call);
void arm64_enter(Emitter *emitter);
void arm64_leave(Emitter *emitter);
size_t arm64_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
void arm64_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size);
void arm64_write_far_jump(uint8_t *bytes, uint64_t address);
void arm64_write_padding(uint8_t *bytes, size_t size);

#endif
