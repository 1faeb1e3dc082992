// Reads images at places that are computed at run time. No coordinate, finite or not, reads outside an image.
#ifndef INGOT_IMPORT_LOWER_SAMPLE_H
#define INGOT_IMPORT_LOWER_SAMPLE_H

#include "import/lower/resize.h"

// What lies beyond an edge.
typedef enum Beyond { BEYOND_ZEROS, BEYOND_EDGE, BEYOND_MIRROR } Beyond;

typedef struct Sampling {
    Filter filter;
    Beyond beyond;
    bool align_corners; // an edge goes through the centres of the outer elements, not around them
} Sampling;

// `x` is [batch, channel, spatial...]. The grid is [batch, point..., coordinate], with the last axis's coordinate first
// and the edges at -1 and 1. Gives [batch, channel, point...].
Value *lower_grid_sample(Builder *builder, Value *x, Value *grid, Sampling sampling);
// The grid of the spatial `sizes` under each of the maps [batch, n, n + 1].
Value *lower_affine_grid(Builder *builder, Value *maps, const int64_t *sizes, bool align_corners);

// A convolution whose taps move by `offsets`, [batch, (offset group, tap, axis), position...], and are scaled by
// `mask`, [batch, (offset group, tap), position...], unless that is null.
Value *lower_deformable_conv(Builder *builder, Value *x, Value *weights, Value *offsets, Value *mask, int64_t groups,
                             int64_t offset_groups, const Sliding *sliding);

// Boxes in the images of a [batch, channel, height, width] tensor, each of which is pooled to [channel, rows, columns].
typedef struct Regions {
    Value *boxes;  // [region, (left, top, right, bottom)]
    Value *images; // [region] of integers. One out of range is a status, as in a gather
    double scale;  // of the boxes
    int64_t bins[2];
} Regions;

// Takes `ratio` by `ratio` bilinear samples in each bin. A mean may have the ratio 0: a sample for each element
// covered.
Value *lower_roi_align(Builder *builder, Value *x, const Regions *regions, int64_t ratio, bool half_pixel,
                       bool maximum);
Value *lower_roi_max_pool(Builder *builder, Value *x, const Regions *regions);

#endif
