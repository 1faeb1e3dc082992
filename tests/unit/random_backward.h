// Seeded random graphs that end in their own gradients, with respect to all parameters and most weights.
#ifndef INGOT_TESTS_RANDOM_BACKWARD_H
#define INGOT_TESTS_RANDOM_BACKWARD_H

#include "random_graph.h"

// Any of the float graphs of random_graph.h.
Value *random_backward(RandomGraph *graph);
// A convolution with pooling, a dense layer with normalizations, or a recurrent one, on a batch that makes long sums.
Value *random_trained_layer(RandomGraph *graph);

// A product whose computed weights are packed, or take Winograd's method.
Value *random_wide_backward(RandomGraph *graph);

#endif
