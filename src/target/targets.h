// The targets by name, and what this machine can run. Each function refuses what it cannot give.
#ifndef INGOT_TARGET_TARGETS_H
#define INGOT_TARGET_TARGETS_H

#include "codegen/target.h"

// An architecture, an alias or a triple. Null is this machine's target.
const Target *target_find(Session *session, const char *name);

// Null is the target's default level, and "native" the best that this machine runs.
const CpuLevel *target_find_level(Session *session, const Target *target, const char *name);

bool target_is_host(const Target *target);
bool target_runs_here(const Target *target, const CpuLevel *level);

// Returns only if this machine can run the code.
void target_require_host(Session *session, const Target *target, const CpuLevel *level);

// For walking all the targets that this build has; null past the last.
const Target *target_at(size_t index);

#endif
