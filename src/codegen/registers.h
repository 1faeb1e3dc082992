// Registers, the places where values are kept, and what an op asks of the register allocator.
#ifndef INGOT_CODEGEN_REGISTERS_H
#define INGOT_CODEGEN_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

// Classes never overlap. Float registers that lie inside vector ones are a subset of CLASS_VECTOR.
typedef enum RegisterClass { CLASS_GENERAL, CLASS_VECTOR, CLASS_FLOAT, CLASS_COUNT } RegisterClass;

enum { CLASS_SIZE = 64, REGISTER_COUNT = CLASS_COUNT * CLASS_SIZE, IN_FLAG = 254, NO_REGISTER = 255 };

// A class and a number within it. A general register is just its number.
typedef uint8_t Register;
#define REGISTER(register_class, number) ((Register)((register_class)*CLASS_SIZE + (number)))
static inline RegisterClass register_class(Register reg) { return (RegisterClass)(reg / CLASS_SIZE); }
static inline int register_number(Register reg) { return reg % CLASS_SIZE; }

// Registers of one class, a bit for each number.
typedef uint64_t RegisterSet;
#define ONLY(reg) ((RegisterSet)1 << (reg) % CLASS_SIZE)

typedef enum LocationKind {
    LOCATION_NONE,
    LOCATION_REGISTER,
    LOCATION_STACK,    // `offset` bytes above the stack pointer
    LOCATION_INCOMING, // `offset` bytes above the caller's stack pointer
    LOCATION_SPILL,    // spill slot number `offset`, until the frame is laid out
} LocationKind;

typedef struct Location {
    uint8_t kind;
    Register reg;
    int32_t offset;
} Location;

static inline Location in_register(Register reg) { return (Location){LOCATION_REGISTER, reg, 0}; }
static inline Location on_stack(int32_t offset) { return (Location){LOCATION_STACK, NO_REGISTER, offset}; }

enum { MAX_MACHINE_OPERANDS = 5, MAX_MACHINE_RESULTS = 2, MAX_TEMPORARIES = 4 };

#define OPERAND(index) (1U << (index))

// One way in which a flag holds a bool. A machine whose borrow is the opposite of its carry has two.
typedef struct CarryFlag {
    int save, restore; // the ops that copy it to a register, and back
} CarryFlag;

// The `registers` column of a target's op table, such as `.tied = OPERAND(0), .operands[1] = ONLY(RCX)`.
//
// With no entry, each operand and result may be in any register of its type's class, and a result may share a register
// with an operand. An operand that is a form has no register; the form's own entry restricts the operands inside it.
typedef struct Constraints {
    // The registers allowed; the empty set stands for all.
    RegisterSet operands[MAX_MACHINE_OPERANDS], results[MAX_MACHINE_RESULTS];
    // The same for each operand of one byte that has no set of its own.
    RegisterSet bytes;
    // Destroyed by the op. An operand or result is put in one of these only if its own set leaves no choice.
    RegisterSet clobbers[CLASS_COUNT];
    // How many scratch registers the op needs, which are apart from all its others.
    uint8_t temporaries[CLASS_COUNT];
    // The first result overwrites one of these operands, and the encoder sees which: name both of a commutative op,
    // or all three of a multiply-add that has a variant for each. Forms among them are passed over.
    uint8_t tied;
    // The op is tied to its one operand, and only gives that register another type.
    bool renames;
    // Results are written before all operands are read, so they share no register with one, the tie aside.
    bool early;
    // The second result is an even register, and the first is the next one. They are early, and not tied.
    bool paired;
    // The op leaves the flag alone, at least while the emitter says `carry_is_live`. One that may be repeated must.
    bool keeps_carry;
    // The last operand, or the last result, is a bool in the flag and has no register. See `carries.h`.
    const CarryFlag *carry_in, *carry_out;
} Constraints;

#endif
