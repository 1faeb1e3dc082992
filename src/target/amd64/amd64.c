#include "target/amd64/amd64.h"

#include "amd64_lower_rules.h"
#include "amd64_ops.h"
#include "amd64_select_rules.h"
#include "base/integer.h"
#include "float16_rules.h"
#include "target/amd64/encode.h"
#include "widen_rules.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// ---- The instruction set

const CarryFlag amd64_carry = {AMD64_SAVE_CARRY, AMD64_RESTORE_CARRY};

#define BYTE_REGISTERS 0
#define SSE(constraint) 0
static const Constraints constraints[AMD64_OP_COUNT] = {
#include "amd64_registers.inc"
};
#undef SSE

#define SSE(constraint) (constraint)
static const Constraints sse_constraints[AMD64_OP_COUNT] = {
#include "amd64_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &amd64_lower_rules, &amd64_select_rules};
static const RuleSet *const sse_rules[] = {&widen_rules, &float16_rules, &amd64_lower_rules, &amd64_select_rules};

static const char *const general_names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                            "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
const char *const amd64_vector_names[] = NUMBERED_NAMES("xmm");

#define GENERAL_REGISTERS (0xffff & ~ONLY(RSP))
static const RegisterFile avx512_registers[CLASS_COUNT] = {
    [CLASS_GENERAL] = {GENERAL_REGISTERS, general_names}, [CLASS_VECTOR] = {0xffffffff, amd64_vector_names}};

#define AVX_TRAITS                                                                                                     \
    .pointer_bytes = 8, .smallest_vector_bytes = 16, .general_registers = 15, .has_fma = true, .has_byte_dots = true,  \
    .fma_latency = 4, .fmas_per_cycle = 2, .loads_per_cycle = 2, .level1_bytes = 32 << 10, .dispatch_cycles = 8000
#define V3_FEATURES                                                                                                    \
    (AMD64_FEATURE_AVX2 | AMD64_FEATURE_BMI1 | AMD64_FEATURE_BMI2 | AMD64_FEATURE_F16C | AMD64_FEATURE_FMA |           \
     AMD64_FEATURE_LZCNT | AMD64_FEATURE_POPCNT)

static const CpuLevel levels[] = {
    {"v3", .traits = {AVX_TRAITS, .vector_bytes = 32, .vector_registers = 16, .level2_bytes = 512 << 10,
                      .features = V3_FEATURES}},
    {"v4",
     .traits = {AVX_TRAITS, .vector_bytes = 64, .vector_registers = 32, .level2_bytes = 1 << 20, .has_mixed_dots = true,
                .features = V3_FEATURES | AMD64_FEATURE_AVX512},
     .registers = avx512_registers, .lacks_emulator = true},
    {"v1",
     {
         .pointer_bytes = 8,
         .vector_bytes = 16,
         .smallest_vector_bytes = 16,
         .general_registers = 15,
         .vector_registers = 16,
         .fma_latency = 4,
         .fmas_per_cycle = 1,
         .loads_per_cycle = 1,
         .level1_bytes = 32 << 10,
         .level2_bytes = 512 << 10,
         .dispatch_cycles = 8000,
     },
     .constraints = sse_constraints,
     .rules = sse_rules,
     .rule_set_count = COUNT_OF(sse_rules)},
};

RegisterClass amd64_class_of(const Traits *traits, const Type *type) {
    if (type->kind == TYPE_SCALAR) {
        if (type->element == ELEMENT_F32 || type->element == ELEMENT_F64) return CLASS_VECTOR;
        return type->lane_bits <= 8 * traits->pointer_bytes ? CLASS_GENERAL : CLASS_COUNT;
    }
    if (type->lanes == 8 && type->lane_bits == 8) return CLASS_VECTOR;
    int bytes = register_bytes(type);
    return bytes >= (traits->features & AMD64_FEATURE_AVX2 ? 16 : 4) && bytes <= traits->vector_bytes ? CLASS_VECTOR
                                                                                                      : CLASS_COUNT;
}

bool amd64_apply_relative(uint8_t *place, uint64_t from, uint64_t to) {
    write_integer(place, 4, false, to - from);
    return fits_signed((int64_t)(to - from), 32);
}

static const RelocationKind relocations[] = {
    [AMD64_RELOCATION_DATA] = {amd64_apply_relative, .relative = true},
    [AMD64_RELOCATION_CALL] = {amd64_apply_relative, .relative = true},
    [AMD64_RELOCATION_LINKED] = {amd64_apply_relative, .indirect = true},
    [AMD64_RELOCATION_POINTER] = {0},
};

static const InstructionSet instructions = {
    .name = "amd64",
    AMD64_SHARED_MEMBERS,
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers = {[CLASS_GENERAL] = {GENERAL_REGISTERS, general_names}, [CLASS_VECTOR] = {0xffff, amd64_vector_names}},
    .relocations = relocations,
    .function_alignment = 32,
    .loop_alignment = 32,
    .write_far_jump = amd64_write_far_jump,
};

// ---- The System V ABI, in which 16-bit floats travel as the `uint16_t` that generated headers declare

static const Register general_arguments[] = {RDI, RSI, RDX, RCX, R8, R9};
static const Register general_results[] = {RAX, RDX};
static const Register vectors[] = {XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7)};

static const Abi system_v = {
    .arguments = {.registers = {[CLASS_GENERAL] = {general_arguments, COUNT_OF(general_arguments)},
                                [CLASS_VECTOR] = {vectors, COUNT_OF(vectors)}},
                  .members = 1,
                  .small_bytes = 16,
                  .float_words = true},
    .results =
        {.registers = {[CLASS_GENERAL] = {general_results, COUNT_OF(general_results)}, [CLASS_VECTOR] = {vectors, 2}},
         .members = 1,
         .small_bytes = 16,
         .float_words = true},
    .shortage = SHORTAGE_STACK,
    .extended_bytes = 4,
    .unnamed_float_bytes = 16,
    .callee = &(const Register){R11},
    .float_count = &(const Register){RAX},
    .returns_result_address = true,
    .preserved = {[CLASS_GENERAL] = ONLY(RBX) | ONLY(RBP) | ONLY(R12) | ONLY(R13) | ONLY(R14) | ONLY(R15)},
    .preserved_bytes = {[CLASS_GENERAL] = 8},
    .word_bytes = 8,
    .stack_alignment = 16,
    .return_address_bytes = 8,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [AMD64_RELOCATION_DATA] = 2,    // R_X86_64_PC32
    [AMD64_RELOCATION_CALL] = 4,    // R_X86_64_PLT32
    [AMD64_RELOCATION_LINKED] = 42, // R_X86_64_REX_GOTPCRELX
    [AMD64_RELOCATION_POINTER] = 1, // R_X86_64_64
};

static bool write_stub(uint8_t *bytes, uint64_t from, uint64_t word) {
    write_integer(bytes, 2, false, 0x25ff); // jmp *word(%rip)
    return amd64_apply_relative(bytes + 2, from + 6, word);
}

static const ElfFormat elf = {
    .machine = 62,
    .relocation_types = relocation_types,
    .page_bytes = 4 << 10,
    .relative_type = 8, // R_X86_64_RELATIVE
    .write_stub = write_stub,
};

const Target amd64_target = {"amd64", &instructions, &system_v, &elf};

// ---- The host

uint64_t amd64_host_features(void) {
    uint64_t features = 0;
#ifdef __x86_64__
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !(c & bit_AVX)) return 0;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6) return 0; // the system does not save the YMM registers
    bool saves_zmm = (a & 0xe0) == 0xe0;
    if (c & bit_FMA) features |= AMD64_FEATURE_FMA;
    if (c & bit_F16C) features |= AMD64_FEATURE_F16C;
    if (c & bit_POPCNT) features |= AMD64_FEATURE_POPCNT;
    if (__get_cpuid(0x80000001, &a, &b, &c, &d) && c & bit_LZCNT) features |= AMD64_FEATURE_LZCNT;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return features;
    if (b & bit_AVX2) features |= AMD64_FEATURE_AVX2;
    if (b & bit_BMI) features |= AMD64_FEATURE_BMI1;
    if (b & bit_BMI2) features |= AMD64_FEATURE_BMI2;
    unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | (unsigned)bit_AVX512VL;
    if (saves_zmm && (b & avx512) == avx512 && c & bit_AVX512VNNI) features |= AMD64_FEATURE_AVX512;
#endif
    return features;
}
