#include "target/s390x/s390x.h"

#include "base/integer.h"
#include "float16_rules.h"
#include "s390x_lower_rules.h"
#include "s390x_ops.h"
#include "s390x_select_rules.h"
#include "target/s390x/encode.h"
#include "widen_rules.h"

#if defined(__s390x__) && defined(__linux__)
#include <sys/auxv.h>
#endif

// ---- The instruction set

#define COMMON_TRAITS                                                                                                  \
    .big_endian = true, .pointer_bytes = 8, .vector_alignment = 8, .general_registers = 12, .has_fma = true,           \
    .fma_latency = 7, .fmas_per_cycle = 1, .loads_per_cycle = 2, .level1_bytes = 128 << 10, .level2_bytes = 2 << 20,   \
    .dispatch_cycles = 8000

// z13 has no vectors of f32, so its kernels are scalar, and have the 16 registers that its f32 instructions reach.
static const CpuLevel levels[] = {
    {"z14", .traits = {COMMON_TRAITS, .vector_bytes = 16, .smallest_vector_bytes = 16, .vector_registers = 32,
                       .features = S390X_FEATURE_VX | S390X_FEATURE_VXE}},
    {"z13",
     .traits = {COMMON_TRAITS, .vector_registers = 16, .loads_delay_products = true, .features = S390X_FEATURE_VX}},
};

static const CarryFlag carry = {S390X_SAVE_CARRY, S390X_RESTORE_CARRY};
static const CarryFlag borrow = {S390X_SAVE_BORROW, S390X_RESTORE_BORROW};

// The float registers, which are the left halves of the first vector registers.
enum { FLOATS = 0xffff };

static const Constraints constraints[S390X_OP_COUNT] = {
#include "s390x_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &float16_rules, &s390x_lower_rules, &s390x_select_rules};

static const char *const general_names[] = {"r0", "r1", "r2",  "r3",  "r4",  "r5",  "r6",  "r7",
                                            "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};
static const char *const vector_names[] = NUMBERED_NAMES("v");

static RegisterClass class_of(const Traits *traits, const Type *type) {
    (void)traits;
    if (type->kind == TYPE_SCALAR)
        return type->element == ELEMENT_F32 || type->element == ELEMENT_F64 ? CLASS_VECTOR : CLASS_GENERAL;
    return register_bytes(type) <= 16 ? CLASS_VECTOR : CLASS_COUNT;
}

// Distances count halfwords.
static bool apply_relative(uint8_t *place, uint64_t from, uint64_t to) {
    write_integer(place, 4, true, (to - from) >> 1);
    return (to - from) % 2 == 0 && fits_signed((int64_t)(to - from), 33);
}

static const RelocationKind relocations[] = {
    [S390X_RELOCATION_DATA] = {apply_relative, .relative = true},
    [S390X_RELOCATION_CALL] = {apply_relative, .relative = true},
    [S390X_RELOCATION_LINKED] = {apply_relative, .indirect = true},
    [S390X_RELOCATION_POINTER] = {0},
};

static const InstructionSet instructions = {
    .name = "s390x",
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .ops = s390x_ops,
    .op_count = S390X_OP_COUNT,
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers = {[CLASS_GENERAL] = {0x3ffc, general_names}, [CLASS_VECTOR] = {0xffffffff, vector_names}},
    .class_of = class_of,
    .relocations = relocations,
    .pointer_relocation = S390X_RELOCATION_POINTER,
    .function_alignment = 16,
    .loop_alignment = 8,
    .data_alignment = 2,
    .comment = "#",
    .encode = s390x_encode,
    .call = s390x_call,
    .branch = s390x_branch,
    .jump_table = s390x_jump_table,
    .jump = s390x_jump,
    .move = s390x_move,
    .enter = s390x_enter,
    .leave = s390x_leave,
    .write_jump = s390x_write_jump,
    .list_jump = s390x_list_jump,
    .write_padding = s390x_write_padding,
    .write_far_jump = s390x_write_far_jump,
};

// ---- The ABI, in which 16-bit floats travel as the `uint16_t` that generated headers declare

#define V(number) REGISTER(CLASS_VECTOR, number)

static const Register generals[] = {2, 3, 4, 5, 6};
static const Register floats[] = {V(0), V(2), V(4), V(6)};
static const Register vectors[] = {V(24), V(26), V(28), V(30), V(25), V(27), V(29), V(31)};

static const Abi abi = {
    .arguments = {.registers = {[CLASS_GENERAL] = {generals, COUNT_OF(generals)},
                                [CLASS_VECTOR] = {vectors, COUNT_OF(vectors)},
                                [CLASS_FLOAT] = {floats, COUNT_OF(floats)}},
                  .members = 1,
                  .small_bytes = 8,
                  .small_power_of_two = true},
    .results =
        {.registers = {[CLASS_GENERAL] = {generals, 1}, [CLASS_VECTOR] = {vectors, 1}, [CLASS_FLOAT] = {floats, 1}}},
    .shortage = SHORTAGE_STACK,
    .by_reference = true,
    .extended_bytes = 8,
    .unnamed_float_bytes = 8,
    .vectors_apart = true,
    .callee = &(const Register){S390X_CALLEE},
    .preserved = {[CLASS_GENERAL] = 0x3fc0, [CLASS_VECTOR] = 0xff00},
    .preserved_bytes = {[CLASS_GENERAL] = 8, [CLASS_VECTOR] = 8},
    .word_bytes = 8,
    .stack_alignment = 8,
    .linkage_bytes = 160,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [S390X_RELOCATION_DATA] = 19,    // R_390_PC32DBL
    [S390X_RELOCATION_CALL] = 20,    // R_390_PLT32DBL
    [S390X_RELOCATION_LINKED] = 26,  // R_390_GOTENT
    [S390X_RELOCATION_POINTER] = 22, // R_390_64
};

static bool write_stub(uint8_t *bytes, uint64_t from, uint64_t word) {
    write_integer(bytes, 2, true, 0xc418);     // lgrl %r1, word
    write_integer(bytes + 6, 2, true, 0x07f1); // br %r1
    return apply_relative(bytes + 2, from, word);
}

static const ElfFormat elf = {
    .machine = 22,
    .relocation_types = relocation_types,
    .page_bytes = 4 << 10,
    .relative_type = 12, // R_390_RELATIVE
    .write_stub = write_stub,
};

const Target s390x_target = {"s390x", &instructions, &abi, &elf};

// ---- The host

uint64_t s390x_host_features(void) {
    uint64_t features = 0;
#if defined(__s390x__) && defined(__linux__)
    unsigned long offered = getauxval(AT_HWCAP);
    if (offered & HWCAP_S390_VX) features |= S390X_FEATURE_VX;
    if (offered & HWCAP_S390_VXE) features |= S390X_FEATURE_VXE;
#endif
    return features;
}
