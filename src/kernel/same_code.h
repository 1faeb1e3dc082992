// Recognizes what has been generated before, so that it is emitted once.
#ifndef INGOT_KERNEL_SAME_CODE_H
#define INGOT_KERNEL_SAME_CODE_H

#include "ir/function.h"

// Returns an equal kernel from the table and removes this one from its module, or else adds it to the table.
Function *keep_kernel_once(Table *kernels, Function *kernel);

// Marks each known value of the function with a number that equal ones share, in other functions too.
void number_known_values(Table *known, Function *function);

#endif
