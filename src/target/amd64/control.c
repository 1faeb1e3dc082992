// Jumps, calls and stack frames.
//
// Code that was compiled for SSE runs slowly while the upper halves of the YMM or ZMM registers are in use. So
// `vzeroupper` comes before each way out of the module, unless so wide a vector travels that way, and never at a direct
// call of its own functions.
//
// 386 has no addresses relative to the instruction, so a function that names a symbol keeps the address of the global
// offset table in EBP. It returns a float on the x87 stack, but to a direct caller of a local function in XMM0.
#include "target/amd64/encode.h"

#include "base/integer.h"
#include "codegen/calls.h"

#include <string.h>

void amd64_jump_if(Emitter *emitter, X86Condition condition, Label target) {
    emit_text(emitter, "j%s " LABEL_FORMAT, x86_condition_name(condition), target);
    emit_jump(emitter, condition, target);
}

void amd64_jump(Emitter *emitter, Label target) { amd64_jump_if(emitter, X86_ALWAYS, target); }

size_t amd64_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    bool always = condition == X86_ALWAYS;
    if (least_size <= 2 && distance - 2 >= INT8_MIN && distance - 2 <= INT8_MAX) {
        bytes[0] = (uint8_t)(always ? 0xeb : 0x70 + condition);
        bytes[1] = (uint8_t)(distance - 2);
        return 2;
    }
    size_t size = always ? 5 : 6;
    bytes[0] = always ? 0xe9 : 0x0f;
    bytes[1] = (uint8_t)(0x80 + condition);
    write_integer(bytes + size - 4, 4, false, (uint64_t)distance - size);
    return size;
}

void amd64_write_far_jump(uint8_t *bytes, uint64_t address) {
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    memcpy(bytes, jump_through_next_word, sizeof jump_through_next_word);
    write_integer(bytes + sizeof jump_through_next_word, 8, false, address);
}

void amd64_write_padding(uint8_t *bytes, size_t size) {
    // The no-ops that the manuals recommend, by length. Their displacements are zero.
    static const uint8_t no_ops[][11] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
        {0x66, 0x0f, 0x1f, 0x84},
        {0x66, 0x2e, 0x0f, 0x1f, 0x84},
        {0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84},
    };
    while (size) {
        size_t length = size < COUNT_OF(no_ops) ? size : COUNT_OF(no_ops);
        memcpy(bytes, no_ops[length - 1], length);
        bytes += length;
        size -= length;
    }
}

// An instruction of `count` operands, which are the first of those given.
static void emit(Emitter *emitter, const char *mnemonic, uint32_t opcode, int count, const X86Operand *operands) {
    X86Instruction instruction = {.mnemonic = mnemonic, .opcode = opcode, .count = count};
    for (int i = 0; i < count; i++) instruction.operands[i] = operands[i];
    amd64_emit(emitter, &instruction, NULL);
}

static X86Operand word_register(const Emitter *emitter, X86Field field, int number) {
    return x86_register(field, (X86Register)number, emitter->module->traits.pointer_bytes);
}

static X86Operand immediate(int bytes, int64_t number) {
    return (X86Operand){.field = X86_IMMEDIATE, .bytes = bytes, .number = number};
}

// An instruction of two operands as wide as a pointer.
static void emit_word(Emitter *emitter, const char *mnemonic, uint32_t opcode, X86Operand to, X86Operand from,
                      const Symbol *symbol) {
    bool narrow = is_386(emitter);
    amd64_emit(emitter,
               &(X86Instruction){mnemonic, narrow ? "l" : "q", narrow ? opcode : X86_W | opcode, 2, {to, from}},
               symbol);
}

static void push_or_pop(Emitter *emitter, const char *mnemonic, uint32_t opcode, int number) {
    X86Operand saved = word_register(emitter, X86_OPCODE, number);
    amd64_emit(emitter, &(X86Instruction){mnemonic, is_386(emitter) ? "l" : "q", opcode, 1, {saved}}, NULL);
}

// Pushes the address of the next instruction. Processors know that no return will match this call.
static void call_next(Emitter *emitter) {
    emit_text(emitter, "call .+5");
    emit_integer(emitter, 5, 0xe8);
}

// The table has distances from a place in the code, so it needs no relocation. Only the load waits for the index.
void amd64_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    X86Operand base = word_register(emitter, X86_REG, instruction->temporaries[0]);
    X86Operand target = word_register(emitter, X86_REG, instruction->temporaries[1]);
    Label here = label_create(emitter);
    X86Operand table = x86_memory(symbol_base(emitter), emit_distances(emitter, here, targets, count));
    X86Operand entry = is_386(emitter) ? table : x86_memory(target.base, 0);
    entry.index = (X86Register)instruction->operands[0].reg;
    entry.shift = 2;
    if (is_386(emitter)) {
        emit_word(emitter, "mov", 0x8b, target, entry, emitter->tables);
        call_next(emitter);
        emit_label(emitter, here);
        push_or_pop(emitter, "pop", 0x58, base.base);
    } else {
        emit_word(emitter, "lea", 0x8d, target, table, emitter->tables);
        emit_word(emitter, "movsl", 0x63, target, entry, NULL);
        emit_word(emitter, "lea", 0x8d, base, x86_memory(RIP, 0), NULL);
        emit_label(emitter, here);
    }
    emit_word(emitter, "add", 0x03, target, word_register(emitter, X86_RM, base.base), NULL);
    emit(emitter, "jmp", X86_JUMP_INDIRECT, 1, (X86Operand[]){word_register(emitter, X86_RM, target.base)});
}

static void leave_vector_state(Emitter *emitter) {
    if (has_vex(emitter) && !emitter->module->soft_float) emit(emitter, "vzeroupper", X86_VEX | 0x0f77, 0, NULL);
}

static void move_stack_pointer(Emitter *emitter, int32_t bytes) {
    if (bytes == 0) return;
    emit_word(emitter, bytes < 0 ? "sub" : "add", X86_DIGIT(bytes < 0 ? 5U : 0U) | 0x81,
              word_register(emitter, X86_RM, RSP), immediate(4, bytes < 0 ? -bytes : bytes), NULL);
}

// C expects a wide vector on the stack to be aligned, which a frame is not. So the arguments are copied further down,
// from the top, with the old stack pointer above them. The two registers that this takes hold no argument.
static void align_arguments(Emitter *emitter, int32_t bytes, int32_t alignment) {
    X86Operand old = word_register(emitter, X86_REG, is_386(emitter) ? RCX : R10);
    X86Operand chunk = x86_register(X86_REG, is_386(emitter) ? XMM0 + 7 : XMM15, 16);
    X86Operand stack = word_register(emitter, X86_RM, RSP);
    emit_word(emitter, "mov", 0x8b, old, stack, NULL);
    move_stack_pointer(emitter, -bytes - 8);
    emit_word(emitter, "and", X86_DIGIT(4) | 0x81, stack, immediate(4, -alignment), NULL);
    emit_word(emitter, "mov", 0x89, x86_memory(RSP, bytes), old, NULL);
    for (int32_t at = bytes - 16; at >= 0; at -= 16) {
        emit(emitter, "vmovups", X86_VEX | 0x0f10, 2, (X86Operand[]){chunk, x86_memory(old.base, at)});
        emit(emitter, "vmovups", X86_VEX | 0x0f11, 2, (X86Operand[]){x86_memory(RSP, at), chunk});
    }
}

static bool passes_wide_vector(const Value *call) {
    for (size_t i = 0; i < call->operand_count; i++)
        if (register_bytes(operand(call, i)->type) >= 32) return true;
    return false;
}

static bool may_be_called_from_c(const Symbol *function) {
    return function->linkage != LINKAGE_LOCAL || function->address_taken;
}

// Moves a result from XMM0 to the x87 stack, or back, if that is where 386 wants one of its type.
static void exchange_with_x87(Emitter *emitter, const Type *type, bool sends) {
    if (type->kind != TYPE_SCALAR || class_of_type(emitter->module, type) != CLASS_VECTOR) return;
    bool single = type->element == ELEMENT_F32;
    Location xmm0 = in_register(XMM(0));
    X86Operand top = x86_memory(RSP, 0);
    move_stack_pointer(emitter, -8);
    if (sends) {
        amd64_move(emitter, type, on_stack(0), xmm0);
        emit(emitter, single ? "flds" : "fldl", single ? 0xd9 : 0xdd, 1, &top);
    } else {
        emit(emitter, single ? "fstps" : "fstpl", X86_DIGIT(3) | (single ? 0xd9 : 0xdd), 1, &top);
        amd64_move(emitter, type, xmm0, on_stack(0));
    }
    move_stack_pointer(emitter, 8);
}

// On 386 the procedure linkage table would need EBX, so a call that may leave the object reads its target itself.
static void emit_call(Emitter *emitter, const Symbol *callee) {
    X86Instruction call = {"call", NULL, X86_CALL_INDIRECT, 1, {x86_memory(GOT, 0)}};
    if (!callee) {
        call.operands[0] = word_register(emitter, X86_RM, *emitter->module->target->abi->callee);
    } else if (!is_386(emitter) || callee->linkage == LINKAGE_LOCAL) {
        call.opcode = 0xe8;
        call.operands[0] = (X86Operand){.field = X86_RELATIVE, .bytes = 4};
    }
    amd64_emit(emitter, &call, callee);
}

void amd64_call(Emitter *emitter, const Value *call) {
    const Symbol *callee = value_is(call, OP_CALL) ? call->attributes[CALL_CALLEE].symbol : NULL;
    const CallPlaces *places = call_places(call);
    bool leaves = !callee || callee->linkage == LINKAGE_EXTERNAL;
    bool realigns = leaves && places->stack_alignment > emitter->module->target->abi->stack_alignment;
    int32_t bytes = (int32_t)round_up(places->stack_bytes, 16);
    if (realigns) align_arguments(emitter, bytes, places->stack_alignment);
    if (leaves && !passes_wide_vector(call)) leave_vector_state(emitter);
    emit_call(emitter, callee);
    if (is_386(emitter) && places->result_in_memory) move_stack_pointer(emitter, -4);
    if (is_386(emitter) && (!callee || may_be_called_from_c(callee))) exchange_with_x87(emitter, call->type, false);
    if (realigns) emit_word(emitter, "mov", 0x8b, word_register(emitter, X86_REG, RSP), x86_memory(RSP, bytes), NULL);
}

// Goes down the stack a page at a time, so as not to step over its guard page. The callee's register holds no argument.
static void probe_stack(Emitter *emitter, int32_t bytes) {
    X86Operand end = word_register(emitter, X86_REG, *emitter->module->target->abi->callee);
    emit_word(emitter, "lea", 0x8d, end, x86_memory(RSP, -bytes), NULL);
    Label again = label_create(emitter);
    emit_label(emitter, again);
    move_stack_pointer(emitter, -AMD64_PAGE_BYTES);
    emit_word(emitter, "mov", 0x89, x86_memory(RSP, 0), end, NULL);
    emit_word(emitter, "cmp", 0x3b, end, word_register(emitter, X86_RM, RSP), NULL);
    amd64_jump_if(emitter, X86_NE, again);
}

// The relocation counts from its own place, which is 3 bytes past the address that is popped. GNU as knows of 2.
static void find_global_offset_table(Emitter *emitter) {
    call_next(emitter);
    push_or_pop(emitter, "pop", 0x58, RBP);
    emit_text(emitter, "addl $%s+1, %%ebp", emitter->module->target->elf->base_symbol);
    emit_integer(emitter, 2, 0xc581);
    emit_reference(emitter, AMD64_RELOCATION_BASE, &emitter->function->symbol, 3);
    emit_integer(emitter, 4, 0);
}

void amd64_enter(Emitter *emitter) {
    const Frame *frame = emitter->frame;
    for (int number = RAX; number <= R15; number++)
        if (frame->saved[CLASS_GENERAL] & ONLY(number)) push_or_pop(emitter, "push", 0x50, number);
    if (frame->reserved) find_global_offset_table(emitter);
    int32_t rest = frame->local_bytes % AMD64_PAGE_BYTES;
    if (frame->local_bytes > rest) probe_stack(emitter, frame->local_bytes - rest);
    move_stack_pointer(emitter, -rest);
}

void amd64_leave(Emitter *emitter) {
    const Frame *frame = emitter->frame;
    const Function *function = emitter->function;
    bool leaves = may_be_called_from_c(&function->symbol);
    if (leaves && frame->widest_result_bytes < 32 && (frame->makes_calls || frame->widest_register_bytes >= 32))
        leave_vector_state(emitter);
    move_stack_pointer(emitter, frame->local_bytes);
    for (int number = R15; number >= RAX; number--)
        if (frame->saved[CLASS_GENERAL] & ONLY(number)) push_or_pop(emitter, "pop", 0x58, number);
    if (is_386(emitter) && leaves) exchange_with_x87(emitter, function_result_type(function), true);
    if (is_386(emitter) && function->machine->own.result_in_memory)
        emit(emitter, "ret", 0xc2, 1, (X86Operand[]){immediate(2, 4)});
    else
        emit(emitter, "ret", 0xc3, 0, NULL);
}
