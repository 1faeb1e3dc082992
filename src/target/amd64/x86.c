#include "target/amd64/x86.h"

#include "base/array.h"
#include "base/integer.h"

#include <inttypes.h>

static bool fits_byte(int64_t number) { return number >= INT8_MIN && number <= INT8_MAX; }
static unsigned digit_of(const X86Instruction *instruction) { return instruction->opcode / X86_DIGIT(1) & 7; }

X86Register x86_drop_vex(X86Instruction *instruction) {
    X86Operand *operands = instruction->operands;
    instruction->opcode &= ~(uint64_t)X86_VEX;
    instruction->mnemonic++;
    if (operands[0].field != X86_VVVV && operands[1].field != X86_VVVV) return X86_NO_REGISTER;
    X86Register source = operands[1].base;
    if (operands[0].field == X86_VVVV) operands[0].field = X86_RM;
    instruction->count--;
    for (int i = 1; i < instruction->count; i++) operands[i] = operands[i + 1];
    return source;
}

// The instructions that have another name or opcode under EVEX.
static const struct {
    uint32_t vex, evex;
    int vector_bytes; // or 0 for any
    const char *mnemonic;
} renamed[] = {
    {0xf30f7e, 0x660f6e, 0, "vmovq"},          {0x660fd6, 0x660f7e, 0, "vmovq"},
    {0x660fdb, 0x660fdb, 0, "vpandd"},         {0x660fdf, 0x660fdf, 0, "vpandnd"},
    {0x660feb, 0x660feb, 0, "vpord"},          {0x660fef, 0x660fef, 0, "vpxord"},
    {0x663a08, 0x663a08, 0, "vrndscaleps"},    {0x663a09, 0x663a09, 0, "vrndscalepd"},
    {0x663a0a, 0x663a0a, 0, "vrndscaless"},    {0x663a0b, 0x663a0b, 0, "vrndscalesd"},
    {0x663a18, 0x663a18, 32, "vinsertf32x4"},  {0x663a18, 0x663a1a, 64, "vinsertf32x8"},
    {0x663a19, 0x663a19, 32, "vextractf32x4"}, {0x663a19, 0x663a1b, 64, "vextractf32x8"},
};

void x86_extend_vex(X86Instruction *instruction) {
    bool needed = false;
    int widest = 0;
    for (int i = 0; i < instruction->count; i++) {
        const X86Operand *operand = &instruction->operands[i];
        needed |= x86_needs_evex(operand->base, operand->bytes);
        if (operand->bytes > widest) widest = operand->bytes;
    }
    if (!needed) return;
    instruction->opcode ^= X86_VEX | X86_EVEX;
    for (size_t i = 0; i < COUNT_OF(renamed); i++) {
        if ((instruction->opcode & 0xffffff) != renamed[i].vex ||
            (renamed[i].vector_bytes && renamed[i].vector_bytes != widest))
            continue;
        instruction->opcode ^= renamed[i].vex ^ renamed[i].evex;
        instruction->mnemonic = renamed[i].mnemonic;
        return;
    }
}

// ---- Shorter encodings

// Shortens `op rm, immediate` in the one-byte opcode map.
static void shorten_immediate(X86Instruction *instruction, X86Operand *target, X86Operand *immediate) {
    uint32_t code = instruction->opcode & 0xffff;
    uint32_t shorter = code;
    if ((code == 0x81 || code == 0x69) && fits_byte(immediate->number)) {
        shorter = code + 2;
        immediate->bytes = 1;
    } else if ((code == 0x80 || code == 0x81) && !target->memory && target->base == RAX) {
        shorter = digit_of(instruction) << 3 | 4 | (code & 1);
        target->field = X86_IMPLIED;
    } else if ((code | 1) == 0xf7 && !target->memory && target->base == RAX) {
        shorter = 0xa8 | (code & 1);
        target->field = X86_IMPLIED;
    } else if ((code | 1) == 0xc1 && immediate->number == 1) {
        shorter = code + 0x10;
        instruction->count--;
    } else if (code == 0xc7 && !target->memory && target->bytes < 8) {
        shorter = 0xb8;
        target->field = X86_OPCODE;
    }
    instruction->opcode ^= code ^ shorter;
}

void x86_shorten(X86Instruction *instruction) {
    if (instruction->count < 2) return;
    X86Operand *first = &instruction->operands[0];
    X86Operand *last = &instruction->operands[instruction->count - 1];
    if ((instruction->opcode & 0xffffff) == 0x663a15 && !first->memory) { // pextrw to a register
        instruction->opcode ^= 0x3a15 ^ 0x0fc5;
        first->field = X86_REG;
        instruction->operands[1].field = X86_RM;
        return;
    }
    if (last->field == X86_IMMEDIATE) {
        shorten_immediate(instruction, first, last);
        return;
    }
    if (first->field != X86_REG || last->memory) return;
    // Between registers, `mov` and the arithmetic group have a second opcode with the fields exchanged, which is the
    // customary one. So has `vmovaps`, where it lets a high source do with the two-byte VEX prefix.
    uint32_t code = instruction->opcode & 0xffff;
    if ((code & 0xffc6) == 0x02 || code == 0x8b) {
        instruction->opcode -= 2;
    } else if (instruction->opcode == (X86_VEX | 0x0f28) && (last->base & 8) && !(first->base & 8)) {
        instruction->opcode += 1;
    } else {
        return;
    }
    first->field = X86_RM;
    last->field = X86_REG;
}

// ---- Bytes

// The operands of an instruction, sorted into its fields.
typedef struct Fields {
    unsigned reg, vvvv, in_opcode;
    const X86Operand *rm;
    unsigned rex;   // W, R, X and B
    unsigned upper; // a bit for each field whose register is XMM16 or above
    int vector_bytes;
    bool needs_rex;
} Fields;

static Fields gather_fields(const X86Instruction *instruction) {
    Fields fields = {.reg = digit_of(instruction), .rex = instruction->opcode & X86_W ? 8 : 0, .vector_bytes = 16};
    for (int i = 0; i < instruction->count; i++) {
        const X86Operand *operand = &instruction->operands[i];
        if (operand->field >= X86_IMPLIED) continue;
        unsigned number = operand->base & 15;
        if (operand->field == X86_REG) fields.reg = number;
        if (operand->field == X86_VVVV) fields.vvvv = number;
        if (operand->field == X86_OPCODE) fields.in_opcode = number & 7;
        if (operand->field == X86_RM) fields.rm = operand;
        if (operand->field == X86_RM || operand->field == X86_OPCODE) fields.rex |= number >> 3;
        if (operand->memory && operand->index != X86_NO_REGISTER) fields.rex |= (operand->index & 8) >> 2;
        // Without REX, these numbers would name AH to BH.
        if (!operand->memory && operand->bytes == 1 && number >= RSP) fields.needs_rex = true;
        if (operand->bytes > fields.vector_bytes) fields.vector_bytes = operand->bytes;
        if (operand->base >= XMM16 && operand->base <= XMM31) fields.upper |= 1U << operand->field;
    }
    fields.rex |= (fields.reg & 8) >> 1;
    return fields;
}

static void put(X86Code *code, unsigned byte) { code->bytes[code->size++] = (uint8_t)byte; }

static void put_number(X86Code *code, int64_t number, int bytes) {
    write_integer(code->bytes + code->size, (size_t)bytes, false, (uint64_t)number);
    code->size += (size_t)bytes;
}

static void put_prefixes(X86Code *code, uint64_t opcode, const Fields *fields) {
    unsigned prefix = opcode >> 16 & 0xff;
    unsigned escape = opcode >> 8 & 0xff;
    if (!(opcode & (X86_VEX | X86_EVEX))) {
        if (prefix) put(code, prefix);
        if (opcode & X86_LOCK) put(code, 0xf0);
        if (fields->rex || fields->needs_rex) put(code, 0x40 | fields->rex);
        if (escape) put(code, 0x0f);
        if (escape > 0x0f) put(code, escape);
        return;
    }
    unsigned pp = prefix == 0x66 ? 1 : prefix == 0xf3 ? 2 : prefix == 0xf2 ? 3 : 0;
    unsigned map = escape == 0x0f ? 1 : escape == 0x38 ? 2 : 3;
    unsigned length = (unsigned)fields->vector_bytes / 32;
    unsigned tail = (~fields->vvvv & 15) << 3 | (length & 1) << 2 | pp;
    if (opcode & X86_EVEX) {
        unsigned lower = ~fields->upper, rex = fields->rex | (fields->upper >> X86_RM & 1) << 1;
        put(code, 0x62);
        put(code, (~rex & 7) << 5 | (lower >> X86_REG & 1) << 4 | map);
        put(code, (opcode & (X86_W | X86_EVEX_W) ? 0x80 : 0) | tail | 4);
        put(code, length << 5 | (lower >> X86_VVVV & 1) << 3 | (opcode & X86_MASKED ? 1 : 0));
    } else if (map == 1 && !(fields->rex & ~4U)) {
        put(code, 0xc5);
        put(code, (~fields->rex & 4) << 5 | tail);
    } else {
        put(code, 0xc4);
        put(code, (~fields->rex & 7) << 5 | map);
        put(code, (fields->rex & 8) << 4 | tail);
    }
}

// Under EVEX a displacement of one byte counts in steps of the memory's size.
static void put_modrm(X86Code *code, unsigned reg, const X86Operand *rm, bool evex) {
    unsigned middle = (reg & 7) << 3;
    unsigned base = rm->base & 7;
    if (!rm->memory) {
        put(code, 0xc0 | middle | base);
        return;
    }
    if (rm->base == RIP) {
        put(code, middle | RBP);
        code->relative = code->size;
        put_number(code, rm->number, 4);
        return;
    }
    int scale = evex ? __builtin_ctz((unsigned)rm->memory_bytes) : 0;
    // As a base, the low bits of RBP announce a displacement, and those of RSP an index byte.
    bool is_short = !(rm->number & ((1 << scale) - 1)) && fits_byte(rm->number >> scale);
    unsigned mode = rm->base == GOT ? 2 : rm->number == 0 && base != RBP ? 0 : is_short ? 1 : 2;
    bool indexed = rm->index != X86_NO_REGISTER;
    put(code, mode << 6 | middle | (indexed ? RSP : base));
    if (indexed) put(code, (unsigned)rm->shift << 6 | (rm->index & 7) << 3 | base);
    if (!indexed && base == RSP) put(code, RSP << 3 | base);
    if (rm->base == GOT) code->relative = code->size;
    put_number(code, mode == 1 ? rm->number >> scale : rm->number, (int)(mode * mode));
}

X86Code x86_encode(const X86Instruction *instruction) {
    X86Code code = {0};
    Fields fields = gather_fields(instruction);
    put_prefixes(&code, instruction->opcode, &fields);
    put(&code, (instruction->opcode & 0xff) | fields.in_opcode);
    if (fields.rm) put_modrm(&code, fields.reg, fields.rm, instruction->opcode & X86_EVEX);
    if (instruction->count == 0) return code;
    const X86Operand *last = &instruction->operands[instruction->count - 1];
    if (last->field == X86_IS4) put(&code, (last->base & 15) << 4);
    if (last->field == X86_RELATIVE) code.relative = code.size;
    if (last->field >= X86_IMMEDIATE) put_number(&code, last->number, last->bytes);
    return code;
}

// ---- Text

static void print_register(Buffer *text, X86Register number, int bytes) {
    static const char *const names[][4] = {
        {"al", "ax", "eax", "rax"},  {"cl", "cx", "ecx", "rcx"},  {"dl", "dx", "edx", "rdx"},
        {"bl", "bx", "ebx", "rbx"},  {"spl", "sp", "esp", "rsp"}, {"bpl", "bp", "ebp", "rbp"},
        {"sil", "si", "esi", "rsi"}, {"dil", "di", "edi", "rdi"}, {"b", "w", "d", ""},
    };
    int width = __builtin_ctz((unsigned)bytes);
    if (number == RIP) {
        buffer_append_string(text, "%rip");
    } else if (number == GOT) {
        buffer_append_string(text, "%ebp");
    } else if (number == K1) {
        buffer_append_string(text, "%k1");
    } else if (number >= XMM0) {
        buffer_print(text, "%%%cmm%d", "xyz"[bytes / 32], (int)number - XMM0);
    } else if (number >= R8) {
        buffer_print(text, "%%r%d%s", (int)number, names[R8][width]);
    } else {
        buffer_print(text, "%%%s", names[number][width]);
    }
}

static void print_displacement(Buffer *text, const X86Operand *operand, const char *symbol) {
    if (symbol) buffer_append_string(text, symbol);
    if (operand->number) buffer_print(text, symbol ? "%+" PRId64 : "%" PRId64, operand->number);
}

static void print_operand(Buffer *text, const X86Operand *operand, const char *symbol, int address_bytes) {
    if (operand->field == X86_IMMEDIATE) {
        buffer_print(text, "$%" PRId64, operand->number);
    } else if (operand->field == X86_RELATIVE) {
        print_displacement(text, operand, symbol);
    } else if (!operand->memory) {
        print_register(text, operand->base, operand->bytes);
    } else {
        print_displacement(text, operand, symbol);
        buffer_append_byte(text, '(');
        print_register(text, operand->base, address_bytes);
        if (operand->index != X86_NO_REGISTER) {
            buffer_append_byte(text, ',');
            print_register(text, operand->index, address_bytes);
            buffer_print(text, ",%d", 1 << operand->shift);
        }
        buffer_append_byte(text, ')');
    }
}

const char *x86_condition_name(X86Condition condition) {
    static const char *const names[] = {"o",  "no", "b",  "ae", "e",  "ne", "be", "a", "s",
                                        "ns", "p",  "np", "l",  "ge", "le", "g",  "mp"};
    return names[condition];
}

static bool is_indirect_jump(const X86Instruction *instruction) {
    return instruction->opcode == X86_CALL_INDIRECT || instruction->opcode == X86_JUMP_INDIRECT;
}

void x86_print(Buffer *text, const X86Instruction *instruction, const char *symbol, int address_bytes) {
    if (instruction->opcode & X86_LOCK) buffer_append_string(text, "lock ");
    buffer_append_string(text, instruction->mnemonic);
    if (instruction->suffix) buffer_append_string(text, instruction->suffix);
    for (int i = instruction->count; i--;) {
        buffer_append_string(text, i + 1 == instruction->count ? " " : ", ");
        if (is_indirect_jump(instruction)) buffer_append_byte(text, '*');
        print_operand(text, &instruction->operands[i], symbol, address_bytes);
    }
    if (instruction->opcode & X86_MASKED) buffer_append_string(text, "{%k1}");
}
