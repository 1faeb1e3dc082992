// What the gradient of one op sees of the backward sweep over its function.
#ifndef INGOT_TENSOR_GRADIENT_SWEEP_H
#define INGOT_TENSOR_GRADIENT_SWEEP_H

#include "import/lower/math.h"
#include "tensor/gradient/gradient.h"

typedef struct Sweep Sweep;

static inline bool is_differentiable(const Value *x) {
    return x->type->kind == TYPE_TENSOR && element_is_float(x->type->element) && x->type->element_count;
}

static inline Value *zeros_like(Builder *builder, const Value *x) { return build_bits(builder, x->type, 0); }

// As `build_gradients`, but it does not look for obstacles. A gradient is null if none arrives.
Value **sweep_gradients(Builder *builder, Values outputs, Values seeds, Values sources);

// Whether a gradient of `x` could reach a source.
bool sweep_wants(const Sweep *sweep, const Value *x);
void sweep_add(Sweep *sweep, const Value *x, Value *gradient);

// primitives.c
// False for the operand of a rounding, and for the one that a surrogate stands in for.
bool passes_gradient(const Value *z, size_t index);
// The gradient of operand `index` of `z`, for which that is true.
Value *primitive_gradient(Builder *builder, Value *z, size_t index, Value *dz);
// Adds those of all the parts of a `concat` to the sweep.
void sweep_concat(Sweep *sweep, Builder *builder, const Value *z, Value *dz);

// normalize.c. If `z` ends a softmax or a normalization, adds the gradient of its input to the sweep.
bool sweep_normalization(Sweep *sweep, Builder *builder, Value *z, Value *dz);

// windows.c
// Zeros of length `size` along `axis`, but for the elements of `x` from `start` in steps. Those outside are dropped.
Value *spread_along(Builder *builder, Value *x, int axis, int64_t start, int64_t step, int64_t size);
Value *window_gradient(Builder *builder, Value *z, size_t index, Value *dz);
Value *conv_gradient(Builder *builder, Value *z, size_t index, Value *dz);

// control.c. These add to the sweep. `seeds` has the gradient of each result, or null.
void sweep_if(Sweep *sweep, Builder *builder, const Value *z, Value *const *seeds);
// Replaces `z` by a loop that also keeps what the way back needs.
void sweep_loop(Sweep *sweep, Builder *builder, Value *z, Value *const *seeds);

#endif
