// The API's view of a profiled program's kernels.
#ifndef INGOT_DRIVER_PROFILE_H
#define INGOT_DRIVER_PROFILE_H

#include "driver/options.h"
#include "kernel/profile.h"

struct ingot_kernel {
    const ProfiledKernel *profiled;
};

typedef ARRAY(ingot_kernel) KernelList;

// Before the passes: has the module profiled if the options ask for it.
void request_profile(Module *module, const ingot_options *options);
// After them.
KernelList profiled_kernels(const Module *module);

#endif
