// What a profiling compilation adds to a model: its entries tell a handler when each of their groups starts, and the
// work of each group is recorded. A loop or a branch is one group, with all that its bodies do.
#ifndef INGOT_KERNEL_PROFILE_H
#define INGOT_KERNEL_PROFILE_H

#include "ir/builder.h"
#include "tensor/schedule.h"

typedef struct Work {
    double operations, bytes;
} Work;

typedef struct ProfiledKernel {
    const char *summary;
    ARRAY(const Origin *) nodes;
    Work work;
} ProfiledKernel;

typedef struct Profile {
    // Of `void handler(void *context, size_t kernel)` and its first argument, in this process.
    uintptr_t handler, context;
    ARRAY(ProfiledKernel) kernels;
    Table functions; // what is known of each tensor function
} Profile;

// If the module is profiled and the schedule is an entry's, writes the call that goes before a group, or after the
// last.
void write_profile_mark(Builder *builder, const Schedule *schedule, size_t group);

#endif
