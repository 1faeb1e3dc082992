// Constants, addresses and accesses to memory, each in the fewest instructions that its size allows.
#include "target/arm64/encode.h"

#include "codegen/assembly_name.h"

#include <inttypes.h>
#include <string.h>

const char *const arm64_general_names[32] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
    "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};

static const char *name(uint32_t number) { return arm64_general_names[number]; }

uint32_t arm64_bitmask(uint64_t pattern) {
    uint64_t starts = pattern & ~(pattern << 1 | pattern >> 63);
    uint32_t runs = (uint32_t)__builtin_popcountll(starts), period = 64 / runs;
    uint32_t length = (uint32_t)__builtin_popcountll(pattern) / runs;
    uint32_t rotation = (period - (uint32_t)__builtin_ctzll(starts)) % period;
    return (uint32_t)(period == 64) << 22 | rotation << 16 | ((-period << 1 | (length - 1)) & 63) << 10;
}

// Starts from all zeros or all ones, whichever leaves fewer halfwords to put in.
void arm64_constant(Emitter *emitter, uint32_t to, uint64_t bits, bool wide) {
    uint32_t width = wide ? 64 : 32, word = (uint32_t)wide << 31 | to;
    char size = wide ? 'x' : 'w';
    int balance = 0;
    for (uint32_t at = 0; at < width; at += 16) balance += ((uint16_t)(bits >> at) == 0xffff) - !(uint16_t)(bits >> at);
    uint32_t background = balance > 0 ? 0xffff : 0;
    bool started = false;
    for (uint32_t at = width; at;) {
        at -= 16;
        uint32_t part = (uint16_t)(bits >> at);
        if (part == background && (started || at)) continue;
        const char *mnemonic = started ? "movk" : background ? "movn" : "movz";
        uint32_t opcode = started ? 0x72800000 : background ? 0x12800000 : 0x52800000;
        if (!started) part ^= background;
        ARM64_EMIT(emitter, word | opcode | at / 16 << 21 | part << 5, "%s %c%u, #%u, lsl #%u", mnemonic, size, to,
                   part, at);
        started = true;
    }
}

static const char *symbol_text(Emitter *emitter, const Symbol *symbol, int64_t addend) {
    Arena *arena = emitter->module->scratch;
    const char *text = assembly_name(arena, symbol);
    return addend ? arena_format(arena, "%s+%" PRId64, text, addend) : text;
}

static void page_address(Emitter *emitter, uint32_t to, const Symbol *symbol, int64_t addend) {
    emit_reference(emitter, ARM64_RELOCATION_PAGE, symbol, addend);
    ARM64_EMIT(emitter, 0x90000000 | to, "adrp x%u, %s", to, symbol_text(emitter, symbol, addend));
}

void arm64_symbol_address(Emitter *emitter, uint32_t to, const Symbol *symbol, int64_t addend) {
    page_address(emitter, to, symbol, addend);
    emit_reference(emitter, ARM64_RELOCATION_ADD, symbol, addend);
    ARM64_EMIT(emitter, 0x91000000 | to << 5 | to, "add x%u, x%u, :lo12:%s", to, to,
               symbol_text(emitter, symbol, addend));
}

void arm64_linked_address(Emitter *emitter, uint32_t to, const Symbol *symbol) {
    if (symbol->linkage == LINKAGE_LOCAL) {
        arm64_symbol_address(emitter, to, symbol, 0);
        return;
    }
    emit_reference(emitter, ARM64_RELOCATION_LINKED_PAGE, symbol, 0);
    ARM64_EMIT(emitter, 0x90000000 | to, "adrp x%u, :got:%s", to, symbol_text(emitter, symbol, 0));
    emit_reference(emitter, ARM64_RELOCATION_LINKED_LOAD, symbol, 0);
    ARM64_EMIT(emitter, 0xf9400000 | to << 5 | to, "ldr x%u, [x%u, :got_lo12:%s]", to, to,
               symbol_text(emitter, symbol, 0));
}

void arm64_vector_constant(Emitter *emitter, Register to, const uint8_t *bytes) {
    uint32_t number = (uint32_t)register_number(to), byte = bytes[0];
    if (!memcmp(bytes, bytes + 1, 15)) {
        ARM64_EMIT(emitter, 0x4f00e400 | byte >> 5 << 16 | (byte & 31) << 5 | number, "movi v%u.16b, #%u", number,
                   byte);
        return;
    }
    int64_t offset = emit_constant(emitter, bytes, 16);
    page_address(emitter, ARM64_SCRATCH, emitter->pool, offset);
    emit_reference(emitter, ARM64_RELOCATION_LOAD16, emitter->pool, offset);
    ARM64_EMIT(emitter, 0x3dc00000 | ARM64_SCRATCH << 5 | number, "ldr q%u, [x16, :lo12:%s]", number,
               symbol_text(emitter, emitter->pool, offset));
}

void arm64_address(Emitter *emitter, uint32_t to, Arm64Address address) {
    uint32_t base = address.base, subtracts = (uint32_t)(address.offset < 0) << 30;
    uint64_t distance = subtracts ? -(uint64_t)address.offset : (uint64_t)address.offset;
    const char *mnemonic = subtracts ? "sub" : "add";
    if (distance >> 24) {
        arm64_constant(emitter, ARM64_SCRATCH, distance, true);
        address = (Arm64Address){.indexed = true, .index = ARM64_SCRATCH};
    }
    if (address.indexed) {
        // Only the form that extends its index takes the stack pointer.
        ARM64_EMIT(emitter,
                   (base == ARM64_STACK || to == ARM64_STACK ? 0x8b206000 : 0x8b000000) | subtracts |
                       address.index << 16 | address.shift << 10 | base << 5 | to,
                   "%s %s, %s, x%u, lsl #%u", mnemonic, name(to), name(base), address.index, address.shift);
        return;
    }
    uint32_t high = (uint32_t)distance >> 12, low = distance & 0xfff;
    if (high) {
        ARM64_EMIT(emitter, 0x91400000 | subtracts | high << 10 | base << 5 | to, "%s %s, %s, #%u, lsl #12", mnemonic,
                   name(to), name(base), high);
        base = to;
    }
    if (low || base != to)
        ARM64_EMIT(emitter, 0x91000000 | subtracts | low << 10 | base << 5 | to, "%s %s, %s, #%u", mnemonic, name(to),
                   name(base), low);
}

static bool is_scaled(int64_t offset, int bytes) { return offset >= 0 && offset % bytes == 0 && offset / bytes < 4096; }

// The same place, in a form that an access of this size has.
static Arm64Address within_reach(Emitter *emitter, Arm64Address address, int bytes) {
    if (address.indexed ? !address.shift || 1 << address.shift == bytes
                        : is_scaled(address.offset, bytes) || (address.offset >= -256 && address.offset < 256))
        return address;
    int64_t rest = address.offset > 0 && address.offset % bytes == 0 ? address.offset % 4096 : 0;
    address.offset -= rest;
    arm64_address(emitter, ARM64_SCRATCH, address);
    return (Arm64Address){.base = ARM64_SCRATCH, .offset = rest};
}

static const char *access_text(Emitter *emitter, Arm64Access access, Register reg, uint32_t order, bool unscaled) {
    if (access == ARM64_PREFETCH) return unscaled ? "prfum pldl2keep" : "prfm pldl2keep";
    static const char *const suffixes[][4] = {{"b w", "h w", " w", " x"}, {"sb x", "sh x", "sw x"}};
    static const char *const vectors[] = {" b", " h", " s", " d", " q"};
    return arena_format(
        emitter->module->scratch, "%s%s%s%d", access == ARM64_STORE ? "st" : "ld", unscaled ? "ur" : "r",
        register_class(reg) == CLASS_VECTOR ? vectors[order] : suffixes[access == ARM64_LOAD_SIGNED][order],
        register_number(reg));
}

static uint32_t access_word(Arm64Access access, Register reg, uint32_t order, uint32_t base) {
    uint32_t operation = access == ARM64_PREFETCH ? 2 : (uint32_t)access | order / 4 << 1;
    return order % 4 << 30 | 0x38000000 | (uint32_t)(register_class(reg) == CLASS_VECTOR) << 26 | operation << 22 |
           base << 5 | (uint32_t)register_number(reg);
}

void arm64_access(Emitter *emitter, Arm64Access access, Register reg, int bytes, Arm64Address address) {
    address = within_reach(emitter, address, bytes);
    uint32_t order = (uint32_t)__builtin_ctz((unsigned)bytes), word = access_word(access, reg, order, address.base);
    if (address.indexed) {
        ARM64_EMIT(emitter, word | 0x206800 | address.index << 16 | (uint32_t)(address.shift != 0) << 12,
                   address.shift ? "%s, [%s, x%u, lsl #%u]" : "%s, [%s, x%u]",
                   access_text(emitter, access, reg, order, false), name(address.base), address.index, address.shift);
        return;
    }
    bool scaled = is_scaled(address.offset, bytes);
    word |= scaled ? 1 << 24 | (uint32_t)address.offset >> order << 10 : ((uint32_t)address.offset & 0x1ff) << 12;
    ARM64_EMIT(emitter, word, "%s, [%s, #%" PRId64 "]", access_text(emitter, access, reg, order, !scaled),
               name(address.base), address.offset);
}

// Whole vectors are loaded singly: a pair takes the in-order cores as long, and holds up the first of the two.
bool arm64_pair(Emitter *emitter, Arm64Transfer first, Arm64Transfer second) {
    int bytes = first.bytes;
    uint32_t base = first.address.base;
    bool loads = first.access == ARM64_LOAD, vector = register_class(first.reg) == CLASS_VECTOR;
    if (first.access != second.access || first.access == ARM64_LOAD_SIGNED || bytes != second.bytes || bytes < 4 ||
        base != second.address.base || register_class(first.reg) != register_class(second.reg) ||
        (loads && (bytes == 16 || first.reg == second.reg || (!vector && first.reg == base))))
        return false;
    bool ascends = first.address.offset < second.address.offset;
    const Arm64Transfer *low = ascends ? &first : &second, *high = ascends ? &second : &first;
    int64_t offset = low->address.offset;
    if (high->address.offset != offset + bytes || offset % bytes || offset / bytes < -64 || offset / bytes >= 64)
        return false;
    uint32_t size = (uint32_t)bytes / 8, one = (uint32_t)register_number(low->reg),
             other = (uint32_t)register_number(high->reg);
    char letter = (vector ? "sdq" : "wx")[size];
    ARM64_EMIT(emitter,
               (vector ? 0x2d000000 | size << 30 : 0x29000000 | size << 31) | (uint32_t)loads << 22 |
                   ((uint32_t)(offset / bytes) & 0x7f) << 15 | other << 10 | base << 5 | one,
               "%s %c%u, %c%u, [%s, #%" PRId64 "]", loads ? "ldp" : "stp", letter, one, letter, other, name(base),
               offset);
    return true;
}

bool arm64_post_index(Emitter *emitter, Arm64Transfer transfer, int64_t step) {
    uint32_t base = transfer.address.base, order = (uint32_t)__builtin_ctz((unsigned)transfer.bytes);
    if (!step || step < -256 || step >= 256 || transfer.address.offset || transfer.reg == base) return false;
    ARM64_EMIT(
        emitter, access_word(transfer.access, transfer.reg, order, base) | ((uint32_t)step & 0x1ff) << 12 | 0x400,
        "%s, [%s], #%" PRId64, access_text(emitter, transfer.access, transfer.reg, order, false), name(base), step);
    return true;
}

void arm64_move(Emitter *emitter, const Type *type, Location to, Location from) {
    uint32_t target = (uint32_t)register_number(to.reg), source = (uint32_t)register_number(from.reg);
    if (to.kind == LOCATION_STACK)
        arm64_access(emitter, ARM64_STORE, from.reg, register_bytes(type),
                     (Arm64Address){.base = ARM64_STACK, .offset = to.offset});
    else if (from.kind == LOCATION_STACK)
        arm64_access(emitter, ARM64_LOAD, to.reg, register_bytes(type),
                     (Arm64Address){.base = ARM64_STACK, .offset = from.offset});
    else if (register_class(to.reg) == CLASS_VECTOR)
        ARM64_EMIT(emitter, 0x4ea01c00 | source << 16 | source << 5 | target, "mov v%u.16b, v%u.16b", target, source);
    else
        ARM64_EMIT(emitter, 0xaa0003e0 | source << 16 | target, "mov x%u, x%u", target, source);
}
