// Little-endian 64-bit POWER with the ELFv2 ABI.
#ifndef INGOT_TARGET_PPC64LE_PPC64LE_H
#define INGOT_TARGET_PPC64LE_PPC64LE_H

#include "codegen/target.h"

extern const Target ppc64le_target;

// The features, as in `Traits`, that the CPU running this program offers; 0 on another architecture.
uint64_t ppc64le_host_features(void);

#endif
