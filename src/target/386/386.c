#include "target/386/386.h"

#include "amd64_lower_rules.h"
#include "amd64_select_rules.h"
#include "amd64_words_rules.h"
#include "base/integer.h"
#include "float16_rules.h"
#include "target/amd64/encode.h"
#include "widen_rules.h"

// ---- The instruction set

static const CpuLevel levels[] = {
    {"sse2", .traits =
                 {
                     .pointer_bytes = 4,
                     .scalar_alignment = 4,
                     .vector_bytes = 16,
                     .smallest_vector_bytes = 16,
                     .general_registers = 6,
                     .vector_registers = 8,
                     .fma_latency = 4,
                     .fmas_per_cycle = 1,
                     .loads_per_cycle = 1,
                     .level1_bytes = 16 << 10,
                     .level2_bytes = 512 << 10,
                     .dispatch_cycles = 8000,
                 }},
};

#define BYTE_REGISTERS (ONLY(RAX) | ONLY(RCX) | ONLY(RDX) | ONLY(RBX))
#define SSE(constraint) (constraint)
static const Constraints constraints[AMD64_OP_COUNT] = {
#include "amd64_registers.inc"
};

static const RuleSet *const rules[] = {&widen_rules, &float16_rules, &amd64_lower_rules, &amd64_words_rules,
                                       &amd64_select_rules};

static const char *const general_names[] = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"};

static bool needs_global_offset_table(const Value *value) {
    switch (value->op->code) {
    case OP_CALL: return value->attributes[CALL_CALLEE].symbol->linkage != LINKAGE_LOCAL;
    case AMD64_RIP:
    case AMD64_LOAD_ADDRESS:
    case AMD64_JMP_TABLE: return true;
    default: return is_pooled(value);
    }
}

static RegisterSet reserved_registers(const Function *function) {
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block)
            if (needs_global_offset_table(value)) return ONLY(RBP);
    return 0;
}

static void write_far_jump(uint8_t *bytes, uint64_t address) {
    bytes[0] = 0x68; // push
    write_integer(bytes + 1, 4, false, address);
    bytes[5] = 0xc3; // ret
}

static const RelocationKind relocations[] = {
    [AMD64_RELOCATION_DATA] = {amd64_apply_relative, .from_base = true},
    [AMD64_RELOCATION_CALL] = {amd64_apply_relative, .relative = true},
    [AMD64_RELOCATION_LINKED] = {amd64_apply_relative, .indirect = true, .from_base = true},
    [AMD64_RELOCATION_POINTER] = {0},
    [AMD64_RELOCATION_BASE] = {amd64_apply_relative, .to_base = true},
};

static const InstructionSet instructions = {
    .name = "386",
    AMD64_SHARED_MEMBERS,
    .levels = levels,
    .level_count = COUNT_OF(levels),
    .constraints = constraints,
    .rules = rules,
    .rule_set_count = COUNT_OF(rules),
    .registers = {[CLASS_GENERAL] = {0xff & ~ONLY(RSP), general_names}, [CLASS_VECTOR] = {0xff, amd64_vector_names}},
    .reserved_registers = reserved_registers,
    .relocations = relocations,
    .function_alignment = 16,
    .loop_alignment = 16,
    .scratch_bytes = 8,
    .write_far_jump = write_far_jump,
};

// ---- The System V ABI. The encoder takes a float result between XMM0 and the x87 stack.

static const Register general_results[] = {RAX, RDX};
static const Register vectors[] = {XMM(0), XMM(1), XMM(2)};

static const Abi system_v = {
    .arguments = {.registers = {[CLASS_VECTOR] = {vectors, COUNT_OF(vectors)}, [CLASS_FLOAT] = {vectors, 0}}},
    .results =
        {.registers = {[CLASS_GENERAL] = {general_results, COUNT_OF(general_results)}, [CLASS_VECTOR] = {vectors, 1}},
         .small_vector_bytes = 4},
    .shortage = SHORTAGE_STACK,
    .extended_bytes = 4,
    .least_vector_bytes = 16,
    .variadic_vectors_on_stack = true,
    .refused_vector_bytes = 8, // MMX

    .callee = &(const Register){RAX},
    .returns_result_address = true,
    .preserved = {[CLASS_GENERAL] = ONLY(RBX) | ONLY(RBP) | ONLY(RSI) | ONLY(RDI)},
    .preserved_bytes = {[CLASS_GENERAL] = 4},
    .word_bytes = 4,
    .least_alignment = 16,
    .stack_alignment = 16,
    .return_address_bytes = 4,
};

// ---- ELF

static const uint32_t relocation_types[] = {
    [AMD64_RELOCATION_DATA] = 9,    // R_386_GOTOFF
    [AMD64_RELOCATION_CALL] = 2,    // R_386_PC32
    [AMD64_RELOCATION_LINKED] = 43, // R_386_GOT32X
    [AMD64_RELOCATION_POINTER] = 1, // R_386_32
    [AMD64_RELOCATION_BASE] = 10,   // R_386_GOTPC
};

static const ElfFormat elf = {
    .machine = 3,
    .relocation_types = relocation_types,
    .addends_in_place = true,
    .base_symbol = "_GLOBAL_OFFSET_TABLE_",
    .page_bytes = 4 << 10,
    .relative_type = 8, // R_386_RELATIVE
};

const Target i386_target = {"386", &instructions, &system_v, &elf};
