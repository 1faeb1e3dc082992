// Links an image into an ELF shared object, for the dynamic loaders of glibc and musl.
#ifndef INGOT_OUTPUT_SHARED_OBJECT_H
#define INGOT_OUTPUT_SHARED_OBJECT_H

#include "codegen/image.h"
#include "output/sink.h"

// Holds only one weight at a time. The same image and name give the same bytes on every host.
void write_shared_object(const Image *image, const char *soname, Sink sink);

#endif
