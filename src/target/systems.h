// What a program without a C library needs to know of Linux on each architecture, and the emulator that runs it.
#ifndef INGOT_TARGET_SYSTEMS_H
#define INGOT_TARGET_SYSTEMS_H

#include "codegen/target.h"

typedef struct System {
    const char *target;
    const char *emulator, *cpu; // qemu-user's program, and a model of it that runs every level
    int read, write, exit;      // the numbers of these calls
    // The C function `long (long first, long second, long third, long number)`, which is negative after a failure.
    const char *system_call;
    size_t system_call_bytes;
    // Makes a new process's stack what a function expects, in bytes that are not zero. Null if it is so already.
    const char *entry;
} System;

// Null if the target has none.
const System *system_of(const Target *target);

#endif
