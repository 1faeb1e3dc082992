// SpaceToBatch cuts each spatial axis into blocks, and makes a batch of the elements that have the same place in
// theirs. TensorFlow writes a dilated convolution as a plain one between that and its inverse.
#ifndef INGOT_IMPORT_TENSORFLOW_BLOCKS_H
#define INGOT_IMPORT_TENSORFLOW_BLOCKS_H

#include "import/lower/lower.h"

// The blocked axes follow the batch axis.
typedef struct Blocks {
    int count;
    int64_t sizes[MAX_RANK], product;
    int64_t low[MAX_RANK], high[MAX_RANK]; // what is padded before, or cropped after
} Blocks;

// Takes [batch, (block, place)..., rest...] to [place..., batch, block..., rest...]. It has MAX_RANK items.
void blocks_permutation(const Blocks *blocks, int64_t *permutation);

// BatchToSpace of `x` as a dilated convolution, or null if `x` does not come from a SpaceToBatch of such blocks.
Value *blocks_as_dilation(Builder *builder, Value *x, const Blocks *blocks);

#endif
