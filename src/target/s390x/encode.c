// Walks an op's `encoding` (see `encoding.h`).
#include "target/s390x/encode.h"

#include "base/integer.h"
#include "s390x_ops.h"
#include "target/s390x/encoding.h"

// An op with no steps only gives its tied register another type.
static const struct {
    const Step *steps;
} encodings[S390X_OP_COUNT] = {
#include "s390x_encoding.inc"
};

typedef struct Source {
    S390xOperand operand;
    const Type *type;
} Source;

typedef struct Walk {
    Emitter *emitter;
    const Value *value;
    Source sources[SOURCE_END - FIRST_SOURCE];
    bool has_target, negated;
    Label target, loop;
} Walk;

static Source *source_of(Walk *walk, int32_t name) { return &walk->sources[name % VIEW]; }
static int logarithm(int bytes) { return __builtin_ctz((unsigned)bytes); }

static S390xOperand typed_number(const Value *value) {
    bool is_mask = value->type->kind == TYPE_VECTOR && value->type->element == ELEMENT_BOOL;
    int64_t number = value->attributes[0].integer;
    return (S390xOperand){S390X_NUMBER, .bytes = lane_bytes(value->type), .number = is_mask ? -number : number};
}

static S390xOperand as_address(S390xOperand operand, S390xKind kind) {
    operand.kind = operand.kind == S390X_MEMORY || operand.kind == S390X_NOTHING ? S390X_NOTHING : kind;
    return operand;
}

// One lane of a constant, all lanes of a literal, or the byte indices of a shuffle.
static S390xOperand pooled(Emitter *emitter, const Value *value) {
    const Type *type = value->type;
    size_t size = (size_t)lane_bytes(type), lanes = (size_t)type->lanes;
    uint8_t bytes[16] = {0};
    bool is_constant = value_is(value, S390X_VCONST);
    if (is_constant) write_integer(bytes, size, true, value->attributes[0].bits);
    for (size_t lane = 0; !is_constant && lane < lanes; lane++) {
        if (value_is(value, S390X_POOL_LITERAL)) {
            uint64_t bits = read_integer(value->attributes[0].data->bytes + lane * size, size, false);
            write_integer(bytes + lane * size, size, true, bits);
            continue;
        }
        size_t index = (size_t)value->attributes[0].list->items[lane];
        for (size_t i = 0; i < size; i++)
            bytes[lane * size + i] = (uint8_t)((index & lanes ? 16 : 0) + index % lanes * size + i);
    }
    // `larl` reaches only even addresses.
    int64_t offset = emit_constant(emitter, bytes, is_constant ? (size_t)larger((int64_t)size, 2) : sizeof bytes);
    return s390x_symbol(emitter->pool, offset);
}

// Forms that no instruction can hold give S390X_NOTHING.
static S390xOperand operand_of(Emitter *emitter, const Operand *source) {
    if (source->reg != NO_REGISTER) return s390x_register(source->reg);
    const Value *value = source->value;
    if (value_is(value, S390X_IMM)) return typed_number(value);
    if (value_is(value, S390X_POOL_LITERAL)) return pooled(emitter, value);
    if (value_is(value, S390X_SP))
        return (S390xOperand){S390X_ADDRESS, S390X_STACK, .number = value->attributes[0].integer};
    S390xOperand address = operand_of(emitter, &source->parts[0]);
    if (address.kind == S390X_NUMBER) return (S390xOperand){0};
    if (value_is(value, S390X_MEM)) return as_address(address, S390X_MEMORY);
    if (value_is(value, S390X_AT_INDEX)) {
        if (address.index || source->parts[1].reg == NO_REGISTER) return (S390xOperand){0};
        address.index = source->parts[1].reg;
    }
    address.number += value->attributes[0].integer;
    return as_address(address, S390X_ADDRESS);
}

// S390X_NOTHING unless the ones are a single run.
static S390xOperand end_of_run(S390xOperand number, bool last) {
    uint64_t bits = (uint64_t)number.number << (64 - 8 * number.bytes);
    if (!bits || ((bits | (bits - 1)) + 1) & bits) return (S390xOperand){0};
    return s390x_number(last ? 63 - __builtin_ctzll(bits) : __builtin_clzll(bits));
}

static S390xOperand resolve(Walk *walk, int32_t name) {
    if (name < FIRST_DISPLACEMENT) return s390x_number(name);
    if (name < FIRST_SOURCE) return s390x_memory(0, name - FIRST_DISPLACEMENT);
    if (name == POOLED && walk->value) return pooled(walk->emitter, walk->value);
    if (name == FACILITY_0 || name == FACILITY_128)
        return s390x_memory(S390X_STACK, walk->emitter->frame->size + (name == FACILITY_0 ? 16 : 32));
    const Source *source = source_of(walk, name);
    switch ((name - FIRST_SOURCE) / VIEW) {
    case AS_ADDRESS:
        if (source->operand.kind == S390X_NUMBER && name != AT(A)) return (S390xOperand){0};
        return as_address(source->operand, S390X_MEMORY);
    case AS_LANE: return s390x_number(logarithm(lane_bytes(source->type)));
    case AS_SIZE: return s390x_number(logarithm(register_bytes(source->type)));
    case AS_SINGLE: return s390x_number(source->type->kind == TYPE_SCALAR ? 8 : 0);
    case AS_HALF_BYTES: return s390x_number(register_bytes(source->type) / 2);
    case AS_HIGH: return s390x_number((int64_t)((uint64_t)source->operand.number >> 32));
    case AS_LOW: return s390x_number((uint32_t)source->operand.number);
    case AS_FIRST_BIT: return end_of_run(source->operand, false);
    case AS_LAST_BIT: return end_of_run(source->operand, true);
    default: return source->operand;
    }
}

static int choose_variant(Walk *walk, const Step *step) {
    if (step->key == R0) return 0;
    const Type *key = source_of(walk, step->key)->type;
    if (step->kind == STEP_BY_SIGN) return 2 * element_is_signed(key->element) + (lane_bytes(key) == 8);
    return logarithm(step->kind == STEP_BY_SIZE ? register_bytes(key) : lane_bytes(key));
}

static int jump_condition(const Walk *walk, const Step *step) { return walk->negated ? step->key ^ ALWAYS : step->key; }

static bool try_step(Walk *walk, const Step *step) {
    Emitter *emitter = walk->emitter;
    switch (step->kind) {
    case STEP_JUMP_IF:
        if (!walk->has_target) walk->target = label_create(emitter);
        s390x_jump_if(emitter, jump_condition(walk, step), walk->target);
        return true;
    case STEP_COMPARE_AND_JUMP: {
        S390xOperand sides[] = {resolve(walk, X), resolve(walk, Y)};
        return s390x_compare_and_jump(emitter, source_of(walk, X)->type, sides, jump_condition(walk, step),
                                      walk->target);
    }
    case STEP_TARGET: emit_label(emitter, walk->target); return true;
    case STEP_LOOP: emit_label(emitter, walk->loop = label_create(emitter)); return true;
    case STEP_REPEAT_IF: s390x_jump_if(emitter, step->key, walk->loop); return true;
    default: {
        S390xOperand operands[S390X_MAX_FIELDS];
        for (size_t i = 0; i < S390X_MAX_FIELDS; i++) operands[i] = resolve(walk, step->operands[i]);
        return s390x_emit(emitter, (S390xMnemonic)step->mnemonics[choose_variant(walk, step)], operands);
    }
    }
}

static void walk_steps(Walk *walk, int code) {
    source_of(walk, R0)->operand = s390x_register(0);
    source_of(walk, R1)->operand = s390x_register(S390X_SCRATCH);
    bool fits = true; // the walk goes on regardless, so that each label that it uses is bound
    for (const Step *step = encodings[code - OP_COUNT].steps; step && step->kind != STEP_END; step++) {
        bool done = try_step(walk, step);
        for (; step[1].kind == STEP_OR; step += 2) done = done || try_step(walk, step + 2);
        if (step->kind == STEP_COMPARE_AND_JUMP && done) return;
        fits &= done || step->kind == STEP_COMPARE_AND_JUMP;
    }
    if (!fits) fail_to_encode(walk->emitter, module_op(walk->emitter->module, code));
}

static S390xOperand first_attribute(const Value *value) {
    switch (value->op->attributes[0].kind) {
    case ATTRIBUTE_NUMBER: return typed_number(value);
    case ATTRIBUTE_SYMBOL: return s390x_symbol(value->attributes[0].symbol, 0);
    default: return s390x_number(value->attributes[0].integer);
    }
}

static void walk_instruction(Walk *walk, const Instruction *instruction) {
    const Value *value = walk->value = instruction->value;
    for (size_t i = 0; i < value->operand_count; i++)
        walk->sources[i] =
            (Source){operand_of(walk->emitter, &instruction->operands[i]), instruction->operands[i].value->type};
    const Type *type = value->type->kind == TYPE_STRUCT ? value->type->fields[0] : value->type;
    for (int i = 0; i < 2; i++) {
        *source_of(walk, R + i) = (Source){s390x_register(instruction->results[i]), type};
        *source_of(walk, T + i) = (Source){s390x_register(instruction->temporaries[i]), type};
    }
    if (value->op->attribute_count) source_of(walk, A)->operand = first_attribute(value);
    // Encodings expect the tied one of two commutative operands first.
    if (value_has(value, OP_FLAG_COMMUTATIVE) && instruction->operands[1].reg == instruction->results[0]) {
        Source first = *source_of(walk, X);
        *source_of(walk, X) = *source_of(walk, Y);
        *source_of(walk, Y) = first;
    }
    walk_steps(walk, value->op->code);
}

void s390x_encode(Emitter *emitter, const Instruction *instruction) {
    walk_instruction(&(Walk){.emitter = emitter}, instruction);
}

void s390x_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target) {
    walk_instruction(&(Walk){.emitter = emitter, .has_target = true, .negated = !when, .target = target}, instruction);
}

void s390x_move(Emitter *emitter, const Type *type, Location to, Location from) {
    bool general = register_class(to.kind == LOCATION_REGISTER ? to.reg : from.reg) == CLASS_GENERAL;
    if (to.kind == LOCATION_REGISTER && from.kind == LOCATION_REGISTER) {
        s390x_emit(emitter, general ? I_lgr : I_vlr,
                   (S390xOperand[]){s390x_register(to.reg), s390x_register(from.reg)});
        return;
    }
    Walk walk = {.emitter = emitter};
    if (to.kind == LOCATION_REGISTER) {
        *source_of(&walk, R) = (Source){s390x_register(to.reg), type};
        *source_of(&walk, X) = (Source){s390x_memory(S390X_STACK, from.offset), type};
        walk_steps(&walk, general ? S390X_ILOAD : S390X_VLOAD);
    } else {
        source_of(&walk, X)->operand = (S390xOperand){S390X_ADDRESS, S390X_STACK, .number = to.offset};
        *source_of(&walk, Y) = (Source){s390x_register(from.reg), type};
        walk_steps(&walk, general ? S390X_ISTORE : S390X_VSTORE);
    }
}
