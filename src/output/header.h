// The header that goes with an object, valid as C and as C++. docs/generated-code.md says what it promises.
#ifndef INGOT_OUTPUT_HEADER_H
#define INGOT_OUTPUT_HEADER_H

#include "codegen/image.h"
#include "output/sink.h"

void write_header(const Image *image, Sink sink);

typedef struct StatusInfo {
    const char *name, *meaning, *remedy;
} StatusInfo;

// By ModelStatus.
extern const StatusInfo statuses[];
extern const size_t status_count;

#endif
