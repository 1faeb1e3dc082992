// Jumps, calls and stack frames. General registers are saved where the ABI has room for them in the caller's frame.
#include "target/s390x/encode.h"

#include "base/integer.h"
#include "target/s390x/encoding.h"

#include <string.h>

// The assembler does not lengthen a jump that fails to reach, so each has the long form, which takes no more time.
void s390x_jump_if(Emitter *emitter, int condition, Label target) {
    static const char *const names[] = {"nop", "o",   "h",  "nle", "l",  "nhe", "lh", "ne",
                                        "e",   "nlh", "he", "nl",  "le", "nh",  "no", ""};
    emit_text(emitter, "jg%s " LABEL_FORMAT, names[condition], target);
    emit_jump(emitter, (uint64_t)condition, target);
}

void s390x_jump(Emitter *emitter, Label target) { s390x_jump_if(emitter, ALWAYS, target); }

size_t s390x_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    (void)least_size;
    write_integer(bytes, 2, true, 0xc004 | condition << 4);
    write_integer(bytes + 2, 4, true, (uint64_t)(distance / 2));
    return 6;
}

void s390x_write_far_jump(uint8_t *bytes, uint64_t address) {
    write_integer(bytes, 6, true, UINT64_C(0xc01e) << 32 | address >> 32);         // llihf %r1
    write_integer(bytes + 6, 6, true, UINT64_C(0xc019) << 32 | (uint32_t)address); // iilf %r1
    write_integer(bytes + 12, 2, true, 0x07f1);                                    // br %r1
}

void s390x_write_padding(uint8_t *bytes, size_t size) { memset(bytes, 0x07, size); }

void s390x_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    S390xOperand scratch = s390x_register(S390X_SCRATCH), entry = s390x_register(instruction->temporaries[0]);
    S390xOperand sum = {S390X_MEMORY, S390X_SCRATCH, .index = entry.reg};
    Label here = label_create(emitter);
    S390X_EMIT(emitter, larl, scratch, s390x_symbol(emitter->tables, emit_distances(emitter, here, targets, count)));
    S390X_EMIT(emitter, sllg, entry, s390x_register(instruction->operands[0].reg), s390x_memory(0, 2));
    S390X_EMIT(emitter, lgf, entry, sum);
    S390X_EMIT(emitter, basr, scratch, s390x_register(0));
    emit_label(emitter, here);
    S390X_EMIT(emitter, bc, s390x_number(ALWAYS), sum);
}

void s390x_call(Emitter *emitter, const Value *call) {
    if (value_is(call, OP_CALL))
        S390X_EMIT(emitter, brasl, s390x_register(S390X_LINK), s390x_symbol(call->attributes[CALL_CALLEE].symbol, 0));
    else
        S390X_EMIT(emitter, basr, s390x_register(S390X_LINK), s390x_register(S390X_CALLEE));
}

static void move_stack_pointer(Emitter *emitter, int32_t bytes) {
    S390xOperand stack = s390x_register(S390X_STACK);
    if (bytes && !S390X_EMIT(emitter, aghi, stack, s390x_number(bytes)))
        S390X_EMIT(emitter, agfi, stack, s390x_number(bytes));
}

// Goes down the stack a page at a time, so as not to step over its guard page.
static void probe_stack(Emitter *emitter, int32_t bytes) {
    S390xOperand end = s390x_register(S390X_SCRATCH);
    S390X_EMIT(emitter, lay, end, s390x_memory(S390X_STACK, -bytes));
    Label again = label_create(emitter);
    emit_label(emitter, again);
    move_stack_pointer(emitter, -S390X_PAGE_BYTES);
    S390X_EMIT(emitter, stg, end, s390x_memory(S390X_STACK, 0));
    S390X_EMIT(emitter, cgr, end, s390x_register(S390X_STACK));
    s390x_jump_if(emitter, NE, again);
}

static void move_general_registers(Emitter *emitter, S390xMnemonic mnemonic) {
    RegisterSet saved = emitter->frame->saved[CLASS_GENERAL] | (emitter->frame->makes_calls ? ONLY(S390X_LINK) : 0);
    if (!saved) return;
    int first = __builtin_ctzll(saved), last = 63 - __builtin_clzll(saved);
    s390x_emit(emitter, mnemonic,
               (S390xOperand[]){s390x_register(first), s390x_register(last), s390x_memory(S390X_STACK, 8L * first)});
}

static void move_float_registers(Emitter *emitter, S390xMnemonic mnemonic) {
    int64_t offset = emitter->frame->local_bytes;
    for (RegisterSet rest = emitter->frame->saved[CLASS_VECTOR]; rest; rest &= rest - 1, offset += 8) {
        S390xOperand reg = s390x_register(REGISTER(CLASS_VECTOR, __builtin_ctzll(rest)));
        s390x_emit(emitter, mnemonic, (S390xOperand[]){reg, s390x_memory(S390X_STACK, offset)});
    }
}

void s390x_enter(Emitter *emitter) {
    move_general_registers(emitter, I_stmg);
    int32_t bytes = emitter->frame->size, rest = bytes % S390X_PAGE_BYTES;
    if (bytes > rest) probe_stack(emitter, bytes - rest);
    move_stack_pointer(emitter, -rest);
    move_float_registers(emitter, I_stdy);
}

void s390x_leave(Emitter *emitter) {
    move_float_registers(emitter, I_ldy);
    move_stack_pointer(emitter, emitter->frame->size);
    move_general_registers(emitter, I_lmg);
    S390X_EMIT(emitter, bcr, s390x_number(ALWAYS), s390x_register(S390X_LINK));
}
