// Runs compiled code for a test. A target that this machine cannot run natively needs a row in `runner.c`.
#ifndef INGOT_TESTS_RUNNER_H
#define INGOT_TESTS_RUNNER_H

#include "codegen/image.h"
#include "codegen/target.h"

// One call of a `function(ptr)` that works on some bytes, wherever they are. They are in the target's byte order.
typedef struct Call {
    const Function *function;
    void *bytes;
    size_t size;
} Call;

// Makes all the calls, so that an emulator need be started only once.
typedef void Runner(const Image *image, const Call *calls, size_t count);

// Null if nothing here can run that level.
Runner *runner_find(Session *session, const Target *target, const CpuLevel *level);

#endif
