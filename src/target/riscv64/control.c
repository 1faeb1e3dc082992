// Jumps, calls and stack frames. The condition of an `emit_jump` is the instruction's word without its distance.
//
// A jump is compressed, or a `jal`, or an `auipc` and a `jalr`. A branch is compressed, or plain, or the opposite
// branch over one of the last two. An assembler would compress `j` and `beq x, zero`, so the full forms are written as
// `jal zero` and `beq zero, x`.
#include "target/riscv64/encode.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"

enum { JAL = 0x6f, BRANCH = 0x63, OPPOSITE = 1 << 12, LONGEST_SHORT_FRAME = 496 };

// GNU as starts from long forms and shrinks them, so it would leave one that reaches only once it has shrunk.
enum { MARGIN = 16 };

void riscv_jump(Emitter *emitter, Label target) { emit_jump(emitter, JAL, target); }

void riscv_jump_if(Emitter *emitter, int32_t condition, int32_t x, int32_t y, Label target) {
    bool swaps = condition <= IF_NE && y == ZERO;
    emit_jump(emitter, (uint64_t)(BRANCH | condition << 12 | (swaps ? y : x) << 15 | (swaps ? x : y) << 20), target);
}

static int32_t bits_at(uint64_t word, int start, int count) { return (int32_t)(word >> start) & ((1 << count) - 1); }

static bool reaches(int64_t distance, int bits) {
    return fits_signed(distance + (distance < 0 ? -MARGIN : MARGIN), bits);
}

static size_t put(uint8_t *bytes, size_t size, uint64_t bits) {
    write_integer(bytes, size, false, bits);
    return size;
}

bool riscv_apply_pair(uint8_t *place, uint64_t from, uint64_t to) {
    uint64_t distance = to - from;
    put(place, 4, (read_integer(place, 4, false) & 0xfff) | riscv_high_part(distance) << 12);
    put(place + 4, 4, (read_integer(place + 4, 4, false) & 0xfffff) | distance << 20);
    return fits_signed((int64_t)(distance + 0x800), 32);
}

static size_t write_plain_jump(uint8_t *bytes, int64_t distance, size_t least_size) {
    if (least_size <= 2 && reaches(distance, 12))
        return put(bytes, 2, 0xa001 | riscv_scatter(distance, "b498a673215", 2));
    if (least_size <= 4 && reaches(distance, 21))
        return put(bytes, 4, JAL | riscv_scatter(distance, "ka987654321bjihgfedc", 12));
    put(bytes, 8, 0x0003006700000317); // auipc t1, 0; jr t1
    riscv_apply_pair(bytes, 0, (uint64_t)distance);
    return 8;
}

static size_t write_branch(uint8_t *bytes, uint64_t condition, int64_t distance) {
    return put(bytes, 4, condition | riscv_scatter(distance, "ca98765-------------4321b", 7));
}

size_t riscv_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    if (condition == JAL) return write_plain_jump(bytes, distance, least_size);
    int32_t test = bits_at(condition, 12, 3), y = bits_at(condition, 20, 5);
    if (least_size <= 2 && test <= IF_NE && bits_at(condition, 15, 5) == ZERO && riscv_is_popular(y) &&
        reaches(distance, 9))
        return put(bytes, 2, (uint32_t)(0xc001 | test << 13 | y % 8 << 7) | riscv_scatter(distance, "843---76215", 2));
    if (least_size <= 4 && reaches(distance, 13)) return write_branch(bytes, condition, distance);
    size_t size = 4 + write_plain_jump(bytes + 4, distance - 4, least_size <= 8 ? 4 : 8);
    write_branch(bytes, condition ^ OPPOSITE, (int64_t)size);
    return size;
}

static void list_branch(Buffer *listing, uint64_t condition) {
    static const char *const names[] = {"eq", "ne", "", "", "lt", "ge", "ltu", "geu"};
    buffer_print(listing, "\tb%s %s, %s, ", names[bits_at(condition, 12, 3)], riscv_name(bits_at(condition, 15, 5)),
                 riscv_name(bits_at(condition, 20, 5)));
}

void riscv_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size) {
    if (condition != JAL && size > 4) {
        list_branch(listing, condition ^ OPPOSITE);
        buffer_print(listing, ".+%zu\n", size);
        condition = JAL;
        size -= 4;
    }
    if (condition == JAL)
        buffer_print(listing, "\t%s ", size == 2 ? "c.j" : size == 4 ? "jal zero," : "jump");
    else if (size == 2)
        buffer_print(listing, "\tc.b%sz %s, ", condition & OPPOSITE ? "ne" : "eq",
                     riscv_name(bits_at(condition, 20, 5)));
    else
        list_branch(listing, condition);
    buffer_print(listing, LABEL_FORMAT "%s\n", target, size == 8 ? ", t1" : "");
}

void riscv_write_far_jump(uint8_t *bytes, uint64_t address) {
    put(bytes, 4, 0x00000317);     // auipc t1, 0
    put(bytes + 4, 4, 0x01033303); // ld t1, 16(t1)
    put(bytes + 8, 8, 0x00030067); // jr t1
    put(bytes + 16, 8, address);
}

void riscv_write_padding(uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 2) put(bytes + at, 2, 0x0001);
}

void riscv_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    Label here = label_create(emitter);
    riscv_symbol_address(emitter, T0, emitter->tables, emit_distances(emitter, here, targets, count));
    RISCV(emitter, RV_SLLI, T1, instruction->operands[0].reg, 2);
    RISCV(emitter, RV_ADD, T0, T0, T1);
    RISCV(emitter, RV_LW, T0, 0, T0);
    emit_label(emitter, here);
    RISCV(emitter, RV_AUIPC, T1, 0);
    RISCV(emitter, RV_ADD, T1, T1, T0);
    RISCV(emitter, RV_JALR, ZERO, 0, T1);
}

void riscv_call(Emitter *emitter, const Value *call) {
    emitter->mode = UNKNOWN_MODE;
    if (!value_is(call, OP_CALL)) {
        RISCV(emitter, RV_JALR, RA, 0, T3);
        return;
    }
    const Symbol *callee = call->attributes[CALL_CALLEE].symbol;
    emit_reference(emitter, RISCV_RELOCATION_CALL, callee, 0);
    emit_integer(emitter, 8, 0x000080e700000097); // auipc ra, 0; jalr ra
    if (emitter->listing) emit_text(emitter, "call %s", assembly_name(emitter->module->scratch, callee));
}

static void move_stack_pointer(Emitter *emitter, int64_t bytes) {
    riscv_address(emitter, SP, (RiscvAddress){SP, bytes});
}

// The top of a large frame is built first, so that the offsets of the saved registers are small.
static int32_t top_bytes(const Frame *frame) {
    int count = __builtin_popcountll(frame->saved[CLASS_GENERAL]) + __builtin_popcountll(frame->saved[CLASS_FLOAT]);
    int64_t saved = round_up(INT64_C(8) * (count + frame->makes_calls), 16);
    return (int32_t)(frame->size > LONGEST_SHORT_FRAME ? saved : larger(frame->size, saved));
}

static void transfer_saved(Emitter *emitter, Mnemonic general, Mnemonic floating) {
    const Frame *frame = emitter->frame;
    int32_t offset = top_bytes(frame);
    for (RegisterSet set = frame->saved[CLASS_GENERAL] | (frame->makes_calls ? ONLY(RA) : 0); set; set &= set - 1)
        RISCV(emitter, general, __builtin_ctzll(set), offset -= 8, SP);
    for (RegisterSet set = frame->saved[CLASS_FLOAT]; set; set &= set - 1)
        RISCV(emitter, floating, REGISTER(CLASS_FLOAT, __builtin_ctzll(set)), offset -= 8, SP);
}

// Goes down the stack a page at a time, so as not to step over its guard page.
static void probe_stack(Emitter *emitter, int32_t bytes) {
    riscv_address(emitter, T2, (RiscvAddress){SP, -bytes});
    RISCV(emitter, RV_LUI, T0, RISCV_PAGE_BYTES >> 12);
    Label again = label_create(emitter);
    emit_label(emitter, again);
    RISCV(emitter, RV_SUB, SP, SP, T0);
    RISCV(emitter, RV_SD, ZERO, 0, SP);
    riscv_jump_if(emitter, IF_NE, SP, T2, again);
}

void riscv_enter(Emitter *emitter) {
    int32_t top = top_bytes(emitter->frame), bytes = emitter->frame->size - top, rest = bytes % RISCV_PAGE_BYTES;
    move_stack_pointer(emitter, -top);
    transfer_saved(emitter, RV_SD, RV_FSD);
    if (bytes > rest) probe_stack(emitter, bytes - rest);
    move_stack_pointer(emitter, -rest);
}

void riscv_leave(Emitter *emitter) {
    int32_t top = top_bytes(emitter->frame);
    move_stack_pointer(emitter, emitter->frame->size - top);
    transfer_saved(emitter, RV_LD, RV_FLD);
    move_stack_pointer(emitter, top);
    RISCV(emitter, RV_JALR, ZERO, 0, RA);
}
