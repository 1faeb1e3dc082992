// s390x with the ELF ABI of Linux and its vector extension.
#ifndef INGOT_TARGET_S390X_S390X_H
#define INGOT_TARGET_S390X_S390X_H

#include "codegen/target.h"

extern const Target s390x_target;

// The features, as in `Traits`, that the CPU and the system running this program offer; 0 on another architecture.
uint64_t s390x_host_features(void);

#endif
