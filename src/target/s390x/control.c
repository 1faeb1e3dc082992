// Jumps, calls and stack frames. General registers are saved where the ABI has room for them in the caller's frame.
#include "target/s390x/encode.h"

#include "base/integer.h"
#include "target/s390x/encoding.h"

#include <string.h>

// The `condition` of an `emit_jump` has a byte for each of these.
typedef struct Jump {
    uint8_t condition;
    uint8_t kind;        // a sum of the flags below, or 0 to test the condition code
    uint8_t left, right; // two registers, or a register and a number
} Jump;

enum { IS_WIDE = 1, IS_SIGNED = 2, HAS_NUMBER = 4, COMPARES = 8 };
enum { SHORT_BYTES = 4, LONG_BYTES = 6, ORDERED = EQ | LT | GT };

static void add_jump(Emitter *emitter, Jump jump, Label target) {
    emit_jump(emitter, read_integer((uint8_t[]){jump.condition, jump.kind, jump.left, jump.right}, 4, false), target);
}

static Jump jump_of(uint64_t bits) {
    return (Jump){(uint8_t)bits, (uint8_t)(bits >> 8), (uint8_t)(bits >> 16), (uint8_t)(bits >> 24)};
}

void s390x_jump_if(Emitter *emitter, int condition, Label target) {
    add_jump(emitter, (Jump){.condition = (uint8_t)condition}, target);
}

void s390x_jump(Emitter *emitter, Label target) { s390x_jump_if(emitter, ALWAYS, target); }

bool s390x_compare_and_jump(Emitter *emitter, const Type *type, const S390xOperand *sides, int condition,
                            Label target) {
    bool is_signed = element_is_signed(type->element);
    bool has_number = sides[1].kind == S390X_NUMBER && (uint64_t)sides[1].number + (is_signed ? 128 : 0) < 256;
    if (sides[0].kind != S390X_REGISTER || !(has_number || sides[1].kind == S390X_REGISTER)) return false;
    int kind = COMPARES + HAS_NUMBER * has_number + IS_SIGNED * is_signed + IS_WIDE * (register_bytes(type) == 8);
    Jump jump = {(uint8_t)(condition & ORDERED), (uint8_t)kind, (uint8_t)sides[0].reg,
                 (uint8_t)(has_number ? sides[1].number : sides[1].reg)};
    add_jump(emitter, jump, target);
    return true;
}

static void write_compare(uint8_t *bytes, Jump jump, int condition, int64_t distance) {
    static const uint8_t opcodes[] = {0x77, 0x65, 0x76, 0x64, 0x7f, 0x7d, 0x7e, 0x7c};
    bool has_number = jump.kind & HAS_NUMBER;
    bytes[0] = 0xec;
    bytes[1] = (uint8_t)(jump.left << 4 | (has_number ? condition : jump.right));
    write_integer(bytes + 2, 2, true, (uint64_t)(distance / 2));
    bytes[4] = (uint8_t)(has_number ? jump.right : condition << 4);
    bytes[5] = opcodes[jump.kind - COMPARES];
}

// Beyond 64 KB a jump has the long form, and a compare for the opposite condition steps over one.
size_t s390x_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    Jump jump = jump_of(condition);
    bool is_near = fits_signed(distance, 17);
    if (jump.kind && is_near && least_size <= LONG_BYTES) {
        write_compare(bytes, jump, jump.condition, distance);
        return LONG_BYTES;
    }
    if (jump.kind) {
        write_compare(bytes, jump, jump.condition ^ ORDERED, 2L * LONG_BYTES);
        return LONG_BYTES + s390x_write_jump(bytes + LONG_BYTES, ALWAYS, distance - LONG_BYTES, LONG_BYTES);
    }
    size_t size = is_near && least_size <= SHORT_BYTES ? SHORT_BYTES : LONG_BYTES;
    write_integer(bytes, 2, true, (size == SHORT_BYTES ? 0xa704U : 0xc004U) | (unsigned)jump.condition << 4);
    write_integer(bytes + 2, size - 2, true, (uint64_t)(distance / 2));
    return size;
}

void s390x_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size) {
    static const char *const names[] = {"nop", "o",   "h",  "nle", "l",  "nhe", "lh", "ne",
                                        "e",   "nlh", "he", "nl",  "le", "nh",  "no", ""};
    static const char *const compares[] = {"clr", "clgr", "cr", "cgr", "cli", "clgi", "ci", "cgi"};
    Jump jump = jump_of(condition);
    if (jump.kind) {
        buffer_print(listing, "\t%sj%s %%r%d,%s%d,", compares[jump.kind - COMPARES],
                     names[size > LONG_BYTES ? jump.condition ^ ORDERED : jump.condition], jump.left,
                     jump.kind & HAS_NUMBER ? "" : "%r", jump.kind & IS_SIGNED ? (int8_t)jump.right : jump.right);
        if (size > LONG_BYTES) buffer_append_string(listing, ".+12\n\tjg ");
    } else {
        buffer_print(listing, "\tj%s%s ", size > SHORT_BYTES ? "g" : "", names[jump.condition]);
    }
    buffer_print(listing, LABEL_FORMAT "\n", target);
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
