// C cannot make a call whose arguments are known only at run time, so a generated function unpacks them.
#ifndef INGOT_DRIVER_ADAPTER_H
#define INGOT_DRIVER_ADAPTER_H

#include "ingot.h"
#include "ir/function.h"

// Takes a buffer for each port, and returns a status.
typedef int32_t AdapterFunction(void *context, const void *const *inputs, void *const *outputs,
                                ingot_parallel_for *parallel_for, void *pool);

Function *adapt_model(Module *module, const ModelEntry *entry);

// Gives the adapter of an ordinary function, with a tensor port for each leaf of its parameters and results. It is
// exported, so that the passes keep it.
ModelEntry adapt_function(Function *function);

#endif
