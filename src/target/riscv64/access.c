// Constants, addresses and accesses to memory, each in few instructions; and the mode of the vector unit.
#include "target/riscv64/encode.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"

#include <inttypes.h>

static int order_of(int bytes) { return __builtin_ctz((unsigned)bytes); }

// ---- The vector unit

// A mode has the number of lanes above these bits, which hold the logarithm of a lane's bytes.
enum { WIDTH_BITS = 2 };

MachineMode riscv_mode(const Type *vector) {
    return (MachineMode)(vector->lanes << WIDTH_BITS | order_of(vector->lane_bits / 8));
}

// A vector takes the fraction of a register that it would with registers of 16 bytes. So all widths of as many lanes
// have the same ratio to their fraction, and loads and conversions among them stay within one register.
void riscv_set_mode(Emitter *emitter, MachineMode mode) {
    static const char *const fractions[] = {"m1", "mf2", "mf4", "mf8"};
    if (emitter->mode == mode) return;
    emitter->mode = mode;
    uint32_t lanes = mode >> WIDTH_BITS, width = mode % (1 << WIDTH_BITS);
    uint32_t halvings = (uint32_t)order_of((int)(16 / (lanes << width)));
    emit_integer(emitter, 4, 0xc4007057 | width << 23 | (-halvings & 7) << 20 | lanes << 15);
    emit_text(emitter, "vsetivli zero, %u, e%u, %s, ta, mu", lanes, 8U << width, fractions[halvings]);
}

void riscv_set_lanes(Emitter *emitter, const Type *vector) {
    if (emitter->mode >> WIDTH_BITS != (MachineMode)vector->lanes) riscv_set_mode(emitter, riscv_mode(vector));
}

// ---- Symbols

// An `auipc`, and the instruction that completes the address.
typedef struct Completion {
    uint32_t word;
    const char *name;
} Completion;

static const Completion add_rest = {0x13, "addi"}, load_word = {0x3003, "ld"}, load_double = {0x3007, "fld"};

static void refer(Emitter *emitter, int kind, const Completion *second, int32_t to, const Symbol *symbol,
                  int64_t addend) {
    int32_t base = to < CLASS_SIZE ? to : T0;
    emit_reference(emitter, kind, symbol, addend);
    emit_integer(emitter, 4, 0x17 | (uint32_t)base << 7);
    emit_integer(emitter, 4, second->word | (uint32_t)to % CLASS_SIZE << 7 | (uint32_t)base << 15);
    if (!emitter->listing) return;
    Arena *arena = emitter->module->scratch;
    emit_text(emitter, "1: auipc %s, %%%spcrel_hi(%s%s)", riscv_name(base),
              kind == RISCV_RELOCATION_LINKED ? "got_" : "", assembly_name(arena, symbol),
              addend ? arena_format(arena, "%+" PRId64, addend) : "");
    emit_text(emitter, second == &add_rest ? "%s %s, %s, %%pcrel_lo(1b)" : "%s %s, %%pcrel_lo(1b)(%s)", second->name,
              riscv_name(to), riscv_name(base));
}

void riscv_symbol_address(Emitter *emitter, int32_t to, const Symbol *symbol, int64_t addend) {
    refer(emitter, RISCV_RELOCATION_LOCAL, &add_rest, to, symbol, addend);
}

void riscv_linked_address(Emitter *emitter, int32_t to, const Symbol *symbol) {
    if (symbol->linkage == LINKAGE_LOCAL)
        riscv_symbol_address(emitter, to, symbol, 0);
    else
        refer(emitter, RISCV_RELOCATION_LINKED, &load_word, to, symbol, 0);
}

// ---- Constants

enum { LONGEST_RECIPE = 9, LONGEST_WORTH_MAKING = 4 };

// Instructions that each work on what the one before left.
typedef struct Recipe {
    int count;
    struct {
        Mnemonic mnemonic;
        int32_t number;
    } steps[LONGEST_RECIPE];
} Recipe;

static void add_step(Recipe *recipe, Mnemonic mnemonic, int32_t number) {
    recipe->steps[recipe->count].mnemonic = mnemonic;
    recipe->steps[recipe->count++].number = number;
}

// Takes off the low 12 bits, and then the zeros that this leaves, but for 12 that a `lui` makes anyway.
static void plan(Recipe *recipe, uint64_t bits) {
    int32_t low = riscv_low_part(bits);
    if (fits_signed((int64_t)bits, 32)) {
        int32_t high = (int32_t)riscv_high_part(bits);
        if (high) add_step(recipe, RV_LUI, high);
        if (low || !high) add_step(recipe, high ? RV_ADDIW : RV_ADDI, low);
        return;
    }
    bits -= (uint64_t)low;
    int shift = __builtin_ctzll(bits);
    int64_t rest = sign_extended(bits >> shift, 64 - shift);
    if (!fits_signed(rest, 12) && fits_signed(rest, 20)) shift -= 12;
    plan(recipe, (uint64_t)sign_extended(bits >> shift, 64 - shift));
    if (shift) add_step(recipe, RV_SLLI, shift);
    if (low) add_step(recipe, RV_ADDI, low);
}

// Zeros on top may be cheaper to shift in last, as for a mask.
static Recipe shortest_recipe(uint64_t bits) {
    Recipe direct = {0}, shifted = {0};
    plan(&direct, bits);
    if (direct.count <= 2 || bits >> 63) return direct;
    int zeros = __builtin_clzll(bits);
    plan(&shifted, ~(~bits << zeros));
    add_step(&shifted, RV_SRLI, zeros);
    return shifted.count < direct.count ? shifted : direct;
}

static void load_from_pool(Emitter *emitter, const Completion *load, int32_t to, uint64_t bits) {
    uint8_t bytes[8];
    write_integer(bytes, sizeof bytes, false, bits);
    refer(emitter, RISCV_RELOCATION_LOCAL, load, to, emitter->pool, emit_constant(emitter, bytes, sizeof bytes));
}

static void make_integer(Emitter *emitter, int32_t to, int64_t number) {
    Recipe recipe = shortest_recipe((uint64_t)number);
    if (recipe.count > LONGEST_WORTH_MAKING) {
        load_from_pool(emitter, &load_word, to, (uint64_t)number);
        return;
    }
    for (int i = 0; i < recipe.count; i++) {
        if (recipe.steps[i].mnemonic == RV_LUI)
            RISCV(emitter, RV_LUI, to, recipe.steps[i].number);
        else
            RISCV(emitter, recipe.steps[i].mnemonic, to, i ? to : ZERO, recipe.steps[i].number);
    }
}

void riscv_constant(Emitter *emitter, int32_t to, const Type *type, uint64_t bits) {
    int width = 8 * (int)element_bytes(type->element);
    int64_t number = sign_extended(bits, width);
    if (to < CLASS_SIZE) {
        make_integer(emitter, to, number);
    } else if (type->element == ELEMENT_BOOL) {
        RISCV(emitter, bits ? RV_VMXNOR : RV_VMXOR, to, to, to);
    } else if (type->kind == TYPE_VECTOR) {
        if (!fits_signed(number, 5)) make_integer(emitter, T0, number);
        RISCV(emitter, RV_VMV, to, fits_signed(number, 5) ? SMALL((int32_t)number) : T0);
    } else if (number && width == 64) {
        load_from_pool(emitter, &load_double, to, bits);
    } else {
        if (number) make_integer(emitter, T0, number);
        RISCV(emitter, width == 64 ? RV_FROM_BITS_D : RV_FROM_BITS_S, to, number ? T0 : ZERO);
    }
}

// ---- Memory

// The same place, at an offset that an instruction has room for.
static RiscvAddress within_reach(Emitter *emitter, RiscvAddress address) {
    if (fits_signed(address.offset, 12)) return address;
    int32_t near = address.offset < 0 ? -2048 : 2032, low = riscv_low_part((uint64_t)address.offset);
    if (fits_signed(address.offset - near, 12)) {
        RISCV(emitter, RV_ADDI, T0, address.base, near);
        return (RiscvAddress){T0, address.offset - near};
    }
    make_integer(emitter, T0, address.offset - low);
    RISCV(emitter, RV_ADD, T0, T0, address.base);
    return (RiscvAddress){T0, low};
}

void riscv_address(Emitter *emitter, int32_t to, RiscvAddress address) {
    address = within_reach(emitter, address);
    RISCV(emitter, RV_ADDI, to, address.base, (int32_t)address.offset);
}

int32_t riscv_base(Emitter *emitter, RiscvAddress address) {
    if (!address.offset) return address.base;
    riscv_address(emitter, T0, address);
    return T0;
}

void riscv_access(Emitter *emitter, int mnemonic, int32_t reg, RiscvAddress address) {
    address = within_reach(emitter, address);
    RISCV(emitter, mnemonic, reg, (int32_t)address.offset, address.base);
}

// A mask comes here only to be spilled.
static void transfer(Emitter *emitter, bool stores, int32_t reg, const Type *type, RiscvAddress address) {
    int order = order_of((int)element_bytes(type->element));
    if (type->kind == TYPE_VECTOR) {
        riscv_set_lanes(emitter, type);
        int mnemonic = type->element == ELEMENT_BOOL ? RV_VLM + stores : (stores ? RV_VSE8 : RV_VLE8) + order;
        int32_t base = riscv_base(emitter, address);
        RISCV(emitter, mnemonic, reg, base);
    } else if (reg < CLASS_SIZE) {
        riscv_access(emitter, (stores ? RV_SB : RV_LB) + order, reg, address);
    } else {
        riscv_access(emitter, (stores ? RV_FSW : RV_FLW) + (order == 3), reg, address);
    }
}

void riscv_load(Emitter *emitter, int32_t to, const Type *type, RiscvAddress address) {
    transfer(emitter, false, to, type, address);
}

void riscv_store(Emitter *emitter, int32_t from, const Type *type, RiscvAddress address) {
    transfer(emitter, true, from, type, address);
}

void riscv_move(Emitter *emitter, const Type *type, Location to, Location from) {
    if (to.kind == LOCATION_STACK) {
        riscv_store(emitter, from.reg, type, (RiscvAddress){SP, to.offset});
    } else if (from.kind == LOCATION_STACK) {
        riscv_load(emitter, to.reg, type, (RiscvAddress){SP, from.offset});
    } else if (type->kind == TYPE_VECTOR) {
        // Any mode will do, but a call may leave none.
        if (!emitter->mode) riscv_set_mode(emitter, riscv_mode(type));
        RISCV(emitter, RV_VMV1R, to.reg, from.reg);
    } else if (register_class(to.reg) == CLASS_FLOAT) {
        RISCV(emitter, type->element == ELEMENT_F32 ? RV_FSGNJ_S : RV_FSGNJ_D, to.reg, from.reg, from.reg);
    } else {
        RISCV(emitter, RV_ADDI, to.reg, from.reg, 0);
    }
}
