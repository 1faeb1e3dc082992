// Jumps, calls and stack frames.
//
// Code that was compiled for SSE runs slowly while the upper halves of the YMM registers are in use. So `vzeroupper`
// comes before each way out of the module, unless a 32-byte vector travels that way, and never at a direct
// call of its own functions.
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

// The table has distances from a place in the code, so it needs no relocation. Only the load waits for the index.
void amd64_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    X86Operand base = x86_register(X86_REG, (X86Register)instruction->temporaries[0], 8);
    X86Operand target = x86_register(X86_REG, (X86Register)instruction->temporaries[1], 8);
    Label here = label_create(emitter);
    X86Operand table = x86_memory(RIP, emit_distances(emitter, here, targets, count));
    amd64_emit(emitter, &(X86Instruction){"leaq", NULL, X86_W | 0x8d, 2, {target, table}}, emitter->tables);
    X86Operand entry = x86_memory(target.base, 0);
    entry.index = (X86Register)instruction->operands[0].reg;
    entry.shift = 2;
    emit(emitter, "movslq", X86_W | 0x63, 2, (X86Operand[]){target, entry});
    emit(emitter, "leaq", X86_W | 0x8d, 2, (X86Operand[]){base, x86_memory(RIP, 0)});
    emit_label(emitter, here);
    emit(emitter, "addq", X86_W | 0x03, 2, (X86Operand[]){target, x86_register(X86_RM, base.base, 8)});
    emit(emitter, "jmp", X86_JUMP_INDIRECT, 1, (X86Operand[]){x86_register(X86_RM, target.base, 8)});
}

static void leave_vector_state(Emitter *emitter) {
    if (has_vex(emitter) && !emitter->module->soft_float) emit(emitter, "vzeroupper", X86_VEX | 0x0f77, 0, NULL);
}

static void move_stack_pointer(Emitter *emitter, int32_t bytes) {
    if (bytes == 0) return;
    X86Operand operands[] = {x86_register(X86_RM, RSP, 8),
                             {.field = X86_IMMEDIATE, .bytes = 4, .number = bytes < 0 ? -bytes : bytes}};
    emit(emitter, bytes < 0 ? "subq" : "addq", X86_W | X86_DIGIT(bytes < 0 ? 5U : 0U) | 0x81, 2, operands);
}

// C expects a wide vector on the stack to be aligned, which a frame is not. So the arguments are copied further down,
// from the top, with the old stack pointer above them. R10 and XMM15 hold no argument.
static void align_arguments(Emitter *emitter, int32_t bytes, int32_t alignment) {
    X86Operand old = x86_register(X86_REG, R10, 8), stack = x86_register(X86_RM, RSP, 8);
    X86Operand chunk = x86_register(X86_REG, XMM15, 16);
    emit(emitter, "movq", X86_W | 0x8b, 2, (X86Operand[]){old, stack});
    move_stack_pointer(emitter, -bytes - 8);
    emit(emitter, "andq", X86_W | X86_DIGIT(4) | 0x81, 2,
         (X86Operand[]){stack, {.field = X86_IMMEDIATE, .bytes = 4, .number = -alignment}});
    emit(emitter, "movq", X86_W | 0x89, 2, (X86Operand[]){x86_memory(RSP, bytes), old});
    for (int32_t at = bytes - 16; at >= 0; at -= 16) {
        emit(emitter, "vmovups", X86_VEX | 0x0f10, 2, (X86Operand[]){chunk, x86_memory(R10, at)});
        emit(emitter, "vmovups", X86_VEX | 0x0f11, 2, (X86Operand[]){x86_memory(RSP, at), chunk});
    }
}

static bool passes_wide_vector(const Value *call) {
    for (size_t i = 0; i < call->operand_count; i++)
        if (register_bytes(operand(call, i)->type) == 32) return true;
    return false;
}

void amd64_call(Emitter *emitter, const Value *call) {
    const Symbol *callee = value_is(call, OP_CALL) ? call->attributes[CALL_CALLEE].symbol : NULL;
    const CallPlaces *places = call_places(call);
    bool leaves = !callee || callee->linkage == LINKAGE_EXTERNAL;
    bool realigns = leaves && places->stack_alignment > emitter->module->target->abi->stack_alignment;
    int32_t bytes = (int32_t)round_up(places->stack_bytes, 16);
    if (realigns) align_arguments(emitter, bytes, places->stack_alignment);
    if (leaves && !passes_wide_vector(call)) leave_vector_state(emitter);
    if (callee)
        amd64_emit(emitter, &(X86Instruction){"call", NULL, 0xe8, 1, {{.field = X86_RELATIVE, .bytes = 4}}}, callee);
    else
        emit(emitter, "call", X86_CALL_INDIRECT, 1, (X86Operand[]){x86_register(X86_RM, (X86Register)AMD64_CALLEE, 8)});
    if (realigns)
        emit(emitter, "movq", X86_W | 0x8b, 2, (X86Operand[]){x86_register(X86_REG, RSP, 8), x86_memory(RSP, bytes)});
}

// Goes down the stack a page at a time, so as not to step over its guard page. R11 holds no argument.
static void probe_stack(Emitter *emitter, int32_t bytes) {
    X86Operand end = x86_register(X86_REG, R11, 8);
    emit(emitter, "leaq", X86_W | 0x8d, 2, (X86Operand[]){end, x86_memory(RSP, -bytes)});
    Label again = label_create(emitter);
    emit_label(emitter, again);
    move_stack_pointer(emitter, -AMD64_PAGE_BYTES);
    emit(emitter, "movq", X86_W | 0x89, 2, (X86Operand[]){x86_memory(RSP, 0), end});
    emit(emitter, "cmpq", X86_W | 0x3b, 2, (X86Operand[]){end, x86_register(X86_RM, RSP, 8)});
    amd64_jump_if(emitter, X86_NE, again);
}

static void push_or_pop(Emitter *emitter, const char *mnemonic, uint32_t opcode, int number) {
    if (emitter->frame->saved[CLASS_GENERAL] & ONLY(number))
        emit(emitter, mnemonic, opcode, 1, (X86Operand[]){x86_register(X86_OPCODE, (X86Register)number, 8)});
}

void amd64_enter(Emitter *emitter) {
    for (int number = RAX; number <= R15; number++) push_or_pop(emitter, "pushq", 0x50, number);
    int32_t bytes = emitter->frame->local_bytes;
    int32_t rest = bytes % AMD64_PAGE_BYTES;
    if (bytes > rest) probe_stack(emitter, bytes - rest);
    move_stack_pointer(emitter, -rest);
}

void amd64_leave(Emitter *emitter) {
    const Frame *frame = emitter->frame;
    const Symbol *symbol = &emitter->function->symbol;
    if ((symbol->linkage == LINKAGE_EXPORTED || symbol->address_taken) && frame->widest_result_bytes < 32 &&
        (frame->makes_calls || frame->widest_register_bytes == 32))
        leave_vector_state(emitter);
    move_stack_pointer(emitter, frame->local_bytes);
    for (int number = R15; number >= RAX; number--) push_or_pop(emitter, "popq", 0x58, number);
    emit(emitter, "ret", 0xc3, 0, NULL);
}
