#include "target/riscv64/riscv64.h"

#include "base/integer.h"
#include "float16_rules.h"
#include "riscv64_lower_rules.h"
#include "riscv64_ops.h"
#include "riscv64_select_rules.h"
#include "target/riscv64/encode.h"
#include "widen_rules.h"

#if defined(__riscv) && defined(__linux__)
#include <sys/auxv.h>
#endif

// ---- The instruction set

#define COMMON_TRAITS                                                                                                  \
    .pointer_bytes = 8, .general_registers = 24, .has_fma = true, .fma_latency = 5, .fmas_per_cycle = 1,               \
    .loads_per_cycle = 1, .level1_bytes = 32 << 10, .level2_bytes = 512 << 10, .dispatch_cycles = 8000

// Without vectors, kernels keep their tiles in the float registers.
static const CpuLevel levels[] = {
    {"rv64gc", .traits = {COMMON_TRAITS, .vector_registers = 32}},
    {"rv64gcv", .traits = {COMMON_TRAITS, .vector_bytes = 16, .smallest_vector_bytes = 16, .vector_registers = 31,
                           .lacks_dots = true, .features = RISCV64_FEATURE_V}},
};

static const Constraints constraints[RISCV64_OP_COUNT] = {
#include "riscv64_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &float16_rules, &riscv64_lower_rules, &riscv64_select_rules};

// s0 to s11, and fs0 to fs11.
enum { SAVED = 0x0ffc0300 };

static RegisterClass class_of(const Traits *traits, const Type *type) {
    if (type->kind == TYPE_SCALAR)
        return type->element == ELEMENT_F32 || type->element == ELEMENT_F64 ? CLASS_FLOAT : CLASS_GENERAL;
    return register_bytes(type) <= traits->vector_bytes ? CLASS_VECTOR : CLASS_COUNT;
}

static const RelocationKind relocations[] = {
    [RISCV_RELOCATION_LOCAL] = {riscv_apply_pair, .relative = true},
    [RISCV_RELOCATION_LINKED] = {riscv_apply_pair, .indirect = true},
    [RISCV_RELOCATION_CALL] = {riscv_apply_pair, .relative = true},
    [RISCV_RELOCATION_POINTER] = {0},
};

static const InstructionSet instructions = {
    .name = "riscv64",
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .ops = riscv64_ops,
    .op_count = RISCV64_OP_COUNT,
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers = {[CLASS_GENERAL] = {0xffffff00, riscv_register_names[CLASS_GENERAL]},
                  [CLASS_VECTOR] = {0xfffffffe, riscv_register_names[CLASS_VECTOR]},
                  [CLASS_FLOAT] = {0xffffffff, riscv_register_names[CLASS_FLOAT]}},
    .class_of = class_of,
    .relocations = relocations,
    .pointer_relocation = RISCV_RELOCATION_POINTER,
    .function_alignment = 4,
    .loop_alignment = 4,
    .comment = "#",
    .directives = "\t.option norelax\n",
    .encode = riscv_encode,
    .call = riscv_call,
    .branch = riscv_branch,
    .jump_table = riscv_jump_table,
    .jump = riscv_jump,
    .move = riscv_move,
    .enter = riscv_enter,
    .leave = riscv_leave,
    .mode_of = riscv_mode_of,
    .set_mode = riscv_set_mode,
    .write_jump = riscv_write_jump,
    .list_jump = riscv_list_jump,
    .write_padding = riscv_write_padding,
    .write_far_jump = riscv_write_far_jump,
};

// ---- LP64D, in which vectors travel as structs do, and 16-bit floats as the `uint16_t` that generated headers declare

#define F(number) REGISTER(CLASS_FLOAT, number)

static const Register generals[] = {10, 11, 12, 13, 14, 15, 16, 17};
static const Register floats[] = {F(10), F(11), F(12), F(13), F(14), F(15), F(16), F(17)};

#define CONVENTION(count)                                                                                              \
    {                                                                                                                  \
        .registers = {[CLASS_GENERAL] = {generals, count}, [CLASS_FLOAT] = {floats, count}}, .members = 2,             \
        .mixed_members = true, .small_bytes = 16                                                                       \
    }

static const Abi lp64d = {
    .name = "lp64d",
    .soft_name = "lp64",
    .arguments = CONVENTION(8),
    .results = CONVENTION(2),
    .shortage = SHORTAGE_SPLIT,
    .by_reference = true,
    .unnamed_even_pairs = true,
    .extended_bytes = 8,
    .u32_extends_sign = true,
    .least_vector_bytes = 32,
    .callee = &(const Register){T3},
    .preserved = {[CLASS_GENERAL] = SAVED, [CLASS_FLOAT] = SAVED},
    .preserved_bytes = {[CLASS_GENERAL] = 8, [CLASS_FLOAT] = 8},
    .word_bytes = 8,
    .stack_alignment = 16,
    .return_address_bytes = 8,
    .has_link_register = true,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [RISCV_RELOCATION_LOCAL] = 23,  // R_RISCV_PCREL_HI20
    [RISCV_RELOCATION_LINKED] = 20, // R_RISCV_GOT_HI20
    [RISCV_RELOCATION_CALL] = 19,   // R_RISCV_CALL_PLT
    [RISCV_RELOCATION_POINTER] = 2, // R_RISCV_64
};

// R_RISCV_PCREL_LO12_I, EF_RISCV_RVC and EF_RISCV_FLOAT_ABI_DOUBLE, which are macros on a riscv64 host.
enum { RELOCATION_LOW_PART = 24, FLAG_COMPRESSED = 1, FLAG_DOUBLE_ABI = 4 };

static const uint32_t follower_types[COUNT_OF(relocation_types)] = {
    [RISCV_RELOCATION_LOCAL] = RELOCATION_LOW_PART, [RISCV_RELOCATION_LINKED] = RELOCATION_LOW_PART};

static bool write_stub(uint8_t *bytes, uint64_t from, uint64_t word) {
    write_integer(bytes, 4, false, 0x00000317);     // auipc t1, word
    write_integer(bytes + 4, 4, false, 0x00033303); // ld t1, word(t1)
    write_integer(bytes + 8, 4, false, 0x00030067); // jr t1
    return riscv_apply_pair(bytes, from, word);
}

static const ElfFormat elf = {
    .machine = 243,
    .flags = FLAG_COMPRESSED,
    .hard_float_flags = FLAG_DOUBLE_ABI,
    .relocation_types = relocation_types,
    .follower_types = follower_types,
    .page_bytes = 4 << 10,
    .relative_type = 3, // R_RISCV_RELATIVE
    .write_stub = write_stub,
};

const Target riscv64_target = {"riscv64", &instructions, &lp64d, &elf};

// ---- The host

uint64_t riscv64_host_features(void) {
#if defined(__riscv) && defined(__linux__)
    return getauxval(AT_HWCAP) >> ('V' - 'A') & 1 ? RISCV64_FEATURE_V : 0;
#else
    return 0;
#endif
}
