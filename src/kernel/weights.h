// Packs known tensors in the order in which a kernel reads them. Equal packings share one global, and its bytes are
// computed only when the output is written.
#ifndef INGOT_KERNEL_WEIGHTS_H
#define INGOT_KERNEL_WEIGHTS_H

#include "kernel/kernel.h"

// Packs each known stream that has no weight yet densely along `axes`, the first outermost, and rewrites its strides.
void pack_other_streams(Kernel *kernel, const Axis *axes, size_t count);

// The same for one stream, but the last axis is cut into panels of `width` elements, and the axes from `first_inner` on
// are stored for one panel after the other. A narrower last panel is filled up with zeros to whole vectors. The strides
// are those of a whole panel.
void pack_stream_in_panels(Kernel *kernel, size_t stream, const Axis *axes, size_t count, size_t first_inner,
                           int64_t width);

// The width of the panels in which an earlier kernel has packed the same value, or 0.
int64_t earlier_panel_width(const Kernel *kernel, size_t stream);

// Gives a stream, if it is known, its whole storage as it is.
void keep_stream_layout(Kernel *kernel, size_t index);

Global *weight_global(const Weight *weight);
// Adds spare bytes, so that a whole vector can be loaded from the last element.
void weight_allow_overrun(Weight *weight);

#endif
