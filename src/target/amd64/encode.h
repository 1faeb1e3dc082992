// The parts of the encoder, which `amd64.c` and `386.c` each gather into an InstructionSet.
#ifndef INGOT_TARGET_AMD64_ENCODE_H
#define INGOT_TARGET_AMD64_ENCODE_H

#include "amd64_ops.h"
#include "codegen/emitter.h"
#include "target/amd64/x86.h"

enum {
    AMD64_RELOCATION_DATA,
    AMD64_RELOCATION_CALL,
    AMD64_RELOCATION_LINKED,
    AMD64_RELOCATION_POINTER,
    AMD64_RELOCATION_BASE
};
enum { AMD64_PAGE_BYTES = 4096 };

#define XMM(number) REGISTER(CLASS_VECTOR, number)

static inline bool has_vex(const Emitter *emitter) { return emitter->module->traits.features & AMD64_FEATURE_AVX2; }
static inline bool has_evex(const Emitter *emitter) { return emitter->module->traits.features & AMD64_FEATURE_AVX512; }

static inline bool is_386(const Emitter *emitter) { return has_narrow_pointers(emitter->module); }
static inline X86Register symbol_base(const Emitter *emitter) { return is_386(emitter) ? GOT : RIP; }

// The table has these forms in a row.
static inline bool is_pooled(const Value *value) {
    return value->op->code >= AMD64_POOL && value->op->code <= AMD64_POOL_REVERSAL;
}

// ---- amd64.c: what both targets say alike

extern const CarryFlag amd64_carry;
extern const char *const amd64_vector_names[];
RegisterClass amd64_class_of(const Traits *traits, const Type *type);
bool amd64_apply_relative(uint8_t *place, uint64_t from, uint64_t to);

// ---- encode.c: the ops of the table

// `symbol` is what an operand at `symbol_base` or a call refers to, or null.
void amd64_emit(Emitter *emitter, X86Instruction *instruction, const Symbol *symbol);
void amd64_encode(Emitter *emitter, const Instruction *instruction);
void amd64_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target);
void amd64_move(Emitter *emitter, const Type *type, Location to, Location from);

// ---- control.c: jumps, calls and frames

void amd64_jump_if(Emitter *emitter, X86Condition condition, Label target);
void amd64_jump(Emitter *emitter, Label target);
void amd64_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
size_t amd64_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
void amd64_write_far_jump(uint8_t *bytes, uint64_t address);
void amd64_write_padding(uint8_t *bytes, size_t size);
void amd64_call(Emitter *emitter, const Value *call);
void amd64_enter(Emitter *emitter);
void amd64_leave(Emitter *emitter);

// Of the two InstructionSets.
#define AMD64_SHARED_MEMBERS                                                                                           \
    .ops = amd64_ops, .op_count = AMD64_OP_COUNT, .class_of = amd64_class_of,                                          \
    .pointer_relocation = AMD64_RELOCATION_POINTER, .comment = "#", .encode = amd64_encode, .call = amd64_call,        \
    .branch = amd64_branch, .jump_table = amd64_jump_table, .jump = amd64_jump, .move = amd64_move,                    \
    .enter = amd64_enter, .leave = amd64_leave, .write_jump = amd64_write_jump, .write_padding = amd64_write_padding

#endif
