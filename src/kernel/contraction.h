// Matrix products, convolutions and windows in one form: for each point of the outer axes, combine over the taps.
//
// Vectors run along the `column` axis. A tile of accumulators spans some vectors of it and some points of the `row`
// axis, along which the weights stay the same. Whether an operand is broadcast or loaded as a vector follows from its
// stride along the column, so a depthwise convolution differs from a dense one in its strides alone.
#ifndef INGOT_KERNEL_CONTRACTION_H
#define INGOT_KERNEL_CONTRACTION_H

#include "kernel/kernel.h"

// Position `p` reads the input at `p * stride - low + tap * dilation`, where that is from 0 to `size`.
struct Border {
    int64_t stride, dilation, low, size, taps;
    size_t position;      // a stream that counts `p * stride - low`
    Value *first, *count; // the taps inside the input, at the position that the loops have reached
};

typedef struct Tile {
    size_t row_axis; // among the outer axes
    int rows, vectors;
    bool shares_inputs;       // neighbouring rows read the same input vectors at different places of the last tap
    int sets;                 // of accumulators, which take turns where one tile has too few to hide the latency
    int64_t panels_per_block; // of `vectors` each; their weights stay in the cache while all rows pass
} Tile;

typedef struct Contraction {
    Kernel *kernel;
    Opcode combine;
    bool has_weights;
    size_t input, weights;     // streams
    size_t ahead, ahead_count; // the first of the streams that prefetch, or 0
    Axes outer;                // never empty
    Axis column;
    Axes taps;          // in the order of the sum; never empty
    int steps_per_load; // of the last tap, whose inputs are loaded as one vector and used lane by lane
    bool resumes;       // the sums go on from those that an earlier pass has stored
    Tile tile;
} Contraction;

// Also sets the kernel's lanes.
Contraction contraction_describe(Kernel *kernel);
Tile choose_tile(const Contraction *contraction);

static inline bool contraction_fuses_multiply(const Contraction *contraction) {
    const Module *module = contraction->kernel->module;
    return contraction->has_weights && module->relaxed && module->traits.has_fma &&
           element_is_float(contraction->kernel->streams[contraction->input].loaded_as);
}

// Whether each lane has its own input, as in a depthwise convolution, and not one broadcast number.
static inline bool contraction_has_vector_input(const Contraction *contraction) {
    return contraction->column.strides[contraction->input] != 0;
}

// Whether rows that share vector inputs go step by step and keep them in registers. Using up each input at once puts
// the products of one sum close together, and an in-order core would wait for each.
static inline bool contraction_keeps_inputs(const Contraction *contraction) {
    return contraction->kernel->module->traits.loads_ahead && contraction_has_vector_input(contraction);
}

// The taps of a border that position `p` has inside the input: from the first up to the end.
int64_t border_first_tap(const Border *border, int64_t p);
int64_t border_end_tap(const Border *border, int64_t p);

#endif
