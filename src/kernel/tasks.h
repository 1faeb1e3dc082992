// Divides a kernel among threads. The kernel takes the ranges of up to two outer loops as values, and each task calls
// it for one part of them. No sum is ever divided, so the result does not depend on the number of tasks.
#ifndef INGOT_KERNEL_TASKS_H
#define INGOT_KERNEL_TASKS_H

#include "kernel/kernel.h"

// An axis whose steps are independent of each other.
typedef struct Divisible {
    Axis *axis;
    double rest; // the size of one more step after the axis's own, as a fraction of those; or 0
} Divisible;

// Gives a range to those of the axes whose division saves the most time, if any does, for a kernel of so many cycles.
// The earlier axis wins a tie. Call it before `kernel_bind`.
void divide_kernel(Kernel *kernel, const Divisible *axes, size_t count, double cycles);

// Opens a loop over a range in blocks of at most `steps`, and returns the range of one. `blocks_close` ends it.
Range blocks_open(Kernel *kernel, Loop *loop, const Range *range, int64_t steps);
void blocks_close(Kernel *kernel, const Loop *loop, const Range *block);

// The caller's parallel-for and its pool, which are passed on together.
enum { POOL_ARGUMENTS = 2 };

// The function that runs all tasks of a divided kernel, whose code is `code`. It takes the kernel's addresses and then
// the pool, and gives the kernel's result.
Function *write_launcher(Table *kernels, const Kernel *kernel, Function *code);

#endif
