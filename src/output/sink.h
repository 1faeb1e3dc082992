// Where an output file goes, piece by piece, so that the whole of it is never in memory.
#ifndef INGOT_OUTPUT_SINK_H
#define INGOT_OUTPUT_SINK_H

#include "base/buffer.h"

typedef struct Sink {
    void (*write)(void *context, const void *bytes, size_t size); // takes all the bytes, or fails the session
    void *context;
} Sink;

static inline void sink_write(Sink sink, const void *bytes, size_t size) {
    if (size) sink.write(sink.context, bytes, size);
}

static inline void sink_append_to_buffer(void *buffer, const void *bytes, size_t size) {
    buffer_append(buffer, bytes, size);
}

// Writers release the scratch memory that they take, so neither this buffer nor any other sink may grow there.
static inline Sink buffer_sink(Buffer *buffer) { return (Sink){sink_append_to_buffer, buffer}; }

#endif
