// All that code generation knows of a machine: an instruction set, an ABI and an object format, kept apart.
#ifndef INGOT_CODEGEN_TARGET_H
#define INGOT_CODEGEN_TARGET_H

#include "codegen/abi.h"
#include "ir/function.h"

typedef struct Emitter Emitter;
typedef struct Instruction Instruction;
typedef struct RuleSet RuleSet;
typedef uint32_t Label;

// A setting of the machine that some ops depend on, such as the vector type of RISC-V.
typedef uint32_t MachineMode;
enum { UNKNOWN_MODE };

typedef struct RegisterFile {
    RegisterSet allocatable;  // with no other reason to choose, the lowest number that need not be saved is taken
    const char *const *names; // by number
} RegisterFile;

typedef struct CpuLevel {
    const char *name;
    Traits traits;
    // These stand in for the instruction set's, unless they are null.
    const Constraints *constraints;
    const RuleSet *const *rules;
    size_t rule_set_count;
    const RegisterFile *registers; // by class
    bool lacks_emulator;           // QEMU does not have its instructions
} CpuLevel;

// The names of 32 registers, as an initializer.
#define NUMBERED_NAMES(prefix)                                                                                         \
    { TEN_NAMES(prefix), TEN_NAMES(prefix "1"), TEN_NAMES(prefix "2"), prefix "30", prefix "31" }
#define TEN_NAMES(prefix)                                                                                              \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", prefix "8",        \
        prefix "9"

// One way in which code refers to a symbol. `apply` patches the bytes at `place`, which will be loaded at address
// `from`, to refer to address `to` (the symbol plus the addend). It returns false if that is out of reach.
typedef struct RelocationKind {
    bool (*apply)(uint8_t *place, uint64_t from, uint64_t to);
    bool relative; // only `to - from` matters, so a reference within the text needs no linker
    bool indirect; // `to` counts from a word that holds the symbol's address, which the linker or loader provides
    // The base is an address that code keeps in a register; where Ingot does the linking, the start of the text.
    bool from_base, to_base; // it stands in for `from`; for the symbol
} RelocationKind;

enum { MAX_JUMP_BYTES = 16, MAX_FAR_JUMP_BYTES = 32 };

typedef struct InstructionSet {
    const char *name;
    const CpuLevel *levels; // the default first
    size_t level_count;

    const Op *ops;
    size_t op_count;
    const Constraints *constraints; // one for each of `ops`
    // Selection runs these in order. They must replace every generic op but `parameter`, `field`, the calls, `jump` and
    // `return`. They see `stack_address`, `linked_address` and `jump_table`, but no `slot`, `switch` or struct. A
    // vector op that they leave is done again lane by lane.
    //
    // An op that has no effect and no register operand, such as a constant or an address, is not spilled but repeated
    // where it is needed. An op with several results has a struct type, and only `field` ops use it.
    const RuleSet *const *rules;
    size_t rule_set_count;

    RegisterFile registers[CLASS_COUNT];
    // The general registers that the encoder keeps for itself in a function that has been selected. It may be null.
    RegisterSet (*reserved_registers)(const Function *function);
    // Where a scalar or vector is kept; CLASS_COUNT if no register can hold it.
    RegisterClass (*class_of)(const Traits *traits, const Type *type);

    const RelocationKind *relocations;
    int pointer_relocation;                 // the kind for an address inside data, which has no `apply`
    int function_alignment, loop_alignment; // in bytes
    uint32_t padding_word;  // what a listing asks for as padding, where the assembler would choose otherwise; or 0
    const char *comment;    // starts one in assembly text
    const char *directives; // the lines that open a listing; or null
    int data_alignment;     // the least that a global needs for code to refer to it; 0 if none
    int scratch_bytes;      // the most stack that the encoder takes for a moment, below a frame

    // The encoder. Each of these adds code, and its text if there is a listing, through `emitter.h`.
    // A machine op that is no terminator. It may become any number of instructions, and use labels.
    void (*encode)(Emitter *emitter, const Instruction *instruction);
    // Two such ops in a row, if one instruction does both; otherwise it returns false. It may be null.
    bool (*encode_both)(Emitter *emitter, const Instruction *first, const Instruction *second);
    // Its arguments and results are where the ABI says.
    void (*call)(Emitter *emitter, const Value *call);
    // A terminator with two edges: goes to `target` if its condition equals `when`, and otherwise falls through.
    void (*branch)(Emitter *emitter, const Instruction *instruction, bool when, Label target);
    // The op for a `jump_table`, with a label for each index.
    void (*jump_table)(Emitter *emitter, const Instruction *instruction, const Label *targets, size_t count);
    void (*jump)(Emitter *emitter, Label target);
    // Copies `register_bytes(type)`. Each side is a register or LOCATION_STACK, and at least one is a register.
    // It keeps the carry.
    void (*move)(Emitter *emitter, const Type *type, Location to, Location from);
    // Builds `emitter->frame`, touching each page of a large one from the top down; takes it down and returns.
    void (*enter)(Emitter *emitter);
    void (*leave)(Emitter *emitter);
    // The mode that a machine op wants, if any; and code that puts the machine in one unless `emitter->mode` is that
    // already, and touches no register. The encoder sees to each op's mode itself. Both are null without modes.
    MachineMode (*mode_of)(const Value *value);
    void (*set_mode)(Emitter *emitter, MachineMode mode);

    // Writes the shortest form of an `emit_jump` that has at least `least_size` bytes and reaches `distance` bytes from
    // its own start. Returns its size, or 0 if none reaches.
    size_t (*write_jump)(uint8_t *bytes, uint64_t condition, int64_t distance, size_t least_size);
    // Writes the text of an `emit_jump` of that size. Null if the assembler chooses the form, and the encoder gives the
    // text.
    void (*list_jump)(Buffer *listing, uint64_t condition, Label target, size_t size);
    // Fills a gap with instructions that do nothing.
    void (*write_padding)(uint8_t *bytes, size_t size);
    // Writes a jump to any address that keeps the argument registers, for the loader. Null if every call reaches.
    void (*write_far_jump)(uint8_t *bytes, uint64_t address);
} InstructionSet;

typedef struct ElfFormat {
    uint16_t machine;
    uint32_t flags;
    uint32_t hard_float_flags;        // further ones, unless the module has the soft ABI
    const uint32_t *relocation_types; // one for each of the instruction set's `relocations`
    // Null, or for each kind 0 or the type of a second relocation four bytes on, which names a label at the first.
    const uint32_t *follower_types;
    bool addends_in_place; // REL, not RELA: `apply` puts each addend in the text, as a reference from address 0
    uint8_t (*function_other)(const Traits *traits); // the `st_other` of each function that is defined; null for 0
    const char *base_symbol;                         // the linker's name for the base of relocations, if there is one

    // For shared objects.
    int page_bytes;         // the largest that a system may have
    uint32_t relative_type; // the relocation that adds the address at which the object is loaded
    // Writes at most 16 bytes, for address `from`, that keep the arguments and jump to the address that is at `word`.
    // False if that is out of reach. It is null where code itself calls an external function by its address.
    bool (*write_stub)(uint8_t *bytes, uint64_t from, uint64_t word);
} ElfFormat;

static inline uint32_t elf_flags(const ElfFormat *format, const Module *module) {
    return format->flags | (module->soft_abi ? 0 : format->hard_float_flags);
}

typedef struct Target {
    const char *name;
    const InstructionSet *instructions;
    const Abi *abi;
    const ElfFormat *elf;
} Target;

// Sets the module's target, traits and machine ops.
void target_configure(Module *module, const Target *target, const CpuLevel *level);

// What a scalar, vector or mask takes up in a register or a spill slot.
static inline int register_bytes(const Type *type) {
    return type->kind == TYPE_VECTOR ? type->lanes * type->lane_bits / 8 : (int)element_bytes(type->element);
}

static inline int lane_bytes(const Type *type) { return register_bytes(type) / type->lanes; }

#endif
