#include "target/ppc64le/power.h"

#include "codegen/assembly_name.h"
#include "ppc64le_ops.h"

#include <inttypes.h>

static const struct {
    const char *name, *fields;
    uint32_t word;
} rows[] = {
#define ROW(name, word, fields) {#name, fields, word},
#include "target/ppc64le/instructions.inc"
#undef ROW
};

enum { PREFIX_LOAD = 0x04000000, PREFIX_MODIFIED = 0x06000000, PREFIX_RELATIVE = 0x00100000 };
enum { INDEXED = 1, PREFIXED = 2 }; // rows after that of a load or store

static bool is_vsx_field(char field) {
    return field == 'T' || field == 'Q' || field == 'U' || (field >= 'A' && field <= 'C');
}
static bool is_displacement(char field) { return field >= 'D' && field <= 'F'; }

// The vector registers are the upper half of the VSX registers, and the float registers lie in the lower.
static int32_t number_in(char field, int32_t operand) {
    if (operand < POWER_REGISTER) return operand;
    Register reg = (Register)(operand - POWER_REGISTER);
    return register_number(reg) + (is_vsx_field(field) && register_class(reg) == CLASS_VECTOR ? 32 : 0);
}

static uint32_t field_bits(char field, uint32_t number) {
    uint32_t low = number & 31, high = number >> 5 & 1;
    switch (field) {
    case 't': return low << 21;
    case 'a':
    case 'z': return low << 16;
    case 'b': return low << 11;
    case 'c': return low << 6;
    case 'e': return low << 1;
    case 'p': return low << 8;
    case 'T': return low << 21 | high;
    case 'Q': return low << 21 | high << 3;
    case 'U': return low << 21 | high << 26;
    case 'A': return low << 16 | high << 2;
    case 'B':
    case 's': return low << 11 | high << 1;
    case 'C': return low << 6 | high << 3;
    case 'm': return low << 6 | high << 5;
    default: return number & 0xffff;
    }
}

static void print_register(Buffer *text, char field, int32_t operand) {
    static const char *const classes[] = {[CLASS_GENERAL] = "r", [CLASS_VECTOR] = "v", [CLASS_FLOAT] = "f"};
    buffer_print(text, "%%%s%d", is_vsx_field(field) ? "vs" : classes[(operand - POWER_REGISTER) / CLASS_SIZE],
                 number_in(field, operand));
}

static void print(Buffer *text, const char *fields, const int32_t *operands, const char *expression) {
    for (size_t i = 0; fields[i]; i++) {
        bool is_base = i && is_displacement(fields[i - 1]);
        buffer_append_string(text, is_base ? "(" : i ? ", " : " ");
        if (operands[i] >= POWER_REGISTER)
            print_register(text, fields[i], operands[i]);
        else if (expression)
            buffer_append_string(text, expression);
        else
            buffer_print(text, fields[i] == 'r' ? ".%+d" : "%d", operands[i]);
        if (is_base) buffer_append_byte(text, ')');
    }
    buffer_append_byte(text, '\n');
}

void power_write(Emitter *emitter, Mnemonic mnemonic, const int32_t *operands, const char *expression) {
    bool dotted = rows[mnemonic].fields[0] == '.';
    const char *fields = rows[mnemonic].fields + dotted;
    uint32_t word = rows[mnemonic].word;
    for (size_t i = 0; fields[i]; i++) word |= field_bits(fields[i], (uint32_t)number_in(fields[i], operands[i]));
    if (mnemonic == POWER_mr) word |= field_bits('b', (uint32_t)number_in('b', operands[1])); // it is an `or`
    emit_integer(emitter, 4, word);
    if (!emitter->listing) return;
    buffer_print(emitter->listing, "\t%s%s", rows[mnemonic].name, dotted ? "." : "");
    print(emitter->listing, fields, operands, expression);
}

// `number` is added to the symbol if there is one, and else to `base` unless that is 0.
static void write_prefixed(Emitter *emitter, Mnemonic mnemonic, int32_t reg, int32_t base, const Symbol *symbol,
                           int64_t number) {
    const char *fields = rows[mnemonic].fields;
    bool linked = symbol && symbol->linkage != LINKAGE_LOCAL;
    uint64_t bits = symbol ? 0 : (uint64_t)number;
    emit_unbroken(emitter, 8, POWER_BLOCK_BYTES);
    if (symbol) emit_reference(emitter, linked ? POWER_PREFIXED_LINKED : POWER_PREFIXED, symbol, number);
    emit_integer(emitter, 4,
                 (fields[1] == 'L' ? PREFIX_LOAD : PREFIX_MODIFIED) | (symbol ? PREFIX_RELATIVE : 0) |
                     (bits >> 16 & 0x3ffff));
    emit_integer(emitter, 4,
                 rows[mnemonic].word | field_bits(*fields, (uint32_t)number_in(*fields, reg)) |
                     field_bits('a', (uint32_t)number_in('a', base)) | (bits & 0xffff));
    Buffer *text = emitter->listing;
    if (!text) return;
    buffer_print(text, "\t%s ", rows[mnemonic].name);
    print_register(text, *fields, reg);
    if (symbol)
        buffer_print(text, ", %s%+" PRId64 "%s@pcrel\n", assembly_name(emitter->module->scratch, symbol), number,
                     linked ? "@got" : "");
    else if (base)
        buffer_print(text, ", %" PRId64 "(%%r%d)\n", number, base - R0);
    else
        buffer_print(text, ", %" PRId64 "\n", number);
}

static bool suits_prefix(const Emitter *emitter, int64_t number) {
    return POWER_SINCE(emitter, 10) && fits_signed(number, 34);
}

void power_number(Emitter *emitter, int32_t to, int64_t number) {
    int32_t low = (int32_t)(number & 0xffff), middle = (int32_t)((uint64_t)number >> 16 & 0xffff);
    if (fits_signed(number, 16)) {
        POWER(emitter, li, to, (int32_t)number);
        return;
    }
    if (low && suits_prefix(emitter, number)) {
        write_prefixed(emitter, POWER_pli, to, 0, NULL, number);
        return;
    }
    if (fits_signed(number, 32)) {
        POWER(emitter, lis, to, (int32_t)((number - low) / 0x10000));
    } else {
        int64_t upper = (number - (number & 0xffffffff)) / 0x100000000;
        power_number(emitter, to, upper);
        if (upper) POWER(emitter, rldicr, to, to, 32, 31);
        if (middle) POWER(emitter, oris, to, to, middle);
    }
    if (low) POWER(emitter, ori, to, to, low);
}

void power_symbol(Emitter *emitter, int32_t to, const Symbol *symbol, int64_t offset) {
    bool linked = symbol->linkage != LINKAGE_LOCAL;
    if (POWER_SINCE(emitter, 10)) {
        write_prefixed(emitter, linked ? POWER_pld : POWER_pla, to, 0, symbol, offset);
        return;
    }
    Arena *scratch = emitter->module->scratch;
    for (int low = 0; low < 2; low++) {
        const char *text = emitter->listing
                               ? arena_format(scratch, "%s%+" PRId64 "@%s@%s", assembly_name(scratch, symbol), offset,
                                              linked ? "got" : "toc", low ? "l" : "ha")
                               : NULL;
        emit_reference(emitter, (linked ? POWER_LINKED_HIGH : POWER_DATA_HIGH) + low, symbol, offset);
        if (low && linked)
            power_write(emitter, POWER_ld, (int32_t[]){to, 0, to}, text);
        else
            power_write(emitter, low ? POWER_addi : POWER_addis, (int32_t[]){to, low ? to : TOC, 0}, text);
    }
}

void power_load_pooled(Emitter *emitter, int32_t to, const uint8_t *bytes, size_t size) {
    int64_t offset = emit_constant(emitter, bytes, size);
    Mnemonic load = size == 4 ? POWER_lfs : size == 8 ? POWER_lfd : POWER_SINCE(emitter, 9) ? POWER_lxv : POWER_lvx;
    if (POWER_SINCE(emitter, 10)) {
        write_prefixed(emitter, load + PREFIXED, to, 0, emitter->pool, offset);
        return;
    }
    power_symbol(emitter, R11, emitter->pool, offset);
    power_access(emitter, load, to, (PowerAddress){R11, 0, 0});
}

static int32_t index_of(Emitter *emitter, PowerAddress address) {
    if (address.index) return address.index;
    power_number(emitter, R0, address.offset);
    return R0;
}

void power_sum(Emitter *emitter, int32_t to, PowerAddress address) {
    if (!address.index && fits_signed(address.offset, 16))
        POWER(emitter, addi, to, address.base, (int32_t)address.offset);
    else if (!address.index && suits_prefix(emitter, address.offset))
        write_prefixed(emitter, POWER_pla, to, address.base, NULL, address.offset);
    else
        POWER(emitter, add, to, address.base, index_of(emitter, address));
}

void power_access(Emitter *emitter, Mnemonic mnemonic, int32_t reg, PowerAddress address) {
    char field = rows[mnemonic].fields[1];
    if (is_displacement(field)) {
        if (!address.index && fits_signed(address.offset, 16) && address.offset % (1 << 2 * (field - 'D')) == 0) {
            power_write(emitter, mnemonic, (int32_t[]){reg, (int32_t)address.offset, address.base}, NULL);
            return;
        }
        if (!address.index && suits_prefix(emitter, address.offset)) {
            write_prefixed(emitter, mnemonic + PREFIXED, reg, address.base, NULL, address.offset);
            return;
        }
        mnemonic += INDEXED;
    }
    bool alone = !address.index && !address.offset;
    int32_t operands[] = {reg, alone ? 0 : address.base, alone ? address.base : index_of(emitter, address)};
    power_write(emitter, mnemonic, operands + (mnemonic == POWER_dcbt), NULL);
}

// What moves less than a register works on its left half, and before power9 a whole one travels with its halves
// swapped.
void power_load_vector(Emitter *emitter, int32_t to, int bytes, PowerAddress address) {
    if (bytes == 8) {
        power_access(emitter, POWER_lxvdsx, to, address);
    } else if (bytes == 2) {
        power_access(emitter, POWER_lhz, R11, address);
        POWER(emitter, mtvsrd, to, R11);
        POWER(emitter, xxpermdi, to, to, to, 2);
    } else if (POWER_SINCE(emitter, 9)) {
        power_access(emitter, bytes == 4 ? POWER_lxvwsx : POWER_lxv, to, address);
    } else {
        power_access(emitter, bytes == 4 ? POWER_lxsiwzx : POWER_lxvd2x, to, address);
        POWER(emitter, xxpermdi, to, to, to, 2);
    }
}

void power_store_vector(Emitter *emitter, int32_t from, int bytes, PowerAddress address) {
    if (bytes == VECTOR_BYTES && POWER_SINCE(emitter, 9)) {
        power_access(emitter, POWER_stxv, from, address);
        return;
    }
    POWER(emitter, xxpermdi, V0, from, from, 2);
    if (bytes == 2) {
        POWER(emitter, mfvsrd, R11, V0);
        power_access(emitter, POWER_sth, R11, address);
    } else {
        power_access(emitter, bytes == 4 ? POWER_stxsiwx : bytes == 8 ? POWER_stxsdx : POWER_stxvd2x, V0, address);
    }
}
