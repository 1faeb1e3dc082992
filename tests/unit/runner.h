// The levels to test with their tools, from `tests/toolchains.txt`, and a way to run code for each: in this process if
// the machine can, and otherwise under qemu-user.
//
// INGOT_TARGET=TARGET or TARGET:LEVEL picks some of them, and INGOT_EMULATE=1 emulates this machine's too.
#ifndef INGOT_TESTS_RUNNER_H
#define INGOT_TESTS_RUNNER_H

#include "codegen/target.h"

enum { TOOL_NAME_BYTES = 160 };

typedef struct Toolchain Toolchain;
struct Toolchain {
    const Target *target;
    const CpuLevel *level;
    char prefix[TOOL_NAME_BYTES], emulator[TOOL_NAME_BYTES], cpu[TOOL_NAME_BYTES], assembler_flag[TOOL_NAME_BYTES];
    const Toolchain *richest; // the target's toolchain that has the instructions of all its levels that run here
    bool emulated;
    bool runs; // on this machine or emulated
};

// A target's richest level comes first. The test fails if the table lacks a level of this build.
#define EACH_TOOLCHAIN(name) for (const Toolchain *name = NULL; (name = toolchain_after(name, true));)
// Also those whose code cannot run here.
#define EACH_LISTED_TOOLCHAIN(name) for (const Toolchain *name = NULL; (name = toolchain_after(name, false));)
// The first comes after null.
const Toolchain *toolchain_after(const Toolchain *toolchain, bool must_run);
const Toolchain *first_toolchain(void);

Module *toolchain_module(const Toolchain *toolchain, Session *session);

// Whether INGOT_FULL=1 asks for every case.
bool wants_every_case(void);

// One call of a `function(ptr)` that works on some bytes, wherever they are. They are in the target's byte order.
typedef struct Call {
    const Function *function;
    void *bytes;
    size_t size;
} Call;
typedef ARRAY(Call) Calls;

// Emits the module and makes all the calls, so that an emulator need be started only once.
void run_calls(const Toolchain *toolchain, Module *module, const Call *calls, size_t count);

// Turns the lanes of a value from this machine's byte order to the target's, or back.
void swap_for_target(const Module *module, const Type *type, void *bytes);

#endif
