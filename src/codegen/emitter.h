// What a target's encoder is given, and the code buffer that it writes to: bytes, labels, jumps that take their
// shortest form, references to symbols, pooled constants, and the same code as assembly text.
#ifndef INGOT_CODEGEN_EMITTER_H
#define INGOT_CODEGEN_EMITTER_H

#include "codegen/target.h"

// An operand of an allocated instruction: a register, or a form with operands of its own.
typedef struct Operand Operand;
struct Operand {
    const Value *value;   // for its type; for a form's op and attributes too
    Register reg;         // NO_REGISTER for a form, IN_FLAG for a carry
    const Operand *parts; // a form's operands
};

struct Instruction {
    const Value *value; // the op, its type and its attributes
    const Operand *operands;
    Register results[MAX_MACHINE_RESULTS];
    Register temporaries[MAX_TEMPORARIES]; // in the order of their classes
};

// From the caller's stack pointer down: the return address, the saved registers, and `local_bytes` of spill slots,
// `slot`s and stack arguments. The stack pointer stands still between `enter` and `leave`.
typedef struct Frame {
    RegisterSet saved[CLASS_COUNT]; // each takes the ABI's `preserved_bytes`
    int32_t local_bytes;            // with the padding that aligns the stack pointer
    int32_t size;                   // of all three parts
    RegisterSet reserved;           // what the target's `reserved_registers` gave
    bool makes_calls;
    int widest_register_bytes; // of any value in the function
    int widest_result_bytes;
} Frame;

struct Emitter {
    Module *module;
    const Function *function;
    const Frame *frame;
    Buffer code;        // append to it; positions are not final, since jumps and padding are put in later
    Buffer *listing;    // null unless text is wanted
    bool traces;        // the listing names values, and not their origins
    Symbol *pool;       // the read-only global that holds what `emit_constant` is given
    Symbol *tables;     // the same for `emit_distances`
    bool carry_is_live; // a later op needs the flag as it is
    MachineMode mode;   // that the machine is in
    struct Assembly *assembly;
};

static inline void emit_byte(Emitter *emitter, uint8_t byte) {
    Buffer *code = &emitter->code;
    if (code->size < code->capacity)
        code->bytes[code->size++] = byte;
    else
        buffer_append_byte(code, byte);
}

// The low `size` bytes of `bits`, in the target's byte order.
void emit_integer(Emitter *emitter, size_t size, uint64_t bits);

// Adds one indented line to the listing, if there is one.
void emit_text(Emitter *emitter, const char *format, ...) PRINTF_LIKE(2);

// A label belongs to the function that is being emitted. In text it is LABEL_FORMAT of its number.
#define LABEL_FORMAT ".L%u"
Label label_create(Emitter *emitter);
// Binds the label to the next byte, in the listing too.
void emit_label(Emitter *emitter, Label label);
// Leaves room for a jump, which the target's `write_jump` writes once distances are known. What `condition` means is
// up to the target. It adds no text.
void emit_jump(Emitter *emitter, uint64_t condition, Label target);

// Pads if the next `size` bytes would cross a multiple of `boundary`, which must divide the functions' alignment.
void emit_unbroken(Emitter *emitter, int size, int boundary);

// Says that the bytes that are emitted next refer to `symbol + addend`. `kind` indexes the target's `relocations`.
void emit_reference(Emitter *emitter, int kind, const Symbol *symbol, int64_t addend);

// The offset from `emitter->pool` of these bytes, which are in the target's order. Equal constants share a place. The
// size is a power of two up to 64, and the place is aligned to it.
int64_t emit_constant(Emitter *emitter, const void *bytes, size_t size);

// The offset from `emitter->tables` of a table that has, as an i32, the distance from `base` to each target.
int64_t emit_distances(Emitter *emitter, Label base, const Label *targets, size_t count);

// ---- What all encoders need

// The internal error for operands that the rules should never have given the op.
_Noreturn void fail_to_encode(const Emitter *emitter, const Op *op);

// The low `width` bits as a signed number.
static inline int64_t sign_extended(uint64_t bits, int width) {
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (int64_t)(((bits & (2 * sign - 1)) ^ sign) - sign);
}

static inline bool fits_signed(int64_t number, int width) { return sign_extended((uint64_t)number, width) == number; }

#endif
