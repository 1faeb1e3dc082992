// An image as a source file that GNU as assembles to the same code and data.
#ifndef INGOT_OUTPUT_LISTING_H
#define INGOT_OUTPUT_LISTING_H

#include "codegen/image.h"
#include "output/sink.h"

// The image must have been emitted with a listing. Holds the contents of only one global at a time.
void write_listing(const Image *image, Sink sink);

#endif
