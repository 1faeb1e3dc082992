#include "target/ppc64le/ppc64le.h"

#include "base/integer.h"
#include "float16_rules.h"
#include "ppc64le_index_rules.h"
#include "ppc64le_lower_rules.h"
#include "ppc64le_ops.h"
#include "ppc64le_select_rules.h"
#include "target/ppc64le/power.h"
#include "widen_rules.h"

#if defined(__powerpc64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

// ---- The instruction set

#define COMMON_TRAITS                                                                                                  \
    .pointer_bytes = 8, .vector_bytes = 16, .smallest_vector_bytes = 16, .general_registers = 27,                      \
    .vector_registers = 31, .has_fma = true, .fmas_per_cycle = 2, .loads_per_cycle = 2, .batches_loads = true,         \
    .level2_bytes = 512 << 10, .dispatch_cycles = 8000

// The loops of power8 stay short, since each of their displacements takes a register.
static const CpuLevel levels[] = {
    {"power8", .traits = {COMMON_TRAITS, .rounds_addresses = true, .fma_latency = 6, .level1_bytes = 64 << 10}},
    {"power9", .traits = {COMMON_TRAITS, .fma_latency = 7, .loop_products = 32, .level1_bytes = 32 << 10,
                          .features = PPC64LE_FEATURE_POWER9}},
    {"power10", .traits = {COMMON_TRAITS, .fma_latency = 7, .loop_products = 32, .level1_bytes = 32 << 10,
                           .features = PPC64LE_FEATURE_POWER9 | PPC64LE_FEATURE_POWER10}},
};

static const CarryFlag carry = {PPC64LE_SAVE_CARRY, PPC64LE_RESTORE_CARRY};
static const CarryFlag borrow = {PPC64LE_SAVE_BORROW, PPC64LE_RESTORE_BORROW};

static const Constraints constraints[PPC64LE_OP_COUNT] = {
#include "ppc64le_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &float16_rules, &ppc64le_lower_rules, &ppc64le_select_rules,
                                       &ppc64le_index_rules};

#define FROM(number) (ONLY(32) - ONLY(number))

static RegisterClass class_of(const Traits *traits, const Type *type) {
    if (type->kind == TYPE_SCALAR)
        return type->element == ELEMENT_F32 || type->element == ELEMENT_F64 ? CLASS_FLOAT : CLASS_GENERAL;
    return register_bytes(type) <= traits->vector_bytes ? CLASS_VECTOR : CLASS_COUNT;
}

static void patch(uint8_t *place, uint64_t mask, uint64_t bits) {
    write_integer(place, 4, false, (read_integer(place, 4, false) & ~mask) | (bits & mask));
}

static bool apply_high(uint8_t *place, uint64_t from, uint64_t to) {
    patch(place, 0xffff, (to - from + 0x8000) >> 16);
    return fits_signed((int64_t)(to - from + 0x8000), 32);
}

static bool apply_low(uint8_t *place, uint64_t from, uint64_t to) {
    patch(place, 0xffff, to - from);
    return true;
}

static bool apply_prefixed(uint8_t *place, uint64_t from, uint64_t to) {
    patch(place, 0x3ffff, (to - from) >> 16);
    patch(place + 4, 0xffff, to - from);
    return fits_signed((int64_t)(to - from), 34);
}

static bool apply_call(uint8_t *place, uint64_t from, uint64_t to) {
    patch(place, 0x3fffffc, to - from);
    return fits_signed((int64_t)(to - from), 26);
}

static const RelocationKind relocations[] = {
    [POWER_BASE_HIGH] = {apply_high, .to_base = true},
    [POWER_BASE_LOW] = {apply_low, .to_base = true},
    [POWER_DATA_HIGH] = {apply_high, .from_base = true},
    [POWER_DATA_LOW] = {apply_low, .from_base = true},
    [POWER_LINKED_HIGH] = {apply_high, .indirect = true, .from_base = true},
    [POWER_LINKED_LOW] = {apply_low, .indirect = true, .from_base = true},
    [POWER_PREFIXED] = {apply_prefixed, .relative = true},
    [POWER_PREFIXED_LINKED] = {apply_prefixed, .indirect = true},
    [POWER_CALL] = {apply_call, .relative = true},
    [POWER_POINTER] = {0},
};

static const InstructionSet instructions = {
    .name = "ppc64le",
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .ops = ppc64le_ops,
    .op_count = PPC64LE_OP_COUNT,
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers = {[CLASS_GENERAL] = {FROM(3) & ~ONLY(11) & ~ONLY(13), (const char *const[])NUMBERED_NAMES("r")},
                  [CLASS_VECTOR] = {FROM(1), (const char *const[])NUMBERED_NAMES("v")},
                  [CLASS_FLOAT] = {FROM(1), (const char *const[])NUMBERED_NAMES("f")}},
    .class_of = class_of,
    .relocations = relocations,
    .pointer_relocation = POWER_POINTER,
    .function_alignment = POWER_BLOCK_BYTES,
    .loop_alignment = 32,
    .padding_word = POWER_NOP,
    .comment = "#",
    .encode = power_encode,
    .call = power_call,
    .branch = power_branch,
    .jump_table = power_jump_table,
    .jump = power_jump,
    .move = power_move,
    .enter = power_enter,
    .leave = power_leave,
    .write_jump = power_write_jump,
    .list_jump = power_list_jump,
    .write_padding = power_write_padding,
};

// ---- The ELFv2 ABI

#define F(number) REGISTER(CLASS_FLOAT, number)
#define V(number) REGISTER(CLASS_VECTOR, number)

static const Register generals[] = {3, 4, 5, 6, 7, 8, 9, 10};
static const Register vectors[] = {V(2), V(3), V(4), V(5), V(6), V(7), V(8), V(9), V(10), V(11), V(12), V(13)};
static const Register floats[] = {F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13)};

static const Abi elf_v2 = {
    .arguments = {.registers = {{generals, COUNT_OF(generals)},
                                {vectors, COUNT_OF(vectors)},
                                {floats, COUNT_OF(floats)}},
                  .members = 8,
                  .small_bytes = SIZE_MAX},
    .results = {.registers = {{generals, 2}, {vectors, 8}, {floats, 8}}, .members = 8, .small_bytes = 16},
    .shortage = SHORTAGE_SPLIT,
    .by_reference = true,
    .save_area = true,
    .extended_bytes = 8,
    .least_vector_bytes = 16,
    .callee = &(const Register){12},
    .preserved = {[CLASS_GENERAL] = FROM(14), [CLASS_VECTOR] = FROM(20), [CLASS_FLOAT] = FROM(14)},
    .preserved_bytes = {[CLASS_GENERAL] = 8, [CLASS_VECTOR] = 16, [CLASS_FLOAT] = 8},
    .word_bytes = 8,
    .stack_alignment = 16,
    .linkage_bytes = 32,
    .back_chain = true,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [POWER_BASE_HIGH] = 252,       // R_PPC64_REL16_HA
    [POWER_BASE_LOW] = 250,        // R_PPC64_REL16_LO
    [POWER_DATA_HIGH] = 50,        // R_PPC64_TOC16_HA
    [POWER_DATA_LOW] = 48,         // R_PPC64_TOC16_LO
    [POWER_LINKED_HIGH] = 17,      // R_PPC64_GOT16_HA
    [POWER_LINKED_LOW] = 59,       // R_PPC64_GOT16_LO_DS
    [POWER_PREFIXED] = 132,        // R_PPC64_PCREL34
    [POWER_PREFIXED_LINKED] = 133, // R_PPC64_GOT_PCREL34
    [POWER_CALL] = 10,             // R_PPC64_REL24
    [POWER_POINTER] = 38,          // R_PPC64_ADDR64
};

// Either r2 is neither needed nor kept, or the local entry point is 2^3 bytes in.
static uint8_t function_other(const Traits *traits) {
    return (traits->features & PPC64LE_FEATURE_POWER10 ? 1 : 3) << 5;
}

static const ElfFormat elf = {
    .machine = 21,
    .flags = 2, // the version of the ABI
    .relocation_types = relocation_types,
    .function_other = function_other,
    .base_symbol = ".TOC.",
    .page_bytes = 64 << 10,
    .relative_type = 22, // R_PPC64_RELATIVE
};

const Target ppc64le_target = {"ppc64le", &instructions, &elf_v2, &elf};

// ---- The host

uint64_t ppc64le_host_features(void) {
#if defined(__powerpc64__) && defined(__linux__)
    enum { VERSION_3_0 = 1 << 23, VERSION_3_1 = 1 << 18 };
    unsigned long offered = getauxval(AT_HWCAP2);
    return (offered & VERSION_3_0 ? PPC64LE_FEATURE_POWER9 : 0) | (offered & VERSION_3_1 ? PPC64LE_FEATURE_POWER10 : 0);
#else
    return 0;
#endif
}
