// The passes that turn tensor functions into scalar and vector code.
#ifndef INGOT_KERNEL_PASSES_H
#define INGOT_KERNEL_PASSES_H

#include "ir/module.h"

// Replaces each scheduled function by its kernels, its weights and an entry that calls them, and adds the functions
// that go with a model's context.
void generate_kernels(Module *module);
// Decides how code reaches the weights: the large ones become external if the module asks for that, and the others are
// joined if they are too large for code to reach each by its own symbol. No data may be added after it.
void join_far_weights(Module *module);

#endif
