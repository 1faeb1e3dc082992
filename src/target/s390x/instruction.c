#include "target/s390x/instruction.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"

#include <inttypes.h>

typedef enum FieldKind { END, GENERAL, FLOAT, VECTOR, SIGNED, UNSIGNED, BASED, INDEXED, RELATIVE } FieldKind;

// Bits count from the left, as in the manual. An address has its index at 12, its base at 16, and then a displacement.
typedef struct Field {
    uint8_t kind, position, width;
} Field;

// clang-format off
#define G(position) {GENERAL, position, 4}
#define F(position) {FLOAT, position, 4}
#define V(position) {VECTOR, position, 4}
#define M(position) {UNSIGNED, position, 4}

static const Field
    RR[] = {G(8), G(12), {0}}, RR_MASK[] = {M(8), G(12), {0}}, RRE[] = {G(24), G(28), {0}},
    RRE_FF[] = {F(24), F(28), {0}}, RRE_FG[] = {F(24), G(28), {0}}, RRE_GF[] = {G(24), F(28), {0}},
    RRD[] = {F(16), F(24), F(28), {0}}, RRF[] = {G(24), G(28), G(16), {0}}, RRF_MASK[] = {G(24), G(28), M(16), {0}},
    RRF_ROUND[] = {F(24), M(16), F(28), M(20), {0}}, RRF_SIGNED[] = {G(24), M(16), F(28), {0}},
    RRF_LOGICAL[] = {G(24), M(16), F(28), M(20), {0}}, RRF_FLOAT[] = {F(24), M(16), G(28), M(20), {0}},
    RI[] = {G(8), {SIGNED, 16, 16}, {0}}, RI_LOGICAL[] = {G(8), {UNSIGNED, 16, 16}, {0}},
    RIL[] = {G(8), {SIGNED, 16, 32}, {0}}, RIL_LOGICAL[] = {G(8), {UNSIGNED, 16, 32}, {0}},
    RIL_RELATIVE[] = {G(8), {RELATIVE, 16, 32}, {0}},
    RIE[] = {G(8), G(12), {SIGNED, 16, 16}, {0}}, RIE_MASK[] = {G(8), {SIGNED, 16, 16}, M(12), {0}},
    RIE_ROTATE[] = {G(8), G(12), {UNSIGNED, 16, 8}, {UNSIGNED, 24, 8}, {UNSIGNED, 32, 8}, {0}},
    RX[] = {G(8), {INDEXED, 20, 12}, {0}}, RX_MASK[] = {M(8), {INDEXED, 20, 12}, {0}},
    RX_FLOAT[] = {F(8), {INDEXED, 20, 12}, {0}}, RXE[] = {F(8), {INDEXED, 20, 12}, {0}},
    RXF[] = {F(32), F(8), {INDEXED, 20, 12}, {0}},
    RXY[] = {G(8), {INDEXED, 20, 20}, {0}}, RXY_MASK[] = {M(8), {INDEXED, 20, 20}, {0}},
    RXY_FLOAT[] = {F(8), {INDEXED, 20, 20}, {0}}, RSY[] = {G(8), G(12), {BASED, 20, 20}, {0}},
    S[] = {{BASED, 20, 12}, {0}},
    VRX[] = {V(8), {INDEXED, 20, 12}, {0}}, VRX_MASK[] = {V(8), {INDEXED, 20, 12}, M(32), {0}},
    VRS[] = {V(8), V(12), {BASED, 20, 12}, M(32), {0}}, VRS_VG[] = {V(8), G(12), {BASED, 20, 12}, M(32), {0}},
    VRS_GV[] = {G(8), V(12), {BASED, 20, 12}, M(32), {0}},
    VRI[] = {V(8), {SIGNED, 16, 16}, M(32), {0}}, VRI_LANE[] = {V(8), V(12), {UNSIGNED, 16, 16}, M(32), {0}},
    VRI_RUN[] = {V(8), {UNSIGNED, 16, 8}, {UNSIGNED, 24, 8}, M(32), {0}},
    VRI_SHIFT[] = {V(8), V(12), V(16), {UNSIGNED, 24, 8}, {0}},
    VV[] = {V(8), V(12), {0}}, VV_1[] = {V(8), V(12), M(32), {0}}, VV_2[] = {V(8), V(12), M(32), M(28), {0}},
    VV_3[] = {V(8), V(12), M(32), M(28), M(24), {0}},
    VVV[] = {V(8), V(12), V(16), {0}}, VVV_1[] = {V(8), V(12), V(16), M(32), {0}},
    VVV_2[] = {V(8), V(12), V(16), M(32), M(28), {0}}, VVV_3[] = {V(8), V(12), V(16), M(32), M(28), M(24), {0}},
    VVV_COMPARE[] = {V(8), V(12), V(16), M(32), M(24), {0}},
    VVVV[] = {V(8), V(12), V(16), V(32), {0}}, VVVV_1[] = {V(8), V(12), V(16), V(32), M(20), {0}},
    VVVV_2[] = {V(8), V(12), V(16), V(32), M(28), M(20), {0}};
// clang-format on

typedef struct Row {
    const char *name;
    const Field *fields;
    int bytes;
    uint64_t bits;
} Row;

static const Row rows[] = {
#define ROW(name, format, bits) [I_##name] = {#name, format, (sizeof #bits - sizeof "0x") / 2, bits},
#include "target/s390x/instructions.inc"
#undef ROW
};

// The same with a displacement of 12 bits, in four bytes.
static const uint16_t shorter[COUNT_OF(rows)] = {
    [I_ly] = I_l,   [I_lay] = I_la, [I_sty] = I_st,   [I_sthy] = I_sth, [I_stcy] = I_stc, [I_ay] = I_a,
    [I_sy] = I_s,   [I_ny] = I_n,   [I_oy] = I_o,     [I_xy] = I_x,     [I_cy] = I_c,     [I_cly] = I_cl,
    [I_msy] = I_ms, [I_ldy] = I_ld, [I_stey] = I_ste, [I_stdy] = I_std,
};

static bool is_within(int64_t number, bool is_signed, int width) {
    return ((uint64_t)number + ((uint64_t)is_signed << (width - 1))) >> width == 0;
}

static int64_t extended(const Field *field, const S390xOperand *operand) {
    uint64_t top = UINT64_C(1) << (8 * larger(operand->bytes, 1) - 1), sign = field->kind == SIGNED ? top : 0;
    return (int64_t)((((uint64_t)operand->number & (2 * top - 1)) ^ sign) - sign);
}

static bool fits(const Field *field, const S390xOperand *operand) {
    bool is_register = operand->kind == S390X_REGISTER;
    switch (field->kind) {
    case GENERAL: return is_register && register_class(operand->reg) == CLASS_GENERAL;
    case FLOAT:
        return is_register && register_class(operand->reg) == CLASS_VECTOR && register_number(operand->reg) < 16;
    case VECTOR: return is_register && register_class(operand->reg) == CLASS_VECTOR;
    case SIGNED:
    case UNSIGNED:
        return operand->kind == S390X_NUMBER &&
               is_within(extended(field, operand), field->kind == SIGNED, field->width);
    default: return operand->kind == S390X_MEMORY;
    }
}

static S390xOperand within_reach(Emitter *emitter, const Field *field, S390xOperand address) {
    S390xOperand scratch = s390x_register(S390X_SCRATCH), reached = s390x_memory(S390X_SCRATCH, 0);
    if (address.symbol) {
        S390X_EMIT(emitter, larl, scratch, address);
        return reached;
    }
    if (!is_within(address.number, true, 20)) {
        S390X_EMIT(emitter, lgfi, scratch, s390x_number(address.number));
        reached.index = address.index;
        if (address.index) S390X_EMIT(emitter, la, scratch, reached);
        address = (S390xOperand){S390X_MEMORY, address.reg, .index = S390X_SCRATCH};
    }
    if (is_within(address.number, field->width == 20, field->width) && (field->kind == INDEXED || !address.index))
        return address;
    S390X_EMIT(emitter, lay, scratch, address);
    return s390x_memory(S390X_SCRATCH, 0);
}

// As part of 48 bits.
static uint64_t placed(int position, int width, int64_t number) {
    return ((uint64_t)number & ((UINT64_C(1) << width) - 1)) << (48 - position - width);
}

static uint64_t field_bits(const Field *field, const S390xOperand *operand) {
    int number = register_number(operand->reg);
    switch (field->kind) {
    case RELATIVE: return 0;
    case SIGNED:
    case UNSIGNED: return placed(field->position, field->width, extended(field, operand));
    case BASED:
    case INDEXED:
        return placed(12, 4, operand->index) | placed(16, 4, number) | placed(20, 12, operand->number) |
               placed(32, 8, (int64_t)((uint64_t)operand->number >> 12));
    default: // the fifth bits of vector registers stand together
        return placed(field->position, 4, number) |
               placed(field->position == 32 ? 39 : 34 + field->position / 4, 1, number >> 4);
    }
}

static void print_field(Emitter *emitter, const Field *field, const S390xOperand *operand) {
    Buffer *text = emitter->listing;
    if (field->kind <= VECTOR) {
        buffer_print(text, "%%%c%d", "rfv"[field->kind - GENERAL], register_number(operand->reg));
    } else if (field->kind <= UNSIGNED) {
        buffer_print(text, "%" PRId64, extended(field, operand));
    } else if (field->kind == RELATIVE) {
        buffer_append_string(text, assembly_name(emitter->module->scratch, operand->symbol));
        if (operand->number) buffer_print(text, "%+" PRId64, operand->number);
    } else {
        buffer_print(text, "%" PRId64, operand->number);
        if (operand->index)
            buffer_print(text, "(%%r%d,%%r%d)", operand->index, operand->reg);
        else if (operand->reg)
            buffer_print(text, "(%%r%d)", operand->reg);
    }
}

static void print(Emitter *emitter, S390xMnemonic mnemonic, const S390xOperand *operands) {
    const Row *row = &rows[mnemonic];
    buffer_print(emitter->listing, "\t%s ", row->name);
    for (size_t i = 0; row->fields[i].kind; i++) {
        if (i) buffer_append_byte(emitter->listing, ',');
        print_field(emitter, &row->fields[i], &operands[i]);
    }
    buffer_append_string(emitter->listing, mnemonic == I_lgrl ? "@GOTENT\n" : mnemonic == I_brasl ? "@PLT\n" : "\n");
}

bool s390x_emit(Emitter *emitter, S390xMnemonic mnemonic, const S390xOperand *operands) {
    const Field *fields = rows[mnemonic].fields;
    if (!fields) return false;
    for (size_t i = 0; fields[i].kind; i++)
        if (!fits(&fields[i], &operands[i])) return false;
    S390xOperand final[S390X_MAX_FIELDS] = {0};
    uint64_t bits = 0;
    for (size_t i = 0; fields[i].kind; i++) {
        bool is_address = fields[i].kind == BASED || fields[i].kind == INDEXED;
        final[i] = is_address ? within_reach(emitter, &fields[i], operands[i]) : operands[i];
        if (is_address && shorter[mnemonic] && is_within(final[i].number, false, 12))
            mnemonic = (S390xMnemonic)shorter[mnemonic];
        bits |= field_bits(&fields[i], &final[i]);
    }
    if (emitter->listing) print(emitter, mnemonic, final);
    const Row *row = &rows[mnemonic];
    bits = bits >> (48 - 8 * row->bytes) | row->bits;
    if (fields != RIL_RELATIVE) {
        emit_integer(emitter, (size_t)row->bytes, bits);
        return true;
    }
    // The distance counts from the instruction, and a relocation from its field.
    emit_integer(emitter, 2, bits >> 32);
    int kind = mnemonic == I_lgrl    ? S390X_RELOCATION_LINKED
               : mnemonic == I_brasl ? S390X_RELOCATION_CALL
                                     : S390X_RELOCATION_DATA;
    emit_reference(emitter, kind, final[1].symbol, final[1].number + 2);
    emit_integer(emitter, 4, 0);
    return true;
}
