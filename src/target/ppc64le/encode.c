// Walks an op's `encoding`; see `encoding.h`.
#include "target/ppc64le/encoding.h"

#include "base/integer.h"

// An op with no steps only gives its tied register another type.
static const struct {
    const Step *steps;
} encodings[PPC64LE_OP_COUNT] = {
#include "ppc64le_encoding.inc"
};

typedef struct Walk {
    Emitter *emitter;
    const Instruction *instruction;
    const Type *key;
    bool when; // a terminator goes to `target`
    Label target;
} Walk;

static _Noreturn void refuse(const Walk *walk) { fail_to_encode(walk->emitter, walk->instruction->value->op); }

static int32_t register_of(const Walk *walk, const Operand *operand) {
    if (operand->reg == NO_REGISTER) refuse(walk);
    return IN(operand->reg);
}

static int32_t resolve(const Walk *walk, int32_t source) {
    const Instruction *instruction = walk->instruction;
    if (source < X) return source;
    if (source <= W) return register_of(walk, &instruction->operands[source - X]);
    if (source <= T) return IN(source == R ? instruction->results[0] : instruction->temporaries[0]);
    const Value *value = instruction->value;
    int32_t number = value->op->attribute_count ? (int32_t)value->attributes[0].integer : 0;
    int32_t bytes = lane_bytes(walk->key);
    switch (source) {
    case N_BACK: return -number & 63;
    case N_LAST: return 63 - number;
    case N_ABOVE: return 64 - 8 * bytes + number;
    case ABOVE: return 64 - 8 * bytes;
    case LANE_BYTES: return bytes;
    case LANE_START: return number * bytes;
    case LANE_FIRST: return VECTOR_BYTES - (number + 1) * bytes;
    case LANE_WORD: return (8 - number * bytes) & (VECTOR_BYTES - 1);
    case HALF_FIRST: return VECTOR_BYTES - register_bytes(walk->key) / 2;
    default: return number;
    }
}

static PowerAddress address_of(const Walk *walk, const Operand *operand) {
    const Value *form = operand->value;
    if (operand->reg != NO_REGISTER) return (PowerAddress){IN(operand->reg), 0, 0};
    if (value_is(form, PPC64LE_SP)) return (PowerAddress){SP, 0, form->attributes[0].integer};
    if (value_is(form, PPC64LE_AT_INDEX))
        return (PowerAddress){register_of(walk, &operand->parts[0]), register_of(walk, &operand->parts[1]), 0};
    if (!value_is(form, PPC64LE_AT)) refuse(walk);
    PowerAddress address = address_of(walk, operand->parts);
    if (address.index) refuse(walk);
    address.offset += form->attributes[0].integer;
    return address;
}

static int64_t signed_attribute(const Value *value) {
    return sign_extended(value->attributes[0].bits, 8 * register_bytes(value->type));
}

static void compare(const Walk *walk) {
    static const Mnemonic integers[2][2][2] = {{{POWER_cmplw, POWER_cmpld}, {POWER_cmpw, POWER_cmpd}},
                                               {{POWER_cmplwi, POWER_cmpldi}, {POWER_cmpwi, POWER_cmpdi}}};
    const Operand *right = &walk->instruction->operands[1];
    bool immediate = right->reg == NO_REGISTER && value_is(right->value, PPC64LE_IMM);
    int32_t x = resolve(walk, X), y = immediate ? (int32_t)signed_attribute(right->value) : resolve(walk, Y);
    if (element_is_float(walk->key->element))
        POWER(walk->emitter, fcmpu, 0, x, y);
    else
        power_write(walk->emitter,
                    integers[immediate][element_is_signed(walk->key->element)][lane_bytes(walk->key) == 8],
                    (int32_t[]){x, y}, NULL);
}

static void load_constant(const Walk *walk, int32_t to) {
    const Value *value = walk->instruction->value;
    if (value_is(value, PPC64LE_ICONST))
        power_number(walk->emitter, to, signed_attribute(value));
    else
        power_symbol(walk->emitter, to, value->attributes[0].symbol, 0);
}

static void load_form(const Walk *walk, int32_t to) {
    const Operand *form = walk->instruction->operands;
    if (form->reg != NO_REGISTER) refuse(walk);
    const Value *value = form->value;
    const Type *type = value->type;
    uint8_t bytes[VECTOR_BYTES] = {0};
    size_t size = (size_t)lane_bytes(type), step = element_bytes(type->element);
    for (size_t lane = 0; lane < (size_t)type->lanes; lane++) {
        uint64_t bits = value_is(value, PPC64LE_POOL_LITERAL)
                            ? read_integer(value->attributes[0].data->bytes + lane * step, step, false)
                            : value->attributes[0].bits;
        write_integer(bytes + lane * size, size, false, type->element == ELEMENT_BOOL && bits ? UINT64_MAX : bits);
    }
    power_load_pooled(walk->emitter, to, bytes, type->kind == TYPE_VECTOR ? VECTOR_BYTES : size);
}

// `vperm` counts the bytes of its two operands from the left, and lanes count from the right.
static void load_order(const Walk *walk, int32_t to) {
    const Value *value = walk->instruction->value;
    uint64_t size = (uint64_t)lane_bytes(walk->key), lanes = (uint64_t)walk->key->lanes;
    uint8_t bytes[VECTOR_BYTES] = {0};
    for (uint64_t i = 0; i < lanes * size; i++) {
        uint64_t lane = value_is(value, PPC64LE_VSHUFFLE) ? (uint64_t)value->attributes[0].list->items[i / size]
                                                          : i / size ^ value->attributes[0].bits;
        bytes[i] = (uint8_t)(~((lane & lanes ? VECTOR_BYTES : 0) + lane % lanes * size + i % size) & 31);
    }
    power_load_pooled(walk->emitter, to, bytes, VECTOR_BYTES);
}

static bool is_zero_form(const Walk *walk, int32_t source) {
    if (source < X || source > W) return false;
    const Operand *operand = &walk->instruction->operands[source - X];
    return operand->reg == NO_REGISTER && value_is(operand->value, PPC64LE_ZERO);
}

static void take_step(const Walk *walk, const Step *step) {
    Emitter *emitter = walk->emitter;
    const Type *chooser = step->by_result ? walk->instruction->value->type : walk->key;
    Mnemonic mnemonic = (Mnemonic)step->mnemonics[__builtin_ctz((unsigned)lane_bytes(chooser))];
    int32_t operands[POWER_MAX_OPERANDS];
    for (size_t i = 0; i < POWER_MAX_OPERANDS; i++) {
        bool zero = mnemonic == POWER_isel && i == 1 && is_zero_form(walk, step->operands[i]);
        operands[i] = zero ? 0 : resolve(walk, step->operands[i]);
    }
    switch (step->kind) {
    case STEP_ACCESS: power_access(emitter, mnemonic, *operands, address_of(walk, walk->instruction->operands)); break;
    case STEP_LOAD:
        power_load_vector(emitter, *operands, register_bytes(walk->key), address_of(walk, walk->instruction->operands));
        break;
    case STEP_STORE:
        power_store_vector(emitter, *operands, register_bytes(walk->key),
                           address_of(walk, walk->instruction->operands));
        break;
    case STEP_ADDRESS: power_sum(emitter, *operands, address_of(walk, walk->instruction->operands)); break;
    case STEP_COMPARE: compare(walk); break;
    case STEP_JUMP: power_jump_if(emitter, walk->when ? IF_SET : IF_CLEAR, *operands, walk->target); break;
    case STEP_CONSTANT: load_constant(walk, *operands); break;
    case STEP_POOLED: load_form(walk, *operands); break;
    case STEP_ORDER: load_order(walk, *operands); break;
    default: power_write(emitter, mnemonic, operands, NULL);
    }
}

static const Type *key_of(Module *module, const Instruction *instruction) {
    const Value *value = instruction->value;
    bool touches_memory = value->op->flags & (OP_FLAG_READS | OP_FLAG_WRITES);
    if (value->operand_count && !touches_memory) return instruction->operands[0].value->type;
    if (value->type->kind != TYPE_VOID) return value->type;
    return value->operand_count > 1 ? instruction->operands[1].value->type : type_scalar(module, ELEMENT_PTR);
}

void power_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target) {
    Walk walk = {emitter, instruction, key_of(emitter->module, instruction), when, target};
    uint64_t features = emitter->module->traits.features;
    for (const Step *step = encodings[instruction->value->op->code - OP_COUNT].steps; step && step->kind; step++)
        if (!(step->needs & ~features) && !(step->lacks & features)) take_step(&walk, step);
}

void power_encode(Emitter *emitter, const Instruction *instruction) { power_branch(emitter, instruction, false, 0); }
