// Single instructions as bytes and as text, and the short runs that reach any number, offset or symbol.
#ifndef INGOT_TARGET_PPC64LE_POWER_H
#define INGOT_TARGET_PPC64LE_POWER_H

#include "codegen/emitter.h"

typedef enum Mnemonic {
#define ROW(name, word, fields) POWER_##name,
#include "target/ppc64le/instructions.inc"
#undef ROW
    POWER_MNEMONIC_COUNT
} Mnemonic;

// An operand is a number, or a `Register` counted from POWER_REGISTER.
enum { POWER_REGISTER = 1 << 20, POWER_MAX_OPERANDS = 5 };
#define IN(reg) (POWER_REGISTER + (reg))

// The allocator gives out none of these but r12. An op may destroy r0, r11, f0, v0, cr0 and the count register.
enum {
    R0 = IN(0),
    SP = IN(1),
    TOC = IN(2),
    R11 = IN(11),
    R12 = IN(12),
    F0 = IN(REGISTER(CLASS_FLOAT, 0)),
    V0 = IN(REGISTER(CLASS_VECTOR, 0)),
};

// The bits of cr0, and the ways in which `bc` tests one.
enum { LESS, GREATER, EQUAL, UNORDERED };
enum { IF_CLEAR = 4, IF_SET = 12, WHILE_COUNTING = 16, ALWAYS = 20 };

enum { POWER_NOP = 0x60000000, POWER_PAGE_BYTES = 4096, POWER_LOCAL_ENTRY = 8 };
enum { VECTOR_BYTES = 16 };
enum { POWER_BLOCK_BYTES = 64 }; // no prefixed instruction may lie in two blocks

// HIGH is the upper half of a number, adjusted for the sign of its LOW half.
typedef enum PowerRelocation {
    POWER_BASE_HIGH, // from a function's global entry to the TOC base
    POWER_BASE_LOW,
    POWER_DATA_HIGH, // from the TOC base to a symbol
    POWER_DATA_LOW,
    POWER_LINKED_HIGH, // from the TOC base to a word that holds the symbol's address
    POWER_LINKED_LOW,
    POWER_PREFIXED,        // from a prefixed instruction to a symbol
    POWER_PREFIXED_LINKED, // and to a word that holds its address
    POWER_CALL,
    POWER_POINTER,
} PowerRelocation;

// `base + index`, or `base + offset` if `index` is 0.
typedef struct PowerAddress {
    int32_t base, index;
    int64_t offset;
} PowerAddress;

// `expression`, unless null, stands in the text for the 16-bit number.
void power_write(Emitter *emitter, Mnemonic mnemonic, const int32_t *operands, const char *expression);
#define POWER(emitter, name, ...)                                                                                      \
    power_write(emitter, POWER_##name, (const int32_t[POWER_MAX_OPERANDS]){__VA_ARGS__}, NULL)

void power_number(Emitter *emitter, int32_t to, int64_t number);
void power_symbol(Emitter *emitter, int32_t to, const Symbol *symbol, int64_t offset);
// May destroy r11.
void power_load_pooled(Emitter *emitter, int32_t to, const uint8_t *bytes, size_t size);
// These two may destroy r0.
void power_sum(Emitter *emitter, int32_t to, PowerAddress address);
void power_access(Emitter *emitter, Mnemonic mnemonic, int32_t reg, PowerAddress address);

// These two may destroy r0, r11 and v0.
void power_load_vector(Emitter *emitter, int32_t to, int bytes, PowerAddress address);
void power_store_vector(Emitter *emitter, int32_t from, int bytes, PowerAddress address);

// The target's encoder, in `encode.c` and `control.c`.
void power_encode(Emitter *emitter, const Instruction *instruction);
void power_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target);
void power_call(Emitter *emitter, const Value *call);
void power_jump_if(Emitter *emitter, int test, int bit, Label target);
void power_jump(Emitter *emitter, Label target);
void power_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
void power_move(Emitter *emitter, const Type *type, Location to, Location from);
void power_enter(Emitter *emitter);
void power_leave(Emitter *emitter);
size_t power_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
void power_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size);
void power_write_padding(uint8_t *bytes, size_t size);

#define POWER_SINCE(emitter, level) (((emitter)->module->traits.features & PPC64LE_FEATURE_POWER##level) != 0)

#endif
