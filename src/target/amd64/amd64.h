// amd64 with the System V ABI and ELF.
#ifndef INGOT_TARGET_AMD64_AMD64_H
#define INGOT_TARGET_AMD64_AMD64_H

#include "codegen/target.h"

extern const Target amd64_target;

// The features, as in `Traits`, that the CPU and the system running this program offer; 0 on another architecture.
uint64_t amd64_host_features(void);

#endif
