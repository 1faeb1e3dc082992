#include "target/arm64/arm64.h"

#include "arm64_lower_rules.h"
#include "arm64_ops.h"
#include "arm64_select_rules.h"
#include "base/integer.h"
#include "target/arm64/encode.h"
#include "widen_rules.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

// ---- The instruction set

// The in-order cores, Cortex-A53 and A55, set the costs.
#define COMMON_TRAITS                                                                                                  \
    .pointer_bytes = 8, .vector_alignment = 16, .vector_bytes = 16, .smallest_vector_bytes = 16,                       \
    .general_registers = 26, .vector_registers = 32, .has_fma = true, .has_lane_factors = true, .fma_latency = 8,      \
    .fmas_per_cycle = 1, .loads_per_cycle = 1, .loads_ahead = 3, .level1_bytes = 32 << 10, .level2_bytes = 256 << 10,  \
    .dispatch_cycles = 8000

static const CpuLevel levels[] = {
    {"v8.0", .traits = {COMMON_TRAITS}},
    {"v8.2", .traits = {COMMON_TRAITS, .has_signed_dots = true, .features = ARM64_FEATURE_LSE | ARM64_FEATURE_DOTPROD}},
};

static const CarryFlag carry = {ARM64_SAVE_CARRY, ARM64_RESTORE_CARRY},
                       borrow = {ARM64_SAVE_BORROW, ARM64_RESTORE_BORROW};

static const Constraints constraints[ARM64_OP_COUNT] = {
#include "arm64_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &arm64_lower_rules, &arm64_select_rules};

enum { X0_TO_X15 = 0xffff, X19_TO_X28 = 0x1ff80000, V8_TO_V15 = 0xff00 };

static const char *const vector_names[] = NUMBERED_NAMES("v");

static RegisterClass class_of(const Traits *traits, const Type *type) {
    if (type->kind == TYPE_SCALAR)
        return type->element == ELEMENT_F32 || type->element == ELEMENT_F64 ? CLASS_VECTOR : CLASS_GENERAL;
    return register_bytes(type) <= traits->vector_bytes ? CLASS_VECTOR : CLASS_COUNT;
}

static void set_field(uint8_t *place, int start, int width, uint64_t bits) {
    uint64_t mask = ((UINT64_C(1) << width) - 1) << start;
    write_integer(place, 4, false, (read_integer(place, 4, false) & ~mask) | (bits << start & mask));
}

static bool apply_page(uint8_t *place, uint64_t from, uint64_t to) {
    uint64_t pages = (to >> 12) - (from >> 12);
    set_field(place, 29, 2, pages);
    set_field(place, 5, 19, pages >> 2);
    return fits_signed((int64_t)pages, 21);
}

// The place within a page, which a load counts in units of its size.
static bool apply_offset(uint8_t *place, uint64_t from, uint64_t to) {
    (void)from;
    int order = place[3] == 0x3d ? 4 : place[3] == 0xf9 ? 3 : 0;
    set_field(place, 10, 12, (to & 0xfff) >> order);
    return true;
}

static bool apply_call(uint8_t *place, uint64_t from, uint64_t to) {
    set_field(place, 0, 26, (to - from) >> 2);
    return fits_signed((int64_t)(to - from), 28);
}

static const RelocationKind relocations[] = {
    [ARM64_RELOCATION_PAGE] = {.apply = apply_page},
    [ARM64_RELOCATION_ADD] = {.apply = apply_offset},
    [ARM64_RELOCATION_LOAD16] = {.apply = apply_offset},
    [ARM64_RELOCATION_LINKED_PAGE] = {apply_page, .indirect = true},
    [ARM64_RELOCATION_LINKED_LOAD] = {apply_offset, .indirect = true},
    [ARM64_RELOCATION_CALL] = {apply_call, .relative = true},
    [ARM64_RELOCATION_POINTER] = {0},
};

static const InstructionSet instructions = {
    .name = "arm64",
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .ops = arm64_ops,
    .op_count = ARM64_OP_COUNT,
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers =
        {[CLASS_GENERAL] = {X0_TO_X15 | X19_TO_X28, arm64_general_names}, [CLASS_VECTOR] = {UINT32_MAX, vector_names}},
    .class_of = class_of,
    .relocations = relocations,
    .pointer_relocation = ARM64_RELOCATION_POINTER,
    .function_alignment = 16,
    .loop_alignment = 16,
    .comment = "//",
    .encode = arm64_encode,
    .encode_both = arm64_encode_both,
    .call = arm64_call,
    .branch = arm64_branch,
    .jump_table = arm64_jump_table,
    .jump = arm64_jump,
    .move = arm64_move,
    .enter = arm64_enter,
    .leave = arm64_leave,
    .write_jump = arm64_write_jump,
    .list_jump = arm64_list_jump,
    .write_padding = arm64_write_padding,
    .write_far_jump = arm64_write_far_jump,
};

// ---- AAPCS64, in which 16-bit floats travel as the `uint16_t` that generated headers declare

#define V(number) REGISTER(CLASS_VECTOR, number)

static const Register generals[] = {0, 1, 2, 3, 4, 5, 6, 7};
static const Register vectors[] = {V(0), V(1), V(2), V(3), V(4), V(5), V(6), V(7)};

#define CONVENTION                                                                                                     \
    {                                                                                                                  \
        .registers =                                                                                                   \
            {[CLASS_GENERAL] = {generals, COUNT_OF(generals)}, [CLASS_VECTOR] = {vectors, COUNT_OF(vectors)}},         \
        .members = 4, .small_bytes = 16                                                                                \
    }

static const Abi aapcs64 = {
    .arguments = CONVENTION,
    .results = CONVENTION,
    .shortage = SHORTAGE_STACK_FOR_GOOD,
    .by_reference = true,
    .even_pairs = true,
    .unnamed_even_pairs = true,
    .unnamed_float_bytes = 16,
    .callee = &(const Register){ARM64_CALLEE},
    .result_address = &(const Register){8},
    .preserved = {[CLASS_GENERAL] = X19_TO_X28, [CLASS_VECTOR] = V8_TO_V15},
    .preserved_bytes = {[CLASS_GENERAL] = 8, [CLASS_VECTOR] = 8},
    .word_bytes = 8,
    .stack_alignment = 16,
    .return_address_bytes = 16, // with the frame pointer
    .has_link_register = true,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [ARM64_RELOCATION_PAGE] = 275,        // R_AARCH64_ADR_PREL_PG_HI21
    [ARM64_RELOCATION_ADD] = 277,         // R_AARCH64_ADD_ABS_LO12_NC
    [ARM64_RELOCATION_LOAD16] = 299,      // R_AARCH64_LDST128_ABS_LO12_NC
    [ARM64_RELOCATION_LINKED_PAGE] = 311, // R_AARCH64_ADR_GOT_PAGE
    [ARM64_RELOCATION_LINKED_LOAD] = 312, // R_AARCH64_LD64_GOT_LO12_NC
    [ARM64_RELOCATION_CALL] = 283,        // R_AARCH64_CALL26
    [ARM64_RELOCATION_POINTER] = 257,     // R_AARCH64_ABS64
};

static bool write_stub(uint8_t *bytes, uint64_t from, uint64_t word) {
    write_integer(bytes, 4, false, 0x90000010);     // adrp x16, word
    write_integer(bytes + 4, 4, false, 0xf9400210); // ldr x16, [x16, :lo12:word]
    write_integer(bytes + 8, 4, false, 0xd61f0200); // br x16
    return apply_page(bytes, from, word) && apply_offset(bytes + 4, from + 4, word);
}

static const ElfFormat elf = {
    .machine = 183,
    .relocation_types = relocation_types,
    .page_bytes = 64 << 10,
    .relative_type = 1027, // R_AARCH64_RELATIVE
    .write_stub = write_stub,
};

const Target arm64_target = {"arm64", &instructions, &aapcs64, &elf};

// ---- The host

uint64_t arm64_host_features(void) {
#if defined(__aarch64__) && defined(__linux__)
    unsigned long present = getauxval(AT_HWCAP);
    return (present & HWCAP_ATOMICS ? ARM64_FEATURE_LSE : 0) | (present & HWCAP_ASIMDDP ? ARM64_FEATURE_DOTPROD : 0);
#else
    return 0;
#endif
}
