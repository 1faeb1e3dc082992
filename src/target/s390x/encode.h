// The parts of s390x's encoder, which `s390x.c` gathers into its InstructionSet.
#ifndef INGOT_TARGET_S390X_ENCODE_H
#define INGOT_TARGET_S390X_ENCODE_H

#include "target/s390x/instruction.h"

enum { S390X_PAGE_BYTES = 4096 };

// ---- encode.c: the ops of the table

void s390x_encode(Emitter *emitter, const Instruction *instruction);
void s390x_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target);
void s390x_move(Emitter *emitter, const Type *type, Location to, Location from);

// ---- control.c: jumps, calls and frames

void s390x_jump_if(Emitter *emitter, int condition, Label target);
void s390x_jump(Emitter *emitter, Label target);
// Emits nothing and returns false unless the two sides are registers, or the second is a number of 8 bits.
bool s390x_compare_and_jump(Emitter *emitter, const Type *type, const S390xOperand *sides, int condition, Label target);
void s390x_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
size_t s390x_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
void s390x_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size);
void s390x_write_far_jump(uint8_t *bytes, uint64_t address);
void s390x_write_padding(uint8_t *bytes, size_t size);
void s390x_call(Emitter *emitter, const Value *call);
void s390x_enter(Emitter *emitter);
void s390x_leave(Emitter *emitter);

#endif
