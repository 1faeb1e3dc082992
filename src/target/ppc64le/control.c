// Jumps, calls, moves and stack frames.
//
// Before power10, each function opens with two instructions that find the TOC from its own address in r12. Calls within
// the module share that TOC, and so go to the local entry point after them. From power10 on there is no TOC.
#include "target/ppc64le/power.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"
#include "ppc64le_ops.h"

// Places in the linkage area.
enum { SAVED_LINK = 16, SAVED_TOC = 24 };

enum { OPCODE_B = 0x48000000, OPCODE_BC = 0x40000000 };

void power_jump_if(Emitter *emitter, int test, int bit, Label target) {
    emit_jump(emitter, (uint64_t)(test << 5 | bit), target);
}

void power_jump(Emitter *emitter, Label target) { power_jump_if(emitter, ALWAYS, 0, target); }

// Beyond 32 KB, the opposite condition steps over a plain jump.
size_t power_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    size_t before = 0;
    if (condition >> 5 != ALWAYS) {
        if (least_size <= 4 && fits_signed(distance, 16)) {
            write_integer(bytes, 4, false, OPCODE_BC | condition << 16 | ((uint64_t)distance & 0xfffc));
            return 4;
        }
        write_integer(bytes, 4, false, OPCODE_BC | (condition ^ (IF_SET ^ IF_CLEAR) << 5) << 16 | 8);
        before = 4;
    }
    write_integer(bytes + before, 4, false, OPCODE_B | (((uint64_t)distance - before) & 0x3fffffc));
    return fits_signed(distance - (int64_t)before, 26) ? before + 4 : 0;
}

void power_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size) {
    static const char *const names[][2] = {{"bge", "blt"}, {"ble", "bgt"}, {"bne", "beq"}};
    uint64_t test = condition >> 5, bit = condition & 31;
    if (size > 4) buffer_print(listing, "\t%s .+8\n", names[bit][test != IF_SET]);
    buffer_print(listing, "\t%s " LABEL_FORMAT "\n", size > 4 || test == ALWAYS ? "b" : names[bit][test == IF_SET],
                 target);
}

void power_write_padding(uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 4) write_integer(bytes + at, 4, false, POWER_NOP);
}

// Puts the label's address in `to`. The processor knows that this form of `bcl` is no call, and keeps its prediction of
// returns.
static void find_here(Emitter *emitter, int32_t to, Label here) {
    if (POWER_SINCE(emitter, 9)) {
        POWER(emitter, lnia, to);
        emit_label(emitter, here);
        return;
    }
    POWER(emitter, mflr, R0);
    POWER(emitter, bcl, ALWAYS, 31, 4);
    emit_label(emitter, here);
    POWER(emitter, mflr, to);
    POWER(emitter, mtlr, R0);
}

void power_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    int32_t base = IN(instruction->temporaries[0]);
    Label here = label_create(emitter);
    find_here(emitter, base, here);
    power_symbol(emitter, R11, emitter->tables, emit_distances(emitter, here, targets, count));
    POWER(emitter, rldicr, R0, IN(instruction->operands[0].reg), 2, 61);
    POWER(emitter, lwax, R0, R11, R0);
    POWER(emitter, add, R0, base, R0);
    POWER(emitter, mtctr, R0);
    POWER(emitter, bctr, 0);
}

// An external function is called by its address, as a linker's stub would do it, so that the loader needs none.
void power_call(Emitter *emitter, const Value *call) {
    const Symbol *callee = value_is(call, OP_CALL) ? call->attributes[CALL_CALLEE].symbol : NULL;
    bool has_toc = !POWER_SINCE(emitter, 10);
    if (callee && callee->linkage != LINKAGE_EXTERNAL) {
        if (emitter->listing)
            emit_text(emitter, "bl %s%s", assembly_name(emitter->module->scratch, callee), has_toc ? "" : "@notoc");
        emit_reference(emitter, POWER_CALL, callee, has_toc ? POWER_LOCAL_ENTRY : 0);
        emit_integer(emitter, 4, OPCODE_B | 1);
        if (has_toc && callee->linkage != LINKAGE_LOCAL) POWER(emitter, nop, 0); // where a linker may restore the TOC
        return;
    }
    if (callee) power_symbol(emitter, R12, callee, 0);
    if (has_toc) POWER(emitter, std, TOC, SAVED_TOC, SP);
    POWER(emitter, mtctr, R12);
    POWER(emitter, bctrl, 0);
    if (has_toc) POWER(emitter, ld, TOC, SAVED_TOC, SP);
}

// A vector on the stack is aligned, so `lvx` and `stvx` serve, which swap no halves.
static void access_stack(Emitter *emitter, bool stores, Register reg, int bytes, int32_t offset) {
    static const Mnemonic scalars[CLASS_COUNT][4][2] = {
        [CLASS_GENERAL] = {{POWER_lbz, POWER_stb},
                           {POWER_lhz, POWER_sth},
                           {POWER_lwz, POWER_stw},
                           {POWER_ld, POWER_std}},
        [CLASS_FLOAT] = {[2] = {POWER_lfs, POWER_stfs}, {POWER_lfd, POWER_stfd}}};
    PowerAddress address = {SP, 0, offset};
    if (register_class(reg) != CLASS_VECTOR)
        power_access(emitter, scalars[register_class(reg)][__builtin_ctz((unsigned)bytes)][stores], IN(reg), address);
    else if (bytes == VECTOR_BYTES && !POWER_SINCE(emitter, 9))
        power_access(emitter, stores ? POWER_stvx : POWER_lvx, IN(reg), address);
    else
        (stores ? power_store_vector : power_load_vector)(emitter, IN(reg), bytes, address);
}

void power_move(Emitter *emitter, const Type *type, Location to, Location from) {
    if (to.kind != LOCATION_REGISTER)
        access_stack(emitter, true, from.reg, register_bytes(type), to.offset);
    else if (from.kind != LOCATION_REGISTER)
        access_stack(emitter, false, to.reg, register_bytes(type), from.offset);
    else if (register_class(to.reg) == CLASS_GENERAL)
        POWER(emitter, mr, IN(to.reg), IN(from.reg));
    else
        POWER(emitter, xxlor, IN(to.reg), IN(from.reg), IN(from.reg));
}

// From the top of the frame down, with the vectors first so that they are aligned.
static void access_saved(Emitter *emitter, bool stores) {
    static const RegisterClass order[] = {CLASS_VECTOR, CLASS_FLOAT, CLASS_GENERAL};
    int32_t offset = emitter->frame->size;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        int bytes = emitter->module->target->abi->preserved_bytes[order[i]];
        for (int number = 31; number >= 0; number--)
            if (emitter->frame->saved[order[i]] & ONLY(number))
                access_stack(emitter, stores, REGISTER((int)order[i], number), bytes, offset -= bytes);
    }
}

// A local entry point of 1 says that there is only one, and that the caller must not count on r2 afterwards.
static void write_entry_points(Emitter *emitter) {
    const Symbol *symbol = &emitter->function->symbol;
    bool has_toc = !POWER_SINCE(emitter, 10);
    if (has_toc) {
        emit_reference(emitter, POWER_BASE_HIGH, symbol, 0);
        power_write(emitter, POWER_addis, (int32_t[]){TOC, R12, 0}, ".TOC.-.@ha");
        emit_reference(emitter, POWER_BASE_LOW, symbol, 4);
        power_write(emitter, POWER_addi, (int32_t[]){TOC, TOC, 0}, ".TOC.-.+4@l");
    }
    if (emitter->listing)
        emit_text(emitter, ".localentry %s, %d", assembly_name(emitter->module->scratch, symbol),
                  has_toc ? POWER_LOCAL_ENTRY : 1);
}

// A large frame is taken a page at a time, so as not to step over the guard page. Each step leaves a back chain.
void power_enter(Emitter *emitter) {
    int32_t pages = emitter->frame->size / POWER_PAGE_BYTES, rest = emitter->frame->size % POWER_PAGE_BYTES;
    write_entry_points(emitter);
    if (emitter->frame->makes_calls) {
        POWER(emitter, mflr, R0);
        POWER(emitter, std, R0, SAVED_LINK, SP);
    }
    if (pages) {
        power_number(emitter, R0, pages);
        POWER(emitter, mtctr, R0);
        POWER(emitter, mr, R11, SP);
        POWER(emitter, stdu, R11, -POWER_PAGE_BYTES, SP);
        POWER(emitter, bc, WHILE_COUNTING, 0, -4);
    }
    if (rest) POWER(emitter, stdu, pages ? R11 : SP, -rest, SP);
    access_saved(emitter, true);
}

void power_leave(Emitter *emitter) {
    access_saved(emitter, false);
    if (emitter->frame->size) power_sum(emitter, SP, (PowerAddress){SP, 0, emitter->frame->size});
    if (emitter->frame->makes_calls) {
        POWER(emitter, ld, R0, SAVED_LINK, SP);
        POWER(emitter, mtlr, R0);
    }
    POWER(emitter, blr, 0);
}
