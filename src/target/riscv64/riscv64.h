// riscv64 with the LP64D ABI and ELF.
#ifndef INGOT_TARGET_RISCV64_RISCV64_H
#define INGOT_TARGET_RISCV64_RISCV64_H

#include "codegen/target.h"

extern const Target riscv64_target;

// The features, as in `Traits`, that the CPU running this program offers; 0 on another architecture.
uint64_t riscv64_host_features(void);

#endif
