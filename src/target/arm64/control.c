// Jumps, calls and stack frames. The condition of an `emit_jump` is the instruction's word without its distance.
#include "target/arm64/encode.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"

enum { B = 0x14000000, B_IF = 0x54000000, CBZ = 0x34000000, CBZ_OPPOSITE = 1 << 24, NOT_EQUAL = 1, FRAME_POINTER = 29 };

void arm64_jump(Emitter *emitter, Label target) { emit_jump(emitter, B, target); }

void arm64_jump_if(Emitter *emitter, uint32_t condition, Label target) { emit_jump(emitter, B_IF | condition, target); }

void arm64_jump_if_zero(Emitter *emitter, const Operand *tested, bool when, Label target) {
    bool wide = register_bytes(tested->value->type) == 8;
    emit_jump(emitter, (uint32_t)wide << 31 | CBZ | (when ? 0U : CBZ_OPPOSITE) | tested->reg, target);
}

static bool tests_flags(uint64_t condition) { return (condition & B_IF) == B_IF; }
static uint64_t opposite(uint64_t condition) { return condition ^ (tests_flags(condition) ? 1 : CBZ_OPPOSITE); }

static void list_condition(Buffer *listing, uint64_t condition) {
    static const char names[][3] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"};
    if (condition == B)
        buffer_print(listing, "\tb ");
    else if (tests_flags(condition))
        buffer_print(listing, "\tb.%s ", names[condition & 15]);
    else
        buffer_print(listing, "\t%s %c%d, ", condition & CBZ_OPPOSITE ? "cbnz" : "cbz", condition >> 31 ? 'x' : 'w',
                     (int)(condition & 31));
}

void arm64_list_jump(Buffer *listing, uint64_t condition, Label target, size_t size) {
    if (size > 4) {
        list_condition(listing, opposite(condition));
        buffer_print(listing, ".+8\n");
    }
    list_condition(listing, size > 4 ? B : condition);
    buffer_print(listing, LABEL_FORMAT "\n", target);
}

static void write_word(uint8_t *bytes, uint64_t word) { write_integer(bytes, 4, false, word); }

// Beyond a megabyte, the opposite condition skips a plain jump.
size_t arm64_write_jump(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size) {
    uint64_t words = (uint64_t)(distance / 4);
    if (condition == B) {
        write_word(bytes, B | (words & 0x3ffffff));
        return fits_signed(distance, 28) ? 4 : 0;
    }
    if (least_size <= 4 && fits_signed(distance, 21)) {
        write_word(bytes, condition | (words & 0x7ffff) << 5);
        return 4;
    }
    write_word(bytes, opposite(condition) | 2 << 5);
    write_word(bytes + 4, B | ((words - 1) & 0x3ffffff));
    return fits_signed(distance - 4, 28) ? 8 : 0;
}

void arm64_write_far_jump(uint8_t *bytes, uint64_t address) {
    write_word(bytes, 0x58000050);     // ldr x16, .+8
    write_word(bytes + 4, 0xd61f0200); // br x16
    write_integer(bytes + 8, 8, false, address);
}

void arm64_write_padding(uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 4) write_word(bytes + at, 0xd503201f);
}

void arm64_jump_table(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count) {
    Label here = label_create(emitter);
    arm64_symbol_address(emitter, ARM64_SCRATCH, emitter->tables, emit_distances(emitter, here, targets, count));
    Arm64Address entry = {.base = ARM64_SCRATCH, .indexed = true, .index = instruction->operands[0].reg, .shift = 2};
    arm64_access(emitter, ARM64_LOAD_SIGNED, ARM64_SCRATCH, 4, entry);
    emit_label(emitter, here);
    ARM64_EMIT(emitter, 0x10000011, "adr x17, .");
    ARM64_EMIT(emitter, 0x8b110210, "add x16, x16, x17");
    ARM64_EMIT(emitter, 0xd61f0200, "br x16");
}

void arm64_call(Emitter *emitter, const Value *call) {
    if (!value_is(call, OP_CALL)) {
        ARM64_EMIT(emitter, 0xd63f0000 | ARM64_CALLEE << 5, "blr x%d", ARM64_CALLEE);
        return;
    }
    const Symbol *callee = call->attributes[CALL_CALLEE].symbol;
    emit_reference(emitter, ARM64_RELOCATION_CALL, callee, 0);
    ARM64_EMIT(emitter, 0x94000000, "bl %s", assembly_name(emitter->module->scratch, callee));
}

static void from_stack_pointer(Emitter *emitter, uint32_t to, int64_t offset) {
    arm64_address(emitter, to, (Arm64Address){.base = ARM64_STACK, .offset = offset});
}

// The top of the frame, which is built first so that its offsets are small.
static int32_t saved_bytes(const Frame *frame) {
    int count = __builtin_popcountll(frame->saved[CLASS_GENERAL]) + __builtin_popcountll(frame->saved[CLASS_VECTOR]);
    return (int32_t)round_up(8 * count + 16 * frame->makes_calls, 16);
}

// Moves the low 8 bytes of each register, in pairs, to or from the stack below `top`. Returns the new top.
static int32_t transfer(Emitter *emitter, Arm64Access access, RegisterClass kind, RegisterSet set, int32_t top) {
    while (set) {
        uint32_t second = 63 - (uint32_t)__builtin_clzll(set);
        set &= ~ONLY(second);
        if (!set) {
            arm64_access(emitter, access, REGISTER(kind, second), 8,
                         (Arm64Address){.base = ARM64_STACK, .offset = top - 8});
            return top - 8;
        }
        uint32_t first = 63 - (uint32_t)__builtin_clzll(set);
        set &= ~ONLY(first);
        top -= 16;
        arm64_pair(emitter, (Arm64Transfer){access, REGISTER(kind, first), 8, {.base = ARM64_STACK, .offset = top}},
                   (Arm64Transfer){access, REGISTER(kind, second), 8, {.base = ARM64_STACK, .offset = top + 8}});
    }
    return top;
}

static void transfer_saved(Emitter *emitter, Arm64Access access) {
    const Frame *frame = emitter->frame;
    RegisterSet record = frame->makes_calls ? ONLY(FRAME_POINTER) | ONLY(FRAME_POINTER + 1) : 0;
    int32_t top = transfer(emitter, access, CLASS_GENERAL, frame->saved[CLASS_GENERAL] | record, saved_bytes(frame));
    transfer(emitter, access, CLASS_VECTOR, frame->saved[CLASS_VECTOR], top);
}

// Goes down the stack a page at a time, so as not to step over its guard page.
static void probe_stack(Emitter *emitter, int32_t bytes) {
    from_stack_pointer(emitter, ARM64_SECOND_SCRATCH, -bytes);
    Label again = label_create(emitter);
    emit_label(emitter, again);
    from_stack_pointer(emitter, ARM64_STACK, -ARM64_PAGE_BYTES);
    ARM64_EMIT(emitter, 0xf90003ff, "str xzr, [sp]");
    ARM64_EMIT(emitter, 0xeb3163ff, "cmp sp, x17");
    arm64_jump_if(emitter, NOT_EQUAL, again);
}

void arm64_enter(Emitter *emitter) {
    const Frame *frame = emitter->frame;
    int32_t top = saved_bytes(frame), bytes = frame->size - top, rest = bytes % ARM64_PAGE_BYTES;
    from_stack_pointer(emitter, ARM64_STACK, -top);
    transfer_saved(emitter, ARM64_STORE);
    if (frame->makes_calls) from_stack_pointer(emitter, FRAME_POINTER, top - 16);
    if (bytes > rest) probe_stack(emitter, bytes - rest);
    from_stack_pointer(emitter, ARM64_STACK, -rest);
}

void arm64_leave(Emitter *emitter) {
    int32_t top = saved_bytes(emitter->frame);
    from_stack_pointer(emitter, ARM64_STACK, emitter->frame->size - top);
    transfer_saved(emitter, ARM64_LOAD);
    from_stack_pointer(emitter, ARM64_STACK, top);
    ARM64_EMIT(emitter, 0xd65f03c0, "ret");
}
