// What the lowerings of layers share. They turn their input to [batch, channel, spatial...], as the primitives have it,
// and their result back. Those transposes move nothing: `put_channels_first` cancels them, and layout chooses the
// order.
#ifndef INGOT_IMPORT_TENSORFLOW_NETWORK_H
#define INGOT_IMPORT_TENSORFLOW_NETWORK_H

#include "import/tensorflow/node.h"

// ---- network.c

// By `data_format`, in a tensor of this rank.
int tf_channel_axis(const TfStep *step, int rank);
Value *tf_channels_first(const TfStep *step, Value *x);
Value *tf_channels_back(const TfStep *step, Value *y);
// An input with a number for each place along an axis of `x`, in the element of `x`.
Value *tf_vector_input(const TfStep *step, size_t index, const Value *x, int axis);
// The shape that an input states, with the channels first.
Shape tf_image_shape(const TfStep *step, size_t index, int rank);

// From a list with a positive number for each axis, those of the spatial axes. An empty list gives ones.
void tf_spatial_amounts(const TfStep *step, const char *name, List list, int rank, int64_t *amounts);
// Completes a window over `x`, whose channels are first, by the node's `padding`.
void tf_read_padding(const TfStep *step, const Value *x, Window *window);
// Refuses a gradient that is not like the result which it belongs to.
void tf_expect_gradient(const TfStep *step, const Value *gradient, const Value *result);

// ---- activation.c

// Applies the `fused_ops` of a product, whose arguments start at input 2. `y` has its channels along axis 1.
Value *tf_apply_fused_ops(const TfStep *step, Value *y);

#endif
