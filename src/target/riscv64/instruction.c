// An assembler compresses whatever it can. All of that is compressed here too, and listed under its `c.` name, so the
// two agree.
#include "target/riscv64/instruction.h"

#include <string.h>

typedef struct Row {
    uint32_t word;
    const char *text, *kinds;
} Row;

static const Row rows[] = {
#define ROW(NAME, word, text, kinds) {word, text, kinds},
#include "target/riscv64/instructions.inc"
#undef ROW
};

const char *const riscv_register_names[CLASS_COUNT][32] = {
    [CLASS_GENERAL] = {"zero", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
                       "a1",   "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
                       "s6",   "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"},
    [CLASS_VECTOR] = NUMBERED_NAMES("v"),
    [CLASS_FLOAT] = {"ft0", "ft1", "ft2", "ft3", "ft4",  "ft5",  "ft6", "ft7", "fs0",  "fs1", "fa0",
                     "fa1", "fa2", "fa3", "fa4", "fa5",  "fa6",  "fa7", "fs2", "fs3",  "fs4", "fs5",
                     "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11"}};

uint32_t riscv_scatter(int64_t number, const char *order, int last) {
    uint32_t bits = 0;
    for (; *order; order++) {
        bits <<= 1;
        if (*order != '-')
            bits |= (uint32_t)((uint64_t)number >> (*order <= '9' ? *order - '0' : *order - 'a' + 10) & 1);
    }
    return bits << last;
}

static uint32_t field(int32_t reg, int place) { return (uint32_t)reg % CLASS_SIZE << place; }
static uint32_t short_field(int32_t reg, int place) { return (uint32_t)reg % 8 << place; }

// ---- Compressed forms. Each function returns whether it found one.

#define SHORT(emitter, half, ...)                                                                                      \
    (emit_integer(emitter, 2, half), (emitter)->listing ? emit_text(emitter, __VA_ARGS__) : (void)0, true)

static bool with_six_bits(Emitter *emitter, uint32_t half, const char *name, int32_t reg, int32_t number) {
    return SHORT(emitter, half | riscv_scatter(number, "5-----43210", 2), "c.%s %s, %d", name, riscv_name(reg), number);
}

static bool with_registers(Emitter *emitter, uint32_t half, const char *name, int32_t to, int32_t from) {
    return SHORT(emitter, half, "c.%s %s, %s", name, riscv_name(to), riscv_name(from));
}

static bool compress_addi(Emitter *emitter, int32_t to, int32_t from, int32_t number) {
    if (from == ZERO) return fits_signed(number, 6) && with_six_bits(emitter, 0x4001 | field(to, 7), "li", to, number);
    if (!number) return with_registers(emitter, 0x8002 | field(to, 7) | field(from, 2), "mv", to, from);
    if (to == from && fits_signed(number, 6)) return with_six_bits(emitter, 0x0001 | field(to, 7), "addi", to, number);
    if (from != SP) return false;
    if (to == SP && number % 16 == 0 && fits_signed(number, 10))
        return SHORT(emitter, 0x6101 | riscv_scatter(number, "9-----46875", 2), "c.addi16sp sp, %d", number);
    return riscv_is_popular(to) && number % 4 == 0 && number > 0 && number < 1024 &&
           SHORT(emitter, riscv_scatter(number, "54987623", 5) | short_field(to, 2), "c.addi4spn %s, sp, %d",
                 riscv_name(to), number);
}

static bool compress_add(Emitter *emitter, int32_t to, int32_t x, int32_t y) {
    if (x == ZERO || y == ZERO) return compress_addi(emitter, to, x | y, 0);
    int32_t other = to == x ? y : x;
    return (to == x || to == y) && with_registers(emitter, 0x9002 | field(to, 7) | field(other, 2), "add", to, other);
}

static bool compress_pair(Emitter *emitter, uint32_t half, const char *name, const int32_t *regs, bool commutes) {
    int32_t to = regs[0], other = to == regs[1] ? regs[2] : regs[1];
    return (to == regs[1] || (commutes && to == regs[2])) && riscv_is_popular(to) && riscv_is_popular(other) &&
           with_registers(emitter, half | short_field(to, 7) | short_field(other, 2), name, to, other);
}

static bool compress_access(Emitter *emitter, uint32_t half, const char *name, const int32_t *arguments, int bytes) {
    int32_t reg = arguments[0], offset = arguments[1], base = arguments[2];
    if (offset < 0 || offset % bytes) return false;
    if (base == SP && offset < 64 * bytes) {
        half |= half & 0x8000 ? field(reg, 2) | riscv_scatter(offset, bytes == 8 ? "543876" : "543276", 7)
                              : field(reg, 7) | riscv_scatter(offset, bytes == 8 ? "5-----43876" : "5-----43276", 2);
        return SHORT(emitter, half | 2, "c.%ssp %s, %d(sp)", name, riscv_name(reg), offset);
    }
    if (!riscv_is_popular(reg) || !riscv_is_popular(base) || offset >= 32 * bytes) return false;
    half |= riscv_scatter(offset, bytes == 8 ? "543---76" : "543---26", 5) | short_field(base, 7) | short_field(reg, 2);
    return SHORT(emitter, half, "c.%s %s, %d(%s)", name, riscv_name(reg), offset, riscv_name(base));
}

static bool compress(Emitter *emitter, int mnemonic, const int32_t *arguments) {
    int32_t to = arguments[0], from = arguments[1], last = arguments[2];
    bool in_place = to == from, popular = in_place && riscv_is_popular(to);
    switch (mnemonic) {
    case RV_ADDI: return compress_addi(emitter, to, from, last);
    case RV_ADD: return compress_add(emitter, to, from, last);
    case RV_ADDIW:
        return in_place && fits_signed(last, 6) && with_six_bits(emitter, 0x2001 | field(to, 7), "addiw", to, last);
    case RV_LUI:
        return (from < 32 || from >= 0xfffe0) && with_six_bits(emitter, 0x6001 | field(to, 7), "lui", to, from);
    case RV_SLLI: return in_place && with_six_bits(emitter, 0x0002 | field(to, 7), "slli", to, last);
    case RV_SRLI: return popular && with_six_bits(emitter, 0x8001 | short_field(to, 7), "srli", to, last);
    case RV_SRAI: return popular && with_six_bits(emitter, 0x8401 | short_field(to, 7), "srai", to, last);
    case RV_ANDI:
        return popular && fits_signed(last, 6) && with_six_bits(emitter, 0x8801 | short_field(to, 7), "andi", to, last);
    case RV_SUB: return compress_pair(emitter, 0x8c01, "sub", arguments, false);
    case RV_XOR: return compress_pair(emitter, 0x8c21, "xor", arguments, true);
    case RV_OR: return compress_pair(emitter, 0x8c41, "or", arguments, true);
    case RV_AND: return compress_pair(emitter, 0x8c61, "and", arguments, true);
    case RV_SUBW: return compress_pair(emitter, 0x9c01, "subw", arguments, false);
    case RV_ADDW: return compress_pair(emitter, 0x9c21, "addw", arguments, true);
    case RV_FLD: return compress_access(emitter, 0x2000, "fld", arguments, 8);
    case RV_LW: return compress_access(emitter, 0x4000, "lw", arguments, 4);
    case RV_LD: return compress_access(emitter, 0x6000, "ld", arguments, 8);
    case RV_FSD: return compress_access(emitter, 0xa000, "fsd", arguments, 8);
    case RV_SW: return compress_access(emitter, 0xc000, "sw", arguments, 4);
    case RV_SD: return compress_access(emitter, 0xe000, "sd", arguments, 8);
    case RV_JALR:
        return !from && to <= RA &&
               SHORT(emitter, 0x8002 | field(to, 12) | field(last, 7), "c.%s %s", to ? "jalr" : "jr", riscv_name(last));
    default: return false;
    }
}

// ---- Full words

static char kind_of(int32_t argument) { return argument >= REGISTER_COUNT ? 'i' : "xvf"[argument / CLASS_SIZE]; }

static uint32_t argument_bits(char letter, int32_t argument) {
    uint32_t bits = (uint32_t)argument;
    switch (letter) {
    case 'D': return field(argument, 7);
    case 'S':
    case 'N': return field(argument, 15);
    case 'T': return field(argument, 20);
    case 'R': return field(argument, 27);
    case 'I': return bits << 20;
    case 'Q': return bits >> 5 << 25 | bits % 32 << 7;
    case 'U': return bits << 12;
    default: return bits % 32 << 15 | (kind_of(argument) == 'v' ? 0U : kind_of(argument) == 'i' ? 3U : 4U) << 12;
    }
}

static void list_instruction(Buffer *listing, const char *text, const int32_t *next, char kind) {
    buffer_append_byte(listing, '\t');
    for (; *text; text++) {
        if (*text == 'O' && kind == 'i')
            buffer_print(listing, "%d", *next++ - SMALL(0));
        else if (strchr("IQUN", *text))
            buffer_print(listing, "%d", *next++);
        else if (strchr("DSTRO", *text))
            buffer_append_string(listing, riscv_name(*next++));
        else
            buffer_append_byte(listing, (uint8_t)(*text == '?' ? kind : *text));
    }
    buffer_append_byte(listing, '\n');
}

static bool shifts_by_nothing(const RiscvInstruction *instruction) {
    return instruction->mnemonic >= RV_SLLI && instruction->mnemonic <= RV_SRAI && !instruction->arguments[2];
}

void riscv_emit(Emitter *emitter, RiscvInstruction instruction) {
    const int32_t *next = instruction.arguments;
    if (shifts_by_nothing(&instruction)) instruction.mnemonic = RV_ADDI;
    if (instruction.mnemonic == RV_ADDI && next[0] == next[1] && !next[2]) return;
    if (compress(emitter, instruction.mnemonic, next)) return;
    const Row *row = &rows[instruction.mnemonic];
    uint32_t word = row->word;
    char kind = 0;
    for (const char *at = row->text; *at; at++) {
        if (*at < 'A' || *at > 'Z') continue;
        if (*at == 'O') kind = kind_of(*next);
        word |= argument_bits(*at, *next++);
    }
    if (kind && !strchr(row->kinds, kind))
        session_fail_internal(emitter->module->session, "%s has no form '%c'", row->text, kind);
    emit_integer(emitter, 4, word);
    if (emitter->listing) list_instruction(emitter->listing, row->text, instruction.arguments, kind);
}
