// Follows an op's `encoding` (see `encoding.h`). One walk over an instruction's text gives both its word and its line.
#include "target/arm64/encode.h"

#include "arm64_ops.h"
#include "base/integer.h"
#include "target/arm64/encoding.h"

#include <inttypes.h>

// An op with no steps only gives its tied register another type.
static const struct {
    const EncodingStep *steps;
} encodings[ARM64_OP_COUNT] = {
#include "arm64_encoding.inc"
};

typedef struct Walk {
    Emitter *emitter;
    const Instruction *instruction;
    uint32_t base; // P
    bool when;     // of a jump among the steps
    Label target;
} Walk;

// An instruction while it is put together.
typedef struct Draft {
    StepKind kind;
    uint32_t word;
    Buffer *line;        // null without a listing
    uint32_t lane_order; // the smallest so far, as a power of two in bytes
    bool wide;           // it names an `x` register
} Draft;

#define PRINT(draft, ...) ((draft)->line ? buffer_print((draft)->line, __VA_ARGS__) : (void)0)

static _Noreturn void refuse(const Walk *walk) { fail_to_encode(walk->emitter, walk->instruction->value->op); }

static uint32_t register_of(const Walk *walk, const Operand *source) {
    if (source->reg == NO_REGISTER) refuse(walk);
    return (uint32_t)register_number(source->reg);
}

static uint32_t lane_order(const Type *type) { return (uint32_t)__builtin_ctz((unsigned)lane_bytes(type)); }
static uint32_t small_attribute(const Value *value) {
    return value->op->attribute_count ? (uint32_t)value->attributes[0].integer : 0;
}

static const Type *result_type(const Value *value) {
    return value->type->kind == TYPE_STRUCT ? value->type->fields[0] : value->type;
}

// The low bits of `bits` that make one lane, repeated to fill 64.
static uint64_t repeated(const Type *type, uint64_t bits) {
    int width = 8 * lane_bytes(type);
    bits &= UINT64_MAX >> (64 - width);
    for (; width < 64; width *= 2) bits |= bits << width;
    return bits;
}

// ---- One instruction

static void name_register(Draft *draft, Register reg, const Type *type, char next) {
    uint32_t order = lane_order(type);
    int number = register_number(reg);
    if (register_class(reg) == CLASS_GENERAL) {
        draft->wide |= order == 3;
        PRINT(draft, "%c%d", order == 3 ? 'x' : 'w', number);
        return;
    }
    if (order < draft->lane_order) draft->lane_order = order;
    char size = "bhsd"[order];
    if (next == '[')
        PRINT(draft, "v%d.%c", number, size);
    else if (type->kind == TYPE_SCALAR)
        PRINT(draft, "%c%d", size, number);
    else
        PRINT(draft, "v%d.%d%c", number, (next == '/' ? 8 : 16) >> order, size);
}

// Picks the lane that an instruction takes its factor from.
static uint32_t factor_lane(uint32_t index, uint32_t order) {
    uint32_t words = index << (order == 3);
    return (uint32_t)(order == 3) << 22 | words % 2 << 21 | words / 2 << 11;
}

// A form in the place of Y turns the instruction into a neighbour of it.
static void put_form(const Walk *walk, Draft *draft, const Operand *form) {
    const Value *value = form->value;
    int code = value->op->code;
    uint32_t number = small_attribute(value);
    if (code == ARM64_IMM && draft->kind == ARITHMETIC) {
        draft->word ^= 0x1a000000 | (number >> 12 ? 1 << 22 | number >> 2 : number << 10);
        PRINT(draft, "#%u", number);
    } else if (code == ARM64_BITMASK && draft->kind == LOGICAL) {
        uint64_t pattern = repeated(value->type, value->attributes[0].bits);
        draft->word ^= 0x18000000 | arm64_bitmask(pattern);
        PRINT(draft, "#%#" PRIx64, draft->wide ? pattern : (uint32_t)pattern);
    } else if (code >= ARM64_LSL && code <= ARM64_ASR && (draft->kind == ARITHMETIC || draft->kind == LOGICAL)) {
        draft->word |= (uint32_t)(code - ARM64_LSL) << 22 | register_of(walk, form->parts) << 16 | number << 10;
        name_register(draft, form->parts->reg, value->type, 0);
        PRINT(draft, ", %s #%u", value->op->name, number);
    } else if (code >= ARM64_UXTB_OPERAND && code <= ARM64_SXTW_OPERAND && draft->kind == ARITHMETIC) {
        uint32_t option = (uint32_t)(code >= ARM64_SXTB_OPERAND) << 2 | lane_order(form->parts->value->type);
        draft->word |= 1 << 21 | register_of(walk, form->parts) << 16 | option << 13;
        PRINT(draft, "w%d, %.4s", form->parts->reg, value->op->name);
    } else if ((code == ARM64_BY_SCALAR || code == ARM64_BY_LANE) && draft->kind == MULTIPLY_ADD) {
        uint32_t subtracts = draft->word >> 23 & 1;
        draft->word = 0x4f801000 | (draft->word & 0x3ff) | subtracts << 14 |
                      factor_lane(number, lane_order(value->type)) | register_of(walk, form->parts) << 16;
        name_register(draft, form->parts->reg, value->type, '[');
        PRINT(draft, "[%u]", number);
    } else {
        refuse(walk);
    }
}

// `letter` points into the text.
static void put_register(const Walk *walk, Draft *draft, const char *letter, char field) {
    const Instruction *instruction = walk->instruction;
    const Type *type = result_type(instruction->value);
    Register reg = *letter == 'R'   ? instruction->results[0]
                   : *letter == 'T' ? instruction->temporaries[0]
                                    : (Register)walk->base;
    if (*letter >= 'W') {
        const Operand *source = &instruction->operands[*letter == 'W' ? 3 : *letter - 'X'];
        if (source->reg == NO_REGISTER) {
            if (*letter != 'Y') refuse(walk);
            put_form(walk, draft, source);
            return;
        }
        reg = source->reg;
        type = source->value->type;
    }
    draft->word |= (uint32_t)register_number(reg) << (field == 'd' ? 0 : field == 'n' ? 5 : field == 'a' ? 10 : 16);
    if (letter[-1] >= 'a' && letter[-1] <= 'z')
        PRINT(draft, "%d", register_number(reg));
    else
        name_register(draft, reg, type, letter[1]);
}

static uint32_t sizing_bits(const Draft *draft, const Value *value) {
    uint32_t wide = (uint32_t)draft->wide << 31, order = draft->lane_order, number = small_attribute(value);
    uint32_t bitfield = wide | wide >> 9, last = draft->wide ? 63 : 31;
    switch (draft->kind) {
    case SHIFT_LEFT: return bitfield | (-number & last) << 16 | (last - number) << 10;
    case SHIFT_RIGHT: return bitfield | number << 16 | (uint32_t)(value->type->lane_bits - 1) << 10;
    case ROTATE: return bitfield | number << 10;
    case FLOAT:
    case MULTIPLY_ADD: return wide | (uint32_t)(order == 3) << 22;
    case LANES: return order << 22;
    case LANES_LEFT: return ((8U << order) + number) << 16;
    case LANES_RIGHT: return ((16U << order) - number) << 16;
    case ELEMENT: return (2 * number + 1) << order << 16;
    case ONE_LANE: return factor_lane(number, order);
    default: return wide;
    }
}

static void emit_instruction(const Walk *walk, const EncodingStep *step) {
    Emitter *emitter = walk->emitter;
    const Value *value = walk->instruction->value;
    if (step->features & ~emitter->module->traits.features) refuse(walk);
    Buffer line = {.arena = emitter->module->scratch};
    Draft draft = {.kind = step->kind,
                   .word = step->vector_word && value->type->kind == TYPE_VECTOR ? step->vector_word : step->word,
                   .line = emitter->listing ? &line : NULL,
                   .lane_order = 3};
    const char *field = step->fields ? step->fields : "dnma";
    for (const char *at = step->text; *at; at++) {
        if (*at == 'A')
            PRINT(&draft, "%u", small_attribute(value));
        else if (*at == 'B')
            PRINT(&draft, "%u", (uint32_t)value->type->lane_bits - small_attribute(value));
        else if (*at >= 'P' && *at <= 'Z')
            put_register(walk, &draft, at, *field++);
        else if (draft.line && *at != '/')
            buffer_append_byte(&line, (uint8_t)(*at == '=' ? '#' : *at));
    }
    ARM64_EMIT(emitter, draft.word | sizing_bits(&draft, value), "%s", buffer_string(&line));
}

// ---- The other steps

static Arm64Address address_of(const Walk *walk, const Operand *source) {
    if (source->reg != NO_REGISTER) return (Arm64Address){.base = source->reg};
    const Value *form = source->value;
    if (value_is(form, ARM64_SP)) return (Arm64Address){.base = ARM64_STACK, .offset = form->attributes[0].integer};
    if (value_is(form, ARM64_AT_INDEX))
        return (Arm64Address){.base = register_of(walk, &source->parts[0]),
                              .indexed = true,
                              .index = register_of(walk, &source->parts[1]),
                              .shift = small_attribute(form)};
    if (!value_is(form, ARM64_AT)) refuse(walk);
    Arm64Address address = address_of(walk, source->parts);
    if (address.indexed) refuse(walk);
    address.offset += form->attributes[0].integer;
    return address;
}

static uint32_t base_of(const Walk *walk) {
    Arm64Address address = address_of(walk, walk->instruction->operands);
    if (!address.indexed && !address.offset && address.base != ARM64_STACK) return address.base;
    arm64_address(walk->emitter, ARM64_SCRATCH, address);
    return ARM64_SCRATCH;
}

static Arm64Transfer transfer_of(const Walk *walk, const EncodingStep *step) {
    const Instruction *instruction = walk->instruction;
    const Operand *operands = instruction->operands;
    Arm64Address address = address_of(walk, operands);
    if (step->kind == STORE) {
        register_of(walk, &operands[1]);
        return (Arm64Transfer){ARM64_STORE, operands[1].reg, register_bytes(operands[1].value->type), address};
    }
    return (Arm64Transfer){step->kind == LOAD ? ARM64_LOAD : ARM64_LOAD_SIGNED, instruction->results[0],
                           step->word ? (int)step->word : register_bytes(instruction->value->type), address};
}

// What a step puts in one byte of a vector register.
static uint8_t constant_byte(const Value *value, StepKind kind, int at) {
    const Type *type = value->type;
    const Attribute *attribute = value->attributes;
    int size = lane_bytes(type), lane = at / size % type->lanes, within = at % size;
    bool is_mask = type->element == ELEMENT_BOOL;
    if (value_is(value, ARM64_POOL)) return (uint8_t)(is_mask ? -attribute->bits : attribute->bits >> 8 * within);
    if (value_is(value, ARM64_POOL_LITERAL))
        return (uint8_t)(is_mask ? -(attribute->data->bytes[lane] != 0) : attribute->data->bytes[lane * size + within]);
    int64_t index = attribute->list->items[lane];
    if (kind == SECOND_INDICES && !(index & type->lanes)) return 0xff;
    return (uint8_t)((index & (type->lanes - 1)) * size + within);
}

static void emit_vector_constant(Emitter *emitter, const Value *value, StepKind kind, Register to) {
    uint8_t bytes[16];
    for (int i = 0; i < 16; i++) bytes[i] = constant_byte(value, kind, i);
    arm64_vector_constant(emitter, to, bytes);
}

static void emit_step(Walk *walk, const EncodingStep *step) {
    enum { INTO_LEVEL2 = 2 };
    Emitter *emitter = walk->emitter;
    const Value *value = walk->instruction->value;
    const Operand *operands = walk->instruction->operands;
    Register result = walk->instruction->results[0];
    switch (step->kind) {
    case CONSTANT: arm64_constant(emitter, result, value->attributes[0].bits, register_bytes(value->type) == 8); break;
    case VECTOR_CONSTANT:
        if (operands->reg != NO_REGISTER || operands->value->op->operand_count) refuse(walk);
        emit_vector_constant(emitter, operands->value, step->kind, result);
        break;
    case INDICES:
    case SECOND_INDICES: emit_vector_constant(emitter, value, step->kind, walk->instruction->temporaries[0]); break;
    case LOCAL_ADDRESS: arm64_symbol_address(emitter, result, value->attributes[0].symbol, 0); break;
    case LINKED_ADDRESS: arm64_linked_address(emitter, result, value->attributes[0].symbol); break;
    case ADDRESS: arm64_address(emitter, result, address_of(walk, operands)); break;
    case BASE: walk->base = base_of(walk); break;
    case LOAD:
    case LOAD_SIGNED:
    case STORE: {
        Arm64Transfer transfer = transfer_of(walk, step);
        arm64_access(emitter, transfer.access, transfer.reg, transfer.bytes, transfer.address);
        break;
    }
    case PREFETCH: arm64_access(emitter, ARM64_PREFETCH, INTO_LEVEL2, 8, address_of(walk, operands)); break;
    case JUMP: arm64_jump_if(emitter, step->word ^ !walk->when, walk->target); break;
    case JUMP_IF_ZERO:
        register_of(walk, operands);
        arm64_jump_if_zero(emitter, operands, walk->when, walk->target);
        break;
    default: emit_instruction(walk, step);
    }
}

void arm64_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target) {
    Walk walk = {.emitter = emitter, .instruction = instruction, .when = when, .target = target};
    const EncodingStep *step = encodings[instruction->value->op->code - OP_COUNT].steps;
    for (; step && step->kind != END; step++) emit_step(&walk, step);
}

void arm64_encode(Emitter *emitter, const Instruction *instruction) { arm64_branch(emitter, instruction, false, 0); }

// ---- Two ops in one instruction

// Whether the op is a load or store at an offset from a register.
static bool as_transfer(Emitter *emitter, const Instruction *instruction, Arm64Transfer *transfer) {
    const Value *value = instruction->value;
    const EncodingStep *step = encodings[value->op->code - OP_COUNT].steps;
    if (!step || step->kind < LOAD || step->kind > STORE) return false;
    *transfer = transfer_of(&(Walk){.emitter = emitter, .instruction = instruction}, step);
    return !transfer->address.indexed;
}

// What the op adds to the register in place; 0 if it does something else.
static int64_t step_of(const Instruction *instruction, uint32_t reg) {
    const Value *value = instruction->value;
    if ((!value_is(value, ARM64_IADD) && !value_is(value, ARM64_ISUB)) || register_bytes(value->type) != 8 ||
        instruction->results[0] != reg || instruction->operands[0].reg != reg ||
        !value_is(operand(value, 1), ARM64_IMM))
        return 0;
    int64_t step = small_attribute(operand(value, 1));
    return value_is(value, ARM64_IADD) ? step : -step;
}

bool arm64_encode_both(Emitter *emitter, const Instruction *first, const Instruction *second) {
    Arm64Transfer one, other;
    if (!as_transfer(emitter, first, &one)) return false;
    if (as_transfer(emitter, second, &other)) return arm64_pair(emitter, one, other);
    return arm64_post_index(emitter, one, step_of(second, one.address.base));
}
