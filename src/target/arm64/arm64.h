// arm64 with AAPCS64 and ELF.
#ifndef INGOT_TARGET_ARM64_ARM64_H
#define INGOT_TARGET_ARM64_ARM64_H

#include "codegen/target.h"

extern const Target arm64_target;

// The features, as in `Traits`, that the CPU running this program offers; 0 on another architecture.
uint64_t arm64_host_features(void);

#endif
