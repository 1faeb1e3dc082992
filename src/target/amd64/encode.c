// Walks an op's `encoding` (see `encoding.h`), and gives bytes and text from the same X86Instruction.
#include "target/amd64/encode.h"

#include "amd64_ops.h"
#include "base/integer.h"
#include "codegen/assembly_name.h"
#include "target/amd64/encoding.h"

#include <string.h>

typedef struct Encoding {
    const Step *steps;
} Encoding;

// An op with no steps only gives its tied register another type.
static const Encoding encodings[AMD64_OP_COUNT] = {
#include "amd64_encoding.inc"
};

static const Encoding evex_encodings[AMD64_OP_COUNT] = {
#include "amd64_evex.inc"
};

// What fills a slot.
typedef struct Argument {
    unsigned is; // one of Takes, or 0 if the op has no such source
    const Type *type;
    X86Operand operand;
    const Symbol *symbol;
} Argument;

typedef struct Walk {
    Emitter *emitter;
    Argument arguments[SOURCE_COUNT];
    bool has_target, skips, negated; // of a jump among the steps
    Label target;
} Walk;

static void drop_vex(Emitter *emitter, X86Instruction *instruction) {
    X86Register source = x86_drop_vex(instruction);
    X86Operand to = x86_register(X86_REG, instruction->operands[0].base, 16);
    if (source == X86_NO_REGISTER || source == to.base) return;
    amd64_emit(emitter, &(X86Instruction){"movaps", NULL, 0x0f28, 2, {to, x86_register(X86_RM, source, 16)}}, NULL);
}

void amd64_emit(Emitter *emitter, X86Instruction *instruction, const Symbol *symbol) {
    if (instruction->opcode & X86_VEX && !has_vex(emitter)) drop_vex(emitter, instruction);
    if (instruction->opcode & X86_VEX && has_evex(emitter)) x86_extend_vex(instruction);
    x86_shorten(instruction);
    // Only `load_address` and 386's calls reach a symbol that is not local, and they read the global offset table.
    bool is_call = instruction->operands[0].field == X86_RELATIVE, narrow = is_386(emitter);
    bool linked = symbol && !is_call && symbol->linkage != LINKAGE_LOCAL;
    if (emitter->listing) {
        Arena *scratch = emitter->module->scratch;
        const char *suffix = is_call ? "" : narrow ? (linked ? "@GOT" : "@GOTOFF") : linked ? "@GOTPCREL" : "";
        const char *name = symbol ? arena_format(scratch, "%s%s", assembly_name(scratch, symbol), suffix) : NULL;
        buffer_append_byte(emitter->listing, '\t');
        x86_print(emitter->listing, instruction, name, emitter->module->traits.pointer_bytes);
        buffer_append_byte(emitter->listing, '\n');
    }
    X86Code code = x86_encode(instruction);
    if (!symbol) {
        buffer_append(&emitter->code, code.bytes, code.size);
        return;
    }
    // The displacement moves to the relocation. One from the instruction's end then counts from its own place.
    uint8_t *field = code.bytes + code.relative;
    size_t rest = code.size - code.relative;
    int64_t addend = (int32_t)read_integer(field, 4, false) - (narrow && !is_call ? 0 : (int64_t)rest);
    memset(field, 0, 4);
    buffer_append(&emitter->code, code.bytes, code.relative);
    emit_reference(emitter,
                   is_call  ? AMD64_RELOCATION_CALL
                   : linked ? AMD64_RELOCATION_LINKED
                            : AMD64_RELOCATION_DATA,
                   symbol, addend);
    buffer_append(&emitter->code, field, rest);
}

// ---- From operands to arguments

// An argument is written in place, field by field. Copying one that has just been put together stalls the host's
// processor, and would double the time that an instruction takes here.
static void set_argument(Argument *argument, unsigned is, const Type *type, X86Register base, int64_t number) {
    argument->is = is;
    argument->type = type;
    argument->symbol = NULL;
    X86Operand *operand = &argument->operand;
    operand->bytes = operand->shift = operand->memory_bytes = 0;
    operand->memory = is & (TAKES_MEMORY | TAKES_ADDRESS);
    operand->base = base;
    operand->index = X86_NO_REGISTER;
    operand->number = number;
}

static void set_register(Argument *argument, Register reg, const Type *type) {
    X86Register number = (X86Register)(register_number(reg) + (register_class(reg) == CLASS_VECTOR ? XMM0 : RAX));
    set_argument(argument, TAKES_REGISTER, type, number, 0);
}

static void set_immediate(Argument *argument, int64_t number, const Type *type) {
    set_argument(argument, TAKES_IMMEDIATE, type, RAX, number);
}

static void set_symbol(Argument *argument, const Emitter *emitter, Takes is, const Type *type, const Symbol *symbol,
                       int64_t offset) {
    set_argument(argument, is, type, symbol_base(emitter), offset);
    argument->symbol = symbol;
}

// What is shorter than an XMM register is repeated to fill one, since the bitwise instructions read that much.
static void set_pooled(Argument *argument, Emitter *emitter, const Value *form) {
    const Type *type = form->type;
    size_t size = (size_t)larger(register_bytes(type), 16), lanes = (size_t)type->lanes;
    size_t lane_size = (size_t)lane_bytes(type), element_size = element_bytes(type->element);
    uint8_t bytes[64], computed[64];
    const uint8_t *elements = computed;
    bool is_literal = value_is(form, AMD64_POOL_LITERAL);
    if (value_is(form, AMD64_POOL)) lanes = 1;
    if (is_literal)
        elements = form->attributes[0].data->bytes;
    else
        form->op->evaluate(form, NULL, computed, lanes);
    for (size_t lane = 0; lane * lane_size < size; lane++) {
        const uint8_t *element = elements + (lane & (lanes - 1)) * element_size;
        uint64_t bits = read_integer(element, element_size, HOST_IS_BIG_ENDIAN && !is_literal);
        if (type->element == ELEMENT_BOOL && type->kind == TYPE_VECTOR) bits = bits ? UINT64_MAX : 0;
        write_integer(bytes + lane * lane_size, lane_size, false, bits);
    }
    int64_t offset = emit_constant(emitter, bytes, size);
    set_symbol(argument, emitter, TAKES_MEMORY, type, emitter->pool, offset);
}

static void wrap_in_form(Argument *argument, const Operand *form) {
    const Value *value = form->value;
    argument->type = value->type;
    if (value_is(value, AMD64_LOW_PART) || value_is(value, AMD64_HIGH_PART)) {
        argument->is = argument->is != TAKES_REGISTER    ? 0
                       : value_is(value, AMD64_LOW_PART) ? TAKES_REGISTER
                                                         : TAKES_HIGH_PART;
        return;
    }
    X86Operand *address = &argument->operand;
    address->memory = true;
    bool fits = argument->is & (TAKES_REGISTER | TAKES_ADDRESS);
    if (value_is(value, AMD64_AT_INDEX)) {
        Register index = form->parts[1].reg;
        fits &= address->base < RIP && address->index == X86_NO_REGISTER && index != NO_REGISTER && index != RSP;
        address->index = (X86Register)index;
        address->shift = (int)value->attributes[AMD64_AT_INDEX_SHIFT].integer;
    }
    if (!value_is(value, AMD64_MEM)) address->number += value->attributes[0].integer;
    fits &= address->number == (int32_t)address->number;
    argument->is = !fits ? 0 : value_is(value, AMD64_MEM) ? TAKES_MEMORY : TAKES_ADDRESS;
}

// Forms that no instruction can hold give an argument that `is` nothing, and so fits no slot.
static void set_operand(Argument *argument, Emitter *emitter, const Operand *source) {
    const Value *value = source->value;
    if (source->reg != NO_REGISTER) {
        set_register(argument, source->reg, value->type);
        return;
    }
    if (is_pooled(value)) {
        set_pooled(argument, emitter, value);
        return;
    }
    switch (value->op->code) {
    case AMD64_IMM: set_immediate(argument, value->attributes[0].integer, value->type); break;
    case AMD64_RIP: set_symbol(argument, emitter, TAKES_ADDRESS, value->type, value->attributes[0].symbol, 0); break;
    case AMD64_RSP: set_argument(argument, TAKES_ADDRESS, value->type, RSP, value->attributes[0].integer); break;
    default: set_operand(argument, emitter, &source->parts[0]); wrap_in_form(argument, source);
    }
}

// ---- From steps to instructions

static bool fill_immediate(const Slot *slot, const Argument *argument, X86Operand *operand) {
    if (slot->bytes) {
        operand->bytes = slot->bytes;
        operand->number = slot->source == LITERAL ? slot->number : (int64_t)((uint64_t)operand->number << slot->number);
        return true;
    }
    int size = register_bytes(argument->type);
    operand->bytes = slot->exact && size < 4 ? size : 4;
    operand->number = sign_extended((uint64_t)operand->number, 8 * size);
    if (size < 8) return true;
    return slot->zero_extends ? operand->number == (uint32_t)operand->number
                              : operand->number == (int32_t)operand->number;
}

static bool is_in_result(const Walk *walk, const Argument *argument) {
    return argument->is == TAKES_REGISTER && argument->operand.base == walk->arguments[R].operand.base;
}

static Argument sum_argument(const Walk *walk) {
    const Argument *x = &walk->arguments[X], *y = &walk->arguments[Y];
    Argument sum = {TAKES_ADDRESS, walk->arguments[LITERAL].type, x86_memory(x->operand.base, 0), NULL};
    int shift = (int)walk->arguments[A].operand.number;
    if (x->is == TAKES_REGISTER && y->is == TAKES_REGISTER) {
        sum.operand.index = y->operand.base;
        sum.operand.shift = shift;
    } else if (x->is == TAKES_REGISTER && y->is == TAKES_IMMEDIATE && !shift) {
        sum.operand.number = sign_extended((uint64_t)y->operand.number, 32);
    } else {
        sum.is = 0;
    }
    return sum;
}

static bool slot_takes(const Walk *walk, const Slot *slot, const Argument *argument) {
    const Argument *y = &walk->arguments[Y];
    return argument->is & slot->takes && (!slot->tied || is_in_result(walk, argument)) &&
           (!slot->against_zero || (y->is == TAKES_IMMEDIATE && !y->operand.number)) &&
           (!slot->vector_bytes ||
            (argument->type->kind == TYPE_VECTOR && register_bytes(argument->type) == slot->vector_bytes)) &&
           (!slot->destroys_carry || !walk->emitter->carry_is_live);
}

static bool fill_slot(Walk *walk, const Slot *slot, X86Operand *operand) {
    if (slot->source == SUM) walk->arguments[SUM] = sum_argument(walk);
    if (slot->source == FIXED) set_register(&walk->arguments[FIXED], slot->number, walk->arguments[LITERAL].type);
    if (slot->source == MASK)
        set_argument(&walk->arguments[MASK], TAKES_REGISTER, walk->arguments[LITERAL].type, K1, 0);
    const Argument *argument = &walk->arguments[slot->source];
    if (!slot_takes(walk, slot, argument)) return false;
    *operand = argument->operand;
    operand->field = (X86Field)slot->field;
    if (argument->is == TAKES_IMMEDIATE) return fill_immediate(slot, argument, operand);
    if (operand->base == RSP) operand->number += slot->number;
    int size = register_bytes(argument->type);
    if (argument->is == TAKES_HIGH_PART || slot->doubled) size *= 2;
    // A narrow operand that is named as a wider one would be read past its end.
    if (operand->memory) return size >= 4 || slot->exact || slot->one_lane;
    int least = operand->base >= XMM0 ? 16 : slot->exact ? 1 : 4;
    operand->bytes = slot->bytes ? slot->bytes : size > least ? size : least;
    return operand->bytes > 1 || operand->base <= RBX || !is_386(walk->emitter);
}

static const Variant *choose_variant(const Step *step, const Type *key) {
    if (step->kind == STEP_BY_WIDTH) return &step->variants[__builtin_ctz((unsigned)lane_bytes(key))];
    if (step->kind == STEP_BY_FORMAT) return &step->variants[2 * (key->kind == TYPE_SCALAR) + (lane_bytes(key) == 8)];
    return &step->variants[0];
}

static X86Condition choose_condition(const Step *step, const Type *key) {
    return (X86Condition)step->conditions[element_is_signed(key->element)];
}

// A legacy instruction that could take a whole register instead needs its memory aligned, as only the pool is.
static bool needs_alignment(const Step *step, const Slot *slot, const Variant *variant, const Type *type) {
    bool is_vector_op = variant->opcode & VEX || type->kind == TYPE_VECTOR;
    bool reads_scalar = slot->one_lane || (step->kind == STEP_BY_FORMAT && type->kind == TYPE_SCALAR);
    return is_vector_op && slot->takes & TAKES_REGISTER && !reads_scalar;
}

// How much of memory the instruction touches. At an address it stores the key, or one lane of that.
static int count_memory_bytes(const Step *step, const Slot *slot, const Variant *variant, const Argument *argument,
                              const Type *key) {
    if (argument->is == TAKES_ADDRESS) return slot->one_lane ? lane_bytes(key) : register_bytes(key);
    bool reads_register = argument->type->kind == TYPE_SCALAR && needs_alignment(step, slot, variant, argument->type);
    return reads_register ? 16 : register_bytes(argument->type);
}

// Emits the step if it fits the arguments.
static bool try_step(Walk *walk, const Step *step) {
    if (step->kind == STEP_AGAIN) {
        emit_label(walk->emitter, walk->target = label_create(walk->emitter));
        walk->has_target = true;
    }
    if (step->kind == STEP_NOTHING || step->kind == STEP_AGAIN) return true;
    const Type *key = walk->arguments[step->key].type;
    if (step->kind == STEP_JUMP_IF) {
        walk->skips = !walk->has_target;
        if (walk->skips) walk->target = label_create(walk->emitter);
        amd64_jump_if(walk->emitter, (X86Condition)(choose_condition(step, key) ^ walk->negated), walk->target);
        return true;
    }
    const Variant *variant = choose_variant(step, key);
    if (!variant->mnemonic) return false;
    X86Instruction instruction = {.mnemonic = variant->mnemonic, .opcode = variant->opcode & ~(uint64_t)W_GENERAL};
    const Symbol *symbol = NULL;
    for (const Slot *slot = step->slots; slot < step->slots + X86_MAX_OPERANDS && slot->field; slot++) {
        if (slot->scalar_only && key->kind == TYPE_VECTOR) continue;
        X86Operand *operand = &instruction.operands[instruction.count++];
        if (!fill_slot(walk, slot, operand)) return false;
        if (operand->memory) {
            const Argument *argument = &walk->arguments[slot->source];
            symbol = argument->symbol;
            operand->memory_bytes = count_memory_bytes(step, slot, variant, argument, key);
            if (!has_vex(walk->emitter) && symbol != walk->emitter->pool &&
                needs_alignment(step, slot, variant, argument->type))
                return false;
        }
        if (variant->opcode & W_GENERAL && operand->bytes == 8) instruction.opcode |= X86_W;
    }
    if (instruction.opcode & X86_W && is_386(walk->emitter)) return false;
    if (step->kind == STEP_IF) {
        X86Condition condition = choose_condition(step, key);
        instruction.opcode += condition;
        instruction.suffix = x86_condition_name(condition);
    }
    amd64_emit(walk->emitter, &instruction, symbol);
    return true;
}

static void start_walk(Walk *walk, Emitter *emitter) {
    walk->emitter = emitter;
    walk->has_target = walk->skips = walk->negated = false;
    const Type *word = type_scalar(emitter->module, ELEMENT_U32);
    for (int source = 0; source < SOURCE_COUNT; source++) set_argument(&walk->arguments[source], 0, word, RAX, 0);

    set_argument(&walk->arguments[TOP], TAKES_MEMORY, word, RSP, 0);
    set_immediate(&walk->arguments[LITERAL], 0, word);
}

static const Step *choose_steps(const Walk *walk, int code) {
    const Step *evex = has_evex(walk->emitter) ? evex_encodings[code - OP_COUNT].steps : NULL;
    for (const Argument *argument = walk->arguments; evex && argument <= &walk->arguments[T]; argument++)
        if (argument->is == TAKES_REGISTER && x86_needs_evex(argument->operand.base, register_bytes(argument->type)))
            return evex;
    return encodings[code - OP_COUNT].steps;
}

static void walk_steps(Walk *walk, int code) {
    for (const Step *step = choose_steps(walk, code); step && step->kind != STEP_END; step++) {
        bool done = try_step(walk, step);
        for (; step[1].kind == STEP_OR; step += 2) done = done || try_step(walk, step + 2);
        if (!done) fail_to_encode(walk->emitter, module_op(walk->emitter->module, code));
    }
}

static void walk_instruction(Walk *walk, const Instruction *instruction) {
    const Value *value = instruction->value;
    Argument *arguments = walk->arguments;
    for (size_t i = 0; i < value->operand_count; i++)
        set_operand(&arguments[i], walk->emitter, &instruction->operands[i]);
    const Type *type = value->type->kind == TYPE_STRUCT ? value->type->fields[0] : value->type;
    if (type->kind != TYPE_VOID) {
        set_register(&arguments[R], instruction->results[0], type);
        set_register(&arguments[S], instruction->results[1], type);
        set_register(&arguments[T], instruction->temporaries[0], type);
    } else if (value->operand_count) {
        set_register(&arguments[T], instruction->temporaries[0], arguments[value->operand_count - 1].type);
    }
    if (value->op->attribute_count) set_immediate(&arguments[A], value->attributes[0].integer, type);
    if (value_is(value, AMD64_LOAD_ADDRESS))
        set_symbol(&arguments[A], walk->emitter, TAKES_MEMORY, value->type, value->attributes[0].symbol, 0);
    // Encodings expect the tied one of two commutative operands first, and one that is no register second.
    if (value_has(value, OP_FLAG_COMMUTATIVE) && arguments[Y].is == TAKES_REGISTER &&
        (arguments[X].is != TAKES_REGISTER || is_in_result(walk, &arguments[Y]))) {
        Argument first = arguments[X];
        arguments[X] = arguments[Y];
        arguments[Y] = first;
    }
    walk_steps(walk, value->op->code);
}

void amd64_encode(Emitter *emitter, const Instruction *instruction) {
    Walk walk;
    start_walk(&walk, emitter);
    walk_instruction(&walk, instruction);
    if (walk.skips) emit_label(emitter, walk.target);
}

void amd64_branch(Emitter *emitter, const Instruction *instruction, bool when, Label target) {
    Walk walk;
    start_walk(&walk, emitter);
    walk.has_target = true;
    walk.negated = !when;
    walk.target = target;
    walk_instruction(&walk, instruction);
}

void amd64_move(Emitter *emitter, const Type *type, Location to, Location from) {
    static const Step copy_general = WIDE(R, "mov", 0x8b, REG(R), RM(X));
    static const Step copy_vector = ONE("vmovaps", VEX | 0x0f28, REG(R), RM(X));
    bool general = register_class(to.kind == LOCATION_REGISTER ? to.reg : from.reg) == CLASS_GENERAL;
    Walk walk;
    start_walk(&walk, emitter);
    if (to.kind != LOCATION_REGISTER) {
        set_argument(&walk.arguments[X], TAKES_ADDRESS, type_scalar(emitter->module, ELEMENT_PTR), RSP, to.offset);
        // A place on the stack has at least 4 bytes, and not every register of 386 can store fewer.
        bool widens = register_bytes(type) == 1 && is_386(emitter);
        set_register(&walk.arguments[Y], from.reg, widens ? walk.arguments[LITERAL].type : type);
        walk_steps(&walk, general ? AMD64_ISTORE : AMD64_VSTORE);
        return;
    }
    set_register(&walk.arguments[R], to.reg, type);
    if (from.kind == LOCATION_REGISTER) {
        set_register(&walk.arguments[X], from.reg, type);
        try_step(&walk, general ? &copy_general : &copy_vector);
    } else {
        set_argument(&walk.arguments[X], TAKES_MEMORY, type, RSP, from.offset);
        walk_steps(&walk, general ? AMD64_ILOAD : AMD64_VLOAD);
    }
}
