// Follows an op's `encoding` (see `encoding.h`).
#include "target/riscv64/encode.h"

#include "base/integer.h"
#include "riscv64_ops.h"
#include "target/riscv64/encoding.h"

static const Encoding encodings[RISCV64_OP_COUNT] = {
#include "riscv64_encoding.inc"
};

typedef struct Walk {
    Emitter *emitter;
    const Instruction *instruction;
    int32_t base; // P
    bool when;    // of a jump among the steps
    bool skips;
    Label target, again, end;
} Walk;

static _Noreturn void refuse(const Walk *walk) { fail_to_encode(walk->emitter, walk->instruction->value->op); }

static int32_t register_of(const Walk *walk, const Operand *source) {
    if (source->reg == NO_REGISTER) refuse(walk);
    return source->reg;
}

static int32_t attribute_of(const Value *value, size_t index) {
    return index < value->op->attribute_count ? (int32_t)value->attributes[index].integer : 0;
}

static int32_t resolve_operand(const Walk *walk, size_t index) {
    const Operand *source = &walk->instruction->operands[index];
    if (source->reg != NO_REGISTER) return source->reg;
    if (value_is(source->value, RISCV64_BY_SCALAR)) return register_of(walk, source->parts);
    return value_is(source->value, RISCV64_BY_NUMBER) ? SMALL(attribute_of(source->value, 0)) : ZERO;
}

static int32_t resolve(const Walk *walk, int32_t argument) {
    const Instruction *instruction = walk->instruction;
    const Value *value = instruction->value;
    if (argument < X) return argument;
    if (argument <= W) return resolve_operand(walk, (size_t)(argument - X));
    if (argument <= S) return instruction->results[argument - R];
    if (argument <= U) return instruction->temporaries[argument - T];
    if (argument <= B) return attribute_of(value, (size_t)(argument - A));
    const Type *first = instruction->operands->value->type;
    switch (argument) {
    case P: return walk->base;
    case SMALL_A: return SMALL(attribute_of(value, 0));
    case TO_TOP: return 64 - 8 * register_bytes(first) + attribute_of(value, 0);
    case HALF: return (int32_t)larger(first->lanes, value->type->lanes) / 2;
    default: return SMALL(first->lanes - 1);
    }
}

static RiscvAddress address_of(const Walk *walk, const Operand *source) {
    if (source->reg != NO_REGISTER) return (RiscvAddress){source->reg, 0};
    const Value *form = source->value;
    if (value_is(form, RISCV64_SP)) return (RiscvAddress){SP, form->attributes[0].integer};
    if (!value_is(form, RISCV64_AT)) refuse(walk);
    RiscvAddress address = address_of(walk, source->parts);
    address.offset += form->attributes[0].integer;
    return address;
}

// As integers of the width of the op's lanes.
static void load_table(Emitter *emitter, const Value *value, int32_t to) {
    const Type *type = value->type;
    size_t lanes = (size_t)type->lanes, size = (size_t)type->lane_bits / 8, stored = element_bytes(type->element);
    bool has_indices = value->op->attributes[0].kind == ATTRIBUTE_LIST;
    uint8_t bytes[16];
    for (size_t i = 0; i < lanes; i++)
        write_integer(bytes + i * size, size, false,
                      has_indices ? (uint64_t)value->attributes->list->items[i] & (2 * lanes - 1)
                                  : read_integer(value->attributes->data->bytes + i * stored, stored, false));
    riscv_symbol_address(emitter, T0, emitter->pool, emit_constant(emitter, bytes, lanes * size));
    RISCV(emitter, RV_VLE8 + __builtin_ctz((unsigned)size), to, T0);
}

static void skip_if(Walk *walk, int32_t condition, int32_t x, int32_t y) {
    walk->skips = true;
    walk->end = label_create(walk->emitter);
    riscv_jump_if(walk->emitter, condition, x, y, walk->end);
}

// Cores turn a branch over one instruction into a conditional move.
static void pick(Walk *walk, const int32_t *arguments) {
    Register result = walk->instruction->results[0];
    bool has_first = result == arguments[3];
    skip_if(walk, arguments[0] ^ !has_first, arguments[1], arguments[2]);
    riscv_move(walk->emitter, walk->instruction->value->type, in_register(result),
               in_register((Register)arguments[has_first ? 4 : 3]));
}

static void multiply_add(const Walk *walk, int mnemonic) {
    const Operand *operands = walk->instruction->operands;
    int32_t result = walk->instruction->results[0], x = operands[0].reg, z = operands[2].reg;
    RISCV(walk->emitter, mnemonic + (result != z), result, resolve_operand(walk, 1), result == z ? x : z);
}

static void emit_step(Walk *walk, RiscvInstruction step) {
    Emitter *emitter = walk->emitter;
    const Value *value = walk->instruction->value;
    const Operand *operands = walk->instruction->operands;
    int32_t result = walk->instruction->results[0], *arguments = step.arguments;
    for (size_t i = 0; i < COUNT_OF(step.arguments); i++) arguments[i] = resolve(walk, arguments[i]);
    switch (step.mnemonic) {
    case RV_CONSTANT: riscv_constant(emitter, result, value->type, value->attributes[0].bits); break;
    case RV_TABLE: load_table(emitter, value, arguments[0]); break;
    case RV_LOCAL_ADDRESS: riscv_symbol_address(emitter, result, value->attributes[0].symbol, 0); break;
    case RV_LINKED_ADDRESS: riscv_linked_address(emitter, result, value->attributes[0].symbol); break;
    case RV_ADDRESS: riscv_address(emitter, result, address_of(walk, operands)); break;
    case RV_BASE: walk->base = riscv_base(emitter, address_of(walk, operands)); break;
    case RV_LOAD: riscv_load(emitter, result, value->type, address_of(walk, operands)); break;
    case RV_STORE: riscv_store(emitter, arguments[0], operands[1].value->type, address_of(walk, operands)); break;
    case RV_EXTENDING_LOAD: riscv_access(emitter, arguments[0], result, address_of(walk, operands)); break;
    case RV_MULTIPLY_ADD: multiply_add(walk, arguments[0]); break;
    case RV_AGAIN: emit_label(emitter, walk->again = label_create(emitter)); break;
    case RV_JUMP_IF:
        riscv_jump_if(emitter, arguments[0] ^ !walk->when, arguments[1], arguments[2], walk->target);
        break;
    case RV_SKIP_IF: skip_if(walk, arguments[0], arguments[1], arguments[2]); break;
    case RV_REPEAT_IF: riscv_jump_if(emitter, arguments[0], arguments[1], arguments[2], walk->again); break;
    case RV_PICK_IF: pick(walk, arguments); break;
    default: riscv_emit(emitter, step);
    }
}

static const Encoding *encoding_of(const Value *value) { return &encodings[value->op->code - OP_COUNT]; }

// The type that decides the mode, or null.
static const Type *leading_vector(const Value *value, const Operand *operands) {
    const Encoding *encoding = encoding_of(value);
    if (!encoding->steps) return NULL;
    if (value->type->kind == TYPE_VECTOR && encoding->mode != OF_OPERAND) return value->type;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Type *type = (operands ? operands[i].value : operand(value, i))->type;
        if (type->kind == TYPE_VECTOR) return type;
    }
    return NULL;
}

MachineMode riscv_mode_of(const Value *value) {
    const Type *vector = leading_vector(value, NULL);
    return vector ? riscv_mode(vector) : UNKNOWN_MODE;
}

// An address stands first in an op that reaches memory. Other forms stand only where the encoding says.
static void check_forms(const Walk *walk, const Encoding *encoding) {
    const Value *value = walk->instruction->value;
    for (size_t i = 0; i < value->operand_count; i++) {
        const Operand *source = &walk->instruction->operands[i];
        if (source->reg != NO_REGISTER) continue;
        bool is_address = value_is(source->value, RISCV64_AT) || value_is(source->value, RISCV64_SP);
        bool takes_address =
            !i && (value_has(value, OP_FLAG_READS) || value_has(value, OP_FLAG_WRITES) || value_is(value, RISCV64_LEA));
        if (is_address ? !takes_address : !(encoding->forms & OPERAND(i))) refuse(walk);
    }
}

void riscv_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target) {
    const Encoding *encoding = encoding_of(instruction->value);
    const Type *vector = leading_vector(instruction->value, instruction->operands);
    Walk walk = {.emitter = emitter, .instruction = instruction, .when = when, .target = target};
    check_forms(&walk, encoding);
    if (vector && encoding->mode == OF_ANY_WIDTH)
        riscv_set_lanes(emitter, vector);
    else if (vector)
        riscv_set_mode(emitter, riscv_mode(vector));
    for (const RiscvInstruction *step = encoding->steps; step && step->mnemonic != RV_END; step++)
        emit_step(&walk, *step);
    if (walk.skips) emit_label(emitter, walk.end);
}

void riscv_encode(Emitter *emitter, const Instruction *instruction) { riscv_branch(emitter, instruction, false, 0); }
