// The passes over tensor functions, in the order in which they run.
#ifndef INGOT_TENSOR_PASSES_H
#define INGOT_TENSOR_PASSES_H

#include "ir/function.h"

// Removes what only a gradient would use, before it can pass for a reader of a tensor.
void drop_surrogates(Function *function);
// Moves what is the same in every round out of the bodies of loops.
void hoist_tensors(Module *module);
// Cancels the transposes and reshapes between convolutions.
void put_channels_first(Function *function);
// Multiplies the integers of quantized tensors, and scales afterwards.
void use_integer_products(Function *function);
// Applies graph.rules.
void simplify_graph(Function *function);
// Reads slices of a `concat` from its parts.
void forward_slices(Function *function);
// Under `--fp fast`, turns a product of one-hot rows and known weights into a `gather`.
void gather_one_hot_products(Function *function);
// Puts attention with large scores into loops over bands of rows.
void split_into_bands(Function *function);
// Under `--fp fast`, restates products with few outputs so that they fill their vectors.
void widen_narrow_products(Function *function);
// Under `--fp fast`, turns the dense convolutions that gain by it into transforms around a smaller matmul.
void apply_winograd(Function *function);
// Rewrites what the kernel generators do not take: `pad`, wide window borders, and 16-bit float arithmetic.
void prepare_graph(Function *function);
// Starts the function's schedule. From here on the graph must not change.
void choose_layouts(Function *function);
// Gathers the ops into groups, each of which becomes one kernel.
void fuse_ops(Function *function);
// Gives each intermediate tensor its offset in the context.
void plan_memory(Module *module);

#endif
