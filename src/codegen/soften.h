// `--soft-float`: takes floats and vectors out of a function, so that it needs only the general registers.
#ifndef INGOT_CODEGEN_SOFTEN_H
#define INGOT_CODEGEN_SOFTEN_H

#include "ir/function.h"

// After `target_configure`. The passes then see a machine without a vector unit, on which arithmetic is dear.
void configure_soft_float(Module *module);

// After that. Takes the name that `--abi` was given, and refuses one that does not suit the module.
void configure_abi(Module *module, const char *name);

// Before calls are expanded. Refuses a signature that other objects see, if they would use registers that we may not.
void check_soft_signatures(const Function *function);

// After calls are expanded, and before slots are placed.
void soften(Function *function);

#endif
