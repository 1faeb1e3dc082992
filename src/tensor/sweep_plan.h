// A memory plan in linear time, for graphs in which too many tensors are alive at once to compare each with the others.
#ifndef INGOT_TENSOR_SWEEP_PLAN_H
#define INGOT_TENSOR_SWEEP_PLAN_H

#include "tensor/schedule.h"

// Gives each storage its place, and returns where the highest ends.
int64_t place_in_one_sweep(const Schedule *schedule, Storage *const *storages, size_t count);

#endif
