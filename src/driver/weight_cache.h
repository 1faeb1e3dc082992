// Packed weights that several programs share. Their code reaches them as external data.
#ifndef INGOT_DRIVER_WEIGHT_CACHE_H
#define INGOT_DRIVER_WEIGHT_CACHE_H

#include "ingot.h"
#include "output/loader.h"

// As `load_image`, for a module with `external_weights`. The cache gains those that it lacks.
const LoadedImage *load_image_with_cache(const Image *image, ingot_weight_cache *cache, SymbolResolver *resolve,
                                         void *context);

#endif
