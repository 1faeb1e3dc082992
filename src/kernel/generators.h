// The kernel generators. Each fills the function that `kernel_begin` started.
#ifndef INGOT_KERNEL_GENERATORS_H
#define INGOT_KERNEL_GENERATORS_H

#include "kernel/kernel.h"

typedef void KernelGenerator(Kernel *kernel);
KernelGenerator *generator_of(const Group *group);

void generate_row_kernel(Kernel *kernel);
void generate_contraction_kernel(Kernel *kernel);
void generate_scatter_kernel(Kernel *kernel);
void generate_scan_kernel(Kernel *kernel);
void generate_sort_kernel(Kernel *kernel);

#endif
