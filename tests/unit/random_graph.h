// Seeded random tensor graphs. Each maker adds parameters to the builder's function, and returns the last value.
#ifndef INGOT_TESTS_RANDOM_GRAPH_H
#define INGOT_TESTS_RANDOM_GRAPH_H

#include "ir/tensor_builder.h"

typedef struct RandomGraph {
    Builder builder;
    uint64_t seed;
    Values results; // beside the last value
} RandomGraph;

typedef Value *GraphMaker(RandomGraph *graph);

Value *random_conv(RandomGraph *graph);
// A dense one of stride 1, mostly large enough for Winograd's method.
Value *random_winograd_conv(RandomGraph *graph);
Value *random_matmul(RandomGraph *graph);
// A product with few outputs, or of one-hot rows.
Value *random_narrow_product(RandomGraph *graph);
Value *random_attention(RandomGraph *graph);
// A tensor that is updated piece by piece, through slices and concats.
Value *random_cache(RandomGraph *graph);
Value *random_window(RandomGraph *graph);
// A scatter, a scan or a sort, between element-wise ops.
Value *random_indexing(RandomGraph *graph);
// Views, broadcasts, reductions, gathers and contractions in any order, so that layout and fusion have work to do.
Value *random_mixture(RandomGraph *graph);
// A conv or matmul of dequantized tensors.
Value *random_quantized_product(RandomGraph *graph);
// Element-wise ops and conversions on numbers of 8 and 16 bits.
Value *random_narrow_chain(RandomGraph *graph);

// Builds the exported function `main`.
Function *make_graph(Module *module, GraphMaker *maker, uint64_t seed);

Value *random_parameter(RandomGraph *graph, const int64_t *sizes, int rank);
Value *random_weights(RandomGraph *graph, const int64_t *sizes, int rank);
// Numbers from -1 to 1.
void fill_randomly(float *numbers, int64_t count, uint64_t *seed);

#endif
