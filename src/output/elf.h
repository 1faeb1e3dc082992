// An image as a relocatable ELF object, of the target's word size and byte order.
#ifndef INGOT_OUTPUT_ELF_H
#define INGOT_OUTPUT_ELF_H

#include "codegen/image.h"
#include "output/sink.h"

// Holds the contents of only one global at a time. The same image gives the same bytes on every host.
void write_elf(const Image *image, Sink sink);

#endif
